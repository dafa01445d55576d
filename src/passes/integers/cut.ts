import type { Builder } from '../../ir/builder.ts';
import type { Value } from '../../ir/nodes.ts';
import { type Element, ELEMENT_BYTES, isSigned } from '../../ir/types.ts';
import { i32 } from '../../ir/values.ts';

/** What loading a narrow element gives, after the value has been stored in it. */
export function cut(b: Builder, element: Element, value: Value): Value {
  const unusedBits = 32 - 8 * ELEMENT_BYTES[element];
  if (unusedBits <= 0) return value;
  if (!isSigned(element)) return b.op('and', value, i32(-1 >>> unusedBits));
  const count = i32(unusedBits);
  return b.op('shr', b.op('shl', value, count), count);
}
