// Finds out whether some of the user's code can be run unnoticed. The rehearsal runs twins, compiled anew
// from the same text, which see everything outside through stand-ins that allow reading and nothing else.
// If the twins change nothing, then neither does the original, given the same arguments.
import type { ClassExpression } from 'acorn';
// A named import would fail to link in other runtimes, before Derecho can say that it needs Node.
import v8 from 'node:v8';
import { compileFunction, Script } from 'node:vm';
import { descriptorOf } from '../support/descriptors.ts';
import { idleCounters } from './coverage.ts';
import type { AnyFunction, FunctionFacts, SourceReader } from './reader.ts';

type Closure = Extract<FunctionFacts, { kind: 'closure' }>;

export type Outcome =
  | { readonly kind: 'returned'; readonly value: unknown }
  | { readonly kind: 'threw'; readonly error: unknown }
  /** `what` completes "it ...". */
  | { readonly kind: 'noticed'; readonly what: string };

/** Made-up arguments may keep a loop from ending. */
const TIME_LIMIT_MS = 2000;
const PARENT = '__derechoParent';

const HARMLESS_GLOBALS =
  /^(Object|Array|Number|String|Boolean|BigInt|Symbol|Math|JSON|Date|RegExp|(Weak)?(Map|Set)|\w*Error|\w+Array|ArrayBuffer|DataView|isNaN|isFinite|parseInt|parseFloat)$/;

/** Native functions that act only on what they are given. */
function harmlessNatives(): Set<unknown> {
  const { call, apply, [Symbol.hasInstance]: hasInstance } = Function.prototype;
  const globals = Object.getOwnPropertyNames(globalThis)
    .filter((name) => HARMLESS_GLOBALS.test(name))
    .map((name) => Reflect.get(globalThis, name) as object);
  const members = [...globals, Array.prototype, Object.prototype].flatMap(functionsOf);
  return new Set([call, apply, hasInstance, ...globals, ...members].filter(isNative));
}

function isNative(value: unknown): boolean {
  return typeof value === 'function' && textOf(value).endsWith('{ [native code] }');
}

function textOf(fn: unknown): string {
  return Function.prototype.toString.call(fn);
}

/** An object's own methods, getters and setters. */
export function functionsOf(holder: object): AnyFunction[] {
  return Reflect.ownKeys(holder)
    .flatMap((key) => Object.values(Object.getOwnPropertyDescriptor(holder, key)!))
    .filter((part) => typeof part === 'function');
}

/** A class without its name and static members, so that these are sought outside. */
function classText({ code }: Closure, { body, superClass }: ClassExpression): string {
  const members = body.body.map((member) => {
    if (member.type === 'StaticBlock') return '';
    if (!member.static) return code.slice(member.start, member.end);
    return member.key.type === 'PrivateIdentifier' ? `static #${member.key.name}` : '';
  });
  return `class ${superClass ? `extends ${PARENT}` : ''} {${[...new Set(members)].join(';\n')}}`;
}

function twinText(closure: Closure): string {
  const { node } = closure.code;
  if (node.type === 'ClassExpression') return classText(closure, node);
  const text = closure.code.slice(node.start, node.end);
  return node.type === 'FunctionExpression' && text.startsWith('(') ? `function ${text}` : text;
}

export class Rehearsal {
  /** Whether a twin got hold of a stand-in through a variable. It may then throw where the original goes on. */
  usedCaptures: boolean = false;
  readonly #read: SourceReader['read'];
  readonly #natives = harmlessNatives();
  readonly #standIns = new Map<unknown, object>();
  readonly #twins = new Map<unknown, AnyFunction>();
  readonly #assumptions: (() => boolean)[] = [];
  #noticed: string | undefined;

  constructor(read: SourceReader['read']) {
    this.#read = read;
  }

