// What options must be, and the errors for those that are not.
import { inspect } from 'node:util';

/** What a value must be, and the test of that. */
export type Rule = readonly [wanted: string, test: (value: unknown) => boolean];

export type Rules<Options> = Readonly<Record<keyof Options, Rule>>;

export const isCount = (value: unknown, least: number): boolean =>
  Number.isSafeInteger(value) && (value as number) >= least;

export const FLAG: Rule = ['true or false', (value) => typeof value === 'boolean'];
export const COUNT: Rule = ['a whole number above zero', (value) => isCount(value, 1)];
export const FINITE: Rule = ['a finite number', Number.isFinite];
export const SIGNAL: Rule = ['an AbortSignal', (value) => value instanceof AbortSignal];

/** `owner` is whose options they are. */
export function requireOptions<Options>(options: Options, rules: Rules<Options>, owner: string, example: string): void {
  if (typeof options !== 'object' || options === null || Array.isArray(options) || ArrayBuffer.isView(options))
    throw new TypeError(`${owner} options are an object, such as ${example}.`);
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(rules, name))
      throw new TypeError(`There is no option \`${name}\`. The options are: ${Object.keys(rules).join(', ')}.`);
    const [wanted, test] = rules[name as keyof Options];
    if (value !== undefined && !test(value))
      throw new TypeError(`The option \`${name}\` must be ${wanted}, not ${inspect(value, { depth: 1 })}.`);
  }
}
