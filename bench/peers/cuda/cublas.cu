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

static void product(cublasOperation_t ofA, cublasOperation_t ofB, In a, In b, Out c, int m, int n, int depth) {
  int strideA = ofA == CUBLAS_OP_N ? depth : m, strideB = ofB == CUBLAS_OP_N ? n : depth;
  check(cublasSgemm(handle(), ofB, ofA, n, m, depth, &one, b, strideB, a, strideA, &zero, c, n));
}

#define PRODUCT(name, ofA, ofB) \
  EXPORT void name(In a, In b, Out c, int m, int n, int depth) { product(ofA, ofB, a, b, c, m, n, depth); }

PRODUCT(productNN, CUBLAS_OP_N, CUBLAS_OP_N)
PRODUCT(productNT, CUBLAS_OP_N, CUBLAS_OP_T)
PRODUCT(productTN, CUBLAS_OP_T, CUBLAS_OP_N)
PRODUCT(productTT, CUBLAS_OP_T, CUBLAS_OP_T)
