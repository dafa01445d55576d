// A tiled fold on a processor. A task owns a block of outputs, whose accumulators wait in an array of its own. For each
// run of steps it packs the operands into strips of a few rows and of a vector or two of columns, in the order in which
// they are read. Then it folds each strip of rows with each of columns, in registers.
//
// A strip at the edge is moved back to lie within the grid, and finishes only the outputs that no other strip has.
import type { Builder } from '../../ir/builder.ts';
import type { Body, Value } from '../../ir/nodes.ts';
import { i32, int, scalarTypeOf } from '../../ir/values.ts';
import { loadCell, newCells, storeCell } from '../threads/cells.ts';
import type { Fold } from './fold.ts';
import { batchOf, divide, type Place, stepped, upTo } from './nest.ts';
import { FoldWriter } from './outputs.ts';
import type { Side } from './sharing.ts';
import type { Cut, TaskPlan } from './task-plans.ts';

/** In steps. Strips that lay a power of two apart would compete for the same lines of the cache. */
const PADDING = 1;

/** A row of a strip of rows, and a lane of a panel, which is a strip of columns. */
interface Output {
  readonly place: Place;
  /** Its accumulators. */
  load(): Value[];
  store(values: readonly Value[]): void;
}

/** A block's rows or its columns: its lines. */
class Strips {
  readonly count: Value;
  readonly #before: Value;
  readonly #last: Value;
  readonly #arrays: readonly Value[];

