// The machine's ceilings, for ../../limits.ts. Each function does one round and returns the bytes or operations in it.
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#ifdef __AVX512F__
#define VECTOR_BYTES 64
#elif defined(__AVX__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

typedef float Singles __attribute__((vector_size(VECTOR_BYTES)));
typedef double Doubles __attribute__((vector_size(VECTOR_BYTES)));

enum { BYTES = 1 << 28, COUNT = BYTES / VECTOR_BYTES, CHAINS = 12, ROUNDS = 1 << 20 };

static Singles *x, *y;
static volatile double sink;

void prepare(void) {
  x = memset(aligned_alloc(VECTOR_BYTES, BYTES), 1, BYTES);
  y = memset(aligned_alloc(VECTOR_BYTES, BYTES), 1, BYTES);
}

void dismiss(void) { free(x), free(y); }

const char *finish(void) { return NULL; }

double readMemory(void) {
#pragma omp parallel
  {
    Singles total = {0};
#pragma omp for
    for (int i = 0; i < COUNT / 2; i++) total += (x[i] + y[i]) + (x[i + COUNT / 2] + y[i + COUNT / 2]);
    sink = total[0] + total[VECTOR_BYTES / sizeof(float) - 1];
  }
  return 2. * BYTES;
}

double updateMemory(void) {
#pragma omp parallel for
  for (int i = 0; i < COUNT; i++) x[i] = -x[i], y[i] = -y[i];
  return 4. * BYTES;
}

// Enough independent chains of multiply-adds to fill every unit's pipeline.
#define ARITHMETIC(name, Vector, Scalar)                                          \
  double name(void) {                                                             \
    _Pragma("omp parallel") {                                                     \
      Vector chains[CHAINS], factor = (Vector){0} + (Scalar)(sink * 0 + .5);      \
      for (int c = 0; c < CHAINS; c++) chains[c] = factor + (Scalar)c;            \
      for (int round = 0; round < ROUNDS; round++)                                \
        for (int c = 0; c < CHAINS; c++) chains[c] = chains[c] * factor + factor; \
      for (int c = 1; c < CHAINS; c++) chains[0] += chains[c];                    \
      sink = chains[0][0];                                                        \
    }                                                                             \
    return 2. * ROUNDS * CHAINS * omp_get_max_threads() * VECTOR_BYTES / sizeof(Scalar); \
  }

ARITHMETIC(singles, Singles, float)
ARITHMETIC(doubles, Doubles, double)
