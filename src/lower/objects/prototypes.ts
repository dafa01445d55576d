// Prototype chains, which may start in the kernel and go on among the host's objects.
import type { Key } from '../../heap/keys.ts';
import type { Value } from '../../ir/nodes.ts';
import { constant, FALSE } from '../../ir/values.ts';
import { TYPED_ARRAY_CLASSES } from '../../language/arrays.ts';
import { descriptorOf } from '../../support/descriptors.ts';
import { unusualModel, unusualPrototype } from '../arrays/views.ts';
import { ITERATOR_PROTOTYPE } from '../builtins/iterators.ts';
import { selectOption } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { prototypeOfPool } from '../heap/records.ts';
import {
  type ArrayName,
  type Definite,
  describe,
  type Host,
  isObject,
  type JsValue,
  literal,
  NULL,
} from '../values.ts';
import { getMember, staticsOf } from './members.ts';

export function classOfArray(type: ArrayName): object & { prototype: object } {
  return type === 'Array' ? Array : (TYPED_ARRAY_CLASSES[type] as unknown as typeof Array);
}

export function prototypeOf(ev: Evaluator, value: Definite): Definite {
  const { inputs } = ev;
  switch (value.kind) {
    case 'instance':
      return value.prototype as Definite;
    case 'host':
      return inputs.computed('prototype', [value.source], Object.getPrototypeOf).value as Definite;
    case 'view':
    case 'list': {
      const model = value.kind === 'view' ? unusualModel(ev, value) : undefined;
      if (model) return inputs.computed('subclass', [model], unusualPrototype).value as Definite;
      return inputs.fixed(classOfArray(value.type).prototype);
    }
    case 'closure':
      return staticsOf(ev, value).prototype as Definite;
    case 'bound':
      return inputs.fixed(Function.prototype);
    case 'error':
      return inputs.property(value.class.source, 'prototype').value as Definite;
    case 'bytes':
      return inputs.fixed(ArrayBuffer.prototype);
    case 'stored':
      return prototypeOfPool(ev, value.pool);
    case 'text':
    case 'chars':
      return inputs.fixed(String.prototype);
    case 'scalar':
      return inputs.fixed(
        value.value.type === 'bool'
          ? Boolean.prototype
          : value.value.type === 'big'
            ? BigInt.prototype
            : Number.prototype,
      );
    case 'known':
      return value.value == null ? NULL : inputs.fixed(Object.getPrototypeOf(value.value));
    case 'iterator':
      return inputs.fixed(ITERATOR_PROTOTYPE);
    case 'range':
      return inputs.fixed(Object.prototype);
  }
}

/** The getter or setter that a host prototype has for the key, if it has an accessor for it. */
export function hostAccessor(ev: Evaluator, { source }: Host, key: Key, which: 'get' | 'set'): JsValue | undefined {
  const descriptor = descriptorOf(source.actual, key);
  if (!descriptor || 'value' in descriptor) return undefined;
  return ev.inputs.computed(`${which} ${String(key)}`, [source], (object: object) => descriptorOf(object, key)?.[which])
    .value;
}

const isOrInheritsFrom = (object: object, prototype: object): boolean =>
  object === prototype || Object.prototype.isPrototypeOf.call(prototype, object);

export function instanceOf(ev: Evaluator, value: JsValue, constructor: JsValue): Value {
  const wanted = getMember(ev, constructor, literal('prototype'));
  if (wanted.kind !== 'host' && wanted.kind !== 'instance')
    ev.refuse(`The right side of \`instanceof\` is ${describe(constructor)}, not a class.`);
  return selectOption(ev, value, (option) => {
    if (!isObject(option)) return FALSE;
    let link = prototypeOf(ev, option);
    for (; link.kind === 'instance'; link = prototypeOf(ev, link)) if (link === wanted) return constant('bool', true);
    const inherits =
      link.kind === 'host' &&
      wanted.kind === 'host' &&
      ev.inputs.question('inherits', [link.source, wanted.source], isOrInheritsFrom);
    return constant('bool', inherits);
  });
}
