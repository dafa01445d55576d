// Compiles PTX with the driver's own compiler. The linker interface is the one that hands the machine code back.

import { koffi } from '../native.ts';
import {
  check,
  CU_JIT_ERROR_LOG_BUFFER,
  CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
  CU_JIT_INPUT_PTX,
  CUDA_ERROR_NO_BINARY_FOR_GPU,
  CUDA_SUCCESS,
  cudaError,
  type CudaApi,
  type Out,
} from './api.ts';

const LOG_BYTES = 16 * 1024;

/** The driver writes to these until a link is destroyed; at module level they cannot be collected before then. */
const log = Buffer.alloc(LOG_BYTES);
const options = Int32Array.of(CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
const optionValues = new BigUint64Array(options.length);

function clearLog(): void {
  log.fill(0);
  optionValues.set([koffi().address(log), BigInt(LOG_BYTES - 1)]);
}

function logged(): string {
  return `\n${log.toString('utf8', 0, log.indexOf(0))}`.trimEnd();
}

/** Loads a cubin or a fatbin, whose PTX the driver compiles if it holds no cubin for the device. */
export function loadImage(api: CudaApi, image: Uint8Array): bigint {
  clearLog();
  const module: Out<bigint> = [0n];
  // The driver reads its headers in aligned words.
  const status = api.cuModuleLoadDataEx(module, new Uint8Array(image), options.length, options, optionValues);
  if (status === CUDA_SUCCESS) return module[0];
  const advice = ' It was compiled for other GPUs. PTX, alone or in a fatbin, runs on later ones too.';
  throw cudaError(
    api,
    status,
    'load compiled code',
    `${status === CUDA_ERROR_NO_BINARY_FOR_GPU ? advice : ''}${logged()}`,
  );
}

/** The cubin for the current context's device. */
export function compilePtx(api: CudaApi, ptx: string): Buffer {
  clearLog();
  const link: Out<bigint> = [0n];
  check(api, api.cuLinkCreate(options.length, options, optionValues, link), 'start its compiler');
  try {
    const text = Buffer.from(`${ptx}\0`);
    const cubin: Out<bigint> = [0n];
    const bytes: Out<number> = [0];
    let status = api.cuLinkAddData(link[0], CU_JIT_INPUT_PTX, text, text.length, 'kernel.ptx', 0, null, null);
    if (status === CUDA_SUCCESS) status = api.cuLinkComplete(link[0], cubin, bytes);
    if (status !== CUDA_SUCCESS) throw cudaError(api, status, 'compile PTX', logged());
    // The link owns the cubin, so this copies it.
    return Buffer.from(new Uint8Array(koffi().view(cubin[0], bytes[0])));
  } finally {
    api.cuLinkDestroy(link[0]);
  }
}
