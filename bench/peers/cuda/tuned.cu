// Hand-tuned kernels, for the workloads where tuning is known to pay. Each needs a size that its tile divides.
#include "kernels.cuh"

__global__ void saxpyWide(float a, const float4 *__restrict__ x, float4 *__restrict__ y) {
  float4 u = x[X], v = y[X];
  y[X] = make_float4(v.x + a * u.x, v.y + a * u.y, v.z + a * u.z, v.w + a * u.w);
}

constexpr int softmaxThreads = 512, softmaxQuads = 8;

// Combines one value from each thread of the block, and gives the result to them all.
template <class Combine> __device__ float acrossBlock(float value, Combine combine) {
  constexpr int warps = softmaxThreads / 32;
  __shared__ float partial[warps];
  for (int gap = 16; gap > 0; gap /= 2) value = combine(value, __shfl_xor_sync(~0u, value, gap));
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
  __syncthreads();
  value = partial[threadIdx.x % warps];
  for (int gap = warps / 2; gap > 0; gap /= 2) value = combine(value, __shfl_xor_sync(~0u, value, gap));
  return value;
}

// A block holds its row in registers, so memory is read once and written once.
__global__ void __launch_bounds__(softmaxThreads) softmaxResident(const float4 *__restrict__ a, float4 *out) {
  int first = blockIdx.x * softmaxThreads * softmaxQuads + threadIdx.x;
  float4 held[softmaxQuads];
  for (int q = 0; q < softmaxQuads; q++) held[q] = a[first + q * softmaxThreads];

  float largest = -INFINITY, sum = 0;
  for (int q = 0; q < softmaxQuads; q++)
    largest = fmaxf(largest, fmaxf(fmaxf(held[q].x, held[q].y), fmaxf(held[q].z, held[q].w)));
  largest = acrossBlock(largest, [](float u, float v) { return fmaxf(u, v); });
  for (int q = 0; q < softmaxQuads; q++) {
    float4 &v = held[q];
    v = {expf(v.x - largest), expf(v.y - largest), expf(v.z - largest), expf(v.w - largest)};
    sum += v.x + v.y + v.z + v.w;
  }
  float scale = 1 / acrossBlock(sum, [](float u, float v) { return u + v; });

  for (int q = 0; q < softmaxQuads; q++)
    out[first + q * softmaxThreads] = {held[q].x * scale, held[q].y * scale, held[q].z * scale, held[q].w * scale};
}

__global__ void transposeTiled(In a, Out out, int n) {
  __shared__ float tile[32][33];
  int x = blockIdx.x * 32, y = blockIdx.y * 32, t = threadIdx.x;
  for (int r = threadIdx.y; r < 32; r += 8) tile[r][t] = a[(y + r) * n + x + t];
  __syncthreads();
  for (int r = threadIdx.y; r < 32; r += 8) out[(x + r) * n + y + t] = tile[t][r];
}

__global__ void nbodyTiled(const float4 *__restrict__ p, float4 *out, int n) {
  __shared__ float4 tile[256];
  float4 me = p[X], sum = {};
  for (int first = 0; first < n; first += 256) {
    tile[threadIdx.x] = p[first + threadIdx.x];
    __syncthreads();
#pragma unroll 32
    for (int j = 0; j < 256; j++) attract(me, tile[j], sum);
    __syncthreads();
  }
  out[X] = sum;
}

// A group of 256 threads owns 128 x 128 outputs, a thread 8 x 8; the next tile loads while this one is used.
__global__ void __launch_bounds__(256, 2) matmulTiled(In a, In b, Out c, int n) {
  __shared__ __align__(16) float left[2][8][132], right[2][8][128];
  int t = threadIdx.x, column = t % 16 * 4, row = t / 16 * 4;
  a += (blockIdx.y * 128 + t / 2) * n + t % 2 * 4;
  b += t / 32 * n + blockIdx.x * 128 + t % 32 * 4;
  float sum[8][8] = {};
  float4 nextA = *(const float4 *)a, nextB = *(const float4 *)b;
  for (int first = 0, side = 0; first < n; first += 8, side ^= 1) {
    float *slot = &left[side][t % 2 * 4][t / 2];
    slot[0] = nextA.x, slot[132] = nextA.y, slot[264] = nextA.z, slot[396] = nextA.w;
    *(float4 *)&right[side][t / 32][t % 32 * 4] = nextB;
    __syncthreads();
    if (first + 8 < n) nextA = *(const float4 *)(a += 8), nextB = *(const float4 *)(b += 8 * n);
#pragma unroll
    for (int k = 0; k < 8; k++) {
      float u[8], v[8];
      for (int half = 0; half < 2; half++) {
        ((float4 *)u)[half] = *(float4 *)&left[side][k][row + half * 64];
        ((float4 *)v)[half] = *(float4 *)&right[side][k][column + half * 64];
      }
      for (int i = 0; i < 8; i++)
        for (int j = 0; j < 8; j++) sum[i][j] += u[i] * v[j];
    }
  }
  c += (blockIdx.y * 128 + row) * n + blockIdx.x * 128 + column;
  for (int i = 0; i < 8; i++)
    for (int half = 0; half < 2; half++)
      *(float4 *)&c[(i % 4 + i / 4 * 64) * n + half * 64] = ((float4 *)sum[i])[half];
}

EXPORT void saxpy(float a, const float4 *x, float4 *y, int n) { saxpyWide<<<n / 1024, 256>>>(a, x, y); }

EXPORT void softmax(const float4 *a, float4 *out, int n) {
  if (n != 4 * softmaxThreads * softmaxQuads) return fail("the tuned softmax is built for another row length");
  softmaxResident<<<n, softmaxThreads>>>(a, out);
}

EXPORT void transpose(In a, Out out, int n) { transposeTiled<<<dim3(n / 32, n / 32), dim3(32, 8)>>>(a, out, n); }
EXPORT void nbody(const float4 *bodies, float4 *out, int n) { nbodyTiled<<<n / 256, 256>>>(bodies, out, n); }
EXPORT void matmul(In a, In b, Out c, int n) { matmulTiled<<<dim3(n / 128, n / 128), 256>>>(a, b, c, n); }
