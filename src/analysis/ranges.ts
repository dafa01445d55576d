// Interval analysis: which numbers each integer and boolean can be. It runs the program on intervals,
// narrows them at each condition and check, and repeats loops until their locals stop growing.
// Machine integers and the removal of checks both rest on it, so it must never be too narrow.
import type { Body, For, If, Label, Local, Operation, Statement, Value } from '../ir/nodes.ts';
import { definedIn, dependsOn, findAll, operandsOf, updatedLoad } from '../ir/walk.ts';
import { ForkableMap } from '../support/forkable-map.ts';
import {
  ANYTHING,
  between,
  EMPTY,
  equal,
  EXACT,
  exactly,
  hasNumbers,
  type Interval,
  intervalOfType,
  join,
  meet,
  SAFE,
  transfer,
  widen,
  within,
} from './interval.ts';
import { consequencesOf } from './paths.ts';

export interface Ranges {
  /** Where the value is defined. */
  of(value: Value): Interval;
  /** Of a statement's operands, given the conditions that lead to it. Undefined if control never gets there. */
  at(statement: Statement): readonly Interval[] | undefined;
  /** Everything that the local ever holds. */
  ofLocal(local: Local): Interval;
}

type Locals = ForkableMap<Local, Interval>;

interface State {
  readonly locals: Locals;
  /** Values that conditions have narrowed. */
  readonly narrowed: ForkableMap<Value, Interval>;
}

/** Rounds of a loop before its growing bounds are widened. */
const PATIENCE = 2;
/** How far below a `select` its condition is applied. */
const SELECT_DEPTH = 3;

function isTracked({ type }: Value | Local): boolean {
  return type !== 'f32' && type !== 'f64' && type !== 'big' && type !== 'array';
}

export function declaredInterval(value: Value): Interval {
  if (value.kind === 'constant' && isTracked(value)) return exactly(Number(value.value));
  return value.kind === 'input' && value.type === 'int' && value.bounds
    ? between(Number(value.bounds[0]), Number(value.bounds[1]))
    : intervalOfType(value.type);
}

function copy({ locals, narrowed }: State): State {
  return { locals: locals.fork(), narrowed: narrowed.fork() };
}

function joinLocals(into: Locals | undefined, from: Locals): Locals {
  return into ? into.merge(from, join) : from.fork();
}

/** What `own` may be, given that it differs from `other`. */
function excluding(other: Interval, own: Interval): Interval {
  if (other.nan || other.min !== other.max || !within(other, SAFE)) return ANYTHING;
  return {
    ...own,
    min: own.min + Number(own.min === other.min),
    max: own.max - Number(own.max === other.max),
    nonZero: other.min === 0,
  };
}

class Analysis implements Ranges {
  readonly #values = new Map<Value, Interval>();
  readonly #operands = new Map<Statement, readonly Interval[]>();
  readonly #locals = new Map<Local, Interval>();
  readonly #breaks = new Map<Label, Locals>();
  readonly #loops = new Map<Statement, { head: Locals; rounds: number }>();
  readonly #staleTests = new Map<If, boolean>();
  #launchValues: ReadonlySet<Value> = new Set();

  constructor(readonly outside: (value: Value) => Interval) {}

  of(value: Value): Interval {
    return this.#values.get(value) ?? (value.kind === 'constant' ? declaredInterval(value) : this.outside(value));
  }

  at(statement: Statement): readonly Interval[] | undefined {
    return this.#operands.get(statement);
  }

  ofLocal(local: Local): Interval {
    return this.#locals.get(local) ?? EMPTY;
  }

