// Runs one task whole, on one device.
import type { Setting } from '../runtime/call-memory.ts';
import type { Caller } from '../runtime/commands.ts';
import { Resident } from '../runtime/device-array.ts';
import type { RuntimeDevice } from '../runtime/devices.ts';
import { copyOnHost, hostBuffer } from '../runtime/host-arrays.ts';
import type { Steps } from '../runtime/jobs.ts';
import type { Meter } from '../runtime/profiler.ts';
import type { Fill, Region } from '../runtime/span.ts';
import type { Footprint } from './backlog.ts';
import type { Call } from './declarations.ts';
import type { Operand } from './order.ts';
import type { Stations } from './station.ts';

export interface TaskContext {
  readonly stations: Stations;
  /** Its commands are not held back. */
  readonly caller: Caller;
  readonly meter: Meter | undefined;
  readonly signal: AbortSignal | undefined;
}

/** Gives the device an operand's elements. */
export function provide({ array, storage, block }: Operand, device: RuntimeDevice, caller: Caller): Steps {
  if (array instanceof Resident) array.requireAlive();
  return storage ? storage.provide(device, caller) : block.bring(device, caller);
}

/** Whether it needs no copy first. */
export function isAtHand({ storage, block }: Operand, device: RuntimeDevice): boolean {
  return block.isCurrentOn(device) || (block.isBlank && storage?.role === 'temporary');
}

class OperandRegion implements Region {
  readonly address: number;
  readonly byteLength: number;

  constructor(
    readonly operand: Operand,
    readonly device: RuntimeDevice,
  ) {
    this.address = operand.block.memoryOn(device).address + operand.offset;
    this.byteLength = operand.bytes;
  }

  claim(overwrites: number): Fill | undefined {
    const { storage, block, bytes } = this.operand;
    return storage?.claim(this.device, Math.min(overwrites, bytes) >= block.bytes);
  }
}

/** A blank block is filled whole. */
function footprintOf({ block, offset, bytes, isWritten }: Operand, device: RuntimeDevice): Footprint {
  const { address, allocation = address } = block.memoryOn(device);
  return block.isBlank
    ? { allocation, start: address, end: address + block.bytes, isWritten: true }
    : { allocation, start: address + offset, end: address + offset + bytes, isWritten };
}

/** The function knows its arrays only by the host's memory, so that holds the device's elements meanwhile. */
function* runAsJavaScript(
  { launcher, args, devices: [device] }: Call,
  operands: readonly Operand[],
  { stations, caller, meter }: TaskContext,
): Steps<unknown> {
  stations.flush();
  for (const operand of operands) yield* provide(operand, device, caller);
  // A device array shows its elements only while it is here, and later calls may have been promised it.
  const promised = operands.flatMap(({ block, storage }) => (storage ? [] : [[block, block.device!] as const]));
  for (const [block] of promised) block.follow(device);
  const borrowed = [
    ...new Set(operands.flatMap(({ storage }) => (storage && !storage.isInPlaceOn(device) ? storage : []))),
  ];
  const originals = borrowed.map(({ host, block }) => {
    const original = new DataView(hostBuffer(block.bytes));
    copyOnHost(original, host);
    return original;
  });
  for (const { host, block } of borrowed) copyOnHost(host, block.hostView(device));
  try {
    return launcher.runPlainly(undefined, args, device, meter);
  } finally {
    borrowed.forEach(({ host, block }, at) => {
      copyOnHost(block.hostView(device), host);
      copyOnHost(host, originals[at]);
    });
    for (const { block, isWritten } of operands) if (isWritten) block.changedOn(device);
    for (const [block, next] of promised) block.follow(next);
  }
}

export function* runWhole(call: Call, operands: readonly Operand[], context: TaskContext): Steps<unknown> {
  const { specialization, inputs, arrays, launcher } = call;
  const [device] = call.devices;
  if (!device.implementation) return yield* runAsJavaScript(call, operands, context);
  const { stations, caller, meter } = context;
  const executable =
    meter?.compiling(specialization.isLoadedOn(device), () => specialization.on(device)) ?? specialization.on(device);
  for (const operand of operands) {
    if (operand.block.isCurrentOn(device) || (operand.block.isBlank && operand.storage)) continue;
    stations.flush();
    yield* provide(operand, device, caller);
  }

  const regions: Region[] = [];
  operands.forEach((operand, at) => (regions[arrays[at].slot] = new OperandRegion(operand, device)));
  const direct = caller.commandsFor(device);
  const commands =
    stations.on(device).backlog?.begin(
      direct,
      operands.map((each) => footprintOf(each, device)),
    ) ?? direct;
  const setting: Setting = { commands, regions };
  try {
    const { seed } = launcher.options;
    const value = caller.blocks
      ? executable.run(inputs, seed, setting)
      : yield* executable.steps(inputs, seed, setting);
    // A temporary that no launch has needed this time is cleared all the same, so that a replay finds it alike.
    for (const { storage } of operands) {
      const fill = storage?.role === 'temporary' && storage.claim(device, false);
      if (fill) commands.clear(fill.address, fill.bytes);
    }
    return value;
  } finally {
    for (const { block, isWritten } of operands) if (isWritten && block.isCurrentOn(device)) block.changedOn(device);
  }
}
