import { runNow, submit } from '../runtime/jobs.ts';
import { type Profile, profileOf } from '../runtime/profile.ts';
import { Profiler } from '../runtime/profiler.ts';

export interface Profiled<Value> {
  readonly value: Value;
  readonly profile: Profile;
}

function finishNow(profiler: Profiler): void {
  profiler.closeScope();
  for (const queue of profiler.queues) queue.drain();
  runNow(profiler.finish());
}

async function finishAfter<Value>(pending: Promise<Value>, profiler: Profiler): Promise<Profiled<Value>> {
  const value = await pending.finally(() => {
    profiler.closeScope();
    return submit([...profiler.queues], profiler.finish());
  });
  return { value, profile: profileOf(profiler) };
}

/** Runs `work`, and tells where the time of its kernel calls and plans went. It waits for those that only enqueue. */
export function profile<Value>(work: () => Promise<Value>): Promise<Profiled<Value>>;
export function profile<Value>(work: () => Value): Profiled<Value>;
export function profile(work: () => unknown): Profiled<unknown> | Promise<Profiled<unknown>> {
  if (typeof work !== 'function') throw new TypeError('profile takes a function, such as () => k(x, y).');
  const profiler = new Profiler();
  let value: unknown;
  try {
    value = profiler.openScope(work);
  } finally {
    if (!(value instanceof Promise)) finishNow(profiler);
  }
  return value instanceof Promise ? finishAfter(value, profiler) : { value, profile: profileOf(profiler) };
}
