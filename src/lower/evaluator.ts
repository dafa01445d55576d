import type { Node } from 'acorn';
import { Builder } from '../ir/builder.ts';
import type { Value } from '../ir/nodes.ts';
import type { Precision } from '../ir/types.ts';
import { compileError } from '../source/diagnostics.ts';
import type { Position } from '../source/position.ts';
import type { Exit, Handler } from './control.ts';
import { RESTART, type Site } from './facts.ts';
import type { Birthplace } from './heap/residence.ts';
import type { Inputs } from './host/inputs.ts';
import { EVALUATION_STEPS, FORCED_LENGTH, NESTING, STATEMENTS } from './limits.ts';
import { Path } from './paths.ts';
import type { Inlined, Marks } from './recursion/detection.ts';
import { Region } from './regions.ts';
import type { Strategy } from './strategy.ts';
import type { Definition, JsValue, Made, Scalarized } from './values.ts';
import { Copies } from './variables/copies.ts';
import type { Scope } from './variables/scopes.ts';

export interface Settings {
  readonly precision: Precision;
  readonly boundsChecks: boolean;
  readonly heapSize: number;
  readonly stackSize: number;
  readonly strategy: Strategy;
  readonly marks: Marks;
}

/** A call that is being inlined. */
export interface Frame {
  readonly definition: Definition;
  readonly caller: Position | undefined;
  /** The functions that are being inlined, this one last. */
  readonly stack: readonly Node[];
  /** At least how many times its function is inlined. */
  readonly copies: number;
  /** The statements that `break` and `continue` may name, innermost last. */
  readonly exits: Exit[];
  readonly return: (value: JsValue) => never;
}

/** The state of one pass of the partial evaluator. The other modules of this layer are its operations. */
export class Evaluator {
  readonly b = new Builder();
  region!: Region;
  scope!: Scope;
  frame!: Frame;
  /** The `try` statements that hold the current code, innermost last. */
  handlers: readonly Handler[] = [];
  /** The parallel loops that hold the current code, for error messages. */
  iterations: readonly { readonly name: string; readonly index: Value }[] = [];
  /** Whether this pass has found a new fact, which makes its output worthless. */
  learned = false;
  /** Whether such a fact changes how values are held, which makes what slots have learned worthless too. */
  reshaped = false;
  /** Whether an input has become a constant, which makes all facts worthless. */
  baked = false;
  /** How many expressions and statements have been evaluated. */
  steps = 0;
  /** Where the last of them began, for errors that end the whole pass. */
  reached: Position | undefined;
  recursiveCalls = 0;
  /** The calls of the user's functions that hold the current code, innermost last. */
  inlined: readonly Inlined[] = [];
  /** The memory that the recursions in each parallel loop share, and those outside all. */
  readonly stacks = new Map<Region, Value>();
  /** How often an array in the heap has changed its length, and so perhaps its place. */
  resizes = 0;
  path = new Path();
  /** For the tag of each choice, how many numbers it may have. */
  readonly tagCounts = new Map<Value, number>();
  readonly frozen = new Set<Scalarized>();
  readonly copies = new Copies(this);
  /** For the length of a slice, an expression that it does not exceed and mostly equals. */
  readonly lengthBounds = new Map<Value, Value>();
  /** How many of the user's parallel loops have been lowered. */
  parallelLoops = 0;
  /** How many slopes have been met. */
  slopes = 0;
  /** The variables of the user's parallel loops, by the index that counts their rounds. */
  readonly loopVariables = new Map<Value, Evaluator['iterations'][number]>();
  /** The float arrays that the kernel has made. */
  readonly madeFloats = new Set<Precision>();
  /** What this pass has made, by site. */
  readonly made = new Map<Site, unknown>();
  #clock = 0;
  #depth = 0;
  #node: Node | undefined;
  readonly #visits = new Map<Site, number>();
  readonly #uniform = new Map<Value, boolean>();

  constructor(
    readonly settings: Settings,
    readonly inputs: Inputs,
    public site: Site,
    readonly stepLimit: number = EVALUATION_STEPS,
  ) {}

