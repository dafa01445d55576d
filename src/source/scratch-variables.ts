// Proves that nobody can see what a captured variable was left holding: wherever its script reads it, the same call
// has assigned it just before. A kernel may then keep the variable to itself, since it cannot assign the real one.
import type { AnyNode, CallExpression, Function as FunctionNode } from 'acorn';
import type { Scope } from 'eslint';
import { childrenOf } from './children.ts';
import { acornNode, contains, pathTo, scopesAround, type ScriptScopes, type Span } from './script-scopes.ts';
import { keepsFirstValue } from './stability.ts';

const isFunction = (node: AnyNode): node is AnyNode & FunctionNode => node.type.includes('Function');
const isLoop = ({ type }: AnyNode): boolean => /^(For|While|DoWhile)/.test(type);

/** What runs, in this order, unless control leaves the node. */
function unconditionalParts(node: AnyNode): readonly (AnyNode | null | undefined)[] {
  switch (node.type) {
    case 'Program':
    case 'BlockStatement':
      return node.body;
    case 'SwitchCase':
      return node.consequent;
    case 'ExpressionStatement':
      return [node.expression];
    case 'VariableDeclaration':
      return node.declarations;
    case 'VariableDeclarator':
      return [node.init];
    case 'SequenceExpression':
      return node.expressions;
    case 'IfStatement':
    case 'ConditionalExpression':
    case 'WhileStatement':
      return [node.test];
    case 'ForStatement':
      return [node.init, node.test];
    case 'LogicalExpression':
      return [node.left];
    case 'BinaryExpression':
      return [node.left, node.right];
    case 'AssignmentExpression':
      return ['&&=', '||=', '??='].includes(node.operator) ? [] : [node.right];
    case 'UnaryExpression':
    case 'ReturnStatement':
      return [node.argument];
    case 'CallExpression':
    case 'NewExpression':
      return node.arguments;
    default:
      return [];
  }
}

/** The nodes of one function's own code. */
function nodesIn(node: AnyNode): AnyNode[] {
  const children = childrenOf(node).filter((child) => !isFunction(child));
  return [node, ...children.flatMap(nodesIn)];
}

/** The nodes that may finish after the offset `start`, and before the end of the path is evaluated. */
function nodesBefore(path: readonly AnyNode[], start: number): AnyNode[] {
  const loop = path.find(isLoop);
  const end = loop?.end ?? path.at(-1)!.start;
  const otherArms = path
    .slice(0, loop && path.indexOf(loop))
    .flatMap((node, depth) => ('alternate' in node && node.alternate === path[depth + 1] ? [node.consequent] : []));
  return nodesIn(path[0]).filter(
    (node) => start < node.end && node.end <= end && !otherArms.some((arm) => contains(arm, node)),
  );
}

class Proof {
  /** The functions that call unknown code between an assignment and a read. That code could start the kernel. */
  readonly interrupted = new Set<Span>();
  readonly #visited = new Set<string>();

  constructor(
    readonly variable: Scope.Variable,
    readonly scopes: ScriptScopes,
  ) {}

