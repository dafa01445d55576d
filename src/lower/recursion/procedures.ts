// Evaluates a recursion. Each function in it becomes a procedure, whose body is evaluated once for all its calls, as
// that of a loop is for all its rounds. Arguments and results pass through slots, so the usual passes find their types.
// `machine.ts` then turns the calls into jumps.
import type { Class, Function as FunctionNode } from 'acorn';
import type { Body, Label, Local } from '../../ir/nodes.ts';
import { FALSE, newLabel, same, TRUE } from '../../ir/values.ts';
import { findAll } from '../../ir/walk.ts';
import { branch, type Handler, inRegion, jump, type Target, withTarget } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import type { Site } from '../facts.ts';
import { throwValue } from '../failures.ts';
import type { Region } from '../regions.ts';
import { namesIn } from '../syntax/questions.ts';
import { type Definition, type JsValue, primitiveOf, UNDEFINED } from '../values.ts';
import { Slot } from '../variables/slots.ts';
import { isSameFunction, preferInlining } from './detection.ts';
import { emitMachine } from './machine.ts';
import type { Procedure } from './segments.ts';
import { Stack } from './stack.ts';

interface Invocation {
  readonly definition: Definition;
  readonly kind: 'call' | 'new';
  readonly receiver: JsValue;
  readonly args: readonly JsValue[];
  /** Evaluates the function's body for other values. */
  inline(receiver: JsValue, args: readonly JsValue[]): JsValue;
}

/** An argument needs no slot as long as every call passes on the same value from outside, as it does an array. */
interface Parameter {
  readonly site: Site;
  readonly first: JsValue;
  readonly slot: Slot;
}

interface Callee {
  readonly invocation: Invocation;
  readonly site: Site;
  readonly entry: Label;
  readonly position: Evaluator['b']['position'];
  /** The receiver, then the arguments. */
  readonly parameters: readonly Parameter[];
  readonly result: Slot;
}

function isSameValue(a: JsValue, b: JsValue): boolean {
  if (a.kind === 'scalar' && b.kind === 'scalar') return same(a.value, b.value);
  return a === b || (a.kind === 'known' && b.kind === 'known' && a.value === b.value);
}

const parametersOf = (node: FunctionNode | Class): FunctionNode['params'] | undefined =>
  'params' in node ? node.params : undefined;

/** The receiver and the arguments, less what the function cannot see. */
function visibleValues({ definition: { node }, receiver, args }: Invocation): JsValue[] {
  const [names, params] = [namesIn(node), parametersOf(node)];
  const seesAll = !params || names.has('arguments') || params.at(-1)?.type === 'RestElement';
  return [names.has('this') ? receiver : UNDEFINED, ...(seesAll ? args : args.slice(0, params.length))];
}

export class Recursion {
  readonly #ev: Evaluator;
  readonly #site: Site;
  /** It holds the slots. */
  readonly #region: Region;
  readonly #outer: Recursion | undefined;
  readonly #handlers: readonly Handler[];
  /** The handlers at the start of the procedure that is being evaluated. */
  #handlersInside: readonly Handler[] = [];
  readonly #stack: Stack;
  readonly #callees: Callee[] = [];
  /** The procedure that each call names. A call stands in the IR as an empty block. */
  readonly #calls = new Map<Label, Label>();
  /** What the first call passes. */
  #given: readonly JsValue[] = [];
  /** Where a `try` stands between two levels, an error travels up by returns that raise a flag. */
  readonly #thrown: { readonly error: Slot; readonly flag: Local } | undefined;

  private constructor(ev: Evaluator, site: Site, outer: Recursion | undefined) {
    this.#ev = ev;
    this.#site = site;
    this.#region = ev.region;
    this.#outer = outer;
    this.#handlers = ev.handlers;
    this.#stack = outer ? outer.#stack : new Stack(ev);
    const thrown = site.child('thrown');
    this.#thrown = thrown.needsSlot
      ? { error: new Slot(ev, thrown, ev.region, 'error', 'once'), flag: ev.b.declare('bool', 'thrown', FALSE) }
      : undefined;
    ev.region.procedures = this;
  }

  /** Calls a function that is marked as recursive. */
  static call(ev: Evaluator, invocation: Invocation): JsValue {
    const around = ev.region.recursion?.procedures;
    const joined = around && around.#outermostSeeing(invocation.definition);
    if (!joined) return Recursion.#start(ev, invocation, around);
    if (ev.handlers !== joined.#handlersInside) joined.#propagateErrors();
    const callee = joined.#prepare(invocation);
    const label = newLabel();
    joined.#calls.set(label, callee.entry);
    ev.b.add({ kind: 'block', label, body: [] });
    return joined.#finish(callee);
  }

  static #start(ev: Evaluator, invocation: Invocation, outer: Recursion | undefined): JsValue {
    if (!outer && [...ev.region.chain()].some(({ recursion }) => recursion)) Stack.refuseParallelLoop(ev.b.position);
    const site = ev.newSite('recursion');
    const { path } = ev;
    const { statements } = ev.b.current;
    const start = statements.length;
    let finish!: () => JsValue;
    inRegion(ev, 'recursion', () => {
      const recursion = new Recursion(ev, site, outer);
      recursion.#given = visibleValues(invocation);
      const first = recursion.#prepare(invocation);
      const procedures = recursion.#evaluateAll();
      if (!ev.learned) recursion.#emit(procedures, statements.slice(start));
      finish = () => recursion.#finish(first);
    });
    ev.path = path;
    return finish();
  }

