// Minimax polynomials by Remez's exchange algorithm.
//
// The best polynomial with n coefficients is the one whose weighted error reaches its maximum at n + 1 points, with
// alternating signs. Each round solves for the polynomial whose error alternates with equal size on the current points,
// then moves the points to that error's peaks. Peaks are looked for on a fixed grid, so the target is evaluated once.

import { absolute, divide, type Fixed, fromNumber, multiply, ONE } from './fixed-point.ts';

export interface Approximation {
  readonly interval: readonly [number, number];
  readonly target: (x: Fixed) => Fixed;
  /** What an error of 1 in the polynomial costs at `x`. It is positive, except perhaps at single points. */
  readonly weight: (x: Fixed) => Fixed;
}

interface Point {
  readonly x: Fixed;
  readonly target: Fixed;
  readonly weight: Fixed;
}

const GRID_SIZE = 2000;
const MAX_ROUNDS = 40;

/** The best `count` coefficients, lowest power first. */
export function minimax(approximation: Approximation, count: number): Fixed[] {
  const grid = sampleGrid(approximation);
  // Starting off-centre keeps the points away from a zero of the weight in the middle of a symmetric interval.
  let points = Array.from({ length: count + 1 }, (_, i) => grid[Math.floor(((i + 0.6) / (count + 1)) * GRID_SIZE)]);
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const coefficients = levelError(points);
    const peaks = alternatingPeaks(grid, coefficients, count + 1);
    if (peaks.every((peak, i) => peak === points[i])) return coefficients;
    points = peaks;
  }
  throw new Error(`The exchange did not settle in ${MAX_ROUNDS} rounds.`);
}

/** The largest weighted error of a polynomial. */
export function worstError(approximation: Approximation, coefficients: readonly Fixed[]): Fixed {
  return sampleGrid(approximation)
    .map((point) => absolute(errorAt(point, coefficients)))
    .reduce((worst, error) => (error > worst ? error : worst));
}

/** Points that crowd towards the ends of the interval, as the peaks do. */
function sampleGrid({ interval: [start, end], target, weight }: Approximation): Point[] {
  return Array.from({ length: GRID_SIZE }, (_, i) => {
    const t = (i + 0.5) / GRID_SIZE;
    const x = fromNumber(start + (end - start) * t * t * (3 - 2 * t));
    return { x, target: target(x), weight: weight(x) };
  });
}

function errorAt({ x, target, weight }: Point, coefficients: readonly Fixed[]): Fixed {
  const value = coefficients.reduceRight((sum, coefficient) => multiply(sum, x) + coefficient);
  return multiply(value - target, weight);
}

/** The polynomial whose weighted error has one size and alternating signs on the points. */
function levelError(points: readonly Point[]): Fixed[] {
  const equations = points.map(({ x, target, weight }, i) => {
    const powers = [ONE];
    while (powers.length < points.length - 1) powers.push(multiply(powers[powers.length - 1], x));
    return [...powers, divide(i % 2 === 0 ? ONE : -ONE, weight), target];
  });
  return solve(equations).slice(0, -1);
}

/** Gauss-Jordan elimination. The leading minors are Vandermonde determinants, so no pivot is zero. */
function solve(equations: readonly Fixed[][]): Fixed[] {
  const rows = [...equations];
  for (let column = 0; column < rows.length; column++) {
    const pivotRow = rows[column].map((entry) => divide(entry, rows[column][column]));
    for (const [i, row] of rows.entries())
      rows[i] = i === column ? pivotRow : row.map((entry, j) => entry - multiply(row[column], pivotRow[j]));
  }
  return rows.map((row) => row[rows.length]);
}

function alternatingPeaks(grid: readonly Point[], coefficients: readonly Fixed[], count: number): Point[] {
  const peaks: { point: Point; error: Fixed }[] = [];
  for (const point of grid) {
    const error = errorAt(point, coefficients);
    const last = peaks.at(-1);
    if (last === undefined || last.error < 0n !== error < 0n) peaks.push({ point, error });
    else if (absolute(error) > absolute(last.error)) peaks[peaks.length - 1] = { point, error };
  }
  while (peaks.length > count) {
    if (absolute(peaks[0].error) < absolute(peaks[peaks.length - 1].error)) peaks.shift();
    else peaks.pop();
  }
  return peaks.map(({ point }) => point);
}
