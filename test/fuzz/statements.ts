// Random statements. They are free of races by construction: an iteration stores only to its own cell,
// and its reductions and shared updates give the same in any order.
import { BINS, INPUTS, OUTPUTS, SLOTS } from './arguments.ts';
import type { Dice } from './dice.ts';
import type { Expressions, Scope } from './expressions.ts';
import { type Code, code, sequence, statement, wrapper } from './syntax.ts';

/** Stands at the start of each loop's body that may run long, for the reference to count rounds. */
export const ROUND = '/* round */';
/** Names `probe` where reading outside it is no error. */
export const MAY_MISS = '/* may miss */ probe';
export const THROWN = 'The program gives up.';
export const THROW = `throw new Error('${THROWN}');`;

export type Fold = (value: Code) => Code;

export interface Place extends Scope {
  readonly assignable: readonly string[];
  /** The `break`, `continue` and `return` statements that are allowed here. */
  readonly exits: readonly (() => Code)[];
  /** The indices of the parallel loops around it. */
  readonly grid: readonly string[];
  /** The cell that the iteration owns, which is that of the first iteration nested in it. */
  readonly cell: string;
  /** For each reduction around it, how to fold a value in. */
  readonly folds: readonly Fold[];
  /** The statements that only a group or a thread has. */
  readonly effects: readonly ((place: Place) => Code)[];
  /** Their ways to declare an integer. */
  readonly declarations: readonly ((place: Place, name: string) => Code)[];
  readonly inHelper: boolean;
}

export const REDUCTIONS: readonly (readonly [initial: string, fold: (name: string, value: Code) => Code])[] = [
  ['n', (name, value) => code`${name} += ${value} & 1023;`],
  ['0', (name, value) => code`${name} = ${name} - (${value} | 0);`],
  ['0', (name, value) => code`if (${value}) ${name}++;`],
  ['1', (name, value) => code`${name} *= (${value} & 2) - 1;`],
  ['p', (name, value) => code`${name} &= ${value};`],
  ['q', (name, value) => code`${name} |= ${value};`],
  ['0', (name, value) => code`${name} ^= ${value};`],
  ['p', (name, value) => code`${name} = Math.min(${name}, ${value});`],
  ['-1', (name, value) => code`${name} = Math.max(${value}, ${name});`],
  ['q', (name, value) => code`{ const e = ${value} + 0; if (e > ${name}) ${name} = e; }`],
  ['0', (name, value) => code`${name} ||= ${value} & 4;`],
  ['m', (name, value) => code`if (${value} > 2) ${name} = 7;`],
];

export class Statements {
  #names = 0;
  #slots = 0;

  constructor(
    readonly dice: Dice,
    readonly make: Expressions,
    /** Whether the program may use arrays of 64-bit elements. */
    readonly wide: boolean,
  ) {}

  block(outer: Place, depth: number, most: number = 3): Code {
    const { dice, make } = this;
    let place = outer;
    const declared: string[] = [];
    const statements = dice.times(Math.ceil(most / 2), most, () => {
      if (dice.chance(0.7)) return depth > 0 && dice.chance(0.5) ? this.#control(place, depth) : this.effect(place);
      const name = this.name('v');
      const declaration =
        place.declarations.length > 0 && dice.chance(0.7)
          ? dice.pick(place.declarations)(place, name)
          : code`let ${name} = ${make.integer(place, dice.below(3))};`;
      place = { ...place, integers: [...place.integers, name], assignable: [...place.assignable, name] };
      declared.push(name);
      return declaration;
    });
    const uses = place.inHelper ? [] : declared.map((name) => this.store(place, name));
    return sequence([...statements, ...uses].map(statement));
  }

  effect(place: Place): Code {
    const { dice, make } = this;
    const { assignable, exits, folds, grid, effects } = place;
    if (effects.length > 0 && dice.chance(0.55)) return dice.pick(effects)(place);
    const value = () => make.integer(place);
    const choices: (() => Code)[] = [];
    if (assignable.length > 0) {
      const operator = dice.pick(['=', '=', '+=', '+=', '-=', '*=', '%=', '^=', '>>=', '||=']);
      const assign = () => code`${dice.pick(assignable)} ${operator} ${make.integer(place, dice.below(3))};`;
      choices.push(assign, assign);
    }
    if (exits.length > 0) choices.push(() => code`if ${make.condition(place)} ${dice.pick(exits)()}`);
    if (place.inHelper) return dice.oneOf(...choices);

    if (dice.chance(0.03)) return code`if (q === ${1 + dice.below(9)} && ${make.condition(place, 1)}) ${THROW}`;

    const { cell } = place;
    choices.push(
      () => this.store(place, make.number(place)),
      () => this.store(place, make.number(place)),
      () => this.store(place, this.probe(place)),
      () => this.#sharedUpdate(place),
      () => this.#sharedUpdate(place),
      () => code`left[${cell}] += ${value()}; right[${cell}] ^= 5; ${this.store(place, `left[${cell}]`)}`,
    );
    for (const fold of folds) choices.push(() => fold(value()));
    if (grid.length === 0)
      choices.push(() => code`${dice.pick(Object.keys(INPUTS))}[${make.inputIndex(place, 1)}] = ${value()};`);
    return dice.oneOf(...choices);
  }

