// Settles each variable that a parallel loop sets and does not declare. It is private if no value crosses
// into or out of an iteration. Otherwise it must be a reduction: the loop then works on an accumulator that
// starts from the identity, and the total is folded into the variable afterwards.
import { analyzeFold, type Fold } from '../../analysis/folds.ts';
import { analyzeLiveness, type Liveness } from '../../analysis/liveness.ts';
import type { CompileError } from '../../errors.ts';
import type { For, Local, Program, ReductionOperator, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import type { ScalarType } from '../../ir/types.ts';
import { scalarTypeOf, TRUE } from '../../ir/values.ts';
import { carriedBy } from '../../ir/walk.ts';
import { compileError } from '../../source/diagnostics.ts';
import { combine, identityOf } from './combine.ts';

function misuseError({ name }: Local, isRead: boolean, misuse: Statement): CompileError {
  if (!isRead) {
    return compileError(
      `\`${name}\` is assigned by the iterations of a parallel loop and read after it, so its value would depend on their order.`,
      misuse.position,
      'Combine the values with an update such as `+=`, `||=` or Math.max, or store one for each iteration in an array.',
    );
  }
  return compileError(
    `\`${name}\` is both updated and read by the iterations of a parallel loop.`,
    misuse.position,
    `A reduction may only update it, in one way: += -= ++ --, *=, &=, |=, ^=, ||=, &&=, Math.min or Math.max.\nFor slots in any order, keep the counter in an array: out[${name}[0]++].\nFor the index of an extreme, or for running totals, derecho/algorithms has argMax, argMin and scan.`,
  );
}

interface Accumulation {
  readonly variable: Local;
  readonly accumulator: Local;
  readonly operator: ReductionOperator;
  readonly start: Value;
  readonly stored: Value | undefined;
}

class ReductionFinder extends Rewriter {
  /** The carriers that get another type: a flag for a stored constant, and f64 so that long f32 sums stay accurate. */
  readonly #retyped = new Map<Value | Local, ScalarType>();
  /** The variables that an enclosing loop already accumulates. */
  #settled: ReadonlyMap<Local, ReductionOperator> = new Map();
  #inGroupCode = false;

  constructor(readonly liveness: Liveness) {
    super();
  }

  override statement(statement: Statement): Value | void {
    const { b } = this;
    const type = this.#retyped.get('local' in statement ? statement.local : (statement as Value));
    if (!type) return super.statement(statement);
    const lift = (value: Value): Value =>
      this.#retyped.has(value) ? this.value(value) : type === 'bool' ? TRUE : b.convert(type, this.value(value));
    if (statement.kind === 'declare')
      return void this.locals.set(statement.local, b.declare(type, statement.local.name));
    if (statement.kind === 'set') return b.set(this.local(statement.local), lift(statement.value));
    if (statement.kind !== 'operation') return super.statement(statement);
    const { operator, args } = statement;
    return b.op(
      operator,
      ...args.map((arg, position) => (operator === 'select' && position === 0 ? this.value(arg) : lift(arg))),
    );
  }

  override for(loop: For, start: Value, end: Value): void {
    if (loop.order === 'serial') return super.for(loop, start, end);
    const { b, liveness } = this;
    const [settled, inGroupCode] = [this.#settled, this.#inGroupCode];
    // A group's threads hand it one total, so that they all go on with the same values.
    const isTeam = inGroupCode && loop.order !== 'groups';
    const outer = carriedBy(loop.body).filter((local) => isTeam || !settled.has(local));
    const isShared = (local: Local): boolean =>
      settled.has(local) || liveness.exposed(loop).has(local) || liveness.after.get(loop)!.has(local);
    const retyped = new Set(outer.filter((local) => this.#retyped.has(local)));
    const before = new Map(outer.map((local) => [local, this.local(local)]));

    const accumulations = outer.filter(isShared).map((local) => {
      const operator = settled.get(local);
      if (operator) return this.#start(local, operator, scalarTypeOf(this.local(local)), undefined);
      const fold = analyzeFold(loop, local);
      if ('misuse' in fold)
        throw misuseError(local, liveness.exposed(loop).has(local) && !fold.overwrites, fold.misuse);
      return this.#accumulate(local, fold);
    });
    const reductions = accumulations.map(({ operator, accumulator }) => ({ operator, accumulator: [accumulator] }));
    this.#inGroupCode = loop.order === 'groups';
    super.for({ ...loop, reductions }, start, end, () => {
      for (const local of outer)
        if (!isShared(local)) this.locals.set(local, b.declare(this.local(local).type, local.name));
      this.inline(loop.body);
    });

    [this.#settled, this.#inGroupCode] = [settled, inGroupCode];
    for (const [local, mapped] of before) {
      this.locals.set(local, mapped);
      if (!retyped.has(local)) this.#retyped.delete(local);
    }
    for (const accumulation of accumulations) this.#finish(accumulation);
  }

  #accumulate(local: Local, { operator: found, stored, carriers }: Fold): Accumulation {
    const type = found === 'constant' ? 'bool' : found === 'add' && local.type === 'f32' ? 'f64' : scalarTypeOf(local);
    if (type !== local.type) for (const carrier of carriers) this.#retyped.set(carrier, type);
    return this.#start(local, found === 'constant' ? 'or' : found, type, stored);
  }

  #start(local: Local, operator: ReductionOperator, type: ScalarType, stored: Value | undefined): Accumulation {
    const { b } = this;
    const variable = this.local(local);
    const start = identityOf(operator, type) ?? b.get(variable);
    const accumulator = b.declare(type, local.name, start);
    this.locals.set(local, accumulator);
    this.#settled = new Map(this.#settled).set(local, operator);
    return { variable, accumulator, operator, start, stored };
  }

  #finish({ variable, accumulator, operator, start, stored }: Accumulation): void {
    const { b } = this;
    const [before, total] = [b.get(variable), b.get(accumulator)];
    if (stored) return b.set(variable, b.select(total, stored, before));
    const combined = combine(b, operator, b.convert(scalarTypeOf(total), before), total, start);
    return b.set(variable, b.convert(scalarTypeOf(variable), combined));
  }
}

export function findReductions(program: Program): Program {
  return new ReductionFinder(analyzeLiveness(program.body)).program(program);
}
