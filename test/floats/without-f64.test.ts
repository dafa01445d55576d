import '../support/setup.ts';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BACKENDS } from '../../src/backends/backend.ts';
import { Compiler, verifyEachStage } from '../../src/compiler/compile.ts';
import { CompileError, groups, kernel, parallel, threads } from '../../src/index.ts';
import { bodiesOf, findAll } from '../../src/ir/walk.ts';
import { inspectorReader } from '../../src/source/inspector-reader.ts';
import { judge, taskFor } from '../fuzz/harness.ts';
import { generateProgram } from '../fuzz/programs.ts';
import { assertAgrees, assertClose } from '../support/compare.ts';
import { integers, reals } from '../support/data.ts';
import { backends } from '../support/devices.ts';
import { assertNoF64, testWithoutF64, weakened } from '../support/weak-devices.ts';

function assertSame(device, fn, makeArgs, { tolerance = 0, ...options } = {}) {
  assertAgrees(kernel(fn, { ...options, device }), fn, makeArgs, tolerance);
}

/** For what is the same on every back end, since the others compile slowly. */
function testOnCpuWithoutF64(name, body) {
  test(name, { skip: !backends.includes('cpu') && 'no cpu device' }, () =>
    body(weakened('cpu', { f64: false, exact: false })),
  );
}

function saxpy(a, x, y) {
  for (const i of parallel(x.length)) y[i] = a * x[i] + y[i];
}

function total(x, start) {
  let sum = start;
  for (const i of parallel(x.length)) sum += x[i];
  return sum;
}

function histogram(x, bins, low, scale) {
  for (const i of parallel(x.length)) bins[Math.min(Math.floor((x[i] - low) * scale), bins.length - 1)]++;
}

function rowSums(x, sums, counts, width) {
  for (const row of parallel(sums.length)) {
    let [sum, count] = [0, 0];
    for (let k = 0; k < width; k++) {
      sum += x[row * width + k];
      if (x[row * width + k] > 0) count++;
    }
    [sums[row], counts[row]] = [sum, count];
  }
}

function countAndSum(x) {
  let [count, sum] = [0, 0];
  for (const i of parallel(x.length)) {
    if (x[i] > 0) count++;
    sum -= x[i];
  }
  return [count, sum];
}

testOnCpuWithoutF64('f64 arithmetic is refused, with its line and the option that helps', (device) => {
  const args = () => [0.5, reals(Float64Array, 100, 1), reals(Float64Array, 100, 2)];
  const refused = kernel(saxpy, { device });
  for (const call of [refused, refused, refused.explain]) {
    assert.throws(
      () => call(...args()),
      (error) => {
        assert.ok(error instanceof CompileError && error.name === 'CompileError');
        assert.match(
          error.message,
          /needs f64.*without-f64\.test\.ts:\d+.*> \d+ \|[^\n]*a \* x\[i\].*precision: 'f32'/s,
        );
        return true;
      },
    );
  }
  assertSame(device, saxpy, args, { precision: 'f32', tolerance: 1e-6 });
  for (const value of [(i) => i / 3, (i) => Math.floor(i * 0.3), (i) => Math.sqrt(i), () => Math.random()]) {
    const fill = kernel(
      (out) => {
        for (const i of parallel(out.length)) out[i] = value(i);
      },
      { device },
    );
    assert.throws(() => fill(new Float64Array(4)), /needs f64/);
  }
});

testOnCpuWithoutF64("integer code gets JavaScript's answers, past 2^53 too", (device) => {
  const mix = (x, y, out, plain, from) => {
    for (const i of parallel(x.length)) {
      const [a, b] = [x[i], y[i]];
      let steps = 0;
      for (let k = from; k < from + 2; k++) steps ^= k;
      const values = [(a * b) % 1_000_003, Math.floor(a / b), Math.round(a / b), a % b, (a * 1_103_515_245 + b) >>> 0];
      out.set([...values, -a * 0, steps], 7 * i);
      plain[i] = plain[i] * a;
    }
  };
  const edges = [0, 1, -1, 2, 7, -12, 2 ** 31 - 1, -(2 ** 31), 123_456_789];
  const [x, y] = [edges.flatMap((a) => edges.map(() => a)), edges.flatMap(() => edges)];
  const args = () => [
    Int32Array.from(x),
    Int32Array.from(y),
    new Float64Array(7 * x.length),
    y.map((b) => b * 2 ** 40),
    2 ** 52,
  ];
  assertSame(device, mix, args);
  assert.match(
    kernel(mix, { device })
      .explain(...args())
      .launches[0].missed.join(),
    /f64 arithmetic is emulated/,
  );
});

