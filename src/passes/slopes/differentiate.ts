// Resolves the marks of `slope` by forward-mode differentiation. Beside each float that varies with the `seed` stands
// its tangent, beside each such local or array a second one for the tangents, and control flow stays as it is.
import type { Local, Operation, Statement, Store, Value } from '../../ir/nodes.ts';
import { recompute, Rewriter } from '../../ir/rewriter.ts';
import { constant, isStack, match, numberOf, scalarTypeOf } from '../../ir/values.ts';
import { findAll } from '../../ir/walk.ts';
import { type NamedLoops, rewritten } from '../scratch/host.ts';
import { excuse, isBookkeeping } from '../scratch/settle.ts';
import { findActive, isMark } from './activity.ts';
import { type Tangent, tangentOf } from './rules.ts';
import { stackedFloat, stackOfFloat } from './stack-words.ts';

class Differentiator extends Rewriter {
  /** By the original values. */
  readonly #tangents = new Map<Value, Tangent>();
  readonly #shadows = new Map<Local, Local>();

  constructor(
    readonly mark: number,
    readonly active: ReadonlySet<Value | Local>,
  ) {
    super();
  }

  override statement(statement: Statement): Value | void {
    const { args } = statement as Operation;
    if (isMark(statement, 'tangent', this.mark)) return this.#tangentOrZero(args[0]);
    const copy = isMark(statement, 'seed', this.mark) ? this.value(args[0]) : super.statement(statement);
    if (isBookkeeping(statement)) excuse(this.b);
    const tangent = this.#follow(statement, copy as Value);
    if (tangent) this.#tangents.set(statement as Value, tangent);
    return copy;
  }

  /** Does for the tangents what the statement has done for the values. */
  #follow(statement: Statement, copy: Value): Tangent | void {
    const { b, active } = this;
    const shadow = 'local' in statement ? this.#shadows.get(statement.local) : undefined;
    const array = 'array' in statement ? this.#tangents.get(statement.array) : undefined;
    switch (statement.kind) {
      case 'operation':
        return active.has(statement) ? this.#operation(statement, copy) : undefined;
      case 'declare': {
        const { local } = statement;
        return void (active.has(local) && this.#shadows.set(local, b.declare(local.type, local.name)));
      }
      case 'get':
        return shadow && b.get(shadow);
      case 'set':
        return shadow && b.set(shadow, this.#tangentOrZero(statement.value));
      case 'allocate':
        return active.has(statement) ? b.allocate({ ...statement, length: this.value(statement.length) }) : undefined;
      case 'load':
        return array && b.load({ ...this.access(statement), array });
      case 'store':
        return array && this.#store(statement, array);
    }
  }

  #operation(operation: Operation, copy: Value): Tangent {
    const { b } = this;
    const { operator, type, args } = operation;
    if (isMark(operation, 'seed', this.mark)) return constant(type, 1);
    if (stackOfFloat(operation)) return recompute(b, operation, (part) => this.#tangents.get(part));
    const tangents = args.map((arg) => (this.active.has(arg) ? this.#tangents.get(arg) : undefined));
    return tangentOf(b, operator, copy, this.all(args), tangents);
  }

  #store(store: Store, array: Value): void {
    const { b } = this;
    const float = isStack(store.array) ? stackedFloat(store.value) : undefined;
    const tangent = float
      ? recompute(b, store.value, (part) => (part === float ? this.#tangentOrZero(part) : undefined))
      : this.#tangentOrZero(store.value);
    const updates = store.updates.flatMap((load) => this.#tangents.get(load) ?? []);
    b.store({ ...this.access(store), array }, tangent, updates);
  }

  #tangentOrZero(value: Value): Value {
    return (this.active.has(value) && this.#tangents.get(value)) || constant(scalarTypeOf(value), 0);
  }
}

/** A slope within another ends first, and so is resolved first. */
export function differentiate(lowered: NamedLoops): NamedLoops {
  const operations = findAll(lowered.program.body, 'operation');
  const marksOf = (operator: 'seed' | 'tangent'): number[] =>
    operations.flatMap((operation) => (match(operation, operator) ? numberOf(operation.args[1])! : []));
  // A function that always throws leaves a seed alone.
  return [...new Set([...marksOf('tangent'), ...marksOf('seed')])].reduce(
    (each, mark) => rewritten(each, new Differentiator(mark, findActive(each.program.body, mark))),
    lowered,
  );
}
