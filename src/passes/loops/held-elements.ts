// Holds an element in a local while a serial loop keeps updating it, as in `y[i] += a[i * n + k] * x[k]`.
// Assemblers keep such an accumulator in memory. The loop stays where it stands, between a read and a write.
import type { Builder } from '../../ir/builder.ts';
import type { Access, Body, For, Launch, Local, Program, Statement, Store, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { ELEMENT_BYTES, isSigned, registerType } from '../../ir/types.ts';
import { i32, isGlobal, keyOf, splitConstant } from '../../ir/values.ts';
import { accessesIn, certainHead, definedIn, dependsOn, exitsOf, findAll } from '../../ir/walk.ts';
import { isGroupLaunch } from '../groups/thread-loops.ts';
import { isMapped, replaceLaunches } from '../pass.ts';
import { gridLoops } from '../variants/nests.ts';

export const keyOfElement = ({ array, index }: Access): string => `${keyOf(array)} ${keyOf(index)}`;

/** Where different arrays do not overlap. */
export function areApartOrSame(x: Access, y: Access): boolean {
  if (x.array !== y.array) return true;
  const [[first, offset], [second, otherOffset]] = [x, y].map(({ index }) => splitConstant(index));
  return (
    x.element === y.element && (keyOfElement(x) === keyOfElement(y) || (first === second && offset !== otherOffset))
  );
}

/** What the element keeps of a value. */
function cut(b: Builder, { element }: Access, value: Value): Value {
  if (ELEMENT_BYTES[element] >= 4) return value;
  const spare = i32(32 - 8 * ELEMENT_BYTES[element]);
  const top = b.convert(isSigned(element) ? 'i32' : 'u32', b.op('shl', value, spare));
  return b.convert('i32', b.op('shr', top, spare));
}

/** Copies code in which some accesses go to locals. */
export class ElementHolder extends Rewriter {
  readonly held = new Map<Statement, Local>();

  /** Gives one local to the accesses of this element. */
  hold(element: Access, accesses: readonly (Statement & Access)[]): Local {
    const local = this.b.declare(registerType(element.element), 'element');
    for (const access of accesses) if (keyOfElement(access) === keyOfElement(element)) this.held.set(access, local);
    return local;
  }

  override statement(statement: Statement): Value | void {
    const { b } = this;
    const local = this.held.get(statement);
    if (!local) return super.statement(statement);
    return statement.kind === 'store' ? b.set(local, cut(b, statement, this.value(statement.value))) : b.get(local);
  }
}

/** A store for each element that every round reads and may update, if no other access can be of it. */
function updatedElements(loop: For, grid: readonly For[]): Store[] {
  const { body } = loop;
  const stores = findAll(body, 'store').filter(({ array }) => isGlobal(array));
  if (loop.order !== 'serial' || loop.inLanes || stores.length === 0 || exitsOf(body).size > 0) return [];
  const varying = definedIn([loop]);
  const accesses = accessesIn(body);
  const read = new Set(
    certainHead(body).flatMap((statement) => (statement.kind === 'load' ? keyOfElement(statement) : [])),
  );
  // An iteration that only watches a flag must not write back the old value over what another has stored.
  const isOwn = (store: Store): boolean =>
    body.includes(store) || grid.every(({ index }) => dependsOn(store.index, index));
  const elements = new Map(
    stores
      .filter((store) => !varying.has(store.index) && !varying.has(store.array) && read.has(keyOfElement(store)))
      .filter(isOwn)
      .map((store) => [keyOfElement(store), store]),
  );
  const isAlone = (store: Store): boolean =>
    accesses.every((other) => other.array !== store.array || (other.kind !== 'atomic' && areApartOrSame(store, other)));
  return [...elements.values()].filter(isAlone);
}

class Promoter extends ElementHolder {
  constructor(readonly loops: ReadonlyMap<Statement, readonly Store[]>) {
    super();
  }

  override for(loop: For, start: Value, end: Value): void {
    // An outer loop may hold an element already.
    const elements = this.loops.get(loop)?.filter((store) => !this.held.has(store)) ?? [];
    if (elements.length === 0) return super.for(loop, start, end);
    const { b } = this;
    const locals = elements.map((element) => this.hold(element, accessesIn(loop.body)));
    const runs = b.op('lt', start, end);
    b.if(runs, () => elements.forEach((element, at) => b.set(locals[at], b.load(this.access(element)))));
    super.for(loop, start, end);
    return b.if(runs, () => elements.forEach((element, at) => b.store(this.access(element), b.get(locals[at]))));
  }
}

export function holdElements(program: Program): Program {
  return replaceLaunches(program, (launch, b) => {
    if (isMapped(launch)) return void b.add(launch);
    const candidates = launch.variant === 'fast' && !isGroupLaunch(launch) ? findAll(launch.body, 'for') : [];
    const loops = new Map(candidates.map((loop) => [loop, updatedElements(loop, gridLoops(launch.body))]));
    if ([...loops.values()].every((elements) => elements.length === 0)) return void b.add(launch);
    const body: Body = new Promoter(loops).body(launch.body);
    const remark = { kind: 'applied', text: 'keeps an element that a loop updates in a register' } as const;
    return void b.add<Launch>({ ...launch, body, remarks: [...launch.remarks, remark] });
  });
}
