// Vulkan states no limit on a thread's private arrays and tables, but drivers have them: NVIDIA's fails to compile some
// tens of kilobytes, and lavapipe takes a time that grows with the square of their size. What is too much moves to
// global memory. The host supplies a table, and sets aside a part of one large array for each thread's private one.
import { Builder } from '../../ir/builder.ts';
import type { Access, Allocate, Body, Launch, Program, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { ELEMENT_BYTES, type Literal, registerType } from '../../ir/types.ts';
import { allocatedBytes, constant, i64, int, keyOf } from '../../ir/values.ts';
import { arraysIn } from '../../ir/walk.ts';
import { type PassContext, replaceLaunches } from '../pass.ts';
import type { Target } from '../target.ts';
import { usualGroupSize } from '../threads/distribution.ts';
import { askAxes, linearNumber } from '../threads/work-group.ts';

/** What a launch's private arrays should take in all. */
const BUDGET_BYTES = 2 ** 27;
/** Each thread's part suits elements of any size. */
const ALIGNMENT = 8;

const bytesOf = (array: Allocate): number => allocatedBytes(array, ALIGNMENT);

/** Keeps the smallest arrays of the space while they fit, and gives the others. */
function excessOf(body: Body, space: 'private' | 'constant', { faults }: Target): Allocate[] {
  let room = faults?.arrayBytes?.[space] ?? Infinity;
  return arraysIn(body, space)
    .toSorted((a, b) => bytesOf(a) - bytesOf(b))
    .filter((array) => (room -= bytesOf(array)) < 0);
}

/** The context for mapping a launch, with so few groups that their private arrays stay within the budget, or else the same one. */
export function withRoomForArrays(context: PassContext, { body, extents }: Launch): PassContext {
  const { target, groupSize = usualGroupSize(target) } = context;
  const arrays = excessOf(body, 'private', target);
  if (arrays.length === 0) return context;
  const groups = BUDGET_BYTES / arrays.reduce((sum, array) => sum + groupSize * bytesOf(array), 0);
  const alongEachAxis = Math.max(Math.floor(groups ** (1 / Math.max(extents.length, 1))), 1);
  const groupCounts = target.groupCounts.map((most) => Math.min(most, alongEachAxis));
  return { ...context, target: { ...target, groupCounts } };
}

class ArrayMover extends Rewriter {
  /** The bytes that each thread has in an array that was private. */
  readonly #parts = new Map<Value, number>();

  constructor(
    readonly host: Builder,
    readonly shape: readonly Value[],
    readonly moving: readonly Allocate[],
    readonly table: (array: Allocate) => Value,
  ) {
    super();
  }

  override statement(statement: Statement): Value | void {
    if (statement.kind !== 'allocate' || !this.moving.includes(statement)) return super.statement(statement);
    if (statement.space === 'constant') return this.table(statement);
    const { host } = this;
    const bytes = bytesOf(statement);
    this.#parts.set(statement, bytes);
    const each: Value = int(bytes / ELEMENT_BYTES[statement.element]);
    const length = this.shape.reduce((product, size) => host.op('mul', product, size), each);
    return host.allocate({ ...statement, space: 'global', length });
  }

  override access(original: Access): Access {
    const access = super.access(original);
    const bytes = this.#parts.get(original.array);
    if (bytes === undefined) return access;
    const { b } = this;
    const first = b.op('mul', b.convert('i64', this.#thread()), i64(bytes / ELEMENT_BYTES[access.element]));
    return { ...access, index: b.op('add', first, b.convert('i64', access.index)) };
  }

  /** Its number in the whole launch. */
  #thread(): Value {
    const { b } = this;
    const [sizes, counts] = [askAxes(b, 'groupSize'), askAxes(b, 'groupCount')];
    const group = linearNumber(b, askAxes(b, 'group'), counts);
    const before = sizes.reduce((product, size) => b.op('mul', product, size), group);
    return b.op('add', before, linearNumber(b, askAxes(b, 'thread'), sizes));
  }
}

export function moveLargeArrays(program: Program, { target }: PassContext): Program {
  if (!target.faults?.arrayBytes) return program;
  // Tables stand at the start, so that a call uploads each once.
  const start = new Builder();
  const tables = new Map<string, Value>();
  const table = (array: Allocate): Value => {
    const key = (array.contents as Literal[]).map((item) => keyOf(constant(registerType(array.element), item))).join();
    if (!tables.has(key)) tables.set(key, start.allocate({ ...array, space: 'global' }));
    return tables.get(key)!;
  };
  let moved = program;
  const supplies = start.body(() => {
    moved = replaceLaunches(program, (launch, host) => {
      const { body, shape } = launch;
      const moving = [...excessOf(body, 'private', target), ...excessOf(body, 'constant', target)];
      host.add<Launch>(
        moving.length > 0 ? { ...launch, body: new ArrayMover(host, shape, moving, table).body(body) } : launch,
      );
    });
  });
  return { ...moved, body: [...supplies, ...moved.body] };
}
