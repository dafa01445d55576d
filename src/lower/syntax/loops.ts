// Serial loops. One whose test is known at compile time is unrolled while it stays small, which
// keeps the arrays that it indexes in registers.
import type { DoWhileStatement, Expression, ForStatement, WhileStatement } from 'acorn';
import type { Value } from '../../ir/nodes.ts';
import { branch, inRegion, jump, newTarget, type Target, UNREACHABLE, withTarget } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { type Place, ROLLED_ROUNDS, type Site, UNROLLED_ROUND } from '../facts.ts';
import { FORCED_LENGTH, UNROLL_ITERATIONS, UNROLL_STATEMENTS, UNROLL_STEPS } from '../limits.ts';
import { condition, discard } from './expressions.ts';
import { declareAll, execute, inNewScope, withExit } from './statements.ts';

export interface Loop {
  readonly names: readonly string[];
  /** All must hold, in turn, for the loop to go on. */
  readonly tests: readonly (() => Value)[];
  readonly testsFirst: boolean;
  readonly staysRolled?: boolean | undefined;
  body(): void;
  /** `unrolled` is false where one evaluation stands for all rounds. */
  advance(unrolled: boolean): void;
}

/** Evaluates one round of a loop's body. */
export function round(ev: Evaluator, names: readonly string[], end: Target, body: () => void): void {
  withTarget(ev, ev.newSite('continue'), (next) =>
    withExit(ev, { kind: 'loop', names, break: end, continue: next }, body),
  );
}

export function serialLoop(ev: Evaluator, loop: Loop): void {
  const site = ev.newSite('loop');
  if (site.place.rolled || (loop.staysRolled && !site.place.mustUnroll)) return rolled(ev, site, loop);
  withTarget(ev, site, (end) => {
    const [{ size }, { steps }, { place }] = [ev.b, ev, site];
    if (unrolled(ev, site, loop, end)) return;
    place.rolled = ev.learned = true;
    // If each loop of a deep nest tried the loops in it twice, the work would double with every level.
    if (ev.steps - steps > 2 * UNROLL_STEPS) place.child(ROLLED_ROUNDS).rollLoopsLike(place.child(UNROLLED_ROUND));
    // The wasted attempt must not count against the loops around this one.
    ev.b.size = size;
    rolled(ev, site, loop);
  });
}

/** Returns false if the loop turns out to need a run-time form. */
function unrolled(ev: Evaluator, site: Site, loop: Loop, end: Target): boolean {
  const { b, parallelLoops, steps } = ev;
  const { size } = b;
  const { place } = site;
  const isSmall = (count: number): boolean =>
    count < UNROLL_ITERATIONS &&
    b.size - size <= UNROLL_STATEMENTS &&
    ev.steps - steps <= UNROLL_STEPS &&
    ev.parallelLoops === parallelLoops;
  for (let count = 0; ; count++) {
    const outcome = ev.with('site', site.repetition(count).child(UNROLLED_ROUND), () => {
      for (const test of loop.testsFirst || count > 0 ? loop.tests : []) {
        const holds = test();
        if (holds.kind !== 'constant') {
          place.test = holds;
          return 'rolled';
        }
        if (!holds.value) return 'done';
      }
      const open = loop.tests.length === 0 && end.jumped;
      place.isTooLong ||= count === FORCED_LENGTH;
      if (open || !(place.mustUnroll ? count < FORCED_LENGTH : isSmall(count))) return 'rolled';
      round(ev, loop.names, end, loop.body);
      loop.advance(true);
      return 'again';
    });
    if (outcome !== 'again') return outcome === 'done';
  }
}

function rolled(ev: Evaluator, site: Site, loop: Loop): void {
  let ends = false;
  ev.b.labelled('loop', (label) => {
    const end = newTarget(ev, site, label);
    const test = (): void => {
      for (const holds of loop.tests) branch(ev, ev.b.op('not', holds()), () => jump(ev, end, 'break'));
    };
    ev.with('site', site.child(ROLLED_ROUNDS), () =>
      inRegion(ev, 'loop', () => {
        ev.region.specialize = () => unrollAfterAll(ev, site.place);
        ev.region.isTooLongToUnroll = site.place.isTooLong;
        if (loop.testsFirst) test();
        round(ev, loop.names, end, loop.body);
        loop.advance(false);
        if (!loop.testsFirst) test();
      }),
    );
    ends = end.jumped;
    ev.path = end.path ?? ev.path;
  });
  // A pass that is going to be repeated may have taken the counter for a constant.
  if (!ends && !ev.learned) throw UNREACHABLE;
}

function unrollAfterAll(ev: Evaluator, place: Place): boolean {
  if (place.test) return ev.bake(place.test);
  if (place.mustUnroll) return false;
  place.mustUnroll = true;
  place.rolled = false;
  return true;
}

function conjuncts(test: Expression | null | undefined): Expression[] {
  if (!test || (test.type === 'Literal' && test.value)) return [];
  return test.type === 'LogicalExpression' && test.operator === '&&'
    ? [...conjuncts(test.left), ...conjuncts(test.right)]
    : [test];
}

export function classicLoop(
  ev: Evaluator,
  node: ForStatement | WhileStatement | DoWhileStatement,
  names: readonly string[],
): void {
  const { init, update } = node.type === 'ForStatement' ? node : { init: undefined, update: undefined };
  const outer = ev.scope;
  inNewScope(ev, () => {
    if (init?.type === 'VariableDeclaration') {
      declareAll(ev, [init]);
      ev.scope.renewed = true;
      execute(ev, init);
    } else if (init) discard(ev, init);
    serialLoop(ev, {
      names,
      tests: conjuncts(node.test).map((test) => () => condition(ev, test)),
      testsFirst: node.type !== 'DoWhileStatement',
      // In a scope of the round's own, a closure that sees the counter cannot outlive the round unnoticed.
      body: () => inNewScope(ev, () => execute(ev, node.body)),
      advance(isUnrolled: boolean): void {
        if (isUnrolled) {
          // Each round has its own `let` variables, which closures may keep.
          const { variables } = ev.scope;
          ev.scope = outer.child(ev);
          for (const [name, { cell, constant }] of variables) ev.scope.declare(ev, name, cell.read(), constant);
        }
        if (update) discard(ev, update);
      },
    });
  });
}
