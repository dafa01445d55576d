import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Builder } from '../../src/ir/builder.ts';
import { implementation } from '../../src/ir/evaluate.ts';
import { printBody } from '../../src/ir/print.ts';
import { constant, input } from '../../src/ir/values.ts';
import { verify } from '../../src/ir/verify.ts';
import { bodiesOf, findAll } from '../../src/ir/walk.ts';
import { withNearBreaks } from '../../src/passes/near-breaks.ts';
import { Dice } from '../fuzz/dice.ts';

const i32 = (value) => constant('i32', value);
const data = input('array', 0, 'data');
const cell = (at) => ({ array: data, element: 'i32', index: i32(at) });

function build(fill) {
  const b = new Builder();
  const mark = (at) => b.store(cell(at), i32(0));
  const toss = () => b.op('eq', b.load(cell(0)), i32(0));
  return b.body(() => fill(b, mark, toss));
}

function shapeOf(fill) {
  const body = withNearBreaks(build(fill));
  verify(body, 'near breaks');
  return {
    constructs: findAll(body, 'block', 'loop', 'for').map(({ kind }) => kind),
    flags: findAll(body, 'declare').length,
  };
}

test('a break out of one construct needs no flag', () => {
  const shape = shapeOf((b, mark, toss) =>
    b.for(i32(0), i32(9), (_, loop) => {
      b.breakIf(toss(), loop);
      b.labelled('block', (block) => (b.breakIf(toss(), block), mark(1)));
      mark(2);
    }),
  );
  assert.deepEqual(shape, { constructs: ['for', 'block'], flags: 0 });
});

test('nor does one out of constructs that end together', () => {
  const shape = shapeOf((b, mark, toss) => {
    b.labelled('block', (outer) =>
      b.labelled('block', (inner) => {
        b.breakIf(toss(), inner);
        b.labelled('loop', () => (mark(1), b.breakIf(toss(), outer)));
      }),
    );
    mark(2);
  });
  assert.deepEqual(shape, { constructs: ['block', 'loop'], flags: 0 });
});

test('a block that only a loop at its end leaves is gone', () => {
  const shape = shapeOf((b, mark, toss) =>
    b.labelled('block', (done) => b.for(i32(0), i32(9), () => (b.breakIf(toss(), done), mark(1)))),
  );
  assert.deepEqual(shape, { constructs: ['for'], flags: 0 });
});

test('far breaks to one place share a flag', () => {
  const shape = shapeOf((b, mark, toss) =>
    b.labelled('loop', (outer) =>
      b.for(i32(0), i32(9), () => {
        b.breakIf(toss(), outer);
        b.for(i32(0), i32(9), () => b.breakIf(toss(), outer));
        mark(1);
      }),
    ),
  );
  assert.deepEqual(shape, { constructs: ['loop', 'for', 'for'], flags: 1 });
});

function randomBody(dice) {
  return build((b, mark, toss) => {
    let marks = 0;
    const fill = (labels, depth) =>
      dice.times(0, 3, () => {
        const inner = (label) => fill(label ? [...labels, label] : labels, depth + 1);
        const leave = () => (labels.length > 0 ? b.break(dice.pick(labels)) : mark(++marks));
        if (depth > 4) return dice.oneOf(() => mark(++marks), leave);
        return dice.oneOf(
          () => mark(++marks),
          () => b.if(toss(), leave),
          () => b.if(toss(), inner, inner),
          () => b.labelled('block', inner),
          () => b.labelled('block', (label) => (inner(label), leave())),
          () => b.labelled('loop', (label) => (inner(label), b.breakIf(toss(), label))),
          () => b.for(i32(0), i32(2), (_, label) => inner(label)),
        );
      });
    fill([], 0);
  });
}

/** The stores that a run makes, where each load tosses a coin. */
function trace(root, dice) {
  const [held, marks] = [new Map(), []];
  const of = (value) => (value.kind === 'constant' ? value.value : held.get(value));
  function repeat({ kind, label, body, end }) {
    for (let round = 0; round < (kind === 'loop' ? Infinity : kind === 'for' ? end.value : 1); round++) {
      const left = run(body);
      if (left) return left === label ? undefined : left;
    }
    return undefined;
  }
  const steps = {
    load: (load) => void held.set(load, dice.below(2)),
    store: ({ index }) => void marks.push(index.value),
    operation: (it) => void held.set(it, implementation(it.operator, it.args[0].type, it.type)(...it.args.map(of))),
    declare: ({ local }) => void held.set(local, false),
    set: ({ local, value }) => void held.set(local, of(value)),
    get: (get) => void held.set(get, held.get(get.local)),
    if: ({ condition, consequent, alternate }) => run(of(condition) ? consequent : alternate),
    break: ({ label }) => label,
  };
  function run(body) {
    for (const statement of body) {
      const left = (steps[statement.kind] ?? repeat)(statement);
      if (left) return left;
    }
    return undefined;
  }
  run(root);
  return marks;
}

function breaksAreNear(body, innermost) {
  return body.every((statement) =>
    statement.kind === 'break'
      ? statement.label === innermost
      : bodiesOf(statement).every((inner) => breaksAreNear(inner, statement.label ?? innermost)),
  );
}

test('random nests take the same paths with near breaks alone', () => {
  let flagged = 0;
  for (let seed = 1; seed <= 400; seed++) {
    const before = randomBody(new Dice(seed));
    const after = withNearBreaks(before);
    verify(after, 'near breaks');
    const text = `${printBody(before)}\nbecame\n${printBody(after)}`;
    assert.ok(breaksAreNear(after), text);
    for (let run = 1; run <= 8; run++)
      assert.deepEqual(trace(after, new Dice(run)), trace(before, new Dice(run)), text);
    flagged += findAll(after, 'declare').length;
  }
  assert.ok(flagged > 100);
});
