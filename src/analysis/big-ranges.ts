// Which values each BigInt of a program can have, on the host and on the device. It runs the program on
// intervals, as `ranges.ts` does for numbers. Variables that come out unbounded may still be sums, so it
// runs again under the bounds that `big-sums.ts` derives from the run before. Every run is sound on its own.
import type { Body, Label, Local, Operation, Statement, Value } from '../ir/nodes.ts';
import { isComparison } from '../ir/operators.ts';
import { isSigned, isWide } from '../ir/types.ts';
import { keyOf } from '../ir/values.ts';
import { operandsOf } from '../ir/walk.ts';
import { type BigInterval, integersOf, join, meet, span, transfer, UNBOUNDED, widen, within } from './big-interval.ts';
import { sumBounds } from './big-sums.ts';
import { hasNumbers, SAFE, within as numbersWithin } from './interval.ts';
import { consequencesOf } from './paths.ts';
import { analyzeRanges, type Ranges } from './ranges.ts';

export interface BigRanges {
  /** Of a value where it is defined, or of everything that a local ever holds. */
  of(holder: Value | Local): BigInterval;
  /** Of a statement's operands, given the conditions that lead to it. Undefined if control never gets there. */
  at(statement: Statement): readonly BigInterval[] | undefined;
}

/** A local's interval, and the value that it is known to hold, so that a test of one narrows the other. */
type Locals = Map<Local, { readonly interval: BigInterval; readonly value?: Value }>;

interface State {
  readonly locals: Locals;
  readonly narrowed: Map<Value, BigInterval>;
  /** Pairs of values of which the first is at most the second. */
  readonly ordered: Set<string>;
}

/** Rounds of a loop before its growing bounds are widened. */
const PATIENCE = 3;

const pairKey = (low: Value, high: Value): string => `${keyOf(low)} ${keyOf(high)}`;

function copy({ locals, narrowed, ordered }: State): State {
  return { locals: new Map(locals), narrowed: new Map(narrowed), ordered: new Set(ordered) };
}

function joinLocals(first: Locals | undefined, second: Locals): Locals {
  const joined = new Map(first);
  for (const [local, held] of second) {
    const other = joined.get(local) ?? held;
    joined.set(local, other === held ? held : { interval: join(held.interval, other.interval) });
  }
  return joined;
}

class Analysis implements BigRanges {
  readonly intervals = new Map<Value | Local, BigInterval>();
  readonly #operands = new Map<Statement, readonly BigInterval[]>();
  readonly #breaks = new Map<Label, Locals>();
  readonly #loops = new Map<Statement, { head: Locals; rounds: number }>();

  constructor(
    readonly numbers: Ranges,
    readonly bounds: ReadonlyMap<Local, BigInterval>,
  ) {}

  of(holder: Value | Local): BigInterval {
    if ('kind' in holder && holder.kind === 'constant')
      return holder.type === 'big' || Number.isInteger(holder.value) ? span(BigInt(holder.value)) : UNBOUNDED;
    if ('kind' in holder && holder.kind === 'input' && holder.type === 'big' && holder.bounds)
      return span(BigInt(holder.bounds[0]), BigInt(holder.bounds[1]));
    return this.intervals.get(holder) ?? UNBOUNDED;
  }

  at(statement: Statement): readonly BigInterval[] | undefined {
    return this.#operands.get(statement);
  }

  /** Gives the state at the body's end, unless control never gets there. */
  run(body: Body, entry: State): State | undefined {
    let state: State | undefined = entry;
    for (const statement of body) if (!(state = this.#step(statement, state))) break;
    return state;
  }

  #in({ narrowed }: State, value: Value): BigInterval {
    return narrowed.get(value) ?? this.of(value);
  }

  #step(statement: Statement, state: State): State | undefined {
    const operands = operandsOf(statement).map((value) => this.#in(state, value));
    this.#operands.set(statement, operands);
    switch (statement.kind) {
      case 'operation':
        if (statement.type === 'big') this.intervals.set(statement, this.#operation(statement, operands, state));
        return state;
      case 'get': {
        const held = state.locals.get(statement.local);
        if (!held) return state;
        this.intervals.set(statement, held.interval);
        state.locals.set(statement.local, { interval: held.interval, value: statement });
        return state;
      }
      case 'declare':
      case 'set': {
        const { local } = statement;
        if (local.type !== 'big') return state;
        const interval = this.#bounded(local, operands[0] ?? span(0n));
        state.locals.set(local, statement.kind === 'set' ? { interval, value: statement.value } : { interval });
        this.#include(local, interval);
        return state;
      }
      case 'check':
        return this.#suppose(statement.condition, true, state);
      case 'if': {
        const [first, second] = [statement.consequent, statement.alternate].map((arm, position) =>
          this.run(arm, this.#suppose(statement.condition, position === 0, copy(state))),
        );
        return first && second ? { ...state, locals: joinLocals(first.locals, second.locals) } : (first ?? second);
      }
      case 'block':
        return this.#after(statement.label, this.run(statement.body, copy(state))?.locals, state);
      case 'loop':
      case 'for': {
        const head = this.#repeat(statement, state);
        return this.#after(statement.label, statement.kind === 'for' ? head : undefined, state);
      }
      case 'break':
        this.#breaks.set(statement.label, joinLocals(this.#breaks.get(statement.label), state.locals));
        return undefined;
      case 'launch':
        // The host does not wait for a launch that fails, so it learns nothing from the checks in it.
        return { ...state, locals: joinLocals(state.locals, (this.run(statement.body, copy(state)) ?? state).locals) };
      default:
        return state;
    }
  }

  #bounded(local: Local, interval: BigInterval): BigInterval {
    return meet(interval, this.bounds.get(local) ?? UNBOUNDED);
  }

  #include(local: Local, interval: BigInterval): void {
    this.intervals.set(local, join(this.intervals.get(local) ?? interval, interval));
  }

  #after(label: Label, fallthrough: Locals | undefined, state: State): State | undefined {
    const broken = this.#breaks.get(label);
    this.#breaks.delete(label);
    const locals = fallthrough ? joinLocals(broken, fallthrough) : broken;
    return locals && { ...state, locals };
  }

