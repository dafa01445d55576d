import { inspect } from 'node:util';
import type { Launchable } from '../api/launcher.ts';
import type { Param, Prebuilt, PrebuiltDefinition } from './interface.ts';
import { PrebuiltKernel } from './kernel.ts';
import { Launch } from './launch.ts';
import { callerFile } from './locate.ts';
import { parseParams } from './params.ts';
import { Sources } from './sources.ts';

const kernels = new WeakMap<object, PrebuiltKernel>();

/** Describes a kernel that is written by hand. Its code is read and built when a device first needs it. */
export function prebuilt<const Params extends readonly Param[]>(
  definition: PrebuiltDefinition<Params>,
): Prebuilt<Params> {
  const { entry, params, code, ...rest } = Object(definition) as PrebuiltDefinition<Params>;
  const [stranger] = typeof definition === 'object' ? Object.keys(rest) : [];
  if (typeof definition !== 'object' || stranger !== undefined)
    throw new TypeError(
      `prebuilt takes { entry, params, code }, not ${stranger ? `\`${stranger}\`` : inspect(definition)}.`,
    );
  if (typeof entry !== 'string' || !/^[A-Za-z_$][\w$]*$/.test(entry))
    throw new TypeError(`\`entry\` is the name of a function in the code, such as 'scale', not ${inspect(entry)}.`);
  const kernel = new PrebuiltKernel(entry, parseParams(params), new Sources(code, callerFile(prebuilt)));
  const made: Prebuilt<Params> = {
    entry,
    params: Object.freeze([...params]) as Params,
    launch: (...args) => void kernel.prepare(args).run(undefined, args),
    async launchAsync(...args) {
      const [options] = args;
      await kernel.prepare(args).runAsync(undefined, args, options.signal);
    },
  };
  kernels.set(made, kernel);
  return made;
}

/** For a task, which may later be given other options, but stays on its device. Undefined for anything else. */
export function launchableOf(candidate: unknown, launchOptions: unknown): Launchable | undefined {
  const kernel = kernels.get(candidate as object);
  if (!kernel) return undefined;
  let launch = Launch.from(launchOptions);
  const launcher = kernel.launcherFor(launch);
  const { options } = launcher;
  return {
    options,
    lowerings: 0,
    bind(_receiver, args) {
      launch = Launch.from(args[0], launch);
      if (launch.device !== undefined && launch.device !== options.device)
        throw new TypeError(
          `A task stays on its device, so \`${kernel.entry}\` cannot be given another. Make a new plan.`,
        );
      return kernel.bind(launch, args);
    },
    runPlainly: (...call) => launcher.runPlainly(...call),
  };
}
