// A native peer is a shared library in this process, so it gets the same data, clock and checks as Derecho.

import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import koffi, { type LibraryHandle } from 'koffi';
import type { Argument, Workload } from '../workload.ts';

/** Compiles a source file under this folder and loads it. Rejects with the compiler's first error. */
export async function buildLibrary(compiler: string, source: string, flags: readonly string[]): Promise<LibraryHandle> {
  const folder = mkdtempSync(join(tmpdir(), 'derecho-bench-'));
  const library = join(folder, 'peer.so');
  try {
    const cwd = fileURLToPath(new URL('.', import.meta.url));
    await promisify(execFile)(compiler, [source, '-shared', '-o', library, ...flags], { cwd }).catch(
      ({ code, stderr }: { code: unknown; stderr: string }) => {
        const firstError = /.*(error|fatal|cannot find).*/.exec(stderr)?.[0] ?? stderr;
        throw new Error(code === 'ENOENT' ? `${compiler} is not on the PATH` : firstError);
      },
    );
    return koffi.load(library);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function nativeType(arg: Argument): string {
  if (typeof arg !== 'number') return 'void *';
  return Number.isInteger(arg) ? 'int' : 'float';
}

/** The library's function that has the name and signature of the workload's loop. */
export function nativeLoop(
  library: LibraryHandle,
  workload: Workload,
  args: readonly Argument[],
): (...args: unknown[]) => unknown {
  const { loop, returns } = workload.sameAs ?? workload;
  return library.func(loop.name, returns ? 'float' : 'void', args.map(nativeType));
}
