// Turns early exits into branches: `block { if (c) { A; break } B }` is `if (c) A else B`.
// Inlined helpers and `continue` leave such blocks, and the analyses read branches better.
import type { Body, Label } from '../../ir/nodes.ts';
import { exitsOf, mapBodies, neverFinishes } from '../../ir/walk.ts';

/** Each exit nests the rest of its block one level deeper, which every later pass and compiler pays for. */
const MAX_EXITS = 100;

/** The body, given that its end is the end of the labelled block. */
function withoutExits(body: Body, label: Label): Body {
  const last = body.length - 1;
  for (const [position, statement] of body.entries()) {
    const [head, rest] = [(): Body => body.slice(0, position), (): Body => body.slice(position + 1)];
    if (statement.kind === 'break' && statement.label === label) return head();
    if (statement.kind !== 'if' || !exitsOf([statement]).has(label)) continue;
    if (position < last && !neverFinishes(statement.consequent) && !neverFinishes(statement.alternate)) continue;
    return [
      ...head(),
      mapBodies(statement, (arm) => withoutExits(neverFinishes(arm) ? arm : [...arm, ...rest()], label)),
    ];
  }
  return body;
}

export function restructure(body: Body): Body {
  return body.flatMap((original) => {
    const statement = mapBodies(original, restructure);
    if (statement.kind !== 'block') return [statement];
    const exits = statement.body.filter((each) => each.kind === 'if' && exitsOf([each]).has(statement.label));
    if (exits.length > MAX_EXITS) return [statement];
    const inner = withoutExits(statement.body, statement.label);
    return exitsOf(inner).has(statement.label) ? [{ ...statement, body: inner }] : inner;
  });
}
