// A SPIR-V module on a device, and the pipelines that are built from it.

import { DeviceError } from '../../errors.ts';
import { cachedBytes, cacheKey } from '../disk-cache.ts';
import { MAGIC } from '../spirv/grammar.ts';
import { instructionsIn, stringAt } from '../spirv/words.ts';
import { check } from './api.ts';
import { VK } from './constants.ts';
import type { LogicalDevice, Owned } from './logical-device.ts';
import type { VulkanQueue } from './queue.ts';
import { cString, Struct } from './struct.ts';

/** From GroupNonUniform to GroupNonUniformQuad. */
const SUBGROUP_CAPABILITIES = { first: 61, last: 68 };
/** For each kernel. Beyond it, the one that has gone unused the longest is destroyed. */
export const MOST_PIPELINES = 32;

/** What all of a device's shaders share. */
export interface ShaderContext {
  readonly device: LogicalDevice;
  readonly queue: VulkanQueue;
  readonly pipelineLayout: bigint;
  readonly subgroupSize: number;
}

export interface Pipeline extends Owned {
  /** The queue's ticket at its last launch, or -1 once it is destroyed. */
  lastUse: number;
}

const broken = (at: number): Error => new DeviceError(`The SPIR-V is damaged at word ${at}.`);

export class Shader {
  readonly #context: ShaderContext;
  readonly #hash: string;
  readonly #module: bigint;
  /** By the kernel's name, then by its specialization constants. */
  readonly #pipelines = new Map<string, Map<string, Pipeline>>();
  #usesSubgroups = false;

  constructor(context: ShaderContext, words: Uint32Array, hash: string) {
    const { device } = context;
    const { api } = device;
    this.#context = context;
    this.#hash = hash;
    this.#readDeclarations(words);
    const info = new Struct('VkShaderModuleCreateInfo', { codeSize: words.byteLength, pCode: words });
    this.#module = device.create('load SPIR-V', api.vkCreateShaderModule, api.vkDestroyShaderModule, info).handle;
  }

  has(name: string): boolean {
    return this.#pipelines.has(name);
  }

  /** `values` go to the specialization constants `ids`, of which a generated kernel's first three are its group's size. */
  pipeline(name: string, ids: readonly number[], values: Uint32Array): Pipeline {
    const pipelines = this.#pipelines.get(name)!;
    const key = `${ids.join()} ${values.join()}`;
    let pipeline = pipelines.get(key);
    if (pipeline) return pipeline;
    if (pipelines.size >= MOST_PIPELINES) this.#evict(pipelines);
    pipeline = Object.assign(this.#build(name, ids, values), { lastUse: 0 });
    pipelines.set(key, pipeline);
    return pipeline;
  }

  /** Drivers check nothing, and may crash on a module that is cut short or on a name that it lacks. */
  #readDeclarations(words: Uint32Array): void {
    if (words[0] !== MAGIC) throw new DeviceError('The code is not SPIR-V: it starts with the wrong number.');
    const { first, last } = SUBGROUP_CAPABILITIES;
    for (const { name, operands } of instructionsIn(words, broken)) {
      if (name === 'Capability') this.#usesSubgroups ||= operands[0] >= first && operands[0] <= last;
      else if (name === 'EntryPoint') this.#pipelines.set(stringAt(operands, 2), new Map());
    }
  }

  #evict(pipelines: Map<string, Pipeline>): void {
    const [key, pipeline] = [...pipelines].reduce((a, b) => (b[1].lastUse < a[1].lastUse ? b : a));
    this.#context.queue.waitFor(pipeline.lastUse);
    this.#context.device.destroy(pipeline);
    pipeline.lastUse = -1;
    pipelines.delete(key);
  }

  /** The disk cache keeps what the driver has put in a VkPipelineCache for this one pipeline. */
  #build(name: string, ids: readonly number[], values: Uint32Array): Owned {
    const { device } = this.#context;
    const { api, handle, physical } = device;
    const info = this.#pipelineInfo(name, ids, values);
    let pipeline: Owned | undefined;
    const compile = <T>(stored: Buffer | undefined, use: (cache: bigint) => T): T => {
      const data = stored && { initialDataSize: stored.length, pInitialData: new Uint8Array(stored) };
      const cacheInfo = new Struct('VkPipelineCacheCreateInfo', data);
      const cache = device.create('make a cache', api.vkCreatePipelineCache, api.vkDestroyPipelineCache, cacheInfo);
      try {
        pipeline = device.own(`compile the kernel ${name}`, api.vkDestroyPipeline, (out) =>
          api.vkCreateComputePipelines(handle, cache.handle, 1, info, null, out),
        );
        return use(cache.handle);
      } finally {
        device.destroy(cache);
      }
    };
    const key = cacheKey(physical.identity, this.#hash, name, ids.join(), values.join());
    const stored = cachedBytes(key, 'pipeline', () => compile(undefined, (cache) => this.#contentOf(cache)));
    return pipeline ?? compile(stored, () => pipeline!);
  }

  #contentOf(cache: bigint): Buffer {
    const { api, handle } = this.#context.device;
    const size = new BigUint64Array(1);
    check(api.vkGetPipelineCacheData(handle, cache, size, null), 'measure compiled code');
    const content = Buffer.alloc(Number(size[0]));
    check(api.vkGetPipelineCacheData(handle, cache, size, content), 'hand over compiled code');
    return content.subarray(0, Number(size[0]));
  }

  #pipelineInfo(name: string, ids: readonly number[], values: Uint32Array): Struct<'VkComputePipelineCreateInfo'> {
    const { device, pipelineLayout, subgroupSize } = this.#context;
    const { subgroupControl, subgroupSizeVaries } = device.physical;
    const entries = Struct.array('VkSpecializationMapEntry', ids.length);
    for (const [at, entry] of entries.entries()) {
      entry.set('constantID', ids[at]);
      entry.set('offset', at * values.BYTES_PER_ELEMENT);
      entry.set('size', values.BYTES_PER_ELEMENT);
    }
    const [x, y, z] = values;
    const mayShuffle = this.#usesSubgroups && subgroupSize > 1 && x % subgroupSize === 0 && y * z === 1;
    const info = new Struct('VkComputePipelineCreateInfo', { layout: pipelineLayout });
    const stage = info.inner('stage', 'VkPipelineShaderStageCreateInfo', {
      stage: VK.SHADER_STAGE_COMPUTE_BIT,
      module: this.#module,
      pName: cString(name),
      pSpecializationInfo: new Struct('VkSpecializationInfo', {
        mapEntryCount: ids.length,
        pMapEntries: entries[0] ?? 0n,
        dataSize: values.byteLength,
        pData: values,
      }),
    });
    if (mayShuffle && subgroupControl.has('computeFullSubgroups'))
      stage.set('flags', VK.PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT);
    if (mayShuffle && subgroupSizeVaries)
      stage.chain(
        new Struct('VkPipelineShaderStageRequiredSubgroupSizeCreateInfo', { requiredSubgroupSize: subgroupSize }),
      );
    return info;
  }
}
