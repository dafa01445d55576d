// Keeps a shared array in registers if each thread keeps to its own part of it.
//
// With constant sizes this needs no algebra, and so does not depend on how an index is spelled. Each access is worked
// out for every thread, and for every round of the constant loops around it. That gives rows of elements, one element
// for each thread. If any two rows are either the same or have no element in common, each row is one register.
import { implementation } from '../../ir/evaluate.ts';
import type { Access, Allocate, Body, For, Launch, Program, Remark, Statement, Store, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import type { Literal } from '../../ir/types.ts';
import { int, match, numberOf, same } from '../../ir/values.ts';
import { bodiesOf, constantRounds, definedIn, dependsOn, findAll, flatten, memoized } from '../../ir/walk.ts';
import { eliminateDeadCode } from '../dead-code.ts';
import { replaceLaunches } from '../pass.ts';
import { isGroupLaunch, isThreadLoop } from './thread-loops.ts';

const MAX_REGISTERS = 256;
const MAX_THREADS = 4096;
/** Of the code once the loops that index the array are unrolled. */
const MAX_STATEMENTS = 16_384;

/** The value of each loop's index. */
type Rounds = ReadonlyMap<Value, Value>;

/** The index for each of the first `count` threads, if the loops' indices decide it. */
function rowOf(index: Value, thread: Value, count: number, rounds: Rounds): readonly Literal[] | undefined {
  const row = memoized((value): readonly Literal[] | undefined => {
    if (value === thread) return Array.from({ length: count }, (_, t) => t);
    const fixed = value.kind === 'index' ? rounds.get(value) : value;
    if (fixed?.kind === 'constant') return Array.from({ length: count }, () => fixed.value);
    if (value.kind !== 'operation') return undefined;
    const [apply, args] = [implementation(value.operator, value.args[0].type, value.type), value.args.map(row)];
    if (!apply || !args.every((arg) => arg !== undefined)) return undefined;
    return args[0].map((first, t) => apply(first, args[1]?.[t], args[2]?.[t]));
  });
  return row(index);
}

const roundsOf = (loop: For): number[] | undefined => constantRounds(loop, MAX_REGISTERS);

/** The store, if the loop does nothing but give all of an array one value. */
function asFill({ index, end, body }: For): Store | undefined {
  const [store, ...others] = body.filter((statement) => {
    const test = statement.kind === 'check' ? match(statement.condition, 'inBounds') : undefined;
    const holds = test?.args[0] === index && same(test.args[1], end);
    return statement.kind !== 'operation' && statement.kind !== 'assume' && !holds;
  });
  if (store?.kind !== 'store' || others.length > 0 || store.index !== index || store.value === index) return undefined;
  const { array, value } = store;
  return array.kind === 'allocate' && same(array.length, end) && !definedIn(body).has(value) ? store : undefined;
}

/** How one array divides among the threads. */
class Partition {
  /** The register of each row, by its first element. */
  readonly registers = new Map<Literal, number>();
  /** The loops that have to be unrolled. */
  readonly loops = new Set<For>();
  threads = 0;
  readonly #rows: Literal[][] = [];
  readonly #taken = new Set<Literal>();

  constructor(readonly array: Allocate) {}

  /** Takes in the accesses of group code, and tells whether they all fit. */
  admits(body: Body, around: readonly For[] = []): boolean {
    return body.every((statement) => {
      if (isThreadLoop(statement) && asFill(statement)?.element === this.array.element) return true;
      if ('array' in statement && statement.array === this.array) return this.#admitsAccess(statement, around);
      const counts = statement.kind === 'for' && (around.length > 0 || isThreadLoop(statement));
      return bodiesOf(statement).every((inner) => this.admits(inner, counts ? [...around, statement] : around));
    });
  }

  #admitsAccess(access: Statement & Access, [threads, ...inner]: readonly For[]): boolean {
    const count = threads && numberOf(threads.end);
    if (!count || !(count > 0 && count <= MAX_THREADS) || access.element !== this.array.element) return false;
    this.threads = Math.max(this.threads, count);
    let instances: Rounds[] = [new Map()];
    for (const loop of inner.filter(({ index }) => dependsOn(access.index, index))) {
      const rounds = roundsOf(loop);
      if (!rounds || instances.length * rounds.length > MAX_REGISTERS) return false;
      instances = instances.flatMap((outer) => rounds.map((round) => new Map(outer).set(loop.index, int(round))));
      this.loops.add(loop);
    }
    return instances.every((rounds) => {
      const row = rowOf(access.index, threads.index, count, rounds);
      return row !== undefined && this.#admitsRow(row);
    });
  }

  #admitsRow(row: readonly Literal[]): boolean {
    if (!this.registers.has(row[0])) this.registers.set(row[0], this.#rows.push([]) - 1);
    const known = this.#rows[this.registers.get(row[0])!];
    const fits = row.every((element, t) => {
      if (t < known.length) return known[t] === element;
      known.push(element);
      return this.#taken.size < this.#taken.add(element).size;
    });
    return fits && this.#rows.length <= MAX_REGISTERS;
  }
}

