// Answers the scratch pass's questions about a call's arrays, and adds a step to the signature for each answer.
import { ELEMENTS, nameOfKey } from '../heap/keys.ts';
import type { Field } from '../heap/schema.ts';
import type { Value } from '../ir/nodes.ts';
import type { Read, Signature, Step } from '../ir/signature.ts';
import { arrayName } from '../ir/values.ts';
import type { Call } from '../lower/lower.ts';
import type { Holder, HostArrays, Overlap } from '../passes/scratch/host.ts';
import type { AnyFunction, SourceReader } from '../source/reader.ts';

/** For each of the others that shares bytes with the array: its position, start and end. As text, to be compared. */
function overlapsAsText(array: unknown, ...others: unknown[]): string {
  if (!ArrayBuffer.isView(array)) return '[]';
  const { buffer, byteOffset, byteLength } = array;
  const found: number[][] = [];
  others.forEach((other, position) => {
    if (!ArrayBuffer.isView(other) || other.buffer !== buffer) return;
    const start = other.byteOffset - byteOffset;
    if (start < byteLength && start + other.byteLength > 0) found.push([position, start, start + other.byteLength]);
  });
  return JSON.stringify(found);
}

interface Row {
  /** The step that reads its object, or the one that leads to it. */
  readonly root: number;
  readonly name: string;
}

export class CallArrays implements HostArrays {
  readonly #steps: Step[];
  /** The step of each input. */
  readonly #slots = new Map<number | undefined, number>();
  readonly #actuals = new Map<number, unknown>();
  readonly #holders = new Map<number, Holder>();
  readonly #answers = new Map<string, unknown>();

