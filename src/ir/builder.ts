import type { Position } from '../source/position.ts';
import { fold } from './fold.ts';
import type {
  Access,
  Allocate,
  Ask,
  Atomic,
  AtomicOperator,
  Body,
  Failure,
  For,
  Get,
  Instruction,
  Label,
  Load,
  Local,
  Operation,
  Query,
  Shuffle,
  Statement,
  Value,
} from './nodes.ts';
import { isComparison, type Operator } from './operators.ts';
import { registerType, type ScalarType, type Type } from './types.ts';
import { FALSE, freshId, i32, isConstant, keyOf, newIndex, newLabel, newLocal, scalarTypeOf, TRUE } from './values.ts';

/** A body that is still being built. */
export interface OpenBody {
  readonly statements: Statement[];
  readonly operations: Map<string, Operation>;
  readonly repeats: boolean;
}

/** A statement without its position, which the builder adds. */
type Unplaced<T> = T extends unknown ? Omit<T, 'position'> : never;

function resultType(operator: Operator, args: readonly Value[]): ScalarType {
  if (isComparison(operator) || operator === 'inBounds' || operator === 'disjoint') return 'bool';
  if (operator === 'wrap') return 'i32';
  return scalarTypeOf(args[operator === 'select' ? 1 : 0]);
}

/** Appends statements to the innermost open body. Operations are folded, and shared with equal ones in scope. */
export class Builder {
  position: Position | undefined;
  /** How many statements have been made. */
  size = 0;
  protected open: OpenBody[] = [];

  get current(): OpenBody {
    return this.open[this.open.length - 1];
  }

  /** Collects what `fill` appends. */
  body(fill: () => void, repeats: boolean = false): Body {
    const { position } = this;
    const body: OpenBody = { statements: [], operations: new Map(), repeats };
    this.open.push(body);
    try {
      fill();
    } finally {
      this.open.pop();
      this.position = position;
    }
    return body.statements;
  }

  /** Appends to an enclosing body, ahead of the construct that is being built in it. */
  within<T>(body: OpenBody, fill: () => T): T {
    if (body === this.current) return fill();
    const { open } = this;
    this.open = open.includes(body) ? open.slice(0, open.indexOf(body) + 1) : [body];
    try {
      return fill();
    } finally {
      this.open = open;
    }
  }

  add<T extends Statement>(statement: Unplaced<T>): T {
    return this.#append(Object.assign({}, statement) as unknown as T);
  }

  /** Takes the object over: copying nodes is much of what passes spend their time on. */
  define<T extends Instruction>(instruction: Omit<T, 'position' | 'id'>): T {
    const made = instruction as { id?: number };
    made.id = freshId();
    return this.#append(made as T);
  }

  #append<T extends Statement>(statement: T): T {
    (statement as { position: Position | undefined }).position = this.position;
    this.current.statements.push(statement);
    this.size++;
    return statement;
  }

  operation(operator: Operator, type: ScalarType, args: readonly Value[]): Value {
    const folded = fold(this, operator, type, args);
    if (folded) return folded;
    const key = `${operator} ${type} ${args.map(keyOf).join()}`;
    for (let level = this.open.length - 1; level >= 0; level--) {
      const known = this.open[level].operations.get(key);
      if (known) return known;
    }
    return this.within(this.homeOf(type, args), () => {
      const made = this.define<Operation>({ kind: 'operation', operator, type, args });
      this.current.operations.set(key, made);
      return made;
    });
  }

  /** Where a new operation goes. */
  protected homeOf(_type: ScalarType, _args: readonly Value[]): OpenBody {
    return this.current;
  }

  op(operator: Operator, ...args: readonly Value[]): Value {
    return this.operation(operator, resultType(operator, args), args);
  }

  convert(type: ScalarType, value: Value): Value {
    return this.operation('convert', type, [value]);
  }

  bitcast(type: ScalarType, value: Value): Value {
    return type === value.type ? value : this.operation('bitcast', type, [value]);
  }

  select(condition: Value, ifTrue: Value, ifFalse: Value): Value {
    return this.op('select', condition, ifTrue, ifFalse);
  }

  allOf(conditions: readonly Value[]): Value {
    return conditions.reduce((all, condition) => this.op('and', all, condition), TRUE);
  }

  anyOf(conditions: readonly Value[]): Value {
    return conditions.reduce((any, condition) => this.op('or', any, condition), FALSE);
  }

  declare(type: Type, name: string, initial?: Value): Local {
    const local = newLocal(type, name);
    this.add({ kind: 'declare', local });
    if (initial) this.set(local, initial);
    return local;
  }

  get(local: Local): Value {
    return this.define<Get>({ kind: 'get', type: local.type, local });
  }

  set(local: Local, value: Value): void {
    this.add({ kind: 'set', local, value });
  }

  load({ array, element, index }: Access): Value {
    return this.define<Load>({ kind: 'load', type: registerType(element), array, element, index });
  }

  store({ array, element, index }: Access, value: Value, updates: readonly Value[] = []): void {
    this.add({ kind: 'store', array, element, index, value, updates });
  }

  atomic(operator: AtomicOperator, { array, element, index }: Access, ...args: Value[]): Value {
    return this.define<Atomic>({ kind: 'atomic', type: registerType(element), operator, array, element, index, args });
  }

  allocate(array: Pick<Allocate, 'space' | 'element' | 'length' | 'contents' | 'name'>): Value {
    const { space, element, length, contents, name } = array;
    return this.define<Allocate>({ kind: 'allocate', type: 'array', space, element, length, contents, name });
  }

  ask(query: Query, type: Type): Value {
    return this.define<Ask>({ kind: 'ask', type, query });
  }

  shuffle(value: Value, mask: number): Value {
    return this.define<Shuffle>({ kind: 'shuffle', type: 'u32', value, mask });
  }

  check(condition: Value, failure: Failure, operands: readonly Value[]): void {
    if (!isConstant(condition, true)) this.add({ kind: 'check', condition, failure, operands });
  }

  if(condition: Value, consequent: () => void, alternate?: () => void): void {
    if (condition.kind === 'constant') return condition.value ? consequent() : alternate?.();
    this.add({
      kind: 'if',
      condition,
      consequent: this.body(consequent),
      alternate: alternate ? this.body(alternate) : [],
    });
  }

  labelled(kind: 'block' | 'loop', fill: (label: Label) => void): void {
    const label = newLabel();
    this.add({ kind, label, body: this.body(() => fill(label), kind === 'loop') });
  }

  for(start: Value, end: Value, fill: (index: Value, label: Label) => void, order: For['order'] = 'serial'): void {
    const label = newLabel();
    const index = newIndex(scalarTypeOf(start));
    const body = this.body(() => fill(index, label), true);
    this.add({ kind: 'for', label, index, start, end, body, order, reductions: [] });
  }

  /** A loop over the i32s below `width`, whose iterations are independent and become the lanes of vectors. */
  lanes(width: number, fill: (lane: Value) => void): void {
    const [label, index] = [newLabel(), newIndex('i32')];
    const [start, end] = [i32(0), i32(width)];
    const body = this.body(() => fill(index), true);
    this.add({ kind: 'for', label, index, start, end, body, order: 'serial', reductions: [], inLanes: true });
  }

  phase(fill: () => void, recover?: () => void): void {
    this.add({ kind: 'phase', body: this.body(fill), recovery: recover ? this.body(recover) : [] });
  }

  break(label: Label): void {
    this.add({ kind: 'break', label });
  }

  breakIf(condition: Value, label: Label): void {
    this.if(condition, () => this.break(label));
  }
}
