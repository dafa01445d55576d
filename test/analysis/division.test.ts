// Machine quotients and remainders, against JavaScript's.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { between, EXACT, INT32, UINT32 } from '../../src/analysis/interval.ts';
import { Builder } from '../../src/ir/builder.ts';
import { constant, input } from '../../src/ir/values.ts';
import { divideIntegers } from '../../src/passes/integers/division.ts';
import { divideByHost } from '../../src/passes/integers/reciprocals.ts';
import { interpret } from './interpret.ts';
import { finiteIntegers, SEEDED } from './numbers.ts';

const DIVISIONS = {
  rem: (x, y) => x % y,
  divFloor: (x, y) => Math.floor(x / y),
  divCeil: (x, y) => Math.ceil(x / y),
  divTrunc: (x, y) => Math.trunc(x / y),
};

for (const [type, limits] of Object.entries({ i32: INT32, u32: UINT32, i64: EXACT })) {
  const fits = (value) => value >= limits.min && value <= limits.max;
  const operands = finiteIntegers.filter(fits);
  // A reciprocal that is slightly off shows first beside the largest multiples of the divisor.
  const pairs = fc
    .tuple(operands, operands.filter(Boolean), fc.constantFrom(undefined, 0, -1))
    .map(([x, y, beside]) => [beside === undefined ? x : x - (x % y) + beside, y])
    .filter(([x, y]) => fits(x) && fits(Math.trunc(x / y)));

  for (const [operator, divide] of Object.entries(DIVISIONS)) {
    test(`${operator} of ${type}`, () =>
      fc.assert(
        fc.property(pairs, fc.boolean(), fc.boolean(), ([x, y], isConstant, signsKnown) => {
          const intervalOf = (value) => (signsKnown || type === 'u32' ? between(value, value) : limits);
          const divisor = isConstant ? constant(type, y) : input(type, 1, 'y');
          const b = new Builder();
          b.body(() => {
            const known = { dividend: intervalOf(x), divisor: intervalOf(y) };
            const result = divideIntegers(b, { operator, x: input(type, 0, 'x'), y: divisor, ...known });
            const inputs = [x, y].map((value) => constant(type, value).value);
            assert.equal(Number(interpret(result, inputs)), divide(x, y) + 0);
          });
        }),
        SEEDED,
      ));
  }
}

for (const [type, most, isShort] of [
  ['i32', INT32.max, true],
  ['i64', EXACT.max, true],
  ['i64', EXACT.max, false],
]) {
  const upTo = (limit) =>
    fc.oneof(
      finiteIntegers.map(Math.abs).filter((value) => value <= limit),
      fc.nat(2 ** 21).map((below) => limit - below),
    );
  const divisors = upTo(isShort ? INT32.max : most).filter(Boolean);
  const signs = fc.constantFrom(1, 1, -1);
  for (const [operator, divide] of Object.entries(DIVISIONS)) {
    test(`${operator} of ${type} by the reciprocal of a ${isShort ? 'short' : 'long'} divisor`, () =>
      fc.assert(
        fc.property(upTo(most), divisors, fc.constantFrom(undefined, 0, -1), signs, (near, y, beside, sign) => {
          const x = sign * (beside === undefined ? near : Math.max(near - (near % y) + beside, 0)) + 0;
          const b = new Builder();
          b.body(() => {
            const known = { dividend: between(x, x), divisor: isShort ? INT32 : EXACT };
            const result = divideByHost(b, b, { operator, x: input(type, 0, 'x'), y: input('int', 1, 'y'), ...known });
            assert.equal(Number(interpret(result, [constant(type, x).value, y])) + 0, divide(x, y) + 0);
          });
        }),
        { ...SEEDED, numRuns: SEEDED.numRuns / 4 },
      ));
  }
}
