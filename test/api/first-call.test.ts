// What keeps a first call short: work that is done while the device opens.
import assert from 'node:assert/strict';
import { Session } from 'node:inspector';
import { test } from 'node:test';
import { kernel, parallel, toDevice } from '../../src/index.ts';
import { RuntimeDevice } from '../../src/runtime/devices.ts';
import { selectDevice } from '../../src/api/devices.ts';
import { backends } from '../support/devices.ts';

const skip = backends.length === 0 && 'no compiling device';

/** A copy of a device that is slow to open, and a log of what it is asked. */
function slowDevice() {
  const { implementation, found } = selectDevice(backends[0]);
  const log = [];
  const slow = { ...found, startOpening: () => log.push('start'), open: () => (log.push('open'), found.open()) };
  return { log, device: new RuntimeDevice('slow', slow, { implementation, found: slow }) };
}

test('after toDevice has opened a slow device, a kernel needs no debugger', { skip }, (context) => {
  const { log, device } = slowDevice();
  const x = toDevice(Int32Array.of(1, 2), device);
  const post = context.mock.method(Session.prototype, 'post');
  const amount = 5;
  function add() {
    x[0] += amount;
  }
  kernel(add, { device })();
  const methods = post.mock.calls.map((call) => call.arguments[0]);
  assert.ok(methods.includes('Runtime.getProperties') && !methods.includes('Debugger.enable'), methods.join());
  assert.deepEqual([log, x.read()], [['start', 'open'], Int32Array.of(6, 2)]);
});

test('a device starts to open before its first kernel is compiled, and not for a report', { skip }, () => {
  const { log, device } = slowDevice();
  const settings = {
    get count() {
      log.push('read');
      return 3;
    },
  };
  const run = kernel(
    (x) => {
      for (const i of parallel(settings.count)) x[i] = i;
    },
    { device },
  );
  run.explain(new Int32Array(3));
  assert.deepEqual([...new Set(log.splice(0))], ['read']);
  run(new Int32Array(3));
  assert.deepEqual([...new Set(log)], ['start', 'read', 'open']);
});
