// Builds the vector code that `ir/lanes.ts` describes.
import { Builder } from '../../ir/builder.ts';
import { lanesOf, resultLanes } from '../../ir/lanes.ts';
import type { Access, Instruction, Load, Local, Operation, Store, Value } from '../../ir/nodes.ts';
import { registerType, type Type } from '../../ir/types.ts';
import { i32, isConstant, newLocal, scalarTypeOf, TRUE } from '../../ir/values.ts';

export interface VectorAccess extends Access {
  readonly lanes: number;
  readonly stride: number;
}

export class VectorBuilder extends Builder {
  override define<T extends Instruction>(instruction: Omit<T, 'position' | 'id'>): T {
    const made = instruction as unknown as Instruction;
    const lanes =
      made.kind === 'operation' ? resultLanes(made.operator, made.args) : made.kind === 'get' && made.local.lanes;
    return super.define<T>(lanes ? { ...instruction, lanes } : instruction);
  }

  declareVector(type: Type, name: string, lanes: number): Local {
    const local = { ...newLocal(type, name), lanes };
    this.add({ kind: 'declare', local });
    return local;
  }

  /** `first`, `first + stride`, and so on, of a 32-bit integer. */
  ramp(first: Value, stride: number, lanes: number): Value {
    if (stride === 0) return first;
    const numbers = this.define<Operation>({
      kind: 'operation',
      operator: 'laneNumbers',
      type: 'i32',
      args: [],
      lanes,
    });
    return this.op('add', first, this.convert(scalarTypeOf(first), this.op('mul', numbers, i32(stride))));
  }

  any(mask: Value): Value {
    return lanesOf(mask) ? this.op('anyLane', mask) : mask;
  }

  loadLanes(access: VectorAccess, mask: Value = TRUE): Value {
    return this.define<Load>({ kind: 'load', type: registerType(access.element), ...access, ...masked(mask) });
  }

  storeLanes(access: VectorAccess, value: Value, mask: Value = TRUE): void {
    this.add<Store>({ kind: 'store', ...access, value, updates: [], ...masked(mask) });
  }
}

function masked(mask: Value): Pick<Load, 'mask'> {
  return isConstant(mask, true) ? {} : { mask };
}
