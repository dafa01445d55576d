// Drops what nothing observable depends on.
import { analyzeLiveness } from '../analysis/liveness.ts';
import type { Body, Local, Reduction, Statement, Value } from '../ir/nodes.ts';
import { bodiesOf, mapBodies, operandsOf } from '../ir/walk.ts';

const EFFECTS: ReadonlySet<Statement['kind']> = new Set([
  'store',
  'atomic',
  'check',
  'break',
  'barrier',
  'fence',
  'wait',
  'dispatch',
  'return',
  'loop',
]);

export function eliminateDeadCode(root: Body): Body {
  const { deadSets } = analyzeLiveness(root);
  const parents = new Map<Statement, Statement | undefined>();
  const uses = new Map<Local, Statement[]>();
  const declared = new Set<Local>();
  (function index(body: Body, parent: Statement | undefined): void {
    for (const statement of body) {
      parents.set(statement, parent);
      if (statement.kind === 'declare') {
        declared.add(statement.local);
        uses.set(statement.local, [statement]);
      } else if (statement.kind === 'set' && !deadSets.has(statement)) uses.get(statement.local)?.push(statement);
      for (const inner of bodiesOf(statement)) index(inner, statement);
    }
  })(root, undefined);

  const needed = new Set<Statement | Value>();
  // A local that is declared outside this code may be read there.
  const pending = [...parents.keys()].filter(
    (statement) => EFFECTS.has(statement.kind) || (statement.kind === 'set' && !declared.has(statement.local)),
  );
  for (let statement = pending.pop(); statement; statement = pending.pop()) {
    if (needed.has(statement)) continue;
    needed.add(statement);
    for (const operand of operandsOf(statement)) {
      if (parents.has(operand as Statement)) pending.push(operand as Statement);
      else needed.add(operand);
    }
    if (statement.kind === 'get') {
      for (const use of uses.get(statement.local) ?? []) pending.push(use);
      uses.delete(statement.local);
    }
    const parent = parents.get(statement);
    if (parent) pending.push(parent);
  }

  const keep = (statement: Statement): boolean => needed.has(statement.kind === 'assume' ? statement.value : statement);
  const isRead = ({ accumulator }: Reduction): boolean => accumulator.some((local) => !uses.has(local));
  const trim = (statement: Statement): Statement =>
    statement.kind === 'for' ? { ...statement, reductions: statement.reductions.filter(isRead) } : statement;
  const sweep = (body: Body): Body => body.filter(keep).map((statement) => mapBodies(trim(statement), sweep));
  return sweep(root);
}
