// One of the processes that fill the disk cache. Its arguments name a device, a contender and workloads.
import { device } from 'derecho';
import { compileAhead } from './compile-ahead.ts';
import { derecho, GPU_BACKENDS, onOtherBackend, unchecked } from './derecho.ts';
import { GROUPS } from './workloads/index.ts';

const [id, contender, ...names] = process.argv.slice(2);
const target = device(id);
const contenders = [derecho(target), unchecked(target), ...GPU_BACKENDS.map((each) => onOtherBackend(target, each))];
await compileAhead(
  contenders.find(({ name }) => name === contender)!,
  Object.values(GROUPS)
    .flat()
    .filter(({ name }) => names.includes(name)),
);
