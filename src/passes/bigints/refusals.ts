// The BigInt code that no fixed number of limbs can run.
import { type Demand, isBig } from '../../analysis/big-demand.ts';
import { MAX_BITS } from '../../analysis/big-interval.ts';
import type { BigRanges } from '../../analysis/big-ranges.ts';
import type { Body, Operation } from '../../ir/nodes.ts';
import { dependsOn, findAll, flatten, updatedLoad } from '../../ir/walk.ts';
import { compileError } from '../../source/diagnostics.ts';

const HOW_TO_BOUND = 'Bound it where it grows: BigInt.asUintN(64, x), BigInt.asIntN(128, x), x & mask or x % modulus.';
const HOW_TO_BOUND_COUNT = 'Bound the right operand, as in `n & 63n`, or wrap the result in BigInt.asUintN(64, x).';

function refuseUnbounded(body: Body, ranges: BigRanges, demand: Demand): void {
  const tooWide = flatten(body).filter((statement) =>
    statement.kind === 'operation' && isBig(statement)
      ? demand.of(statement) > MAX_BITS
      : ranges.at(statement) && demand.at(statement).some((bits) => bits > MAX_BITS),
  );
  const operations = findAll(body, 'operation').filter((operation) => isBig(operation) && ranges.at(operation));
  // Where a value grows is where the user can bound it, so that is a better place to point at than where it is used.
  const grown = (...operators: Operation['operator'][]): Operation | undefined =>
    operations.find((operation) => operators.includes(operation.operator) && tooWide.includes(operation));
  const culprit =
    grown('mul', 'pow', 'shl') ??
    grown('add', 'sub') ??
    tooWide[0] ??
    operations.find((operation) => demand.at(operation).some((bits) => bits > MAX_BITS));
  if (!culprit) return;
  const byCount =
    culprit.kind === 'operation' &&
    ['pow', 'shl', 'shr'].includes(culprit.operator) &&
    culprit.args[1].kind !== 'constant';
  throw compileError(
    `This BigInt may need more than ${MAX_BITS} bits, which is the most that a kernel computes with.`,
    culprit.position,
    byCount ? HOW_TO_BOUND_COUNT : HOW_TO_BOUND,
  );
}

function refusePowerUpdates(body: Body): void {
  const powers = findAll(body, 'operation').filter(
    (operation) => operation.operator === 'pow' && isBig(operation) && operation.args[1].kind !== 'constant',
  );
  for (const store of findAll(body, 'store')) {
    const load = updatedLoad(store);
    const power = load && powers.find((candidate) => dependsOn(candidate, load) && dependsOn(store.value, candidate));
    if (power) {
      throw compileError(
        'A BigInt element that iterations share can only be updated by `**` with a constant exponent.',
        power.position,
        'Multiply the exponents in an array of their own, and raise each element in a later loop.',
      );
    }
  }
}

export function refuseUnsupported(body: Body, ranges: BigRanges, demand: Demand): void {
  refuseUnbounded(body, ranges, demand);
  refusePowerUpdates(body);
}
