// Sizes at which lowering changes strategy or gives up. docs/limits.md lists those that users meet.

/** A loop with constant bounds is unrolled while it stays within both of these. */
export const UNROLL_ITERATIONS = 32;
export const UNROLL_STATEMENTS = 512;

/** An array that is made with a constant length up to this starts out in registers. */
export const LIST_LENGTH = 32;
/** Numbers in registers are picked by a run-time index up to this length; longer lists move to memory. */
export const SELECT_LENGTH = 16;
/** The most objects or functions among which a run-time index may choose, or that a loop may walk. */
export const CHOICE_LENGTH = 64;
/** The most elements that `...` may spread. */
export const SPREAD_LENGTH = 1024;

/** Arrays that one iteration makes. */
export const PRIVATE_BYTES = 64 * 1024;

export const CALL_DEPTH = 64;
/** Of objects that are copied into a variable. */
export const OBJECT_DEPTH = 8;
/** Expressions and statements that one pass may evaluate. */
export const EVALUATION_STEPS = 2_000_000;
export const PASSES = 500;
