// Loops that are long enough for a GPU's threads to be rearranged: rows for teams, uneven rows, and batches.
import { OUTPUTS, UNEVEN_ROWS } from './arguments.ts';
import { type Place, REDUCTIONS, type Statements } from './statements.ts';
import { type Code, code, sequence, statement } from './syntax.ts';

/** No row is as long. */
const WIDTH = 256;
const LENGTHS = ['n * 30 + 60', 'm * 25 + 64', '129', 'n * 45'];
const ORDERED = [
  (name: string, term: Code) => code`${name} += ${term};`,
  (name: string, term: Code) => code`${name} = (Math.imul(${name}, 31) + ${term}) | 0;`,
  (name: string, term: Code) => code`{ const e = ${term}; if (e >= ${name}) ${name} = e + 1; }`,
  (name: string, term: Code) => code`${name} = Math.max(${name}, ${term});`,
];

function inside(outer: Place, index: string, cell: string, reads: readonly string[]): Place {
  const counters = [...outer.counters, index];
  return { ...outer, counters, cell, assignable: [], exits: [], reads: reads.map((read) => () => read) };
}

/** Declares a result of the row, and computes it by a loop along the row. */
function walk(write: Statements, row: Place, result: string, step: number, common: string | undefined): Code {
  const { dice, make } = write;
  const j = write.name('j');
  const at = `${row.cell} + ${j} * ${step}`;
  const length = common ?? dice.pick([...LENGTHS, `100 + ${row.counters[0]} * (m - 2)`]);
  const gather = `probe[(sheet[${at}] & 63) + offset]`;
  const place = inside(row, j, `(${at})`, [`sheet[${at}]`, `sheet[${j} + n + 1]`, gather, `lanes[${at}]`]);
  const term = () => code`(sheet[${at}] ${dice.pick(['+', '^', '*'])} ${make.integer(place, dice.below(3))})`;
  const store = statement(
    dice.oneOf<Code>(
      () => '',
      () => code`lanes[${at}] ${dice.pick(['=', '+='])} ${term()};`,
      () => write.store(place, term()),
      () => code`sums[sheet[${at}] & 1023] += ${term()} | 0;`,
    ),
  );
  const ofGrid = sequence(row.folds.map((fold) => (dice.chance(0.2) ? statement(fold(`sheet[${at}]`)) : '')));
  if (common || dice.chance(0.4)) {
    const [initial, fold] = dice.pick(REDUCTIONS);
    const body = code`${store}${statement(fold(result, `(sheet[${at}] + ${dice.pick(place.counters)})`))}${ofGrid}`;
    return code`let ${result} = ${initial};\nfor (const ${j} of parallel(${length})) {\n${body}}\n`;
  }
  const body = code`${store}${statement(dice.pick(ORDERED)(result, term()))}${ofGrid}`;
  return code`let ${result} = p;\nfor (let ${j} = ${dice.pick([0, 0, 3])}; ${j} < ${length}; ${j}++) {\n${body}}\n`;
}

function evenRow(write: Statements, outer: Place, index: string): Code {
  const { dice } = write;
  // Along a row of a matrix, or down a column.
  const [pitch, step] = dice.chance(0.7) ? [WIDTH, 1] : [1, 64];
  let row = inside(outer, index, `${index} * ${pitch}`, [`lanes[${index} * ${pitch} + ${70 * step}]`]);
  const between = () => (dice.chance(0.4) ? write.block({ ...row, reads: [] }, 0, 2) : '');
  // Parallel loops of one length may keep their terms in registers.
  const common = dice.chance(0.3) ? dice.pick(LENGTHS) : undefined;
  const steps = dice.times(common ? 2 : 1, 3, () => {
    const result = write.name('total');
    const loop = sequence([between(), walk(write, row, result, step, common)]);
    row = { ...row, integers: [...row.integers, result] };
    return code`${loop}${statement(write.store(row, code`${result} + ${write.make.integer(row, 0)}`))}`;
  });
  return sequence([...steps, between()]);
}

