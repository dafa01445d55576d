import { type AsyncOptions, type DeviceArray, kernel, type Profile, profile, TaskGraph, toDevice } from 'derecho';
import { typeOf } from './equal.js';

const x = new Float32Array(4);

declare function weigh(values: Float32Array, weight: number, offset?: number): number;
declare function fill(values: Float32Array): void;

const graph = new TaskGraph('typed')
  .transferToDevice('every', x)
  .task('weigh', weigh, x, 2)
  .task('kernel', kernel(fill), toDevice(x))
  .hostTask('name', (values: Float32Array) => String(values), x)
  .transferToHost('demand', x);

const plan = graph.plan({ device: ['cuda', 'cpu'], devices: { weigh: 'cpu' }, batch: '1MB' });
typeOf(plan.execute().values.weigh).is<number>();
typeOf(plan.execute().values.name).is<string>();
typeOf(plan.execute().values.addedInALoop).is<unknown>();
typeOf(graph.plan({ profile: true }).execute().profile).is<Profile>();
typeOf(plan.execute().profile).is<Profile | undefined>();
typeOf(plan.read(x, 1, 2)).is<typeof x>();
typeOf(plan.deviceArray(x)).is<DeviceArray<typeof x>>();
plan.rebind('weigh', x, 3, 1).rebind('addedInALoop', x).replace(x, new Float32Array(9));

// @ts-expect-error: too few arguments
graph.task('short', weigh, x);
// @ts-expect-error: another typed array
graph.task('other', weigh, new Int32Array(4), 2);
// @ts-expect-error: a host task takes no device array for a typed one
graph.hostTask('host', fill, toDevice(x));
// @ts-expect-error: the task's own types hold for new arguments
plan.rebind('weigh', x, 'heavy');
// @ts-expect-error: a mode of the other direction
graph.transferToDevice('demand', x);

declare const signal: AsyncOptions['signal'];
typeOf(kernel(weigh).async(x, 2, 0, { signal })).is<Promise<number>>();
typeOf(kernel(fill).async(x, { signal })).is<Promise<void>>();
void plan.executeAsync({ signal });
typeOf(profile(() => 1).value).is<number>();
void profile(async () => 1).then(({ value }) => typeOf(value).is<number>());
