// Replaces each loop of lanes with vector code. It is the last pass, so no other has to know of vectors, and it sees the
// math library and the failure records as the plain code that they have become. It refuses nothing: whoever writes such a
// loop has decided that it pays.
import type { Body, Program, Statement } from '../../ir/nodes.ts';
import { contains, mapBodies } from '../../ir/walk.ts';
import { eliminateDeadCode } from '../dead-code.ts';
import { mapKernels, type PassContext } from '../pass.ts';
import { VectorBuilder } from './builder.ts';
import { keepLowBits } from './low-bits.ts';
import { MaskWriter } from './masks.ts';
import { separateOwnArrays } from './own-arrays.ts';

export function isLaneLoop(statement: Statement): boolean {
  return statement.kind === 'for' && statement.inLanes === true;
}

function vectorized(body: Body): Body {
  return body.flatMap((statement) => {
    if (statement.kind !== 'for' || !statement.inLanes) return [mapBodies(statement, vectorized)];
    const b = new VectorBuilder();
    return b.body(() => new MaskWriter(b, keepLowBits(separateOwnArrays(b, statement))).write());
  });
}

export function vectorize(program: Program, { target }: PassContext): Program {
  if (!target.vectorBytes) return program;
  return mapKernels(program, (body) => (contains(body, isLaneLoop) ? eliminateDeadCode(vectorized(body)) : body));
}
