// Grids that are large enough for tiles, and of sizes that no tile divides: products, walks and transposes, in many spellings.
import type { Dice } from './dice.ts';
import { THROW } from './statements.ts';
import { type Code, code, type Fragment, sequence, statement } from './syntax.ts';

/** `n` and `m` lie between -1 and 5. With these sizes every index stays within the arrays of `MANY_CELLS`. */
const SIDES = ['n * 19 + 45', 'm * 16 + 48', '129 + m', '128', '65', 'n * 7 + 30'];
const STEPS = ['m * 5 + 12', 'n * 8 + 8', '64', '33', 'n + m + 30'];
const WALKS = ['m * 60 + 130', '256', 'n * 50 + 131'];

const BATCHES = [
  'for (const batch of parallel(2)) ',
  'for (const batch of parallel(3)) for (const once of parallel(1 + (m >> 3))) ',
];

class Writer {
  constructor(
    readonly dice: Dice,
    /** Under f32 all numbers stay exact, since JavaScript would round the others differently. */
    readonly exact: boolean,
    readonly outputs: readonly string[],
  ) {}

  /** A small number that comes from memory. */
  read(position: Code): Code {
    const { dice } = this;
    const element = code`${dice.pick(['left', 'right'])}[${position}]`;
    const whole = dice.pick([code`(${element} % 7)`, code`((${element} * 5 & 15) - 6)`]);
    return dice.chance(0.5) ? whole : code`(${whole} * ${this.exact ? 0.5 : 0.1})`;
  }

  /** What a line of the grid has at step `k`. */
  operand(line: string, lines: string, batch: string): Code {
    const { dice } = this;
    const along = () => this.read(`${line} * steps + k${batch}`);
    return dice.oneOf<Code>(
      along,
      along,
      () => this.read(`k * ${lines} + ${line}${batch}`),
      () => this.read(`k * ${lines} + ${line}${batch}`),
      () => this.read(`(${lines} - 1 - ${line}) * steps + k * 2 + 3`),
      () => this.read(`left[${line} + 9] * steps + k`),
      () => code`(probe[${line} * 3 + k + offset] & 7)`,
      () => code`(probe[left[${line} + 5] + k] & 7)`,
      () => code`(${line} + k < 50 ? ${along()} : 1)`,
      () => code`(${along()} + ${this.read('k')} - ${this.read(line)})`,
      () => code`(${line} * k % 5)`,
    );
  }

  step(sum: string, x: Code, y: Code, others: readonly string[]): Code {
    const other = this.dice.pick(others);
    return this.dice.pick([
      code`${sum} += ${x} * ${y};`,
      code`${sum} += ${x} * ${y};`,
      code`${sum} -= ${x} * ${y} + ${other};`,
      code`${sum} += Math.abs(${x} - ${y});`,
      code`${sum} = Math.min(${sum}, ${x} + ${y});`,
      code`${sum} = (Math.imul(${sum}, 3) + (${x} * 2 | 0) ^ ${y} * 2) & 1023;`,
      code`if (${x} < ${y}) ${sum} += ${other};`,
      code`{ const u = ${x} + ${y}; if (u < ${sum}) ${sum} = u; }`,
      code`{ const u = ${x}, v = ${y}; for (let again = 0; again < m; again++) ${sum} += u - v; }`,
    ]);
  }

  /** A loop over `k` with accumulators in variables or in memory, and what follows it. */
  fold(operands: () => [Code, Code], at: string, own: string, skip: string): Code {
    const { dice } = this;
    const [first, second] = this.outputs;
    const inMemory = dice.chance(0.3);
    const sums = inMemory ? [`${first}[${at}]`] : ['s', 't'].slice(0, dice.pick([1, 1, 2]));
    const others = ['1', 'k', '(k & 1)', 'own', '(ints[k & 15] & 3)'];
    const start = () => dice.pick(['0', '0', '40', 'own', `${second}[${at}]`]);
    const opening = sums.map((sum) =>
      inMemory ? statement(dice.pick(['', `${sum} = ${start()};`])) : `let ${sum} = ${start()};\n`,
    );
    const steps = sums.map((sum) => statement(this.step(sum, ...operands(), others)));
    const skips = dice.chance(0.15) ? statement(`if (k === ${skip}) continue;`) : '';
    const range = dice.pick(['0; k < steps', '0; k < steps', '1; k < steps', 'm & 1; k <= steps - 2']);
    const result = sums.join(' + ');
    const ending = dice.pick([
      `${second}[${at}] = ${result};`,
      `${second}[${at}] += Math.max(${result}, own);`,
      `if (${result} > 3) ${second}[${at}] = ${result};`,
      `${second}[${at}] = ${result} + probe[(${result}) & 7];`,
      `sums[(${result}) & 63]++;`,
      `if (${result} === 77) ${THROW}\n${second}[${at}] = ${result};`,
    ]);
    return sequence([
      `const own = ${own};\n`,
      ...opening,
      code`for (let k = ${range}; k++) {\n${skips}${sequence(steps)}}\n`,
      statement(inMemory && dice.chance(0.5) ? '' : ending),
    ]);
  }

