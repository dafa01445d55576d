// Random programs: nests of parallel loops, with their reductions and the serial code around them.
import { FEW_CELLS, MANY_CELLS, SIDE } from './arguments.ts';
import { chainProgram } from './chains.ts';
import { Dice } from './dice.ts';
import { COMPARISONS, Expressions, type Scope } from './expressions.ts';
import { graphProgram } from './graphs/programs.ts';
import { groupBody } from './groups.ts';
import { laneNest } from './lanes.ts';
import { rearrangedNest } from './rows.ts';
import { type Place, REDUCTIONS, Statements } from './statements.ts';
import { type Code, code, type Fragment, sequence, statement } from './syntax.ts';
import { tiledProgram } from './tiled-loops.ts';

export interface Generated {
  /** The body of a function. */
  readonly body: Fragment;
  readonly precision: 'f32' | 'f64';
  readonly cells: number;
  readonly hasGraphs?: boolean;
}

const RANGES = ['n', 'm', 'n', 'm', '3', '1, n + 1', '1, m + 2, 2', `n & 3, ${SIDE}, 3`, 'n - m'];

type Nest = (write: Statements, outer: Place) => Code;

/** Nests that are aimed at certain passes, each with its period: the seeds one below its multiples. */
const AIMED: readonly (readonly [every: number, nest: Nest])[] = [
  [11, rearrangedNest],
  [7, laneNest],
];

/** Tiled loops need sizes of their own, so they make whole programs. */
const TILED_PERIOD = 13;
/** So do chains of loops that can be fused. */
const CHAIN_PERIOD = 17;

/** Programs on graphs of objects have all seeds from this one on. */
const FIRST_GRAPH_SEED = 1_000_000;

export const isTiledSeed = (seed: number): boolean => (seed + 1) % TILED_PERIOD === 0;

const NOWHERE: Place = {
  counters: [],
  integers: [],
  helpers: [],
  reads: [],
  assignable: [],
  exits: [],
  grid: [],
  cell: '0',
  folds: [],
  effects: [],
  declarations: [],
  inHelper: false,
};

class Generator {
  readonly cells: number;

  constructor(
    readonly write: Statements,
    /**
     * A `lean` program has short loops, mostly of reads: one guard covers a whole launch, so a long loop seldom runs
     * its fast variant.
     */
    readonly style: 'lean' | 'full' | 'groups' | Nest,
    /** Small programs find the most faults for their cost, but some faults need a large one. */
    readonly large: boolean,
  ) {
    this.cells = style === 'lean' || style === 'full' ? FEW_CELLS : MANY_CELLS;
  }

  program(): Fragment {
    const { dice } = this.write;
    const helpers = this.large || dice.chance(0.3) ? ['helper'] : [];
    const helper = helpers.length > 0 ? this.#helper() : '';
    const place = { ...NOWHERE, helpers, integers: ['carried'], assignable: ['carried'] };
    const count = this.large || dice.chance(0.1) ? 2 : 1;
    const phases = dice.times(count, count, () => statement(this.#phase(place)));
    return code`${helper}let carried = q;\n${sequence(phases)}return carried;\n`;
  }

  #helper(): Code {
    const result = (place: Scope) => code`return ${this.write.make.integer(place, 2)};`;
    const variables = { ...NOWHERE, integers: ['a', 'b'], assignable: ['a', 'b'], inHelper: true };
    const place = { ...variables, exits: [() => result(variables)] };
    return statement(code`function helper(a, b) {\n${this.write.block(place, 1, 2)}${result(place)}\n}`);
  }

  #phase(outer: Place): Code {
    const { dice } = this.write;
    if (typeof this.style === 'function') return code`{\n${this.style(this.write, outer)}}`;
    const repeats = dice.chance(0.15);
    const place = repeats ? { ...outer, counters: ['pass'] } : outer;
    const before = this.style !== 'lean' && dice.chance(this.large ? 0.4 : 0.15) ? this.write.block(place, 1, 2) : '';
    const levels = this.style === 'groups' ? dice.pick([1, 1, 1, 2, 2, 3]) : 1 + dice.below(3);
    const body = code`${before}${this.#nest(place, levels)}`;
    return repeats ? code`for (let pass = 0; pass < m; pass++) {\n${body}}` : code`{\n${body}}`;
  }

