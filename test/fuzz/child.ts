// The campaign's side of a child process, which may crash or hang on any task.
import { type ChildProcess, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { type Duplex, PassThrough } from 'node:stream';
import type { Task, Verdict } from './harness.ts';

/** Loaded code is never unloaded, so a process is replaced after so many tasks. */
const TASKS_PER_PROCESS = 1000;
const LOG_LENGTH = 1500;

export class Child {
  #running:
    | { process: ChildProcess; channel: Duplex; messages: AsyncIterator<string>; closed: Promise<string> }
    | undefined;
  #tasks = 0;
  #log = '';

  constructor(
    readonly args: readonly string[],
    readonly env: NodeJS.ProcessEnv,
    /** How long one call may take, with its compilation. */
    readonly seconds: number,
  ) {}

  async run(task: Task): Promise<Verdict> {
    if (++this.#tasks % TASKS_PER_PROCESS === 0) await this.stop();
    const { process: child, channel, messages, closed } = (this.#running ??= this.#start());
    let [trial, hung] = [task.first, false];
    const timer = setTimeout(() => (hung = child.kill('SIGKILL')), this.seconds * 1000);
    this.#log = '';
    channel.write(`${JSON.stringify(task)}\n`);
    try {
      for (let line; !(line = await messages.next()).done; timer.refresh()) {
        const message = JSON.parse(line.value);
        if (message.verdict) return message.verdict;
        ({ trial } = message);
      }
    } finally {
      clearTimeout(timer);
    }
    this.#running = undefined;
    const text = `${hung ? `No answer in ${this.seconds} s.` : await closed}\n${this.#log}`.trimEnd();
    return { kind: hung ? 'hang' : 'crash', text, trial };
  }

  async stop(): Promise<void> {
    this.#running?.channel.end();
    await this.#running?.closed;
    this.#running = undefined;
  }

  #start() {
    const child = spawn(process.execPath, this.args, { env: this.env, stdio: ['ignore', 'inherit', 'pipe', 'pipe'] });
    const channel = child.stdio[3] as Duplex;
    const lines = createInterface({ input: channel.pipe(new PassThrough()) });
    // A process that has died shows by the end of its messages.
    channel.on('error', () => lines.close());
    child.stderr!.on('data', (data) => (this.#log = `${this.#log}${data}`.slice(-LOG_LENGTH)));
    return {
      process: child,
      channel,
      messages: lines[Symbol.asyncIterator](),
      closed: new Promise<string>((resolve) =>
        child.on('close', (status, signal) => resolve(`The process ended with ${signal ?? `status ${status}`}.`)),
      ),
    };
  }
}
