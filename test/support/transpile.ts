// Loading through tsx costs each process seconds. This makes a copy of the sources that plain Node runs.
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { transform } from 'esbuild';
import { CHECKOUT } from './folders.ts';

const SOURCES = ['src', 'test', 'scripts'];
/** Of the benchmarks, whose folder may hold packages, only what tests import. */
const BENCHMARKS = ['bench/long-kernels.ts'];

async function transpileFile(path, folder) {
  const [original, link] = [join(CHECKOUT, path), join(folder, path)];
  const copy = link.replace(/\.ts$/, '.js');
  const { code, map } = await transform(readFileSync(original, 'utf8'), {
    loader: 'ts',
    target: `node${process.versions.node}`,
    tsconfigRaw: { compilerOptions: { verbatimModuleSyntax: true } },
    sourcefile: original,
    sourcemap: true,
    sourcesContent: false,
    // The tests' kernels stay as tsx makes them. The library is released without wrappers, which slow its closures.
    minifyWhitespace: true,
    keepNames: path.startsWith('test'),
    // Fixtures and packages are still found beside the original.
    define: { 'import.meta.url': JSON.stringify(pathToFileURL(original)) },
  });
  mkdirSync(dirname(copy), { recursive: true });
  writeFileSync(copy, `${code}//# sourceMappingURL=${basename(copy)}.map\n`);
  writeFileSync(`${copy}.map`, map);
  // Node goes by the ending of the real file, so the imports need no change.
  if (link !== copy) symlinkSync(copy, link);
}

export async function transpileInto(folder) {
  const paths = SOURCES.flatMap((top) =>
    readdirSync(join(CHECKOUT, top), { recursive: true }).map((path) => join(top, path)),
  );
  await Promise.all(
    [...paths, ...BENCHMARKS].filter((path) => /\.[jt]s$/.test(path)).map((path) => transpileFile(path, folder)),
  );
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  symlinkSync(join(CHECKOUT, 'node_modules'), join(folder, 'node_modules'));
}
