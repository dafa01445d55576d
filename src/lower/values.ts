// What an expression evaluates to while it is being compiled.
import type { Class, Function as FunctionNode } from 'acorn';
import type { Key } from '../heap/keys.ts';
import type { Pool, Schema } from '../heap/schema.ts';
import type { For, Value } from '../ir/nodes.ts';
import type { RecipeFunction } from '../ir/recipes.ts';
import type { Literal } from '../ir/types.ts';
import { constant, int } from '../ir/values.ts';
import type { TypedArrayName } from '../language/arrays.ts';
import type { PlainElements } from '../language/plain-arrays.ts';
import type { FunctionCode } from '../source/reader.ts';
import type { Place, Site } from './facts.ts';
import type { Source } from './host/source.ts';
import type { Region } from './regions.ts';
import type { Cell } from './variables/cells.ts';
import type { Alias } from './variables/copies.ts';
import type { Scope } from './variables/scopes.ts';
import type { Slot } from './variables/slots.ts';

export interface Known {
  readonly kind: 'known';
  readonly value: undefined | null | string | symbol;
  /** Of a string from outside. */
  readonly source?: Source;
}

/** A number (`int`, `f32` or `f64`), boolean or BigInt. It is known now if its IR value is a constant. */
export interface Scalar {
  readonly kind: 'scalar';
  readonly value: Value;
}

/** A string that depends on run-time values, which the host spells out in an error or a result. */
export interface Text {
  readonly kind: 'text';
  readonly parts: readonly JsValue[];
  readonly render: RecipeFunction;
  /** Where it may have been built. */
  readonly origins: ReadonlySet<Place>;
}

/** A string in a heap. Its start and length are `int`s. */
export interface Chars {
  readonly kind: 'chars';
  readonly schema: Schema;
  readonly start: Value;
  readonly length: Value;
}

/** An object or a plain array in a heap. Its row is an `int`. */
export interface Stored {
  readonly kind: 'stored';
  readonly pool: Pool;
  readonly row: Value;
}

/** Made by the kernel: the site finds it again in the next pass, and it lives as long as the region. */
export interface Made {
  readonly site: Site;
  readonly region: Region;
}

/** An object whose fields are variables. */
export interface Scalarized extends Made {
  /** Where it was made, and where the objects that it is a copy of were. */
  readonly origins: ReadonlySet<Place>;
  /** Where the objects were made that have moved into it, whole, through a result. */
  readonly predecessors: Set<Place>;
  /** A copy of it exists, or it is one. */
  copied: boolean;
  readonly born: number;
  lastWrite: number;
  /** For a copy that is read from a variable: assigns to the variable's own part. */
  writeBack: ((copy: Scalarized, position: number, value: JsValue) => void) | undefined;
}

export interface Accessor {
  readonly get: JsValue | undefined;
  readonly set: JsValue | undefined;
}

export interface Instance extends Scalarized {
  readonly kind: 'instance';
  readonly prototype: JsValue;
  readonly fields: Map<Key, Cell | Accessor>;
  /** The fields that are added under a run-time condition. */
  readonly uncertain: Set<Key>;
  /** The fields that are not enumerable. */
  readonly hidden: Set<Key>;
  /** It has been copied to the heap, and nothing may use it any more. */
  isRetired?: boolean;
}

export type ArrayName = TypedArrayName | 'Array';

/** A short array in registers. */
export interface List extends Scalarized {
  readonly kind: 'list';
  readonly type: ArrayName;
  readonly cells: Cell[];
}

/** What a plain array holds. */
export interface Plain {
  elements: PlainElements | undefined;
  holey: boolean;
  /** Its holes stand for elements that are `undefined`, so reading one is no error. */
  blank?: boolean;
  /** Notes that the kernel writes to it. */
  written?: boolean;
}

export interface Storage {
  readonly array: Value;
  /** Who made it; the host's own arrays have a source instead. */
  readonly made: Made | undefined;
  readonly source: Source | undefined;
  /** Of an array variable: the host's arrays that it may be. */
  readonly sources?: readonly Source[];
  /** Known for arrays that the kernel makes. */
  readonly bytes: Value | undefined;
  /** For a plain array: the facts of each array that it may be. */
  readonly plain: readonly Plain[] | undefined;
  /** The builder's size once the array was made. */
  readonly madeAt?: number;
  /** For the elements that a slot has copied: where they came from, and when they were read. */
  readonly held?: Alias & { readonly origin: Site; readonly slot: Slot };
  /** For a variable of the host's schedule: where its arrays may have been made. */
  readonly origins?: ReadonlySet<Place>;
  /** It holds all the typed arrays of a heap. */
  readonly isHeap?: boolean;
  /** For a plain array whose length changes at run time. */
  readonly growth?: { readonly length: Cell; readonly capacity: number };
}

/** An array in memory. Offset and length are `int`s that count elements. */
export interface View {
  readonly kind: 'view';
  readonly type: ArrayName;
  readonly storage: Storage;
  readonly offset: Value;
  readonly length: Value;
  /** An `int` that tells array objects apart. It is negative where one place makes many. */
  readonly identity: Value;
  /** A host array whose prototype it shares, which may be Buffer's. */
  readonly model: Source | undefined;
  /** Of a typed array that is an object of a heap. */
  readonly stored?: Pick<Stored, 'pool' | 'row'> | undefined;
}

/** An ArrayBuffer. */
export interface Bytes {
  readonly kind: 'bytes';
  readonly storage: Storage;
  readonly length: Value;
}

