// cuBLAS in true single precision, which is its default. It is column-major, so it sees each matrix transposed.
#include "harness.cuh"
#include <cublas_v2.h>

static const float one = 1, zero = 0;

static void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) fail(cublasGetStatusString(status));
}

static cublasHandle_t handle() {
  static cublasHandle_t created;
  if (!created) check(cublasCreate(&created));
  return created;
}

EXPORT float dot(In x, In y, int n) {
  float total = 0;
  check(cublasSdot(handle(), n, x, 1, y, 1, &total));
  return total;
}

EXPORT void matvec(In a, In x, Out y, int n) {
  check(cublasSgemv(handle(), CUBLAS_OP_T, n, n, &one, a, n, x, 1, &zero, y, 1));
}

EXPORT void matmul(In a, In b, Out c, int n) {
  check(cublasSgemm(handle(), CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, b, n, a, n, &zero, c, n));
}
