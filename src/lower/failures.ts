// Errors that a kernel raises while it runs.
import type { Failure, Value } from '../ir/nodes.ts';
import { makesError, stackFrames, withOrigin } from '../ir/origin.ts';
import {
  applied,
  known,
  type Maker,
  makerOf,
  operand,
  type Phrase,
  raising,
  type Recipe,
  spell,
} from '../ir/recipes.ts';
import { FALSE, isConstant } from '../ir/values.ts';
import { describePosition, originalText } from '../source/diagnostics.ts';
import type { Position } from '../source/position.ts';
import { UNREACHABLE, unwind } from './control.ts';
import type { Evaluator } from './evaluator.ts';
import { reify } from './host/reify.ts';
import { newExpression } from './objects/classes.ts';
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
  raise: Maker,
  operands: readonly Value[] = [],
): void {
  check(ev, condition, { reason: 'other', description, raise }, operands);
}

function withIndices(ev: Evaluator, operands: readonly Value[]): Value[] {
  return [...operands, ...ev.iterations.map(({ index }) => index)];
}

/** A phrase for each parallel loop, for a check that has the operands that `withIndices` gives. */
function iterationPhrases(ev: Evaluator, operands: readonly Value[]): Recipe[] {
  const indices = ev.iterations.map(({ name }, level) => spell`${name} = ${operand(operands.length + level)}`);
  return indices.map((index, level) => (level === 0 ? spell`in the iteration ${index}` : index));
}

/** Raises an error whose message goes on to name the iteration and the source line. */
export function requireHere(
  ev: Evaluator,
  condition: Value,
  failure: Pick<Failure, 'reason' | 'description'> & {
    class: ErrorConstructor;
    message: Phrase;
  },
  operands: readonly Value[] = [],
): void {
  const { position } = ev.b;
  const where = [
    ...iterationPhrases(ev, operands),
    ...(position ? [spell`at ${() => describePosition(position)}`] : []),
  ];
  const make = raising(failure.class, spell`${failure.message}\n  ${applied('join', known(', '), ...where)}`);
  const { reason, description } = failure;
  check(ev, condition, { reason, description, raise: make }, withIndices(ev, operands));
}

export function failWithTypeError(ev: Evaluator, message: string): never {
  const catcher = ev.handlers.findLast((handler) => handler.kind === 'catch');
  const error = newExpression(ev, ev.inputs.fixed(TypeError), [literal(message)]);
  if (catcher && !ev.region.inParallelBeyond(catcher.region)) throwValue(ev, error);
  // A `finally` block may return or throw instead. One around a parallel loop cannot run in an iteration.
  if (!ev.region.parallel) unwind(ev, 0);
  return endWith(ev, error, { reason: 'other', description: message });
}

const INDEX_FAULTS = new Map([
  [true, known('is outside')],
  [false, known('is not an integer, so it is outside')],
]);

/** `array` is the array's name, or the expression that gave it. */
export function requireIndex(
  ev: Evaluator,
  condition: Value,
  array: string | Position,
  index: Value,
  length: Value,
): void {
  const name = typeof array === 'string' ? array : () => originalText(array);
  const fault: Recipe = { kind: 'choice', tag: applied('isInteger', operand(0)), options: INDEX_FAULTS };
  const message = spell`Index ${operand(0)} ${fault} \`${name}\`, which has length ${operand(1)}.`;
  requireHere(ev, condition, { reason: 'bounds', description: 'bounds', class: RangeError, message }, [index, length]);
}

export function throwValue(ev: Evaluator, error: JsValue): never {
  const catcher = ev.handlers.findLast((handler) => handler.kind === 'catch');
  if (catcher && ev.region.inParallelBeyond(catcher.region)) {
    ev.refuse(
      '`throw` cannot leave a parallel loop for a `catch` around it, because its iterations run in no order.',
      'Put the `try` inside the loop, or around the call of the kernel.',
    );
  }
  if (catcher) return catcher.catch(error);
  // A `finally` block may still change the error.
  unwind(ev, 0);
  return endWith(ev, error, { reason: 'throw', description: 'throw' });
}

/** Ends the call. The error's message stays JavaScript's, and its stack tells the iteration and the line. */
function endWith(ev: Evaluator, error: JsValue, failure: Pick<Failure, 'reason' | 'description'>): never {
  const { operands, build } = reify(ev, error, 'thrown');
  const { position } = ev.b;
  const phrases = iterationPhrases(ev, operands);
  const iteration = phrases.length > 0 ? spell`\n    ${applied('join', known(', '), ...phrases)}` : '';
  const make = makerOf(withOrigin(build.recipe, spell`${iteration}${() => stackFrames(position)}`));
  const carried = makesError(build.recipe) ? withIndices(ev, operands) : operands;
  check(ev, FALSE, { ...failure, raise: make }, carried);
  throw UNREACHABLE;
}