  /** `strips` are the host's counts: in the whole grid, and in a block. */
  constructor(
    readonly writer: FoldWriter,
    readonly side: Side,
    readonly cut: Cut,
    readonly depth: number,
    block: Value,
    strips: readonly Value[],
  ) {
    const { b } = writer;
    const [total, each] = strips.map((count) => b.convert('i32', count));
    this.#before = b.op('mul', b.convert('i32', block), each);
    this.count = b.op('min', each, b.op('sub', total, this.#before));
    this.#last = b.op('sub', b.convert('i32', side.dimension!.extent), i32(cut.lines));
    const length = int(cut.strips * cut.lines * (depth + PADDING));
    this.#arrays = side.operands.map((operand) => newCells(b, 'shared', scalarTypeOf(operand), length, 'packed'));
  }

  at(strip: Value, line: Value): readonly [index: Value, value: Value] {
    const { b } = this.writer;
    return [this.side.dimension!.index, b.op('add', b.op('min', this.#firstOwn(strip), this.#last), line)];
  }

  /** How many of its first lines belong to the strip before. */
  repeated(strip: Value): Value {
    const { b } = this.writer;
    return b.op('max', b.op('sub', this.#firstOwn(strip), this.#last), i32(0));
  }

  /** Reads memory in its own order. `across` visits the lines of a strip. */
  pack(batch: Place, first: Value, steps: Value, across: (visit: (line: Value) => void) => void): void {
    const { writer, side } = this;
    const { b } = writer;
    const fill = (strip: Value, step: Value): void =>
      across((line) => {
        const operands = writer.operandsAt(side, [...batch, this.at(strip, line)])(b.op('add', first, step));
        operands.forEach((value, at) => storeCell(b, this.#arrays[at], this.#position(strip, step, line), value));
      });
    if (side.runsAlongSteps) b.for(i32(0), this.count, (strip) => b.for(i32(0), steps, (step) => fill(strip, step)));
    else b.for(i32(0), steps, (step) => b.for(i32(0), this.count, (strip) => fill(strip, step)));
  }

  read(strip: Value, step: Value, line: Value): Value[] {
    const position = this.#position(strip, step, line);
    return this.#arrays.map((array, at) =>
      loadCell(this.writer.b, array, position, scalarTypeOf(this.side.operands[at])),
    );
  }

  #firstOwn(strip: Value): Value {
    const { b } = this.writer;
    return b.op('mul', b.op('add', this.#before, strip), i32(this.cut.lines));
  }

  #position(strip: Value, step: Value, line: Value): Value {
    const { b } = this.writer;
    return b.op('add', b.op('mul', stepped(b, step, this.depth + PADDING, strip), i32(this.cut.lines)), line);
  }
}

/** The code of one task. Columns lie along x, rows along y and batches along z. `strips` has the host's counts for both sides. */
export function writeTaskProduct(b: Builder, fold: Fold, plan: TaskPlan, strips: readonly (readonly Value[])[]): Body {
  const { depth } = plan;
  const [height, width] = [plan.rows.lines, plan.columns.lines];
  return b.body(() => {
    const writer = new FoldWriter(b, fold);
    const batch = batchOf(
      b,
      fold.nest,
      fold.sides.map(({ dimension }) => dimension),
    );
    const rows = new Strips(writer, fold.sides[0], plan.rows, depth, b.ask('group1', 'u32'), strips[0]);
    const columns = new Strips(writer, fold.sides[1], plan.columns, depth, b.ask('group0', 'u32'), strips[1]);
    const types = fold.accumulators.map(scalarTypeOf);
    const area = plan.rows.strips * height * plan.columns.strips * width;
    const sums = types.map((type) => newCells(b, 'shared', type, int(area), 'accumulators'));

    function outputAt(strip: Value, row: Value, panel: Value, lane: Value): Output {
      const tile = stepped(b, strip, plan.rows.strips, panel);
      const position = stepped(b, lane, width, stepped(b, row, height, tile));
      return {
        place: [...batch, rows.at(strip, row), columns.at(panel, lane)],
        load: () => sums.map((array, at) => loadCell(b, array, position, types[at])),
        store: (values) => sums.forEach((array, at) => storeCell(b, array, position, values[at])),
      };
    }
    function forEachRow(
      firstRow: (strip: Value) => Value,
      visit: (strip: Value, row: Value, panel: Value) => void,
    ): void {
      b.for(i32(0), rows.count, (strip) =>
        b.for(firstRow(strip), i32(height), (row) => b.for(i32(0), columns.count, (panel) => visit(strip, row, panel))),
      );
    }
    function openRow(strip: Value, row: Value, panel: Value): void {
      b.lanes(width, (lane) => {
        const { place, store } = outputAt(strip, row, panel, lane);
        store(writer.firstValues(place));
      });
    }
    /** Masks would slow the stores of every panel, for the sake of the last. */
    function finishRow(strip: Value, row: Value, panel: Value): void {
      const finish = (lane: Value): void => {
        const { place, load } = outputAt(strip, row, panel, lane);
        writer.finish(place, load());
      };
      const repeated = columns.repeated(panel);
      b.if(
        b.op('eq', repeated, i32(0)),
        () => b.lanes(width, finish),
        () => b.for(repeated, i32(width), finish),
      );
    }
    function foldTile(strip: Value, panel: Value, lane: Value, first: Value, steps: Value): void {
      const held = upTo(height).map((row) => outputAt(strip, i32(row), panel, lane));
      const outputs = writer.outputs(held.map(({ place }) => place));
      held.forEach(({ load }, row) => outputs.set(row, load()));
      b.for(i32(0), steps, (step) =>
        outputs.advance([b.op('add', first, step)], () => {
          const ofColumn = columns.read(panel, step, lane);
          return (row) => [...rows.read(strip, step, i32(row)), ...ofColumn];
        }),
      );
      held.forEach(({ store }, row) => store(outputs.get(row)));
    }

    forEachRow(() => i32(0), openRow);
    const [start, end] = [fold.start, fold.end].map((bound) => b.convert('i32', bound));
    const [rounds] = divide(b, b.op('add', b.op('sub', end, start), i32(depth - 1)), depth);
    b.for(i32(0), rounds, (round) => {
      const first = stepped(b, start, depth, round);
      const steps = b.op('min', b.op('sub', end, first), i32(depth));
      rows.pack(batch, first, steps, (visit) => b.for(i32(0), i32(height), visit));
      columns.pack(batch, first, steps, (visit) =>
        columns.side.runsAlongSteps ? b.for(i32(0), i32(width), visit) : b.lanes(width, visit),
      );
      b.for(i32(0), columns.count, (panel) =>
        b.for(i32(0), rows.count, (strip) => b.lanes(width, (lane) => foldTile(strip, panel, lane, first, steps))),
      );
    });
    forEachRow((strip) => rows.repeated(strip), finishRow);
  });
}
