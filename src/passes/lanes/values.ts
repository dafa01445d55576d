// The values and accesses of a loop whose iterations are lanes. What is uniform stays a scalar. Of an integer with a
// stride, the first lane's is computed as a scalar too, which is all that an access needs.
import type { LaneShapes } from '../../analysis/lanes.ts';
import { lanesOf } from '../../ir/lanes.ts';
import type { Load, Operation, Statement, Store, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { constant, isConstant, scalarTypeOf, TRUE } from '../../ir/values.ts';
import type { VectorAccess, VectorBuilder } from './builder.ts';
import { oneByOne } from './one-by-one.ts';
import { vectorOperation } from './operators.ts';

export class VectorWriter extends Rewriter {
  declare readonly b: VectorBuilder;
  /** The lanes that are at work. Wherever memory is touched or a scalar computed, there is at least one. */
  protected mask: Value = TRUE;
  readonly #firsts = new Map<Value, Value>();

  constructor(
    b: VectorBuilder,
    readonly shapes: LaneShapes,
    readonly lanes: number,
  ) {
    super(b);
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
        return oneByOne(this, this.lanes, this.mask, [statement], [statement]);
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
    if (stride === 0 || !lanesOf(this.value(load.index))) return super.statement(load);
    if (stride === 1 || isConstant(mask, true)) return b.loadLanes(this.#place(load, stride), mask);
    // Some lane is in bounds, so the array has a first element for the idle ones to read.
    const index = b.select(mask, this.value(load.index), constant(scalarTypeOf(load.index), 0));
    return b.loadLanes({ ...this.#place(load, undefined), index });
  }

  #store(store: Store): void {
    const value = this.value(store.value);
    if (!lanesOf(this.value(store.index)) && !lanesOf(value)) return void super.statement(store);
    return this.b.storeLanes(this.#place(store, this.shapes.strideOf(store.index) || undefined), value, this.mask);
  }
}
