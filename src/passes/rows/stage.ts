// A fold whose terms many threads compute, and hand over through shared memory, so that it still adds them in order.
import { type Split, splitTerms } from '../../analysis/terms.ts';
import type { Builder } from '../../ir/builder.ts';
import type { Body, For, Local, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { type Element, ELEMENT_BYTES } from '../../ir/types.ts';
import { int, match, scalarTypeOf } from '../../ir/values.ts';
import { definedIn, flatten, operandsOf } from '../../ir/walk.ts';
import { loadCell, newCells, storeCell } from '../threads/cells.ts';

/** Parts a fused multiply and add whose product is a term, which halves what is handed over. */
class Unfuser extends Rewriter {
  constructor(readonly fold: ReadonlySet<Statement | Value>) {
    super();
  }

  override statement(statement: Statement): Value | void {
    const fused = this.fold.has(statement) && match(statement as Value, 'multiplyAdd');
    if (!fused || fused.args.slice(0, 2).some((arg) => this.fold.has(arg))) return super.statement(statement);
    const [x, y, z] = this.all(fused.args);
    return this.b.op('add', z, this.b.op('mul', x, y));
  }
}

const sizeOf = ({ type }: Value): number => (type === 'bool' ? 4 : (ELEMENT_BYTES[type as Element] ?? Infinity));

export class Stage {
  readonly terms: Body;
  /** With the arithmetic on the loop's index that it needs, which is quicker done again than handed over. */
  readonly fold: Body;
  readonly #handed: readonly Value[];
  #cells: readonly Value[] = [];

  /** `lateIn` tells what else must stay in the fold. */
  constructor(
    readonly loop: For,
    changes: (array: Value) => boolean,
    lateIn: (body: Body) => Iterable<Statement | Value | Local> = () => [],
  ) {
    const split = (body: Body): Split => splitTerms(body, changes, lateIn(body));
    const { terms, fold } = split(new Unfuser(new Set(split(loop.body).fold)).body(loop.body));
    const costly = definedIn(terms);
    const repeated = terms.filter(
      (each) =>
        each.kind === 'operation' && isCheap(each) && !each.args.some((arg) => costly.has(arg)) && costly.delete(each),
    );
    this.terms = terms;
    this.fold = [...repeated, ...fold];
    this.#handed = [...new Set(flatten(fold).flatMap(operandsOf))].filter((value) => costly.has(value));
  }

  /** Of one round, and infinite if it cannot be handed over. */
  get bytes(): number {
    return this.#handed.reduce((sum, value) => sum + sizeOf(value), 0);
  }

  allocate(b: Builder, slots: number): void {
    this.#cells = this.#handed.map((value) => newCells(b, 'shared', scalarTypeOf(value), int(slots), 'terms'));
  }

  /** Hands over the terms that the run has computed. */
  put(run: Rewriter, slot: Value): void {
    this.#handed.forEach((value, at) => storeCell(run.b, this.#cells[at], slot, run.value(value)));
  }

  /** Folds in the round of this index. */
  take(run: Rewriter, index: Value, slot: Value): void {
    run.values.set(this.loop.index, index);
    this.#handed.forEach((value, at) =>
      run.values.set(value, loadCell(run.b, this.#cells[at], slot, scalarTypeOf(value))),
    );
    run.inline(this.fold);
  }
}

function isCheap(value: Value): boolean {
  return match(value, 'add', 'sub', 'mul', 'convert', 'lt', 'le', 'eq', 'ne', 'and', 'or', 'not') !== undefined;
}
