// The shapes of tiles on a processor, and how the host cuts a grid into their blocks.
import type { Builder } from '../../ir/builder.ts';
import type { Value } from '../../ir/nodes.ts';
import { int } from '../../ir/values.ts';
import type { PassContext } from '../pass.ts';
import type { Target } from '../target.ts';
import { sizeOf } from './dependence.ts';
import type { Fold } from './fold.ts';
import { cover, type Form, isBetween, stepsOf, type Tiling } from './forms.ts';
import { bytesOf } from './plans.ts';
import { writeTaskProduct } from './task-product.ts';

/** A block's extent along its rows or its columns. */
export interface Cut {
  /** In a strip, and so in the tile that registers hold. */
  readonly lines: number;
  /** The most in a block. */
  readonly strips: number;
}

export interface TaskPlan {
  readonly rows: Cut;
  readonly columns: Cut;
  /** The steps that are packed at a time: a power of two. */
  readonly depth: number;
}

/** A strip of columns should stay in the first cache while all the rows pass, and a block in the second. */
const STRIP_BYTES = 8 * 1024;
const BLOCK_BYTES = 384 * 1024;
/** The share of the vector registers that accumulators take. The rest hold operands. */
const REGISTER_SHARE = 3 / 4;
/** The most instructions that the copies of a core may come to. */
const CODE_BUDGET = 256;
/** With fewer steps, packing costs more than it saves. */
const MIN_STEPS = 8;
/** Fewer steps of outputs than this are not worth handing to another core. */
const TASK_GRAIN = 2 ** 19;
const TASKS_PER_CORE = 4;

function taskPlan({ accumulators, sides, core }: Fold, target: Target): TaskPlan | undefined {
  const { vectorBytes, vectorRegisters } = target;
  if (!vectorBytes || !vectorRegisters) return undefined;
  const held = bytesOf(accumulators);
  const [ofRow, ofColumn] = sides.map(({ operands }) => bytesOf(operands));
  const width = (held === 4 ? 2 : 1) * (vectorBytes / 4);
  const fitting = (REGISTER_SHARE * vectorRegisters * vectorBytes) / (held * width);
  const height = Math.max(Math.floor(Math.min(fitting, CODE_BUDGET / sizeOf(core))), 2);
  const depth = Math.max(2 ** Math.floor(Math.log2(STRIP_BYTES / (width * ofColumn))), MIN_STEPS);
  // The largest square block: side² × held + side × packed = room.
  const [packed, room] = [depth * (ofRow + ofColumn), Math.min(BLOCK_BYTES, (target.sharedMemory * 3) / 4)];
  const side = (Math.sqrt(packed * packed + 4 * held * room) - packed) / (2 * held);
  const [rows, columns] = [height, width].map((lines) => ({ lines, strips: Math.floor(side / lines) }));
  return rows.strips > 0 && columns.strips > 0 ? { rows, columns, depth } : undefined;
}

export function taskForms(b: Builder, fold: Fold, { target }: PassContext): Tiling | undefined {
  const plan = taskPlan(fold, target);
  if (!plan) return undefined;
  const [rows, columns] = fold.sides.map(({ dimension }) => dimension!);
  const { groups, fits } = cover(b, fold.nest, target, [columns, plan.columns.lines], [rows, plan.rows.lines]);
  const [columnStrips, rowStrips, batches] = groups;
  const steps = stepsOf(b, fold);
  const work = fold.nest.dimensions.reduce((all, { extent }) => b.op('mul', all, extent), steps);
  const wanted = b.op(
    'min',
    b.op('divCeil', work, int(TASK_GRAIN)),
    int(target.computeUnits > 1 ? TASKS_PER_CORE * target.computeUnits : 1),
  );

  /** Into blocks of nearly equal size, of which there are enough to make the tasks that are wanted. */
  function cut(strips: Value, { strips: most }: Cut, tasks: Value): { each: Value; blocks: Value } {
    const count = b.op('max', b.op('divCeil', strips, int(most)), b.op('divCeil', wanted, tasks));
    const each = b.op('divCeil', strips, count);
    return { each, blocks: b.op('divCeil', strips, each) };
  }
  const down = cut(rowStrips, plan.rows, b.op('mul', batches, b.op('divCeil', columnStrips, int(plan.columns.strips))));
  const across = cut(columnStrips, plan.columns, b.op('mul', batches, down.blocks));
  const [height, width] = [plan.rows, plan.columns].map(({ lines, strips }) => lines * strips);
  const form: Form = {
    suits: b.op('and', fits, isBetween(b, MIN_STEPS, steps)),
    shape: [across.blocks, down.blocks, batches, int(1), int(1), int(1)],
    grid: `a task for each block of up to ${height} × ${width}`,
    applied: `tiles a fold: packs ${plan.depth} steps at a time, and keeps ${plan.rows.lines} × ${plan.columns.lines} outputs in vector registers`,
    write: () =>
      writeTaskProduct(b, fold, plan, [
        [rowStrips, down.each],
        [columnStrips, across.each],
      ]),
  };
  return {
    forms: [form],
    prechecks: fold.prechecks,
    needs: `${plan.rows.lines} × ${plan.columns.lines} iterations of ${MIN_STEPS} steps`,
  };
}
