// Inputs are views of a few shared pools, because filling gigabytes takes longer than timing them.
// Contenders work on copies, so nothing ever writes to a pool.

import assert from 'node:assert/strict';
import { kernel, parallel } from 'derecho';

/** Beyond this many elements, a kernel fills a pool sooner than plain JavaScript, compilation included. */
const LARGE = 2 ** 24;

/** 32 well-mixed bits for each index of each stream. */
export function randomBits(index: number, stream: number): number {
  let bits = Math.imul(index + 1, 0x9e3779b9) ^ Math.imul(stream + 1, 0x632be5ab);
  bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return (bits ^ (bits >>> 16)) >>> 0;
}

function randomFloat(index: number, stream: number): number {
  return (randomBits(index, stream) >>> 8) * 2 ** -24;
}

const fillRandomly = kernel(
  (pool: Float32Array, stream: number) => {
    for (const i of parallel(pool.length)) pool[i] = randomFloat(i, stream);
  },
  { device: 'auto' },
);

const pools = new Map<string, Float32Array | Float64Array>();

function pooled<Pool extends Float32Array | Float64Array>(key: string, length: number, make: () => Pool): Pool {
  if ((pools.get(key)?.length ?? -1) < length) pools.set(key, make());
  return pools.get(key)!.subarray(0, length) as Pool;
}

/** Uniform values in [0, 1). Different streams are independent. */
export function randomFloats(length: number, stream: number = 0): Float32Array {
  return pooled(`floats ${stream}`, length, () => {
    const pool = new Float32Array(length);
    if (length <= LARGE) {
      for (let i = 0; i < length; i++) pool[i] = randomFloat(i, stream);
      return pool;
    }
    fillRandomly(pool, stream);
    for (let i = length - 1; i >= 0; i -= 9973) assert.equal(pool[i], randomFloat(i, stream));
    return pool;
  });
}

export function randomDoubles(length: number, stream: number = 0): Float64Array {
  return pooled(`doubles ${stream}`, length, () => new Float64Array(randomFloats(length, stream)));
}

export function randomBytes(length: number): Uint8Array {
  const words = new Uint32Array(Math.ceil(length / 4));
  for (let i = 0; i < words.length; i++) words[i] = randomBits(i, 0);
  return new Uint8Array(words.buffer, 0, length);
}

/** Whole numbers from 0 to below `end`. */
export function randomIndices(length: number, end: number): Int32Array {
  const indices = new Int32Array(length);
  for (let i = 0; i < length; i++) indices[i] = (randomBits(i, 6) >>> 1) % end;
  return indices;
}

/** An output full of NaN, so that an element left unwritten cannot pass for right. */
export function blankFloats(length: number): Float32Array {
  return pooled('blank floats', length, () => new Float32Array(length).fill(NaN));
}

export function blankDoubles(length: number): Float64Array {
  return pooled('blank doubles', length, () => new Float64Array(length).fill(NaN));
}
