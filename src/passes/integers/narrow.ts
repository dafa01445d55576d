// Replaces `int` in device code with the narrowest machine type that range analysis allows. An integer that
// may pass 2^53, be NaN or show the sign of a zero becomes an f64, which is what it is in JavaScript.
// Conditions and checks that the ranges decide disappear on the way.
import {
  between,
  EXACT,
  hasNumbers,
  INT32,
  type Interval,
  join,
  mayBeZero,
  SAFE,
  UINT32,
  within,
} from '../../analysis/interval.ts';
import { analyzeRanges, type Ranges } from '../../analysis/ranges.ts';
import { signedZeros } from '../../analysis/zero-signs.ts';
import type { Builder } from '../../ir/builder.ts';
import type {
  Access,
  Body,
  Check,
  For,
  Launch,
  Local,
  Operation,
  Program,
  Remark,
  Statement,
  Store,
  Value,
} from '../../ir/nodes.ts';
import { applied, operand as operandAt, withOperands } from '../../ir/recipes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { isFloat, type Precision, type ScalarType } from '../../ir/types.ts';
import { constant, f64 } from '../../ir/values.ts';
import { definedIn, updatedLoad } from '../../ir/walk.ts';
import { eliminateDeadCode } from '../dead-code.ts';
import { type PassContext, replaceLaunches } from '../pass.ts';
import { divideIntegers, type Division } from './division.ts';
import { divideByHost } from './reciprocals.ts';

type Representation = 'i32' | 'u32' | 'i64' | 'f64';

function covering(...intervals: readonly Interval[]): Representation {
  const all = intervals.reduce(join);
  return within(all, INT32) ? 'i32' : within(all, UINT32) ? 'u32' : within(all, SAFE) ? 'i64' : 'f64';
}

const ROUNDING = { divFloor: 'floor', divCeil: 'ceil', divTrunc: 'trunc' } as const;

const BY_RECIPROCALS: Remark = { kind: 'applied', text: 'divides by multiplying, with reciprocals from the host' };

class Narrower extends Rewriter {
  constructor(
    readonly ranges: Ranges,
    readonly inside: ReadonlySet<Value>,
    readonly signed: ReadonlySet<Value | Local>,
    /** Where reciprocals are worked out, if they pay. */
    readonly host: Builder | undefined,
  ) {
    super();
  }

  override statement(statement: Statement): Value | void {
    const { b } = this;
    const intervals = this.ranges.at(statement);
    if (!intervals) return undefined;
    switch (statement.kind) {
      case 'operation':
        return this.#operation(statement, intervals);
      case 'declare': {
        const { local } = statement;
        const type = local.type === 'int' ? this.#representation(local, this.ranges.ofLocal(local)) : local.type;
        return void this.locals.set(local, b.declare(type, local.name));
      }
      case 'set': {
        const local = this.local(statement.local);
        if (statement.value.type !== 'int') return super.statement(statement);
        // The outliner moves a conversion to `int` to the host.
        const forHost = (): Value =>
          b.define<Operation>({
            kind: 'operation',
            operator: 'convert',
            type: 'int',
            args: [this.#held(statement.value)],
          });
        return b.set(local, local.type === 'int' ? forHost() : this.#as(statement.value, local.type as Representation));
      }
      case 'if':
        return intervals[0].min === intervals[0].max
          ? this.inline(intervals[0].min ? statement.consequent : statement.alternate)
          : super.statement(statement);
      case 'check':
        return intervals[0].min === 1 ? undefined : this.#check(statement);
      case 'for':
        return this.#for(statement, intervals);
      case 'assume':
        return undefined;
      default:
        return super.statement(statement);
    }
  }

  override access(access: Access): Access {
    // An update is known by the index that its load and store share, so both must narrow it alike.
    const first = ('updates' in access && updatedLoad(access as Store)) || access;
    // The index has passed its check, so it is whole and in range whatever its type.
    const interval = this.ranges.at(first as Statement)![1];
    return { ...super.access(access), index: this.#as(access.index, within(interval, INT32) ? 'i32' : 'i64') };
  }

  #representation(holder: Value | Local, interval: Interval): Representation {
    return this.signed.has(holder) ? 'f64' : covering(interval);
  }

  #as(value: Value, type: ScalarType): Value {
    return this.b.convert(type, this.value(value));
  }

  /** The value in its own representation. */
  #held(value: Value): Value {
    const held = this.value(value);
    if (held.type !== 'int') return held;
    return this.b.convert(
      this.inside.has(value) || value.kind === 'constant' ? this.#representation(value, this.ranges.of(value)) : 'f64',
      held,
    );
  }

  #check({ condition, failure, operands }: Check): void {
    const raise = withOperands(
      failure.raise,
      operands.map(({ type }, at) => (type === 'int' ? applied('toNumber', operandAt(at)) : operandAt(at))),
    );
    this.b.check(
      this.value(condition),
      { ...failure, raise },
      operands.map((operand) => this.#held(operand)),
    );
  }

