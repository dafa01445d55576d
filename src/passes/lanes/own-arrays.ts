// Gives each lane its own part of the private arrays that an iteration makes.
import type { Builder } from '../../ir/builder.ts';
import type { Access, Allocate, For, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { ELEMENT_BYTES } from '../../ir/types.ts';
import { allocatedBytes, i32, int, numberOf } from '../../ir/values.ts';
import { accessesIn, arraysIn } from '../../ir/walk.ts';

/** Rounded up, so that every lane's part suits every element. */
const bytesOf = (array: Allocate): number => allocatedBytes(array, 8);

class PartWriter extends Rewriter {
  /** Whether the lanes' elements alternate, so that a uniform index reaches one vector. Not if it is viewed at two sizes. */
  readonly #interleaves = new Map<Value, boolean>();

  constructor(
    b: Builder,
    readonly loop: For,
    arrays: readonly Allocate[],
  ) {
    super(b);
    const accesses = accessesIn(loop.body);
    for (const array of arrays) {
      const sizes = accesses.filter((access) => access.array === array).map(({ element }) => ELEMENT_BYTES[element]);
      this.#interleaves.set(array, new Set(sizes).size === 1);
      this.values.set(
        array,
        b.allocate({ ...array, length: int((bytesOf(array) / ELEMENT_BYTES[array.element]) * numberOf(loop.end)!) }),
      );
    }
  }

  override statement(statement: Statement): Value | void {
    return this.#interleaves.has(statement as Value) ? undefined : super.statement(statement);
  }

  override access(access: Access): Access {
    const { b, loop } = this;
    const copy = super.access(access);
    const interleaves = this.#interleaves.get(access.array);
    if (interleaves === undefined) return copy;
    const [index, lane] = [b.convert('i32', copy.index), this.value(loop.index)];
    const part = i32(bytesOf(access.array as Allocate) / ELEMENT_BYTES[access.element]);
    const [major, count, minor] = interleaves ? [index, loop.end, lane] : [lane, part, index];
    return { ...copy, index: b.op('add', b.op('mul', major, count), minor) };
  }
}

/** Appends the arrays, and gives the loop that uses them. */
export function separateOwnArrays(b: Builder, loop: For): For {
  const arrays = arraysIn(loop.body, 'private');
  if (arrays.length === 0) return loop;
  return new PartWriter(b, loop, arrays).body([loop])[0] as For;
}