/** A function or class, ready to be inlined. */
export interface Definition {
  readonly node: FunctionNode | Class;
  readonly code: FunctionCode;
  readonly scope: Scope;
  readonly name: string;
  /** Derecho's own code: errors in it are reported at the user's call. */
  readonly internal: boolean;
  /** The object that holds it as a method, for `super`. */
  readonly home: JsValue | undefined;
}

export interface Closure extends Made, Definition {
  readonly kind: 'closure';
  /** Its own properties, made when first needed. */
  statics: Instance | undefined;
  /** It was put together from a slot, so its identity is lost. */
  readonly isCopy?: boolean;
}

export interface BoundFunction extends Made {
  readonly kind: 'bound';
  readonly target: JsValue;
  readonly receiver: JsValue;
  readonly args: readonly JsValue[];
}

/** An object or function that exists on the host. */
export interface Host {
  readonly kind: 'host';
  readonly source: Source;
}

export interface IntegerRange {
  readonly kind: 'range';
  readonly order: For['order'];
  readonly start: Value;
  readonly step: Value;
  readonly count: Value;
  readonly staysRolled?: boolean;
}

export interface ArrayIterator {
  readonly kind: 'iterator';
  readonly yields: 'keys' | 'values' | 'entries';
  readonly array: JsValue;
  /** Whether it has yet to be walked. */
  readonly isFresh: Cell;
}

/** An error that the host will construct, should it be thrown. */
export interface PendingError {
  readonly kind: 'error';
  readonly class: Host;
  readonly args: readonly JsValue[];
  /** The properties that are assigned to it afterwards. */
  readonly extras: JsValue;
}

/** One of several values, picked at run time by an i32 tag. No option is itself a choice. */
export interface Choice {
  readonly kind: 'choice';
  readonly tag: Value;
  readonly options: readonly { readonly tag: number; readonly value: Definite }[];
}

export type Definite =
  | Known
  | Scalar
  | Text
  | Chars
  | Stored
  | Instance
  | List
  | View
  | Bytes
  | Closure
  | BoundFunction
  | Host
  | IntegerRange
  | ArrayIterator
  | PendingError;

export type JsValue = Definite | Choice;

export type Primitive = Known['value'] | Literal;

export const UNDEFINED: Known = { kind: 'known', value: undefined };
/** An element of a list that was never given a value. */
export const HOLE: Known = { kind: 'known', value: undefined };
export const NULL: Known = { kind: 'known', value: null };

export function scalar(value: Value): Scalar {
  return { kind: 'scalar', value };
}

export function literal(value: Primitive): Known | Scalar {
  if (typeof value === 'boolean') return scalar(constant('bool', value));
  if (typeof value === 'bigint') return scalar(constant('big', value));
  if (typeof value !== 'number') return { kind: 'known', value };
  // Infinity counts as whole, so that `let best = Infinity` can go on to hold integers exactly.
  return scalar(Number.isFinite(value) && !Number.isInteger(value) ? constant('f64', value) : int(value));
}

/** The primitive that the value is, if that is known now. */
export function primitiveOf(value: JsValue): { readonly value: Primitive } | undefined {
  if (value.kind === 'known') return value;
  return value.kind === 'scalar' && value.value.kind === 'constant' ? value.value : undefined;
}

export function optionsOf(value: JsValue): Definite[] {
  return value.kind === 'choice' ? value.options.map((option) => option.value) : [value];
}

export function mayBe(value: JsValue, test: (option: Definite) => boolean): boolean {
  return value.kind === 'choice' ? value.options.some((option) => test(option.value)) : test(value);
}

export function isNullish(value: Definite): boolean {
  return value.kind === 'known' && (value.value === undefined || value.value === null);
}

export function isUndefined(value: JsValue): boolean {
  return value.kind === 'known' && value.value === undefined;
}

export function isNumber(value: JsValue): value is Scalar {
  return value.kind === 'scalar' && value.value.type !== 'bool' && value.value.type !== 'big';
}

export function isBig(value: JsValue): boolean {
  return value.kind === 'scalar' && value.value.type === 'big';
}

export function isString(value: JsValue): boolean {
  return value.kind === 'text' || value.kind === 'chars' || (value.kind === 'known' && typeof value.value === 'string');
}

export function typeOf(value: Definite): string {
  switch (value.kind) {
    case 'known':
      return typeof value.value;
    case 'scalar':
      return value.value.type === 'bool' ? 'boolean' : value.value.type === 'big' ? 'bigint' : 'number';
    case 'text':
    case 'chars':
      return 'string';
    case 'closure':
    case 'bound':
      return 'function';
    case 'host':
      return typeof value.source.actual;
    default:
      return 'object';
  }
}

export function isObject(value: Definite): boolean {
  return value.kind !== 'known' && value.kind !== 'scalar' && !isString(value);
}

/** For messages: "a number", "an array". */
export function describe(value: JsValue): string {
  if (value.kind === 'choice') return [...new Set(value.options.map((option) => describe(option.value)))].join(' or ');
  if (value.kind === 'known' && value.value == null) return String(value.value);
  if (value.kind === 'list' || value.kind === 'view' || (value.kind === 'stored' && value.pool.kind === 'array'))
    return 'an array';
  if (value.kind === 'range') return 'a range';
  const type = typeOf(value);
  return type === 'object' ? 'an object' : `a ${type}`;
}
