// What holds on every path to a point of the code.
import type { Builder } from '../ir/builder.ts';
import type { Constant, Value } from '../ir/nodes.ts';
import { constant } from '../ir/values.ts';
import type { JsValue } from './values.ts';
import type { Cell } from './variables/cells.ts';

const CONDITION_DEPTH = 12;

export class Path {
  constructor(
    /** The cells that may still hold their first `undefined`. */
    readonly vacant: readonly Cell[] = [],
    /** For the tag of a choice, the numbers that the tests so far allow. */
    readonly tags: ReadonlyMap<Value, readonly number[]> = new Map(),
  ) {}

  withVacant(cell: Cell): Path {
    return new Path([...this.vacant, cell], this.tags);
  }

  withAssigned(cell: Cell): Path {
    return this.vacant.includes(cell)
      ? new Path(
          this.vacant.filter((other) => other !== cell),
          this.tags,
        )
      : this;
  }

  /** Given that the condition has this truth. `tagCounts` tells how many numbers each tag may have. */
  assuming(b: Builder, condition: Value, truth: boolean, tagCounts: ReadonlyMap<Value, number>): Path {
    const tag = firstVariable(condition, tagCounts, CONDITION_DEPTH);
    const count = tag && tagCounts.get(tag);
    if (!count) return this;
    const numbers = this.tags.get(tag) ?? Array.from({ length: count }, (_, number) => number);
    const allowed = numbers.filter((number) => valueIf(b, condition, tag, number, CONDITION_DEPTH)?.value !== !truth);
    return allowed.length === numbers.length ? this : new Path(this.vacant, new Map([...this.tags, [tag, allowed]]));
  }

  /** The value, less the options that tests have ruled out. */
  narrow(value: JsValue): JsValue {
    const allowed = value.kind === 'choice' && this.tags.get(value.tag);
    if (!allowed) return value;
    const options = value.options.filter(({ tag }) => allowed.includes(tag));
    return options.length === 0 ? value : options.length === 1 ? options[0].value : { ...value, options };
  }

  /** Where two paths meet. */
  join(other: Path | undefined): Path {
    if (!other || other === this) return this;
    const tags = new Map<Value, readonly number[]>();
    for (const [tag, numbers] of this.tags) {
      const others = other.tags.get(tag);
      if (others) tags.set(tag, others === numbers ? numbers : [...new Set([...numbers, ...others])]);
    }
    return new Path([...new Set([...this.vacant, ...other.vacant])], tags);
  }
}

/** The tag of a field in the heap is itself an operation, on the field's word. */
function firstVariable(value: Value, tags: ReadonlyMap<Value, number>, depth: number): Value | undefined {
  if (value.kind !== 'operation' || tags.has(value)) return value;
  const operand = value.args.find(({ kind }) => kind !== 'constant');
  return operand && depth > 0 ? firstVariable(operand, tags, depth - 1) : undefined;
}

/** The value where the tag has this number, if that decides it. */
function valueIf(b: Builder, value: Value, tag: Value, number: number, depth: number): Constant | undefined {
  if (value.kind === 'constant') return value;
  if (value === tag) return constant('i32', number);
  if (value.kind !== 'operation' || depth === 0) return undefined;
  const args: Constant[] = [];
  for (const arg of value.args) {
    const known = valueIf(b, arg, tag, number, depth - 1);
    if (!known) return undefined;
    args.push(known);
  }
  const result = b.operation(value.operator, value.type, args);
  return result.kind === 'constant' ? result : undefined;
}
