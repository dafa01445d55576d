import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runInThisContext } from 'node:vm';
import { compileError, describePosition, locationOf, originalText } from '../../src/source/diagnostics.ts';
import type { Position } from '../../src/source/position.ts';
import { evaluate, positionOf } from './support.ts';

const keepPositive: unknown = runInThisContext(
  `(function keepPositive(x, out, count) {
  for (const i of parallel(x.length))
    if (x[i] > 0) out[count++] = x[i];
})`,
  { filename: 'src/filter.js' },
);

test('an error shows the message, place, frame, callers and hint', () => {
  const position = positionOf(keepPositive, /count\+\+/, positionOf(keepPositive, /parallel/));
  assert.deepEqual(compileError('Message.', position, 'Hint.').message.split('\n'), [
    'Message.',
    '  src/filter.js:3:23, in keepPositive',
    '  2 |   for (const i of parallel(x.length))',
    '> 3 |     if (x[i] > 0) out[count++] = x[i];',
    '    |                       ^^^^^^^',
    '  called from src/filter.js:2:19, in keepPositive',
    'Hint.',
  ]);
  assert.equal(compileError('Message.', undefined, 'Hint.').message, 'Message.\nHint.');
});

test('a span of several lines is underlined on its first, and quoted on one', () => {
  const position = positionOf(keepPositive, /for[^;]*;/);
  assert.match(compileError('', position).message, /> 2 .*\n {4}\| {3}\^{35}$/);
  assert.equal(originalText(position), 'for (const i of parallel(x.length)) if (x[i] > 0) out[count…');
});

test('a long chain of callers is shortened', () => {
  let position: Position | undefined;
  for (let depth = 0; depth <= 100; depth++) position = positionOf(keepPositive, /out/, position);
  const { message } = compileError('Message.', position);
  assert.equal(message.match(/called from/g)?.length, 7);
  assert.match(message, /93 more calls/);
});

test('a very long line is shown through a window', () => {
  const padding = 'a = a + 1;'.repeat(500);
  const position = positionOf(evaluate(`return (a) => {${padding}culprit();${padding}}`), /culprit/);
  const [shown, marker] = compileError('', position).message.split('\n').slice(-2);
  assert.ok(shown.length < 130);
  assert.equal(shown.slice(marker.indexOf('^'), marker.length), 'culprit');
  assert.equal(describePosition(position), '<anonymous>:3:5016');
});

function typed(values: number[], index: number): number {
  values[index++] = Math.abs(index as number) + 1_000;
  return (index + 1) * values[index - 1]!;
}

test('spans are quoted as written in TypeScript', () => {
  const cases: [RegExp, string][] = [
    [/index\+\+/, 'index++'],
    [/values\[index\+\+\]/, 'values[index++]'],
    [/Math\.abs\(index\)/, 'Math.abs(index as number)'],
    [/1e3/, '1_000'],
    [/\(index\+1\)\*values\[index-1\]/, '(index + 1) * values[index - 1]'],
  ];
  for (const [pattern, text] of cases) assert.equal(originalText(positionOf(typed, pattern)), text);
  assert.match(locationOf(positionOf(typed, /Math/)).file, /^(?!file:).*diagnostics\.test\.ts$/);
});
