// The demo's kernel. It touches no Float32Array, so it computes in f64 and follows the same orbits as JavaScript.

import { parallel } from '../index.ts';

const SEED_RE = -0.7746;
const SEED_IM = 0.1243;
const VIEW_WIDTH = 1.9;
const MAX_STEPS = 1000;
/** Far beyond the 4 that proves escape, so that the fractional count has no seams. */
const ESCAPED_SQUARED = 1e4;
const SAMPLES_A_SIDE = 2;

/** How many steps of z → z² + seed a point takes to escape, with a fraction that smooths the bands away. */
function escapeTime(startRe: number, startIm: number): number {
  let re = startRe;
  let im = startIm;
  for (let step = 0; step < MAX_STEPS; step++) {
    const squared = re * re + im * im;
    if (squared > ESCAPED_SQUARED) return step + 4 - Math.log2(Math.log(squared));
    const nextRe = re * re - im * im + SEED_RE;
    im = 2 * re * im + SEED_IM;
    re = nextRe;
  }
  return MAX_STEPS;
}

/** One channel of a cyclic palette, from 0 to 1. */
function wave(angle: number): number {
  return 0.5 - 0.5 * Math.cos(angle);
}

/** Fills RGBA pixels with a Julia set, averaging several samples for each. */
export function renderJulia(pixels: Uint8ClampedArray, width: number, height: number): void {
  const pixelSize = VIEW_WIDTH / width;
  for (const y of parallel(height))
    for (const x of parallel(width)) {
      let red = 0;
      let green = 0;
      let blue = 0;
      for (let v = 0; v < SAMPLES_A_SIDE; v++)
        for (let u = 0; u < SAMPLES_A_SIDE; u++) {
          const re = (x + (u + 0.5) / SAMPLES_A_SIDE - width / 2) * pixelSize;
          const im = (y + (v + 0.5) / SAMPLES_A_SIDE - height / 2) * pixelSize;
          const angle = 0.29 * Math.sqrt(escapeTime(re, im)) - 0.65;
          red += wave(angle - 0.5);
          green += wave(angle);
          blue += wave(angle + 0.65);
        }
      const scale = 255 / (SAMPLES_A_SIDE * SAMPLES_A_SIDE);
      const first = 4 * (y * width + x);
      pixels[first] = red * scale;
      pixels[first + 1] = green * scale;
      pixels[first + 2] = blue * scale;
      pixels[first + 3] = 255;
    }
}
