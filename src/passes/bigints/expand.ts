// Replaces `big` in device code with u64 limbs: as many as a value's range fills, or fewer if only its low
// bits are ever used. The host keeps its BigInts, so at the borders this leaves `big` operations that take
// them apart and put them together, which the outliner moves to the host.
import { analyzeDemand, type Demand, isBig } from '../../analysis/big-demand.ts';
import { limbsFor } from '../../analysis/big-interval.ts';
import { analyzeBigRanges, type BigRanges } from '../../analysis/big-ranges.ts';
import type { Body, Check, Local, Operation, Program, SetLocal, Statement, Value } from '../../ir/nodes.ts';
import { isComparison } from '../../ir/operators.ts';
import { applied, operand as operandAt, type Recipe, withOperands } from '../../ir/recipes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { isMachineInteger } from '../../ir/types.ts';
import { constant, numberOf, scalarTypeOf } from '../../ir/values.ts';
import { contains, findAll, operandsOf } from '../../ir/walk.ts';
import { eliminateDeadCode } from '../dead-code.ts';
import { mapDeviceCode } from '../pass.ts';
import { isOrdering } from './accumulators.ts';
import { choose, type Limbs, resize, type Wide } from './limbs.ts';
import { compare, compute, type Operand, toNumber } from './operations.ts';
import { refuseUnsupported } from './refusals.ts';
import { truncate } from './shifts.ts';

class LimbWriter extends Rewriter {
  readonly #limbs = new Map<Value, Limbs>();
  readonly #limbLocals = new Map<Local, readonly Local[]>();

  constructor(
    readonly ranges: BigRanges,
    readonly demand: Demand,
    /** The accumulators that a reduction compares. */
    readonly ordered: ReadonlySet<Local>,
  ) {
    super();
  }

  override statement(statement: Statement): Value | void {
    if (!this.ranges.at(statement)) return undefined;
    if (!touchesBig(statement)) return super.statement(statement);
    const { b } = this;
    switch (statement.kind) {
      case 'operation':
        return isBig(statement) ? void this.#limbs.set(statement, this.#compute(statement)) : this.#observe(statement);
      case 'declare':
        return this.#declare(statement.local);
      case 'get': {
        const { local } = statement;
        const limbs = this.#limbLocals.get(local)!.map((limb) => b.convert('u64', b.get(limb)));
        const held: Wide = { limbs, signed: this.ranges.of(local).min < 0n };
        return void this.#limbs.set(statement, resize(b, held, this.#lengthOf(statement)));
      }
      case 'set':
        return this.#set(statement);
      case 'check':
        return this.#check(statement);
      default:
        return super.statement(statement);
    }
  }

  protected override accumulator(local: Local): readonly Local[] {
    return this.#limbLocals.get(local) ?? super.accumulator(local);
  }

  #lengthOf(holder: Value | Local): number {
    return limbsFor(this.demand.of(holder));
  }

  #operand(statement: Statement, position: number): Operand {
    const { b } = this;
    const value = operandsOf(statement)[position];
    const interval = this.ranges.at(statement)![position];
    const held = this.#limbs.get(value);
    const limbs = Array.from({ length: limbsFor(this.demand.at(statement)[position]) }, (_, at) =>
      held ? held[at] : b.convert('u64', b.op('shr', value, constant('big', 64 * at))),
    );
    return { limbs, signed: interval.min < 0n, interval };
  }

  #compute(operation: Operation): Limbs {
    const { b } = this;
    const { operator, args } = operation;
    const length = this.#lengthOf(operation);
    const low = (position: number, count: number): Limbs => resize(b, this.#operand(operation, position), count);
    switch (operator) {
      case 'convert':
        return [b.convert('u64', this.value(args[0]))];
      case 'select':
        return choose(b, this.value(args[0]), low(1, length), low(2, length));
      case 'asIntN':
      case 'asUintN': {
        const width = Math.min(numberOf(args[1])!, 64 * length);
        return resize(b, truncate(b, low(0, limbsFor(width)), width, operator === 'asIntN'), length);
      }
      default: {
        const operands = args.map((_, position) => this.#operand(operation, position));
        return compute(b, operator, operands, length);
      }
    }
  }

  /** An operation that makes something else of BigInts. */
  #observe(operation: Operation): Value {
    const { b } = this;
    const { operator, type } = operation;
    const x = this.#operand(operation, 0);
    if (isComparison(operator)) return compare(b, operator, x, this.#operand(operation, 1));
    return b.convert(type, isMachineInteger(type) ? x.limbs[0] : toNumber(b, x));
  }

  #declare(local: Local): void {
    const length = this.#lengthOf(local);
    const top = this.ordered.has(local) && this.ranges.of(local).min < 0n ? 'i64' : 'u64';
    const limbs = Array.from({ length }, (_, at) => this.b.declare(at === length - 1 ? top : 'u64', local.name));
    this.#limbLocals.set(local, limbs);
  }

  #set(statement: SetLocal): void {
    const { b } = this;
    const x = this.#operand(statement, 0);
    const locals = this.#limbLocals.get(statement.local);
    if (locals) {
      resize(b, x, locals.length).forEach((limb, at) => b.set(locals[at], b.convert(scalarTypeOf(locals[at]), limb)));
      return;
    }
    const parts = x.limbs.map((limb, at) => {
      const type = x.signed && at === x.limbs.length - 1 ? 'i64' : 'u64';
      return b.op('shl', b.convert('big', b.convert(type, limb)), constant('big', 64 * at));
    });
    b.set(
      statement.local,
      parts.reduce((sum, part) => b.op('add', sum, part)),
    );
  }

  #check(check: Check): void {
    const { condition, failure, operands } = check;
    const wides = operands.map((operand, at) => (isBig(operand) ? this.#operand(check, at + 1) : undefined));
    let position = 0;
    const next = (): Recipe => operandAt(position++);
    const raise = withOperands(
      failure.raise,
      wides.map((x) => (x ? applied(x.signed ? 'signed' : 'unsigned', ...x.limbs.map(next)) : next())),
    );
    const words = operands.flatMap((operand, at) => wides[at]?.limbs ?? [this.value(operand)]);
    this.b.check(this.value(condition), { ...failure, raise }, words);
  }
}

function touchesBig(statement: Statement): boolean {
  if ('local' in statement) return isBig(statement.local);
  return (statement.kind === 'operation' && isBig(statement)) || operandsOf(statement).some(isBig);
}

function expandBody(body: Body, ranges: BigRanges, demand: Demand): Body {
  refuseUnsupported(body, ranges, demand);
  const ordered = findAll(body, 'for')
    .flatMap(({ reductions }) => reductions)
    .flatMap(({ operator, accumulator }) => (isOrdering(operator) ? accumulator : []));
  return eliminateDeadCode(new LimbWriter(ranges, demand, new Set(ordered)).body(body));
}

export function expandBigInts(program: Program): Program {
  if (!contains(program.body, touchesBig)) return program;
  const ranges = analyzeBigRanges(program.body);
  const demand = analyzeDemand(program.body, ranges);
  return mapDeviceCode(program, (body) => (contains(body, touchesBig) ? expandBody(body, ranges, demand) : body));
}
