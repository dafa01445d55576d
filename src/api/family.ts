// What has been compiled so far. A member of a family is a function lowered for one kind of arguments. Its
// guards test everything that it assumed, the function included, so closures of one text can share it.
import type { Backend } from '../backends/backend.ts';
import { cacheKey } from '../backends/disk-cache.ts';
import { CompileError, MissingFeatureError } from '../errors.ts';
import type { Program } from '../ir/nodes.ts';
import { contains } from '../ir/walk.ts';
import type { Lowered } from '../lower/lower.ts';
import { type ArrayUse, arrayUses } from '../runtime/array-uses.ts';
import { type Binder, makeBinder } from '../runtime/binder.ts';
import { BUILD_ID } from '../runtime/build-id.ts';
import { type Build, buildFor } from '../runtime/build.ts';
import type { RuntimeDevice } from '../runtime/devices.ts';
import { Executable } from '../runtime/executable.ts';
import { inspectorReader } from '../source/inspector-reader.ts';
import type { AnyFunction } from '../source/reader.ts';
import { warn } from '../support/messages.ts';
import { RecentlyUsed } from '../support/recently-used.ts';
import { compiler } from './compiler.ts';
import { bestDevice } from './devices.ts';
import type { CompileOptions } from './options.ts';
import { Specialization } from './specialization.ts';

/** Past these, the least recently used is forgotten. */
const KINDS_PER_FUNCTION = 64;
const FUNCTIONS = 256;

export class Member extends Specialization {
  readonly bind: Binder;
  readonly #lowered: Program;
  #arrayUses: readonly ArrayUse[] | undefined;
  #digest: string | undefined;
  #automatic: { readonly device: RuntimeDevice; readonly build: Build | undefined } | undefined;

  constructor(
    readonly family: Family,
    /** Before any pass. */
    readonly original: Lowered,
  ) {
    super(original.signature.inputCount);
    this.#lowered = original.program;
    this.bind = makeBinder(original.signature, inspectorReader);
  }

  get arrayUses(): readonly ArrayUse[] {
    return (this.#arrayUses ??= arrayUses(this.#lowered, this.original.signature));
  }

  get digest(): string {
    return (this.#digest ??= cacheKey(
      this.family.key,
      ...this.original.signature.steps.map(
        ({ name, expect }) => `${name} ${'type' in expect ? expect.type : expect.kind}`,
      ),
    ));
  }

  get drawsRandomNumbers(): boolean {
    return contains(this.#lowered.body, (each) => each.kind === 'ask' && each.query === 'random');
  }

  schedule(backend: Backend, device?: RuntimeDevice): Program {
    return compiler.schedule(this.#lowered, backend.target(device?.found), this.family.options);
  }

  get hasParallelLoop(): boolean {
    return contains(this.#lowered.body, (statement) => statement.kind === 'for' && statement.order !== 'serial');
  }

  get automaticDevice(): RuntimeDevice {
    return (this.#automatic ??= this.#chooseDevice()).device;
  }

  protected load(device: RuntimeDevice): Executable {
    const build = (device === this.#automatic?.device && this.#automatic.build) || this.#build(device);
    if (device.type === 'gpu' && !this.hasParallelLoop) this.family.warnOfSerialCode();
    return new Executable(build, this.original.signature, device.queue!);
  }

  #build(device: RuntimeDevice): Build {
    const schedule = (): Program => this.schedule(device.implementation!, device);
    return buildFor({ lowered: this.#lowered, device, options: this.family.options, schedule }, BUILD_ID);
  }

  #chooseDevice(): { device: RuntimeDevice; build: Build | undefined } {
    let build: Build | undefined;
    const device = bestDevice((gpu) => {
      try {
        build = this.#build(gpu);
      } catch (error) {
        if (!(error instanceof MissingFeatureError)) throw error;
      }
      return build !== undefined;
    });
    return { device, build };
  }
}

/** The specializations of one function's text under one set of options, most recently used first. */
export class Family {
  readonly #members: Member[] = [];
  /** How many members it has made. */
  lowerings = 0;
  #warned = false;

  constructor(
    readonly key: string,
    readonly name: string,
    readonly options: CompileOptions,
  ) {}

  /** The specialization for a call, with its inputs filled in. */
  bind(fn: AnyFunction, receiver: unknown, args: readonly unknown[]): Member {
    const members = this.#members;
    for (let position = 0; position < members.length; position++) {
      const member = members[position];
      if (!member.bind(fn, receiver, args, member.inputs)) continue;
      for (let later = position; later > 0; later--) members[later] = members[later - 1];
      members[0] = member;
      return member;
    }
    return this.#add(fn, receiver, args);
  }

  /** Apart from `bind`, where its closure would cost every call a scope. */
  #add(fn: AnyFunction, receiver: unknown, args: readonly unknown[]): Member {
    const members = this.#members;
    const member = inspectorReader.batch(() => new Member(this, compiler.lower({ fn, receiver, args }, this.options)));
    this.lowerings++;
    if (!member.bind(fn, receiver, args, member.inputs)) {
      throw new CompileError(
        'A getter that the kernel uses gives a value of another kind each time it is read. Read it once, before the call.',
      );
    }
    members.length = Math.min(members.unshift(member), KINDS_PER_FUNCTION);
    return member;
  }

  warnOfSerialCode(): void {
    if (this.#warned) return;
    this.#warned = true;
    const advice = 'Write `for (const i of parallel(n))` for the loops whose iterations are independent.';
    warn(
      `The kernel ${this.name && `\`${this.name}\` `}has no parallel loop, so it uses one thread of the GPU. ${advice}`,
    );
  }
}

const families = new RecentlyUsed<string, Family>(FUNCTIONS);

/** `keyFunction` is the function whose text tells this family from others. */
export function familyOf(keyFunction: AnyFunction, options: CompileOptions, purpose: string = ''): Family {
  const key = `${purpose} ${JSON.stringify(options)} ${Function.prototype.toString.call(keyFunction)}`;
  return families.obtain(key, () => new Family(key, keyFunction.name, options));
}
