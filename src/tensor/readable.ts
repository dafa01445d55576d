// The part of a tensor that gives its elements to the host, as values or as text.
import type { TypedArray } from '../language/arrays.ts';
import { checkDType, type DType } from './dtypes.ts';
import { evaluate } from './evaluate.ts';
import { expressionOf, Handle } from './handle.ts';
import { decodeElements, download, type Element, nest, requireNestable } from './host-data.ts';
import { cast } from './ops/elementwise.ts';
import { printTensor, titleOf } from './print.ts';
import { sample } from './sample.ts';
import { showShape } from './shapes.ts';

type ArrayOf = {
  f32: Float32Array;
  f64: Float64Array;
  f16: Float32Array;
  bf16: Float32Array;
  i8: Int8Array;
  u8: Uint8Array;
  i16: Int16Array;
  u16: Uint16Array;
  i32: Int32Array;
  u32: Uint32Array;
  i64: BigInt64Array;
  u64: BigUint64Array;
  bool: Uint8Array;
};

export abstract class ReadableHandle extends Handle {
  /** Its one element. */
  item(): number {
    if (this.length !== 1)
      throw new RangeError(`item() needs one element, not the shape ${showShape(this.shape)}. Use data().`);
    const [element] = this.data();
    if (typeof element === 'bigint' && !Number.isSafeInteger(Number(element)))
      throw new RangeError(`${element} does not fit a number. Use data().`);
    return Number(element);
  }

  /** A copy of its elements in row-major order. Those of `f16` and `bf16` come as a Float32Array. */
  data(): TypedArray;
  data<As extends DType>(dtype: As): ArrayOf[As];
  data(dtype: DType = this.dtype): TypedArray {
    const converted = cast(expressionOf(this), checkDType(dtype)).retain();
    try {
      return decodeElements(download(converted), dtype);
    } finally {
      converted.release();
    }
  }

  /** The same, with the event loop free while the device works. */
  async dataAsync(): Promise<TypedArray> {
    const value = expressionOf(this).retain();
    try {
      evaluate([value]);
      return decodeElements(await value.storage!.array.readAsync(), value.dtype);
    } finally {
      value.release();
    }
  }

  /** Its elements as nested arrays. */
  toArray(): unknown {
    requireNestable(this.shape, 'Use data().');
    const elements: Element[] = Array.from<Element>(this.data());
    return nest(this.dtype === 'bool' ? elements.map(Boolean) : elements, this.shape);
  }

  /** Its type and its elements, or only the edges if they are many. */
  override toString(): string {
    return this.isDisposed
      ? `${titleOf(this)}, disposed`
      : printTensor(this, (positions) => sample(expressionOf(this), positions));
  }

  /** Otherwise `loss > 1` would be false, and `loss * 2` NaN, without a word. */
  [Symbol.toPrimitive](hint: string): string {
    if (hint !== 'number') return this.toString();
    throw new TypeError('A tensor is not a number. Use item(), or methods such as mul and gt.');
  }

  /** A brief inspection, as for an error's message, computes nothing. */
  [Symbol.for('nodejs.util.inspect.custom')](
    levelsLeft: number,
    { depth }: { readonly depth?: number | null },
  ): string {
    return levelsLeft < 0 || depth === 0 ? titleOf(this) : this.toString();
  }
}
