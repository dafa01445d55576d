// Estimates what one iteration of a loop costs as scalar code and as a lane, in instructions of the simplest kind.
import { LaneShapes } from '../../analysis/lanes.ts';
import { UsualStrides } from '../../analysis/usual-strides.ts';
import type { Body, For, Labelled, Load, Operation, Statement, Store, Value } from '../../ir/nodes.ts';
import { isLibraryFunction } from '../../ir/operators.ts';
import { type Element, ELEMENT_BYTES, isFloat, isWide, registerType, type Type } from '../../ir/types.ts';
import { isConstant, numberOf } from '../../ir/values.ts';
import {
  accessesIn,
  bodiesOf,
  carriedBy,
  contains,
  dependsOn,
  findAll,
  flatten,
  holdsAny,
  operandsOf,
} from '../../ir/walk.ts';
import { rowsOf } from './rows.ts';

/** The guess at how often a loop of unknown length runs. It only has to outweigh the code around the loop. */
const TYPICAL_ROUNDS = 64;
const LIBRARY = 40;
const DIVISION = 8;
/** A round that waits for a float from the round before takes at least so long. */
const FLOAT_LATENCY = 10;
/** Of a branch on data, which a scalar processor sometimes mispredicts. */
const BRANCH = 3;
/** Moving one lane's element between a register and memory. */
const ONE_ELEMENT = 2;
const ALONG_ROW = 0.75;
/** Counting into a bin of the task's own, which a sum usually is, and a locked instruction. */
const [COUNTING, ATOMIC] = [2, 20];
/** Handing one lane's operands to scalar code. */
const ONE_BY_ONE = 5;
/** Where lanes run a loop for different lengths, about half of them wait. */
const WAITING = 2;
/** Lengths that are read from memory, as in a sparse matrix, often differ far more. */
const WAITING_FOR_DATA = 8;
/** Testing a guess at the stride, and the whole access that follows. */
const GUESS = 5;
const MOST_INTERLEAVED = 4;

const bytesIn = (type: Type): number =>
  type === 'bool' || type === 'array' ? 4 : (ELEMENT_BYTES[type as Element] ?? 4);

function weightOf({ operator, type }: Operation): number {
  if (isLibraryFunction(operator) || (operator === 'rem' && isFloat(type))) return LIBRARY;
  if (operator === 'div' || operator === 'rem' || operator === 'sqrt' || operator === 'wrap') return DIVISION;
  return isFloat(type) && (operator === 'min' || operator === 'max') ? 4 : 1;
}

/** About how many statements the code will have once the math library is inlined. */
export function sizeOf(body: Body): number {
  const isCall = (statement: Statement): boolean => statement.kind === 'operation' && weightOf(statement) === LIBRARY;
  const statements = flatten(body);
  return statements.length + LIBRARY * statements.filter(isCall).length;
}

function hasNoVectorForm({ operator, type, args }: Operation): boolean {
  if (operator === 'convert') return isWide(type) ? isFloat(args[0].type) : type === 'f32' && isWide(args[0].type);
  return operator === 'clz' || (isWide(type) && operator === 'mulHigh');
}

/** How many instructions it takes in lanes for one in scalar code. */
function expansionOf({ operator, type }: Operation): number {
  if (isFloat(type)) return 1;
  return operator === 'div' || operator === 'rem' ? (isWide(type) ? 3 : 4) : operator === 'mul' && isWide(type) ? 6 : 1;
}

function roundsOf(loop: For | Labelled): number {
  const rounds = loop.kind === 'for' ? (numberOf(loop.end) ?? NaN) - (numberOf(loop.start) ?? NaN) : NaN;
  return Number.isNaN(rounds) ? TYPICAL_ROUNDS : Math.min(rounds, TYPICAL_ROUNDS);
}

/** Whether each round depends on a float from the round before. */
function carriesFloat(body: Body): boolean {
  return carriedBy(body).some(({ type }) => isFloat(type));
}

const isLight = (statement: Statement): boolean =>
  statement.kind === 'operation' ? weightOf(statement) < DIVISION : ['load', 'store'].includes(statement.kind);

export class Costs {
  readonly shapes: LaneShapes;
  /** The accesses that go through strips. */
  readonly alongRows: ReadonlySet<Load | Store>;
  readonly #usual: UsualStrides;
  readonly #indices: ReadonlySet<Value>;

  constructor(
    readonly loop: Pick<For, 'index' | 'body'>,
    readonly vectorBytes: number,
  ) {
    this.shapes = new LaneShapes(loop.index, loop.body);
    this.#usual = new UsualStrides(this.shapes);
    this.#indices = new Set(accessesIn(loop.body).map(({ index }) => index));
    this.alongRows = new Set(findAll(loop.body, 'for').flatMap((inner) => rowsOf(inner, this.shapes).flat()));
  }

  get inLanes(): number {
    return this.#lanes(this.loop.body);
  }

  /** `ofRound` may know a better cost for a round of an inner loop. */
  asScalar(ofRound: (loop: For) => number | undefined): number {
    const cost = (body: Body): number =>
      body.reduce((sum, statement) => {
        const inside = Math.max(0, ...bodiesOf(statement).map(cost));
        if (statement.kind === 'if') return sum + (this.shapes.isUniform(statement.condition) ? 1 : BRANCH) + inside;
        if (statement.kind !== 'for' && statement.kind !== 'loop') return sum + inside + this.#scalar(statement);
        const better = statement.kind === 'for' ? ofRound(statement) : undefined;
        return (
          sum + roundsOf(statement) * (better ?? Math.max(inside + 1, carriesFloat(statement.body) ? FLOAT_LATENCY : 0))
        );
      }, 0);
    return Math.max(cost(this.loop.body) + 1, carriesFloat(this.loop.body) ? FLOAT_LATENCY : 0);
  }

