// Executes statements, and declares what they declare.
import type {
  AnyNode,
  BlockStatement,
  BreakStatement,
  ContinueStatement,
  Statement,
  StaticBlock,
  SwitchStatement,
  TryStatement,
  VariableDeclaration,
} from 'acorn';
import type { Value } from '../../ir/nodes.ts';
import { FALSE, int, TRUE } from '../../ir/values.ts';
import { newClosure } from '../calls.ts';
import { branch, conditional, type Exit, type Handler, jump, withResult, withTarget } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { throwValue } from '../failures.ts';
import { evaluateClass } from '../objects/classes.ts';
import { strictlyEqual } from '../operators.ts';
import { type Scalar, scalar, UNDEFINED } from '../values.ts';
import { condition, discard, evaluate, evaluateNamed, when } from './expressions.ts';
import { forIn, forOf } from './iteration.ts';
import { classicLoop } from './loops.ts';
import { bind } from './patterns.ts';
import { boundNames, hoistedVariables } from './questions.ts';

/** Declares what the statements declare, in the current scope. */
export function declareAll(ev: Evaluator, statements: readonly AnyNode[]): void {
  const { scope } = ev;
  for (const node of statements) {
    if (node.type === 'ClassDeclaration' && node.id) scope.declare(ev, node.id.name, undefined);
    if (node.type === 'FunctionDeclaration' && node.id)
      scope.declare(
        ev,
        node.id.name,
        ev.at(node, () => newClosure(ev, node, '')),
      );
    if (node.type !== 'VariableDeclaration' || node.kind === 'var') continue;
    for (const name of node.declarations.flatMap(({ id }) => boundNames(id)))
      scope.declare(ev, name, undefined, node.kind !== 'let');
  }
}

function executeAll(ev: Evaluator, statements: readonly Statement[]): void {
  declareAll(ev, statements);
  for (const statement of statements) execute(ev, statement);
}

/** Of a function or a static block, to which each `var` in it belongs. */
export function executeBody(ev: Evaluator, body: BlockStatement | StaticBlock): void {
  const { scope } = ev;
  for (const name of hoistedVariables(body)) if (!scope.variables.has(name)) scope.declare(ev, name, UNDEFINED);
  executeAll(ev, body.body);
}

/** In a scope that the parameters' defaults cannot see. A `var` starts with the value of the parameter of its name. */
export function executeApart(ev: Evaluator, body: BlockStatement): void {
  const parameters = ev.scope.variables;
  inNewScope(ev, () => {
    for (const name of hoistedVariables(body))
      if (parameters.has(name)) ev.scope.declare(ev, name, parameters.get(name)!.cell.read());
    executeBody(ev, body);
  });
}

export function inNewScope(ev: Evaluator, work: () => void): void {
  ev.with('scope', ev.scope.child(ev), work);
}

export function withExit(ev: Evaluator, exit: Exit, work: () => void): void {
  const { exits } = ev.frame;
  exits.push(exit);
  try {
    work();
  } finally {
    exits.pop();
  }
}

/** `names` are the labels that stand before the statement. */
export function execute(ev: Evaluator, node: Statement, names: readonly string[] = []): void {
  ev.at(node, (): void => {
    switch (node.type) {
      case 'ExpressionStatement':
        return discard(ev, node.expression);
      case 'VariableDeclaration':
        return declaration(ev, node);
      case 'BlockStatement':
        return inNewScope(ev, () => executeAll(ev, node.body));
      case 'IfStatement': {
        const { test, consequent, alternate } = node;
        if (!alternate) return when(ev, test, true, () => execute(ev, consequent));
        return branch(
          ev,
          condition(ev, test),
          () => execute(ev, consequent),
          () => execute(ev, alternate),
        );
      }
      case 'ForStatement':
      case 'WhileStatement':
      case 'DoWhileStatement':
        return classicLoop(ev, node, names);
      case 'ForOfStatement':
        return forOf(ev, node, names);
      case 'ForInStatement':
        return forIn(ev, node, names);
      case 'SwitchStatement':
        return switchStatement(ev, node);
      case 'LabeledStatement': {
        const all = [...names, node.label.name];
        if (/^(For|While|DoWhile|Labeled)/.test(node.body.type)) return execute(ev, node.body, all);
        return withTarget(ev, ev.newSite('label'), (target) =>
          withExit(ev, { kind: 'labelled', names: all, break: target }, () => execute(ev, node.body)),
        );
      }
      case 'BreakStatement':
      case 'ContinueStatement':
        return leave(ev, node);
      case 'ReturnStatement':
        return ev.frame.return(node.argument ? evaluate(ev, node.argument) : UNDEFINED);
      case 'ThrowStatement':
        return throwValue(ev, evaluate(ev, node.argument));
      case 'TryStatement':
        return tryStatement(ev, node);
      case 'ClassDeclaration':
        return bind(ev, node.id, evaluateClass(ev, node, ''), 'declaration');
      case 'FunctionDeclaration':
      case 'EmptyStatement':
      case 'DebuggerStatement':
        return undefined;
      case 'WithStatement':
        return ev.refuse('A kernel cannot use `with`.', 'Name the object at each use.');
    }
  });
}

