// `derecho explain` and `derecho bench`.
import { assertRefused, COMMAND, derecho, inCheckout } from './support.ts';
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { compare, DEFAULT_TOLERANCES } from '../../src/cli/compare.ts';
import { sampleOf } from '../../src/cli/samples.ts';
import { temporaryFolder } from '../support/folders.ts';

const KERNELS = inCheckout('test/cli/fixtures/kernels.js');
const bench = (...args) => derecho(['bench', KERNELS, ...args, '--device', 'cpu']);

test('words become arguments', () => {
  assert.deepEqual(
    ['512', '-2.5', '4*4', 'false', '-7n', '"a b"', 'number', 'F64[2*1]=3', 'u64[]=5'].map((word) =>
      sampleOf(word, 0, 1),
    ),
    [512, -2.5, 16, false, -7n, 'a b', 0.5, Float64Array.of(3, 3), BigUint64Array.of(5n)],
  );
  assert.deepEqual([...new Set(sampleOf('i8[1e3]=-1..1', 0).toSorted())], [-1, 0, 1]);
  assert.notDeepEqual(sampleOf('f32[4]', 0), sampleOf('f32[4]', 1));
  for (const word of [
    'f33[1]',
    'f32[-1]',
    'f32[1.5]',
    'f32[1e12]',
    'u8[1]=256',
    'i32[1]=0.5',
    'f32[1]=2..1',
    'f32[1]=',
  ])
    assert.throws(
      () => sampleOf(word, 0),
      (error) => error.message.includes(word),
    );
});

test('results are compared through objects, cycles and maps', () => {
  const world = (mass, count) => {
    const root = { bodies: [{ mass }], counts: new Map([['a', Int32Array.of(1e6, count)]]), gap: NaN };
    return { result: Object.assign(root, { root }) };
  };
  const judge = (mass, count) => compare(world(mass, count), world(1, 1e6), DEFAULT_TOLERANCES.f32);
  assert.deepEqual(judge(1 + 2 ** -20, 1e6), { largestDifference: 2 ** -20, wrong: 0 });
  assert.equal(judge(NaN, 1e6).firstWrong, 'result.bodies[0].mass is NaN, not 1');
  assert.equal(judge(1, 1e6 + 1).firstWrong, 'result.counts[0][1][1] is 1000001, not 1000000');
});

test("explain takes a kernel's signatures, and can print code alone", async () => {
  const [report, ptx] = await Promise.all([
    derecho(['explain', KERNELS, 'scale', '--size', '640', '--device', 'cpu']),
    derecho(['explain', KERNELS, 'tally', 'u8[]', 'i32[256]', '--emit', 'ptx']),
  ]);
  assert.match(
    report.stdout,
    /^scale\(f32\[640\], 0.5\): cpu, f32.*kernels.js:4.*640 iterations.*^scale\(i32\[640\], 3\)/ms,
  );
  assert.doesNotMatch(report.stdout, /void/);
  assert.match(ptx.stdout, /^\.version.*\b(atom|red)\./s);
});

test('bench times a function and compares its results', async () => {
  const [right, wrong] = await Promise.all([
    bench('tally', '--setup', 'randomKeys', '--json'),
    bench('cancel', 'f32[100]=0.25'),
  ]);
  assert.deepEqual([right.status, right.stderr], [0, '']);
  const [{ call, plainMs, devices }] = JSON.parse(right.stdout);
  assert.deepEqual([call, devices[0].device, devices[0].verdict], ['tally(u8[100], i32[4])', 'cpu', 'identical']);
  assert.equal(devices[0].speedUp, plainMs / devices[0].callMs);

  assert.equal(wrong.status, 2);
  assert.match(wrong.stdout, /^cpu .* DIFFERS$/m);
  assert.match(wrong.stderr, /^error: On cpu: arguments\[0\]\[0\] is 0, not 0.5, and 99 more differ/);
});

test('bench with no module measures the machine', async () => {
  const { status, stdout, stderr } = await derecho(['bench', '--device', 'cpu']);
  assert.deepEqual([status, stderr], [0, '']);
  for (const row of ['JavaScript', 'cpu']) assert.match(stdout, new RegExp(`^${row} .*GB/s .*GFLOP/s .*M/s .*µs`, 'm'));
});

test('a module that prints, and leaves a timer, neither spoils the JSON nor keeps the command alive', async () => {
  const noisy = join(temporaryFolder(), 'noisy.mjs');
  writeFileSync(noisy, "console.log('loaded'); setInterval(() => {}, 1000); export const bump = (x) => void x[0]++;");
  const run = (command) => derecho([command, noisy, 'f32[1]', '--device', 'cpu', '--json']);
  const [explained, timed] = await Promise.all(['explain', 'bench'].map(run));
  assert.equal(JSON.parse(timed.stdout)[0].isSerial, true);
  for (const { status, stdout, stderr } of [explained, timed]) {
    assert.deepEqual([status, JSON.parse(stdout)[0].call], [0, 'bump(f32[1])']);
    assert.match(stderr, /^loaded\n/);
  }
});

test("the user's mistakes are told without a stack", async () => {
  const broken = join(temporaryFolder(), 'broken.mjs');
  writeFileSync(broken, "throw new RangeError('no data');");
  const shouted = join(temporaryFolder(), 'LOUD.MJS');
  writeFileSync(shouted, '');
  const cases = [
    [['explain', shouted], /extension is not in lower case/],
    [['explain', KERNELS, 'tally', '--setup', 'slowKeys'], /slowKeys cannot be async/],
    [['explain', KERNELS, 'scael'], /no function `scael`.*exports: cancel, match/],
    [['explain', KERNELS, 'tally', 'u8[]'], /takes 2 arguments, and has 1/],
    [['bench', KERNELS, 'match', 'f32[1]', '--device', 'cpu'], /regular expressions.*kernels.js:\d+/s],
    [['explain', broken], /threw RangeError: no data/],
    [['build', broken, '-o', broken], /would overwrite/],
    [['demo', '--output', temporaryFolder()], /is a folder/],
  ];
  await Promise.all(cases.map(async ([args, message]) => assertRefused(await derecho(args), message)));
});

test('a closed pipe ends the command quietly', async () => {
  const child = spawn(process.execPath, [COMMAND, 'explain', KERNELS, 'scale', '--emit', 'c']);
  child.stdout.destroy();
  const [stderr, [status]] = await Promise.all([text(child.stderr), once(child, 'close')]);
  assert.deepEqual([status, stderr], [0, '']);
});
