// Evaluates expressions, for their value, their truth or their effect alone.
import type {
  CallExpression,
  ChainExpression,
  Expression,
  LogicalOperator,
  MemberExpression,
  SpreadElement,
  UnaryExpression,
} from 'acorn';
import { privateKey } from '../../heap/keys.ts';
import type { Value } from '../../ir/nodes.ts';
import { FALSE, TRUE } from '../../ir/values.ts';
import type { Position } from '../../source/position.ts';
import { readOptionalElement, type Reference } from '../arrays/indexing.ts';
import { boundOf } from '../arrays/views.ts';
import { arrayFrom } from '../builtins/arrays.ts';
import { joined, type Segment } from '../builtins/plain-arrays.ts';
import { apply, arrayFormOf, call, newClosure } from '../calls.ts';
import { branch, conditional, forOption, mapOption, narrowed, withResult } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { failWithTypeError } from '../failures.ts';
import { toNumber } from '../numbers.ts';
import { evaluateClass, newExpression, superCall, superProperty } from '../objects/classes.ts';
import { staticKey } from '../objects/keys.ts';
import { asIndexable, asSubscript, deleteProperty, getMember, member } from '../objects/members.ts';
import { binary, complement, negate, nullish, spelled, truthy, typeofValue } from '../operators.ts';
import { newText } from '../strings/chars.ts';
import {
  type Definite,
  HOLE,
  isNullish,
  isObject,
  type JsValue,
  literal,
  type Primitive,
  type Scalar,
  scalar,
  UNDEFINED,
} from '../values.ts';
import { lookUp, readVariable } from '../variables/scopes.ts';
import { assignment, update } from './assignments.ts';
import { yieldExpression } from './generators.ts';
import { hasRunTimeLength, itemsOf } from './iteration.ts';
import { arrayLiteral, objectLiteral } from './literals.ts';

/** Ends an optional chain with `undefined`. */
type ShortCircuit = (() => never) | undefined;

export function evaluate(ev: Evaluator, node: Expression, shortCircuit?: ShortCircuit): JsValue {
  return ev.at(node, (): JsValue => {
    switch (node.type) {
      case 'Literal':
        return node.regex
          ? ev.refuse('A kernel cannot use regular expressions.', 'Match before the kernel, and pass in numbers.')
          : literal(node.value as Primitive);
      case 'Identifier':
        return readVariable(ev, node.name);
      case 'ThisExpression':
        return thisValue(ev);
      case 'TemplateLiteral':
        return newText(
          ev,
          'concat',
          node.quasis.flatMap((quasi, at) => [
            literal(quasi.value.cooked!),
            ...(quasi.tail ? [] : [spelled(ev, evaluate(ev, node.expressions[at]))]),
          ]),
        );
      case 'ArrayExpression':
        return arrayLiteral(ev, node);
      case 'ObjectExpression':
        return objectLiteral(ev, node);
      case 'FunctionExpression':
      case 'ArrowFunctionExpression':
      case 'ClassExpression':
        return evaluateNamed(ev, node, '');
      case 'UnaryExpression':
        return unary(ev, node);
      case 'UpdateExpression':
        return update(ev, node);
      case 'BinaryExpression': {
        const operand = /^[=!]=/.test(node.operator) ? evaluateTested : evaluate;
        const left =
          node.left.type === 'PrivateIdentifier' ? literal(privateKey(node.left.name)) : operand(ev, node.left);
        return binary(ev, node.operator, left, operand(ev, node.right));
      }
      case 'LogicalExpression':
        return logical(
          ev,
          node.operator,
          node.operator === '??' ? evaluateOptional(ev, node.left) : evaluateTested(ev, node.left),
          () => evaluate(ev, node.right),
        );
      case 'AssignmentExpression':
        return assignment(ev, node);
      case 'ConditionalExpression':
        return conditional(
          ev,
          condition(ev, node.test),
          () => evaluate(ev, node.consequent),
          () => evaluate(ev, node.alternate),
        );
      case 'SequenceExpression':
        for (const effect of node.expressions.slice(0, -1)) discard(ev, effect);
        return evaluate(ev, node.expressions.at(-1)!);
      case 'MemberExpression':
        if (node.object.type === 'Super') return superProperty(ev, staticKey(ev, keyOf(ev, node)));
        return referenceTo(ev, node, objectOf(ev, node, shortCircuit)).read();
      case 'CallExpression':
        return callExpression(ev, node, shortCircuit);
      case 'ChainExpression':
        return chain(ev, node);
      case 'NewExpression':
        return newExpression(ev, evaluate(ev, node.callee), evaluateList(ev, node.arguments));
      case 'MetaProperty':
        return node.meta.name === 'new'
          ? (ev.scope.activation?.newTarget ?? UNDEFINED)
          : ev.refuse('A kernel cannot use `import.meta`.', 'Copy what it needs into a constant first.');
      case 'ParenthesizedExpression':
        return evaluate(ev, node.expression);
      case 'TaggedTemplateExpression':
        return ev.refuse('A kernel cannot use tagged templates.', 'Call the function with ordinary arguments.');
      case 'YieldExpression':
        return yieldExpression(ev, node);
      case 'AwaitExpression':
      case 'ImportExpression':
        return ev.refuse('A kernel cannot wait.', 'Do that before the kernel, and pass in the result.');
    }
  });
}

