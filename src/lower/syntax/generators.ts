// A generator is never suspended. Its body is inlined where a loop walks it, and the loop's body at each `yield`.
// Any other iterator is walked by a generator of the prelude.
import type { Function as FunctionNode, Pattern, YieldExpression } from 'acorn';
import { privateKey } from '../../heap/keys.ts';
import { drain } from '../builtins/collection-prelude.ts';
import { collectionClassOf } from '../builtins/collections.ts';
import { call, callPrelude, definitionOf, invoke } from '../calls.ts';
import { conditional, mapOption } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { asIndexable, getProperty } from '../objects/members.ts';
import { defineField, newInstance } from '../objects/objects.ts';
import { prototypeOf } from '../objects/prototypes.ts';
import { truthy } from '../operators.ts';
import {
  type BoundFunction,
  type Definite,
  type Instance,
  type JsValue,
  literal,
  typeOf,
  UNDEFINED,
} from '../values.ts';
import type { Activation } from '../variables/scopes.ts';
import { evaluate } from './expressions.ts';
import { forEachItem } from './iteration.ts';

type Visit = (item: JsValue) => void;

/** A generator object keeps its call, and whether that has yet to run, under these private names. */
const [CALL, IS_FRESH] = ['call', 'isFresh'].map(privateKey);

export const GENERATOR_PROTOTYPE: object = Object.getPrototypeOf(drain.prototype);

const consumers = new WeakMap<Activation, Visit>();

/** Whether it makes no difference that the parameter is bound only as the generator starts. */
function isPlain(parameter: Pattern): boolean {
  if (parameter.type === 'RestElement') return isPlain(parameter.argument);
  if (parameter.type !== 'AssignmentPattern') return parameter.type === 'Identifier';
  const { left, right } = parameter;
  return isPlain(left) && (right.type === 'UnaryExpression' ? right.argument : right).type === 'Literal';
}

export function newGenerator(ev: Evaluator, { params }: FunctionNode, bound: BoundFunction): JsValue {
  if (!params.every(isPlain))
    ev.refuse(
      "In a kernel, a generator's parameters must be names, with at most a literal for a default.",
      'Take them apart in its body.',
    );
  return newInstance(ev, ev.inputs.fixed(GENERATOR_PROTOTYPE), [
    [CALL, bound],
    [IS_FRESH, literal(true)],
  ]);
}

function isGenerator(value: JsValue): value is Instance {
  if (value.kind !== 'instance' || value.prototype.kind !== 'host') return false;
  return value.prototype.source.actual === GENERATOR_PROTOTYPE;
}

/** Whether it is a generator, or an object with a `Symbol.iterator` method of the user's. */
export function isCustomIterable(ev: Evaluator, value: Definite): boolean {
  if (value.kind !== 'instance' && value.kind !== 'host' && value.kind !== 'stored') return false;
  if (asIndexable(ev, value) || collectionClassOf(ev, value)) return false;
  const holder = value.kind === 'stored' ? prototypeOf(ev, value) : value;
  const method = holder.kind === 'known' ? UNDEFINED : getProperty(ev, holder, Symbol.iterator);
  return isGenerator(value) || (method.kind !== 'choice' && typeOf(method) === 'function');
}

/** Runs the generator to its end, or until `visit` jumps away, and gives what it returns. */
function run(ev: Evaluator, generator: Instance, visit: Visit): JsValue {
  const { frame, scope, handlers, region } = ev;
  const consume: Visit = (item) => {
    if (ev.region.inParallelBeyond(region))
      ev.refuse(
        '`yield` cannot leave a parallel loop, because its iterations run in no order.',
        'Use an ordinary loop.',
      );
    // Leaving the loop closes the generator, whose `catch` sees nothing of that.
    const closers = ev.handlers.slice(handlers.length).filter(({ kind }) => kind === 'finally');
    ev.with('handlers', [...handlers, ...closers], () =>
      ev.with('frame', frame, () => ev.with('scope', scope, () => visit(item))),
    );
  };
  const start = (bound: Definite): JsValue => {
    const { target, receiver, args } = bound as BoundFunction;
    const definition = definitionOf(ev, target as Definite)!;
    const activation: Activation = { receiver, args, callee: target, definition, newTarget: undefined };
    consumers.set(activation, consume);
    return invoke(ev, definition.node as FunctionNode, activation);
  };
  const isFresh = truthy(ev, getProperty(ev, generator, IS_FRESH));
  defineField(ev, generator, IS_FRESH, literal(false));
  return conditional(
    ev,
    isFresh,
    () => mapOption(ev, getProperty(ev, generator, CALL), start),
    () => UNDEFINED,
  );
}

/** Visits the items of a custom iterable, and gives its iterator's last value. */
export function walkCustom(ev: Evaluator, iterable: Definite, visit: Visit): JsValue {
  if (isGenerator(iterable)) return run(ev, iterable, visit);
  return mapOption(ev, call(ev, getProperty(ev, iterable, Symbol.iterator), iterable, []), (iterator) => {
    if (iterator.kind === 'iterator') return (forEachItem(ev, iterator, visit), UNDEFINED);
    return run(
      ev,
      isGenerator(iterator) ? iterator : (callPrelude(ev, drain, UNDEFINED, [iterator]) as Instance),
      visit,
    );
  });
}

export function yieldExpression(ev: Evaluator, { argument, delegate }: YieldExpression): JsValue {
  const consume = consumers.get(ev.scope.activation!) ?? ev.refuse('A generator is not a constructor.');
  const value = argument ? evaluate(ev, argument) : UNDEFINED;
  if (!delegate) return (consume(value), UNDEFINED);
  return mapOption(ev, value, (inner) =>
    isCustomIterable(ev, inner) ? walkCustom(ev, inner, consume) : (forEachItem(ev, inner, consume), UNDEFINED),
  );
}
