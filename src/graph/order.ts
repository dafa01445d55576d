// Puts a graph's tasks and copies in the order in which they are queued.
//
// Host tasks divide a graph into stages. Within one, small uploads go first and small downloads last, which leaves the
// tasks in one run. A large upload goes just before its first reader and a large download just after its last writer, each on
// a stream of its own, so that they overlap with the other tasks.
import { plainJavaScript } from '../api/devices.ts';
import type { TypedArray } from '../language/arrays.ts';
import type { Block } from '../runtime/block.ts';
import { Resident } from '../runtime/device-array.ts';
import type { RuntimeDevice } from '../runtime/devices.ts';
import { type Bound, type Call, hostArraysOf } from './declarations.ts';
import type { Storage } from './storage.ts';
import type { Storages } from './storages.ts';

/** From here on, a copy takes longer than a break in a run of launches. */
const LARGE_BYTES = 2 ** 20;

/** An array as a task sees it. */
export interface Operand {
  readonly array: TypedArray | Resident;
  readonly name: string;
  readonly block: Block;
  /** Undefined for a device array. */
  readonly storage: Storage | undefined;
  readonly offset: number;
  readonly bytes: number;
  readonly isWritten: boolean;
}

interface Numbered {
  /** The place, among the graph's steps, of its task or of the one that it serves. */
  readonly at: number;
}

export interface TaskStep extends Numbered {
  readonly kind: 'task';
  /** In the order of its call's `arrays`. */
  readonly operands: readonly Operand[];
  readonly devices: readonly RuntimeDevice[];
  readonly isBatched: boolean;
  /** Whether its loops run in slices: on several devices, or in batches. */
  readonly isSliced: boolean;
}

interface Copy extends Numbered {
  readonly storage: Storage;
  readonly array: TypedArray;
  /** Whether it may overlap with tasks. */
  readonly isBeside: boolean;
}

export interface Upload extends Copy {
  readonly kind: 'upload';
  readonly mode: 'first' | 'every';
  readonly targets: readonly RuntimeDevice[];
}

export interface Download extends Copy {
  readonly kind: 'download';
}

interface HostStep extends Numbered {
  readonly kind: 'host';
}

export type Step = TaskStep | Upload | Download | HostStep;

/** Where sliced tasks keep the arrays that pass through a device. */
export const HOST: RuntimeDevice = plainJavaScript;

const uses = (step: Step, storage: Storage): boolean =>
  step.kind === 'task'
    ? step.operands.some((each) => each.storage === storage)
    : step.kind !== 'host' && step.storage === storage;

const writes = (step: Step, storage: Storage): boolean =>
  step.kind === 'task' && step.operands.some((each) => each.storage === storage && each.isWritten);

/** Whether it is a device array, or may become one. */
export const isShared = ({ storage }: Operand): boolean => !storage || storage.role === 'lasting';

/** Where the task wants the whole of it. */
export function homeOf({ devices, isSliced }: TaskStep, { block }: Storage, batch: number): RuntimeDevice {
  return isSliced && (new Set(devices).size > 1 || block.bytes > batch) ? HOST : devices[0];
}

function taskStepOf({ arrays, devices }: Call, at: number, storages: Storages, batch: number): TaskStep {
  const operands = arrays.map(({ array, name, isWritten }): Operand => {
    const storage = array instanceof Resident ? undefined : storages.of.get(array)!;
    const [block, offset] =
      array instanceof Resident ? [array.block, array.offset] : [storage!.block, storage!.offsetOf(array)];
    return { array, name, block, storage, offset, bytes: array.byteLength, isWritten };
  });
  const isBatched =
    devices[0].implementation !== undefined && operands.some(({ storage, block }) => storage && block.bytes > batch);
  return { kind: 'task', at, operands, devices, isBatched, isSliced: isBatched || new Set(devices).size > 1 };
}

