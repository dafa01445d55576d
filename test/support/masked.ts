import { selectDevice } from '../../src/api/devices.ts';
import { RuntimeDevice } from '../../src/runtime/devices.ts';

/** The back end's best device, as if it lacked some features or had lower limits. */
export function masked(backend, { features = {}, limits = {}, ...others }) {
  const { id, implementation, found } = selectDevice(backend);
  const changed = {
    ...found,
    ...others,
    features: { ...found.features, ...features },
    limits: { ...found.limits, ...limits },
  };
  return new RuntimeDevice(id, changed, { implementation, found: changed });
}
