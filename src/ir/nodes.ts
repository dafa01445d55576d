// The IR: one structured tree for the host schedule and the device code in it.
//
// A value is immutable, and visible from its definition to the end of the block that holds it.
// What changes lives in a local or an array. Control leaves a construct only by `break` or a failed `check`.
import type { Position } from '../source/position.ts';
import type { Operator } from './operators.ts';
import type { Maker } from './recipes.ts';
import type { Element, Literal, Precision, ScalarType, Space, Type } from './types.ts';

interface Node {
  readonly position: Position | undefined;
}

interface Definition extends Node {
  /** Greater than the id of everything that the value is computed from. */
  readonly id: number;
  readonly type: Type;
  /** Makes it a vector of so many values of its type; see `lanes.ts`. */
  readonly lanes?: number;
}

export interface Constant {
  readonly kind: 'constant';
  readonly type: ScalarType;
  readonly value: Literal;
}

/** Comes from outside, and is visible everywhere: an argument or capture of a program, or a parameter of a kernel. */
export interface Input {
  readonly kind: 'input';
  readonly id: number;
  readonly type: Type;
  readonly slot: number;
  readonly name: string;
  /** What guards guarantee of an `int` or a `big`. */
  readonly bounds: readonly [min: number, max: number] | readonly [min: bigint, max: bigint] | undefined;
}

/** The variable of a `for`. */
export interface Index {
  readonly kind: 'index';
  readonly id: number;
  readonly type: ScalarType;
}

export interface Operation extends Definition {
  readonly kind: 'operation';
  readonly type: ScalarType;
  readonly operator: Operator;
  readonly args: readonly Value[];
}

export interface Get extends Definition {
  readonly kind: 'get';
  readonly local: Local;
}

/** An element of an array. The index counts elements, and is in bounds. */
export interface Access {
  readonly array: Value;
  readonly element: Element;
  readonly index: Value;
}

export interface Load extends Definition, Access {
  readonly kind: 'load';
  readonly stride?: number;
  readonly mask?: Value;
}

export type AtomicOperator = 'add' | 'and' | 'or' | 'xor' | 'min' | 'max' | 'exchange' | 'compareExchange';

/** Gives the element's old value. `compareExchange` takes the expected value, then the new one. */
export interface Atomic extends Definition, Access {
  readonly kind: 'atomic';
  readonly operator: AtomicOperator;
  readonly args: readonly Value[];
}

export interface Allocate extends Definition {
  readonly kind: 'allocate';
  readonly space: Space;
  readonly element: Element;
  /**
   * Constant, unless the space is global or shared. In a kernel, a shared array that is sized at launch stands at
   * the top level, and its length is a u32 parameter of its own that makes a multiple of 16 bytes, never 0.
   */
  readonly length: Value;
  /** Only global arrays may ask for zeros, and only constant ones, or the host's copies of them, have data. */
  readonly contents: 'zeros' | 'undefined' | readonly Literal[];
  readonly name: string;
}

export type Axis = 0 | 1 | 2;

/** What the device or the runtime knows. */
export type Query =
  /** Device code, each a u32. */
  | `${'thread' | 'group' | 'groupSize' | 'groupCount'}${Axis}`
  /** The thread's place in its sub-group, a u32. Only the SPIR-V emitter is asked. */
  | 'lane'
  /** A fresh f64 in [0, 1), until the pass that gives it a generator. */
  | 'random'
  /** What the next launch's shared arrays of constant length will take, until the passes have added theirs. */
  | 'fixedSharedBytes'
  /** Host code; `protocol.ts` explains these. */
  | 'status'
  | 'mailbox'
  | 'programToken'
  | 'mayHaveFailed'
  | 'launchNumber'
  | 'seed';

export interface Ask extends Definition {
  readonly kind: 'ask';
  readonly query: Query;
}

/**
 * The u32 that another thread of the sub-group holds: the one whose lane is this thread's xor `mask`. All threads of
 * the group get here together. Their number is a multiple of the sub-group's size and lies along x, and the lane is
 * `thread0` modulo that size.
 */
