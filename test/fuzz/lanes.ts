// Parallel loops that are long enough to fill vector lanes, with the accesses that lanes treat specially.
import { OUTPUTS } from './arguments.ts';
import { type Place, REDUCTIONS, ROUND, type Statements } from './statements.ts';
import { type Code, code, sequence, statement } from './syntax.ts';

/** No index of these ranges reaches `LONG`, and none of the short ones reaches 8. */
const LONG = 100;
const LONG_RANGES = ['n * 19 + m', '67', '32', '3, m * 17 + 9', '1, n * 19, 2', 'm * 7 + 30'];
const SHORT_RANGES = ['n', 'm', '3', '1, n + 2'];
/** The elements of `lanes` that an iteration owns, if they form a row. */
const ROW = 20;

type Effect = (place: Place) => Code;

/** Each program keeps to one way of dealing out `lanes`, and to one narrow array for dense stores. */
function ownAccesses(write: Statements, { cell, grid }: Place): Effect[] {
  const { dice, make } = write;
  const assign = (at: string, place: Place) =>
    code`lanes[${at}] ${dice.pick(['=', '+=', '^='])} ${make.integer(place, 2)};`;
  const alongRow: Effect = (outer) => {
    const k = write.name('k');
    const place = { ...outer, counters: [...outer.counters, k], exits: [] };
    const step = dice.oneOf(
      () => assign(`${cell} * ${ROW} + ${k}`, place),
      () => code`total += probe[${grid.at(-1)} * ${dice.pick(['3', 'm', '17'])} + offset + ${k}] * ${k};`,
      () => code`total ^= lanes[${cell} * ${ROW} + ${k}];\n${write.effect(place)}`,
    );
    const range = dice.pick([`0; ${k} < n * 4`, `1; ${k} < ${ROW}`, `m & 3; ${k} < 13`]);
    return code`{ let total = 0;\nfor (let ${k} = ${range}; ${k}++) { ${ROUND}\n${step}}\n${write.store(outer, 'total')} }`;
  };
  const flipped = grid.length > 1 ? `${grid[1]} * ${LONG} + ${grid[0]}` : `${8 * LONG} - ${cell}`;
  return dice.pick([[alongRow], ...[cell, cell, flipped].map((at): Effect[] => [(place) => assign(at, place)])]);
}

/** A loop that a few lanes stay in for long. */
function unevenLoop(write: Statements, outer: Place): Code {
  const { dice } = write;
  const k = write.name('k');
  const limit = `(${outer.cell} % ${dice.pick([5, 13, 16])} === 2 ? 21 : m)`;
  const exit = () => `if (${k} === 17 + n) ${dice.pick(['break;', 'continue;', `break ${k}s;`])}`;
  const place = { ...outer, counters: [...outer.counters, k], exits: [() => 'break;'] };
  const body = code`${ROUND}\n${write.block(place, 1, 2)}${exit()}\n${write.store(place, k)}`;
  const loop = dice.oneOf(
    () => code`for (let ${k} = ${dice.pick(['0', `${outer.cell} & 3`])}; ${k} < ${limit}; ${k}++) { ${body} }`,
    () => code`for (let ${k} = 0; ${k} < 40; ${k}++) { if (${k} > ${limit}) break;\n${body} }`,
    () => code`let ${k} = 0; while ((${k} += 1) * 2 < 2 * ${limit}) { ${body} }`,
  );
  return code`${k}s: {\n${loop}\n${write.store(outer, '77')} }`;
}

function privateArray(write: Statements, place: Place, name: string): Code {
  const { dice, make } = write;
  const type = dice.pick(Object.keys(OUTPUTS).filter((key) => key[0] !== 'f'));
  const at = () =>
    dice.oneOf<Code>(
      () => String(dice.below(40)),
      () => code`(${make.integer(place, 1)} & 31)`,
    );
  const stores = dice.times(1, 3, () => code`${name}s[${at()}] += ${make.integer(place, 1)} | 0;\n`);
  return code`const ${name}s = new ${OUTPUTS[type].name}(40);\n${sequence(stores)}let ${name} = ${name}s[${at()}];`;
}

/** A nest of one or two parallel loops. */
export function laneNest(write: Statements, outer: Place): Code {
  const { dice, make } = write;
  const ranges = dice.pick([[LONG_RANGES], [LONG_RANGES], [SHORT_RANGES, LONG_RANGES], [LONG_RANGES, SHORT_RANGES]]);
  const grid = ranges.map(() => write.name('index'));
  const steps = ranges.length === 1 ? [1] : ranges[0] === LONG_RANGES ? [8, 1] : [LONG, 1];
  const totals = dice.times(0, 2, () => ({ name: write.name('r'), reduction: dice.pick(REDUCTIONS) }));
  const inside: Place = {
    ...outer,
    counters: [...outer.counters, ...grid],
    grid,
    cell: `(${grid.map((index, at) => `${index} * ${steps[at]}`).join(' + ')})`,
    assignable: [],
    exits: [() => 'continue;'],
    folds: totals.map(({ name, reduction }) => reduction[1].bind(undefined, name)),
  };
  const read = () => {
    const at = dice.pick(grid);
    const edged = [`Math.max(${at} - m, 0)`, `(${at} + 9) % (m * 7 + 30)`, `Math.floor(${at} / (n + 20))`];
    return `probe[${dice.pick([at, `2 * ${at}`, `100 - ${at}`, ...edged])} + offset]`;
  };
  const place: Place = {
    ...inside,
    reads: [read],
    // JavaScript skips the operand of `||=`, so no fold may read out of bounds.
    folds: [],
    effects: [
      ...ownAccesses(write, inside),
      (where) => write.store(where, make.number(where)),
      ...inside.folds.map(
        (fold): Effect =>
          (where) =>
            fold(make.integer({ ...where, reads: [] }, 2)),
      ),
    ],
    declarations: dice.chance(0.2) ? [privateArray.bind(undefined, write)] : [],
  };
  const work = dice.chance(0.25) ? statement(unevenLoop(write, place)) : write.block(place, dice.pick([1, 2, 2, 3]), 3);
  const body = sequence([work, statement(place.effects[0](place))]);
  // Work between the loops leaves the inner one to run within an iteration.
  const between = grid.length > 1 && dice.chance(0.3) ? `sums[${grid[0]}]++;\n` : '';
  const loop = (at: number, inner: Code) =>
    code`for (const ${grid[at]} of parallel(${dice.pick(ranges[at])})) {\n${inner}}`;
  return sequence([
    ...totals.map(({ name, reduction }) => statement(`let ${name} = ${reduction[0]};`)),
    statement(loop(0, grid.length > 1 ? code`${between}${loop(1, body)}` : body)),
    ...totals.map(({ name }) => statement(`carried ^= ${name};`)),
  ]);
}
