import { loadBundle, prebuilt, toDevice } from 'derecho';

const GROUPS = 256;
const GROUP_SIZE = 128;

/** For each work-group, its share of the sums of (x - meanX)² and of (x - meanX)(y - meanY). */
const moments = prebuilt({
  entry: 'moments',
  params: ['in f32[]', 'in f32[]', 'out f32[]', 'f32', 'f32', 'i32', 'local f32[]'],
  code: {
    cuda: new URL('./kernels/moments.ptx', import.meta.url),
    vulkan: new URL('./kernels/moments.spv', import.meta.url),
    opencl: './kernels/moments.cl',
    cpu: './kernels/moments.c',
  },
});

// Its kernels run where their arrays are.
const { mean, squaredError } = loadBundle(new URL('./kernels/loops.bundle', import.meta.url));

function fitOnDevice(x, y) {
  const [meanX, meanY] = [mean(x), mean(y)];
  const shares = new Float32Array(2 * GROUPS);
  const launch = { global: [GROUPS * GROUP_SIZE], local: [GROUP_SIZE] };
  moments.launch(launch, x, y, shares, meanX, meanY, x.length, 2 * GROUP_SIZE);
  const [xx, xy] = [0, 1].map((half) => shares.subarray(half * GROUPS, (half + 1) * GROUPS).reduce((a, b) => a + b, 0));
  if (!(xx > 0)) throw new RangeError('A line needs points with at least two different values of x.');
  const slope = xy / xx;
  const intercept = meanY - slope * meanX;
  return { slope, intercept, error: Math.sqrt(squaredError(x, y, slope, intercept) / x.length) };
}

/** The line nearest to the points, and the root of its mean squared error. Host arrays are copied to `device`. */
export function fitLine(x, y, { device } = {}) {
  if (x.length !== y.length) throw new RangeError(`x has ${x.length} values, and y has ${y.length}.`);
  const copies = [];
  const resident = (array) => (ArrayBuffer.isView(array) ? copies[copies.push(toDevice(array, device)) - 1] : array);
  try {
    return fitOnDevice(resident(x), resident(y));
  } finally {
    for (const copy of copies) copy.dispose();
  }
}
