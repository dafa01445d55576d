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
import saxpy from './saxpy.ts';
import softmax from './softmax.ts';
import spmv from './spmv.ts';
import sum from './sum.ts';
import tiled from './tiled.ts';
import transpose from './transpose.ts';

export const workloads: readonly Workload[] = [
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
  tiled,
  call,
];
