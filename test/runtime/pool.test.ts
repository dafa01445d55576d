import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import type { Driver } from '../../src/backends/driver.ts';
import { OutOfMemoryError } from '../../src/errors.ts';
import { MemoryPool } from '../../src/runtime/pool.ts';

const MEBIBYTE = 2 ** 20;

/** A device that only keeps count. It has no `wait`, so a pool that waits fails. */
class CountingDevice {
  readonly blocks = new Map<number, number>();
  readonly pool: MemoryPool;
  readonly #memory: number;
  allocations = 0;

  constructor(memory: number) {
    this.#memory = memory;
    this.pool = new MemoryPool(this as Partial<Driver> as Driver, memory);
  }

  get used(): number {
    return [...this.blocks.values()].reduce((a, b) => a + b, 0);
  }

  allocate(bytes: number): number {
    if (!(this.used + bytes <= this.#memory)) throw new OutOfMemoryError();
    this.blocks.set(++this.allocations, bytes);
    return this.allocations;
  }

  free(address: number): void {
    assert.ok(this.blocks.delete(address));
  }
}

test('a block is large enough and wastes little', () => {
  const nearPowers = fc.tuple(fc.integer({ min: 1, max: 40 }), fc.integer({ min: -2, max: 2 }));
  const sizes = fc.oneof(
    fc.nat(),
    fc.nat(100_000),
    nearPowers.map(([power, offset]) => 2 ** power + offset),
  );
  fc.assert(
    fc.property(sizes, (bytes) => {
      const device = new CountingDevice(2 ** 44);
      device.pool.take(bytes);
      assert.ok(device.used >= bytes);
      assert.ok(device.used <= Math.max(256, bytes * (bytes > 64 * MEBIBYTE ? 1.016 : 1.125)));
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test('a block is reused for a similar size, or for nothing', () => {
  const device = new CountingDevice(MEBIBYTE);
  for (const [first, second] of [
    [1000, 1020],
    [0, 0],
  ]) {
    const address = device.pool.take(first);
    device.pool.give(address, first);
    assert.equal(device.pool.take(second), address);
    assert.notEqual(device.pool.take(second), address);
  }
});

test('no block is out twice, and idle memory stays under its cap', () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.boolean(), fc.nat(MEBIBYTE)), { maxLength: 200, size: 'max' }), (steps) => {
      const device = new CountingDevice(8 * MEBIBYTE);
      const taken: { address: number; bytes: number }[] = [];
      for (const [take, bytes] of steps) {
        if (take && taken.length < 6) {
          const address = device.pool.take(bytes);
          assert.ok(device.blocks.get(address)! >= bytes && taken.every((block) => block.address !== address));
          taken.push({ address, bytes });
        } else {
          for (const block of taken.splice(bytes % 6, 1)) device.pool.give(block.address, block.bytes);
        }
        const inUse = taken.reduce((sum, block) => sum + device.blocks.get(block.address)!, 0);
        assert.ok(device.used - inUse <= 2 * MEBIBYTE);
      }
    }),
    { seed: 1 },
  );
});

test('sizes that are no longer used make way for those that are', () => {
  const device = new CountingDevice(16 * MEBIBYTE);
  device.pool.give(device.pool.take(3 * MEBIBYTE), 3 * MEBIBYTE);
  for (let round = 0; round < 10; round++) device.pool.give(device.pool.take(2 * MEBIBYTE), 2 * MEBIBYTE);
  assert.deepEqual([device.allocations, device.used], [2, 2 * MEBIBYTE]);
});

test('idle memory is freed before giving up, and the whole device can be taken', () => {
  const memory = 1001 * MEBIBYTE + 1;
  const device = new CountingDevice(memory);
  device.pool.give(device.pool.take(MEBIBYTE), MEBIBYTE);
  device.pool.give(device.pool.take(memory), memory);
  assert.equal(device.used, 0);
  for (const bytes of [memory + 1, 2 ** 60, Infinity]) assert.throws(() => device.pool.take(bytes), OutOfMemoryError);
  device.pool.take(1);
});

test('rounding never takes a block past the largest array', () => {
  for (const arrayBytes of [100_000, 1001 * MEBIBYTE]) {
    const device = new CountingDevice(2 ** 40);
    const pool = new MemoryPool(device, 2 ** 40, arrayBytes);
    for (const bytes of [arrayBytes - 1, arrayBytes + 1]) pool.take(bytes);
    assert.deepEqual([...device.blocks.values()], [arrayBytes, arrayBytes + 1]);
  }
});
