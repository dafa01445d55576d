// Runs a generated program as plain JavaScript, and notes the errors that a kernel may raise instead.
import { groups, parallel, threads } from '../../src/index.ts';
import { makeArguments, parametersOf, type Trial } from './arguments.ts';
import { MAY_MISS, ROUND, THROW } from './statements.ts';

export interface Expected {
  readonly result: number;
  readonly args: any[];
  readonly goesOutside: boolean;
  readonly throws: boolean;
  /** The length that `probe` must have. */
  readonly needed: number;
}

const MAX_ROUNDS = 30_000;
const ENDLESS = Symbol('endless');

export function functionText(body: string): string {
  return `function program(${parametersOf(body).join(', ')}) {\n${body}}`;
}

export function evaluate(text: string, others: Record<string, unknown> = {}) {
  const scope = { parallel, groups, threads, ...others };
  return new Function(...Object.keys(scope), `return ${text}`)(...Object.values(scope));
}

/** Its runs give undefined if they take too long. */
export function referenceFor(body: string): (trial: Trial) => Expected | undefined {
  const names = parametersOf(body);
  let [probe, rounds, needed, goesOutside, throws] = [undefined, 0, 0, false, false];
  // The run goes on after a failure: a kernel may reach a later, endless iteration before it fails.
  const hooks = {
    round() {
      if (rounds++ > MAX_ROUNDS) throw ENDLESS;
    },
    giveUp: () => (throws = true),
    mayMiss: (index: number) => index,
    checked(array, index: number) {
      if (array[index] === undefined) goesOutside = true;
      else if (array === probe) needed = Math.max(needed, index + 1);
      return index;
    },
  };
  // Generated programs have no other brackets than those of an access to a named array.
  const text = functionText(body)
    .replaceAll(ROUND, 'round();')
    .replaceAll(THROW, 'giveUp();')
    .replaceAll(/(\w+)\[/g, '$1[checked($1, ')
    .replaceAll(`${MAY_MISS}[checked(probe, `, 'probe[mayMiss(')
    .replaceAll(']', ')]');
  const program = evaluate(text, hooks);
  return (trial) => {
    const args = makeArguments(names, trial);
    [probe, rounds, needed, goesOutside, throws] = [args[names.indexOf('probe')], 0, 0, false, false];
    try {
      return { result: program(...args), args, goesOutside, throws, needed };
    } catch (thrown) {
      if (thrown === ENDLESS) return undefined;
      throw thrown;
    }
  };
}

/** If there are several seeds, each also runs with a `probe` that is just long enough, and one just too short. */
export function* trialsOf(body: string, first: Trial, seeds: number): Generator<[Trial, Expected | undefined]> {
  const reference = referenceFor(body);
  for (let seed = first.seed; seed < first.seed + seeds; seed++) {
    const expected = reference({ ...first, seed });
    yield [{ ...first, seed }, expected];
    if (!expected?.needed || expected.goesOutside || seeds === 1) continue;
    for (const probeLength of [expected.needed, expected.needed - 1])
      yield [{ ...first, seed, probeLength }, reference({ ...first, seed, probeLength })];
  }
}
