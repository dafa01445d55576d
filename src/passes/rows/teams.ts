// A team of threads for each row, whose size the host chooses. All of them run the row's own code, and the first alone
// has its effects. They share out the rounds of its loops, so that they read neighbouring elements.
import { splitTerms } from '../../analysis/terms.ts';
import type { Builder } from '../../ir/builder.ts';
import type { Body, For, Label, Launch, Local, Value } from '../../ir/nodes.ts';
import type { Rewriter } from '../../ir/rewriter.ts';
import { hostInteger, int, scalarTypeOf } from '../../ir/values.ts';
import { contains, localsIn } from '../../ir/walk.ts';
import { Accumulators, Scratch } from '../accumulators.ts';
import { loadCell, newCells, storeCell } from '../cells.ts';
import { powerOfTwo, usualGroupSize } from '../distribution.ts';
import { BUDGET, Lockstep, oneByOne, togetherOrApart, weightOf } from '../lockstep.ts';
import { gridLoops } from '../nests.ts';
import type { Target } from '../pass.ts';
import { isLeader, strideThrough } from '../work-group.ts';
import { i32, mayFail, RowWriter, THREADS_PER_UNIT } from './row-writer.ts';
import type { Stage } from './stage.ts';
import { accumulatorsOf, SHORTEST_ROW, type TeamLoop } from './team-plan.ts';

/** So many threads read one sector of memory. */
const SMALLEST_TEAM = 8;
/** How many rounds a thread takes at a time. */
const ROUNDS = 16;
const STAGE_BYTES = 24 * 1024;
/** Keeps the terms of neighbouring teams in different banks. */
const PADDING = 8;
/** Terms are taken so many at a time, which is one load. */
const QUAD = 4;
const LONGEST_ROW = 2 ** 31 - 1;

interface Shape {
  readonly groupSize: number;
  readonly rounds: number;
  readonly lanes: number;
}

const slotsFor = ({ groupSize, rounds }: Shape): number => groupSize * rounds + (groupSize / SMALLEST_TEAM) * PADDING;

function lengthOf(b: Builder, { start, end }: For): Value {
  return b.op('max', b.op('sub', hostInteger(end)!, hostInteger(start)!), int(0));
}

class TeamWriter extends RowWriter {
  #size!: Value;
  #team!: Value;
  #lane!: Value;

  constructor(
    host: Builder,
    launch: Launch,
    readonly loops: readonly TeamLoop[],
    readonly lengths: readonly Value[],
    readonly shape: Shape,
    teamBits: Value,
  ) {
    super(host, launch, shape.groupSize, teamBits);
  }

