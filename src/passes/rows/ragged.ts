// Rows of uneven length that lie end to end, as in a sparse matrix. A group's threads compute the terms of all its rows
// as one stream, however these are divided, and then each thread folds those of its own row, in order.
//
// Computing terms has no effect and reports no failure. If the rows turn out not to adjoin, or a check does not hold,
// each thread runs what is left of its loop as it was written.
import type { Builder } from '../../ir/builder.ts';
import type { Body, For, Label, Launch, Local, Statement, Value } from '../../ir/nodes.ts';
import { isMachineInteger } from '../../ir/types.ts';
import { constant, FALSE, i32, int, scalarTypeOf, TRUE } from '../../ir/values.ts';
import {
  accessesIn,
  changesIn,
  definedIn,
  dependsOn,
  exitsOf,
  flatten,
  holdsAny,
  localsIn,
  operandsOf,
} from '../../ir/walk.ts';
import { BUDGET, Lockstep, togetherOrApart, weightOf } from '../loops/lockstep.ts';
import { variesIn } from '../loops/varying.ts';
import type { Target } from '../target.ts';
import { loadCell, newCells, storeCell } from '../threads/cells.ts';
import { usualGroupSize } from '../threads/distribution.ts';
import { isLeader } from '../threads/work-group.ts';
import { gridLoops } from '../variants/nests.ts';
import { isRead, withPositions } from './positions.ts';
import { RowWriter } from './row-writer.ts';
import { Stage } from './stage.ts';

/** The most terms that a thread computes together. */
const TERMS = 8;
const STAGE_BYTES = 16 * 1024;

class RaggedWriter extends RowWriter {
  constructor(
    host: Builder,
    launch: Launch,
    readonly loop: For,
    readonly stage: Stage,
    groupSize: number,
    readonly terms: number,
  ) {
    super(host, launch, groupSize, int(0));
  }

  protected row(body: Body): void {
    const { b, loop } = this;
    const at = body.indexOf(loop);
    this.section(body.slice(0, at), this.hasRow, body.slice(at)).receive();
    const next = b.declare(loop.index.type, 'next', this.value(loop.start));
    this.#stream(next);
    const rest = { ...loop, start: b.get(next) };
    this.section([rest, ...body.slice(at + 1)], this.hasRow, []);
  }

  /** Folds as much of each row as it can, and leaves `next` at the round that comes then. */
  #stream(next: Local): void {
    const { b, thread, hasRow, loop } = this;
    const slots = this.terms * this.groupSize;
    const { type } = loop.index;
    const [start, end] = this.all([loop.start, loop.end]);
    const starts = newCells(b, 'shared', type, int(this.groupSize + 1), 'starts');
    const trouble = newCells(b, 'shared', 'bool', int(1), 'trouble');
    const raise = (): void => storeCell(b, trouble, i32(0), TRUE);
    this.stage.allocate(b, slots);

    const rows = b.op('min', b.op('add', this.rowsLeft, thread), i32(this.groupSize));
    b.phase(() => {
      b.if(isLeader(b, thread), () => (storeCell(b, starts, thread, start), storeCell(b, trouble, i32(0), FALSE)));
      b.if(hasRow, () => storeCell(b, starts, b.op('add', thread, i32(1)), end));
    });
    b.phase(() =>
      b.if(hasRow, () =>
        b.if(b.op('or', b.op('ne', loadCell(b, starts, thread, type), start), b.op('lt', end, start)), raise),
      ),
    );

    const [low, high] = [i32(0), rows].map((index) => loadCell(b, starts, index, type));
    // Wide enough for the distance between any two indices.
    const span = type === 'i64' ? 'u64' : 'u32';
    const cursor = b.declare(type, 'first', low);
    b.labelled('loop', (done) => {
      const first = b.get(cursor);
      b.breakIf(b.op('or', b.op('le', high, first), loadCell(b, trouble, i32(0), 'bool')), done);
      const left = b.op('sub', b.convert(span, high), b.convert(span, first));
      const count = b.convert('i32', b.op('min', left, constant(span, slots)));
      b.phase(() => this.#computeTerms(first, count, raise));
      b.breakIf(loadCell(b, trouble, i32(0), 'bool'), done);
      const after = b.op('add', first, b.convert(type, count));
      const foldOwn = (): void => {
        const [from, to] = [b.get(next), b.op('min', end, after)];
        b.for(from, to, (index) => this.stage.take(this.fork(), index, b.convert('i32', b.op('sub', index, first))));
        b.set(next, b.op('max', from, to));
      };
      this.phase(holdsAny(this.stage.fold, 'check'), () => b.if(hasRow, foldOwn));
      b.set(cursor, after);
    });
  }

  #computeTerms(first: Value, count: Value, raise: () => void): void {
    const { b, stage, groupSize } = this;
    const places = Array.from({ length: this.terms }, (_, number) => b.op('add', this.thread, i32(number * groupSize)));
    const compute = (retreat: Label): void => {
      const runs = places.map((place) => {
        // Past the end, a thread computes the last term again.
        const offset = b.convert(scalarTypeOf(first), b.op('min', place, b.op('sub', count, i32(1))));
        const run = this.fork();
        run.values.set(this.loop.index, b.op('add', first, offset));
        return run;
      });
      new Lockstep(b, this.changes, retreat).write(stage.terms, runs);
      runs.forEach((run, number) => stage.put(run, places[number]));
    };
    togetherOrApart(b, compute, raise);
  }
}

/** Whether the range of a loop is read from memory, for each row. */
function isRagged(statement: Statement, rows: For): statement is For {
  if (statement.kind !== 'for' || !isMachineInteger(statement.index.type)) return false;
  return variesIn(rows)(statement.start) && isRead(statement.start) && exitsOf(statement.body).size === 0;
}

/** What in a round belongs to one row. A check's report may name the row, since terms make no reports. */
function ownToRow(round: Body, loop: For, rows: For, changes: (array: Value) => boolean): Statement[] {
  const [byRow, ofRound, locals] = [variesIn(rows), definedIn(round), localsIn(round, 'declare')];
  const isOfRow = (value: Value): boolean => value !== loop.index && !ofRound.has(value) && byRow(value);
  return flatten(round).filter((statement) => {
    if (statement.kind === 'check') return !round.includes(statement) || isOfRow(statement.condition);
    if ('local' in statement && !locals.has(statement.local)) return true;
    return ('array' in statement && changes(statement.array)) || operandsOf(statement).some(isOfRow);
  });
}

/** Appends the launch with a stream of terms, if it has such rows. */
export function writeRagged(b: Builder, written: Launch, target: Target): boolean {
  const launch = withPositions(b, written, gridLoops(written.body).at(-1)!);
  const rows = gridLoops(launch.body).at(-1)!;
  const loop = rows.body.find((statement) => isRagged(statement, rows));
  if (!loop) return false;
  const changes = changesIn(launch.body);
  const stage = new Stage(loop, changes, (round) => ownToRow(round, loop, rows, changes));
  const groupSize = usualGroupSize(target);
  const room = Math.min(STAGE_BYTES, target.sharedMemory / 2) / (stage.bytes * groupSize);
  const terms = Math.floor(Math.min(TERMS, room, BUDGET / weightOf(stage.terms)));
  const reads = accessesIn(stage.terms).some(({ index }) => dependsOn(index, loop.index));
  if (!reads || stage.bytes === 0 || terms === 0) return false;
  const remark = "computes the terms of a group's uneven rows as one stream, and folds them in order";
  new RaggedWriter(b, launch, loop, stage, groupSize, terms).write(remark, []);
  return true;
}
