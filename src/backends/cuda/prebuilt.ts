// Prebuilt PTX, cubins, fatbins and CUDA C. Local parameters are none of the kernel's: they lie one after another at the
// start of its `extern __shared__` array.
import { SHARED_ALIGNMENT } from '../../ir/types.ts';
import { cachedBytes, cacheKey } from '../disk-cache.ts';
import { type CachePreference, type Entry, PARAMETER_BYTES, type Pointer } from '../driver.ts';
import { koffi, writePointer } from '../native.ts';
import {
  CACHE_PREFERENCES,
  type Declared,
  type LoadedPrebuilt,
  missingEntry,
  type PrebuiltCode,
  requireSignature,
  Slots,
  slotsOf,
  sourceOf,
} from '../prebuilt.ts';
import {
  check,
  CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
  CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
  CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
  CUDA_ERROR_NOT_FOUND,
  CUDA_SUCCESS,
  type CudaApi,
  type Out,
} from './api.ts';
import type { CudaDevice } from './driver.ts';
import { asciiOnly, entriesOf, formatOf, ofSize, symbolFor } from './formats.ts';
import { compilePtx } from './jit.ts';
import { compileCudaC, type Compiled } from './nvrtc.ts';
import type { CudaQueue } from './queue.ts';

/** Of every device that Derecho supports. */
const GROUP_SIZES = [1024, 1024, 64];

/** What the driver loads, and the PTX behind it where that is known. */
function imageOf(api: CudaApi, device: CudaDevice, code: PrebuiltCode): { image: Uint8Array; ptx?: string } {
  const format = formatOf(code);
  if (format === 'cubin' || format === 'fatbin') return { image: code.bytes };
  const source = sourceOf(code);
  const key = cacheKey(device.identity, source);
  let compiled: Compiled | undefined;
  const fromNvrtc = (part: keyof Compiled): Buffer => (compiled ??= compileCudaC(source, device.architecture))[part];
  const ptx = format === 'PTX' ? source : cachedBytes(key, 'ptx', () => fromNvrtc('ptx')).toString();
  const image = cachedBytes(key, 'cubin', () =>
    format === 'CUDA C' && fromNvrtc('cubin').length > 0 ? fromNvrtc('cubin') : compilePtx(api, asciiOnly(ptx)),
  );
  return { image, ptx };
}

function symbolsIn(api: CudaApi, module: bigint): string[] | undefined {
  const { reflection } = api;
  if (!reflection) return undefined;
  const count: Out<number> = [0];
  check(api, reflection.cuModuleGetFunctionCount(count, module), 'count kernels');
  const kernels = new BigUint64Array(count[0]);
  if (kernels.length > 0)
    check(api, reflection.cuModuleEnumerateFunctions(kernels, kernels.length, module), 'list kernels');
  return Array.from(kernels, (kernel) => {
    const name: Out<string> = [''];
    check(api, reflection.cuFuncGetName(name, kernel), 'name a kernel');
    return name[0];
  });
}

function parametersOf({ reflection }: CudaApi, kernel: bigint): Declared[] | undefined {
  if (!reflection) return undefined;
  const declared: Declared[] = [];
  const bytes: Out<number> = [0];
  while (reflection.cuFuncGetParamInfo(kernel, declared.length, [0], bytes) === CUDA_SUCCESS)
    declared.push(ofSize(bytes[0]));
  return declared;
}

class PrebuiltEntry implements Entry {
  readonly parameters: ArrayBuffer;
  readonly shape: Uint32Array = new Uint32Array(6).fill(1);
  readonly #slots: Slots;
  readonly #localSlots: readonly number[];
  readonly #argumentList: BigUint64Array;
  readonly #argumentListAddress: bigint;
  #preference: CachePreference | undefined;

  constructor(
    readonly queue: CudaQueue,
    readonly kernel: bigint,
    readonly code: PrebuiltCode,
    passed: readonly number[],
  ) {
    this.#slots = new Slots(code.parameters.length);
    this.parameters = this.#slots.buffer;
    this.#localSlots = slotsOf(code.parameters, 'local');
    const start = koffi().address(this.parameters);
    this.#argumentList = BigUint64Array.from(passed, (slot) => start + BigInt(slot * PARAMETER_BYTES));
    this.#argumentListAddress = passed.length > 0 ? koffi().address(this.#argumentList) : 0n;
  }

  setAddress(slot: number, pointer: Pointer): void {
    writePointer(this.#slots.words, slot, pointer);
  }

  launch(): void {
    const { queue, kernel } = this;
    const slots = this.#slots;
    let sharedBytes = slots.read(slots.shared);
    for (let at = 0; at < this.#localSlots.length; at++)
      sharedBytes += Math.ceil(slots.read(this.#localSlots[at]) / SHARED_ALIGNMENT) * SHARED_ALIGNMENT;
    const preference = CACHE_PREFERENCES[slots.read(slots.cachePreference)];
    if (preference !== this.#preference) queue.divideCache(kernel, preference);
    this.#preference = preference;
    queue.launch(this.code.entry, kernel, this.shape, sharedBytes, this.#argumentListAddress);
  }

  launchInBackground(): void {
    this.launch();
  }
}

export function loadPrebuiltCuda(
  code: PrebuiltCode,
  queue: CudaQueue,
  device: CudaDevice,
  loadModule: (image: Uint8Array) => bigint,
): LoadedPrebuilt {
  const { api } = queue;
  queue.makeCurrent();
  const { image, ptx } = imageOf(api, device, code);
  const module = loadModule(image);
  const entries = ptx === undefined ? undefined : entriesOf(ptx);
  const symbols = entries ? [...entries.keys()] : symbolsIn(api, module);
  const symbol = symbols ? symbolFor(code.entry, symbols) : code.entry;
  const found: Out<bigint> = [0n];
  const status = symbol === undefined ? CUDA_ERROR_NOT_FOUND : api.cuModuleGetFunction(found, module, symbol);
  if (status === CUDA_ERROR_NOT_FOUND) throw missingEntry(code, symbols);
  check(api, status, `find the kernel ${symbol}`);

  const [kernel] = found;
  const passed = code.parameters.flatMap(({ kind }, slot) => (kind === 'local' ? [] : [slot]));
  const { parameters = parametersOf(api, kernel), fixed = [] } = entries?.get(symbol!) ?? {};
  if (parameters) requireSignature(code, 'parameters', parameters, passed);
  const attribute = (which: number): number => {
    const value: Out<number> = [0];
    check(api, api.cuFuncGetAttribute(value, which, kernel), `describe ${symbol}`);
    return value[0];
  };
  const sharedBytes = device.sharedMemory - attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  const allowed = api.cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, sharedBytes);
  check(api, allowed, `allow ${symbol} its shared memory`);
  return {
    entry: new PrebuiltEntry(queue, kernel, code, passed),
    group: { threads: attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK), sizes: GROUP_SIZES, fixed, sharedBytes },
  };
}
