// The SPIR-V emitter, and what keeps lavapipe's loop cap from going unseen.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { selectDevice } from '../../src/api/devices.ts';
import { showSpirv } from '../../src/backends/spirv/show.ts';
import { CompileError, DeviceError, groups, kernel, parallel, threads, toDevice } from '../../src/index.ts';
import { assertAgrees } from '../support/compare.ts';
import { backends, masked } from '../support/devices.ts';
import { hasSpirvTools } from '../support/spirv-val.ts';

const noVulkan = !backends.includes('vulkan') && 'no vulkan device';
const noCap = noVulkan || (!selectDevice('vulkan').found.loopRounds && 'the vulkan device has no loop cap');

const assertRunsRightly = (fn, makeArgs, device = 'vulkan') => assertAgrees(kernel(fn, { device }), fn, makeArgs);

function mixed(bytes, shorts, floats, bigs) {
  for (const i of parallel(bytes.length)) {
    shorts[i] = bytes[i] * 300;
    floats[i & 1] += bytes[i];
    bigs[i] += 1n << 40n;
  }
}

const mixedArgs = () => [Int8Array.of(1, -2, 3), new Int16Array(3), new Float32Array(2), new BigInt64Array(3)];

function tally(keys, sums) {
  for (const i of parallel(keys.length)) sums[keys[i] & 1] += 3n;
}

function capabilitiesOf(fn, args, device) {
  const codes = kernel(fn, { device })
    .explain(...args)
    .launches.map(({ code }) => code);
  return [...new Set(codes.join('').match(/(?<=OpCapability )\w+/g))].filter((name) => /Atomic|Bit/.test(name));
}

test('a module declares only the capabilities that it uses', { skip: noVulkan }, () => {
  assert.deepEqual(capabilitiesOf(mixed, mixedArgs(), 'vulkan').toSorted(), [
    'AtomicFloat32AddEXT',
    'StorageBuffer16BitAccess',
    'StorageBuffer8BitAccess',
  ]);
  const args = [Int32Array.of(1), new BigInt64Array(2)];
  assert.deepEqual(capabilitiesOf(tally, args, 'vulkan'), ['Int64Atomics']);
});

test('a device without optional features needs none of them', { skip: noVulkan }, () => {
  const features = { f64: false, atomics64: false, floatAtomics: false, storage8: false, storage16: false };
  const device = masked('vulkan', { features });
  assert.deepEqual(capabilitiesOf(mixed, mixedArgs(), device), []);
  assert.doesNotMatch(String(kernel(mixed, { device }).explain(...mixedArgs())), /Float64|OpTypeFloat 64/);
  assert.match(String(kernel(mixed, { device }).explain(...mixedArgs())), /OpTypeFloat 32/);
  assertRunsRightly(mixed, mixedArgs, device);
});

test('an unknown driver gets exact operators and keeps subnormals', { skip: noVulkan }, () => {
  const { found } = selectDevice('vulkan');
  const device = masked('vulkan', { driverID: 0, denormPreserve: { ...found.denormPreserve, f32: false } });
  const doubles = [1e-40, -7e-45, 2 ** -150, -3 * 2 ** -150, 2 ** -126 - 2 ** -151, -1e-60, 0.1, 1e39, NaN];
  assertRunsRightly(
    (x, singles, out) => {
      for (const i of parallel(x.length)) [out[i], singles[i]] = [Math.sqrt(x[i]) / 3 + singles[i], x[i]];
    },
    () => [Float64Array.from(doubles), Float32Array.from(doubles).toReversed(), new Float64Array(doubles.length)],
    device,
  );
});

test('more parameters than push constants hold come in a block', { skip: noVulkan }, () => {
  const names = Array.from({ length: 20 }, (_, at) => `p${at}`);
  const terms = names.map((name, at) => `out[${at} + 20 * i] = flag ? ${name} + i : 0;`);
  const text = `return (out, flag, ${names}) => { for (const i of parallel(2)) { ${terms.join(' ')} } }`;
  assertRunsRightly(new Function('parallel', text)(parallel), () => [
    new Float64Array(40),
    true,
    ...names.map((_, at) => at / 2),
  ]);
});

/** Constants are spelt in more ways than one. */
const linesOf = (text) =>
  text
    .split('\n')
    .filter((line) => line.trim() && !line.includes('OpConstant '))
    .map((line) => line.trim());

test("a module reads as Khronos's disassembler shows it", { skip: !hasSpirvTools && 'no spirv-tools' }, () => {
  const [words] = kernel((x) => {
    let sum = 0;
    for (const i of parallel(x.length)) sum += Math.sin(x[i]) * -2.5;
    return sum;
  }).emit('spirv', new Float32Array(1));
  const { stdout } = spawnSync('spirv-dis', ['--raw-id', '--no-header', '-'], { input: words, encoding: 'utf8' });
  assert.deepEqual(linesOf(showSpirv(words)), linesOf(String(stdout)));
  assert.match(showSpirv(words), /OpConstant %\d+ -2\.5\n/);
});

