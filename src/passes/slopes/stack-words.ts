// A recursion keeps floats on its stack as words; see `lower/recursion/encodings.ts`. Their tangents travel as the same
// words of a second stack.
import type { Operation, Value } from '../../ir/nodes.ts';
import { isFloat } from '../../ir/types.ts';
import { isStack, match } from '../../ir/values.ts';

/** The float whose bits a word holds, if any. */
export function stackedFloat(word: Value): Value | undefined {
  const part = match(word, 'convert')?.args[0] ?? word;
  const source = match(match(part, 'shr')?.args[0] ?? part, 'bitcast')?.args[0];
  return source && isFloat(source.type) ? source : undefined;
}

/** The stack from whose words the operation puts a float together, if it does. */
export function stackOfFloat({ operator, type, args: [bits] }: Operation): Value | undefined {
  if (operator !== 'bitcast' || !isFloat(type)) return undefined;
  const word = match(match(bits, 'or')?.args[0] ?? bits, 'convert')?.args[0] ?? bits;
  return word.kind === 'load' && isStack(word.array) ? word.array : undefined;
}
