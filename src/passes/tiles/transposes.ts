// Bodies that read along one index of the grid and write along another, on a GPU. A group takes a square of iterations.
// Its threads first lie along the reads, which they put in shared memory, and then along the writes.
//
// A square at the edge is moved back to lie within the grid, so all its reads are some iteration's, and in flight together.
import type { Builder } from '../../ir/builder.ts';
import type { Body, Load, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { i32, int, isGlobal, scalarTypeOf } from '../../ir/values.ts';
import { accessesIn, certainHead, findAll, writtenArrays } from '../../ir/walk.ts';
import { loadCell, newCells, storeCell } from '../threads/cells.ts';
import { slice, strideOf } from './dependence.ts';
import { batchOf, type Dimension, divide, type Nest, stepped, upTo } from './nest.ts';
import type { SquarePlan } from './plans.ts';

export interface Crossing {
  readonly nest: Nest;
  readonly written: Dimension;
  readonly read: Dimension;
  /** Those that lie along `read`. Every iteration makes them. */
  readonly loads: readonly Load[];
}

/** Up to this stride, neighbouring threads still share their lines of memory. */
const NEAR = 4;

function liesAlong(position: Value, along: Dimension, across: Dimension): boolean {
  const stride = strideOf(position, along.index);
  return stride > 0 && stride <= NEAR && strideOf(position, across.index) > NEAR;
}

export function findCrossing(nest: Nest): Crossing | string | undefined {
  const { dimensions, iteration } = nest;
  const stores = findAll(iteration, 'store').filter(({ array }) => isGlobal(array));
  const outputs = writtenArrays(iteration);
  const head = certainHead(iteration);
  const isRepeatable = (load: Load): boolean =>
    accessesIn(slice(head, [load])).every(
      ({ kind, array }) => kind === 'load' && isGlobal(array) && !outputs.has(array),
    );

  let reason: string | undefined;
  for (const written of dimensions.toReversed()) {
    for (const read of dimensions.filter((other) => other !== written)) {
      const along = stores.filter(({ index }) => liesAlong(index, written, read)).length;
      if (along <= stores.filter(({ index }) => liesAlong(index, read, written)).length) continue;
      const crosses = (statement: Statement): statement is Load =>
        statement.kind === 'load' && isGlobal(statement.array) && liesAlong(statement.index, read, written);
      const loads = head.filter(crosses).filter(isRepeatable);
      if (loads.length > 0) return { nest, written, read, loads };
      if (iteration.some(crosses)) reason = 'it follows a check, or its array is also written';
    }
  }
  return reason;
}

/** The code of one thread. The written dimension lies along x, the read one along y and batches along z. */
export function writeCrossing(b: Builder, { nest, written, read, loads }: Crossing, plan: SquarePlan): Body {
  const { iteration } = nest;
  const { side, threads } = plan;
  const fetching = slice(iteration, loads);
  const rest = iteration.filter((statement) => !(loads as Body).includes(statement));
  return b.body(() => {
    const [x, y] = [written, read].map(({ index, extent }, axis) => {
      const own = b.op('mul', b.convert('i32', b.ask(axis === 0 ? 'group0' : 'group1', 'u32')), i32(side));
      return { index, own, first: b.op('min', own, b.op('sub', b.convert('i32', extent), i32(side))) };
    });
    const batch = batchOf(b, nest, [written, read]);
    const copierAt = (alongX: Value, alongY: Value): Rewriter => {
      const copier = new Rewriter(b);
      for (const [index, value] of batch) copier.values.set(index, value);
      copier.values.set(x.index, b.op('add', x.first, alongX)).set(y.index, b.op('add', y.first, alongY));
      return copier;
    };
    // An odd pitch spreads both a row and a column over all the banks.
    const positionOf = (alongX: Value, alongY: Value): Value => stepped(b, alongY, side + 1, alongX);
    const arrays = loads.map((load) => newCells(b, 'shared', scalarTypeOf(load), int(side * (side + 1)), 'tile'));
    const [line, neighbour] = divide(b, b.convert('i32', b.ask('thread0', 'u32')), side);
    const turns = (side * side) / threads;
    const lineAt = (turn: Value): Value => stepped(b, line, threads / side, turn);

    const fetched = upTo(turns).map((turn) => {
      const copier = copierAt(lineAt(i32(turn)), neighbour);
      copier.inline(fetching);
      return copier.all(loads);
    });
    fetched.forEach((values, turn) =>
      values.forEach((value, at) => storeCell(b, arrays[at], positionOf(lineAt(i32(turn)), neighbour), value)),
    );
    b.add({ kind: 'barrier' });

    const run = (turn: Value): void => {
      const copier = copierAt(neighbour, lineAt(turn));
      const position = positionOf(neighbour, lineAt(turn));
      loads.forEach((load, at) => copier.values.set(load, loadCell(b, arrays[at], position, scalarTypeOf(load))));
      const [ownsX, ownsY] = [x, y].map(({ index, own }) => b.op('le', own, copier.value(index)));
      b.if(b.op('and', ownsX, ownsY), () => copier.inline(rest));
    };
    if (plan.isUnrolled) upTo(turns).map(i32).forEach(run);
    else b.for(i32(0), i32(turns), run);
  });
}
