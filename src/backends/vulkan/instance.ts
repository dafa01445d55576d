// Finds the system's Vulkan library, and asks it for its devices.

import { DeviceError } from '../../errors.ts';
import { keepLoaded, koffi } from '../native.ts';
import { bindVulkan, check, extensionsFrom, handleFrom, type VulkanApi } from './api.ts';
import { VK } from './constants.ts';
import { cStrings, Struct } from './struct.ts';

/** macOS searches neither of Homebrew's folders by itself. MoltenVK also works without a loader. */
const MAC_LIBRARIES = ['libvulkan.1.dylib', 'libMoltenVK.dylib'].flatMap((name) =>
  ['', '/opt/homebrew/lib/', '/usr/local/lib/'].map((folder) => folder + name),
);

const SYSTEMS: Partial<Record<NodeJS.Platform, { libraries: readonly string[]; advice: string }>> = {
  darwin: { libraries: MAC_LIBRARIES, advice: 'Install MoltenVK: `brew install molten-vk`.' },
  win32: { libraries: ['vulkan-1.dll'], advice: "Install the GPU maker's current driver, which includes Vulkan." },
};

const { libraries, advice } = SYSTEMS[process.platform] ?? {
  libraries: ['libvulkan.so.1', 'libvulkan.so'],
  advice:
    "Install the Vulkan loader and the GPU's driver: on Debian and Ubuntu, libvulkan1 with NVIDIA's driver or " +
    'mesa-vulkan-drivers.',
};

export interface Instance {
  readonly api: VulkanApi;
  /** There is at least one. */
  readonly physicalDevices: readonly bigint[];
}

export function createInstance(): Instance {
  const api = loadApi();
  try {
    return { api, physicalDevices: physicalDevices(api, start(api)) };
  } catch (cause) {
    if (!(cause instanceof DeviceError)) throw cause;
    throw new DeviceError(`Vulkan is installed, but finds no device. ${advice} (${cause.message})`, { cause });
  }
}

function loadApi(): VulkanApi {
  if (koffi().sizeof('void *') !== 8) throw new DeviceError('The vulkan back end needs a 64-bit build of Node.');
  const reasons: string[] = [];
  for (const name of libraries) {
    try {
      const api = bindVulkan(koffi().load(name));
      keepLoaded(name);
      return api;
    } catch (error) {
      reasons.push((error as Error).message);
    }
  }
  throw new DeviceError(`No library for Vulkan 1.2 (${libraries[0]}) could be loaded. ${advice} (${reasons[0]})`);
}

function start(api: VulkanApi): bigint {
  const offered = extensionsFrom((count, first) => api.vkEnumerateInstanceExtensionProperties(null, count, first));
  // Without this the loader hides drivers that lack some of Vulkan's graphics, such as MoltenVK.
  const extensions = [VK.KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME].filter((name) => offered.has(name));
  const info = new Struct('VkInstanceCreateInfo', {
    flags: extensions.length > 0 ? VK.INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR : 0,
    pApplicationInfo: new Struct('VkApplicationInfo', { apiVersion: VK.API_VERSION_1_2 }),
    enabledExtensionCount: extensions.length,
    ppEnabledExtensionNames: cStrings(extensions),
  });
  return handleFrom('start', (out) => api.vkCreateInstance(info, null, out));
}

function physicalDevices(api: VulkanApi, instance: bigint): bigint[] {
  const count = new Uint32Array(1);
  check(api.vkEnumeratePhysicalDevices(instance, count, null), 'count devices');
  if (count[0] === 0) throw new DeviceError('Its drivers list none.');
  const handles = new BigUint64Array(count[0]);
  check(api.vkEnumeratePhysicalDevices(instance, count, handles), 'list devices');
  return [...handles.subarray(0, count[0])];
}
