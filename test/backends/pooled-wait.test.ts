import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { pooledWait } from '../../src/backends/pooled-wait.ts';

test('callers who arrive during a wait share the next one, even if the first fails', async () => {
  const started: { resolve: () => void; reject: (error: Error) => void }[] = [];
  const wait = pooledWait(() => new Promise((resolve, reject) => started.push({ resolve, reject })));
  const first = wait();
  let settled = 0;
  const later = [wait(), wait()].map((promise) => promise.then(() => settled++));
  assert.equal(started.length, 1);
  started[0].reject(new RangeError());
  await assert.rejects(first, RangeError);
  await setImmediate();
  assert.deepEqual([started.length, settled], [2, 0]);
  started[1].resolve();
  await Promise.all(later);
  void wait();
  assert.equal(started.length, 3);
});
