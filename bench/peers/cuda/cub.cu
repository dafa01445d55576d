// CUB's device-wide algorithms. Their working memory is allocated once, in the first call, which is not timed.
#include "harness.cuh"
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>

// A CUB algorithm that is given no working memory only says how much it needs.
template <class Algorithm> static void run(Algorithm algorithm) {
  static size_t bytes;
  static void *scratch;
  if (!scratch) {
    check(algorithm(nullptr, bytes));
    scratch = allocate(bytes);
  }
  check(algorithm(scratch, bytes));
}

// The total comes back to the host, as a kernel's return value does.
EXPORT float sum(const float *x, int n) {
  static float *onDevice = (float *)allocate(sizeof(float));
  run([=](void *scratch, size_t &bytes) { return cub::DeviceReduce::Sum(scratch, bytes, x, onDevice, n); });
  float total = 0;
  download(&total, onDevice, 0, sizeof total);
  return total;
}

EXPORT void histogram(const unsigned char *samples, int *bins, int n) {
  run([=](void *scratch, size_t &bytes) {
    return cub::DeviceHistogram::HistogramEven(scratch, bytes, samples, bins, 257, 0, 256, n);
  });
}
