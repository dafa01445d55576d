// The ways to build and run the program. Each takes the Node to run it with.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../installed.ts';
import { project, tool } from './setup.ts';

export const TSC = [process.execPath, tool('typescript/bin/tsc')];
export const TSC_5 = [process.execPath, tool('typescript5/bin/tsc')];
const VITEST = tool('vitest/vitest.mjs');
const SUMMARY = '--reporter=json-summary';

export async function compiled(type, tsc = TSC, flags = '--module nodenext --target es2022') {
  const folder = project(type);
  const common = '--strict --skipLibCheck --types node --sourceMap --rewriteRelativeImportExtensions';
  await run(folder, [...tsc, ...`${common} ${flags} main.ts`.split(' ')]);
  return folder;
}

export async function bundled(flags, platform = 'node') {
  const folder = project();
  const args = `main.ts --bundle --platform=${platform} --sourcemap ${flags}`.split(' ');
  await run(folder, [tool('esbuild/bin/esbuild'), ...args]);
  return folder;
}

async function tersed() {
  const folder = await bundled('--external:derecho --format=esm --outfile=out.mjs');
  const flags = '--module --compress passes=2 --mangle --source-map content=out.mjs.map,url=min.mjs.map -o min.mjs';
  await run(folder, [process.execPath, tool('terser/bin/terser'), 'out.mjs', ...flags.split(' ')]);
  return folder;
}

export async function jestPasses(node, type) {
  const folder = await compiled(type);
  const load = type === 'module' ? "import { run } from './program.js'" : "const { run } = require('./program.js')";
  writeFileSync(join(folder, 'program.test.js'), `${load};\ntest('the program', run, 120_000);`);
  const { stderr } = await run(folder, [node, '--experimental-vm-modules', tool('jest/bin/jest.js'), 'program.test']);
  assert.match(stderr, /1 passed/);
}

export async function passes(folder, command) {
  const { stdout } = await run(await folder, command);
  assert.match(stdout, /passed/);
}

/** The host's lines are counted, so the tool was really at work. */
async function isCovered(pending, command) {
  const folder = await pending;
  await passes(folder, command);
  const summary = JSON.parse(readFileSync(join(folder, 'coverage/coverage-summary.json'), 'utf8'));
  assert.ok(summary[join(folder, 'program.ts')].lines.covered > 20);
}

function vitestCovers(node, provider) {
  const flags = ['enabled', `provider=${provider}`, 'reporter=json-summary'].map((flag) => `--coverage.${flag}`);
  return isCovered(project(), [node, VITEST, 'run', ...flags]);
}

export const CHAINS = {
  'tsx, ES modules': (node) => passes(project(), [node, '--import', 'tsx', 'main.ts']),
  'tsc, ES modules, under c8': (node) =>
    isCovered(compiled('module'), [node, tool('c8/bin/c8.js'), SUMMARY, node, 'main.js']),
  'tsc, CommonJS': (node) => passes(compiled('commonjs', TSC, '--module node16 --target es2022'), [node, 'main.js']),
  'esbuild, minified ES module': (node) =>
    passes(bundled('--minify --external:derecho --format=esm --outfile=out.mjs'), [node, 'out.mjs']),
  terser: (node) => passes(tersed(), [node, 'min.mjs']),
  "vitest, Istanbul's coverage": (node) => vitestCovers(node, 'istanbul'),
};

export const MORE_CHAINS = {
  'tsx, CommonJS': (node) => passes(project('commonjs'), [node, '--import', 'tsx', 'main.ts']),
  'tsc, ES modules': (node) => passes(compiled('module'), [node, 'main.js']),
  'tsc, CommonJS, under nyc': (node) =>
    isCovered(compiled('commonjs'), [node, tool('nyc/bin/nyc.js'), SUMMARY, node, 'main.js']),
  'tsc 5, CommonJS': (node) =>
    passes(compiled('commonjs', TSC_5, '--module commonjs --target es2022 --esModuleInterop'), [node, 'main.js']),
  'esbuild, minified CommonJS': (node) =>
    passes(bundled('--minify --external:derecho --outfile=out.cjs'), [node, 'out.cjs']),
  'esbuild, minified ES module with Derecho in it': (node) =>
    passes(bundled('--minify --format=esm --outfile=out.mjs'), [node, 'out.mjs']),
  'esbuild, CommonJS with Derecho in it': (node) => passes(bundled('--outfile=out.cjs'), [node, 'out.cjs']),
  vitest: (node) => passes(project(), [node, VITEST, 'run']),
  "vitest, V8's coverage": (node) => vitestCovers(node, 'v8'),
  'Jest, ES modules': (node) => jestPasses(node, 'module'),
};
