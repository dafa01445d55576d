// The host's side of a kernel: arguments, captures and whatever is reached from them. Each value is read
// when the code first asks for it, and that read becomes a step of the signature. Inputs outlast passes.
import { CompileError } from '../../errors.ts';
import type { Body, Input, Value } from '../../ir/nodes.ts';
import type { Expectation, Read, Signature, Step } from '../../ir/signature.ts';
import { MAX_LENGTH, type Precision, type Type } from '../../ir/types.ts';
import { freshId, input, int } from '../../ir/values.ts';
import { builtAhead, plainFunctions } from '../../language/aliases.ts';
import { type TypedArray, type TypedArrayName, typedArrayName } from '../../language/arrays.ts';
import { isWhole, plainContents } from '../../language/plain-arrays.ts';
import type { AnyFunction, FunctionFacts, SourceReader } from '../../source/reader.ts';
import type { Settings } from '../evaluator.ts';
import { Heaps } from '../heap/heaps.ts';
import type { Residence } from '../heap/residence.ts';
import { LIST_LENGTH } from '../limits.ts';
import {
  type ArrayName,
  type Definite,
  type Host,
  type JsValue,
  literal,
  type Primitive,
  type Scalar,
  scalar,
  type Storage,
  type View,
} from '../values.ts';
import { Source, type Traits } from './source.ts';

/** A typed array's guard tells it from so many earlier ones of its type. */
const UNLIKE_ARRAYS = 8;

const STANDARD_PROTOTYPES: ReadonlySet<unknown> = new Set([Object, Array, Map, Set].map(({ prototype }) => prototype));

export class Inputs {
  /** The float arrays that have been seen. */
  readonly floats = new Set<Precision>();
  readonly #steps: Step[] = [];
  #inputCount = 0;
  readonly #objects = new Map<unknown, Source>();
  readonly #fixed = new Map<unknown, Source>();
  readonly #scalars = new Map<Value, Source>();
  readonly plainArrays: Source[] = [];
  readonly heaps: Heaps;
  readonly #constants = new Map<unknown, Source>();
  readonly #models = new Map<unknown, Source>();
  /** The steps of the last few arrays of each type. */
  readonly #latestArrays = new Map<TypedArrayName, readonly number[]>();
  #globals: Source | undefined;
  #comparesArrays = false;

  constructor(
    readonly reader: SourceReader,
    /** Whether the compiler knows a function by its identity. */
    readonly isBuiltin: (fn: unknown) => boolean,
    settings: Settings,
    readonly residence: Residence,
  ) {
    this.heaps = new Heaps(this, settings);
  }

  /** The objects that the kernel reads on the host. */
  get outsiders(): Source[] {
    return [...this.#objects.values()].filter(
      ({ value, actual }) =>
        typeof actual === 'object' && (value.kind === 'host' || (value.kind === 'view' && !value.stored)),
    );
  }

  newSlot(): number {
    return this.#inputCount++;
  }

  /** A value that the program is good for alone, whatever leads to it. */
  constant(value: unknown, name: string): Definite {
    if (!isReference(value)) return literal(value as Primitive);
    if (STANDARD_PROTOTYPES.has(value)) return this.fixed(value);
    const read: Read = { kind: 'computed', key: 'constant', of: [], compute: () => value };
    return this.#child(this.#constants, value, () => this.#source(read, value, name, {})).value as Definite;
  }

  /** For `View.model`: something that has this prototype. */
  modelOf(prototype: object): Source {
    return this.#child(this.#models, prototype, () => this.#fixedSource(Object.create(prototype), 'array'));
  }

