import { kernel, parallel } from 'derecho';

export const mean = kernel(
  (x) => {
    let sum = 0;
    for (const i of parallel(x.length)) sum += x[i];
    return sum / x.length;
  },
  { signatures: [['f32[]']] },
);

export const squaredError = kernel(
  (x, y, slope, intercept) => {
    let sum = 0;
    for (const i of parallel(x.length)) sum += (y[i] - (slope * x[i] + intercept)) ** 2;
    return sum;
  },
  { signatures: [['f32[]', 'f32[]', 'number', 'number']] },
);
