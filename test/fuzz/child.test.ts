import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Child } from './child.ts';

/** Stands for a worker, and does what the task's body says once it has announced a call. */
const WORKER = `
  const channel = new (require('node:net').Socket)({ fd: 3 });
  const send = (message) => require('node:fs').writeSync(3, JSON.stringify(message) + '\\n');
  channel.on('data', (line) => {
    const { body } = JSON.parse(line);
    send({ trial: { seed: 7 } });
    if (body === 'crash') console.error('last words'), process.kill(process.pid, 'SIGKILL');
    if (body === 'agree') send({ verdict: { kind: 'agreed', calls: 1 } });
  });`;

const taskThat = (body: string) => ({ body, first: { seed: 1 } });

test('a campaign outlives a crash, and knows its call', async () => {
  const child = new Child(['-e', WORKER], process.env, 600);
  const text = 'The process ended with SIGKILL.\nlast words';
  assert.deepEqual(await child.run(taskThat('crash')), { kind: 'crash', text, trial: { seed: 7 } });
  assert.deepEqual(await child.run(taskThat('agree')), { kind: 'agreed', calls: 1 });
  await child.stop();
});

test('a campaign ends a call that hangs', async () => {
  const child = new Child(['-e', WORKER], process.env, 0.2);
  assert.equal((await child.run(taskThat('hang'))).kind, 'hang');
  await child.stop();
});
