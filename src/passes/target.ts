// All that the passes know of a device.
import type { AtomicOperator } from '../ir/nodes.ts';
import type { Element, Float, Space } from '../ir/types.ts';

/** What a driver is known to get wrong. The passes in `driver-faults/` explain each. */
export interface DriverFaults {
  /** It goes wrong with barriers in branches and loops. */
  readonly conditionalBarriers?: boolean;
  /** It ends all loops of a thread after so many rounds. */
  readonly loopRounds?: number;
  /** It goes wrong where branches and loops nest deeper. */
  readonly nesting?: number;
  /** A thread that leaves a loop before its neighbours may lose the values that it had then. */
  readonly losesLoopValues?: boolean;
  /** It copes with only so many bytes of a kernel's private arrays, and of its tables. */
  readonly arrayBytes?: Readonly<Record<'private' | 'constant', number>>;
  /** It may take a subnormal f32 for zero, even in a conversion. */
  readonly flushesSingles?: boolean;
  /** It takes `x * 0` and `0 / x` for 0, and `x + 0` for `x`. */
  readonly foldsZeros?: boolean;
  /** Its `trunc` and `roundEven` of f64 work only as far as they would for f32. */
  readonly misroundsDoubles?: boolean;
  /** It takes a signed 32-bit integer, widened to 64 bits, to be greater than any constant. */
  readonly miscomparesWidened?: boolean;
  /** An f64 quotient that is subnormal may be an ulp off. */
  readonly misroundsTinyQuotients?: boolean;
  /** It takes `max(max(x, -y), z)` of integers for `max(max(x, y), z)`, and `min` likewise. */
  readonly dropsNegations?: boolean;
  /** It takes the absolute value of an f32 to be at least zero, even of NaN. */
  readonly ordersMagnitudes?: boolean;
  /** It takes `x < 0 ? x : 0` for a minimum, which prefers -0. */
  readonly mergesZeros?: boolean;
  /** It may take `(x & 1) * y` for `x ? y : 0`, where `x` comes from a 64-bit integer. */
  readonly widensLowBit?: boolean;
}

/** Those of the assembler behind all of NVIDIA's drivers. */
export const NVIDIA_FAULTS: DriverFaults = { dropsNegations: true, ordersMagnitudes: true };

/** What a back end has. Shared passes lower the rest. */
export interface Target {
  /** `grid`: a thread for each iteration, in work-groups. `tasks`: a few long runs of iterations for each core. */
  readonly distribution: 'grid' | 'tasks';
  readonly computeUnits: number;
  /** The most threads in a group. */
  readonly groupSize: number;
  /** The most groups in a launch, along x, y and z. */
  readonly groupCounts: readonly number[];
  /** The bytes of shared memory that a group may use. */
  readonly sharedMemory: number;
  /** The threads among which a `shuffle` works: a power of two, and 1 where there is none. */
  readonly subgroupSize: number;
  /** The size of a vector register, and how many there are, where one thread can run iterations as lanes. */
  readonly vectorBytes?: number;
  readonly vectorRegisters?: number;
  /** Whether a `fence` lets one group see what another has written. */
  readonly fence: boolean;
  readonly f64: boolean;
  /** Whether `fma` is as quick as a multiplication. */
  readonly fma: boolean;
  /** Whether the operator is sure to round correctly. All other arithmetic is. */
  isExact(operator: 'fma' | 'div' | 'sqrt', type: Float): boolean;
  /** Whether it has the `approx...` operators. */
  readonly approximations: boolean;
  /** Whether it has JavaScript's `min` and `max` of f32. */
  readonly singleExtremes?: boolean;
  /** Whether one Newton step from its estimate of an f32 root or reciprocal rounds correctly, as on NVIDIA's cards. */
  readonly refinesEstimates?: boolean;
  /** Whether its own compiler unrolls loops and reduces their strength. */
  readonly optimizesLoops: boolean;
  /** The most parameters that a kernel may take. */
  readonly parameters: number;
  /** How many of them may be arrays, if not all. */
  readonly arrayParameters?: number;
  /** Whether it loads and stores this element as such. It must do so for those of 32 bits or more. */
  hasAccess(element: Element, space: Space): boolean;
  /** Whether all accesses to a private, shared or constant array must name the element that it was made with. */
  readonly typedArrays: boolean;
  /** It must have `compareExchange` on 32-bit integers. */
  hasAtomic(operator: AtomicOperator, element: Element, space: Space): boolean;
  /** Whether a `break` must name the innermost block or loop. */
  readonly nearBreaksOnly?: boolean;
  readonly faults?: DriverFaults;
}
