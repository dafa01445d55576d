// The command as a user runs it, from the build.
import '../support/setup.ts';
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { CHECKOUT } from '../support/folders.ts';

export const inCheckout = (path) => join(CHECKOUT, path);

export const COMMAND = inCheckout('dist/cli/main.js');

export function runNode(args, settings = {}, cwd = undefined) {
  return new Promise((resolve) =>
    execFile(process.execPath, args, { env: { ...process.env, ...settings }, cwd }, (error, stdout, stderr) =>
      resolve({ status: error ? error.code : 0, stdout, stderr }),
    ),
  );
}

export const derecho = (args, settings) => runNode([COMMAND, ...args], settings);

export function assertRefused({ status, stdout, stderr }, message) {
  assert.match(stderr, /^error: /);
  assert.match(stderr, message);
  assert.doesNotMatch(stderr, /^\s+at /m);
  assert.deepEqual([status, stdout], [1, '']);
}
