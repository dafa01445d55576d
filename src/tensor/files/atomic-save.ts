// A file is written beside its place and then renamed, so a reader or a crash finds the old one or the new one, whole.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { basename, dirname, isAbsolute, join, sep } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { piecesOf } from '../../support/views.ts';
import { PIECE_BYTES } from './stored.ts';

const PERMISSIONS = 0o777;

/** Follows symbolic links, also to a file that is yet to be made. */
function destinationOf(path: string): string {
  if (fs.statSync(path, { throwIfNoEntry: false })) return fs.realpathSync.native(path);
  const folder = fs.realpathSync.native(path.endsWith(sep) ? path : dirname(path));
  if (!fs.lstatSync(path, { throwIfNoEntry: false })) return join(folder, basename(path));
  const link = fs.readlinkSync(path);
  return destinationOf(isAbsolute(link) ? link : folder + sep + link);
}

/** For what only some users and file systems can do. */
function ifPossible(action: () => void): void {
  try {
    action();
  } catch {
    return;
  }
}

function withOpen(path: string, flags: string, mode: number | undefined, use: (descriptor: number) => void): void {
  const descriptor = fs.openSync(path, flags, mode);
  try {
    use(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

function replace(destination: string, old: fs.Stats | undefined, parts: readonly (() => ArrayBufferView)[]): void {
  const folder = dirname(destination);
  const temporary = join(folder, `.derecho-${randomUUID()}.tmp`);
  try {
    withOpen(temporary, 'wx', old && old.mode & PERMISSIONS, (descriptor) => {
      if (old) {
        ifPossible(() => fs.fchownSync(descriptor, -1, old.gid));
        ifPossible(() => fs.fchownSync(descriptor, old.uid, -1));
        // The umask may have taken some away.
        ifPossible(() => fs.fchmodSync(descriptor, old.mode & PERMISSIONS));
      }
      for (const part of parts) for (const piece of piecesOf(part(), PIECE_BYTES)) fs.writeFileSync(descriptor, piece);
      fs.fsyncSync(descriptor);
    });
    fs.renameSync(temporary, destination);
  } catch (error) {
    ifPossible(() => fs.unlinkSync(temporary));
    throw error;
  }
  ifPossible(() => withOpen(folder, 'r', undefined, fs.fsyncSync));
}

/** Each part is asked for once the one before it is written. */
export function saveAtomically(path: string, parts: readonly (() => ArrayBufferView)[]): void {
  const failure = `Cannot save ${JSON.stringify(path)}`;
  try {
    const old = fs.statSync(path, { throwIfNoEntry: false });
    if (old && !old.isFile())
      throw new Error(`${failure}: it is ${old.isDirectory() ? 'a folder' : 'not a regular file'}.`);
    // Renaming would replace even a read-only file.
    if (old) fs.accessSync(path, fs.constants.W_OK);
    replace(destinationOf(path), old, parts);
  } catch (cause) {
    // The system's own message would name the temporary file.
    const [code, reason] = getSystemErrorMap().get((cause as NodeJS.ErrnoException).errno!) ?? [];
    throw code ? Object.assign(new Error(`${failure}: ${reason} (${code}).`, { cause }), { code }) : cause;
  }
}