/** Evaluates an expression that names an anonymous function after what it is assigned to. */
export function evaluateNamed(ev: Evaluator, node: Expression, name: string): JsValue {
  if (node.type === 'ClassExpression') return ev.at(node, () => evaluateClass(ev, node, name));
  if (node.type !== 'FunctionExpression' && node.type !== 'ArrowFunctionExpression') return evaluate(ev, node);
  if (!node.id) return ev.at(node, () => newClosure(ev, node, name));
  const ownName = node.id.name;
  return ev.with('scope', ev.scope.child(ev), () => {
    const closure = ev.at(node, () => newClosure(ev, node, name));
    ev.scope.declare(ev, ownName, closure, true);
    return closure;
  });
}

/** Evaluates for effect alone, so that `a && b()` needs no variable for its value. */
export function discard(ev: Evaluator, node: Expression): void {
  ev.at(node, () => {
    if (node.type === 'SequenceExpression') for (const effect of node.expressions) discard(ev, effect);
    else if (node.type === 'ConditionalExpression')
      branch(
        ev,
        condition(ev, node.test),
        () => discard(ev, node.consequent),
        () => discard(ev, node.alternate),
      );
    else if (node.type === 'LogicalExpression' && node.operator !== '??')
      when(ev, node.left, node.operator === '&&', () => discard(ev, node.right));
    else evaluate(ev, node);
  });
}

/** Evaluates for truth alone. */
export function condition(ev: Evaluator, node: Expression): Value {
  return ev.at(node, () => {
    if (node.type === 'UnaryExpression' && node.operator === '!') return ev.b.op('not', condition(ev, node.argument));
    if (node.type !== 'LogicalExpression' || node.operator === '??') return truthy(ev, evaluateTested(ev, node));
    const left = condition(ev, node.left);
    const right = (): JsValue => scalar(condition(ev, node.right));
    const result =
      node.operator === '&&'
        ? conditional(ev, left, right, () => scalar(FALSE))
        : conditional(ev, left, () => scalar(TRUE), right);
    return (result as Scalar).value;
  });
}

/** Does `work` if the test has the wanted truth. A conjunction becomes nested branches, each of which the analyses understand. */
export function when(ev: Evaluator, test: Expression, wanted: boolean, work: () => void): void {
  if (test.type === 'LogicalExpression' && test.operator === (wanted ? '&&' : '||')) {
    return when(ev, test.left, wanted, () => when(ev, test.right, wanted, work));
  }
  const value = condition(ev, test);
  branch(ev, wanted ? value : ev.b.op('not', value), work);
}