  #for(loop: For, [start, end]: readonly Interval[]): void {
    const { b } = this;
    const index = this.ranges.of(loop.index);
    if (!hasNumbers(index)) return;
    const counted = this.#representation(loop.index, join(start, between(index.min, index.max + 1)));
    if (counted === 'f64' || within(end, SAFE)) {
      const common = counted === 'f64' ? counted : covering(start, end, between(-1, index.max + 1));
      return this.for(loop, this.#as(loop.start, common), this.#as(loop.end, common));
    }
    const [first, limit] = [this.#as(loop.start, 'f64'), this.#as(loop.end, 'f64')];
    const cap = f64(index.max + 1);
    const clamped = b.select(b.op('lt', first, limit), b.select(b.op('lt', limit, cap), limit, cap), first);
    const type = counted === 'u32' ? 'i64' : counted;
    return this.for(loop, this.#as(loop.start, type), b.convert(type, clamped));
  }

  #operation(operation: Operation, intervals: readonly Interval[]): Value {
    const { b, ranges } = this;
    const { operator, type, args } = operation;
    const result = ranges.of(operation);
    if (type === 'bool' && result.min === result.max) return constant('bool', result.min === 1);
    if (type !== 'int' && args.every((arg) => arg.type !== 'int')) return super.statement(operation) as Value;
    const own = this.#representation(operation, result);
    const [x, y] = args;
    const operandsAs = (common: Representation): Value[] =>
      args.map((arg) => (arg.type === 'int' ? this.#as(arg, common) : this.value(arg)));

    switch (operator) {
      case 'convert':
        if (type !== 'int' && isFloat(type) && !this.inside.has(x)) return this.#as(x, type);
        return type === 'int'
          ? this.#as(x, isFloat(x.type) ? 'f64' : own)
          : b.convert(type, isFloat(type) ? this.#held(x) : this.#as(x, 'i64'));
      case 'wrap':
        if (!within(intervals[0], between(-(2 ** 62), 2 ** 62))) return b.op('wrap', this.#as(x, 'f64'));
        return b.convert(
          'i32',
          isFloat(this.value(x).type) || !this.inside.has(x) ? this.#as(x, 'i64') : this.value(x),
        );
      case 'inBounds':
        return this.#inBounds(operandsAs(covering(...intervals)), intervals);
      case 'select': {
        const common = own === 'f64' ? own : covering(result, ...intervals.slice(1));
        return b.convert(own, b.op('select', ...operandsAs(common)));
      }
      case 'rem':
      case 'divFloor':
      case 'divCeil':
      case 'divTrunc':
        return b.convert(own, this.#divide(operator, x, y, intervals, own));
      case 'asIntN':
      case 'asUintN':
        return super.statement(operation) as Value;
      default: {
        if (type === 'bool') return b.op(operator, ...operandsAs(covering(...intervals)));
        // Negation and `abs` mean nothing on an unsigned type.
        const signedness = operator === 'neg' || operator === 'abs' ? [between(-1, -1)] : [];
        return b.convert(
          own,
          b.op(operator, ...operandsAs(own === 'f64' ? own : covering(result, ...intervals, ...signedness))),
        );
      }
    }
  }

  #inBounds([index, length]: readonly Value[], [position, size]: readonly Interval[]): Value {
    const { b } = this;
    if (position.min >= 0) return b.op('lt', index, length);
    if (index.type === 'f64' || size.min < 0)
      return b.op('and', b.op('le', constant(index.type as Representation, 0), index), b.op('lt', index, length));
    const unsigned = index.type === 'i64' ? 'u64' : 'u32';
    return b.op('lt', b.convert(unsigned, index), b.convert(unsigned, length));
  }

  #divide(
    operator: Division['operator'],
    x: Value,
    y: Value,
    [dividend, divisor]: readonly Interval[],
    own: Representation,
  ): Value {
    const { b } = this;
    // Up to EXACT, rounding a quotient in f64 cannot carry it across a whole number.
    const limit = operator === 'rem' ? SAFE : EXACT;
    if (own === 'f64' || mayBeZero(divisor) || !within(dividend, limit) || !within(divisor, limit)) {
      const operands = [this.#as(x, 'f64'), this.#as(y, 'f64')];
      return operator === 'rem' ? b.op('rem', ...operands) : b.op(ROUNDING[operator], b.op('div', ...operands));
    }
    const common = covering(dividend, divisor, ...(divisor.min < 0 ? [between(0, -dividend.min)] : []));
    const hasMagnitude = common === 'i64' || (common === 'i32' && dividend.min > INT32.min);
    const division = { operator, x: this.#as(x, common), y, dividend, divisor };
    if (this.host && hasMagnitude && divisor.min > 0 && y.kind !== 'constant' && !this.inside.has(y))
      return divideByHost(this.host, b, division);
    return divideIntegers(b, { ...division, y: this.#as(y, common) });
  }
}

export function narrowBody(body: Body, ranges: Ranges, precision: Precision, host?: Builder): Body {
  // Under f32 an integer zero may lose its sign.
  const signed = precision === 'f64' ? signedZeros(body, ranges) : new Set<Value>();
  return eliminateDeadCode(new Narrower(ranges, definedIn(body), signed, host).body(body));
}

export function narrowIntegers(program: Program, { target }: PassContext): Program {
  const known = analyzeRanges(program.body);
  return replaceLaunches(program, (launch, b) => {
    const ranges = analyzeRanges([launch], (value) => known.of(value));
    const { length } = b.current.statements;
    const multiplies = target.distribution === 'grid' && launch.variant === 'fast';
    const body = narrowBody(launch.body, ranges, program.precision, multiplies ? b : undefined);
    const remarks = b.current.statements.length > length ? [BY_RECIPROCALS] : [];
    b.add<Launch>({ ...launch, body, remarks: [...launch.remarks, ...remarks] });
  });
}