  run(work: () => unknown): Outcome {
    let outcome: Outcome;
    const promises: Promise<unknown>[] = [];
    const unhook = v8.promiseHooks.onInit((promise) => promises.push(promise));
    try {
      outcome = { kind: 'returned', value: new Script('work()').runInNewContext({ work }, { timeout: TIME_LIMIT_MS }) };
    } catch (error) {
      if ((error as NodeJS.ErrnoException | undefined)?.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT')
        this.#noticed = 'does not end';
      outcome = { kind: 'threw', error };
    }
    unhook();
    for (const promise of promises) promise.catch(() => {});
    if (promises.length > 0) this.#noticed ??= 'starts asynchronous work';
    return this.#noticed ? { kind: 'noticed', what: this.#noticed } : outcome;
  }

  /** Whether every property that the twins read still has that value. */
  stillHolds(): boolean {
    return this.#assumptions.every((holds) => holds());
  }

  standIn<T>(value: T, name: string): T {
    if (Object(value) !== value || this.#natives.has(value)) return value;
    if (!this.#standIns.has(value)) this.#standIns.set(value, this.#newStandIn(value as object, name));
    return this.#standIns.get(value) as T;
  }

  twinOf(fn: AnyFunction, name: string): AnyFunction {
    if (!this.#twins.has(fn)) this.#compileTwin(fn, name);
    return this.#twins.get(fn)!;
  }

  /** The twin may catch this, so it is also remembered. */
  #stop(what: string): never {
    this.#noticed ??= what;
    throw new Error(what);
  }

  /** A proxy on which every operation without a trap stops the rehearsal. */
  #guarded(target: object, name: string, traps: ProxyHandler<object>): object {
    const refuse = (): never => this.#stop(`may change \`${name}\``);
    return new Proxy(target, new Proxy(traps, { get: (_, trap) => Reflect.get(traps, trap) ?? refuse }));
  }

  #newStandIn(real: object, name: string): object {
    const nameOf = (key: PropertyKey): string => `${name}.${String(key)}`;
    // The target is a blank of the same sort, with no fixed property to which the proxy would have to be true.
    const blank = typeof real === 'function' ? Object.bind(undefined) : Array.isArray(real) ? [] : {};
    const standIn = this.#guarded(blank, name, {
      get: (_, key, receiver) => {
        const { get, value } = descriptorOf(real, key) ?? {};
        if (get) return Reflect.apply(this.standIn(get, nameOf(key)), receiver, []);
        this.#assumptions.push(() => Object.is(Reflect.get(real, key), value));
        return this.standIn(value, nameOf(key));
      },
      has: (_, key) => key in real,
      set: (_, key, value, receiver) => {
        const { set } = descriptorOf(real, key) ?? {};
        if (set) return (Reflect.apply(this.standIn(set, nameOf(key)), receiver, [value]), true);
        // Otherwise this is the prototype of an object that a twin has made.
        if (receiver === standIn) this.#stop(`changes \`${nameOf(key)}\``);
        return Reflect.set({}, key, value, receiver);
      },
      getPrototypeOf: () => this.standIn(Object.getPrototypeOf(real), name),
      apply: (_, receiver, args) => Reflect.apply(this.twinOf(real as AnyFunction, name), receiver, args),
      construct: (_, args, newTarget) => Reflect.construct(this.twinOf(real as AnyFunction, name), args, newTarget),
    });
    return standIn;
  }

  #compileTwin(fn: AnyFunction, name: string): void {
    const closure = this.#read(fn);
    if (closure.kind !== 'closure') return this.#stop(`calls \`${name}\``);
    const { node } = closure.code;
    if (node.type !== 'ClassExpression' && (node.async || node.generator)) this.#stop(`calls \`${name}\``);
    const scope = this.#guarded({}, name, {
      has: () => true,
      get: (_, key) => (typeof key === 'string' ? this.#variable(fn, closure, key) : undefined),
      set: (_, key) => this.#stop(`changes \`${String(key)}\``),
    });
    const outerThis = this.#guarded({}, 'this', {});
    const body = `with (arguments[0]) return (() => { 'use strict'; return (${twinText(closure)}\n); })();`;
    let twin: AnyFunction;
    try {
      twin = compileFunction(body).call(outerThis, scope) as AnyFunction;
    } catch {
      return this.#stop(`calls \`${name}\``);
    }
    this.#twins.set(fn, twin);
    if (node.type !== 'ClassExpression') return;
    // Only methods compiled with their class can name its private members.
    const methods = new Map(functionsOf(twin.prototype).map((method) => [textOf(method), method]));
    for (const method of functionsOf(fn.prototype)) {
      if (method !== fn && methods.has(textOf(method))) this.#twins.set(method, methods.get(textOf(method))!);
    }
  }

  #variable(fn: AnyFunction, { code, scopes }: Closure, name: string): unknown {
    if (name === PARENT) {
      const parent = Object.getPrototypeOf(fn) as AnyFunction;
      return this.standIn(parent, parent.name);
    }
    const scope = scopes.find((variables) => name in variables);
    const counters = idleCounters(name, scope?.[name]);
    if (counters) return counters;
    if (scope && !code.binding(name).stable) this.#stop(`uses the variable \`${name}\`, which may change`);
    const value = scope ? scope[name] : Reflect.get(globalThis, name);
    const standIn = this.standIn(value, name);
    this.usedCaptures ||= !Object.is(standIn, value) && value !== Math;
    return standIn;
  }
}
