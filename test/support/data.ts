/** Seeded numbers in [0, 1). */
export function random(seed) {
  let state = seed >>> 0;
  return () => {
    state = (Math.imul(state, 747796405) + 2891336453) >>> 0;
    const word = Math.imul((state >>> ((state >>> 28) + 4)) ^ state, 277803737);
    return (((word >>> 22) ^ word) >>> 0) / 2 ** 32;
  };
}

export function reals(Type, length, seed, low = 0, high = 1) {
  const next = random(seed);
  return Type.from(Array.from({ length }, () => low + (high - low) * next()));
}

export function integers(Type, length, seed, low, high) {
  const next = random(seed);
  return Type.from(Array.from({ length }, () => low + Math.floor((high - low) * next())));
}