  #nest(outer: Place, levels: number): Code {
    const { write } = this;
    const { dice, make } = write;
    const isOutermost = outer.grid.length === 0;
    const total = () => ({ name: write.name('r'), reduction: dice.pick(REDUCTIONS) });
    const totals = dice.chance(isOutermost ? 0.5 : 0.15) ? dice.times(1, this.large ? 3 : 2, total) : [];
    const index = write.name('index');
    const room = this.cells / SIDE ** (outer.grid.length + 1);
    let place: Place = {
      ...outer,
      counters: [...outer.counters, index],
      grid: [...outer.grid, index],
      cell: `(${isOutermost ? '' : `${outer.cell} + `}${index} * ${room})`,
      assignable: [],
      exits: [() => 'continue;'],
      folds: [...outer.folds, ...totals.map(({ name, reduction }) => reduction[1].bind(undefined, name))],
    };
    let body: Code;
    if (levels === 1) body = this.#innermost(place, room);
    else {
      const name = write.name('v');
      const head = statement(code`const ${name} = ${dice.chance(0.3) ? write.probe(place) : make.integer(place, 1)};`);
      place = { ...place, integers: [...place.integers, name] };
      body = sequence([head, dice.chance(0.15) ? write.block(place, 1, 2) : '', this.#nest(place, levels - 1)]);
    }
    const keyword = this.style === 'groups' && !(isOutermost && levels > 1 && dice.chance(0.2)) ? 'groups' : 'parallel';
    const uses = totals.map(({ name }) =>
      isOutermost && dice.chance(0.3) ? `carried += ${name};` : write.store(outer, name),
    );
    return sequence([
      ...totals.map(({ name, reduction }) => statement(`let ${name} = ${reduction[0]};`)),
      statement(code`for (const ${index} of ${keyword}(${dice.pick([...RANGES, ...outer.grid])})) {\n${body}}`),
      ...uses.map(statement),
    ]);
  }

  #innermost(place: Place, room: number): Code {
    const { write, style, large } = this;
    if (style === 'groups') return groupBody(write, place, room, large);
    const work = style === 'lean' ? this.#read(place) : large ? write.block(place, 2, 6) : write.block(place, 1, 3);
    return sequence([work, this.#dense(place)]);
  }

  /** A read of `probe` under a few conditions and loops. */
  #read(place: Place): Code {
    const { dice, make } = this.write;
    const compare = () =>
      code`${make.affine(place, dice.below(2))} ${dice.pick(COMPARISONS)} ${make.affine(place, dice.below(2))}`;
    const test = () => dice.oneOf(compare, () => code`${compare()} ${dice.pick(['&&', '||'])} ${compare()}`);
    if (dice.chance(0.45))
      return sequence([this.write.store(place, this.write.probe(place)), this.write.effect(place)].map(statement));
    return dice.oneOf(
      () => code`if (${test()}) {\n${this.#read(place)}}`,
      () => code`if (${test()}) continue;\n${this.#read(place)}`,
      () => this.write.loop(place, (inner) => this.#read(inner)),
    );
  }

  /** A store that may cover the start of an array, so that the array need not be sent to the device. */
  #dense({ grid }: Place): Code {
    if (grid.length > 2 || this.write.dice.chance(0.5)) return '';
    return statement(`dense[${grid.length === 1 ? grid[0] : `${grid[0]} * ${SIDE} + ${grid[1]}`}] = ${grid[0]};`);
  }
}

/** For a device without f64, `narrow` keeps a program to integers and 32-bit elements. */
export function generateProgram(seed: number, narrow: boolean = false): Generated {
  const dice = new Dice(seed);
  const precision = narrow || seed % 4 === 0 ? 'f32' : 'f64';
  if (seed >= FIRST_GRAPH_SEED)
    return { body: graphProgram(dice, precision === 'f64'), precision, cells: 0, hasGraphs: true };
  if ((seed + 1) % CHAIN_PERIOD === 0) return { body: chainProgram(dice), precision, cells: FEW_CELLS };
  if (isTiledSeed(seed))
    return { body: tiledProgram(dice, precision === 'f32', !narrow && seed % 8 !== 0), precision, cells: MANY_CELLS };
  const write = new Statements(dice, new Expressions(dice, precision), !narrow && seed % 8 !== 0);
  const style =
    AIMED.find(([every]) => (seed + 1) % every === 0)?.[1] ?? (['groups', 'lean', 'full'] as const)[seed % 3];
  const generator = new Generator(write, style, dice.chance(0.08));
  return { body: generator.program(), precision, cells: generator.cells };
}
