// Errors that a kernel raises while it runs.
import type { Failure, Value } from '../ir/nodes.ts';
import type { Literal } from '../ir/types.ts';
import { FALSE, isConstant } from '../ir/values.ts';
import { describePosition, originalText } from '../source/diagnostics.ts';
import type { Position } from '../source/position.ts';
import { newExpression } from './classes.ts';
import { UNREACHABLE, unwind } from './control.ts';
import type { Evaluator } from './evaluator.ts';
import { reify } from './reify.ts';
import { type JsValue, literal } from './values.ts';

function check(ev: Evaluator, condition: Value, failure: Failure, operands: readonly Value[]): void {
  ev.b.check(condition, failure, operands);
  if (isConstant(condition, false)) throw UNREACHABLE;
}

/** Raises an error of the language, as JavaScript words it, unless the condition holds. */
export function requireThat(
  ev: Evaluator,
  condition: Value,
  description: string,
  raise: (operands: readonly Literal[]) => unknown,
  operands: readonly Value[] = [],
): void {
  check(ev, condition, { reason: 'other', description, raise }, operands);
}

/** Raises an error whose message goes on to name the iteration and the source line. */
export function requireHere(
  ev: Evaluator,
  condition: Value,
  failure: Pick<Failure, 'reason' | 'description'> & {
    class: ErrorConstructor;
    message: string | ((operands: readonly Literal[]) => string);
  },
  operands: readonly Value[] = [],
): void {
  const { position } = ev.b;
  const names = ev.iterations.map(({ name }) => name);
  const count = operands.length;
  const { message } = failure;
  const raise = (values: readonly Literal[]): Error => {
    const iteration = names.map((name, level) => `${name} = ${values[count + level]}`).join(', ');
    const where = [iteration && `in the iteration ${iteration}`, position && `at ${describePosition(position)}`];
    return new failure.class(
      `${typeof message === 'string' ? message : message(values)}\n  ${where.filter(Boolean).join(', ')}`,
    );
  };
  const { reason, description } = failure;
  check(ev, condition, { reason, description, raise }, [...operands, ...ev.iterations.map(({ index }) => index)]);
}

export function failWithTypeError(ev: Evaluator, message: string): never {
  const catcher = ev.handlers.findLast((handler) => handler.kind === 'catch');
  if (catcher && !ev.region.inParallelBeyond(catcher.region))
    throwValue(ev, newExpression(ev, ev.inputs.fixed(TypeError), [literal(message)]));
  requireHere(ev, FALSE, { reason: 'other', description: message, class: TypeError, message });
  throw UNREACHABLE;
}

/** `array` is the array's name, or the expression that gave it. */
export function requireIndex(
  ev: Evaluator,
  condition: Value,
  array: string | Position,
  index: Value,
  length: Value,
): void {
  const message = ([at, count]: readonly Literal[]): string => {
    const name = typeof array === 'string' ? array : originalText(array);
    const fault = Number.isInteger(at) ? 'is outside' : 'is not an integer, so it is outside';
    return `Index ${at} ${fault} \`${name}\`, which has length ${count}.`;
  };
  requireHere(ev, condition, { reason: 'bounds', description: 'bounds', class: RangeError, message }, [index, length]);
}

export function throwValue(ev: Evaluator, error: JsValue): never {
  const catcher = ev.handlers.findLast((handler) => handler.kind === 'catch');
  if (catcher) return catcher.catch(error);
  const { operands, build } = reify(ev, error, 'thrown');
  unwind(ev, 0);
  check(ev, FALSE, { reason: 'throw', description: 'throw', raise: (values) => build(values, []) }, operands);
  throw UNREACHABLE;
}
