// The manual, held against the Derecho that `npm run build` has made. `samples.ts` tells how samples run.
import '../support/setup.ts';
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { test } from 'node:test';
import { CHECKOUT, temporaryFolder } from '../support/folders.ts';
import { PAGES } from './pages.ts';
import { checkBlocks, isChecked } from './samples.ts';

const read = (path) => readFileSync(join(CHECKOUT, path), 'utf8');

/** The declarations for `import` only pass on those for `require`. */
const ENTRY_POINTS = Object.entries(JSON.parse(read('package.json')).exports)
  .filter(([path]) => path !== './package.json')
  .map(([path, targets]) => ({ specifier: posix.join('derecho', path), declarations: read(targets.require.types) }));

const folder = temporaryFolder();
mkdirSync(join(folder, 'node_modules'));
symlinkSync(CHECKOUT, join(folder, 'node_modules/derecho'));
process.chdir(folder);

for (const page of PAGES.filter(({ blocks }) => blocks.some(isChecked)))
  test(`the samples of ${page.path}`, (context) =>
    checkBlocks(
      context,
      page,
      folder,
      ENTRY_POINTS.map(({ specifier }) => specifier),
    ));

function follow(page, link) {
  const [file, anchor] = decodeURI(link).split('#');
  return { path: file ? join(dirname(page.path), file) : page.path, anchor };
}

test('every relative link leads to a file, and to a heading if it names one', () => {
  const resolves = ({ path, anchor }) =>
    anchor ? PAGES.find((page) => page.path === path)?.anchors.includes(anchor) : existsSync(join(CHECKOUT, path));
  const broken = PAGES.flatMap((page) =>
    page.links
      .filter((link) => !URL.canParse(link) && !resolves(follow(page, link)))
      .map((link) => `${page.path}: ${link}`),
  );
  assert.deepEqual(broken, []);
});

test('the README links to every page of docs/', () => {
  const [readme] = PAGES;
  const linked = readme.links.map((link) => follow(readme, link).path);
  const unlinked = PAGES.map(({ path }) => path).filter((path) => path.startsWith('docs') && !linked.includes(path));
  assert.deepEqual(unlinked, []);
});

for (const { specifier, declarations } of ENTRY_POINTS) {
  test(`interface.md lists exactly what ${specifier} exports`, async () => {
    const declared = [...declarations.matchAll(/^export (?:type )?\{(.*?)\}/gms)].flatMap(([, list]) =>
      list.match(/\w+(?=\s*(,|$))/g),
    );
    const values = Object.keys(await import(specifier));
    const [, entry] = read('docs/interface.md').split(`- **\`${specifier}\`**\n`);
    const lists = /Values:(.*?)\.\s+- Types:(.*?)\./s.exec(entry).slice(1);
    assert.deepEqual(
      lists.map((list) => new Set(list.match(/\w+/g))),
      [new Set(values), new Set(declared.filter((name) => !values.includes(name)))],
    );
  });

  test(`the manual tells of each value that ${specifier} exports`, async () => {
    const reference = PAGES.filter(({ path }) => /^docs.(?!architecture|coming-from)/.test(path));
    const code = reference.flatMap(({ spans, blocks }) => [...spans, ...blocks.map(({ text }) => text)]);
    const words = code.join(' ').match(/\w+/g);
    // One mention is that of the list.
    const untold = Object.keys(await import(specifier)).filter(
      (name) => words.indexOf(name) === words.lastIndexOf(name),
    );
    assert.deepEqual(untold, []);
  });
}
