// Makes a loop that counts a row's entries from zero, as in `values[first[i] + k]`, count their positions instead.
import type { Builder } from '../../ir/builder.ts';
import type { For, Launch, Operation, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { isMachineInteger } from '../../ir/types.ts';
import { match } from '../../ir/values.ts';
import { definedIn, leavesOf } from '../../ir/walk.ts';

export function isRead(value: Value): boolean {
  return leavesOf(value).some(({ kind }) => kind === 'load');
}

const unconverted = (value: Value): Value => {
  const source = match(value, 'convert')?.args[0];
  return source && isMachineInteger(source.type) && (value.type === 'i64' || source.type === value.type)
    ? source
    : value;
};

/** The sum of the loop's index and something read before the loop. */
function positionIn(loop: For): { sum: Operation; offset: Value } | undefined {
  const inside = definedIn([loop]);
  for (const statement of loop.body) {
    const sum = match(statement as Value, 'add');
    const parts = sum && (sum.type === 'i32' || sum.type === 'i64') ? sum.args.map(unconverted) : [];
    const offset = parts.includes(loop.index) && parts.find((part) => !inside.has(part) && isRead(part));
    if (offset) return { sum: sum!, offset };
  }
  return undefined;
}

class Shifter extends Rewriter {
  constructor(
    b: Builder,
    readonly loop: For,
    readonly sum: Operation,
    readonly offset: Value,
  ) {
    super(b);
  }

  override for(loop: For, start: Value, end: Value): void {
    if (loop !== this.loop) return super.for(loop, start, end);
    const { b, sum } = this;
    const offset = b.convert('i64', this.value(this.offset));
    const [first, last] = [start, end].map((bound) => b.op('add', offset, b.convert('i64', bound)));
    return super.for(loop, first, last, () => {
      const position = this.value(loop.index);
      this.values.set(loop.index, b.convert(loop.index.type, b.op('sub', position, offset)));
      this.values.set(sum, b.convert(sum.type, position));
      this.inline(loop.body.filter((statement) => statement !== sum));
    });
  }
}

export function withPositions(b: Builder, launch: Launch, rows: For): Launch {
  for (const loop of rows.body) {
    const found = loop.kind === 'for' && isMachineInteger(loop.index.type) && !isRead(loop.start) && positionIn(loop);
    if (found) return { ...launch, body: new Shifter(b, loop, found.sum, found.offset).body(launch.body) };
  }
  return launch;
}
