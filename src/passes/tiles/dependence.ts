// What the statements of one body depend on, and which of them a result needs. A branch or a loop counts as a whole.
import type { Body, Local, Statement, Value } from '../../ir/nodes.ts';
import { isLibraryFunction } from '../../ir/operators.ts';
import { isFloat } from '../../ir/types.ts';
import { match, numberOf } from '../../ir/values.ts';
import { contains, dependsOn, flatten, localsIn, memoized, operandsOf } from '../../ir/walk.ts';
import { becomesRoutine } from '../expand.ts';

type Holder = Value | Local;

/** The values and locals that the code mentions. */
export function inputsOf(code: Body): Holder[] {
  return [...flatten(code).flatMap(operandsOf), ...localsIn(code, 'get', 'set')];
}

/** Follows marks, which are bits, from a few sources through code that is read in order. */
export class Dependence {
  readonly #marks = new Map<Holder | Statement, number>();

  mark(source: Holder, marks: number): void {
    this.#marks.set(source, this.of(source) | marks);
  }

  of(thing: Holder | Statement): number {
    return this.#marks.get(thing) ?? 0;
  }

  /** What a check would report does not count. */
  follow(body: Body): void {
    for (const statement of body) {
      const inputs = flatten([statement]).flatMap((inner): readonly Holder[] =>
        inner.kind === 'check'
          ? [inner.condition]
          : 'local' in inner
            ? [inner.local, ...operandsOf(inner)]
            : operandsOf(inner),
      );
      const marks = inputs.reduce((all, input) => all | this.of(input), this.of(statement));
      this.#marks.set(statement, marks);
      for (const local of localsIn([statement], 'set')) this.mark(local, marks);
    }
  }
}

/** The statements that lead to what is wanted, if the `given` values are at hand. The body has no effects. */
export function slice(body: Body, wanted: Iterable<Holder>, given: Iterable<Value> = []): Body {
  const needed = new Set<Holder | Statement>(wanted);
  const known = new Set<Value | Statement>(given);
  const kept: Statement[] = [];
  for (const statement of body.toReversed()) {
    const isNeeded =
      needed.has(statement) || [...localsIn([statement], 'set', 'declare')].some((local) => needed.has(local));
    if (!isNeeded || known.has(statement)) continue;
    kept.push(statement);
    for (const input of inputsOf([statement])) needed.add(input);
  }
  return kept.toReversed();
}

/** Whether it is cheaper to fetch this code's result from a tile than to run it again. */
export function isCostly(code: Body): boolean {
  return contains(code, (statement) =>
    statement.kind === 'operation'
      ? isLibraryFunction(statement.operator) || match(statement, 'div', 'rem', 'mulHigh', 'sqrt') !== undefined
      : statement.kind === 'load',
  );
}

/** About what a function of the math library expands to, a division or a root, and JavaScript's way with a float. */
const [LIBRARY_SIZE, DIVISION_SIZE, FLOAT_SIZE] = [32, 10, 4];

function weightOf(statement: Statement): number {
  if ('local' in statement) return 0;
  if (statement.kind === 'allocate' && typeof statement.contents !== 'string') return statement.contents.length;
  if (statement.kind !== 'operation') return 1;
  if (becomesRoutine(statement)) return LIBRARY_SIZE;
  if (match(statement, 'div', 'rem', 'sqrt')) return DIVISION_SIZE;
  return isFloat(statement.args[0].type) && match(statement, 'min', 'max', 'wrap') ? FLOAT_SIZE : 1;
}

/** Roughly the instructions that the code becomes. */
export function sizeOf(code: Body): number {
  return flatten(code).reduce((size, statement) => size + weightOf(statement), 0);
}

/** Tells how far a value moves when the index grows by one: NaN if that is not a constant. */
function slopesAlong(index: Value): (value: Value) => number {
  const slopeOf = memoized((value): number => {
    if (value === index) return 1;
    if (!dependsOn(value, index)) return 0;
    const operation = match(value, 'add', 'sub', 'mul', 'convert', 'min', 'max');
    if (!operation) return NaN;
    const { operator, args } = operation;
    const [x, y = 0] = args.map(slopeOf);
    if (operator === 'mul') return x === 0 ? y * (numberOf(args[0]) ?? NaN) : x * (numberOf(args[1]) ?? NaN);
    return operator === 'sub' ? x - y : x + y;
  });
  return slopeOf;
}

/** The elements between the accesses of neighbouring iterations, as a guess: Infinity unless it is a constant. */
export function strideOf(position: Value, index: Value): number {
  const slope = slopesAlong(index)(position);
  return Number.isNaN(slope) ? Infinity : Math.abs(slope);
}
