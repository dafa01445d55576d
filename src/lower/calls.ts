// Calls are inlined, except those that `recursion/` takes over.
import type { ArrowFunctionExpression, Class, Function as FunctionNode } from 'acorn';
import { hostOnly } from '../language/aliases.ts';
import type { AnyFunction } from '../source/reader.ts';
import { arrayOf } from './arrays/allocation.ts';
import { arrayFrom } from './builtins/arrays.ts';
import { builtinFor } from './builtins/index.ts';
import { mapOption, withResult } from './control.ts';
import type { Evaluator, Frame } from './evaluator.ts';
import { failWithTypeError } from './failures.ts';
import { countCopies } from './fan-out.ts';
import { isStoredArray } from './heap/arrays.ts';
import { boundParts } from './host/bound-functions.ts';
import type { Source } from './host/source.ts';
import { admitCall, isRecursive, whileInlining } from './recursion/detection.ts';
import { Recursion } from './recursion/procedures.ts';
import { evaluate } from './syntax/expressions.ts';
import { newGenerator } from './syntax/generators.ts';
import { hasRunTimeLength, itemsOf } from './syntax/iteration.ts';
import { bindItems } from './syntax/patterns.ts';
import { boundNames, namesIn } from './syntax/questions.ts';
import { executeApart, executeBody } from './syntax/statements.ts';
import {
  type BoundFunction,
  type Closure,
  type Definite,
  type Definition,
  describe,
  type Host,
  type JsValue,
  mayBe,
  UNDEFINED,
} from './values.ts';
import { type Activation, Scope } from './variables/scopes.ts';

export function newClosure(ev: Evaluator, node: FunctionNode | Class, name: string, home?: JsValue): Closure {
  const { code, internal } = ev.frame.definition;
  const { scope } = ev;
  // A closure is good for as long as the variables that it sees.
  const made = { site: ev.newSite('function'), region: scope.region ?? ev.region };
  return ev.register({
    kind: 'closure',
    ...made,
    node,
    code,
    scope,
    name: node.id?.name ?? name,
    internal,
    home,
    statics: undefined,
  });
}

export function newBound(ev: Evaluator, parts: Pick<BoundFunction, 'target' | 'receiver' | 'args'>): BoundFunction {
  return ev.register({ kind: 'bound', site: ev.newSite('bound'), region: ev.region, ...parts });
}

/** The code of a function that is written in JavaScript. */
export function definitionOf(ev: Evaluator, callee: Definite): Definition | undefined {
  if (callee.kind === 'closure') return callee;
  if (callee.kind !== 'host' || typeof callee.source.actual !== 'function') return undefined;
  const { source } = callee;
  const facts = ev.inputs.factsOf(source);
  if (facts.kind !== 'closure') return undefined;
  const { code } = facts;
  const { name } = source.actual as AnyFunction;
  const internal = source.step === undefined;
  return {
    node: code.node,
    code,
    scope: Scope.around(source),
    name: typeof name === 'string' ? name : '',
    internal,
    home: undefined,
  };
}

export function call(ev: Evaluator, callee: JsValue, receiver: JsValue, args: readonly JsValue[]): JsValue {
  return mapOption(ev, callee, (target) => {
    if (target.kind === 'bound') return call(ev, target.target, target.receiver, [...target.args, ...args]);
    const builtin = target.kind === 'host' ? builtinFor(target.source.actual)?.call : undefined;
    if (builtin) return mapOption(ev, receiver, (option) => builtin(ev, args, option));
    if (target.kind === 'host' && hostOnly.has(target.source.actual as object))
      ev.refuse(`A kernel cannot call Derecho's \`${target.source.name}\`.`, 'Call it before or after the kernel.');
    const definition = definitionOf(ev, target);
    if (!definition)
      return target.kind === 'host' && typeof target.source.actual === 'function'
        ? callOpaque(ev, target, args)
        : notCallable(ev, target);
    if (isClass(definition.node))
      failWithTypeError(ev, `Class constructor ${definition.name} cannot be invoked without 'new'`);
    const { node } = definition;
    if (node.generator && !node.async) return newGenerator(ev, node, newBound(ev, { target, receiver, args }));
    const inline = (self: JsValue, values: readonly JsValue[]): JsValue =>
      invoke(ev, node, { receiver: self, args: values, callee: target, definition, newTarget: undefined });
    return ev.with('iterations', iterationsIn(ev, node, args), () =>
      isRecursive(ev, definition)
        ? Recursion.call(ev, { definition, kind: 'call', receiver, args, inline })
        : inline(receiver, args),
    );
  });
}

const isInMemory = (option: Definite): boolean => option.kind === 'view' || isStoredArray(option);

/** The function that does for an array what a built-in one does for its arguments, if there is one. */
export function arrayFormOf(callee: JsValue): AnyFunction | undefined {
  return callee.kind === 'host' ? builtinFor(callee.source.actual)?.ofArray : undefined;
}

