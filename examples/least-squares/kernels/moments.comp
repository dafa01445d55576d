#version 450
layout(local_size_x_id = 0) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) readonly buffer Y { float y[]; };
layout(binding = 2) writeonly buffer Shares { float shares[]; };
layout(push_constant) uniform Scalars { float meanX; float meanY; int n; };
layout(constant_id = 1) const uint SUMS = 1;
shared float sums[SUMS];

void main() {
  uint own = gl_LocalInvocationID.x, size = gl_WorkGroupSize.x;
  float xx = 0, xy = 0;
  for (uint i = gl_GlobalInvocationID.x; i < n; i += gl_NumWorkGroups.x * size) {
    float dx = x[i] - meanX;
    xx += dx * dx;
    xy += dx * (y[i] - meanY);
  }
  sums[own] = xx;
  sums[size + own] = xy;
  for (uint step = size / 2; step > 0; step /= 2) {
    barrier();
    if (own < step) {
      sums[own] += sums[own + step];
      sums[size + own] += sums[size + own + step];
    }
  }
  if (own == 0) {
    shares[gl_WorkGroupID.x] = sums[0];
    shares[gl_NumWorkGroups.x + gl_WorkGroupID.x] = sums[size];
  }
}