export interface Shuffle extends Definition {
  readonly kind: 'shuffle';
  readonly value: Value;
  readonly mask: number;
}

export type Instruction = Operation | Get | Load | Atomic | Allocate | Ask | Shuffle;
export type Value = Constant | Input | Index | Instruction;

export interface Local {
  readonly id: number;
  readonly type: Type;
  readonly name: string;
  readonly lanes?: number;
}

export interface Label {
  readonly id: number;
}

/** Starts the life of a local, at zero. */
interface Declare extends Node {
  readonly kind: 'declare';
  readonly local: Local;
}

export interface SetLocal extends Node {
  readonly kind: 'set';
  readonly local: Local;
  readonly value: Value;
}

export interface Store extends Node, Access {
  readonly kind: 'store';
  readonly value: Value;
  /** Loads that the same assignment made. If one is of this element, the store is a shared update. */
  readonly updates: readonly Value[];
  readonly lanes?: number;
  readonly stride?: number;
  readonly mask?: Value;
}

export interface If extends Node {
  readonly kind: 'if';
  readonly condition: Value;
  readonly consequent: Body;
  readonly alternate: Body;
}

/** A `block` runs once and a `loop` for ever, unless a `break` names its label. */
export interface Labelled extends Node {
  readonly kind: 'block' | 'loop';
  readonly label: Label;
  readonly body: Body;
}

export type ReductionOperator =
  | 'add'
  | 'mul'
  | 'and'
  | 'or'
  | 'xor'
  | 'min'
  | 'max'
  /** `if (e < x) x = e`, which passes over NaN, and its opposite. */
  | 'least'
  | 'greatest'
  /** `||=` and `&&=` of numbers. */
  | 'firstTruthy'
  | 'firstFalsy'
  /** `add`, of two f32 packed in an i64; see `passes/floats/pairs.ts`. */
  | 'addPairs';

/** The iterations of a parallel loop fold into an accumulator that holds the identity as the loop starts. */
export interface Reduction {
  readonly operator: ReductionOperator;
  /** One local, or the 64-bit limbs of a BigInt, lowest first. */
  readonly accumulator: readonly Local[];
}

/** Counts up by one while `index < end`. A parallel loop starts at zero, and no `break` leaves it. */
export interface For extends Node {
  readonly kind: 'for';
  readonly label: Label;
  readonly index: Index;
  readonly start: Value;
  readonly end: Value;
  readonly body: Body;
  /** All but `serial` are parallel. `optional` marks loops that the user did not write, such as the one in `fill`. */
  readonly order: 'serial' | 'parallel' | 'groups' | 'threads' | 'optional';
  readonly reductions: readonly Reduction[];
  /** Marks a serial loop that was written as a parallel one. It keeps its reductions. */
  readonly promised?: true;
  /** Each iteration makes a shared array that has moved ahead of the loop, so they must take turns with it. */
  readonly reusesArray?: true;
  /** For the launch that it will become. */
  readonly remarks?: readonly Remark[];
  /** A serial loop from zero to a constant, whose iterations are independent and will run in step as vector lanes. */
  readonly inLanes?: boolean;
}

/**
 * Code in which the threads of a group go their own ways. Between phases they all do the same, and only there may they
 * meet at a barrier. So a check that fails in a phase ends only the phase, after `recovery` has told the others.
 */
interface Phase extends Node {
  readonly kind: 'phase';
  readonly body: Body;
  readonly recovery: Body;
}

interface Break extends Node {
  readonly kind: 'break';
  readonly label: Label;
}

/** Makes the error of a failed check from the values of its operands. */
export interface Failure {
  /** A `limit` is one of Derecho's own, which programs all but never reach. A `refusal` stands for a general variant that cannot be compiled. */
  readonly reason: 'bounds' | 'throw' | 'limit' | 'refusal' | 'other';
  readonly description: string;
  readonly raise: Maker;
}

