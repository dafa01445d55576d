// `new`, `class` and `super`.
import type { Class, MethodDefinition, PropertyDefinition } from 'acorn';
import { type Key, nameOfKey, privateKey } from '../../heap/keys.ts';
import { builtinFor } from '../builtins/index.ts';
import { definitionOf, invoke, isClass, newClosure, refuseNative, withFrame } from '../calls.ts';
import { branch, forOption, mapOption, orDefault } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { newStoredRecord, ownField } from '../heap/records.ts';
import { isRecursive } from '../recursion/detection.ts';
import { Recursion } from '../recursion/procedures.ts';
import { newText } from '../strings/chars.ts';
import { evaluate, evaluateNamed } from '../syntax/expressions.ts';
import { propertyKey } from '../syntax/literals.ts';
import { executeBody } from '../syntax/statements.ts';
import {
  type Accessor,
  type Definite,
  type Definition,
  describe,
  HOLE,
  type Host,
  type Instance,
  isObject,
  isUndefined,
  type JsValue,
  literal,
  mayBe,
  optionsOf,
  type PendingError,
  type Stored,
  UNDEFINED,
} from '../values.ts';
import type { Activation } from '../variables/scopes.ts';
import { newError } from './errors.ts';
import { hasProperty } from './keys.ts';
import { getProperty, staticsOf } from './members.ts';
import { defineField, newInstance, newWithHidden, settled } from './objects.ts';
import { prototypeOf } from './prototypes.ts';

const isErrorClass = (fn: unknown): boolean =>
  typeof fn === 'function' && (fn === Error || fn.prototype instanceof Error);

export function newExpression(ev: Evaluator, callee: JsValue, args: readonly JsValue[]): JsValue {
  return mapOption(ev, callee, (target) =>
    target.kind === 'host' && isErrorClass(target.source.actual)
      ? newError(ev, target, args)
      : constructWhole(ev, target, args),
  );
}

export function constructWhole(ev: Evaluator, target: Definite, args: readonly JsValue[]): JsValue {
  const inline = (_: JsValue, values: readonly JsValue[]): JsValue => {
    const start = ev.tick();
    const made = construct(ev, target, values, target);
    return made.kind === 'instance' && made.born > start ? settled(ev, made) : made;
  };
  const definition = target.kind === 'host' && builtinFor(target.source.actual) ? undefined : definitionOf(ev, target);
  return definition && isRecursive(ev, definition)
    ? Recursion.call(ev, { definition, kind: 'new', receiver: UNDEFINED, args, inline })
    : inline(UNDEFINED, args);
}

/** Runs an error's constructor in the kernel, for a `catch` that looks at its fields. */
export function errorInstance(ev: Evaluator, error: PendingError): Definite {
  return construct(ev, error.class, error.args, error.class) as Definite;
}

function emptyInstance(ev: Evaluator, newTarget: Definite): Instance | Stored {
  const prototype = getProperty(ev, newTarget, 'prototype');
  const escape = ev.inputs.residence.escapeAt(ev.birthplace);
  return escape?.earlyKeys
    ? newStoredRecord(ev, prototype, escape.earlyKeys, escape, () => HOLE)
    : newInstance(ev, prototype);
}

/** Unlike an assignment, this passes over setters. */
function defineOwn(ev: Evaluator, object: Instance | Stored, key: Key, value: JsValue): void {
  if (object.kind === 'stored') ownField(ev, object, key).write(value);
  else defineField(ev, object, key, value);
}

function construct(ev: Evaluator, target: Definite, args: readonly JsValue[], newTarget: Definite): JsValue {
  const builtin = target.kind === 'host' ? builtinFor(target.source.actual)?.construct : undefined;
  if (builtin && target === newTarget) return builtin(ev, args);
  if (builtin)
    ev.refuse(
      `A kernel cannot make an instance of a class that extends \`${(target as Host).source.name}\`.`,
      'Keep the array in a field instead.',
    );
  const definition = definitionOf(ev, target);
  if (!definition) return constructNative(ev, target, args, newTarget);

  const { node } = definition;
  const activation: Activation = { receiver: undefined, args, callee: target, definition, newTarget };
  const derived = isClass(node) && Boolean(node.superClass);
  const constructor = isClass(node) ? methodsOf(node).find(({ kind }) => kind === 'constructor')?.value : node;
  if (constructor?.type === 'ArrowFunctionExpression') ev.refuse('An arrow function is not a constructor.');
  if (!derived) activation.receiver = emptyInstance(ev, newTarget);
  const start = (): void => (derived ? undefined : initializeFields(ev, activation));
  const result = constructor
    ? invoke(ev, constructor, activation, start)
    : withFrame(ev, activation, () => (derived ? superCall(ev, args) : (start(), UNDEFINED)));
  const made = (): JsValue => activation.receiver ?? ev.refuse('This constructor does not call `super`.');
  if (!mayBe(result, isObject)) return made();
  return optionsOf(result).every(isObject)
    ? result
    : mapOption(ev, result, (option) => (isObject(option) ? option : made()));
}

