// Finds what varies with the argument of one slope, and refuses what cannot be followed. A local or an array counts
// as one thing, whenever it is assigned.
import type { Body, Local, Operation, Statement, Value } from '../../ir/nodes.ts';
import { type Element, isFloat } from '../../ir/types.ts';
import { arrayName, isStack, numberOf } from '../../ir/values.ts';
import { flatten } from '../../ir/walk.ts';
import { compileError } from '../../source/diagnostics.ts';
import { slopedOperands } from './rules.ts';
import { stackedFloat, stackOfFloat } from './stack-words.ts';

type Holder = Value | Local;

export function isMark(statement: Statement, operator: 'seed' | 'tangent', mark: number): boolean {
  return statement.kind === 'operation' && statement.operator === operator && numberOf(statement.args[1]) === mark;
}

class Activity {
  /** These have tangents. */
  readonly active = new Set<Holder>();
  /** These vary through the bits of a float, which the statement has taken. */
  readonly opaque = new Map<Holder, Statement>();
  /** The element in which each active array is given its floats. */
  readonly #floats = new Map<Value, Element>();

  constructor(
    statements: readonly Statement[],
    readonly mark: number,
  ) {
    for (let known = -1; known < this.active.size + this.opaque.size;) {
      known = this.active.size + this.opaque.size;
      for (const statement of statements) this.#visit(statement);
    }
  }

  #visit(statement: Statement): void {
    switch (statement.kind) {
      case 'operation':
        return this.#operation(statement);
      case 'get':
        return this.#flow(statement.local, statement);
      case 'set':
        return this.#flow(statement.value, statement.local);
      case 'load':
      case 'atomic': {
        const { array, element } = statement;
        if (isStack(array)) return this.#obscure(statement, this.opaque.get(array));
        if (isFloat(element) && this.#floats.get(array) === element) return this.#flow(array, statement);
        return this.#obscure(statement, this.active.has(array) ? statement : this.opaque.get(array));
      }
      case 'store': {
        const { array, element, value } = statement;
        // What goes outside is refused, or else is a library's scratch on its way back.
        if (array.kind !== 'allocate') return;
        if (this.active.has(value)) this.#floats.set(array, element);
        return this.#flow((isStack(array) && stackedFloat(value)) || value, array);
      }
    }
  }

  #operation(operation: Operation): void {
    const { operator, type, args } = operation;
    if (isMark(operation, 'seed', this.mark)) return void this.active.add(operation);
    if (type === 'bool' || operator === 'tangent') return;
    const stack = stackOfFloat(operation);
    if (stack) return this.#flow(stack, operation);
    if (operator === 'bitcast' && this.active.has(args[0])) this.#obscure(operation, operation);
    for (const arg of args) this.#obscure(operation, this.opaque.get(arg));
    if (isFloat(type) && slopedOperands(operation).some((arg) => this.active.has(arg))) this.active.add(operation);
  }

  #flow(from: Holder, to: Holder): void {
    if (this.active.has(from)) this.active.add(to);
    this.#obscure(to, this.opaque.get(from));
  }

  #obscure(holder: Holder, cause: Statement | undefined): void {
    if (cause && !this.opaque.has(holder)) this.opaque.set(holder, cause);
  }
}

function refuseEscape(statement: Statement, active: ReadonlySet<Holder>): void {
  if ((statement.kind !== 'store' && statement.kind !== 'set') || !active.has(statement.value)) return;
  if (statement.kind === 'set' ? statement.local.type !== 'array' : statement.array.kind === 'allocate') return;
  const name = statement.kind === 'set' ? statement.local.name : arrayName(statement.array);
  throw compileError(
    `A slope cannot be followed through \`${name}\`, which is in the heap, comes from outside, or is chosen at run time.`,
    statement.position,
    'Keep what depends on the arguments in variables, and in records and arrays of numbers that the function makes and does not link.',
  );
}

/** The floats, locals and arrays that have tangents. */
export function findActive(body: Body, mark: number): ReadonlySet<Holder> {
  const statements = flatten(body);
  const { active, opaque } = new Activity(statements, mark);
  const first = statements.findIndex((statement) => isMark(statement, 'seed', mark));
  const last = statements.findLastIndex((statement) => isMark(statement, 'tangent', mark));
  for (const statement of first < 0 ? [] : statements.slice(first, last + 1)) {
    refuseEscape(statement, active);
    const cause = isMark(statement, 'tangent', mark) && opaque.get((statement as Operation).args[0]);
    if (cause)
      throw compileError(
        "The function's result depends on the bits of a number, so it has no slope that can be computed.",
        cause.position,
        'Write this step with arithmetic and `Math`.',
      );
  }
  return active;
}
