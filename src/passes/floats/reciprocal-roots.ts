// The f32 `1 / Math.sqrt(x)` with both its roundings, in half the instructions. An assembler guards the root and the
// quotient with a branch each, for operands near the ends of the range. But a root is never near those, and a tiny `x`
// can be scaled. So two Newton steps from the hardware's estimates do, in straight code.
import type { Builder } from '../../ir/builder.ts';
import type { Program, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { f32, isConstant, match } from '../../ir/values.ts';
import { contains } from '../../ir/walk.ts';
import { eliminateDeadCode } from '../dead-code.ts';
import { mapDeviceCode, type PassContext } from '../pass.ts';

/** Below this, the root's residual would be subnormal. */
const TINY = 2 ** -100;
const SCALE = 2 ** 32;

function radicandOf(statement: Statement): Value | undefined {
  const quotient = statement.kind === 'operation' && statement.type === 'f32' ? match(statement, 'div') : undefined;
  return quotient && isConstant(quotient.args[0], 1) ? match(quotient.args[1], 'sqrt')?.args[0] : undefined;
}

interface ScaledRoot {
  readonly root: Value;
  /** Of its reciprocal. */
  readonly estimate: Value;
  /** Multiplies by the factor if the radicand was scaled. */
  readonly scaled: (value: Value, factor: number) => Value;
}

function scaledRoot(b: Builder, radicand: Value): ScaledRoot {
  const isTiny = b.op('lt', radicand, f32(TINY));
  const scaled = (value: Value, factor: number): Value => b.select(isTiny, b.op('mul', value, f32(factor)), value);
  const x = scaled(radicand, SCALE * SCALE);
  const estimate = b.op('approxRsqrt', x);
  const rough = b.op('mul', x, estimate);
  const root = b.op('fma', b.op('fma', b.op('neg', rough), rough, x), b.op('mul', estimate, f32(0.5)), rough);
  return { root, estimate, scaled };
}

/** The f32 root alone, for a target that `refinesEstimates`. */
export function rootFromEstimate(b: Builder, x: Value): Value {
  const { root, scaled } = scaledRoot(b, x);
  return b.select(b.op('or', b.op('eq', x, f32(0)), b.op('eq', x, f32(Infinity))), x, scaled(root, 1 / SCALE));
}

function reciprocalRoot(b: Builder, radicand: Value): Value {
  const { root, estimate, scaled } = scaledRoot(b, radicand);
  const inverse = b.op('approxDiv', f32(1), root);
  const refined = b.op('fma', b.op('fma', b.op('neg', root), inverse, f32(1)), inverse, inverse);
  // For a zero or an infinity the steps make NaN, and the estimate is exact.
  return scaled(b.select(b.op('eq', refined, refined), refined, estimate), SCALE);
}

class RootJoiner extends Rewriter {
  override statement(statement: Statement): Value | void {
    const radicand = radicandOf(statement);
    return radicand ? reciprocalRoot(this.b, this.value(radicand)) : super.statement(statement);
  }
}

export function joinReciprocalRoots(program: Program, { target }: PassContext): Program {
  if (!target.refinesEstimates) return program;
  return mapDeviceCode(program, (body) =>
    contains(body, (statement) => radicandOf(statement) !== undefined)
      ? eliminateDeadCode(new RootJoiner().body(body))
      : body,
  );
}
