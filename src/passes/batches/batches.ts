// Gives each thread of a GPU a batch of short iterations. One iteration has too few bytes in flight to keep the memory
// busy. A batch has more, reads and writes neighbouring elements as one, and reads once what a stencil's rows share.
//
// A batch runs in lockstep if all of it is in range, aligned and on the usual path. Any other runs as a plain loop.
import { Expander } from '../../analysis/polynomial.ts';
import { splitTerms } from '../../analysis/terms.ts';
import type { Builder } from '../../ir/builder.ts';
import type { Body, For, Label, Launch, Program, Remark, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { ELEMENT_BYTES } from '../../ir/types.ts';
import { i32, int, isGlobal } from '../../ir/values.ts';
import { accessesIn, changesIn, definedIn, holdsAny, memoized } from '../../ir/walk.ts';
import { eliminateDeadCode } from '../dead-code.ts';
import { BUDGET, Lockstep, oneByOne, togetherOrApart, weightOf } from '../loops/lockstep.ts';
import { WideAccesses, WIDEST_BYTES } from '../loops/wide-accesses.ts';
import { type PassContext, replaceLaunches } from '../pass.ts';
import { freeGrid, gridLoops } from '../variants/nests.ts';
import { usualPath, type UsualPath } from './usual-path.ts';

const ITERATIONS = 4;
/** Where results are combined, there are few groups, so each thread keeps more of an array in flight. */
const COMBINING_BYTES = 64;
const MOST_ITERATIONS = 32;
/** So many threads read one stretch of memory together. */
const LANES = 32;

/**
 * A batch is `repeats` runs of `run` iterations of one loop of the grid. Between its runs lie those of the other
 * `lanes`, so that neighbouring threads stay neighbours in memory.
 */
interface Batching {
  readonly loop: For;
  readonly run: number;
  readonly repeats: number;
  readonly lanes: number;
}

function chooseBatching(grid: readonly For[], { approach, work }: UsualPath): Batching | undefined {
  const last = grid.at(-1)!;
  const accesses = work.filter((each) => each.kind === 'load' || each.kind === 'store');
  const varying = accesses.filter(({ array, index }) => isGlobal(array) && index.kind !== 'constant');
  const room = Math.min(2 ** Math.floor(Math.log2(BUDGET / (weightOf(work) + approach.length))), MOST_ITERATIONS);
  if (varying.length === 0 || room < 2) return undefined;
  if (grid.length > 1) return { loop: grid.at(-2)!, run: Math.min(room, ITERATIONS), repeats: 1, lanes: 1 };

  const expander = new Expander(() => false);
  const steps = varying.map(
    ({ index, element }) => (expander.expand(index).coefficientOf(last.index).constant ?? 0) * ELEMENT_BYTES[element],
  );
  const narrowest = Math.min(WIDEST_BYTES, ...steps.filter((step) => step > 0));
  const run = Math.min(room, 2 ** Math.floor(Math.log2(WIDEST_BYTES / narrowest)));
  const combines = last.reductions.length > 0 || holdsAny(work, 'atomic');
  const repeats = combines ? COMBINING_BYTES / WIDEST_BYTES : Math.max(ITERATIONS / run, 2);
  return { loop: last, run, repeats: Math.min(room / run, repeats), lanes: LANES };
}

class Batcher extends Rewriter {
  readonly remarks: Remark[] = [];
  readonly #grid: readonly For[];
  readonly #changes: (array: Value) => boolean;
  /** The count of the batched loop as it was written. */
  #count!: Value;

  constructor(
    b: Builder,
    readonly original: Launch,
    readonly path: UsualPath,
    readonly batching: Batching,
    readonly threads: Value,
  ) {
    super(b);
    this.#grid = gridLoops(original.body);
    this.#changes = changesIn(original.body);
  }

  override for(loop: For, start: Value, end: Value): void {
    const isBatched = loop === this.batching.loop;
    if (isBatched) this.#count = end;
    const fill = loop === this.#grid.at(-1) ? (): void => this.#batch(loop.body) : undefined;
    super.for(loop, start, isBatched ? this.b.convert('i32', this.threads) : end, fill);
  }

  #run(index: Value): Rewriter {
    const run = this.fork();
    run.values.set(this.batching.loop.index, index);
    return run;
  }

  #batch(iteration: Body): void {
    const { b } = this;
    const { loop, run, repeats, lanes } = this.batching;
    const thread = this.value(loop.index);
    const lane = b.op('and', thread, i32(lanes - 1));
    const place = b.op('add', b.op('mul', b.op('sub', thread, lane), i32(repeats)), lane);
    const first = b.op('mul', place, i32(run));
    const offsetOf = (number: Value): Value => {
      const within = b.op('and', number, i32(run - 1));
      return b.op('add', b.op('mul', b.op('sub', number, within), i32(lanes)), within);
    };
    // Batches come in powers of two, so the last one still ends below 2^31.
    const isInRange = (offset: Value): Value => b.op('lt', b.op('add', first, offset), this.#count);
    const offsets = Array.from({ length: run * repeats }, (_, number) => offsetOf(i32(number)));

    const together = (retreat: Label): void => {
      b.breakIf(b.op('not', isInRange(offsets.at(-1)!)), retreat);
      const indices = offsets.map((offset) => b.op('add', first, offset));
      this.#together(indices, retreat);
    };
    togetherOrApart(b, together, () =>
      oneByOne(b, offsets.length, (number, done) => {
        b.breakIf(b.op('not', isInRange(offsetOf(number))), done);
        this.#run(b.op('add', first, offsetOf(number))).inline(iteration);
      }),
    );
  }

  #together(indices: readonly Value[], retreat: Label): void {
    const { b } = this;
    const { approach, work } = this.path;
    const lockstep = new Lockstep(b, this.#changes, retreat);
    const runs = indices.map((index) => this.#run(lockstep.related(index)));
    for (const step of approach) {
      if ('kind' in step) lockstep.write([step], runs);
      else lockstep.expect(step.condition, step.truth, runs);
    }

    const { terms, fold } = splitTerms(work, this.#changes);
    const code = b.body(() => {
      lockstep.write(terms, runs);
      for (const run of runs) run.inline(fold);
    });
    const made = definedIn(code);
    const isUniform = memoized(
      (value): boolean =>
        !made.has(value) && (value.kind === 'operation' ? value.args.every(isUniform) : value.kind !== 'index'),
    );
    const wide = new WideAccesses(b, code, { isUniform, takesStrides: false });
    b.breakIf(b.op('not', wide.isAligned()), retreat);
    wide.write();

    const told = [
      `gives each thread ${indices.length} iterations`,
      wide.units.length > 0 && 'reads or writes neighbouring elements as one, where they are aligned',
      lockstep.sharedLoads > 0 && `keeps ${lockstep.sharedLoads} loads that its iterations share in registers`,
    ];
    for (const text of told) if (text) this.remarks.push({ kind: 'applied', text });
  }
}

/** How many threads the iterations need. With few, the lanes of one batch are not all filled. */
function threadsFor(host: Builder, count: Value, { run, repeats, lanes }: Batching): Value {
  const batches = host.op('mul', host.op('divCeil', count, int(run * repeats * lanes)), int(lanes));
  return host.op('max', host.op('min', batches, host.op('divCeil', count, int(run))), int(0));
}

function batchLaunch(launch: Launch, b: Builder): Launch {
  const grid = freeGrid(launch);
  if (!grid) return launch;
  const iteration = grid.at(-1)!.body;
  if (holdsAny(iteration, 'for', 'loop', 'allocate') || accessesIn(iteration).length === 0) return launch;
  const path = usualPath(iteration);
  const batching = chooseBatching(grid, path);
  if (!batching) return launch;

  const axis = grid.indexOf(batching.loop);
  const threads = threadsFor(b, launch.extents[axis], batching);
  const batcher = new Batcher(b, launch, path, batching, threads);
  const body = eliminateDeadCode(batcher.body(launch.body));
  return { ...launch, body, remarks: [...launch.remarks, ...batcher.remarks] };
}

export function batchIterations(program: Program, { target }: PassContext): Program {
  if (target.distribution !== 'grid') return program;
  return replaceLaunches(program, (launch, b) => void b.add<Launch>(batchLaunch(launch, b)));
}
