import assert from 'node:assert/strict';
import { kernel, parallel, parallelFor } from '../../src/index.ts';
import { testMatchesJavaScript } from '../support/compare.ts';
import { integers, reals } from '../support/data.ts';
import { testOnEachDevice } from '../support/devices.ts';

const samples = () => [reals(Float64Array, 24, 1, -1, 1), new Float64Array(24 * 6)];

class Complex {
  static ZERO = new Complex(0, 0);
  static #scale = 2;
  re;
  im;
  constructor(re, im) {
    this.re = re;
    this.im = im;
  }
  static of(x) {
    return new this(x * Complex.#scale, x / 2);
  }
  add(o) {
    return new Complex(this.re + o.re, this.im + o.im);
  }
  mul(o) {
    return new Complex(this.re * o.re - this.im * o.im, this.re * o.im + this.im * o.re);
  }
  scaleBy(k) {
    this.re *= k;
    this.im *= k;
    return this;
  }
  get norm() {
    return this.re ** 2 + this.im ** 2;
  }
}

function nearest(x, wanted, skip) {
  let best = null;
  for (let i = 0; i < x.length; i++) {
    const d = Math.abs(x[i] - wanted);
    if (i !== skip && d < 0.05 && (!best || d < best.d)) best = { d, i };
  }
  return best;
}

function roots(b, c) {
  const d = b * b - c;
  if (d < 0) return [];
  if (d < 0.1) return [-b];
  return [-b - Math.sqrt(d), -b + Math.sqrt(d)];
}

testMatchesJavaScript(
  'values carried round loops and returned from several places',
  (x, out) => {
    for (const i of parallel(x.length)) {
      const c = Complex.of(x[i]);
      let z = Complex.ZERO,
        n = 0,
        pair = [0, 1],
        total = 0;
      for (; n < 50 && z.norm < 4; n++) {
        z = z.mul(z).add(c);
        pair = [pair[1], pair[0] + pair[1]];
      }
      const best = nearest(x, x[i], i);
      for (const root of roots(x[i], x[0] / 4)) total += root;
      const [low = 9] = roots(x[i], 0.3);
      out.set([n + z.re, pair[0], best ? { ...best, i: 0 }.d : -1, best === null ? 0 : x[best.i], total, low], 6 * i);
    }
  },
  samples,
);

function addInto(out, a, b) {
  out[0] = a[0] + b[0];
  out[1] = a[1] + b[1];
  return out;
}

testMatchesJavaScript(
  'objects that are both replaced and changed',
  (x, out) => {
    for (const i of parallel(x.length)) {
      let z = new Complex(x[i], 0.5),
        v = [x[i], 1],
        body = { at: { x: 0 }, hits: 0 },
        best = null;
      for (let k = 0; k < x.length; k++) {
        z = z.mul(z).add(Complex.of(x[k]));
        if (z.norm > 1) z.scaleBy(1 / z.norm);
        v = [v[1], v[0] / 2];
        addInto(v, v, [x[k], 1]);
        if (x[k] > 0.5) body = { at: { x: k }, hits: body.hits };
        body.at.x += x[i];
        body.hits++;
        if (x[k] > x[i] && (!best || x[k] < best.value)) best = { value: x[k], ties: 0 };
        else if (best) best.ties++;
      }
      if (best) best.value *= 2;
      out.set([z.re, v[0], body.at.x, body.hits, best?.value ?? 0, best?.ties ?? 0], 6 * i);
    }
  },
  samples,
);

testMatchesJavaScript(
  'a change shows through every name for an object',
  (x, out) => {
    for (const i of parallel(x.length)) {
      const a = { n: 1 },
        b = { n: 2 },
        c = [1, 2],
        d = [3, 4],
        e = { n: 0 },
        f = { n: 0 };
      let chosen = a,
        front = c,
        back = d,
        target = e,
        seen = 0;
      if (x[i] > 0) chosen = b;
      chosen.n += 10;
      for (let k = 0; k < i; k++) {
        front[0] += back[1];
        [front, back] = [back, front];
        seen += f.n;
        target.n++;
        target = f;
      }
      const fresh = x[i] > 0.3 ? { n: 5 } : { n: 6 },
        alias = fresh;
      alias.n++;
      out.set([a.n * 100 + b.n, c[0], d[0], +(chosen === a), fresh.n, seen], 6 * i);
    }
  },
  samples,
);

class Shape {
  #id = 3;
  constructor(scale) {
    this.scale = scale;
  }
  #bonus() {
    return this.#id;
  }
  area() {
    return this.#bonus();
  }
  get id() {
    return this.#id;
  }
  set id(value) {
    this.#id = value * 2;
  }
  static has(o) {
    return #id in o;
  }
}
class Square extends Shape {
  grow(k) {
    this.scale *= k;
  }
  area() {
    return super.area() + this.scale ** 2;
  }
}
class Disc extends Shape {
  constructor(r) {
    super(r / 2);
  }
  area() {
    return 3 * this.scale + super.id;
  }
}
function Point(x) {
  if (!(this instanceof Point)) return new Point(x);
  this.x = x;
}
Point.prototype.twice = function () {
  return this.x * 2;
};
function Pixel(x) {
  Point.call(this, x + 1);
}
Pixel.prototype = Object.create(Point.prototype);

