// Other ways to see a grid, with one more dimension than it was written with.
import { between } from '../../analysis/interval.ts';
import type { Builder, OpenBody } from '../../ir/builder.ts';
import type { Access, Body, For, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { int, isConstant, isGlobal, match, newIndex, numberOf, same } from '../../ir/values.ts';
import { accessesIn, bodiesOf, carriedBy, dependsOn, exitsOf, findAll, writtenArrays } from '../../ir/walk.ts';
import { eliminateDeadCode } from '../dead-code.ts';
import { divideIntegers, type Division } from '../integers/division.ts';
import { divideByHost } from '../integers/reciprocals.ts';
import { type Dimension, type Nest, onHost } from './nest.ts';

const MAX_DIMENSIONS = 5;
const [NATURAL, POSITIVE] = [0, 1].map((least) => between(least, 2 ** 31 - 1));

/** The host's `int` by which the code seems to divide the index. */
function divisorOf(host: Builder, index: Value, nest: Nest): Value | undefined {
  for (const operation of findAll(nest.iteration, 'operation')) {
    const [first, second] = operation.args;
    const bits = operation.operator === 'shr' && first === index ? numberOf(second) : undefined;
    if (bits !== undefined && bits < 30) return int(2 ** bits);
    const [quotient, divisor] = (operation.operator === 'sub' && first === index && match(second, 'mul')?.args) || [];
    const found = quotient && dependsOn(quotient, index) ? onHost(divisor, nest) : undefined;
    if (found) return host.convert('int', found);
  }
  return undefined;
}

function areAlike(x: Value, y: Value): boolean {
  if (x.kind !== 'operation' || y.kind !== 'operation' || x === y) return same(x, y);
  return x.operator === y.operator && x.type === y.type && x.args.every((arg, at) => areAlike(arg, y.args[at]));
}

class Substituter extends Rewriter {
  readonly substitutes: (readonly [model: Value, substitute: Value])[] = [];

  override statement(statement: Statement): Value | void {
    const copy = super.statement(statement);
    return copy && (this.substitutes.find(([model]) => areAlike(copy, model))?.[1] ?? copy);
  }
}

/** A flat index `t`, as the two that the code makes of it: `Math.floor(t / n)` and `t % n`. */
function split(host: Builder, nest: Nest, flat: Dimension): Nest | undefined {
  const width = divisorOf(host, flat.index, nest);
  if (!width) return undefined;
  const [row, column] = [newIndex('i32'), newIndex('i32')];
  const writer = new Substituter();
  const { b } = writer;
  const iteration = b.body(() => {
    const divisor = b.convert('i32', width);
    const whole = b.op('add', b.op('mul', row, divisor), column);
    writer.values.set(flat.index, whole);
    const division: Division = { operator: 'divFloor', x: whole, y: divisor, dividend: NATURAL, divisor: POSITIVE };
    // The quotient and the remainder, in each form that narrowing gives them.
    writer.substitutes.push(
      [divideIntegers(b, division), row],
      [divideByHost(host, b, { ...division, y: width }), row],
      [divideIntegers(b, { ...division, operator: 'rem' }), column],
      [b.op('sub', whole, b.op('mul', row, divisor)), column],
    );
    writer.inline(nest.iteration);
  });
  const parts = [
    { index: row, extent: host.op('divFloor', flat.extent, width) },
    { index: column, extent: width },
  ];
  return {
    ...nest,
    iteration: eliminateDeadCode(iteration),
    dimensions: nest.dimensions.flatMap((dimension) => (dimension === flat ? parts : [dimension])),
    isWhole: host.op('and', nest.isWhole, host.op('eq', host.op('rem', flat.extent, width), int(0))),
  };
}

/** Runs one round of some loops. What they touch of the written arrays is indexed at the top, where equal indices meet. */
class Widener extends Rewriter {
  readonly index = newIndex('i32');
  readonly positions = new Map<Value, Set<Value>>();
  #top!: OpenBody;

  constructor(
    readonly loops: readonly For[],
    readonly written: ReadonlySet<Value>,
  ) {
    super();
  }

  write(iteration: Body): Body {
    return this.b.body(() => {
      this.#top = this.b.current;
      this.inline(iteration);
    });
  }

  override for(loop: For, start: Value, end: Value): void {
    if (!this.loops.includes(loop)) return super.for(loop, start, end);
    this.values.set(loop.index, this.index);
    return this.inline(loop.body);
  }

  override access(original: Access): Access {
    const access = super.access(original);
    if (!this.written.has(original.array)) return access;
    const args = (access.index.kind === 'operation' ? access.index.args : []).toSorted(
      (x, y) => Number(x === this.index) - Number(y === this.index),
    );
    const index = args.length > 0 ? this.b.within(this.#top, () => this.b.op('add', ...args)) : access.index;
    this.positions.set(access.array, (this.positions.get(access.array) ?? new Set<Value>()).add(index));
    return { ...access, index };
  }
}

/** The outermost loops in the code that satisfy the test. */
function outermost(body: Body, test: (loop: For) => boolean): For[] {
  return body.flatMap((statement) =>
    statement.kind === 'for' && test(statement)
      ? [statement]
      : bodiesOf(statement).flatMap((inner) => outermost(inner, test)),
  );
}

/**
 * An iteration that sweeps over a row of outputs, perhaps again and again, as in the order `i, k, j` of a matrix
 * product. If round `j` of every sweep keeps to element `base + j`, the columns are independent.
 */
function widen(host: Builder, nest: Nest): Nest | undefined {
  const { iteration, dimensions } = nest;
  const written = writtenArrays(iteration);
  const atTop = new Set<Value | Statement>([...iteration, ...dimensions.map(({ index }) => index)]);
  const writtenIn = (code: Body): (Statement & Access)[] => accessesIn(code).filter(({ array }) => written.has(array));
  const isOwn = ({ kind, index, array, element }: Statement & Access, loop: For): boolean => {
    const args = match(index, 'add')?.args ?? [];
    const base = args.includes(loop.index) ? args.find((arg) => arg !== loop.index) : undefined;
    const isAlike = writtenIn(iteration).every((other) => other.array !== array || other.element === element);
    return kind !== 'atomic' && isGlobal(array) && isAlike && base !== undefined && atTop.has(base);
  };
  const loops = outermost(
    iteration,
    (loop) => writtenIn(loop.body).length > 0 && writtenIn(loop.body).every((access) => isOwn(access, loop)),
  );
  const extent = loops[0] && onHost(loops[0].end, nest);
  const isSweep = (loop: For): boolean =>
    isConstant(loop.start, 0) &&
    same(onHost(loop.end, nest) ?? loop.end, extent!) &&
    loop.index.type === 'i32' &&
    carriedBy(loop.body).length === 0 &&
    exitsOf(loop.body).size === 0;
  if (!extent || !loops.every(isSweep) || writtenIn(loops).length < writtenIn(iteration).length) return undefined;
  const widener = new Widener(loops, written);
  const widened = widener.write(iteration);
  if ([...widener.positions.values()].some(({ size }) => size > 1)) return undefined;
  return {
    ...nest,
    iteration: eliminateDeadCode(widened),
    dimensions: [...dimensions, { index: widener.index, extent: host.convert('int', extent) }],
  };
}

/**
 * A parallel loop that ends the iteration, and for which the grid had no room. It may not read what it writes, since its
 * updates are plain stores by now.
 */
function deepen(host: Builder, nest: Nest): Nest | undefined {
  const { iteration, dimensions } = nest;
  const [head, loop] = [iteration.slice(0, -1), iteration.at(-1)];
  if (loop?.kind !== 'for' || !loop.promised || loop.index.type !== 'i32') return undefined;
  const extent = onHost(loop.end, nest);
  const written = writtenArrays(iteration);
  const readsOutput = findAll(iteration, 'load').some(({ array }) => written.has(array));
  if (!extent || readsOutput || writtenArrays(head).size > 0 || carriedBy(loop.body).length > 0) return undefined;
  const dimension = { index: loop.index, extent: host.convert('int', extent) };
  return { ...nest, iteration: [...head, ...loop.body], dimensions: [...dimensions, dimension] };
}

/** The nest itself comes first. `host` appends to the host's code. */
export function* viewsOf(host: Builder, nest: Nest): Generator<Nest> {
  yield nest;
  const { dimensions, reduces } = nest;
  if (dimensions.length === MAX_DIMENSIONS || reduces) return;
  const view =
    dimensions.reduce<Nest | undefined>((found, dimension) => found ?? split(host, nest, dimension), undefined) ??
    deepen(host, nest) ??
    widen(host, nest);
  if (view) yield* viewsOf(host, view);
}
