// Chooses what the fast variant of a launch takes for granted, and builds the guard that the host tests first.
//
// The guard makes any choice safe, but a guard that fails costs the whole variant. So only the likely is
// assumed: that indices fit 32 bits, that other integers stay exact, that divisors are positive, and that
// an access is in bounds unless a condition that the analysis cannot read might be what keeps it there.
import { Query, SymbolicBounds } from '../../analysis/bounds.ts';
import { between, EXACT, INT32, type Interval, meet, within } from '../../analysis/interval.ts';
import { analyzePaths, type Path, stepsOf } from '../../analysis/paths.ts';
import type { Polynomial } from '../../analysis/polynomial.ts';
import { analyzeRanges, type Ranges } from '../../analysis/ranges.ts';
import type { Builder } from '../../ir/builder.ts';
import type { Body, Check, Operation, Statement, Value } from '../../ir/nodes.ts';
import { DIVISIONS } from '../../ir/operators.ts';
import { int, match, numberOf, TRUE } from '../../ir/values.ts';
import { assignmentsIn, definedIn, exitsOf, findAll, flatten, leavesOf, mapBodies } from '../../ir/walk.ts';

const GROWING = ['add', 'sub', 'mul', 'neg', 'abs'] as const;

/** The values that go into an index or a loop's limit. */
function indexValues(body: Body, varies: (value: Value) => boolean): Set<Value> {
  const assigned = assignmentsIn(body);
  const found = new Set<Value>();
  const sourcesOf = (value: Value): readonly Value[] => {
    if (value.kind === 'get') return assigned.get(value.local)?.splice(0) ?? [];
    // The dividend of an index may be a hash, but its divisor is a size.
    return match(value, ...GROWING, 'min', 'max', 'select')?.args ?? match(value, ...DIVISIONS)?.args.slice(1) ?? [];
  };
  const visit = (root: Value): void => {
    const pending = [root];
    for (let value = pending.pop(); value; value = pending.pop()) {
      if (value.type !== 'int' || value.kind === 'constant' || found.has(value)) continue;
      found.add(value);
      if (varies(value)) for (const source of sourcesOf(value).toReversed()) pending.push(source);
    }
  };
  const limits = (condition: Value): Value[] =>
    leavesOf(condition, (part) => match(part, 'not', 'and', 'or') !== undefined)
      .flatMap((test) => match(test, 'lt', 'le')?.args ?? [])
      .filter((arg) => !varies(arg));

  for (const statement of flatten(body)) {
    if ('element' in statement && 'index' in statement) visit(statement.index);
    else if (statement.kind === 'for') [statement.start, statement.end].forEach(visit);
    else if (statement.kind === 'operation' && statement.operator === 'inBounds') statement.args.forEach(visit);
    else if (statement.kind === 'if' && exitsOf([statement]).size > 0) limits(statement.condition).forEach(visit);
  }
  return found;
}

function isBoundsCheck(statement: Statement): boolean {
  return statement.kind === 'check' && match(statement.condition, 'inBounds') !== undefined;
}

function withoutBoundsChecks(body: Body): Body {
  return body
    .filter((statement) => !isBoundsCheck(statement))
    .map((statement) => mapBodies(statement, withoutBoundsChecks));
}

export class Speculation {
  readonly bounds: SymbolicBounds;
  /** What is assumed of each value. */
  readonly intervals = new Map<Value, Interval>();
  readonly provenChecks = new Set<Check>();
  readonly #ranges: Ranges;
  readonly #conditions: Value[] = [];
  /** Polynomials that must not be negative. Of those that differ by a constant, only the least is kept. */
  readonly #nonNegative = new Map<string, { polynomial: Polynomial; premise: Value }>();
  readonly #indexValues: ReadonlySet<Value>;
  readonly #premises = new Map<Path | undefined, Value>();

