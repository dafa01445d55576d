// cuSPARSE. The matrix is described and analysed once, in the first call, which is not timed.
#include "harness.cuh"
#include <cusparse.h>

static void check(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) fail(cusparseGetErrorString(status));
}

EXPORT void spmv(int *rowStart, int *columns, float *values, float *x, float *y, int n) {
  static const float one = 1, zero = 0;
  static cusparseHandle_t handle;
  static cusparseSpMatDescr_t matrix;
  static cusparseDnVecDescr_t input, output;
  static void *scratch;
  auto apply = [](auto step, auto last) {
    check(step(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, input, &zero, output, CUDA_R_32F,
               CUSPARSE_SPMV_ALG_DEFAULT, last));
  };

  if (!handle) {
    int entries = 0;
    download(&entries, rowStart, n * sizeof entries, sizeof entries);
    check(cusparseCreate(&handle));
    check(cusparseCreateCsr(&matrix, n, n, entries, rowStart, columns, values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                            CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
    check(cusparseCreateDnVec(&input, n, x, CUDA_R_32F));
    check(cusparseCreateDnVec(&output, n, y, CUDA_R_32F));
    size_t bytes = 0;
    apply(cusparseSpMV_bufferSize, &bytes);
    scratch = allocate(bytes);
    apply(cusparseSpMV_preprocess, scratch);
  }
  apply(cusparseSpMV, scratch);
}
