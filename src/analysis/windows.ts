// Which elements of each array a run of a parallel loop's iterations can reach, as the host's expressions.
//
// It takes the arithmetic of the iterations' indices to be exact, without a guard. Whoever relies on a window must check
// the accesses against it.
import type { Builder } from '../ir/builder.ts';
import type { Access, Body, For, Statement, Value } from '../ir/nodes.ts';
import { DIVISIONS } from '../ir/operators.ts';
import { ELEMENT_BYTES } from '../ir/types.ts';
import { i32, int, keyOf, match, TRUE } from '../ir/values.ts';
import { accessesIn, definedIn, dependsOn, exitsOf, findAll, freeValues, isParallel } from '../ir/walk.ts';
import { Query, type Side, SymbolicBounds } from './bounds.ts';
import { ANYTHING, between, EXACT, type Interval, meet, SAFE } from './interval.ts';
import { overwrittenBytes } from './ownership.ts';
import { analyzePaths, type Path, stepsOf, supposing } from './paths.ts';
import { Expander, Polynomial } from './polynomial.ts';
import { analyzeRanges, declaredInterval } from './ranges.ts';

interface Window {
  /** Of elements. The first is past the last if nothing is reached. */
  readonly first: Value;
  readonly last: Value;
  /** Iterations up to this run's end overwrite so many of the array's first bytes, and never read them. */
  readonly overwritten: Value;
}

interface Reach {
  /** Undefined if it may be the whole array. */
  readonly window: Window | undefined;
  /** An access whose index is not decided by the loops alone. */
  readonly irregular: (Statement & Access) | undefined;
}

/** What is taken for granted of the host's integers. */
function hopesFor(body: Body): Map<Value, Interval> {
  const divisors = new Set(findAll(body, 'operation').flatMap((each) => match(each, ...DIVISIONS)?.args[1] ?? []));
  const integers = freeValues(body).filter(({ type }) => type === 'int');
  return new Map(integers.map((value) => [value, divisors.has(value) ? between(1, EXACT.max) : EXACT]));
}

function hopefulBounds(b: Builder, body: Body, hopes: ReadonlyMap<Value, Interval>): SymbolicBounds {
  const ranges = analyzeRanges(body, (value) => meet(declaredInterval(value), hopes.get(value) ?? ANYTHING));
  const operations = findAll(body, 'operation').filter(({ type }) => type === 'int');
  return new SymbolicBounds(b, body, ranges, new Map(operations.map((each) => [each, meet(ranges.of(each), SAFE)])));
}

/** The loop and those that each of its iterations runs in full. */
function nestOf(loop: For, inside: ReadonlySet<Value>): For[] {
  const [inner, ...others] = loop.body.filter(isParallel);
  const isWhole = inner && others.length === 0 && !inside.has(inner.end) && exitsOf(loop.body).size === 0;
  return [loop, ...(isWhole ? nestOf(inner, inside) : [])];
}

/** Past this, the accesses of an array share one window. */
const MOST_NEIGHBOURHOODS = 16;

/** Groups one array's accesses by where the loop's index takes them, constants and inner loops aside. */
export function neighbourhoodsOf<Each extends Access>(accesses: readonly Each[], loop: For): Each[][] {
  const inside = definedIn([loop]);
  const expander = new Expander((value) => inside.has(value));
  const fromData = [...inside].filter(({ kind }) => kind !== 'operation' && kind !== 'index');
  const isKept = (atom: Value): boolean => !inside.has(atom) || dependsOn(atom, loop.index);
  const groups = new Map<string, Each[]>();
  for (const access of accesses) {
    const { key } = new Polynomial(
      expander.expand(access.index).terms.filter(({ atoms }) => atoms.length > 0 && atoms.every(isKept)),
    );
    groups.set(key, [...(groups.get(key) ?? []), access]);
  }
  const staysWhole =
    groups.size > MOST_NEIGHBOURHOODS || accesses.some(({ index }) => fromData.some((each) => dependsOn(index, each)));
  return staysWhole ? [[...accesses]] : [...groups.values()];
}

export class Windows {
  readonly #possibilities = new Map<string, Value>();
  readonly #hopes: ReadonlyMap<Value, Interval>;
  readonly #bounds: SymbolicBounds;
  readonly #paths: ReadonlyMap<Statement, Path | undefined>;

  /** The loop's range is the run. `b` appends to the host's code. */
  constructor(
    readonly b: Builder,
    readonly loop: For,
  ) {
    this.#hopes = hopesFor([loop]);
    this.#bounds = hopefulBounds(b, [loop], this.#hopes);
    this.#paths = analyzePaths([loop]);
  }