testOnCpuWithoutF64('a power of two is exact, and spares the library', (device) => {
  const powers = kernel(
    (k, out) => {
      for (const i of parallel(k.length)) out[i] = 2 ** k[i];
    },
    { device },
  );
  const args = [Int32Array.of(-(2 ** 31), -1075, -1074, -1, 0, 53, 1023, 1024, 2 ** 31 - 1), new Float64Array(9)];
  powers(...args);
  assert.deepEqual([...args[1]], [0, 0, Number.MIN_VALUE, 0.5, 1, 2 ** 53, 2 ** 1023, Infinity, Infinity]);
  assert.deepEqual(powers.explain(...args).launches[0].missed, []);
});

testOnCpuWithoutF64('a failure carries its numbers to the host', (device) => {
  const run = kernel(histogram, { device });
  for (const index of [NaN, -Infinity, -3, -(2 ** 40)])
    assert.throws(() => run(Float32Array.of(1, index), new Int32Array(4), 0, 1), {
      name: 'RangeError',
      message: new RegExp(` ${index}\\b`),
    });
  assertSame(device, histogram, () => [Float32Array.of(0, 1.5, 1e30, Infinity, 2 ** 22), new Int32Array(4), 0, 1]);
});

testWithoutF64('an f32 sum stays accurate, and keeps infinities, NaN and -0', (device) => {
  const run = kernel(total, { device });
  const tenths = new Float32Array(device.backend === 'cpu' ? 2 ** 26 : 2 ** 20).fill(0.1);
  assertClose(run(tenths, 0.5), 0.5 + tenths.length * tenths[0], 1e-7);
  const among = (first, last) => Object.assign(new Float32Array(70_000).fill(-0), { 0: first, 60_000: last });
  for (const x of [among(Infinity, 1), among(1, -Infinity), among(Infinity, -Infinity), among(NaN, 1)])
    assert.equal(run(x, 0.5), total(x, 0.5));
  const fromNegativeZero = kernel((x) => total(x, -0), { device });
  assert.deepEqual([fromNegativeZero(among(-0, -0)), fromNegativeZero(among(0.5, -0.5))], [-0, 0]);
});

testOnCpuWithoutF64('a sum stays on the device for the next loop', (device) => {
  const normalize = (x) => {
    const sum = total(x, 0);
    for (const i of parallel(x.length)) x[i] /= sum / 1000;
  };
  assertSame(device, normalize, () => [reals(Float32Array, 5000, 1)], { tolerance: 1e-6 });
});

testOnCpuWithoutF64('a count that stays on the device starts afresh each time', (device) => {
  const tally = (x, out) => {
    for (let round = 0; round < out.length; round++) {
      let count = 0;
      for (const i of parallel(x.length)) count += Math.round(x[i]);
      out[round] = count;
    }
  };
  assertSame(device, tally, () => [Float32Array.of(1, -1, 2), new Float32Array(3)]);
});

testOnCpuWithoutF64('sums of integers are exact', (device) => {
  assertSame(device, countAndSum, () => [integers(Int32Array, 100_000, 1, -(2 ** 30), 2 ** 31)]);
  assertSame(device, rowSums, () => [
    integers(Int32Array, 3000, 2, -(2 ** 30), 2 ** 31),
    new Float64Array(10),
    new Uint8Array(10),
    300,
  ]);
  const untouched = (x, start) => {
    let sum = start;
    for (const i of parallel(x.length)) if (x[i] > 0) sum += x[i];
    return sum;
  };
  assertSame(device, untouched, () => [Int32Array.of(-1, -2), -0]);
});

