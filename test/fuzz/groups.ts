// The body of a `groups` loop: shared arrays, thread loops, and the group's own code between them.
import { BINS } from './arguments.ts';
import { type Fold, type Place, REDUCTIONS, ROUND, type Statements } from './statements.ts';
import { type Code, code, sequence, statement } from './syntax.ts';
import { type Role, Tile, TILE_TYPES } from './tiles.ts';

/** One loop of a nest of thread loops. No index reaches the limit. */
interface Level {
  readonly range: Code;
  readonly limit: number;
}

/** A tile with `parts` elements for each thread of the group's usual nest. Some are never used in another way. */
interface Fit {
  readonly parts: number;
  readonly isPrivate: boolean;
}

/** A few of these fit the shared memory of any device. */
const TILE_BYTES = 5200;

const widthOf = (levels: readonly Level[]): number => levels.reduce((width, { limit }) => width * limit, 1);

class Group {
  readonly #tiles: Tile[] = [];
  readonly #fits = new Map<Tile, Fit>();
  readonly #swaps: string[] = [];
  readonly #usual: readonly Level[];

  constructor(
    readonly write: Statements,
    readonly outer: Place,
    /** The cells of the group, one for each thread. */
    readonly room: number,
  ) {
    this.#usual = this.#levels();
  }