  /** Gives the locals at the loop's head. What earlier visits found is kept, so that nested loops settle quickly. */
  #repeat(loop: Statement & { body: Body }, state: State): Locals {
    const record = this.#loops.get(loop) ?? { head: new Map(), rounds: 0 };
    this.#loops.set(loop, record);
    const head: Locals = new Map();
    for (const [local, { interval }] of state.locals)
      head.set(local, { interval: join(interval, record.head.get(local)?.interval ?? interval) });
    record.head = head;
    for (let grown = true; grown;) {
      const end = this.run(loop.body, copy({ ...state, locals: head }));
      grown = false;
      for (const [local, { interval: before }] of head) {
        const after = join(before, end?.locals.get(local)?.interval ?? before);
        if (within(after, before)) continue;
        const interval = record.rounds < PATIENCE ? after : join(after, this.#bounded(local, widen(before, after)));
        head.set(local, { interval });
        this.#include(local, interval);
        grown = true;
      }
      if (grown) record.rounds++;
    }
    return new Map(head);
  }

  #operation(operation: Operation, operands: readonly BigInterval[], state: State): BigInterval {
    const { operator, args } = operation;
    const [x, y, z] = args;
    if (operator === 'convert') {
      const known = this.numbers.at(operation)?.[0];
      const whole = integersOf(isWide(x.type) ? 64 : 32, isSigned(x.type));
      return known && hasNumbers(known) && numbersWithin(known, SAFE)
        ? meet(whole, span(BigInt(known.min), BigInt(known.max)))
        : whole;
    }
    if (operator === 'select')
      return join(this.#in(this.#suppose(x, true, copy(state)), y), this.#in(this.#suppose(x, false, copy(state)), z));
    const result = transfer(operator, operands[0], operands[1]);
    const natural = operator === 'sub' ? state.ordered.has(pairKey(y, x)) : operator === 'mul' && x === y;
    return natural ? meet(result, { min: 0n, max: result.max }) : result;
  }

  /** Narrows the state in place by the condition, and returns it. */
  #suppose(condition: Value, truth: boolean, state: State): State {
    return consequencesOf(condition, truth).reduce(
      (each, [part, holds]) => this.#supposeAlone(part, holds, each),
      state,
    );
  }

  #supposeAlone(condition: Value, truth: boolean, state: State): State {
    if (condition.kind !== 'operation') return state;
    const { operator, args } = condition;
    const [x, y] = args;
    if (x.type !== 'big' || !isComparison(operator)) return state;
    if (operator === 'lt' || operator === 'le') {
      const gap = (operator === 'lt') === truth ? 1n : 0n;
      return truth ? this.#order(x, y, gap, state) : this.#order(y, x, gap, state);
    }
    if ((operator === 'eq') === truth) return this.#order(y, x, 0n, this.#order(x, y, 0n, state));
    const [a, b] = [this.#in(state, x), this.#in(state, y)];
    if (a.max <= b.min) return this.#order(x, y, 1n, state);
    return b.max <= a.min ? this.#order(y, x, 1n, state) : state;
  }

  /** Notes that `low + gap <= high`. */
  #order(low: Value, high: Value, gap: bigint, state: State): State {
    const [below, above] = [this.#in(state, low), this.#in(state, high)];
    const narrow = (value: Value, interval: BigInterval): void => {
      if (value.kind === 'constant') return;
      state.narrowed.set(value, interval);
      for (const [local, held] of state.locals)
        if (held.value === value) state.locals.set(local, { interval: meet(held.interval, interval), value });
    };
    narrow(low, meet(below, { min: below.min, max: above.max - gap }));
    narrow(high, meet(above, { min: below.min + gap, max: above.max }));
    state.ordered.add(pairKey(low, high));
    return state;
  }
}

export function analyzeBigRanges(body: Body): BigRanges {
  const numbers = analyzeRanges(body);
  const bounds = new Map<Local, BigInterval>();
  for (;;) {
    const analysis = new Analysis(numbers, bounds);
    analysis.run(body, { locals: new Map(), narrowed: new Map(), ordered: new Set() });
    const unbounded = [...analysis.intervals.keys()].filter(
      (holder): holder is Local => !('kind' in holder) && analysis.of(holder) === UNBOUNDED && !bounds.has(holder),
    );
    const known = bounds.size;
    for (const [local, bound] of sumBounds(body, unbounded, (statement) => analysis.at(statement)))
      if (bound !== UNBOUNDED) bounds.set(local, bound);
    if (bounds.size === known) return analysis;
  }
}
