// A divergent loop runs until its last lane is done, and a round costs more for lanes than for a scalar. So every few
// rounds it counts the lanes that are left, and hands the last of them to a scalar copy of the loop. However uneven the
// iterations are, lanes then lose little.
import type { Body, For, Label, Labelled, Local, Statement, Value } from '../../ir/nodes.ts';
import { i32, newLocal, TRUE, u32 } from '../../ir/values.ts';
import { mapBodies } from '../../ir/walk.ts';
import type { VectorBuilder } from './builder.ts';

/** A power of two. */
export const ROUNDS_BETWEEN_COUNTS = 8;
/** Lanes straggle once only one in so many is left. */
const STRAGGLING = 4;

/** To be called as each round starts. `rounds` counts them. */
export function ifStraggling(b: VectorBuilder, rounds: Local, mask: Value, lanes: number, finish: () => void): void {
  const round = b.op('add', b.get(rounds), u32(1));
  b.set(rounds, round);
  b.if(b.op('eq', b.op('and', round, u32(ROUNDS_BETWEEN_COUNTS - 1)), u32(0)), () =>
    b.if(b.op('le', b.operation('countLanes', 'i32', [mask]), i32(Math.ceil(lanes / STRAGGLING))), finish),
  );
}

/** The loop with each `break` to one of these labels as a flag that it raises before it ends. */
export function flagExits(loop: For | Labelled, exits: readonly Label[]): { code: Body; flags: Map<Label, Local> } {
  const flags = new Map(exits.map((label) => [label, newLocal('bool', 'left')]));
  const replace = (body: Body): Body =>
    body.flatMap((statement): Statement[] => {
      const local = statement.kind === 'break' && flags.get(statement.label);
      if (!local) return [mapBodies(statement, replace)];
      const { position } = statement;
      return [
        { kind: 'set', local, value: TRUE, position },
        { kind: 'break', label: loop.label, position },
      ];
    });
  return { code: replace([loop]), flags };
}
