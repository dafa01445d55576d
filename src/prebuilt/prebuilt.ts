import { inspect } from 'node:util';
import type { Launchable } from '../api/launcher.ts';
import type { Param, Prebuilt, PrebuiltDefinition } from './interface.ts';
import { PrebuiltKernel } from './kernel.ts';
import { callerFile } from './locate.ts';
import { parseParams } from './params.ts';
import { requireLaunch } from './shape.ts';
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
    launch: (...args) => void kernel.launcherFor(args[0]).run(undefined, args),
    launchAsync: async (...args) => void (await kernel.launcherFor(args[0]).runAsync(undefined, args, args[0].signal)),
  };
  kernels.set(made, kernel);
  return made;
}

/** For a task, which may later be given other options, but stays on its device. Undefined for anything else. */
export function launchableOf(candidate: unknown, launch: unknown): Launchable | undefined {
  const kernel = kernels.get(candidate as object);
  if (!kernel) return undefined;
  const launcher = kernel.launcherFor(launch);
  const { options } = launcher;
  return {
    options,
    lowerings: 0,
    bind(_receiver, args) {
      const [given] = args;
      requireLaunch(given);
      if (given.device !== undefined && given.device !== options.device)
        throw new TypeError(
          `A task stays on its device, so \`${kernel.entry}\` cannot be given another. Make a new plan.`,
        );
      return kernel.bind(args);
    },
    runPlainly: (...call) => launcher.runPlainly(...call),
  };
}
