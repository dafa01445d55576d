// A campaign's child process. It reads tasks and writes verdicts, one to a line.
import { readSync, writeSync } from 'node:fs';
import { selectDevice } from '../../src/api/devices.ts';
import { inspectorReader } from '../../src/source/inspector-reader.ts';
import { masked } from '../support/masked.ts';
import { judge, type Task } from './harness.ts';

/** Unlike standard input, Node leaves this descriptor blocking. */
const CHANNEL = 3;

const [selector, mask] = process.argv.slice(2);
const device = mask ? masked(selector, JSON.parse(mask)) : selectDevice(selector);

/** The campaign sends a task only once the last is answered. */
function nextTask(): Task | undefined {
  const chunks: Buffer[] = [];
  while (chunks.at(-1)?.at(-1) !== 10) {
    const chunk = Buffer.allocUnsafe(2 ** 16);
    const length = readSync(CHANNEL, chunk);
    if (length === 0) return undefined;
    chunks.push(chunk.subarray(0, length));
  }
  return JSON.parse(Buffer.concat(chunks).toString());
}

const send = (message: object) => writeSync(CHANNEL, `${JSON.stringify(message)}\n`);

// One batch for all, since switching the debugger on for each program is slow.
inspectorReader.batch(() => {
  for (let task; (task = nextTask());) send({ verdict: judge(task, device, (trial) => send({ trial })) });
});
