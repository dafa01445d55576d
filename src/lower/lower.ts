// The partial evaluator's two entry points: a kernel with the arguments of a call, and a routine of the math library.
import type { Pattern } from 'acorn';
import { CompileError, InternalError } from '../errors.ts';
import type { Body, Program, Routine } from '../ir/nodes.ts';
import { makerOf, operand } from '../ir/recipes.ts';
import type { Signature } from '../ir/signature.ts';
import type { Float, Precision } from '../ir/types.ts';
import { input } from '../ir/values.ts';
import { isOwnCode } from '../language/aliases.ts';
import { compileError, isStackOverflow, tooDeep } from '../source/diagnostics.ts';
import type { AnyFunction, SourceReader } from '../source/reader.ts';
import { builtinFor } from './builtins/index.ts';
import { call, definitionOf, isClass } from './calls.ts';
import { inRegion } from './control.ts';
import { Evaluator, type Frame, type Settings } from './evaluator.ts';
import { Place, RESTART, Site } from './facts.ts';
import { RELOWER, Residence } from './heap/residence.ts';
import { watchGetters } from './host/getters.ts';
import { Inputs } from './host/inputs.ts';
import { reify } from './host/reify.ts';
import { EVALUATION_STEPS, PASSES } from './limits.ts';
import { toNumber, toType } from './numbers.ts';
import { Marks } from './recursion/detection.ts';
import { Strategy } from './strategy.ts';
import { type Definite, type Definition, scalar, UNDEFINED } from './values.ts';

export interface LoweringOptions {
  readonly precision: Precision | 'auto';
  readonly boundsChecks: boolean;
  /** Parameters, by name or position, whose values become constants. */
  readonly specialize: readonly (string | number)[];
  readonly heapSize: number;
  readonly stackSize: number;
  /** The program will be stored, and cannot take its objects along. */
  readonly isAheadOfTime?: boolean;
}

export interface Call {
  readonly fn: AnyFunction;
  readonly receiver: unknown;
  readonly args: readonly unknown[];
}

export interface Lowered {
  readonly program: Program;
  readonly signature: Signature;
  readonly loopVariables: Evaluator['loopVariables'];
  readonly hasSlopes: boolean;
}

function newInputs(reader: SourceReader, settings: Settings, residence: Residence): Inputs {
  return new Inputs(reader, (fn) => builtinFor(fn) !== undefined || isOwnCode(fn), settings, residence);
}

/** Repeats `work` until a pass learns nothing; see `facts.ts`. */
function untilSettled(
  settings: Settings,
  inputs: Inputs,
  work: (ev: Evaluator) => void,
): { body: Body; ev: Evaluator } {
  let root = new Site(new Place());
  let stepsLeft = EVALUATION_STEPS;
  for (let pass = 1; ; pass++) {
    const ev = new Evaluator(settings, inputs, root, stepsLeft);
    ev.frame = {
      definition: { internal: true } as Definition,
      caller: undefined,
      stack: [],
      copies: 1,
      exits: [],
    } as unknown as Frame;
    const { version } = inputs.heaps;
    const hasLearned = (): boolean => (ev.learned ||= inputs.heaps.version !== version);
    try {
      const body = ev.b.body(() => inRegion(ev, 'straight', () => work(ev)));
      if (!hasLearned()) ev.copies.settle();
      if (!ev.learned) inputs.heaps.settle();
      if (!hasLearned()) watchGetters(ev, body);
      if (!ev.learned) return { body, ev };
    } catch (thrown) {
      if (thrown === RELOWER) throw thrown;
      if (thrown === RESTART) ev.reshaped = true;
      else if (isStackOverflow(thrown)) throw tooDeep(ev.reached);
      // An error may rest on an assumption that this very pass has refuted.
      else if (!hasLearned()) throw thrown;
    }
    stepsLeft -= ev.steps;
    if (ev.baked) root = new Site(new Place());
    else if (ev.reshaped) root.forgetSlots();
    if (pass === PASSES) {
      throw compileError(
        `The kernel is too intricate: its variables did not settle in ${PASSES} passes.`,
        ev.reached,
        'Where a loop hands a value along a row of variables, keep them in a typed array.',
      );
    }
  }
}

function parameterName(pattern: Pattern | undefined): string | undefined {
  if (pattern?.type === 'AssignmentPattern') return parameterName(pattern.left);
  return pattern?.type === 'Identifier' ? pattern.name : undefined;
}

type Attempt = Lowered & { floats: Set<Precision> };

