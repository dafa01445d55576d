// What the iterations of a grid have in common in the steps of a loop.
import type { Body, Statement, Value } from '../../ir/nodes.ts';
import { match } from '../../ir/values.ts';
import { carriedBy, certainHead, definedIn, findAll, mapBodies, operandsOf } from '../../ir/walk.ts';
import { Dependence, inputsOf, isCostly, slice, strideOf } from './dependence.ts';
import type { Dimension, Nest } from './nest.ts';
import type { Parts } from './promotion.ts';

/** The operands that depend on one dimension of the grid, or on none. */
export interface Side {
  readonly dimension: Dimension | undefined;
  readonly operands: readonly Value[];
  /** Whether its reads lie closer together along the steps than along its dimension. */
  readonly runsAlongSteps: boolean;
}

/** For each side, the dimension that its operands may depend on. Any other dimension is a batch. */
export type Split = readonly [Dimension, Dimension] | readonly [undefined];

const [STEP, STATE, FIRST_DIMENSION] = [1, 2, 4];

export class Sharing {
  readonly dependence = new Dependence();
  /** The marks of the dimensions along which a tile extends. */
  readonly tiled: number;
  /** Those that are sure to have several iterations. */
  readonly #long: readonly Dimension[];

  constructor(
    readonly nest: Nest,
    readonly parts: Parts,
    readonly split: Split,
  ) {
    const { dependence } = this;
    const { prologue, loop } = parts;
    nest.dimensions.forEach(({ index }, at) => dependence.mark(index, FIRST_DIMENSION << at));
    dependence.follow(prologue);
    dependence.mark(loop.index, STEP);
    for (const local of carriedBy(loop.body)) dependence.mark(local, STATE);
    dependence.follow(loop.body);
    this.tiled = (split[0] ? split : nest.dimensions).reduce((all, each) => all | this.#marksOf(each), 0);
    this.#long = split[0] ? split : nest.dimensions.slice(-1);
  }

  /** Whether other iterations of a tile run the statement just the same. */
  isCommon(statement: Statement): boolean {
    const marks = this.dependence.of(statement);
    return (marks & STATE) === 0 && this.#long.some((dimension) => (marks & this.#marksOf(dimension)) === 0);
  }

  side(dimension: Dimension | undefined): Side {
    const { body, index } = this.parts.loop;
    const own = STEP | this.#marksOf(dimension);
    const marksOf = (statement: Statement): number => this.dependence.of(statement) & (STEP | STATE | this.tiled);
    const usedByOthers = new Set<unknown>(inputsOf(body.filter((statement) => (marksOf(statement) & ~own) !== 0)));
    const operands: Value[] = [];
    for (const statement of body) {
      const value = statement as Value;
      if (marksOf(statement) !== own || !usedByOthers.has(value) || value.type === 'array') continue;
      if (isCostly(slice(body, [value], operands))) operands.push(value);
    }
    const votes = findAll(slice(body, operands), 'load').map((load) =>
      dimension && strideOf(load.index, index) < strideOf(load.index, dimension.index) ? 1 : -1,
    );
    return { dimension, operands, runsAlongSteps: votes.reduce((sum, vote) => sum + vote, 0) > 0 };
  }

  /** Whether the iterations have operands to share. */
  get isPromising(): boolean {
    const { dependence, split, tiled } = this;
    const walksAlone = (statement: Statement): boolean =>
      statement.kind === 'load' && (dependence.of(statement) & STEP) !== 0 && (dependence.of(statement) & tiled) !== 0;
    if (!split[0] && this.parts.loop.body.some(walksAlone)) return false;
    return split.every((dimension) => this.side(dimension).operands.length > 0);
  }

  /**
   * Moves reads out of a branch such as `if (k !== i)`, if they do not depend on `i`. Another iteration is sure to make
   * them, so they are in bounds.
   */
  withEarlyReads(): Parts {
    const { loop } = this.parts;
    const body = loop.body.flatMap((statement): Body => {
      const test = statement.kind === 'if' ? match(statement.condition, 'eq', 'ne') : undefined;
      const skipped = this.#long.find(({ index }) => test?.args.includes(index));
      if (statement.kind !== 'if' || !test || !skipped) return [statement];
      const isFree = (value: Value): boolean => (this.dependence.of(value) & (STATE | this.#marksOf(skipped))) === 0;
      if (!test.args.some(isFree)) return [statement];
      const arm = test.operator === 'ne' ? statement.consequent : statement.alternate;
      const later = definedIn(arm);
      for (const inner of certainHead(arm)) {
        const isReady = operandsOf(inner).every((value) => !later.has(value) && isFree(value));
        if (isReady && (inner.kind === 'operation' || inner.kind === 'load')) later.delete(inner);
      }
      const early = arm.filter((inner) => (inner.kind === 'operation' || inner.kind === 'load') && !later.has(inner));
      return [...early, mapBodies(statement, (code) => code.filter((inner) => !(early as Body).includes(inner)))];
    });
    return { ...this.parts, loop: { ...loop, body } };
  }

  #marksOf(dimension: Dimension | undefined): number {
    return dimension ? this.dependence.of(dimension.index) : 0;
  }
}