function unevenRow(write: Statements, outer: Place, index: string): Code {
  const { dice, make } = write;
  const [k, result] = [write.name('k'), write.name('total')];
  const row = inside(outer, index, index, []);
  const gather = `probe[(sheet[${k}] & 63) + ${dice.pick(['offset', index])}]`;
  const place = { ...inside(row, k, index, [`sheet[${k}]`, gather]), integers: [result] };
  const term = code`(${dice.pick([`sheet[${k}]`, gather])} * ${make.integer(place, dice.below(2))})`;
  const body = sequence(
    [dice.pick(ORDERED)(result, term), dice.chance(0.4) ? write.effect({ ...place, reads: [] }) : ''].map(statement),
  );
  const [first, last] = [`starts[${index}]`, `starts[${index} + 1]`];
  const head = dice.pick([
    `for (let ${k} = ${first}; ${k} < ${last}; ${k}++) {`,
    `for (let entry = 0; entry < ${last} - ${first}; entry++) { const ${k} = ${first} + entry;`,
  ]);
  const loop = code`${head}\n${body}}\n`;
  return code`${write.block(row, 0, 1)}let ${result} = q;\n${loop}${statement(write.store(row, result))}`;
}

/** Short iterations with dense accesses to elements of any width. */
function batched(write: Statements, outer: Place, cell: string): Code {
  const { dice, make } = write;
  const near = () => `${dice.pick(['', '', '2 * '])}${cell} + ${dice.pick(['0', '0', '1', 'offset + 3', WIDTH])}`;
  const place = { ...outer, reads: [() => `sheet[${near()}]`] };
  const arrays = new Set(dice.times(1, 2, () => dice.pick(Object.keys(OUTPUTS).filter((key) => key[0] !== 'f'))));
  const stores = [...arrays].flatMap((array) => {
    const fields = dice.pick([1, 1, 2, 4]);
    const field = (number: number) => `${array}[${fields} * ${cell} + ${number % fields}]`;
    return Array.from({ length: fields + dice.below(2) }, (_, number) => {
      const value = code`sheet[${near()}] + ${dice.chance(0.3) ? field(dice.below(4)) : make.integer(place, 1)}`;
      return code`${field(number)} ${dice.pick(['=', '=', '+='])} ${value};`;
    });
  });
  const skip = dice.chance(0.3) ? code`if ${make.condition({ ...outer, integers: [] }, 0)} continue;` : '';
  const gather = dice.chance(0.3) ? `sums[probe[(sheet[${cell}] & 63) + offset] & 1023]++;` : '';
  return sequence([skip, gather, ...stores, ...outer.folds.map((fold) => fold(`sheet[${cell}]`))].map(statement));
}

export function rearrangedNest(write: Statements, outer: Place): Code {
  const { dice } = write;
  const [i, x] = [write.name('index'), write.name('index')];
  const totals = dice.times(0, 1, () => ({ name: write.name('r'), reduction: dice.pick(REDUCTIONS) }));
  const folds = totals.map(({ name, reduction }) => reduction[1].bind(undefined, name));
  const place: Place = { ...outer, grid: [i], assignable: [], folds };
  const loop = (index: string, range: string | number, body: Code) =>
    code`for (const ${index} of parallel(${range})) {\n${body}}`;
  const counting = (...counters: string[]) => ({ ...place, counters });
  const nest = dice.pick([
    () => loop(i, dice.pick(['n', 'm * 8 + 1']), evenRow(write, place, i)),
    () => loop(i, dice.pick(['n', 'm * 3']), evenRow(write, place, i)),
    () => loop(i, dice.pick(['n * 70', UNEVEN_ROWS]), unevenRow(write, place, i)),
    () => loop(i, dice.pick(['n * 257 + m', '2, m * 300']), batched(write, counting(i), i)),
    () => loop(i, 'n * 4 + 1', loop(x, 'm * 9', batched(write, counting(i, x), `(${i} * ${WIDTH} + ${x})`))),
  ])();
  return sequence([
    ...totals.map(({ name, reduction }) => statement(`let ${name} = ${reduction[0]};`)),
    statement(nest),
    ...totals.map(({ name }) => statement(`carried ^= ${name};`)),
  ]);
}