  #sharedUpdate(place: Place): Code {
    const { dice, make } = this;
    const value = make.integer(place, 2);
    const bin = dice.chance(0.5) ? code`${make.affine(place)} & ${BINS - 1}` : `${place.cell} & ${BINS - 1}`;
    const narrow = [
      () => code`sums[${bin}] ${dice.pick(['+=', '-='])} ${value} | 0;`,
      () => code`flips[${bin}] ^= ${value};`,
      () => code`{ const bin = ${bin}; peaks[bin] = Math.max(peaks[bin], ${value} & 0x7fff); }`,
      () => code`counts[${bin}]${dice.pick(['++', '--'])};`,
      () => code`Atomics.${dice.pick(['add', 'sub'])}(${dice.pick(['counts', 'sums'])}, ${value} & 63, q | 0);`,
      () => code`levels[${bin}] += ${value} & 63;`,
      () => code`masks[${bin}] |= 1 << ${value};`,
      () => code`singles[${bin}] += ${value} & 15;`,
      // Whoever draws which ticket, the same ones are drawn.
      () => code`flips[tickets[${value} & 3]++ & ${BINS - 1}] ^= 9;`,
    ];
    const wide = [
      () => code`doubles[${bin}] -= ${value} ${this.make.precision === 'f32' ? '& 15' : '| 0'};`,
      () => code`longs[${bin}] += BigInt(${value} | 0) << 20n;`,
    ];
    return dice.oneOf(...narrow, ...(this.wide ? wide : []));
  }

  /** A read that may well be out of bounds. The harness cuts `probe` to the very length that it needs. */
  probe(place: Place): Code {
    const { dice, make } = this;
    const at = make.affine(place, 1 + dice.below(2));
    return dice.oneOf(
      () => code`probe[offset + ${at}]`,
      () => code`probe[${at} + offset]`,
      () => code`probe[offset - ${at}]`,
      () => code`((at) => (at >= 0 && at ${dice.pick(['<', '<', '<='])} probe.length ? probe[at] : 1))(${at})`,
      () => code`((at) => (at < 0 || at > ${make.affine(place, 1)} ? 2 : probe[at]))(${at})`,
      () => code`probe[Math.max(0, Math.min(${at}, probe.length - ${dice.pick([1, 1, 0])}))]`,
      () => code`probe[bytes[${make.inputIndex(place, 0)}] + ${at}]`,
      () => code`(${MAY_MISS}[${at}] ?? 5)`,
    );
  }

  #control(place: Place, depth: number): Code {
    const { dice, make } = this;
    const block = (inner: Place = place) => this.block(inner, depth - 1);
    const label = this.name('label');
    const leaving = (...exits: string[]) => ({ ...place, exits: [...place.exits, ...exits.map((exit) => () => exit)] });
    const arm = () => block(leaving('break;'));
    return dice.oneOf(
      () => wrapper(code`if ${make.condition(place)} `, block()),
      () => code`if ${make.condition(place)} {\n${block()}} else {\n${block()}}`,
      () => code`${label}: ${this.loop(leaving('break;', `break ${label};`, `continue ${label};`), block)}`,
      () => code`${label}: ${this.loop(leaving('break;', 'continue;'), block)}`,
      () =>
        dice.chance(0.5)
          ? code`${label}: {\n${block(leaving(`break ${label};`))}}`
          : code`switch (${make.integer(place, 1)} % 3) {\ncase 0: {\n${arm()}}\ncase -1: {\n${arm()}break; }\ndefault: {\n${arm()}} }`,
    );
  }

  loop(outer: Place, fill: (inner: Place) => Code): Code {
    const { dice, make } = this;
    const k = this.name('k');
    const body = code`{ ${ROUND}\n${fill({ ...outer, counters: [...outer.counters, k] })}}`;
    const [toward, sign] = dice.pick([
      ['<', '+'],
      ['<=', '+'],
      ['>', '-'],
      ['>=', '-'],
    ]);
    const step = `${k} ${sign}= ${dice.pick([1, 1, 1, 2, 3])}`;
    const near = () => dice.pick(['0', '1', '(-0)', make.affine(outer, 0), make.affine(outer, 1)]);
    const span = make.precision === 'f64' && dice.chance(0.2) ? '2.5' : dice.pick(['n', 'm', '4']);
    return dice.oneOf(
      () => code`for (let ${k} = ${near()}; ${k} ${toward} ${near()} ${sign} ${span}; ${step}) ${body}`,
      () => code`for (let ${k} = ${near()}; ${k} ${toward} ${near()} ${sign} ${span}; ${step}) ${body}`,
      () =>
        code`for (let ${k} = ${make.integer(outer, 1)}, end = ${k} ${sign} ${span}; ${k} ${toward} end; ${step}) ${body}`,
      () => code`for (let ${k} = ${make.integer(outer, 1)} & 31; ${k} > 0; ${k} >>= 1) ${body}`,
      () => code`for (let ${k} = ${near()}, once = true; once; once = false) while (${k}++ < ${span}) ${body}`,
      () => code`for (let ${k} = ${near()}, once = true; once; once = false) do ${body} while (++${k} < ${span});`,
    );
  }

  store(place: Place, value: Code): Code {
    const { dice } = this;
    const chosen = dice.chance(0.6) ? 'f64' : dice.pick(Object.keys(OUTPUTS));
    const array = chosen === 'f64' && !this.wide ? 'i32' : chosen;
    const operator = dice.chance(0.8) || (this.make.precision === 'f32' && array[0] === 'f') ? '=' : '+=';
    return code`${array}[${place.cell} * ${SLOTS} + ${this.#slots++ % SLOTS}] ${operator} ${value};`;
  }

  name(prefix: string): string {
    return `${prefix}${this.#names++}`;
  }
}
