// Reads closures and private members through V8's inspector.
import type { Debugger } from 'node:inspector';
import { types } from 'node:util';
import { ScriptFunctionCode } from './function-code.ts';
import { ambiguousName, PrivateFields } from './private-fields.ts';
import type { AnyFunction, FunctionCode, FunctionFacts, PrivateMember, SourceReader } from './reader.ts';
import { batch } from './scripts.ts';
import { inspect, internalProperty, valueOf, type Properties } from './session.ts';

/** An element of `[[Scopes]]`. */
interface ScopeEntry {
  /** "Module", "Closure (name)", "Block", "With Block", "Script", "Global" and so on. */
  readonly description: string;
  readonly object: Record<string, unknown>;
}

const OPAQUE: FunctionFacts = { kind: 'opaque' };

/** Held strongly: compiled kernels are cached by these objects, which must outlive the closures that come and go. */
const codeByPlace = new Map<string, FunctionCode>();

function read(fn: AnyFunction): FunctionFacts {
  if (types.isProxy(fn)) return OPAQUE;
  return inspect(fn, (properties) => readClosure(fn, properties) ?? readBound(properties) ?? OPAQUE);
}

function readClosure(fn: AnyFunction, properties: Properties): FunctionFacts | undefined {
  const location = internalProperty(properties, '[[FunctionLocation]]')?.value as Debugger.Location | undefined;
  if (!location) return undefined;
  const entries = internalList<ScopeEntry>(properties, '[[Scopes]]');
  // The global object ends every chain, except that of WebAssembly and V8's own functions, which have none.
  const globals = entries.pop()?.object;
  if (!globals) return undefined;
  const isForeign = globals !== globalThis;

  const place = `${location.scriptId}:${location.lineNumber}:${location.columnNumber}:${isForeign}`;
  let code = codeByPlace.get(place);
  if (!code) {
    const scopes = entries.filter(({ description }) => description !== 'Script' && description !== 'With Block');
    const isPrivate = (name: string): boolean => scopes.some(({ object }) => Object.hasOwn(object, name));
    code = new ScriptFunctionCode(Function.prototype.toString.call(fn), location, isPrivate);
    codeByPlace.set(place, code);
  }
  const scopes = entries.map(variablesOf);
  return { kind: 'closure', code, scopes: isForeign ? [...scopes, foreignGlobals(globals)] : scopes, globals };
}

/** The globals of another context, less its own `Math` and the like: the compiler knows only this context's. */
function foreignGlobals(globals: Record<string, unknown>): Record<string, unknown> {
  const unlisted = Object.getOwnPropertyNames(globals).filter((name) => name === 'globalThis' || !(name in globalThis));
  const names = [...Object.keys(globals), ...unlisted];
  return Object.create(null, Object.fromEntries(names.map((name) => [name, { get: () => globals[name] }])));
}

function variablesOf({ description, object }: ScopeEntry): Record<string, unknown> {
  // The object of a `with` statement is the user's own, not a copy.
  if (description === 'With Block') return object;
  for (const name in object) {
    try {
      void object[name];
    } catch {
      // For a variable in its temporal dead zone, Node 20 shows `undefined` and later versions throw.
      delete object[name];
      object[name] = undefined;
    }
  }
  return object;
}

function readBound(properties: Properties): FunctionFacts | undefined {
  const target = internalProperty(properties, '[[TargetFunction]]');
  return (
    target && {
      kind: 'bound',
      target: valueOf(target) as AnyFunction,
      receiver: valueOf(internalProperty(properties, '[[BoundThis]]')!),
      args: internalList(properties, '[[BoundArgs]]'),
    }
  );
}

function readPrivate(object: object, name: string): PrivateMember | undefined {
  return inspect(object, (properties) => {
    const methods = internalList<{ name: string; value: unknown }>(properties, '[[PrivateMethods]]');
    const members: PrivateMember[] = methods
      .filter((method) => method.name === name)
      .map(({ value }) => ({ kind: 'value', value }));
    for (const { name: memberName, value, get } of properties.privateProperties ?? []) {
      if (memberName !== name) continue;
      members.push(
        value
          ? { kind: 'value', value: valueOf(value) }
          : { kind: 'accessor', get: get && (valueOf(get) as AnyFunction | undefined) },
      );
    }
    if (members.length > 1) throw ambiguousName(name);
    return members[0];
  });
}

/** The inspector's own arrays have no prototype. */
function internalList<T>(properties: Properties, name: string): T[] {
  const list = internalProperty(properties, name);
  return list ? Array.from(valueOf(list) as ArrayLike<T>) : [];
}

const privateFields = new PrivateFields(read);

export const inspectorReader: SourceReader = {
  read,
  readPrivate,
  privateField: (prototype, name) => privateFields.field(prototype, name),
  blankInstance: (prototype) => privateFields.blankInstance(prototype),
  batch,
};