  get birthplace(): Birthplace {
    return { position: this.b.position, node: this.#node, isInternal: this.frame.definition.internal };
  }

  tick(): number {
    return ++this.#clock;
  }

  /** Evaluates on behalf of a node, which errors and new sites then refer to. */
  at<T>(node: Node, work: () => T): T {
    const { b } = this;
    const outerNode = this.#node;
    const outerDepth = this.#depth;
    const outerPosition = b.position;
    const { definition, caller } = this.frame;
    this.#node = node;
    if (!definition.internal) {
      this.reached = b.position = {
        code: definition.code,
        start: node.start,
        end: node.end,
        functionName: definition.name,
        caller,
      };
    }
    try {
      if (++this.steps > this.stepLimit || b.size > STATEMENTS) {
        const excess = b.size > STATEMENTS ? `${STATEMENTS} operations` : `${EVALUATION_STEPS} steps of evaluation`;
        this.giveUp(
          `The kernel is too large once its helpers are inlined: it takes over ${excess}.`,
          'Split it, call its helpers from loops, and write a recursion as a loop.',
        );
      }
      if (++this.#depth > NESTING)
        this.giveUp(
          `The code nests too deeply to be compiled: over ${NESTING} levels, through calls.`,
          'Split it into statements, or write it as a loop.',
        );
      return work();
    } finally {
      this.#depth = outerDepth;
      this.#node = outerNode;
      b.position = outerPosition;
    }
  }

  /** Runs `work` with part of the state replaced. */
  with<K extends 'site' | 'scope' | 'frame' | 'handlers' | 'iterations' | 'inlined', T>(
    key: K,
    value: this[K],
    work: () => T,
  ): T {
    const outer = this[key];
    this[key] = value;
    try {
      return work();
    } finally {
      this[key] = outer;
    }
  }

  /** A site for something that the current node makes. */
  newSite(purpose: unknown): Site {
    const site = this.site.child(this.#node).child(purpose);
    const visits = this.#visits.get(site) ?? 0;
    this.#visits.set(site, visits + 1);
    return visits === 0 ? site : site.repetition(visits);
  }

  register<T extends Made>(object: T): T {
    this.made.set(object.site, object);
    return object;
  }

  /** Starts a region in the builder's current body. */
  enter(kind: Region['kind']): Region {
    return (this.region = new Region(this.region, kind, this.b.current, this.tick()));
  }

  restart(): never {
    throw RESTART;
  }

  /** The value as a number, for which the program is specialised if need be. Undefined if only the run can tell. */
  demandConstant(value: Value): number | undefined {
    if (value.kind === 'constant') return Number(value.value);
    return this.bake(value) ? this.restart() : undefined;
  }

  /** Specialises the program for the inputs that the value is computed from, if it needs nothing else. */
  bake(value: Value): boolean {
    return (this.baked = this.inputs.bake(value));
  }

  /** Code under a condition on the arguments may never run, so the program is first specialised for those. */
  refuse(message: string, hint?: string): never {
    return this.#refuseUnless('straight', message, hint);
  }

  /** Refuses something that would compile if the loops around it were unrolled, after trying that. */
  refuseRolled(message: string, hint?: string): never {
    const isTooLong = [...this.region.chain()].some((region) => region.isTooLongToUnroll);
    const note = `A loop around this has more than ${FORCED_LENGTH} rounds, which is the most that are unrolled.`;
    return this.#refuseUnless('any', isTooLong ? `${message} ${note}` : message, hint);
  }

  /** Tries to have one of the conditions around the code, or of its loops too, decided at compile time. */
  specialize(regions: 'straight' | 'any'): boolean {
    return [...this.region.chain()].some(
      ({ kind, specialize }) => (regions === 'any' || kind === 'straight') && specialize?.(),
    );
  }

  #refuseUnless(specializing: 'straight' | 'any', message: string, hint: string | undefined): never {
    if (!this.learned && this.specialize(specializing)) this.restart();
    throw compileError(message, this.b.position, hint);
  }

  /** Refuses for good, whatever this pass has learned. */
  giveUp(message: string, hint: string): never {
    this.learned = this.reshaped = false;
    throw compileError(message, this.b.position, hint);
  }

  /** Marks a value that was read from a variable or an array, and gives it back. */
  noteRead(value: Value): Value {
    this.#uniform.set(value, this.region.parallel === undefined);
    return value;
  }

  /** Whether the value is the same for all iterations of the enclosing parallel loops. */
  isUniform(value: Value): boolean {
    const known = (part: Value): boolean | undefined =>
      part.kind === 'constant' ||
      (this.#uniform.get(part) ?? (part.kind === 'operation' ? undefined : part.kind === 'input'));
    // A chain of operations may be as long as the kernel, which is too deep for recursion.
    const pending = [value];
    for (let part = pending.at(-1); part; part = pending.at(-1)) {
      if (part.kind !== 'operation' || known(part) !== undefined) {
        pending.pop();
        continue;
      }
      const doubtful = part.args.find((arg) => !known(arg));
      if (doubtful && known(doubtful) === undefined) pending.push(doubtful);
      else this.#uniform.set(part, !doubtful);
    }
    return known(value)!;
  }
}
