// A launch's grid as tiling sees it: a few indices, and the code of one iteration.
import type { Builder } from '../../ir/builder.ts';
import type { Body, Launch, Value } from '../../ir/nodes.ts';
import { i32, int, match, numberOf, TRUE } from '../../ir/values.ts';
import { definedIn } from '../../ir/walk.ts';
import { gridLoops } from '../variants/nests.ts';

export interface Dimension {
  /** An i32. */
  readonly index: Value;
  /** The host's `int`. */
  readonly extent: Value;
}

export interface Nest {
  /** Outermost first. */
  readonly dimensions: readonly Dimension[];
  /** With the code that stands ahead of the grid's loops and between them. */
  readonly iteration: Body;
  readonly reduces: boolean;
  /** The host's condition under which these are the launch's iterations. */
  readonly isWhole: Value;
}

/** What stands for the grid's indices. */
export type Place = readonly (readonly [index: Value, value: Value])[];

/** `0, 1, ..., count - 1`. */
export const upTo = (count: number): number[] => Array.from({ length: count }, (_, at) => at);

/** Of a value that is not negative, by a power of two. */
export function divide(b: Builder, value: Value, by: number): [quotient: Value, remainder: Value] {
  return [b.op('shr', value, i32(Math.log2(by))), b.op('and', value, i32(by - 1))];
}

/** `first + stride * count`, in i32. */
export function stepped(b: Builder, first: Value, stride: number, count: Value): Value {
  return b.op('add', first, b.op('mul', count, i32(stride)));
}

/** The host's integer that an i32 of this code stands for, if there is one. */
export function onHost(value: Value, { iteration, dimensions }: Nest): Value | undefined {
  const number = numberOf(value);
  if (number !== undefined) return int(number);
  const source = match(value, 'convert')?.args[0];
  const wanted = source?.type === 'int' ? source : value;
  return definedIn(iteration).has(wanted) || dimensions.some(({ index }) => index === wanted) ? undefined : wanted;
}

/** The dimensions along which no tile extends. They share the groups along z. */
export function batchOf(b: Builder, { dimensions }: Nest, tiled: readonly (Dimension | undefined)[]): Place {
  const batches = dimensions.filter((dimension) => !tiled.includes(dimension)).toReversed();
  let rest = b.ask('group2', 'u32');
  return batches.map(({ index, extent }, at) => {
    if (at === batches.length - 1) return [index, b.convert('i32', rest)];
    const [all, count] = [rest, b.convert('u32', extent)];
    rest = b.op('div', all, count);
    return [index, b.convert('i32', b.op('sub', all, b.op('mul', rest, count)))];
  });
}

export function nestOf({ body, variant, extents }: Launch): Nest | undefined {
  const grid = gridLoops(body);
  if (variant !== 'fast' || grid.length === 0) return undefined;
  if (grid.some(({ order, index }) => order !== 'parallel' || index.type !== 'i32')) return undefined;
  const levels = [body, ...grid.map((loop) => loop.body)];
  return {
    dimensions: grid.map(({ index }, at) => ({ index, extent: extents[at] })),
    iteration: levels.flatMap((level, at) => (at < grid.length ? level.slice(0, level.indexOf(grid[at])) : level)),
    isWhole: TRUE,
    reduces: grid[0].reductions.length > 0 || grid.some((loop, at) => levels[at].at(-1) !== loop),
  };
}
