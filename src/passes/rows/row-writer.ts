// Writes a grid in which a work-group takes several iterations, its rows, and its threads meet at barriers.
// The innermost loop of the grid then counts threads, in whole groups.
import type { Builder } from '../../ir/builder.ts';
import type { Body, For, Launch, Local, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { i32, i64, int } from '../../ir/values.ts';
import { changesIn, definedIn, holdsAny, resultsOf } from '../../ir/walk.ts';
import { eliminateDeadCode } from '../dead-code.ts';
import { withFailureFlags, type WritePhase } from '../groups/failure-flags.ts';
import { mayTrap } from '../loops/lockstep.ts';
import { gridLoops } from '../variants/nests.ts';

/** The threads that keep a multiprocessor's memory busy. */
export const THREADS_PER_UNIT = 1024;

export abstract class RowWriter extends Rewriter {
  protected readonly grid: readonly For[];
  protected readonly changes: (array: Value) => boolean;
  /** The thread's number in its group. */
  protected thread!: Value;
  /** Its row's number in the group, and its own among that row's threads. */
  protected team!: Value;
  protected lane!: Value;
  /** Whether it has a row. The last group may have too few. */
  protected hasRow!: Value;
  /** Its own row and all that follow. */
  protected rowsLeft!: Value;
  protected phase!: WritePhase;
  /** What has been written ahead of the phases. */
  readonly #early = new Set<Statement>();
  #threads!: Value;

  /** A row has `2 ** teamBits` threads, which is the host's `int`. They are neighbours, unless the teams are `interleaved`. */
  constructor(
    host: Builder,
    readonly original: Launch,
    readonly groupSize: number,
    readonly teamBits: Value,
    readonly interleaved: boolean = false,
  ) {
    super(host);
    this.grid = gridLoops(original.body);
    this.changes = changesIn(original.body);
  }

  /** `loops` are those that no longer run in one thread. */
  write(remark: string, loops: readonly For[]): void {
    const { b, original, groupSize } = this;
    const rowsOfGroup = b.convert('int', b.op('shr', i32(groupSize), b.convert('i32', this.teamBits)));
    const groups = b.op('divCeil', b.op('max', original.extents[this.grid.length - 1], int(0)), rowsOfGroup);
    this.#threads = b.op('mul', groups, int(groupSize));
    const remarks = original.remarks.filter(
      ({ kind, position }) => kind !== 'missed' || !position || !loops.some((loop) => loop.position === position),
    );
    b.add<Launch>({
      ...original,
      body: eliminateDeadCode(this.body(original.body)),
      shape: [1, 1, 1, groupSize, 1, 1].map(int),
      // With fewer registers, the assembler waits for each load before it starts the next.
      residents: Math.ceil(THREADS_PER_UNIT / groupSize),
      remarks: [...remarks, { kind: 'applied', text: remark }],
    });
  }

  override for(loop: For, start: Value, end: Value): void {
    if (loop !== this.grid.at(-1)) return super.for(loop, start, end);
    const { b } = this;
    return super.for(loop, i64(0), b.convert('i64', this.#threads), () => {
      const bits = b.convert('i32', this.teamBits);
      const rowBits = b.op('sub', i32(Math.log2(this.groupSize)), bits);
      const split = (low: Value): Value[] => [
        b.op('shr', this.thread, low),
        b.op('and', this.thread, b.op('sub', b.op('shl', i32(1), low), i32(1))),
      ];
      this.thread = b.convert('i32', b.ask('thread0', 'u32'));
      [this.team, this.lane] = this.interleaved ? split(rowBits).toReversed() : split(bits);
      // Groups take a power of two of rows, so even the last one's numbers stay below 2^31.
      const group = b.convert('i32', b.op('shr', this.value(loop.index), i32(Math.log2(this.groupSize))));
      const row = b.op('add', b.op('shl', group, rowBits), this.team);
      this.hasRow = b.op('lt', row, end);
      this.rowsLeft = b.op('sub', end, row);
      this.values.set(loop.index, b.op('min', row, b.op('sub', end, i32(1))));
      this.#writeEarly(loop.body);
      withFailureFlags(b, this.thread, this.labels.get(this.grid[0].label)!, (phase) => {
        this.phase = phase;
        this.row(loop.body);
      });
    });
  }

  protected abstract row(body: Body): void;

  /** Writes code as a phase of the threads for which `when` holds. It leaves `results`, which `receive` makes known. */
  protected section(code: Body, when: Value, later: Body): { results: readonly Local[]; receive(): void } {
    const { b } = this;
    const rest = code.filter((statement) => !this.#early.has(statement));
    const results = resultsOf(rest, later);
    const holders = results.map(({ type }) => b.declare(type, 'result'));
    this.phase(later.length > 0 && holdsAny(rest, 'check'), () =>
      b.if(when, () => {
        this.inline(rest);
        results.forEach((value, at) => b.set(holders[at], this.value(value)));
      }),
    );
    return {
      results: holders,
      receive: () => results.forEach((value, at) => this.values.set(value, b.get(holders[at]))),
    };
  }

  /** Variables, tables and arithmetic on the row's index are then known in all phases. */
  #writeEarly(body: Body): void {
    const unknown = definedIn(body);
    for (const statement of body) {
      const isPure = statement.kind === 'operation' && !mayTrap(statement);
      const isStorage = statement.kind === 'declare' || statement.kind === 'allocate';
      if (!isStorage && !(isPure && !statement.args.some((arg) => unknown.has(arg)))) continue;
      unknown.delete(statement as Value);
      this.#early.add(statement);
      this.inline([statement]);
    }
  }
}