/** Calls with the items of an array as arguments. */
export function apply(ev: Evaluator, callee: JsValue, receiver: JsValue, array: JsValue): JsValue {
  const ofArray = arrayFormOf(callee);
  if (ofArray && (mayBe(array, isInMemory) || hasRunTimeLength(ev, array)))
    return mapOption(ev, array, (option) => {
      if (isInMemory(option)) return callPrelude(ev, ofArray, receiver, [option]);
      return apply(ev, callee, receiver, hasRunTimeLength(ev, option) ? arrayFrom(ev, 'Array', option) : option);
    });
  return call(ev, callee, receiver, itemsOf(ev, array));
}

/** Calls one of the functions in `builtins/prelude.ts`. */
export function callPrelude(ev: Evaluator, fn: AnyFunction, receiver: JsValue, args: readonly JsValue[]): JsValue {
  return call(ev, ev.inputs.fixed(fn), receiver, args);
}

export function isClass(node: FunctionNode | Class): node is Class {
  return node.type === 'ClassExpression' || node.type === 'ClassDeclaration';
}

function notCallable(ev: Evaluator, callee: Definite): never {
  // A variable that is still empty on some paths is the program's business, and anything else a mistake.
  if (ev.region.isConditional) failWithTypeError(ev, `${describe(callee)} is not a function`);
  return ev.refuse(
    `This is ${describe(callee)}, not a function.`,
    'Check its name, and that it is defined before the kernel is called.',
  );
}

/** Errors name the indices of Derecho's own loops, as in `parallelFor`, after the parameters that receive them. */
function iterationsIn(ev: Evaluator, { params }: FunctionNode, args: readonly JsValue[]): Evaluator['iterations'] {
  if (!ev.frame.definition.internal) return ev.iterations;
  return ev.iterations.map(({ name, index }) => {
    const parameter = params[args.findIndex((arg) => arg.kind === 'scalar' && arg.value === index)];
    return { name: parameter?.type === 'Identifier' ? parameter.name : name, index };
  });
}

function callOpaque(ev: Evaluator, { source }: Host, args: readonly JsValue[]): JsValue {
  const facts = ev.inputs.factsOf(source);
  if (facts.kind !== 'bound') return refuseNative(ev, source);
  const [target, receiver, ...leading] = boundParts(ev.inputs, source);
  return call(ev, target, receiver, [...leading, ...args]);
}

const WEAK_METHODS = new Set<unknown>([
  WeakMap.prototype.get,
  WeakMap.prototype.has,
  WeakMap.prototype.set,
  WeakSet.prototype.add,
  WeakSet.prototype.has,
]);

export function refuseNative(ev: Evaluator, { name, actual }: Source): never {
  return ev.refuse(
    `\`${name}\` is not available in a kernel.`,
    WEAK_METHODS.has(actual)
      ? 'Use a Map or a Set. If a compiler wrote this for a #private member, set its target to ES2022 or later.'
      : 'Call it before the kernel, and pass in what it gives.',
  );
}

/** Runs `work` as the body of a call, in a scope of its own. */
export function withFrame(ev: Evaluator, activation: Activation, work: () => JsValue): JsValue {
  const { definition } = activation;
  const stack = [...ev.frame.stack, definition.node];
  admitCall(ev, activation);
  const copies = countCopies(ev, definition);
  const caller = ev.b.position;
  const site = ev.newSite(definition.node);
  const isArrow = definition.node.type === 'ArrowFunctionExpression';
  return withResult(ev, site, 'return', (leave) => {
    let hasReturned = false;
    const frame: Frame = {
      definition,
      caller,
      stack,
      copies,
      exits: [],
      return: (value) => ((hasReturned = true), leave(value)),
    };
    const scope = isArrow ? definition.scope.child(ev) : definition.scope.child(ev, activation);
    const run = (): JsValue =>
      ev.with('site', site, () => ev.with('frame', frame, () => ev.with('scope', scope, work)));
    return whileInlining(ev, activation, () => hasReturned, run);
  });
}

export function invoke(ev: Evaluator, node: FunctionNode, activation: Activation, first?: () => void): JsValue {
  return withFrame(ev, activation, () =>
    ev.at(node, () => {
      if (node.async) ev.refuse('A kernel cannot run an async function.', 'Use a plain function.');
      const { scope } = ev;
      if (node.type !== 'ArrowFunctionExpression' && namesIn(node).has('arguments'))
        scope.declare(ev, 'arguments', arrayOf(ev, 'Array', activation.args));
      for (const name of node.params.flatMap(boundNames)) scope.declare(ev, name, undefined);
      first?.();
      bindItems(ev, node.params, (start, end) => activation.args.slice(start, end), 'declaration');
      const { body } = node as ArrowFunctionExpression;
      if (body.type !== 'BlockStatement') return evaluate(ev, body);
      if (node.params.every(({ type }) => type === 'Identifier')) executeBody(ev, body);
      else executeApart(ev, body);
      return UNDEFINED;
    }),
  );
}
