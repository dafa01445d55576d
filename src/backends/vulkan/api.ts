// The part of Vulkan 1.2 that Derecho calls. Handles are BigInts, which koffi passes fastest.

import type { KoffiFunc, LibraryHandle } from 'koffi';
import { DeviceError, OutOfMemoryError } from '../../errors.ts';
import { ERRORS, VK } from './constants.ts';
import { Struct, type StructName } from './struct.ts';

/** The result's type, then the parameters'. A test compares them with vulkan_core.h. */
export const PROTOTYPES = {
  vkEnumerateInstanceExtensionProperties: ['int', 'void *', 'void *', 'void *'],
  vkCreateInstance: ['int', 'void *', 'void *', 'void *'],
  vkEnumeratePhysicalDevices: ['int', 'void *', 'void *', 'void *'],
  vkEnumerateDeviceExtensionProperties: ['int', 'void *', 'void *', 'void *', 'void *'],
  vkGetPhysicalDeviceProperties: ['void', 'void *', 'void *'],
  vkGetPhysicalDeviceProperties2: ['void', 'void *', 'void *'],
  vkGetPhysicalDeviceFeatures2: ['void', 'void *', 'void *'],
  vkGetPhysicalDeviceMemoryProperties: ['void', 'void *', 'void *'],
  vkGetPhysicalDeviceQueueFamilyProperties: ['void', 'void *', 'void *', 'void *'],
  vkCreateDevice: ['int', 'void *', 'void *', 'void *', 'void *'],
  vkDestroyDevice: ['void', 'void *', 'void *'],
  vkGetDeviceQueue: ['void', 'void *', 'uint32_t', 'uint32_t', 'void *'],
  vkCreateBuffer: ['int', 'void *', 'void *', 'void *', 'void *'],
  vkDestroyBuffer: ['void', 'void *', 'void *', 'void *'],
  vkGetBufferMemoryRequirements: ['void', 'void *', 'void *', 'void *'],
  vkAllocateMemory: ['int', 'void *', 'void *', 'void *', 'void *'],
  vkFreeMemory: ['void', 'void *', 'void *', 'void *'],
  vkBindBufferMemory: ['int', 'void *', 'void *', 'void *', 'uint64_t'],
  vkMapMemory: ['int', 'void *', 'void *', 'uint64_t', 'uint64_t', 'uint32_t', 'void *'],
  vkGetBufferDeviceAddress: ['uint64_t', 'void *', 'void *'],
  vkCreateShaderModule: ['int', 'void *', 'void *', 'void *', 'void *'],
  vkDestroyShaderModule: ['void', 'void *', 'void *', 'void *'],
  vkCreateDescriptorSetLayout: ['int', 'void *', 'void *', 'void *', 'void *'],
  vkDestroyDescriptorSetLayout: ['void', 'void *', 'void *', 'void *'],
  vkCreateDescriptorPool: ['int', 'void *', 'void *', 'void *', 'void *'],
  vkDestroyDescriptorPool: ['void', 'void *', 'void *', 'void *'],
  vkAllocateDescriptorSets: ['int', 'void *', 'void *', 'void *'],
  vkUpdateDescriptorSets: ['void', 'void *', 'uint32_t', 'void *', 'uint32_t', 'void *'],
  vkCreatePipelineLayout: ['int', 'void *', 'void *', 'void *', 'void *'],
  vkDestroyPipelineLayout: ['void', 'void *', 'void *', 'void *'],
  vkCreatePipelineCache: ['int', 'void *', 'void *', 'void *', 'void *'],
  vkGetPipelineCacheData: ['int', 'void *', 'void *', 'void *', 'void *'],
  vkDestroyPipelineCache: ['void', 'void *', 'void *', 'void *'],
  vkCreateComputePipelines: ['int', 'void *', 'void *', 'uint32_t', 'void *', 'void *', 'void *'],
  vkDestroyPipeline: ['void', 'void *', 'void *', 'void *'],
  vkCreateCommandPool: ['int', 'void *', 'void *', 'void *', 'void *'],
  vkDestroyCommandPool: ['void', 'void *', 'void *', 'void *'],
  vkAllocateCommandBuffers: ['int', 'void *', 'void *', 'void *'],
  vkBeginCommandBuffer: ['int', 'void *', 'void *'],
  vkEndCommandBuffer: ['int', 'void *'],
  // oxfmt-ignore
  vkCmdPipelineBarrier: ['void', 'void *', 'uint32_t', 'uint32_t', 'uint32_t', 'uint32_t', 'void *', 'uint32_t', 'void *', 'uint32_t', 'void *'],
  vkCmdBindPipeline: ['void', 'void *', 'uint32_t', 'void *'],
  vkCmdBindDescriptorSets: [
    'void',
    'void *',
    'uint32_t',
    'void *',
    'uint32_t',
    'uint32_t',
    'void *',
    'uint32_t',
    'void *',
  ],
  vkCmdPushConstants: ['void', 'void *', 'void *', 'uint32_t', 'uint32_t', 'uint32_t', 'void *'],
  vkCmdDispatch: ['void', 'void *', 'uint32_t', 'uint32_t', 'uint32_t'],
  vkCmdCopyBuffer: ['void', 'void *', 'void *', 'void *', 'uint32_t', 'void *'],
  vkCmdFillBuffer: ['void', 'void *', 'void *', 'uint64_t', 'uint64_t', 'uint32_t'],
  vkCmdUpdateBuffer: ['void', 'void *', 'void *', 'uint64_t', 'uint64_t', 'void *'],
  vkCreateQueryPool: ['int', 'void *', 'void *', 'void *', 'void *'],
  vkDestroyQueryPool: ['void', 'void *', 'void *', 'void *'],
  vkCmdResetQueryPool: ['void', 'void *', 'void *', 'uint32_t', 'uint32_t'],
  vkCmdWriteTimestamp: ['void', 'void *', 'uint32_t', 'void *', 'uint32_t'],
  vkGetQueryPoolResults: [
    'int',
    'void *',
    'void *',
    'uint32_t',
    'uint32_t',
    'uint64_t',
    'void *',
    'uint64_t',
    'uint32_t',
  ],
  vkCreateSemaphore: ['int', 'void *', 'void *', 'void *', 'void *'],
  vkDestroySemaphore: ['void', 'void *', 'void *', 'void *'],
  vkGetSemaphoreCounterValue: ['int', 'void *', 'void *', 'void *'],
  vkWaitSemaphores: ['int', 'void *', 'void *', 'uint64_t'],
  vkQueueSubmit: ['int', 'void *', 'uint32_t', 'void *', 'void *'],
} as const;

