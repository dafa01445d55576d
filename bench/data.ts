// Inputs are views of a few shared pools, because filling gigabytes takes longer than timing them.
// Contenders work on copies, so nothing ever writes to a pool.

/** 32 well-mixed bits for each index of each stream. */
export function randomBits(index: number, stream: number): number {
  let bits = Math.imul(index + 1, 0x9e3779b9) ^ Math.imul(stream + 1, 0x632be5ab);
  bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return (bits ^ (bits >>> 16)) >>> 0;
}

const pools = new Map<number | 'blank', Float32Array>();

function pooled(key: number | 'blank', length: number, fill: (pool: Float32Array) => void): Float32Array {
  let pool = pools.get(key);
  if (pool === undefined || pool.length < length) {
    pool = new Float32Array(length);
    fill(pool);
    pools.set(key, pool);
  }
  return pool.subarray(0, length);
}

/** Uniform values in [0, 1). Different streams are independent. */
export function randomFloats(length: number, stream: number = 0): Float32Array {
  return pooled(stream, length, (pool) => {
    for (let i = 0; i < pool.length; i++) pool[i] = (randomBits(i, stream) >>> 8) / 2 ** 24;
  });
}

export function randomBytes(length: number): Uint8Array {
  const words = new Uint32Array(Math.ceil(length / 4));
  for (let i = 0; i < words.length; i++) words[i] = randomBits(i, 0);
  return new Uint8Array(words.buffer, 0, length);
}

/** An output full of NaN, so that an element left unwritten cannot pass for right. */
export function blankFloats(length: number): Float32Array {
  return pooled('blank', length, (pool) => pool.fill(NaN));
}
