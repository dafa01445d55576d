import {
  type Explanation,
  groups,
  kernel,
  type KernelOptions,
  parallel,
  parallelFor,
  threads,
  toDevice,
} from 'derecho';
import { typeOf } from './equal.js';

const x = new Float32Array(4);
const resident = toDevice(x);

declare function weigh(values: Float32Array, weight: number, offset?: number): number;
const k = kernel(weigh);
typeOf(k(x, 2)).is<number>();
typeOf(k(resident, 2, 1)).is<number>();
typeOf(k.async(resident, 2)).is<Promise<number>>();
typeOf(k.explain(x, 2)).is<Explanation>();
typeOf(k.explain(x, 2).precision).is<'f32' | 'f64'>();
typeOf(k.emit('ptx', x, 2)).is<string[]>();
typeOf(k.emit('spirv', x, 2)).is<Uint32Array[]>();
k satisfies typeof weigh;
// @ts-expect-error: too few arguments
k(x);
// @ts-expect-error: too many arguments
k(x, 1, 2, 3);
// @ts-expect-error: another typed array
k(new Float64Array(4), 2);
// @ts-expect-error: a device array of another type
k(toDevice(new Int32Array(4)), 2);
// @ts-expect-error: the arguments of `async` are checked too
void k.async(x, '2');
// @ts-expect-error: no such target
k.emit('wasm', x, 2);
// @ts-expect-error: the plain function takes no device array
weigh(resident, 2);

declare function step(
  grid: { cells: Float32Array; size: number },
  layers: readonly Float32Array[],
  f: (v: number) => number,
): void;
kernel(step)({ cells: resident, size: 2 }, [x, resident], (v) => (typeOf(v).is<number>(), v));
// @ts-expect-error: a field is missing
kernel(step)({ cells: resident }, [], Math.abs);
// @ts-expect-error: a list of another type
kernel(step)({ cells: x, size: 2 }, [toDevice(new Uint8Array(1))], Math.abs);

kernel((values: ArrayLike<number>, ...rest: (Int32Array | Float32Array)[]) => 0)(resident, resident, x);
typeOf(kernel(kernel(weigh))(resident, 1)).is<number>();

class Body {
  mass = 1;
  pull(this: Body, distance: number): number {
    return this.mass / distance;
  }
}
const pull = kernel(Body.prototype.pull);
typeOf(pull.call(new Body(), 2)).is<number>();
typeOf(pull.async.call(new Body(), 2)).is<Promise<number>>();
// @ts-expect-error: a method needs its receiver
pull(2);
// @ts-expect-error: and so does its asynchronous form
void pull.async(2);

const options: KernelOptions = { device: 'cuda:1', precision: 'f32', specialize: ['weight', 2], seed: undefined };
kernel(weigh, options);
// @ts-expect-error: no such precision
kernel(weigh, { precision: 'f16' });
// @ts-expect-error: no such option
kernel(weigh, { fastmath: true });

for (const i of parallel(0, 10, 2)) typeOf(i).is<number>();
for (const g of groups(4)) for (const t of threads(0, g)) typeOf(t).is<number>();
kernel(weigh, { groupSize: 128, cachePreference: 'shared' });
// @ts-expect-error: no such preference
kernel(weigh, { cachePreference: 'l2' });
// @ts-expect-error: a range needs an end
parallel();

parallelFor(4, (i) => void (resident[i] = x[i]));
parallelFor([2, 2], (row, column) => typeOf([row, column]).is<number[]>());
parallelFor([2, 2, 2], (i, j, l) => typeOf([i, j, l]).is<number[]>(), options);
// @ts-expect-error: more indices than dimensions
parallelFor(4, (i: number, j: number) => {});
// @ts-expect-error: too many dimensions
parallelFor([1, 2, 3, 4], () => {});
