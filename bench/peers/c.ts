import { type Contender, hostTrial } from '../contender.ts';
import { buildLibrary, nativeLoop } from './native.ts';

function builder(source: string, ...flags: string[]): Contender['build'] {
  return async () => {
    const library = await buildLibrary('gcc', source, ['-O3', '-march=native', '-fPIC', ...flags]);
    return (workload, args) => hostTrial(nativeLoop(library, workload, args), args);
  };
}

export const cPeers: readonly Contender[] = [
  { name: 'C with OpenMP', except: ['tiled'], build: builder('c/openmp.c', '-fopenmp', '-lm') },
  { name: 'OpenBLAS', only: ['matmul'], build: builder('c/openblas.c', '-lopenblas') },
];
