// The keys of fields: JavaScript's own, private names, and those that only the heap has.

export type Key = string | symbol;

/** The key under which a pool of arrays has its elements. */
export const ELEMENTS: unique symbol = Symbol('elements');
/** Fields that the host works out: an object's keys as JSON, a number to hash it by, and a Map's or Set's `HashTable`. */
export const KEYS: unique symbol = Symbol('keys');
export const IDENTITY: unique symbol = Symbol('identity');
export const TABLE: unique symbol = Symbol('table');

const privateKeys = new Map<string, symbol>();

/** The key of `#name`. It is a symbol, since any string may name a public property. */
export function privateKey(name: string): symbol {
  const text = `#${name}`;
  if (!privateKeys.has(text)) privateKeys.set(text, Symbol(text));
  return privateKeys.get(text)!;
}

export function isPrivate(key: PropertyKey): boolean {
  return typeof key === 'symbol' && privateKeys.get(key.description ?? '') === key;
}

/** As the user writes it. */
export function nameOfKey(key: Key): string {
  return isPrivate(key) ? (key as symbol).description! : String(key);
}
