// A signature's kinds and inputs, as the steps that test a call's arguments and collect what the program takes.
import {
  ARRAY_KINDS,
  type ArgumentKind,
  isArgumentKind,
  isArrayKind,
  KIND_NAMES,
  type ScalarKind,
} from '../api/kinds.ts';
import type { Expectation, Read, Signature, Step } from '../ir/signature.ts';
import type { Type } from '../ir/types.ts';
import { unusualPrototype } from '../lower/arrays/views.ts';
import type { ArrayUse } from '../runtime/array-uses.ts';
import { ACCESSES, keysOf } from './format.ts';
import { readConstant, readElements, readLiteral } from './literals.ts';
import type { Part } from './part.ts';

const SCALARS: Readonly<Record<ScalarKind, readonly [Type, Expectation]>> = {
  integer: ['int', { kind: 'whole' }],
  number: ['f64', { kind: 'number' }],
  boolean: ['bool', { kind: 'boolean' }],
  u64: ['big', { kind: 'bigint', min: 0n, max: 2n ** 64n - 1n }],
};

function readKind(part: Part): ArgumentKind {
  if (typeof part.json === 'string') return part.oneOf(KIND_NAMES);
  const kind = { value: readLiteral(part.field('value')) };
  return isArgumentKind(kind) ? kind : part.field('value').reject('a number, a boolean or a string');
}

function expectationOf(kind: ArgumentKind): Expectation {
  if (typeof kind === 'object') return { kind: 'identical', value: kind.value };
  return isArrayKind(kind) ? { kind: 'typedArray', type: ARRAY_KINDS[kind], unlike: [] } : SCALARS[kind][1];
}

/** A step that only tests, and whose error tells more than a wrong kind would. */
function guard(of: readonly number[], test: (...values: never[]) => void): Step {
  const read: Read = { kind: 'computed', key: 'guard', of, compute: test };
  return { read, expect: { kind: 'identical', value: undefined }, slot: undefined, name: 'guard' };
}

export class BundledInputs {
  readonly kinds: readonly ArgumentKind[];
  readonly types: readonly Type[];
  readonly arrayUses: ArrayUse[] = [];
  readonly signature: Signature;
  /** The first are the arguments. */
  readonly #steps: Step[];
  readonly #guards: Step[] = [];

  constructor(
    readonly kernelName: string,
    part: Part,
    readonly blobs: readonly Part[],
  ) {
    this.kinds = part.field('kinds').items().map(readKind);
    const steps = (this.#steps = this.kinds.map((kind, index): Step => ({
      read: { kind: 'argument', index },
      expect: expectationOf(kind),
      slot: undefined,
      name: `argument ${index + 1}`,
    })));
    const count: Expectation = { kind: 'identical', value: this.kinds.length };
    steps.push({ read: { kind: 'argumentCount' }, expect: count, slot: undefined, name: 'the number of arguments' });
    this.types = part
      .field('inputs')
      .items()
      .map((input, slot) => this.#input(input, slot));
    if (part.field('distinct').flag()) this.#requireDistinctArrays();
    this.signature = { steps: [...steps, ...this.#guards], inputCount: this.types.length };
  }

  #input(part: Part, slot: number): Type {
    if (part.field('argument').isPresent) return this.#argument(part, slot);
    const length = part.field('length');
    if (length.isPresent) {
      if (!isArrayKind(length.pick(this.kinds))) length.reject('the position of an array');
      const read: Read = { kind: 'property', of: length.count(), key: 'length' };
      this.#steps.push({ read, expect: { kind: 'whole' }, slot, name: 'length' });
      return 'int';
    }
    if (part.field('table').isPresent) {
      const type = ARRAY_KINDS[part.field('kind').oneOf(keysOf(ARRAY_KINDS))];
      this.#frozen(readElements(part.field('table').pick(this.blobs), type), slot);
      this.#use(part, slot, true);
      return 'array';
    }
    const { type, value } = readConstant(part.field('constant'));
    this.#frozen(value, slot);
    return type;
  }

  #argument(part: Part, slot: number): Type {
    const position = part.field('argument');
    const [kind, index] = [position.pick(this.kinds), position.count()];
    if (typeof kind === 'object' || this.#steps[index].slot !== undefined)
      return position.reject('the position of an argument that is no constant, nor another input');
    this.#steps[index].slot = slot;
    if (!isArrayKind(kind)) return SCALARS[kind][0];
    const name = this.#use(part, slot, false);
    this.#steps[index] = { ...this.#steps[index], name };
    if (part.field('standard').flag()) this.#requireStandardClass(index, name, ARRAY_KINDS[kind]);
    return 'array';
  }

  #frozen(value: unknown, slot: number): void {
    const read: Read = { kind: 'computed', key: 'frozen', of: [], compute: () => value };
    this.#steps.push({ read, expect: { kind: 'identical', value }, slot, name: 'constant' });
  }

  /** Returns the array's name. */
  #use(part: Part, slot: number, isCaptured: boolean): string {
    const [name, access] = [part.field('name').text(), part.field('access').oneOf(ACCESSES)];
    this.arrayUses.push({
      slot,
      name,
      isPlain: false,
      isCaptured,
      isAccessed: access !== 'none',
      isWritten: access === 'write' || access === 'update',
      isReadFirst: access === 'read' || access === 'update',
    });
    return name;
  }

  #requireStandardClass(step: number, name: string, type: string): void {
    const message = `\`${this.kernelName}\` was built for a plain ${type} as \`${name}\`, and a subclass has other methods. Pass new ${type}(x.buffer, x.byteOffset, x.length).`;
    this.#guards.push(
      guard([step], (array: object) => {
        if (unusualPrototype(array)) throw new TypeError(message);
      }),
    );
  }

  #requireDistinctArrays(): void {
    const message = `\`${this.kernelName}\` compares arrays, and was built for different ones. It cannot take one array twice.`;
    const steps = this.arrayUses.map((use) => this.#steps.findIndex(({ slot }) => slot === use.slot));
    this.#guards.push(
      guard(steps, (...arrays: object[]) => {
        if (new Set(arrays).size < arrays.length) throw new TypeError(message);
      }),
    );
  }
}
