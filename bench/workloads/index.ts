import { variations } from '../variations/index.ts';
import type { Workload } from '../workload.ts';
import blackscholes from './blackscholes.ts';
import call from './call.ts';
import convolve from './convolve.ts';
import dft from './dft.ts';
import dot from './dot.ts';
import histogram from './histogram.ts';
import jacobi from './jacobi.ts';
import mandelbrot from './mandelbrot.ts';
import matmul from './matmul.ts';
import matvec from './matvec.ts';
import nbody from './nbody.ts';
import productForms from './products.ts';
import saxpy from './saxpy.ts';
import softmax, { parallelSoftmax } from './softmax.ts';
import spmv from './spmv.ts';
import sum from './sum.ts';
import tiled from './tiled.ts';
import { download, upload } from './transfers.ts';
import transpose from './transpose.ts';

/** In the order in which they run. */
export const GROUPS = {
  /** The natural loops, over which the means are taken. */
  main: [
    saxpy,
    dot,
    sum,
    histogram,
    matvec,
    softmax,
    transpose,
    jacobi,
    convolve,
    blackscholes,
    mandelbrot,
    dft,
    nbody,
    matmul,
    spmv,
  ],
  /** Other forms of those, against the same peers. */
  forms: [parallelSoftmax, ...productForms],
  call: [call],
  transfers: [upload, download],
  /** Code with `groups` and `threads`. */
  placed: [tiled],
  /** Differently written programs for each kind of optimisation. They have no peers, and run only when asked for. */
  variations,
} satisfies Record<string, readonly Workload[]>;

export type Group = keyof typeof GROUPS;

export const products: readonly Workload[] = [matmul, ...productForms];

export function groupOf(workload: Workload): Group {
  return (Object.keys(GROUPS) as Group[]).find((group) => GROUPS[group].includes(workload))!;
}

export function namesOf(...lists: (readonly Workload[])[]): string[] {
  return lists.flat().map(({ name }) => name);
}
