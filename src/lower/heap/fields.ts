// Reading and writing one value of a field. `heap/schema.ts` has the encoding. An absent value appears here as `HOLE`.
import {
  ABSENT,
  BOOLEAN,
  type Field,
  NUMBER,
  NumberKind,
  numberKindOf,
  type Pool,
  STRING,
  type Variant,
} from '../../heap/schema.ts';
import type { Value } from '../../ir/nodes.ts';
import { registerType } from '../../ir/types.ts';
import { constant, int, match, numberOf } from '../../ir/values.ts';
import type { Reference } from '../arrays/indexing.ts';
import { watchUpdate } from '../arrays/updates.ts';
import { forOption } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { toType } from '../numbers.ts';
import { asChars, charsIn } from '../strings/chars.ts';
import { type Definite, HOLE, isBig, isNumber, isString, type JsValue, scalar } from '../values.ts';
import { typedArrayAt } from './arrays.ts';
import { cellOf, loadCount, noSuchObjects, storeCount } from './columns.ts';
import { demandRow } from './escapes.ts';

/** The loads of one read, which a write may turn into a shared update. */
interface Loads {
  word?: Value;
  number?: Value;
}

export function objectAt(ev: Evaluator, pool: Pool, row: Value): Definite {
  return pool.kind === 'record' || pool.kind === 'array' ? { kind: 'stored', pool, row } : typedArrayAt(ev, pool, row);
}

function load(ev: Evaluator, field: Field, index: Value, loads: Loads): JsValue {
  const { b } = ev;
  const { variants, tagBits, owner } = field;
  const { schema } = owner;
  if (variants.length === 0) noSuchObjects(ev, field.name);
  const word = (loads.word = field.hasWords ? ev.noteRead(b.load(cellOf(ev, schema, field.words, index))) : undefined);
  const payload = (): Value => (word ? b.convert('int', b.op('shr', word, constant('i32', tagBits))) : index);
  const valueOf = (variant: Variant): Definite => {
    switch (variant.kind) {
      case 'absent':
        return HOLE;
      case 'constant':
        return ev.inputs.constant(variant.value, field.name);
      case 'boolean':
        return scalar(b.op('ne', payload(), int(0)));
      case 'number':
        loads.number = ev.noteRead(b.load(cellOf(ev, schema, field.numbers, index)));
        return scalar(b.convert(field.numberKind === NumberKind.real ? ev.settings.precision : 'int', loads.number));
      case 'string':
        return { kind: 'chars', schema, start: payload(), length: loadCount(ev, schema, field.lengths, index) };
      case 'object':
        return { kind: 'stored', pool: variant.pool, row: payload() };
    }
  };
  if (variants.length === 1) return unwrapped(ev, valueOf(variants[0]));
  const tag = b.op('and', word!, constant('i32', 2 ** tagBits - 1));
  ev.tagCounts.set(tag, variants.length);
  const options = variants.map((variant, number) => {
    const value = valueOf(variant);
    if (value.kind !== 'stored') return { tag: number, value };
    // A typed array is loaded before anyone tests the tag, so it needs a row that exists.
    const isTyped = value.pool.kind !== 'record' && value.pool.kind !== 'array';
    const row = isTyped ? b.select(b.op('eq', tag, constant('i32', number)), value.row, int(0)) : value.row;
    return { tag: number, value: objectAt(ev, value.pool, row) };
  });
  return { kind: 'choice', tag, options };
}

function unwrapped(ev: Evaluator, value: Definite): Definite {
  return value.kind === 'stored' ? objectAt(ev, value.pool, value.row) : value;
}

function kindOf(number: Value): NumberKind {
  if (number.type !== 'int') return NumberKind.real;
  if (number.kind === 'constant') return numberKindOf(numberOf(number)!);
  return match(number, 'convert')?.args[0].type === 'i32' ? NumberKind.int32 : NumberKind.int;
}

