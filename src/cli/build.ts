import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { buildBundle } from '../bundle/build.ts';
import { CompileError } from '../errors.ts';

async function importModule(path: string): Promise<Record<string, unknown>> {
  if (!existsSync(path)) throw new CompileError(`There is no module ${resolve(path)}.`);
  try {
    return await import(pathToFileURL(path).href);
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException | undefined)?.code !== 'ERR_UNKNOWN_FILE_EXTENSION') throw cause;
    const advice = "Compile it to JavaScript first, or set NODE_OPTIONS='--import tsx'.";
    throw new CompileError(`This version of Node cannot import ${path}. ${advice}`, { cause });
  }
}

export async function runBuild(path: string, { output }: { output: string }): Promise<void> {
  const exports = await importModule(path);
  // Node may see no more of a CommonJS module than its default export.
  const whole = typeof exports.default === 'object' ? exports.default : undefined;
  const { text, signatures, warnings } = buildBundle({ ...whole, ...exports });
  for (const warning of warnings) console.warn(`warning: ${warning}`);
  mkdirSync(dirname(output), { recursive: true });
  writeFileSync(output, text);
  console.log(`Wrote ${output} (${Math.ceil(Buffer.byteLength(text) / 1024)} KiB):`);
  for (const signature of signatures) console.log(`  ${signature}`);
}
