// How the values and the control flow of a loop's body differ between neighbouring iterations that run in step.
//
// A value has a *stride* if each lane's exceeds that of the lane before by a constant, modulo 2^32: 0 if it is uniform,
// and 1 if it is consecutive. Otherwise it is varying. A construct *diverges* if some lanes may be idle in it that were
// not as it began: the arms of a varying `if`, a `for` whose bounds differ, and whatever a `break` leaves through one of those.
//
// Values cannot outlive the construct that defines them, so only locals carry divergence out of it. A `set` must spare
// the idle lanes if they may read the local when they resume, and then the local varies whatever it is set to.
// Everything starts uniform and can only become varying, so walking the body until nothing changes comes to an end.
import type { Body, For, If, Label, Labelled, Local, Operation, SetLocal, Statement, Value } from '../ir/nodes.ts';
import { numberOf } from '../ir/values.ts';
import { bodiesOf } from '../ir/walk.ts';

/** Keeps the distance across any vector within 32 bits. */
const MAX_STRIDE = 2 ** 20;

/** A construct, or one arm of an `if`. Places number the statements in the order of the text. */
interface Scope {
  readonly owner: If | Labelled | For;
  readonly outer: Scope | undefined;
  end: number;
}

export class LaneShapes {
  /** NaN for a varying value. Those from outside are missing, and uniform. */
  readonly #strides = new Map<Value, number>();
  readonly #varying = new Set<Local>();
  readonly #divergent = new Set<Label>();
  readonly #sparing = new Set<SetLocal>();

  readonly #statements: Statement[] = [];
  readonly #scopes = new Map<Statement | Local | Label, Scope | undefined>();
  readonly #lastRead = new Map<Local, number>();

  /** `index` is consecutive. A local that the body sets and does not declare is taken to vary. */
  constructor(index: Value, body: Body) {
    this.#strides.set(index, 1);
    this.#survey(body, undefined);
    for (let known = -1; known < this.#varying.size + this.#divergent.size;) {
      known = this.#varying.size + this.#divergent.size;
      for (const statement of this.#statements) this.#visit(statement);
    }
  }

  /** Undefined if the value is varying. */
  strideOf(value: Value): number | undefined {
    const stride = this.#stride(value);
    return Number.isNaN(stride) ? undefined : stride;
  }

  isUniform(value: Value): boolean {
    return this.#stride(value) === 0;
  }

  varies(local: Local): boolean {
    return this.#varying.has(local);
  }

  /** Whether the label or local is the body's own. */
  holds(thing: Label | Local): boolean {
    return this.#scopes.has(thing);
  }

  /** Whether some lanes may leave the construct before others. */
  diverges(label: Label): boolean {
    return this.#divergent.has(label);
  }

  /** Whether the idle lanes must keep what the local holds. */
  spares(set: SetLocal): boolean {
    return this.#sparing.has(set);
  }

  #stride(value: Value): number {
    return this.#strides.get(value) ?? 0;
  }

  #survey(body: Body, scope: Scope | undefined): void {
    for (const statement of body) {
      this.#statements.push(statement);
      this.#scopes.set(statement, scope);
      if (statement.kind === 'declare') this.#scopes.set(statement.local, scope);
      if ('label' in statement && statement.kind !== 'break') this.#scopes.set(statement.label, scope);
      if (statement.kind === 'get') this.#lastRead.set(statement.local, this.#statements.length);
      for (const inner of bodiesOf(statement)) {
        const nested: Scope = { owner: statement as Scope['owner'], outer: scope, end: 0 };
        this.#survey(inner, nested);
        nested.end = this.#statements.length;
      }
    }
  }

  #visit(statement: Statement): void {
    const uniformIf = (condition: boolean): void => void this.#strides.set(statement as Value, condition ? 0 : NaN);
    switch (statement.kind) {
      case 'operation': {
        const stride = this.#strideOfOperation(statement);
        return void this.#strides.set(statement, Math.abs(stride) <= MAX_STRIDE ? stride : NaN);
      }
      case 'get':
        return uniformIf(!this.varies(statement.local));
      case 'load':
        return uniformIf(this.isUniform(statement.index));
      case 'atomic':
        return uniformIf(false);
      case 'for':
        if (!this.isUniform(statement.start) || !this.isUniform(statement.end)) this.#divergent.add(statement.label);
        return void this.#strides.set(statement.index, this.#stride(statement.start));
      case 'break':
        return this.#visitBreak(statement, statement.label);
      case 'set':
        if (this.#reachesIdleLanes(statement)) this.#sparing.add(statement);
        if (this.spares(statement) || !this.isUniform(statement.value) || !this.holds(statement.local))
          this.#varying.add(statement.local);
        return undefined;
      default:
        return undefined;
    }
  }

  #strideOfOperation({ operator, type, args }: Operation): number {
    const strides = args.map((arg) => this.#stride(arg));
    if (strides.every((stride) => stride === 0)) return 0;
    // Only 32-bit integers get this far with a stride.
    if (type !== 'i32' && type !== 'u32') return NaN;
    const [x, y] = strides;
    const [first = NaN, second = NaN] = args.map(numberOf);
    switch (operator) {
      case 'add':
        return x + y;
      case 'sub':
        return x - y;
      case 'neg':
        return -x;
      case 'mul':
        return x === 0 ? first * y : x * second;
      case 'shl':
        return x * 2 ** second;
      case 'convert':
      case 'bitcast':
        return x;
      default:
        return NaN;
    }
  }

  #isDivergent({ owner }: Scope): boolean {
    return owner.kind === 'if' ? !this.isUniform(owner.condition) : this.diverges(owner.label);
  }

  #visitBreak(statement: Statement, label: Label): void {
    let divergent = false;
    for (let scope = this.#scopes.get(statement); scope; scope = scope.outer) {
      if (scope.owner.kind !== 'if' && scope.owner.label === label)
        return divergent ? void this.#divergent.add(label) : undefined;
      divergent ||= this.#isDivergent(scope);
    }
  }

  /** Whether the local is read after the nearest divergent construct, further on in the text or in a later round. */
  #reachesIdleLanes(set: SetLocal): boolean {
    const home = this.#scopes.get(set.local);
    let nearest: Scope | undefined;
    for (let scope = this.#scopes.get(set); scope && scope !== home; scope = scope.outer) {
      if (nearest && (scope.owner.kind === 'for' || scope.owner.kind === 'loop')) return true;
      if (this.#isDivergent(scope)) nearest ??= scope;
    }
    return nearest !== undefined && (this.#lastRead.get(set.local) ?? 0) > nearest.end;
  }
}
