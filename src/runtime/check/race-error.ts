import { RaceError } from '../../errors.ts';
import { describePosition, originalText } from '../../source/diagnostics.ts';
import type { Iteration, Touch } from './history.ts';

const VERBS = { read: 'reads', write: 'writes', update: 'updates', peek: 'reads' };

function describeIteration({ run: { name, outer }, value }: Iteration): string {
  return `${outer ? `${describeIteration(outer)}, ` : ''}${name} = ${value}`;
}

function describeElement({ memory: { origin }, index }: Touch): string {
  if (typeof origin === 'string') return `index ${index} of \`${origin}\``;
  return `index ${index} of the array from \`${origin.position ? originalText(origin.position) : origin.name}\``;
}

function describeTouch(touch: Touch, element: string): string {
  const { position } = touch.statement;
  const place = position ? ` in \`${originalText(position)}\`, at ${describePosition(position)}` : '';
  return `  the iteration ${describeIteration(touch.iteration)} ${VERBS[touch.kind]} ${element}${place}`;
}

function adviceFor(kinds: readonly Touch['kind'][]): string {
  if (!kinds.includes('read'))
    return 'Give each iteration its own element, or let all of them combine their values with an update such as `+=`.';
  return kinds.includes('update')
    ? 'Read the element after the loop, or use the value of the update itself.'
    : 'Write to a second array, or read and write in two loops that follow each other.';
}

export function raceError(earlier: Touch, later: Touch): RaceError {
  const [first, second] = [earlier, later].map(describeElement);
  return new RaceError(
    [
      `Two iterations of a parallel loop race for ${first}.`,
      describeTouch(earlier, 'it'),
      describeTouch(later, second === first ? 'it' : `the same memory, as ${second},`),
      adviceFor([earlier.kind, later.kind]),
    ].join('\n'),
  );
}
