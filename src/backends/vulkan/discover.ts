import { DeviceError } from '../../errors.ts';
import { type Discovery, discovery, type Driver, type FoundDevice } from '../driver.ts';
import type { VulkanApi } from './api.ts';
import { VK } from './constants.ts';
import { describeDevice, type VulkanDescription } from './description.ts';
import { VulkanDriver } from './driver.ts';
import { createInstance, type Instance } from './instance.ts';
import { PhysicalDevice } from './physical-device.ts';
import { Struct } from './struct.ts';

export interface VulkanDevice extends FoundDevice, VulkanDescription {}

/** Best first. */
const DEVICE_TYPES: readonly number[] = [
  VK.PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
  VK.PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
  VK.PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU,
  VK.PHYSICAL_DEVICE_TYPE_OTHER,
  VK.PHYSICAL_DEVICE_TYPE_CPU,
];

let instance: Instance | undefined;
/** A copy of a device with other limits gets a driver of its own, which enforces them. */
const drivers = new WeakMap<VulkanDevice, Driver>();

export function discoverVulkan(): Discovery {
  return discovery(() => findDevices((instance ??= createInstance())));
}

export function findDevices({ api, physicalDevices }: Instance): VulkanDevice[] {
  const examined = physicalDevices.map((handle) => examine(api, handle));
  const usable = examined.filter((each) => typeof each !== 'string');
  if (usable.length === 0) {
    throw new DeviceError(
      `Derecho needs Vulkan 1.2 with bufferDeviceAddress and shaderInt64; ${examined.join(', ')}. ` +
        'A newer driver may help.',
    );
  }
  return usable
    .map((physical) => ({ physical, description: describeDevice(physical) }))
    .toSorted(
      (a, b) => rank(a.physical) - rank(b.physical) || b.description.limits.memory - a.description.limits.memory,
    )
    .map(({ physical, description }) => ({
      ...description,
      open(): Driver {
        if (!drivers.has(this)) drivers.set(this, new VulkanDriver(physical, this));
        return drivers.get(this)!;
      },
    }));
}

function rank({ properties }: PhysicalDevice): number {
  return DEVICE_TYPES.indexOf(properties.get('deviceType'));
}

/** The device, or what is wrong with it. */
function examine(api: VulkanApi, handle: bigint): PhysicalDevice | string {
  const properties = new Struct('VkPhysicalDeviceProperties');
  api.vkGetPhysicalDeviceProperties(handle, properties);
  const name = properties.text('deviceName');
  const version = properties.get('apiVersion');
  if (version < VK.API_VERSION_1_2) return `${name} has Vulkan ${version >>> 22}.${(version >>> 12) & 0x3ff}`;
  const device = new PhysicalDevice(api, handle);
  const needs = {
    bufferDeviceAddress: device.features12.has('bufferDeviceAddress'),
    shaderInt64: device.features.has('features.shaderInt64'),
    timelineSemaphore: device.features12.has('timelineSemaphore'),
    'a compute queue': device.queueFamily >= 0,
  };
  const lacking = Object.entries(needs).flatMap(([need, met]) => (met ? [] : [need]));
  return lacking.length > 0 ? `${name} lacks ${lacking.join(' and ')}` : device;
}
