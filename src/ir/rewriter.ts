import { Builder } from './builder.ts';
import type { Access, Body, For, Label, Launch, Local, Program, Reduction, Statement, Value } from './nodes.ts';
import { constant, newIndex, newLabel, scalarTypeOf } from './values.ts';
import { memoized } from './walk.ts';

type Placement = Pick<Launch, 'extents' | 'shape' | 'overwrites'>;

/**
 * Copies IR through a builder. A pass overrides `statement` for what it changes.
 * Whatever is defined outside the copied code stands for itself.
 */
export class Rewriter {
  readonly values = new Map<Value, Value>();
  readonly locals = new Map<Local, Local>();
  readonly labels = new Map<Label, Label>();

  constructor(readonly b: Builder = new Builder()) {}

  /** A plain rewriter that goes on from here, for one of several copies of the same code. */
  fork(): Rewriter {
    const fork = new Rewriter(this.b);
    for (const [original, copy] of this.values) fork.values.set(original, copy);
    for (const [original, copy] of this.locals) fork.locals.set(original, copy);
    for (const [original, copy] of this.labels) fork.labels.set(original, copy);
    return fork;
  }

  program(program: Program): Program {
    return { ...program, body: this.body(program.body) };
  }

  body(body: Body, repeats: boolean = false): Body {
    return this.b.body(() => this.inline(body), repeats);
  }

  /** Copies statements into the builder's current body. */
  inline(body: Body): void {
    for (const statement of body) {
      this.b.position = statement.position ?? this.b.position;
      const value = this.statement(statement);
      if (value) this.values.set(statement as Value, value);
    }
  }

  value(value: Value): Value {
    return this.values.get(value) ?? value;
  }

  all(values: readonly Value[]): Value[] {
    return values.map((value) => this.value(value));
  }

  local(local: Local): Local {
    return this.locals.get(local) ?? local;
  }

  access({ array, element, index }: Access): Access {
    return { array: this.value(array), element, index: this.value(index) };
  }

  /** Returns what stands for the statement, if it is a value. */
  statement(statement: Statement): Value | void {
    const { b } = this;
    switch (statement.kind) {
      case 'operation':
        return b.operation(statement.operator, statement.type, this.all(statement.args));
      case 'get':
        return b.get(this.local(statement.local));
      case 'load':
        return b.load(this.access(statement));
      case 'atomic':
        return b.atomic(statement.operator, this.access(statement), ...this.all(statement.args));
      case 'allocate':
        return b.allocate({ ...statement, length: this.value(statement.length) });
      case 'ask':
        return b.ask(statement.query, statement.type);
      case 'shuffle':
        return b.shuffle(this.value(statement.value), statement.mask);
      case 'declare':
        return void this.locals.set(statement.local, b.declare(statement.local.type, statement.local.name));
      case 'set':
        return b.set(this.local(statement.local), this.value(statement.value));
      case 'store':
        return b.store(this.access(statement), this.value(statement.value), this.all(statement.updates));
      case 'if':
        return b.if(
          this.value(statement.condition),
          () => this.inline(statement.consequent),
          () => this.inline(statement.alternate),
        );
      case 'block':
      case 'loop':
        return b.labelled(statement.kind, (label) => {
          this.labels.set(statement.label, label);
          this.inline(statement.body);
        });
      case 'for':
        return this.for(statement, this.value(statement.start), this.value(statement.end));
      case 'phase':
        return b.phase(
          () => this.inline(statement.body),
          () => this.inline(statement.recovery),
        );
      case 'break':
        return b.break(this.labels.get(statement.label) ?? statement.label);
      case 'check':
        return b.check(this.value(statement.condition), statement.failure, this.all(statement.operands));
      case 'assume':
        return void b.add({ ...statement, value: this.value(statement.value) });
      case 'barrier':
      case 'fence':
      case 'wait':
        return void b.add(statement);
      case 'launch':
        return this.launch(statement, this.body(statement.body));
      case 'dispatch':
        return void b.add({ ...statement, ...this.placement(statement), args: this.all(statement.args) });
      case 'return':
        return void b.add({ ...statement, operands: this.all(statement.operands) });
    }
  }

  /** Copies a loop, between bounds that are already copied. */
  for(loop: For, start: Value, end: Value, fill: () => void = () => this.inline(loop.body)): void {
    const index = newIndex(scalarTypeOf(start));
    const label = newLabel();
    this.values.set(loop.index, index);
    this.labels.set(loop.label, label);
    const body = this.b.body(fill, true);
    this.b.add({ ...loop, label, index, start, end, body, reductions: this.reductions(loop.reductions) });
  }

  reductions(originals: readonly Reduction[]): Reduction[] {
    return originals.map(({ operator, accumulator }) => ({
      operator,
      accumulator: accumulator.flatMap((local) => this.accumulator(local)),
    }));
  }

  /** Copies a loop's body once for each of these values of its index. */
  writeOut(loop: For, rounds: readonly number[]): void {
    this.b.labelled('block', (done) => {
      this.labels.set(loop.label, done);
      for (const round of rounds) {
        this.values.set(loop.index, constant(loop.index.type, round));
        this.inline(loop.body);
      }
    });
  }

  /** The locals that stand for an accumulator. */
  protected accumulator(local: Local): readonly Local[] {
    return [this.local(local)];
  }

  /** Copies a launch around a body that is already copied. */
  launch(launch: Launch, body: Body, changes: Partial<Launch> = {}): void {
    this.b.position = launch.position;
    this.b.add({ ...launch, ...this.placement(launch), ...changes, kind: 'launch', body });
  }

  protected placement({ extents, shape, overwrites }: Placement): Placement {
    return {
      extents: this.all(extents),
      shape: this.all(shape),
      overwrites: overwrites.map(({ array, bytes }) => ({ array: this.value(array), bytes: this.value(bytes) })),
    };
  }
}

/** Computes a value again by the same operations, from other values where `replacement` gives them. */
export function recompute(
  b: Builder,
  value: Value,
  replacement: (part: Value) => Value | undefined = () => undefined,
): Value {
  const copy: (part: Value) => Value = memoized(
    (part) =>
      replacement(part) ??
      (part.kind === 'operation' ? b.operation(part.operator, part.type, part.args.map(copy)) : part),
  );
  return copy(value);
}
