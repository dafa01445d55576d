// Finds the system's C compiler, and builds shared libraries with it through the disk cache.

import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { DeviceError } from '../../errors.ts';
import { cachedBytes, cacheKey, withScratchFolder } from '../disk-cache.ts';

const COMPILER_NAMES = ['gcc', 'clang', 'cc'];
const FLAGS = [
  '-std=c11',
  '-O3',
  // JavaScript never fuses a multiply and an add, has no errno or traps, and views one buffer as several types.
  '-ffp-contract=off',
  '-fno-math-errno',
  '-fno-trapping-math',
  '-fno-strict-aliasing',
  // Vectors pass only between functions that are inlined.
  '-Wno-psabi',
  '-shared',
  '-fPIC',
  '-pthread',
];

export const INSTALL_ADVICE =
  process.platform === 'darwin'
    ? 'Install clang with `xcode-select --install`.'
    : 'Install gcc or clang with the C headers (on Debian and Ubuntu: `apt install build-essential`).';

export interface Compiler {
  readonly program: string;
  readonly flags: readonly string[];
  /** Changes whenever equal source could build into something else. Working it out starts no process. */
  readonly identity: string;
}

export function findCompiler(processorIdentity: string): Compiler {
  const [program, ...leading] = findCommand();
  const flags = [...leading, ...FLAGS, ...nativeFlags(), ...words(process.env.DERECHO_CFLAGS ?? '')];
  // After a wrapper such as ccache, the real compiler is one of the arguments.
  const programs = [program, ...leading.flatMap((word) => findProgram(word) ?? [])];
  return { program, flags, identity: cacheKey(...programs.map(describeFile), ...flags, processorIdentity) };
}

export function libraryKey(compiler: Compiler, source: string): string {
  return cacheKey(compiler.identity, source);
}

/** The bytes of the shared library that `source` builds into. */
export function buildLibrary(compiler: Compiler, source: string): Buffer {
  return cachedBytes(libraryKey(compiler, source), 'so', () =>
    withScratchFolder((folder) => compile(compiler, source, folder)),
  );
}

/** Gives `open` a private copy of the checked bytes, so nothing that happens to the cache can reach mapped code. */
export function openLibrary<T>(library: Buffer, open: (path: string) => T): T {
  return withScratchFolder((folder) => {
    const path = join(folder, 'derecho.so');
    try {
      fs.writeFileSync(path, library, { mode: 0o700 });
      return open(path);
    } catch (cause) {
      throw new DeviceError(`Compiled code could not be loaded: ${(cause as Error).message}`, { cause });
    }
  });
}

function compile({ program, flags }: Compiler, source: string, folder: string): Buffer {
  const output = join(folder, 'derecho.so');
  const result = spawnSync(program, [...flags, '-o', output, '-x', 'c', '-', '-lm'], {
    input: source,
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  if (result.status === 0 && fs.existsSync(output)) return fs.readFileSync(output);
  const outcome = result.status === null ? (result.signal ?? result.error?.message) : `exit status ${result.status}`;
  const log = `${result.stdout ?? ''}${result.stderr ?? ''}`;
  throw new DeviceError(`The C compiler ${program} built no library (${outcome}).\n${log}`.trimEnd());
}

/** The compiler's path, then any arguments that came with it in CC. */
function findCommand(): string[] {
  const setting = process.env.CC?.trim();
  if (!setting) {
    for (const name of COMPILER_NAMES) {
      const program = findProgram(name);
      if (program) return [program];
    }
    throw new DeviceError(`No C compiler (${COMPILER_NAMES.join(', ')}) is on PATH. ${INSTALL_ADVICE}`);
  }
  // A space is either part of a path or, as for make, the start of arguments.
  for (const [name, ...rest] of [[setting], words(setting)]) {
    const program = findProgram(name);
    if (program) return [program, ...rest];
  }
  throw new DeviceError(`CC is "${setting}", which is not a program. Correct or unset it. ${INSTALL_ADVICE}`);
}

function findProgram(name: string): string | undefined {
  const folders = name.includes('/') ? ['.'] : (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(folder, name)).find(isProgram);
}

function isProgram(path: string): boolean {
  try {
    fs.accessSync(path, fs.constants.X_OK);
    return fs.statSync(path).isFile();
  } catch {
    return false;
  }
}

function describeFile(path: string): string {
  const { size, mtimeMs } = fs.statSync(path);
  return `${path} ${fs.realpathSync(path)} ${size} ${mtimeMs}`;
}

function nativeFlags(): string[] {
  switch (process.arch) {
    case 'x64':
      // Unless told, compilers split vectors of 512 bits in two.
      return ['-march=native', '-mprefer-vector-width=512'];
    case 'arm64':
      // Apple's clang targets Apple's processors unasked, and its older versions refuse the flag.
      return process.platform === 'darwin' ? [] : ['-mcpu=native'];
    case 'ppc64':
      return ['-mcpu=native'];
    default:
      return [];
  }
}

function words(text: string): string[] {
  return text.split(/\s+/).filter(Boolean);
}