interface Arguments {
  'void *': bigint | ArrayBufferView | null;
  uint32_t: number;
  uint64_t: number | bigint;
}

interface Results {
  void: void;
  int: number;
  uint64_t: number | bigint;
}

type Bound<Prototype> = Prototype extends readonly [infer Result extends keyof Results, ...infer Types]
  ? KoffiFunc<(...args: { [At in keyof Types]: Arguments[Types[At] & keyof Arguments] }) => Results[Result]>
  : never;

export type VulkanApi = { readonly [Name in keyof typeof PROTOTYPES]: Bound<(typeof PROTOTYPES)[Name]> } & {
  /** The address of vkDeviceWaitIdle, to be called when a thread ends. */
  readonly waitIdleHook: bigint;
};

export function bindVulkan(library: LibraryHandle): VulkanApi {
  const functions = Object.entries(PROTOTYPES).map(([name, [result, ...types]]) => [
    name,
    library.func(name, result, types),
  ]);
  return { ...Object.fromEntries(functions), waitIdleHook: library.symbol('vkDeviceWaitIdle') };
}

/** Throws if `status` is a failure. `action` completes "Vulkan failed to". */
export function check(status: number, action: string): void {
  if (status < VK.SUCCESS) throw vulkanError(status, action);
}

export function vulkanError(status: number, action: string): DeviceError {
  const name = Object.entries(ERRORS).find(([, value]) => value === status)?.[0] ?? `error ${status}`;
  const message = `Vulkan failed to ${action}: ${name}.`;
  switch (status) {
    case ERRORS.VK_ERROR_OUT_OF_HOST_MEMORY:
    case ERRORS.VK_ERROR_OUT_OF_DEVICE_MEMORY:
    case ERRORS.VK_ERROR_TOO_MANY_OBJECTS:
      return new OutOfMemoryError(message);
    case ERRORS.VK_ERROR_DEVICE_LOST:
      return new DeviceError(
        `${message} The device is of no more use to this thread, and its arrays are gone. ` +
          'Systems that drive a display reset a GPU when one launch takes more than a few seconds.',
      );
    default:
      return new DeviceError(message);
  }
}

/** The handle or pointer that `call` writes to its argument. */
export function handleFrom(action: string, call: (out: BigUint64Array) => number): bigint {
  const out = new BigUint64Array(1);
  check(call(out), action);
  return out[0];
}

/** Vulkan lists things in two calls: one for the count, and one to fill an array. */
export function listOf<Name extends StructName>(
  name: Name,
  call: (count: Uint32Array, first: Struct<Name> | null) => void,
): Struct<Name>[] {
  const count = new Uint32Array(1);
  call(count, null);
  const items = Struct.array(name, count[0]);
  if (items.length > 0) call(count, items[0]);
  return items.slice(0, count[0]);
}

export function extensionsFrom(call: (count: Uint32Array, first: DataView | null) => number): Set<string> {
  const listed = listOf('VkExtensionProperties', (count, first) => check(call(count, first), 'list its extensions'));
  return new Set(listed.map((extension) => extension.text('extensionName')));
}
