// Gives dist/ the id that src/runtime/build-id.ts describes.
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';

const dist = new URL('../dist/', import.meta.url);
const files = readdirSync(dist, { recursive: true }).filter((name) => name.endsWith('.js'));
const hash = createHash('sha256');
for (const name of files.toSorted()) hash.update(name).update(readFileSync(new URL(name, dist)));
writeFileSync(new URL('runtime/build-id.js', dist), `export const BUILD_ID = '${hash.digest('hex')}';\n`);
