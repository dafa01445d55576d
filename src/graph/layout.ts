// All that follows from a graph's arrays and devices: their memory, and the order of the steps. Scalars play no part.
// Making a layout allocates nothing, so that it can be done while earlier executions are under way.
import type { Block } from '../runtime/block.ts';
import type { RuntimeDevice } from '../runtime/devices.ts';
import { Arena, type Tenant } from './arena.ts';
import { areAlike, type Bound } from './declarations.ts';
import { HOST, homeOf, isShared, orderSteps, type Step, uses } from './order.ts';
import type { Stations } from './station.ts';
import type { Storage } from './storage.ts';
import { findStorages } from './storages.ts';

export class Layout {
  readonly steps: readonly Step[];
  readonly names: ReadonlyMap<Storage, string>;
  readonly storages: readonly Storage[];
  readonly temporaries: readonly Storage[];
  readonly arenas: readonly Arena[];
  /** The temporaries whose bytes a later one takes. */
  readonly evicted: ReadonlySet<Storage>;
  /** Every view that the graph mentions, with its bytes. */
  readonly views: readonly (readonly [ArrayBufferView, number])[];
  /** The blocks that other calls may use too. */
  readonly #visitors: readonly (readonly [Block, RuntimeDevice])[];

  constructor(
    readonly bound: readonly Bound[],
    graphName: string,
    readonly batch: number,
    stations: Stations,
    earlier: Layout | undefined,
  ) {
    const storages = findStorages(bound, graphName, stations, earlier?.storages ?? []);
    this.steps = orderSteps(bound, storages, batch);
    this.names = storages.names;
    this.storages = [...storages.names.keys()];
    this.temporaries = this.storages.filter(({ role }) => role === 'temporary');
    this.views = [...storages.of.keys()].map((view) => [view, view.byteLength]);
    this.#visitors = this.steps.flatMap((step) =>
      step.kind === 'task' ? step.operands.filter(isShared).map(({ block }) => [block, step.devices[0]] as const) : [],
    );

    const tenants = new Map(this.temporaries.map((storage) => [storage, this.#tenantOf(storage)]));
    const homes = new Set(this.temporaries.flatMap((storage) => this.homesOf(storage)));
    this.arenas = [...homes].map((device) => {
      const own = this.temporaries.filter((storage) => this.homesOf(storage).includes(device));
      return new Arena(
        device,
        own.map((storage) => tenants.get(storage)!),
        stations,
      );
    });
    for (const [storage, tenant] of tenants)
      storage.findInArena = (device) => this.arenas.find((arena) => arena.device === device)?.find(tenant);
    this.evicted = new Set(
      this.temporaries.filter((each) => this.arenas.some((arena) => arena.evicts(tenants.get(each)!))),
    );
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
  homesOf(storage: Storage): RuntimeDevice[] {
    const homes = this.steps.flatMap((step) => {
      if (step.kind !== 'task' || !uses(step, storage)) return [];
      const home = homeOf(step, storage, this.batch);
      return step.isSliced && home === HOST ? [] : [home];
    });
    return [...new Set(homes)];
  }

  #tenantOf(storage: Storage): Tenant {
    return {
      bytes: storage.lead + storage.block.bytes,
      first: this.steps.findIndex((step) => uses(step, storage)),
      last: this.steps.findLastIndex((step) => uses(step, storage)),
    };
  }
}