testMatchesJavaScript(
  'classes and prototypes',
  (x, out, shapes) => {
    class Counter {
      static step = 2;
      n = 0;
      read = () => this.n;
      tick() {
        this.n += Counter.step;
        return this;
      }
    }
    for (const i of parallel(x.length)) {
      const shape = x[i] > 0 ? new Square(x[i]) : new Disc(x[i]);
      shape.id = i;
      shape.grow?.(3);
      const counter = new Counter();
      for (let k = 0; k < i; k++) counter.tick().tick();
      out.set(
        [
          shape.area(),
          +(shape instanceof Disc) + +Shape.has(shapes[0]),
          Point(x[i]).twice() + new Pixel(i).twice(),
          counter.read(),
          shapes[i % 2].area(),
          shapes[1].id,
        ],
        6 * i,
      );
    }
  },
  () => [...samples(), [new Square(2), new Disc(3)]],
);

class Matrix {
  constructor(rows, columns, data = new Float64Array(rows * columns)) {
    Object.assign(this, { rows, columns, data });
  }
  at(i, j) {
    return this.data[i * this.columns + j];
  }
  times(other) {
    const product = new Matrix(this.rows, other.columns);
    parallelFor([this.rows, other.columns], (i, j) => {
      for (let k = 0; k < this.columns; k++) product.data[i * other.columns + j] += this.at(i, k) * other.at(k, j);
    });
    return product;
  }
  trace() {
    let sum = 0;
    for (const i of parallel(this.rows)) sum += this.at(i, i);
    return sum;
  }
}

testOnEachDevice('objects that hold arrays, through time steps and as receivers', (device) => {
  const power = kernel(
    (m, n) => {
      let p = m;
      for (let k = 1; k < n; k++) p = p.times(m);
      return { data: p.data, trace: p.trace() };
    },
    { device },
  );
  const m = new Matrix(2, 2, Float64Array.of(1, 1, 1, 0));
  assert.deepEqual(power(m, 10), { data: Float64Array.of(89, 55, 55, 34), trace: 123 });
  assert.deepEqual(
    kernel(Matrix.prototype.times, { device }).call(m, m),
    new Matrix(2, 2, Float64Array.of(2, 1, 1, 1)),
  );
});

testMatchesJavaScript(
  'records as accumulators, state and results',
  (x, steps) => {
    const stats = { sum: 0, high: -Infinity, counts: [0, 0] };
    const state = { now: x, next: new Int32Array(x.length) };
    for (let t = 0; t < steps; t++) {
      for (const i of parallel(x.length)) state.next[i] = state.now[(i + 1) % x.length] + 1;
      [state.now, state.next] = [state.next, state.now];
    }
    for (const i of parallel(x.length)) {
      stats.sum += x[i];
      stats.high = Math.max(stats.high, x[i]);
      stats.counts[x[i] & 1]++;
    }
    if (x[0] > 1000) stats.overflow = true;
    return {
      stats,
      state,
      z: new Complex(x[0], 1),
      label: `sum ${stats.sum}`,
      kind: x[1] > 0 ? 'up' : null,
      best: nearest(x, 5, -1),
    };
  },
  () => [integers(Int32Array, 40, 3, 0, 9), 3],
);

testMatchesJavaScript(
  'fields of any name, and unions told apart by a test',
  (x, config) => {
    const classify = (v) => (v > 0.5 ? { kind: 'one', n: v } : v > 0 ? { kind: 'pair', items: [v, 1] } : null);
    for (const i of parallel(x.length)) {
      const found = classify(x[i]);
      if (!found) continue;
      x[i] = found.kind === 'one' ? found.n : Math.max(...found.items) + Object.keys(found).length;
    }
    return Object.keys(config).length + config.keys[1] + config.prototype + config.array + +(config instanceof Complex);
  },
  () => [reals(Float64Array, 24, 4, -1, 1), { keys: [1, 2], prototype: 3, array: 4 }],
);

testMatchesJavaScript(
  'a variable is read before something that it will hold has been made',
  (x, out) => {
    for (const i of parallel(x.length)) {
      const own = x[i];
      let held = own > 5 ? { rank: 2 } : null;
      if (own === 0) held = { rank: 1 };
      out[i] = held ? held.rank : -1;
      const scratch = new Float64Array(100);
      const shifted = (value) => value + own;
      scratch[own] = 7;
      if (own > 2) held = { rank: 3, scratch, shifted };
      if (held?.scratch) out[i] += held.shifted(held.scratch[3]);
    }
  },
  () => [Int32Array.of(0, 1, 3, 9), new Int32Array(4)],
);

testMatchesJavaScript(
  'each round of a long loop wraps the function of the last',
  (x) => {
    for (const i of parallel(x.length)) {
      let all = (value) => value;
      for (let k = 0; k < 36; k++) {
        const [inner, step] = [all, x[i] + k];
        all = (value) => inner(value) + step;
      }
      x[i] = all(1);
    }
  },
  () => [Int32Array.of(0, 1, 3, 9)],
);
