// What a pass is, and how it reaches the device code of a program.
import { Builder } from '../ir/builder.ts';
import type { Body, Dispatch, Launch, Program, Routine, Value } from '../ir/nodes.ts';
import type { LibraryFunction } from '../ir/operators.ts';
import type { Float } from '../ir/types.ts';
import { mayOverlap } from '../ir/values.ts';
import { isParallel, mapBodies } from '../ir/walk.ts';
import { choosesVariant, deferRefusal } from './deferred-refusals.ts';
import type { Target } from './target.ts';

/** The user's options that passes heed. */
export interface Tuning {
  readonly fastMath: boolean;
  /** The threads in a group, if they are not the compiler's to choose. */
  readonly groupSize?: number | undefined;
}

export interface PassContext extends Tuning {
  readonly target: Target;
  /** The math library, in machine types. */
  routine(name: LibraryFunction | 'rem' | 'sineOrCosine', type: Float): Routine;
}

export type Pass = (program: Program, context: PassContext) => Program;

/** Replaces each launch with what `rewrite` appends. The host's code and values stay as they are. */
export function replaceLaunches(program: Program, rewrite: (launch: Launch, b: Builder) => void): Program {
  const visit = (body: Body): Body =>
    body.flatMap((statement) => {
      if (statement.kind === 'if' && choosesVariant(statement)) {
        const consequent = visit(statement.consequent);
        return [{ ...statement, consequent, alternate: deferRefusal(() => visit(statement.alternate)) }];
      }
      if (statement.kind !== 'launch') return [mapBodies(statement, visit)];
      const b = new Builder();
      b.position = statement.position;
      return b.body(() => rewrite(statement, b));
    });
  return { ...program, body: visit(program.body) };
}

/** Whether a pass has already written the launch as the code of one thread, with the loops that it wants. */
export function isMapped({ shape, body }: Launch): boolean {
  return shape.length > 0 && body.every((statement) => !isParallel(statement));
}

/** Replaces the body of each launch. */
export function mapDeviceCode(program: Program, rewrite: (body: Body, launch: Launch) => Body): Program {
  return replaceLaunches(program, (launch, b) => b.add<Launch>({ ...launch, body: rewrite(launch.body, launch) }));
}

/** Replaces each dispatch with what `rewrite` appends. */
export function replaceDispatches(program: Program, rewrite: (dispatch: Dispatch, host: Builder) => void): Program {
  const visit = (body: Body): Body =>
    body.flatMap((statement) => {
      if (statement.kind !== 'dispatch') return [mapBodies(statement, visit)];
      const host = new Builder();
      host.position = statement.position;
      return host.body(() => rewrite(statement, host));
    });
  return { ...program, body: visit(program.body) };
}

/** Replaces the body of each kernel. */
export function mapKernels(program: Program, rewrite: (body: Body) => Body): Program {
  return replaceDispatches(program, (dispatch, host) =>
    host.add<Dispatch>({ ...dispatch, kernel: { ...dispatch.kernel, body: rewrite(dispatch.kernel.body) } }),
  );
}

/** Tells whether two of a launch's arrays might share a byte. The fast variant's guard keeps different ones apart. */
export function overlapIn({ variant }: Launch): (a: Value, b: Value) => boolean {
  return variant === 'fast' ? Object.is : mayOverlap;
}
