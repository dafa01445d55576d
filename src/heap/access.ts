// Reading and writing one field of the host's objects. The code is generated for each field, because V8 makes a
// property access fast only where it always sees the same name.
import { GeneratedCode } from '../support/generated-code.ts';
import { memoize } from '../support/memoize.ts';
import { IDENTITY, isPrivate, KEYS, nameOfKey } from './keys.ts';
import { type Field, NumberKind } from './schema.ts';

/** What reading gives for a field that is not there. */
export const MISSING: unique symbol = Symbol('missing');

type Numbers = { [row: number]: number };

export interface Access {
  read(object: object): unknown;
  write(object: object, value: unknown): void;
  /** By `NumberKind`. Each copies until it meets anything but a number of that kind, and gives the row where it has stopped. */
  readonly gather: readonly ((objects: readonly object[], row: number, end: number, numbers: Numbers) => number)[];
  /** Assigns the numbers that differ from what was sent. */
  scatter(objects: readonly object[], row: number, end: number, numbers: Numbers, isRounded: boolean): void;
}

const identities = new WeakMap<object, number>();
let lastIdentity = 0;

export function identityOf(object: object): number {
  if (!identities.has(object)) identities.set(object, (lastIdentity = (lastIdentity + 1) | 0));
  return identities.get(object)!;
}

const TESTS: Readonly<Record<NumberKind, string>> = {
  [NumberKind.int32]: 'Object.is(value | 0, value)',
  [NumberKind.int]: 'Math.trunc(value) === value',
  [NumberKind.real]: 'true',
};

/** An expression for the field of `object`, a statement that gives it `value`, and a test of whether `value` is its own. */
function spell(code: GeneratedCode, { key, owner }: Field): [get: string, set: string, isOwn: string] {
  if (key === KEYS) return ['JSON.stringify(Object.keys(object))', '', 'true'];
  if (key === IDENTITY) return [`${code.constant(identityOf)}(object)`, '', 'true'];
  const prototype = owner.prototype ?? {};
  if (isPrivate(key)) {
    const found = owner.schema.reader.privateField(prototype, nameOfKey(key));
    if (!found) return ['undefined', '', 'false'];
    return [`${code.constant(found.get)}(object)`, `${code.constant(found.set)}(object, value)`, 'true'];
  }
  const name = typeof key === 'string' ? JSON.stringify(key) : code.constant(key);
  if (key in prototype) {
    const isOwn = `Object.hasOwn(object, ${name})`;
    return [`(${isOwn} ? object[${name}] : undefined)`, `object[${name}] = value`, isOwn];
  }
  const isMethod = `typeof value === 'function' && value === ${code.constant(prototype)}[${name}]`;
  const isOwn = `value === undefined ? Object.hasOwn(object, ${name}) : !(${isMethod})`;
  return [`object[${name}]`, `object[${name}] = value`, isOwn];
}

function generate(field: Field): Access {
  const code = new GeneratedCode();
  const [get, set, isOwn] = spell(code, field);
  const gather = Object.values(TESTS).map(
    (test) => `(objects, row, end, numbers) => {
      for (; row < end; row++) {
        const object = objects[row], value = ${get};
        if (typeof value !== 'number' || !(${test})) break;
        numbers[row] = value;
      }
      return row;
    }`,
  );
  code.line(`return {
    read(object) { const value = ${get}; return (${isOwn}) ? value : ${code.constant(MISSING)}; },
    write(object, value) { ${set}; },
    gather: [${gather.join(', ')}],
    scatter(objects, row, end, numbers, isRounded) {
      for (; row < end; row++) {
        const object = objects[row], value = numbers[row], before = ${get};
        if (!Object.is(isRounded ? Math.fround(before) : before, value)) { ${set}; }
      }
    },
  };`);
  return code.build<() => Access>('function ()')();
}

export const accessTo: (field: Field) => Access = memoize(generate);
