import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { buildBundle } from '../../src/bundle/build.ts';
import { kernel, loadBundle } from '../../src/index.ts';

export const VERSION_1 = gunzipSync(readFileSync(new URL('fixtures/version-1.bundle.gz', import.meta.url)));

/** A bundle's bytes after `change` has had its JSON. */
export function edited(bytes, change) {
  const json = JSON.parse(String(bytes));
  change(json);
  return Buffer.from(JSON.stringify(json));
}

/** The function, built for one list of kinds and loaded again. */
export function bundled(fn, kinds, options = {}) {
  const { text } = buildBundle({ subject: kernel(fn, { signatures: [kinds], ...options }) });
  return loadBundle(Buffer.from(text), { device: 'cpu' }).subject;
}
