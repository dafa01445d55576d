// Turns the divergent control flow of a loop of lanes into masks. Uniform branches and loops stay as they are.
//
// Both arms of a varying `if` run, each under its share of the mask. A divergent block or loop has a local with the lanes
// that are still in it, from which a `break` takes those at work. So after any statement that lanes may leave, the mask
// is the one before it, less what is missing from those locals. When none is left, control skips to the end of the
// nearest divergent construct, which is also how such a loop ends.
//
// The only way out of the lanes' loop itself is a failed check. The first lane that gets there takes it, as a scalar.
import { LaneShapes } from '../../analysis/lanes.ts';
import type { Body, For, If, Label, Labelled, Local, Statement, Value } from '../../ir/nodes.ts';
import { constant, isConstant, newIndex, numberOf, scalarTypeOf } from '../../ir/values.ts';
import { bodiesOf, constantRounds, exitsOf } from '../../ir/walk.ts';
import type { VectorBuilder } from './builder.ts';
import { oneByOne } from './one-by-one.ts';
import { rowsOf } from './rows.ts';
import { flagExits, ifStraggling, ROUNDS_BETWEEN_COUNTS } from './stragglers.ts';
import { VectorWriter } from './values.ts';

/** An arm of so many statements costs less than the test that would skip it. */
const UNTESTED_STATEMENTS = 8;

export class MaskWriter extends VectorWriter {
  readonly #remaining = new Map<Label, Local>();
  /** The end of the nearest divergent construct. */
  #whenIdle!: Label;
  /** How many varying branches enclose the statement. */
  #arms = 0;

  constructor(
    b: VectorBuilder,
    readonly loop: For,
  ) {
    super(b, new LaneShapes(loop.index, loop.body), numberOf(loop.end)!);
  }

  write(): void {
    this.setFirst(this.loop.index, this.loop.start);
    this.inline(this.loop.body);
  }

