// Runs one function as a kernel and as plain JavaScript, compares the results, and prints the speed-up.
import { device as findDevice, kernel } from 'derecho';
import { fail, meanwhile, orFail, print } from './command.js';

const show = (ms) => `${ms.toLocaleString('en', { maximumSignificantDigits: 3 })} ms`;

function time(fn, args) {
  const start = performance.now();
  const result = fn(...args);
  return { result, ms: performance.now() - start };
}

/**
 * Returns the array that `kernel(fn, options)(...whole)` does. Where plain JavaScript would take minutes over that,
 * it gets the arguments `part`, which ask for the fraction `share` of the work, and its time is scaled up.
 */
export function race(fn, { whole, part = whole, share = 1, tolerance, ...options }) {
  const target = orFail(() => findDevice(options.device));
  print('Device', `${target.id} (${target.name})`);
  const compiled = kernel(fn, { ...options, device: target });
  const first = orFail(() =>
    meanwhile('First call', 'compiling, which takes some seconds...', () => time(compiled, part)),
  );
  print('First call', `${show(first.ms)}, compiling included`);
  let fast = orFail(() => meanwhile('Derecho', 'running...', () => time(compiled, whole)));
  // What happens only once, such as a GPU's waking up, would weigh on a short call.
  if (fast.ms < 500) fast = time(compiled, whole);
  print('Derecho', `${show(fast.ms)}, copies included`);

  const plain = meanwhile('JavaScript', 'running...', () => {
    // V8 gets a first call to compile in, too.
    fn(...part);
    return time(fn, part);
  });
  const scaling = share < 1 ? `, scaled up from ${Number((100 * share).toPrecision(2))}% of the work` : '';
  print('JavaScript', `${show(plain.ms / share)}${scaling}`);

  const difference = plain.result.reduce((most, value, i) => Math.max(most, Math.abs(first.result[i] - value)), 0);
  if (!(difference <= tolerance))
    fail(`The result differs from plain JavaScript's by ${difference}, over ${tolerance}.`);
  const match = difference === 0 ? 'identical to' : `within ${Number(difference.toPrecision(2))} of`;
  print('Check', `${match} plain JavaScript's result${share < 1 ? ' for that part' : ''}`);
  print('Speed-up', `${share < 1 ? 'about ' : ''}${(plain.ms / share / fast.ms).toFixed(1)}×`);
  return fast.result;
}

/** For `render(width, height, ...rest)`. Plain JavaScript draws the same view, smaller. */
export function racePicture(render, device, width, height, ...rest) {
  const small = [width, height].map((side) => Math.ceil(side / Math.ceil(width / 160)));
  const share = (small[0] * small[1]) / (width * height);
  // The last place of a logarithm or a cosine may differ, and tip the rounding of a colour.
  return race(render, { device, whole: [width, height, ...rest], part: [...small, ...rest], share, tolerance: 1 });
}
