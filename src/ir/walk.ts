// Reading the tree.
import type { Access, Allocate, Body, For, Label, Local, Operation, Statement, Store, Value } from './nodes.ts';
import type { Space } from './types.ts';
import { allocatedBytes, isConstant, numberOf, same } from './values.ts';

/** The values that a statement itself needs, without those of the statements in it. */
export function operandsOf(statement: Statement): readonly Value[] {
  switch (statement.kind) {
    case 'operation':
      return statement.args;
    case 'load':
      return [statement.array, statement.index, ...(statement.mask ? [statement.mask] : [])];
    case 'store':
      return [statement.array, statement.index, statement.value, ...(statement.mask ? [statement.mask] : [])];
    case 'atomic':
      return [statement.array, statement.index, ...statement.args];
    case 'allocate':
      return [statement.length];
    case 'set':
    case 'assume':
    case 'shuffle':
      return [statement.value];
    case 'if':
      return [statement.condition];
    case 'for':
      return [statement.start, statement.end];
    case 'check':
      return [statement.condition, ...statement.operands];
    case 'launch':
    case 'dispatch': {
      const overwrites = statement.overwrites.flatMap(({ array, bytes }) => [array, bytes]);
      return [
        ...statement.extents,
        ...statement.shape,
        ...overwrites,
        ...(statement.kind === 'dispatch' ? statement.args : []),
      ];
    }
    case 'return':
      return statement.operands;
    case 'get':
    case 'ask':
    case 'declare':
    case 'block':
    case 'loop':
    case 'phase':
    case 'break':
    case 'barrier':
    case 'fence':
    case 'wait':
      return [];
  }
}

/** The same, with the local that a `get` reads. */
export function sourcesOf(statement: Statement): readonly (Value | Local)[] {
  return statement.kind === 'get' ? [statement.local] : operandsOf(statement);
}

const NO_BODIES: readonly Body[] = [];

export function bodiesOf(statement: Statement): readonly Body[] {
  if (statement.kind === 'if') return [statement.consequent, statement.alternate];
  if (statement.kind === 'phase') return [statement.body, statement.recovery];
  return 'body' in statement ? [statement.body] : NO_BODIES;
}

/** A copy of the statement with each of its bodies replaced. */
export function mapBodies(statement: Statement, map: (body: Body) => Body): Statement {
  if (statement.kind === 'if') {
    return { ...statement, consequent: map(statement.consequent), alternate: map(statement.alternate) };
  }
  if (statement.kind === 'phase') return { ...statement, body: map(statement.body), recovery: map(statement.recovery) };
  return 'body' in statement ? { ...statement, body: map(statement.body) } : statement;
}

/** The value that a statement brings into being. */
export function definitionOf(statement: Statement): Value | undefined {
  if (statement.kind === 'for') return statement.index;
  return 'id' in statement ? statement : undefined;
}

/** Every statement at any depth, each before those that it holds. */
export function flatten(body: Body, into: Statement[] = []): Statement[] {
  for (const statement of body) {
    into.push(statement);
    for (const inner of bodiesOf(statement)) flatten(inner, into);
  }
  return into;
}

export function findAll<K extends Statement['kind']>(body: Body, ...kinds: K[]): (Statement & { kind: K })[] {
  return flatten(body).filter((statement): statement is Statement & { kind: K } => kinds.includes(statement.kind as K));
}

export function contains(body: Body, test: (statement: Statement) => boolean): boolean {
  return body.some((statement) => test(statement) || bodiesOf(statement).some((inner) => contains(inner, test)));
}

export function holdsAny(body: Body, ...kinds: Statement['kind'][]): boolean {
  return contains(body, ({ kind }) => kinds.includes(kind));
}

export function definedIn(body: Body): Set<Value> {
  const defined = new Set<Value>();
  for (const statement of flatten(body)) {
    const value = definitionOf(statement);
    if (value) defined.add(value);
  }
  return defined;
}

/** The values that a body uses and does not define, other than constants, in order of first use. */
export function freeValues(body: Body): Value[] {
  const defined = definedIn(body);
  const free = new Set<Value>();
  for (const statement of flatten(body))
    for (const value of operandsOf(statement)) if (value.kind !== 'constant' && !defined.has(value)) free.add(value);
  return [...free];
}

/** The values that the code defines at its top level, and that the later code uses. */
export function resultsOf(code: Body, later: Body): Value[] {
  const usedLater = new Set(flatten(later).flatMap(operandsOf));
  return code.flatMap((statement) => definitionOf(statement) ?? []).filter((value) => usedLater.has(value));
}

/** The statements that read each value and local. */
export function usersIn(body: Body): Map<Value | Local, Set<Statement>> {
  const users = new Map<Value | Local, Set<Statement>>();
  for (const statement of flatten(body))
    for (const source of sourcesOf(statement))
      users.set(source, (users.get(source) ?? new Set<Statement>()).add(statement));
  return users;
}

