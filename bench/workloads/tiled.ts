import { groups, threads } from 'derecho';
import { workload } from '../workload.ts';
import { matrixProduct } from './matmul.ts';

/**
 * A group makes a block of 128 × 128 from tiles that are 8 deep, and each of its 16 × 16 threads sums 8 × 8 elements
 * that lie 16 apart. `n` is a multiple of 128. peers/cuda/plain.cu has the same lines.
 */
function tiledMatmul(a: Float32Array, b: Float32Array, c: Float32Array, n: number): void {
  for (const blockRow of groups(n / 128))
    for (const blockColumn of groups(n / 128)) {
      const tileA = new Float32Array(128 * 8);
      const tileB = new Float32Array(8 * 128);
      const sums = new Float32Array(256 * 64);
      for (let first = 0; first < n; first += 8) {
        for (const t of threads(256))
          for (let part = 0; part < 4; part++) {
            const at = part * 256 + t;
            tileA[at] = a[(blockRow * 128 + (at >> 3)) * n + first + (at & 7)];
            tileB[at] = b[(first + (at >> 7)) * n + blockColumn * 128 + (at & 127)];
          }
        for (const t of threads(256))
          for (let k = 0; k < 8; k++)
            for (let i = 0; i < 8; i++)
              for (let j = 0; j < 8; j++)
                sums[t * 64 + i * 8 + j] += tileA[(i * 16 + (t >> 4)) * 8 + k] * tileB[k * 128 + j * 16 + (t & 15)];
      }
      for (const t of threads(256))
        for (let i = 0; i < 8; i++)
          for (let j = 0; j < 8; j++)
            c[(blockRow * 128 + i * 16 + (t >> 4)) * n + blockColumn * 128 + j * 16 + (t & 15)] =
              sums[t * 64 + i * 8 + j];
    }
}

export default workload({ ...matrixProduct, name: 'tiled', loop: tiledMatmul });
