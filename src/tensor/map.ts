// A user's function as an elementwise operation, whose gradients are the compiler's slopes. Its captures are live and a
// tensor is a value, so it stays lazy only if nothing that it reads can change.
import type { NumberFunction } from '../language/slopes.ts';
import { brief } from '../support/messages.ts';
import { type DType, isBig, isFloat } from './dtypes.ts';
import { evaluate } from './evaluate.ts';
import { Expression, isRecordingHistory, retyped } from './expression.ts';
import { Handle } from './handle.ts';
import { examine, type MappedFunction } from './mapped-function.ts';
import { conform, floatAmong, type Operand, typeFor } from './ops/elementwise.ts';
import { mul } from './ops/operations.ts';

/** So that a kernel's parameters stay within every device's limit. */
const MOST_OPERANDS = 16;

export function checkFunction(fn: unknown): NumberFunction {
  if (typeof fn === 'function') return fn as NumberFunction;
  throw new TypeError(`map takes a function first, not ${fn instanceof Handle ? 'a tensor' : brief(fn)}.`);
}

function requireCall(fn: NumberFunction, operands: readonly Operand[]): void {
  if (!operands.some((operand) => operand instanceof Expression))
    throw new TypeError('map takes at least one tensor after its function.');
  if (operands.length > MOST_OPERANDS)
    throw new RangeError(`map takes at most ${MOST_OPERANDS} operands, not ${operands.length}.`);
  if (fn.length > operands.length)
    throw new TypeError(
      `The function has ${fn.length} parameters, but map gives it ${operands.length}: an element of each operand, and no index.`,
    );
}

/** These would leave a gradient wrong without a word. */
function requireTrueGradients({ capturedTensors, drawsRandomNumbers }: MappedFunction, hasSlopes: boolean): void {
  if (isRecordingHistory() && capturedTensors.some((each) => each instanceof Handle && each.requiresGrad))
    throw new TypeError(
      'The function captures a tensor that requires gradients, and map gives them only to its operands. Make it one, or capture its detach().',
    );
  if (hasSlopes && drawsRandomNumbers)
    throw new TypeError(
      'The function uses Math.random, so its gradient would see other numbers than its value. Give it rand(shape) as an operand.',
    );
}

/** Integers that are numbers stay exact. */
function elementType(operand: Operand, precision: DType): DType {
  return operand instanceof Expression && !isFloat(operand.dtype) && !isBig(operand.dtype) ? operand.dtype : precision;
}

/** The result is held while `use` runs. */
export function mapped<T>(fn: NumberFunction, operands: readonly Operand[], use: (result: Expression) => T): T {
  requireCall(fn, operands);
  const precision = floatAmong(operands);
  const type = typeFor('map', operands, precision);
  const inputs = operands.map((operand) => conform(operand, retyped(type, elementType(operand, precision))));
  const needs = inputs.map(({ dtype, isTracked }) => ({ dtype, needsSlope: isTracked && isRecordingHistory() }));
  const facts = examine(fn, precision, type.device, needs);
  requireTrueGradients(
    facts,
    needs.some(({ needsSlope }) => needsSlope),
  );

  const { name, cost, isTimeless } = facts;
  const applied = (slopeBy?: number): Expression => {
    const own = slopeBy === undefined ? name : `${name}By${slopeBy}`;
    return new Expression(
      type,
      { kind: 'apply', fn: { name: own, compute: fn, cost, isForeign: true, slopeBy } },
      inputs,
    );
  };
  const slopes = needs.map(({ needsSlope }, at) => (needsSlope && !isTimeless ? applied(at) : undefined));
  const kept = slopes.filter((each) => each !== undefined);
  const result = applied().from([...inputs, ...kept], (gradient) =>
    needs.map(({ needsSlope }, at) => (needsSlope ? mul(gradient, slopes[at] ?? applied(at)) : undefined)),
  );
  result.retain();
  try {
    // Fused behind a total, the function would stand in no parallel loop, and so have no scratch of its own.
    if (kept.length > 0 && result.size === 1) evaluate(inputs);
    if (!isTimeless) evaluate([result, ...kept]);
    return use(result);
  } finally {
    result.release();
  }
}
