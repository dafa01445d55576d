import { lanesOf } from './lanes.ts';
import type { Access, Body, Label, Load, Local, Statement, Store, Value } from './nodes.ts';

const typeOf = (thing: Value | Local): string => thing.type + (lanesOf(thing) ? `x${lanesOf(thing)}` : '');

/** The IR as text, for people and tests. Names are numbered by first appearance, so equal trees print alike. */
export function printBody(root: Body): string {
  const numbers = new Map<Value | Local | Label, number>();
  const lines: string[] = [];

  function numbered(prefix: string, thing: Value | Local | Label): string {
    if (!numbers.has(thing)) numbers.set(thing, numbers.size);
    return `${prefix}${numbers.get(thing)}`;
  }

  function name(value: Value): string {
    if (value.kind === 'constant') return Object.is(value.value, -0) ? '-0' : String(value.value);
    return value.kind === 'input' ? `@${value.name}` : numbered('%', value);
  }

  const names = (values: readonly Value[]): string => values.map(name).join(', ');
  const variable = (local: Local): string => numbered(`$${local.name}.`, local);
  const label = (target: Label): string => numbered('L', target);
  const place = ({ array, element, index }: Access): string => `${element} ${name(array)}[${name(index)}]`;

  const across = ({ lanes, stride, mask }: Load | Store): string =>
    lanes ? ` across ${lanes} by ${stride}${mask ? ` where ${name(mask)}` : ''}` : '';

  function header(statement: Statement): string {
    switch (statement.kind) {
      case 'operation':
        return `${statement.operator} ${names(statement.args)}`;
      case 'get':
        return variable(statement.local);
      case 'load':
        return `load ${place(statement)}${across(statement)}`;
      case 'atomic':
        return `atomic ${statement.operator} ${place(statement)}, ${names(statement.args)}`;
      case 'allocate':
        return `allocate ${statement.space} ${statement.element}[${name(statement.length)}]`;
      case 'ask':
        return statement.query;
      case 'shuffle':
        return `shuffle ${name(statement.value)}, ${statement.mask}`;
      case 'declare':
        return `declare ${variable(statement.local)}: ${typeOf(statement.local)}`;
      case 'set':
        return `${variable(statement.local)} = ${name(statement.value)}`;
      case 'store':
        return `store ${place(statement)}, ${name(statement.value)}${across(statement)}`;
      case 'if':
        return `if ${name(statement.condition)}`;
      case 'block':
      case 'loop':
      case 'break':
        return `${statement.kind} ${label(statement.label)}`;
      case 'for': {
        const { order, index, start, end, reductions } = statement;
        const folds = reductions.map(
          ({ operator, accumulator }) => ` reduce ${operator} ${accumulator.map(variable).join()}`,
        );
        return `for ${statement.inLanes ? 'lanes' : order} ${label(statement.label)} ${name(index)}: ${index.type} in ${name(start)}..${name(end)}${folds.join('')}`;
      }
      case 'check':
        return `check ${statement.failure.reason} ${names([statement.condition, ...statement.operands])}`;
      case 'assume':
        return `assume ${name(statement.value)} in [${statement.min}, ${statement.max}]`;
      case 'phase':
      case 'barrier':
      case 'fence':
      case 'wait':
        return statement.kind;
      case 'launch':
        return `launch ${statement.variant} <${names(statement.shape)}>`;
      case 'dispatch': {
        const { kernel, args, variant, shape } = statement;
        const bound = kernel.parameters.map(
          (parameter, slot) => `${name(parameter)}: ${parameter.type} = ${name(args[slot])}`,
        );
        return `dispatch ${variant} ${kernel.name}<${names(shape)}>(${bound.join(', ')})`;
      }
      case 'return':
        return `return ${names(statement.operands)}`;
    }
  }

  function print(body: Body, indent: string): void {
    for (const statement of body) {
      const defined = 'id' in statement ? `${name(statement)}: ${typeOf(statement)} = ` : '';
      lines.push(indent + defined + header(statement));
      const inner = `${indent}  `;
      if (statement.kind === 'dispatch') print(statement.kernel.body, inner);
      if ('body' in statement) print(statement.body, inner);
      if (statement.kind === 'phase' && statement.recovery.length > 0) {
        lines.push(`${indent}recovery`);
        print(statement.recovery, inner);
      }
      if (statement.kind !== 'if') continue;
      print(statement.consequent, inner);
      if (statement.alternate.length > 0) lines.push(`${indent}else`);
      print(statement.alternate, inner);
    }
  }

  print(root, '');
  return lines.join('\n');
}
