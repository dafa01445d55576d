// Decides which functions become procedures. Every call starts out inlined. Where a cycle of calls keeps repeating under
// run-time conditions, or outgrows the limits of inlining, its functions are marked and lowering starts again.
import type { Node } from 'acorn';
import type { Evaluator } from '../evaluator.ts';
import { CALL_DEPTH, CONDITIONAL_CALLS, RECURSIVE_CALLS } from '../limits.ts';
import type { Region } from '../regions.ts';
import type { Strategy } from '../strategy.ts';
import { type Definition, type JsValue, typeOf } from '../values.ts';
import type { Activation } from '../variables/scopes.ts';

/** A call of a user's function that is being inlined. */
export interface Inlined {
  readonly activation: Activation;
  /** Of its body. */
  readonly region: Region;
  /** Whether it has returned on some paths, so that the rest of it is conditional. */
  readonly mayHaveLeft: () => boolean;
  /** The recursive calls that have been inlined in it under run-time conditions. */
  conditionalCalls: number;
}

/** Facts that outlast all passes. */
export class Marks {
  readonly procedures: Set<Node> = new Set();
  /** These become procedures only where inlining fails. */
  readonly reluctant: Set<Node> = new Set();

  constructor(readonly strategy: Strategy) {}
}

type Occasion = 'by choice' | 'at last';

const nodeOf = ({ activation }: Inlined): Node => activation.definition.node;

export function isRecursive(ev: Evaluator, { node }: Definition): boolean {
  return ev.settings.marks.procedures.has(node);
}

/** Whether they are the same code, and see the same variables. */
export function isSameFunction(a: Definition, b: Definition): boolean {
  return a.node === b.node && (a.scope.region ? a.scope === b.scope : a.scope.captures === b.scope.captures);
}

const isFunction = (value: JsValue): boolean => value.kind !== 'choice' && typeOf(value) === 'function';

/** Callbacks that each level makes anew, and the helpers that get them, are better inlined into the level. */
function suitsProcedure(earlier: Activation, later: Activation): boolean {
  return (
    isSameFunction(earlier.definition, later.definition) &&
    later.args.every((arg, position) => !isFunction(arg) || arg === earlier.args[position])
  );
}

/** Starts again with the functions that repeat in the chain as procedures, unless they are that already. */
function mark(ev: Evaluator, chain: readonly Activation[], occasion: Occasion): void {
  const { procedures, reluctant, strategy } = ev.settings.marks;
  const repeats = chain.flatMap((later, position) => {
    const { node } = later.definition;
    const earlier = chain.slice(0, position).findLast(({ definition }) => definition.node === node);
    return earlier && !procedures.has(node) ? [{ node, isSuited: suitsProcedure(earlier, later) }] : [];
  });
  const suited = repeats.filter(({ isSuited }) => isSuited);
  const chosen = suited.length > 0 ? suited : repeats.slice(0, 1);
  if (chosen.length === 0) return;
  if (occasion === 'by choice' && (chosen.some(({ node }) => reluctant.has(node)) || !strategy.prefersGeneral()))
    return;
  for (const { node } of chosen) procedures.add(node);
  ev.restart();
}

/** Starts again with the functions inlined for as long as they can be, unless that has been tried. */
export function preferInlining(ev: Evaluator, definitions: readonly Definition[]): void {
  const { procedures, reluctant } = ev.settings.marks;
  const untried = definitions.filter(({ node }) => !reluctant.has(node));
  for (const { node } of untried) {
    reluctant.add(node);
    procedures.delete(node);
  }
  if (untried.length > 0) ev.restart();
}

/**
 * Whether the call closes a cycle under a run-time condition, and not for the first time. A helper that is merely nested
 * in its own callback does not, since the callbacks differ.
 */
function repeatsConditionally(ev: Evaluator, chain: readonly Inlined[], node: Node): boolean {
  const last = chain.findLastIndex((call) => nodeOf(call) === node);
  if (last < 0) return false;
  const [before, cycle] = [new Set(chain.slice(0, last).map(nodeOf)), chain.slice(last)];
  const isConditional = ev.region !== chain[last].region || cycle.some(({ mayHaveLeft }) => mayHaveLeft());
  return isConditional && cycle.every((call) => before.has(nodeOf(call)));
}

/** Returns only if the call may be inlined. */
export function admitCall(ev: Evaluator, activation: Activation): void {
  const { node, internal, name } = activation.definition;
  const chain = ev.inlined;
  const markChain = (occasion: Occasion): void =>
    mark(ev, [...chain.map((call) => call.activation), ...(internal ? [] : [activation])], occasion);
  const shown = name || 'this function';
  const hint = 'Let it call one and the same function at each level, or write it as a loop.';

  if (ev.frame.stack.length >= CALL_DEPTH) {
    markChain('by choice');
    if (!ev.learned) {
      if (ev.specialize('straight')) ev.restart();
      markChain('at last');
    }
    ev.refuse(`Calls nest more than ${CALL_DEPTH} deep at \`${shown}\`, and each is inlined.`, hint);
  }
  if (internal || !ev.frame.stack.includes(node)) return;
  if (++ev.recursiveCalls > RECURSIVE_CALLS) {
    markChain('at last');
    ev.giveUp(`The recursion of \`${shown}\` makes more than ${RECURSIVE_CALLS} calls, and each is inlined.`, hint);
  }
  if (!repeatsConditionally(ev, chain, node)) return;
  const outermost = chain.find((call) => nodeOf(call) === node)!;
  // The first call of the cycle could not be told from nesting, and was not counted.
  if (++outermost.conditionalCalls >= CONDITIONAL_CALLS) markChain('by choice');
}

/** Runs `work` as the body of an inlined call. */
export function whileInlining<T>(ev: Evaluator, activation: Activation, mayHaveLeft: () => boolean, work: () => T): T {
  if (activation.definition.internal) return work();
  const call = { activation, region: ev.region, mayHaveLeft, conditionalCalls: 0 };
  return ev.with('inlined', [...ev.inlined, call], work);
}
