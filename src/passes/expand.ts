// Expands what machines do differently from JavaScript, or not at all: the functions of `Math`, the
// remainder of floats, `min` and `max` with NaN and signed zeros, and ToInt32.
import type { Builder } from '../ir/builder.ts';
import type { Body, Program, Return, Routine, Statement, Value } from '../ir/nodes.ts';
import { isLibraryFunction } from '../ir/operators.ts';
import { Rewriter } from '../ir/rewriter.ts';
import { type Float, isFloat } from '../ir/types.ts';
import { constant, isConstant, match, numberOf } from '../ir/values.ts';
import { powerOfTwo } from './floats/soft-conversions.ts';
import { mapDeviceCode, type PassContext } from './pass.ts';

function extremum(b: Builder, operator: 'min' | 'max', first: Value, second: Value): Value {
  const [x, y] = first.kind === 'constant' ? [second, first] : [first, second];
  const beats = (p: Value, q: Value, orEqual: boolean = false): Value =>
    b.op(orEqual ? 'le' : 'lt', ...(operator === 'min' ? [p, q] : [q, p]));
  const bound = numberOf(y);
  // Against a constant, one comparison does: a NaN fails it and stays, and the constant wins a tie if it is the better zero.
  if (bound !== undefined && !Number.isNaN(bound))
    return b.select(beats(y, x, Object.is(bound, operator === 'min' ? -0 : 0)), y, x);
  const type = x.type as Float;
  const bits = type === 'f32' ? 'u32' : 'u64';
  const tie = b.bitcast(type, b.op(operator === 'min' ? 'or' : 'and', b.bitcast(bits, x), b.bitcast(bits, y)));
  return b.select(beats(x, y), x, b.select(beats(y, x), y, b.select(b.op('eq', x, y), tie, constant(type, NaN))));
}

function wrap(b: Builder, x: Value): Value {
  const number = (value: number): Value => constant(x.type as Float, value);
  // Taking away the multiples of 2^32 is exact, and leaves NaN of an infinity.
  const rest = b.op('sub', x, b.op('mul', b.op('trunc', b.op('mul', x, number(2 ** -32))), number(2 ** 32)));
  return b.convert('i32', b.convert('i64', b.select(b.op('eq', rest, rest), rest, number(0))));
}

function inlineRoutine(b: Builder, { parameters, body }: Routine, args: readonly Value[]): Value {
  const inliner = new Rewriter(b);
  parameters.forEach((parameter, position) => inliner.values.set(parameter, args[position]));
  inliner.inline(body.slice(0, -1));
  return inliner.value((body.at(-1) as Return).operands[0]);
}

class Expander extends Rewriter {
  constructor(
    readonly routine: PassContext['routine'],
    readonly emulatesF64: boolean,
  ) {
    super();
  }

  override statement(statement: Statement): Value | void {
    if (statement.kind !== 'operation' || !isFloat(statement.args[0].type)) return super.statement(statement);
    const { b } = this;
    const { operator } = statement;
    const args = this.all(statement.args);
    if (operator === 'min' || operator === 'max') return extremum(b, operator, args[0], args[1]);
    // In integers, these two are shorter than their expansions would be.
    if (this.emulatesF64 && args[0].type === 'f64' && (operator === 'wrap' || operator === 'rem'))
      return super.statement(statement);
    const exponent =
      this.emulatesF64 && operator === 'pow' && isConstant(args[0], 2) && match(args[1], 'convert')?.args[0];
    if (exponent && exponent.type === 'i32' && statement.type === 'f64')
      return b.bitcast('f64', powerOfTwo(b, exponent));
    if (operator === 'wrap') return wrap(b, args[0]);
    if (operator === 'rem' || isLibraryFunction(operator))
      return inlineRoutine(b, this.routine(operator, args[0].type as Float), args);
    return super.statement(statement);
  }
}

export function expandBody(body: Body, routine: PassContext['routine']): Body {
  return new Expander(routine, false).body(body);
}

export function expandOperators(program: Program, { routine, target }: PassContext): Program {
  return mapDeviceCode(program, (body) => new Expander(routine, !target.f64).body(body));
}
