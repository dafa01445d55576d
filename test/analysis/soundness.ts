// Runs the IR of a generated program, and holds every value against what the analyses claim of it.
import { inspect } from 'node:util';
import type { Interval } from '../../src/analysis/interval.ts';
import type { Ranges } from '../../src/analysis/ranges.ts';
import { BACKENDS } from '../../src/backends/backend.ts';
import { Compiler } from '../../src/compiler/compile.ts';
import type { For, Program, Statement, Value } from '../../src/ir/nodes.ts';
import { definitionOf, operandsOf } from '../../src/ir/walk.ts';
import { PASSES } from '../../src/passes/pipeline.ts';
import { makeBinder } from '../../src/runtime/binder.ts';
import { FailedCheck, Interpreter, type Step } from '../../src/runtime/check/interpreter.ts';
import { withMemories } from '../../src/runtime/check/rehearsal.ts';
import { inspectorReader } from '../../src/source/inspector-reader.ts';
import { makeArguments, parametersOf } from '../fuzz/arguments.ts';
import { taskFor } from '../fuzz/harness.ts';
import { generateProgram } from '../fuzz/programs.ts';
import { evaluate, functionText, trialsOf } from '../fuzz/reference.ts';

export class Unsound extends Error {}

const compiler = new Compiler(inspectorReader);
const target = BACKENDS.find(({ name }) => name === 'cuda').target();
const UNTRACKED = new Set(['f32', 'f64', 'big', 'array']);

function holds({ min, max, nan, negativeZero, nonZero }: Interval, number: number): boolean {
  if (Number.isNaN(number)) return nan;
  return min <= number && number <= max && (number !== 0 || !nonZero) && (negativeZero || !Object.is(number, -0));
}

export class Witness extends Interpreter {
  /** How often a value was held against an interval, and how often against an `assume`. */
  static readonly counts = { intervals: 0, assumptions: 0 };

  constructor(
    inputs: readonly unknown[],
    readonly ranges: Ranges,
  ) {
    super(inputs, Math.random);
  }

  /** Gives whether a check failed. */
  fails({ body }: Program): boolean {
    try {
      this.body(body)();
      return false;
    } catch (thrown) {
      // The interpreter's memory has bounds of its own.
      if (thrown instanceof RangeError) throw new Unsound('An access is out of bounds, and no check is left for it.');
      if (thrown instanceof FailedCheck) return true;
      throw thrown;
    }
  }

  override statement(statement: Statement): Step {
    const step = super.statement(statement);
    const claimed = this.ranges.at(statement);
    const name = 'operator' in statement ? statement.operator : statement.kind;
    if (!claimed)
      return () => {
        throw new Unsound(`Control reaches a ${name} that is said to be dead.`);
      };
    const before = operandsOf(statement).flatMap((value, at) =>
      this.#claim(value, claimed[at], `An operand of ${name}`),
    );
    if (statement.kind === 'assume') {
      const { value, min, max } = statement;
      before.push(...this.#claim(value, { min, max, negativeZero: true }, 'An assumed value', 'assumptions'));
    }
    if (statement.kind === 'set')
      before.push(...this.#claim(statement.value, this.ranges.ofLocal(statement.local), 'A local'));
    const result = statement.kind !== 'for' && definitionOf(statement);
    const after = result ? this.#claim(result, this.ranges.of(result), `The result of ${name}`) : [];
    return () => {
      for (const test of before) test();
      const label = step();
      for (const test of after) test();
      return label;
    };
  }

  override round(loop: For): Step {
    const [[test], step] = [this.#claim(loop.index, this.ranges.of(loop.index), 'An index'), super.round(loop)];
    return () => (test(), step());
  }

  #claim(value: Value, interval, what: string, kind = 'intervals'): (() => void)[] {
    if (UNTRACKED.has(value.type)) return [];
    const register = this.register(value);
    const test = () => {
      Witness.counts[kind]++;
      if (holds(interval, Number(register.value))) return;
      throw new Unsound(`${what} is ${inspect(register.value)}, which is outside ${inspect(interval)}.`);
    };
    return [test];
  }
}

/** A generated program just before and just after it gets its guards, and the inputs of its calls. */
export function stagesOf(seed: number, seeds: number) {
  const { body, options, first } = taskFor(seed, generateProgram(seed));
  const [names, fn] = [parametersOf(body), evaluate(functionText(body))];
  const call = { fn, receiver: undefined, args: makeArguments(names, first) };
  const lowered = compiler.lower(call, { ...options, boundsChecks: true, specialize: [] });
  let [unguarded, guarded] = [lowered.program, lowered.program];
  for (const [name, pass] of Object.entries(PASSES)) {
    [unguarded, guarded] = [guarded, pass(guarded, { target, fastMath: false })];
    if (name === 'makeVariants') break;
  }
  const bind = makeBinder(lowered.signature, inspectorReader);
  const inputsOf = (trial) => {
    const inputs = [];
    return bind(fn, undefined, makeArguments(names, trial), inputs) && withMemories(lowered.signature, inputs);
  };
  const trials = [...trialsOf(body, first, seeds)].filter(([trial, expected]) => expected && inputsOf(trial));
  return {
    text: functionText(body),
    unguarded,
    guarded,
    calls: trials.map(
      ([trial]) =>
        () =>
          inputsOf(trial),
    ),
  };
}
