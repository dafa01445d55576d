// Runs a task whose loops are split among devices, or pass through one in batches. The arrays concerned stay on the host.
import { Member } from '../../api/family.ts';
import type { Obstacle } from '../../compiler/slices.ts';
import { type CompileError, OutOfMemoryError } from '../../errors.ts';
import { ELEMENT_ARRAYS, ELEMENT_BYTES, type Element, type Literal } from '../../ir/types.ts';
import { packPlain } from '../../language/plain-arrays.ts';
import type { RuntimeDevice } from '../../runtime/devices.ts';
import { type Steps, together } from '../../runtime/jobs.ts';
import { formatBytes } from '../../support/sizes.ts';
import { compileError } from '../../source/diagnostics.ts';
import { warn } from '../../support/messages.ts';
import type { Call } from '../declarations.ts';
import { HOST, isShared, type Operand } from '../order.ts';
import { provide, type TaskContext } from '../tasks.ts';
import { type Batch, batchOf, cut, type Reacher, type Streamed, writeApart } from './batches.ts';
import { type Host, type Loop, type Sliced, slicesOfFunction } from './schedule.ts';
import { type LoopRun, Stream } from './stream.ts';

/** The rest of a device's free memory is left for the scratch of launches. */
const WINDOWS_SHARE = 15 / 16;

interface Share {
  readonly device: RuntimeDevice;
  readonly whole: Batch;
}

/** Or else why it has none. */
export function slicedFormFor({ specialization }: Call): Sliced | Obstacle {
  if (!(specialization instanceof Member)) return { reason: 'its code was built ahead of time', position: undefined };
  if (specialization.original.signature.steps.some(({ expect }) => expect.kind === 'image' && expect.schema.isReported))
    return { reason: 'it may throw objects or strings from its heap', position: undefined };
  const plain = specialization.arrayUses.find(({ isPlain, isWritten }) => isPlain && isWritten);
  return plain
    ? { reason: `it writes \`${plain.name}\`, which is not a typed array`, position: undefined }
    : slicesOfFunction(specialization);
}

export function unbatchable({ name }: Call, { reason, position }: Obstacle): CompileError {
  return compileError(`The task '${name}' cannot run in batches, because ${reason}.`, position);
}

const warned = new WeakSet<object>();

export function warnOfUnsplit({ name, launcher, devices }: Call, reason: string): void {
  if (warned.has(launcher)) return;
  warned.add(launcher);
  warn(`The task '${name}' runs on ${devices[0].id} alone, because ${reason}.`);
}

/** All that reach the blocks which any of the chosen ones reach, by block. */
function streamedOf(reachers: readonly Reacher[], isChosen: (reacher: Reacher) => boolean): Streamed[] {
  const blocks = new Set(reachers.filter(isChosen).map(({ operand }) => operand.block));
  return [...blocks].map((block) => reachers.filter(({ operand }) => operand.block === block));
}

class SlicedTask implements Host {
  constructor(
    readonly call: Call,
    readonly batch: number,
    readonly context: TaskContext,
    readonly sources: ReadonlyMap<unknown, unknown>,
  ) {}

  source(array: unknown): unknown {
    return this.sources.get(array);
  }

  *load(array: Operand | ArrayBufferView, element: Element, index: number): Steps<Literal> {
    const cell = new ELEMENT_ARRAYS[element](1);
    const offset = index * ELEMENT_BYTES[element];
    if (ArrayBuffer.isView(array))
      return new (ELEMENT_ARRAYS[element] as typeof Float64Array)(array.buffer as ArrayBuffer, offset, 1)[0];
    yield* this.#holderOf(array);
    yield* array.block.read(cell, array.offset + offset, this.context.caller);
    return cell[0];
  }

  *store(array: Operand, element: Element, index: number, value: Literal): Steps {
    const cell = (ELEMENT_ARRAYS[element] as typeof Float64Array).of(value as number);
    const device = yield* this.#holderOf(array);
    yield* array.block.write(device, array.offset + index * ELEMENT_BYTES[element], cell, this.context.caller);
    array.block.changedOn(device);
  }