  body(large: boolean): Code {
    const { write, outer } = this;
    const { dice } = write;
    const declarations = dice.times(1, large ? 3 : 2, () => statement(this.#declareTile()));
    if (dice.chance(0.35)) this.#tiles.push(new Tile('lanes', 'Int32Array', String(this.room), outer.cell));
    const open = this.#tiles.filter((tile) => !this.#fits.get(tile)?.isPrivate);
    const threads = (place: Place) => this.#threads(place);
    const place: Place = {
      ...outer,
      reads: open.flatMap((tile) => tile.reading(dice).reads),
      effects: [
        threads,
        threads,
        (at) => this.#rounds(at),
        (at) => this.#inHelper(at),
        (at) => this.#reduceInto(at),
        (at) => this.#drawTicket(at),
        ...(open.length > 0 ? [(at: Place) => this.#useTile(at, dice.pick(open))] : []),
      ],
      declarations: [
        (at, name) => this.#reduce(at, name),
        (at, name) => this.#reduce(at, name),
        (at, name) => code`let ${name} = ${this.#usedUpdate(at, open)};`,
      ],
    };
    const work = [this.#threads(place), write.block(place, 1, large ? 4 : 2)];
    if (this.#swaps.length > 0) work.push(this.#rounds(place));
    const reports = this.#tiles.filter(({ base }) => !base).map((tile) => this.#report(tile));
    return sequence([...declarations, ...work.map(statement), ...reports.map(statement)]);
  }

  /** With a place, the count may depend on data. */
  #levels(place?: Place): Level[] {
    const { dice, make } = this.write;
    const group = dice.pick(this.outer.grid);
    const choices: (readonly [Code, number])[] = [
      ...[0, 1, 2, 3, 4, 7, 8, 16, 32, 32, 33, 64, 100, 256, 1100].map((count) => [String(count), count || 1] as const),
      ['n', 5],
      ['m', 5],
      ['n * m', 25],
      ['n * 40', 200],
      ['m * 250', 1250],
      [group, 8],
      [`${group} * 9 + 1`, 64],
      ['1, n + 2', 7],
      ['2, 30, 3', 30],
      [`${group}, m * 20, 7`, 100],
    ];
    if (place) for (const mask of [3, 7, 31, 127]) choices.push([code`${make.integer(place, 1)} & ${mask}`, mask]);
    const levels: Level[] = [];
    for (let left = dice.pick([1, 1, 1, 1, 2, 2, 3]); left > 0; left--) {
      const most =
        (levels.length + left > 1 ? Math.min(this.room, 256) : this.room) / widthOf(levels) / 3 ** (left - 1);
      const [range, limit] = dice.pick(choices.filter((choice) => choice[1] <= Math.max(most, 1)));
      // An inner range is evaluated by the threads, which may be writing what it reads.
      levels.push(levels.length > 0 && typeof range !== 'string' ? { range: String(limit), limit } : { range, limit });
    }
    return levels;
  }

  #declareTile(): Code {
    const { write } = this;
    const { dice } = write;
    const Type = dice.pick(TILE_TYPES.filter(({ BYTES_PER_ELEMENT }) => write.wide || BYTES_PER_ELEMENT < 8));
    const [parts, width] = [dice.pick([1, 1, 1, 2, 4]), widthOf(this.#usual)];
    const fits = dice.chance(0.7) && width * parts * Type.BYTES_PER_ELEMENT <= TILE_BYTES;
    const [{ range }] = this.#usual;
    const isCount = this.#usual.length === 1 && /^[a-z][^,]*$/.test(range as string);
    const fitting = isCount && dice.chance(0.7) ? `Math.max(${range}, 1) * ${parts}` : String(width * parts);
    const length = fits
      ? fitting
      : dice.pick(['1', '5', '40', '257', 'n + 2', '(m + 2) * 11', `${dice.pick(this.outer.grid)} * 3 + 1`]);
    const isPair = this.#swaps.length === 0 && dice.chance(0.2);
    const tiles = Array.from({ length: isPair ? 2 : 1 }, () => new Tile(write.name('tile'), Type.name));
    this.#tiles.push(...tiles);
    if (fits) for (const tile of tiles) this.#fits.set(tile, { parts, isPrivate: !isPair && dice.chance(0.4) });
    const names = tiles.map(({ name }) => name);
    if (isPair) this.#swaps.push(`{ const swap = ${names[0]}; ${names[0]} = ${names[1]}; ${names[1]} = swap; }`);
    const filled = () => (dice.chance(0.2) ? code`.fill(${tiles[0].encode(write.make.integer(this.outer, 0))})` : '');
    return sequence(
      names.map((name) => code`${isPair ? 'let' : 'const'} ${name} = new ${Type.name}(${length})${filled()};`),
    );
  }

  #nest(levels: readonly Level[], body: (flat: string, indices: string[]) => Code): Code {
    const { write } = this;
    const indices = levels.map(() => write.name('t'));
    const flat = indices.reduce((outer, index, level) => `(${outer} * ${levels[level].limit} + ${index})`);
    const keyword = () => (write.dice.chance(0.1) ? 'parallel' : 'threads');
    const heads = levels.map(({ range }, level) => code`for (const ${indices[level]} of ${keyword()}(${range})) `);
    return code`${sequence(heads)}{ ${ROUND}\n${body(flat, indices)}}`;
  }

  #threads(group: Place, fold?: Fold): Code {
    const { write } = this;
    const { dice, make } = write;
    const levels = dice.chance(0.65) ? this.#usual : this.#levels(group);
    return this.#nest(levels, (flat, indices) => {
      const roles = this.#tiles.map((tile) => this.#role(tile, flat, levels === this.#usual));
      const small = indices.map((index, level) => (levels[level].limit <= 8 ? index : `(${index} % 6)`));
      const effects = roles.flatMap((role) => role.effects);
      const place: Place = {
        ...group,
        counters: [...group.counters, ...small],
        integers: [...group.integers, flat, flat],
        grid: [...group.grid, ...indices],
        cell: `(${group.cell} + ${flat})`,
        assignable: [],
        exits: [() => 'continue;'],
        folds: fold ? [...group.folds, fold] : group.folds,
        reads: roles.flatMap((role) => role.reads),
        effects: [...effects, ...effects, (at) => write.store(at, `probe[offset + ${flat}]`)],
        declarations: [],
      };
      const sure = fold ? fold(make.integer(place, 2)) : dice.pick(place.effects)(place);
      return sequence([dice.chance(0.6) ? write.block(place, dice.pick([0, 0, 1]), 2) : '', statement(sure)]);
    });
  }

  #role(tile: Tile, flat: string, isUsual: boolean): Role {
    const { write } = this;
    const { dice } = write;
    const { parts = 1, isPrivate = false } = this.#fits.get(tile) ?? {};
    if (isPrivate) return isUsual ? tile.owning(write, flat, parts, true, false) : { reads: [], effects: [] };
    const fits = tile.base !== undefined || (isUsual && this.#fits.has(tile));
    const owning = () => tile.owning(write, flat, parts, fits, dice.chance(0.3));
    const reading = () => tile.reading(dice, flat);
    return dice.oneOf(owning, owning, reading, reading, () => tile.updating(write));
  }

  /** A serial loop around thread loops, which may end on what they find. */
  #rounds(group: Place): Code {
    const { write } = this;
    const { dice, make } = write;
    return write.loop(group, (place) => {
      const total = write.name('v');
      const exit = (inner: Place) =>
        statement(code`if ${make.condition(inner, 1)} ${dice.pick(['break;', 'continue;'])}`);
      const steps = dice.chance(0.4)
        ? [statement(this.#reduce(place, total)), exit({ ...place, integers: [total] })]
        : [statement(this.#threads(place)), dice.chance(0.4) ? exit(place) : ''];
      return sequence([...steps, ...this.#swaps.map(statement)]);
    });
  }

  #inHelper(group: Place): Code {
    const { write } = this;
    const [helper, total] = [write.name('across'), write.name('r')];
    const tiles = this.#tiles.flatMap(({ name, base }) => (base ? [] : `${name}, `)).join('');
    const body = this.#reduce({ ...group, integers: [...group.integers, 'a'] }, total);
    const call = () => write.store(group, code`${helper}(${tiles}${write.make.integer(group, 1)})`);
    const calls = write.dice.times(1, 2, call).map(statement);
    return code`{\nconst ${helper} = (${tiles}a) => {\n${body}\nreturn ${total};\n};\n${sequence(calls)}}`;
  }

  #reduce(group: Place, name: string): Code {
    const [initial, fold] = this.write.dice.pick(REDUCTIONS);
    return code`let ${name} = ${initial};\n${statement(this.#threads(group, (value) => fold(name, value)))}`;
  }

  /** A reduction into a variable that the group uses in other ways before and after. */
  #reduceInto(group: Place): Code {
    if (group.assignable.length === 0) return this.#threads(group);
    const name = this.write.dice.pick(group.assignable);
    const [, fold] = this.write.dice.pick(REDUCTIONS);
    const without = { ...group, integers: group.integers.filter((other) => other !== name) };
    return code`${name} &= 1023;\n${this.#threads(without, (value) => fold(name, value))}`;
  }

  /** All threads must see the one ticket that their group drew. */
  #drawTicket(group: Place): Code {
    const count = this.write.dice.pick([3, 40]);
    const use = `for (const t of threads(${count})) counts[(ticket * 3 + t) & ${BINS - 1}] += ticket;`;
    // The same tickets are drawn in any order only if all who draw them do the same with them.
    return code`{ const ticket = queues[${count === 3 ? 0 : 2} + (${this.write.make.integer(group, 1)} & 1)]++;\n${use} }`;
  }

  #usedUpdate(group: Place, open: readonly Tile[]): Code {
    const { dice, make } = this.write;
    const tile = open.length > 0 ? dice.pick(open) : undefined;
    if (!tile) return code`(left[${group.cell}] += ${make.integer(group, 1)} & 7)`;
    return tile.decode(code`${tile.element(tile.anyIndex(make.integer(group, 1)))}++`);
  }

  #useTile(group: Place, tile: Tile): Code {
    const { dice, make } = this.write;
    const value = () => tile.encode(make.integer(group, 1));
    const element = tile.element(tile.anyIndex(make.integer(group, 1)));
    const halves = `for (let s = ${tile.length} >> 1; s > 0; s >>= 1) for (const t of threads(s))`;
    return dice.oneOf(
      () => code`${element} ${dice.pick(['=', '+='])} ${value()};`,
      () =>
        tile.base ? code`${element} = ${value()};` : code`${tile.name}.fill(${value()}${dice.pick(['', ', 1, n'])});`,
      () =>
        code`${halves} ${tile.element('t')} = ${tile.encode(code`(${tile.decode(tile.element('t'))} + ${tile.decode(tile.element('t + s'))})`)};`,
    );
  }

  /** Brings a tile's last contents to where they are compared. */
  #report(tile: Tile): Code {
    const fit = this.#fits.get(tile);
    const add = (index: string) =>
      code`sums[((${this.outer.cell} >> 5) * 37 + ${index}) & ${BINS - 1}] += ${tile.decode(tile.element(index))} | 0;`;
    if (!fit?.isPrivate) return code`for (const t of threads(${tile.length})) ${add('t')}`;
    return this.#nest(
      this.#usual,
      (flat) => code`for (let j = 0; j < ${fit.parts}; j++) ${add(`${flat} * ${fit.parts} + j`)}`,
    );
  }
}

export function groupBody(write: Statements, place: Place, room: number, large: boolean): Code {
  return new Group(write, place, room).body(large);
}
