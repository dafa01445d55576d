// What `map` needs to know of a user's function. Lowering it alone shows that, and any error, before it joins a kernel.
import { withLibraryAdvice } from '../algorithms/kernels.ts';
import { familyOf, type Member } from '../api/family.ts';
import { checkOptions } from '../api/options.ts';
import { slope } from '../api/slope.ts';
import type { Body } from '../ir/nodes.ts';
import { isLibraryFunction } from '../ir/operators.ts';
import { isArrayExpected, type Signature, type Step } from '../ir/signature.ts';
import { isFloat } from '../ir/types.ts';
import { flatten } from '../ir/walk.ts';
import { type DeferredArray, TYPED_ARRAY_CLASSES, type TypedArray } from '../language/arrays.ts';
import { parallel } from '../language/ranges.ts';
import type { NumberFunction } from '../language/slopes.ts';
import { isDeferred, resolveInputs } from '../runtime/deferred-arrays.ts';
import type { RuntimeDevice } from '../runtime/devices.ts';
import { type DType, DTYPES } from './dtypes.ts';
import { DEAR } from './ops/operation.ts';

interface Facts {
  /** An identifier that all closures of its text share. */
  readonly name: string;
  readonly cost: number;
  /** Whether it gives the same results at any later time. */
  readonly isTimeless: boolean;
  readonly drawsRandomNumbers: boolean;
}

export interface MappedFunction extends Facts {
  readonly capturedTensors: readonly DeferredArray[];
}

/** `sloped` has a letter for each operand, which is `y` if its slope is needed. */
function map(fn: NumberFunction, sloped: string, out: Float64Array, ...operands: Float64Array[]): void {
  for (const i of parallel(out.length)) {
    const elements = operands.map((operand) => operand[i]);
    out[i] = elements.reduce(
      (sum, _, at) => (sloped[at] === 'y' ? sum + slope(fn, at, ...elements) : sum),
      +fn(...elements),
    );
  }
}

/** `Math`, and the language's classes and numbers. Unlike a program's own globals, these are not enumerable. */
function isStandardGlobal(key: PropertyKey): boolean {
  const { enumerable = true, value } = Object.getOwnPropertyDescriptor(globalThis, key) ?? {};
  return (
    !enumerable && (value === Math || typeof value === 'function' || typeof value === 'number' || key === 'undefined')
  );
}

function isStandard(steps: readonly Step[], { read }: Step): boolean {
  if (read.kind === 'computed') return read.of.every((step) => isStandard(steps, steps[step]));
  if (read.kind !== 'property') return false;
  return steps[read.of].read.kind === 'globals' ? isStandardGlobal(read.key) : isStandard(steps, steps[read.of]);
}

/** Whether the function, which is the first argument, reaches only variables that are never assigned again, and no object's contents. */
function readsOnlyConstants({ steps }: Signature): boolean {
  const reached = new Set<number>();
  return steps.every((step, number) => {
    const { read, expect } = step;
    const isRoot = read.kind === 'globals' || (read.kind === 'argument' && read.index === 0);
    if (!isRoot && !('of' in read && [read.of].flat().some((source) => reached.has(source)))) return true;
    reached.add(number);
    if (isRoot || isStandard(steps, step)) return true;
    if (read.kind === 'property' || expect.kind === 'object' || isArrayExpected(expect)) return false;
    if (read.kind !== 'capture') return true;
    const closure = steps[read.of].expect;
    // A stable variable may not have had its one assignment yet.
    const isUnassigned = expect.kind === 'identical' && expect.value === undefined;
    return closure.kind === 'closure' && closure.code.binding(read.name).stable && !isUnassigned;
  });
}

/** A loop is taken to be too dear to run twice. */
const LOOP_COST = 100;

function costOf(body: Body): number {
  return flatten(body).reduce((sum, statement) => {
    if (statement.kind === 'loop' || (statement.kind === 'for' && statement.order === 'serial')) return sum + LOOP_COST;
    if (statement.kind !== 'operation' || !isFloat(statement.type)) return sum;
    return sum + (isLibraryFunction(statement.operator) ? DEAR : 1);
  }, 0);
}

const OPTIONS = { f32: checkOptions({ precision: 'f32' }), f64: checkOptions({ precision: 'f64' }) };
const names = new WeakMap<object, string>();
const known = new WeakMap<Member, Facts & { readonly accepting: Set<RuntimeDevice> }>();
let lastName = 0;

function factsOf(member: Member): Facts {
  const { family, original, drawsRandomNumbers } = member;
  if (!names.has(family)) names.set(family, `mapped${++lastName}`);
  return {
    name: names.get(family)!,
    cost: costOf(original.program.body),
    isTimeless: !drawsRandomNumbers && readsOnlyConstants(original.signature),
    drawsRandomNumbers,
  };
}

const sampleOf = (dtype: DType): TypedArray => new TYPED_ARRAY_CLASSES[DTYPES[dtype].array](0);

/** Throws a CompileError unless kernels can compute the function, and the slopes that are needed. */
export function examine(
  fn: NumberFunction,
  precision: 'f32' | 'f64',
  device: RuntimeDevice,
  operands: readonly { readonly dtype: DType; readonly needsSlope: boolean }[],
): MappedFunction {
  const sloped = operands.map(({ needsSlope }) => (needsSlope ? 'y' : 'n')).join('');
  const args = [fn, sloped, sampleOf(precision), ...operands.map(({ dtype }) => sampleOf(dtype))];
  const member = familyOf(fn, OPTIONS[precision], `map ${sloped}`).bind(map, undefined, args);
  const capturedTensors = member.inputs.filter(isDeferred);
  try {
    // They must not be computed in the middle of the plan that uses them.
    resolveInputs(member);
  } finally {
    member.forgetInputs();
  }
  if (!known.has(member)) known.set(member, { ...factsOf(member), accepting: new Set() });
  const { accepting, ...facts } = known.get(member)!;
  // The passes refuse some things too. A function that is not timeless meets them at once in any case.
  if (facts.isTimeless && device.implementation && !accepting.has(device)) {
    try {
      member.schedule(device.implementation, device);
    } catch (error) {
      throw withLibraryAdvice(error);
    }
    accepting.add(device);
  }
  return { ...facts, capturedTensors };
}
