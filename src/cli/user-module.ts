// Imports the user's file.
import { statSync } from 'node:fs';
import { extname, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { CommandError, describeThrown } from './exit.ts';

export type Exports = Readonly<Record<string, unknown>>;

function explainFailure(path: string, cause: unknown): string {
  const { code } = (cause ?? {}) as NodeJS.ErrnoException;
  if (code === 'ERR_UNKNOWN_FILE_EXTENSION' && /[A-Z]/.test(extname(path)))
    return `Node cannot import ${path}, because its extension is not in lower case. Rename it.`;
  if (code === 'ERR_UNKNOWN_FILE_EXTENSION' || code === 'ERR_UNSUPPORTED_TYPESCRIPT_SYNTAX')
    return `This version of Node cannot import ${path}. Compile it to JavaScript first, or set NODE_OPTIONS='--import tsx'.`;
  return `Importing ${path} threw ${describeThrown(cause)}\nRun it with node to see where.`;
}

export async function importModule(path: string): Promise<Exports> {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile())
    throw new CommandError(`There is no module ${resolve(path)}.`);
  // The module may read arguments of its own, and the command's are not meant for it.
  process.argv.splice(2);
  try {
    const exports: Exports = await import(pathToFileURL(path).href);
    // Node may see no more of a CommonJS module than its default export.
    return { ...(typeof exports.default === 'object' ? exports.default : undefined), ...exports };
  } catch (cause) {
    throw new CommandError(explainFailure(path, cause), { cause });
  }
}

/** What the user's code prints meanwhile goes to standard error, so that it cannot spoil JSON or generated code. */
export async function divertingOutput<T>(work: () => T | Promise<T>): Promise<T> {
  const { stdout, stderr } = process;
  const { write } = stdout;
  stdout.write = stderr.write.bind(stderr);
  try {
    return await work();
  } finally {
    stdout.write = write;
  }
}
