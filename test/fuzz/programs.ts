// Random programs. They are free of races by construction: an iteration stores only to its own cell,
// and its reductions and shared updates give the same in any order.
import { BINS, INPUTS, OUTPUTS, PARAMETERS, SIDE, SLOTS } from './arguments.ts';
import { Dice } from './dice.ts';
import { COMPARISONS, Expressions, type Scope } from './expressions.ts';
import { type Code, code, type Fragment, sequence, statement } from './syntax.ts';

/** Stands at the start of each serial loop's body, for the reference to count rounds. */
export const ROUND = '/* round */';
/** Names `probe` where reading outside it is no error. */
export const MAY_MISS = '/* may miss */ probe';

interface Place extends Scope {
  readonly assignable: readonly string[];
  /** The `break`, `continue` and `return` statements that are allowed here. */
  readonly exits: readonly (() => Code)[];
  /** The indices of the parallel loops around it. */
  readonly grid: readonly string[];
  /** For each reduction around it, how to fold a value in. */
  readonly folds: readonly ((value: Code) => Code)[];
  readonly inHelper: boolean;
}

const REDUCTIONS: readonly (readonly [initial: string, fold: (name: string, value: Code) => Code])[] = [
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

class Generator {
  #names = 0;
  #slots = 0;

  constructor(
    readonly dice: Dice,
    readonly make: Expressions,
    /** Short loops, mostly of reads. One guard covers a whole launch, so a long loop seldom runs its fast variant. */
    readonly lean: boolean,
  ) {}

  program(): Fragment {
    const { dice } = this;
    const empty = { counters: [], integers: [], helpers: [], assignable: [], exits: [], grid: [], folds: [] };
    const helper = this.#helper({ ...empty, inHelper: true });
    const place = { ...empty, helpers: ['helper'], integers: ['carried'], assignable: ['carried'], inHelper: false };
    const phases = dice.times(2, 2, () => statement(this.#phase(place)));
    return code`function program(${PARAMETERS.join(', ')}) {\n${helper}let carried = q;\n${sequence(phases)}return carried;\n}`;
  }

  #helper(outer: Place): Code {
    const result = (place: Scope) => code`return ${this.make.integer(place, 2)};`;
    const variables = { ...outer, integers: ['a', 'b'], assignable: ['a', 'b'] };
    const place = { ...variables, exits: [() => result(variables)] };
    return statement(code`function helper(a, b) {\n${this.#block(place, 1, 2)}${result(place)}\n}`);
  }

  /** A parallel nest, with its reductions and the serial code around it. */
  #phase(outer: Place): Code {
    const { dice } = this;
    const repeats = dice.chance(0.2);
    const place = repeats ? { ...outer, counters: ['pass'] } : outer;
    const before = dice.chance(this.lean ? 0 : 0.4) ? this.#block(place, 1, 2) : '';
    const body = code`${before}${this.#nest(place, 1 + dice.below(3))}`;
    return repeats ? code`for (let pass = 0; pass < m; pass++) {\n${body}}` : code`{\n${body}}`;
  }

  #nest(outer: Place, levels: number): Code {
    const { dice, make } = this;
    const reduces = dice.chance(outer.grid.length === 0 ? 0.6 : 0.15);
    const totals = dice.times(
      reduces ? 1 : 0,
      reduces ? 3 : 0,
      () => [this.#name('r'), dice.pick(REDUCTIONS)] as const,
    );
    const index = this.#name('index');
    const range = dice.pick([
      'n',
      'm',
      'n',
      'm',
      '3',
      '1, n + 1',
      '1, m + 2, 2',
      `n & 3, ${SIDE}, 3`,
      'n - m',
      ...outer.grid,
    ]);
    let place: Place = {
      ...outer,
      counters: [...outer.counters, index],
      grid: [...outer.grid, index],
      assignable: [],
      exits: [() => 'continue;'],
      folds: [
        ...outer.folds,
        ...totals.map(
          ([name, [, fold]]) =>
            (value: Code) =>
              fold(name, value),
        ),
      ],
    };
    let body: Code;
    if (levels === 1) body = sequence([this.lean ? this.#read(place) : this.#block(place, 2, 6), this.#dense(place)]);
    else {
      const name = this.#name('v');
      const value = dice.chance(0.3) ? this.#probe(place) : make.integer(place, 1);
      const head = statement(code`const ${name} = ${value};`);
      place = { ...place, integers: [...place.integers, name] };
      body = sequence([head, dice.chance(0.2) ? this.#block(place, 1, 2) : '', this.#nest(place, levels - 1)]);
    }
    const uses = totals.map(([name]) =>
      outer.grid.length === 0 && dice.chance(0.3) ? `carried += ${name};` : this.#store(outer, name),
    );
    return sequence([
      ...totals.map(([name, [initial]]) => statement(`let ${name} = ${initial};`)),
      statement(code`for (const ${index} of parallel(${range})) {\n${body}}`),
      ...uses.map(statement),
    ]);
  }

  /** A read of `probe` under a few conditions and loops. */
  #read(place: Place): Code {
    const { dice, make } = this;
    const compare = () =>
      code`${make.affine(place, dice.below(2))} ${dice.pick(COMPARISONS)} ${make.affine(place, dice.below(2))}`;
    const test = () => dice.oneOf(compare, () => code`${compare()} ${dice.pick(['&&', '||'])} ${compare()}`);
    if (dice.chance(0.45))
      return sequence([this.#store(place, this.#probe(place)), this.#effect(place)].map(statement));
    return dice.oneOf(
      () => code`if (${test()}) {\n${this.#read(place)}}`,
      () => code`if (${test()}) continue;\n${this.#read(place)}`,
      () => this.#loop(place, (inner) => this.#read(inner)),
    );
  }

  /** A store that may cover the start of an array, so that the array need not be sent to the device. */
  #dense({ grid }: Place): Code {
    if (grid.length > 2 || this.dice.chance(0.5)) return '';
    return statement(`dense[${grid.length === 1 ? grid[0] : `${grid[0]} * ${SIDE} + ${grid[1]}`}] = ${grid[0]};`);
  }

  #block(outer: Place, depth: number, most: number = 3): Code {
    const { dice, make } = this;
    let place = outer;
    const declared: string[] = [];
    const statements = dice.times(Math.ceil(most / 2), most, () => {
      if (dice.chance(0.75)) return depth > 0 && dice.chance(0.5) ? this.#control(place, depth) : this.#effect(place);
      const name = this.#name('v');
      const declaration = code`let ${name} = ${make.integer(place, dice.below(3))};`;
      place = { ...place, integers: [...place.integers, name], assignable: [...place.assignable, name] };
      declared.push(name);
      return declaration;
    });
    const uses = place.inHelper ? [] : declared.map((name) => this.#store(place, name));
    return sequence([...statements, ...uses].map(statement));
  }

  #effect(place: Place): Code {
    const { dice, make } = this;
    const { assignable, exits, folds, grid } = place;
    const value = () => make.integer(place);
    const choices: (() => Code)[] = [];
    if (assignable.length > 0) {
      const operator = dice.pick(['=', '=', '+=', '+=', '-=', '*=', '%=', '^=', '>>=', '||=']);
      const assign = () => code`${dice.pick(assignable)} ${operator} ${make.integer(place, dice.below(3))};`;
      choices.push(assign, assign);
    }
    if (exits.length > 0) choices.push(() => code`if ${make.condition(place)} ${dice.pick(exits)()}`);
    if (place.inHelper) return dice.oneOf(...choices);

    const cell = this.#cell(place);
    choices.push(
      () => this.#store(place, make.number(place)),
      () => this.#store(place, make.number(place)),
      () => this.#store(place, this.#probe(place)),
      () => this.#sharedUpdate(place),
      () => code`left[${cell}] += ${value()}; right[${cell}] ^= 5; ${this.#store(place, `left[${cell}]`)}`,
    );
    for (const fold of folds) choices.push(() => fold(value()));
    if (grid.length === 0)
      choices.push(() => code`${dice.pick(Object.keys(INPUTS))}[${make.inputIndex(place, 1)}] = ${value()};`);
    return dice.oneOf(...choices);
  }

  #sharedUpdate(place: Place): Code {
    const { dice, make } = this;
    const value = make.integer(place, 2);
    const bin = dice.chance(0.5) ? code`${make.affine(place)} & ${BINS - 1}` : this.#cell(place);
    return dice.oneOf(
      () => code`sums[${bin}] ${dice.pick(['+=', '-='])} ${value} | 0;`,
      () => code`flips[${bin}] ^= ${value};`,
      () => code`{ const bin = ${bin}; peaks[bin] = Math.max(peaks[bin], ${value} & 0x7fff); }`,
    );
  }

  /** A read that may well be out of bounds. The harness cuts `probe` to the very length that it needs. */
  #probe(place: Place): Code {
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
    const block = (inner: Place = place) => this.#block(inner, depth - 1);
    const label = this.#name('label');
    const leaving = (...exits: string[]) => ({ ...place, exits: [...place.exits, ...exits.map((exit) => () => exit)] });
    const arm = () => block(leaving('break;'));
    return dice.oneOf(
      () => code`if ${make.condition(place)} {\n${block()}}`,
      () => code`if ${make.condition(place)} {\n${block()}} else {\n${block()}}`,
      () => code`${label}: ${this.#loop(leaving('break;', `break ${label};`, `continue ${label};`), block)}`,
      () => code`${label}: ${this.#loop(leaving('break;', 'continue;'), block)}`,
      () =>
        dice.chance(0.5)
          ? code`${label}: {\n${block(leaving(`break ${label};`))}}`
          : code`switch (${make.integer(place, 1)} % 3) {\ncase 0: {\n${arm()}}\ncase -1: {\n${arm()}break; }\ndefault: {\n${arm()}} }`,
    );
  }

  #loop(outer: Place, fill: (inner: Place) => Code): Code {
    const { dice, make } = this;
    const k = this.#name('k');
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

  /** An iteration's cell is that of the first iteration nested in it. */
  #cell({ grid }: Place): string {
    return `(${grid.map((index, level) => `${index} * ${SIDE ** (2 - level)}`).join(' + ') || 0})`;
  }

  #store(place: Place, value: Code): Code {
    const { dice } = this;
    const array = dice.chance(0.6) ? 'f64' : dice.pick(Object.keys(OUTPUTS));
    const operator = dice.chance(0.8) || (this.make.precision === 'f32' && array[0] === 'f') ? '=' : '+=';
    const cell = this.#cell(place);
    return code`${array}[${cell} * ${SLOTS} + ${this.#slots++ % SLOTS}] ${operator} ${value};`;
  }

  #name(prefix: string): string {
    return `${prefix}${this.#names++}`;
  }
}

export function generateProgram(seed: number, precision: 'f32' | 'f64'): Fragment {
  const dice = new Dice(seed);
  return new Generator(dice, new Expressions(dice, precision), dice.chance(0.5)).program();
}
