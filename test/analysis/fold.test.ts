// The builder's identities must not change what a tree of operations computes.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { Builder } from '../../src/ir/builder.ts';
import { constant, input } from '../../src/ir/values.ts';
import { interpret } from './interpret.ts';
import { SEEDED, valuesOf } from './numbers.ts';

const TYPES = ['bool', 'int', 'i32', 'u32', 'i64', 'u64', 'f32', 'f64'];
const WORDS = ['i32', 'u32', 'i64', 'u64'];
const INPUTS = Object.fromEntries(TYPES.map((type, slot) => [type, input(type, slot, type)]));

const operation = (operator, type, ...args) => ({ kind: 'operation', operator, type, args });

function trees(type, depth) {
  const leaves = [fc.constant(INPUTS[type]), valuesOf(type).map((value) => constant(type, value))];
  if (depth === 0) return fc.oneof(...leaves);
  const of = (operand) => memo[operand](depth - 1);
  const apply = (operators, ...operands) =>
    fc
      .tuple(fc.constantFrom(...operators), ...operands)
      .map(([operator, ...args]) => operation(operator, type, ...args));
  const convert = (...from) => apply(['convert'], fc.oneof(...from.map(of)));
  const common = [...leaves, apply(['select'], of('bool'), of(type), of(type))];

  if (type === 'bool') {
    const comparisons = TYPES.map((side) =>
      apply(side === type ? ['eq', 'ne'] : ['eq', 'ne', 'lt'], of(side), of(side)),
    );
    const logic = [apply(['and', 'or', 'xor'], of(type), of(type)), apply(['not'], of(type))];
    return fc.oneof(...common, ...logic, fc.oneof(...comparisons));
  }
  common.push(apply(['add', 'sub', 'mul', 'min', 'max'], of(type), of(type)));
  if (WORDS.includes(type)) {
    if (type === 'i32') common.push(apply(['wrap'], fc.oneof(of('int'), of('f32'), of('f64'))));
    return fc.oneof(...common, apply(['and', 'or', 'xor'], of(type), of(type)), convert(...WORDS));
  }
  if (type === 'int') {
    const rounded = fc
      .tuple(fc.constantFrom('floor', 'ceil', 'trunc'), fc.oneof(of('f32'), of('f64')))
      .map(([operator, arg]) => operation(operator, arg.type, arg));
    const quotient = apply(['divFloor', 'divCeil', 'divTrunc'], of(type), of(type));
    return fc.oneof(...common, quotient, convert('i32', 'u32'), apply(['convert'], rounded));
  }
  return fc.oneof(...common, apply(['div'], of(type), of(type)), convert('int'), convert('f32', 'f64', ...WORDS));
}

const memo = Object.fromEntries(TYPES.map((type) => [type, fc.memo((depth) => trees(type, depth - 1))]));

function build(b, tree) {
  if (tree.kind !== 'operation') return tree;
  const args = tree.args.map((arg) => build(b, arg));
  return b.operation(tree.operator, tree.type, args);
}

for (const type of TYPES) {
  test(`folding keeps the value of ${type} expressions`, () =>
    fc.assert(
      fc.property(memo[type](7), fc.tuple(...TYPES.map(valuesOf)), (tree, inputs) => {
        const b = new Builder();
        b.body(() => assert.equal(interpret(build(b, tree), inputs), interpret(tree, inputs)));
      }),
      SEEDED,
    ));
}
