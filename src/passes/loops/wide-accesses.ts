// Makes one access of those to neighbouring elements that together fill an aligned 4 or 8 bytes.
import { Expander, type Polynomial } from '../../analysis/polynomial.ts';
import type { Builder } from '../../ir/builder.ts';
import type { Body, Load, Statement, Store, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { type Element, ELEMENT_BYTES, isSigned } from '../../ir/types.ts';
import { i32, isGlobal, keyOf, u32 } from '../../ir/values.ts';
import { contains } from '../../ir/walk.ts';

export const WIDEST_BYTES = 8;

interface Unit {
  /** In the order of memory. */
  readonly members: readonly (Load | Store)[];
  /** The member in whose place all are made: the first load, or the last store. */
  readonly leader: Statement;
  readonly element: 'u32' | 'u64';
  /** The sums that are aligned only if the launch's values happen to be: the index's offset, and each of its strides. */
  readonly shifts: readonly Polynomial['terms'][];
}

interface Setting {
  /** Tells the values that are known before the code, and that neighbouring threads share. */
  readonly isUniform: (value: Value) => boolean;
  /** Whether to rely on the `n` in `i * n + j`. It is often odd, so the other code must be quick too. */
  readonly takesStrides: boolean;
}

/** Undefined if the index is not likely to be a multiple of `count`. */
function shiftsOf(base: Polynomial, count: number, { isUniform, takesStrides }: Setting): Unit['shifts'] | undefined {
  const loose = base.terms.filter(({ coefficient }) => coefficient % count !== 0);
  const offset = loose.filter(({ atoms }) => atoms.every(isUniform));
  const strides = loose
    .filter((term) => !offset.includes(term))
    .map((term) => ({ ...term, atoms: term.atoms.filter(isUniform) }));
  if (strides.some(({ atoms }) => !takesStrides || atoms.length === 0)) return undefined;
  return [offset, ...strides.map((stride) => [stride])];
}

/** Whether the members can be made at one place: no check or exit may lie between, nor an access that they would pass. */
function canMeet(between: Body, members: readonly (Load | Store)[], family: ReadonlySet<Statement>): boolean {
  const [{ kind, array }] = members;
  const obstructs = (other: Statement): boolean =>
    other.kind === 'check' ||
    other.kind === 'break' ||
    ('array' in other && other.array === array && !family.has(other) && (kind === 'store' || other.kind !== 'load'));
  return !contains(between, obstructs);
}

function findUnits(code: Body, setting: Setting): Unit[] {
  const expander = new Expander(() => false);
  const families = new Map<string, { base: Polynomial; offsets: Map<Load | Store, number> }>();
  for (const access of code) {
    if ((access.kind !== 'load' && access.kind !== 'store') || access.index.type !== 'i32') continue;
    const index = expander.expand(access.index);
    const base = index.minus(index.constantTerm);
    const key = `${access.kind} ${keyOf(access.array)} ${access.element} ${base.key}`;
    if (!isGlobal(access.array) || base.atoms.every(setting.isUniform)) continue;
    if (!families.has(key)) families.set(key, { base, offsets: new Map() });
    families.get(key)!.offsets.set(access, index.constantTerm);
  }

  return [...families.values()].flatMap(({ base, offsets }) => {
    const left = new Map([...offsets].map(([access, offset]) => [offset, access]));
    // An element that is met twice keeps its order.
    if (left.size < offsets.size) return [];
    const family = new Set(offsets.keys());
    const bytes = ELEMENT_BYTES[[...family][0].element];
    return (['u64', 'u32'] as const).flatMap((element) => {
      const count = ELEMENT_BYTES[element] / bytes;
      const shifts = count >= 2 && shiftsOf(base, count, setting);
      if (!shifts) return [];
      return [...left.keys()].flatMap((first): Unit[] => {
        const members = Array.from({ length: count }, (_, at) => left.get(first + at)!);
        if (first % count !== 0 || !members.every(Boolean)) return [];
        const places = members.map((member) => code.indexOf(member));
        const between = code.slice(Math.min(...places), Math.max(...places) + 1);
        if (!canMeet(between, members, family)) return [];
        members.forEach((_, at) => left.delete(first + at));
        return [{ members, leader: between.at(members[0].kind === 'load' ? 0 : -1)!, element, shifts }];
      });
    });
  });
}

function extract(b: Builder, bits: Value, element: Element, place: number): Value {
  const width = 8 * ELEMENT_BYTES[element];
  const word = b.convert('u32', b.op('shr', bits, i32((place * width) & 32)));
  const low = (place * width) % 32;
  if (width === 32) return element === 'f32' ? b.bitcast(element, word) : b.convert(element as 'i32', word);
  if (isSigned(element))
    return b.op('shr', b.convert('i32', b.op('shl', word, i32(32 - width - low))), i32(32 - width));
  return b.convert('i32', b.op('and', b.op('shr', word, i32(low)), u32(2 ** width - 1)));
}

function pack(b: Builder, values: readonly Value[], element: Element): Value {
  const width = 8 * ELEMENT_BYTES[element];
  if (values.length * width === 64) {
    const [low, high] = [values.slice(0, 32 / width), values.slice(32 / width)].map((half) =>
      b.convert('u64', pack(b, half, element)),
    );
    return b.op('or', low, b.op('shl', high, i32(32)));
  }
  const fields = values.map((value, place) => {
    const bits = element === 'f32' ? b.bitcast('u32', value) : b.convert('u32', value);
    return width === 32 ? bits : b.op('shl', b.op('and', bits, u32(2 ** width - 1)), i32(place * width));
  });
  return fields.reduce((all, field) => b.op('or', all, field));
}

export class WideAccesses extends Rewriter {
  readonly units: readonly Unit[];
  readonly #unitOf: ReadonlyMap<Statement, Unit>;

  /** `code` is of a launch whose arrays do not overlap. */
  constructor(
    b: Builder,
    readonly code: Body,
    setting: Setting,
  ) {
    super(b);
    this.units = findUnits(code, setting);
    this.#unitOf = new Map(this.units.flatMap((unit) => unit.members.map((member) => [member, unit] as const)));
  }

  /** The condition under which `write` is right. */
  isAligned(): Value {
    const { b } = this;
    const isMultiple = (value: Value, of: number): Value => b.op('eq', b.op('and', value, u32(of - 1)), u32(0));
    const sumOf = (terms: Polynomial['terms']): Value =>
      terms
        .map(({ coefficient, atoms }) =>
          atoms.reduce<Value>((all, atom) => b.op('mul', all, b.convert('u32', atom)), u32(coefficient >>> 0)),
        )
        .reduce((sum, product) => b.op('add', sum, product), u32(0));
    const conditions = this.units.flatMap(({ members, element, shifts }) => [
      isMultiple(b.operation('misalignment', 'u32', [members[0].array]), ELEMENT_BYTES[element]),
      ...shifts.map((shift) => isMultiple(sumOf(shift), members.length)),
    ]);
    return b.allOf([...new Set(conditions)]);
  }

  write(): void {
    this.inline(this.code);
  }

  override statement(statement: Statement): Value | void {
    const unit = this.#unitOf.get(statement);
    if (!unit) return super.statement(statement);
    if (statement !== unit.leader) return undefined;
    const { b } = this;
    const { members } = unit;
    const { array, element, index } = this.access(statement.kind === 'load' ? statement : members[0]);
    const wide = { array, element: unit.element, index: b.op('shr', index, i32(Math.log2(members.length))) };
    if (statement.kind === 'store')
      return b.store(wide, pack(b, this.all(members.map((store) => (store as Store).value)), element));
    const bits = b.load(wide);
    return members.forEach((load, place) => this.values.set(load as Load, extract(b, bits, element, place)));
  }
}
