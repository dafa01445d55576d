// How a group walks through a fold's steps, a tile at a time.
//
// Shared memory has room for two tiles. While the threads fold one, their reads for the next are in flight, and land in
// the other. So a round needs one barrier. The last tile is moved back to end with the last step, and the steps that
// it then repeats are skipped. Nothing is ever read out of range or padded.
import type { Builder } from '../../ir/builder.ts';
import type { Value } from '../../ir/nodes.ts';
import { i32 } from '../../ir/values.ts';
import type { Fold } from './fold.ts';
import { divide, stepped, upTo } from './nest.ts';
import type { Outputs } from './outputs.ts';

interface Staging {
  /** The steps in a tile: a power of two, and no more than the loop has. */
  readonly depth: number;
  /** The steps that are written out in a row. It divides the depth. */
  readonly unrolled: number;
  /** Computes this thread's share of the tile that starts with this step. */
  fetch(first: Value): Value[];
  /** Stores that share. The tile starts at this layer of the shared arrays. */
  put(layer: Value, share: readonly Value[]): void;
  /** Reads one layer, and gives the operands of each of the thread's outputs. */
  read(layer: Value): (output: number) => readonly Value[];
}

export function walkSteps(b: Builder, fold: Fold, outputs: Outputs, staging: Staging): void {
  const { depth, unrolled } = staging;
  const [start, end] = [fold.start, fold.end].map((bound) => b.convert('i32', bound));
  const [rounds, rest] = divide(b, b.op('sub', end, start), depth);
  const last = b.op('sub', end, i32(depth));
  const share = staging.fetch(start).map((value) => b.declare(value.type, 'fetched', value));

  function publish(round: Value): Value {
    const layer = b.op('mul', b.op('and', round, i32(1)), i32(depth));
    staging.put(
      layer,
      share.map((local) => b.get(local)),
    );
    return layer;
  }
  function advance(first: Value, layer: Value, skipped: Value, count: number): void {
    const ahead = (base: Value, step: number): Value => b.op('add', b.op('add', base, skipped), i32(step));
    outputs.advance(
      upTo(count).map((step) => ahead(first, step)),
      (step) => staging.read(ahead(layer, step)),
    );
  }

  b.for(i32(0), rounds, (round) => {
    const first = stepped(b, start, depth, round);
    const layer = publish(round);
    // In a branch ahead of the barrier, from where an assembler does not move the reads down to the end of the round.
    b.if(b.op('lt', first, last), () => {
      const next = staging.fetch(b.op('min', b.op('add', first, i32(depth)), last));
      share.forEach((local, at) => b.set(local, next[at]));
    });
    b.add({ kind: 'barrier' });
    if (unrolled === depth) return advance(first, layer, i32(0), depth);
    return b.for(i32(0), i32(depth / unrolled), (run) =>
      advance(first, layer, b.op('mul', run, i32(unrolled)), unrolled),
    );
  });
  const layer = publish(rounds);
  b.add({ kind: 'barrier' });
  b.for(b.op('sub', i32(depth), rest), i32(depth), (step) => advance(last, layer, step, 1));
}
