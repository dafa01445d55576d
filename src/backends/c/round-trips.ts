// gcc 12 takes `(double)(int64_t)x` for `trunc(x)`, which is -0 where the integer is 0. It sees through variables, memory
// and whatever arithmetic it can fold. Adding a zero that it cannot see mends the sign.
import type { Body, Local, Operation, Value } from '../../ir/nodes.ts';
import { isFloat } from '../../ir/types.ts';
import { flatten } from '../../ir/walk.ts';

/** The conversions to a float of an integer that may have come from one. */
export function roundTripsIn(body: Body): Set<Operation> {
  const statements = flatten(body);
  const fromFloat = new Set<Value | Local | 'memory'>();
  const roundTrips = new Set<Operation>();
  for (let known = -1; known < fromFloat.size;) {
    known = fromFloat.size;
    for (const statement of statements) {
      if (statement.kind === 'set' && fromFloat.has(statement.value)) fromFloat.add(statement.local);
      if (statement.kind === 'store' && fromFloat.has(statement.value)) fromFloat.add('memory');
      if (statement.kind === 'get' && fromFloat.has(statement.local)) fromFloat.add(statement);
      if (statement.kind === 'load' && !isFloat(statement.type) && fromFloat.has('memory')) fromFloat.add(statement);
      if (statement.kind !== 'operation' || statement.type === 'bool') continue;
      const { operator, type, args } = statement;
      const follows = args.some((arg) => fromFloat.has(arg));
      if (!isFloat(type) && (follows || (operator === 'convert' && isFloat(args[0].type)))) fromFloat.add(statement);
      if (isFloat(type) && follows && operator === 'convert') roundTrips.add(statement);
    }
  }
  return roundTrips;
}
