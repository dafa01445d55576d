// Private fields of many objects. Only code inside a class can name them, and only its constructor can
// add them to an object, so both need a call of the user's code, which is rehearsed first.
import { CompileError } from '../errors.ts';
import { memoize } from '../support/memoize.ts';
import { functionsOf, type Outcome, Rehearsal } from './private-rehearsal.ts';
import type { AnyFunction, PrivateField, SourceReader } from './reader.ts';
import { batch, withBreakpoint } from './scripts.ts';

interface UserClass {
  readonly fn: AnyFunction;
  readonly privateFields: readonly string[];
  /** Private methods and accessors count too: they brand each instance. */
  readonly hasPrivateMembers: boolean;
}

interface Construction {
  make(): object;
  stillHarmless(): boolean;
}

/** An argument that does for a number, a function, a short list or any record of these. */
const ANYTHING: unknown = new Proxy(Object.bind(undefined), {
  get(_, key) {
    if (key === Symbol.toPrimitive) return () => 1;
    return key === Symbol.iterator ? () => [ANYTHING].values() : ANYTHING;
  },
  set: () => true,
  apply: () => ANYTHING,
});

const MAILBOX = '__derechoAccessors';

/** The constructors of a prototype chain, the most derived first. */
function constructorsOf(prototype: object | null): AnyFunction[] {
  if (!prototype) return [];
  const fn: unknown = Object.getOwnPropertyDescriptor(prototype, 'constructor')?.value;
  const inherited = constructorsOf(Object.getPrototypeOf(prototype));
  return typeof fn === 'function' && fn.prototype === prototype ? [fn as AnyFunction, ...inherited] : inherited;
}

function withoutPublicProperties(object: object): object {
  for (const key of Reflect.ownKeys(object).toReversed()) {
    if (key !== 'stack' || !(object instanceof Error)) Reflect.deleteProperty(object, key);
  }
  return object;
}

function obstacleIn(outcome: Outcome, prototype: object): string | undefined {
  if (outcome.kind === 'noticed') return outcome.what;
  if (outcome.kind === 'threw') return 'throws unless it is given real arguments';
  const made = outcome.value as object;
  if (Object.getPrototypeOf(made) !== prototype) return 'returns another object';
  const isLocked = Object.values(Object.getOwnPropertyDescriptors(made)).some(({ configurable }) => !configurable);
  return isLocked || !Object.isExtensible(made) ? 'freezes the object or one of its properties' : undefined;
}

/** Calls a function, and has the debugger make the accessors in its scope as it starts. */
function accessorsFrom(fn: AnyFunction, names: readonly string[], call: () => void): PrivateField[] | undefined {
  const accessors = names.map((name) => `{ get: (o) => o.${name}, set: (o, value) => { o.${name} = value; } }`);
  const mailbox: { accessors?: PrivateField[] } = {};
  Reflect.set(globalThis, MAILBOX, mailbox);
  try {
    withBreakpoint(fn, `${MAILBOX}.accessors = [${accessors.join()}]`, call);
  } catch {
    // As rehearsed, a method that is called without an object throws.
  } finally {
    Reflect.deleteProperty(globalThis, MAILBOX);
  }
  return mailbox.accessors;
}

export class PrivateFields {
  readonly #read: SourceReader['read'];
  readonly #classesOf = memoize((prototype: object) => constructorsOf(prototype).map((fn) => this.#describe(fn)));
  readonly #accessorsOf = memoize((owner: UserClass) => batch(() => this.#findAccessors(owner)));
  readonly #describe = memoize((fn: AnyFunction) => this.#readClass(fn));
  readonly #constructions = new WeakMap<object, Construction>();

  constructor(read: SourceReader['read']) {
    this.#read = read;
  }

  field(prototype: object, name: string): PrivateField | undefined {
    const [owner, rival] = this.#classesOf(prototype).filter(({ privateFields }) => privateFields.includes(name));
    if (rival) throw ambiguousName(name);
    return owner && this.#accessorsOf(owner)[owner.privateFields.indexOf(name)];
  }

