// Gives each iteration of a parallel loop its own copy of the captured scratch that it writes, such as a library's
// module-level vectors. It runs on the program as lowered, so the `check` device and all analyses see its result.
//
// A program without races keeps its answer. An iteration takes from its copy only what it has written itself, and
// anything else from the shared array. As it ends, `settle.ts` puts its writes back, and raises an error if it has
// needed an element that another iteration wrote. Where writing before reading is proven, only the copy remains.
import { updatedBy } from '../../analysis/updates.ts';
import type { Access, For, Load, Statement, Store, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { int, TRUE } from '../../ir/values.ts';
import { contains, findAll } from '../../ir/walk.ts';
import { ArrayCopy, type Copy, RegisterCopy } from './copies.ts';
import { type HostArrays, type NamedLoops, rewritten } from './host.ts';
import { Nest, outermostLoops, type Use } from './nest.ts';
import { planScratch, type Scratch } from './plan.ts';
import { ReadAhead } from './read-ahead.ts';
import { allocateMarks, excuse, isAlwaysWritten, needsMarks, settle, writeBack } from './settle.ts';
import { placeViews, ViewJoiner } from './views.ts';

interface Plan {
  readonly nest: Nest;
  readonly scratch: readonly Scratch[];
}

class Privatizer extends Rewriter {
  /** The inner loops whose iterations share a copy, and so run in order. */
  readonly serialized = new Set<Value>();
  readonly #uses = new Map<Statement, Use>();
  /** The shared element that the load of an update has found. */
  readonly #peeked = new Map<Value, Value>();
  #plan: Plan | undefined;
  #markOf!: ReturnType<typeof allocateMarks>;
  #copies: readonly Copy[] = [];
  #readAheads: readonly ReadAhead[] = [];

  constructor(
    readonly plans: readonly Plan[],
    readonly host: HostArrays,
  ) {
    super();
    for (const use of plans.flatMap(({ nest }) => nest.uses)) this.#uses.set(use.access, use);
  }

  override statement(statement: Statement): Value | void {
    if (this.#readAheads.some(({ deferred }) => deferred.has(statement))) return undefined;
    for (const readAhead of this.#readAheads) readAhead.prepare(statement);
    const copies = this.#copiesFor(statement);
    if (copies.length === 0) return super.statement(statement);
    return statement.kind === 'load' ? this.#load(statement, copies) : this.#store(statement as Store, copies);
  }

  override for(loop: For, start: Value, end: Value): void {
    const { b } = this;
    const plan = this.plans.find(({ nest }) => nest.loop === loop);
    if (plan) [this.#plan, this.#markOf] = [plan, allocateMarks(b, plan.scratch)];
    const isSerialized = loop.order !== 'serial' && contains(loop.body, (inner) => this.#changesCopy(inner));
    if (isSerialized) this.serialized.add(loop.index);
    const owned = this.#plan?.scratch.filter(({ owner }) => owner === loop) ?? [];
    super.for(isSerialized ? { ...loop, order: 'serial' } : loop, start, end, () => {
      const around = [this.#copies, this.#readAheads] as const;
      const copies = owned.map((each) => new (each.end > each.start + 1 ? ArrayCopy : RegisterCopy)(b, each));
      const arrays = copies.filter((copy) => copy instanceof ArrayCopy);
      this.#copies = [...this.#copies, ...copies];
      if (arrays.length > 0) this.#readAheads = [...this.#readAheads, new ReadAhead(b, loop, arrays)];
      this.inline(loop.body);
      [this.#copies, this.#readAheads] = around;
      b.position = loop.position;
      this.#finish(loop, copies);
    });
  }

  #copiesFor(statement: Statement): Copy[] {
    const use = this.#uses.get(statement);
    return this.#copies.filter(
      ({ scratch: { array, start, end } }) =>
        array === use?.access.array && (use.hits?.some((index) => start <= index && index < end) ?? true),
    );
  }

  #changesCopy(statement: Statement): boolean {
    const use = this.#uses.get(statement)!;
    const changes = ({ scratch }: Copy): boolean =>
      statement.kind === 'store' || (scratch.uses.includes(use) && !scratch.written.before.has(statement));
    return this.#copiesFor(statement).some(changes) || this.#readAheads.some((each) => each.concerns(statement));
  }

  /** Whether the access is sure to find its element written, in one of the copies. */
  #isProven(access: Statement, copies: readonly Copy[]): boolean {
    return this.#isCovered(access, copies) && copies.every(({ scratch }) => scratch.written.before.has(access));
  }

  #isCovered(access: Statement, copies: readonly Copy[]): boolean {
    return copies[0] instanceof ArrayCopy || this.#uses.get(access)!.hits?.length === copies.length;
  }

  #load(load: Load, copies: readonly Copy[]): Value {
    const { b } = this;
    const use = this.#uses.get(load)!;
    const readAhead = this.#readAheads.find(({ loads }) => loads.has(load));
    let { index } = this.access(load);
    let isInside: Value = TRUE;
    if (readAhead) {
      const check = readAhead.loads.get(load);
      isInside = check ? this.value(check.condition) : b.op('inBounds', index, int(copies[0].scratch.end));
      index = b.select(isInside, index, int(0));
    }
    const { element } = load;
    const own = (otherwise: Value, copy: Copy): Value =>
      b.select(copy.isWritten(index), copy.load(element, index), otherwise);
    if (this.#isProven(load, copies)) return copies.slice(1).reduce(own, copies[0].load(element, index));

    const shared = b.load({ ...this.access(load), index });
    const meant = copies.filter(({ scratch }) => scratch.uses.includes(use));
    if (meant.length > 0) excuse(b);
    this.#peeked.set(load, shared);
    for (const copy of meant) {
      if (readAhead) readAhead.noteLoad(load, copy, index, isInside, copy.isWritten(index));
      else b.if(b.op('not', copy.isWritten(index)), () => copy.need(index));
    }
    return copies.reduce(own, shared);
  }

  #store(store: Store, copies: readonly Copy[]): void {
    const { b } = this;
    const [access, value] = [this.access(store), this.value(store.value)];
    const { element, index } = access;
    const shared = this.#peeked.get(updatedBy(store)!);
    if (shared) return this.#update(access, value, shared, copies);
    for (const copy of copies) copy.store(element, index, value);
    if (!this.#isCovered(store, copies)) b.if(b.op('not', this.#isOwn(index, copies)), () => b.store(access, value));
  }

  /** An update of an element that the iteration has not written is shared, as ever. */
  #update(access: Access, value: Value, shared: Value, copies: readonly Copy[]): void {
    const { b } = this;
    // A branch around this store would part it from the later uses of its value.
    b.store(access, b.select(this.#isOwn(access.index, copies), shared, value), [shared]);
    for (const copy of copies)
      b.if(copy.isWritten(access.index), () => copy.store(access.element, access.index, value));
  }

  #isOwn(index: Value, copies: readonly Copy[]): Value {
    return this.b.anyOf(copies.map((copy) => copy.isWritten(index)));
  }

  #finish(loop: For, copies: readonly Copy[]): void {
    const { b } = this;
    const always = copies.filter(({ scratch }) => isAlwaysWritten(scratch));
    if (always.length > 0) {
      const outer = this.#plan!.nest.certain.has(loop) ? (always[0].scratch.outer as For[]) : [];
      const isLast = b.allOf(
        [...outer, loop].map(({ index, end }) => b.op('le', this.value(end), b.op('add', this.value(index), int(1)))),
      );
      b.if(isLast, () => always.forEach((copy) => writeBack(b, copy, int(copy.scratch.start))));
    }
    for (const copy of copies.filter((each) => needsMarks(each.scratch) || !always.includes(each))) {
      copy.forEach((outcome) => {
        const { index, isWritten } = outcome;
        if (needsMarks(copy.scratch)) settle(b, copy, outcome, this.#markOf(copy.scratch, index), this.host);
        else b.if(isWritten, () => writeBack(b, copy, index));
      });
    }
  }
}

/** The nests that store to a captured array. */
function nestsOf({ program }: NamedLoops, host: HostArrays): Nest[] {
  return outermostLoops(program.body)
    .filter(({ body }) => findAll(body, 'store').some(({ array }) => host.isCaptured(array)))
    .map((loop) => new Nest(loop, program.body));
}

export function privatizeScratch(lowered: NamedLoops, host: HostArrays): NamedLoops {
  const nests = nestsOf(lowered, host);
  const placements = new Map(nests.flatMap((nest) => placeViews(nest, host)));
  const joined = placements.size > 0 ? rewritten(lowered, new ViewJoiner(placements)) : lowered;
  const plans = (joined === lowered ? nests : nestsOf(joined, host))
    .map((nest) => ({ nest, scratch: planScratch(nest, host) }))
    .filter(({ scratch }) => scratch.length > 0);
  if (plans.length === 0) return lowered;
  const privatizer = new Privatizer(plans, host);
  const result = rewritten(joined, privatizer);
  for (const index of privatizer.serialized) result.loopVariables.delete(privatizer.value(index));
  return result;
}
