// A team of threads for each row, whose size the host chooses. All of them run the row's own code, and the first alone
// has its effects. They share out the rounds of its loops, so that they read neighbouring elements.
import { splitTerms } from '../../analysis/terms.ts';
import type { Builder } from '../../ir/builder.ts';
import type { Access, Body, For, Label, Launch, Local, Reduction, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { i32, int, scalarTypeOf, u32 } from '../../ir/values.ts';
import { carriedBy, definedIn, dependsOn, holdsAny, localsIn } from '../../ir/walk.ts';
import { Lockstep, oneByOne, togetherOrApart } from '../loops/lockstep.ts';
import { variesIn } from '../loops/varying.ts';
import { WideAccesses } from '../loops/wide-accesses.ts';
import { Accumulators, SharedRows } from '../reductions/accumulators.ts';
import type { Target } from '../target.ts';
import { loadCell, newCells, storeCell } from '../threads/cells.ts';
import { isLeader, strideThrough } from '../threads/work-group.ts';
import { KeptTerms } from './kept-terms.ts';
import { RowWriter } from './row-writer.ts';
import type { Stage } from './stage.ts';
import { accumulatorsOf, type TeamLoop, type TeamPlan } from './team-plan.ts';
import {
  chooseShape,
  PADDING,
  type Shape,
  sizeKeepingTeams,
  sizeTeams,
  slotsFor,
  SMALLEST_TEAM,
  type TeamSize,
} from './team-size.ts';

/** Terms are taken so many at a time, which is one load. */
const QUAD = 4;

class TeamWriter extends RowWriter {
  #size!: Value;

  constructor(
    host: Builder,
    launch: Launch,
    readonly loops: readonly TeamLoop[],
    readonly shape: Shape,
    teamBits: Value,
    readonly kept?: KeptTerms,
  ) {
    super(host, launch, shape.groupSize, teamBits, shape.interleaved);
  }

  protected row(body: Body): void {
    const { b } = this;
    this.#size = b.op('shl', i32(1), b.convert('i32', this.teamBits));
    const shared = new SharedRows(b);
    this.kept?.declare(b);
    let next = 0;
    for (const { loop, stage, reductions } of this.loops) {
      const at = body.indexOf(loop);
      this.#between(body.slice(next, at), body.slice(at));
      next = at + 1;
      if (stage) this.#foldInOrder(stage);
      else this.#spread(loop, reductions, shared, next < body.length);
    }
    this.#between(body.slice(next), []);
  }

  #between(code: Body, later: Body): void {
    const ofGrid = accumulatorsOf(this.grid[0].reductions);
    const changed = [...localsIn(code, 'set')];
    const hasEffects = holdsAny(code, 'store', 'atomic');
    if (!hasEffects && !changed.some((local) => ofGrid.has(local)))
      return this.section(code, this.hasRow, later).receive();

    const live = localsIn(later, 'get');
    const variables = changed.filter((local) => live.has(local) && !ofGrid.has(local));
    const section = this.section(code, this.#isLeader(), later);
    this.#tellTeam([...section.results, ...variables.map((local) => this.local(local))]);
    return section.receive();
  }

  #isLeader(): Value {
    return this.b.op('and', this.hasRow, isLeader(this.b, this.lane));
  }

  /** Gives all threads of the team what the first has in these. */
  #tellTeam(locals: readonly Local[]): void {
    const { b, team } = this;
    if (locals.length === 0) return;
    const teams = int(this.groupSize / SMALLEST_TEAM);
    const cells = locals.map((local) => newCells(b, 'shared', scalarTypeOf(local), teams, local.name));
    const tell = (): void => locals.forEach((local, at) => storeCell(b, cells[at], team, b.get(local)));
    b.phase(() => b.if(isLeader(b, this.lane), tell));
    locals.forEach((local, at) => b.set(local, loadCell(b, cells[at], team, scalarTypeOf(local))));
  }

  /**
   * Visits the stretches of a loop that the team takes at a time, each with its first round and how many it has. If the
   * group `meets` in them, all its teams make as many visits.
   */
  #stretches(loop: For, meets: boolean, visit: (first: Value, count: Value) => void): void {
    const { b } = this;
    const [start, end] = this.all([loop.start, loop.end]);
    const length = b.op('sub', b.convert('u32', b.op('max', start, end)), b.convert('u32', start));
    const bits = b.op('add', b.convert('i32', this.teamBits), i32(Math.log2(this.shape.rounds)));
    const most = b.op('shl', u32(1), bits);
    const isEmpty = b.op('eq', length, u32(0));
    const own = b.select(
      isEmpty,
      i32(0),
      b.op('add', b.convert('i32', b.op('shr', b.op('sub', length, u32(1)), bits)), i32(1)),
    );
    const differ = meets && [loop.start, loop.end].some(variesIn(this.grid.at(-1)!));
    b.for(i32(0), differ ? this.#mostInGroup(own) : own, (stretch) => {
      const done = b.op('shl', b.convert('u32', stretch), bits);
      const count = b.convert('i32', b.op('min', b.op('sub', length, b.op('min', done, length)), most));
      visit(b.convert('i32', b.op('add', b.convert('u32', start), done)), count);
    });
  }

  #mostInGroup(count: Value): Value {
    const { b } = this;
    const cell: Access = { array: newCells(b, 'shared', 'i32', int(1), 'most'), element: 'i32', index: i32(0) };
    b.phase(() => b.if(isLeader(b, this.thread), () => b.store(cell, i32(0))));
    b.phase(() => b.if(isLeader(b, this.lane), () => b.atomic('max', cell, count)));
    return b.load(cell);
  }

  /** Computes this thread's share of a stretch, and finishes each round in turn. It takes `run` neighbours at a time. */
  #share(
    { index }: For,
    terms: Body,
    [first, count]: readonly Value[],
    run: number,
    finish: (round: Rewriter, place: Value) => void,
  ): void {
    const { b } = this;
    const { rounds } = this.shape;
    const roundAt = (place: Value, lockstep?: Lockstep): Rewriter => {
      const round = this.fork();
      const value = b.op('add', first, place);
      round.values.set(index, lockstep?.related(value) ?? value);
      return round;
    };
    const placeOf = (number: Value): Value => {
      const turn = b.op('add', this.lane, b.op('mul', this.#size, b.op('shr', number, i32(Math.log2(run)))));
      return b.op('add', b.op('mul', turn, i32(run)), b.op('and', number, i32(run - 1)));
    };
    const together = (retreat: Label): void => {
      const places = Array.from({ length: rounds }, (_, number) => placeOf(i32(number)));
      b.breakIf(b.op('le', count, places.at(-1)!), retreat);
      const lockstep = new Lockstep(b, this.changes, retreat);
      const runs = places.map((place) => roundAt(place, lockstep));
      const write = (): void => {
        lockstep.write(terms, runs);
        runs.forEach((round, number) => finish(round, places[number]));
      };
      if (run === 1) write();
      else this.#widenIfAligned(b.body(write));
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

  #widenIfAligned(code: Body): void {
    const { b } = this;
    const made = definedIn(code);
    const isUniform = (value: Value): boolean => !made.has(value) && !dependsOn(value, this.thread);
    const wide = new WideAccesses(b, code, { isUniform, takesStrides: true });
    const writeNarrow = (): void => new Rewriter(b).inline(code);
    if (wide.units.length === 0) writeNarrow();
    else b.if(wide.isAligned(), () => wide.write(), writeNarrow);
  }

  #spread(loop: For, reductions: readonly Reduction[], shared: SharedRows, goesOn: boolean): void {
    const { b, thread, kept } = this;
    const { terms, fold } = splitTerms(loop.body, this.changes);
    const accumulators = new Accumulators(this, reductions);
    const share = (...stretch: Value[]): void => this.#share(loop, terms, stretch, 1, (round) => round.inline(fold));
    const walk = (): void =>
      kept ? kept.write(this, loop, this.lane, this.#size) : this.#stretches(loop, false, share);
    this.phase(goesOn && holdsAny(loop.body, 'check'), () => b.if(this.hasRow, walk));
    if (reductions.length === 0) return;
    const { groupSize: maxSize, lanes, interleaved } = this.shape;
    const spacing = interleaved ? b.op('shr', i32(maxSize), b.convert('i32', this.teamBits)) : undefined;
    accumulators.foldTeam({ thread, size: this.#size, maxSize, lanes }, shared, spacing);
  }

  #foldInOrder(stage: Stage): void {
    const { b } = this;
    const { loop, terms } = stage;
    const { rounds } = this.shape;
    stage.allocate(b, slotsFor(this.shape));
    const quads = b.op('add', b.op('mul', b.op('shr', this.#size, i32(2)), i32(rounds)), i32(PADDING / QUAD));
    const firstQuad = b.op('mul', this.team, quads);
    const slotOf = (place: Value): Value => b.op('add', b.op('mul', firstQuad, i32(QUAD)), place);
    const run = holdsAny(terms, 'store') ? 1 : Math.min(QUAD, rounds);
    const put = (round: Rewriter, place: Value): void => stage.put(round, slotOf(place));
    this.#stretches(loop, true, (first, count) => {
      this.phase(holdsAny(terms, 'check'), () =>
        b.if(this.hasRow, () => this.#share(loop, terms, [first, count], run, put)),
      );
      const take = (place: Value, slot: Value): void => stage.take(this.fork(), b.op('add', first, place), slot);
      const takeAll = (): void => {
        const whole = b.op('shr', count, i32(2));
        b.for(i32(0), whole, (quad) => {
          const [place, slot] = [quad, b.op('add', firstQuad, quad)].map((each) => b.op('shl', each, i32(2)));
          for (let at = 0; at < QUAD; at++) take(b.op('add', place, i32(at)), b.op('add', slot, i32(at)));
        });
        strideThrough(b, b.op('shl', whole, i32(2)), i32(1), count, (place) => take(place, slotOf(place)));
      };
      b.phase(() => b.if(this.interleaved ? this.#isLeader() : this.hasRow, takeAll));
    });
    // Neighbours fold in step at no cost. Threads of different sub-groups would each take their own time over it.
    if (this.interleaved) this.#tellTeam(carriedBy(loop.body).map((local) => this.local(local)));
  }
}

/** Appends the launch with teams, under the condition that its rows are long. False if the device has no room. */
export function writeTeams(b: Builder, launch: Launch, plan: TeamPlan, target: Target): boolean {
  const { loops } = plan;
  const shape = chooseShape(plan, target);
  if (!shape) return false;
  const areApart = b.allOf(loops.flatMap(({ steps }) => steps).map((step) => b.op('ne', step, int(0))));
  const writeForm = ({ suits, bits }: TeamSize, more: string, otherwise: () => void, kept?: KeptTerms): void =>
    b.if(
      b.op('and', areApart, suits),
      () =>
        new TeamWriter(b, launch, loops, shape, bits, kept).write(
          `shares out the inner loops among a team of threads${more}`,
          loops.map(({ loop }) => loop),
        ),
      otherwise,
    );
  const inStretches = (): void =>
    writeForm(
      sizeTeams(b, launch, loops, shape, target),
      loops.some(({ stage }) => stage) ? ', and folds their terms in order' : '',
      () => void b.add(launch),
    );
  const kept = KeptTerms.plan(launch, plan);
  if (!kept) inStretches();
  else {
    const size = sizeKeepingTeams(b, launch, loops[0].loop, shape.groupSize, kept.rounds);
    writeForm(size, ', which keep the row in registers', inStretches, kept);
  }
  return true;
}
