import type { Builder } from '../../ir/builder.ts';
import type { Value } from '../../ir/nodes.ts';
import { constant } from '../../ir/values.ts';

/** A u32 that is zero, though no driver's compiler can tell. */
export function hiddenZero(b: Builder): Value {
  const [zero, one] = [constant('u32', 0), constant('u32', 1)];
  return b.select(b.op('eq', b.ask('groupCount0', 'u32'), zero), one, zero);
}
