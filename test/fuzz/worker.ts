// A campaign's child process. It reads tasks and writes verdicts, one to a line.
import { readSync, writeSync } from 'node:fs';
import { selectDevice } from '../../src/api/devices.ts';
import { cpu } from '../../src/backends/cpu/backend.ts';
import { RuntimeDevice } from '../../src/runtime/devices.ts';
import { inspectorReader } from '../../src/source/inspector-reader.ts';
import { masked } from '../support/masked.ts';
import { judge, type Task } from './harness.ts';

export interface Order extends Task {
  /** For the C compiler of `cpu`. */
  readonly level: string;
}

/** Unlike standard input, Node leaves this descriptor blocking. */
const CHANNEL = 3;

const [selector, mask] = process.argv.slice(2);
const flags = process.env.DERECHO_CFLAGS ?? '';
const byLevel = new Map<string, RuntimeDevice>();

function deviceFor(level: string): RuntimeDevice {
  if (selector !== 'cpu') return selectDevice(selector);
  process.env.DERECHO_CFLAGS = `${level} ${flags}`;
  const discovery = cpu.discover();
  if ('absent' in discovery) throw new Error(discovery.absent);
  const [found] = discovery.devices;
  return new RuntimeDevice('cpu', found, { implementation: cpu, found });
}

/** The campaign sends a task only once the last is answered. */
function nextOrder(): Order | undefined {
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

// One batch for all, since switching the debugger on for each program would take a sixth of the time.
inspectorReader.batch(() => {
  for (let order; (order = nextOrder());) {
    const key = selector === 'cpu' ? order.level : '';
    if (!byLevel.has(key)) byLevel.set(key, mask ? masked(deviceFor(key), JSON.parse(mask)) : deviceFor(key));
    send({ verdict: judge(order, byLevel.get(key)!, (trial) => send({ trial })) });
  }
});
