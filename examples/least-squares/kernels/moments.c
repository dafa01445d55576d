// A processor reads neighbouring elements fastest, so a group's first item takes one stretch of them alone.
void moments(const float *x, const float *y, float *shares, float meanX, float meanY, int n, float *unused) {
  if (get_local_id(0) != 0) return;
  size_t group = get_group_id(0), groups = get_num_groups(0);
  double xx = 0, xy = 0;
  for (size_t i = n * group / groups; i < n * (group + 1) / groups; i++) {
    double dx = x[i] - meanX;
    xx += dx * dx;
    xy += dx * (y[i] - meanY);
  }
  shares[group] = xx;
  shares[groups + group] = xy;
}