  /** Whether an assignment comes before every evaluation of the node. */
  isCovered(node: AnyNode, wasInterrupted: boolean): boolean {
    const whole = pathTo(this.scopes.program, node);
    const path = whole.slice(Math.max(whole.findLastIndex(isFunction), 0));
    const [owner] = path;
    if (path.some(({ type }) => type === 'PropertyDefinition' || type === 'ExportSpecifier')) return false;
    if (isFunction(owner) && (owner.async || owner.generator)) return false;
    const isInterrupted = (depth: number, start: number): boolean =>
      wasInterrupted || nodesBefore(path.slice(depth), start).some((each) => this.#isUnknownCall(each));

    for (let depth = path.length - 2; depth >= 0; depth--) {
      const parent = path[depth];
      const isEach = parent.type === 'ForInStatement' || parent.type === 'ForOfStatement';
      if (isEach && path[depth + 1] === parent.body && this.#isNamedBy(parent.left)) {
        if (isInterrupted(depth + 1, parent.body.start)) this.interrupted.add(owner);
        return true;
      }
      const earlier = unconditionalParts(parent).filter((part) => part && part.end <= path[depth + 1].start);
      const since = earlier.map((part) => this.#assignedAt(part)).findLast((offset) => offset !== undefined);
      if (since === undefined) continue;
      if (isInterrupted(depth, since)) this.interrupted.add(owner);
      return true;
    }
    const interrupted = isInterrupted(0, owner.start);
    const key = `${owner.start} ${interrupted}`;
    if (this.#visited.has(key)) return true;
    this.#visited.add(key);
    return (
      this.#callsOf(whole.slice(0, whole.indexOf(owner) + 1))?.every((at) => this.isCovered(at, interrupted)) ?? false
    );
  }

  #isNamedBy(node: AnyNode | null): boolean {
    return this.variable.references.some(({ identifier }) => acornNode(identifier) === node);
  }

  /** If the node is sure to assign the variable, an offset before which it has not finished doing so. */
  #assignedAt(node: AnyNode | null | undefined, callers: readonly AnyNode[] = []): number | undefined {
    if (!node) return undefined;
    if (node.type === 'AssignmentExpression' && node.operator === '=') {
      const targets = node.left.type === 'ArrayPattern' ? node.left.elements : [node.left];
      if (targets.some((target) => this.#isNamedBy(target))) return node.end;
    }
    if (node.type === 'IfStatement' || node.type === 'ConditionalExpression') {
      const [first, second] = [node.consequent, node.alternate].map((arm) => this.#assignedAt(arm, callers));
      if (first !== undefined && second !== undefined) return first;
    }
    const callee = node.type === 'CallExpression' ? this.#calleeOf(node) : undefined;
    if (callee && !callers.includes(callee)) {
      const parts = callee.body.type === 'BlockStatement' ? callee.body.body : [callee.body];
      const first = parts.find((part) => this.#assignedAt(part, [...callers, callee]) !== undefined);
      const skips = (inner: AnyNode): boolean => inner.type === 'ReturnStatement' && inner.start < first!.end;
      if (first && !nodesIn(callee.body).some((inner) => inner !== first && skips(inner))) return node.start;
    }
    return unconditionalParts(node)
      .map((part) => this.#assignedAt(part, callers))
      .findLast((offset) => offset !== undefined);
  }

  #isUnknownCall(node: AnyNode, seen: Set<AnyNode> = new Set()): boolean {
    if (node.type !== 'CallExpression') return /^(New|Await|TaggedTemplate)Expression/.test(node.type);
    const { callee } = node;
    if (callee.type === 'MemberExpression') return callee.object.type !== 'Identifier' || callee.object.name !== 'Math';
    const known = this.#calleeOf(node);
    return !known || (!seen.has(known) && nodesIn(known).some((inner) => this.#isUnknownCall(inner, seen.add(known))));
  }

  #variableAt(identifier: AnyNode, place: Span = identifier): Scope.Variable | undefined {
    if (identifier.type !== 'Identifier') return undefined;
    return scopesAround(this.scopes, place)
      .map(({ set }) => set.get(identifier.name))
      .find((variable) => variable !== undefined);
  }

  /** The plain function that a call is sure to mean. */
  #calleeOf({ callee }: CallExpression): (AnyNode & FunctionNode) | undefined {
    const variable = this.#variableAt(callee);
    const [definition] = variable?.defs ?? [];
    if (!variable || !['FunctionName', 'Variable'].includes(definition?.type)) return undefined;
    const declared = acornNode(definition.node);
    const fn = declared.type === 'VariableDeclarator' ? declared.init : declared;
    return fn && isFunction(fn) && !fn.async && !fn.generator && keepsFirstValue(variable, this.scopes)
      ? fn
      : undefined;
  }

  /** Where the function at the end of the path is called, if its script does nothing else with it. */
  #callsOf(path: readonly AnyNode[]): AnyNode[] | undefined {
    const [fn, parent] = [path.at(-1)!, path.at(-2)];
    const isNamed = parent?.type === 'VariableDeclarator' && !('id' in fn && fn.id);
    const id = fn.type === 'FunctionDeclaration' ? fn.id : isNamed ? parent.id : undefined;
    const variable = id && this.#variableAt(id, fn);
    if (!variable || isExported(variable, this.scopes)) return undefined;
    const uses = variable.references.filter((use) => use.isRead()).map(({ identifier }) => acornNode(identifier));
    const isCall = (use: AnyNode): boolean => {
      const call = pathTo(this.scopes.program, use).at(-2);
      return call?.type === 'CallExpression' && call.callee === use;
    };
    return uses.every(isCall) ? uses : undefined;
  }
}

function isExported({ identifiers, scope }: Scope.Variable, { program, top }: ScriptScopes): boolean {
  const declares = (statement: AnyNode): boolean => identifiers.some((id) => contains(statement, acornNode(id)));
  return (
    scope === top &&
    (top.type === 'global' ||
      program.body.some((statement) => statement.type.startsWith('Export') && declares(statement)))
  );
}

/**
 * Undefined if the variable's last value may be seen. Otherwise the functions that would see it, were they to start the
 * kernel between their own assignment and read.
 */
export function proveScratch(variable: Scope.Variable, scopes: ScriptScopes): readonly Span[] | undefined {
  const { defs, references, scope } = variable;
  const isPlain = defs.length > 0 && defs.every(({ type }) => type === 'Variable');
  if (!isPlain || scopes.exposedToEval.has(scope) || isExported(variable, scopes)) return undefined;
  const reads = references.filter((use) => use.isRead());
  const proof = new Proof(variable, scopes);
  const isScratch = reads.length > 0 && reads.every(({ identifier }) => proof.isCovered(acornNode(identifier), false));
  return isScratch ? [...proof.interrupted] : undefined;
}
