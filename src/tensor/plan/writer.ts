// Writes a fused kernel as the text of a function in the kernel language: the natural loops, which the compiler tunes.
// Elementwise values stand where they are used. A fold stands outside all the loops that it does not depend on.
import { slope } from '../../api/slope.ts';
import { InternalError } from '../../errors.ts';
import { type DType, isBig, isFloat, limitsOf } from '../dtypes.ts';
import type { Expression, Fold } from '../expression.ts';
import type { Layout } from '../layouts.ts';
import { convert, decode, encode, narrow } from './conversions.ts';
import type { Draft } from './fusion.ts';
import { Index, type Loop } from './indices.ts';
import { Scope, writeNest } from './loops.ts';
import { type Parameter, Signature } from './signature.ts';

export interface Store {
  readonly target: Expression;
  readonly values: Expression;
  /** Without one, each value goes to its own place. */
  readonly layout?: Layout;
  readonly indices?: Expression | undefined;
  readonly adds?: boolean;
}

export interface KernelText {
  readonly text: string;
  readonly parameters: readonly Parameter[];
  readonly precision: 'f32' | 'f64';
  readonly hasForeignCode: boolean;
}

function foldStart(fold: Fold, dtype: DType): string {
  if (isFloat(dtype)) return { sum: '0', min: 'Infinity', max: '-Infinity' }[fold];
  const [min, max] = limitsOf(dtype);
  return `${{ sum: 0n, min: max, max: min }[fold]}${isBig(dtype) ? 'n' : ''}`;
}

function foldStep(fold: Fold, dtype: DType, total: string, term: string): string {
  if (fold === 'sum') return `${total} += ${term};`;
  if (isBig(dtype)) return `if (${term} ${fold === 'max' ? '>' : '<'} ${total}) ${total} = ${term};`;
  return `${total} = Math.${fold}(${total}, ${term});`;
}

class Writer {
  /** Whether a loop has split, so that this text is not the last. */
  isOutdated = false;
  readonly #signature = new Signature();
  readonly #top = new Scope();
  readonly #numbers = new Map<Expression, number>();
  #names = 0;
  #hasForeignCode = false;

  constructor(
    /** The extents of the loops of the draft and of each fold, where they are several. */
    readonly nests: Map<object, readonly number[]>,
    readonly isLoaded: (expression: Expression) => boolean,
    readonly hasGrid: boolean,
  ) {}

  write(draft: Draft, stores: readonly Store[]): KernelText {
    const signature = this.#signature;
    // The whole device shares a fold that stands in no loop.
    this.#nest(draft, draft.size === 1 && draft.folds > 0 ? [] : [draft.size], this.#top, (scope, index) => {
      const lines = stores.map(({ target, values, layout, indices, adds }) => {
        const value = encode(signature, this.#value(values, index, scope), target.dtype);
        const place = layout ? this.#place(layout, indices, index, scope) : index;
        return `${signature.array(target, 'out')}[${signature.index(place)}] ${adds ? '+=' : '='} ${value};`;
      });
      scope.lines.push(...lines);
    });
    const { parameters } = signature;
    const body = this.#top.lines.map((line) => `  ${line}\n`).join('');
    return {
      text: `function fused(${parameters.map(({ name }) => name).join(', ')}) {\n${body}}`,
      parameters,
      precision: [...this.#numbers.keys()].some(({ dtype }) => dtype === 'f64') ? 'f64' : 'f32',
      hasForeignCode: this.#hasForeignCode,
    };
  }

