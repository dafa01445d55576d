// The parameters of a fused kernel. All that may differ between its calls is one, so that a new size, stride or
// constant compiles nothing.
import { floatBits, floatFromBits, fromWords, highWord, lowWord } from '../../language/primitives.ts';
import { isBig, isFloat } from '../dtypes.ts';
import type { ElementFunction, Expression, Formula, Scalar } from '../expression.ts';
import type { Atom, Index, Loop } from './indices.ts';

/** Finds an argument, given the expression that stands where `subject` stood when the plan was made. */
export interface Parameter {
  readonly name: string;
  readonly subject?: Expression;
  readonly role: 'array' | ((subject: Expression) => unknown);
}

type FormulaOf<Kind> = Extract<Formula, { kind: Kind }>;

const valueOf = ({ formula }: Expression): Scalar => (formula as FormulaOf<'constant'>).value;
const bigValueOf = (subject: Expression): bigint => BigInt(valueOf(subject));

/** Made outside the class, since a plan keeps it, and must not keep the signature's expressions. */
function wordOf(read: (value: number) => number): Parameter['role'] {
  return (subject) => read(valueOf(subject) as number);
}

export class Signature {
  readonly parameters: Parameter[] = [];
  readonly #names = new Map<unknown, string>();
  readonly #counts = new Map<string, number>();

  /** One for each `key`. */
  #add(key: unknown, stem: string, role: Parameter['role'], subject?: Expression): string {
    let name = this.#names.get(key);
    if (name === undefined) {
      const count = this.#counts.get(stem) ?? 0;
      this.#counts.set(stem, count + 1);
      this.#names.set(key, (name = `${stem}${count}`));
      this.parameters.push({ name, role, subject });
    }
    return name;
  }

  array(subject: Expression, stem: 'in' | 'out'): string {
    return this.#add(subject, stem, 'array', subject);
  }

  /** One of Derecho's own functions. */
  helper(fn: (...args: never[]) => unknown, name: string): string {
    return this.#add(fn, `${name}_`, () => fn);
  }

  functionOf(subject: Expression, { name, compute, isForeign }: ElementFunction): string {
    if (!isForeign) return this.helper(compute, name);
    return this.#add({}, `${name}_`, ({ formula }) => (formula as FormulaOf<'apply'>).fn.compute, subject);
  }

  /** A float arrives as its bits, since a number that turns whole would be another kind of argument. */
  constant(subject: Expression): string {
    const word = (read: (value: number) => number): string => this.#add({}, 'c', wordOf(read), subject);
    if (subject.dtype === 'f64') return `${this.helper(fromWords, 'f64')}(${word(highWord)}, ${word(lowWord)})`;
    if (isFloat(subject.dtype)) return `${this.helper(floatFromBits, 'f32')}(${word(floatBits)})`;
    return this.#add({}, 'c', isBig(subject.dtype) ? bigValueOf : valueOf, subject);
  }

  size(key: string, value: number): string {
    return this.#add(key, 'n', () => value);
  }

  /** Loops along one row share theirs, so that the compiler sees them as such. */
  extent({ key, extent, isInnermost }: Loop): string {
    return this.size(isInnermost ? `row ${extent}` : key, extent);
  }

  /** Where a factor is the product of inner extents, it is written so, which shows the compiler the rows. */
  index(index: Index): string {
    const terms: string[] = [];
    let span: { value: number; factors: readonly string[] } = { value: 1, factors: [] };
    for (const { atom, factor } of index.sortedTerms) {
      const magnitude = Math.abs(factor);
      const factors =
        magnitude === 1
          ? []
          : magnitude === span.value
            ? span.factors
            : [this.size(`${index.key} ${atom.key}`, magnitude)];
      terms.unshift(`${factor < 0 ? '-' : '+'} ${[this.#atom(atom), ...factors].join(' * ')}`);
      if (atom.kind === 'loop') span = { value: magnitude * atom.extent, factors: [...factors, this.extent(atom)] };
    }
    if (index.offset !== 0) terms.unshift(`+ ${this.size(`${index.key} offset`, index.offset)}`);
    return terms.join(' ').replace(/^\+ /, '').replace(/^- /, '0 - ') || '0';
  }

  #atom(atom: Atom): string {
    if (!('dividend' in atom)) return atom.key;
    const dividend = `(${this.index(atom.dividend)})`;
    const divisor = this.size(`${atom.dividend.key} / ${atom.divisor}`, atom.divisor);
    return atom.kind === 'quotient' ? `Math.floor(${dividend} / ${divisor})` : `(${dividend} % ${divisor})`;
  }
}