  protected row(body: Body): void {
    const { b, thread } = this;
    const bits = b.convert('i32', this.teamBits);
    this.#size = b.op('shl', i32(1), bits);
    this.#team = b.op('shr', thread, bits);
    this.#lane = b.op('and', thread, b.op('sub', this.#size, i32(1)));
    const scratch = new Scratch(b);
    let next = 0;
    this.loops.forEach(({ loop, stage, reductions }, number) => {
      const at = body.indexOf(loop);
      this.#between(body.slice(next, at), body.slice(at));
      next = at + 1;
      const length = b.convert('i32', this.lengths[number]);
      if (stage) return this.#foldInOrder(stage, length);
      const own = reductions.map(({ operator, accumulator }) => ({
        operator,
        accumulator: accumulator.map((local) => this.local(local)),
      }));
      const accumulators = new Accumulators(b, own);
      this.#spread(loop, length, next < body.length);
      if (own.length > 0)
        accumulators.foldTeam({ thread, size: this.#size, maxSize: this.groupSize, lanes: this.shape.lanes }, scratch);
    });
    this.#between(body.slice(next), []);
  }

  #between(code: Body, later: Body): void {
    const { b } = this;
    const ofGrid = accumulatorsOf(this.grid[0].reductions);
    const changed = [...localsIn(code, 'set')];
    const hasEffects = contains(code, ({ kind }) => kind === 'store' || kind === 'atomic');
    if (!hasEffects && !changed.some((local) => ofGrid.has(local))) return this.section(code, this.hasRow, later)();

    const live = localsIn(later, 'get');
    const told = new Map<Local, Value>();
    const start = b.current;
    const tell = (results: readonly Local[]): void => {
      const variables = changed.filter((local) => live.has(local) && !ofGrid.has(local));
      for (const local of [...results, ...variables.map((each) => this.local(each))]) {
        const teams = int(this.groupSize / SMALLEST_TEAM);
        told.set(
          local,
          b.within(start, () => newCells(b, 'shared', scalarTypeOf(local), teams, local.name)),
        );
        storeCell(b, told.get(local)!, this.#team, b.get(local));
      }
    };
    const receive = this.section(code, b.op('and', this.hasRow, isLeader(b, this.#lane)), later, tell);
    for (const [local, cells] of told) b.set(local, loadCell(b, cells, this.#team, scalarTypeOf(local)));
    return receive();
  }

  /** Visits the stretches of a loop that the team takes at a time, each with its first round and how many it has. */
  #stretches(length: Value, visit: (first: Value, count: Value) => void): void {
    const { b } = this;
    const most = b.op('mul', this.#size, i32(this.shape.rounds));
    strideThrough(b, i32(0), most, length, (first) => visit(first, b.op('min', most, b.op('sub', length, first))));
  }

  /** Computes this thread's share of a stretch, and finishes each round in turn. It takes `run` neighbours at a time. */
  #share(
    { index, start }: For,
    terms: Body,
    [first, count]: readonly Value[],
    run: number,
    finish: (round: Rewriter, place: Value) => void,
  ): void {
    const { b } = this;
    const { rounds } = this.shape;
    const roundAt = (place: Value, lockstep?: Lockstep): Rewriter => {
      const round = this.fork();
      const value = b.op('add', b.op('add', this.value(start), first), place);
      round.values.set(index, lockstep?.related(value) ?? value);
      return round;
    };
    const placeOf = (number: Value): Value => {
      const turn = b.op('add', this.#lane, b.op('mul', this.#size, b.op('shr', number, i32(Math.log2(run)))));
      return b.op('add', b.op('mul', turn, i32(run)), b.op('and', number, i32(run - 1)));
    };
    const together = (retreat: Label): void => {
      const places = Array.from({ length: rounds }, (_, number) => placeOf(i32(number)));
      b.breakIf(b.op('le', count, places.at(-1)!), retreat);
      const lockstep = new Lockstep(b, this.changes, retreat);
      const runs = places.map((place) => roundAt(place, lockstep));
      lockstep.write(terms, runs);
      runs.forEach((round, number) => finish(round, places[number]));
    };
    togetherOrApart(b, together, () =>
      oneByOne(b, rounds, (number, done) => {
        const place = placeOf(number);
        b.breakIf(b.op('le', count, place), done);
        const round = roundAt(place);
        round.inline(terms);
        finish(round, place);
      }),
    );
  }

  #spread(loop: For, length: Value, goesOn: boolean): void {
    const { terms, fold } = splitTerms(loop.body, this.changes);
    const share = (...stretch: Value[]): void => this.#share(loop, terms, stretch, 1, (round) => round.inline(fold));
    this.phase(goesOn && mayFail(loop.body), () => this.b.if(this.hasRow, () => this.#stretches(length, share)));
  }

  #foldInOrder(stage: Stage, length: Value): void {
    const { b } = this;
    const { loop, terms } = stage;
    const { rounds } = this.shape;
    stage.allocate(b, slotsFor(this.shape));
    const quads = b.op('add', b.op('mul', b.op('shr', this.#size, i32(2)), i32(rounds)), i32(PADDING / QUAD));
    const firstQuad = b.op('mul', this.#team, quads);
    const slotOf = (place: Value): Value => b.op('add', b.op('mul', firstQuad, i32(QUAD)), place);
    const run = contains(terms, ({ kind }) => kind === 'store') ? 1 : Math.min(QUAD, rounds);
    const put = (round: Rewriter, place: Value): void => stage.put(round, slotOf(place));
    this.#stretches(length, (first, count) => {
      this.phase(mayFail(terms), () => b.if(this.hasRow, () => this.#share(loop, terms, [first, count], run, put)));
      const take = (place: Value, slot: Value): void =>
        stage.take(this.fork(), b.op('add', b.op('add', this.value(loop.start), first), place), slot);
      const takeAll = (): void => {
        const whole = b.op('shr', count, i32(2));
        b.for(i32(0), whole, (quad) => {
          const [place, slot] = [quad, b.op('add', firstQuad, quad)].map((each) => b.op('shl', each, i32(2)));
          for (let at = 0; at < QUAD; at++) take(b.op('add', place, i32(at)), b.op('add', slot, i32(at)));
        });
        strideThrough(b, b.op('shl', whole, i32(2)), i32(1), count, (place) => take(place, slotOf(place)));
      };
      b.phase(() => b.if(this.hasRow, takeAll));
    });
  }
}

function chooseShape(loops: readonly TeamLoop[], target: Target): Shape | undefined {
  const bytes = loops.reduce((sum, { stage }) => sum + (stage?.bytes ?? 0), 0);
  const weight = Math.max(...loops.map(({ loop }) => weightOf(loop.body)));
  // Small groups that fold in order take turns at memory. In large ones, few rows are under way, so each is still in
  // the cache when it is read again.
  const scale = loops.some(({ stage }) => stage) ? 1 / 4 : loops.length > 1 ? 2 : 1;
  const wanted = Math.max(usualGroupSize(target) * scale, target.subgroupSize, SMALLEST_TEAM);
  const groupSize = Math.min(wanted, 2 ** Math.floor(Math.log2(target.groupSize)));
  const lanes = target.subgroupSize <= groupSize ? target.subgroupSize : 1;
  if (groupSize < SMALLEST_TEAM) return undefined;
  for (let rounds = ROUNDS; rounds >= 1; rounds /= 2) {
    const shape = { groupSize, rounds, lanes };
    const fits = slotsFor(shape) * bytes <= Math.min(STAGE_BYTES, target.sharedMemory / 2);
    if (fits && (rounds === 1 || rounds * weight <= BUDGET)) return shape;
  }
  return undefined;
}

/** Appends the launch with teams, under the condition that its rows are long. False if the device has no room. */
export function writeTeams(b: Builder, launch: Launch, loops: readonly TeamLoop[], target: Target): boolean {
  const shape = chooseShape(loops, target);
  if (!shape) return false;
  const lengths = loops.map(({ loop }) => lengthOf(b, loop));
  const longest = lengths.reduce((most, length) => b.op('max', most, length));
  const extents = launch.extents.slice(0, gridLoops(launch.body).length).map((each) => b.op('max', each, int(1)));
  const rows = extents.reduce((product, extent) => b.op('mul', product, extent));
  const isOrdered = loops.some(({ stage }) => stage);
  // Each thread of a team repeats a fold in order, so such a team is only as large as it takes to fill the device.
  const filling = b.op(
    'max',
    b.op('divFloor', int(THREADS_PER_UNIT * target.computeUnits), rows),
    b.op('divFloor', int(shape.groupSize), extents.at(-1)!),
  );
  const busy = b.op('divFloor', longest, int(shape.rounds));
  const most = b.op('max', isOrdered ? b.op('min', busy, filling) : busy, int(SMALLEST_TEAM));
  const size = powerOfTwo(b, b.op('add', b.op('divFloor', most, int(2)), int(1)), int(shape.groupSize));
  const bits = b.op('sub', int(31), b.convert('int', b.op('clz', b.convert('u32', size))));

  const suits = b.op('and', b.op('le', int(SHORTEST_ROW), longest), b.op('le', longest, int(LONGEST_ROW)));
  const remark = `shares out the inner loops among a team of threads${isOrdered ? ', and folds their terms in order' : ''}`;
  b.if(
    suits,
    () =>
      new TeamWriter(b, launch, loops, lengths, shape, bits).write(
        remark,
        loops.map(({ loop }) => loop),
      ),
    () => void b.add(launch),
  );
  return true;
}
