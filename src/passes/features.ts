// Refuses the code that needs a feature which the target lacks.
import { MissingFeatureError } from '../errors.ts';
import { integerQuotient } from '../ir/fold.ts';
import type { Program, Statement, Value } from '../ir/nodes.ts';
import { isLibraryFunction, type Operator } from '../ir/operators.ts';
import { ELEMENT_BYTES } from '../ir/types.ts';
import { arrayName, isConstant, match, numberOf, spaceOf } from '../ir/values.ts';
import { findAll, flatten } from '../ir/walk.ts';
import { compileError } from '../source/diagnostics.ts';
import { mapDeviceCode, type PassContext } from './pass.ts';

const ARITHMETIC: ReadonlySet<Operator> = new Set(['add', 'sub', 'mul', 'div', 'rem', 'min', 'max', 'sqrt', 'fma']);

function refuse(message: string, { position }: Statement, hint: string): never {
  throw new MissingFeatureError(compileError(message, position, hint).message);
}

function isInteger(value: Value): boolean {
  return Number.isInteger(numberOf(value)) || match(value, 'convert')?.args[0].type === 'int';
}

/** Whether the value is the floor of a quotient of integers. */
function isFloorOfQuotient(value: Value): boolean {
  return match(value, 'floor')?.args.every(integerQuotient) ?? false;
}

/** Integer code has f64 in it too: in its quotients, its powers, and `Math.round` of a quotient. */
function computesReals(statement: Statement): boolean {
  if (statement.kind === 'store') return integerQuotient(statement.value) !== undefined;
  if (statement.kind !== 'operation' || statement.type !== 'f64') return false;
  const { operator, args } = statement;
  if (operator === 'div' || operator === 'pow') return !args.every(isInteger);
  if (operator === 'sub' && isFloorOfQuotient(args[1])) return false;
  if (operator === 'add' && isFloorOfQuotient(args[0]) && isConstant(args[1], 1)) return false;
  return ARITHMETIC.has(operator) || isLibraryFunction(operator);
}

/** Runs while device code is still the user's alone. Under f32, what f64 it has is the compiler's, and is emulated. */
export function requireDoubles(program: Program, { target }: PassContext): Program {
  if (target.f64 || program.precision === 'f32') return program;
  const needy = findAll(program.body, 'launch')
    .flatMap(({ body }) => flatten(body))
    .find(computesReals);
  if (!needy) return program;
  return refuse(
    'This arithmetic needs f64, which the device does not have.',
    needy,
    "Pass the option `precision: 'f32'`, or choose a device whose `features.f64` is true.",
  );
}

export function requireWideAtomics(program: Program, { target }: PassContext): Program {
  return mapDeviceCode(program, (body) => {
    const needy = findAll(body, 'atomic').find(({ operator, array, element }) => {
      const space = spaceOf(array);
      const isNative = target.hasAtomic(operator, element, space) || target.hasAtomic('compareExchange', 'u64', space);
      return ELEMENT_BYTES[element] === 8 && !isNative;
    });
    if (!needy) return body;
    return refuse(
      `This update of \`${arrayName(needy.array)}\` needs 64-bit atomics, which the device does not have.`,
      needy,
      'Use 32-bit elements or a reduction into a variable, or choose a device whose `features.atomics64` is true.',
    );
  });
}
