// Strings at run time. One that is built stays a `Text`, which costs nothing, for as long as it is only thrown, printed
// or returned. Once the kernel looks into it, the place that builds it writes its code units to the heap instead.
import type { Schema } from '../../heap/schema.ts';
import type { Value } from '../../ir/nodes.ts';
import { RECIPE_FUNCTIONS } from '../../ir/recipes.ts';
import { int } from '../../ir/values.ts';
import { callPrelude } from '../calls.ts';
import { mapOption } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { storeCount, takeRows } from '../heap/columns.ts';
import { promote } from '../heap/escapes.ts';
import {
  type Chars,
  type Definite,
  describe,
  isBig,
  isNullish,
  isString,
  type JsValue,
  type Known,
  literal,
  mayBe,
  primitiveOf,
  scalar,
  type Text,
  UNDEFINED,
} from '../values.ts';
import * as prelude from './prelude.ts';

export const isRunTimeString = ({ kind }: Definite): boolean => kind === 'text' || kind === 'chars';

export function newText(ev: Evaluator, render: Text['render'], parts: readonly JsValue[]): JsValue {
  const known = parts.map(primitiveOf);
  if (known.every((part) => part !== undefined))
    return literal(RECIPE_FUNCTIONS[render](known.map((part) => part.value)) as string);
  const { place } = ev.newSite('text');
  if (!place.isSpelled) return { kind: 'text', render, parts, origins: new Set([place]) };
  const [first, ...rest] = piecesOf(ev, render, parts);
  if (!place.accumulates) return rest.length === 0 ? first : joinPieces(ev, [first, ...rest]);
  return rest.reduce((text, more) => callPrelude(ev, prelude.append, UNDEFINED, [text, more]), first);
}

/** Starts again with the text in the heap. One that `accumulates` is built from its own earlier value. */
export function spellOut(ev: Evaluator, { origins }: Text, accumulates: boolean): never {
  for (const place of origins) {
    place.isSpelled = true;
    place.accumulates ||= accumulates;
  }
  return ev.restart();
}

/** A string from outside is a constant only until the kernel indexes or compares it at run time. */
export function generalize(ev: Evaluator, { source }: Known): void {
  if (source && !source.traits.baked && ev.settings.strategy.prefersGeneral()) promote(ev, source);
}

/** Of a string. A literal goes to the given heap. */
export function asChars(ev: Evaluator, string: Definite, schema?: Schema): Chars {
  if (string.kind === 'text') spellOut(ev, string, false);
  if (string.kind !== 'known') return string as Chars;
  generalize(ev, string);
  const [home, value] = [schema ?? ev.inputs.heaps.own.schema, string.value as string];
  return { kind: 'chars', schema: home, start: int(home.literal(value)), length: int(value.length) };
}

/** The value, with any string that it may be as `Chars`. */
export function withChars(ev: Evaluator, value: JsValue): JsValue {
  if (!mayBe(value, (option) => isString(option) && option.kind !== 'chars')) return value;
  return mapOption(ev, value, (option) => (isString(option) ? asChars(ev, option) : option));
}

/** A word follows each string, so that `append` never looks into another. */
export function blankChars(ev: Evaluator, length: Value, schema: Schema = ev.inputs.heaps.own.schema): Chars {
  const start = takeRows(ev, schema, schema.text.table, ev.b.op('add', length, int(1)));
  storeCount(ev, schema, schema.text, ev.b.op('add', start, length), int(0));
  return { kind: 'chars', schema, start, length };
}

/** The string, or a copy of it if it is in another heap. */
export function charsIn(ev: Evaluator, schema: Schema, chars: Chars): Chars {
  return chars.schema === schema ? chars : joinPieces(ev, [chars], schema);
}

function joinPieces(ev: Evaluator, pieces: readonly JsValue[], schema?: Schema): Chars {
  const { b } = ev;
  const starts: Value[] = [int(0)];
  for (const piece of pieces) {
    const length = mapOption(ev, piece, (chars) => scalar((chars as Chars).length));
    starts.push(b.op('add', starts.at(-1)!, (length as { value: Value }).value));
  }
  const joined = blankChars(ev, starts.at(-1)!, schema);
  pieces.forEach((piece, at) => callPrelude(ev, prelude.copy, UNDEFINED, [joined, scalar(starts[at]), piece]));
  return joined;
}

function piecesOf(ev: Evaluator, render: Text['render'], parts: readonly JsValue[]): JsValue[] {
  const inOrder = render === 'join' ? separated(ev, parts) : parts;
  if (render === 'toString')
    return [
      callPrelude(
        ev,
        prelude.digits,
        UNDEFINED,
        parts.map((part) => notBig(ev, part)),
      ),
    ];
  if (render !== 'concat' && render !== 'join')
    ev.refuse(
      `The result of \`${render}\` can only be thrown, printed or returned.`,
      'Round to an integer, and use a template.',
    );
  const pieces = inOrder.flatMap((part) => {
    if (primitiveOf(part)?.value === '') return [];
    return part.kind === 'text' ? piecesOf(ev, part.render, part.parts) : [stringOf(ev, part)];
  });
  return pieces.length > 0 ? pieces : [asChars(ev, literal(''))];
}

function separated(ev: Evaluator, [separator, ...items]: readonly JsValue[]): JsValue[] {
  const shown = items.map((item) => mapOption(ev, item, (option) => (isNullish(option) ? literal('') : option)));
  return shown.flatMap((item, at) => (at === 0 ? [item] : [separator, item]));
}

export function mayHoldFractions({ parts }: Text): boolean {
  const isFractional = (part: Definite): boolean =>
    part.kind === 'text'
      ? mayHoldFractions(part)
      : part.kind === 'scalar' &&
        part.value.kind !== 'constant' &&
        part.value.type !== 'int' &&
        part.value.type !== 'bool';
  return parts.some((part) => mayBe(part, isFractional));
}

function notBig(ev: Evaluator, value: JsValue): JsValue {
  if (mayBe(value, isBig))
    ev.refuse('A string that the kernel stores or looks into cannot hold a BigInt.', 'Convert it with Number(x).');
  return value;
}

/** JavaScript's ToString, of a primitive. */
function stringOf(ev: Evaluator, value: JsValue): JsValue {
  return mapOption(ev, value, (option) => {
    if (option.kind === 'text') return joinPieces(ev, piecesOf(ev, option.render, option.parts));
    if (isString(option)) return asChars(ev, option);
    const known = primitiveOf(option);
    if (known) return asChars(ev, literal(`${known.value as string}`));
    if (option.kind !== 'scalar')
      return ev.refuse(`A kernel cannot turn ${describe(option)} into a string here.`, 'Name its fields.');
    if (option.value.type !== 'bool') return callPrelude(ev, prelude.digits, UNDEFINED, [notBig(ev, option)]);
    const [yes, no] = ['true', 'false'].map((word) => asChars(ev, literal(word)));
    const [start, length] = (['start', 'length'] as const).map((part) =>
      ev.b.select(option.value, yes[part], no[part]),
    );
    return { ...yes, start, length };
  });
}
