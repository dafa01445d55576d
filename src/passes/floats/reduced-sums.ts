// Keeps emulated f64 out of the loops of sums. An f32 sum is accumulated in a pair of floats, and a sum of integers
// as a BigInt, which takes one or two words. Only the total becomes an f64.
import { analyzeFold } from '../../analysis/folds.ts';
import { SAFE, within } from '../../analysis/interval.ts';
import { analyzeRanges, type Ranges } from '../../analysis/ranges.ts';
import type { Body, For, Local, Operation, Program, Reduction, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import type { Precision } from '../../ir/types.ts';
import { constant, int, isConstant, match } from '../../ir/values.ts';
import { findAll, mapBodies } from '../../ir/walk.ts';
import { mapDeviceCode, type PassContext } from '../pass.ts';
import { addToPair, EMPTY_PAIR, pairToDouble } from './pairs.ts';

type Carrier = Value | Local;

function sumsOf({ reductions }: For): Local[] {
  return reductions.flatMap(({ operator, accumulator }) => (operator === 'add' ? accumulator : []));
}

/**
 * A BigInt has no -0, with which an accumulator starts. That start shows only if the variable is -0 before the loop,
 * which can be seen while the two are still side by side.
 */
export function startSumsAtZero(program: Program, { target }: PassContext): Program {
  if (target.f64) return program;
  const ranges = analyzeRanges(program.body);
  const sums = new Set(findAll(program.body, 'for').flatMap(sumsOf));
  const unsigned = new Set<Local>();
  for (const operation of findAll(program.body, 'operation')) {
    const total = match(operation, 'add')?.args[1];
    if (total?.kind !== 'get' || total.type !== 'int' || !sums.has(total.local)) continue;
    // The last of these is the one after the loop.
    if (ranges.at(operation)?.[0].negativeZero === false) unsigned.add(total.local);
    else unsigned.delete(total.local);
  }
  const visit = (body: Body): Body =>
    body.map((statement) =>
      statement.kind === 'set' && unsigned.has(statement.local) && isConstant(statement.value, -0)
        ? { ...statement, value: int(0) }
        : mapBodies(statement, visit),
    );
  return { ...program, body: visit(program.body) };
}

class SumWriter extends Rewriter {
  /** The values and locals that hold a running sum. */
  readonly #carriers = new Set<Carrier>();

  constructor(
    readonly code: Body,
    readonly ranges: Ranges,
    readonly precision: Precision,
  ) {
    super();
  }

  override statement(statement: Statement): Value | void {
    if (statement.kind === 'declare' && this.#carriers.has(statement.local)) return this.#declare(statement.local);
    if (statement.kind !== 'operation' || !this.#carriers.has(statement)) return super.statement(statement);
    const { b } = this;
    const { operator, type, args } = statement;
    if (operator === 'select') return b.op(operator, ...this.all(args));
    const [sum, term] = this.all(this.#carriers.has(args[0]) ? args : args.toReversed());
    if (type === 'int') return b.op(operator, sum, b.convert('big', term));
    const single = b.convert('f32', term);
    return addToPair(b, sum, operator === 'sub' ? b.op('neg', single) : single);
  }

  override for(loop: For, start: Value, end: Value): void {
    const { b } = this;
    const replaced = sumsOf(loop).flatMap((sum) => {
      const carriers = this.#carriers.has(sum) ? undefined : this.#carriersOf(loop, sum);
      if (!carriers) return [];
      const original = this.local(sum);
      for (const carrier of carriers) this.#carriers.add(carrier);
      this.#declare(sum);
      return [{ sum, original }];
    });
    const reductions = loop.reductions.map(({ operator, accumulator }): Reduction => {
      const isPair = accumulator[0].type === 'f64' && this.#carriers.has(accumulator[0]);
      return { operator: isPair ? 'addPairs' : operator, accumulator };
    });
    super.for({ ...loop, reductions }, start, end);
    for (const { sum, original } of replaced) {
      const total = b.get(this.local(sum));
      b.set(original, sum.type === 'int' ? b.convert('int', total) : pairToDouble(b, total));
      this.locals.set(sum, original);
      this.#carriers.delete(sum);
    }
  }

  #declare(local: Local): void {
    const start = local.type === 'int' ? constant('big', 0) : EMPTY_PAIR;
    this.locals.set(local, this.b.declare(start.type, local.name, start));
  }

  #carriersOf(loop: For, sum: Local): ReadonlySet<Carrier> | undefined {
    const fold = analyzeFold(loop, sum);
    if ('misuse' in fold || fold.operator !== 'add') return undefined;
    // Under f32, only a sum of floats has an f64 accumulator.
    if (sum.type !== 'int') return sum.type === 'f64' && this.precision === 'f32' ? fold.carriers : undefined;
    const { ranges } = this;
    const { carriers } = fold;
    const start = findAll(this.code, 'set').find(({ local }) => local === sum)!;
    const isSigned = this.precision === 'f64' && ranges.at(start)?.[0].negativeZero;
    const hasSafeTerms = (step: Operation): boolean =>
      ranges.at(step)?.every((interval, side) => carriers.has(step.args[side]) || within(interval, SAFE)) ?? true;
    const steps = findAll(loop.body, 'operation').filter((operation) => carriers.has(operation));
    return !isSigned && steps.every(hasSafeTerms) ? carriers : undefined;
  }
}

export function accumulateWithoutDoubles(program: Program, { target }: PassContext): Program {
  if (target.f64) return program;
  const host = analyzeRanges(program.body);
  return mapDeviceCode(program, (body, launch) => {
    const ranges = analyzeRanges([launch], (value) => host.of(value));
    return new SumWriter(body, ranges, program.precision).body(body);
  });
}
