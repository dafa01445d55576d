// Loops over one row often read and compute the same things, as softmax's three do. If a team is large enough to take
// the row in one stretch, each thread has the same rounds in every loop, and can keep those terms in its registers.
import { type Split, splitTerms } from '../../analysis/terms.ts';
import type { Builder } from '../../ir/builder.ts';
import type { For, Launch, Local, Statement, Value } from '../../ir/nodes.ts';
import type { Rewriter } from '../../ir/rewriter.ts';
import { isWide, type ScalarType } from '../../ir/types.ts';
import { i32, keyOf, same, scalarTypeOf } from '../../ir/values.ts';
import { changesIn, definedIn, flatten, leavesOf, operandsOf } from '../../ir/walk.ts';
import { BUDGET, weightOf } from '../loops/lockstep.ts';
import type { TeamPlan } from './team-plan.ts';

/** Half of a thread's registers. */
const KEPT_WORDS = 32;
/** So many rounds are computed together, and skipped together past the row's end. */
const ROUNDS_TOGETHER = 8;

/** For each term that an earlier loop has too, the first of its kind. */
function findRepeats(loops: readonly For[], splits: readonly Split[]): Map<Value, Value> {
  const repeats = new Map<Value, Value>(loops.map(({ index }) => [index, loops[0].index]));
  const firsts = new Map<string, Value>();
  for (const { terms } of splits) {
    const found = (terms as Value[]).map((term): [string, Value] => {
      const action = term.kind === 'operation' ? term.operator : term.kind === 'load' && term.element;
      const operands = operandsOf(term as Statement).map((operand) => keyOf(repeats.get(operand) ?? operand));
      const key = [action, term.type, ...operands].join(' ');
      if (firsts.has(key)) repeats.set(term, firsts.get(key)!);
      return [key, term];
    });
    for (const [key, term] of found) if (!firsts.has(key)) firsts.set(key, term);
  }
  return repeats;
}

/** The repeats that come from memory and that new work needs. The rest are cheap, or only lead to these. */
function worthRecalling({ terms, fold }: Split, repeats: ReadonlyMap<Value, Value>): Value[] {
  const loaded = new Set<Value>();
  for (const term of terms)
    if (term.kind === 'load' || operandsOf(term).some((operand) => loaded.has(operand))) loaded.add(term as Value);
  const newWork = [...terms.filter((term) => !repeats.has(term as Value)), ...flatten(fold)];
  return [...new Set(newWork.flatMap(operandsOf))].filter((value) => loaded.has(value) && repeats.has(value));
}

/** A variable for each round. */
interface Slot {
  readonly type: ScalarType;
  holders: readonly Local[];
}

/** `needs` are the terms that each loop takes from earlier ones. A slot passes to a new term in its last reader's loop. */
function assignSlots(splits: readonly Split[], needs: readonly (readonly Value[])[]): Map<Value, Slot> {
  const slots = new Map<Value, Slot>();
  splits.forEach(({ terms }, at) => {
    const neededLater = new Set(needs.slice(at + 1).flat());
    for (const term of (terms as Value[]).filter((each) => neededLater.has(each))) {
      const taken = new Set([...neededLater].map((each) => slots.get(each)));
      const free = [...slots.values()].find((slot) => slot.type === term.type && !taken.has(slot));
      slots.set(term, free ?? { type: scalarTypeOf(term), holders: [] });
    }
  });
  return slots;
}

export class KeptTerms {
  /** How many rounds of each loop a thread has. */
  readonly rounds: number;
  readonly #splits: ReadonlyMap<For, Split>;
  readonly #recalled: ReadonlyMap<Value, Value>;
  readonly #slots: ReadonlyMap<Value, Slot>;

  private constructor(loops: readonly For[], changes: (array: Value) => boolean) {
    // Past the row's end, a thread repeats the terms of the last round. So they must have no effect.
    const acts = (statement: Statement): boolean =>
      statement.kind === 'load' ? changes(statement.array) : statement.kind !== 'operation';
    const splits = loops.map(({ body }) => splitTerms(body, changes, body.filter(acts)));
    const repeats = findRepeats(loops, splits);
    const recalls = splits.map((split) => worthRecalling(split, repeats));
    this.#splits = new Map(loops.map((loop, at) => [loop, splits[at]]));
    this.#recalled = new Map(recalls.flat().map((term) => [term, repeats.get(term)!]));

    this.#slots = assignSlots(
      splits,
      recalls.map((terms) => terms.map((term) => repeats.get(term)!)),
    );
    const words = [...new Set(this.#slots.values())].reduce((sum, { type }) => sum + (isWide(type) ? 2 : 1), 0);
    const weight = Math.max(...loops.map(({ body }) => weightOf(body)));
    this.rounds = words && 2 ** Math.floor(Math.log2(Math.min(KEPT_WORDS / words, (2 * BUDGET) / weight)));
  }

  /** Undefined unless the loops have one range, which the host knows, and some terms in common. */
  static plan(launch: Launch, { loops: plans, interleaved }: TeamPlan): KeptTerms | undefined {
    const loops = plans.map(({ loop }) => loop);
    const [{ start, end }] = loops;
    const inside = definedIn(launch.body);
    const isKnown = (value: Value): boolean => leavesOf(value).every((leaf) => !inside.has(leaf));
    if (interleaved || plans.some(({ stage }) => stage) || !isKnown(start) || !isKnown(end)) return undefined;
    if (!loops.every((loop) => same(loop.start, start) && same(loop.end, end))) return undefined;
    const kept = new KeptTerms(loops, changesIn(launch.body));
    return kept.rounds >= ROUNDS_TOGETHER ? kept : undefined;
  }

  declare(b: Builder): void {
    for (const slot of new Set(this.#slots.values()))
      slot.holders = Array.from({ length: this.rounds }, () => b.declare(slot.type, 'kept'));
  }

  /** Writes the rounds of a loop that fall to one `lane` of a team of `size`. The loop is not empty. */
  write(row: Rewriter, loop: For, lane: Value, size: Value): void {
    const { b } = row;
    const { terms, fold } = this.#splits.get(loop)!;
    const [start, end] = row.all([loop.start, loop.end]);
    const last = b.op('sub', b.op('sub', end, start), i32(1));
    const placeOf = (round: number): Value => b.op('add', lane, b.op('mul', size, i32(round)));
    const isInRow = (round: number): Value => b.op('le', placeOf(round), last);

    const writeTogether = (first: number, count: number): void => {
      const runs = Array.from({ length: count }, (_, at) => {
        const run = row.fork();
        run.values.set(loop.index, b.op('add', start, b.op('min', placeOf(first + at), last)));
        this.#writeTerms(run, terms as Value[], first + at);
        return run;
      });
      runs.forEach((run, at) => b.if(isInRow(first + at), () => run.inline(fold)));
    };
    // A loop that fetches the row has all its loads in flight at once.
    if (!terms.some((term) => this.#recalled.has(term as Value))) return writeTogether(0, this.rounds);
    for (let first = 0; first < this.rounds; first += ROUNDS_TOGETHER)
      b.if(isInRow(first), () => writeTogether(first, ROUNDS_TOGETHER));
  }

  #writeTerms(run: Rewriter, terms: readonly Value[], round: number): void {
    const holderOf = (term: Value): Local => this.#slots.get(term)!.holders[round];
    for (const term of terms) {
      const origin = this.#recalled.get(term);
      if (origin) run.values.set(term, run.b.get(holderOf(origin)));
      else run.inline([term as Statement]);
    }
    for (const term of terms) if (this.#slots.has(term)) run.b.set(holderOf(term), run.value(term));
  }
}
