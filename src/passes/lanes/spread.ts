// Writes a run of a parallel loop's iterations as a loop of lanes, in which lane k takes every iteration that is k past
// a multiple of the width. The iterations that fill no whole round are left for a scalar loop.
import type { Builder } from '../../ir/builder.ts';
import type { Reduction, Value } from '../../ir/nodes.ts';
import type { Rewriter } from '../../ir/rewriter.ts';
import { i32, int, scalarTypeOf } from '../../ir/values.ts';
import { Accumulators } from '../reductions/accumulators.ts';
import { newCells } from '../threads/cells.ts';

export interface Run {
  readonly first: Value;
  readonly end: Value;
}

/** A reduction of the code that a writer copies. */
export class OpenReduction {
  readonly #total: Accumulators;
  readonly #identity: readonly Value[];

  /** To be made while the accumulator still holds its identity. */
  constructor(
    readonly writer: Rewriter,
    readonly original: Reduction,
  ) {
    this.#total = new Accumulators(writer, [original]);
    this.#identity = original.accumulator.map((local) => writer.b.get(writer.local(local)));
  }

  /** Has each lane fold into an accumulator of its own. Gives what starts and ends a lane, and what then folds them all in order. */
  split(width: number): { start(): void; end(lane: Value): void; finish(): void } {
    const { writer, original } = this;
    const { b } = writer;
    const totals = original.accumulator.map((local) => writer.local(local));
    const columns = totals.map((local) => newCells(b, 'private', scalarTypeOf(local), int(width), local.name));
    return {
      start: () =>
        original.accumulator.forEach((local, at) =>
          writer.locals.set(local, b.declare(local.type, local.name, this.#identity[at])),
        ),
      end: (lane) => new Accumulators(writer, [original]).write(columns, lane),
      finish: () => {
        original.accumulator.forEach((local, at) => writer.locals.set(local, totals[at]));
        this.#total.foldRows(columns, i32(0), i32(1), i32(width));
      },
    };
  }
}

/**
 * `fill` gets the means to write a lane's loop over its iterations, which it may put inside other loops. Gives the
 * part of the run that is left. The run does not start below zero.
 */
export function spreadOverLanes(
  b: Builder,
  { first, end }: Run,
  width: number,
  reductions: readonly OpenReduction[],
  fill: (eachIteration: (visit: (index: Value) => void) => void) => void,
): Run {
  const bits = i32(Math.log2(width));
  const rounds = b.op('shr', b.op('sub', b.op('max', first, end), first), bits);
  const startOf = (round: Value): Value => b.op('add', first, b.op('mul', round, i32(width)));
  b.if(b.op('lt', i32(0), rounds), () => {
    const splits = reductions.map((reduction) => reduction.split(width));
    b.lanes(width, (lane) => {
      for (const split of splits) split.start();
      fill((visit) => b.for(i32(0), rounds, (round) => visit(b.op('add', startOf(round), lane))));
      for (const split of splits) split.end(lane);
    });
    for (const split of splits) split.finish();
  });
  return { first: startOf(rounds), end };
}
