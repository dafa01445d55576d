// Machine quotients and remainders, against JavaScript's.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { between, EXACT, INT32, UINT32 } from '../../src/analysis/interval.ts';
import { Builder } from '../../src/ir/builder.ts';
import { constant, input } from '../../src/ir/values.ts';
import { divideIntegers } from '../../src/passes/division.ts';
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
            const result = divideIntegers(b, operator, input(type, 0, 'x'), divisor, intervalOf(x), intervalOf(y));
            const inputs = [x, y].map((value) => constant(type, value).value);
            assert.equal(Number(interpret(result, inputs)), divide(x, y) + 0);
          });
        }),
        SEEDED,
      ));
  }
}
