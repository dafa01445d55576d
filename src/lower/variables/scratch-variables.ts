// A captured variable that is only ever scratch becomes a variable of the kernel, from its first assignment on.
import type { FunctionCode, ScratchVariable } from '../../source/reader.ts';
import type { Evaluator } from '../evaluator.ts';
import type { Region } from '../regions.ts';
import type { JsValue } from '../values.ts';
import { Cell } from './cells.ts';

interface Adopted {
  readonly cell: Cell;
  readonly home: Region;
}

const adoptedByPass = new WeakMap<Evaluator, Map<string, Map<ScratchVariable | undefined, Adopted>>>();

function scratchNamed(ev: Evaluator, name: string): ScratchVariable | undefined {
  const facts = ev.inputs.factsOf(ev.scope.captures);
  return facts.kind === 'closure' ? facts.code.scratch(name) : undefined;
}

function cellOf(ev: Evaluator, name: string): Cell | undefined {
  const adopted = adoptedByPass.get(ev)?.get(name)?.get(scratchNamed(ev, name));
  return adopted?.home.open ? adopted.cell : undefined;
}

function adopt(ev: Evaluator, name: string, variable: ScratchVariable): Cell {
  const home = ev.region.iteration;
  const cell = new Cell(ev, ev.newSite(name), name, undefined, home);
  const byName = adoptedByPass.get(ev) ?? new Map();
  adoptedByPass.set(ev, byName.set(name, (byName.get(name) ?? new Map()).set(variable, { cell, home })));
  return cell;
}

export function readScratch(ev: Evaluator, name: string): JsValue | undefined {
  return cellOf(ev, name)?.read();
}

/** Returns false if the host could miss the assignment. */
export function assignScratch(ev: Evaluator, name: string, value: JsValue): boolean {
  const callers: FunctionCode[] = [];
  for (let { position } = ev.b; position; position = position.caller) callers.push(position.code);
  const variable = scratchNamed(ev, name);
  if (!variable?.isUnseen(callers)) return false;
  (cellOf(ev, name) ?? adopt(ev, name, variable)).write(value);
  return true;
}