function constructNative(ev: Evaluator, target: Definite, args: readonly JsValue[], newTarget: Definite): JsValue {
  if (target.kind !== 'host' || typeof target.source.actual !== 'function')
    return ev.refuse(`This is ${describe(target)}, not a class.`);
  if (!isErrorClass(target.source.actual)) return refuseNative(ev, target.source);
  if (target.source.actual === AggregateError)
    ev.refuse('A kernel cannot look into an AggregateError.', 'Use an Error with an array in a field.');
  const error = emptyInstance(ev, newTarget);
  const defineHidden = (key: Key, value: JsValue): void => {
    defineOwn(ev, error, key, value);
    if (error.kind === 'instance') error.hidden.add(key);
  };
  const [message = UNDEFINED, options = UNDEFINED] = args;
  if (!isUndefined(message))
    defineHidden('message', newText(ev, 'concat', [orDefault(ev, message, () => literal(''))]));
  forOption(ev, options, (option) => {
    if (isObject(option))
      branch(ev, hasProperty(ev, option, literal('cause')), () =>
        defineHidden('cause', getProperty(ev, option, 'cause')),
      );
  });
  return error;
}

export function superCall(ev: Evaluator, args: readonly JsValue[]): JsValue {
  const activation = ev.scope.activation!;
  if (activation.receiver) ev.refuse('`super` must be called exactly once, outside any run-time condition.');
  activation.receiver = construct(
    ev,
    prototypeOf(ev, activation.callee as Definite),
    args,
    activation.newTarget as Definite,
  );
  initializeFields(ev, activation);
  return activation.receiver;
}

function methodsOf(node: Class): MethodDefinition[] {
  return node.body.body.filter((member) => member.type === 'MethodDefinition');
}

function initializeFields(ev: Evaluator, activation: Activation): void {
  const { node } = activation.definition;
  if (!isClass(node)) return;
  const fields = node.body.body.filter(
    (member): member is PropertyDefinition => member.type === 'PropertyDefinition' && !member.static,
  );
  // An initialiser sees `this`, and not the constructor's parameters.
  ev.with('scope', activation.definition.scope.child(ev, activation), () => {
    for (const field of fields) initializeField(ev, activation.receiver!, field);
  });
}

function initializeField(ev: Evaluator, object: JsValue, field: PropertyDefinition): void {
  ev.at(field, () => {
    const key = propertyKey(ev, field);
    if (object.kind !== 'instance' && object.kind !== 'stored')
      return ev.refuse(`A class with fields cannot extend ${describe(object)}.`);
    if (field.key.type === 'PrivateIdentifier' && object.kind === 'instance' && object.fields.has(key)) {
      ev.refuse(`A class and its parent both declare \`${nameOfKey(key)}\`.`, 'Rename one of them.');
    }
    defineOwn(ev, object, key, field.value ? evaluateNamed(ev, field.value, nameOfKey(key)) : UNDEFINED);
  });
}

/** A private method or accessor of one of the object's classes. */
export function privateMethod(ev: Evaluator, object: Definite, key: Key): JsValue | Accessor | undefined {
  for (let link = prototypeOf(ev, object); link.kind !== 'known'; link = prototypeOf(ev, link)) {
    const owner = definitionOf(ev, getProperty(ev, link, 'constructor') as Definite);
    if (!owner || !isClass(owner.node)) continue;
    const found = methodsOf(owner.node).filter(
      (method) => method.key.type === 'PrivateIdentifier' && privateKey(method.key.name) === key,
    );
    if (found.length === 0) continue;
    const closureFor = (kind: MethodDefinition['kind']): JsValue | undefined => {
      const method = found.find((candidate) => candidate.kind === kind);
      return method && inScopeOf(ev, owner, () => newClosure(ev, method.value, nameOfKey(key), link));
    };
    return closureFor('method') ?? { get: closureFor('get'), set: closureFor('set') };
  }
  return undefined;
}

