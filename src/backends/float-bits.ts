import type { Float } from '../ir/types.ts';

const scratch = new DataView(new ArrayBuffer(8));

/** A float's encoding, as an unsigned integer. */
export function bitsOfFloat(type: Float, value: number): bigint {
  if (type === 'f32') scratch.setFloat32(0, value);
  else scratch.setFloat64(0, value);
  return type === 'f32' ? BigInt(scratch.getUint32(0)) : scratch.getBigUint64(0);
}
