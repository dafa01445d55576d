// Finds the memory that a graph's arrays share, decides the role of each stretch, and refuses reads of nothing.
import { type TypedArray, typedArrayName } from '../language/arrays.ts';
import { requireAttached } from '../runtime/host-arrays.ts';
import { type Stretch, stretchesOf } from '../runtime/overlaps.ts';
import { type Bound, type Call, hostArraysOf, type Transfer, type UsedArray } from './declarations.ts';
import type { Stations } from './station.ts';
import { type Role, Storage } from './storage.ts';

type HostUse = UsedArray & { readonly array: TypedArray };

export interface Storages {
  readonly of: ReadonlyMap<ArrayBufferView, Storage>;
  /** As the first task that uses it calls it. */
  readonly names: ReadonlyMap<Storage, string>;
  /** For captured arrays that the graph only reads, and does not mention. They are live, as in a kernel. */
  readonly implied: readonly Transfer[];
}

const hostUsesOf = ({ arrays }: Call): HostUse[] =>
  arrays.filter((use): use is HostUse => ArrayBuffer.isView(use.array));

function arraysOf(step: Bound): TypedArray[] {
  if (step.kind === 'task') return hostUsesOf(step).map(({ array }) => array);
  return step.kind === 'host' ? hostArraysOf(step) : [step.array];
}

function overlap(a: ArrayBufferView, b: ArrayBufferView): boolean {
  return (
    a.buffer === b.buffer && a.byteOffset < b.byteOffset + b.byteLength && b.byteOffset < a.byteOffset + a.byteLength
  );
}

function requireSources(steps: readonly Bound[], graphName: string): void {
  const filled: TypedArray[] = [];
  for (const step of steps) {
    if (step.kind === 'download') continue;
    if (step.kind !== 'task') {
      filled.push(...arraysOf(step));
      continue;
    }
    const uses = hostUsesOf(step);
    const written = uses.filter(({ isWritten }) => isWritten);
    // Another view of the same bytes may be written first.
    const isFilled = (use: HostUse): boolean =>
      [...filled, ...written.flatMap((other) => (other === use || other.isReadFirst ? [] : [other.array]))].some(
        (each) => overlap(each, use.array),
      );
    const unfilled = uses.find((use) => use.isReadFirst && use.length > 0 && !isFilled(use));
    if (unfilled) {
      throw new TypeError(
        `The task '${step.name}' of the graph '${graphName}' reads \`${unfilled.name}\`, which nothing has transferred or written before it. ` +
          "Put transferToDevice('first' or 'every', array) ahead of the task.",
      );
    }
    filled.push(...written.map(({ array }) => array));
  }
}

function roleOf({ start, end, views }: Stretch, steps: readonly Bound[]): Role {
  const own = steps.filter((step) => arraysOf(step).some((array) => views.includes(array)));
  const transfers = own.filter((step) => step.kind === 'upload' || step.kind === 'download');
  if (transfers.length === 0) return 'temporary';
  if (transfers.some(({ mode }) => mode !== 'every')) return 'lasting';
  const isWritten = own.some(
    (step) =>
      step.kind === 'task' && step.arrays.some((use) => use.isWritten && views.includes(use.array as TypedArray)),
  );
  const firstTask = own.findIndex(({ kind }) => kind === 'task');
  const isMirrored =
    !steps.some(({ kind }) => kind === 'host') &&
    transfers.every(({ array }) => array.byteLength === end - start) &&
    own.findLastIndex(({ kind }) => kind === 'upload') < firstTask &&
    transfers.some(({ kind }) => kind === (isWritten ? 'download' : 'upload'));
  return isMirrored ? 'mirrored' : 'copied';
}

/** A storage of `earlier` goes on, with its elements, if its stretch and role are the same. */
export function findStorages(
  steps: readonly Bound[],
  graphName: string,
  stations: Stations,
  earlier: readonly Storage[],
): Storages {
  const views = steps.flatMap(arraysOf);
  for (const view of views) requireAttached(view, `An array of the graph '${graphName}'`);
  const stretches = stretchesOf(views);
  const uses = steps.flatMap((step) => (step.kind === 'task' ? hostUsesOf(step) : []));
  const mentioned = new Set([
    ...steps.flatMap((step) => (step.kind === 'task' ? [] : arraysOf(step))),
    ...uses.flatMap(({ array, isCaptured, isWritten }) => (isCaptured && !isWritten ? [] : [array])),
  ]);
  const implied = stretches
    .flatMap((stretch) => (stretch.views.some((view) => mentioned.has(view)) ? [] : stretch.views))
    .map((array): Transfer => ({ kind: 'upload', mode: 'every', array }));
  const all = [...implied, ...steps];
  requireSources(all, graphName);

  const [of, names] = [new Map<ArrayBufferView, Storage>(), new Map<Storage, string>()];
  for (const stretch of stretches) {
    const [host, role] = [
      new DataView(stretch.buffer, stretch.start, stretch.end - stretch.start),
      roleOf(stretch, all),
    ];
    const isSame = (each: Storage): boolean =>
      role !== 'temporary' && each.role === role && each.block.bytes === host.byteLength && each.holds(host);
    const storage = earlier.find(isSame) ?? new Storage(host, role, stations);
    const [first] = stretch.views;
    for (const view of stretch.views) of.set(view, storage);
    names.set(
      storage,
      uses.find(({ array }) => stretch.views.includes(array))?.name ?? `${typedArrayName(first)}(${first.length})`,
    );
  }
  return { of, names, implied };
}
