// Writes indices that differ only by constants as one base plus a displacement, which costs a GPU no instruction and
// lets it merge neighbouring loads. Unrolling leaves such constants deep in an index: `(16 + y) * 8 + 3`.
//
// The base is computed modulo 2^32. It is an index less a small displacement, so it fits an i32 all the same.
import type { Access, Body, Program, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { i32, isGlobal, keyOf, match, numberOf, splitConstant, u32 } from '../../ir/values.ts';
import { accessesIn } from '../../ir/walk.ts';
import { eliminateDeadCode } from '../dead-code.ts';
import { mapDeviceCode, type PassContext } from '../pass.ts';

const MAX_DISPLACEMENT = 2 ** 20 - 1;
const MAX_DEPTH = 8;

/** A multiple of a value, which may first be shifted or masked by a constant. */
interface Term {
  readonly factor: number;
  readonly value: Exclude<Value, { kind: 'constant' }>;
  readonly cut?: readonly [operator: 'shr' | 'and', by: number];
}

interface Sum {
  readonly terms: readonly Term[];
  readonly offset: number;
}

function scaled({ terms, offset }: Sum, by: number): Sum {
  return {
    terms: terms.map((term) => ({ ...term, factor: Math.imul(term.factor, by) })),
    offset: Math.imul(offset, by),
  };
}

/** `(x + c) >> k` and `(x + c) & mask`, where `c` has none of the low bits. */
function cutSum(operator: 'shr' | 'and', operand: Value, by: number): Sum | undefined {
  const [value, added] = operand.type === 'i32' ? splitConstant(operand) : [];
  const unit = operator === 'shr' ? 2 ** by : 2 ** (32 - Math.clz32(by));
  if (!value || value.kind === 'constant' || added! % unit !== 0) return undefined;
  return { terms: [{ factor: 1, value, cut: [operator, by] }], offset: operator === 'shr' ? added! / unit : 0 };
}

function sumOf(value: Value, depth: number = 0): Sum {
  if (value.kind === 'constant') return { terms: [], offset: Number(value.value) };
  const operation = depth < MAX_DEPTH ? match(value, 'add', 'sub', 'mul', 'shl', 'shr', 'and') : undefined;
  const whole: Sum = { terms: [{ factor: 1, value }], offset: 0 };
  if (!operation) return whole;
  const { operator, args } = operation;
  const [x, y] = operator === 'mul' && args[0].kind === 'constant' ? args.toReversed() : args;
  if (operator === 'add' || operator === 'sub') {
    const [first, second] = [sumOf(x, depth + 1), scaled(sumOf(y, depth + 1), operator === 'add' ? 1 : -1)];
    return { terms: [...first.terms, ...second.terms], offset: (first.offset + second.offset) | 0 };
  }
  const by = numberOf(y);
  if (by === undefined) return whole;
  if (operator === 'shr' || operator === 'and') return cutSum(operator, x, by) ?? whole;
  return scaled(sumOf(x, depth + 1), operator === 'mul' ? by : 1 << by);
}

const keyOfTerms = (terms: readonly Term[]): string =>
  terms.map(({ factor, value, cut }) => `${factor} ${keyOf(value)} ${cut}`).join();

/** The sums of the indices that share their terms with another one, and do not show it. */
function findRelatives(body: Body): Map<Access, Sum> {
  const families = new Map<string, [Access, Sum][]>();
  for (const access of accessesIn(body)) {
    if (access.index.type !== 'i32' || access.index.kind === 'constant') continue;
    const { terms, offset } = sumOf(access.index);
    // A global index may be so large that adding to it overflows.
    if (offset > MAX_DISPLACEMENT || offset < (isGlobal(access.array) ? 0 : -MAX_DISPLACEMENT)) continue;
    // The oldest values come first, so that their sum can leave a loop.
    const sum = { terms: terms.toSorted((a, b) => a.value.id - b.value.id), offset };
    const key = keyOfTerms(sum.terms);
    if (!families.has(key)) families.set(key, []);
    families.get(key)!.push([access, sum]);
  }
  const isHidden = (family: [Access, Sum][]): boolean =>
    new Set(family.map(([{ index }]) => splitConstant(index)[0])).size > 1;
  return new Map([...families.values()].filter(isHidden).flat());
}

class Displacer extends Rewriter {
  constructor(readonly sums: ReadonlyMap<Access, Sum>) {
    super();
  }

  override access(access: Access): Access {
    const sum = this.sums.get(access);
    if (!sum) return super.access(access);
    const { b } = this;
    const base = sum.terms.reduce<Value>((total, term) => b.op('add', total, this.#term(term)), u32(0));
    return { ...super.access(access), index: b.op('add', b.convert('i32', base), i32(sum.offset)) };
  }

  #term({ factor, value, cut }: Term): Value {
    const { b } = this;
    const part = cut ? b.op(cut[0], this.value(value), i32(cut[1])) : this.value(value);
    return b.op('mul', b.convert('u32', part), u32(factor >>> 0));
  }
}

export function shareBases(program: Program, { target }: PassContext): Program {
  if (target.optimizesLoops) return program;
  return mapDeviceCode(program, (body, { variant }) => {
    const sums = variant === 'fast' ? findRelatives(body) : undefined;
    return sums?.size ? eliminateDeadCode(new Displacer(sums).body(body)) : body;
  });
}
