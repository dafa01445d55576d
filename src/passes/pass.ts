import { Builder } from '../ir/builder.ts';
import type { AtomicOperator, Body, Launch, Program, Routine } from '../ir/nodes.ts';
import type { LibraryFunction } from '../ir/operators.ts';
import type { Element, Float } from '../ir/types.ts';
import { mapBodies } from '../ir/walk.ts';

/** What a back end has. Shared passes lower the rest. */
export interface Target {
  /** `grid`: a thread for each iteration, in work-groups. `tasks`: a few long runs of iterations for each core. */
  readonly distribution: 'grid' | 'tasks';
  readonly computeUnits: number;
  readonly fma: boolean;
  /** Whether it has the `approx...` operators. */
  readonly approximations: boolean;
  /** Whether its own compiler unrolls loops and reduces their strength. */
  readonly optimizesLoops: boolean;
  /** The most parameters that a kernel may take. */
  readonly parameters: number;
  /** `compareExchange` is taken for granted on integers of every width. */
  hasAtomic(operator: AtomicOperator, element: Element): boolean;
}

export interface PassContext {
  readonly target: Target;
  readonly fastMath: boolean;
  /** The math library, in machine types. */
  routine(name: LibraryFunction | 'rem', type: Float): Routine;
}

export type Pass = (program: Program, context: PassContext) => Program;

/** Replaces each launch with what `rewrite` appends. The host's code and values stay as they are. */
export function replaceLaunches(program: Program, rewrite: (launch: Launch, b: Builder) => void): Program {
  const visit = (body: Body): Body =>
    body.flatMap((statement) => {
      if (statement.kind !== 'launch') return [mapBodies(statement, visit)];
      const b = new Builder();
      b.position = statement.position;
      return b.body(() => rewrite(statement, b));
    });
  return { ...program, body: visit(program.body) };
}

/** Replaces the body of each launch. */
export function mapDeviceCode(program: Program, rewrite: (body: Body, launch: Launch) => Body): Program {
  return replaceLaunches(program, (launch, b) => b.add<Launch>({ ...launch, body: rewrite(launch.body, launch) }));
}
