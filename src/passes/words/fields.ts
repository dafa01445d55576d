// An element as a field of bits in the unit of memory that holds it. Units are little-endian.
import type { Builder } from '../../ir/builder.ts';
import type { Access, AtomicOperator, Value } from '../../ir/nodes.ts';
import { type Element, ELEMENT_BYTES, isFloat, isSigned, registerType, type ScalarType } from '../../ir/types.ts';
import { constant, i32, scalarTypeOf, u32 } from '../../ir/values.ts';

function bitsType(element: Element): 'u32' | 'u64' {
  return ELEMENT_BYTES[element] === 8 ? 'u64' : 'u32';
}

/** The same bits as another type of that width. */
export function recast(b: Builder, type: ScalarType, value: Value): Value {
  return isFloat(type) || isFloat(value.type) ? b.bitcast(type, value) : b.convert(type, value);
}

export class Field {
  /** The unit that holds it. */
  readonly cell: Access;
  readonly #element: Element;
  readonly #type: 'u32' | 'u64';
  readonly #shift: Value;
  readonly #ones: Value;

  constructor(
    readonly b: Builder,
    { array, element, index }: Access,
    unit: Element,
  ) {
    const bytes = ELEMENT_BYTES[element];
    const perUnit = ELEMENT_BYTES[unit] / bytes;
    // Unsigned, so that the misalignment cannot make it overflow.
    const counter = bitsType(index.type as Element);
    let position = b.convert(counter, index);
    if (unit === 'word') {
      const before = b.op('and', b.operation('misalignment', 'u32', [array]), u32(3));
      const skipped = b.op('shr', before, i32(Math.log2(bytes)));
      position = b.op('add', position, b.convert(counter, skipped));
    }
    const cell = b.convert(scalarTypeOf(index), b.op('shr', position, i32(Math.log2(perUnit))));
    this.cell = { array, element: unit, index: cell };
    this.#element = element;
    this.#type = bitsType(unit);
    this.#shift = b.op('shl', b.op('and', b.convert('i32', position), i32(perUnit - 1)), i32(Math.log2(8 * bytes)));
    this.#ones = constant(this.#type, 2n ** BigInt(8 * bytes) - 1n);
  }

  /** The unit's bits, with the element's set. */
  get mask(): Value {
    return this.b.op('shl', this.#ones, this.#shift);
  }

  /** The unit's bits, with the value in the element's and zeros elsewhere. */
  place(value: Value): Value {
    const { b } = this;
    const bits = b.convert(this.#type, recast(b, bitsType(this.#element), value));
    return b.op('shl', b.op('and', bits, this.#ones), this.#shift);
  }

  insert(unit: Value, value: Value): Value {
    const { b } = this;
    return b.op('or', b.op('and', unit, b.op('not', this.mask)), this.place(value));
  }

  extract(unit: Value): Value {
    const { b } = this;
    const element = this.#element;
    const bits = b.convert(bitsType(element), b.op('and', b.op('shr', unit, this.#shift), this.#ones));
    const spare = i32(Math.max(32 - 8 * ELEMENT_BYTES[element], 0));
    if (!isSigned(element)) return recast(b, registerType(element), bits);
    return b.op('shr', b.convert(registerType(element), b.op('shl', bits, spare)), spare);
  }

  /** What an atomic of that operator leaves in the element. */
  #combine(operator: Exclude<AtomicOperator, 'compareExchange'>, old: Value, operand: Value): Value {
    const { b } = this;
    if (operator === 'exchange') return operand;
    if (isFloat(old.type) || operator === 'min' || operator === 'max') return b.op(operator, old, operand);
    const type = bitsType(this.#element);
    return b.op(operator, b.convert(type, old), b.convert(type, operand));
  }

  /** Changes the element indivisibly, and gives its old value. */
  update(operator: AtomicOperator, [x, y]: readonly Value[]): Value {
    const { b, cell, mask } = this;
    const seen = b.declare(this.#type, 'unit', b.load(cell));
    b.labelled('loop', (done) => {
      // The load is only a guess: whether an expected value is there is for the exchange to say.
      const compares = operator === 'compareExchange';
      const expected = compares ? this.insert(b.get(seen), x) : b.get(seen);
      const value = compares ? y : this.#combine(operator, this.extract(expected), x);
      const found = b.atomic('compareExchange', cell, expected, this.insert(expected, value));
      b.set(seen, found);
      b.breakIf(b.op('eq', found, expected), done);
      if (compares) b.breakIf(b.op('ne', b.op('and', found, mask), this.place(x)), done);
    });
    return this.extract(b.get(seen));
  }
}
