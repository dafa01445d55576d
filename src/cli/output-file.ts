import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, sep } from 'node:path';
import { CommandError } from './exit.ts';

/** Refuses a folder at once, before any long work. The writer makes the folders that are missing. */
export function writerFor(path: string): (contents: string | Buffer) => void {
  if (path.endsWith(sep) || statSync(path, { throwIfNoEntry: false })?.isDirectory())
    throw new CommandError(`${path} is a folder. Give --output the name of a file.`);
  return (contents) => {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, contents);
  };
}
