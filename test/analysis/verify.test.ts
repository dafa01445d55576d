import assert from 'node:assert/strict';
import { test } from 'node:test';
import { InternalError } from '../../src/errors.ts';
import { Builder } from '../../src/ir/builder.ts';
import { constant, input, int, newLabel, newLocal } from '../../src/ir/values.ts';
import { verify } from '../../src/ir/verify.ts';

const [n, x, flag, array] = ['int', 'f64', 'bool', 'array'].map((type, slot) => input(type, slot, type));
const element = { array, element: 'f64', index: n };

function verified(fill) {
  const b = new Builder();
  verify(
    b.body(() => fill(b)),
    'a test',
  );
}

function dispatch(b, parameters, fill) {
  const kernel = { name: 'kernel', parameters, body: b.body(fill), written: new Set() };
  b.add({ kind: 'dispatch', kernel, args: parameters, extents: [], shape: [], overwrites: [], remarks: [] });
}

test('the verifier accepts sound IR', () =>
  verified((b) => {
    const sum = b.declare('f64', 'sum', x);
    b.for(int(0), n, (index, label) => {
      b.breakIf(flag, label);
      b.set(sum, b.op('add', b.get(sum), b.load({ ...element, index })));
    });
    dispatch(b, [x], () => b.op('neg', x));
  }));

const BROKEN = [
  ['add has operands of the wrong types', (b) => b.op('add', n, x)],
  ['lt has operands of the wrong types', (b) => b.op('lt', n, x)],
  ['and has operands of the wrong types', (b) => b.op('and', n, int(3))],
  ['select has operands of the wrong types', (b) => b.select(n, x, constant('f64', 1))],
  ['a local gets a value of another type', (b) => b.declare('int', 'count', x)],
  ['a local is out of scope', (b) => b.get(newLocal('int', 'stray'))],
  ['a label is out of scope', (b) => b.break(newLabel())],
  ['a value is out of scope', (b) => b.store(element, b.body(() => b.load(element))[0])],
  ['a value is defined twice', (b) => b.current.statements.push(b.load(element))],
  ['an access is not to an array', (b) => b.load({ ...element, array: n })],
  ['an index is not an integer', (b) => b.load({ ...element, index: x })],
  ['an element has the wrong type', (b) => b.store(element, n)],
  ['a condition is not a bool', (b) => b.if(n, () => {})],
  ['a loop mixes types', (b) => b.for(int(0), x, () => {})],
  ['a kernel uses an int', (b) => dispatch(b, [n], () => b.op('neg', n))],
  ['a kernel uses an input of the host', (b) => dispatch(b, [], () => b.op('neg', x))],
  ['a kernel calls the library', (b) => dispatch(b, [x], () => b.op('sin', x))],
  ['a kernel holds a wait', (b) => dispatch(b, [], () => b.add({ kind: 'wait' }))],
];

for (const [fault, fill] of BROKEN) {
  test(`the verifier reports that ${fault}`, () =>
    assert.throws(
      () => verified(fill),
      (error) => error instanceof InternalError && error.message.includes(`After a test, ${fault}`),
    ));
}
