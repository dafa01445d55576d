// A range that is too narrow, or a guard that is too weak, removes a bounds check. `FUZZ_FIRST` and `FUZZ_COUNT`
// choose other seeds.
import '../support/setup.ts';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { analyzeRanges } from '../../src/analysis/ranges.ts';
import { TRUE } from '../../src/ir/values.ts';
import { findAll } from '../../src/ir/walk.ts';
import { inspectorReader } from '../../src/source/inspector-reader.ts';
import { isTiledSeed } from '../fuzz/programs.ts';
import { stagesOf, Unsound, Witness } from './soundness.ts';

const FIRST = Number(process.env.FUZZ_FIRST ?? 1001);
const COUNT = Number(process.env.FUZZ_COUNT ?? 36);
const SEEDS_OF_ARGUMENTS = 6;

/** `tamper` may change the guarded program, and `analyze` stands for the range analysis. */
function fuzz({ analyze = analyzeRanges, tamper = (_) => {} } = {}) {
  inspectorReader.batch(() => {
    for (let seed = FIRST; seed < FIRST + COUNT; seed++) {
      // Those take millions of steps, over the same few index expressions.
      if (isTiledSeed(seed)) continue;
      const { text, unguarded, guarded, calls } = stagesOf(seed, SEEDS_OF_ARGUMENTS);
      tamper(guarded);
      const stages = [unguarded, guarded].map((program) => ({ program, ranges: analyze(program.body) }));
      try {
        for (const inputs of calls) {
          const [must, does] = stages.map(({ program, ranges }) => new Witness(inputs(), ranges).fails(program));
          if (must !== does) throw new Unsound(`With its guards, the program ${does ? 'fails' : 'loses a failure'}.`);
        }
      } catch (error) {
        error.message = `Seed ${seed}: ${error.message}\n${text}`;
        throw error;
      }
    }
  });
}

test('every value lies in its interval, and where a guard holds, so do its assumptions and the checks that it replaces', () => {
  fuzz();
  const { intervals, assumptions } = Witness.counts;
  assert.ok(intervals > 1000 * COUNT && assumptions > 100 * COUNT, `only ${intervals} and ${assumptions} were tested`);
});

for (const [right, wrong] of [
  ['divCeil', 'divFloor'],
  ['le', 'lt'],
  ['xor', 'and'],
]) {
  test(`an analysis that takes the rule of ${wrong} for ${right} is caught`, () => {
    const analyze = (body) => {
      const changed = findAll(body, 'operation').filter(({ operator }) => operator === right);
      for (const operation of changed) operation.operator = wrong;
      const ranges = analyzeRanges(body);
      for (const operation of changed) operation.operator = right;
      return ranges;
    };
    assert.throws(() => fuzz({ analyze }), Unsound);
  });
}

test('a guard that always holds is caught', () => {
  const tamper = ({ body }) => {
    for (const branch of findAll(body, 'if'))
      if (branch.consequent.some(({ variant }) => variant === 'fast')) branch.condition = TRUE;
  };
  assert.throws(() => fuzz({ tamper }), Unsound);
});
