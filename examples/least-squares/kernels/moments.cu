extern "C" __global__ void moments(const float *x, const float *y, float *shares, float meanX, float meanY, int n) {
  extern __shared__ float sums[];
  unsigned own = threadIdx.x, size = blockDim.x;
  float xx = 0, xy = 0;
  for (unsigned i = blockIdx.x * size + own; i < n; i += gridDim.x * size) {
    float dx = x[i] - meanX;
    xx += dx * dx;
    xy += dx * (y[i] - meanY);
  }
  sums[own] = xx;
  sums[size + own] = xy;
  for (unsigned step = size / 2; step > 0; step /= 2) {
    __syncthreads();
    if (own < step) {
      sums[own] += sums[own + step];
      sums[size + own] += sums[size + own + step];
    }
  }
  if (own == 0) {
    shares[blockIdx.x] = sums[0];
    shares[gridDim.x + blockIdx.x] = sums[size];
  }
}