function attempt(inputs: Inputs, settings: Settings, { fn, receiver, args }: Call, options: LoweringOptions): Attempt {
  const { precision } = settings;
  const callee = inputs.root({ kind: 'function' }, fn, fn.name).value as Definite;
  const probe = new Evaluator(settings, inputs, new Site(new Place()));
  const definition = definitionOf(probe, callee);
  const node = definition?.node;
  const names = node && !isClass(node) ? node.params.map(parameterName) : [];
  const unknown = options.specialize.find((wanted) => typeof wanted === 'string' && !names.includes(wanted));
  if (unknown !== undefined && !isOwnCode(fn)) {
    throw new CompileError(
      `\`specialize\` names \`${unknown}\`, but the parameters are: ${names.filter(Boolean).join(', ')}. After minifying, give positions instead.`,
    );
  }

  inputs.root({ kind: 'argumentCount' }, args.length, 'the number of arguments', { baked: true });
  const values = args.map((arg, index) => {
    const name = names[index] ?? `argument ${index + 1}`;
    const baked = !isOwnCode(fn) && (options.specialize.includes(index) || options.specialize.includes(name));
    return inputs.root({ kind: 'argument', index }, arg, name, { baked });
  });
  // The arguments of `parallelFor` are what its body captures.
  for (const name of isOwnCode(fn) ? options.specialize : []) {
    if (!inputs.capture(values[0], String(name), true))
      throw new CompileError(`\`specialize\` names \`${name}\`, but the body captures no such variable.`);
  }
  const self =
    node?.type === 'ArrowFunctionExpression' ? undefined : inputs.root({ kind: 'receiver' }, receiver, 'this');

  const { body, ev } = untilSettled(settings, inputs, (pass) => {
    const result = call(
      pass,
      callee,
      self?.value ?? UNDEFINED,
      values.map(({ value }) => value),
    );
    if (definition && !definition.internal) {
      const {
        code,
        node: { start, end },
        name: functionName,
      } = definition;
      pass.b.position = { code, start, end, functionName, caller: undefined };
    }
    pass.b.add({ kind: 'return', ...reify(pass, result, 'returned') });
  });
  return {
    program: { body, precision, failureSites: [] },
    signature: inputs.finish(body),
    loopVariables: ev.loopVariables,
    hasSlopes: ev.slopes > 0,
    floats: new Set([...inputs.floats, ...ev.madeFloats]),
  };
}

/** Starts afresh whenever more of the kernel's objects turn out to need the heap. */
function lowerWith(settings: Settings, reader: SourceReader, kernelCall: Call, options: LoweringOptions): Attempt {
  const residence = new Residence();
  let refusal: CompileError | undefined;
  for (let count = 0; count < PASSES; count++) {
    const inputs = newInputs(reader, settings, residence);
    try {
      return attempt(inputs, settings, kernelCall, options);
    } catch (thrown) {
      if (thrown !== RELOWER && !(thrown instanceof CompileError)) throw thrown;
      // A refusal stands only once nothing more can move to the heap.
      if (thrown instanceof CompileError && !residence.force(residence.lastResort)) {
        // An empty array is first taken for one of numbers.
        const empty = inputs.plainArrays
          .filter(({ actual, elements }) => !elements || (actual as unknown[]).length === 0)
          .map(({ actual }) => actual);
        const movable = [...empty, ...residence.dealtOut].filter((array) => !residence.promotionOf(array));
        if (movable.length === 0 && !residence.forceEmpty()) throw refusal ?? thrown;
        for (const array of movable) residence.promote(array);
        refusal ??= thrown;
      }
    }
    residence.forgetFields();
  }
  throw new CompileError(`The kernel is too intricate: its objects did not settle in ${PASSES} passes.`);
}

export function lowerKernel(reader: SourceReader, kernelCall: Call, options: LoweringOptions): Lowered {
  const at = (precision: Precision): Attempt => {
    const lower = (tried: Strategy): Attempt => {
      // A bundle has no heap, but its recursions should serve every depth.
      const strategy = options.isAheadOfTime ? Strategy.SPECIALISED : tried;
      return lowerWith({ ...options, precision, strategy, marks: new Marks(tried) }, reader, kernelCall, options);
    };
    return Strategy.tryBoth(lower);
  };
  if (options.precision !== 'auto') return at(options.precision);
  // Which arrays the function touches only shows once it is lowered, so a wrong guess costs a second try.
  const guess = kernelCall.args.some((arg) => arg instanceof Float64Array) ? 'f64' : 'f32';
  const lowered = at(guess);
  const right = lowered.floats.has('f32') && !lowered.floats.has('f64') ? 'f32' : 'f64';
  return right === guess ? lowered : at(right);
}

export function lowerRoutine(reader: SourceReader, fn: AnyFunction, type: Float, arity: number): Routine {
  const settings = {
    precision: type,
    boundsChecks: false,
    heapSize: 0,
    stackSize: 0,
    strategy: Strategy.SPECIALISED,
    marks: new Marks(Strategy.SPECIALISED),
  };
  const inputs = newInputs(reader, settings, new Residence());
  const parameters = Array.from({ length: arity }, (_, slot) => input(type, slot, `x${slot}`));
  const { body } = untilSettled(settings, inputs, (ev) => {
    // A routine stands for code in a parallel loop, and gets its rules of precision.
    inRegion(ev, 'parallel', () => {
      for (const parameter of parameters) ev.noteRead(parameter);
      const result = toType(ev, toNumber(ev, call(ev, inputs.fixed(fn), UNDEFINED, parameters.map(scalar))), type);
      ev.b.add({ kind: 'return', operands: [result], build: makerOf(operand(0)) });
    });
  });
  if (body.at(-1)?.kind !== 'return') throw new InternalError(`The routine ${fn.name} does not return`);
  return { parameters, body };
}
