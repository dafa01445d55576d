import type { Trial } from './contender.ts';
import { randomBits } from './data.ts';
import type { Argument, Workload } from './workload.ts';

const SAMPLES = 256;

/** A workload at one size: its arguments, and a check that throws unless a call gave the right answer. */
export interface Problem {
  readonly workload: Workload;
  readonly size: number;
  readonly args: readonly Argument[];
  readonly flops: number;
  readonly bytes: number;
  verify(trial: Trial, returned: unknown): void;
}

/** Every index of a short array; otherwise both ends and a random spread. */
function sampleIndices(length: number): number[] {
  if (length <= SAMPLES) return Array.from({ length }, (_, index) => index);
  return [0, length - 1, ...Array.from({ length: SAMPLES - 2 }, (_, sample) => randomBits(sample, 4) % length)];
}

function bytesOf(args: readonly Argument[]): number {
  return args.reduce<number>((total, arg) => total + (typeof arg === 'number' ? 0 : arg.byteLength), 0);
}

/** Builds the arguments and computes the sampled reference values, once for all contenders. */
export function pose(workload: Workload, size: number): Problem {
  const { args, expect, flops = 0, bytes = bytesOf(args) } = workload.setUp(size);
  const references = expect.map(({ output, at }) => {
    const samples = sampleIndices(output === 'returned' ? 1 : output.length).map((index) => ({
      index,
      want: at(index),
    }));
    const magnitudes = Float64Array.from(samples, ({ want }) => Math.abs(want)).toSorted();
    return { output, samples, typical: magnitudes[magnitudes.length >> 1] };
  });

  function verify(trial: Trial, returned: unknown): void {
    for (const { output, samples, typical } of references) {
      const position = output === 'returned' ? undefined : args.indexOf(output);
      const wrong = samples
        .map(({ index, want }) => ({
          index,
          want,
          got: position === undefined ? Number(returned) : trial.read(position, index),
        }))
        .filter(
          ({ want, got }) =>
            !Object.is(got, want) && !(Math.abs(got - want) <= workload.tolerance * (Math.abs(want) + typical)),
        );
      // Rounding never turns a number into NaN: that element was left unwritten.
      const excused =
        wrong.length <= samples.length * (workload.outliers ?? 0) && !wrong.some(({ got }) => Number.isNaN(got));
      if (excused) continue;
      const { index, want, got } = wrong[0];
      const place = position === undefined ? 'the returned value' : `element ${index} of argument ${position + 1}`;
      throw new Error(`${wrong.length} of ${samples.length} samples are wrong: ${place} is ${got}, not ${want}`);
    }
  }

  return { workload, size, args, flops, bytes, verify };
}