const CUT = { constructor: DeviceError, message: /lavapipe.*65535 rounds.*spirv\.test\.ts:\d+.*'cpu'/ };

function spin(out, rounds) {
  for (const i of parallel(out.length)) {
    let hash = i;
    for (let k = 0; k < rounds[i]; k++) hash = Math.imul(hash, 31) ^ k;
    out[i] = hash;
  }
}

test('up to the loop cap answers are right, and past it there is an error', { skip: noCap }, () => {
  const args = (rounds) => [new Int32Array(70), Int32Array.from({ length: 70 }, (_, at) => (at === 37 ? rounds : 2))];
  const outcomes = [];
  for (let rounds = 65_510; rounds < 65_540; rounds++) {
    try {
      assertRunsRightly(spin, () => args(rounds));
      outcomes.push('right');
    } catch (error) {
      assert.throws(() => {
        throw error;
      }, CUT);
      outcomes.push('error');
    }
  }
  assert.match(outcomes.join(), /^(right,)+(error,?)+$/);
  assertRunsRightly(spin, () => args(9));
});

const LONG_LOOPS = {
  'spread over many short loops': (out, n) => {
    for (const i of parallel(out.length))
      for (let p = 0; p < n / 50; p++) for (let q = 0; q < out[i] + 50; q++) out[i] ^= 0;
  },
  'of constant length': (out) => {
    for (const i of parallel(out.length)) for (let k = 0; k < 70_000; k++) out[i] = Math.imul(out[i], 3) + k;
  },
  'before an index that only the whole loop brings within bounds': (out, n) => {
    for (const i of parallel(out.length)) {
      let at = -(2 ** 30);
      for (let k = 0; k < n; k++) at = k + 1 < n ? (at + 1) | 0 : 0;
      out[i + at] = 1;
    }
  },
  'before a throw that only an unfinished loop reaches': (out, n) => {
    for (const i of parallel(out.length)) {
      for (let k = 0; k < n; k++) out[i]++;
      if (out[i] < n) throw new Error('unfinished');
    }
  },
  'in one thread of a reduction': (out, n) => {
    let sum = 0;
    for (const i of parallel(out.length)) for (let k = 0; k < (i === 99 ? n : 1); k++) sum += out[i] + 0.5;
    return sum;
  },
  'between barriers': (out, n) => {
    for (const g of groups(2)) {
      const tile = new Int32Array(64);
      for (let step = 0; step < out.length; step++) {
        for (const t of threads(64))
          for (let k = 0; k < (t === 20 ? n / 10 : 1); k++) tile[t] = Math.imul(tile[t], 3) + k;
        for (const t of threads(64)) out[64 * g + t] += tile[63 - t];
      }
    }
  },
};

for (const [name, fn] of Object.entries(LONG_LOOPS)) {
  test(`the loop cap is reported for rounds ${name}`, { skip: noCap }, () => {
    for (const boundsChecks of name.includes('index') ? [true, false] : [true])
      assert.throws(() => kernel(fn, { device: 'vulkan', boundsChecks })(new Int32Array(128), 80_000), CUT);
  });
}

test('a call that only enqueues reports the loop cap at the next wait', { skip: noCap }, () => {
  const out = toDevice(new Int32Array(1), 'vulkan');
  kernel(spin)(out, toDevice(Int32Array.of(70_000), 'vulkan'));
  assert.throws(() => out.read(), CUT);
});

test('loops that stay under the cap are not watched', { skip: noCap }, () => {
  const counted = (out) => {
    for (let k = 0; k < 60_000; k++) out[0] = Math.imul(out[0], 3) + k;
  };
  const remarksOn = (fn, ...args) =>
    kernel(fn, { device: 'vulkan' })
      .explain(...args)
      .launches[0].applied.join();
  assert.doesNotMatch(remarksOn(counted, new Int32Array(1)), /loop cap/);
  assert.match(remarksOn(spin, new Int32Array(1), new Int32Array(1)), /loop cap/);
  assertRunsRightly(counted, () => [new Int32Array(1)]);
});

test('a nest that lavapipe cannot hold is refused', { skip: noCap }, () => {
  const nest = Array.from({ length: 60 }).reduce((inner, _, at) => `if (x[${at}] > 0) { ${inner} x[${at}]--; }`, '');
  const fn = new Function('x', nest);
  assert.throws(() => kernel(fn, { device: 'vulkan' })(new Int32Array(60)), {
    constructor: CompileError,
    message: /nest 48 deep/,
  });
});
