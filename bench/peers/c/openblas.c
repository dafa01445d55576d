#include <cblas.h>

void matmul(const float *a, const float *b, float *c, int n) {
  cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, b, n, 0, c, n);
}

#define PRODUCT(name, ofA, ofB)                                                            \
  void name(const float *a, const float *b, float *c, int m, int n, int depth) {           \
    int strideA = ofA == CblasTrans ? m : depth, strideB = ofB == CblasTrans ? depth : n;  \
    cblas_sgemm(CblasRowMajor, ofA, ofB, m, n, depth, 1, a, strideA, b, strideB, 0, c, n); \
  }

PRODUCT(productNN, CblasNoTrans, CblasNoTrans)
PRODUCT(productNT, CblasNoTrans, CblasTrans)
PRODUCT(productTN, CblasTrans, CblasNoTrans)
PRODUCT(productTT, CblasTrans, CblasTrans)