  override inline(body: Body): void {
    const { b, mask } = this;
    for (const [place, statement] of body.entries()) {
      if (this.#failsHere(statement)) {
        oneByOne(this, this.mask, body.slice(place));
        break;
      }
      super.inline([statement]);
      if (bodiesOf(statement).length > 0 && this.#dropLanesThatLeft([statement]))
        b.breakIf(b.op('not', b.any(this.mask)), this.#whenIdle);
    }
    this.mask = mask;
  }

  override statement(statement: Statement): Value | void {
    const { b, shapes } = this;
    switch (statement.kind) {
      case 'if':
        return shapes.isUniform(statement.condition) ? super.statement(statement) : this.#branch(statement);
      case 'block':
      case 'loop':
      case 'for':
        return this.#construct(statement);
      case 'break':
        if (!shapes.diverges(statement.label)) return super.statement(statement);
        this.#leave(statement.label, this.mask);
        return b.break(this.#whenIdle);
      default:
        return super.statement(statement);
    }
  }

  #failsHere(statement: Statement): boolean {
    if (statement.kind === 'set') return !this.shapes.holds(statement.local);
    return statement.kind === 'break' && !this.shapes.holds(statement.label);
  }

  /** Tells whether the code has any way for only some lanes to leave it. */
  #dropLanesThatLeft(code: Body): boolean {
    const locals = [...exitsOf(code)].flatMap((label) => this.#remaining.get(label) ?? []);
    for (const remaining of locals) this.mask = this.b.op('and', this.mask, this.b.get(remaining));
    return locals.length > 0;
  }

  #under(mask: Value, whenIdle: Label, write: () => void): void {
    const outer = [this.mask, this.#whenIdle] as const;
    [this.mask, this.#whenIdle] = [mask, whenIdle];
    write();
    [this.mask, this.#whenIdle] = outer;
  }

  #branch({ condition, consequent, alternate }: If): void {
    const { b } = this;
    const holds = this.value(condition);
    const arm = (body: Body, taken: Value): void => {
      if (body.length === 0) return;
      const mask = b.op('and', this.mask, taken);
      const write = (): void => b.labelled('block', (end) => this.#under(mask, end, () => this.inline(body)));
      if (body.length <= UNTESTED_STATEMENTS && body.every((statement) => this.#needsNoLane(statement))) write();
      else b.if(b.any(mask), write);
    };
    this.#arms++;
    arm(consequent, holds);
    arm(alternate, b.op('not', holds));
    this.#arms--;
  }

  #needsNoLane(statement: Statement): boolean {
    if (statement.kind === 'operation') return !statement.args.every((arg) => this.shapes.isUniform(arg));
    return ['declare', 'get', 'set', 'break'].includes(statement.kind) && !this.#failsHere(statement);
  }

  #construct(construct: Labelled | For): void {
    const { b, shapes } = this;
    const diverges = shapes.diverges(construct.label);
    if (diverges) {
      const remaining = b.declareVector('bool', 'remaining', this.lanes);
      b.set(remaining, this.mask);
      this.#remaining.set(construct.label, remaining);
    }
    const isLong =
      construct.kind === 'loop' || (construct.kind === 'for' && !constantRounds(construct, 2 * ROUNDS_BETWEEN_COUNTS));
    // Loops in arms are mostly the math library's rare ones, which are not worth a second copy.
    const rounds = diverges && isLong && this.#arms === 0 ? b.declare('u32', 'rounds') : undefined;
    const round = (end: Label, prepare?: () => void): void =>
      this.#under(this.mask, diverges ? end : this.#whenIdle, () => {
        this.labels.set(construct.label, end);
        if (construct.kind !== 'block') {
          if (diverges) this.mask = b.get(this.#remaining.get(construct.label)!);
          this.#dropLanesThatLeft([construct]);
        }
        prepare?.();
        if (rounds) ifStraggling(b, rounds, this.mask, this.lanes, () => this.#finishOneByOne(construct, end));
        this.inline(construct.body);
      });
    if (construct.kind !== 'for') return b.labelled(construct.kind, round);
    const { index, start, end } = construct;
    if (!shapes.isUniform(start) || !shapes.isUniform(end)) return this.#countApart(construct, round);
    const rows = isConstant(this.mask, true) ? rowsOf(construct, shapes) : [];
    if (rows.length > 0) return this.inStrips(construct, rows);
    return b.for(this.value(start), this.value(end), (counted, label) =>
      round(label, () => this.values.set(index, counted)),
    );
  }

  /** Runs the rest of the loop, from the start of the current round. */
  #finishOneByOne(loop: Labelled | For, end: Label): void {
    const { b } = this;
    const start = loop.kind === 'for' ? newIndex(loop.index.type) : undefined;
    if (loop.kind === 'for') this.values.set(start!, this.value(loop.index));
    const exits = [...exitsOf([loop])].filter((label) => this.shapes.holds(label));
    const { code, flags } = flagExits(start ? ({ ...loop, start } as For) : loop, exits);
    for (const flag of flags.values()) this.locals.set(flag, b.declareVector('bool', flag.name, this.lanes));
    oneByOne(this, this.mask, code);
    for (const [label, flag] of flags) this.#leave(label, b.get(this.local(flag)));
    b.break(end);
  }

  #leave(label: Label, lanes: Value): void {
    const remaining = this.#remaining.get(label)!;
    this.b.set(remaining, this.b.op('and', this.b.get(remaining), this.b.op('not', lanes)));
  }

  /** A `for` whose bounds differ between lanes. It goes on while any lane has rounds left. */
  #countApart({ index, start, end, label }: For, round: (end: Label, prepare: () => void) => void): void {
    const { b } = this;
    const stride = this.shapes.strideOf(index);
    const type = scalarTypeOf(index);
    const counter = stride === undefined ? b.declareVector(type, 'counter', this.lanes) : b.declare(type, 'counter');
    b.set(counter, this.first(start));
    b.labelled('loop', (done) =>
      round(done, () => {
        const count = b.get(counter);
        if (stride) this.setFirst(index, count);
        else this.values.set(index, count);
        this.mask = b.op('and', this.mask, b.op('lt', this.value(index), this.value(end)));
        b.set(this.#remaining.get(label)!, this.mask);
        b.breakIf(b.op('not', b.any(this.mask)), done);
        const stepping = stride ? 'u32' : type;
        b.set(counter, b.convert(type, b.op('add', b.convert(stepping, count), constant(stepping, 1))));
      }),
    );
  }
}
