// Takes a program apart, so that each parallel loop can run a slice of its iterations at a time, on windows of its arrays.
//
// What stands around the loops stays with the host. Each loop becomes a program of its own, its piece, whose inputs are
// what the loop takes from outside, then the slice's first iteration and count, then each array's window. The loop
// keeps its true index and its arrays' true lengths, so checks, errors and random streams are those of the whole.
import { type Interval, SAFE, within } from '../analysis/interval.ts';
import { analyzeRanges, type Ranges } from '../analysis/ranges.ts';
import { neighbourhoodsOf, Windows } from '../analysis/windows.ts';
import { Builder } from '../ir/builder.ts';
import type { Access, Body, Failure, For, Input, Local, Program, Return, Statement, Value } from '../ir/nodes.ts';
import { applied, makerOf, operand, raising } from '../ir/recipes.ts';
import { Rewriter } from '../ir/rewriter.ts';
import { ELEMENT_BYTES, MAX_LENGTH } from '../ir/types.ts';
import { arrayName, input, int, scalarTypeOf, spaceOf } from '../ir/values.ts';
import {
  accessesIn,
  bodiesOf,
  contains,
  definedIn,
  freeValues,
  isParallel,
  localsIn,
  writtenArrays,
} from '../ir/walk.ts';
import { combine, identityOf } from '../passes/reductions/combine.ts';
import { settleMeaning } from '../passes/pipeline.ts';
import type { Position } from '../source/position.ts';

export interface Obstacle {
  readonly reason: string;
  readonly position: Position | undefined;
}

/** The accesses of one array that stay near each other, as `a[i]` and `a[i + 1]` do and `a[n + i]` does not. */
export interface SlicedArray {
  /** Among the loop's `leaves`. */
  readonly leaf: number;
  readonly elementBytes: number;
  readonly isWritten: boolean;
  /** Whether `reach` tells its window. Otherwise that is the whole array. */
  readonly isWindowed: boolean;
  /** Whether some index comes from memory, or is otherwise not foreseen. */
  readonly isIrregular: boolean;
  readonly position: Position | undefined;
}

export interface SlicedLoop {
  /** What it takes from the host, ending with the start of each accumulator. An array stands once for each of its `arrays`. */
  readonly leaves: readonly (Value | Local)[];
  readonly accumulators: readonly Local[];
  readonly arrays: readonly SlicedArray[];
  /** It also takes the first element and the length of each windowed array's window, and returns the accumulators. */
  readonly piece: Program;
  /** Host code that returns the three values of a `Window` for each windowed array. */
  readonly reach: Body;
  /** Host code that takes the accumulators' starts and those of two slices, and returns their totals. */
  readonly fold: Body;
}

export interface SlicedProgram {
  readonly body: Body;
  readonly loops: ReadonlyMap<Statement, SlicedLoop>;
}

const COUNTS = [0, MAX_LENGTH] as const;

function returning(b: Builder, operands: readonly Value[]): void {
  b.add<Return>({
    kind: 'return',
    operands,
    build: makerOf(applied('tuple', ...operands.map((_, at) => operand(at)))),
  });
}

function outsideWindow(name: string): Failure {
  return {
    reason: 'bounds',
    description: 'window check',
    raise: raising(RangeError, `An index of \`${name}\` lies outside the part of it that its batch holds.`),
  };
}

/** What stands in a piece for the host's values. */
interface Interface {
  readonly leaves: readonly (Value | Local)[];
  readonly inputs: ReadonlyMap<Value | Local, Input>;
  /** For each access to an array from outside. */
  readonly arrays: ReadonlyMap<Access, Input>;
}

/** Copies a loop into a program that computes from its inputs whatever the host had computed for it. */
class Outliner extends Rewriter {
  readonly windows = new Map<Value, readonly [first: Value, length: Value]>();
  readonly #inputs: ReadonlyMap<Value | Local, Input>;
  readonly #arrays: ReadonlyMap<Access, Input>;

  constructor(
    b: Builder,
    readonly loop: For,
    { inputs, arrays }: Interface,
  ) {
    super(b);
    this.#arrays = arrays;
    this.#inputs = inputs;
    const recompute = (value: Value): void => {
      if (value.kind === 'constant' || this.values.has(value)) return;
      if (inputs.has(value)) return void this.values.set(value, inputs.get(value)!);
      if (value.kind === 'operation') value.args.forEach(recompute);
      this.inline([value as Statement]);
    };
    freeValues(loop.body).forEach((value) => value === loop.index || recompute(value));
    for (const { operator, accumulator } of loop.reductions) {
      const [local] = accumulator;
      const start = identityOf(operator, scalarTypeOf(local)) ?? inputs.get(local);
      this.locals.set(local, b.declare(local.type, local.name, start));
    }
    b.position = loop.position;
  }

  override statement(statement: Statement): Value | void {
    const isOuter = statement.kind === 'get' && !this.locals.has(statement.local);
    return isOuter ? this.#inputs.get(statement.local) : super.statement(statement);
  }

