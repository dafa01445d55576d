// Finds a file as an `import` in the calling module would, whatever the working folder is.
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

/** The file of the module that called `boundary`. Code that was typed in or evaluated has none. */
export function callerFile(boundary: (...args: never[]) => unknown): string | undefined {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const trace: { stack?: NodeJS.CallSite[] } = {};
  try {
    // One frame may be a built-in's, as in `paths.map(boundary)`.
    Object.assign(Error, { prepareStackTrace: (_: Error, sites: NodeJS.CallSite[]) => sites, stackTraceLimit: 2 });
    Error.captureStackTrace(trace, boundary);
    const name = trace.stack!.map((site) => site.getFileName()).find(Boolean);
    if (name?.startsWith('file:')) return fileURLToPath(name);
    return name && isAbsolute(name) ? name : undefined;
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}

/** A package's `exports` come first. A file that they leave out is still found, since only Derecho reads it. */
function inPackages(specifier: string, importer: string): string | undefined {
  const { resolve: resolveExport } = createRequire(importer);
  try {
    return resolveExport(specifier);
  } catch {
    return resolveExport
      .paths(specifier)
      ?.map((folder) => join(folder, specifier))
      .find(existsSync);
  }
}

function pathOf(where: URL | string, importer: string): string {
  if (typeof where !== 'string' || /^(file:|[a-z][a-z\d+.-]+:\/\/)/i.test(where)) {
    const url = new URL(where);
    if (url.protocol === 'file:') return fileURLToPath(url);
    throw new TypeError(`Derecho reads code from files only, not from ${url.href}. Fetch it, and pass its bytes.`);
  }
  const beside = resolve(dirname(importer), where);
  if (isAbsolute(where) || /^\.\.?[/\\]/.test(where) || existsSync(beside)) return beside;
  const installed = inPackages(where, importer);
  if (installed) return installed;
  throw new Error(`There is no file '${where}' in ${dirname(importer)}, nor in a package that is installed there.`);
}

/** `where` is a URL, a path from the caller's folder, or a file of an installed package. */
export function readLocated(where: URL | string, caller: string | undefined): { path: string; bytes: Buffer } {
  const path = pathOf(where, caller ?? resolve('[eval]'));
  try {
    return { path, bytes: readFileSync(path) };
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    throw new Error(code === 'ENOENT' ? `There is no file ${path}.` : `${path} cannot be read: ${message}`, { cause });
  }
}
