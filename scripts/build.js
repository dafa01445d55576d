// Builds the code in dist/. Node takes nearly a millisecond to load a module, so the sources are joined into a few chunks,
// which all entry points share.
import { createHash } from 'node:crypto';
import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { isAbsolute, join, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { transform } from 'esbuild';
import { rollup } from 'rollup';

const [src, dist] = ['../src', '../dist'].map((path) => fileURLToPath(new URL(path, import.meta.url)));

const EXPORTED = ['index', 'algorithms/index', 'tensor/index', 'cluster/index'];
// A test counts MPI's calls through the last.
const ENTRIES = [...EXPORTED, 'cli/main', 'cluster/world'];

// To compile a function, Derecho copies the variables of its module, and may parse that module and those that it imports
// from. So Derecho's own kernel code stays out of the large chunks. Where it imports from one that imports it in turn, it is
// evaluated first, and its top level can use only that chunk's function declarations.
const CHUNKS = [
  [/^language\/(ranges|grids|hints|primitives|slopes)\.ts|^errors\.ts|node-version\.ts/, 'language'],
  [/^math\/(coefficients|common\/polynomial)\.ts/, 'coefficients'],
  [/^math\//, 'math'],
  [/prelude\.ts|^heap\/hash-tables\.ts/, 'preludes'],
  [/^api\/(slope|warm-up-kernel)\.ts/, '$1'],
  [/^tensor\/(?:\w+\/)?(activations|constructors|halves|mapped-function|multiply|operation)\.ts/, '$1'],
  [/^(support|language|source|heap|ir|lower|analysis|passes|compiler|backends|runtime|api)\//, 'core'],
];

function chunkOf(id) {
  const path = relative(src, id).replaceAll(sep, '/');
  const [pattern, name] = CHUNKS.find(([each]) => each.test(path)) ?? [];
  return pattern?.exec(path)[0].replace(pattern, name);
}

/** What src/runtime/build-id.ts describes. */
function buildId() {
  const hash = createHash('sha256');
  const names = readdirSync(src, { recursive: true }).filter((name) => name.endsWith('.ts'));
  for (const name of names.toSorted()) hash.update(name).update(readFileSync(join(src, name)));
  return hash.digest('hex');
}

const typeScript = {
  name: 'typescript',
  load: (id) => (id === join(src, 'runtime/build-id.ts') ? `export const BUILD_ID = '${buildId()}';` : null),
  async transform(text, id) {
    const tsconfigRaw = { compilerOptions: { verbatimModuleSyntax: true } };
    return (await transform(text, { loader: 'ts', target: 'node20', sourcefile: id, tsconfigRaw })).code;
  },
  // A file with one character beyond ASCII takes four times as long to decode. esbuild leaves those in regular expressions.
  renderChunk: (text) =>
    text.replace(/[\x80-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
};

const bundle = await rollup({
  input: Object.fromEntries(ENTRIES.map((name) => [name, join(src, `${name}.ts`)])),
  external: (id) => !id.startsWith('.') && !isAbsolute(id),
  plugins: [typeScript],
  // A call that does nothing in JavaScript may be a hint to Derecho's compiler.
  treeshake: false,
  onwarn({ code, message }) {
    if (!code.startsWith('CIRCULAR_')) throw new Error(message);
  },
});

rmSync(dist, { recursive: true, force: true });
await bundle.write({
  dir: dist,
  // As deep as the sources that look for package.json.
  chunkFileNames: 'chunks/[name].js',
  manualChunks: chunkOf,
  onlyExplicitManualChunks: true,
  minifyInternalExports: false,
  hoistTransitiveImports: false,
  generatedCode: 'es2015',
});
copyFileSync(join(src, 'browser.cjs'), join(dist, 'browser.cjs'));
writeFileSync(join(dist, 'browser.js'), "export * from './browser.cjs';\n");

// `import` and `require` get one copy of the code and one of the types. The declarations, which tsc writes next, count as
// CommonJS, since TypeScript lets an ES module import those but not always the reverse.
mkdirSync(join(dist, 'types'));
writeFileSync(join(dist, 'types/package.json'), '{ "type": "commonjs" }\n');
for (const name of EXPORTED) {
  writeFileSync(join(dist, `${name}.d.ts`), `export * from '${name === 'index' ? '.' : '..'}/types/${name}.js';\n`);
  writeFileSync(join(dist, `${name}.cjs`), "module.exports = require('./index.js');\n");
}
