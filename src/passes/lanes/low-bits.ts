// Computes in 32 bits what is computed in 64 only to be cut to 32, as in `(a + b) | 0`. To a scalar processor that is all
// the same, but in lanes the wide form takes twice the registers, and shuffles to get there and back.
import type { Builder } from '../../ir/builder.ts';
import type { For, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { isMachineInteger, isWide } from '../../ir/types.ts';
import { match } from '../../ir/values.ts';
import { eliminateDeadCode } from '../dead-code.ts';

/** Bounds the work where operands are shared. */
const MAX_DEPTH = 6;

function lowBits(b: Builder, value: Value, depth: number): Value {
  const operation =
    depth < MAX_DEPTH && isWide(value.type) && match(value, 'add', 'sub', 'mul', 'neg', 'and', 'or', 'xor', 'not');
  if (!operation) return b.convert('u32', value);
  return b.op(operation.operator, ...operation.args.map((arg) => lowBits(b, arg, depth + 1)));
}

class LowBitWriter extends Rewriter {
  override statement(statement: Statement): Value | void {
    if (statement.kind !== 'operation' || statement.operator !== 'convert') return super.statement(statement);
    const { type, args } = statement;
    if (!isMachineInteger(type) || isWide(type) || !isWide(args[0].type)) return super.statement(statement);
    return this.b.convert(type, lowBits(this.b, this.value(args[0]), 0));
  }
}

export function keepLowBits(loop: For): For {
  return (eliminateDeadCode(new LowBitWriter().body([loop]))[0] as For | undefined) ?? { ...loop, body: [] };
}
