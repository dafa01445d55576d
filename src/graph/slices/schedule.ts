// The host's side of a sliced program as JavaScript: a generator that calls out for each loop and each element.
import { compiler } from '../../api/compiler.ts';
import type { Member } from '../../api/family.ts';
import { type Obstacle, type SlicedLoop, type SlicedProgram, sliceProgram } from '../../compiler/slices.ts';
import type { Body, Input, Statement } from '../../ir/nodes.ts';
import { ELEMENT_ARRAYS, type Element, type Literal } from '../../ir/types.ts';
import { freeValues } from '../../ir/walk.ts';
import { buildFor } from '../../runtime/build.ts';
import type { RuntimeDevice } from '../../runtime/devices.ts';
import { Executable } from '../../runtime/executable.ts';
import { HostCode } from '../../runtime/host-code.ts';
import type { Steps } from '../../runtime/jobs.ts';

/** To the schedule, an array is whatever stands for it among the inputs. */
export interface Host {
  load(array: unknown, element: Element, index: number): Steps<Literal>;
  store(array: unknown, element: Element, index: number, value: Literal): Steps;
  /** Gives the loop's accumulators. */
  loop(loop: Loop, leaves: readonly unknown[], count: number): Steps<readonly unknown[]>;
  /** What the caller sees of an array that is returned. */
  source(array: unknown): unknown;
}

type Schedule = (inputs: readonly unknown[], given: readonly unknown[], seed: number, host: Host) => Steps<unknown>;

class ScheduleWriter extends HostCode {
  constructor(readonly loops: ReadonlyMap<Statement, Loop>) {
    super();
  }

  write<F>(body: Body, header: string): F {
    for (const input of freeValues(body) as Input[]) this.define(input, `inputs[${input.slot}]`);
    this.body(body);
    return this.code.build(header);
  }

  protected override statement(statement: Statement): void {
    const { code } = this;
    const loop = this.loops.get(statement);
    if (loop && statement.kind === 'for') {
      const leaves = loop.leaves.map((leaf) => ('kind' in leaf ? this.value(leaf) : this.local(leaf)));
      const totals = loop.accumulators.map((local) => this.local(local));
      return code.line(
        `[${totals.join()}] = yield* host.loop(${code.constant(loop)}, [${leaves.join()}], ${this.value(statement.end)});`,
      );
    }
    switch (statement.kind) {
      case 'load':
      case 'store': {
        const place = `${this.value(statement.array)}, '${statement.element}', ${this.value(statement.index)}`;
        if (statement.kind === 'load') return this.define(statement, `yield* host.load(${place})`);
        return code.line(`yield* host.store(${place}, ${this.value(statement.value)});`);
      }
      case 'allocate': {
        const table = (ELEMENT_ARRAYS[statement.element] as typeof Float64Array).from(statement.contents as number[]);
        return this.define(statement, code.constant(table));
      }
      case 'ask':
        return this.define(statement, 'seed');
      case 'return': {
        const operands = statement.operands.map((each) =>
          each.type === 'array' ? `host.source(${this.value(each)})` : this.value(each),
        );
        return code.line(`return ${code.constant(statement.build)}([${operands.join()}], given);`);
      }
      default:
        return super.statement(statement);
    }
  }
}

function hostFunction<Result>(body: Body): (inputs: readonly unknown[]) => Result {
  return new ScheduleWriter(new Map()).write(body, 'function (inputs, given)');
}

export class Loop {
  readonly leaves: SlicedLoop['leaves'];
  readonly accumulators: SlicedLoop['accumulators'];
  readonly arrays: SlicedLoop['arrays'];
  readonly reach: (inputs: readonly unknown[]) => number[];
  readonly fold: (inputs: readonly unknown[]) => unknown[];
  readonly #piece: SlicedLoop['piece'];
  readonly #executables = new Map<RuntimeDevice, Executable>();

  constructor(
    sliced: SlicedLoop,
    readonly member: Member,
  ) {
    ({ leaves: this.leaves, accumulators: this.accumulators, arrays: this.arrays, piece: this.#piece } = sliced);
    this.reach = hostFunction(sliced.reach);
    this.fold = hostFunction(sliced.fold);
  }

  isLoadedOn(device: RuntimeDevice): boolean {
    return this.#executables.has(device);
  }

  on(device: RuntimeDevice): Executable {
    if (!this.#executables.has(device)) {
      const { options } = this.member.family;
      const target = device.implementation!.target(device.found);
      const schedule = (): SlicedLoop['piece'] => compiler.schedulePiece(this.#piece, target, options);
      const build = buildFor({ lowered: this.#piece, device, options, schedule }, undefined);
      this.#executables.set(device, new Executable(build, { steps: [], inputCount: 0 }, device.queue!));
    }
    return this.#executables.get(device)!;
  }
}

export interface Sliced {
  readonly loops: readonly Loop[];
  readonly run: Schedule;
}

function load({ body, loops }: SlicedProgram, member: Member): Sliced {
  const loaded = new Map([...loops].map(([statement, loop]) => [statement, new Loop(loop, member)]));
  return {
    loops: [...loaded.values()],
    run: new ScheduleWriter(loaded).write(body, 'function* (inputs, given, seed, host)'),
  };
}

const known = new WeakMap<Member, Sliced | Obstacle>();

export function slicesOfFunction(member: Member): Sliced | Obstacle {
  if (!known.has(member)) {
    const sliced = sliceProgram(member.original.program);
    known.set(member, 'reason' in sliced ? sliced : load(sliced, member));
  }
  return known.get(member)!;
}
