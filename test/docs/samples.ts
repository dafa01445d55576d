// Runs a page's `ts` and `js` blocks in order, each as a module that imports the built Derecho.
//
// A sample sees the names of those before it, and the exports of the page's companion in `pages/`. One that imports nothing
// sees Derecho's exports too. A statement that ends in `// 1, 2, 3` must give those numbers. A block without a language
// must be part of what was last printed or thrown, places in the source aside. Other languages, such as `text`, are not checked.
//
// The companion's default export may name a `device` other than `cpu`, and has tables whose keys are pieces of a block's text:
//   standIns  the text to run in the key's place
//   after     checks a sample's names, or makes what the next one needs
//   prints    prints or throws what a block shows, where no sample does
//   skips     why the block cannot be checked
import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { format } from 'node:util';
import { parse } from 'acorn';
import { transformSync } from 'esbuild';
import { analyze } from 'eslint-scope';
import { CHECKOUT } from '../support/folders.ts';

const LOADERS = { ts: 'ts', typescript: 'ts', js: 'js', javascript: 'js' };
const SHOWN_NUMBERS = /^(?!const |let |using )(\S.*); \/\/ (-?[\d.]+(?:, -?[\d.]+)*)$/gm;

const withoutPlaces = (text) => text.replaceAll(CHECKOUT, '').replaceAll(/[^\s(]+:\d+:\d+/g, 'PLACE');

export const isChecked = ({ language }) => language === '' || language in LOADERS;

/** Tells which module gives each name. */
async function originsOf(specifiers) {
  const modules = await Promise.all(specifiers.map((specifier) => import(specifier)));
  return new Map(modules.flatMap((module, at) => Object.keys(module).map((name) => [name, specifiers[at]])));
}

/** JavaScript is not transpiled, since a reader runs it as it stands. */
function toModule(text, language, origins, ambientOrigins) {
  const checked = text.replaceAll(SHOWN_NUMBERS, 'assertShown($1, [$2]);');
  const tsconfigRaw = { compilerOptions: { verbatimModuleSyntax: true } };
  const code =
    LOADERS[language] === 'ts' ? transformSync(checked, { loader: 'ts', target: 'node20', tsconfigRaw }).code : checked;
  const tree = parse(code, { ecmaVersion: 2023, sourceType: 'module', ranges: true });
  const scope = analyze(tree, { ecmaVersion: 2023, sourceType: 'module' }).acquire(tree, true);
  const hasImports = tree.body.some(({ type }) => type === 'ImportDeclaration');
  const imports = [...new Set(scope.through.map(({ identifier }) => identifier.name))].flatMap((name) => {
    const origin = origins.get(name) ?? (hasImports ? undefined : ambientOrigins.get(name));
    return origin ? [`import { ${name} } from ${JSON.stringify(origin)};`] : [];
  });
  const exported = tree.body.filter(({ type }) => type === 'ExportNamedDeclaration');
  const isExported = ({ identifiers: [{ start }] }) => exported.some((node) => node.start <= start && start < node.end);
  const names = scope.variables.filter((variable) => !isExported(variable)).map(({ name }) => name);
  return [code, ...imports, `export { ${names} };`].join('\n');
}

export function assertShown(value, numbers) {
  assert.deepEqual(typeof value === 'number' ? [value] : Array.from(value), numbers);
}

async function observe(context, work) {
  const lines = [];
  const log = context.mock.method(console, 'log', (...values) => lines.push(format(...values)));
  try {
    return { value: await work(), printed: lines.join('\n') };
  } catch (error) {
    return { error, printed: error.stack };
  } finally {
    log.mock.restore();
  }
}

/** `folder` is the working folder, in which `derecho` is installed. */
export async function checkBlocks(context, page, folder, entryPoints) {
  const name = basename(page.path.replace(/[/\\]README\.md$/, ''), '.md');
  const url = new URL(`pages/${name}.js`, import.meta.url);
  const companions = existsSync(url) ? [url.href] : [];
  const settings = (companions.length > 0 && (await import(url.href)).default) || {};
  const { device = 'cpu', standIns = {}, after = {}, prints = {}, skips = {} } = settings;
  process.env.DERECHO_DEVICE = device;

  const blocks = page.blocks.filter(isChecked);
  for (const key of [standIns, after, prints, skips].flatMap(Object.keys))
    assert.ok(
      blocks.some(({ text }) => text.includes(key)),
      `No block has \`${key}\`, which test/docs/pages/${name}.js names.`,
    );

  const ambientOrigins = await originsOf(entryPoints);
  const origins = (await originsOf(companions)).set('assertShown', import.meta.url);
  let last = { printed: '' };
  for (const [at, { language, text }] of blocks.entries()) {
    const entriesOf = (table) => Object.entries(table).filter(([key]) => text.includes(key));
    const title = text.split('\n').find((line) => /^(?!import |\/\/)\S/.test(line));
    await context.test(title, { skip: entriesOf(skips)[0]?.[1] }, async () => {
      if (language === '') {
        for (const [, print] of entriesOf(prints)) last = await observe(context, print);
        const isShown = withoutPlaces(last.printed).includes(withoutPlaces(text));
        assert.ok(isShown, `The page shows:\n${text}\n\nWhat was last printed or thrown is:\n${last.printed}`);
        return;
      }
      const file = pathToFileURL(join(folder, `${name}-${at}.mjs`));
      const runnable = entriesOf(standIns).reduce((each, [key, standIn]) => each.replaceAll(key, standIn), text);
      writeFileSync(file, toModule(runnable, language, origins, ambientOrigins));
      last = await observe(context, () => import(file.href));
      const next = blocks[at + 1];
      if (last.error && !(next?.language === '' && next.text.startsWith(`${last.error.name}:`))) throw last.error;
      for (const declared of Object.keys(last.value ?? {})) origins.set(declared, file.href);
      for (const [, check] of entriesOf(after)) await check(last.value, { printed: last.printed, file });
    });
  }
}
