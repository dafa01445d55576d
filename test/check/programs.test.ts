import '../support/setup.ts';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { device } from '../../src/index.ts';
import { judge, taskFor } from '../fuzz/harness.ts';
import { generateProgram } from '../fuzz/programs.ts';

test('race-free programs raise no alarm, and their bad indices do', () => {
  for (let seed = 401; seed <= 424; seed++) {
    const verdict = judge({ ...taskFor(seed, generateProgram(seed)), seeds: 3 }, device('check'));
    assert.equal(verdict.kind, 'agreed', `Seed ${seed}: ${verdict.text ?? verdict.reason}`);
  }
});
