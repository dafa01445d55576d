// A library that compiles with `declaration` writes out the types that are inferred for its exports. Each of these
// fails if it holds a type that no entry point names.
import * as main from 'derecho';
import * as algorithms from 'derecho/algorithms';
import * as cluster from 'derecho/cluster';
import * as tensors from 'derecho/tensor';

/** The symbols of a tensor are Derecho's own. */
type Members<T> = { [Key in keyof T & string]: T[Key] };

type Signature<T> = T extends (...args: infer Args) => infer Result
  ? [Args, Result]
  : T extends new (...args: infer Args) => infer Made
    ? [Args, Members<Made>]
    : T;

declare function signaturesOf<Module>(module: Module): { [Name in keyof Module]: Signature<Module[Name]> };
declare function membersOf<List extends unknown[]>(): { [At in keyof List]: Members<List[At]> };

export const values = [
  signaturesOf(main),
  signaturesOf(algorithms),
  signaturesOf(tensors),
  signaturesOf(cluster),
] as const;

export const objects =
  membersOf<
    [
      main.BundledKernel<[Float32Array], void>,
      main.Device,
      main.DeviceArray,
      main.DeviceGraph,
      main.ExecutionPlan,
      main.ExecutionResult,
      main.Explanation,
      main.Kernel<[Float32Array], void>,
      main.LaunchProfile,
      main.LaunchReport,
      main.Prebuilt,
      main.Profile,
      main.TaskProfile,
      tensors.Optimizer,
      tensors.Tensor,
      cluster.World,
    ]
  >();

export const options =
  membersOf<
    [
      main.AsyncOptions,
      main.KernelOptions,
      main.LaunchOptions,
      main.PlanOptions,
      main.PrebuiltDefinition,
      algorithms.HistogramOptions,
      tensors.AttentionOptions,
      tensors.Conv2dOptions,
      tensors.ConvolutionOptions,
      tensors.RandomTensorOptions,
    ]
  >();

export const range = main.parallel;

export const generic = <T extends main.TypedArray>(x: T) =>
  [
    main.toDevice(x),
    algorithms.filter(x, Boolean),
    algorithms.reduce(x, (a) => a),
    algorithms.sortByKey(x, x),
  ] as const;
