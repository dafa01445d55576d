import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { buildSync } from 'esbuild';
import { inspectorReader } from '../../src/source/inspector-reader.ts';
import type { Position } from '../../src/source/position.ts';
import type { AnyFunction, FunctionFacts } from '../../src/source/reader.ts';
import { CHECKOUT, temporaryFolder } from '../support/folders.ts';

const scratch = realpathSync(temporaryFolder());

export function closureOf(fn: unknown): Extract<FunctionFacts, { kind: 'closure' }> {
  const facts = inspectorReader.read(fn as AnyFunction);
  assert.ok(facts.kind === 'closure');
  return facts;
}

export function captured(fn: unknown, name: string): unknown {
  const scope = closureOf(fn).scopes.find((variables) => Object.hasOwn(variables, name));
  assert.ok(scope, `${name} is in scope`);
  return scope[name];
}

/** The position of the first match in a function's generated text. */
export function positionOf(fn: unknown, pattern: RegExp, caller?: Position): Position {
  const { code } = closureOf(fn);
  const match = pattern.exec(code.slice(code.node.start, code.node.end));
  assert.ok(match, `${pattern} matches`);
  const start = code.node.start + match.index;
  return { code, start, end: start + match[0].length, functionName: (fn as AnyFunction).name, caller };
}

/** Evaluates sloppy code that no compiler has touched. */
export function evaluate(body: string): unknown {
  return new Function(body)();
}

/** Writes files into a fresh folder, and returns its path. */
export function project(files: Record<string, string>): string {
  const folder = mkdtempSync(join(scratch, 'project-'));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

let readerBuilt = false;

/**
 * Runs Node in a project and parses what it prints as JSON. The project finds the reader,
 * as plain JavaScript, in `../reader.cjs`.
 */
export function runNode(folder: string, ...args: string[]): unknown {
  if (!readerBuilt)
    buildSync({
      stdin: {
        contents: "export * from './inspector-reader.ts'; export * from './diagnostics.ts';",
        resolveDir: join(CHECKOUT, 'src/source'),
      },
      bundle: true,
      platform: 'node',
      define: { 'import.meta.url': JSON.stringify(import.meta.url) },
      outfile: join(scratch, 'reader.cjs'),
    });
  readerBuilt = true;
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd: folder, encoding: 'utf8' });
  assert.equal(status, 0, stderr);
  return JSON.parse(stdout);
}
