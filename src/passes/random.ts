// Gives `Math.random` a generator: SplitMix64, with a stream for each iteration of a parallel loop that is
// keyed by its index. So the numbers depend on the seed alone, and not on the device or the schedule.
import type { Builder } from '../ir/builder.ts';
import type { Body, For, Local, Program, Statement, Value } from '../ir/nodes.ts';
import { Rewriter } from '../ir/rewriter.ts';
import { constant, i32 } from '../ir/values.ts';
import { contains } from '../ir/walk.ts';

const GOLDEN_RATIO = constant('u64', 0x9e37_79b9_7f4a_7c15n);

const drawsNumbers = (body: Body): boolean =>
  contains(body, (statement) => statement.kind === 'ask' && statement.query === 'random');

function scramble(b: Builder, word: Value): Value {
  const fold = (x: Value, shift: number): Value => b.op('xor', x, b.op('shr', x, i32(shift)));
  const first = b.op('mul', fold(word, 30), constant('u64', 0xbf58_476d_1ce4_e5b9n));
  return fold(b.op('mul', fold(first, 27), constant('u64', 0x94d0_49bb_1331_11ebn)), 31);
}

class Generator extends Rewriter {
  #state!: Local;

  stream(seed: Value, body: Body): void {
    const outer = this.#state;
    this.#state = this.b.declare('u64', 'random', scramble(this.b, seed));
    this.inline(body);
    this.#state = outer;
  }

  override statement(statement: Statement): Value | void {
    if (statement.kind !== 'ask' || statement.query !== 'random') return super.statement(statement);
    const { b } = this;
    const [type, digits] = statement.type === 'f32' ? (['f32', 24] as const) : (['f64', 53] as const);
    const bits = b.op('shr', this.#next(), i32(64 - digits));
    return b.op('mul', b.convert(type, b.convert(type === 'f32' ? 'i32' : 'i64', bits)), constant(type, 2 ** -digits));
  }

  override for(loop: For, start: Value, end: Value): void {
    if (loop.order === 'serial' || !drawsNumbers(loop.body)) return super.for(loop, start, end);
    const { b } = this;
    const key = this.#next();
    return super.for(loop, start, end, () =>
      this.stream(b.op('add', key, b.op('mul', b.convert('u64', this.value(loop.index)), GOLDEN_RATIO)), loop.body),
    );
  }

  #next(): Value {
    const { b } = this;
    const state = b.op('add', b.get(this.#state), GOLDEN_RATIO);
    b.set(this.#state, state);
    return scramble(b, state);
  }
}

export function generateRandomNumbers(program: Program): Program {
  if (!drawsNumbers(program.body)) return program;
  const generator = new Generator();
  const { b } = generator;
  return { ...program, body: b.body(() => generator.stream(b.convert('u64', b.ask('seed', 'int')), program.body)) };
}
