// gpu.js in its fastest mode for a CPU: WebAssembly with vectors, on all cores. It copies its arrays at every call.

import { createRequire } from 'node:module';
import type { Contender, Starter } from '../../contender.ts';
import type { Argument } from '../../workload.ts';

export const GPU_JS = 'gpu.js';

interface GpuJs {
  createKernel(cell: unknown, settings: object): unknown;
  destroy(): Promise<void>;
}

/** A flat array, or rows. */
type Output = ArrayLike<number> | readonly Float32Array[];
type Program = (
  make: (shape: number[], cell: unknown) => unknown,
  n: number,
  input: unknown,
) => (...args: Argument[]) => Promise<Record<number, Output>>;

/** A stencil's rows leave out its border. */
function elementOf(output: Output, index: number, n: number): number {
  if (typeof output[0] === 'number') return output[index] as number;
  const border = (n - output.length) / 2;
  return (output as Float32Array[])[Math.floor(index / n) - border]?.[(index % n) - border] ?? NaN;
}

async function build(): Promise<Starter> {
  const { helpers, programs } = (await import(new URL('kernels.js', import.meta.url).href)) as {
    helpers: unknown[];
    programs: Record<string, Program>;
  };
  let GPU: new (settings: object) => GpuJs;
  let input: unknown;
  try {
    ({ GPU, input } = createRequire(import.meta.url)('gpu.js'));
  } catch (cause) {
    throw new Error('run `npm ci --omit=optional --ignore-scripts` in bench/peers/gpujs', { cause });
  }

  return (workload, args) => {
    const n = args.at(-1) as number;
    const gpu = new GPU({ mode: 'webasm' });
    const settings = {
      asyncMode: true,
      loopMaxIterations: 2 ** 24,
      constants: { n },
      constantTypes: { n: 'Integer' },
      functions: helpers,
    };
    const run = programs[(workload.sameAs ?? workload).name](
      (output, cell) => gpu.createKernel(cell, { ...settings, output }),
      n,
      input,
    );
    let outputs: Record<number, Output> = {};
    let pending = Promise.resolve();
    return {
      call: () => (pending = pending.then(async () => void (outputs = await run(...args)))),
      wait: () => pending,
      read: (position, index) => elementOf(outputs[position], index, n),
      dispose: () => void gpu.destroy(),
    };
  };
}

export const gpuJsPeer: Contender = {
  name: GPU_JS,
  only: [
    'saxpy',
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
  ],
  build,
};