function arrangeStage(given: readonly Step[], downloads: readonly Download[]): Step[] {
  const mayOverlap = ({ storage, array }: Copy, task: Step | undefined): boolean =>
    storage.role !== 'temporary' &&
    array.byteLength >= LARGE_BYTES &&
    task?.kind === 'task' &&
    !task.isSliced &&
    task.devices[0].implementation !== undefined;
  const [early, steps, late]: Step[][] = [[], given.filter(({ kind }) => kind === 'task'), []];

  given.forEach((upload, position) => {
    if (upload.kind !== 'upload') return;
    const { storage, array, mode, targets } = upload;
    const [before, after] = [given.slice(0, position), given.slice(position + 1)];
    const nextTask = after.find(({ kind }) => kind === 'task');
    const users = given.filter((step) => step !== upload && uses(step, storage));
    if (before.some((step) => step.kind === 'task' && uses(step, storage)))
      return void steps.splice(nextTask ? steps.indexOf(nextTask) : steps.length, 0, upload);
    const isSimple = mode === 'every' && targets.length === 1 && array.byteLength === storage.block.bytes;
    if (isSimple && users.every(({ kind }) => kind === 'task') && mayOverlap(upload, users[0]))
      steps.splice(steps.indexOf(users[0]), 0, { ...upload, isBeside: true });
    else early.push(upload);
  });

  for (const download of downloads) {
    const { storage } = download;
    const last = steps.findLastIndex(
      (step) => writes(step, storage) || (step.kind === 'upload' && uses(step, storage)),
    );
    const at = steps[last]?.at ?? download.at;
    if (mayOverlap(download, steps[last])) steps.splice(last + 1, 0, { ...download, at, isBeside: true });
    else late.push({ ...download, at });
  }
  return [...early, ...steps, ...late];
}

export function orderSteps(bound: readonly Bound[], storages: Storages, batch: number): Step[] {
  const tasks = bound.flatMap((step, at) => (step.kind === 'task' ? taskStepOf(step, at, storages, batch) : []));
  const results = bound.flatMap((step) => (step.kind === 'download' && step.mode === 'every' ? [step.array] : []));

  function uploadOf(array: TypedArray, mode: Upload['mode'], from: number): Upload[] {
    const storage = storages.of.get(array)!;
    const users = tasks.filter((task) => uses(task, storage));
    if (users.length === 0) return [];
    const targets = [...new Set(users.map((task) => homeOf(task, storage, batch)))];
    const { at } = users.find((task) => task.at > from) ?? users[0];
    return [{ kind: 'upload', at, storage, array, mode, targets, isBeside: false }];
  }

  /** Of those arrays that some of the steps write. */
  function downloadsOf(arrays: readonly TypedArray[], writers: readonly Step[]): Download[] {
    return arrays.flatMap((array): Download[] => {
      const storage = storages.of.get(array)!;
      const writer = writers.findLast((step) => writes(step, storage));
      return writer ? [{ kind: 'download', at: writer.at, storage, array, isBeside: false }] : [];
    });
  }

  const steps: Step[] = [];
  let stage: Step[] = storages.implied.flatMap(({ array }) => uploadOf(array, 'every', -1));
  function endStage(handedOver: readonly TypedArray[]): void {
    const others = results.filter((array) => !handedOver.includes(array));
    const downloads = [...downloadsOf([...new Set(others)], stage), ...downloadsOf([...new Set(handedOver)], tasks)];
    steps.push(...arrangeStage(stage, downloads));
  }

  let taken = 0;
  bound.forEach((step, at) => {
    if (step.kind === 'upload') stage.push(...uploadOf(step.array, step.mode, at));
    if (step.kind === 'task') stage.push(tasks[taken++]);
    if (step.kind !== 'host') return;
    endStage(hostArraysOf(step));
    steps.push({ kind: 'host', at });
    stage = [...new Set(hostArraysOf(step))].flatMap((array) => uploadOf(array, 'every', at));
  });
  endStage([]);
  return steps;
}