  /** Gives the state at the body's end, unless control never gets there. */
  run(body: Body, entry: State): State | undefined {
    let state: State | undefined = entry;
    for (const statement of body) {
      const before: Locals = state.locals;
      if (!(state = this.#step(statement, state))) break;
      if (state.locals === before) continue;
      // A local that came to be known on one path within the statement is not known after it.
      for (const local of state.locals.keysUnlike(before)) if (!before.has(local)) state.locals.delete(local);
    }
    return state;
  }

  #in(narrowed: State['narrowed'], value: Value): Interval {
    return narrowed.get(value) ?? this.of(value);
  }

  #step(statement: Statement, state: State): State | undefined {
    const { locals, narrowed } = state;
    const operands = operandsOf(statement).map((value) => this.#in(narrowed, value));
    this.#operands.set(statement, operands);
    switch (statement.kind) {
      case 'operation':
        this.#values.set(statement, this.#operation(statement, narrowed, 0));
        return state;
      case 'get':
        this.#values.set(statement, locals.get(statement.local) ?? intervalOfType(statement.type));
        return state;
      case 'load':
      case 'atomic':
        this.#values.set(statement, intervalOfType(statement.element));
        return state;
      case 'ask':
        this.#values.set(statement, statement.type === 'int' ? between(0, SAFE.max) : intervalOfType(statement.type));
        return state;
      case 'declare':
      case 'set': {
        const interval = statement.kind === 'set' ? operands[0] : exactly(0);
        if (!isTracked(statement.local)) return state;
        locals.set(statement.local, interval);
        this.#locals.set(statement.local, join(this.ofLocal(statement.local), interval));
        return state;
      }
      case 'assume': {
        const { value, min, max } = statement;
        const assumed = meet(operands[0], { ...between(min, max), negativeZero: true });
        (this.#launchValues.has(value) ? this.#values : narrowed).set(value, assumed);
        return state;
      }
      case 'check':
        return this.#suppose(statement.condition, true, narrowed) ? state : undefined;
      case 'if': {
        const isStale = this.#testsUpdatedElement(statement);
        const ends = [statement.consequent, statement.alternate].map((arm, position) => {
          const entry = copy(state);
          const narrowing = isStale ? narrowed.fork() : entry.narrowed;
          return this.#suppose(statement.condition, position === 0, narrowing) ? this.run(arm, entry) : undefined;
        });
        return ends[0] && ends[1]
          ? { locals: joinLocals(ends[0].locals, ends[1].locals), narrowed }
          : (ends[0] ?? ends[1]);
      }
      case 'block':
        return this.#after(statement.label, this.run(statement.body, copy(state))?.locals, narrowed);
      case 'loop':
        this.#repeat(statement, state);
        return this.#after(statement.label, undefined, narrowed);
      case 'for':
        return this.#after(
          statement.label,
          this.#enterFor(statement, operands) ? this.#repeat(statement, state) : locals,
          narrowed,
        );
      case 'break':
        this.#breaks.set(statement.label, joinLocals(this.#breaks.get(statement.label), locals));
        return undefined;
      case 'launch': {
        this.#launchValues = definedIn(statement.body);
        const end = this.run(statement.body, copy(state));
        // The host does not wait for a launch that fails.
        return end ? { locals: end.locals, narrowed } : state;
      }
      default:
        return state;
    }
  }

  /** A shared update reads its element again, as in `a[k] ||= e`, and may find what the condition has ruled out. */
  #testsUpdatedElement(statement: If): boolean {
    let answer = this.#staleTests.get(statement);
    if (answer === undefined) {
      const loads = findAll([statement], 'store').flatMap((store) => updatedLoad(store) ?? []);
      this.#staleTests.set(statement, (answer = loads.some((load) => dependsOn(statement.condition, load))));
    }
    return answer;
  }

