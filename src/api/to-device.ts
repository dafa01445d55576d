import { types } from 'node:util';
import { keepOnHost } from '../language/aliases.ts';
import { isOnDevice, type TypedArray, typedArrayName } from '../language/arrays.ts';
import { type DeviceArray, Resident } from '../runtime/device-array.ts';
import { type DeviceGraph, Graph } from '../runtime/device-graph.ts';
import { requireAttached } from '../runtime/host-arrays.ts';
import { inspectorReader } from '../source/inspector-reader.ts';
import { warmUpCompiler } from './compiler.ts';
import { type DeviceSelector, selectDevice } from './devices.ts';

let madeDeviceArrays = false;

export function hasMadeDeviceArrays(): boolean {
  return madeDeviceArrays;
}

/** Copies a typed array to a device, where it stays between calls. */
export function toDevice<T extends TypedArray>(array: T, selector?: DeviceSelector): DeviceArray<T>;
/** Lends a device all that an object or array reaches. Leave these objects alone until `read` has brought them up to date. */
export function toDevice<T extends object>(root: T, selector?: DeviceSelector): DeviceGraph<T>;
export function toDevice(value: object, selector?: DeviceSelector): DeviceArray | DeviceGraph {
  const type = ArrayBuffer.isView(value) ? typedArrayName(value) : undefined;
  const isRaw =
    ArrayBuffer.isView(value) || types.isAnyArrayBuffer(value) || isOnDevice(value) || value instanceof Graph;
  if (!type && (typeof value !== 'object' || value === null || isRaw))
    throw new TypeError("toDevice takes a typed array, such as a Float32Array, or an object or array of the host's.");
  const array = value as TypedArray;
  if (type) requireAttached(array, 'The array');
  const target = selectDevice(selector);
  madeDeviceArrays = true;
  if (target.startOpening()) warmUpCompiler(target);
  if (!type) return new Graph(value, target, inspectorReader);
  const resident = Resident.on(target, type, array.length);
  try {
    resident.write(array);
  } catch (error) {
    resident.dispose();
    throw error;
  }
  return resident;
}

keepOnHost(toDevice);
