__kernel void moments(__global const float *x, __global const float *y, __global float *shares, float meanX, float meanY,
                      int n, __local float *sums) {
  uint own = get_local_id(0), size = get_local_size(0);
  float xx = 0, xy = 0;
  for (uint i = get_global_id(0); i < n; i += get_global_size(0)) {
    float dx = x[i] - meanX;
    xx += dx * dx;
    xy += dx * (y[i] - meanY);
  }
  sums[own] = xx;
  sums[size + own] = xy;
  for (uint step = size / 2; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own < step) {
      sums[own] += sums[own + step];
      sums[size + own] += sums[size + own + step];
    }
  }
  if (own == 0) {
    shares[get_group_id(0)] = sums[0];
    shares[get_num_groups(0) + get_group_id(0)] = sums[size];
  }
}
