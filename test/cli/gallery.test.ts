// The gallery's programs as a user runs them, at tiny sizes. Each holds its own result against plain JavaScript's.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { PNG } from 'pngjs';
import { temporaryFolder } from '../support/folders.ts';
import { assertRefused, inCheckout, runNode } from './support.ts';

const folder = temporaryFolder();

/** At these sizes, optimising would take nearly all the time. */
const run = (program, line) =>
  runNode(
    [inCheckout(`examples/gallery/${program}.js`), ...line.split(' '), '--device', 'cpu'],
    { DERECHO_CFLAGS: '-O0', DERECHO_VERIFY: '' },
    folder,
  );

async function succeed(program, line) {
  const { status, stdout, stderr } = await run(program, line);
  assert.deepEqual([status, stderr], [0, '']);
  assert.match(stdout, /^Device +cpu /);
  assert.match(stdout, /^Check +(identical|within).*\nSpeed-up +(about )?[\d.]+×$/m);
  return stdout;
}

/** Gives a function from a place to its red, green, blue and opacity. */
async function draw(program, line, size) {
  await succeed(program, `${line} --output ${program}.png`);
  const { width, height, data } = PNG.sync.read(readFileSync(join(folder, `${program}.png`)));
  assert.deepEqual([width, height], size);
  return (x, y) => [...data.subarray(4 * (y * width + x)).subarray(0, 4)];
}

const assertWarm = ([red, , blue]) => assert.ok(red > 1.5 * blue, `red ${red}, blue ${blue}`);
const assertCool = ([red, , blue]) => assert.ok(blue > 1.5 * red, `red ${red}, blue ${blue}`);

test('the fractal has a copper spiral on a blue ground', async () => {
  const at = await draw('fractal', '--width 32 --height 18', [32, 18]);
  assertWarm(at(15, 4));
  assertCool(at(30, 9));
});

test('the ray tracer shows its red ball and its blue one', async () => {
  const at = await draw('rays', '--width 48 --height 27 --samples 4', [48, 27]);
  assertWarm(at(11, 9));
  assertCool(at(16, 17));
});

test("the fluid spins one way at a jet's one edge, and the other way at its other", async () => {
  const at = await draw('fluid', '--width 32 --height 64 --steps 20', [32, 64]);
  assertWarm(at(5, 8));
  assertCool(at(5, 24));
});

test('the filter inks the edge in a grey picture of 16 bits', async () => {
  const levels = Uint16Array.from({ length: 24 * 8 }, (_, i) => (i % 24 < 12 ? 0x4000 : 0xffff));
  const format = { colorType: 0, inputColorType: 0, inputHasAlpha: false, bitDepth: 16 };
  const image = { width: 24, height: 8, data: Buffer.from(levels.buffer) };
  writeFileSync(join(folder, 'grey.png'), PNG.sync.write(image, format));
  const at = await draw('filter', 'grey.png', [24, 8]);
  assert.deepEqual(at(22, 4), [255, 250, 238, 255]);
  assert.ok(Math.max(...at(12, 4).slice(0, 3)) < 30);
});

test('a put deep in the money is worth selling now, and one at the money more than a European one', async () => {
  const printed = await succeed('options', '--count 20 --steps 100');
  const row = (strike) =>
    printed
      .match(new RegExp(`^ +${strike} +(.*)`, 'm'))[1]
      .split(/ +/)
      .map(Number);
  assert.equal(row(120)[0].toFixed(1), '20.0');
  // By Black and Scholes, the European put for a year costs 7.46.
  assert.ok(row(100)[2] > 7.9 && row(100)[2] < 8.05);
});

test('bad input is refused in one line', async () => {
  const whole = PNG.sync.write(new PNG({ width: 4, height: 4 }));
  const files = { 'text.png': 'This is not a picture at all.', 'short.png': whole.subarray(0, 40), 'own.png': whole };
  for (const [name, bytes] of Object.entries(files)) writeFileSync(join(folder, name), bytes);
  for (const [line, message] of [
    ['absent.png', /Cannot read absent\.png/],
    ['text.png', /text\.png is not a PNG/],
    ['short.png', /short\.png is cut short/],
    ['own.png --output ./own.png', /would overwrite own\.png/],
    ['own.png --output .', /must name a file/],
    ['own.png --dot 0', /--dot must be a whole number/],
  ])
    assertRefused(await run('filter', line), message);
});
