// A program's command line: its options, and how it prints and fails.
import { statSync } from 'node:fs';
import { sep } from 'node:path';
import { parseArgs } from 'node:util';

export function print(label, text) {
  console.log(`${label.padEnd(12)}${text}`);
}

/** On a terminal, says what is going on until `action` ends. */
export function meanwhile(label, text, action) {
  if (!process.stdout.isTTY) return action();
  process.stdout.write(`${label.padEnd(12)}${text}`);
  try {
    return action();
  } finally {
    process.stdout.cursorTo(0);
    process.stdout.clearLine(0);
  }
}

export function fail(message) {
  console.error(`error: ${message}`);
  process.exit(1);
}

export function orFail(action, context = '') {
  try {
    return action();
  } catch (error) {
    return fail(`${context}${error.message}`);
  }
}

/** Before the work, whose result would otherwise be lost. */
function checkOutput(path) {
  const found = orFail(() => statSync(path, { throwIfNoEntry: false }), `Cannot write ${path}. `);
  if (path === '' || path.endsWith(sep) || found?.isDirectory()) fail('--output must name a file, not a folder.');
}

/** Each default names an option, and a number makes it a count. `input` is given without a flag. */
export function readOptions(defaults) {
  const { input, ...flags } = { ...defaults, device: process.env.DERECHO_DEVICE || 'auto' };
  const listed = Object.entries(flags).map(([name, value]) => `[--${name} ${value}]`);
  const usage = `Arguments: ${[input ?? [], listed].flat().join(' ')}`;
  const options = Object.fromEntries(Object.keys(flags).map((name) => [name, { type: 'string' }]));
  const { values, positionals } = orFail(() =>
    parseArgs({ options: { ...options, help: { type: 'boolean', short: 'h' } }, allowPositionals: Boolean(input) }),
  );
  if (values.help) {
    console.log(usage);
    process.exit();
  }
  if (input && positionals.length !== 1) fail(`Name one file. ${usage}`);
  for (const [name, text] of Object.entries(values)) {
    const isCount = typeof flags[name] === 'number';
    flags[name] = isCount ? Number(text) : text;
    if (isCount && !(Number.isInteger(flags[name]) && flags[name] > 0))
      fail(`--${name} must be a whole number above 0.`);
  }
  if (flags.output !== undefined) checkOutput(flags.output);
  return { ...flags, input: positionals[0] };
}
