// The liberties that f32 and `fastMath` allow. They are taken here, before the math library is inlined,
// and the emitters take none, so the library's own arithmetic stays as written.
import type { Builder } from '../../ir/builder.ts';
import type { Operation, Program, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { isFloat } from '../../ir/types.ts';
import { f32, isConstant, match } from '../../ir/values.ts';
import { bodiesOf, flatten, operandsOf } from '../../ir/walk.ts';
import { eliminateDeadCode } from '../dead-code.ts';
import { mapDeviceCode, type PassContext } from '../pass.ts';

/**
 * Within 4 ulp, in half the instructions of the library's. The hardware raises 2 to the rounded product
 * x log2(e), and one term of the series makes up for the rounding.
 */
function exponential(b: Builder, x: Value): Value {
  const ln2 = Math.fround(Math.LN2);
  const exponent = b.op('mul', x, f32(Math.LOG2E));
  const power = b.op('approxExp2', exponent);
  const rest = [ln2, Math.LN2 - ln2].reduce((sum, part) => b.op('fma', exponent, f32(-part), sum), x);
  // Of a power that has overflowed or underflowed, the correction could only make NaN.
  const inRange = b.op('and', b.op('lt', f32(0), power), b.op('lt', power, f32(Infinity)));
  return b.select(inRange, b.op('fma', power, rest, power), power);
}

class Approximator extends Rewriter {
  constructor(readonly fastMath: boolean) {
    super();
  }

  override statement(statement: Statement): Value | void {
    if (statement.kind !== 'operation' || statement.type !== 'f32') return super.statement(statement);
    const { b } = this;
    const [x, y] = this.all(statement.args);
    const scaled = (value: Value, factor: number): Value => b.op('mul', value, f32(factor));
    if (!this.fastMath) return statement.operator === 'exp' ? exponential(b, x) : super.statement(statement);
    switch (statement.operator) {
      case 'div': {
        const root = match(y, 'approxSqrt');
        if (!root) return b.op('approxDiv', x, y);
        return isConstant(x, 1) ? b.op('approxRsqrt', ...root.args) : b.op('mul', x, b.op('approxRsqrt', ...root.args));
      }
      case 'sqrt':
        return b.op('approxSqrt', x);
      case 'sin':
        return b.op('approxSin', x);
      case 'cos':
        return b.op('approxCos', x);
      case 'exp':
        return b.op('approxExp2', scaled(x, Math.LOG2E));
      case 'log2':
        return b.op('approxLog2', x);
      case 'log':
        return scaled(b.op('approxLog2', x), Math.LN2);
      case 'log10':
        return scaled(b.op('approxLog2', x), Math.LN2 * Math.LOG10E);
      default:
        return super.statement(statement);
    }
  }
}

export function approximate(program: Program, { target, fastMath }: PassContext): Program {
  return target.approximations ? mapDeviceCode(program, (body) => new Approximator(fastMath).body(body)) : program;
}

class Fuser extends Rewriter {
  constructor(readonly mayFuse: (product: Value) => boolean) {
    super();
  }

  override statement(statement: Statement): Value | void {
    const sum = statement.kind === 'operation' && isFloat(statement.type) ? match(statement, 'add', 'sub') : undefined;
    const side = sum?.args.findLastIndex((arg) => match(arg, 'mul') && this.mayFuse(arg)) ?? -1;
    if (!sum || side < 0) return super.statement(statement);
    const { b } = this;
    const [x, y] = this.all((sum.args[side] as Operation).args);
    const other = this.value(sum.args[1 - side]);
    if (sum.operator === 'add') return b.op('multiplyAdd', x, y, other);
    return side === 0 ? b.op('multiplyAdd', x, y, b.op('neg', other)) : b.op('multiplyAdd', b.op('neg', x), y, other);
  }
}

/** Runs while integers are still `int`, which must never be fused. */
export function fuseMultiplyAdds(program: Program, { target, fastMath }: PassContext): Program {
  if (!target.fma || (program.precision === 'f64' && !fastMath)) return program;
  return mapDeviceCode(program, (body) => {
    const statements = flatten(body);
    const uses = new Map<Value, number>(statements.map((statement) => [statement as Value, 0]));
    for (const operand of statements.flatMap(operandsOf))
      if (uses.has(operand)) uses.set(operand, uses.get(operand)! + 1);
    // A product from outside a loop is already paid for.
    const siblings = new Set<Value>();
    for (const inner of [body, ...statements.flatMap(bodiesOf)]) {
      const own = new Set<unknown>(inner);
      for (const operand of inner.flatMap(operandsOf)) if (own.has(operand)) siblings.add(operand);
    }
    return eliminateDeadCode(
      new Fuser(
        (product) => uses.get(product) === 1 && siblings.has(product) && (fastMath || product.type === 'f32'),
      ).body(body),
    );
  });
}
