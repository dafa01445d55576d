// Does away with the private and shared arrays that need no memory: those that nothing reads, and private ones whose
// every index is a constant.
import type { Allocate, Body, Constant, Local, Program, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { registerType } from '../../ir/types.ts';
import { accessesIn, findAll } from '../../ir/walk.ts';
import { eliminateDeadCode } from '../dead-code.ts';
import { cut } from '../integers/cut.ts';
import { mapDeviceCode } from '../pass.ts';
import { isGroupLaunch } from './thread-loops.ts';

class Dissolver extends Rewriter {
  /** For each array that is dissolved, the local of each index. */
  readonly #elements = new Map<Value, Map<number, Local>>();

  constructor(readonly indices: ReadonlyMap<Value, readonly number[]>) {
    super();
  }

  override statement(statement: Statement): Value | void {
    const { b } = this;
    if (statement.kind === 'allocate' && this.indices.has(statement)) return this.#declare(statement);
    const locals =
      statement.kind === 'load' || statement.kind === 'store' ? this.#elements.get(statement.array) : undefined;
    if (!locals || (statement.kind !== 'load' && statement.kind !== 'store')) return super.statement(statement);
    const local = statement.index.kind === 'constant' ? locals.get(Number(statement.index.value)) : undefined;
    if (statement.kind === 'load') return b.get(local!);
    return local && b.set(local, cut(b, statement.element, this.value(statement.value)));
  }

  #declare(array: Allocate): void {
    const locals = this.indices
      .get(array)!
      .map((index) => [index, this.b.declare(registerType(array.element), 'part')] as const);
    this.#elements.set(array, new Map(locals));
  }
}

function dissolve(code: Body): Body {
  const body = eliminateDeadCode(code);
  const accesses = accessesIn(body);
  const indices = new Map<Value, readonly number[]>();
  for (const array of findAll(body, 'allocate')) {
    const own = accesses.filter((access) => access.array === array);
    const reads = own.filter(({ kind }) => kind !== 'store');
    const isFixed = own.every(
      ({ kind, index, element }) => kind !== 'atomic' && index.kind === 'constant' && element === array.element,
    );
    if (reads.length === 0 || (array.space === 'private' && isFixed))
      indices.set(array, [...new Set(reads.map(({ index }) => Number((index as Constant).value)))]);
  }
  return indices.size === 0 ? body : eliminateDeadCode(new Dissolver(indices).body(body));
}

export function dissolveSmallArrays(program: Program): Program {
  return mapDeviceCode(program, (body, launch) => (isGroupLaunch(launch) ? dissolve(body) : body));
}