  /** Appends parallel loops to `outer`, after whatever `fill` hoists there. */
  #nest(owner: object, unsplit: readonly number[], outer: Scope, fill: (scope: Scope, index: Index) => void): void {
    const extents = this.nests.get(owner) ?? unsplit;
    const loops = extents.map((extent, level): Loop => {
      const split = (inner: number): void => {
        if (!this.isOutdated) this.nests.set(owner, extents.toSpliced(level, 1, extent / inner, inner));
        this.isOutdated = true;
      };
      return { kind: 'loop', key: `i${this.#names++}`, extent, isInnermost: level === extents.length - 1, split };
    });
    const scopes: Scope[] = [];
    for (const loop of loops) scopes.push(new Scope(scopes.at(-1) ?? outer, loop));
    fill(scopes.at(-1) ?? outer, Index.through(loops));
    writeNest(this.#signature, scopes, this.hasGrid && outer === this.#top);
  }

  #place(layout: Layout, indices: Expression | undefined, index: Index, scope: Scope): Index {
    const place = index.within(layout);
    if (!layout.pick) return place;
    const key = this.#value(indices!, index, scope);
    return place.plus(Index.of({ kind: 'loaded', key, extent: layout.pick.length }), layout.pick.stride);
  }

  /** The name of a variable that holds one element. */
  #value(expression: Expression, index: Index, scope: Scope): string {
    if (!this.#numbers.has(expression)) this.#numbers.set(expression, this.#numbers.size);
    const { operands, dtype } = expression;
    const formula = this.isLoaded(expression) ? undefined : expression.formula;
    const key = `${this.#numbers.get(expression)} ${formula?.kind === 'constant' ? '' : index.key}`;
    const known = scope.find(key);
    if (known) return known;

    const signature = this.#signature;
    const operand = (each: Expression): string => this.#value(each, index, scope);
    const define = (text: string, home: Scope = scope): string => {
      const name = `v${this.#names++}`;
      home.lines.push(`const ${name} = ${text};`);
      home.known.set(key, name);
      return name;
    };
    switch (formula?.kind) {
      case undefined:
        return define(decode(signature, `${signature.array(expression, 'in')}[${signature.index(index)}]`, dtype));
      case 'constant':
        return define(narrow(signature.constant(expression), dtype), this.#top);
      case 'position':
        return define(narrow(`(${signature.index(index)})`, dtype));
      case 'cast':
        return define(convert(signature, operand(operands[0]), operands[0].dtype, dtype));
      case 'apply': {
        this.#hasForeignCode ||= formula.fn.isForeign ?? false;
        const args = operands.map(operand).join(', ');
        const fn = signature.functionOf(expression, formula.fn);
        const { isForeign, slopeBy } = formula.fn;
        if (slopeBy !== undefined)
          return define(narrow(`${signature.helper(slope, 'slope')}(${fn}, ${slopeBy}, ${args})`, dtype));
        // A user's function may give a boolean.
        return define(narrow(`${isForeign ? '+' : ''}${fn}(${args})`, dtype));
      }
      case 'view':
        return this.#value(operands[0], this.#place(formula.layout, operands[1], index, scope), scope);
      case 'reduce': {
        const home = scope.within(index.loops);
        const total = `${formula.fold}${this.#names++}`;
        home.lines.push(`let ${total} = ${foldStart(formula.fold, dtype)};`);
        this.#nest(expression, [formula.length], home, (inner, step) => {
          const term = this.#value(operands[0], step.plus(index, formula.length), inner);
          inner.lines.push(foldStep(formula.fold, dtype, total, term));
        });
        return define(narrow(total, dtype), home);
      }
      case 'alias':
      case 'product':
      case 'scatter':
        throw new InternalError(`A fused kernel cannot compute a ${formula.kind} in place`);
    }
  }
}

/** `isLoaded` tells what is in memory by the time that the kernel runs. */
export function writeKernel(
  draft: Draft,
  stores: readonly Store[],
  isLoaded: (expression: Expression) => boolean,
): KernelText {
  const nests = new Map<object, readonly number[]>();
  for (;;) {
    const writer = new Writer(nests, isLoaded, stores[0].target.device.backend !== 'cpu');
    const text = writer.write(draft, stores);
    if (!writer.isOutdated) return text;
  }
}
