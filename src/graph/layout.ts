// All that follows from a graph's arrays and devices: their memory, and the order of the steps. Scalars play no part.
// Making a layout allocates nothing, so that it can be done while earlier executions are under way.
import type { Block } from '../runtime/block.ts';
import type { RuntimeDevice } from '../runtime/devices.ts';
import { Arena, type Tenant } from './arena.ts';
import { areAlike, type Bound } from './declarations.ts';
import { HOST, homeOf, isShared, orderSteps, type Step } from './order.ts';
import type { Stations } from './station.ts';
import type { Storage } from './storage.ts';
import { findStorages } from './storages.ts';

interface Life extends Tenant {
  first: number;
  last: number;
  readonly homes: RuntimeDevice[];
}

function livesOf(storages: readonly Storage[], steps: readonly Step[], batch: number): Map<Storage, Life> {
  const lives = new Map(
    storages.map((each): [Storage, Life] => [
      each,
      { bytes: each.lead + each.block.bytes, first: Infinity, last: -1, homes: [] },
    ]),
  );
  steps.forEach((step, position) => {
    const used =
      step.kind === 'task'
        ? step.operands.flatMap(({ storage }) => storage ?? [])
        : step.kind === 'host'
          ? []
          : [step.storage];
    for (const storage of used) {
      const life = lives.get(storage)!;
      [life.first, life.last] = [Math.min(life.first, position), position];
      if (step.kind !== 'task') continue;
      const home = homeOf(step, storage, batch);
      if (!(step.isSliced && home === HOST) && !life.homes.includes(home)) life.homes.push(home);
    }
  });
  return lives;
}

export class Layout {
  readonly steps: readonly Step[];
  readonly names: ReadonlyMap<Storage, string>;
  readonly storages: readonly Storage[];
  readonly temporaries: readonly Storage[];
  readonly arenas: readonly Arena[];
  /** Every view that the graph mentions, with its bytes. */
  readonly views: readonly (readonly [ArrayBufferView, number])[];
  /** The blocks that other calls may use too. */
  readonly #visitors: readonly (readonly [Block, RuntimeDevice])[];
  readonly #storageOf: ReadonlyMap<ArrayBufferView, Storage>;
  readonly #lives: ReadonlyMap<Storage, Life>;

  constructor(
    readonly bound: readonly Bound[],
    graphName: string,
    readonly batch: number,
    stations: Stations,
    earlier: Layout | undefined,
  ) {
    const storages = findStorages(bound, graphName, stations, earlier && earlier.#storageOf);
    this.#storageOf = storages.of;
    this.steps = orderSteps(bound, storages, batch);
    this.names = storages.names;
    this.storages = [...storages.names.keys()];
    this.temporaries = this.storages.filter(({ role }) => role === 'temporary');
    this.views = [...storages.of.keys()].map((view) => [view, view.byteLength]);
    this.#visitors = this.steps.flatMap((step) =>
      step.kind === 'task' ? step.operands.filter(isShared).map(({ block }) => [block, step.devices[0]] as const) : [],
    );

    this.#lives = livesOf(this.storages, this.steps, batch);
    const tenants = this.temporaries.map((storage) => this.#lives.get(storage)!);
    this.arenas = [...new Set(tenants.flatMap(({ homes }) => homes))].map(
      (device) =>
        new Arena(
          device,
          tenants.filter(({ homes }) => homes.includes(device)),
          stations,
        ),
    );
    for (const storage of this.temporaries)
      storage.findInArena = (device) =>
        this.arenas.find((arena) => arena.device === device)?.find(this.#lives.get(storage)!);
  }

  /** Whether it is a temporary whose bytes a later one takes. */
  evicts(storage: Storage): boolean {
    return this.arenas.some((arena) => arena.evicts(this.#lives.get(storage)!));
  }

  suits(bound: readonly Bound[]): boolean {
    return (
      (bound === this.bound || bound.every((step, at) => areAlike(step, this.bound[at]))) &&
      this.views.every(([view, bytes]) => view.byteLength === bytes)
    );
  }

  /** Whether no call has taken any of its arrays to a device other than their task's. */
  staysAtHome(): boolean {
    return this.#visitors.every(([block, device]) => block.isKnownOnlyTo(device));
  }

  /** The devices whose tasks need the whole of it. */
  homesOf(storage: Storage): readonly RuntimeDevice[] {
    return this.#lives.get(storage)!.homes;
  }
}
