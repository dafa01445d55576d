import type { LibraryHandle } from 'koffi';
import { type Contender, hostTrial } from '../contender.ts';
import { GROUPS, namesOf, products } from '../workloads/index.ts';
import { buildLibrary, nativeLoop } from './native.ts';

export const OPENMP = 'C with OpenMP';
export const OPENBLAS = 'OpenBLAS';

export function buildC(source: string, ...flags: string[]): Promise<LibraryHandle> {
  return buildLibrary('gcc', source, ['-O3', '-march=native', '-fPIC', ...flags]);
}

function builder(source: string, ...flags: string[]): Contender['build'] {
  return async () => {
    const library = await buildC(source, ...flags);
    return (workload, args) => hostTrial(nativeLoop(library, workload, args), args);
  };
}

export const cPeers: readonly Contender[] = [
  { name: OPENMP, only: namesOf(GROUPS.main, GROUPS.call), build: builder('c/openmp.c', '-fopenmp', '-lm') },
  { name: OPENBLAS, only: namesOf(products), build: builder('c/openblas.c', '-lopenblas') },
];
