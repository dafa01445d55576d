// A module of kernels as C.
import type { Kernel } from '../../ir/nodes.ts';
import { VectorLibrary } from './vector-library.ts';
import { VectorPrinter } from './vectors.ts';

export function emitC(kernels: readonly Kernel[], vectorBytes: number): string {
  const library = new VectorLibrary();
  const functions = kernels.map((kernel) => new VectorPrinter(kernel, library, vectorBytes).print());
  return `${['#include <stdint.h>', library.text, ...functions].filter(Boolean).join('\n\n')}\n`;
}
