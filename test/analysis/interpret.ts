import { implementation } from '../../src/ir/evaluate.ts';
import type { Value } from '../../src/ir/nodes.ts';
import type { Literal } from '../../src/ir/types.ts';

/** Computes a tree of operations, with inputs by slot. */
export function interpret(value: Value, inputs: readonly Literal[], known = new Map<Value, Literal>()): Literal {
  if (value.kind === 'constant') return value.value;
  if (value.kind === 'input') return inputs[value.slot];
  if (value.kind !== 'operation') throw new Error(`A ${value.kind} has no value of its own.`);
  const { operator, type, args } = value;
  if (!known.has(value))
    known.set(
      value,
      implementation(operator, args[0].type, type)!(...args.map((arg) => interpret(arg, inputs, known))),
    );
  return known.get(value)!;
}
