// Random expressions without side effects.
import { EDGES, FRACTIONS, INPUT_LENGTH, INPUTS } from './arguments.ts';
import type { Dice } from './dice.ts';
import { type Code, code, expression } from './syntax.ts';

export interface Scope {
  /** Loop counters, which are mostly small. */
  readonly counters: readonly string[];
  /** Other variables that hold integers. */
  readonly integers: readonly string[];
  /** Functions of two integers. */
  readonly helpers: readonly string[];
  /** Reads of a group's arrays that do not race here. Each may use the integer that it is given to find its element. */
  readonly reads: readonly ((hint: Code) => Code)[];
}

export const COMPARISONS = ['<', '<=', '>', '>=', '===', '!=='];
const ROUNDINGS = ['floor', 'ceil', 'trunc', 'round'];

const literal = (value: number): string => `(${Object.is(value, -0) ? '-0' : value})`;

export class Expressions {
  /** Under f32 only integers are exact, and not the signs of their zeros. */
  constructor(
    readonly dice: Dice,
    readonly precision: 'f32' | 'f64',
  ) {}

  integer(scope: Scope, depth: number = 3): Code {
    const { dice } = this;
    if (scope.reads.length > 0 && dice.chance(0.25))
      return expression(
        code`${dice.pick(scope.reads)(depth > 0 ? this.integer(scope, depth - 2) : this.#leaf(scope))}`,
      );
    if (depth <= 0 || dice.chance(0.1)) return this.#leaf(scope);
    const next = () => this.integer(scope, depth - 1 - dice.below(2));
    const divisor = () =>
      dice.chance(0.5) ? literal(dice.pick([1, 2, 3, 7, 8, 10, 641, -1, -4, 2 ** 31, 2 ** 32 + 1])) : next();
    const unsigned = (value: Code) => (this.precision === 'f32' ? code`(${value} + 0)` : value);
    return expression(
      dice.oneOf(
        () => code`${next()} ${dice.pick(['+', '-'])} ${next()}`,
        () => code`${next()} ${dice.pick(['+', '-', '*', '*'])} ${next()}`,
        () => code`${next()} ${dice.pick(['&', '|', '^', '<<', '>>', '>>>'])} ${next()}`,
        () => code`${next()} % ${divisor()}`,
        () => code`Math.${dice.pick(ROUNDINGS)}(${next()} / ${unsigned(divisor())})`,
        () => code`(${next()} / ${divisor()}) | 0`,
        () => code`${dice.pick(['-', '~', 'Math.abs', 'Math.sign', 'Math.clz32'])}(${next()})`,
        () => code`Math.${dice.pick(['min', 'max', 'min', 'max', 'imul'])}(${next()}, ${next()})`,
        () => code`${this.condition(scope, depth - 1)} ? ${next()} : ${next()}`,
        () => code`${next()} ${dice.pick(['||', '&&'])} ${next()}`,
        () => code`${dice.pick(Object.keys(INPUTS))}[${this.inputIndex(scope, depth - 1)}]`,
        () => code`${dice.pick([...scope.helpers, 'Math.max'])}(${next()}, ${next()})`,
        () => code`Math.${dice.pick(ROUNDINGS)}(${this.number(scope, depth - 1)})`,
      ),
    );
  }

  number(scope: Scope, depth: number = 3): Code {
    const { dice } = this;
    if (this.precision === 'f32' || dice.chance(0.6)) return this.integer(scope, depth);
    if (depth <= 0) return dice.pick(['fraction', literal(dice.pick(FRACTIONS))]);
    const next = () => this.number(scope, depth - 1);
    return expression(
      dice.oneOf(
        () => code`${next()} ${dice.pick(['+', '-', '*', '/', '/', '%'])} ${next()}`,
        () => code`Math.${dice.pick(['abs', 'sqrt', 'fround', 'sign'])}(${next()})`,
        () => code`Math.${dice.pick(['min', 'max'])}(${next()}, ${next()})`,
        () => code`reals[${this.inputIndex(scope, depth - 1)}]`,
      ),
    );
  }

  condition(scope: Scope, depth: number = 2): Code {
    const { dice } = this;
    const compare = (side: () => Code) => code`(${side()} ${dice.pick(COMPARISONS)} ${side()})`;
    if (depth <= 0) return compare(() => this.#leaf(scope));
    const next = () => this.condition(scope, depth - 1);
    return dice.oneOf(
      () => compare(() => this.number(scope, depth - 1)),
      () => compare(() => this.affine(scope, 1)),
      () => code`(${next()} ${dice.pick(['&&', '||'])} ${next()})`,
      () => code`(!${dice.chance(0.5) ? next() : this.number(scope, depth - 1)})`,
    );
  }

  /** What indices and limits are made of: the forms that have symbolic bounds. */
  affine(scope: Scope, depth: number = 2): Code {
    const { dice } = this;
    const size = () => dice.pick(['n', 'm', 'n', 'm', 'p', '1', '2', '3', '(-1)', '(n - m)']);
    if (depth <= 0) return dice.chance(0.75) && scope.counters.length > 0 ? dice.pick(scope.counters) : size();
    const next = () => this.affine(scope, depth - 1);
    return expression(
      dice.oneOf(
        () => code`${next()}`,
        () => code`${next()} ${dice.pick(['+', '-'])} ${next()}`,
        () => code`${next()} * ${size()} + ${next()}`,
        () => code`${next()} * ${next()}`,
        () => code`Math.${dice.pick(['min', 'max'])}(${next()}, ${next()})`,
        () => code`${next()} ${dice.pick(['%', '%', '&', '>>', '<<', '>>>', '|'])} ${size()}`,
        () => code`Math.${dice.pick(ROUNDINGS)}(${next()} / ${dice.pick(['2', '3', 'm', 'p'])})`,
        () => code`${dice.pick(['-', 'Math.abs'])}(${next()})`,
        () => code`${next()} ${dice.pick(COMPARISONS)} ${next()} ? ${next()} : ${next()}`,
      ),
    );
  }

  /** Nearly always within the inputs. */
  inputIndex(scope: Scope, depth: number): Code {
    const { dice } = this;
    const last = INPUT_LENGTH - 1;
    return dice.oneOf(
      () => code`${this.integer(scope, depth)} & ${last}`,
      () => code`(${this.integer(scope, depth)} >>> 0) % ints.length`,
      () => code`Math.min(Math.max(${this.affine(scope, 1)} || 0, 0), ${last})`,
      () => code`((${this.affine(scope, 1)} | 0) % ${last} + ${last}) % ${last}`,
    );
  }

  #leaf({ counters, integers }: Scope): string {
    const { dice } = this;
    if (dice.chance(0.7)) return dice.pick([...counters, ...integers, ...integers.slice(-2), 'n', 'p', 'q']);
    return literal(dice.chance(0.3) ? dice.pick(EDGES) : dice.pick([0, -0, 1, -1, 2, 3, -5, 31, 255, 1000]));
  }
}
