// What is known about arrays in memory, beyond their elements.
import type { Value } from '../../ir/nodes.ts';
import { constant, int, isConstant, TRUE } from '../../ir/values.ts';
import { isOnDevice } from '../../language/arrays.ts';
import type { PlainElements } from '../../language/plain-arrays.ts';
import type { Evaluator } from '../evaluator.ts';
import { requireHere } from '../failures.ts';
import { demandRow } from '../heap/escapes.ts';
import type { Source } from '../host/source.ts';
import { isUndefined, type Made, type Plain, type Scalar, type Storage, type View } from '../values.ts';

const identityAt = ({ site, region }: Made): Value => int(region.loop ? -site.id : site.id);

/** For `View.identity`. */
export function newIdentity(ev: Evaluator): Value {
  return identityAt({ site: ev.newSite('identity'), region: ev.region });
}

export function sameView(ev: Evaluator, x: View, y: View): Value {
  const { b, inputs } = ev;
  if (x === y) return TRUE;
  const [first, second] = [x, y].map(hostArrayOf);
  if (first && second) return constant('bool', inputs.question('identical', [first, second], Object.is));
  inputs.guardDistinctArrays();
  const equal = b.op('eq', x.identity, y.identity);
  const message =
    'Two arrays that one place in a loop has made cannot be compared. Keep a boolean that says which is which.';
  const certain = b.op('or', b.op('not', equal), b.op('lt', int(0), x.identity));
  if (isConstant(certain, false)) demandRow(ev, x);
  requireHere(ev, certain, { reason: 'other', description: 'array identity', class: TypeError, message });
  return equal;
}

/** The host's array, if the view is that very object. */
export function hostArrayOf(view: View): Source | undefined {
  const { source } = view.storage;
  return source?.value === view ? source : undefined;
}

/** What has to go to the heap for the view to be an object there, if it comes from the host. */
export function hostObjectOf({ storage }: View): Source | undefined {
  const source = storage.source ?? storage.sources?.[0];
  return source?.table ?? source;
}

/** The prototype of a host array, unless it is the standard one. */
export function unusualPrototype(array: object): object | undefined {
  if (isOnDevice(array)) return undefined;
  const prototype: object = Object.getPrototypeOf(array);
  // Another realm's arrays have prototypes of their own, whose methods are the standard ones.
  const grandparent = Object.getPrototypeOf(Object.getPrototypeOf(prototype) ?? {});
  const isStandard = Array.isArray(array)
    ? Array.isArray(prototype)
    : Object.getPrototypeOf(grandparent ?? {}) === null;
  return isStandard ? undefined : prototype;
}

/** The view's model, if that is a Buffer or of another subclass. */
export function unusualModel(ev: Evaluator, { model }: View): Source | undefined {
  return model && !isUndefined(ev.inputs.computed('subclass', [model], unusualPrototype).value) ? model : undefined;
}

/** What a plain array holds, given all that it may be. */
export function elementsOf(plain: readonly Plain[]): PlainElements | undefined {
  const kinds = plain.map(({ elements }) => elements);
  return kinds.includes('real') ? 'real' : kinds.find((kind) => kind !== undefined);
}

export function growingView(storage: Storage): View {
  return {
    kind: 'view',
    type: 'Array',
    storage,
    offset: int(0),
    identity: identityAt(storage.made!),
    model: undefined,
    get length(): Value {
      return (storage.growth!.length.read() as Scalar).value;
    },
  };
}

/** An expression that the length does not exceed, as far as the compiler can tell. */
export function boundOf(ev: Evaluator, length: Value): Value {
  return length.kind === 'constant' ? length : (ev.lengthBounds.get(length) ?? length);
}

/** The view as iteration sees it, with `undefined` for a hole. */
export function withBlanks(view: View): View {
  const { plain } = view.storage;
  if (!plain?.some(({ holey }) => holey)) return view;
  return {
    ...view,
    storage: { ...view.storage, plain: [...plain, { elements: undefined, holey: true, blank: true }] },
  };
}
