// The scopes of a whole script: which variable a name means, and who refers to it.
import type { AnyNode, Program } from 'acorn';
import type { Scope } from 'eslint';
import type * as ESTree from 'estree';
import { memoize } from '../support/memoize.ts';
import { childrenOf } from './children.ts';
import { dropCoverageCounters } from './coverage.ts';
import { commonJsFiles, library } from './libraries.ts';
import type { Script } from './scripts.ts';

export interface ScriptScopes {
  readonly program: Program;
  /** The module's scope, the function that Node puts around CommonJS, or else the global scope. */
  readonly top: Scope.Scope;
  /** Scopes that hold a direct `eval` at any depth. */
  readonly exposedToEval: ReadonlySet<Scope.Scope>;
  /** Sloppy functions declared in blocks. Each also assigns a `var` of its name, which no reference shows. */
  readonly hoistedFromBlocks: ReadonlySet<string>;
}

export interface Span {
  readonly start: number;
  readonly end: number;
}

const COMMONJS_PARAMETERS = ['exports', 'require', 'module', '__filename', '__dirname'];

/** Undefined for a script that cannot be parsed on its own, or is nested too deeply. */
export const scopesOf: (script: Script) => ScriptScopes | undefined = memoize((script) => {
  try {
    return analyze(script);
  } catch (error) {
    if (error instanceof SyntaxError || error instanceof RangeError) return undefined;
    throw error;
  }
});

function analyze(script: Script): ScriptScopes {
  const sourceType = script.isModule ? 'module' : 'script';
  const isCommonJs = !script.isModule && script.file !== undefined && commonJsFiles().includes(script.file);
  const program = library('acorn').parse(script.text, {
    ecmaVersion: 'latest',
    sourceType,
    ranges: true,
    allowReturnOutsideFunction: true,
  });
  dropCoverageCounters(program, script.text);
  const root = (isCommonJs ? wrapAsCommonJs(program) : program) as ESTree.Program;
  // With `ignoreEval`, references are resolved even near an `eval`, which is accounted for below.
  const { scopes } = library('eslint-scope').analyze(root, { ecmaVersion: 2022, sourceType, ignoreEval: true });

  const exposedToEval = new Set<Scope.Scope>();
  const hoistedFromBlocks = new Set<string>();
  for (const scope of scopes) {
    if (scope.references.some((reference) => reference.identifier.name === 'eval'))
      for (let outer: Scope.Scope | null = scope; outer; outer = outer.upper) exposedToEval.add(outer);
    if (!scope.isStrict && scope.variableScope !== scope)
      for (const { name, defs } of scope.variables)
        if (defs.some((definition) => definition.node.type === 'FunctionDeclaration')) hoistedFromBlocks.add(name);
  }
  return { program, top: scopes[script.isModule || isCommonJs ? 1 : 0], exposedToEval, hoistedFromBlocks };
}

function wrapAsCommonJs(program: Program): object {
  const around = { start: -1, end: Infinity, range: [-1, Infinity] };
  const wrapper = {
    ...around,
    type: 'FunctionExpression',
    params: COMMONJS_PARAMETERS.map((name) => ({ type: 'Identifier', name, start: -1, end: -1, range: [-1, -1] })),
    body: { ...program, type: 'BlockStatement' },
  };
  return { ...around, type: 'Program', body: [{ ...around, type: 'ExpressionStatement', expression: wrapper }] };
}

/** eslint-scope's types know ESTree, which has no offsets; the nodes are acorn's. */
export function acornNode(node: ESTree.Node): AnyNode {
  return node as AnyNode;
}

export function contains(outer: Span, inner: Span): boolean {
  return outer.start <= inner.start && inner.end <= outer.end;
}

/** The scopes in which the free names of the function or class at `span` are looked up, innermost first. */
export function scopesAround({ top }: ScriptScopes, span: Span): Scope.Scope[] {
  const chain: Scope.Scope[] = [];
  let scope: Scope.Scope | undefined = top;
  // The function's own scope is the one that its span contains in turn.
  while (scope && !(scope.type === 'function' && contains(span, acornNode(scope.block)))) {
    chain.unshift(scope);
    scope = scope.childScopes.find((child) => contains(acornNode(child.block), span));
  }
  return chain;
}

/** The variable that a scope declares under a name, if code at `span` can see it. */
export function visibleVariable(scope: Scope.Scope, name: string, span: Span): Scope.Variable | undefined {
  const variable = scope.set.get(name);
  const block = acornNode(scope.block);
  // A parameter's default value cannot see the declarations of the function's body.
  if (variable && scope.type === 'function' && 'params' in block && !contains(block.body, span))
    return variable.defs.every((definition) => contains(block.body, acornNode(definition.name))) && name !== 'arguments'
      ? undefined
      : variable;
  return variable;
}

/** The nodes from `root` down to `target`, both included. */
export function pathTo(root: AnyNode, target: Span): AnyNode[] {
  const path: AnyNode[] = [];
  for (let node: AnyNode | undefined = root; node;) {
    path.push(node);
    node = node === target ? undefined : childrenOf(node).find((child) => contains(child, target));
  }
  return path;
}
