// Tensors to and from files.
import { fileURLToPath } from 'node:url';
import { type DeviceSelector, selectDevice } from '../../api/devices.ts';
import { RULES } from '../../api/options.ts';
import type { RuntimeDevice } from '../../runtime/devices.ts';
import { requireOptions, type Rules } from '../../support/rules.ts';
import type { Expression } from '../expression.ts';
import { download, upload } from '../host-data.ts';
import { permute } from '../ops/views.ts';
import { scope } from '../scope.ts';
import { Tensor, unwrap, wrap } from '../tensor.ts';
import { InputFile } from './input.ts';
import { readNpy, writeNpy } from './npy.ts';
import { isRecord, readSafetensors, writeSafetensors } from './safetensors.ts';
import { quote, type StoredTensor } from './stored.ts';

export interface LoadOptions {
  /** Default: the device in `DERECHO_DEVICE`, else the best. */
  readonly device?: DeviceSelector | undefined;
}

export interface LoadSafetensorsOptions extends LoadOptions {
  /** Only these tensors are read. Default: all. */
  readonly names?: readonly string[] | undefined;
}

export interface SaveSafetensorsOptions {
  readonly metadata?: Readonly<Record<string, string>> | undefined;
}

const LOAD_RULES: Rules<LoadSafetensorsOptions> = {
  device: RULES.device,
  names: ['an array of names', (names) => Array.isArray(names) && names.every((name) => typeof name === 'string')],
};

/** A `file:` URL may be text, as `import.meta.resolve` gives it. */
type FilePath = string | { readonly href: string };

function pathText(path: FilePath): string {
  if (path instanceof URL || (typeof path === 'string' && path.startsWith('file://'))) return fileURLToPath(path);
  if (typeof path === 'string' && path !== '') return path;
  throw new TypeError(`A file's path must be text or a URL, not ${path === '' ? 'empty' : typeof path}.`);
}

const load = ({ dtype, shape, elements }: StoredTensor, device: RuntimeDevice): Expression =>
  upload({ dtype, shape, device }, elements());

function toStore(name: string, tensor: unknown): StoredTensor {
  const value = unwrap(name, tensor);
  return { dtype: value.dtype, shape: value.shape, elements: () => download(value) };
}

/** An array in Fortran order comes as a view with the same shape and values. */
export function loadNpy(path: FilePath, options: LoadOptions = {}): Tensor {
  requireOptions(options, { device: RULES.device }, "loadNpy's", "{ device: 'cpu' }");
  return InputFile.open(pathText(path), (file) => {
    const array = readNpy(file);
    const device = selectDevice(options.device);
    if (!array.fortranOrder) return wrap(load(array, device));
    const reversed = load({ ...array, shape: array.shape.toReversed() }, device);
    return wrap(permute(reversed, [...array.shape.keys()].toReversed()));
  });
}

/** Replaces the file only once the new one is whole. */
export function saveNpy(path: FilePath, tensor: Tensor): void {
  writeNpy(pathText(path), toStore('saveNpy, after the path,', tensor));
}

export function loadSafetensors(path: FilePath, options: LoadSafetensorsOptions = {}): Record<string, Tensor> {
  requireOptions(options, LOAD_RULES, "loadSafetensors's", "{ device: 'cpu' }");
  return InputFile.open(pathText(path), (file) => {
    const { names, find } = readSafetensors(file);
    const found = (options.names ?? names).map((name) => [name, find(name)] as const);
    const device = selectDevice(options.device);
    // If one fails, the scope frees those before it.
    return scope(() => Object.fromEntries(found.map(([name, stored]) => [name, wrap(load(stored, device))])));
  });
}

/** Reads no tensor. It is empty if the file has none. */
export function loadSafetensorsMetadata(path: FilePath): Record<string, string> {
  return InputFile.open(pathText(path), (file) => readSafetensors(file).metadata);
}

/** Replaces the file only once the new one is whole. */
export function saveSafetensors(
  path: FilePath,
  tensors: Readonly<Record<string, Tensor>>,
  options: SaveSafetensorsOptions = {},
): void {
  requireOptions(options, { metadata: ['an object of strings', isRecord] }, "saveSafetensors's", '{ metadata }');
  if (!isRecord(tensors) || tensors instanceof Tensor)
    throw new TypeError('saveSafetensors takes an object of tensors after the path, such as { weight, bias }.');
  const named = Object.entries(tensors).map(
    ([name, tensor]) => [name, toStore(`saveSafetensors, for ${quote(name)},`, tensor)] as const,
  );
  writeSafetensors(pathText(path), named, options.metadata);
}