function unrolledSize(body: Body, loops: ReadonlySet<For>): number {
  return body.reduce((size, statement) => {
    const copies = statement.kind === 'for' && loops.has(statement) ? roundsOf(statement)!.length : 1;
    return size + 1 + copies * unrolledSize(bodiesOf(statement).flat(), loops);
  }, 0);
}

/** Gives each hardware thread a private array, with a set of registers for each of its iterations of a thread loop. */
class PartWriter extends Rewriter {
  #thread!: For;

  constructor(
    readonly partitions: ReadonlyMap<Value, Partition>,
    readonly unrolled: ReadonlySet<For>,
    readonly groupSize: number,
  ) {
    super();
  }

  override statement(statement: Statement): Value | void {
    if (statement.kind === 'assume') return this.#isOwn(statement.value) ? super.statement(statement) : undefined;
    const partition = this.partitions.get('array' in statement ? statement.array : (statement as Value));
    if (partition && statement.kind === 'allocate')
      return this.b.allocate({ ...statement, space: 'private', length: int(this.#lengthOf(partition)) });
    return super.statement(partition && statement.kind === 'store' ? { ...statement, updates: [] } : statement);
  }

  override access(access: Access): Access {
    const partition = this.partitions.get(access.array);
    if (!partition) return super.access(access);
    const { b, groupSize } = this;
    const { index, end } = this.#thread;
    const [first] = rowOf(access.index, index, 1, this.values)!;
    const turn = numberOf(end)! > groupSize ? b.op('divFloor', this.value(index), int(groupSize)) : int(0);
    const base = b.op('mul', turn, int(partition.registers.size));
    return { ...super.access(access), index: b.op('add', base, int(partition.registers.get(first)!)) };
  }

  override for(loop: For, start: Value, end: Value): void {
    const { b } = this;
    if (this.unrolled.has(loop)) return this.writeOut(loop, roundsOf(loop)!);
    if (!isThreadLoop(loop)) return super.for(loop, start, end);
    this.#thread = loop;
    const fill = asFill(loop);
    const partition = fill && this.partitions.get(fill.array);
    if (!partition) return super.for(loop, start, end);
    return super.for(loop, start, int(this.groupSize), () => {
      const [array, value] = this.all([fill.array, fill.value]);
      const store = (index: Value): void => b.store({ array, element: fill.element, index }, value);
      if (partition.threads > this.groupSize) b.for(int(0), int(this.#lengthOf(partition)), store);
      else for (const register of partition.registers.values()) store(int(register));
    });
  }

  /** Unrolling may fold a value into an earlier one, of which the same cannot be assumed. */
  #isOwn(value: Value): boolean {
    return !this.values.has(value) || this.b.current.statements.at(-1) === this.values.get(value);
  }

  #lengthOf({ registers, threads }: Partition): number {
    return registers.size * Math.ceil(threads / this.groupSize);
  }
}

function withOwnParts(launch: Launch, groupSize: number): Launch {
  const partitions = new Map<Value, Partition>();
  let unrolled = new Set<For>();
  const budget = flatten(launch.body).length + MAX_STATEMENTS;
  for (const array of findAll(launch.body, 'allocate')) {
    const partition = new Partition(array);
    if (array.space !== 'shared' || array.length.kind !== 'constant' || !partition.admits(launch.body)) continue;
    const loops = new Set([...unrolled, ...partition.loops]);
    if (unrolledSize(launch.body, loops) > budget) continue;
    partitions.set(array, partition);
    unrolled = loops;
  }
  if (partitions.size === 0) return launch;
  const remarks = [...partitions.values()].map(({ array, threads }): Remark => ({
    kind: 'applied',
    text: `keeps each thread's part of an array in ${threads > groupSize ? 'its own memory' : 'registers'}`,
    position: array.position,
  }));
  const body = eliminateDeadCode(new PartWriter(partitions, unrolled, groupSize).body(launch.body));
  return { ...launch, body, remarks: [...launch.remarks, ...remarks] };
}

export function keepPartsInRegisters(program: Program): Program {
  return replaceLaunches(program, (launch, b) => {
    const groupSize = isGroupLaunch(launch) && launch.shape.length > 0 ? numberOf(launch.shape[3]) : undefined;
    b.add<Launch>(groupSize ? withOwnParts(launch, groupSize) : launch);
  });
}
