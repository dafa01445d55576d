// Places a device's temporaries in one allocation, where those whose lives do not meet may share their bytes.
import type { Memory } from '../runtime/block.ts';
import type { RuntimeDevice } from '../runtime/devices.ts';
import type { Stations } from './station.ts';

/** What devices like their arrays to be aligned to. */
const GRANULE = 256;

export interface Tenant {
  readonly bytes: number;
  /** The steps of its first and last use. */
  readonly first: number;
  readonly last: number;
}

interface Place {
  /** There is more than one only if they pass the device's limit on an array. */
  readonly part: number;
  readonly start: number;
  readonly end: number;
}

const meet = (a: Place, b: Place): boolean => a.part === b.part && a.start < b.end && b.start < a.end;

export class Arena {
  /** The bytes of each allocation. */
  readonly parts: number[] = [];
  readonly #places = new Map<Tenant, Place>();
  readonly #addresses: number[] = [];

  /** The largest go first, each to the lowest gap that is free throughout its life. */
  constructor(
    readonly device: RuntimeDevice,
    tenants: readonly Tenant[],
    readonly stations: Stations,
  ) {
    for (const tenant of tenants.toSorted((a, b) => b.bytes - a.bytes)) {
      const place = this.#findGap(tenant);
      this.#places.set(tenant, place);
      this.parts[place.part] = Math.max(this.parts[place.part] ?? 0, place.end);
    }
  }

  /** Whether a later temporary takes some of its bytes. */
  evicts(tenant: Tenant): boolean {
    const own = this.#places.get(tenant);
    return (
      own !== undefined && [...this.#places].some(([other, place]) => other.first > tenant.last && meet(own, place))
    );
  }

  find(tenant: Tenant): Memory | undefined {
    const place = this.#places.get(tenant);
    if (!place) return undefined;
    const allocation = (this.#addresses[place.part] ??= this.stations
      .on(this.device)
      .ledger.take(this.parts[place.part]));
    return { address: allocation + place.start, allocation, release: () => undefined };
  }

  release(): void {
    this.#addresses
      .splice(0)
      .forEach((address, part) => this.stations.on(this.device).ledger.give(address, this.parts[part]));
  }

  #findGap({ bytes, first, last }: Tenant): Place {
    const taken: Place[] = [];
    for (const [other, place] of this.#places) if (other.first <= last && first <= other.last) taken.push(place);
    for (let part = 0; ; part++) {
      let start = 0;
      for (const place of taken.filter((each) => each.part === part).toSorted((a, b) => a.start - b.start))
        if (place.start < start + bytes) start = Math.max(start, Math.ceil(place.end / GRANULE) * GRANULE);
      if (start === 0 || start + bytes <= this.device.limits.arrayBytes) return { part, start, end: start + bytes };
    }
  }
}
