// Unrolls small innermost loops, and steps their array positions by addition instead of computing each from
// the counter. Assemblers cannot do the second: they do not know that the 32-bit arithmetic never wraps.
import { type Split, splitTerms } from '../../analysis/terms.ts';
import type { Access, Body, For, Label, Launch, Local, Program, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { constant, i32, i64, match, scalarTypeOf, splitConstant } from '../../ir/values.ts';
import {
  accessesIn,
  changesIn,
  constantRounds,
  definedIn,
  dependsOn,
  exitsOf,
  findAll,
  flatten,
} from '../../ir/walk.ts';
import { eliminateDeadCode } from '../dead-code.ts';
import { becomesRoutine } from '../expand.ts';
import { isThreadLoop } from '../groups/thread-loops.ts';
import { isMapped, type PassContext, replaceLaunches } from '../pass.ts';
import { Lockstep } from './lockstep.ts';

const COPIES = 4;
const MAX_STATEMENTS = 64;
/** About what a function of the math library expands to. */
const LIBRARY_STATEMENTS = 24;

/** A thread loop is written for one thread's registers, so its short inner loops are written out in full. */
const WHOLE_ROUNDS = 32;
const WHOLE_STATEMENTS = 4096;

/** Of a loop's body. Infinite unless it is innermost. */
function sizeOf(body: Body): number {
  const statements = flatten(body);
  if (statements.some(({ kind }) => kind === 'for' || kind === 'loop' || kind === 'allocate')) return Infinity;
  const calls = statements.filter(becomesRoutine);
  return statements.length + LIBRARY_STATEMENTS * calls.length;
}

function isShort(loop: For): boolean {
  return (constantRounds(loop, WHOLE_ROUNDS)?.length ?? Infinity) * sizeOf(loop.body) <= WHOLE_STATEMENTS;
}

/** A position as `first + stride * round`, in 64 bits. */
interface Line {
  readonly first: Value;
  readonly stride: Value | undefined;
}

class Unroller extends Rewriter {
  unrolled = false;
  readonly #short = new Set<For>();
  /** In the current copy of a body, where each stepped position stands, and how far past that the copy is. */
  #stepped = new Map<Value, { readonly base: Value; readonly ahead: Value }>();

  constructor(readonly changes: (array: Value) => boolean) {
    super();
  }

  override access(access: Access): Access {
    const { b } = this;
    const [variable, offset] = splitConstant(access.index);
    const stepped = variable && this.#stepped.get(variable);
    if (!stepped) return super.access(access);
    const { base, ahead } = stepped;
    const index =
      base.type === 'i64'
        ? b.op('add', base, b.op('add', ahead, i64(offset)))
        : b.op('add', b.convert('i32', b.op('add', base, ahead)), i32(offset));
    return { ...super.access(access), index };
  }

  override for(loop: For, start: Value, end: Value): void {
    const { b } = this;
    if (isThreadLoop(loop)) for (const inner of findAll(loop.body, 'for')) if (isShort(inner)) this.#short.add(inner);
    if (this.#short.has(loop)) return this.writeOut(loop, constantRounds(loop, WHOLE_ROUNDS)!);
    if (loop.order !== 'serial' || start.type !== 'i32' || sizeOf(loop.body) > MAX_STATEMENTS)
      return super.for(loop, start, end);
    this.unrolled = true;
    return b.labelled('block', (done) => {
      const count = b.op('sub', b.convert('u32', b.op('max', start, end)), b.convert('u32', start));
      const rounds = b.convert('i32', b.op('shr', count, i32(Math.log2(COPIES))));
      const counter = b.declare('i32', 'counter', start);
      this.labels.set(loop.label, done);
      const split = this.#checkedTerms(loop);
      if (split) b.for(i32(0), rounds, (_, retreat) => this.#roundInLockstep(loop, counter, split, retreat));
      else {
        const positions = this.#declarePositions(loop, start);
        b.for(i32(0), rounds, () => this.#round(loop, counter, positions));
        this.#stepped = new Map();
      }
      super.for(loop, b.get(counter), end);
    });
  }

  /** A check is a branch, which no load passes. So the loads and checks of several rounds go ahead of their other work. */
  #checkedTerms({ body }: For): Split | undefined {
    const mayStop = findAll(body, 'check').some(({ failure }) => failure.reason !== 'bounds');
    if (mayStop || exitsOf(body).size > 0) return undefined;
    const changing = accessesIn(body).filter(({ array }) => this.changes(array));
    const nested = findAll(body, 'check').filter((check) => !body.includes(check));
    const split = splitTerms(body, this.changes, [...changing, ...nested]);
    return split.terms.some(({ kind }) => kind === 'check') ? split : undefined;
  }

  #roundInLockstep(loop: For, counter: Local, { terms, fold }: Split, retreat: Label): void {
    const { b } = this;
    const first = b.get(counter);
    const lockstep = new Lockstep(b, this.changes, retreat);
    const runs = Array.from({ length: COPIES }, () => this.fork());
    runs.forEach((run, copy) => run.values.set(loop.index, lockstep.related(b.op('add', first, i32(copy)))));
    lockstep.write(terms, runs);
    for (const run of runs) run.inline(fold);
    b.set(counter, b.op('add', first, i32(COPIES)));
  }

  #round(loop: For, counter: Local, positions: ReadonlyMap<Value, { local: Local; stride: Value }>): void {
    const { b } = this;
    const first = b.get(counter);
    const times = (stride: Value, count: number): Value => {
      const factor = constant(scalarTypeOf(stride), count);
      return count === 0 ? factor : b.op('mul', stride, factor);
    };
    const held = [...positions].map(([index, { local, stride }]) => ({ index, local, stride, base: b.get(local) }));
    for (let copy = 0; copy < COPIES; copy++) {
      this.values.set(loop.index, b.op('add', first, i32(copy)));
      this.#stepped = new Map(held.map(({ index, base, stride }) => [index, { base, ahead: times(stride, copy) }]));
      this.inline(loop.body);
    }
    b.set(counter, b.op('add', first, i32(COPIES)));
    for (const { local, base, stride } of held) b.set(local, b.op('add', base, times(stride, COPIES)));
  }

  #declarePositions(loop: For, start: Value): Map<Value, { local: Local; stride: Value }> {
    const varying = definedIn([loop]);
    const positions = new Map<Value, { local: Local; stride: Value }>();
    for (const access of accessesIn(loop.body)) {
      const [index] = splitConstant(access.index);
      const line =
        index?.type === 'i32' &&
        !positions.has(index) &&
        dependsOn(index, loop.index) &&
        this.#line(index, loop, start, varying, 1);
      if (!line || !line.stride) continue;
      // A constant stride becomes displacements from one 64-bit address. Any other is cheapest in 32 bits, which may
      // wrap where there is no access.
      const type = line.stride.kind === 'constant' ? 'i64' : 'u32';
      const [first, stride] = [line.first, line.stride].map((value) => this.b.convert(type, value));
      positions.set(index, { local: this.b.declare(type, 'position', first), stride });
    }
    return positions;
  }

  /** `products` is how many more multiplications 64 bits are sure to hold, even if the loop never gets to the access. */
  #line(value: Value, loop: For, start: Value, varying: ReadonlySet<Value>, products: number): Line | undefined {
    const { b } = this;
    if (value === loop.index) return { first: b.convert('i64', start), stride: i64(1) };
    if (!varying.has(value)) return { first: b.convert('i64', this.value(value)), stride: undefined };
    const operation = value.type === 'i32' ? match(value, 'add', 'sub', 'mul') : undefined;
    if (!operation || (operation.operator === 'mul' && products === 0)) return undefined;
    const { operator } = operation;
    const [x, y] = operation.args.map((arg) =>
      this.#line(arg, loop, start, varying, products - Number(operator === 'mul')),
    );
    if (!x || !y || (operator === 'mul' && x.stride && y.stride)) return undefined;
    const first = b.op(operator, x.first, y.first);
    if (!x.stride && !y.stride) return { first, stride: undefined };
    if (operator === 'mul') return { first, stride: b.op('mul', x.stride ?? x.first, y.stride ?? y.first) };
    return { first, stride: b.op(operator, x.stride ?? i64(0), y.stride ?? i64(0)) };
  }
}

export function unrollLoops(program: Program, { target }: PassContext): Program {
  if (target.optimizesLoops) return program;
  return replaceLaunches(program, (launch, b) => {
    if (isMapped(launch)) return void b.add(launch);
    const unroller = new Unroller(changesIn(launch.body));
    const body = launch.variant === 'fast' ? eliminateDeadCode(unroller.body(launch.body)) : launch.body;
    const remarks = unroller.unrolled
      ? [{ kind: 'applied', text: `unrolls inner loops ${COPIES} times` } as const]
      : [];
    return void b.add<Launch>({ ...launch, body, remarks: [...launch.remarks, ...remarks] });
  });
}
