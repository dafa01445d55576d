// What the `check` device does before it runs a function.
import type { Call } from '../lower/lower.ts';
import { canonical } from '../passes/pipeline.ts';
import { findReductions } from '../passes/reductions/reductions.ts';
import { rehearse } from '../runtime/check/rehearsal.ts';
import { resolveInputs } from '../runtime/deferred-arrays.ts';
import { seededRandom } from '../runtime/javascript.ts';
import { familyOf, type Member } from './family.ts';
import type { CompileOptions } from './options.ts';

const accepted = new WeakSet<Member>();

/** The function with the meaning that it has as plain JavaScript. */
export function bindAsJavaScript({ fn, receiver, args }: Call, options: CompileOptions): Member {
  return familyOf(fn, { ...options, precision: 'f64', boundsChecks: true }, 'check').bind(fn, receiver, args);
}

/**
 * Throws the call's first race or bad index. Otherwise it gives the seed with which `Math.random` takes the function
 * along the path that was checked.
 */
export function rehearseCall(
  call: Call,
  options: CompileOptions,
  seed: number = Math.floor(Math.random() * 2 ** 53),
  summonArrays: (inputs: readonly unknown[]) => void,
): number {
  const specialization = bindAsJavaScript(call, options);
  resolveInputs(specialization);
  const { original } = specialization;
  const inputs = [...specialization.inputs];
  specialization.forgetInputs();
  summonArrays(inputs);
  // A race for a variable needs no run to be seen, and is the CompileError that it is everywhere.
  if (!accepted.has(specialization)) findReductions({ ...original.program, body: canonical(original.program.body) });
  accepted.add(specialization);
  rehearse(original, inputs, seededRandom(seed));
  return seed;
}
