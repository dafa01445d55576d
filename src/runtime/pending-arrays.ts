// An asynchronous call is fitted to its arrays as it is made, but uses them later. In between, the host may
// have taken their memory away, and an earlier call may have changed what kind of numbers a plain array holds.
import type { Signature, Step } from '../ir/signature.ts';
import type { Queue, Steps } from './queue.ts';

interface Watched {
  readonly array: ArrayLike<unknown>;
  readonly length: number;
  readonly step: Step;
}

/** The plain arrays whose kind a pending call may change, and the queue that holds the call. */
const changing = new Map<unknown, Queue>();

function mayChangeKind({ expect }: Step): boolean {
  return expect.kind === 'plainArray' && (expect.found.holey || expect.found.elements !== expect.stored);
}

/** Finishes the calls that may change the kind of any of these inputs. Returns whether there were any. */
export function settleKinds(inputs: readonly unknown[]): boolean {
  if (changing.size === 0) return false;
  const queue = inputs.map((input) => changing.get(input)).find((found) => found !== undefined);
  queue?.drain();
  return queue !== undefined;
}

/** Makes a call fail at its next step, rather than touch memory that is gone, if one of its arrays shrinks. */
export function watchArrays<T>(steps: Steps<T>, signature: Signature, inputs: readonly unknown[], queue: Queue): Steps<T> {
  const watched = signature.steps.flatMap((step): Watched[] => {
    if (step.expect.kind !== 'typedArray' && step.expect.kind !== 'plainArray') return [];
    const array = inputs[step.slot!] as ArrayLike<unknown>;
    if (mayChangeKind(step)) changing.set(array, queue);
    return [{ array, length: array.length, step }];
  });
  return whileIntact(steps, watched);
}

function requireIntact(watched: readonly Watched[]): void {
  const shrunk = watched.find(({ array, length }) => array.length < length);
  if (!shrunk) return;
  throw new TypeError(
    `\`${shrunk.step.name}\` was transferred or has shrunk while an asynchronous call needed it. Leave a call's arrays alone until it settles.`,
  );
}

function* whileIntact<T>(steps: Steps<T>, watched: readonly Watched[]): Steps<T> {
  try {
    requireIntact(watched);
    let step = steps.next();
    while (!step.done) {
      try {
        yield;
        requireIntact(watched);
      } catch (error) {
        step = steps.throw(error);
        continue;
      }
      step = steps.next();
    }
    return step.value;
  } finally {
    for (const { array, step } of watched) if (mayChangeKind(step)) changing.delete(array);
  }
}
