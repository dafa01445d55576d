// The programs of another test file, minified and as CommonJS.
import { readFileSync } from 'node:fs';
import { describe } from 'node:test';
import { compileFunction } from 'node:vm';
import { transformSync } from 'esbuild';

const source = readFileSync(new URL('objects.test.ts', import.meta.url), 'utf8');
const { code } = transformSync(source, { loader: 'ts', format: 'cjs', minify: true });
const modules = new Map();
for (const [, name] of code.matchAll(/require\("(.*?)"\)/g)) {
  const module = await import(name);
  modules.set(name, name.startsWith('node:') ? module.default : module);
}

describe('minified CommonJS', () =>
  compileFunction(code, ['require'], { filename: 'objects.min.cjs' })((name) => modules.get(name)));
