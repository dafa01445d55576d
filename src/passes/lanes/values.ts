// The values and accesses of a loop whose iterations are lanes. What is uniform stays a scalar. Of an integer with a
// stride, the first lane's is computed as a scalar too, which is all that an access needs.
import type { LaneShapes } from '../../analysis/lanes.ts';
import { UsualStrides } from '../../analysis/usual-strides.ts';
import { lanesOf } from '../../ir/lanes.ts';
import type { For, Load, Operation, Statement, Store, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { constant, i32, isConstant, scalarTypeOf, TRUE } from '../../ir/values.ts';
import { definedIn, memoized } from '../../ir/walk.ts';
import type { VectorAccess, VectorBuilder } from './builder.ts';
import { oneByOne } from './one-by-one.ts';
import { vectorOperation } from './operators.ts';
import { type Row, STRIP, Strip } from './rows.ts';

export class VectorWriter extends Rewriter {
  declare readonly b: VectorBuilder;
  /** The lanes that are at work. Wherever memory is touched or a scalar computed, there is at least one. */
  protected mask: Value = TRUE;
  readonly #usual: UsualStrides;
  readonly #firsts = new Map<Value, Value>();
  /** The accesses that go to a strip instead. */
  readonly #diverted = new Map<Statement, VectorAccess>();

  constructor(
    b: VectorBuilder,
    readonly shapes: LaneShapes,
    readonly lanes: number,
  ) {
    super(b);
    this.#usual = new UsualStrides(shapes);
  }

  override statement(statement: Statement): Value | void {
    const { b, shapes } = this;
    switch (statement.kind) {
      case 'operation':
        return this.#operation(statement);
      case 'declare': {
        const { local } = statement;
        if (!shapes.varies(local)) return super.statement(statement);
        return void this.locals.set(local, b.declareVector(local.type, local.name, this.lanes));
      }
      case 'set': {
        const [local, value] = [this.local(statement.local), this.value(statement.value)];
        return b.set(local, shapes.spares(statement) ? b.select(this.mask, value, b.get(local)) : value);
      }
      case 'load':
        return this.#load(statement);
      case 'store':
        return this.#store(statement);
      case 'atomic':
        return oneByOne(this, this.mask, [statement], [statement]);
      default:
        return super.statement(statement);
    }
  }

  /** What the first lane has, or would have if it were at work, of a value with a stride. */
  protected first(value: Value): Value {
    return this.#firsts.get(value) ?? this.value(value);
  }

  protected setFirst(value: Value, first: Value): void {
    this.#firsts.set(value, first);
    this.values.set(value, this.b.ramp(first, this.shapes.strideOf(value)!, this.lanes));
  }

  /** Writes a uniform loop that no lane leaves. */
  protected inStrips(loop: For, rows: readonly Row[]): void {
    const { b, lanes } = this;
    const [start, end] = [this.value(loop.start), this.value(loop.end)];
    const inside = definedIn(loop.body);
    const atStart = memoized((value): Value => {
      if (value.kind === 'operation' && inside.has(value))
        return vectorOperation(b, value, value.args.map(atStart), TRUE);
      return value === loop.index ? start : this.value(value);
    });
    b.if(b.op('lt', start, end), () => {
      const strips = rows.map(
        (row) => new Strip(b, row, lanes, { ...this.access(row[0]), index: atStart(row[0].index) }),
      );
      // The rounds reach different elements, so their number fits.
      const count = b.op('sub', end, start);
      const last = b.op('shr', b.op('sub', count, i32(1)), i32(Math.log2(STRIP)));
      b.for(i32(0), b.op('add', last, i32(1)), (number) => {
        const offset = b.op('mul', number, i32(STRIP));
        const rounds = b.op('min', b.op('sub', count, offset), i32(STRIP));
        for (const strip of strips) if (strip.row[0].kind === 'load') strip.copy('in', offset, rounds);
        b.for(i32(0), rounds, (round) => {
          this.values.set(loop.index, b.op('add', b.op('add', start, offset), round));
          for (const strip of strips)
            for (const access of strip.row) this.#diverted.set(access, { ...strip.at(round), lanes, stride: 1 });
          this.inline(loop.body);
        });
        for (const strip of strips)
          if (strip.row.some(({ kind }) => kind === 'store')) strip.copy('out', offset, rounds);
      });
    });
  }

  #operation(operation: Operation): Value | void {
    const { b, shapes } = this;
    const { operator, type, args } = operation;
    if (shapes.strideOf(operation) === undefined) return vectorOperation(b, operation, this.all(args), this.mask);
    const firsts = args.map((arg) => this.first(arg));
    if (args.every((arg) => shapes.isUniform(arg))) return b.operation(operator, type, firsts);
    if (isConstant(this.mask, true) || operator === 'shl' || operator === 'convert' || operator === 'bitcast')
      return this.setFirst(operation, b.operation(operator, type, firsts));
    // Nothing keeps an idle first lane from overflowing.
    const wrapped = b.op(operator, ...firsts.map((first) => b.convert('u32', first)));
    return this.setFirst(operation, b.convert(type, wrapped));
  }

  #place({ array, element, index }: Load | Store, stride: number | undefined): VectorAccess {
    // An idle first lane may stand just before the array.
    const start = stride === undefined ? this.value(index) : this.b.convert('i32', this.first(index));
    return { array: this.value(array), element, index: start, lanes: this.lanes, stride: stride ?? 0 };
  }

  #load(load: Load): Value | void {
    const { b, mask } = this;
    const stride = this.shapes.strideOf(load.index);
    if (this.#diverted.has(load)) return b.loadLanes(this.#diverted.get(load)!);
    if (stride === 0 || !lanesOf(this.value(load.index))) return super.statement(load);
    if (stride === 1 || (stride && isConstant(mask, true))) return b.loadLanes(this.#place(load, stride), mask);
    const usual = this.#usual.of(load.index);
    if (stride !== undefined || usual === undefined) return this.#gather(load);
    const loaded = b.declareVector(load.type, 'loaded', this.lanes);
    this.#guessing(
      load,
      usual,
      (access) => b.set(loaded, usual === 0 ? b.load(access) : b.loadLanes(access, mask)),
      () => b.set(loaded, this.#gather(load)),
    );
    return b.get(loaded);
  }

  #gather(load: Load): Value {
    // Some lane is in bounds, so the array has a first element for the idle ones to read.
    const index = this.b.select(this.mask, this.value(load.index), constant(scalarTypeOf(load.index), 0));
    return this.b.loadLanes({ ...this.#place(load, undefined), index });
  }

  #store(store: Store): void {
    const { b, mask } = this;
    const [value, stride] = [this.value(store.value), this.shapes.strideOf(store.index)];
    const isVector = lanesOf(this.value(store.index));
    if (this.#diverted.has(store)) return b.storeLanes(this.#diverted.get(store)!, value);
    if (!isVector && !lanesOf(value)) return void super.statement(store);
    const write = (access: VectorAccess = this.#place(store, stride || undefined)): void =>
      b.storeLanes(access, value, mask);
    return isVector && stride === undefined && this.#usual.of(store.index) === 1
      ? this.#guessing(store, 1, write, write)
      : write();
  }

  /** Tests whether the lanes at work have indices with this stride. */
  #guessing(access: Load | Store, stride: number, right: (access: VectorAccess) => void, wrong: () => void): void {
    const { b } = this;
    const place = this.#place(access, undefined);
    const first = b.op('firstLane', place.index);
    const strays = b.op('and', this.mask, b.op('ne', place.index, b.ramp(first, stride, this.lanes)));
    b.if(b.any(strays), wrong, () => right({ ...place, index: first, stride }));
  }
}
