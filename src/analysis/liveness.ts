// Which locals may still be read before they are next set.
import type { Body, For, Label, Local, SetLocal, Statement } from '../ir/nodes.ts';
import { exitsOf } from '../ir/walk.ts';

type Live = ReadonlySet<Local>;

export interface Liveness {
  readonly deadSets: ReadonlySet<SetLocal>;
  /** What is live after each loop. */
  readonly after: ReadonlyMap<For, Live>;
  /** What one round of the loop may read before it sets it. */
  exposed(loop: For): Live;
}

const NOTHING: Live = new Set();

export function analyzeLiveness(root: Body): Liveness {
  const deadSets = new Set<SetLocal>();
  const after = new Map<For, Live>();
  const exposures = new Map<Statement, Live>();

  function exposed(loop: Statement & { body: Body }): Live {
    let live = exposures.get(loop);
    if (!live) exposures.set(loop, (live = before(loop.body, NOTHING, new Map(), false)));
    return live;
  }

  function before(body: Body, atEnd: Live, targets: Map<Label, Live>, record: boolean): Set<Local> {
    let live = new Set(atEnd);
    for (const statement of body.toReversed()) {
      switch (statement.kind) {
        case 'get':
          live.add(statement.local);
          break;
        case 'set':
        case 'declare':
          if (!live.delete(statement.local) && record && statement.kind === 'set') deadSets.add(statement);
          break;
        case 'break':
          live = new Set(targets.get(statement.label));
          break;
        case 'if':
          live = new Set(
            [statement.consequent, statement.alternate].flatMap((arm) => [...before(arm, live, targets, record)]),
          );
          break;
        case 'block':
          live = before(statement.body, live, targets.set(statement.label, live), record);
          break;
        case 'launch':
        case 'phase':
          live = before(statement.body, live, targets, record);
          break;
        case 'loop':
        case 'for': {
          targets.set(statement.label, live);
          if (record && statement.kind === 'for') after.set(statement, live);
          const beyond = [...exitsOf(statement.body)].flatMap((label) => [...(targets.get(label) ?? [])]);
          live = new Set([...live, ...beyond, ...exposed(statement)]);
          if (record) before(statement.body, live, targets, true);
          break;
        }
        default:
      }
    }
    return live;
  }

  before(root, NOTHING, new Map(), true);
  return { deadSets, after, exposed };
}
