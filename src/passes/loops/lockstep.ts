// Writes several independent runs of one piece of code, statement by statement. Their loads are then in flight
// together, their checks take one branch, and what two of them compute or read alike is done once.
import { Expander } from '../../analysis/polynomial.ts';
import type { Builder } from '../../ir/builder.ts';
import type { Body, Label, Load, Operation, Statement, Value } from '../../ir/nodes.ts';
import type { Rewriter } from '../../ir/rewriter.ts';
import { isMachineInteger } from '../../ir/types.ts';
import { i32, keyOf, match } from '../../ir/values.ts';
import { flatten, holdsAny } from '../../ir/walk.ts';
import { becomesRoutine } from '../expand.ts';

/** The most statements to write in lockstep. */
export const BUDGET = 800;

/** About what the functions of the math library expand to. */
const LIBRARY_STATEMENTS = 100;
const EXPONENTIAL_STATEMENTS = 24;
const MAX_DISPLACEMENT = 2 ** 20;

function weight(statement: Statement): number {
  if (!becomesRoutine(statement)) return 1;
  return match(statement as Value, 'exp') ? EXPONENTIAL_STATEMENTS : LIBRARY_STATEMENTS;
}

/** What a copy of the code costs the device's compiler, in statements. */
export function weightOf(body: Body): number {
  return flatten(body).reduce((sum, statement) => sum + weight(statement), 0);
}

/** An integer division may rely on an earlier check or exit to keep its divisor from zero. */
export function mayTrap(value: Value): boolean {
  return isMachineInteger(value.type) && match(value, 'div', 'rem') !== undefined;
}

/** Writes code that gives up by a `break` to its label before it has any effect, and the code that then runs instead. */
export function togetherOrApart(b: Builder, together: (retreat: Label) => void, apart: () => void): void {
  b.labelled('block', (done) => {
    b.labelled('block', (retreat) => {
      together(retreat);
      b.break(done);
    });
    apart();
  });
}

/** A loop over the numbers of the runs. It is seldom taken, so it is not of the kind that gets unrolled. */
export function oneByOne(b: Builder, runs: number, visit: (number: Value, done: Label) => void): void {
  const next = b.declare('i32', 'run');
  b.labelled('loop', (done) => {
    const number = b.get(next);
    b.breakIf(b.op('eq', number, i32(runs)), done);
    visit(number, done);
    b.set(next, b.op('add', number, i32(1)));
  });
}

/** All that one of these writes must go into one body. */
export class Lockstep {
  /** How many loads a run has taken from another. */
  sharedLoads = 0;
  readonly #expander = new Expander(() => false);
  /** For each polynomial without its constant, the first value that had it. */
  readonly #sums = new Map<string, { readonly value: Value; readonly offset: number }>();
  readonly #loads = new Map<string, Value>();

  #hasActed = false;

  /** `changes` tells the arrays that are written. At `retreat` the runs are made one by one, which finds any failure. */
  constructor(
    readonly b: Builder,
    readonly changes: (array: Value) => boolean,
    readonly retreat: Label,
  ) {}

  write(body: Body, runs: readonly Rewriter[]): void {
    for (const statement of body) {
      this.b.position = statement.position ?? this.b.position;
      if (statement.kind === 'check' && !this.#hasActed) this.expect(statement.condition, true, runs);
      else for (const run of runs) this.#statement(run, statement);
      this.#hasActed ||= holdsAny([statement], 'store', 'atomic');
    }
  }

  /** Retreats unless the condition has this truth in every run. */
  expect(condition: Value, truth: boolean, runs: readonly Rewriter[]): void {
    const { b } = this;
    const agree = runs.map((run) => (truth ? run.value(condition) : b.op('not', run.value(condition))));
    b.breakIf(b.op('not', b.allOf([...new Set(agree)])), this.retreat);
  }

  /** An i32 as an earlier one plus a constant, if it is that. Accesses then share an address. */
  related(value: Value): Value {
    if (value.type !== 'i32' || value.kind === 'constant') return value;
    const polynomial = this.#expander.expand(value);
    const offset = polynomial.constantTerm;
    const { key } = polynomial.minus(offset);
    if (!this.#sums.has(key)) this.#sums.set(key, { value, offset });
    const first = this.#sums.get(key)!;
    const displacement = offset - first.offset;
    return Math.abs(displacement) < MAX_DISPLACEMENT ? this.b.op('add', first.value, i32(displacement)) : value;
  }

  #statement(run: Rewriter, statement: Statement): void {
    if (statement.kind === 'operation') run.values.set(statement, this.#operation(run, statement));
    else if (statement.kind === 'load' && !this.changes(statement.array))
      run.values.set(statement, this.#load(run, statement));
    else run.inline([statement]);
  }

  #operation(run: Rewriter, operation: Operation): Value {
    const value = run.statement(operation) as Value;
    return match(operation, 'add', 'sub', 'mul') ? this.related(value) : value;
  }

  #load(run: Rewriter, load: Load): Value {
    const access = run.access(load);
    const key = `${keyOf(access.array)} ${access.element} ${keyOf(access.index)}`;
    if (this.#loads.has(key)) this.sharedLoads += Number(access.index.kind !== 'constant');
    else this.#loads.set(key, this.b.load(access));
    return this.#loads.get(key)!;
  }
}
