// The private memory of an array ends with the round of the loop that made it. A variable that keeps the array
// for longer, as in `previous = row`, gets a copy of the elements. As with objects, `copies.ts` watches for
// anything that could tell the copy from the original.
import { isGlobal } from '../../ir/values.ts';
import { ELEMENTS } from '../arrays/elements.ts';
import type { Evaluator } from '../evaluator.ts';
import type { Site } from '../facts.ts';
import type { Region } from '../regions.ts';
import type { Storage, View } from '../values.ts';
import type { Assembly, Slot } from './slots.ts';

interface Holding {
  readonly origin: Site;
  storage(assembly: Assembly): Storage;
}

/** Copies the elements into the slot, unless that has turned out to show. */
export function holdElements(ev: Evaluator, view: View, slot: Slot, from: Region): Holding | undefined {
  const { b } = ev;
  const { array, held, made, growth, plain } = view.storage;
  const origin = held?.origin ?? made!.site;
  if (array.kind !== 'allocate' || array.space !== 'private' || growth) return undefined;
  if (origin.place.hasIdentity || slot.place.hasIdentity || held?.slot.place.hasIdentity) return undefined;

  noteAccess(ev, view.storage, 'read');
  if (!held) {
    // A write earlier in the same loop comes after this copy in the next round.
    const written = ev.copies.writtenArrays.get(view.storage) ?? 0;
    if (written > (from.loopBeyond(made!.region)?.start ?? Infinity)) ev.copies.suspect([origin.place]);
    ev.copies.copiedArrays.add(view.storage);
  }
  ev.copies.noteChange([slot], [slot.place]);
  const [buffer, element] = [slot.buffer(origin, array), ELEMENTS[view.type]];
  b.for(view.offset, b.op('add', view.offset, view.length), (index) =>
    b.store({ array: buffer, element, index }, b.load({ array, element, index })),
  );

  const storage = ({ ev: reader, slot: holder }: Assembly): Storage => {
    const { region } = reader;
    const site = reader.newSite('held array');
    const copy: Storage = {
      array: holder.buffer(origin, array),
      made: { site, region },
      source: undefined,
      bytes: undefined,
      plain,
      held: { origin, slot: holder, region, born: reader.tick() },
    };
    reader.made.set(site, copy);
    return copy;
  };
  return { origin, storage };
}

export function noteAccess(ev: Evaluator, storage: Storage, access: 'read' | 'write'): void {
  const { copies } = ev;
  const { held, made, array } = storage;
  if (isGlobal(array) || !made) return;
  if (held) {
    copies.noteUse(held, [held.slot.place]);
    copies.noteUse(held.slot, [held.origin.place]);
    if (access === 'write') copies.noteChange([held.slot], [held.origin.place]);
    return;
  }
  const copied = copies.copiedArrays.has(storage);
  if (access === 'write') copies.writtenArrays.set(storage, ev.tick());
  if (copied && access === 'write') copies.suspect([made.site.place]);
  else if (copied) copies.noteUse({ region: made.region, born: made.region.start }, [made.site.place]);
}
