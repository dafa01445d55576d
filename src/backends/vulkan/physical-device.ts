// What a device says of itself, in Vulkan's own terms.

import { extensionsFrom, listOf, type VulkanApi } from './api.ts';
import { VK } from './constants.ts';
import { type AnyStruct, cStrings, Struct } from './struct.ts';

/** From vulkan_beta.h. A device that offers it must have it enabled. */
export const PORTABILITY_SUBSET = 'VK_KHR_portability_subset';

export interface MemoryType {
  readonly index: number;
  readonly flags: number;
  readonly heapBytes: number;
}

/** The structures of extensions that it lacks stay zeroed. */
export class PhysicalDevice {
  readonly properties: Struct<'VkPhysicalDeviceProperties'>;
  readonly limits: Struct<'VkPhysicalDeviceLimits'>;
  readonly properties11 = new Struct('VkPhysicalDeviceVulkan11Properties');
  readonly properties12 = new Struct('VkPhysicalDeviceVulkan12Properties');
  readonly subgroupSizes = new Struct('VkPhysicalDeviceSubgroupSizeControlProperties');
  readonly bufferSizes = new Struct('VkPhysicalDeviceMaintenance4Properties');
  readonly nvidiaCores = new Struct('VkPhysicalDeviceShaderSMBuiltinsPropertiesNV');
  readonly amdCores = new Struct('VkPhysicalDeviceShaderCorePropertiesAMD');
  readonly features = new Struct('VkPhysicalDeviceFeatures2');
  readonly features11 = new Struct('VkPhysicalDeviceVulkan11Features');
  readonly features12 = new Struct('VkPhysicalDeviceVulkan12Features');
  readonly floatAtomics = new Struct('VkPhysicalDeviceShaderAtomicFloatFeaturesEXT');
  readonly subgroupControl = new Struct('VkPhysicalDeviceSubgroupSizeControlFeatures');
  readonly extensions: ReadonlySet<string>;
  readonly memoryTypes: readonly MemoryType[];
  /** -1 if no queue computes. */
  readonly queueFamily: number;
  /** Of that queue's clock. Zero if it has none. */
  readonly timestampBits: number;

  /** The device must have Vulkan 1.2. */
  constructor(
    readonly api: VulkanApi,
    readonly handle: bigint,
  ) {
    this.extensions = extensionsFrom((count, first) =>
      api.vkEnumerateDeviceExtensionProperties(handle, null, count, first),
    );
    const all = new Struct('VkPhysicalDeviceProperties2').chain(
      this.properties11,
      this.properties12,
      ...this.#offered([
        [VK.EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME, this.subgroupSizes],
        [VK.KHR_MAINTENANCE_4_EXTENSION_NAME, this.bufferSizes],
        [VK.NV_SHADER_SM_BUILTINS_EXTENSION_NAME, this.nvidiaCores],
        [VK.AMD_SHADER_CORE_PROPERTIES_EXTENSION_NAME, this.amdCores],
      ]),
    );
    api.vkGetPhysicalDeviceProperties2(handle, all);
    this.properties = all.inner('properties', 'VkPhysicalDeviceProperties');
    this.limits = this.properties.inner('limits', 'VkPhysicalDeviceLimits');
    this.features.chain(this.features11, this.features12, ...this.#offered(this.#extendedFeatures()));
    api.vkGetPhysicalDeviceFeatures2(handle, this.features);
    this.memoryTypes = memoryTypesOf(api, handle);
    const families = listOf('VkQueueFamilyProperties', (count, first) =>
      api.vkGetPhysicalDeviceQueueFamilyProperties(handle, count, first),
    );
    this.queueFamily = families.findIndex((family) => family.get('queueFlags') & VK.QUEUE_COMPUTE_BIT);
    this.timestampBits = families[this.queueFamily]?.get('timestampValidBits') ?? 0;
  }

  /** What compiled code depends on besides its source. */
  get identity(): string {
    const { properties, properties12 } = this;
    return [
      properties.bytes('pipelineCacheUUID').toString('hex'),
      properties.get('vendorID'),
      properties.get('deviceID'),
      properties.get('driverVersion'),
      properties12.get('driverID'),
      properties12.text('driverInfo'),
    ].join(' ');
  }

  /** A device that does not give its range of sizes may have any. */
  get subgroupSizeVaries(): boolean {
    const smallest = this.subgroupSizes.get('minSubgroupSize');
    return smallest === 0 || smallest !== this.subgroupSizes.get('maxSubgroupSize');
  }

  /** Asks for just the features that LAYOUTS names: others, such as robust access, cost time. */
  createInfo(): Struct<'VkDeviceCreateInfo'> {
    const extended = this.#extendedFeatures();
    const extensions = [...extended.map(([name]) => name), PORTABILITY_SUBSET].filter((name) =>
      this.extensions.has(name),
    );
    const features = [this.features, this.features11, this.features12, ...this.#offered(extended)];
    return new Struct('VkDeviceCreateInfo', {
      queueCreateInfoCount: 1,
      pQueueCreateInfos: new Struct('VkDeviceQueueCreateInfo', {
        queueFamilyIndex: this.queueFamily,
        queueCount: 1,
        pQueuePriorities: Float32Array.of(1),
      }),
      enabledExtensionCount: extensions.length,
      ppEnabledExtensionNames: cStrings(extensions),
    }).chain(...features.map((each) => each.knownFields()));
  }

  #extendedFeatures(): [string, AnyStruct][] {
    return [
      [VK.EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME, this.floatAtomics],
      [VK.EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME, this.subgroupControl],
    ];
  }

  #offered(byExtension: readonly [string, AnyStruct][]): AnyStruct[] {
    return byExtension.filter(([name]) => this.extensions.has(name)).map(([, struct]) => struct);
  }
}

function memoryTypesOf(api: VulkanApi, handle: bigint): MemoryType[] {
  const memory = new Struct('VkPhysicalDeviceMemoryProperties');
  api.vkGetPhysicalDeviceMemoryProperties(handle, memory);
  return Array.from({ length: memory.get('memoryTypeCount') }, (_, index) => {
    const type = memory.inner('memoryTypes', 'VkMemoryType', {}, index);
    const heapBytes = memory.inner('memoryHeaps', 'VkMemoryHeap', {}, type.get('heapIndex')).get('size');
    return { index, flags: type.get('propertyFlags'), heapBytes };
  });
}
