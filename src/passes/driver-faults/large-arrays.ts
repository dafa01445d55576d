// The time that lavapipe takes to compile a private array or a table grows with the square of its length, to minutes
// at a few thousand elements. So these move to global memory: the host supplies a table, and sets aside a part of one
// large array for each thread's private one.
import { Builder } from '../../ir/builder.ts';
import type { Access, Allocate, Launch, Program, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { ELEMENT_BYTES, type Literal, registerType } from '../../ir/types.ts';
import { constant, int, keyOf, numberOf, scalarTypeOf } from '../../ir/values.ts';
import { findAll } from '../../ir/walk.ts';
import { usualGroupSize } from '../distribution.ts';
import { type PassContext, replaceLaunches } from '../pass.ts';
import { askAxes, linearNumber } from '../work-group.ts';

const LONGEST_TABLE = 32;
const LONGEST_PRIVATE = 256;
/** What a launch's private arrays should take in all. */
const BUDGET_BYTES = 2 ** 27;
/** Each thread's part suits elements of any size. */
const ALIGNMENT = 8;

function isLarge({ space, length }: Allocate): boolean {
  return (
    (space === 'private' && numberOf(length)! > LONGEST_PRIVATE) ||
    (space === 'constant' && numberOf(length)! > LONGEST_TABLE)
  );
}

function bytesOf({ length, element }: Allocate): number {
  return Math.ceil((numberOf(length)! * ELEMENT_BYTES[element]) / ALIGNMENT) * ALIGNMENT;
}

/** The context for mapping a launch, with so few groups that their private arrays stay within the budget. */
export function withRoomForArrays(context: PassContext, { body, extents }: Launch): PassContext {
  const { target, groupSize = usualGroupSize(target) } = context;
  if (!target.faults?.slowArrays) return context;
  const arrays = findAll(body, 'allocate').filter((array) => array.space === 'private' && isLarge(array));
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
    readonly table: (array: Allocate) => Value,
  ) {
    super();
  }

  override statement(statement: Statement): Value | void {
    if (statement.kind !== 'allocate' || !isLarge(statement)) return super.statement(statement);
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
    const type = scalarTypeOf(access.index);
    const first = b.op('mul', b.convert(type, this.#thread()), constant(type, bytes / ELEMENT_BYTES[access.element]));
    return { ...access, index: b.op('add', first, access.index) };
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
  if (!target.faults?.slowArrays) return program;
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
      const hasWork = findAll(launch.body, 'allocate').some(isLarge);
      host.add<Launch>(
        hasWork ? { ...launch, body: new ArrayMover(host, launch.shape, table).body(launch.body) } : launch,
      );
    });
  });
  return { ...moved, body: [...supplies, ...moved.body] };
}
