// What the formats have in common: tensors as they lie in a file.
import type { TypedArray } from '../../language/arrays.ts';
import type { DType } from '../dtypes.ts';

/** A tensor whose elements are fetched when their turn comes, so that the host holds one at a time. */
export interface StoredTensor {
  readonly dtype: DType;
  readonly shape: readonly number[];
  /** Row-major. Those of `f16` and `bf16` are bits. */
  readonly elements: () => TypedArray;
}

/** Node reads and writes less than 2 GiB at a time. This is a whole number of any elements. */
export const PIECE_BYTES = 2 ** 28;

const LONGEST_QUOTE = 200;

/** Text from a file or a user, fit for a message. */
export const quote = (text: string): string =>
  JSON.stringify(text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text);
