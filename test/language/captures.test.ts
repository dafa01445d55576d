import assert from 'node:assert/strict';
import { kernel, parallel, parallelFor } from '../../src/index.ts';
import { testMatchesJavaScript } from '../support/compare.ts';
import { integers, reals } from '../support/data.ts';
import { testOnEachDevice } from '../support/devices.ts';

enum Mode {
  Add,
  Multiply = 5,
}
const scaled = (gain) => (x) => {
  for (const i of parallel(x.length)) x[i] *= gain;
};
const ones = () => Float64Array.of(1, 1);

testOnEachDevice('each call sees the captures as they are', (device) => {
  let gain = 2,
    table = [1, 2],
    shape = (v) => v;
  const config = {
    mode: Mode.Add,
    name: 'a',
    nested: { on: true },
    get bias() {
      return gain * 10;
    },
  };
  const fn = (x) => {
    for (const i of parallel(x.length)) {
      const v = shape(table[i]) * gain + table[0];
      x[i] = (config.mode === Mode.Add ? v + config.bias : v) + (config.name === 'b' && config.nested?.on ? 100 : 0);
    }
    return x;
  };
  const compiled = kernel(fn, { device });
  const changes = [
    () => {},
    () => (gain = 3),
    () => (gain = 0.5),
    () => (table[0] = 7),
    () => (table = [0.5, 4, 1]),
    () => (shape = (v) => -v),
    () => (config.mode = Mode.Multiply),
    () => (config.name = 'b'),
    () => (config.nested = null),
  ];
  for (const change of changes) {
    change();
    assert.deepEqual(compiled(ones()), fn(ones()), String(change));
  }
});

testOnEachDevice('closures of one text share nothing', (device) => {
  const x = ones();
  for (const gain of [2, 3, 5]) kernel(scaled(gain), { device })(x);
  for (const offset of [1, 2])
    parallelFor(
      x.length,
      (i) => {
        x[i] += offset;
      },
      { device },
    );
  assert.deepEqual(x, Float64Array.of(33, 33));
});

testOnEachDevice('an argument may change its sort between calls', (device) => {
  const fn = (v) => (Array.isArray(v) ? v.length : typeof v === 'object' ? (v?.size ?? -1) : v);
  const compiled = kernel(fn, { device });
  for (const v of [{ size: 3 }, [{}, {}], [1], null, 2, {}, 'text', true]) assert.equal(compiled(v), fn(v));
});

function affine(a, b, v) {
  return this.k * a * v + b;
}
const compose =
  (...steps) =>
  (v) =>
    steps.reduce((value, step) => step(value), v);
const CURVES = [(v) => v * v, Math.abs, affine.bind({ k: 2 }, 3, 1), compose(Math.floor, (v) => v + 0.5)];
const BY_NAME = { half: (v) => v / 2 };
const { max, PI } = Math;
const doubled = kernel(scaled(2));
function mapInto(out, x, f) {
  for (const i of parallel(x.length)) out[i] = f(x[i], i);
}
function generator(seed) {
  return () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

testMatchesJavaScript(
  'functions as values',
  (x, out, callback, name) => {
    const bound = affine.bind({ k: x[0] }, 2);
    mapInto(out, x, (v, i) => {
      const next = generator(i);
      while (next() > 0.3) v += 1;
      return (
        CURVES[i % CURVES.length](v) +
        callback(v) +
        BY_NAME[name](v) +
        bound(1, v) +
        affine.apply({ k: PI }, [1, 2, v]) +
        (i & 1 ? max : Math.min)(v, 0) +
        Mode[i & 1 ? 0 : 5].length
      );
    });
    doubled(out);
  },
  () => [reals(Float64Array, 20, 1, -3, 3), new Float64Array(20), (v) => v - 1, 'half'],
);

testMatchesJavaScript(
  'layers of different sizes',
  (input, layers) => {
    let activations = input;
    for (const { weights, size, activate } of layers) {
      const next = new Float64Array(size);
      for (const j of parallel(size)) {
        let sum = 0;
        for (let k = 0; k < activations.length; k++) sum += weights[j * activations.length + k] * activations[k];
        next[j] = activate(sum);
      }
      activations = next;
    }
    for (let l = 0; l < layers.length; l++)
      for (const k of parallel(layers[l].weights.length)) layers[l].weights[k] *= 0.5;
    return activations;
  },
  () => [
    reals(Float64Array, 4, 2),
    [
      { weights: reals(Float64Array, 20, 3), size: 5, activate: (v) => Math.max(v, 1) },
      { weights: reals(Float64Array, 10, 4), size: 2, activate: (v) => -v },
    ],
  ],
);

testMatchesJavaScript(
  'under f32, integers and rounded quotients stay exact',
  (x, ids, out, n, tiny) => {
    for (const i of parallel(x.length)) {
      let id = ids[i],
        quotient = id / n;
      const record = i & 1 ? { id } : { id: id + 2 };
      for (let k = 0; k < i; k++) id += 3;
      x[i] *= 1 + tiny - 1 > 0 ? 2 : 3;
      out.set(
        [
          id,
          Math.floor(quotient),
          Math.round(ids[i] / 2),
          record.id % 1000,
          Math.max(id, 16777217),
          [16777217, 5, 7][i % 3],
          (ids[i] / 3) | 0,
          ids[i] / 7,
        ],
        8 * i,
      );
    }
  },
  () => [reals(Float32Array, 30, 5), integers(Int32Array, 30, 6, 2 ** 29, 2 ** 30), new Int32Array(240), 7, 1e-12],
);

const times = (k) => (v) => v * k;

testMatchesJavaScript(
  'functions and names that are chosen at run time',
  (x) => {
    const tally = { high: 0, low: 0 },
      pair = [x[0], 1];
    const label = `${pair} ${{}}`;
    pair[0] = 7;
    for (const i of parallel(x.length)) {
      let f = x[i] > 0 ? times(2) : times(x[i]);
      if (i % 3 === 0) {
        const inner = f,
          bias = i / 2;
        f = (v) => inner(v) + bias;
      }
      const either = i & 1 ? x[i] : { v: i };
      tally[x[i] > 1 ? 'high' : 'low']++;
      x[i] = f(3) + (typeof either === 'number' ? either : either.v);
    }
    return [tally, label];
  },
  () => [reals(Float64Array, 20, 7, -3, 3)],
);
