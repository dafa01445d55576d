// Questions that the syntax tree alone answers.
import type { AnyNode, Class, Function as FunctionNode, MethodDefinition, Node, Pattern } from 'acorn';
import { memoize } from '../../support/memoize.ts';

export function boundNames(pattern: Pattern): string[] {
  switch (pattern.type) {
    case 'Identifier':
      return [pattern.name];
    case 'AssignmentPattern':
      return boundNames(pattern.left);
    case 'RestElement':
      return boundNames(pattern.argument);
    case 'ArrayPattern':
      return pattern.elements.flatMap((item) => (item ? boundNames(item) : []));
    case 'ObjectPattern':
      return pattern.properties.flatMap((item) => boundNames(item.type === 'Property' ? item.value : item));
    case 'MemberExpression':
      return [];
  }
}

function innerStatements(node: AnyNode): readonly (AnyNode | null | undefined)[] {
  switch (node.type) {
    case 'BlockStatement':
    case 'StaticBlock':
      return node.body;
    case 'IfStatement':
      return [node.consequent, node.alternate];
    case 'ForStatement':
      return [node.init, node.body];
    case 'ForInStatement':
    case 'ForOfStatement':
      return [node.left, node.body];
    case 'WhileStatement':
    case 'DoWhileStatement':
    case 'LabeledStatement':
      return [node.body];
    case 'SwitchStatement':
      return node.cases.flatMap(({ consequent }) => consequent);
    case 'TryStatement':
      return [node.block, node.handler?.body, node.finalizer];
    default:
      return [];
  }
}

function variablesIn(node: AnyNode): string[] {
  if (node.type === 'VariableDeclaration')
    return node.kind === 'var' ? node.declarations.flatMap(({ id }) => boundNames(id)) : [];
  return innerStatements(node).flatMap((inner) => (inner ? variablesIn(inner) : []));
}

/** The names that a body declares with `var`. */
export const hoistedVariables: (body: AnyNode) => readonly string[] = memoize(variablesIn);

/** A function's `length`. */
export function requiredParameters(node: FunctionNode | Class): number {
  if (!('params' in node)) {
    const constructor = node.body.body.find((member) => 'kind' in member && member.kind === 'constructor');
    return constructor ? requiredParameters((constructor as MethodDefinition).value) : 0;
  }
  const { params } = node;
  const optional = params.findIndex(({ type }) => type === 'AssignmentPattern' || type === 'RestElement');
  return optional < 0 ? params.length : optional;
}

function collectNames(node: AnyNode, names: Set<string>): void {
  if (node.type === 'Identifier') names.add(node.name);
  else if (node.type === 'ThisExpression' || node.type === 'Super' || node.type === 'MetaProperty') names.add('this');
  for (const [key, child] of Object.entries(node)) {
    if (key === 'id' && node.type.startsWith('Function')) continue;
    if ((key === 'property' || key === 'key') && !(node as { computed?: boolean }).computed) continue;
    for (const item of [child].flat()) if (typeof item?.type === 'string') collectNames(item, names);
  }
}

/** At least all the variables that the code mentions, and `this` if it does. */
export const namesIn: (node: Node) => ReadonlySet<string> = memoize((node) => {
  const names = new Set<string>();
  collectNames(node as AnyNode, names);
  return names;
});
