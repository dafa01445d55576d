import { isAnyArrayBuffer } from 'node:util/types';
import { callableFor } from '../api/callable.ts';
import type { Kernel, KernelArguments } from '../api/kernel.ts';
import { type AsyncOptions, type KernelOptions, RULES } from '../api/options.ts';
import { callerFile, readLocated } from '../prebuilt/locate.ts';
import { requireOptions, type Rules } from '../support/rules.ts';
import { BundledLauncher } from './bundled-launcher.ts';
import { FORMAT, VERSION } from './format.ts';
import { Overload } from './overload.ts';
import { Part } from './part.ts';
import { BundledInputs } from './read-inputs.ts';

/** A kernel from a bundle. It is called like any other, and may be a task of a graph. */
export interface BundledKernel<Args extends readonly unknown[], Result> {
  (...args: KernelArguments<Args>): Result;
  /** A `{ signal }` after the arguments cancels the call if it has not started. */
  async(...args: [...KernelArguments<Required<Args>>, AsyncOptions]): Promise<Result>;
  async(...args: KernelArguments<Args>): Promise<Result>;
}

/** The kernels of a bundle. `Module` is the type of the module that was built, or any object of function types. */
export type Bundle<Module> = {
  readonly [
    Name in keyof Module as Module[Name] extends (...args: never[]) => unknown ? Name : never
  ]: Module[Name] extends Kernel<infer Args, infer Result, never>
    ? BundledKernel<Args, Result>
    : Module[Name] extends (...args: infer Args) => infer Result
      ? BundledKernel<Args, Result>
      : never;
};

/** The options that shape code were settled when the bundle was built. */
export type BundleOptions = Pick<KernelOptions, 'device' | 'seed' | 'policy' | 'candidates'>;

/** A `URL`, named by its shape so that the published types need neither Node nor the DOM. */
type Location = string | { readonly href: string };

function bytesOf(source: unknown, caller: string | undefined): { origin: string; bytes: ArrayBufferView } {
  if (ArrayBuffer.isView(source)) return { origin: 'The bundle', bytes: source };
  if (isAnyArrayBuffer(source)) return { origin: 'The bundle', bytes: new DataView(source) };
  if (typeof source !== 'string' && !(source instanceof URL))
    throw new TypeError("loadBundle takes a URL, a path, a file of a package, or a bundle's bytes.");
  if (typeof source === 'string' && /^\s*\{\s*"/.test(source))
    throw new TypeError('A string that is given to loadBundle names a file. For its text, pass Buffer.from(text).');
  const { path, bytes } = readLocated(source, caller);
  return { origin: path, bytes };
}

function parse(bytes: ArrayBufferView, origin: string): Part {
  let json: { format?: unknown } | null;
  try {
    // The decoder drops a byte-order mark.
    json = JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes as Uint8Array));
  } catch (cause) {
    throw new Error(`${origin} is cut short, or is not a bundle from \`derecho build\`: it is not valid JSON.`, {
      cause,
    });
  }
  if (json?.format !== FORMAT) throw new Error(`${origin} is not a bundle from \`derecho build\`.`);
  const bundle = new Part(json, origin);
  const version = bundle.field('version').count();
  if (version > VERSION)
    throw new Error(
      `${origin} has version ${version} of the bundle format, and this Derecho reads up to version ${VERSION}. Upgrade Derecho.`,
    );
  return version > 0 ? bundle : bundle.field('version').reject('at least 1');
}

function readKernel(part: Part, blobs: readonly Part[], options: BundleOptions): [name: string, kernel: unknown] {
  const name = part.field('name').text();
  const signatures = part.field('signatures').items(1);
  const overloads = signatures.map((each) => new Overload(part, each, new BundledInputs(name, each, blobs)));
  const seed = options.seed ?? (part.field('seed').isPresent ? part.field('seed').integer() : undefined);
  const length = Math.min(...signatures.map((each) => each.field('kinds').items().length));
  return [name, callableFor(new BundledLauncher(name, overloads, { ...options, seed }), { name, length })];
}

/**
 * Loads what `derecho build` has written, from a URL, a path beside the calling module, a file of an installed package,
 * or bytes. A bundle is native code: load only those that you trust.
 */
export function loadBundle<Module = Record<string, (...args: unknown[]) => unknown>>(
  source: Location | ArrayBufferView | ArrayBufferLike,
  options: BundleOptions = {},
): Bundle<Module> {
  const { device, seed, policy, candidates } = RULES;
  const rules: Rules<BundleOptions> = { device, seed, policy, candidates };
  requireOptions(options, rules, "A bundle's", "{ device: 'cpu' }");
  const { origin, bytes } = bytesOf(source, callerFile(loadBundle));
  const bundle = parse(bytes, origin);
  const blobs = bundle.field('blobs').items();
  const kernels = bundle
    .field('kernels')
    .items()
    .map((kernel) => readKernel(kernel, blobs, options));
  return Object.freeze(Object.fromEntries(kernels)) as Bundle<Module>;
}