  constructor(
    readonly reader: SourceReader,
    readonly call: Call,
    readonly original: Signature,
  ) {
    this.#steps = [...original.steps];
    original.steps.forEach(({ slot }, step) => this.#slots.set(slot, step));
  }

  get signature(): Signature {
    return { ...this.original, steps: this.#steps };
  }

  isCaptured(array: Value): boolean {
    const step = this.#stepOf(array);
    if (step === undefined) return false;
    return (this.#rowsOf(step)?.map(({ root }) => root) ?? [step]).some((each) => this.#isCaptured(each));
  }

  isColumn(array: Value): boolean {
    return this.#rowsOf(this.#stepOf(array)!) !== undefined;
  }

  holdsElements(array: Value): boolean {
    const step = this.#stepOf(array);
    if (step === undefined) return false;
    const { expect } = this.#steps[step];
    if (expect.kind !== 'column') return true;
    const schemas = this.#steps.flatMap((other) => (other.expect.kind === 'image' ? [other.expect.schema] : []));
    const isElements = ({ key, columns }: Field): boolean => key === ELEMENTS && columns.includes(expect.column);
    return schemas.some(({ bytes, fields }) => expect.column === bytes || fields.some(isElements));
  }

  holderOf(array: Value, index: number): Holder | undefined {
    const own = this.#stepOf(array)!;
    const rows = this.#rowsOf(own);
    const step = rows ? rows[index]?.root : own;
    if (step === undefined || !this.#isCaptured(step)) return undefined;
    if (!this.#holders.has(step)) this.#holders.set(step, { isInPackage: this.#isInPackage(step) });
    return this.#holders.get(step);
  }

  nameOf(array: Value, index: number): string {
    return this.#rowsOf(this.#stepOf(array)!)?.[index].name ?? `${arrayName(array)}[${index}]`;
  }

  bytesOf(array: Value, most: number): number | undefined {
    return this.#ask(`bytes up to ${most}`, [array], (actual) => {
      const bytes = Array.isArray(actual) ? 8 * actual.length : ArrayBuffer.isView(actual) ? actual.byteLength : NaN;
      return bytes <= most ? bytes : undefined;
    });
  }

  overlapsOf(array: Value, others: readonly Value[]): Overlap[] {
    if (this.isColumn(array)) return [];
    const inputs = others.filter((other) => this.#stepOf(other) !== undefined && !this.isColumn(other));
    const found = JSON.parse(this.#ask('overlaps', [array, ...inputs], overlapsAsText)) as number[][];
    return found.map(([position, start, end]) => ({ array: inputs[position], start, end }));
  }

  #stepOf(array: Value): number | undefined {
    return array.kind === 'input' ? this.#slots.get(array.slot) : undefined;
  }

  /** For a column of the heap, its first rows: those of the objects that the kernel reaches by name. */
  #rowsOf(step: number): Row[] | undefined {
    const { expect, read } = this.#steps[step];
    if (expect.kind !== 'column' || read.kind !== 'computed') return undefined;
    const image = this.#steps[read.of[0]];
    if (expect.isResident || image.expect.kind !== 'image' || image.read.kind !== 'computed') return [];
    const { roots, fields } = image.expect.schema;
    const rootSteps = image.read.of.slice(image.read.of.length - roots.length);
    const rowsIn = (field: Field | undefined): Row[] => {
      if (field?.owner.kind !== 'record') return [];
      const { owner, key } = field;
      const own = rootSteps
        .filter((_, at) => roots[at] === owner)
        .map((root) => ({ root, name: this.#steps[root].name }));
      const objects = own.length === 0 && owner.parent?.isAligned ? rowsIn(owner.parent) : own;
      return objects.map(({ root, name }) => ({ root, name: `${name}.${nameOfKey(key)}` }));
    };
    return rowsIn(fields.find(({ columns }) => columns.includes(expect.column)));
  }

  #isInPackage(step: number): boolean {
    const { read } = this.#steps[step];
    if (read.kind !== 'capture') return read.kind === 'property' && this.#isInPackage(read.of);
    const { expect } = this.#steps[read.of];
    if (expect.kind !== 'closure' || !expect.code.binding(read.name).topLevel) return false;
    return /[\\/]node_modules[\\/]/.test(expect.code.locate(expect.code.node.start).file);
  }

  #isCaptured(step: number): boolean {
    const { read } = this.#steps[step];
    if (read.kind === 'property') return this.#isCaptured(read.of);
    if (read.kind === 'computed') return read.of.every((each) => this.#isCaptured(each));
    return read.kind !== 'argument' && read.kind !== 'receiver';
  }

  #ask<T>(key: string, arrays: readonly Value[], compute: (...actuals: unknown[]) => T): T {
    const of = arrays.map((array) => this.#stepOf(array)!);
    const question = `${key} ${of.join()}`;
    if (!this.#answers.has(question)) {
      const read: Read = { kind: 'computed', key, of, compute };
      const value = this.#perform(read);
      this.#answers.set(question, value);
      this.#steps.push({ read, expect: { kind: 'identical', value }, slot: undefined, name: arrayName(arrays[0]) });
    }
    return this.#answers.get(question) as T;
  }

  #actual(step: number): unknown {
    if (!this.#actuals.has(step)) this.#actuals.set(step, this.#perform(this.#steps[step].read));
    return this.#actuals.get(step);
  }

  #perform(read: Read): unknown {
    const { fn, receiver, args } = this.call;
    switch (read.kind) {
      case 'argument':
        return args[read.index];
      case 'argumentCount':
        return args.length;
      case 'receiver':
        return receiver;
      case 'function':
        return fn;
      case 'globals':
        return globalThis;
      case 'property':
        return (this.#actual(read.of) as Record<PropertyKey, unknown>)[read.key];
      case 'capture': {
        const facts = this.reader.read(this.#actual(read.of) as AnyFunction);
        const scopes = facts.kind === 'closure' ? facts.scopes : [];
        return scopes.find((scope) => Object.hasOwn(scope, read.name))?.[read.name];
      }
      case 'computed':
        return read.compute(...(read.of.map((step) => this.#actual(step)) as never[]));
    }
  }
}
