// Where 64-bit systems keep the fields that Derecho uses of Vulkan's structures. A test compares this with vulkan_core.h.

export interface Layout {
  readonly size: number;
  /** A structure that has one starts with it, and has `pNext` at NEXT_OFFSET. */
  readonly sType?: number;
  readonly fields: Readonly<Record<string, readonly [offset: number, bytes: number]>>;
}

export const NEXT_OFFSET = 8;

export const LAYOUTS = {
  VkApplicationInfo: { size: 48, sType: 0, fields: { apiVersion: [44, 4] } },
  VkInstanceCreateInfo: {
    size: 64,
    sType: 1,
    fields: {
      flags: [16, 4],
      pApplicationInfo: [24, 8],
      enabledExtensionCount: [48, 4],
      ppEnabledExtensionNames: [56, 8],
    },
  },
  VkExtensionProperties: { size: 260, fields: { extensionName: [0, 256] } },
  VkPhysicalDeviceProperties2: { size: 840, sType: 1000059001, fields: { properties: [16, 824] } },
  VkPhysicalDeviceProperties: {
    size: 824,
    fields: {
      apiVersion: [0, 4],
      driverVersion: [4, 4],
      vendorID: [8, 4],
      deviceID: [12, 4],
      deviceType: [16, 4],
      deviceName: [20, 256],
      pipelineCacheUUID: [276, 16],
      limits: [296, 504],
    },
  },
  VkPhysicalDeviceLimits: {
    size: 504,
    fields: {
      maxStorageBufferRange: [28, 4],
      maxPushConstantsSize: [32, 4],
      maxPerStageDescriptorStorageBuffers: [76, 4],
      maxComputeSharedMemorySize: [216, 4],
      maxComputeWorkGroupCount: [220, 12],
      maxComputeWorkGroupInvocations: [232, 4],
      maxComputeWorkGroupSize: [236, 12],
      minStorageBufferOffsetAlignment: [328, 8],
      timestampPeriod: [424, 4],
    },
  },
  VkPhysicalDeviceVulkan11Properties: {
    size: 112,
    sType: 50,
    fields: {
      subgroupSize: [64, 4],
      subgroupSupportedStages: [68, 4],
      subgroupSupportedOperations: [72, 4],
      maxMemoryAllocationSize: [104, 8],
    },
  },
  VkPhysicalDeviceVulkan12Properties: {
    size: 736,
    sType: 52,
    fields: {
      driverID: [16, 4],
      driverInfo: [276, 256],
      denormBehaviorIndependence: [536, 4],
      roundingModeIndependence: [540, 4],
      shaderSignedZeroInfNanPreserveFloat32: [548, 4],
      shaderSignedZeroInfNanPreserveFloat64: [552, 4],
      shaderDenormPreserveFloat32: [560, 4],
      shaderDenormPreserveFloat64: [564, 4],
      shaderRoundingModeRTEFloat32: [584, 4],
      shaderRoundingModeRTEFloat64: [588, 4],
    },
  },
  VkPhysicalDeviceSubgroupSizeControlProperties: {
    size: 32,
    sType: 1000225000,
    fields: {
      minSubgroupSize: [16, 4],
      maxSubgroupSize: [20, 4],
      maxComputeWorkgroupSubgroups: [24, 4],
      requiredSubgroupSizeStages: [28, 4],
    },
  },
  VkPhysicalDeviceMaintenance4Properties: { size: 24, sType: 1000413001, fields: { maxBufferSize: [16, 8] } },
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV: { size: 24, sType: 1000154001, fields: { shaderSMCount: [16, 4] } },
  VkPhysicalDeviceShaderCorePropertiesAMD: {
    size: 72,
    sType: 1000185000,
    fields: { shaderEngineCount: [16, 4], shaderArraysPerEngineCount: [20, 4], computeUnitsPerShaderArray: [24, 4] },
  },
  VkPhysicalDeviceFeatures2: {
    size: 240,
    sType: 1000059000,
    fields: { 'features.shaderFloat64': [172, 4], 'features.shaderInt64': [176, 4], 'features.shaderInt16': [180, 4] },
  },
  VkPhysicalDeviceVulkan11Features: {
    size: 64,
    sType: 49,
    fields: {
      storageBuffer16BitAccess: [16, 4],
      uniformAndStorageBuffer16BitAccess: [20, 4],
      storagePushConstant16: [24, 4],
    },
  },
  VkPhysicalDeviceVulkan12Features: {
    size: 208,
    sType: 51,
    fields: {
      storageBuffer8BitAccess: [24, 4],
      uniformAndStorageBuffer8BitAccess: [28, 4],
      storagePushConstant8: [32, 4],
      shaderBufferInt64Atomics: [36, 4],
      shaderSharedInt64Atomics: [40, 4],
      shaderFloat16: [44, 4],
      shaderInt8: [48, 4],
      scalarBlockLayout: [140, 4],
      shaderSubgroupExtendedTypes: [152, 4],
      timelineSemaphore: [164, 4],
      bufferDeviceAddress: [168, 4],
    },
  },
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT: {
    size: 64,
    sType: 1000260000,
    fields: {
      shaderBufferFloat32AtomicAdd: [20, 4],
      shaderBufferFloat64AtomicAdd: [28, 4],
      shaderSharedFloat32AtomicAdd: [36, 4],
      shaderSharedFloat64AtomicAdd: [44, 4],
    },
  },
  VkPhysicalDeviceSubgroupSizeControlFeatures: {
    size: 24,
    sType: 1000225002,
    fields: { subgroupSizeControl: [16, 4], computeFullSubgroups: [20, 4] },
  },
  VkPhysicalDeviceMemoryProperties: {
    size: 520,
    fields: { memoryTypeCount: [0, 4], memoryTypes: [4, 256], memoryHeaps: [264, 256] },
  },
  VkMemoryType: { size: 8, fields: { propertyFlags: [0, 4], heapIndex: [4, 4] } },
  VkMemoryHeap: { size: 16, fields: { size: [0, 8] } },
  VkQueueFamilyProperties: { size: 24, fields: { queueFlags: [0, 4], timestampValidBits: [8, 4] } },
  VkDeviceQueueCreateInfo: {
    size: 40,
    sType: 2,
    fields: { queueFamilyIndex: [20, 4], queueCount: [24, 4], pQueuePriorities: [32, 8] },
  },
  VkDeviceCreateInfo: {
    size: 72,
    sType: 3,
    fields: {
      queueCreateInfoCount: [20, 4],
      pQueueCreateInfos: [24, 8],
      enabledExtensionCount: [48, 4],
      ppEnabledExtensionNames: [56, 8],
    },
  },
  VkBufferCreateInfo: { size: 56, sType: 12, fields: { size: [24, 8], usage: [32, 4] } },
  VkMemoryRequirements: { size: 24, fields: { size: [0, 8], memoryTypeBits: [16, 4] } },
  VkMemoryAllocateInfo: { size: 32, sType: 5, fields: { allocationSize: [16, 8], memoryTypeIndex: [24, 4] } },
  VkMemoryAllocateFlagsInfo: { size: 24, sType: 1000060000, fields: { flags: [16, 4] } },
  VkBufferDeviceAddressInfo: { size: 24, sType: 1000244001, fields: { buffer: [16, 8] } },
  VkBufferCopy: { size: 24, fields: { srcOffset: [0, 8], dstOffset: [8, 8], size: [16, 8] } },
  VkCommandPoolCreateInfo: { size: 24, sType: 39, fields: { flags: [16, 4], queueFamilyIndex: [20, 4] } },
  VkCommandBufferAllocateInfo: { size: 32, sType: 40, fields: { commandPool: [16, 8], commandBufferCount: [28, 4] } },
  VkCommandBufferBeginInfo: { size: 32, sType: 42, fields: { flags: [16, 4] } },
  VkMemoryBarrier: { size: 24, sType: 46, fields: { srcAccessMask: [16, 4], dstAccessMask: [20, 4] } },
  VkQueryPoolCreateInfo: { size: 32, sType: 11, fields: { queryType: [20, 4], queryCount: [24, 4] } },
  VkSemaphoreCreateInfo: { size: 24, sType: 9, fields: {} },
  VkSemaphoreTypeCreateInfo: { size: 32, sType: 1000207002, fields: { semaphoreType: [16, 4] } },
  VkSemaphoreWaitInfo: {
    size: 40,
    sType: 1000207004,
    fields: { semaphoreCount: [20, 4], pSemaphores: [24, 8], pValues: [32, 8] },
  },
  VkSubmitInfo: {
    size: 72,
    sType: 4,
    fields: {
      commandBufferCount: [40, 4],
      pCommandBuffers: [48, 8],
      signalSemaphoreCount: [56, 4],
      pSignalSemaphores: [64, 8],
    },
  },
  VkTimelineSemaphoreSubmitInfo: {
    size: 48,
    sType: 1000207003,
    fields: { signalSemaphoreValueCount: [32, 4], pSignalSemaphoreValues: [40, 8] },
  },
  VkShaderModuleCreateInfo: { size: 40, sType: 16, fields: { codeSize: [24, 8], pCode: [32, 8] } },
  VkDescriptorSetLayoutBinding: {
    size: 24,
    fields: { binding: [0, 4], descriptorType: [4, 4], descriptorCount: [8, 4], stageFlags: [12, 4] },
  },
  VkDescriptorSetLayoutCreateInfo: { size: 32, sType: 32, fields: { bindingCount: [20, 4], pBindings: [24, 8] } },
  VkDescriptorPoolSize: { size: 8, fields: { type: [0, 4], descriptorCount: [4, 4] } },
  VkDescriptorPoolCreateInfo: {
    size: 40,
    sType: 33,
    fields: { maxSets: [20, 4], poolSizeCount: [24, 4], pPoolSizes: [32, 8] },
  },
  VkDescriptorSetAllocateInfo: {
    size: 40,
    sType: 34,
    fields: { descriptorPool: [16, 8], descriptorSetCount: [24, 4], pSetLayouts: [32, 8] },
  },
  VkDescriptorBufferInfo: { size: 24, fields: { buffer: [0, 8], offset: [8, 8], range: [16, 8] } },
  VkWriteDescriptorSet: {
    size: 64,
    sType: 35,
    fields: {
      dstSet: [16, 8],
      dstBinding: [24, 4],
      descriptorCount: [32, 4],
      descriptorType: [36, 4],
      pBufferInfo: [48, 8],
    },
  },
  VkPushConstantRange: { size: 12, fields: { stageFlags: [0, 4], size: [8, 4] } },
  VkPipelineLayoutCreateInfo: {
    size: 48,
    sType: 30,
    fields: {
      setLayoutCount: [20, 4],
      pSetLayouts: [24, 8],
      pushConstantRangeCount: [32, 4],
      pPushConstantRanges: [40, 8],
    },
  },
  VkPipelineCacheCreateInfo: { size: 40, sType: 17, fields: { initialDataSize: [24, 8], pInitialData: [32, 8] } },
  VkSpecializationMapEntry: { size: 16, fields: { constantID: [0, 4], offset: [4, 4], size: [8, 8] } },
  VkSpecializationInfo: {
    size: 32,
    fields: { mapEntryCount: [0, 4], pMapEntries: [8, 8], dataSize: [16, 8], pData: [24, 8] },
  },
  VkPipelineShaderStageRequiredSubgroupSizeCreateInfo: {
    size: 24,
    sType: 1000225001,
    fields: { requiredSubgroupSize: [16, 4] },
  },
  VkPipelineShaderStageCreateInfo: {
    size: 48,
    sType: 18,
    fields: { flags: [16, 4], stage: [20, 4], module: [24, 8], pName: [32, 8], pSpecializationInfo: [40, 8] },
  },
  VkComputePipelineCreateInfo: { size: 96, sType: 29, fields: { stage: [24, 48], layout: [72, 8] } },
} as const satisfies Record<string, Layout>;
