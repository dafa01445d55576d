// What the host does with an image once a kernel has run on it.
import { memoize } from '../support/memoize.ts';
import type { Image } from './image.ts';
import { Restorer } from './restore.ts';

/** One for each image, so that an object that the kernel has made is built once. */
export const restorerOf: (image: Image) => Restorer = memoize((image) => new Restorer(image));

/** Reads a value of a result, an error or a message from the call's image. */
export function readFrom<T>(image: Image, read: (restorer: Restorer) => T): T | undefined {
  if (image.isTrial) return undefined;
  image.residence?.fetch();
  return read(restorerOf(image));
}

export function printLog(image: Image, inputs: readonly unknown[]): void {
  const { log, messages } = image.schema;
  if (messages.length === 0 || image.isTrial) return;
  const [words, used] = [image.dataOf(log), image.usedRows(log.table)];
  // In a full log, the message that did not fit has left a gap at the end.
  const end = used < words.length ? used : used - Math.max(...messages.map(({ operands }) => operands));
  for (let at = 0; at < end;) {
    const { operands, print } = messages[words[at++]];
    print(words.subarray(at, (at += operands)), inputs);
  }
}
