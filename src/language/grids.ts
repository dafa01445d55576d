// The loops that `parallelFor` stands for.
import { parallel } from './ranges.ts';

export type GridBody = (...indices: number[]) => void;

export function overGrid(body: GridBody, ...extent: number[]): void {
  for (const i of parallel(extent[0])) {
    if (extent.length === 1) body(i);
    else {
      for (const j of parallel(extent[1])) {
        if (extent.length === 2) body(i, j);
        else for (const k of parallel(extent[2])) body(i, j, k);
      }
    }
  }
}

/** `parallelFor` as a kernel sees it. */
export function nestedParallelFor(extent: number | readonly number[], body: GridBody): void {
  if (typeof extent === 'number') overGrid(body, extent);
  else overGrid(body, ...extent);
}