export function localsIn(body: Body, ...kinds: ('get' | 'set' | 'declare')[]): Set<Local> {
  return new Set(findAll(body, ...kinds).map(({ local }) => local));
}

/** The locals that outlive the body, and that it may change. */
export function carriedBy(body: Body): Local[] {
  const own = localsIn(body, 'declare');
  return [...localsIn(body, 'set')].filter((local) => !own.has(local));
}

/** The values that each local is set to. */
export function assignmentsIn(body: Body): Map<Local, Value[]> {
  const assigned = new Map<Local, Value[]>();
  for (const { local, value } of findAll(body, 'set')) {
    if (!assigned.has(local)) assigned.set(local, []);
    assigned.get(local)!.push(value);
  }
  return assigned;
}

export function arraysIn(body: Body, space: Space): Allocate[] {
  return findAll(body, 'allocate').filter((array) => array.space === space);
}

export function privateBytes(body: Body): number {
  return arraysIn(body, 'private').reduce((sum, array) => sum + allocatedBytes(array), 0);
}

export function accessesIn(body: Body): (Statement & Access)[] {
  return findAll(body, 'load', 'store', 'atomic');
}

export function writtenArrays(body: Body): Set<Value> {
  return new Set(findAll(body, 'store', 'atomic').map(({ array }) => array));
}

/** Tells the arrays that the body writes, where different arrays do not overlap. */
export function changesIn(body: Body): (array: Value) => boolean {
  const written = writtenArrays(body);
  return (array) => written.has(array);
}

/** The labels outside the body that it breaks to. */
export function exitsOf(body: Body): Set<Label> {
  const exits = new Set(findAll(body, 'break').map(({ label }) => label));
  for (const { label } of findAll(body, 'block', 'loop', 'for')) exits.delete(label);
  return exits;
}

/** The statements ahead of the first that may fail or leave. A later access may rely on that one to be in bounds. */
export function certainHead(body: Body): Body {
  const stop = body.findIndex((statement) => holdsAny([statement], 'check') || exitsOf([statement]).size > 0);
  return stop < 0 ? body : body.slice(0, stop);
}

/** Whether control never reaches the end of the body. */
export function neverFinishes(body: Body): boolean {
  const last = body.at(-1);
  if (last?.kind === 'if') return neverFinishes(last.consequent) && neverFinishes(last.alternate);
  return last?.kind === 'break' || (last?.kind === 'check' && isConstant(last.condition, false));
}

/** The values of a loop's index, if its bounds are constants and at most so far apart. */
export function constantRounds({ start, end }: For, most: number): number[] | undefined {
  const [first = NaN, last = NaN] = [numberOf(start), numberOf(end)];
  return last - first <= most ? Array.from({ length: last - first }, (_, round) => first + round) : undefined;
}

/** Whether the user has promised that the iterations are independent. */
export function isPromised(order: For['order']): boolean {
  return order !== 'serial' && order !== 'optional';
}

export function isParallel(
  statement: Statement,
): statement is Statement & { kind: 'for'; order: Exclude<For['order'], 'serial'> } {
  return statement.kind === 'for' && statement.order !== 'serial';
}

/** Whether the value is `source`, or is computed from it by operations alone. */
export function dependsOn(value: Value, source: Value): boolean {
  // A set's iterator also visits what is added on the way.
  const reached = new Set([value]);
  for (const part of reached) {
    if (part === source) return true;
    if (part.kind !== 'operation' || (source.kind !== 'constant' && part.id < source.id)) continue;
    for (const arg of part.args) reached.add(arg);
  }
  return false;
}

/** The load whose element a store replaces with a function of it, if the store is an update. */
export function updatedLoad(store: Store): Value | undefined {
  return store.updates.find(
    (load) =>
      load.kind === 'load' &&
      load.array === store.array &&
      load.element === store.element &&
      same(load.index, store.index) &&
      dependsOn(store.value, load),
  );
}

/** What a value is computed from, each once, looking through the operations that `opens` accepts. */
export function leavesOf(value: Value, opens: (operation: Operation) => boolean = () => true): Value[] {
  const [pending, seen, leaves]: [Value[], Set<Value>, Value[]] = [[value], new Set(), []];
  for (let part = pending.pop(); part; part = pending.pop()) {
    if (seen.has(part)) continue;
    seen.add(part);
    if (part.kind === 'operation' && opens(part)) pending.push(...part.args.toReversed());
    else leaves.push(part);
  }
  return leaves;
}

/** For a function that follows operands. Operations share those, so without a memory it may take exponential time. */
export function memoized<T>(compute: (value: Value) => T): (value: Value) => T {
  const known = new Map<Value, T>();
  return (value) => {
    if (!known.has(value)) known.set(value, compute(value));
    return known.get(value)!;
  };
}
