// A tiled fold on a GPU. A group owns a block of outputs and stages their operands in shared memory, and each thread
// folds a few rows by a few columns of them in registers.
//
// A thread's rows, and its columns, are spread evenly over the block, so that neighbouring threads reach neighbouring
// elements of global memory. In shared memory they are packed side by side, so that one wide read fetches several.
// A block at the edge is moved back to lie within the grid, and finishes only the outputs that no other block has.
import type { Builder } from '../../ir/builder.ts';
import type { Axis, Body, Value } from '../../ir/nodes.ts';
import { i32, int, scalarTypeOf } from '../../ir/values.ts';
import { loadCell, newCells, storeCell } from '../threads/cells.ts';
import type { Fold } from './fold.ts';
import { batchOf, divide, type Place, stepped, upTo } from './nest.ts';
import { FoldWriter, type Outputs } from './outputs.ts';
import { type GroupPlan, packOf, pitchOf, type Span, threadsOf } from './plans.ts';
import type { Side } from './sharing.ts';
import { walkSteps } from './steps.ts';

/** A block's rows or its columns: its lines. */
class Lines {
  /** The first line that is this block's to finish. */
  readonly #own: Value;
  readonly #first: Value;
  readonly #pack: number;
  readonly #pitch: number;
  readonly #arrays: readonly Value[];
  /** What this thread stages: a pack of lines at one step of the tile. */
  readonly #shares: readonly { step: Value; position: Value; lines: ((step: Value) => Value[])[] }[];

  constructor(
    writer: FoldWriter,
    readonly side: Side,
    readonly span: Span,
    plan: GroupPlan,
    axis: Axis,
    batch: Place,
    /** This thread's place among those along the lines. */
    readonly place: Value,
    readonly b: Builder = writer.b,
  ) {
    const { index, extent } = side.dimension!;
    const size = span.threads * span.outputs;
    const [pack, pitch] = [packOf(side, span), pitchOf(side, span)];
    [this.#pack, this.#pitch] = [pack, pitch];
    this.#own = b.op('mul', b.convert('i32', b.ask(`group${axis}`, 'u32')), i32(size));
    this.#first = b.op('min', this.#own, b.op('sub', b.convert('i32', extent), i32(size)));
    this.#arrays = side.operands.map((operand) =>
      newCells(b, 'shared', scalarTypeOf(operand), int(2 * plan.depth * pitch), 'tile'),
    );

    const thread = b.convert('i32', b.ask('thread0', 'u32'));
    const packs = size / pack;
    const across = side.runsAlongSteps ? plan.depth : packs;
    const [slow, fast] = divide(b, thread, across);
    this.#shares = upTo((plan.depth * packs) / threadsOf(plan)).map((turn) => {
      const further = b.op('add', slow, i32((turn * threadsOf(plan)) / across));
      const [step, number] = side.runsAlongSteps ? [fast, further] : [further, fast];
      const [group, owner] = divide(b, number, span.threads);
      const first = stepped(b, b.op('add', this.#first, owner), pack * span.threads, group);
      const lines = upTo(pack).map((at) =>
        writer.operandsAt(side, [...batch, [index, b.op('add', first, i32(at * span.threads))]]),
      );
      return { step, position: b.op('mul', number, i32(pack)), lines };
    });
  }

  /** The index of one of this thread's lines. */
  at(output: Value): readonly [index: Value, value: Value] {
    const { b } = this;
    return [this.side.dimension!.index, stepped(b, b.op('add', this.#first, this.place), this.span.threads, output)];
  }

  nearestOwn(output: Value): readonly [index: Value, value: Value] {
    const [index, value] = this.at(output);
    return [index, this.b.op('max', value, this.#own)];
  }

  owns(output: Value): Value {
    return this.b.op('le', this.#own, this.at(output)[1]);
  }

  fetch(first: Value): Value[] {
    return this.#shares.flatMap(({ step, lines }) =>
      lines.flatMap((operands) => operands(this.b.op('add', first, step))),
    );
  }

  /** Takes what it fetched from the front of the list. */
  put(layer: Value, values: Value[]): void {
    const { b } = this;
    for (const { step, position, lines } of this.#shares) {
      const first = stepped(b, stepped(b, position, this.#pitch, step), this.#pitch, layer);
      for (const at of lines.keys())
        for (const array of this.#arrays) storeCell(b, array, b.op('add', first, i32(at)), values.shift()!);
    }
  }

  /** The operands of each of this thread's lines. */
  read(layer: Value): Value[][] {
    const { b, span, side } = this;
    const pack = this.#pack;
    const first = stepped(b, b.op('mul', this.place, i32(pack)), this.#pitch, layer);
    return upTo(span.outputs).map((output) => {
      const position = b.op('add', first, i32((output - (output % pack)) * span.threads + (output % pack)));
      return this.#arrays.map((array, at) => loadCell(b, array, position, scalarTypeOf(side.operands[at])));
    });
  }
}

/** Finishes the first row of outputs and moves the others up, over and over, so that the epilogue has few copies. */
function finishRows(writer: FoldWriter, outputs: Outputs, [rows, columns]: readonly Lines[], batch: Place): void {
  const { b } = writer;
  const width = columns.span.outputs;
  b.for(i32(0), i32(rows.span.outputs), (row) => {
    for (const column of upTo(width))
      b.if(b.op('and', rows.owns(row), columns.owns(i32(column))), () =>
        writer.finish([...batch, rows.at(row), columns.at(i32(column))], outputs.get(column)),
      );
    for (const output of upTo((rows.span.outputs - 1) * width)) outputs.set(output, outputs.get(output + width));
  });
}

/** The code of one thread. Columns lie along x, rows along y and batches along z. */
export function writeGroupProduct(b: Builder, fold: Fold, plan: GroupPlan): Body {
  return b.body(() => {
    const writer = new FoldWriter(b, fold);
    const batch = batchOf(
      b,
      fold.nest,
      fold.sides.map(({ dimension }) => dimension),
    );
    // Four neighbouring threads form a square, so that each pair of them reads the same operands.
    const [pair, odd] = divide(b, b.convert('i32', b.ask('thread0', 'u32')), 2);
    const [rowPair, place] = divide(b, pair, plan.columns.threads);
    const rows = new Lines(writer, fold.sides[0], plan.rows, plan, 1, batch, stepped(b, odd, 2, rowPair));
    const columns = new Lines(writer, fold.sides[1], plan.columns, plan, 0, batch, place);

    const cells = upTo(plan.rows.outputs).flatMap((row) => upTo(plan.columns.outputs).map((column) => [row, column]));
    const places = cells.map(([row, column]): Place => [...batch, rows.at(i32(row)), columns.at(i32(column))]);
    const outputs = writer.outputs(places);
    // Another block may be writing what its outputs start from, so their stand-ins here start like one of this block's.
    cells.forEach(([row, column], output) =>
      outputs.set(output, writer.firstValues([...batch, rows.nearestOwn(i32(row)), columns.nearestOwn(i32(column))])),
    );
    walkSteps(b, fold, outputs, {
      ...plan,
      fetch: (first) => [...rows.fetch(first), ...columns.fetch(first)],
      put(layer, share): void {
        const values = [...share];
        for (const lines of [rows, columns]) lines.put(layer, values);
      },
      read(layer) {
        const [ofRows, ofColumns] = [rows.read(layer), columns.read(layer)];
        return (output) => [...ofRows[cells[output][0]], ...ofColumns[cells[output][1]]];
      },
    });
    finishRows(writer, outputs, [rows, columns], batch);
  });
}
