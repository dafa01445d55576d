// The rules of the IR, as a checker. Tests run it after every pass.
import { InternalError } from '../errors.ts';
import { laneFault } from './lanes.ts';
import type { Body, Kernel, Label, Local, Operation, Statement, Value } from './nodes.ts';
import { isComparison, isLibraryFunction } from './operators.ts';
import { printBody } from './print.ts';
import { isFloat, isHostOnly, isMachineInteger, registerType, type Type } from './types.ts';
import { isConstant } from './values.ts';
import { bodiesOf, definitionOf, flatten, holdsAny, operandsOf } from './walk.ts';

function isWellTyped({ operator, type, args }: Operation): boolean {
  const [first, second] = args;
  const allAre = (wanted: Type, from: number = 0): boolean => args.slice(from).every((arg) => arg.type === wanted);
  if (isComparison(operator)) return type === 'bool' && args.length === 2 && allAre(first.type);
  switch (operator) {
    case 'convert':
    case 'bitcast':
      return args.length === 1 && first.type !== 'array' && first.type !== 'bool' && type !== 'bool';
    case 'wrap':
      return type === 'i32' && (first.type === 'int' || isFloat(first.type));
    case 'select':
      return first.type === 'bool' && allAre(type, 1);
    case 'shl':
    case 'shr':
      return first.type === type && second.type === (type === 'big' ? 'big' : 'i32');
    case 'asIntN':
    case 'asUintN':
      return type === 'big' && first.type === 'big' && second.kind === 'constant';
    case 'inBounds':
      return type === 'bool' && allAre('int');
    case 'disjoint':
      return type === 'bool' && allAre('array');
    case 'anyLane':
    case 'countLanes':
      return type === (operator === 'anyLane' ? 'bool' : 'i32') && allAre('bool');
    case 'misalignment':
      return type === 'u32' && allAre('array');
    case 'and':
    case 'or':
    case 'xor':
    case 'not':
      return allAre(type) && !isFloat(type) && type !== 'int';
    default:
      return allAre(type) && type !== 'bool';
  }
}

export function typeFault(statement: Statement): string | undefined {
  switch (statement.kind) {
    case 'operation':
      return isWellTyped(statement) ? undefined : `${statement.operator} has operands of the wrong types`;
    case 'set':
      return statement.value.type === statement.local.type ? undefined : 'a local gets a value of another type';
    case 'load':
    case 'store':
    case 'atomic': {
      const { array, index, element } = statement;
      if (array.type !== 'array') return 'an access is not to an array';
      if (index.type !== 'int' && !isMachineInteger(index.type)) return 'an index is not an integer';
      const data = statement.kind === 'store' ? [statement.value] : statement.kind === 'atomic' ? statement.args : [];
      return data.every(({ type }) => type === registerType(element)) ? undefined : 'an element has the wrong type';
    }
    case 'shuffle':
      return statement.value.type === 'u32' ? undefined : 'a shuffle is not of a u32';
    case 'phase':
      return holdsAny(statement.body, 'barrier', 'phase') ? 'threads meet within a phase' : undefined;
    case 'if':
    case 'check':
      return statement.condition.type === 'bool' ? undefined : 'a condition is not a bool';
    case 'for': {
      const { index, start, end } = statement;
      if (statement.inLanes && (!isConstant(start, 0) || end.kind !== 'constant')) return 'lanes have no fixed number';
      return start.type === index.type && end.type === index.type ? undefined : 'a loop mixes types';
    }
    default:
      return undefined;
  }
}

const ABSTRACT: ReadonlySet<string> = new Set(['check', 'phase', 'assume', 'launch', 'dispatch', 'return', 'wait']);

function kernelFault(kernel: Kernel): string | undefined {
  for (const statement of flatten(kernel.body)) {
    if (ABSTRACT.has(statement.kind)) return `a kernel holds a ${statement.kind}`;
    if (statement.kind === 'for' && statement.order !== 'serial') return 'a kernel holds a parallel loop';
    if (statement.kind === 'operation' && isLibraryFunction(statement.operator)) return 'a kernel calls the library';
    for (const value of operandsOf(statement)) {
      if (isHostOnly(value.type) && statement.kind !== 'allocate') return `a kernel uses an ${value.type}`;
      if (value.kind === 'input' && !kernel.parameters.includes(value)) return 'a kernel uses an input of the host';
    }
  }
  return undefined;
}

/** Throws an InternalError that names the stage and the first broken rule. */
export function verify(root: Body, stage: string): void {
  function fail(fault: string, statement: Statement): never {
    throw new InternalError(`After ${stage}, ${fault} (at a ${statement.kind}) in\n${printBody(root)}\n`);
  }

  function verifyBody(body: Body, visible: Set<Value | Local | Label>): void {
    const added: (Value | Local | Label)[] = [];
    for (const statement of body) {
      for (const value of operandsOf(statement)) {
        if (value.kind !== 'constant' && value.kind !== 'input' && !visible.has(value))
          fail('a value is out of scope', statement);
      }
      if ((statement.kind === 'get' || statement.kind === 'set') && !visible.has(statement.local))
        fail('a local is out of scope', statement);
      if (statement.kind === 'break' && !visible.has(statement.label)) fail('a label is out of scope', statement);
      const fault =
        typeFault(statement) ??
        laneFault(statement) ??
        (statement.kind === 'dispatch' ? kernelFault(statement.kernel) : undefined);
      if (fault) fail(fault, statement);
      if (statement.kind === 'dispatch') verifyBody(statement.kernel.body, new Set());

      const defined = statement.kind === 'declare' ? statement.local : definitionOf(statement);
      if (defined && visible.has(defined)) fail('a value is defined twice', statement);
      const label = 'label' in statement && statement.kind !== 'break' ? statement.label : undefined;
      if (defined) visible.add(defined);
      if (label) visible.add(label);
      for (const inner of bodiesOf(statement)) verifyBody(inner, visible);
      if (label) visible.delete(label);
      if (statement.kind === 'for') visible.delete(statement.index);
      else if (defined) added.push(defined);
    }
    for (const defined of added) visible.delete(defined);
  }

  verifyBody(root, new Set());
}