/** Ends the whole call with an error unless the condition holds. */
export interface Check extends Node {
  readonly kind: 'check';
  readonly condition: Value;
  readonly failure: Failure;
  readonly operands: readonly Value[];
}

/** A guard has shown that throughout this launch the `int` lies within the bounds, and so is not NaN. */
export interface Assume extends Node {
  readonly kind: 'assume';
  readonly value: Value;
  readonly min: number;
  readonly max: number;
}

/**
 * A `barrier` holds a work-group, and orders its accesses to shared and global memory. A `fence` orders a thread's
 * accesses device-wide. A `wait` holds the host.
 */
interface Synchronize extends Node {
  readonly kind: 'barrier' | 'fence' | 'wait';
}

/** A line of what `explain` tells about a launch. */
export interface Remark {
  /**
   * A `watch` may fail like a `check`, but guards against the driver and not the kernel. A `fused` launch stands for
   * several `unfused` ones, which run where its guard fails.
   */
  readonly kind: 'grid' | 'applied' | 'missed' | 'check' | 'watch' | 'atomic' | 'fused' | 'unfused';
  readonly text: string;
  readonly position?: Position | undefined;
}

/** A launch overwrites the first so many bytes of an array, and reads none of it. */
export interface Overwrite {
  readonly array: Value;
  readonly bytes: Value;
}

interface DeviceWork extends Node {
  /** The `fast` variant runs under a guard, and the `general` one where that fails. */
  readonly variant: 'fast' | 'general';
  /** The iteration counts of its parallel loops, outermost first, as the host's `int`s. */
  readonly extents: readonly Value[];
  /** Groups along x, y and z, then threads along x, y and z; empty until the threads are chosen. */
  readonly shape: readonly Value[];
  readonly overwrites: readonly Overwrite[];
  readonly remarks: readonly Remark[];
}

/**
 * Device code in place. It sees the host's values, and outside its parallel loops may set the host's
 * locals, but never reads them. Until it is mapped, it means the same as its body run in order.
 */
export interface Launch extends DeviceWork {
  readonly kind: 'launch';
  /** So many groups should fit a multiprocessor together, which limits the registers of a thread. */
  readonly residents?: number | undefined;
  readonly body: Body;
}

/** A launch whose code has moved into a kernel. Each argument is converted to its parameter's type, except that a u64 gets the bits of an f64. */
export interface Dispatch extends DeviceWork {
  readonly kind: 'dispatch';
  readonly kernel: Kernel;
  readonly args: readonly Value[];
}

/** The last statement. `build` gets the operands' values (for an array, the host's object) and the call's inputs. */
export interface Return extends Node {
  readonly kind: 'return';
  readonly operands: readonly Value[];
  readonly build: Maker;
}

export type Statement =
  | Instruction
  | Declare
  | SetLocal
  | Store
  | If
  | Labelled
  | For
  | Phase
  | Break
  | Check
  | Assume
  | Synchronize
  | Launch
  | Dispatch
  | Return;

export type Body = readonly Statement[];

export interface Kernel {
  readonly name: string;
  readonly parameters: readonly Input[];
  readonly body: Body;
  /** The array parameters that it may change. */
  readonly written: ReadonlySet<Input>;
  /** Whether each written array shares no byte with any other parameter. */
  readonly disjoint: boolean;
  /** Whether it may record a failure. */
  readonly fallible: boolean;
  /** The threads of a group along x, y and z, if every launch has the same. Otherwise there are at most 256. */
  readonly threads: readonly number[] | undefined;
  /** As for its launch. */
  readonly residents?: number | undefined;
}

/** A check in device code, by the number under which the device reports it. */
export interface FailureSite {
  readonly failure: Failure;
  readonly operandTypes: readonly ScalarType[];
}

export interface Program {
  readonly body: Body;
  readonly precision: Precision;
  readonly failureSites: readonly FailureSite[];
}

/** A pure function of scalars, to be inlined. Its body ends in a `return` of one operand. */
export interface Routine {
  readonly parameters: readonly Input[];
  readonly body: Body;
}