  override access(original: Access): Access {
    const { b } = this;
    const access = { ...super.access(original), array: this.#arrays.get(original) ?? this.value(original.array) };
    const window = this.windows.get(access.array);
    if (!window) return access;
    const index = b.op('sub', b.convert('int', access.index), window[0]);
    // With the iteration as an operand, it is never moved ahead of the array's own check.
    b.check(b.op('inBounds', index, window[1]), outsideWindow(arrayName(access.array)), [this.value(this.loop.index)]);
    return { ...access, index };
  }
}

function leavesOf(loop: For, accumulators: readonly Local[]): (Value | Local)[] {
  const seen = new Set<Value>([loop.index]);
  const visit = (value: Value): Value[] => {
    if (value.kind === 'constant' || seen.has(value)) return [];
    seen.add(value);
    if (value.kind === 'operation') return value.args.flatMap(visit);
    return spaceOf(value) === 'constant' ? [] : [value];
  };
  const own = new Set([...localsIn(loop.body, 'declare'), ...accumulators]);
  const variables = [...localsIn(loop.body, 'get')].filter((local) => !own.has(local));
  return [...freeValues(loop.body).flatMap(visit), ...variables];
}

function inputFor(leaf: Value | Local, slot: number, ranges: Ranges): Input {
  const name = 'kind' in leaf ? arrayName(leaf) : leaf.name;
  if ('kind' in leaf && leaf.kind === 'input') return input(leaf.type, slot, name, leaf.bounds);
  const known: Interval = 'kind' in leaf ? ranges.of(leaf) : ranges.ofLocal(leaf);
  const isBounded = leaf.type === 'int' && within(known, SAFE) && known.min <= known.max && !known.negativeZero;
  return input(leaf.type, slot, name, isBounded ? [known.min, known.max] : undefined);
}

function interfaceOf(loop: For, accumulators: readonly Local[], ranges: Ranges): Interface {
  const leaves: (Value | Local)[] = [];
  const [inputs, arrays] = [new Map<Value | Local, Input>(), new Map<Access, Input>()];
  const add = (leaf: Value | Local): Input =>
    inputs.set(leaf, inputFor(leaf, leaves.push(leaf) - 1, ranges)).get(leaf)!;
  const inside = definedIn(loop.body);
  const sourceOf = ({ array }: Access): Value | Local =>
    array.kind === 'get' && inside.has(array) ? array.local : array;
  for (const leaf of leavesOf(loop, accumulators)) {
    const accesses = accessesIn(loop.body).filter((access) => sourceOf(access) === leaf);
    if (accesses.length === 0) add(leaf);
    for (const neighbours of neighbourhoodsOf(accesses, loop)) {
      const array = add(leaf);
      for (const access of neighbours) arrays.set(access, array);
    }
  }
  accumulators.forEach(add);
  return { leaves, inputs, arrays };
}

function foldOf({ reductions }: For): Body {
  const b = new Builder();
  return b.body(() => {
    const totals = reductions.map(({ operator, accumulator: [{ type, name }] }, at) => {
      const [start, x, y] = [0, 1, 2].map((part) => input(type, part * reductions.length + at, name));
      return combine(b, operator, x, y, start);
    });
    returning(b, totals);
  });
}

function sliceLoop(loop: For, { precision }: Program, ranges: Ranges): SlicedLoop {
  const b = new Builder();
  const accumulators = loop.reductions.map(({ accumulator }) => accumulator[0]);
  const given = interfaceOf(loop, accumulators, ranges);
  const { leaves } = given;
  const reached = [...new Set(given.arrays.values())];
  let slots = leaves.length;
  const newCount = (name: string): Input => input('int', slots++, name, COUNTS);
  const [first, count] = [newCount('first'), newCount('count')];

  const arrays: SlicedArray[] = [];
  const reach = b.body(() => {
    const outliner = new Outliner(b, loop, given);
    const end = b.op('add', first, count);
    const run = b.body(() => outliner.for(loop, first, end));
    const windows = new Windows(b, run[0] as For);
    const results = reached.flatMap((array) => {
      const [access] = accessesIn(run).filter((each) => each.array === array);
      if (!access) return [];
      const { window, irregular } = windows.of(array);
      arrays.push({
        leaf: array.slot,
        elementBytes: ELEMENT_BYTES[access.element],
        isWritten: writtenArrays(run).has(array),
        isWindowed: window !== undefined,
        isIrregular: irregular !== undefined,
        position: (irregular ?? access).position,
      });
      return window ? [window.first, window.last, window.overwritten] : [];
    });
    returning(b, results);
  });

  const body = b.body(() => {
    const outliner = new Outliner(b, loop, given);
    for (const { leaf } of arrays.filter(({ isWindowed }) => isWindowed))
      outliner.windows.set(
        reached.find(({ slot }) => slot === leaf)!,
        [newCount('start'), newCount('length')],
      );
    outliner.for(loop, int(0), count, () => {
      outliner.values.set(loop.index, b.op('add', outliner.value(loop.index), first));
      outliner.inline(loop.body);
    });
    returning(
      b,
      accumulators.map((local) => b.get(outliner.local(local))),
    );
  });
  return { leaves, accumulators, arrays, piece: { body, precision, failureSites: [] }, reach, fold: foldOf(loop) };
}

function obstacleIn(statement: Statement): string | undefined {
  if (statement.kind === 'atomic') return 'it uses `Atomics` outside its parallel loops';
  if (statement.kind === 'allocate' && statement.space !== 'constant')
    return 'it makes an array outside its parallel loops. Pass that in as an argument';
  const isSerial = (statement.kind === 'for' || statement.kind === 'loop') && !contains([statement], isParallel);
  return isSerial && accessesIn([statement]).length > 0 ? 'a loop over an array is not parallel' : undefined;
}

export function sliceProgram(lowered: Program): SlicedProgram | Obstacle {
  const program = settleMeaning(lowered);
  const outer = (body: Body): Statement[] =>
    body.flatMap((statement) => [statement, ...(isParallel(statement) ? [] : bodiesOf(statement).flatMap(outer))]);
  const statements = outer(program.body);
  const obstacle = statements.find(obstacleIn);
  if (obstacle) return { reason: obstacleIn(obstacle)!, position: obstacle.position };
  const ranges = analyzeRanges(program.body);
  const loops = statements.filter(isParallel).map((loop) => [loop, sliceLoop(loop, program, ranges)] as const);
  return { body: program.body, loops: new Map(loops) };
}