function declaration(ev: Evaluator, { kind, declarations }: VariableDeclaration): void {
  if (kind.includes('using')) ev.refuse('A kernel cannot use `using`.');
  for (const { id, init } of declarations) {
    if (init) bind(ev, id, evaluateNamed(ev, init, id.type === 'Identifier' ? id.name : ''), 'declaration');
    else if (kind !== 'var') bind(ev, id, UNDEFINED, 'declaration');
  }
}

function leave(ev: Evaluator, { type, label }: BreakStatement | ContinueStatement): never {
  const isBreak = type === 'BreakStatement';
  const exit = ev.frame.exits.findLast(({ kind, names }) =>
    label ? names.includes(label.name) : kind === 'loop' || (isBreak && kind === 'switch'),
  )!;
  return isBreak ? jump(ev, exit.break, 'break') : jump(ev, exit.continue!, 'continue');
}

/** Finds the first case that matches, then runs every case from there on. */
function switchStatement(ev: Evaluator, { discriminant, cases }: SwitchStatement): void {
  const subject = evaluate(ev, discriminant);
  const fallback = cases.findIndex(({ test }) => !test);
  const entryFrom = (position: number): Value => {
    if (position === cases.length) return int(fallback < 0 ? cases.length : fallback);
    // A run of literals has no effects, and so needs no branches.
    const end = cases.findIndex(({ test }, later) => later >= position && test && test.type !== 'Literal');
    const matches = (at: number): Value =>
      cases[at].test ? strictlyEqual(ev, subject, evaluate(ev, cases[at].test)) : FALSE;
    const eitherOr = (test: Value, entry: () => Value, next: number): Value =>
      (
        conditional(
          ev,
          test,
          () => scalar(entry()),
          () => scalar(entryFrom(next)),
        ) as Scalar
      ).value;
    if (end === position) return eitherOr(matches(position), () => int(position), position + 1);
    const tests = cases.slice(position, end < 0 ? undefined : end).map((_, offset) => matches(position + offset));
    const choose = (otherwise: Value): Value =>
      tests.reduceRight((later, test, offset) => ev.b.select(test, int(position + offset), later), otherwise);
    if (end < 0) return choose(entryFrom(cases.length));
    const found = tests.reduce((any, test) => ev.b.op('or', any, test));
    return eitherOr(found, () => choose(int(position)), end);
  };
  withTarget(ev, ev.newSite('switch'), (target) =>
    inNewScope(ev, () => {
      declareAll(
        ev,
        cases.flatMap(({ consequent }) => consequent),
      );
      const entry = entryFrom(0);
      const reaches = (position: number): Value =>
        fallback >= 0 && position === cases.length - 1 ? TRUE : ev.b.op('le', entry, int(position));
      withExit(ev, { kind: 'switch', names: [], break: target }, () => {
        cases.forEach(({ consequent }, position) =>
          branch(ev, reaches(position), () => consequent.forEach((statement) => execute(ev, statement))),
        );
      });
    }),
  );
}

/** With every call inlined, a `throw` that is caught is a jump that carries a value. */
function tryStatement(ev: Evaluator, { block, handler, finalizer }: TryStatement): void {
  const guarded = (added: Handler, work: () => void): void => ev.with('handlers', [...ev.handlers, added], work);
  const tryAndCatch = (): void => {
    if (!handler) return execute(ev, block);
    withTarget(ev, ev.newSite('try'), (done) => {
      const error = withResult(ev, ev.newSite('catch'), 'throw', (caught) => {
        guarded({ kind: 'catch', region: ev.region, catch: caught }, () => execute(ev, block));
        return jump(ev, done, 'try');
      });
      inNewScope(ev, () => {
        const { param, body } = handler;
        for (const name of param ? boundNames(param) : []) ev.scope.declare(ev, name, undefined);
        if (param) bind(ev, param, error, 'declaration');
        execute(ev, body);
      });
    });
  };
  if (!finalizer) return tryAndCatch();
  const { scope, frame } = ev;
  const exits = [...frame.exits];
  const run = (): void =>
    ev.with('frame', { ...frame, exits }, () => ev.with('scope', scope, () => execute(ev, finalizer)));
  guarded({ kind: 'finally', run }, tryAndCatch);
  run();
}
