// Helpers that each call the next several times inline to a size that is exponential in their number. Their syntax
// shows that long before evaluating them would reach a limit.
import type { AnyNode, Node } from 'acorn';
import { childrenOf } from '../source/children.ts';
import { memoize } from '../support/memoize.ts';
import type { Evaluator } from './evaluator.ts';
import { EVALUATION_STEPS } from './limits.ts';
import type { Definition } from './values.ts';

/** These evaluate all their parts. */
const UNCONDITIONAL =
  /^(?:(?:Array|Binary|Call|Member|New|Object|Sequence|Unary)Expression|Property|(?:Expression|Return)Statement|VariableDeclarat(?:ion|or))$/;

function mayLeave(node: AnyNode): boolean {
  return node.type === 'ReturnStatement' || node.type === 'ThrowStatement' || childrenOf(node).some(mayLeave);
}

/** The calls that each run of the function makes, by the name of their callee. */
function certainCalls(fn: AnyNode): Map<string, Node[]> {
  const calls = new Map<string, Node[]>();
  const visit = (node: AnyNode): void => {
    if (node.type === 'CallExpression' && node.callee.type === 'Identifier') {
      if (!calls.has(node.callee.name)) calls.set(node.callee.name, []);
      calls.get(node.callee.name)!.push(node);
    }
    if (UNCONDITIONAL.test(node.type) || (node.type === 'AssignmentExpression' && !/&&|\|\||\?\?/.test(node.operator)))
      childrenOf(node).forEach(visit);
  };
  const { body } = fn as { body: AnyNode };
  for (const statement of body.type === 'BlockStatement' ? body.body : [body]) {
    visit(statement);
    if (mayLeave(statement)) break;
  }
  return calls;
}

const certainCallsOf = memoize(certainCalls);

/** How often the function of the current frame is sure to make the current call, or one of the same callee. */
function repetitions(ev: Evaluator): number {
  const call = ev.birthplace.node as AnyNode | undefined;
  // A parameter or a variable may stand for another function in each run.
  if (call?.type !== 'CallExpression' || call.callee.type !== 'Identifier' || ev.scope.find(call.callee.name)) return 0;
  const alike = certainCallsOf(ev.frame.definition.node as AnyNode).get(call.callee.name);
  return alike?.includes(call) ? alike.length : 0;
}

/** At least how many times the function that is now called will be inlined. Refuses if that is hopeless. */
export function countCopies(ev: Evaluator, { node, name, internal }: Definition): number {
  // Few frames cannot multiply much, and recursions have limits of their own.
  if (internal || ev.frame.stack.length < 2 || ev.frame.stack.includes(node)) return 1;
  const copies = Math.max(1, ev.frame.copies * repetitions(ev));
  // A call takes two steps at the least.
  if (2 * copies > EVALUATION_STEPS) {
    ev.giveUp(
      `The kernel is too large once its helpers are inlined: they call \`${name}\` at least ${copies} times.`,
      'Call each helper from a loop, in place of several times in a row.',
    );
  }
  return copies;
}