function inScopeOf<T>(ev: Evaluator, definition: Definition, work: () => T): T {
  return ev.with('frame', { ...ev.frame, definition }, () => ev.with('scope', definition.scope, work));
}

export function defineAccessor(object: Instance, key: Key, kind: 'get' | 'set', fn: JsValue): void {
  const existing = object.fields.get(key);
  object.fields.set(key, {
    get: undefined,
    set: undefined,
    ...(existing && 'get' in existing ? existing : {}),
    [kind]: fn,
  });
}

/** A class that the kernel itself declares. */
export function evaluateClass(ev: Evaluator, node: Class, name: string): JsValue {
  return ev.with('scope', ev.scope.child(ev), () => {
    const parent = node.superClass ? evaluate(ev, node.superClass) : undefined;
    if (parent?.kind === 'choice') return ev.refuse('A class cannot extend one that is chosen at run time.');
    const closure = newClosure(ev, node, name);
    const prototype = newWithHidden(
      ev,
      parent ? getProperty(ev, parent, 'prototype') : ev.inputs.fixed(Object.prototype),
      [['constructor', closure]],
    );
    const statics = newWithHidden(ev, parent ?? ev.inputs.fixed(Function.prototype), [['prototype', prototype]]);
    closure.statics = statics;
    if (node.id) ev.scope.declare(ev, node.id.name, closure, true);

    for (const method of methodsOf(node)) {
      if (method.kind === 'constructor' || (method.key.type === 'PrivateIdentifier' && !method.static)) continue;
      const [holder, key] = [method.static ? statics : prototype, propertyKey(ev, method)];
      const fn = ev.at(method, () => newClosure(ev, method.value, nameOfKey(key), holder));
      if (method.kind === 'method') defineField(ev, holder, key, fn);
      else defineAccessor(holder, key, method.kind, fn);
      holder.hidden.add(key);
    }
    const activation: Activation = {
      receiver: closure,
      args: [],
      callee: closure,
      definition: { ...closure, home: statics },
      newTarget: undefined,
    };
    for (const member of node.body.body) {
      ev.with('scope', ev.scope.child(ev, activation), () => {
        if (member.type === 'StaticBlock') executeBody(ev, member);
        else if (member.type === 'PropertyDefinition' && member.static) initializeField(ev, statics, member);
      });
    }
    return closure;
  });
}

/** `super.key`. */
export function superProperty(ev: Evaluator, key: Key): JsValue {
  const { receiver, callee, definition } =
    ev.scope.activation ?? ev.refuse('An arrow function that uses `super` cannot be compiled.');
  if (!receiver) return ev.refuse('`super` is used without an object.');
  return mapOption(ev, receiver, (option) => inheritedProperty(ev, option, { callee, definition }, key));
}

function inheritedProperty(
  ev: Evaluator,
  receiver: Definite,
  { callee, definition }: Pick<Activation, 'callee' | 'definition'>,
  key: Key,
): JsValue {
  const home =
    definition.home ??
    (isClass(definition.node)
      ? getProperty(ev, callee as Definite, 'prototype')
      : hostHome(ev, receiver, callee as Host));
  return getProperty(
    ev,
    prototypeOf(ev, (home.kind === 'closure' ? staticsOf(ev, home) : home) as Definite),
    key,
    receiver,
  );
}

const holds = (object: object, fn: unknown): boolean =>
  Reflect.ownKeys(object).some((key) => Object.values(Object.getOwnPropertyDescriptor(object, key)!).includes(fn));

/** The inspector does not show a method's home object, so it is sought among the receiver's prototypes. */
function hostHome(ev: Evaluator, receiver: Definite, method: Host): Definite {
  for (let link = receiver; link.kind !== 'known'; link = prototypeOf(ev, link)) {
    if (link.kind === 'host' && holds(link.source.actual as object, method.source.actual)) return link;
  }
  return ev.refuse(
    `\`super\` is used on ${describe(receiver)} that does not inherit the method.`,
    `Call it on an instance of its class.`,
  );
}
