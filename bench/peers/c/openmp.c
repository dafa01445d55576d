// Each workload's loop, translated directly, with its outer loop spread over the cores.
#include <math.h>

typedef const float *restrict In;
typedef float *restrict Out;

void saxpy(float a, In x, Out y, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) y[i] += a * x[i];
}

// The totals of dot and sum are doubles: millions of terms added in turn to a float give a wrong answer.
float dot(In x, In y, int n) {
  double total = 0;
#pragma omp parallel for reduction(+ : total)
  for (int i = 0; i < n; i++) total += x[i] * y[i];
  return total;
}

float sum(In x, int n) {
  double total = 0;
#pragma omp parallel for reduction(+ : total)
  for (int i = 0; i < n; i++) total += x[i];
  return total;
}

void histogram(const unsigned char *restrict bytes, int *restrict bins, int n) {
  for (int bin = 0; bin < 256; bin++) bins[bin] = 0;
#pragma omp parallel for reduction(+ : bins[:256])
  for (int i = 0; i < n; i++) bins[bytes[i]]++;
}

void matvec(In a, In x, Out y, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int j = 0; j < n; j++) sum += a[i * n + j] * x[j];
    y[i] = sum;
  }
}

void softmax(In a, Out out, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    float largest = -INFINITY, sum = 0;
    for (int j = 0; j < n; j++) largest = a[i * n + j] > largest ? a[i * n + j] : largest;
    for (int j = 0; j < n; j++) sum += expf(a[i * n + j] - largest);
    for (int j = 0; j < n; j++) out[i * n + j] = expf(a[i * n + j] - largest) / sum;
  }
}

void transpose(In a, Out out, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) out[j * n + i] = a[i * n + j];
}

void jacobi(In a, Out out, int n) {
#pragma omp parallel for
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++) {
      int k = i * n + j;
      out[k] = .2f * (a[k] + a[k - 1] + a[k + 1] + a[k - n] + a[k + n]);
    }
}

void convolve(In a, In weights, Out out, int n) {
#pragma omp parallel for
  for (int i = 2; i < n - 2; i++)
    for (int j = 2; j < n - 2; j++) {
      float sum = 0;
      for (int u = 0; u < 5; u++)
        for (int v = 0; v < 5; v++) sum += weights[u * 5 + v] * a[(i + u - 2) * n + j + v - 2];
      out[i * n + j] = sum;
    }
}

static float normalCdf(float x) {
  float t = 1 / (1 + .2316419f * fabsf(x));
  float series = t * (.31938153f + t * (-.356563782f + t * (1.781477937f + t * (-1.821255978f + t * 1.330274429f))));
  float tail = .39894228f * expf(-.5f * x * x) * series;
  return x > 0 ? 1 - tail : tail;
}

void blackscholes(In random, Out call, Out put, float rate, float sigma, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    float u = random[i], spot = 10 + 90 * u, strike = 100 - 60 * u, years = 1 + 9 * u;
    float spread = sigma * sqrtf(years), discounted = strike * expf(-rate * years);
    float d1 = (logf(spot / strike) + (rate + .5f * sigma * sigma) * years) / spread;
    float n1 = normalCdf(d1), n2 = normalCdf(d1 - spread);
    call[i] = spot * n1 - discounted * n2;
    put[i] = discounted * (1 - n2) - spot * (1 - n1);
  }
}

void mandelbrot(Out out, int n) {
  // Rows differ a hundredfold in cost, so equal shares would leave most cores idle.
#pragma omp parallel for schedule(dynamic)
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) {
      float cr = -2 + 3.f * x / n, ci = -1.5f + 3.f * y / n, zr = 0, zi = 0;
      int steps = 0;
      for (; steps < 1000 && zr * zr + zi * zi <= 4; steps++) {
        float next = zr * zr - zi * zi + cr;
        zi = 2 * zr * zi + ci;
        zr = next;
      }
      out[y * n + x] = steps;
    }
}

void dft(In re, In im, Out outRe, Out outIm, int n) {
  float step = 6.2831853f / n;
#pragma omp parallel for
  for (int k = 0; k < n; k++) {
    float sumRe = 0, sumIm = 0;
    for (int t = 0; t < n; t++) {
      float angle = step * (t * k % n), sine = sinf(angle), cosine = cosf(angle);
      sumRe += re[t] * cosine + im[t] * sine;
      sumIm += im[t] * cosine - re[t] * sine;
    }
    outRe[k] = sumRe, outIm[k] = sumIm;
  }
}

void nbody(In bodies, Out out, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    float ax = 0, ay = 0, az = 0;
    for (int j = 0; j < n; j++) {
      float dx = bodies[4 * j] - bodies[4 * i];
      float dy = bodies[4 * j + 1] - bodies[4 * i + 1];
      float dz = bodies[4 * j + 2] - bodies[4 * i + 2];
      float inverse = 1 / sqrtf(dx * dx + dy * dy + dz * dz + 1e-3f);
      float pull = bodies[4 * j + 3] * inverse * inverse * inverse;
      ax += pull * dx, ay += pull * dy, az += pull * dz;
    }
    out[4 * i] = ax, out[4 * i + 1] = ay, out[4 * i + 2] = az, out[4 * i + 3] = 0;
  }
}

void matmul(In a, In b, Out c, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

void spmv(const int *restrict rowStart, const int *restrict columns, In values, In x, Out y, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int k = rowStart[i]; k < rowStart[i + 1]; k++) sum += values[k] * x[columns[k]];
    y[i] = sum;
  }
}