  *loop(loop: Loop, leaves: readonly unknown[], count: number): Steps<readonly unknown[]> {
    const starts = leaves.slice(leaves.length - loop.accumulators.length);
    if (!(count > 0)) return starts;
    const { stations, caller, meter, signal } = this.context;
    const arrays = loop.arrays.flatMap((array): Reacher[] =>
      ArrayBuffer.isView(leaves[array.leaf]) ? [] : [{ ...array, operand: leaves[array.leaf] as Operand }],
    );
    const [streamed, shares] = this.#share(loop, leaves, arrays, Math.ceil(count));
    const run: LoopRun = { loop, leaves, streamed, caller, signal };
    const executables = shares.map(
      ({ device }) => meter?.compiling(loop.isLoadedOn(device), () => loop.on(device)) ?? loop.on(device),
    );

    const whole = arrays.filter((array) => !streamed.flat().includes(array));
    for (const { operand } of whole) for (const { device } of shares) yield* provide(operand, device, caller);
    const streams = shares.map((share) => new Stream(run, stations.on(share.device), this.#cut(run, share)));
    for (const [{ operand }] of streamed) yield* provide(operand, HOST, caller);
    for (const array of arrays)
      if (array.isWritten) array.operand.block.changedOn(whole.includes(array) ? shares[0].device : HOST);
    try {
      for (const stream of streams) yield* stream.open();
      const inBackground = !caller.blocks || streams.length > 1;
      const results = yield* together(streams.map((stream, at) => stream.compute(executables[at], inBackground)));
      return results.flat().reduce((total, partial) => loop.fold([...starts, ...total, ...partial]));
    } finally {
      for (const stream of streams) stream.close();
    }
  }

  *#holderOf(operand: Operand): Steps<RuntimeDevice> {
    const device = operand.block.holder ?? HOST;
    yield* provide(operand, device, this.context.caller);
    return device;
  }

  /** The arrays that pass through the devices, and each device's iterations. */
  #share(loop: Loop, leaves: readonly unknown[], arrays: readonly Reacher[], count: number): [Streamed[], Share[]] {
    const { call } = this;
    const isLarge = ({ operand: { storage, block } }: Reacher): boolean =>
      storage !== undefined && block.bytes > this.batch;
    if (new Set(call.devices).size > 1) {
      // What lasts and is only read is better kept whole on each device.
      const streamed = streamedOf(
        arrays,
        (array) => isLarge(array) || array.isWritten || (array.isWindowed && !isShared(array.operand)),
      );
      let listed = 0;
      const shares = [...new Set(call.devices)].flatMap((device): Share[] => {
        const first = Math.floor((count * listed) / call.devices.length);
        listed += call.devices.filter((each) => each === device).length;
        const end = Math.floor((count * listed) / call.devices.length);
        return end > first ? [{ device, whole: batchOf(loop, leaves, streamed, first, end - first) }] : [];
      });
      const wholes = shares.map(({ whole }) => whole);
      const contested = streamed.find((_, at) => !writeApart(wholes, at))?.find(({ isWritten }) => isWritten);
      if (!contested) return [streamed, shares];
      warnOfUnsplit(call, `the devices might write the same part of \`${contested.operand.name}\``);
    }
    const streamed = streamedOf(arrays, isLarge);
    return [streamed, [{ device: call.devices[0], whole: batchOf(loop, leaves, streamed, 0, count) }]];
  }

  #cut({ loop, leaves, streamed }: LoopRun, { device, whole }: Share): Batch[] {
    const most = Math.min(this.batch, device.limits.arrayBytes);
    const room = WINDOWS_SHARE * this.context.stations.on(device).ledger.freeBytes;
    const needOf = ({ cargoes, count }: Batch): number =>
      (count < whole.count ? 2 : 1) * cargoes.reduce((sum, { bytes }) => sum + bytes, 0);
    const fits = (batch: Batch): boolean =>
      batch.cargoes.every(({ bytes }) => bytes <= most) && needOf(batch) <= Math.max(room, 0);
    const batches = cut(whole, (first, count) => batchOf(loop, leaves, streamed, first, count), fits);
    if (Array.isArray(batches)) return batches;

    const at = batches.cargoes.findIndex(({ bytes }) => bytes > most);
    if (at < 0) {
      throw new OutOfMemoryError(
        `One iteration of the task '${this.call.name}' needs ${formatBytes(needOf(batches))} on ${device.id}, where the plan has room for ${formatBytes(Math.max(room, 0))}.`,
      );
    }
    const { operand, isIrregular, position } = streamed[at].find((each) => each.isIrregular) ?? streamed[at][0];
    const [reach, limit] = [batches.cargoes[at].bytes, most].map(formatBytes);
    const cause = isIrregular
      ? `an index of \`${operand.name}\` depends on data, so one iteration may reach`
      : 'one iteration reaches';
    throw unbatchable(this.call, {
      reason: `${cause} across ${reach} of \`${operand.name}\`, and a batch holds ${limit}`,
      position,
    });
  }
}

export function* runSliced(
  call: Call,
  operands: readonly Operand[],
  batch: number,
  context: TaskContext,
): Steps<unknown> {
  const { specialization, arrays, launcher } = call;
  const sliced = slicedFormFor(call);
  if ('reason' in sliced) throw unbatchable(call, sliced);
  const inputs = [...call.inputs];
  operands.forEach((operand, at) => (inputs[arrays[at].slot] = operand));
  for (const { slot } of specialization.arrayUses)
    if (Array.isArray(inputs[slot])) inputs[slot] = packPlain(inputs[slot] as unknown[]);
  const sources = new Map(inputs.map((input, slot) => [input, call.inputs[slot]]));
  for (const station of context.stations.all) station.join();
  const seed = launcher.options.seed ?? Math.floor(Math.random() * 2 ** 53);
  return yield* sliced.run(inputs, call.inputs, seed, new SlicedTask(call, batch, context, sources));
}
