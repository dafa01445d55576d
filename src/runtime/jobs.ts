// Asynchronous calls, in call order. A job has a place in the line of each device that it uses, and starts when it is
// first in all of them. Whatever blocks finishes the jobs ahead of it on the spot, and so keeps its place too.
import type { Queue } from './queue.ts';

/** Work that yields a queue whenever it has to wait for that one's device. */
export type Steps<T = void> = Generator<Queue, T, void>;

/** `AbortSignal`, spelled so that the declarations compile for those whose types lack it. */
export type Signal = typeof globalThis extends { AbortSignal: { prototype: infer Instance } } ? Instance : never;

interface Cancellation {
  readonly signal: Signal;
  /** Undoes what was set up for a job whose steps never start. */
  cleanUp(): void;
}

/** Boxed, since anything may be thrown. */
export type Failed = { readonly error: unknown } | undefined;

export function failureOf(action: () => void): Failed {
  try {
    return void action();
  } catch (error) {
    return { error };
  }
}

/** Passes on a wait of other steps. */
export function* failureOfWaiting(queue: Queue): Steps<Failed> {
  try {
    return void (yield queue);
  } catch (error) {
    return { error };
  }
}

/** Takes the next step after a wait, whose failure is thrown where the steps waited. */
export function resume<T>(steps: Steps<T>, failed: Failed): IteratorResult<Queue, T> {
  return failed ? steps.throw(failed.error) : steps.next();
}

class Job {
  state: 'queued' | 'running' | 'waiting' | 'settled' = 'queued';
  stepsTaken = 0;
  /** Whether `drive` looks after it. */
  isDriven = false;
  awaited: Queue | undefined;
  onStart: (() => void) | undefined;

  constructor(
    readonly queues: readonly Queue[],
    readonly steps: Steps<unknown>,
    readonly resolve: (value: unknown) => void,
    readonly reject: (error: unknown) => void,
  ) {}

  get isSettled(): boolean {
    return this.state === 'settled';
  }

  advance(failed?: Failed): void {
    if (this.stepsTaken++ === 0) this.onStart?.();
    this.state = 'running';
    try {
      const step = resume(this.steps, failed);
      this.state = step.done ? 'settled' : 'waiting';
      if (step.done) this.resolve(step.value);
      else this.awaited = step.value;
    } catch (error) {
      this.state = 'settled';
      this.reject(error);
    }
  }
}

interface Place {
  readonly job: Job;
  next: Place | undefined;
}

/** One device's jobs. */
export class Line {
  #first: Place | undefined;
  #last: Place | undefined;

  get head(): Job | undefined {
    while (this.#first?.job.isSettled) this.#first = this.#first.next;
    if (!this.#first) this.#last = undefined;
    return this.#first?.job;
  }

  join(job: Job): void {
    const place = { job, next: undefined };
    if (this.#last) this.#last.next = place;
    this.#first ??= place;
    this.#last = place;
  }
}

async function drive(job: Job): Promise<void> {
  job.isDriven = true;
  while (!job.isSettled) {
    const { stepsTaken } = job;
    let failed: Failed;
    try {
      // oxlint-disable-next-line no-await-in-loop
      await job.awaited!.driver.waitAsync();
    } catch (error) {
      failed = { error };
    }
    // If a blocking call has moved the job on in the meantime, the wait was for older work.
    if (job.stepsTaken === stepsTaken) job.advance(failed);
  }
  startNext(job.queues);
}

function startNext(queues: Iterable<Queue>): void {
  const unvisited = new Set(queues);
  for (const queue of unvisited) {
    unvisited.delete(queue);
    const job = queue.line.head;
    if (!job || job.queues.some(({ line }) => line.head !== job)) continue;
    if (job.state === 'queued') job.advance();
    if (job.isSettled) for (const freed of job.queues) unvisited.add(freed);
    else if (job.state === 'waiting' && !job.isDriven) void drive(job);
  }
}

/** Runs steps after all earlier work of these queues, leaving the event loop free while a device works. */
export function submit<T>(queues: readonly Queue[], steps: Steps<T>, cancellation?: Cancellation): Promise<T> {
  return new Promise((resolve, reject) => {
    const job = new Job(queues, steps, resolve as (value: unknown) => void, reject);
    if (cancellation) {
      const { signal, cleanUp } = cancellation;
      const cancel = (): void => {
        job.state = 'settled';
        cleanUp();
        reject(signal.reason);
        startNext(queues);
      };
      if (signal.aborted) return cancel();
      signal.addEventListener('abort', cancel, { once: true });
      job.onStart = () => signal.removeEventListener('abort', cancel);
    }
    for (const { line } of queues) line.join(job);
    return queues.length > 0 ? startNext(queues) : job.advance();
  });
}

/** Finishes the jobs ahead of `until`. False if one of them is the caller's own, as in a host task. */
function finishLine({ line }: Queue, until: Job | undefined, freed: Set<Queue>): boolean {
  for (let job = line.head; job && job !== until; job = line.head) {
    if (job.state === 'running') return false;
    for (const queue of job.queues) if (!finishLine(queue, job, freed)) return false;
    while (!job.isSettled) job.advance(failureOf(() => job.awaited?.driver.wait()));
    for (const queue of job.queues) freed.add(queue);
  }
  return true;
}

/** Finishes a queue's jobs now. */
export function finishJobs(queue: Queue): void {
  const freed = new Set<Queue>();
  finishLine(queue, undefined, freed);
  startNext(freed);
}

/** Takes the steps on the spot, blocking where they wait. */
export function runNow<T>(steps: Steps<T>): T {
  let step = steps.next();
  while (!step.done) {
    const { driver } = step.value;
    const failed = failureOf(() => driver.wait());
    step = resume(steps, failed);
  }
  return step.value;
}

/** Takes several series of steps in turns, so that their devices work at the same time. All end before any error is thrown. */
export function* together<T>(series: readonly Steps<T>[]): Steps<T[]> {
  const [results, errors]: [T[], unknown[]] = [[], []];
  const awaited = new Map<Steps<T>, Queue | undefined>(series.map((steps) => [steps, undefined]));
  // One that is put back gets its next turn after all the others.
  for (const [steps, queue] of awaited) {
    awaited.delete(steps);
    const failed = queue && (yield* failureOfWaiting(queue));
    try {
      const step = resume(steps, failed);
      if (step.done) results[series.indexOf(steps)] = step.value;
      else awaited.set(steps, step.value);
    } catch (error) {
      errors.push(error);
    }
  }
  if (errors.length > 0) throw errors[0];
  return results;
}
