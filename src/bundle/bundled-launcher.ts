// The calls of a kernel that comes from a bundle.
import { inspect } from 'node:util';
import { arrayKindOf } from '../api/kinds.ts';
import { Launcher } from '../api/launcher.ts';
import type { KernelOptions } from '../api/options.ts';
import { DeviceError } from '../errors.ts';
import { typedArrayName } from '../language/arrays.ts';
import type { RuntimeDevice } from '../runtime/devices.ts';
import type { Overload } from './overload.ts';

function describeArgument(value: unknown): string {
  const type = typedArrayName(value);
  if (type) return arrayKindOf(type);
  if (Array.isArray(value)) return 'a plain array';
  return inspect(value, { depth: -1, maxStringLength: 20 });
}

function noFunction(): void {}

export class BundledLauncher extends Launcher {
  readonly lowerings: number = 0;

  constructor(
    name: string,
    readonly overloads: readonly Overload[],
    options: KernelOptions,
  ) {
    super(name, options);
  }

  bind(receiver: unknown, args: readonly unknown[]): Overload {
    const { overloads } = this;
    for (let position = 0; position < overloads.length; position++) {
      const overload = overloads[position];
      if (overload.bind(noFunction, receiver, args, overload.inputs)) return overload;
    }
    const declared = overloads.map(({ kinds }) => kinds).join(' or ');
    throw new TypeError(
      `\`${this.name}\` was built for ${declared}, not for (${args.map(describeArgument).join(', ')}).`,
    );
  }

  runPlainly(_receiver: unknown, _args: readonly unknown[], device: RuntimeDevice): never {
    throw new DeviceError(
      `\`${this.name}\` comes from a bundle, which holds no JavaScript, so it cannot run on '${device.id}'. It needs a GPU or a C compiler.`,
    );
  }
}
