// The arrays that the threads of a group share. Each thread loop gives a tile one role, which keeps it free of races.
import type { Dice } from './dice.ts';
import type { Place, Statements } from './statements.ts';
import { type Code, code } from './syntax.ts';

export const TILE_TYPES = [
  Int8Array,
  Uint8Array,
  Uint8ClampedArray,
  Int16Array,
  Uint16Array,
  Int32Array,
  Int32Array,
  Uint32Array,
  Float32Array,
  Float64Array,
  BigInt64Array,
  BigUint64Array,
];

/** What a thread or a group may do with a tile. */
export type Role = Pick<Place, 'reads' | 'effects'>;

export class Tile {
  constructor(
    readonly name: string,
    readonly type: string,
    /** Never zero. */
    readonly length: string = `${name}.length`,
    /** Where the group's part of a global array starts. */
    readonly base?: string,
  ) {}

  get isInteger(): boolean {
    return /^(Int|Uint)\d+Array/.test(this.type);
  }

  element(index: Code): Code {
    return code`${this.name}[${this.base ? `${this.base} + ` : ''}${index}]`;
  }

  anyIndex(hint: Code): Code {
    return code`(${hint} >>> 0) % ${this.length}`;
  }

  /** An element, as an integer. */
  decode(element: Code): Code {
    if (this.type.startsWith('Big')) return code`Number(BigInt.asIntN(32, ${element}))`;
    return this.type.startsWith('Float') ? code`(${element} | 0)` : element;
  }

  /** Floats stay small and whole, and clamped elements only grow, so that sums are the same in any order. */
  encode(value: Code): Code {
    if (this.type.startsWith('Big')) return code`BigInt(${value} | 0)`;
    return code`(${value} ${this.isInteger ? '| 0' : '& 31'})`;
  }

  /** Nothing writes it, so any element may be read. */
  reading(dice: Dice, flat?: string): Role {
    const near = () => `(${flat} + ${dice.pick(['1', '31', '32', 'n + 1'])}) % ${this.length}`;
    const read = (hint: Code) => this.decode(this.element(flat && dice.chance(0.6) ? near() : this.anyIndex(hint)));
    return { reads: [read], effects: [] };
  }

  /** Each thread keeps to `parts` elements of its own. `fits` says that the tile has them for all threads. */
  owning(writer: Statements, flat: string, parts: number, fits: boolean, mirrored: boolean): Role {
    const { dice, make } = writer;
    const position = (part: string | number) => (parts === 1 ? flat : `${flat} * ${parts} + ${part}`);
    const own = (part: string | number = dice.below(parts)) =>
      this.element(mirrored ? `${this.length} - 1 - (${position(part)})` : position(part));
    const test = `${position(parts - 1)} < ${this.length}`;
    const guard = fits ? '' : `if (${test}) `;
    const read = () => (fits ? this.decode(own()) : code`(${test} ? ${this.decode(own())} : 7)`);
    const assign = (element: Code, place: Place) =>
      code`${element} ${dice.pick(['=', '+='])} ${this.encode(make.integer(place, 2))};`;
    const write = (place: Place) =>
      parts > 1 && dice.chance(0.5)
        ? code`${guard}for (let j = 0; j < ${parts}; j++) ${assign(own('j'), { ...place, counters: [...place.counters, 'j'] })}`
        : code`${guard}${assign(own(), place)}`;
    return { reads: [read], effects: [write, write, (place) => writer.store(place, read())] };
  }

  /** Threads update any elements, all in one way. */
  updating({ dice, make }: Statements): Role {
    const { name, isInteger, base } = this;
    const forms: ((at: Code, value: Code) => Code)[] = [
      (at, value) => code`${this.element(at)} += ${this.encode(value)};`,
      (at) => code`${this.element(at)}++;`,
    ];
    if (!this.type.startsWith('Big')) {
      const element = this.element('at');
      forms.push((at, value) => code`{ const at = ${at}; ${element} = Math.max(${element}, ${value} & 127); }`);
    }
    if (isInteger) {
      const [operator, atomic] = [dice.pick(['^=', '|=', '&=', '-=']), dice.pick(['add', 'sub', 'xor', 'or'])];
      forms.push(
        (at, value) => code`${this.element(at)} ${operator} ${this.encode(value)};`,
        (at, value) => code`Atomics.${atomic}(${name}, ${base ?? 0} + ${at}, ${this.encode(value)});`,
        (at) => code`sums[${this.element(at)}++ & 1023]++;`,
      );
    }
    const form = dice.pick(forms);
    const index = (place: Place) => (dice.chance(0.3) ? '0' : this.anyIndex(make.integer(place, 1)));
    return { reads: [], effects: [(place) => form(index(place), make.integer(place, 2))] };
  }
}
