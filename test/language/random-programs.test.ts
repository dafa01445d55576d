// Random programs that mix control flow with objects, aliases and unassigned variables. They touch no array,
// so they run in the host's part of a kernel and need no C compiler.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { kernel } from '../../src/index.ts';
import { assertClose } from '../support/compare.ts';
import { random } from '../support/data.ts';
import { backends } from '../support/devices.ts';

const PROGRAMS = Number(process.env.FUZZ_COUNT ?? 150);

function program(seed) {
  const next = random(seed);
  const pick = (...options) => options[Math.floor(next() * options.length)];
  const oneOf = (...makers) => pick(...makers)();
  let names = 0;
  const variable = () => pick('p', 'p', 'q', 'box.item');
  const field = () => `${variable()}.${pick('x', 'y')}`;
  const number = () =>
    oneOf(
      field,
      field,
      () => pick('s', 't', '1', '2', '(u ?? 7)', '(w?.x ?? 3)'),
      () => `(${number()} + ${number()}) % 11`,
    );
  const condition = () =>
    oneOf(
      () => 'coin()',
      () => 'coin()',
      () => `${number()} > 2`,
      () => pick('w', 'u === undefined', 'true'),
    );
  const object = () =>
    oneOf(
      () => `{ x: ${number()}, y: ${number()} }`,
      () => `{ x: ${number()}, y: 1 }`,
      () => `moved(${variable()})`,
      variable,
      () => `(${condition()} ? ${object()} : ${object()})`,
    );
  const block = (depth, inLoop) =>
    `{ ${Array.from({ length: pick(1, 2, 3) }, () => statement(depth - 1, inLoop)).join(' ')} }`;
  const simple = () =>
    oneOf(
      () => `${pick('s', 't', 'u')} = ${number()};`,
      () => `s += ${number()};`,
      () => `${field()} ${pick('=', '+=')} ${number()};`,
      () => `${pick(variable(), variable(), 'w')} = ${object()};`,
      () => `bump(${variable()}, ${variable()});`,
    );
  function statement(depth, inLoop) {
    if (depth === 0 || next() < 0.45) return simple();
    const name = `k${names++}`;
    return oneOf(
      () => `if (${condition()}) ${block(depth, inLoop)}`,
      () => `if (${condition()}) ${block(depth, inLoop)} else ${block(depth, inLoop)}`,
      () => `for (let ${name} = 0; ${name} < ${pick('2', 'rounds')}; ${name}++) ${block(depth, true)}`,
      () => `do ${block(depth, true)} while (coin());`,
      () => `if (${condition()}) ${inLoop ? pick('break', 'continue') : 'return [s, p.x]'};`,
      () => `{ const ${name} = ${object()}; ${block(depth, inLoop)} t += ${name}.x; }`,
      () => `{ let ${name}; if (${condition()}) ${name} = 1; ${pick('', `else ${name} = 2;`)} t += ${name} ?? 5; }`,
      () => `switch (${number()}) { case 1: ${simple()} case 2: ${simple()} break; default: ${simple()} }`,
      () =>
        `try { ${simple()} if (${condition()}) throw ${object()}; ${block(depth, inLoop)} } catch (e) { t += e.y; } finally { ${simple()} }`,
    );
  }
  return `
    let bits = 0, rounds = 0, s = 0, t = 1, u, w = null;
    if (input > 0) { bits = input; rounds = input & 3; }
    const coin = () => (bits >>= 1) & 1;
    const moved = (o) => { if (o.x > 4) return { x: 0, y: o.y }; return { x: o.y, y: o.x + 1 }; };
    const bump = (out, o) => { out.x = o.y + 1; out.y = o.x; };
    let p = { x: 1, y: 2 }, q = { x: 3, y: 4 };
    const box = { item: { x: 5, y: 0 } };
    ${block(4, false)} ${block(3, false)}
    return [s, t, u, w?.x, p.x, p.y, q.x, box.item.y];`;
}

test("random programs give JavaScript's answer", { skip: !backends.includes('cpu') }, () => {
  for (let seed = 0; seed < PROGRAMS; seed++) {
    const text = program(seed);
    const fn = new Function('input', text);
    const compiled = kernel(fn, { device: 'cpu' });
    const next = random(seed);
    try {
      for (let call = 0; call < 30; call++) {
        const input = Math.floor(next() * 2 ** 30);
        assertClose(compiled(input), fn(input));
      }
    } catch (error) {
      throw new Error(`Seed ${seed}: ${error.message}\n${text}`, { cause: error });
    }
  }
});
