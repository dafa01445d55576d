// The whole middle of the compiler: from the lowered function to a host schedule and its kernels.
import { analyzeRanges } from '../analysis/ranges.ts';
import type { Body, Program, Routine } from '../ir/nodes.ts';
import type { Float } from '../ir/types.ts';
import { makeAtomics } from './atomics.ts';
import { batchIterations } from './batches/batches.ts';
import { expandBigInts } from './bigints/expand.ts';
import { avoidArithmeticFaults } from './driver-faults/arithmetic.ts';
import { hideFalseIdentities } from './driver-faults/identities.ts';
import { moveLargeArrays } from './driver-faults/large-arrays.ts';
import { detectLoopCap } from './driver-faults/loop-cap.ts';
import { keepLoopValues, limitNesting } from './driver-faults/masks.ts';
import { keepOneBarrier } from './driver-faults/one-barrier.ts';
import { keepSubnormals } from './driver-faults/subnormals.ts';
import { expandBody, expandOperators } from './expand.ts';
import { recordFailures } from './failures.ts';
import { requireDoubles, requireWideAtomics } from './features.ts';
import { boundCounters } from './floats/counters.ts';
import { emulateDoubleLoops, emulateDoubles } from './floats/emulation.ts';
import { makeOperatorsExact } from './floats/exact-operators.ts';
import { approximate, fuseMultiplyAdds } from './floats/liberties.ts';
import { joinReciprocalRoots } from './floats/reciprocal-roots.ts';
import { accumulateWithoutDoubles, startSumsAtZero } from './floats/reduced-sums.ts';
import { expectSmallRoundings } from './floats/rounded-floats.ts';
import { fuseLoops } from './fusion/fuse.ts';
import { assignLevels } from './groups/levels.ts';
import { keepPartsInRegisters } from './groups/parts.ts';
import { divideIntoPhases } from './groups/phases.ts';
import { limitSharedMemory, sizeSharedArrays } from './groups/shared-memory.ts';
import { sizeGroups } from './groups/size.ts';
import { dissolveSmallArrays } from './groups/small-arrays.ts';
import { narrowBody, narrowIntegers } from './integers/narrow.ts';
import { vectorize } from './lanes/vectorize.ts';
import { hoistCounterChecks } from './loops/counter-checks.ts';
import { shareBases } from './loops/displacements.ts';
import { holdElements } from './loops/held-elements.ts';
import { hoistInvariantLoads } from './loops/invariant-loads.ts';
import { unrollLoops } from './loops/unroll.ts';
import { makeBreaksNear } from './near-breaks.ts';
import { outlineKernels } from './outline.ts';
import type { Pass, PassContext } from './pass.ts';
import { placeWork } from './placement/placement.ts';
import { keepScalarsOnDevice } from './placement/resident-scalars.ts';
import { refuseRaces } from './races.ts';
import { generateRandomNumbers } from './random.ts';
import { findReductions } from './reductions/reductions.ts';
import { shareRows } from './rows/rows.ts';
import { countLoops } from './simplify/counted-loops.ts';
import { simplifyBody } from './simplify/simplify.ts';
import { placeBarriers } from './threads/barriers.ts';
import { mapToThreads } from './threads/mapping.ts';
import { tileLoops } from './tiles/tiles.ts';
import { makeVariants } from './variants/variants.ts';
import { reachThroughWords } from './words/words.ts';

export function canonical(body: Body): Body {
  return simplifyBody(countLoops(simplifyBody(body)));
}

/** What the program means, on any target. */
const MEANING: Readonly<Record<string, (program: Program) => Program>> = {
  assignLevels,
  generateRandomNumbers,
  canonicalize: (program) => ({ ...program, body: canonical(program.body) }),
  findReductions,
  refuseRaces,
};

export const TARGET_PASSES: Readonly<Record<string, Pass>> = {
  startSumsAtZero,
  // The variables of reductions can now be forwarded like any others.
  simplify: (program) => ({ ...program, body: simplifyBody(program.body) }),
  // Where it runs.
  fuseLoops,
  placeWork,
  requireDoubles,
  keepScalarsOnDevice,
  fuseMultiplyAdds,
  makeVariants,
  // What a group has: threads, registers and shared memory.
  sizeGroups,
  keepPartsInRegisters,
  sizeSharedArrays,
  // Where a target has no f64, what can do without.
  expectSmallRoundings,
  accumulateWithoutDoubles,
  boundCounters,
  // In which machine operations.
  expandBigInts,
  narrowIntegers,
  makeAtomics,
  tileLoops,
  holdElements,
  shareRows,
  batchIterations,
  hoistInvariantLoads,
  unrollLoops,
  shareBases,
  approximate,
  joinReciprocalRoots,
  // As the code of one thread.
  divideIntoPhases,
  dissolveSmallArrays,
  mapToThreads,
  placeBarriers,
  hoistCounterChecks,
  // With only the operators that the target has, and no checks.
  requireWideAtomics,
  expandOperators,
  makeOperatorsExact,
  emulateDoubleLoops,
  recordFailures,
  // In the memory and control flow that the target has, and clear of its driver's faults.
  moveLargeArrays,
  reachThroughWords,
  keepSubnormals,
  avoidArithmeticFaults,
  hideFalseIdentities,
  keepLoopValues,
  limitNesting,
  detectLoopCap,
  makeBreaksNear,
  // As kernels.
  outlineKernels,
  emulateDoubles,
  keepOneBarrier,
  limitSharedMemory,
  vectorize,
};

export const PASSES: Readonly<Record<string, Pass>> = { ...MEANING, ...TARGET_PASSES };

/** For those who take a program apart before the `TARGET_PASSES`. */
export function settleMeaning(lowered: Program): Program {
  const program = Object.values(MEANING).reduce((each, pass) => pass(each), lowered);
  return { ...program, body: simplifyBody(program.body) };
}

export function runPasses(
  passes: Readonly<Record<string, Pass>>,
  lowered: Program,
  context: PassContext,
  observe?: (pass: string, result: Program) => void,
): Program {
  return Object.entries(passes).reduce((program, [name, pass]) => {
    const result = pass(program, context);
    observe?.(name, result);
    return result;
  }, lowered);
}

/** Brings a routine of the math library to machine types, ready to be inlined. */
export function prepareRoutine({ parameters, body }: Routine, type: Float, routine: PassContext['routine']): Routine {
  const simplified = canonical(body);
  return { parameters, body: expandBody(narrowBody(simplified, analyzeRanges(simplified), type), routine) };
}
