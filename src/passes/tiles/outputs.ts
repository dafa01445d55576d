// The pieces of a fold's code, for any iteration: its operands, its first accumulators, its steps and its end.
import type { Builder } from '../../ir/builder.ts';
import type { Body, Local, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { keyOf } from '../../ir/values.ts';
import { bodiesOf, localsIn } from '../../ir/walk.ts';
import { inputsOf, slice } from './dependence.ts';
import type { Fold } from './fold.ts';
import type { Place } from './nest.ts';
import type { Side } from './sharing.ts';

/** Copies code for one iteration, sharing its unconditional loads with those of the copies beside it. */
class Copier extends Rewriter {
  /** The values of locals that have not been written to them. */
  readonly held = new Map<Local, Value>();
  #loads: Map<string, Value> | undefined;
  #top: ReadonlySet<Statement> = new Set();

  constructor(b: Builder, place: Place) {
    super(b);
    for (const [index, value] of place) this.values.set(index, value);
  }

  share(code: Body, loads: Map<string, Value>): void {
    this.#loads = loads;
    this.#top = new Set(code);
    this.inline(code);
  }

  override statement(statement: Statement): Value | void {
    if (statement.kind === 'get' && this.held.has(statement.local)) return this.held.get(statement.local);
    if (statement.kind === 'set' && this.held.has(statement.local))
      return void this.held.set(statement.local, this.value(statement.value));
    if (statement.kind !== 'load' || !this.#top.has(statement)) return super.statement(statement);
    const access = this.access(statement);
    const key = `${keyOf(access.array)} ${access.element} ${keyOf(access.index)}`;
    if (!this.#loads!.has(key)) this.#loads!.set(key, this.b.load(access));
    return this.#loads!.get(key);
  }
}

export class FoldWriter {
  /** Tables are made once, for all copies. */
  readonly #tables: Place;

  constructor(
    readonly b: Builder,
    readonly fold: Fold,
  ) {
    const tables = fold.prologue.flatMap((statement) => (statement.kind === 'allocate' ? [statement] : []));
    this.#tables = tables.map((table) => [table, b.allocate(table)]);
  }

  /** Does the work that a side's operands need ahead of the loop, and gives the way to compute them at any step. */
  operandsAt({ operands }: Side, place: Place): (step: Value) => Value[] {
    const { prologue, loop } = this.fold;
    const code = slice(loop.body, operands);
    const copier = this.#copier(place);
    copier.inline(this.#needed(slice(prologue, inputsOf(code))));
    return (step) => {
      copier.values.set(loop.index, step);
      copier.inline(code);
      return copier.all(operands);
    };
  }

  firstValues(place: Place): Value[] {
    const copier = this.#copier(place);
    copier.inline(this.#needed(this.fold.opening));
    return this.fold.accumulators.map((local) => this.b.get(copier.local(local)));
  }

  /** The iterations that one thread folds side by side. */
  outputs(places: readonly Place[]): Outputs {
    const loads = new Map<string, Value>();
    const copiers = places.map((place) => this.#copier(place));
    for (const copier of copiers) copier.share(this.#needed(this.fold.invariants), loads);
    return new Outputs(this.b, this.fold, copiers);
  }

  /** Runs what follows the loop. */
  finish(place: Place, results: readonly Value[]): void {
    const { prologue, epilogue, accumulators } = this.fold;
    const copier = this.#copier(place);
    copier.inline(this.#needed(slice(prologue, [...inputsOf(epilogue), ...accumulators])));
    accumulators.forEach((local, at) => this.b.set(copier.local(local), results[at]));
    copier.inline(epilogue);
  }

  #copier(place: Place): Copier {
    return new Copier(this.b, [...this.#tables, ...place]);
  }

  #needed(code: Body): Body {
    return code.filter(({ kind }) => kind !== 'allocate');
  }
}

export class Outputs {
  /** For each iteration, its accumulators. */
  readonly accumulators: readonly (readonly Local[])[];
  /** The accumulators that no branch or inner loop touches. These pass from step to step as values, in less code. */
  readonly #plain: readonly Local[];

  constructor(
    readonly b: Builder,
    readonly fold: Fold,
    readonly copiers: readonly Copier[],
  ) {
    this.accumulators = copiers.map((copier) =>
      fold.accumulators.map((original) => {
        copier.locals.set(original, b.declare(original.type, original.name));
        return copier.local(original);
      }),
    );
    const nested = localsIn(fold.core.flatMap(bodiesOf).flat(), 'get', 'set');
    this.#plain = fold.accumulators.filter((local) => !nested.has(local));
  }

  get(output: number): Value[] {
    return this.accumulators[output].map((local) => this.b.get(local));
  }

  set(output: number, values: readonly Value[]): void {
    this.accumulators[output].forEach((local, at) => this.b.set(local, values[at]));
  }

  /** Takes steps in a row. `read` fetches a step's operands, and gives those of each iteration, side after side. */
  advance(steps: readonly Value[], read: (step: number) => (output: number) => readonly Value[]): void {
    const { b, copiers } = this;
    const { loop, sides, core } = this.fold;
    const operands = sides.flatMap((side) => side.operands);
    for (const copier of copiers) for (const local of this.#plain) copier.held.set(local, b.get(copier.local(local)));
    steps.forEach((step, at) => {
      const operandsFor = read(at);
      const loads = new Map<string, Value>();
      copiers.forEach((copier, output) => {
        copier.values.set(loop.index, step);
        operandsFor(output).forEach((value, position) => copier.values.set(operands[position], value));
        copier.share(core, loads);
      });
    });
    for (const copier of copiers) for (const [local, value] of copier.held) b.set(copier.local(local), value);
  }
}
