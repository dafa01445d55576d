// Which variable a name means: one of the kernel's, or else a capture.
import type { Evaluator } from '../evaluator.ts';
import type { Source } from '../host/source.ts';
import type { Region } from '../regions.ts';
import type { Definition, JsValue } from '../values.ts';
import { Cell } from './cells.ts';
import { assignScratch, readScratch } from './scratch-variables.ts';

/** What a function call binds besides its parameters. Arrow functions see the one around them. */
export interface Activation {
  /** Undefined in a derived constructor, until `super` returns. */
  receiver: JsValue | undefined;
  readonly args: readonly JsValue[];
  readonly callee: JsValue;
  readonly definition: Definition;
  readonly newTarget: JsValue | undefined;
}

interface Variable {
  readonly cell: Cell;
  readonly constant: boolean;
}

export class Scope {
  readonly variables = new Map<string, Variable>();
  /** It holds the counters of a `for`, of which each round has its own. */
  renewed = false;

  private constructor(
    readonly parent: Scope | undefined,
    readonly region: Region | undefined,
    /** The host function whose captures lie beyond the outermost scope. */
    readonly captures: Source,
    readonly activation: Activation | undefined,
  ) {}

  static around(fn: Source): Scope {
    return new Scope(undefined, undefined, fn, undefined);
  }

  child(ev: Evaluator, activation: Activation | undefined = this.activation): Scope {
    return new Scope(this, ev.region, this.captures, activation);
  }

  declare(ev: Evaluator, name: string, initial: JsValue | undefined, constant: boolean = false): void {
    this.variables.set(name, { cell: new Cell(ev, ev.newSite(name), name, initial), constant });
  }

  /** The innermost scope that passes, or else the outermost. */
  nearest(test: (scope: Scope) => boolean): Scope {
    return test(this) || !this.parent ? this : this.parent.nearest(test);
  }

  owner(name: string): Scope | undefined {
    return this.variables.has(name) ? this : this.parent?.owner(name);
  }

  find(name: string): Variable | undefined {
    return this.variables.get(name) ?? this.parent?.find(name);
  }
}

export function readVariable(ev: Evaluator, name: string): JsValue {
  return lookUp(ev, name) ?? ev.refuse(`\`${name}\` is not defined.`, 'Define it before the kernel is called.');
}

export function lookUp(ev: Evaluator, name: string): JsValue | undefined {
  const variable = ev.scope.find(name);
  if (!variable) return readScratch(ev, name) ?? ev.inputs.capture(ev.scope.captures, name);
  if (!variable.cell.initialized) ev.refuse(`\`${name}\` is used before its declaration.`);
  return variable.cell.read();
}

export function assignVariable(ev: Evaluator, name: string, value: JsValue): void {
  const variable = ev.scope.find(name);
  if (!variable) {
    if (assignScratch(ev, name, value)) return;
    ev.refuse(
      `A kernel cannot assign to \`${name}\`, which is declared outside it and may be read before it is assigned again.`,
      `Declare it inside a function and return it: ${name} = kernel(() => { let ${name} = ...; ...; return ${name}; })(). Or keep it in a typed array: ${name}[0].`,
    );
  }
  if (!variable.cell.initialized) ev.refuse(`\`${name}\` is assigned before its declaration.`);
  if (variable.constant) ev.refuse(`\`${name}\` is a constant.`, 'Declare it with `let`.');
  variable.cell.write(value);
}