function evaluateList(ev: Evaluator, nodes: readonly (Expression | SpreadElement | null)[]): JsValue[] {
  return nodes.flatMap((node) => {
    if (node === null) return [HOLE];
    return node.type === 'SpreadElement'
      ? ev.at(node, () => itemsOf(ev, evaluate(ev, node.argument)))
      : [evaluate(ev, node)];
  });
}

function thisValue(ev: Evaluator): JsValue {
  const { activation } = ev.scope;
  if (!activation) {
    ev.refuse(
      'Derecho cannot see the `this` that an arrow function takes from outside the kernel.',
      'Copy what it needs first: const { data } = this;',
    );
  }
  return activation.receiver ?? ev.refuse('`this` is used before `super` is called.');
}

function unary(ev: Evaluator, { operator, argument }: UnaryExpression): JsValue {
  switch (operator) {
    case '!':
      return scalar(ev.b.op('not', condition(ev, argument)));
    case '-':
      return negate(ev, evaluate(ev, argument));
    case '+':
      return scalar(toNumber(ev, evaluate(ev, argument)));
    case '~':
      return complement(ev, evaluate(ev, argument));
    case 'typeof':
      return typeofValue(
        argument.type === 'Identifier' ? (lookUp(ev, argument.name) ?? UNDEFINED) : evaluateTested(ev, argument),
      );
    case 'void':
      discard(ev, argument);
      return UNDEFINED;
    case 'delete': {
      if (argument.type !== 'MemberExpression') return ev.refuse('`delete` takes a property.');
      const [object, key] = [objectOf(ev, argument), keyOf(ev, argument)];
      forOption(ev, object, (option) => deleteProperty(ev, option, staticKey(ev, key)));
      return scalar(TRUE);
    }
  }
}

export function logical(ev: Evaluator, operator: LogicalOperator, left: JsValue, right: () => JsValue): JsValue {
  const leftIf = (keep: (option: Definite) => boolean) => (): JsValue => narrowed(left, keep);
  if (operator === '??')
    return conditional(
      ev,
      nullish(ev, left),
      right,
      leftIf((option) => !isNullish(option)),
    );
  if (operator === '&&')
    return conditional(
      ev,
      truthy(ev, left),
      right,
      leftIf((option) => !isObject(option)),
    );
  return conditional(
    ev,
    truthy(ev, left),
    leftIf((option) => !isNullish(option)),
    right,
  );
}

/** An operand that is only tested, for which a hole in a plain array is no error. */
function evaluateTested(ev: Evaluator, node: Expression): JsValue {
  if (node.type !== 'MemberExpression' || node.object.type === 'Super') return evaluate(ev, node);
  return ev.at(node, () => referenceTo(ev, node, objectOf(ev, node), true).read());
}

/** The left side of `??`, where an index outside its array is no error. */
function evaluateOptional(ev: Evaluator, node: Expression): JsValue {
  if (node.type === 'ChainExpression') return chain(ev, node, true);
  if (node.type === 'LogicalExpression' && node.operator === '??')
    return ev.at(node, () =>
      logical(ev, '??', evaluateOptional(ev, node.left), () => evaluateOptional(ev, node.right)),
    );
  return node.type === 'MemberExpression' && node.object.type !== 'Super'
    ? optionalMember(ev, node, objectOf(ev, node))
    : evaluate(ev, node);
}

function optionalMember(ev: Evaluator, node: MemberExpression, object: JsValue): JsValue {
  return ev.at(node, () => {
    const key = keyOf(ev, node);
    return mapOption(ev, object, (option) => {
      const subscript = asSubscript(ev, key, 'array');
      const array = subscript && asIndexable(ev, option);
      return array ? readOptionalElement(ev, array, subscript) : getMember(ev, option, key);
    });
  });
}

function chain(ev: Evaluator, { expression }: ChainExpression, lenient: boolean = false): JsValue {
  return withResult(ev, ev.newSite('chain'), '?.', (leave) => {
    const shortCircuit = (): never => leave(UNDEFINED);
    if (!lenient || expression.type !== 'MemberExpression') return evaluate(ev, expression, shortCircuit);
    return optionalMember(ev, expression, objectOf(ev, expression, shortCircuit));
  });
}

