// Expands what machines do differently from JavaScript, or not at all: the functions of `Math`, the
// remainder of floats, `min` and `max` with NaN and signed zeros, and ToInt32.
import { splitTerms } from '../analysis/terms.ts';
import type { Builder } from '../ir/builder.ts';
import type { Body, Program, Return, Routine, Statement, Value } from '../ir/nodes.ts';
import { isLibraryFunction } from '../ir/operators.ts';
import { Rewriter } from '../ir/rewriter.ts';
import { type Float, isFloat } from '../ir/types.ts';
import { constant, isConstant, match, numberOf } from '../ir/values.ts';
import { powerOfTwo } from './floats/soft-conversions.ts';
import { mapDeviceCode, type PassContext } from './pass.ts';

/** Whether a routine of the math library will stand in the statement's place. */
export function becomesRoutine(statement: Statement): boolean {
  if (statement.kind !== 'operation') return false;
  return isLibraryFunction(statement.operator) || (statement.operator === 'rem' && isFloat(statement.type));
}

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

/** Reduces the angle once for both. */
function sineAndCosine(b: Builder, { parameters, body }: Routine, angle: Value): Value[] {
  const [x, which] = parameters;
  const { terms, fold } = splitTerms(body.slice(0, -1), () => false, [which]);
  const common = new Rewriter(b);
  common.values.set(x, angle);
  common.inline(terms);
  return [0, 1].map((choice) => {
    const inliner = common.fork();
    inliner.values.set(which, constant(angle.type as Float, choice));
    inliner.inline(fold);
    return inliner.value((body.at(-1) as Return).operands[0]);
  });
}

class OperatorExpander extends Rewriter {
  /** For a sine, the cosine of the same angle in the same body, and the reverse. */
  readonly #partners = new Map<Statement, Value>();

  constructor(
    readonly routine: PassContext['routine'],
    readonly emulatesF64: boolean,
    readonly hasSingleExtremes: boolean,
  ) {
    super();
  }

  override inline(body: Body): void {
    const waves = body.flatMap((statement) => match(statement as Value, 'sin', 'cos') ?? []);
    const sines = new Map(waves.filter(({ operator }) => operator === 'sin').map((sine) => [sine.args[0], sine]));
    for (const cosine of waves) {
      const sine = cosine.operator === 'cos' && sines.get(cosine.args[0]);
      if (sine) this.#partners.set(sine, cosine).set(cosine, sine);
    }
    super.inline(body);
  }

  override statement(statement: Statement): Value | void {
    if (statement.kind !== 'operation' || !isFloat(statement.args[0].type)) return super.statement(statement);
    const { b } = this;
    const { operator } = statement;
    const args = this.all(statement.args);
    if ((operator === 'min' || operator === 'max') && !(this.hasSingleExtremes && statement.type === 'f32'))
      return extremum(b, operator, args[0], args[1]);
    // In integers, these two are shorter than their expansions would be.
    if (this.emulatesF64 && args[0].type === 'f64' && (operator === 'wrap' || operator === 'rem'))
      return super.statement(statement);
    const exponent =
      this.emulatesF64 && operator === 'pow' && isConstant(args[0], 2) && match(args[1], 'convert')?.args[0];
    if (exponent && exponent.type === 'i32' && statement.type === 'f64')
      return b.bitcast('f64', powerOfTwo(b, exponent));
    if (operator === 'wrap') return wrap(b, args[0]);
    const partner = this.#partners.get(statement);
    if (partner && !this.values.has(statement)) {
      const both = sineAndCosine(b, this.routine('sineOrCosine', statement.type as Float), args[0]);
      const [own, other] = operator === 'sin' ? both : both.toReversed();
      this.values.set(statement, own).set(partner, other);
    }
    if (partner) return this.value(statement);
    if (operator === 'rem' || isLibraryFunction(operator))
      return inlineRoutine(b, this.routine(operator, args[0].type as Float), args);
    return super.statement(statement);
  }
}

export function expandBody(body: Body, routine: PassContext['routine']): Body {
  return new OperatorExpander(routine, false, false).body(body);
}

export function expandOperators(program: Program, { routine, target }: PassContext): Program {
  return mapDeviceCode(program, (body) =>
    new OperatorExpander(routine, !target.f64, target.singleExtremes ?? false).body(body),
  );
}
