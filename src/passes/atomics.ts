// Makes the shared updates indivisible: by the target's own atomic instruction where it computes the same,
// and otherwise by a loop that recomputes the new value until a compare-and-exchange finds the old one unchanged.
import type { Builder } from '../ir/builder.ts';
import type {
  Access,
  Atomic,
  AtomicOperator,
  Body,
  Launch,
  Program,
  Remark,
  Statement,
  Store,
  Value,
} from '../ir/nodes.ts';
import { Rewriter } from '../ir/rewriter.ts';
import { isFloat, isMachineInteger, isWide, registerType } from '../ir/types.ts';
import { arrayName, match, spaceOf } from '../ir/values.ts';
import { dependsOn, updatedLoad } from '../ir/walk.ts';
import { eliminateDeadCode } from './dead-code.ts';
import { type PassContext, replaceLaunches } from './pass.ts';
import type { Target } from './target.ts';

/** The value under conversions between integers, none of which changes the bits that the element keeps. */
function lowBits(value: Value, wide: boolean): Value {
  const source = match(value, 'convert')?.args[0];
  return source && isMachineInteger(value.type) && isMachineInteger(source.type) && (!wide || isWide(source.type))
    ? lowBits(source, wide)
    : value;
}

/** The store as `old ⊕ operand`, if it is that simple. The operand is the product of its factors. */
function simpleUpdate(
  { value, element }: Store,
  load: Value,
): { operator: AtomicOperator; factors: readonly Value[]; negated: boolean } | undefined {
  const [x, y, addend] = match(value, 'multiplyAdd')?.args ?? [];
  if (addend === load && !dependsOn(x, load) && !dependsOn(y, load))
    return { operator: 'add', factors: [x, y], negated: false };
  const strip = (part: Value): Value => lowBits(part, isWide(element));
  const operation = match(strip(value), 'add', 'sub', 'and', 'or', 'xor', 'min', 'max');
  if (!operation || (isWide(element) && !isWide(operation.type))) return undefined;
  const { operator, type, args } = operation;
  const orders = operator === 'min' || operator === 'max';
  if (orders && (type !== element || isFloat(type))) return undefined;
  const side = args.findIndex((arg) => (orders ? arg : strip(arg)) === load);
  if (side < 0 || (operator === 'sub' && side === 1) || dependsOn(args[1 - side], load)) return undefined;
  return {
    operator: operator === 'sub' ? 'add' : (operator as AtomicOperator),
    factors: [args[1 - side]],
    negated: operator === 'sub',
  };
}

/** Gives the old value. */
function exchangeLoop(b: Builder, access: Access, compute: (old: Value) => Value): Value {
  const type = registerType(access.element);
  const bits: Access = { ...access, element: type === 'f32' ? 'u32' : type === 'f64' ? 'u64' : access.element };
  const bitsType = registerType(bits.element);
  const seen = b.declare(bitsType, 'old', b.load(bits));
  b.labelled('loop', (done) => {
    const expected = b.get(seen);
    const wanted = b.bitcast(bitsType, compute(b.bitcast(type, expected)));
    b.breakIf(b.op('eq', wanted, expected), done);
    const found = b.atomic('compareExchange', bits, expected, wanted);
    b.breakIf(b.op('eq', found, expected), done);
    b.set(seen, found);
  });
  return b.bitcast(type, b.get(seen));
}

class AtomicMaker extends Rewriter {
  readonly remarks: Remark[] = [];
  /** In the rest of the current body, these loads stand for what the atomic found. */
  #replaced = new Map<Value, Value>();

  constructor(readonly target: Target) {
    super();
  }

  override inline(body: Body): void {
    const outer = this.#replaced;
    super.inline(body);
    this.#replaced = outer;
  }

  override value(value: Value): Value {
    return this.#recomputed(value, new Map());
  }

  /** `done` keeps this linear where operations share their operands, as the limbs of a BigInt do. */
  #recomputed(value: Value, done: Map<Value, Value>): Value {
    const known = this.#replaced.get(value) ?? done.get(value);
    if (known) return known;
    const stale = value.kind === 'operation' && [...this.#replaced.keys()].some((load) => dependsOn(value, load));
    if (!stale) return super.value(value);
    const args = value.args.map((arg) => this.#recomputed(arg, done));
    done.set(value, this.b.operation(value.operator, value.type, args));
    return done.get(value)!;
  }

  override statement(statement: Statement): Value | void {
    if (statement.kind === 'atomic') return this.#atomic(statement);
    const load = statement.kind === 'store' ? updatedLoad(statement) : undefined;
    if (!load || statement.kind !== 'store') return super.statement(statement);
    const { b } = this;
    const access = this.access(statement);
    const outer = this.#replaced;
    const replace = (old: Value): void => void (this.#replaced = new Map(outer).set(load, old));
    const simple = simpleUpdate(statement, load);
    if (simple && this.target.hasAtomic(simple.operator, access.element, spaceOf(access.array))) {
      const type = registerType(access.element);
      const product = this.all(simple.factors).reduce((x, y) => b.op('mul', x, y));
      const operand = b.convert(isFloat(type) ? type : isWide(type) ? 'u64' : 'u32', product);
      this.#remark(statement, simple.operator);
      return replace(
        b.atomic(simple.operator, access, b.convert(type, simple.negated ? b.op('neg', operand) : operand)),
      );
    }
    this.#remark(statement, 'update, in a compare-and-exchange loop,');
    return replace(exchangeLoop(b, access, (old) => (replace(old), this.value(statement.value))));
  }

  #atomic(atomic: Atomic): Value {
    const { b } = this;
    const { operator, element, array } = atomic;
    const access = this.access(atomic);
    const [x, y] = this.all(atomic.args);
    const unsigned = isWide(element) ? 'u64' : 'u32';
    const compute = (old: Value): Value => {
      if (operator === 'exchange') return x;
      return b.convert(
        registerType(element),
        b.op(operator as 'add', b.convert(unsigned, old), b.convert(unsigned, x)),
      );
    };
    if (spaceOf(array) === 'private' || (spaceOf(array) === 'shared' && this.target.groupSize === 1)) {
      const old = b.load(access);
      if (operator !== 'compareExchange') b.store(access, compute(old));
      else {
        // Storing the expected value first cuts it to the element's width.
        b.store(access, x);
        b.store(access, b.select(b.op('eq', old, b.load(access)), y, old));
      }
      return old;
    }
    this.#remark(atomic, operator);
    if (operator === 'compareExchange' || this.target.hasAtomic(operator, element, spaceOf(array)))
      return super.statement(atomic) as Value;
    return exchangeLoop(b, access, compute);
  }

  #remark({ array, position }: Store | Atomic, operation: string): void {
    this.remarks.push({ kind: 'atomic', text: `atomic ${operation} on \`${arrayName(array)}\``, position });
  }
}

export function makeAtomics(program: Program, { target }: PassContext): Program {
  return replaceLaunches(program, (launch, b) => {
    const maker = new AtomicMaker(target);
    const body = eliminateDeadCode(maker.body(launch.body));
    b.add<Launch>({ ...launch, body, remarks: [...launch.remarks, ...maker.remarks] });
  });
}