  /** Ends the lowering. The program outlives this call, so its values are let go. */
  finish(body: Body): Signature {
    this.#steps.push(...this.heaps.steps(this.#steps.length, body));
    for (const source of this.#objects.values()) {
      const step = this.#steps[source.step!];
      const isUnused =
        step.read.kind === 'argument' && !source.facts && source.children.size + source.properties.size === 0;
      if (isUnused && typeof source.actual === 'function') step.expect = { kind: 'function' };
      source.actual = source.facts = undefined;
    }
    this.#objects.clear();
    this.residence.forgetObjects();
    for (const source of this.plainArrays) {
      const step = this.#steps[source.step!];
      if (step.expect.kind === 'plainArray') step.expect = { ...step.expect, stored: source.elements ?? 'int' };
    }
    return { steps: this.#steps, inputCount: this.#inputCount, comparesArrays: this.#comparesArrays };
  }

  /** What a call itself gives: the function, its receiver or an argument. */
  root(read: Read, actual: unknown, name: string, traits: Traits = {}): Source {
    return this.#source(read, actual, name, traits);
  }

  /** One of the language's or Derecho's own objects. */
  fixed(object: object): Host {
    return this.#fixedSource(object, nameOf(object)).value as Host;
  }

  property(of: Source, key: PropertyKey): Source {
    return this.#child(of.properties, typeof key === 'number' ? String(key) : key, () => {
      const name = typeof key === 'number' ? `${of.name}[${key}]` : `${of.name}.${String(key)}`;
      const actual = (of.actual as Record<PropertyKey, unknown>)[key];
      if (of.step === undefined) return this.#fixedSource(actual, name);
      const { writable, configurable } = Object.getOwnPropertyDescriptor(of.actual, key) ?? {};
      const frozen = of.traits.settled && writable === false && !configurable && typeof actual !== 'object';
      const traits = { ...of.traits, baked: of.traits.baked || frozen, real: of.elements === 'real' };
      return this.heaps.noteLink(of, this.#source({ kind: 'property', of: of.step, key }, actual, name, traits));
    });
  }

