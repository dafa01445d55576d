import { type BundledKernel, kernel, loadBundle, TaskGraph, toDevice } from 'derecho';
import { typeOf } from './equal.js';

declare function weigh(values: Float32Array, weight: number): number;

const source = {
  weigh: kernel(weigh, {
    signatures: [
      ['f32[]', 'number'],
      ['f32[]', { value: 2 }],
    ],
  }),
  version: 1,
};
const x = new Float32Array(4);

const built = loadBundle<typeof source>('./kernels.bundle', { device: 'cpu' });
typeOf(built.weigh).is<BundledKernel<[values: Float32Array, weight: number], number>>();
typeOf(built.weigh.async(toDevice(x), 2)).is<Promise<number>>();
typeOf(new TaskGraph('typed').task('weigh', built.weigh, x, 2).plan().execute().values.weigh).is<number>();
typeOf(loadBundle<{ weigh: typeof weigh }>(new Uint8Array(0)).weigh(toDevice(x), 2)).is<number>();
typeOf(loadBundle('kernels/fit.bundle').anything(x, 1)).is<unknown>();

// @ts-expect-error: only functions are kernels.
built.version;
// @ts-expect-error: the wrong array.
built.weigh(new Int32Array(4), 2);
// @ts-expect-error: there is no source to explain.
built.weigh.explain(x, 2);
// @ts-expect-error: the code is settled.
loadBundle('./kernels.bundle', { fastMath: true });
// @ts-expect-error: no such kind.
kernel(weigh, { signatures: [['f16[]', 'number']] });
