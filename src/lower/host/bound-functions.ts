// Bound functions from outside the kernel. Any other that binds as many arguments will do for the same program.
import type { AnyFunction, SourceReader } from '../../source/reader.ts';
import type { JsValue } from '../values.ts';
import type { Inputs } from './inputs.ts';
import type { Source } from './source.ts';

const partsByFunction = new WeakMap<AnyFunction, readonly unknown[]>();

/** A bound function's target, receiver and leading arguments, which never change. Empty for other functions. */
function partsOfBound(reader: SourceReader, fn: AnyFunction): readonly unknown[] {
  if (!partsByFunction.has(fn)) {
    const facts = reader.read(fn);
    partsByFunction.set(fn, facts.kind === 'bound' ? [facts.target, facts.receiver, ...facts.args] : []);
  }
  return partsByFunction.get(fn)!;
}

/** The target, the receiver and the leading arguments. */
export function boundParts(inputs: Inputs, fn: Source): JsValue[] {
  const { reader } = inputs;
  inputs.expectAnyFunction(fn);
  const count = inputs.question('bound parts', [fn], (bound: AnyFunction) => partsOfBound(reader, bound).length);
  return Array.from(
    { length: count },
    (_, part) =>
      inputs.computed(`bound part ${part}`, [fn], (bound: AnyFunction) => partsOfBound(reader, bound)[part]).value,
  );
}