testOnCpuWithoutF64('a serial sum of integers that passes 2^53 is an error', (device) => {
  const repeat = (x, rounds) => {
    let sum = 0;
    for (let k = 0; k < rounds; k++) sum += x[0];
    return sum;
  };
  const [run, x] = [kernel(repeat, { device }), Uint32Array.of(2 ** 32 - 1)];
  assert.equal(run(x, 2 ** 21), x[0] * 2 ** 21);
  assert.throws(() => run(x, 2 ** 21 + 1), { name: 'RangeError', message: /passed 2\^53.*\n.*without-f64/ });
});

testWithoutF64('sums over threads and groups need no f64', (device) => {
  const blockSums = (x, out) => {
    let positives = 0;
    for (const g of groups(out.length)) {
      let sum = 0;
      for (const t of threads(64)) {
        sum += x[64 * g + t];
        if (x[64 * g + t] > 0) positives++;
      }
      out[g] = sum;
    }
    return positives;
  };
  assertSame(device, blockSums, () => [reals(Float32Array, 640, 1, -1, 2), new Float32Array(10)], { tolerance: 1e-6 });
});

testOnCpuWithoutF64("random programs give JavaScript's results", (device) => {
  for (const seed of [1, 228]) {
    const verdict = judge(taskFor(seed, generateProgram(seed, true)), device);
    assert.equal(verdict.kind, 'agreed', `seed ${seed}: ${verdict.text ?? verdict.reason}`);
  }
});

/** What is left to emulate in each iteration of the fast variants, leaving out the arms for huge numbers. */
function emulatedInLoops(fn, args) {
  const found = [];
  const visit = (body, inLoop) => {
    for (const statement of body) {
      if (inLoop && statement.kind === 'operation' && [statement, ...statement.args].some(({ type }) => type === 'f64'))
        found.push(statement);
      const isSplit = statement.kind === 'if' && statement.condition.args?.[1]?.value === 2 ** 21;
      for (const inner of isSplit ? [statement.consequent] : bodiesOf(statement))
        visit(inner, inLoop || statement.kind === 'for');
    }
  };
  const compiler = new Compiler(inspectorReader, (stage, program) => {
    verifyEachStage(stage, program);
    if (stage !== 'makeAtomics') return;
    const fast = findAll(program.body, 'launch').filter(({ variant }) => variant === 'fast');
    assert.ok(fast.length > 0);
    visit(fast, false);
  });
  const lowered = compiler.lower(
    { fn, receiver: undefined, args },
    { precision: 'auto', boundsChecks: true, specialize: [] },
  );
  const target = { ...BACKENDS.find(({ name }) => name === 'cuda').target(), f64: false };
  const { body } = compiler.schedule(lowered.program, target, { fastMath: false });
  for (const dispatch of findAll(body, 'dispatch')) assertNoF64(dispatch.kernel);
  // An integer of the host's is passed as it is needed, and costs nothing.
  return found
    .filter(({ operator, args: [x] }) => operator !== 'convert' || x.type !== 'int')
    .map(({ operator }) => operator);
}

test('common loops have nothing to emulate', () => {
  const [x, ints] = [() => new Float32Array(8), () => new Int32Array(8)];
  const stencil = (from, to, width, height) => {
    for (const row of parallel(1, height - 1))
      for (const column of parallel(1, width - 1)) {
        const at = row * width + column;
        to[at] = (from[at - 1] + from[at + 1] + from[at - width] + from[at + width]) / 4;
      }
  };
  const dot = (a, b) => {
    let sum = 0;
    for (const i of parallel(a.length)) sum += a[i] * b[i];
    return sum;
  };
  const tally = (keys, bins) => {
    for (const i of parallel(keys.length)) bins[keys[i]]++;
  };
  const sample = (image, u, v, width) => {
    for (const i of parallel(u.length)) u[i] = image[Math.floor(v[i]) * width + Math.round(u[i])];
  };
  for (const [fn, ...args] of [
    [saxpy, 0.5, x(), x()],
    [stencil, x(), x(), 2, 4],
    [tally, new Uint8Array(8), ints()],
    [histogram, x(), ints(), 0.5, 10],
    [sample, x(), x(), x(), 4],
    [dot, x(), x()],
    [total, x(), 0.5],
    [countAndSum, ints()],
    [rowSums, ints(), ints(), ints(), 1],
  ])
    assert.deepEqual(emulatedInLoops(fn, args), [], fn.name);
});
