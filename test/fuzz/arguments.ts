// The parameters that generated programs choose from, and values for them.
import { Dice } from './dice.ts';

/** No parallel index reaches this. */
export const SIDE = 8;
/** How many elements of each output an iteration owns. */
export const SLOTS = 4;
export const INPUT_LENGTH = 16;
export const PROBE_LENGTH = 2048;
export const BINS = 1024;
/** How many iterations have a cell of their own, in a program without groups and in one with them. */
export const FEW_CELLS = SIDE ** 3;
export const MANY_CELLS = 32 * FEW_CELLS;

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

const RAMP = Int32Array.from({ length: MANY_CELLS }, (_, at) => at - 5);
const PROBE = Int32Array.from({ length: PROBE_LENGTH }, (_, at) => 3 * at - 7);

const SHEET = Int16Array.from({ length: MANY_CELLS }, (_, at) => Math.imul(at * at + 7, 0x9e37_79b9) >> 20);

export const UNEVEN_ROWS = 400;

/** Where uneven rows start. Now and then they do not adjoin. */
function rowStarts(dice: Dice): Int32Array {
  const starts = new Int32Array(UNEVEN_ROWS + 1);
  for (let row = 0; row < UNEVEN_ROWS; row++)
    starts[row + 1] = starts[row] + (row % 150 === 9 ? dice.below(2500) : dice.below(9));
  if (dice.chance(0.2)) starts[dice.below(UNEVEN_ROWS)] = dice.below(900) - 20;
  return starts;
}

/** One call of a program. */
export interface Trial {
  readonly seed: number;
  readonly cells: number;
  readonly probeLength: number;
}

function makersFor({ seed, cells, probeLength }: Trial): Record<string, () => unknown> {
  const dice = new Dice(seed);
  const [huge, overlapping] = [dice.chance(0.4), dice.chance(0.25)];
  const small = () => dice.below(12) - 3;
  const whole = () => (dice.chance(0.5) ? dice.pick(EDGES) : small());
  const scalar = () => (huge ? whole() : 1 + dice.below(9));
  const size = () => (dice.chance(0.1) ? dice.below(3) - 1 : 1 + dice.below(5));
  const real = () => dice.pick([whole(), dice.pick(FRACTIONS), dice.pick([NaN, -0, Infinity, -Infinity])]);

  const [n, m, offset] = [size(), size(), dice.chance(0.7) ? 40 : small()];
  const [p, q, fraction] = [scalar(), scalar(), dice.pick(FRACTIONS)];
  const reals = new Float64Array(dice.times(INPUT_LENGTH, INPUT_LENGTH, real));
  const drawn = { n, m, offset, p, q, fraction, reals };
  const common = new ArrayBuffer(8 * INPUT_LENGTH);
  for (const [name, Type] of Object.entries(INPUTS)) {
    drawn[name] = overlapping ? new Type(common, 4 * dice.below(3), INPUT_LENGTH) : new Type(INPUT_LENGTH);
    drawn[name].set(dice.times(INPUT_LENGTH, INPUT_LENGTH, whole));
  }

  let made: Int32Array | undefined;
  const left = () => (made ??= RAMP.slice(0, cells));
  const makers = {
    probe: () => PROBE.slice(0, probeLength),
    left,
    right: () => (overlapping ? left().subarray() : RAMP.subarray(0, cells).toReversed()),
    lanes: () => RAMP.slice(0, cells),
    sheet: () => SHEET.slice(0, cells),
    starts: () => rowStarts(new Dice(seed)),
    sums: () => new Int32Array(BINS),
    flips: () => new Uint8Array(BINS),
    peaks: () => new Int16Array(BINS),
    counts: () => new Uint16Array(BINS),
    levels: () => new Uint8ClampedArray(BINS),
    masks: () => new Int8Array(BINS),
    singles: () => new Float32Array(BINS),
    doubles: () => new Float64Array(BINS),
    longs: () => new BigInt64Array(BINS),
    tickets: () => new Uint32Array(4),
    queues: () => new Int32Array(4),
    dense: () => new Int32Array(SIDE * SIDE).fill(9),
  };
  for (const name in drawn) makers[name] = () => drawn[name];
  for (const name in OUTPUTS) makers[name] = () => new OUTPUTS[name](cells * SLOTS).fill(3);
  return makers;
}

/** An argument depends only on the trial, and its kind not even on that, so one compilation serves all calls. */
export function makeArguments(names: readonly string[], trial: Trial): any[] {
  const makers = makersFor(trial);
  return names.map((name) => makers[name]());
}

const PARAMETERS = Object.keys(makersFor({ seed: 0, cells: 0, probeLength: 0 }));

/** The parameters that a function's body mentions. */
export function parametersOf(body: string): string[] {
  const words = new Set(body.match(/\w+/g));
  return PARAMETERS.filter((name) => words.has(name));
}