  /** `hostInterval` tells what is known of the host's values without any guard. */
  constructor(
    readonly b: Builder,
    body: Body,
    readonly hostInterval: (value: Value) => Interval,
  ) {
    const varying = definedIn(body);
    const varies = (value: Value): boolean => varying.has(value);
    this.#indexValues = indexValues(body, varies);
    this.#assumeParameters(body, varies);
    // What a check shows is lost once it is proven away, so nothing here may rest on one.
    this.#ranges = analyzeRanges(
      withoutBoundsChecks(body),
      (value) => this.intervals.get(value) ?? hostInterval(value),
    );
    this.bounds = new SymbolicBounds(b, body, this.#ranges, this.intervals);
    for (const [statement, path] of analyzePaths(body)) {
      if (!isBoundsCheck(statement) && !this.#ranges.at(statement)) continue;
      if (statement.kind === 'check') this.#check(statement, path);
      else if (statement.kind === 'operation' && statement.args[0].type === 'int') this.#operation(statement, path);
    }
  }

  require(condition: Value): void {
    this.#conditions.push(condition);
  }

  guard(): Value {
    const { b, bounds } = this;
    const conditions = [...this.#conditions];
    for (const { polynomial, premise } of this.#nonNegative.values())
      conditions.push(b.op('or', b.op('not', premise), b.op('le', int(0), bounds.emit(polynomial))));
    const parameters = [...this.intervals].filter(([value]) => !bounds.varies(value));
    const opened = bounds.openedUniforms().filter((value) => !this.intervals.has(value));
    for (const [value, { min, max }] of [...parameters, ...opened.map((uniform) => [uniform, EXACT] as const)]) {
      const known = this.hostInterval(value);
      if (known.nan || known.min < min) conditions.push(b.op('le', int(min), value));
      if (known.max > max) conditions.push(b.op('le', value, int(max)));
    }
    return b.allOf([...conditions, ...bounds.sideConditions]);
  }

  #assumeParameter(value: Value, interval: Interval): void {
    if (value.kind === 'constant' || value.type !== 'int') return;
    const assumed = meet(this.intervals.get(value) ?? this.hostInterval(value), { ...interval, negativeZero: true });
    if (assumed.min <= assumed.max) this.intervals.set(value, assumed);
  }

  #assumeParameters(body: Body, varies: (value: Value) => boolean): void {
    for (const value of this.#indexValues) if (!varies(value)) this.#assumeParameter(value, INT32);
    for (const operation of findAll(body, 'operation')) {
      const divides = match(operation, ...DIVISIONS) !== undefined;
      if (!divides && !match(operation, ...GROWING, 'wrap')) continue;
      operation.args.forEach(
        (arg, position) =>
          varies(arg) || this.#assumeParameter(arg, divides && position === 1 ? between(1, EXACT.max) : EXACT),
      );
    }
  }

  #intervalOf(value: Value): Interval {
    return this.intervals.get(value) ?? this.#ranges.of(value);
  }

  #operation(operation: Operation, path: Path | undefined): void {
    const { bounds } = this;
    const { operator, args } = operation;
    const isSmall = (value: Value): boolean => within(this.#intervalOf(value), INT32);
    const isCounter = (value: Value): boolean => isSmall(value) && bounds.rootsOf(value).size > 0;
    if (match(operation, 'lt', 'le', 'eq', 'ne', 'min', 'max', ...DIVISIONS) && args.some(isCounter)) {
      for (const arg of args) if (!bounds.varies(arg)) this.#assumeParameter(arg, INT32);
    }
    if (!match(operation, ...GROWING) || isSmall(operation)) return;

    const factor = Math.min(...args.map((arg) => Math.abs(numberOf(arg) ?? Infinity)));
    const isIndex = this.#indexValues.has(operation);
    const growsLittle =
      args.every(isSmall) && (operator === 'mul' ? factor <= 16 : factor === Infinity || factor <= 2 ** 24);
    if ((isIndex || growsLittle) && this.#assume(operation, INT32, path, new Query())) return;
    const staysExact = operator !== 'mul' || (args.every(isSmall) && (factor === Infinity || factor <= 2 ** 21));
    if (!within(this.#intervalOf(operation), EXACT) && (isIndex || staysExact))
      this.#assume(operation, EXACT, path, new Query(isIndex));
  }

  #assume(operation: Operation, wanted: Interval, path: Path | undefined, query: Query): boolean {
    const { bounds } = this;
    const known = this.#ranges.of(operation);
    const needed: (Polynomial | undefined)[] = [];
    if (known.nan || known.min < wanted.min)
      needed.push(bounds.boundOperation(operation, 'min', path, query)?.minus(wanted.min));
    if (known.nan || known.max > wanted.max)
      needed.push(bounds.boundOperation(operation, 'max', path, query)?.times(-1).plus(wanted.max));
    if (!this.#requireAll(needed, path)) return false;
    this.intervals.set(operation, meet(known, { ...wanted, negativeZero: true }));
    return true;
  }

  #check(check: Check, path: Path | undefined): void {
    const { bounds } = this;
    const { condition } = check;
    if (!bounds.varies(condition)) {
      const mayBeSkipped = stepsOf(path).some((step) => bounds.varies(step.condition));
      if (condition.kind === 'constant' || (mayBeSkipped && check.failure.reason !== 'limit')) return;
      this.require(this.b.op('or', this.b.op('not', this.#premise(path)), condition));
      this.provenChecks.add(check);
      return;
    }
    const [index, length] = match(condition, 'inBounds')?.args ?? [];
    if (!index) return;
    const query = new Query();
    const position = bounds.expand(index, path);
    const needed = [position, bounds.expand(length, path).minus(position).minus(1)].map((polynomial) =>
      bounds.bound(polynomial, 'min', path, query),
    );
    const certain = needed.every((polynomial) => polynomial?.constant !== undefined);
    const likely =
      !bounds.varies(length) &&
      !query.imprecise &&
      !stepsOf(path).some((step) => !query.used.has(step) && this.#mayProtect(step, index, position));
    if ((certain || likely) && this.#requireAll(needed, path)) this.provenChecks.add(check);
  }

  /** Whether a condition that the bounds did not use might be there to keep the index in its array. */
  #mayProtect({ condition }: Path, index: Value, position: Polynomial): boolean {
    const { bounds } = this;
    if (condition.kind === 'get') return true;
    const roots = bounds.rootsOf(index);
    if (![...bounds.rootsOf(condition)].some((root) => roots.has(root))) return false;
    if (!match(condition, 'eq', 'ne')) return true;
    // Skipping one value, as in `if (k !== i) a[k]`, protects only an index that reaches past its loops.
    // The field of a record, as in `a[4 * k + 1]`, does not.
    const field = position.constantTerm;
    const { terms } = position.minus(field);
    const isBare =
      field >= 0 && terms.every(({ coefficient, atoms }) => coefficient > field && atoms.some(bounds.varies));
    return !isBare;
  }

  /** The part of the path that the host can decide. */
  #premise(path: Path | undefined): Value {
    const { b } = this;
    if (!this.#premises.has(path)) {
      const steps = stepsOf(path).filter(({ condition }) => !this.bounds.varies(condition));
      this.#premises.set(
        path,
        steps.reduce<Value>(
          (all, { condition, truth }) => b.op('and', all, truth ? condition : b.op('not', condition)),
          TRUE,
        ),
      );
    }
    return this.#premises.get(path)!;
  }

  /** Requires that none is negative, unless one is missing or certain to be. */
  #requireAll(polynomials: readonly (Polynomial | undefined)[], path: Path | undefined): boolean {
    if (!polynomials.every((each) => each !== undefined) || polynomials.some(({ constant = 0 }) => constant < 0))
      return false;
    const premise = this.#premise(path);
    for (const polynomial of polynomials) {
      const key = `${premise.kind === 'constant' ? '' : premise.id}:${polynomial.minus(polynomial.constantTerm).key}`;
      const held = this.#nonNegative.get(key)?.polynomial;
      if (polynomial.constant === undefined && !(held && held.constantTerm <= polynomial.constantTerm))
        this.#nonNegative.set(key, { polynomial, premise });
    }
    return true;
  }
}
