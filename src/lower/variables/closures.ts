// A function that outlives the run-time condition that made it takes the variables that it sees along, as parts
// of its slot. That is right as long as none of them is ever assigned again.
import { isClass } from '../calls.ts';
import type { Evaluator } from '../evaluator.ts';
import { namesIn } from '../syntax/questions.ts';
import type { Closure } from '../values.ts';
import { Scope } from './scopes.ts';
import type { Assembly, Pieces, Slot } from './slots.ts';

export function closurePieces(ev: Evaluator, closure: Closure, slot: Slot): Pieces {
  const { site, node, scope } = closure;
  const survives = (outer: Scope): boolean => !outer.region || outer.region.encloses(slot.region);
  const used = namesIn(node);
  const names = [...used].filter((name) => scope.owner(name) && !survives(scope.owner(name)!));
  const cells = names.map((name) => scope.find(name)!.cell);
  const losesThis = scope.activation !== scope.nearest(survives).activation && node.type === 'ArrowFunctionExpression';
  const losesCounter = [...used].some((name) => {
    const { renewed, region } = scope.owner(name) ?? {};
    return renewed && slot.region.encloses(region!) && closure.region.loopBeyond(region!);
  });
  const unsuited = losesCounter || isClass(node) || closure.statics || closure.home || (losesThis && used.has('this'));
  if (unsuited || !cells.every((cell) => cell.seal())) {
    ev.refuseRolled(
      'This function is made in a loop or under a run-time condition, and has state that cannot outlive it.',
      'Define the function before the loop or condition.',
    );
  }
  const assemble = ({ ev: reader, parts, slot: { region } }: Assembly): Closure | undefined => {
    const original = reader.made.get(site) as Closure | undefined;
    if (!original) return undefined;
    const copied = original.scope.nearest((outer) => !outer.region || outer.region.encloses(region)).child(reader);
    names.forEach((name, position) => {
      copied.declare(reader, name, parts[position]);
      copied.find(name)!.cell.seal();
    });
    return reader.register({
      ...original,
      site: reader.newSite('function copy'),
      region: reader.region,
      scope: copied,
      isCopy: true,
    });
  };
  return {
    key: ['closure', site],
    parts: cells.map((cell) => cell.read()),
    names: names.map((name) => `.${name}`),
    assemble,
  };
}
