// Constants that no driver's compiler can tell are constant. It learns from each branch, so none may test `hiddenZero`.
import type { Builder } from '../../ir/builder.ts';
import type { Value } from '../../ir/nodes.ts';
import { scalarTypeOf, u32 } from '../../ir/values.ts';

/** A u32. */
export function hiddenZero(b: Builder): Value {
  const [zero, one] = [u32(0), u32(1)];
  return b.select(b.op('eq', b.ask('groupCount0', 'u32'), zero), one, zero);
}

/** A branch on one of these tells nothing of those with other numbers. */
export function hiddenFalse(b: Builder, number: number): Value {
  return b.op('eq', b.ask('groupCount0', 'u32'), u32(2 ** 31 + number));
}

/** The same value, by way of a `zero` that the driver cannot see through. */
export function disguised(b: Builder, value: Value, zero: Value): Value {
  const type = scalarTypeOf(value);
  const bits = type === 'f32' ? 'u32' : type === 'f64' ? 'u64' : type;
  return b.bitcast(type, b.op('xor', b.bitcast(bits, value), b.convert(bits, zero)));
}
