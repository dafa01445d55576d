// Makes up for a target whose `fma`, `div` or `sqrt` may round wrongly, and settles each `multiplyAdd`.
import type { Operation, Program, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { type Float, isFloat } from '../../ir/types.ts';
import { constant } from '../../ir/values.ts';
import { contains } from '../../ir/walk.ts';
import { mapDeviceCode, type PassContext } from '../pass.ts';
import { exactFma } from './exact-fma.ts';
import { rootFromEstimate } from './reciprocal-roots.ts';
import { refinedQuotient, refinedRoot } from './refinement.ts';
import { softDivide, softRoot } from './soft-arithmetic.ts';

function isReplaced(statement: Statement, { target, fastMath }: PassContext): statement is Operation {
  if (statement.kind !== 'operation' || !isFloat(statement.type)) return false;
  const { operator, type } = statement;
  // Emulated f64 is exact already.
  if (type === 'f64' && !target.f64) return false;
  if (operator === 'multiplyAdd') return true;
  if (operator === 'fma') return !target.isExact(operator, type);
  if (operator === 'div' && type === 'f64' && target.faults?.misroundsTinyQuotients) return true;
  // An f64 quotient may be one of integers, which `fastMath` never touches.
  return (
    (operator === 'div' || operator === 'sqrt') && !target.isExact(operator, type) && !(fastMath && type === 'f32')
  );
}

class Replacer extends Rewriter {
  constructor(readonly context: PassContext) {
    super();
  }

  override statement(statement: Statement): Value | void {
    if (!isReplaced(statement, this.context)) return super.statement(statement);
    const { b } = this;
    const { target } = this.context;
    const { operator } = statement;
    const type = statement.type as Float;
    const [x, y, z] = this.all(statement.args);
    if (operator === 'multiplyAdd') return target.fma ? b.op('fma', x, y, z) : b.op('add', b.op('mul', x, y), z);
    if (operator === 'fma') return exactFma(b, x, y, z);
    if (type === 'f32') {
      if (operator === 'sqrt' && target.refinesEstimates) return rootFromEstimate(b, x);
      const hasFma = target.fma && target.isExact('fma', type);
      return operator === 'div' ? refinedQuotient(b, x, y, hasFma) : refinedRoot(b, x, hasFma);
    }
    // Vulkan promises no more of f64 than the accuracy and range of f32, which is too little to refine.
    if (operator === 'sqrt') return b.bitcast(type, softRoot(b, b.bitcast('u64', x)));
    const soft = (): Value => b.bitcast(type, softDivide(b, b.bitcast('u64', x), b.bitcast('u64', y)));
    if (!target.isExact('div', type)) return soft();
    const estimate = b.op('div', x, y);
    const quotient = b.declare(type, 'quotient', estimate);
    const isTiny = b.op('le', b.op('abs', estimate), constant(type, 2 ** -1022));
    b.if(b.op('and', isTiny, b.op('ne', x, constant(type, 0))), () => b.set(quotient, soft()));
    return b.get(quotient);
  }
}

export function makeOperatorsExact(program: Program, context: PassContext): Program {
  return mapDeviceCode(program, (body) =>
    contains(body, (statement) => isReplaced(statement, context)) ? new Replacer(context).body(body) : body,
  );
}