  /** Whether a C compiler is likely to vectorise the loop unasked. */
  get isSimple(): boolean {
    const { body } = this.loop;
    const isHard = (statement: Statement): boolean =>
      statement.kind === 'load' || statement.kind === 'store'
        ? (this.shapes.strideOf(statement.index) ?? 2) > 1
        : bodiesOf(statement).length > 0 || statement.kind === 'check' || statement.kind === 'atomic';
    const accesses = accessesIn(body);
    const scans = findAll(body, 'store').some(
      (store) =>
        this.shapes.isUniform(store.index) ||
        carriedBy(body).length > 0 ||
        accesses.some(({ array, index }) => array === store.array && index !== store.index),
    );
    return !carriesFloat(body) && !scans && !contains(body, isHard);
  }

  /** Whether it is short, straight arithmetic on narrow or interleaved elements, which C compilers pack more tightly than lanes do. */
  get suitsCompiler(): boolean {
    const { body } = this.loop;
    const strides = accessesIn(body).map(({ index }) => this.shapes.strideOf(index) ?? NaN);
    const isPacked = accessesIn(body).some(
      ({ element }, at) => strides[at] > (element === registerType(element) ? 1 : 0),
    );
    return isPacked && body.every(isLight) && strides.every((stride) => stride >= 0 && stride <= MOST_INTERLEAVED);
  }

  /** Whether a lane may hold the others up with long work of its own, which is likelier the more lanes there are. */
  get hasDetours(): boolean {
    const branches = findAll(this.loop.body, 'if').filter(({ condition }) => !this.shapes.isUniform(condition));
    return branches.flatMap(bodiesOf).some((arm) => holdsAny(arm, 'for', 'loop'));
  }

  /** The size of most of the values that vary. */
  get usualBytes(): number {
    const varying = findAll(this.loop.body, 'operation', 'load').filter(
      (each) => this.shapes.strideOf(each) === undefined,
    );
    const wide = varying.filter((each) => [each, ...operandsOf(each)].some(({ type }) => bytesIn(type) === 8));
    return 3 * wide.length > 2 * varying.length ? 8 : 4;
  }

  #scalar(statement: Statement): number {
    switch (statement.kind) {
      case 'operation':
        // Compilers fold steps of an index into addresses.
        return this.shapes.strideOf(statement) || (statement.operator === 'add' && this.#indices.has(statement))
          ? 0
          : weightOf(statement);
      case 'atomic':
        return statement.operator === 'add' ? COUNTING : ATOMIC;
      case 'load':
      case 'store':
      case 'check':
        return 1;
      default:
        return 0;
    }
  }

  /** A lane's share of one instruction on values of this type. */
  #share(type: Type = 'i32'): number {
    return bytesIn(type) / this.vectorBytes;
  }

  #lanes(body: Body): number {
    return body.reduce((sum, statement) => sum + this.#laneCost(statement), 0);
  }

  #laneCost(statement: Statement): number {
    const { shapes } = this;
    const [inside = 0, other = 0] = bodiesOf(statement).map((inner) => this.#lanes(inner));
    switch (statement.kind) {
      case 'operation': {
        if (shapes.strideOf(statement) !== undefined) return this.#scalar(statement) * this.#share();
        if (hasNoVectorForm(statement)) return weightOf(statement) + ONE_ELEMENT;
        const share = Math.max(this.#share(statement.type), this.#share(statement.args[0].type));
        return weightOf(statement) * share * expansionOf(statement);
      }
      case 'load':
      case 'store':
        return this.alongRows.has(statement) ? ALONG_ROW : this.#access(statement);
      case 'atomic':
        return this.#scalar(statement) + ONE_BY_ONE;
      case 'check':
        return isConstant(statement.condition, false) ? 0 : 2 * this.#share();
      case 'set':
        return shapes.spares(statement) ? this.#share(statement.local.type) : 0;
      case 'if':
        return shapes.isUniform(statement.condition)
          ? this.#share() + Math.max(inside, other)
          : BRANCH * this.#share() + inside + other;
      case 'for':
      case 'loop':
        return roundsOf(statement) * (inside + this.#share()) * this.#waiting(statement);
      default:
        return inside;
    }
  }

  #waiting(loop: For | Labelled): number {
    if (!this.shapes.diverges(loop.label)) return 1;
    const limits =
      loop.kind === 'for'
        ? [loop.start, loop.end]
        : loop.body.flatMap((each) => (each.kind === 'if' ? [each.condition] : [])).slice(0, 1);
    const loads = findAll(this.loop.body, 'load').filter((load) => !this.shapes.isUniform(load));
    const walks = findAll(loop.body, 'load').some((load) => loads.includes(load));
    return walks && loads.some((load) => limits.some((limit) => dependsOn(limit, load))) ? WAITING_FOR_DATA : WAITING;
  }

  #access({ index, element }: Load | Store): number {
    const stride = this.shapes.strideOf(index);
    if (stride === undefined && this.#usual.of(index) !== undefined) return GUESS * this.#share();
    return stride === 0 || stride === 1
      ? this.#share(registerType(element))
      : stride && element === registerType(element)
        ? ONE_ELEMENT / 2
        : ONE_ELEMENT;
  }
}
