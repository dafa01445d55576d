// What the device can do at best, measured with native loops that do nothing else.

import type { Device } from 'derecho';
import type { LibraryHandle } from 'koffi';
import { medianTimes } from './measure.ts';
import { buildC } from './peers/c.ts';
import { buildCuda } from './peers/cuda.ts';
import type { Limits } from './results.ts';

export function buildLimits({ type }: Device): Promise<LibraryHandle> {
  return type === 'gpu' ? buildCuda('cuda/limits.cu') : buildC('c/limits.c', '-fopenmp');
}

export async function measureLimits(library: LibraryHandle, { type }: Device): Promise<Limits> {
  const finish: () => string | null = library.func('const char *finish()');

  function wait(): void {
    const failure = finish();
    if (failure !== null) throw new Error(failure);
  }

  async function perSecond(name: string): Promise<number> {
    const call: () => number = library.func(`double ${name}()`);
    const [ms] = await medianTimes([{ call, wait }]);
    return (1000 * call()) / ms;
  }

  library.func('void prepare()')();
  const limits = {
    bytes: Math.max(await perSecond('readMemory'), await perSecond('updateMemory')),
    f32: await perSecond('singles'),
    f64: await perSecond('doubles'),
    ...(type === 'gpu' && {
      bus: {
        upload: await perSecond('busUp'),
        download: await perSecond('busDown'),
        'upload beside a download': await perSecond('busBoth'),
      },
    }),
  };
  library.func('void dismiss()')();
  return limits;
}

export function highest(a: Limits, b: Limits): Limits {
  return { ...a, bytes: Math.max(a.bytes, b.bytes), f32: Math.max(a.f32, b.f32), f64: Math.max(a.f64, b.f64) };
}
