// An asynchronous call is fitted to its arrays as it is made, but uses them later. In between, the host may take
// their memory away. And since fitting a call reads its plain arrays, it has to follow the calls that write them.
import type { Program } from '../ir/nodes.ts';
import type { Signature } from '../ir/signature.ts';
import { findAll } from '../ir/walk.ts';
import type { Queue, Steps } from './queue.ts';

export interface ArrayInput {
  readonly slot: number;
  readonly name: string;
  readonly isPlainOutput: boolean;
}

interface Watched extends ArrayInput {
  readonly array: ArrayLike<unknown>;
  readonly length: number;
}

/** The plain arrays that a pending call may write, and the queue that holds the call. */
const unsettled = new Map<unknown, Queue>();

export function arrayInputs({ body }: Program, { steps }: Signature): ArrayInput[] {
  const mayBeWritten = [
    ...findAll(body, 'dispatch').flatMap(({ kernel, args }) => [...kernel.written].map(({ slot }) => args[slot])),
    ...findAll(body, 'set').map(({ value }) => value),
  ];
  return steps.flatMap(({ expect: { kind }, slot, name }) => {
    if (slot === undefined || (kind !== 'typedArray' && kind !== 'plainArray')) return [];
    const isOutput = mayBeWritten.some((value) => value.kind === 'input' && value.slot === slot);
    return [{ slot, name, isPlainOutput: kind === 'plainArray' && isOutput }];
  });
}

/** Finishes the calls that may write a plain array among these inputs. Returns whether there were any. */
export function settlePlainArrays(inputs: readonly unknown[]): boolean {
  if (unsettled.size === 0) return false;
  const queue = inputs.map((input) => unsettled.get(input)).find((found) => found !== undefined);
  queue?.drain();
  return queue !== undefined;
}

/** Makes a call fail at its next step, rather than touch memory that is gone, if one of its arrays shrinks. */
export function watchArrays<T>(
  steps: Steps<T>,
  arrays: readonly ArrayInput[],
  inputs: readonly unknown[],
  queue: Queue,
): Steps<T> {
  const watched = arrays.map(({ slot, name, isPlainOutput }): Watched => {
    const array = inputs[slot] as ArrayLike<unknown>;
    if (isPlainOutput) unsettled.set(array, queue);
    return { slot, name, isPlainOutput, array, length: array.length };
  });
  return whileIntact(steps, watched);
}

function requireIntact(watched: readonly Watched[]): void {
  const shrunk = watched.find(({ array, length }) => array.length < length);
  if (!shrunk) return;
  throw new TypeError(
    `\`${shrunk.name}\` was transferred or has shrunk while an asynchronous call needed it. Leave a call's arrays alone until it settles.`,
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
    for (const { array, isPlainOutput } of watched) if (isPlainOutput) unsettled.delete(array);
  }
}
