// Arrays through which threads hand each other scalars of any machine type.
import type { Builder } from '../../ir/builder.ts';
import type { Value } from '../../ir/nodes.ts';
import type { Element, ScalarType, Space } from '../../ir/types.ts';
import { i32, scalarTypeOf } from '../../ir/values.ts';

const elementFor = (type: ScalarType): Element => (type === 'bool' ? 'i32' : (type as Element));

export function newCells(b: Builder, space: Space, type: ScalarType, length: Value, name: string): Value {
  return b.allocate({ space, element: elementFor(type), length, contents: 'undefined', name });
}

export function storeCell(b: Builder, array: Value, index: Value, value: Value): void {
  const stored = value.type === 'bool' ? b.select(value, i32(1), i32(0)) : value;
  b.store({ array, element: elementFor(scalarTypeOf(value)), index }, stored);
}

export function loadCell(b: Builder, array: Value, index: Value, type: ScalarType): Value {
  const stored = b.load({ array, element: elementFor(type), index });
  return type === 'bool' ? b.op('ne', stored, i32(0)) : stored;
}
