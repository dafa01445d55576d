// Runs code that has no vector form as a scalar, for one lane after another. Vectors reach it through small arrays.
import type { LaneShapes } from '../../analysis/lanes.ts';
import { lanesOf } from '../../ir/lanes.ts';
import type { Access, Body, Local, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import type { Element } from '../../ir/types.ts';
import { i32, int, scalarTypeOf } from '../../ir/values.ts';
import { freeValues, localsIn } from '../../ir/walk.ts';
import { loadCell, storeCell } from '../threads/cells.ts';
import type { VectorBuilder } from './builder.ts';

/** An array with a cell for each lane. */
function cellsFor(b: VectorBuilder, { type }: Value | Local, lanes: number): Access {
  const element = (type === 'bool' ? 'i32' : type) as Element;
  const array = b.allocate({ space: 'private', element, length: int(lanes), contents: 'undefined', name: 'lanes' });
  return { array, element, index: i32(0) };
}

export function spill(b: VectorBuilder, vector: Value, lanes: number): Access {
  const cells = cellsFor(b, vector, lanes);
  b.storeLanes({ ...cells, lanes, stride: 1 }, vector.type === 'bool' ? b.select(vector, i32(1), i32(0)) : vector);
  return cells;
}

function reload(b: VectorBuilder, cells: Access, { type }: Value | Local, lanes: number): Value {
  const vector = b.loadLanes({ ...cells, lanes, stride: 1 });
  return type === 'bool' ? b.op('ne', vector, i32(0)) : vector;
}

/**
 * `writer` knows the vectors that stand for what the code uses, and learns those for the `results` that it defines.
 * The only way out of the code is a failure.
 */
export function oneByOne(
  writer: Rewriter & { b: VectorBuilder; lanes: number; shapes: LaneShapes },
  mask: Value,
  code: Body,
  results: readonly (Statement & Value)[] = [],
): void {
  const { b, lanes, shapes } = writer;
  const own = localsIn(code, 'declare');
  const vectorLocals = (...kinds: ('get' | 'set')[]): Local[] =>
    [...localsIn(code, ...kinds)].filter((local) => !own.has(local) && writer.local(local).lanes);
  const spilled = (vector: Value): ((lane: Value) => Value) => {
    if (!lanesOf(vector)) return () => vector;
    const { array } = spill(b, vector, lanes);
    return (lane) => loadCell(b, array, lane, scalarTypeOf(vector));
  };
  const isActive = spilled(mask);
  const inputs = freeValues(code).map((value) => [value, spilled(writer.value(value))] as const);
  const held = new Map(vectorLocals('get', 'set').map((local) => [local, spill(b, b.get(writer.local(local)), lanes)]));
  const outputs = results.map((result) => [result, cellsFor(b, result, lanes)] as const);

  b.for(i32(0), i32(lanes), (lane) =>
    b.if(isActive(lane), () => {
      const scalar = new Rewriter(b);
      for (const [label, copy] of writer.labels) scalar.labels.set(label, copy);
      for (const [value, read] of inputs) scalar.values.set(value, read(lane));
      for (const local of localsIn(code, 'get', 'set')) scalar.locals.set(local, writer.local(local));
      // A uniform local that divergent code sets is not read afterwards, but each lane must start from its value.
      for (const local of localsIn(code, 'set'))
        if (shapes.holds(local) && !own.has(local) && !held.has(local))
          scalar.locals.set(local, b.declare(local.type, local.name, b.get(writer.local(local))));
      for (const [local, { array }] of held)
        scalar.locals.set(local, b.declare(local.type, local.name, loadCell(b, array, lane, scalarTypeOf(local))));
      scalar.inline(code);
      for (const local of vectorLocals('set')) storeCell(b, held.get(local)!.array, lane, b.get(scalar.local(local)));
      for (const [result, { array }] of outputs) storeCell(b, array, lane, scalar.value(result));
    }),
  );
  for (const local of vectorLocals('set')) b.set(writer.local(local), reload(b, held.get(local)!, local, lanes));
  for (const [result, cells] of outputs) writer.values.set(result, reload(b, cells, result, lanes));
}
