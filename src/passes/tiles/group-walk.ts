// A fold whose operands are the same for all iterations, on a GPU. Each thread of a group fetches those of one step, and
// all read them from shared memory, where they lie side by side for one wide read. A thread beyond the edge of the grid
// repeats the last iteration, since its group needs its reads, and does not finish it.
import type { Builder } from '../../ir/builder.ts';
import type { Axis, Body, Value } from '../../ir/nodes.ts';
import type { ScalarType } from '../../ir/types.ts';
import { i32, int, scalarTypeOf, TRUE } from '../../ir/values.ts';
import { loadCell, newCells, storeCell } from '../threads/cells.ts';
import { askAxes, linearNumber } from '../threads/work-group.ts';
import type { Fold } from './fold.ts';
import { type Place, stepped } from './nest.ts';
import { FoldWriter } from './outputs.ts';
import { recordLength, type WalkPlan } from './plans.ts';
import { walkSteps } from './steps.ts';

export function writeGroupWalk(b: Builder, fold: Fold, plan: WalkPlan): Body {
  const [side] = fold.sides;
  const types = side.operands.map(scalarTypeOf);
  return b.body(() => {
    const writer = new FoldWriter(b, fold);
    const threads = askAxes(b, 'thread');
    const thread = linearNumber(b, threads, plan.threads.map(i32));
    let isInside: Value = TRUE;
    const place: Place = fold.nest.dimensions.toReversed().map(({ index, extent }, axis) => {
      const group = b.convert('i32', b.ask(`group${axis as Axis}`, 'u32'));
      const wanted = stepped(b, threads[axis], plan.threads[axis], group);
      const last = b.op('sub', b.convert('i32', extent), i32(1));
      isInside = b.op('and', isInside, b.op('le', wanted, last));
      return [index, b.op('min', wanted, last)];
    });

    const lengthFor = (type: ScalarType): number => recordLength(types.filter((other) => other === type).length);
    const arrays = new Map(
      [...new Set(types)].map((type) => [
        type,
        newCells(b, 'shared', type, int(2 * plan.depth * lengthFor(type)), 'tile'),
      ]),
    );
    const positionOf = (operand: number, layer: Value): Value => {
      const field = types.slice(0, operand).filter((type) => type === types[operand]).length;
      return stepped(b, i32(field), lengthFor(types[operand]), layer);
    };

    const operandsAt = writer.operandsAt(side, []);
    const outputs = writer.outputs([place]);
    outputs.set(0, writer.firstValues(place));
    walkSteps(b, fold, outputs, {
      ...plan,
      fetch: (first) => operandsAt(b.op('add', first, thread)),
      put: (layer, share) =>
        share.forEach((value, at) =>
          storeCell(b, arrays.get(types[at])!, positionOf(at, b.op('add', layer, thread)), value),
        ),
      read(layer) {
        const operands = types.map((type, at) => loadCell(b, arrays.get(type)!, positionOf(at, layer), type));
        return () => operands;
      },
    });
    b.if(isInside, () => writer.finish(place, outputs.get(0)));
  });
}
