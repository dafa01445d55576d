// The accumulators of a loop's reductions as one thread holds them, and how a work-group folds them into one.
import type { Builder, OpenBody } from '../../ir/builder.ts';
import type { Reduction, Value } from '../../ir/nodes.ts';
import type { Rewriter } from '../../ir/rewriter.ts';
import { isWide, type ScalarType } from '../../ir/types.ts';
import { i32, int, numberOf, scalarTypeOf, u32 } from '../../ir/values.ts';
import { combineLimbs } from '../bigints/accumulators.ts';
import { loadCell, newCells, storeCell } from '../threads/cells.ts';
import { strideThrough, type WorkGroup } from '../threads/work-group.ts';
import { combine } from './combine.ts';

/** One value, or one array, for each local of the accumulators. */
type Row = readonly Value[];

/** Without shuffles, so many threads each fold a share of the group's results first. */
const FOLDERS = 16;

function shuffled(b: Builder, value: Value, mask: number): Value {
  const type: ScalarType = scalarTypeOf(value);
  if (type === 'bool') return b.op('ne', b.shuffle(b.select(value, u32(1), u32(0)), mask), u32(0));
  if (type === 'f32' || type === 'f64')
    return b.bitcast(type, shuffled(b, b.bitcast(type === 'f32' ? 'u32' : 'u64', value), mask));
  const half = (bits: Value): Value => b.shuffle(b.convert('u32', bits), mask);
  if (!isWide(type)) return b.convert(type, half(value));
  const high = b.convert('u64', half(b.op('shr', value, i32(32))));
  return b.convert(type, b.op('or', b.op('shl', high, i32(32)), b.convert('u64', half(value))));
}

/** Shared rows for folding, which all the reductions of a kernel use in turn. They are made where this is. */
export class SharedRows {
  readonly #home: OpenBody;
  readonly #columns = new Map<string, Value>();

  constructor(readonly b: Builder) {
    this.#home = b.current;
  }

  rows(purpose: string, model: Row, count: number): Row {
    const { b } = this;
    return model.map((value, column) => {
      const key = `${purpose} ${column} ${value.type}`;
      if (!this.#columns.has(key))
        this.#columns.set(
          key,
          b.within(this.#home, () => newCells(b, 'shared', scalarTypeOf(value), int(count), purpose)),
        );
      return this.#columns.get(key)!;
    });
  }
}

export class Accumulators {
  readonly b: Builder;
  readonly reductions: readonly Reduction[];
  readonly #identity: Row;

  /** To be made once the writer has copied the accumulators, and while they still hold their identities. */
  constructor(writer: Rewriter, originals: readonly Reduction[]) {
    this.b = writer.b;
    this.reductions = writer.reductions(originals);
    this.#identity = this.#held();
  }

  reset(): void {
    this.#hold(this.#identity);
  }

  write(columns: Row, index: Value): void {
    this.#held().forEach((value, column) => storeCell(this.b, columns[column], index, value));
  }

  /** Folds in the rows `first, first + step, ...` below `count`. */
  foldRows(columns: Row, first: Value, step: Value, count: Value): void {
    strideThrough(this.b, first, step, count, (index) => this.#foldIn(this.#read(columns, index)));
  }

  /**
   * Leaves the group's total with every thread, folded in a fixed order. All threads finish from the same partial
   * results, so they agree even where an operator has to choose between equals.
   */
  foldGroup({ thread, size, maxSize, lanes }: WorkGroup, shared: SharedRows = new SharedRows(this.b)): void {
    if (maxSize === 1) return;
    const { b } = this;
    const laneBits = i32(Math.log2(lanes));
    const count = lanes > 1 ? b.op('shr', size, laneBits) : b.op('min', size, i32(FOLDERS));
    const partials = shared.rows(
      'partial results',
      this.#identity,
      numberOf(count) ?? (lanes > 1 ? maxSize / lanes : FOLDERS),
    );
    if (lanes > 1) {
      b.phase(() => {
        for (let mask = lanes / 2; mask >= 1; mask /= 2)
          this.#foldIn(this.#held().map((value) => shuffled(b, value, mask)));
        const isFirstLane = b.op('eq', b.op('and', thread, i32(lanes - 1)), i32(0));
        b.if(isFirstLane, () => this.write(partials, b.op('shr', thread, laneBits)));
      });
    } else {
      const all = shared.rows('results', this.#identity, maxSize);
      b.phase(() => this.write(all, thread));
      b.phase(() =>
        b.if(b.op('lt', thread, count), () => {
          this.foldRows(all, b.op('add', thread, count), count, size);
          this.write(partials, thread);
        }),
      );
    }
    this.#hold(this.#read(partials, i32(0)));
    b.for(i32(1), count, (index) => this.#foldIn(this.#read(partials, index)));
  }

  /**
   * The same for each team of `size` threads, a power of two, which are neighbours or lie `spacing` apart. Partners
   * fold in the same order, so they agree even where an operator has to choose between equals.
   */
  foldTeam({ thread, size, maxSize, lanes }: WorkGroup, shared: SharedRows, spacing?: Value): void {
    const { b } = this;
    const meet = (mask: Value, theirs: Row): void => {
      const [isFirst, own] = [b.op('eq', b.op('and', thread, mask), i32(0)), this.#held()];
      const pick = (first: Row, second: Row): Row => first.map((value, at) => b.select(isFirst, value, second[at]));
      this.#hold(pick(own, theirs));
      this.#foldIn(pick(theirs, own));
    };
    const shuffling = spacing ? 1 : lanes;
    for (let mask = 1; mask < shuffling; mask *= 2) {
      const theirs = (): Row => this.#held().map((value) => shuffled(b, value, mask));
      b.if(b.op('lt', i32(mask), size), () => meet(i32(mask), theirs()));
    }
    const all = shared.rows('results', this.#identity, maxSize);
    const gap = b.declare('i32', 'gap', spacing ?? i32(lanes));
    b.labelled('loop', (done) => {
      const mask = b.get(gap);
      b.breakIf(b.op('le', b.op('mul', size, spacing ?? i32(1)), mask), done);
      b.phase(() => this.write(all, thread));
      meet(mask, this.#read(all, b.op('xor', thread, mask)));
      b.set(gap, b.op('add', mask, mask));
    });
  }

  #held(): Row {
    return this.reductions.flatMap(({ accumulator }) => accumulator.map((local) => this.b.get(local)));
  }

  #hold(row: Row): void {
    this.reductions.flatMap(({ accumulator }) => accumulator).forEach((local, at) => this.b.set(local, row[at]));
  }

  #read(columns: Row, index: Value): Row {
    return this.#identity.map((model, column) => loadCell(this.b, columns[column], index, scalarTypeOf(model)));
  }

  #foldIn(other: Row): void {
    const rows = [this.#held(), other, this.#identity].map((row) => [...row]);
    this.#hold(
      this.reductions.flatMap(({ operator, accumulator }) => {
        const [x, y, identity] = rows.map((row) => row.splice(0, accumulator.length));
        // No number is held as a u64.
        if (x[0].type === 'u64') return combineLimbs(this.b, operator, x, y, identity);
        return [combine(this.b, operator, x[0], y[0], identity[0])];
      }),
    );
  }
}
