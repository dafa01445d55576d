// The accesses of an outermost parallel loop, and what can be said of each without running it.
import { analyzePaths, type Path, stepsOf } from '../../analysis/paths.ts';
import { updatedBy } from '../../analysis/updates.ts';
import type { Access, Body, For, Load, Local, Statement, Value } from '../../ir/nodes.ts';
import { match, numberOf } from '../../ir/values.ts';
import {
  assignmentsIn,
  bodiesOf,
  definedIn,
  exitsOf,
  findAll,
  flatten,
  isPromised,
  localsIn,
  sourcesOf,
} from '../../ir/walk.ts';

export interface Use {
  readonly access: Statement & Access;
  /** A `peek` is the load of an update. */
  readonly kind: 'read' | 'write' | 'peek' | 'update' | 'atomic';
  /** The values that its index may have, if they are all constants. */
  readonly hits: readonly number[] | undefined;
  /** The loops around it, outermost first. */
  readonly loops: readonly Statement[];
  /** Every iteration makes it. */
  readonly isCertain: boolean;
}

/** Whether the statement is a loop whose iterations may meet. */
export function isConcurrent(statement: Statement): statement is For {
  return statement.kind === 'for' && isPromised(statement.order) && (numberOf(statement.end) ?? 2) > 1;
}

export function outermostLoops(body: Body): For[] {
  return body.flatMap((statement) =>
    statement.kind === 'for' && isPromised(statement.order) ? [statement] : bodiesOf(statement).flatMap(outermostLoops),
  );
}

/** Whether the value is computed from the call's scalars alone. */
export function isFixed(value: Value, seen: Set<Value> = new Set()): boolean {
  if (value.kind !== 'operation') return value.kind === 'constant' || value.kind === 'input';
  return seen.has(value) || value.args.every((arg) => isFixed(arg, seen.add(value)));
}

/** Adds whatever `step` gives for each statement, until it gives nothing new. */
function toFixedPoint(
  found: Set<unknown>,
  statements: readonly Statement[],
  step: (statement: Statement) => object | false,
): Set<unknown> {
  for (let known = -1; known < found.size;) {
    known = found.size;
    for (const statement of statements) found.add(step(statement));
  }
  return found;
}

export class Nest {
  /** In program order. */
  readonly uses: Use[] = [];
  /** The statements that every iteration reaches. */
  readonly certain = new Set<Statement>();
  readonly #assigned: ReadonlyMap<Local, readonly Value[]>;
  readonly #peeks: ReadonlySet<unknown>;
  #varying: ReadonlySet<unknown> | undefined;
  #paths: ReadonlyMap<Statement, Path | undefined> | undefined;

  constructor(
    readonly loop: For,
    program: Body,
  ) {
    this.#assigned = assignmentsIn(program);
    this.#peeks = new Set(findAll(loop.body, 'store').map(updatedBy));
    this.#collect([loop], [], true);
  }

  /** Whether data flows to the value from the index of a parallel loop. That a branch depends on one does not count. */
  varies(value: Value): boolean {
    return (this.#varying ??= this.#findVarying()).has(value);
  }

  /** Tells the values that several iterations may come by without their index. `given` settles it for some loads. */
  commonValues(given: (load: Load) => boolean | undefined): (value: Value) => boolean {
    const statements = flatten(this.loop.body);
    const inside = new Set<unknown>([...definedIn([this.loop]), ...localsIn(this.loop.body, 'set')]);
    const found = new Set<unknown>();
    const isCommon = (source: Value | Local): boolean => found.has(source) || !inside.has(source);
    toFixedPoint(found, statements, (statement) => {
      switch (statement.kind) {
        case 'for':
          return !isPromised(statement.order) && isCommon(statement.start) && statement.index;
        case 'set':
          return isCommon(statement.value) && statement.local;
        case 'get':
          return isCommon(statement.local) && statement;
        case 'load':
          return (given(statement) ?? (!this.#peeks.has(statement) && isCommon(statement.index))) && statement;
        default:
          return statement.kind === 'operation' && statement.args.every(isCommon) && statement;
      }
    });
    return isCommon;
  }

  /** Whether a test such as `i === 0` leaves the access to one iteration. */
  isPinned({ access, loops }: Use): boolean {
    const equalities = stepsOf((this.#paths ??= analyzePaths([this.loop])).get(access)).flatMap(
      ({ condition, truth }) => match(condition, truth ? 'eq' : 'ne') ?? [],
    );
    const counts = (value: Value, index: Value): boolean => {
      const [x, y] = match(value, 'add', 'sub', 'mul')?.args ?? [];
      return value === index || (x && ((isFixed(x) && counts(y, index)) || (isFixed(y) && counts(x, index))));
    };
    return loops
      .filter(isConcurrent)
      .every(({ index }) =>
        equalities.some(({ args: [x, y] }) => (counts(x, index) && isFixed(y)) || (counts(y, index) && isFixed(x))),
      );
  }

  /** Whether the array may be in a variable through which the loop reaches memory. */
  isHeld(array: Value): boolean {
    const isReached = this.uses.some(({ access }) => access.array.kind === 'get');
    return isReached && [...this.#assigned.values()].some((values) => values.includes(array));
  }

  #collect(body: Body, loops: readonly Statement[], isReached: boolean): void {
    let isCertain = isReached;
    for (const statement of body) {
      const { kind } = statement;
      if (isCertain) this.certain.add(statement);
      if (kind === 'load' || kind === 'store' || kind === 'atomic') {
        const hits = this.#constantsOf(statement.index, new Set());
        this.uses.push({ access: statement, kind: this.#kindOf(statement), hits, loops, isCertain });
      }
      const isEntered =
        kind === 'block' ||
        statement === this.loop ||
        (kind === 'for' && isPromised(statement.order) && isFixed(statement.end));
      for (const inner of bodiesOf(statement))
        this.#collect(inner, kind === 'for' || kind === 'loop' ? [...loops, statement] : loops, isCertain && isEntered);
      isCertain &&= exitsOf([statement]).size === 0;
    }
  }

  #kindOf(access: Statement & Access): Use['kind'] {
    if (access.kind === 'load') return this.#peeks.has(access) ? 'peek' : 'read';
    return access.kind === 'store' ? (updatedBy(access) ? 'update' : 'write') : 'atomic';
  }

  #constantsOf(value: Value, seen: Set<Local>): number[] | undefined {
    if (value.kind === 'constant') return [Number(value.value)];
    if (value.kind === 'get' && seen.has(value.local)) return [];
    if (value.kind === 'get') seen.add(value.local);
    const sources =
      value.kind === 'get'
        ? this.#assigned.get(value.local)
        : (match(value, 'convert')?.args ?? match(value, 'select')?.args.slice(1));
    const found = new Set<number>();
    for (const source of sources ?? []) {
      const constants = this.#constantsOf(source, seen);
      if (!constants) return undefined;
      for (const each of constants) found.add(each);
    }
    return sources && [...found];
  }

  #findVarying(): Set<unknown> {
    const found = new Set<unknown>(this.#peeks);
    return toFixedPoint(found, flatten([this.loop]), (statement) => {
      const { kind } = statement;
      if (kind === 'for') return (isPromised(statement.order) || found.has(statement.start)) && statement.index;

      const varies = kind === 'atomic' || kind === 'ask' || sourcesOf(statement).some((source) => found.has(source));
      return varies && (kind === 'set' ? statement.local : kind === 'store' ? statement.array : statement);
    });
  }
}
