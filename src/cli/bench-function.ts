// `derecho bench MODULE`: the user's function on each device, beside plain JavaScript.
import type { FunctionLauncher } from '../api/function-launcher.ts';
import { kernel, launcherOf } from '../api/kernel.ts';
import { toDevice } from '../api/to-device.ts';
import { CompileError, MissingFeatureError } from '../errors.ts';
import { LOOP_ADVICE } from '../language/ranges.ts';
import type { Device } from '../runtime/devices.ts';
import { compare, DEFAULT_TOLERANCES, describeWrong, type Tolerance } from './compare.ts';
import { contenders, nameOf, orFault } from './contenders.ts';
import { blame, CommandError, failCheck } from './exit.ts';
import { duration, figure, printJson, printTable } from './output.ts';
import { type Progress, withProgress } from './progress.ts';
import { LONG_MS, medianMilliseconds, milliseconds } from './timing.ts';
import { type CallRequest, isTypedArray, loadCalls, type PlainFunction, type UserCall } from './user-call.ts';
import { divertingOutput } from './user-module.ts';

interface BenchRequest extends CallRequest {
  readonly device?: readonly string[];
  readonly tolerance?: number;
  readonly json?: boolean;
}

interface Row {
  readonly device: string;
  readonly name: string;
  /** With compiling. */
  readonly firstMs?: number;
  readonly callMs?: number;
  /** With its typed arrays on the device already. */
  readonly residentMs?: number | undefined;
  readonly speedUp?: number;
  readonly verdict: string;
  readonly fault?: string;
}

interface Report {
  readonly call: string;
  /** It has no parallel loop. */
  readonly isSerial: boolean;
  readonly plainMs: number;
  readonly devices: readonly Row[];
}

/** What a call leaves behind. */
interface Outcome {
  readonly result: unknown;
  readonly arguments: unknown[];
}

/** How results are judged, or why they cannot be. */
type Standard = { readonly expected: Outcome; readonly tolerance: Tolerance } | string;

function callOnce(fn: PlainFunction, args: unknown[]): { outcome: Outcome; ms: number } {
  let result: unknown;
  const ms = milliseconds(() => (result = fn(...args)));
  return { outcome: { result, arguments: args }, ms };
}

/** Every call starts from the same values, in the same arrays, as a program that reuses its memory would. */
function timeCalls(fn: PlainFunction, call: UserCall): number {
  const args = call.makeArguments();
  const reset = (value: unknown, position: number): void => {
    const kept = args[position];
    if (isTypedArray(kept)) kept.set(value as never);
    else args[position] = value;
  };
  return medianMilliseconds(
    () => fn(...args),
    () => call.makeArguments().forEach(reset),
  );
}

function timeResidentCalls(run: PlainFunction, call: UserCall, device: Device): number | undefined {
  const hosts = call.makeArguments();
  const buffers = hosts.filter(isTypedArray).map(({ buffer }) => buffer);
  // Copies on the device would not overlap as these do.
  if (device.backend === 'cpu' || buffers.length === 0 || new Set(buffers).size < buffers.length) return undefined;
  const residents = hosts.map((value) => (isTypedArray(value) ? toDevice(value, device) : undefined));
  let args: unknown[] = [];
  const prepare = (): void => {
    args = call.makeArguments().map((value, at) => (residents[at]?.write(value as never), residents[at] ?? value));
    device.wait();
  };
  const work = (): void => {
    run(...args);
    device.wait();
  };
  try {
    prepare();
    work();
    return medianMilliseconds(work, prepare);
  } catch (error) {
    // A device array has no `buffer`.
    if (error instanceof CompileError) return undefined;
    throw error;
  } finally {
    for (const resident of residents) resident?.dispose();
  }
}

function judge(outcome: Outcome, standard: Standard): { verdict: string; fault?: string } {
  if (typeof standard === 'string') return { verdict: `not compared: ${standard}` };
  const comparison = compare(outcome, standard.expected, standard.tolerance);
  if (comparison.wrong > 0) return { verdict: 'DIFFERS', fault: describeWrong(comparison) };
  const { largestDifference } = comparison;
  return { verdict: largestDifference === 0 ? 'identical' : `within ${largestDifference.toExponential(0)}` };
}

