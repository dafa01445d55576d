// Differential fuzzing of the whole compiler. For a longer run, choose the seeds:
//
//   FUZZ_FIRST=1000 FUZZ_COUNT=500 DERECHO_CFLAGS=-O1 node --import tsx --test test/fuzz/programs.test.ts
//
// FUZZ_REDUCE=0 reports failing programs as they are, which is much quicker.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { backends } from '../support/devices.ts';
import { type Difference, Subject } from './harness.ts';
import { generateProgram } from './programs.ts';
import { reduce, textOf } from './syntax.ts';

const FIRST = Number(process.env.FUZZ_FIRST ?? 1);
const COUNT = Number(process.env.FUZZ_COUNT ?? 12);
const CALLS = 24;

async function fuzz(seed: number, device: string): Promise<void> {
  // Lets the reporter catch up, so that a crash shows which seed it was.
  await setImmediate();
  const precision = seed % 4 === 0 ? 'f32' : 'f64';
  const program = generateProgram(seed, precision);
  const build = () => new Subject(textOf(program), { device, precision });
  const subject = build();
  let difference: Difference | undefined;
  for (let call = 0; call < CALLS && !difference; call++) difference = subject.compareAtEachLength(seed * CALLS + call);
  if (!difference) return;

  let last = difference;
  const stillFails = (): boolean => {
    try {
      const found = build().compare(last);
      if (found?.kind !== last.kind || (found.kind === 'error' && found.text.slice(0, 30) !== last.text.slice(0, 30)))
        return false;
      last = found;
      return true;
    } catch (error) {
      // The step has removed a declaration that is still needed.
      if (error instanceof ReferenceError) return false;
      throw error;
    }
  };
  if (process.env.FUZZ_REDUCE !== '0') reduce(program, stillFails);
  assert.fail(`Seed ${seed}, ${precision}, probe.length = ${last.probeLength}: ${last.text}\n${textOf(program)}`);
}

for (const device of backends) {
  for (let seed = FIRST; seed < FIRST + COUNT; seed++)
    test(`random program ${seed} gives JavaScript's results [${device}]`, () => fuzz(seed, device));
}
