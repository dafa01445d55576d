// An update may be a plain store only if no two iterations meet. Running it would seldom show a wrong
// claim, so this holds the variant that the guard picks against the indices themselves.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BACKENDS } from '../../src/backends/backend.ts';
import { Compiler } from '../../src/compiler/compile.ts';
import { parallel } from '../../src/index.ts';
import { inspectorReader } from '../../src/source/inspector-reader.ts';
import { interpret } from '../analysis/interpret.ts';
import { Dice } from './dice.ts';

const FIRST = Number(process.env.FUZZ_FIRST ?? 1);
const COUNT = 3 * Number(process.env.FUZZ_COUNT ?? 16);
const CALLS = 200;

const STRIDES = ['1', '1', '-1', '2', '4', 'n', 'm', 'p', '-p', 'n * m', '(p + 1)', '(n - m)'];

/** A nest that makes `update(index)` at a few indices, which mostly differ by an offset. */
function generateNest(dice: Dice) {
  const range = () => dice.pick(['n', 'm', '2', '1, n', '0, m, 2']);
  const grid = ['i', 'j'].slice(dice.below(2));
  const serial = dice.pick(['1', '1', 'n', 'm', 'j + 1']);
  const digit = (name: string) => (dice.chance(0.85) ? name : dice.pick([`(${name} >> 1)`, `(${name} % 3)`, '0']));
  const sum = () => [...grid, 'k'].map((name) => `${digit(name)} * ${dice.pick(STRIDES)}`).join(' + ');
  const base = sum();
  const indices = dice.times(1, 3, () => `200 + ${dice.chance(0.85) ? base : sum()} + ${dice.pick(['0', ...STRIDES])}`);
  const loops = grid.map((name) => `for (const ${name} of parallel(${range()}))`).join(' ');
  const text = (update: (index: string) => string) =>
    `${loops} for (let k = 0; k < ${serial}; k++) { ${indices.map(update).join(' ')} }`;
  return { kernel: text((index) => `a[${index}]++;`), trace: text((index) => `a(${index}, String([${grid}]));`) };
}

const functionOf = (body: string) => new Function('parallel', `return (a, n, m, p) => { ${body} }`)(parallel);

function dispatchesRun(body, inputs) {
  return body.flatMap((statement) => {
    if (statement.kind !== 'if') return statement.kind === 'dispatch' ? [statement] : [];
    return dispatchesRun(interpret(statement.condition, inputs) ? statement.consequent : statement.alternate, inputs);
  });
}

/** Tells for which sizes the nest's updates are atomic. */
function compile(body: string) {
  const compiler = new Compiler(inspectorReader);
  const call = { fn: functionOf(body), receiver: undefined, args: [new Int32Array(1), 1, 1, 1] };
  const { program, signature } = compiler.lower(call, { precision: 'auto', boundsChecks: true, specialize: [] });
  const scheduled = compiler.schedule(program, BACKENDS.find(({ name }) => name === 'cpu').target(), {
    fastMath: false,
  });
  return ([n, m, p]: number[]): boolean => {
    const inputs = [];
    for (const { slot, name } of signature.steps) if (slot !== undefined) inputs[slot] = { n, m, p }[name] ?? 1024;
    return dispatchesRun(scheduled.body, inputs).some(({ remarks }) => remarks.some(({ kind }) => kind === 'atomic'));
  };
}

test('no element of a plain update belongs to two iterations', () => {
  let claims = 0;
  for (let seed = FIRST; seed < FIRST + COUNT; seed++) {
    const dice = new Dice(seed);
    const nest = generateNest(dice);
    const [isAtomic, trace] = [compile(nest.kernel), functionOf(nest.trace)];
    for (let call = 0; call < CALLS; call++) {
      const sizes = [dice.below(5), dice.below(5), dice.below(20) - 2];
      if (isAtomic(sizes)) continue;
      claims++;
      const owners = new Map<number, string>();
      const claim = (index: number, iteration: string) => {
        assert.equal(owners.get(index) ?? iteration, iteration, `Seed ${seed}, n, m, p = ${sizes}:\n${nest.kernel}`);
        owners.set(index, iteration);
      };
      trace(claim, ...sizes);
    }
  }
  assert.ok(claims > COUNT, 'too few updates are plain for this to show anything');
});