  /** Runs the body for each `i` and `j`. */
  grid(body: Code): Code {
    return this.dice.pick([
      code`for (const i of parallel(rows)) for (const j of parallel(columns)) {\n${body}}`,
      code`for (const i of parallel(rows)) for (const j of parallel(columns)) {\n${body}}`,
      code`for (const j of parallel(columns)) for (const i of parallel(1, rows)) {\n${body}}`,
      code`for (const i of parallel(rows)) for (let j = 0; j < columns; j++) {\n${body}}`,
      code`for (const at of parallel(rows * columns)) {\nconst i = Math.floor(at / columns), j = at % columns;\n${body}}`,
    ]);
  }

  product(at: string, batch: string): Code {
    const { dice } = this;
    const operands = (): [Code, Code] => [this.operand('i', 'rows', batch), this.operand('j', 'columns', batch)];
    if (dice.chance(0.85))
      return this.grid(this.fold(operands, at, dice.pick(['i & 3', 'left[j] & 3', 'i + j & 3']), 'j'));
    const element = `${this.outputs[0]}[${at}]`;
    const sweep = (line: Code) => code`for (let j = 0; j < columns; j++) ${line}\n`;
    const [before, after] = [`${element} = 1;`, `${element} *= 2;`].map((line) =>
      dice.chance(0.5) ? statement(sweep(line)) : '',
    );
    const step = sweep(this.step(element, ...operands(), ['k']));
    return code`for (const i of parallel(rows)) {\n${before}for (let k = 0; k < steps; k++) ${step}${after}}`;
  }

  walk(): Code {
    const { dice } = this;
    const common = () => this.read(dice.pick(['k', '4 * k + 1', 'steps - k', 'left[k + 5]']));
    const operands = (): [Code, Code] => [common(), dice.pick([code`(${common()} - own)`, this.read('i')])];
    if (dice.chance(0.7))
      return code`for (const i of parallel(rows + columns + 100)) {\n${this.fold(operands, 'i', 'left[i] & 7', 'i')}}`;
    return code`for (const i of parallel(5)) for (const j of parallel(columns)) {\n${this.fold(operands, 'i * columns + j', 'i + j & 7', 'j')}}`;
  }

  transpose(at: string): Code {
    const { dice } = this;
    const read = () => this.read(dice.pick(['j * 70 + i', 'j * 70 + i', 'j * 65 + 2 * i + 1', 'i * 70 + j', 'j']));
    const lines = this.outputs.map((output) =>
      statement(
        dice.pick([
          code`${output}[${at}] = ${read()};`,
          code`${output}[${at}] += ${read()} * ${read()};`,
          code`{ const v = ${read()}; if (v > 1) ${output}[${at}] = v + probe[v & 7]; }`,
        ]),
      ),
    );
    return this.grid(sequence(lines));
  }
}

export function tiledProgram(dice: Dice, exact: boolean, hasDoubles: boolean): Fragment {
  const first = dice.pick(['i32', 'u8', 'i16', 'f32', hasDoubles ? 'f64' : 'f32']);
  const write = new Writer(dice, exact, [
    first,
    dice.pick(['u16', 'i8', 'f32', hasDoubles ? 'f64' : 'i32'].filter((name) => name !== first)),
  ]);
  const kind = dice.pick(['product', 'product', 'product', 'walk', 'transpose']);
  const isBatched = kind !== 'walk' && dice.chance(0.25);
  const at = `${isBatched ? 'batch * 20000 + ' : ''}${dice.pick(['i * columns + j', 'i * columns + j', 'i * columns + j', 'j * rows + i'])}`;
  const nest =
    kind === 'walk'
      ? write.walk()
      : kind === 'transpose'
        ? write.transpose(at)
        : write.product(at, isBatched ? ' + batch * 11' : '');
  const sizes = `const rows = ${dice.pick(SIDES)}, columns = ${dice.pick(SIDES)}, steps = ${dice.pick(kind === 'walk' ? WALKS : STEPS)};`;
  return code`${sizes}\n${isBatched ? dice.pick(BATCHES) : ''}${nest}\nreturn 0;\n`;
}
