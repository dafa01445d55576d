// Scratch is often one small buffer that is written as one type and read as another. So that it can be judged by
// element, each access to it becomes accesses to the one view that covers the rest, all of the narrowest width.
import type { Access, Load, Statement, Store, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { type Element, ELEMENT_BYTES, isFloat, registerType } from '../../ir/types.ts';
import { i32, int } from '../../ir/values.ts';
import { cut } from '../integers/cut.ts';
import type { HostArrays } from './host.ts';
import type { Nest } from './nest.ts';

const BUFFER_BYTES = 256;
const UNSIGNED: Readonly<Record<number, Element>> = { 1: 'u8', 2: 'u16', 4: 'u32', 8: 'u64' };

/** Where an access's array starts in the covering view, which is taken in units of so many bytes. */
interface Placement {
  readonly cover: Value;
  readonly start: number;
  readonly unit: number;
}

export function placeViews(nest: Nest, host: HostArrays): [Statement, Placement][] {
  const arrays = [...new Set(nest.uses.map(({ access }) => access.array))];
  const written = nest.uses.filter((use) => use.kind === 'write' && use.hits && !nest.isPinned(use));
  return [...new Set(written.map(({ access }) => access.array))].flatMap((array) => {
    if (!host.isCaptured(array) || host.isColumn(array)) return [];
    const others = arrays.filter((other) => other !== array);
    const overlaps = host.overlapsOf(array, others);
    const members = [array, ...overlaps.map((overlap) => overlap.array)];
    const uses = nest.uses.filter(({ access }) => members.includes(access.array));
    const sizes = new Set(uses.map(({ access }) => ELEMENT_BYTES[access.element]));
    if (overlaps.length === 0 && sizes.size === 1) return [];
    const isPlain = uses.every(({ kind }) => kind === 'read' || kind === 'write');
    const isOwn = members.every((member) => host.isCaptured(member) && !nest.isHeld(member));
    const views = [{ array, start: 0, end: host.bytesOf(array, BUFFER_BYTES) ?? Infinity }, ...overlaps];
    // Whichever member this is reached from, the choice is the same.
    const cover = arrays
      .flatMap((each) => views.filter((view) => view.array === each))
      .find((view) => views.every(({ start, end }) => view.start <= start && end <= view.end));
    if (!isPlain || !isOwn || !cover || cover.end - cover.start > BUFFER_BYTES) return [];
    const unit = Math.min(...sizes);
    return uses.map(({ access }): [Statement, Placement] => {
      const start = views.find((view) => view.array === access.array)!.start - cover.start;
      return [access, { cover: cover.array, start: start / unit, unit }];
    });
  });
}

export class ViewJoiner extends Rewriter {
  constructor(readonly placements: ReadonlyMap<Statement, Placement>) {
    super();
  }

  override statement(statement: Statement): Value | void {
    const placement = this.placements.get(statement);
    if (!placement) return super.statement(statement);
    const { b } = this;
    const access = statement as Load | Store;
    const { cover, start, unit } = placement;
    const count = ELEMENT_BYTES[access.element] / unit;
    const first = b.op('add', b.op('mul', this.value(access.index), int(count)), int(start));
    const element = count === 1 ? access.element : UNSIGNED[unit];
    const parts = Array.from({ length: count }, (_, part): [Access, Value] => [
      { array: cover, element, index: b.op('add', first, int(part)) },
      i32(8 * unit * part),
    ]);
    if (count === 1) return super.statement({ ...access, ...parts[0][0] });
    const [type, bits] = [registerType(access.element), count * unit === 8 ? 'u64' : 'u32'] as const;
    if (access.kind === 'load') {
      const whole = parts
        .map(([part, shift]) => b.op('shl', b.convert(bits, b.load(part)), shift))
        .reduce((all, part) => b.op('or', all, part));
      return isFloat(type) ? b.bitcast(type, whole) : cut(b, access.element, b.convert(type, whole));
    }
    const value = this.value(access.value);
    const whole = isFloat(type) ? b.bitcast(bits, value) : b.convert(bits, value);
    for (const [part, shift] of parts) b.store(part, b.convert(registerType(element), b.op('shr', whole, shift)));
    return undefined;
  }
}