  of(array: Value): Reach {
    const { b, loop } = this;
    const accesses = accessesIn([loop]).filter((access) => access.array === array);
    const ends = (access: Statement & Access, loose: boolean): (Value | undefined)[] =>
      (['min', 'max'] as const).map((side) =>
        this.#bound(access.index, undefined, side, this.#paths.get(access), loose),
      );
    const irregular = accesses.find((access) => ends(access, false).includes(undefined));
    const reaches = accesses.map((access) => ends(access, true));
    const hasOneWidth = new Set(accesses.map(({ element }) => ELEMENT_BYTES[element])).size === 1;
    if (!hasOneWidth || reaches.flat().includes(undefined)) return { window: undefined, irregular };

    const extreme = (side: Side, position: number, none: number): Value =>
      accesses
        .map((access, at) => b.select(this.#mayRun(access), reaches[at][position]!, int(none)))
        .reduce((x, y) => b.op(side, x, y));
    const overwritten = overwrittenBytes(this.#bounds, [loop], array, nestOf(loop, definedIn([loop]))) ?? int(0);
    const holds = this.#hopesHold(accesses);
    const [first, last] = [extreme('min', 0, SAFE.max), extreme('max', 1, -1)];
    const window = {
      first: b.select(holds, first, int(0)),
      last: b.select(holds, last, int(SAFE.max)),
      overwritten: b.select(holds, overwritten, int(0)),
    };
    return { window, irregular };
  }

  /** Those that the indices rest on, or the conditions on the way to them. */
  #hopesHold(accesses: readonly (Statement & Access)[]): Value {
    const { b } = this;
    const grounds = [
      ...accesses.flatMap((access) => [
        access.index,
        ...stepsOf(this.#paths.get(access)).map(({ condition }) => condition),
      ]),
      ...findAll([this.loop], 'for').flatMap(({ start, end }) => [start, end]),
    ];
    const relevant = [...this.#hopes].filter(([value]) => grounds.some((ground) => dependsOn(ground, value)));
    return b.allOf(
      relevant.flatMap(([value, { min, max }]) => [b.op('le', int(min), value), b.op('le', value, int(max))]),
    );
  }

  /** Of `x - y`. */
  #bound(x: Value, y: Value | undefined, side: Side, path: Path | undefined, loose: boolean): Value | undefined {
    const bounds = this.#bounds;
    const difference = bounds.expand(x, path).minus(y ? bounds.expand(y, path) : 0);
    const bound = bounds.bound(difference, side, path, Object.assign(new Query(loose), { refine: this.#refine }));
    return bound && bounds.emit(bound);
  }

  /** Most runs are far from where an index wraps around, by a remainder, a mask or a choice. */
  readonly #refine: Query['refine'] = (atom, side, of) => {
    const { b } = this;
    const [x, y, z] = atom.args;
    if (atom.operator === 'select' && atom.type === 'int') {
      const [ifTrue, ifFalse] = [of(y, side), of(z, side)];
      const [mayBeTrue, mayBeFalse] = [true, false].map((truth) => this.#mayAllHold(supposing(undefined, x, truth)));
      return (
        ifTrue && ifFalse && b.select(mayBeTrue, b.select(mayBeFalse, b.op(side, ifTrue, ifFalse), ifTrue), ifFalse)
      );
    }
    const isMask = atom.operator === 'and' && atom.type === 'i32';
    if ((atom.operator !== 'rem' && !isMask) || this.#bounds.varies(y)) return undefined;
    const [least, most] = [of(x, 'min'), of(x, 'max')];
    if (!least || !most) return undefined;
    const period = isMask ? b.op('add', b.convert('int', y), int(1)) : y;
    const isNatural = b.op('le', int(0), least);
    const periods = [least, most].map((end) => b.op(isMask ? 'divFloor' : 'divTrunc', end, period));
    const isRegular = isMask
      ? b.op('eq', b.op('and', y, b.op('wrap', period)), i32(0))
      : b.op('or', isNatural, b.op('le', most, int(0)));
    const last = b.op('sub', period, int(1));
    const anywhere = side === 'max' ? last : isMask ? int(0) : b.select(isNatural, int(0), b.op('neg', last));
    const exact = b.op('sub', side === 'min' ? least : most, b.op('mul', periods[0], period));
    const bound = b.select(b.op('and', isRegular, b.op('eq', periods[0], periods[1])), exact, anywhere);
    return b.select(b.op('lt', int(0), period), bound, int(EXACT[side]));
  };

  /** False for runs that cannot get to it, as most cannot to the `x[0]` in `i > 0 ? x[i - 1] : x[0]`. */
  #mayRun(access: Statement): Value {
    return this.#mayAllHold(this.#paths.get(access));
  }

  #mayAllHold(path: Path | undefined): Value {
    return stepsOf(path).reduce<Value>((all, step) => {
      const key = `${keyOf(step.condition)} ${step.truth}`;
      if (!this.#possibilities.has(key)) this.#possibilities.set(key, this.#mayHold(step));
      return this.b.op('and', all, this.#possibilities.get(key)!);
    }, TRUE);
  }

  #mayHold({ condition, truth }: Path): Value {
    const { b } = this;
    if (!this.#bounds.varies(condition)) return truth ? condition : b.op('not', condition);
    const comparison = match(condition, 'lt', 'le', 'eq', 'ne');
    if (comparison?.args[0].type !== 'int') return TRUE;
    const { operator, args } = comparison;
    const mayBeAtMost = (x: Value, y: Value, most: number): Value => {
      const least = this.#bound(x, y, 'min', undefined, false);
      return least ? b.op('le', least, int(most)) : TRUE;
    };
    const [x, y] = args;
    if (operator === 'eq' || operator === 'ne')
      return truth === (operator === 'eq')
        ? b.op('and', mayBeAtMost(x, y, 0), mayBeAtMost(y, x, 0))
        : b.op('or', mayBeAtMost(x, y, -1), mayBeAtMost(y, x, -1));
    return truth ? mayBeAtMost(x, y, operator === 'lt' ? -1 : 0) : mayBeAtMost(y, x, operator === 'lt' ? 0 : -1);
  }
}