  #after(label: Label, fallthrough: Locals | undefined, narrowed: State['narrowed']): State | undefined {
    const broken = this.#breaks.get(label);
    this.#breaks.delete(label);
    const locals = fallthrough ? joinLocals(broken, fallthrough) : broken;
    return locals && { locals, narrowed };
  }

  #enterFor({ index }: For, [start, end]: readonly Interval[]): boolean {
    // No loop lives to count through 2^52 values.
    const limit = within({ ...start, nan: false }, EXACT) ? SAFE.max - 1 : Infinity;
    const interval = meet(ANYTHING, {
      ...between(start.min, Math.min(end.max - 1, limit)),
      negativeZero: start.negativeZero,
    });
    this.#values.set(index, interval);
    return hasNumbers(interval);
  }

  /** Gives the locals at the loop's head. What earlier visits found is kept, so that nested loops settle quickly. */
  #repeat(loop: Statement & { body: Body }, state: State): Locals {
    const head = state.locals.fork();
    const record = this.#loops.get(loop) ?? { head, rounds: 0 };
    this.#loops.set(loop, record);
    for (const local of head.keysUnlike(record.head))
      head.set(local, join(head.get(local)!, record.head.get(local) ?? EMPTY));
    record.head = head;
    for (let grown = true; grown;) {
      const end = this.run(loop.body, copy({ locals: head, narrowed: state.narrowed }));
      grown = false;
      for (const local of head.keysUnlike(end?.locals ?? head)) {
        const before = head.get(local)!;
        const after = join(before, end?.locals.get(local) ?? EMPTY);
        if (equal(before, after)) continue;
        head.set(local, record.rounds < PATIENCE ? after : widen(before, after));
        grown = true;
      }
      if (grown) record.rounds++;
    }
    return head.fork();
  }

  #operation(operation: Operation, narrowed: State['narrowed'], depth: number): Interval {
    const { operator, type, args } = operation;
    if (!isTracked(operation)) return ANYTHING;
    const operand = (value: Value, under: State['narrowed'], level: number): Interval => {
      const known = this.#in(under, value);
      const again = level > 0 && level <= SELECT_DEPTH && value.kind === 'operation' && value.type === 'int';
      return again ? meet(known, this.#operation(value, under, level)) : known;
    };
    if (operator !== 'select') {
      return transfer(
        operator,
        type,
        args[0].type,
        args.map((arg) => operand(arg, narrowed, depth && depth + 1)),
        args[0] === args[1],
      );
    }
    const arms = [true, false].map((truth) => {
      const under = narrowed.fork();
      // What is known of the condition itself is left out: an atomic update evaluates its selects afresh.
      under.delete(args[0]);
      return this.#suppose(args[0], truth, under) ? operand(args[truth ? 1 : 2], under, depth + 1) : EMPTY;
    });
    return join(arms[0], arms[1]);
  }

  /** Narrows values by the condition. Returns false if it cannot have that truth. */
  #suppose(condition: Value, truth: boolean, narrowed: State['narrowed']): boolean {
    return consequencesOf(condition, truth).every(([part, holds]) => this.#supposeAlone(part, holds, narrowed));
  }

  #supposeAlone(condition: Value, truth: boolean, narrowed: State['narrowed']): boolean {
    const narrow = (value: Value, allowed: Interval): boolean => {
      // No comparison tells the two zeros apart.
      const interval = meet(this.#in(narrowed, value), { ...allowed, negativeZero: true });
      if (value.kind !== 'constant') narrowed.set(value, interval);
      if (value.kind === 'operation' && value.operator === 'abs')
        narrow(value.args[0], { ...between(-interval.max, interval.max), nan: interval.nan });
      return interval.nan || hasNumbers(interval);
    };
    if (!narrow(condition, exactly(Number(truth)))) return false;
    if (condition.kind !== 'operation') return true;
    const { operator, args } = condition;
    const [x, y] = args;
    if (x.type !== 'int' && x.type !== 'i32' && x.type !== 'u32') return true;

    const [a, b] = [this.#in(narrowed, x), this.#in(narrowed, y)];
    // A comparison with NaN is false, so a false one says nothing if the other side may be NaN.
    const order = (low: Value, high: Value, gap: number): boolean => {
      const [below, above] = low === x ? [a, b] : [b, a];
      const lowFits = (!truth && above.nan) || narrow(low, { ...between(-Infinity, above.max - gap), nan: !truth });
      return lowFits && ((!truth && below.nan) || narrow(high, { ...between(below.min + gap, Infinity), nan: !truth }));
    };
    if (operator === 'lt') return truth ? order(x, y, 1) : order(y, x, 0);
    if (operator === 'le') return truth ? order(x, y, 0) : order(y, x, 1);
    if (operator === 'inBounds') return !truth || (order(x, y, 1) && narrow(x, between(0, Infinity)));
    if (operator !== 'eq' && operator !== 'ne') return true;
    if (truth === (operator === 'eq')) return narrow(x, { ...b, nan: false }) && narrow(y, { ...a, nan: false });
    return narrow(x, excluding(b, a)) && narrow(y, excluding(a, b));
  }
}

/** `outside` tells of the values that the body does not define. */
export function analyzeRanges(body: Body, outside: (value: Value) => Interval = declaredInterval): Ranges {
  const analysis = new Analysis(outside);
  analysis.run(body, { locals: new ForkableMap(), narrowed: new ForkableMap() });
  return analysis;
}
