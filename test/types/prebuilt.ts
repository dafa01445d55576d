import { type Prebuilt, prebuilt, TaskGraph, toDevice } from 'derecho';
import { typeOf } from './equal.js';

const [x, bytes] = [new Float32Array(4), new Uint8ClampedArray(4)];
const blend = prebuilt({
  entry: 'blend',
  params: ['in f32[]', 'inout u8[]', 'f32', 'u64', 'local f32[]'],
  code: { cuda: './blend.ptx', vulkan: new Uint32Array(5), opencl: { text: () => '' } },
});
const launch = { global: [4] };

typeOf(blend).is<Prebuilt<readonly ['in f32[]', 'inout u8[]', 'f32', 'u64', 'local f32[]']>>();
typeOf(blend.launchAsync({ global: [4, 4], device: 'cpu' }, toDevice(x), bytes, 0.5, 1n, 64)).is<Promise<void>>();
blend.launch(launch, x, toDevice(new Uint8Array(4)), 0.5, 1, 64);
new TaskGraph()
  .prebuiltTask('blend', blend, launch, x, bytes, 0.5, 1n, 64)
  .plan()
  .rebind('blend', launch, x, bytes, 1, 2n, 64);

// @ts-expect-error: too few arguments
blend.launch(launch, x, bytes, 0.5, 1n);
// @ts-expect-error: another typed array
blend.launch(launch, new Int32Array(4), bytes, 0.5, 1n, 64);
// @ts-expect-error: another device array
blend.launch(launch, toDevice(new Int32Array(4)), bytes, 0.5, 1n, 64);
// @ts-expect-error: only 64-bit integers take a BigInt
blend.launch(launch, x, bytes, 1n, 1n, 64);
// @ts-expect-error: a task's arguments are checked too
new TaskGraph().prebuiltTask('blend', blend, launch, bytes, bytes, 0.5, 1n, 64);
// @ts-expect-error: an array needs its direction
prebuilt({ entry: 'f', params: ['f32[]'], code: {} });
