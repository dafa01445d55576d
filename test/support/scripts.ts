// Starts a script of the checkout: from the copy that `npm test` has transpiled, or else through tsx.
import { join, relative } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { CHECKOUT } from './folders.ts';

const { TEST_TRANSPILED } = process.env;

const copyOf = (url) => join(TEST_TRANSPILED, relative(CHECKOUT, fileURLToPath(url)));

export const throughTsx = (url) => ['--import', 'tsx', fileURLToPath(url)];

/** Node's arguments. */
export function processArguments(url) {
  return TEST_TRANSPILED ? ['--enable-source-maps', copyOf(url)] : throughTsx(url);
}

/** For a worker to evaluate. It does not inherit the TypeScript loader on Node 20. */
export function workerSource(url) {
  return TEST_TRANSPILED
    ? `import(${JSON.stringify(pathToFileURL(copyOf(url)))})`
    : `import('tsx/esm/api').then((tsx) => { tsx.register(); return import(${JSON.stringify(url)}); })`;
}
