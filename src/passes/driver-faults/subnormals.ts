// A kernel of f32 may flush subnormals, but one of f64 must read and write a Float32Array as JavaScript does. A
// subnormal f32 is its bits, as an integer, times the least float, so these convert through integers.
import type { Builder } from '../../ir/builder.ts';
import type { Program, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { f64, i32, match, u32 } from '../../ir/values.ts';
import { mapDeviceCode, type PassContext } from '../pass.ts';

const LEAST = 2 ** -149;
const LEAST_NORMAL = 2 ** -126;
const SIGN = 2 ** 31;

function widened(b: Builder, x: Value): Value {
  const bits = b.bitcast('u32', x);
  const size = b.op('and', bits, u32(SIGN - 1));
  const unit = b.select(b.op('eq', bits, size), f64(LEAST), f64(-LEAST));
  const tiny = b.op('mul', b.convert('f64', size), unit);
  return b.select(b.op('lt', size, u32(LEAST_NORMAL / LEAST)), tiny, b.convert('f64', x));
}

function narrowed(b: Builder, x: Value): Value {
  const size = b.op('abs', x);
  const bits = b.bitcast('u32', b.convert('f32', x));
  // Whole doubles start at 2^52, so this sum holds the rounded count of units in its low bits.
  const units = b.convert('u32', b.bitcast('u64', b.op('add', size, f64(2 ** 52 * LEAST))));
  const sign = b.op('and', b.convert('u32', b.op('shr', b.bitcast('u64', x), i32(32))), u32(SIGN));
  return b.bitcast('f32', b.select(b.op('lt', size, f64(LEAST_NORMAL)), b.op('or', units, sign), bits));
}

class Converter extends Rewriter {
  override statement(statement: Statement): Value | void {
    const source = statement.kind === 'operation' ? match(statement, 'convert')?.args[0] : undefined;
    const type = 'type' in statement ? statement.type : undefined;
    if (source?.type === 'f32' && type === 'f64') return widened(this.b, this.value(source));
    if (source?.type === 'f64' && type === 'f32') return narrowed(this.b, this.value(source));
    return super.statement(statement);
  }
}

export function keepSubnormals(program: Program, { target }: PassContext): Program {
  const isNeeded = target.faults?.flushesSingles && target.f64 && program.precision === 'f64';
  return isNeeded ? mapDeviceCode(program, (body) => new Converter().body(body)) : program;
}