  /** Something that the host works out from other host values at each call. `key` names the computation. */
  computed(
    key: unknown,
    of: readonly Source[],
    compute: (...values: never[]) => unknown,
    traits: Traits = of[0].traits,
  ): Source {
    const last = of
      .slice(1)
      .reduce(
        (parent, next) => this.#child(parent.children, next, () => new Source(undefined, '', undefined, {})),
        of[0],
      );
    return this.#child(last.children, key, () => {
      const actual = compute(...(of.map((source) => source.actual) as never[]));
      const live = of.filter((source) => source.step !== undefined);
      if (live.length === 0) return this.#fixedSource(actual, of[0].name);
      const withFixed = (...values: unknown[]): unknown => {
        let next = 0;
        return compute(
          ...(of.map((source) => (source.step === undefined ? source.actual : values[next++])) as never[]),
        );
      };
      const read: Read = {
        kind: 'computed',
        key,
        of: live.map((source) => source.step!),
        compute: live.length === of.length ? compute : withFixed,
      };
      return this.#source(read, actual, of[0].name, traits);
    });
  }

  /** A primitive that the host works out, and that the program is specialised for. */
  question<T extends Primitive>(key: unknown, of: readonly Source[], compute: (...values: never[]) => T): T {
    return this.computed(key, of, compute, { baked: true }).actual as T;
  }

  /** A free variable of a host function. The first use decides whether it is `specialized`. */
  capture(fn: Source, name: string, specialized: boolean = false): JsValue | undefined {
    const facts = this.factsOf(fn);
    if (facts.kind !== 'closure') return undefined;
    if ('id' in facts.code.node && facts.code.node.id?.name === name) return fn.value;
    const scope = facts.scopes.find((variables) => Object.hasOwn(variables, name));
    if (!scope) return name in facts.globals ? this.property(this.#globalsFor(fn), name).value : undefined;
    return this.#child(fn.children, `capture ${name}`, () => {
      if (fn.step === undefined) return this.#fixedSource(scope[name], name);
      const { stable, topLevel } = facts.code.binding(name);
      const settled = stable && topLevel;
      return this.#source({ kind: 'capture', of: fn.step, name }, scope[name], name, {
        settled,
        baked: specialized || (settled && typeof scope[name] !== 'object' && typeof scope[name] !== 'function'),
      });
    }).value;
  }

  factsOf(fn: Source): FunctionFacts {
    if (fn.facts) return fn.facts;
    if (builtAhead.has(fn.actual as object))
      throw new CompileError(
        `\`${fn.name}\` is compiled already, so a kernel cannot call it. Call it from the host, or as a task of a graph.`,
      );
    fn.facts = this.reader.read(fn.actual as AnyFunction);
    // Another closure of the same code will do, since captures are steps of their own.
    if (fn.facts.kind === 'closure' && fn.step !== undefined)
      this.#steps[fn.step].expect = { kind: 'closure', code: fn.facts.code };
    return fn.facts;
  }

  /** Lets any function stand in this one's place. */
  expectAnyFunction(fn: Source): void {
    if (fn.step !== undefined) this.#steps[fn.step].expect = { kind: 'function' };
  }

  /** Makes the program good for this very object only. */
  pin(source: Source): unknown {
    const { actual } = source;
    if (source.step !== undefined) this.question('pinned', [source], (value: unknown) => value === actual);
    return actual;
  }

  /** The input through which a call hands over the host object itself. */
  slotOf(source: Source): number | undefined {
    return source.step === undefined ? undefined : (this.#steps[source.step].slot ??= this.#inputCount++);
  }

  /** Makes sure that the arrays which are distinct now stay so. */
  guardDistinctArrays(): void {
    this.#comparesArrays = true;
    const arrays = [...this.#objects.values()].filter(({ value }) => value.kind === 'view');
    if (arrays.length > UNLIKE_ARRAYS)
      this.question('distinct', arrays, (...values: unknown[]) => new Set(values).size);
  }

  /** Turns the inputs that a value is computed from into constants, if it needs nothing else. */
  bake(value: Value): boolean {
    const sources = new Set<Source>();
    const seen = new Set<Value>();
    const trace = (part: Value): boolean => {
      if (part.kind === 'constant' || seen.has(part)) return true;
      seen.add(part);
      if (part.kind === 'operation') return part.args.every(trace);
      const source = this.#scalars.get(part);
      if (source) sources.add(source);
      return source !== undefined;
    };
    if (!trace(value) || sources.size === 0) return false;
    for (const source of sources) {
      this.#scalars.delete((source.value as Scalar).value);
      this.#steps[source.step!].expect = { kind: 'identical', value: source.actual };
      source.value = literal(source.actual as Primitive);
    }
    return true;
  }

  #globalsFor(fn: Source): Source {
    if (fn.step === undefined) return this.#fixedSource(globalThis, 'globalThis');
    return (this.#globals ??= this.#source({ kind: 'globals' }, globalThis, 'globalThis', { settled: true }));
  }

  #child(known: Map<unknown, Source>, key: unknown, make: () => Source): Source {
    let child = known.get(key);
    if (!child) known.set(key, (child = make()));
    return child;
  }

  #fixedSource(actual: unknown, name: string): Source {
    let source = this.#fixed.get(actual);
    if (source) return source;
    source = new Source(actual, withoutGlobal(name), undefined, { baked: true, settled: true });
    source.value = isReference(actual) ? { kind: 'host', source } : literal(actual as Primitive);
    if (isReference(actual)) this.#fixed.set(actual, source);
    return source;
  }

  #source(read: Read, actual: unknown, name: string, traits: Traits): Source {
    const step: Step = { read, expect: { kind: 'identical', value: actual }, slot: undefined, name };
    const number = this.#steps.push(step) - 1;
    if (typeof actual === 'function' && this.isBuiltin(actual)) return this.#fixedSource(actual, name);
    const twin = this.#objects.get(actual);
    if (twin) {
      step.expect = { kind: 'sameAs', step: twin.step! };
      return twin;
    }
    const source = new Source(actual, withoutGlobal(name), number, traits);
    if (isReference(actual)) this.#objects.set(actual, source);
    const inHeap = this.heaps.enter(source);
    if (inHeap) step.expect = { kind: typeof actual === 'string' ? 'string' : 'object' };
    source.value = inHeap ?? (isReference(actual) ? this.#reference(source, step) : this.#primitive(source, step));
    return source;
  }

  #input(step: Step, expect: Expectation, type: Type, bounds?: Input['bounds']): Input {
    step.expect = expect;
    return input(type, (step.slot = this.#inputCount++), step.name, bounds);
  }

  #primitive(source: Source, step: Step): JsValue {
    const { actual } = source;
    let value: Input;
    if (source.traits.baked) return literal(actual as Primitive);
    if (typeof actual === 'boolean') value = this.#input(step, { kind: 'boolean' }, 'bool');
    else if (typeof actual === 'bigint') {
      const [min, max] = bigIntKind(actual);
      value = this.#input(step, { kind: 'bigint', min, max }, 'big', [min, max]);
    } else if (typeof actual === 'string') return { kind: 'known', value: actual, source };
    else if (typeof actual !== 'number') return literal(actual as Primitive);
    else if (source.traits.real) value = this.#input(step, { kind: 'number' }, 'f64');
    // Range analysis takes it that no input is -0, so this one integer is a constant.
    else if (Object.is(actual, -0)) return literal(actual);
    else if (!isWhole(actual)) value = this.#input(step, { kind: 'fraction' }, 'f64');
    else {
      const { read } = step;
      const isLength =
        read.kind === 'property' && read.key === 'length' && this.#steps[read.of].expect.kind.endsWith('Array');
      value = this.#input(
        step,
        { kind: 'whole' },
        'int',
        isLength ? [0, MAX_LENGTH] : [-Number.MAX_VALUE, Number.MAX_VALUE],
      );
    }
    this.#scalars.set(value, source);
    return scalar(value);
  }

  #reference(source: Source, step: Step): JsValue {
    const { actual } = source;
    const type = typedArrayName(actual);
    if (type) {
      if (type === 'Float32Array' || type === 'Float64Array') this.floats.add(type === 'Float32Array' ? 'f32' : 'f64');
      const expect: Expectation = { kind: 'typedArray', type, unlike: this.#latestArrays.get(type) ?? [] };
      this.#latestArrays.set(type, [...expect.unlike, source.step!].slice(-UNLIKE_ARRAYS));
      return this.#view(source, type, this.#input(step, expect, 'array'), undefined);
    }
    const contents = Array.isArray(actual) ? plainContents(actual) : undefined;
    if (contents) {
      source.elements = contents.elements;
      source.holey = contents.holey;
      source.blank = contents.holey && this.question('blank', [source], holdsUndefined);
      // Each plain array gets device memory of its own, so no two may ever be one.
      const unlike = this.plainArrays.map((other) => other.step!);
      this.plainArrays.push(source);
      const array = this.#input(step, { kind: 'plainArray', found: contents, stored: 'int', unlike }, 'array');
      return this.#view(source, 'Array', array, [source]);
    }
    if (typeof actual === 'object') step.expect = { kind: 'object' };
    if (!plainFunctionOf(actual as object)) return { kind: 'host', source };
    step.expect = { kind: 'function' };
    return this.computed('plain function', [source], plainFunctionOf).value;
  }

  #view(source: Source, type: ArrayName, array: Input, plain: Storage['plain']): View {
    const short = (source.actual as TypedArray).length <= LIST_LENGTH;
    const baked = source.traits.baked || (short && source.traits.settled);
    const read: Read = { kind: 'property', of: source.step!, key: 'length' };
    const length = this.#source(read, (source.actual as TypedArray).length, `${source.name}.length`, { baked });
    return {
      kind: 'view',
      type,
      storage: { array, made: undefined, source, bytes: undefined, plain },
      offset: int(0),
      identity: int(freshId()),
      model: source,
      // A later pass may have baked the length.
      get length(): Value {
        return (length.value as Scalar).value;
      },
    };
  }
}

/** Unlike a hole, such an element is meant to be read. */
function holdsUndefined(array: unknown[]): boolean {
  return array.some((item) => item === undefined);
}

function withoutGlobal(name: string): string {
  return name.replace(/^globalThis\./, '');
}

function plainFunctionOf(wrapper: object): unknown {
  return plainFunctions.get(wrapper);
}

function nameOf(object: object): string {
  if (typeof object === 'function') return object.name;
  return Object.hasOwn(object, 'constructor') ? `${object.constructor.name}.prototype` : 'object';
}

function isReference(value: unknown): value is object {
  return typeof value === 'function' || (typeof value === 'object' && value !== null);
}

/** BigInts of one sign and number of 64-bit words are one kind. */
function bigIntKind(value: bigint): [min: bigint, max: bigint] {
  let bits = value < 0n ? 63n : 64n;
  while (value >= 1n << bits || value < -(1n << bits)) bits += 64n;
  return value < 0n ? [-(1n << bits), -1n] : [0n, (1n << bits) - 1n];
}
