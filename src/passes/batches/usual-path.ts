// The path that most iterations take through branches on their indices, such as those that spare the edges of an image.
import type { Body, If, Labelled, Operation, Statement, Value } from '../../ir/nodes.ts';
import { isGlobal } from '../../ir/values.ts';
import { accessesIn, definedIn, exitsOf, neverFinishes } from '../../ir/walk.ts';
import { mayTrap } from '../loops/lockstep.ts';

interface Expectation {
  readonly condition: Value;
  readonly truth: boolean;
}

export interface UsualPath {
  /** The operations on indices and the host's values, and among them the conditions for going on. */
  readonly approach: readonly (Statement | Expectation)[];
  readonly work: Body;
}

const trafficOf = (body: Body): number => accessesIn(body).filter(({ array }) => isGlobal(array)).length;

/** Undefined where neither arm stands out. */
function likelyTruth({ consequent, alternate }: If): boolean | undefined {
  if (neverFinishes(consequent) !== neverFinishes(alternate)) return neverFinishes(alternate);
  const lead = trafficOf(consequent) - trafficOf(alternate);
  return lead === 0 ? undefined : lead > 0;
}

export function usualPath(iteration: Body): UsualPath {
  const unknown = definedIn(iteration);
  const [approach, work]: [(Statement | Expectation)[], Statement[]] = [[], []];

  function followBlock(block: Labelled): void {
    const [approached, worked] = [approach.length, work.length];
    follow(block.body);
    const last = work.at(-1);
    if (last?.kind === 'break' && last.label === block.label) work.pop();
    if (!exitsOf(work.slice(worked)).has(block.label)) return;
    [approach.length, work.length] = [approached, worked];
    work.push(block);
  }

  function follow(body: Body): void {
    for (const statement of body) {
      const truth = statement.kind === 'if' && !unknown.has(statement.condition) ? likelyTruth(statement) : undefined;
      if (statement.kind === 'if' && truth !== undefined) {
        approach.push({ condition: statement.condition, truth });
        follow(truth ? statement.consequent : statement.alternate);
      } else if (statement.kind === 'block') followBlock(statement);
      else if (statement.kind === 'operation' && isEarly(statement)) {
        unknown.delete(statement);
        approach.push(statement);
      } else work.push(statement);
      if (neverFinishes(work)) return;
    }
  }

  function isEarly(operation: Operation): boolean {
    return !operation.args.some((arg) => unknown.has(arg)) && !(mayTrap(operation) && work.length > 0);
  }

  follow(iteration);
  return { approach, work };
}
