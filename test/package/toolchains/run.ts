// Installs the built Derecho as a user does, and runs one program under each tool chain. It needs the npm registry.
// docs/toolchains.md has the options.
import assert from 'node:assert/strict';
import { cpSync, readdirSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { temporaryFolder } from '../../support/folders.ts';
import { assertEntriesWork, run } from '../installed.ts';
import { bundled, CHAINS, compiled, jestPasses, MORE_CHAINS, passes, TSC, TSC_5 } from './chains.ts';
import { app, archive, CHECKOUT, install, nodeOf, options, project, tool } from './setup.ts';

process.env.DERECHO_CACHE_DIR = temporaryFolder();
process.env.DERECHO_DEVICE = 'cpu';

const NODE = process.execPath;
const PERMISSIONS = ['fs-read=*', 'fs-write=*', 'child-process', 'addons', 'inspector'];

const suite = (name, rows) => describe(name, { concurrency: availableParallelism() }, rows);
const row = (name, check) => name.match(options.only) && test(name, check);
const longRow = (name, check) => options.all && row(name, check);

async function assertInstalled(folder) {
  await assertEntriesWork(folder);
  assert.match((await run(folder, ['npx', '--no', 'derecho', 'devices'])).stdout, /cpu/);
  const files = readdirSync(join(folder, 'node_modules'), { recursive: true });
  assert.deepEqual(
    files.filter((file) => /\.o$|CMakeCache|config\.gypi/.test(file)),
    [],
  );

  cpSync(join(CHECKOUT, 'test/types'), join(folder, 'types'), { recursive: true });
  const sources = readdirSync(join(folder, 'types')).filter((name) => name.endsWith('.ts'));
  const strict = '--noEmit --strict --skipLibCheck false --target es2022 --lib es2022'.split(' ');
  for (const tsc of options.all ? [TSC, TSC_5] : [TSC])
    for (const module of ['nodenext', 'preserve'])
      await run(folder, [...tsc, ...strict, '--module', module, ...sources.map((name) => `types/${name}`)]);
}

suite('the package', () => {
  row('installed from npm pack', () => assertInstalled(app));
  longRow('installed from a git URL', async () => assertInstalled(await install(`git+${pathToFileURL(CHECKOUT)}`)));
  row('publint', async () => {
    const { stdout } = await run(app, [NODE, tool('publint/src/cli.js'), 'run', archive, '--strict']);
    assert.match(stdout, /All good/);
  });
  row('are-the-types-wrong', () => run(app, [NODE, tool('@arethetypeswrong/cli/dist/index.js'), archive]));
});

suite('tool chains', () => {
  const nodes = options.all ? [20, 22, 24].map((version) => [version, nodeOf(version)]) : [[process.version, NODE]];
  for (const [version, node] of nodes)
    for (const [name, check] of Object.entries({ ...CHAINS, ...(options.all && MORE_CHAINS) }))
      row(`${name}, on Node ${version}`, () => check(node));
  row('type stripping, on Node 24', () => passes(project(), [nodeOf(24), 'main.ts']));
  longRow('type stripping, on Node 22', () => passes(project(), [nodeOf(22), 'main.ts']));
  longRow('Jest, CommonJS, on Node 24', () => jestPasses(nodeOf(24), 'commonjs'));
  longRow('the permission model, on Node 24', () => passes(project(), permitted(PERMISSIONS)));
});

function permitted(permissions) {
  return [nodeOf(24), '--permission', ...permissions.map((name) => `--allow-${name}`), 'main.ts'];
}

async function explains(folder, command, message) {
  await assert.rejects(run(await folder, command), { status: 1, message });
}

/** Away from the node_modules that Derecho's dependencies are in. */
async function moved(pending, name) {
  const folder = temporaryFolder();
  cpSync(join(await pending, name), join(folder, name));
  return folder;
}

suite('what cannot work says why', () => {
  row('a bundle for browsers', () =>
    explains(
      bundled('--external:node:* --format=cjs --outfile=out.cjs', 'browser'),
      [NODE, 'out.cjs'],
      /Error: Derecho cannot run in a browser/,
    ),
  );
  row("a bundle without Derecho's dependencies", () =>
    explains(moved(bundled('--outfile=out.cjs'), 'out.cjs'), [NODE, 'out.cjs'], /Error: .*mark it as external/),
  );
  longRow('#private fields for ES2020', () =>
    explains(compiled('module', TSC, '--module nodenext --target es2020'), [NODE, 'main.js'], /target to ES2022/),
  );
  longRow('a loop for ES5', async () => {
    const folder = project('commonjs');
    const loop = 'function fill(x) { for (const i of parallel(x.length)) x[i] = i; }';
    const call = 'kernel(fill, { device: process.argv[2] })(new Int32Array(2));';
    writeFileSync(join(folder, 'old.ts'), `import { kernel, parallel } from 'derecho';\n${loop}\n${call}`);
    await run(folder, [...TSC_5, '--target', 'es5', '--noCheck', 'old.ts']);
    for (const device of ['cpu', 'js']) await explains(folder, [NODE, 'old.js', device], /target is ES5/);
  });
  longRow('Node 18', () => explains(compiled('module'), [nodeOf(18), 'main.js'], /Error: Derecho needs Node 20/));
  longRow('Bun', () =>
    explains(project(), [tool('bun/bin/bun.exe'), 'main.ts'], /Error: .*\nRun the program with Node/),
  );
  longRow('Deno', () =>
    explains(project(), [tool('deno/deno'), 'run', '-A', 'main.ts'], /Error: .*\nRun the program with Node/),
  );
  for (const missing of PERMISSIONS.slice(1)) {
    const flag = `--allow-${missing.replace('=*', '')}`;
    longRow(`--permission without ${flag}`, () =>
      explains(
        project(),
        permitted(PERMISSIONS.filter((name) => name !== missing)),
        new RegExp(`Error: .*\\n?.*${flag}`),
      ),
    );
  }
});
