// Proves that a variable keeps its first value. The proof rests on assignments, not keywords, because
// bundlers turn `const` into `var`. A first value of `undefined` does not count, as no caller keeps
// a snapshot that holds it; so `var x;` followed by one assignment that runs once is stable too.
import type { AnyNode } from 'acorn';
import type { Scope } from 'eslint';
import { acornNode, pathTo, type ScriptScopes } from './script-scopes.ts';

/** For any variable but an import. */
export function keepsFirstValue(variable: Scope.Variable, scopes: ScriptScopes): boolean {
  if (isConstant(variable)) return true;
  const { scope, defs } = variable;
  if (defs.length === 0 || scopes.exposedToEval.has(scope) || isAliasedByArguments(variable)) return false;

  // A pattern with a default value has two references to one identifier, of which one takes effect.
  const writes = new Set(variable.references.filter((use) => use.isWrite()).map((use) => use.identifier));
  for (const definition of defs) if (definition.type !== 'Variable') writes.add(definition.name);
  return writes.size <= 1 && [...writes].every((write) => runsAtMostOnce(acornNode(write), variable));
}

export function isConstant({ defs }: Scope.Variable): boolean {
  return defs.some((definition) => definition.type === 'Variable' && !['var', 'let'].includes(definition.parent.kind));
}

function isAliasedByArguments({ scope, defs }: Scope.Variable): boolean {
  return (
    !scope.isStrict &&
    defs.some((definition) => definition.type === 'Parameter') &&
    Boolean(scope.set.get('arguments')?.references.length)
  );
}

/** Whether a write runs at most once in the life of its variable. */
function runsAtMostOnce(write: AnyNode, { scope, defs }: Scope.Variable): boolean {
  // Apart from `var`, and a sloppy function under an `if`, a declaration makes a fresh variable each time it runs.
  const declaration = defs.find((definition) => acornNode(definition.name) === write);
  const isFunction = declaration?.node.type === 'FunctionDeclaration' && declaration.type === 'FunctionName';
  const isVar = declaration?.type === 'Variable' && declaration.parent.kind === 'var';
  if (declaration && !isVar && !isFunction) return true;

  const path = pathTo(acornNode(scope.block), isFunction ? acornNode(declaration.node) : write);
  return path.slice(0, -1).every((node, depth) => !repeats(node, path[depth + 1]) && (depth === 0 || !defers(node)));
}

function repeats(node: AnyNode, child: AnyNode): boolean {
  switch (node.type) {
    case 'ForStatement':
      return child !== node.init;
    case 'ForInStatement':
    case 'ForOfStatement':
    case 'WhileStatement':
    case 'DoWhileStatement':
      return true;
    default:
      return false;
  }
}

/** Whether the node holds code that runs later, any number of times. */
function defers({ type }: AnyNode): boolean {
  return type.includes('Function') || type === 'PropertyDefinition';
}
