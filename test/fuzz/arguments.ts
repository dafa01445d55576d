// The parameters that every generated program takes, and values for them.
import { Dice } from './dice.ts';

/** No parallel index reaches this. */
export const SIDE = 8;
/** How many elements of each output an iteration owns. */
export const SLOTS = 4;
export const INPUT_LENGTH = 16;
export const PROBE_LENGTH = 512;
export const BINS = 1024;
const CELLS = SIDE ** 3;

export const EDGES = [7, 8, 15, 16, 24, 30, 31, 32, 33, 52, 53, 63, 64]
  .flatMap((bits) => [2 ** bits - 1, 2 ** bits, 2 ** bits + 2])
  .flatMap((edge) => [edge, -edge]);
export const FRACTIONS = [0.5, -0.5, 1.5, 2.5, -2.5, 0.1, 254.5, 0.49999999999999994, -1e-300, 2 ** 31 - 0.5];

/** Parallel loops only read these. */
export const INPUTS = { ints: Int32Array, words: Uint32Array, bytes: Uint8Array, shorts: Int16Array };
export const OUTPUTS = {
  i8: Int8Array,
  u8: Uint8Array,
  clamped: Uint8ClampedArray,
  i16: Int16Array,
  u16: Uint16Array,
  i32: Int32Array,
  u32: Uint32Array,
  f32: Float32Array,
  f64: Float64Array,
};

/** Equal seeds give equal arguments. Their kinds never change, so one compilation serves them all. */
export function makeArguments(seed: number, probeLength: number = PROBE_LENGTH) {
  const dice = new Dice(seed);
  const [huge, overlapping] = [dice.chance(0.4), dice.chance(0.25)];
  const small = () => dice.below(12) - 3;
  const whole = () => (dice.chance(0.5) ? dice.pick(EDGES) : small());
  const scalar = () => (huge ? whole() : 1 + dice.below(9));
  const size = () => (dice.chance(0.1) ? dice.below(3) - 1 : 1 + dice.below(5));

  const common = new ArrayBuffer(8 * INPUT_LENGTH);
  const inputs = Object.entries(INPUTS).map(([name, Type]) => {
    const array = overlapping ? new Type(common, 4 * dice.below(3), INPUT_LENGTH) : new Type(INPUT_LENGTH);
    array.set(dice.times(INPUT_LENGTH, INPUT_LENGTH, whole));
    return [name, array];
  });
  const left = Int32Array.from({ length: CELLS }, (_, at) => at - 5);
  return {
    n: size(),
    m: size(),
    offset: dice.chance(0.7) ? 40 : small(),
    p: scalar(),
    q: scalar(),
    fraction: dice.pick(FRACTIONS),
    ...Object.fromEntries(inputs),
    reals: Float64Array.from({ length: INPUT_LENGTH }, () =>
      dice.pick([whole(), dice.pick(FRACTIONS), dice.pick([NaN, -0, Infinity, -Infinity])]),
    ),
    probe: Int32Array.from({ length: probeLength }, (_, at) => 3 * at - 7),
    ...Object.fromEntries(Object.entries(OUTPUTS).map(([name, Type]) => [name, new Type(CELLS * SLOTS).fill(3)])),
    left,
    right: overlapping ? left.subarray() : left.toReversed(),
    sums: new Int32Array(BINS),
    flips: new Uint8Array(BINS),
    peaks: new Int16Array(BINS),
    dense: new Int32Array(SIDE * SIDE).fill(9),
  };
}

export const PARAMETERS = Object.keys(makeArguments(0));
