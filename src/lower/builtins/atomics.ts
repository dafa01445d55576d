import type { AtomicOperator } from '../../ir/nodes.ts';
import { isFloat, isWide } from '../../ir/types.ts';
import { ELEMENTS, fromTypedElement, toTypedElement } from '../arrays/elements.ts';
import { accessOf } from '../arrays/indexing.ts';
import { mapOption } from '../control.ts';
import { toInteger } from '../numbers.ts';
import { requireMemory } from '../objects/objects.ts';
import { negate } from '../operators.ts';
import { isBig, type JsValue, literal, scalar, UNDEFINED } from '../values.ts';
import { noteAccess } from '../variables/held-arrays.ts';
import { type Call, entriesFor, type Entry } from './builtin.ts';

function atomic(operator: AtomicOperator): Call {
  return (ev, [target = UNDEFINED, position = UNDEFINED, ...operands]) =>
    mapOption(ev, target, (array): JsValue => {
      if (array.kind === 'list' && array.type !== 'Array') requireMemory(ev, array);
      if (
        array.kind !== 'view' ||
        array.type === 'Array' ||
        array.type === 'Uint8ClampedArray' ||
        isFloat(ELEMENTS[array.type])
      ) {
        return ev.refuse(
          '`Atomics` work on integer typed arrays.',
          'On other arrays, `a[i] += x` is already indivisible.',
        );
      }
      const { type } = array;
      const access = accessOf(ev, array, { index: toInteger(ev, position), name: 'the array' });
      noteAccess(ev, array.storage, 'write');
      const zero = literal(isWide(access.element) ? 0n : 0);
      const args = (operator === 'compareExchange' ? [0, 1] : [0]).map((at) =>
        toTypedElement(ev, type, operands[at] ?? zero),
      );
      return fromTypedElement(ev, access.element, ev.noteRead(ev.b.atomic(operator, access, ...args)));
    });
}

export function atomicBuiltins(): Entry[] {
  return entriesFor(Atomics, {
    add: atomic('add'),
    and: atomic('and'),
    or: atomic('or'),
    xor: atomic('xor'),
    exchange: atomic('exchange'),
    compareExchange: atomic('compareExchange'),
    sub(ev, [array, index, value = UNDEFINED], receiver) {
      return atomic('add')(ev, [array, index, negate(ev, value)], receiver);
    },
    load: (ev, [array, index], receiver) => atomic('or')(ev, [array, index], receiver),
    store(ev, args, receiver) {
      const [, , value = UNDEFINED] = args;
      atomic('exchange')(ev, args, receiver);
      return isBig(value) ? value : scalar(toInteger(ev, value));
    },
  });
}
