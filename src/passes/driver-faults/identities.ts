// NVIDIA's compilers apply a few identities that do not hold. This hides the operands that would set them off.
import type { Builder } from '../../ir/builder.ts';
import type { Body, Launch, Local, Operation, Program, Statement, Value } from '../../ir/nodes.ts';
import { isComparison } from '../../ir/operators.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { isFloat } from '../../ir/types.ts';
import { isConstant, match, numberOf, spaceOf, u32 } from '../../ir/values.ts';
import { findAll } from '../../ir/walk.ts';
import { type PassContext, replaceLaunches } from '../pass.ts';
import type { DriverFaults } from '../target.ts';
import { disguised } from './hidden.ts';

const FAULTS = ['dropsNegations', 'ordersMagnitudes', 'mergesZeros', 'widensLowBit'] as const;

/** All that the values may turn out to be, once a driver has unrolled loops and made registers of variables. */
function sourcesOf(values: readonly Value[], body: Body): Set<Value> {
  const held = new Map<Local | Value, Value[]>();
  for (const write of findAll(body, 'set', 'store')) {
    const holder = write.kind === 'set' ? write.local : write.array;
    if (!held.has(holder)) held.set(holder, []);
    held.get(holder)!.push(write.value);
  }
  const copied = (value: Value): readonly Value[] | undefined => {
    if (value.kind === 'get') return held.get(value.local);
    if (value.kind === 'load') return spaceOf(value.array) === 'private' ? held.get(value.array) : undefined;
    return match(value, 'select', 'convert')?.args;
  };
  const sources = new Set(values);
  for (const value of sources) for (const source of copied(value) ?? []) sources.add(source);
  return sources;
}

/** `k - x` and `k * x` are negations for one value of `k`. */
function mayNegate(value: Value): boolean {
  if (value.kind !== 'operation' || (value.type !== 'i32' && value.type !== 'u32')) return false;
  const { operator, args } = value;
  if (operator === 'sub') return args[1].kind !== 'constant' && !numberOf(args[0]);
  if (operator === 'mul') return args.every((arg) => ((numberOf(arg) ?? -1) | 0) === -1);
  return operator === 'neg';
}

/** The negations that may reach a `min` or `max`, or a comparison of which a driver could make one. */
function negationsInExtremes(body: Body): Value[] {
  const operations = findAll(body, 'operation');
  const chosen = new Set([
    ...findAll(body, 'set').map(({ value }) => value),
    ...operations.flatMap((operation) => match(operation, 'select')?.args ?? []),
  ]);
  const operands = operations.flatMap(
    (operation) =>
      match(operation, 'min', 'max')?.args ?? match(operation, 'lt', 'le')?.args.filter((arg) => chosen.has(arg)) ?? [],
  );
  return [...sourcesOf(operands, body)].filter(mayNegate);
}

/** The absolute values that may be compared with zero or less. */
function comparedMagnitudes(body: Body): Value[] {
  const operands = findAll(body, 'operation')
    .filter(({ operator, args }) => isComparison(operator) && !args.some((arg) => numberOf(arg)! > 0))
    .flatMap(({ args }) => args);
  return [...sourcesOf(operands, body)].filter((value) => value.type === 'f32' && match(value, 'abs'));
}

const isFloatZero = (value: Value): boolean => isFloat(value.type) && (isConstant(value, 0) || isConstant(value, -0));

class Hider extends Rewriter {
  readonly #negations: ReadonlySet<Value>;
  readonly #magnitudes: ReadonlySet<Value>;

  constructor(
    b: Builder,
    body: Body,
    readonly zero: Value,
    readonly faults: DriverFaults,
  ) {
    super(b);
    this.#negations = new Set(faults.dropsNegations ? negationsInExtremes(body) : []);
    this.#magnitudes = new Set(faults.ordersMagnitudes ? comparedMagnitudes(body) : []);
  }

  override statement(statement: Statement): Value | void {
    if (statement.kind === 'set') return this.b.set(this.local(statement.local), this.#comparand(statement.value));
    return statement.kind === 'operation' ? this.#operation(statement) : super.statement(statement);
  }

  #operation(operation: Operation): Value {
    const { b } = this;
    const { operator, type, args } = operation;
    if (this.#magnitudes.has(operation))
      return b.bitcast('f32', b.op('and', b.bitcast('u32', this.value(args[0])), u32(2 ** 31 - 1)));
    if (this.faults.widensLowBit && operator === 'and' && type !== 'bool' && args.some((arg) => isConstant(arg, 1)))
      return b.op('and', ...args.map((arg) => (isConstant(arg, 1) ? disguised(b, arg, this.zero) : this.value(arg))));
    const operands = args.map((arg) => (match(operation, 'lt', 'le') ? this.#comparand(arg) : this.value(arg)));
    const result = b.operation(operator, type, operands);
    return this.#negations.has(operation) ? disguised(b, result, this.zero) : result;
  }

  #comparand(value: Value): Value {
    return this.faults.mergesZeros && isFloatZero(value) ? disguised(this.b, value, this.zero) : this.value(value);
  }
}

export function hideFalseIdentities(program: Program, { target: { faults } }: PassContext): Program {
  if (!faults || !FAULTS.some((fault) => faults[fault])) return program;
  return replaceLaunches(program, (launch, b) => {
    // The host's variable becomes a parameter, of which these drivers know nothing.
    const zero = b.get(b.declare('u32', 'zero'));
    b.add<Launch>({ ...launch, body: new Hider(b, launch.body, zero, faults).body(launch.body) });
  });
}