type Updates = ReturnType<typeof watchUpdate>;

function store(ev: Evaluator, field: Field, index: Value, value: Definite, updates?: Updates, loads: Loads = {}): void {
  const { b } = ev;
  const { schema } = field.owner;
  const storeWord = (sort: unknown, payload: Value = int(0)): void => {
    const tag = constant('i32', field.admit(sort));
    if (!field.hasWords) return;
    const target = cellOf(ev, schema, field.words, index);
    const word = b.op('or', b.op('shl', b.op('wrap', payload), constant('i32', field.tagBits)), tag);
    b.store(target, word, sort === BOOLEAN && loads.word ? updates?.(target, word, loads.word) : []);
  };
  schema.note(field, 'isAligned', false);
  // A read loads all columns. In an object that may be scratch, none must seem to be left from another iteration.
  if (index.kind === 'constant' && field.has(STRING) && !isString(value))
    storeCount(ev, schema, field.lengths, index, int(0));
  if (index.kind === 'constant' && field.has(NUMBER) && !isNumber(value)) {
    const unused = cellOf(ev, schema, field.numbers, index);
    b.store(unused, constant(registerType(unused.element), 0));
  }

  if (value === HOLE) return storeWord(ABSENT);
  if (isString(value)) {
    const { start, length } = charsIn(ev, schema, asChars(ev, value, schema));
    storeWord(STRING, start);
    return storeCount(ev, schema, field.lengths, index, length);
  }
  if (value.kind === 'known') return storeWord(value.value);
  if (value.kind === 'host' && typeof value.source.actual === 'function') return storeWord(ev.inputs.pin(value.source));
  if (value.kind !== 'scalar') {
    const { pool, row } = demandRow(ev, value, field);
    return storeWord(pool, row);
  }
  if (isBig(value))
    ev.refuse(`\`${field.name}\` is in the heap, which holds no BigInts.`, 'Keep them in a BigInt64Array.');
  if (value.value.type === 'bool') return storeWord(BOOLEAN, b.select(value.value, int(1), int(0)));

  const kind = kindOf(value.value);
  field.admitNumbers(kind);
  if (kind === NumberKind.real) schema.note(field, 'storesFractions');
  storeWord(NUMBER);
  const target = cellOf(ev, schema, field.numbers, index);
  const number =
    target.element === 'i32' ? b.op('wrap', value.value) : toType(ev, value.value, target.element as 'f64');
  b.store(target, number, updates?.(target, value.value, loads.number));
}

/** Gives a row that has just been taken its first value. */
export function initialize(ev: Evaluator, field: Field, index: Value, value: JsValue): void {
  forOption(ev, value, (option) => store(ev, field, index, option));
}

/** For a field whose variants are texts, not strings to compute with. */
export function initializeConstant(ev: Evaluator, field: Field, index: Value, value: unknown): void {
  const tag = field.admit(value);
  if (field.hasWords) storeCount(ev, field.owner.schema, field.words, index, int(tag));
}

/** `indexFor` gives the row as it is read or written. */
export function fieldReference(
  ev: Evaluator,
  field: Field,
  indexFor: (use: 'read' | 'write') => Value,
  updates: Updates = watchUpdate(ev),
): Reference {
  const loads: Loads = {};
  return {
    read: () => load(ev, field, indexFor('read'), loads),
    write(value: JsValue): void {
      field.owner.schema.note(field, 'isAssigned');
      field.owner.assigned.add(field);
      const index = indexFor('write');
      forOption(ev, value, (option) => store(ev, field, index, option, updates, loads));
    },
  };
}

/** The value, with something else in place of a hole. */
export function withoutHole(value: JsValue, replacement: () => Definite): JsValue {
  if (value.kind !== 'choice') return value === HOLE ? replacement() : value;
  const options = value.options.map((option) => (option.value === HOLE ? { ...option, value: replacement() } : option));
  return { ...value, options };
}
