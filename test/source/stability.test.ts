import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runInNewContext } from 'node:vm';
import { closureOf, evaluate } from './support.ts';

// Each is the body of a sloppy function that returns a closure over `x`.
const STABLE = [
  'const x = 1; return () => x',
  'let x = 1; return () => x',
  'var x = 1; return () => x',
  'var x; x = 1; return () => x',
  'var { x = 1 } = {}; return () => x',
  'for (var x = 1, i = 0; i < 1; i++); return () => x',
  'for (let x of [1]) return () => x',
  'for (;;) { let x; x = 1; return () => x }',
  'function x() {} return () => x',
  'class x {} return () => x',
  'return class x { m() { x } }',
  'return ((x = 1) => () => x)()',
  'return (function (x) { "use strict"; arguments[0] = 2; return () => x })(1)',
  'try { throw 1 } catch (x) { return () => x }',
  'const x = 1; eval(""); return () => x',
  'let x = 1; { let x = 2; x++ } return () => x',
  'let x = 1; return ({ m() { return x } }).m',
  'var x = ((x) => { x[(x.A = 0)] = "A"; return x })(x || {}); return () => x',
  'var x; (function (x) { x.A = 0 })(x || (x = {})); return () => x',
];

const UNSTABLE = [
  'let x = 1; x = 2; return () => x',
  'let x = 1; return () => x++',
  'let x = 1; () => ({ a: [x] } = {}); return () => x',
  'let x; () => { x = 1 }; return () => x',
  'let x; class A { f = x = {} } return () => x',
  'let x; (function (a = (x = {})) {}); return () => x',
  'var x = 1; var x = 2; return () => x',
  'for (const i of [1, 2]) { var x = i } return () => x',
  'do var x = 1; while (false); return () => x',
  'for (var x of [1, 2]); return () => x',
  'for (var x in { a: 1 }); return () => x',
  'let x; for (x of [1, 2]); return () => x',
  'for (let x = 0; x < 2; x++) return () => x',
  'for (let x; ; ) { x = {}; return () => x }',
  'return (function (x) { x = 2; return () => x })(1)',
  'return (function (x) { var x = 2; return () => x })(1)',
  'return (function (x) { () => arguments; return () => x })(1)',
  'let x = 1; () => eval("x = 2"); return () => x',
  'const x = 1; return (function () { eval("var x = 2"); return () => x })()',
  'const x = 1; with ({}) return () => x',
  'function x() {} x = 1; return () => x',
  'function x() {} var x = 1; return () => x',
  'class x {} x = 1; return () => x',
  'var x = 1; { function x() {} } return () => x',
  'const x = 1; return (function () { { function x() {} } return () => x })()',
  'for (const i of [1, 2]) if (i) function x() {} return () => x',
  'let x = 1; x++; return (function (f = () => x) { const x = 1; return f })()',
  'let x = 1, f; x++; switch ((f = () => x)) { default: const x = 1 } return f',
  'let x = 1; x++; return eval("() => x")',
  'const f = eval("var x = 1; () => x"); x = 2; return f',
  'return () => x',
];

for (const [sources, stable] of [
  [STABLE, true],
  [UNSTABLE, false],
] as const)
  for (const source of sources)
    test(`${stable ? 'stable' : 'unstable'}: ${source}`, () => {
      assert.equal(closureOf(evaluate(source)).code.binding('x').stable, stable);
    });

test('other scripts can assign the top-level variables of a classic script', () => {
  const source = 'var a = 1; let b = 1; function c() {} const d = 1; () => [a, b, c, d]';
  const { code } = closureOf(runInNewContext(source, {}, { filename: '/classic.js', lineOffset: 5, columnOffset: 9 }));
  assert.deepEqual(
    ['a', 'b', 'c', 'd'].map((name) => code.binding(name).stable),
    [false, false, false, true],
  );
});

enum Colour {
  Red,
}
namespace Limits {
  export const most = 3;
}

test('enums and namespaces are stable, and only they are at the top level', () => {
  const local = Math.random();
  const { code } = closureOf(() => [Colour, Limits, local]);
  assert.deepEqual(code.binding('Colour'), { stable: true, topLevel: true });
  assert.deepEqual(code.binding('Limits'), { stable: true, topLevel: true });
  assert.deepEqual(code.binding('local'), { stable: true, topLevel: false });
});
