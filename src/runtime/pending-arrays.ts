// An asynchronous call is fitted to its arrays as it is made, but uses them later. In between, the host may take
// their memory away. And since fitting a call reads its plain arrays, it has to follow the calls that write them.
import type { ArrayUse } from './array-uses.ts';
import { failureOf, failureOfWaiting, resume, type Steps, submit } from './jobs.ts';
import type { Queue } from './queue.ts';

export interface Watched {
  readonly name: string;
  readonly array: ArrayLike<unknown>;
  readonly length: number;
  readonly isPlainOutput: boolean;
}

/** The plain arrays that a pending call may write, and a queue that holds the call. */
const unsettled = new Map<unknown, Queue>();

/** The pending calls that change objects, and a queue that holds each. */
const objectWriters = new Map<unknown, Queue>();

/** Fitting a call may read any object, so this comes first. */
export function settleObjects(): void {
  if (objectWriters.size > 0) for (const queue of new Set(objectWriters.values())) queue.drain();
}

export function watch(uses: readonly ArrayUse[], inputs: readonly unknown[]): Watched[] {
  return uses.map(({ slot, name, isPlain, isWritten }) => {
    const array = inputs[slot] as ArrayLike<unknown>;
    return { name, array, length: array.length, isPlainOutput: isPlain && isWritten };
  });
}

/** Finishes the calls that may write a plain array among these inputs. Returns whether it has finished any. */
export function settlePlainArrays(inputs: readonly unknown[]): boolean {
  if (unsettled.size === 0) return false;
  const pending = inputs.find((input) => unsettled.has(input));
  unsettled.get(pending)?.drain();
  return pending !== undefined && !unsettled.has(pending);
}

/** Submits a call that fails at its next step, rather than touch memory that is gone, if one of its arrays shrinks. */
export function submitWatching<T>(
  queues: readonly Queue[],
  steps: Steps<T>,
  watched: readonly Watched[],
  signal: AbortSignal | undefined,
  changesObjects: boolean = false,
): Promise<T> {
  if (changesObjects && queues.length > 0) objectWriters.set(steps, queues[0]);
  const outputs = queues.length > 0 ? watched.filter(({ isPlainOutput }) => isPlainOutput) : [];
  for (const { array } of outputs) unsettled.set(array, queues[0]);
  const cleanUp = (): void => {
    objectWriters.delete(steps);
    for (const { array } of outputs) unsettled.delete(array);
  };
  return submit(queues, whileIntact(steps, watched, cleanUp), signal && { signal, cleanUp });
}

function requireIntact(watched: readonly Watched[]): void {
  const shrunk = watched.find(({ array, length }) => array.length < length);
  if (!shrunk) return;
  throw new TypeError(
    `\`${shrunk.name}\` was transferred or has shrunk while an asynchronous call needed it. Leave a call's arrays alone until it settles.`,
  );
}

function* whileIntact<T>(steps: Steps<T>, watched: readonly Watched[], cleanUp: () => void): Steps<T> {
  try {
    requireIntact(watched);
    let step = steps.next();
    while (!step.done) {
      const failed = (yield* failureOfWaiting(step.value)) ?? failureOf(() => requireIntact(watched));
      step = resume(steps, failed);
    }
    return step.value;
  } finally {
    cleanUp();
  }
}
