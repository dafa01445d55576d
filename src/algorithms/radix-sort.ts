// A stable radix sort, from the lowest digit up, of keys and values that are given as their bits.
import { groups } from '../language/ranges.ts';
import { uninitialized } from '../language/hints.ts';
import { countsToStarts } from './folds.ts';
import { digitOfPass, DIGITS, type KeyOrder } from './key-order.ts';
import type { Items, ItemsClass } from './operands.ts';
import { passByGroups } from './radix-tiles.ts';
import type { Shape } from './tuning.ts';

/** The keys or the values, on their way from one array to another. */
export interface Column {
  readonly Class: ItemsClass;
  readonly from: Items;
  readonly to: Items;
}

export interface Pass {
  readonly keys: Column;
  readonly values: Column | undefined;
  readonly digitOf: (key: number) => number;
  readonly shape: Shape;
  readonly stripe: number;
}

function passInOrder({ keys, values, digitOf, shape }: Pass): void {
  const { from, to } = keys;
  const chunks = Math.ceil(from.length / shape.items);
  const starts = uninitialized(Int32Array, DIGITS * chunks);
  const endOf = (chunk: number): number => Math.min((chunk + 1) * shape.items, from.length);
  for (const chunk of groups(chunks)) {
    const counts = new Int32Array(DIGITS);
    for (let i = chunk * shape.items; i < endOf(chunk); i++) counts[digitOf(from[i])]++;
    for (let digit = 0; digit < DIGITS; digit++) starts[digit * chunks + chunk] = counts[digit];
  }
  countsToStarts(starts, shape);
  for (const chunk of groups(chunks)) {
    const next = uninitialized(Uint32Array, DIGITS);
    for (let digit = 0; digit < DIGITS; digit++) next[digit] = starts[digit * chunks + chunk];
    for (let i = chunk * shape.items; i < endOf(chunk); i++) {
      const index = next[digitOf(from[i])]++;
      to[index] = from[i];
      if (values) values.to[index] = values.from[i];
    }
  }
}

/** The first pass empties the source into a spare array, so the target may overlap the source in any way. */
export function radixSort(
  width: number,
  items: number,
  stripe: number,
  order: KeyOrder,
  keys: Column,
  values: Column | undefined,
): void {
  const shape = { width, items };
  const spareKeys = uninitialized(keys.Class, keys.from.length);
  const spareValues = values && uninitialized(values.Class, keys.from.length);
  for (let pass = 0; pass < order.passes; pass++) {
    const route = ({ Class, from, to }: Column, spare: Items): Column => ({
      Class,
      from: pass === 0 ? from : pass % 2 === 0 ? to : spare,
      to: pass % 2 === 0 ? spare : to,
    });
    const step = {
      keys: route(keys, spareKeys),
      values: values && route(values, spareValues!),
      digitOf: digitOfPass(order, pass),
      shape,
      stripe,
    };
    if (width === 0) passInOrder(step);
    else passByGroups(step);
  }
  if (keys.from.BYTES_PER_ELEMENT > 1) return;
  keys.to.set(spareKeys);
  values?.to.set(spareValues!);
}
