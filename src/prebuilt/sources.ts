// Where a prebuilt kernel's code comes from. Nothing is read, and no function called, until a device needs it.
import { types } from 'node:util';
import { BACKENDS } from '../backends/backend.ts';
import type { BackendName } from '../backends/driver.ts';
import { CompileError } from '../errors.ts';
import { brief } from '../support/messages.ts';
import { readLocated } from './locate.ts';

interface Content {
  readonly bytes: Buffer;
  readonly origin: string;
}

const FORMS = 'a URL, a path, bytes, or { text }';
const UTF16_MARKS = ['fffe', 'feff'];

function textOf(text: string | (() => string), backend: string): Content {
  const source: unknown = typeof text === 'string' ? text : text();
  if (typeof source !== 'string')
    throw new TypeError(`The function in code.${backend}.text must return a string, not ${brief(source)}.`);
  return { bytes: Buffer.from(source), origin: `the ${backend} text` };
}

function readerOf(source: unknown, backend: string, caller: string | undefined): () => Content {
  if (typeof source === 'string' && /[\n{;]/.test(source) && !source.startsWith('file:'))
    throw new TypeError(`A string in code.${backend} names a file. Give source as { text: '...' }.`);
  if (typeof source === 'string' || source instanceof URL) {
    return () => {
      const { path, bytes } = readLocated(source, caller);
      return { bytes, origin: path };
    };
  }
  if (ArrayBuffer.isView(source) || types.isAnyArrayBuffer(source)) {
    const view = ArrayBuffer.isView(source) ? source : new DataView(source);
    const bytes = Buffer.from(new Uint8Array(view.buffer, view.byteOffset, view.byteLength));
    return () => ({ bytes, origin: `the ${backend} bytes` });
  }
  const { text } = Object(source) as { text?: string | (() => string) };
  if (typeof text === 'string' || typeof text === 'function') return () => textOf(text, backend);
  throw new TypeError(`code.${backend} must be ${FORMS}, not ${brief(source)}.`);
}

export class Sources {
  readonly #readers = new Map<BackendName, () => Content>();
  readonly #contents = new Map<BackendName, Content>();

  /** Paths are taken from the file `caller`. */
  constructor(code: unknown, caller: string | undefined) {
    const names = BACKENDS.map(({ name }) => name);
    const given = typeof code === 'object' && code ? Object.entries(code).filter(([, each]) => each !== undefined) : [];
    if (given.length === 0)
      throw new TypeError(`\`code\` is an object that has ${FORMS} for at least one of ${names.join(', ')}.`);
    for (const [backend, source] of given as [BackendName, unknown][]) {
      if (!names.includes(backend))
        throw new TypeError(`\`code\` names '${backend}', which is no back end. Those are: ${names.join(', ')}.`);
      this.#readers.set(backend, readerOf(source, backend, caller));
    }
  }

  get backends(): BackendName[] {
    return [...this.#readers.keys()];
  }

  read(backend: BackendName): Content {
    const content = this.#contents.get(backend) ?? this.#readers.get(backend)!();
    this.#contents.set(backend, content);
    if (content.bytes.length === 0) throw new CompileError(`There is no code in ${content.origin}: it is empty.`);
    if (UTF16_MARKS.includes(content.bytes.toString('hex', 0, 2)))
      throw new CompileError(`The code in ${content.origin} is UTF-16. Save it as UTF-8.`);
    return content;
  }
}