  /** A function that a procedure makes sees that procedure's variables, so it needs a recursion of its own. */
  #outermostSeeing(definition: Definition): Recursion | undefined {
    const sees = definition.scope.region?.encloses(this.#region) ?? true;
    return (this.#outer && this.#outer.#outermostSeeing(definition)) ?? (sees ? this : undefined);
  }

  #propagateErrors(): void {
    if (!this.#thrown) this.#site.child('thrown').needsSlot = this.#ev.learned = true;
  }

  /** Passes the arguments. */
  #prepare(invocation: Invocation): Callee {
    const values = visibleValues(invocation);
    const callee = this.#calleeFor(invocation, values);
    callee.parameters.forEach(({ site, first, slot }, position) => {
      const value = values[position];
      if (!site.needsSlot && !(isSameValue(value, first) && this.#isFromOutside(value))) {
        site.needsSlot = this.#ev.learned = true;
        if (this.#isFromOutside(first)) slot.write(first);
      }
      if (site.needsSlot) slot.write(value);
    });
    return callee;
  }

  #isFromOutside(value: JsValue): boolean {
    return value.kind === 'host' || !!primitiveOf(value) || this.#given.some((given) => isSameValue(given, value));
  }

  #calleeFor(invocation: Invocation, values: readonly JsValue[]): Callee {
    const ev = this.#ev;
    const { definition, kind } = invocation;
    const alike = this.#callees.filter(
      ({ invocation: other, parameters }) =>
        other.definition.node === definition.node && other.kind === kind && parameters.length === values.length,
    );
    const known = alike.find((callee) => isSameFunction(callee.invocation.definition, definition));
    if (known) return known;
    const site = this.#site.child(definition.node).child(kind).child(values.length).child(alike.length);
    const parameters = values.map((first, position) => {
      const pattern = parametersOf(definition.node)?.[position - 1];
      const name = position === 0 ? 'this' : pattern?.type === 'Identifier' ? pattern.name : `argument ${position}`;
      const own = site.child(position);
      return { site: own, first, slot: new Slot(ev, own, this.#region, name, 'variable') };
    });
    const result = new Slot(ev, site.child('result'), this.#region, `${definition.name}()`, 'once');
    const callee = { invocation, site, entry: newLabel(), position: ev.b.position, parameters, result };
    this.#callees.push(callee);
    return callee;
  }

  /** What follows a call. */
  #finish({ result }: Callee): JsValue {
    const ev = this.#ev;
    const thrown = this.#thrown;
    ev.copies.noteProcedureCall();
    // The callee may have moved any array in the heap.
    ev.resizes++;
    if (thrown) {
      branch(ev, ev.b.get(thrown.flag), () => {
        ev.b.set(thrown.flag, FALSE);
        throwValue(ev, thrown.error.read());
      });
    }
    return result.read();
  }

  #evaluateAll(): Procedure[] {
    const ev = this.#ev;
    const { path } = ev;
    const procedures: Procedure[] = [];
    // Any procedure may run before or after any other, as if a loop stood around them all.
    inRegion(ev, 'loop', () => {
      for (const callee of this.#callees) {
        ev.path = path;
        const body = ev.b.body(() => inRegion(ev, 'recursion', () => this.#evaluate(callee)));
        procedures.push({ entry: callee.entry, body });
      }
    });
    return procedures;
  }

  #evaluate({ invocation, site, position, parameters, result }: Callee): void {
    const ev = this.#ev;
    ev.region.procedures = this;
    ev.b.position = position;
    const run = (end: Target): void => {
      this.#handlersInside = this.#handlersUpTo(end);
      const [receiver, ...args] = parameters.map((each) => (each.site.needsSlot ? each.slot.read() : each.first));
      ev.with('handlers', this.#handlersInside, () => result.write(invocation.inline(receiver, args)));
    };
    ev.with('site', site.child('body'), () => withTarget(ev, site.child('end'), run));
  }

  #emit(procedures: readonly Procedure[], preamble: Body): void {
    // A BigInt that grows from level to level has a bound only where the levels are inlined.
    if (findAll(preamble, 'declare').some(({ local }) => local.type === 'big'))
      preferInlining(
        this.#ev,
        this.#callees.map(({ invocation }) => invocation.definition),
      );
    emitMachine(this.#ev, { procedures, preamble, calls: this.#calls, stack: this.#stack, isNested: !!this.#outer });
  }

  #handlersUpTo(end: Target): readonly Handler[] {
    const ev = this.#ev;
    const thrown = this.#thrown;
    if (!thrown) return this.#handlers;
    const raise = (error: JsValue): void => {
      thrown.error.write(error);
      ev.b.set(thrown.flag, TRUE);
    };
    const leave = (error: JsValue): never => jump(ev, end, 'throw', () => raise(error));
    return [...this.#handlers, { kind: 'catch', region: ev.region, catch: leave }];
  }
}
