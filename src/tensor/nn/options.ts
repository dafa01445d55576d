// What the options of networks must be.
import { brief } from '../../support/messages.ts';
import { isCount, requireOptions, type Rule, type Rules } from '../../support/rules.ts';
import type { Pair, Window } from '../ops/windows.ts';

const sides = (least: number): Rule => [
  `a whole number from ${least} up, or two for [height, width]`,
  (value) =>
    isCount(value, least) ||
    (Array.isArray(value) && value.length === 2 && value.every((side) => isCount(side, least))),
];

export const POSITION: Rule = ['a whole number from 0 up', (value) => isCount(value, 0)];
export const AMOUNT: Rule = ['a number from 0 up', (value) => Number.isFinite(value) && (value as number) >= 0];
export const FRACTION: Rule = ['a number from 0 to below 1', (value) => AMOUNT[1](value) && (value as number) < 1];
export const SIZE_2D: Rule = sides(1);

/** One number serves both sides. */
export type Size2d = number | readonly [height: number, width: number];

export interface WindowOptions {
  readonly stride?: Size2d | undefined;
  /** On each side. Default 0. */
  readonly padding?: Size2d | undefined;
  /** The distance between a window's elements. Default 1. */
  readonly dilation?: Size2d | undefined;
}

export const WINDOW_RULES: Rules<WindowOptions> = { stride: SIZE_2D, padding: sides(0), dilation: SIZE_2D };

export const pairOf = (value: Size2d): Pair => (typeof value === 'number' ? [value, value] : [value[0], value[1]]);

export function stepsOf(
  { stride, padding = 0, dilation = 1 }: WindowOptions,
  usualStride: Size2d,
): Omit<Window, 'size'> {
  return { stride: pairOf(stride ?? usualStride), padding: pairOf(padding), dilation: pairOf(dilation) };
}

export function checkOptions<Options>(name: string, options: Options, rules: Rules<Options>): void {
  requireOptions(options, rules, `${name}'s`, `{ ${Object.keys(rules)[0]} }`);
}

export function checkArgument(name: string, role: string, value: unknown, [wanted, test]: Rule): void {
  if (!test(value)) throw new TypeError(`The ${role} of ${name} must be ${wanted}, not ${brief(value)}.`);
}
