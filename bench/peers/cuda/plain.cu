// Each workload's loop, translated directly: one thread for each iteration of its parallel loops.
// A kernel that does not test its index needs a size that its block divides.
#include "kernels.cuh"

namespace kernels {

__global__ void saxpy(float a, In x, Out y, int n) {
  if (X < n) y[X] += a * x[X];
}

__global__ void histogram(const unsigned char *__restrict__ bytes, int *bins) { atomicAdd(&bins[bytes[X]], 1); }

__global__ void matvec(In a, In x, Out y, int n) {
  float sum = 0;
  for (int j = 0; j < n; j++) sum += a[X * n + j] * x[j];
  y[X] = sum;
}

__global__ void softmax(In a, Out out, int n) {
  float largest = -INFINITY, sum = 0;
  for (int j = 0; j < n; j++) largest = fmaxf(largest, a[X * n + j]);
  for (int j = 0; j < n; j++) sum += expf(a[X * n + j] - largest);
  for (int j = 0; j < n; j++) out[X * n + j] = expf(a[X * n + j] - largest) / sum;
}

__global__ void transpose(In a, Out out, int n) { out[X * n + Y] = a[Y * n + X]; }

__global__ void jacobi(In a, Out out, int n) {
  int j = X, i = Y;
  if (i < 1 || j < 1 || i >= n - 1 || j >= n - 1) return;
  int k = i * n + j;
  out[k] = .2f * (a[k] + a[k - 1] + a[k + 1] + a[k - n] + a[k + n]);
}

__global__ void convolve(In a, In weights, Out out, int n) {
  int j = X, i = Y;
  if (i < 2 || j < 2 || i >= n - 2 || j >= n - 2) return;
  float sum = 0;
  for (int u = 0; u < 5; u++)
    for (int v = 0; v < 5; v++) sum += weights[u * 5 + v] * a[(i + u - 2) * n + j + v - 2];
  out[i * n + j] = sum;
}

__device__ float normalCdf(float x) {
  float t = 1 / (1 + .2316419f * fabsf(x));
  float series = t * (.31938153f + t * (-.356563782f + t * (1.781477937f + t * (-1.821255978f + t * 1.330274429f))));
  float tail = .39894228f * expf(-.5f * x * x) * series;
  return x > 0 ? 1 - tail : tail;
}

__global__ void blackscholes(In random, Out call, Out put, float rate, float sigma) {
  float u = random[X], spot = 10 + 90 * u, strike = 100 - 60 * u, years = 1 + 9 * u;
  float spread = sigma * sqrtf(years), discounted = strike * expf(-rate * years);
  float d1 = (logf(spot / strike) + (rate + .5f * sigma * sigma) * years) / spread;
  float n1 = normalCdf(d1), n2 = normalCdf(d1 - spread);
  call[X] = spot * n1 - discounted * n2;
  put[X] = discounted * (1 - n2) - spot * (1 - n1);
}

__global__ void mandelbrot(Out out, int n) {
  float cr = -2 + 3.f * X / n, ci = -1.5f + 3.f * Y / n, zr = 0, zi = 0;
  int k = 0;
  for (; k < 1000 && zr * zr + zi * zi <= 4; k++) {
    float next = zr * zr - zi * zi + cr;
    zi = 2 * zr * zi + ci;
    zr = next;
  }
  out[Y * n + X] = k;
}

__global__ void dft(In re, In im, Out outRe, Out outIm, int n) {
  float sumRe = 0, sumIm = 0, step = 6.2831853f / n;
  for (int t = 0; t < n; t++) {
    float angle = step * (t * (int)X % n), s = sinf(angle), c = cosf(angle);
    sumRe += re[t] * c + im[t] * s;
    sumIm += im[t] * c - re[t] * s;
  }
  outRe[X] = sumRe, outIm[X] = sumIm;
}

__global__ void nbody(In p, float4 *out, int n) {
  float4 me = {p[4 * X], p[4 * X + 1], p[4 * X + 2]}, sum = {};
  for (int j = 0; j < n; j++) attract(me, {p[4 * j], p[4 * j + 1], p[4 * j + 2], p[4 * j + 3]}, sum);
  out[X] = sum;
}

__global__ void matmul(In a, In b, Out c, int n) {
  float sum = 0;
  for (int k = 0; k < n; k++) sum += a[Y * n + k] * b[k * n + X];
  c[Y * n + X] = sum;
}

// Line for line from ../../workloads/tiled.ts.
__global__ void tiledMatmul(In a, In b, Out c, int n) {
  int blockRow = blockIdx.y, blockColumn = blockIdx.x, t = threadIdx.x;
  __shared__ float tileA[128 * 8];
  __shared__ float tileB[8 * 128];
  float sums[64] = {};
  for (int first = 0; first < n; first += 8) {
    for (int part = 0; part < 4; part++) {
      int at = part * 256 + t;
      tileA[at] = a[(blockRow * 128 + (at >> 3)) * n + first + (at & 7)];
      tileB[at] = b[(first + (at >> 7)) * n + blockColumn * 128 + (at & 127)];
    }
    __syncthreads();
    for (int k = 0; k < 8; k++)
      for (int i = 0; i < 8; i++)
        for (int j = 0; j < 8; j++)
          sums[i * 8 + j] += tileA[(i * 16 + (t >> 4)) * 8 + k] * tileB[k * 128 + j * 16 + (t & 15)];
    __syncthreads();
  }
  for (int i = 0; i < 8; i++)
    for (int j = 0; j < 8; j++)
      c[(blockRow * 128 + i * 16 + (t >> 4)) * n + blockColumn * 128 + j * 16 + (t & 15)] = sums[i * 8 + j];
}

__global__ void spmv(const int *__restrict__ rowStart, const int *__restrict__ columns, In values, In x, Out y) {
  float sum = 0;
  for (int k = rowStart[X]; k < rowStart[X + 1]; k++) sum += values[k] * x[columns[k]];
  y[X] = sum;
}

} // namespace kernels

