import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));

let root;

/** A new folder with a space in its path, which goes when the process ends. */
export function temporaryFolder() {
  if (!root) {
    root = mkdtempSync(join(tmpdir(), 'derecho test '));
    process.on('exit', () => rmSync(root, { recursive: true, force: true }));
  }
  return mkdtempSync(join(root, 'folder '));
}
