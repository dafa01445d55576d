// A kernel prints by adding a message's number and operands to the log in its heap. The host reads it when the call ends.
import type { Key } from '../../heap/keys.ts';
import type { Value } from '../../ir/nodes.ts';
import { int } from '../../ir/values.ts';
import type { Evaluator } from '../evaluator.ts';
import { cellOf, takeRows } from '../heap/columns.ts';
import { reify } from '../host/reify.ts';
import { newList } from '../objects/objects.ts';
import { type JsValue, UNDEFINED } from '../values.ts';
import type { Entry } from './builtin.ts';

const METHODS = ['log', 'info', 'warn', 'error', 'debug'] as const;
type Method = (typeof METHODS)[number];

/** Test runners and loggers replace the console's own functions, so these stand for whatever it has. */
const STAND_INS = new Map<Key, () => void>(METHODS.map((method) => [method, () => undefined]));

export function consoleMethod(ev: Evaluator, object: unknown, key: Key): JsValue | undefined {
  return object === console && STAND_INS.has(key) ? ev.inputs.fixed(STAND_INS.get(key)!) : undefined;
}

function asNumber(ev: Evaluator, operand: Value): Value {
  const { b } = ev;
  if (operand.type === 'big') ev.refuse('A kernel cannot print a BigInt.', 'Print Number(x), or its two halves.');
  return b.convert('f64', operand.type === 'bool' ? b.select(operand, int(1), int(0)) : operand);
}

function print(ev: Evaluator, method: Method, args: readonly JsValue[]): JsValue {
  const { b } = ev;
  const { schema } = ev.inputs.heaps.own;
  const { operands, build } = reify(ev, newList(ev, ev.newSite('message'), 'Array', args), 'printed');
  const areBooleans = operands.map(({ type }) => type === 'bool');
  const number = schema.messages.length;
  schema.messages.push({
    operands: operands.length,
    print(numbers, inputs) {
      const values = areBooleans.map((isBoolean, at) => (isBoolean ? numbers[at] !== 0 : numbers[at]));
      console[method](...(build(values, inputs) as unknown[]));
    },
  });
  const words = [int(number), ...operands].map((operand) => asNumber(ev, operand));
  const first = takeRows(ev, schema, schema.log.table, int(words.length));
  words.forEach((word, at) => b.store(cellOf(ev, schema, schema.log, b.op('add', first, int(at))), word));
  return UNDEFINED;
}

export function consoleBuiltins(): Entry[] {
  return METHODS.flatMap((method) =>
    [console[method], STAND_INS.get(method)].map((fn): Entry => [fn, { call: (ev, args) => print(ev, method, args) }]),
  );
}
