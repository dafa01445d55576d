// On a target without f64, holds each remaining f64 as the u64 of its bits and computes with integers. Other passes
// need not know, and integers of unknown range still get JavaScript's answers.
//
// It works on finished kernels, since making them adds f64 of its own. Only what takes a loop is written earlier,
// for the sake of the passes that look after loops.
import { InternalError } from '../../errors.ts';
import { Builder } from '../../ir/builder.ts';
import { implementation } from '../../ir/evaluate.ts';
import type { Access, Dispatch, For, Kernel, Operation, Program, Remark, Statement, Value } from '../../ir/nodes.ts';
import { isComparison } from '../../ir/operators.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import type { Element, Literal, Type } from '../../ir/types.ts';
import { constant, input, isConstant, match } from '../../ir/values.ts';
import { findAll } from '../../ir/walk.ts';
import { eliminateDeadCode } from '../dead-code.ts';
import { mapDeviceCode, type PassContext, replaceDispatches } from '../pass.ts';
import { notation } from './notation.ts';
import { softAdd, softDivide, softFma, softMultiply, softRemainder, softRoot } from './soft-arithmetic.ts';
import { fromInteger, fromSingle, softCompare, softRound, toInteger, toSingle } from './soft-conversions.ts';
import { magnitudeOf, SIGN, signOf } from './soft-format.ts';

const bitsOf = implementation('bitcast', 'f64', 'u64')!;

function held<T extends Type | Element>(type: T): T | 'u64' {
  return type === 'f64' ? 'u64' : type;
}

function sum(b: Builder, x: Value, y: Value): Value {
  const { eq, select } = notation(b);
  // Most reductions end by adding their total to zero.
  return isConstant(x, 0) ? select(eq(y, SIGN), x, y) : softAdd(b, x, y);
}

function emulate(b: Builder, { operator, type, args }: Operation, [x, y, z]: readonly Value[]): Value {
  const { or, xor } = notation(b);
  if (isComparison(operator)) return softCompare(b, operator, x, y);
  switch (operator) {
    case 'select':
      return b.select(x, y, z);
    case 'bitcast':
      return b.convert(held(type), x);
    case 'convert':
    case 'wrap':
      if (type === 'f64') return args[0].type === 'f32' ? fromSingle(b, x) : fromInteger(b, x);
      return type === 'f32' ? toSingle(b, x) : b.convert(type, toInteger(b, x));
    case 'neg':
      return xor(x, SIGN);
    case 'abs':
      return magnitudeOf(b, x);
    case 'copySign':
      return or(magnitudeOf(b, x), signOf(b, y));
    case 'floor':
    case 'ceil':
    case 'trunc':
    case 'roundEven':
      return softRound(b, operator, x);
    case 'add':
      return sum(b, x, y);
    case 'sub':
      return sum(b, x, xor(y, SIGN));
    case 'mul':
      return softMultiply(b, x, y);
    case 'div':
      return softDivide(b, x, y);
    case 'sqrt':
      return softRoot(b, x);
    case 'fma':
    case 'multiplyAdd':
      return softFma(b, x, y, z);
    default:
      throw new InternalError(`There is no emulation of ${operator}`);
  }
}

class Emulator extends Rewriter {
  override value(value: Value): Value {
    return value.kind === 'constant' && value.type === 'f64'
      ? constant('u64', bitsOf(value.value))
      : super.value(value);
  }

  override access(access: Access): Access {
    return { ...super.access(access), element: held(access.element) };
  }

  override statement(statement: Statement): Value | void {
    const { b } = this;
    if (statement.kind === 'operation' && (statement.type === 'f64' || statement.args[0].type === 'f64'))
      return emulate(b, statement, this.all(statement.args));
    if (statement.kind === 'atomic' && statement.element === 'f64')
      throw new InternalError('A target without f64 claims atomics on it');
    if (statement.kind === 'declare')
      return void this.locals.set(statement.local, b.declare(held(statement.local.type), statement.local.name));
    if (statement.kind !== 'allocate' || statement.element !== 'f64') return super.statement(statement);
    const { contents } = statement;
    const bits = typeof contents === 'string' ? contents : contents.map((item: Literal) => bitsOf(item));
    return super.statement({ ...statement, element: 'u64', contents: bits });
  }
}

function remarksOn({ body }: Kernel): Remark[] {
  const dear = findAll(body, 'operation').find(
    (operation) => operation.type === 'f64' && match(operation, 'add', 'sub', 'mul', 'div'),
  );
  const text = 'f64 arithmetic is emulated, since the device has none';
  return dear ? [{ kind: 'missed', text, position: dear.position }] : [];
}

function emulateIn(dispatch: Dispatch, host: Builder): void {
  const { kernel } = dispatch;
  const emulator = new Emulator();
  const parameters = kernel.parameters.map((parameter) => {
    if (parameter.type !== 'f64') return parameter;
    const bits = input('u64', parameter.slot, parameter.name);
    emulator.values.set(parameter, bits);
    return bits;
  });
  const args = dispatch.args.map((arg, slot) =>
    kernel.parameters[slot].type === 'f64' ? host.convert('f64', arg) : arg,
  );
  const emulated: Kernel = { ...kernel, parameters, body: eliminateDeadCode(emulator.body(kernel.body)) };

  host.add<Dispatch>({ ...dispatch, kernel: emulated, args, remarks: [...dispatch.remarks, ...remarksOn(kernel)] });
}

export function emulateDoubles(program: Program, { target }: PassContext): Program {
  return target.f64 ? program : replaceDispatches(program, emulateIn);
}

class LoopWriter extends Rewriter {
  override statement(statement: Statement): Value | void {
    if (statement.kind !== 'operation' || statement.operator !== 'rem' || statement.type !== 'f64')
      return super.statement(statement);
    const { b } = this;
    const [x, y] = this.all(statement.args).map((arg) => b.bitcast('u64', arg));
    return b.bitcast('f64', softRemainder(b, x, y));
  }

  override for(loop: For, start: Value, end: Value): void {
    if (start.type !== 'f64') return super.for(loop, start, end);
    const { b } = this;
    const { add, lt, not } = notation(b);
    const next = b.declare('f64', 'index', start);
    return b.labelled('loop', (label) => {
      const index = b.get(next);
      this.labels.set(loop.label, label);
      this.values.set(loop.index, index);
      b.breakIf(not(lt(index, end)), label);
      b.set(next, add(index, 1));
      this.inline(loop.body);
    });
  }
}

export function emulateDoubleLoops(program: Program, { target }: PassContext): Program {
  return target.f64 ? program : mapDeviceCode(program, (body) => new LoopWriter().body(body));
}
