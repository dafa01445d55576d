// What a built program says of its kernels.
import type { Declared, Numbers } from '../prebuilt.ts';
import { create, query, textOf } from './api.ts';
import * as cl from './constants.ts';
import type { OpenClQueue } from './queue.ts';

export interface ReflectedKernel {
  readonly name: string;
  readonly parameters: readonly Declared[];
}

const NUMBERS: Readonly<Record<string, Numbers>> = {
  char: { bytes: 1, isFloat: false },
  short: { bytes: 2, isFloat: false },
  int: { bytes: 4, isFloat: false },
  long: { bytes: 8, isFloat: false },
  float: { bytes: 4, isFloat: true },
  double: { bytes: 8, isFloat: true },
};

/** A type's own name, or a structure's, reveals nothing. */
function declared(space: number, type: string, isConstant: boolean): Declared {
  const [, base, lanes] = /^(?:u|unsigned |signed )?(char|short|int|long|float|double)(\d*)\s*\*?$/.exec(type) ?? [];
  const numbers = NUMBERS[base] ?? {};
  if (space === cl.CL_KERNEL_ARG_ADDRESS_LOCAL) return { text: `__local ${type}`, local: numbers };
  if (/^(image\dd|sampler)/.test(type)) return { text: type };
  if (space === cl.CL_KERNEL_ARG_ADDRESS_PRIVATE) return { text: type, ...(!lanes && { scalar: numbers }) };
  const isReadOnly = isConstant || space === cl.CL_KERNEL_ARG_ADDRESS_CONSTANT;
  return { text: `${isReadOnly ? 'const ' : ''}${type}`, array: numbers, isReadOnly };
}

/** The program has been built from source with `-cl-kernel-arg-info`. */
export function reflect({ api }: OpenClQueue, program: bigint): ReflectedKernel[] {
  const names = query('list kernels', (...answer) =>
    api.clGetProgramInfo(program, cl.CL_PROGRAM_KERNEL_NAMES, ...answer),
  );
  return textOf(names)
    .split(';')
    .filter(Boolean)
    .map((name) => {
      const action = `describe the kernel ${name}`;
      const kernel = create(action, (status) => api.clCreateKernel(program, name, status));
      try {
        const count = query(action, (...answer) => api.clGetKernelInfo(kernel, cl.CL_KERNEL_NUM_ARGS, ...answer));
        const parameters = Array.from({ length: count.readUInt32LE() }, (_, index) => {
          const info = (what: number): Buffer =>
            query(action, (...answer) => api.clGetKernelArgInfo(kernel, index, what, ...answer));
          return declared(
            info(cl.CL_KERNEL_ARG_ADDRESS_QUALIFIER).readUInt32LE(),
            textOf(info(cl.CL_KERNEL_ARG_TYPE_NAME)),
            (info(cl.CL_KERNEL_ARG_TYPE_QUALIFIER).readUInt32LE() & cl.CL_KERNEL_ARG_TYPE_CONST) !== 0,
          );
        });
        return { name, parameters };
      } finally {
        api.clReleaseKernel(kernel);
      }
    });
}
