// From a function and the arguments of a call to a program for a target. Nothing here does I/O or knows a driver.
import type { Program, Routine } from '../ir/nodes.ts';
import { verify } from '../ir/verify.ts';
import { type Call, type Lowered, type LoweringOptions, lowerKernel, lowerRoutine } from '../lower/lower.ts';
import { LIBRARY } from '../math/index.ts';
import type { PassContext, Tuning } from '../passes/pass.ts';
import type { Target } from '../passes/target.ts';
import { PASSES, prepareRoutine, runPasses, TARGET_PASSES } from '../passes/pipeline.ts';
import { privatizeScratch } from '../passes/scratch/privatize.ts';
import { differentiate } from '../passes/slopes/differentiate.ts';
import { isStackOverflow, tooDeep } from '../source/diagnostics.ts';
import type { SourceReader } from '../source/reader.ts';
import { CallArrays } from './call-arrays.ts';

export type Observer = (stage: string, program: Program) => void;

const verified = new WeakSet<Program>();

/** Checks the IR's rules after each stage that has changed it. */
export const verifyEachStage: Observer = (stage, program) => {
  if (!verified.has(program)) verify(program.body, stage);
  verified.add(program);
};

/** Passes recurse along the nests and the chains of operations in a program. */
function withinStack<T>({ body }: Program, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw isStackOverflow(error) ? tooDeep(body.at(-1)?.position) : error;
  }
}

export class Compiler {
  readonly #routines = new Map<string, Routine>();

  constructor(
    readonly reader: SourceReader,
    readonly observe?: Observer,
  ) {}

  /** The half that is the same for all devices. */
  lower(call: Call, options: LoweringOptions): Lowered {
    return this.reader.batch(() => {
      const lowered = lowerKernel(this.reader, call, options);
      this.observe?.('lowering', lowered.program);
      const arrays = new CallArrays(this.reader, call, lowered.signature);
      const privatized = withinStack(lowered.program, () => privatizeScratch(lowered, arrays));
      if (privatized.program !== lowered.program) this.observe?.('privatizeScratch', privatized.program);
      // Scratch has become the iteration's own by now, so tangents can be kept beside it.
      const { program, loopVariables } = lowered.hasSlopes
        ? withinStack(lowered.program, () => differentiate(privatized))
        : privatized;
      if (program === lowered.program) return lowered;
      if (lowered.hasSlopes) this.observe?.('differentiate', program);
      return { ...lowered, program, loopVariables, signature: arrays.signature };
    });
  }

  schedule(program: Program, target: Target, tuning: Tuning): Program {
    return withinStack(program, () =>
      runPasses(PASSES, program, { ...tuning, target, routine: this.#routine }, this.observe),
    );
  }

  /** Of a piece from `slices.ts`. */
  schedulePiece(piece: Program, target: Target, tuning: Tuning): Program {
    return withinStack(piece, () =>
      runPasses(TARGET_PASSES, piece, { ...tuning, target, routine: this.#routine }, this.observe),
    );
  }

  readonly #routine: PassContext['routine'] = (name, type) => {
    let routine = this.#routines.get(`${name} ${type}`);
    if (!routine) {
      const fn = LIBRARY[type][name];
      routine = prepareRoutine(lowerRoutine(this.reader, fn, type, fn.length), type, this.#routine);
      this.#routines.set(`${name} ${type}`, routine);
    }
    return routine;
  };
}
