// Runs a generated program as JavaScript and as a kernel, and tells how they differ.
import { inspect } from 'node:util';
import { kernel, parallel } from '../../src/index.ts';
import { makeArguments, PARAMETERS, PROBE_LENGTH } from './arguments.ts';
import { MAY_MISS, ROUND } from './programs.ts';

export interface Trial {
  readonly seed: number;
  readonly probeLength: number;
}

export interface Difference extends Trial {
  readonly kind: 'value' | 'error' | 'missing error';
  readonly text: string;
}

const MAX_ROUNDS = 20_000;
/** A loop that starts beyond 2^52, and so has sixteen digits or more, may be refused. */
const MISSTEP = /^A loop counter cannot step exactly from -?(\d{16}|.*e\+|Infinity)/;

class Endless extends Error {}

/** Undefined if the program runs too long. */
function runReference(text: string, { seed, probeLength }: Trial) {
  let [rounds, needed] = [0, 0];
  // The run goes on after an access outside: a kernel may reach a later, endless iteration before it fails.
  let outside: RangeError | undefined;
  const round = () => {
    if (rounds++ > MAX_ROUNDS) throw new Endless();
  };
  const checked = (array, name: string) => {
    const check = (key) => {
      if (!(key in array)) outside ??= new RangeError(`${name}[${key}]`);
      else if (name === 'probe' && key !== 'length') needed = Math.max(needed, Number(key) + 1);
      return key;
    };
    return new Proxy(array, {
      get: (_, key) => array[check(key)],
      set: (_, key, value) => Reflect.set(array, check(key), value),
    });
  };
  const args = makeArguments(seed, probeLength);
  const instrumented = text.replaceAll(ROUND, 'round();').replaceAll(MAY_MISS, 'unchecked');
  const program = new Function('parallel', 'round', 'unchecked', `return ${instrumented}`)(parallel, round, args.probe);
  try {
    const values = Object.entries(args).map(([name, arg]) => (typeof arg === 'object' ? checked(arg, name) : arg));
    return { values: { result: program(...values), ...args }, error: outside, needed };
  } catch (error) {
    if (error instanceof Endless) return undefined;
    throw error;
  }
}

export class Subject {
  readonly #compiled;

  constructor(
    readonly text: string,
    readonly options: { device: string; precision: 'f32' | 'f64' },
  ) {
    this.#compiled = kernel(new Function('parallel', `return ${text}`)(parallel), options);
  }

  /** With an ample `probe`, then with one that is just long enough, and one that is just too short. */
  compareAtEachLength(seed: number): Difference | undefined {
    const needed = runReference(this.text, { seed, probeLength: PROBE_LENGTH })?.needed ?? 0;
    for (const probeLength of needed > 0 ? [PROBE_LENGTH, needed, needed - 1] : [PROBE_LENGTH]) {
      const difference = this.compare({ seed, probeLength });
      if (difference) return difference;
    }
    return undefined;
  }

  compare(trial: Trial): Difference | undefined {
    const want = runReference(this.text, trial);
    if (!want) return undefined;
    const args = makeArguments(trial.seed, trial.probeLength);
    const scalars = PARAMETERS.filter((name) => typeof args[name] === 'number');
    const differ = (kind: Difference['kind'], text: string): Difference => ({
      ...trial,
      kind,
      text: `${text}\nwith ${scalars.map((name) => `${name} = ${inspect(args[name])}`).join(', ')}`,
    });
    let got;
    try {
      got = { result: this.#compiled(...Object.values(args)), ...args };
    } catch (error) {
      const isAllowed = error instanceof RangeError && (want.error || MISSTEP.test(error.message));
      return isAllowed ? undefined : differ('error', inspect(error).slice(0, 600));
    }
    if (want.error) return differ('missing error', `${want.error.message} is out of bounds`);

    const agree = (a: number, b: number) => Object.is(a, b) || (this.options.precision === 'f32' && a === b);
    for (const [name, value] of Object.entries(want.values)) {
      const [expected, actual] = typeof value === 'number' ? [[value], [got[name]]] : [value, got[name]];
      const at = expected.findIndex((element: number, index: number) => !agree(element, actual[index]));
      if (at >= 0) return differ('value', `${name}[${at}] is ${inspect(actual[at])}, not ${inspect(expected[at])}`);
    }
    return undefined;
  }
}