function present(ev: Evaluator, value: JsValue, shortCircuit: ShortCircuit): JsValue {
  branch(ev, nullish(ev, value), shortCircuit!);
  return narrowed(value, (option) => !isNullish(option));
}

export function objectOf(ev: Evaluator, node: MemberExpression, shortCircuit?: ShortCircuit): JsValue {
  if (node.object.type === 'Super') return ev.refuse('A kernel cannot assign through `super`.', 'Use `this`.');
  const { object, optional } = node;
  if (!optional) return evaluate(ev, object, shortCircuit);
  // In `a[i]?.x` the user expects that there may be no such element.
  const isElement = object.type === 'MemberExpression' && object.object.type !== 'Super';
  return present(
    ev,
    isElement ? optionalMember(ev, object, objectOf(ev, object, shortCircuit)) : evaluate(ev, object, shortCircuit),
    shortCircuit,
  );
}

export function keyOf(ev: Evaluator, { property, computed }: MemberExpression): JsValue {
  if (property.type === 'PrivateIdentifier') return literal(privateKey(property.name));
  return computed ? evaluate(ev, property) : literal((property as { name: string }).name);
}

export function referenceTo(
  ev: Evaluator,
  node: MemberExpression,
  object: JsValue = objectOf(ev, node),
  tested: boolean = false,
  key: JsValue = keyOf(ev, node),
): Reference {
  const name: Position | string = ev.frame.definition.internal
    ? 'the array'
    : { ...ev.b.position!, start: node.object.start, end: node.object.end };
  const reference = member(ev, object, key, name, tested);
  return { read: () => ev.at(node, reference.read), write: (value) => ev.at(node, () => reference.write(value)) };
}

function callExpression(ev: Evaluator, node: CallExpression, shortCircuit: ShortCircuit): JsValue {
  const { callee } = node;
  if (callee.type === 'Super') return superCall(ev, evaluateList(ev, node.arguments));
  const callOn = (receiver: JsValue, fn: JsValue): JsValue => {
    const target = node.optional ? present(ev, fn, shortCircuit) : fn;
    const [first] = node.arguments;
    if (node.arguments.length === 1 && first.type === 'SpreadElement')
      return apply(ev, target, receiver, evaluate(ev, first.argument));
    if (!arrayFormOf(target)) return call(ev, target, receiver, evaluateList(ev, node.arguments));
    const segments = node.arguments.flatMap((arg): Segment[] => {
      if (arg.type !== 'SpreadElement') return [evaluate(ev, arg)];
      const spread = evaluate(ev, arg.argument);
      const isLong = spread.kind === 'view' && !ev.isUniform(boundOf(ev, spread.length));
      if (!isLong && !hasRunTimeLength(ev, spread)) return ev.at(arg, () => itemsOf(ev, spread));
      return [{ spread: mapOption(ev, spread, (option) => arrayFrom(ev, 'Array', option)) }];
    });
    return segments.every((segment): segment is JsValue => !('spread' in segment))
      ? call(ev, target, receiver, segments)
      : apply(ev, target, receiver, joined(ev, segments));
  };
  // In `(a?.f)()` the parentheses end the chain, but `a` is still the receiver.
  const method = callee.type === 'ChainExpression' ? callee.expression : callee;
  if (method.type !== 'MemberExpression') return callOn(UNDEFINED, evaluate(ev, callee, shortCircuit));
  if (method.object.type === 'Super') return callOn(thisValue(ev), evaluate(ev, method));
  const callNothing = (): never => {
    evaluateList(ev, node.arguments);
    return failWithTypeError(ev, 'undefined is not a function');
  };
  const object = objectOf(ev, method, method === callee || node.optional ? shortCircuit : callNothing);
  return mapOption(ev, object, (receiver) => callOn(receiver, referenceTo(ev, method, receiver).read()));
}
