// The card's ceilings, for ../../limits.ts. Each function queues one round and returns the bytes or operations in it.
#include "kernels.cuh"

constexpr size_t bytes = size_t(1) << 30;
constexpr int pinnedBytes = 1 << 28, quads = bytes / sizeof(float4), threads = 256, chains = 8, rounds = 1024, arithmeticBlocks = 1 << 14;

static float4 *x, *y;
static char *pinned;
static cudaStream_t up, down;

// The stores that never happen keep the compiler from dropping the work.
__global__ void readBoth(const float4 *__restrict__ x, const float4 *__restrict__ y, float *never) {
  float4 u = x[X], v = y[X];
  if (u.x + u.y + u.z + u.w + v.x + v.y + v.z + v.w == -1) *never = 0;
}

__global__ void negate(float4 *x) {
  float4 u = x[X];
  x[X] = {-u.x, -u.y, -u.z, -u.w};
}

template <class Scalar> __global__ void multiplyAdd(Scalar factor, float *never) {
  Scalar chain[chains], total = 0;
  for (int c = 0; c < chains; c++) chain[c] = threadIdx.x + c;
#pragma unroll 64
  for (int round = 0; round < rounds; round++)
    for (int c = 0; c < chains; c++) chain[c] = chain[c] * factor + Scalar(.25);
  for (int c = 0; c < chains; c++) total += chain[c];
  if (total == -1) *never = 0;
}

template <class Scalar> static double arithmetic() {
  multiplyAdd<<<arithmeticBlocks, threads>>>(Scalar(.5), (float *)x);
  return 2. * rounds * chains * threads * arithmeticBlocks;
}

EXPORT void prepare() {
  check(cudaMemset(x = (float4 *)allocate(bytes), 1, bytes));
  check(cudaMemset(y = (float4 *)allocate(bytes), 1, bytes));
  check(cudaMallocHost((void **)&pinned, 2 * pinnedBytes));
  check(cudaStreamCreate(&up));
  check(cudaStreamCreate(&down));
}

EXPORT void dismiss() { release(x), release(y), check(cudaFreeHost(pinned)); }

EXPORT double readMemory() {
  readBoth<<<quads / threads, threads>>>(x, y, (float *)x);
  return 2. * bytes;
}

EXPORT double updateMemory() {
  negate<<<quads / threads, threads>>>(x);
  return 2. * bytes;
}

EXPORT double busUp() { return check(cudaMemcpyAsync(y, pinned, pinnedBytes, cudaMemcpyHostToDevice)), pinnedBytes; }
EXPORT double busDown() { return check(cudaMemcpyAsync(pinned, y, pinnedBytes, cudaMemcpyDeviceToHost)), pinnedBytes; }

// The upload's speed while half as many bytes come down.
EXPORT double busBoth() {
  check(cudaMemcpyAsync(y, pinned, pinnedBytes, cudaMemcpyHostToDevice, up));
  check(cudaMemcpyAsync(pinned + pinnedBytes, x, pinnedBytes / 2, cudaMemcpyDeviceToHost, down));
  return pinnedBytes;
}

EXPORT double singles() { return arithmetic<float>(); }
EXPORT double doubles() { return arithmetic<double>(); }
