import type { LibraryHandle } from 'koffi';
import { arrayAt, type Contender, type Starter } from '../contender.ts';
import { namesOf, products } from '../workloads/index.ts';
import { buildLibrary, nativeLoop } from './native.ts';

export const CUBLAS = 'cuBLAS';

/** Trials on device memory, through the functions of cuda/harness.cuh. */
function onDeviceMemory(library: LibraryHandle): Starter {
  const upload: (source: ArrayBufferView, bytes: number) => bigint = library.func('void *upload(void *, size_t)');
  const download = library.func('void download(void *, void *, size_t, size_t)');
  const release = library.func('void release(void *)');
  const finish: () => string | null = library.func('const char *finish()');

  function wait(): void {
    const failure = finish();
    if (failure !== null) throw new Error(failure);
  }

  return (workload, args) => {
    const run = nativeLoop(library, workload, args);
    const resident = args.map((arg) => (typeof arg === 'number' ? arg : upload(arg, arg.byteLength)));
    wait();
    return {
      call: () => run(...resident),
      wait,
      read(position, index) {
        const element = arrayAt(args, position).slice(0, 1);
        download(element, resident[position], index * element.byteLength, element.byteLength);
        wait();
        return element[0];
      },
      dispose() {
        for (const arg of resident) if (typeof arg !== 'number') release(arg);
      },
    };
  };
}

export function buildCuda(source: string, ...flags: string[]): Promise<LibraryHandle> {
  return buildLibrary('nvcc', source, ['-O3', '-arch=native', '-Xcompiler=-fPIC', ...flags]);
}

function builder(source: string, ...flags: string[]): Contender['build'] {
  return async () => onDeviceMemory(await buildCuda(source, ...flags));
}

export const cudaPeers: readonly Contender[] = [
  {
    name: 'CUDA, plain',
    // A reduction has no direct translation.
    only: [
      'saxpy',
      'histogram',
      'matvec',
      'softmax',
      'transpose',
      'jacobi',
      'convolve',
      'blackscholes',
      'mandelbrot',
      'dft',
      'nbody',
      'matmul',
      'spmv',
      'tiled',
      'call',
    ],
    build: builder('cuda/plain.cu'),
  },
  { name: 'CUDA, tuned', only: ['saxpy', 'softmax', 'transpose', 'nbody', 'matmul'], build: builder('cuda/tuned.cu') },
  { name: CUBLAS, only: ['dot', 'matvec', ...namesOf(products)], build: builder('cuda/cublas.cu', '-lcublas') },
  { name: 'CUB', only: ['sum', 'histogram'], build: builder('cuda/cub.cu') },
  { name: 'cuSPARSE', only: ['spmv'], build: builder('cuda/cusparse.cu', '-lcusparse') },
];
