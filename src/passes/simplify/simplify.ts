// The clean-up that lets later passes see the program and not its spelling. In one walk it forwards locals
// and loads, moves invariant operations out of loops (so that what is the same for all iterations reaches
// the host), drops repeated checks, and turns small branches into selects.
import { Builder, type OpenBody } from '../../ir/builder.ts';
import type { Body, For, If, Instruction, Local, Statement, Value } from '../../ir/nodes.ts';
import { isLibraryFunction } from '../../ir/operators.ts';
import { recompute, Rewriter } from '../../ir/rewriter.ts';
import type { ScalarType } from '../../ir/types.ts';
import { constant, keyOf, mayOverlap } from '../../ir/values.ts';
import { bodiesOf, definedIn, flatten, localsIn, neverFinishes, operandsOf, writtenArrays } from '../../ir/walk.ts';
import { ForkableMap } from '../../support/forkable-map.ts';
import { eliminateDeadCode } from '../dead-code.ts';
import { restructure } from './restructure.ts';
import { singleSources } from './single-sources.ts';

class HoistingBuilder extends Builder {
  readonly #levels = new Map<Value, number>();

  /** Notes that the value belongs to the current body. */
  place(value: Value): void {
    this.#levels.set(value, this.open.length - 1);
  }

  override define<T extends Instruction>(instruction: Omit<T, 'position' | 'id'>): T {
    const made = super.define(instruction);
    this.place(made);
    return made;
  }

  protected override homeOf(type: ScalarType, args: readonly Value[]): OpenBody {
    // A BigInt operation that a condition guards may be too large to compute.
    if (type === 'big') return this.current;
    const earliest = Math.max(0, ...args.map((arg) => this.#levels.get(arg) ?? 0));
    const loop = this.open.findIndex(({ repeats }, level) => repeats && level > earliest);
    return loop < 0 ? this.current : this.open[loop - 1];
  }
}

type Overlap = (a: Value, b: Value) => boolean;

interface Knowledge {
  readonly locals: ForkableMap<Local, Value>;
  /** By the array's generation, element and index. */
  readonly loads: ForkableMap<string, Value>;
  /** An array that may have changed loses its generation, and with it all its loads. */
  readonly generations: ForkableMap<Value, number>;
  readonly truths: ForkableMap<Value, boolean>;
}

/** The most statements that are computed needlessly to save a branch. */
const SELECT_BUDGET = 24;

function isCheap(statement: Statement): boolean {
  if (statement.kind === 'operation') {
    const { operator, type } = statement;
    return (
      type !== 'big' &&
      !isLibraryFunction(operator) &&
      !operator.startsWith('div') &&
      operator !== 'rem' &&
      operator !== 'sqrt'
    );
  }
  return (
    statement.kind === 'if' ||
    ((statement.kind === 'get' || statement.kind === 'set' || statement.kind === 'declare') &&
      statement.local.type !== 'array')
  );
}

class Simplifier extends Rewriter {
  declare readonly b: HoistingBuilder;
  #known: Knowledge = {
    locals: new ForkableMap(),
    loads: new ForkableMap(),
    generations: new ForkableMap(),
    truths: new ForkableMap(),
  };
  #generation = 0;
  /** While the arms of a branch are computed side by side, the locals that the current one has set. */
  #deferred: Set<Local> | undefined;

  constructor(
    readonly sources: ReadonlyMap<Local, Value>,
    readonly overlap: Overlap,
  ) {
    super(new HoistingBuilder());
  }

  override inline(body: Body): void {
    for (const statement of body) {
      if (neverFinishes(this.b.current.statements)) return;
      super.inline([statement]);
    }
  }

  override statement(statement: Statement): Value | void {
    const { loads, generations, truths } = this.#known;
    switch (statement.kind) {
      case 'get': {
        const source = this.sources.get(statement.local);
        return source ? recompute(this.b, source) : this.#get(this.local(statement.local));
      }
      case 'set':
        return this.#set(this.local(statement.local), this.value(statement.value));
      case 'load': {
        const access = this.access(statement);
        if (!generations.has(access.array)) generations.set(access.array, ++this.#generation);
        const key = `${generations.get(access.array)} ${access.element} ${keyOf(access.index)}`;
        if (!loads.has(key)) loads.set(key, this.b.load(access));
        return loads.get(key);
      }
      case 'check': {
        const condition = this.value(statement.condition);
        if (truths.get(condition)) return undefined;
        if (condition.kind !== 'constant') truths.set(condition, true);
        return super.statement(statement);
      }
      case 'if':
        return this.#if(statement);
      case 'loop':
      case 'for':
        return this.#loop(statement);
      case 'block':
      case 'launch':
        this.#apart(() => super.statement(statement));
        return this.#forget(statement.body);
      default: {
        const value = super.statement(statement);
        if (statement.kind === 'store' || statement.kind === 'atomic') this.#forget([statement]);
        return value;
      }
    }
  }

  override for(loop: For, start: Value, end: Value): void {
    super.for(loop, start, end, () => {
      this.b.place(this.value(loop.index));
      this.inline(loop.body);
    });
  }

  #get(local: Local): Value {
    const { locals } = this.#known;
    if (!locals.has(local)) locals.set(local, this.b.get(local));
    return locals.get(local)!;
  }

  #set(local: Local, value: Value): void {
    if (this.#known.locals.get(local) === value) return;
    this.#known.locals.set(local, value);
    if (this.#deferred) this.#deferred.add(local);
    else this.b.set(local, value);
  }

  /** Runs `work` on a copy of what is known, and gives that copy. */
  #apart(work: () => void): Knowledge {
    const outer = this.#known;
    const inner = {
      locals: outer.locals.fork(),
      loads: outer.loads.fork(),
      generations: outer.generations.fork(),
      truths: outer.truths.fork(),
    };
    this.#known = inner;
    work();
    this.#known = outer;
    return inner;
  }

  /** Drops what the code may change. */
  #forget(body: Body): void {
    const { locals, generations } = this.#known;
    for (const local of localsIn(body, 'set')) locals.delete(this.local(local));
    const written = this.all([...writtenArrays(body)]);
    if (written.length === 0) return;
    for (const array of generations.keys())
      if (written.some((other) => this.overlap(array, other))) generations.delete(array);
  }

