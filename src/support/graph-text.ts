// Writes a graph of plain data as JSON, and reads it back with its sharing. It has no cycles. Functions cannot be
// written, so they are listed apart, and the text holds their numbers.

export type AnyFunction = (...args: unknown[]) => unknown;

/** Anything but a plain object is an array that starts with its tag. */
type Json = string | number | boolean | null | { [key: string]: Json } | Json[];

export interface GraphText {
  readonly text: string;
  readonly functions: readonly AnyFunction[];
}

/** `replace` may give another value for a property. */
export function writeGraph(root: unknown, replace: (key: string, value: unknown, owner: object) => unknown): GraphText {
  const numbers = new Map<object, number>();
  const functions = new Map<AnyFunction, number>();

  function writeObject(object: object): Json {
    if (Array.isArray(object)) return ['array', ...object.map(write)];
    if (object instanceof Set) return ['set', ...[...object].map(write)];
    if (object instanceof Map) return ['map', ...[...object].map(write)];
    if (object instanceof Uint32Array) return ['words', ...object];
    const fields: Record<string, Json> = {};
    for (const [key, value] of Object.entries(object)) fields[key] = write(replace(key, value, object));
    return fields;
  }

  function write(value: unknown): Json {
    switch (typeof value) {
      case 'undefined':
        return ['undefined'];
      case 'bigint':
        return ['bigint', String(value)];
      case 'number':
        return Object.is(value, -0) ? ['number', '-0'] : Number.isFinite(value) ? value : ['number', String(value)];
      case 'function':
        if (!functions.has(value as AnyFunction)) functions.set(value as AnyFunction, functions.size);
        return ['function', functions.get(value as AnyFunction)!];
      case 'object': {
        if (value === null) return null;
        if (numbers.has(value)) return ['again', numbers.get(value)!];
        const json = writeObject(value);
        numbers.set(value, numbers.size);
        return json;
      }
      default:
        return value as Json;
    }
  }

  return { text: JSON.stringify(write(root)), functions: [...functions.keys()] };
}

export function readGraph(text: string, functionAt: (number: number) => AnyFunction): unknown {
  const objects: object[] = [];

  function numbered(object: object): object {
    objects.push(object);
    return object;
  }

  function read(json: Json): unknown {
    if (typeof json !== 'object' || json === null) return json;
    if (!Array.isArray(json)) {
      const fields: Record<string, unknown> = {};
      for (const key in json) fields[key] = read(json[key]);
      return numbered(fields);
    }
    const parts = json.slice(1);
    switch (json[0]) {
      case 'array':
        return numbered(parts.map(read));
      case 'set':
        return numbered(new Set(parts.map(read)));
      case 'map':
        return numbered(new Map(parts.map(read) as [unknown, unknown][]));
      case 'words':
        return numbered(Uint32Array.from(parts as number[]));
      case 'again':
        return objects[parts[0] as number];
      case 'function':
        return functionAt(parts[0] as number);
      case 'bigint':
        return BigInt(parts[0] as string);
      case 'number':
        return Number(parts[0]);
      default:
        return undefined;
    }
  }

  return read(JSON.parse(text) as Json);
}
