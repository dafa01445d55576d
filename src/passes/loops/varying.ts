import type { For, Value } from '../../ir/nodes.ts';
import { definedIn } from '../../ir/walk.ts';
import { mayTrap } from './lockstep.ts';

const varyingByLoop = new WeakMap<For, ReadonlySet<Value>>();

function varyingIn(loop: For): Set<Value> {
  const varying = new Set<Value>();
  for (const value of definedIn([loop]))
    if (value.kind !== 'operation' || mayTrap(value) || value.args.some((arg) => varying.has(arg))) varying.add(value);
  return varying;
}

/** Whether a value may differ between iterations of the loop, or cannot be computed ahead of them. */
export function variesIn(loop: For): (value: Value) => boolean {
  const varying = varyingByLoop.get(loop) ?? varyingIn(loop);
  varyingByLoop.set(loop, varying);
  return (value) => varying.has(value);
}