  #if(statement: If): void {
    const tested = this.value(statement.condition);
    const truth = this.#known.truths.get(tested);
    const condition = truth === undefined ? tested : constant('bool', truth);
    if (condition.kind === 'constant') return this.inline(condition.value ? statement.consequent : statement.alternate);
    const arms = bodiesOf(statement);
    const inside = flatten(arms.flat());
    if (this.#deferred || (inside.length <= SELECT_BUDGET && inside.every(isCheap)))
      return this.#select(condition, statement);

    const arm = (position: number) => (): void =>
      void this.#apart(() => {
        this.#known.truths.set(condition, position === 0);
        this.inline(arms[position]);
      });
    this.b.if(condition, arm(0), arm(1));
    this.#forget(arms.flat());
    if (arms.some(neverFinishes)) this.#known.truths.set(condition, neverFinishes(statement.alternate));
  }

  #select(condition: Value, statement: If): void {
    const outer = this.#deferred;
    const changed = new Set<Local>();
    this.#deferred = changed;
    const [first, second] = bodiesOf(statement).map((arm) => this.#apart(() => this.inline(arm)).locals);
    this.#deferred = outer;
    for (const local of changed)
      this.#set(
        local,
        this.b.select(condition, first.get(local) ?? this.#get(local), second.get(local) ?? this.#get(local)),
      );
  }

  #loop(loop: Statement & { kind: 'loop' | 'block' | 'for' }): void {
    const { body } = loop;
    const changing = localsIn(body, 'set', 'declare');
    for (const local of localsIn(body, 'get'))
      if (!changing.has(local) && !this.sources.has(local)) this.#get(this.local(local));
    if (loop.kind === 'loop') this.#runHeadEarly(body, changing);
    this.#forget(body);
    this.#apart(() => {
      // Passing a loaded value into a launch would make the host wait for it.
      if (loop.kind === 'for' && loop.order !== 'serial')
        this.#known = { ...this.#known, generations: new ForkableMap() };
      super.statement(loop);
    });
  }

  /** A loop's first test always runs, so its invariant loads can be made once, as in `k < offsets[row + 1]`. */
  #runHeadEarly(body: Body, changing: ReadonlySet<Local>): void {
    const varying = definedIn(body);
    const written = [...writtenArrays(body)];
    for (const statement of body) {
      const { kind } = statement;
      if (kind !== 'operation' && kind !== 'get' && kind !== 'load' && kind !== 'check') return;
      const changes =
        kind === 'get'
          ? changing.has(statement.local)
          : kind === 'load' && written.some((array) => this.overlap(array, statement.array));
      const invariant = !changes && !operandsOf(statement).some((operand) => varying.has(operand));
      if (!invariant && kind === 'check') return;
      if (!invariant) continue;
      this.inline([statement]);
      varying.delete(statement as Value);
    }
  }
}

function simplifyOnce(body: Body, overlap: Overlap): Body {
  const pruned = eliminateDeadCode(restructure(body));
  return new Simplifier(singleSources(pruned), overlap).body(pruned);
}

/** The second round works on what the first uncovered: constant tags, and branches that have become small. */
export function simplifyBody(body: Body, overlap: Overlap = mayOverlap): Body {
  return eliminateDeadCode(simplifyOnce(simplifyOnce(body, overlap), overlap));
}
