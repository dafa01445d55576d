// Every operator is pure and total, so passes may move, share and drop it. `evaluate.ts` defines what each means.

/** Functions that devices get from the math library. */
export const LIBRARY_FUNCTIONS = [
  'sin',
  'cos',
  'tan',
  'asin',
  'acos',
  'atan',
  'atan2',
  'sinh',
  'cosh',
  'tanh',
  'asinh',
  'acosh',
  'atanh',
  'exp',
  'expm1',
  'log',
  'log2',
  'log10',
  'log1p',
  'pow',
  'cbrt',
  'hypot',
] as const;

export type LibraryFunction = (typeof LIBRARY_FUNCTIONS)[number];

/** Of `int`s. */
export const DIVISIONS = ['rem', 'divFloor', 'divCeil', 'divTrunc'] as const;

export type Comparison = 'lt' | 'le' | 'eq' | 'ne';

/** What every emitter implements, on machine types. */
type MachineOperator =
  | Comparison
  | 'add'
  | 'sub'
  | 'mul'
  | 'neg'
  | 'abs'
  /** On machine integers these truncate, and passes use them only where the divisor is proven not to be zero. */
  | 'div'
  | 'rem'
  /** JavaScript's on floats, where a pass expands them unless the target has them. */
  | 'min'
  | 'max'
  | 'sqrt'
  | 'fma'
  | 'copySign'
  | 'floor'
  | 'ceil'
  | 'trunc'
  | 'roundEven'
  /** Bitwise on integers, logical on `bool`. */
  | 'and'
  | 'or'
  | 'xor'
  | 'not'
  /** The count is an i32 below the type's width (for `big`, any `big`). `shr` keeps the sign of signed types. */
  | 'shl'
  | 'shr'
  /** Leading zeros of a u32, and the upper half of an unsigned product. */
  | 'clz'
  | 'mulHigh'
  | 'select'
  /** Keeps the low bits between integers. From a float to an integer the value must fit. */
  | 'convert'
  | 'bitcast'
  /** A global array's address modulo 8, as a u32. */
  | 'misalignment';

/** A GPU's quick f32 instructions, which are not correctly rounded. */
type ApproximateOperator =
  | 'approxDiv'
  | 'approxSqrt'
  | 'approxRsqrt'
  | 'approxExp2'
  | 'approxLog2'
  | 'approxSin'
  | 'approxCos';

/** Gone from device code before it is emitted. */
type AbstractOperator =
  | LibraryFunction
  /** `a * b + c`, fused or not, whichever is quicker. */
  | 'multiplyAdd'
  /** JavaScript's ToInt32. */
  | 'wrap'
  /** `Math.floor(a / b)` and its kin, on `int`. */
  | 'divFloor'
  | 'divCeil'
  | 'divTrunc'
  /** `0 <= index < length`. */
  | 'inBounds'
  /** Of a `big` and a constant `int` width. */
  | 'asIntN'
  | 'asUintN'
  /** Whether two arrays share no byte. Host only. */
  | 'disjoint'
  /** The argument of a slope and the derivative of its result, each with the slope's number. Gone as lowering ends. */
  | 'seed'
  | 'tangent';

/** Of vector code, which `lanes.ts` describes. */
type LaneOperator =
  /** The vector of the i32s 0, 1, 2, ... */
  | 'laneNumbers'
  /** The lanes of the lower or upper halves of two vectors, in turns. */
  | 'zipLow'
  | 'zipHigh'
  /** Whether a mask has any lane set. */
  | 'anyLane'
  /** How many it has, an i32. */
  | 'countLanes'
  /** What a vector's first lane holds. */
  | 'firstLane';

export type Operator = MachineOperator | ApproximateOperator | AbstractOperator | LaneOperator;

export function isLibraryFunction(operator: Operator): operator is LibraryFunction {
  return (LIBRARY_FUNCTIONS as readonly Operator[]).includes(operator);
}

export function isComparison(operator: Operator): operator is Comparison {
  return operator === 'lt' || operator === 'le' || operator === 'eq' || operator === 'ne';
}
