// Random chains of short parallel loops that hand arrays on to one another, so that many of them can be fused.
// Within a loop, an array is either only read or only used at the iteration's own cell, so no program races.
import { SIDE } from './arguments.ts';
import type { Dice } from './dice.ts';
import { THROWN } from './statements.ts';
import { type Code, code, type Fragment, sequence, statement } from './syntax.ts';

const TEMPORARIES = ['Int32Array', 'Int32Array', 'Uint32Array', 'Uint8Array', 'Int16Array', 'Float32Array'];
const LENGTHS = ['512', '512', 'lanes.length', '512 + n'];
/** These two overlap in some calls. */
const TWINS = ['left', 'right'];

interface Shape {
  readonly head: (extent: string) => string;
  /** Each is the iteration's own. */
  readonly cells: readonly string[];
}

const SHAPES: readonly Shape[] = [
  {
    head: (extent) => `for (const i of parallel(${extent}))`,
    cells: ['i', 'i + 1', '2 * i', '2 * i + 1', 'i + m + 1', '9 - i'],
  },
  {
    head: (extent) => `for (const i of parallel(${extent})) for (const j of parallel(1, m + 2))`,
    cells: [`i * ${SIDE} + j`, 'i * (m + 2) + j', `j * ${SIDE} + i`, `i * ${SIDE} + j - 1`],
  },
];

export function chainProgram(dice: Dice): Fragment {
  const shape = dice.pick(SHAPES);
  const usual = dice.pick(shape.cells);
  const arrays = dice.times(1, 2, () => dice.pick([...TWINS, 'lanes', 'u8', 'i32', 'u32']));
  const totals = ['q'];
  const cell = () => (dice.chance(0.9) ? usual : dice.pick(shape.cells));

  function loop(target: string, number: number): Code {
    const own = cell();
    const isAliased = (array: string) => array === target || (TWINS.includes(array) && TWINS.includes(target));
    const element = (array: string) => `${array}[${isAliased(array) ? own : cell()}]`;
    const term = () =>
      dice.chance(0.8)
        ? element(dice.pick(arrays))
        : dice.pick([
            'i',
            '(p & 7)',
            `(${dice.pick(totals)} & 15)`,
            'probe[offset + i]',
            `probe[${element(arrays[0])} & 63]`,
          ]);
    const value = () => `((${term()} ${dice.pick(['+', '-', '^'])} ${term()}) << ${dice.below(4)} & 0xffff) - 300`;
    const store = () => `${target}[${own}] ${dice.pick(['=', '=', '=', '^='])} ${value()};`;
    const test = () => `(${term()} & 3) === 1`;
    const line = () =>
      dice.oneOf(
        store,
        store,
        store,
        () => `if (${test()}) ${store()}`,
        () => `if (${test()}) ${store()} else ${store()}`,
        () => `r${number} += ${term()} & 255;`,
        () => (dice.chance(0.7) ? `if (${test()}) continue;` : `if (${term()} === 4) throw new Error('${THROWN}');`),
      );
    const body = sequence(dice.times(1, 3, line).map(statement));
    return statement(code`${shape.head(dice.chance(0.8) ? 'n' : dice.pick(['m', 'n + 1']))} {\n${body}}`);
  }

  function link(number: number): Code {
    const made = dice.chance(0.4) ? `t${number}` : undefined;
    const target = made ?? dice.pick(arrays);
    const head = made ? `const ${made} = new ${dice.pick(TEMPORARIES)}(${dice.pick(LENGTHS)});\n` : '';
    const work = dice.chance(0.1) ? statement(`${target}.fill(p & 7, 0, n + 1);`) : loop(target, number);
    arrays.push(target, target);
    totals.push(`r${number}`);
    return code`${head}let r${number} = 1;\n${work}`;
  }

  const links = sequence(Array.from({ length: 2 + dice.below(3) }, (_, number) => link(number)));
  const last = code`for (const i of parallel(n)) dense[i] = ${arrays.at(-1)!}[${dice.pick(SHAPES[0].cells.slice(0, 2))}];\n`;
  const chain = code`${links}${dice.chance(0.5) ? statement(last) : ''}result += ${totals.slice(1).join(' + ')};\n`;
  const repeated = dice.chance(0.2) ? code`for (let pass = 0; pass < m; pass++) {\n${chain}}\n` : chain;
  return code`let result = 0;\n${repeated}return result;\n`;
}
