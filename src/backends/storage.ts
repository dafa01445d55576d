import { type Element, ELEMENT_BYTES } from '../ir/types.ts';
import type { DeviceFeatures } from './driver.ts';

/** Whether a device with these features loads and stores the element as such. */
export function hasStorage({ storage8, storage16 }: DeviceFeatures, element: Element): boolean {
  const bytes = ELEMENT_BYTES[element];
  return bytes === 1 ? storage8 : bytes === 2 ? storage16 : true;
}
