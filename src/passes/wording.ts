// Pieces of the remarks and errors that passes write.
import { describePosition } from '../source/diagnostics.ts';
import type { Position } from '../source/position.ts';

/** As in "1 load" and "2 loads". */
export function counted(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? '' : 's'}`;
}

/** The last line of an error's message. */
export function placeLine(position: Position | undefined): string {
  return position ? `\n  at ${describePosition(position)}` : '';
}