  blankInstance(prototype: object): object {
    let construction = this.#constructions.get(prototype);
    if (!construction?.stillHarmless()) {
      construction = batch(() => this.#planBlank(prototype));
      this.#constructions.set(prototype, construction);
    }
    return construction.make();
  }

  #readClass(fn: AnyFunction): UserClass {
    const facts = Function.prototype.toString.call(fn).includes('#') ? this.#read(fn) : undefined;
    const node = facts?.kind === 'closure' ? facts.code.node : undefined;
    const members = (node?.type === 'ClassExpression' ? node.body.body : []).flatMap((member) =>
      member.type !== 'StaticBlock' && !member.static && member.key.type === 'PrivateIdentifier'
        ? [{ name: `#${member.key.name}`, isField: member.type === 'PropertyDefinition' }]
        : [],
    );
    const privateFields = members.filter(({ isField }) => isField).map(({ name }) => name);
    return { fn, privateFields, hasPrivateMembers: members.length > 0 };
  }

  #findAccessors({ fn, privateFields }: UserClass): PrivateField[] {
    const classText = Function.prototype.toString.call(fn);
    for (const method of [...functionsOf(fn.prototype), ...functionsOf(fn)]) {
      if (method === fn || !classText.includes(Function.prototype.toString.call(method))) continue;
      const rehearsal = new Rehearsal(this.#read);
      const outcome = rehearsal.run(() => {
        rehearsal.twinOf(fn, fn.name);
        return rehearsal.twinOf(method, method.name)();
      });
      if (outcome.kind === 'noticed' || rehearsal.usedCaptures) continue;
      const accessors = accessorsFrom(method, privateFields, () => method());
      if (accessors) return accessors;
    }
    const construction = this.#rehearseConstruction(fn, fn);
    const accessors = typeof construction === 'object' && accessorsFrom(fn, privateFields, construction.make);
    if (accessors) return accessors;
    throw new CompileError(
      `Derecho cannot reach the private fields of \`${fn.name}\`: that needs a method which it can call without any effect.\n` +
        `Add a getter, such as \`get ${privateFields[0].slice(1)}() { return this.${privateFields[0]}; }\`, or make the fields public.`,
    );
  }

  #planBlank(prototype: object): Construction {
    const classes = this.#classesOf(prototype);
    const owner = classes.find(({ hasPrivateMembers }) => hasPrivateMembers)?.fn;
    const newTarget = classes[0]?.fn;
    if (!owner) {
      const isError = newTarget?.prototype === prototype && (newTarget === Error || Error.isPrototypeOf(newTarget));
      const make = (): object => (isError ? Reflect.construct(Error, [], newTarget) : Object.create(prototype));
      return { make, stillHarmless: () => true };
    }
    const construction = this.#rehearseConstruction(owner, newTarget);
    if (typeof construction === 'string')
      throw new CompileError(
        `An instance of \`${newTarget.name}\` that a kernel makes cannot be rebuilt on the host. Only the constructor of \`${owner.name}\` can add its private members, and it ${construction}.\n` +
          'Move that out of the constructor and the field initialisers, or make the members public.',
      );
    return {
      ...construction,
      make: () => Object.setPrototypeOf(withoutPublicProperties(construction.make()), prototype),
    };
  }

  /** A way to run a constructor unnoticed, or what it does that rules this out. */
  #rehearseConstruction(fn: AnyFunction, newTarget: AnyFunction): Construction | string {
    const length = Math.max(...constructorsOf(fn.prototype).map((link) => link.length));
    const obstacles: string[] = [];
    for (const filler of [1, ANYTHING, undefined]) {
      const args = Array.from({ length }, () => filler);
      const rehearsal = new Rehearsal(this.#read);
      const target = rehearsal.standIn(newTarget, newTarget.name);
      const outcome = rehearsal.run(() => Reflect.construct(rehearsal.standIn(fn, fn.name), args, target));
      const obstacle = obstacleIn(outcome, target.prototype);
      if (!obstacle)
        return { make: () => Reflect.construct(fn, args, newTarget), stillHarmless: () => rehearsal.stillHolds() };
      obstacles[outcome.kind === 'threw' ? 'push' : 'unshift'](obstacle);
    }
    return obstacles[0];
  }
}

export function ambiguousName(name: string): CompileError {
  return new CompileError(
    `\`${name}\` is declared by more than one of this object's classes, and Derecho cannot tell them apart.\nRename one of them.`,
  );
}