static const dim3 block(32, 8);
static dim3 cover(int n) { return dim3(n / block.x, n / block.y); }

EXPORT void saxpy(float a, In x, Out y, int n) { kernels::saxpy<<<(n + 255) / 256, 256>>>(a, x, y, n); }

EXPORT void histogram(const unsigned char *bytes, int *bins, int n) {
  check(cudaMemsetAsync(bins, 0, 256 * sizeof *bins));
  kernels::histogram<<<n / 256, 256>>>(bytes, bins);
}

// With a thread for each row, only small blocks reach every multiprocessor.
EXPORT void matvec(In a, In x, Out y, int n) { kernels::matvec<<<n / 128, 128>>>(a, x, y, n); }
EXPORT void softmax(In a, Out out, int n) { kernels::softmax<<<n / 128, 128>>>(a, out, n); }
EXPORT void dft(In re, In im, Out outRe, Out outIm, int n) { kernels::dft<<<n / 128, 128>>>(re, im, outRe, outIm, n); }

EXPORT void transpose(In a, Out out, int n) { kernels::transpose<<<cover(n), block>>>(a, out, n); }
EXPORT void jacobi(In a, Out out, int n) { kernels::jacobi<<<cover(n), block>>>(a, out, n); }
EXPORT void convolve(In a, In weights, Out out, int n) { kernels::convolve<<<cover(n), block>>>(a, weights, out, n); }
EXPORT void mandelbrot(Out out, int n) { kernels::mandelbrot<<<cover(n), block>>>(out, n); }
EXPORT void nbody(In bodies, float4 *out, int n) { kernels::nbody<<<n / 256, 256>>>(bodies, out, n); }
EXPORT void matmul(In a, In b, Out c, int n) { kernels::matmul<<<cover(n), block>>>(a, b, c, n); }

EXPORT void tiledMatmul(In a, In b, Out c, int n) { kernels::tiledMatmul<<<dim3(n / 128, n / 128), 256>>>(a, b, c, n); }

EXPORT void blackscholes(In random, Out call, Out put, float rate, float sigma, int n) {
  kernels::blackscholes<<<n / 256, 256>>>(random, call, put, rate, sigma);
}

EXPORT void spmv(const int *rowStart, const int *columns, In values, In x, Out y, int n) {
  kernels::spmv<<<n / 256, 256>>>(rowStart, columns, values, x, y);
}
