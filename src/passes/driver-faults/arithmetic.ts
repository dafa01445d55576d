// Arithmetic in forms that lavapipe gets right, whatever the module's execution modes ask for.
import { Builder } from '../../ir/builder.ts';
import type { Program, Statement, Value } from '../../ir/nodes.ts';
import type { Operator } from '../../ir/operators.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { isFloat } from '../../ir/types.ts';
import { f64, match } from '../../ir/values.ts';
import { mapDeviceCode, type PassContext } from '../pass.ts';
import type { DriverFaults } from '../target.ts';
import { disguised, hiddenZero } from './hidden.ts';

const ARITHMETIC: Operator[] = ['add', 'sub', 'mul', 'div'];

/**
 * Drivers unroll loops and put arguments in place, so they may find constants where Derecho sees none. Arithmetic
 * has a disguised operand already.
 */
function mayProveZero(value: Value): boolean {
  return value.kind === 'constant' ? value.value === 0 : !match(value, ...ARITHMETIC);
}

function rounded(b: Builder, operator: 'trunc' | 'roundEven', x: Value): Value {
  const size = b.op('abs', x);
  if (operator === 'trunc') return b.op('copySign', b.op('floor', size), x);
  // From here up all doubles are whole, so the sum rounds as wanted.
  const whole = f64(2 ** 52);
  const nearest = b.op('sub', b.op('add', size, whole), whole);
  return b.select(b.op('lt', size, whole), b.op('copySign', nearest, x), x);
}

class ArithmeticWriter extends Rewriter {
  constructor(
    b: Builder,
    readonly zero: Value,
    readonly faults: DriverFaults,
    readonly hasDoubles: boolean,
  ) {
    super(b);
  }

  override statement(statement: Statement): Value | void {
    if (statement.kind !== 'operation') return super.statement(statement);
    const { b, faults } = this;
    const { operator, type } = statement;
    const args = this.all(statement.args);
    if (faults.miscomparesWidened && operator === 'convert' && type === 'i64' && args[0].type === 'i32')
      return disguised(b, b.convert(type, args[0]), this.zero);
    if (!isFloat(type) || (type === 'f64' && !this.hasDoubles)) return super.statement(statement);
    if (faults.foldsZeros && ARITHMETIC.includes(operator))
      return b.op(operator, ...args.map((arg) => (mayProveZero(arg) ? disguised(b, arg, this.zero) : arg)));
    if (faults.misroundsDoubles && type === 'f64' && (operator === 'trunc' || operator === 'roundEven'))
      return rounded(b, operator, args[0]);
    return super.statement(statement);
  }
}

export function avoidArithmeticFaults(program: Program, { target }: PassContext): Program {
  const { faults } = target;
  if (!faults?.foldsZeros && !faults?.misroundsDoubles && !faults?.miscomparesWidened) return program;
  const b = new Builder();
  return mapDeviceCode(program, (body) =>
    b.body(() => new ArithmeticWriter(b, hiddenZero(b), faults, target.f64).inline(body)),
  );
}
