// What every CUDA peer exports beside its workloads, for ../cuda.ts to call.
// No device is ever chosen here: the runtime adopts the thread's current context, so peers run on Derecho's card.
#pragma once
#include <cuda_runtime.h>

#define EXPORT extern "C"

using In = const float *__restrict__;
using Out = float *__restrict__;

static const char *firstFailure;

static void fail(const char *message) {
  if (!firstFailure) firstFailure = message;
}

static void check(cudaError_t status) {
  if (status != cudaSuccess) fail(cudaGetErrorString(status));
}

static void *allocate(size_t bytes) {
  void *memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  return memory;
}

EXPORT void *upload(const void *source, size_t bytes) {
  void *memory = allocate(bytes);
  check(cudaMemcpy(memory, source, bytes, cudaMemcpyHostToDevice));
  return memory;
}

EXPORT void download(void *target, const void *memory, size_t offset, size_t bytes) {
  check(cudaMemcpy(target, (const char *)memory + offset, bytes, cudaMemcpyDeviceToHost));
}

EXPORT void release(void *memory) { check(cudaFree(memory)); }

// Waits for all queued work. Returns the first failure since the last call, or null.
EXPORT const char *finish() {
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  const char *failure = firstFailure;
  firstFailure = nullptr;
  return failure;
}
