// What the plain and the tuned kernels share.
#pragma once
#include "harness.cuh"

#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)

static __device__ void attract(float4 me, float4 other, float4 &sum) {
  float dx = other.x - me.x, dy = other.y - me.y, dz = other.z - me.z;
  float inverse = 1 / sqrtf(dx * dx + dy * dy + dz * dz + 1e-3f);
  float pull = other.w * inverse * inverse * inverse;
  sum.x += pull * dx, sum.y += pull * dy, sum.z += pull * dz;
}
