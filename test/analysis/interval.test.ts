// An interval may be too wide, but must hold whatever the operation gives.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { between, exactly, type Interval, join, meet, transfer, widen } from '../../src/analysis/interval.ts';
import { implementation } from '../../src/ir/evaluate.ts';
import { SEEDED, valuesOf } from './numbers.ts';

function assertHolds(interval: Interval, literal) {
  const value = Number(literal);
  const holds = Number.isNaN(value)
    ? interval.nan
    : value >= interval.min &&
      value <= interval.max &&
      !(value === 0 && interval.nonZero) &&
      (!Object.is(value, -0) || interval.negativeZero);
  assert.ok(holds, `${value} is not in ${JSON.stringify(interval, (_, part) => part?.toFixed?.() ?? part)}`);
}

/** A value, and an interval around it and a few others. */
function surrounded(values) {
  return fc
    .array(values, { minLength: 1, maxLength: 3 })
    .map((all) => ({ value: all[0], interval: all.map((value) => exactly(Number(value))).reduce(join) }));
}

function testTransfer(operator, type, operandType, ...operands) {
  test(`${operator} from ${operandType} to ${type}`, () =>
    fc.assert(
      fc.property(fc.tuple(...operands.map(surrounded)), (args) => {
        const intervals = args.map(({ interval }) => interval);
        const result = implementation(operator, operandType, type)(...args.map(({ value }) => value));
        assertHolds(transfer(operator, type, operandType, intervals, false), result);
      }),
      SEEDED,
    ));
}

const [ints, bools] = [valuesOf('int'), valuesOf('bool')];
for (const operator of ['add', 'sub', 'mul', 'rem', 'min', 'max', 'divFloor', 'divCeil', 'divTrunc'])
  testTransfer(operator, 'int', 'int', ints, ints);
for (const operator of ['lt', 'le', 'eq', 'ne', 'inBounds']) testTransfer(operator, 'bool', 'int', ints, ints);
for (const operator of ['neg', 'abs']) testTransfer(operator, 'int', 'int', ints);
testTransfer('wrap', 'i32', 'int', ints);
for (const operator of ['and', 'or', 'xor']) testTransfer(operator, 'bool', 'bool', bools, bools);
testTransfer('not', 'bool', 'bool', bools);

for (const type of ['i32', 'u32']) {
  const words = valuesOf(type);
  for (const operator of ['add', 'sub', 'mul', 'min', 'max', 'and', 'or', 'xor'])
    testTransfer(operator, type, type, words, words);
  for (const operator of ['shl', 'shr']) testTransfer(operator, type, type, words, fc.integer({ min: 0, max: 31 }));
  for (const operator of ['not', 'clz']) testTransfer(operator, type, type, words);
  for (const to of ['int', 'i32', 'u32', 'i64', 'u64']) testTransfer('convert', to, type, words);
}

test('join, meet and widen lose no value', () =>
  fc.assert(
    fc.property(surrounded(ints), surrounded(ints), ({ value, interval }, { interval: other }) => {
      assertHolds(join(other, interval), value);
      assertHolds(meet(interval, join(other, exactly(value))), value);
      assertHolds(widen(other, join(other, interval)), value);
    }),
    SEEDED,
  ));

test('meet keeps -0 only if both sides have it', () => {
  assert.equal(meet(exactly(-0), between(0, 9)).negativeZero, false);
  assert.equal(meet(between(0, 9), exactly(-0)).negativeZero, false);
});
