// Reaches memory through whole words where the target cannot do otherwise: for 8- and 16-bit elements that it cannot
// load, store or update indivisibly, and for arrays of one type that the code views as several.
import type { Access, Atomic, Program, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { type Element, ELEMENT_BYTES, registerType } from '../../ir/types.ts';
import { constant, i32, scalarTypeOf, spaceOf } from '../../ir/values.ts';
import { mapDeviceCode, type PassContext } from '../pass.ts';
import type { Target } from '../target.ts';
import { Field, recast } from './fields.ts';
import { allocateAs, chooseUnits, type Units } from './units.ts';

const WORD_BITS = i32(32);

class WordWriter extends Rewriter {
  constructor(
    readonly units: Units,
    readonly target: Target,
  ) {
    super();
  }

  override statement(statement: Statement): Value | void {
    const { unitOf, rerouted } = this.units;
    if (statement.kind === 'allocate' && unitOf.has(statement))
      return allocateAs(this.b, { ...statement, length: this.value(statement.length) }, unitOf.get(statement)!);
    if (!('array' in statement) || !rerouted.has(statement)) return super.statement(statement);
    const [access, unit] = [this.access(statement), unitOf.get(statement.array)!];
    if (statement.kind === 'load') return this.#load(access, unit);
    if (statement.kind === 'store') return this.#store(access, unit, this.value(statement.value));
    return this.#atomic(statement, access, unit);
  }

  #load(access: Access, unit: Element): Value {
    const { b } = this;
    const type = registerType(access.element);
    const excess = ELEMENT_BYTES[access.element] - ELEMENT_BYTES[unit];
    if (excess === 0) return recast(b, type, b.load({ ...access, element: unit }));
    if (excess > 0) {
      const [low, high] = this.#halves(access).map((half) => b.convert('u64', b.load(half)));
      return recast(b, type, b.op('or', low, b.op('shl', high, WORD_BITS)));
    }
    const field = new Field(b, access, unit);
    return field.extract(b.load(field.cell));
  }

  #store(access: Access, unit: Element, value: Value): void {
    const { b } = this;
    const excess = ELEMENT_BYTES[access.element] - ELEMENT_BYTES[unit];
    if (excess === 0) return b.store({ ...access, element: unit }, recast(b, registerType(unit), value));
    if (excess > 0) {
      const [low, high] = this.#halves(access);
      const bits = recast(b, 'u64', value);
      b.store(low, b.convert('u32', bits));
      return b.store(high, b.convert('u32', b.op('shr', bits, WORD_BITS)));
    }
    const field = new Field(b, access, unit);
    const { cell } = field;
    const space = spaceOf(access.array);
    if (space === 'private') return b.store(cell, field.insert(b.load(cell), value));
    const element = registerType(unit);
    if (!this.target.hasAtomic('and', element, space) || !this.target.hasAtomic('or', element, space))
      return void field.update('exchange', [value]);
    // Only bits that have to change are touched, so threads that store one value never undo each other's work.
    b.atomic('and', cell, b.op('or', b.op('not', field.mask), field.place(value)));
    return void b.atomic('or', cell, field.place(value));
  }

  #atomic({ operator, args }: Atomic, access: Access, unit: Element): Value {
    const { b } = this;
    const [type, unitType] = [registerType(access.element), registerType(unit)];
    const heedsSign = operator === 'min' || operator === 'max';
    const isSameOnUnit =
      ELEMENT_BYTES[access.element] === ELEMENT_BYTES[unit] &&
      (type === unitType || (!heedsSign && type !== 'f32' && type !== 'f64'));
    if (!isSameOnUnit) return new Field(b, access, unit).update(operator, this.all(args));
    const operands = this.all(args).map((arg) => recast(b, unitType, arg));
    return recast(b, type, b.atomic(operator, { ...access, element: unit }, ...operands));
  }

  /** The low and the high word of a 64-bit element. */
  #halves({ array, index }: Access): Access[] {
    const { b } = this;
    const low = b.op('add', index, index);
    return [low, b.op('add', low, constant(scalarTypeOf(index), 1))].map((at) => ({
      array,
      element: 'u32',
      index: at,
    }));
  }
}

export function reachThroughWords(program: Program, { target }: PassContext): Program {
  return mapDeviceCode(program, (body) => {
    const units = chooseUnits(body, target);
    return units.unitOf.size === 0 ? body : new WordWriter(units, target).body(body);
  });
}
