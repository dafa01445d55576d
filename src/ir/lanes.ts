// Vector code, which only the last pass makes and only the C emitter reads.
//
// A value, local or store with `lanes` stands for so many scalars of its type, and a vector of `bool` is a mask. An
// operation works lane by lane, and a scalar operand counts in every lane. Conditions of `if` and bounds of loops are
// scalars. In lanes that no mask selects, integers may overflow and conversions may not fit: the results mean nothing.
//
// An access with `lanes` reaches the element `index + lane * stride`. Where its index is a vector, each lane has its own.
// It touches no memory for a lane that its `mask` leaves out, and such a lane loads a meaningless value.
import type { Local, Operation, Statement, Value } from './nodes.ts';
import type { Operator } from './operators.ts';
import { operandsOf } from './walk.ts';

/** Undefined for a scalar. */
export function lanesOf(thing: Value | Local | Statement): number | undefined {
  if ('kind' in thing && (thing.kind === 'declare' || thing.kind === 'set')) return thing.local.lanes;
  return 'lanes' in thing ? thing.lanes : undefined;
}

const givesScalar = (operator: Operator): boolean => ['anyLane', 'countLanes', 'firstLane'].includes(operator);

/** The lanes of an operation's result, other than that of `laneNumbers`. */
export function resultLanes(operator: Operator, args: Operation['args']): number | undefined {
  return givesScalar(operator) ? undefined : args.map(lanesOf).find(Boolean);
}

/** The rule of vector code that the statement breaks. */
export function laneFault(statement: Statement): string | undefined {
  const own = lanesOf(statement);
  const widths = operandsOf(statement).flatMap((operand) => lanesOf(operand) ?? []);
  if (statement.kind === 'get') return own === statement.local.lanes ? undefined : 'a local is read with other lanes';
  if (statement.kind === 'operation' && givesScalar(statement.operator))
    return !own && widths.length === 1 ? undefined : `${statement.operator} does not make a scalar of a vector`;
  if ((statement.kind === 'load' || statement.kind === 'store') && statement.mask)
    if (!own || statement.mask.type !== 'bool') return 'a mask is no bool, or is that of a scalar access';
  if (widths.every((width) => width === own)) return undefined;
  return own ? 'vectors of different widths meet' : 'a vector stands where a scalar must';
}
