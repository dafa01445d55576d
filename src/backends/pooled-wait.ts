/**
 * Lets any number of callers wait on a queue with one of Node's few pool threads. A wait that is under way
 * may not cover work queued since it began, so those who come meanwhile share the next one.
 */
export function pooledWait(wait: () => Promise<void>): () => Promise<void> {
  let current: Promise<void> | undefined;
  let next: Promise<void> | undefined;

  function start(): Promise<void> {
    next = undefined;
    current = wait().finally(() => {
      current = undefined;
    });
    return current;
  }

  return () => next ?? (current ? (next = current.then(start, start)) : start());
}
