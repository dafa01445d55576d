// Makes each nest of thread loops one loop, and chooses how many threads a group has: enough for its longest loop,
// as far as the device allows. Iteration `t` of every loop then runs on thread `t` modulo that number.
import { analyzeRanges, type Ranges } from '../../analysis/ranges.ts';
import type { Builder, OpenBody } from '../../ir/builder.ts';
import type { Assume, Failure, For, Launch, Program, Value } from '../../ir/nodes.ts';
import { operand, raising, spell } from '../../ir/recipes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { int, numberOf } from '../../ir/values.ts';
import { definedIn } from '../../ir/walk.ts';
import { type PassContext, replaceLaunches } from '../pass.ts';
import type { Target } from '../target.ts';
import { powerOfTwo, usualGroupSize } from '../threads/distribution.ts';
import { isGroupLaunch, isThreadLoop, threadLoops, threadNest } from './thread-loops.ts';

const MAX_NESTED = 2 ** 31 - 1;

const TOO_MANY: Failure = {
  reason: 'limit',
  description: 'thread count',
  raise: raising(
    RangeError,
    spell`Nested \`threads\` loops may have ${MAX_NESTED} iterations in all, not ${operand(0)}.`,
  ),
};

/** A number from 0 to `most`, whatever the count is. */
function clamped(b: Builder, count: Value, most: number): Value {
  return b.select(b.op('lt', int(0), count), b.op('min', count, int(most)), int(0));
}

class Flattener extends Rewriter {
  readonly #host: OpenBody;

  constructor(
    b: Builder,
    readonly inside: ReadonlySet<Value>,
  ) {
    super(b);
    this.#host = b.current;
  }

  override for(loop: For, start: Value, end: Value): void {
    const nest = isThreadLoop(loop) ? threadNest(loop) : [loop];
    if (nest.length === 1) return super.for(loop, start, end);
    const { b } = this;
    const home = nest.some((each) => this.inside.has(each.end)) ? b.current : this.#host;
    const { counts, total, flatEnd } = b.within(home, () => {
      const each = nest.map((level) => clamped(b, this.value(level.end), MAX_NESTED + 1));
      const product = each.reduce((all, count) => b.op('mul', all, count));
      return { counts: each, total: product, flatEnd: b.op('min', product, int(MAX_NESTED)) };
    });
    b.check(b.op('le', total, int(MAX_NESTED)), TOO_MANY, [total]);
    return super.for(loop, start, flatEnd, () => {
      let rest = this.value(loop.index);
      for (let level = nest.length - 1; level >= 0; level--) {
        const width = b.op('max', b.op('min', counts[level], int(MAX_NESTED)), int(1));
        const index = level === 0 ? rest : b.op('rem', rest, width);
        const most = numberOf(width);
        if (most && index.kind === 'operation') b.add<Assume>({ kind: 'assume', value: index, min: 0, max: most - 1 });
        this.values.set(nest[level].index, index);
        if (level > 0) rest = b.op('divFloor', rest, width);
      }
      this.inline(nest.at(-1)!.body);
    });
  }
}

function chooseSize(b: Builder, launch: Launch, ranges: Ranges, target: Target): Value {
  const usual = usualGroupSize(target);
  const inside = definedIn(launch.body);
  const loops = threadLoops(launch.body).filter((loop) => ranges.at(loop));
  // Filling and copying make do with the threads that the user's own loops call for.
  const own = loops.some(({ order }) => order === 'threads') ? loops.filter(({ order }) => order === 'threads') : loops;
  const atLaunch: Value[] = [];
  let most = 1;
  for (const loop of own) {
    const { max } = ranges.at(loop)![1];
    if (max <= (loop.end.kind === 'constant' ? target.groupSize : usual)) most = Math.max(most, max);
    else if (loop.end.kind === 'constant' || inside.has(loop.end)) most = Math.max(most, usual);
    else atLaunch.push(clamped(b, loop.end, usual));
  }
  const lanes = own.length > 0 ? Math.min(target.subgroupSize, usual) : 1;
  const fixed = Math.min(Math.ceil(most / lanes) * lanes, target.groupSize);
  if (atLaunch.length === 0 || fixed >= usual) return int(fixed);
  return powerOfTwo(
    b,
    atLaunch.reduce((longest, count) => b.op('max', longest, count), int(fixed)),
    int(usual),
  );
}

export function sizeGroups(program: Program, { target, groupSize }: PassContext): Program {
  let host: Ranges | undefined;
  return replaceLaunches(program, (original, b) => {
    if (!isGroupLaunch(original) || target.distribution === 'tasks') return void b.add(original);
    const known = (host ??= analyzeRanges(program.body));
    const launch = { ...original, body: new Flattener(b, definedIn(original.body)).body(original.body) };
    const ranges = analyzeRanges([...b.current.statements, launch], (value) => known.of(value));
    const size = groupSize ? int(groupSize) : chooseSize(b, launch, ranges, target);
    return void b.add<Launch>({ ...launch, shape: [int(1), int(1), int(1), size, int(1), int(1)] });
  });
}