function measure(call: UserCall, device: Device, standard: Standard, plainMs: number): Omit<Row, 'device' | 'name'> {
  const run = kernel(call.fn, { ...call.options, device });
  try {
    const { outcome, ms: firstMs } = callOnce(run, call.makeArguments());
    const callMs = timeCalls(run, call);
    const residentMs = timeResidentCalls(run, call, device);
    return { firstMs, callMs, residentMs, speedUp: plainMs / callMs, ...judge(outcome, standard) };
  } catch (error) {
    if (error instanceof MissingFeatureError) return { verdict: `skipped: ${error.message.split('\n')[0]}` };
    throw error;
  }
}

/** A function that no device can compile is refused once, before any waiting. */
function lower({ fn, options, makeArguments }: UserCall): {
  isRandom: boolean;
  isSerial: boolean;
  precision: 'f32' | 'f64';
} {
  const member = (launcherOf(kernel(fn, options)) as FunctionLauncher).bind(undefined, makeArguments());
  member.forgetInputs();
  return {
    isRandom: member.drawsRandomNumbers,
    isSerial: !member.hasParallelLoop,
    precision: member.original.program.precision,
  };
}

function bench(call: UserCall, devices: readonly Device[], limit: number | undefined, progress: Progress): Report {
  progress.show('plain JavaScript');
  const { isRandom, isSerial, precision } = blame(`Compiling ${call.title}`, () => lower(call));
  const { outcome: expected, ms } = blame(call.title, () => callOnce(call.fn, call.makeArguments()));
  const plainMs = ms > LONG_MS ? ms : blame(call.title, () => timeCalls(call.fn, call));
  progress.advance();

  const tolerance = limit === undefined ? DEFAULT_TOLERANCES[precision] : { floats: limit, integers: limit };
  const untouched: Outcome = { result: undefined, arguments: call.makeArguments() };
  let standard: Standard = { expected, tolerance };
  if (isRandom) standard = 'it draws random numbers';
  else if (compare(untouched, expected, { floats: 0, integers: 0 }).wrong === 0)
    standard = 'it returns nothing and changes no argument';

  const rows = devices.map((device): Row => {
    progress.show(device.id);
    const figures = orFault(() => measure(call, device, standard, plainMs));
    progress.advance();
    return { device: device.id, name: nameOf(device), verdict: 'FAILED', ...figures };
  });
  return { call: call.title, isSerial, plainMs, devices: rows };
}

const time = (ms: number | undefined): string => (ms === undefined ? '' : duration(ms));

function print({ call, isSerial, plainMs, devices }: Report): void {
  console.log(`${call}\n`);
  printTable([
    ['Device', 'First call', 'Call', 'Speed-up', 'No copies', 'Result'],
    ['JavaScript', '', duration(plainMs), '1×', '', ''],
    ...devices.map(({ device, firstMs, callMs, speedUp, residentMs, verdict }) => [
      device,
      time(firstMs),
      time(callMs),
      speedUp === undefined ? '' : figure(speedUp, '×'),
      time(residentMs),
      verdict,
    ]),
  ]);
  if (isSerial) console.log(`It has no parallel loop, so each device uses one thread. ${LOOP_ADVICE}`);
  console.log();
}

async function benchAll(request: BenchRequest): Promise<{ devices: Device[]; reports: Report[] }> {
  const calls = await loadCalls(request);
  const guessed = calls.find((call) => call.guessesInteger);
  if (guessed) {
    throw new CommandError(
      `An integer may decide how much work there is, so give \`${guessed.name}\` its arguments with their values, as in 'f32[1000]' 1000.`,
    );
  }
  const devices = contenders(request.device);
  const reports = await withProgress(calls.length * (devices.length + 1), (progress) =>
    calls.map((call) => bench(call, devices, request.tolerance, progress)),
  );
  return { devices, reports };
}

export async function benchFunction(request: BenchRequest): Promise<void> {
  const { devices, reports } = await divertingOutput(() => benchAll(request));
  if (request.json) printJson(reports);
  else {
    reports.forEach(print);
    console.log('A call includes its copies. "No copies" has the typed arrays on the device already.');
    for (const device of devices) console.log(`${device.id} is ${nameOf(device)}.`);
  }
  const failed = reports.flatMap((report) => report.devices).filter(({ fault }) => fault !== undefined);
  for (const [fault, rows] of groupByFault(failed)) failCheck(`On ${rows.join(', ')}: ${fault}`);
  if (failed.some(({ verdict }) => verdict === 'DIFFERS'))
    console.error('`--device check` looks for races, and `--tolerance` allows for rounding.');
}

function groupByFault(rows: readonly Row[]): Map<string, string[]> {
  const groups = new Map<string, string[]>();
  for (const { fault, device } of rows) groups.set(fault!, [...(groups.get(fault!) ?? []), device]);
  return groups;
}
