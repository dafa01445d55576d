// What only the vulkan driver does. vulkan-validation.test.ts runs this file again under the validation layers.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import fc from 'fast-check';
import { ERRORS, VK } from '../../src/backends/vulkan/constants.ts';
import { describeDevice } from '../../src/backends/vulkan/description.ts';
import { discoverVulkan } from '../../src/backends/vulkan/discover.ts';
import { VulkanDriver } from '../../src/backends/vulkan/driver.ts';
import { createInstance } from '../../src/backends/vulkan/instance.ts';
import { NEXT_OFFSET } from '../../src/backends/vulkan/layouts.ts';
import { arrayTypes, hostTypes } from '../../src/backends/vulkan/memory-types.ts';
import { PhysicalDevice } from '../../src/backends/vulkan/physical-device.ts';
import { MOST_BATCHES } from '../../src/backends/vulkan/queue.ts';
import { MOST_PIPELINES } from '../../src/backends/vulkan/shader.ts';
import { temporaryFolder } from '../support/folders.ts';
import { BACKENDS, firstDevice, layout, marker, obstacle, readWords, zeroedWords } from './fixtures/kernels.ts';
import { devicesWith, openChanged } from './fixtures/vulkan.ts';

process.env.DERECHO_CACHE_DIR = temporaryFolder();

const MEBIBYTE = 2 ** 20;
const { code } = BACKENDS.vulkan;
const discovery = discoverVulkan();

/** Launches `measure`, and returns the length that its shared array of words was given. */
function measurer(driver, sharedBytes = 0) {
  const out = driver.allocate(8);
  const sizedAtLaunch = [{ slot: 1, elementBytes: 4 }];
  const entry = driver.load(code).entry({ ...layout('measure', 'array', 'scalar'), sharedBytes, sizedAtLaunch });
  entry.setAddress(0, { address: out });
  return (length, threads = 1) => {
    new Uint32Array(entry.parameters)[2] = length;
    entry.shape[3] = threads;
    entry.launch();
    const [declared, size] = readWords(driver, out, 2);
    assert.equal(size, threads);
    return declared;
  };
}

test('arrays get the large local heap, and the host only coherent memory', () => {
  const [LOCAL, VISIBLE, COHERENT, CACHED, VENDOR] = [1, 2, 4, 8, 64];
  const types = [
    [LOCAL | VISIBLE | COHERENT, 256],
    [LOCAL | VENDOR, 8192],
    [LOCAL | VISIBLE | COHERENT | CACHED, 8192],
    [LOCAL, 8192],
    [VISIBLE | CACHED, 16_384],
    [VISIBLE | COHERENT, 16_384],
  ].map(([flags, heapBytes], index) => ({ index, flags, heapBytes }));
  const orders = [arrayTypes(types, false), arrayTypes(types, true), hostTypes(types)];
  assert.deepEqual(
    orders.map((order) => order.map(({ index }) => index).join()),
    ['3,2,0', '2,3,0', '2,0,5'],
  );
});

describe('vulkan', { skip: obstacle('vulkan', discovery) }, () => {
  test('a device that lacks what Derecho needs is not listed, and the message says why', () => {
    const old = (original, handle, out) => {
      original(handle, out);
      out.set('apiVersion', (1 << 22) | (1 << 12) | 99);
    };
    const narrow = (original, handle, out) => {
      original(handle, out);
      out.set('features.shaderInt64', 0);
    };
    assert.throws(() => devicesWith({ vkGetPhysicalDeviceProperties: old }), /needs Vulkan 1.2 .* has Vulkan 1\.1\./);
    assert.throws(() => devicesWith({ vkGetPhysicalDeviceFeatures2: narrow }), /lacks shaderInt64\./);
  });

  test('a device that does not tell its range of sub-group sizes has no shuffles', () => {
    const none = (original, handle, layer, count) => ((count[0] = 0), VK.SUCCESS);
    const [{ limits, features }] = devicesWith({ vkEnumerateDeviceExtensionProperties: none });
    assert.deepEqual([limits.subgroupSize, features.floatAtomics], [1, false]);
  });

  test('where the size of sub-groups varies, a kernel that may shuffle asks for one', () => {
    const { api, physicalDevices } = createInstance();
    const stages = [];
    const vkCreateComputePipelines = (device, cache, count, info, ...rest) => {
      const stage = info.inner('stage', 'VkPipelineShaderStageCreateInfo');
      stages.push([stage.has('flags'), stage.getBigUint64(NEXT_OFFSET) !== 0n]);
      return api.vkCreateComputePipelines(device, cache, count, info, ...rest);
    };
    const physical = new PhysicalDevice({ ...api, vkCreateComputePipelines }, physicalDevices[0]);
    physical.subgroupSizes.set('minSubgroupSize', 2);
    physical.subgroupSizes.set('maxComputeWorkgroupSubgroups', 4);
    const description = describeDevice(physical);
    const { subgroupSize, groupSize } = description.limits;
    assert.equal(groupSize, 4 * subgroupSize);

    const driver = new VulkanDriver(physical, description);
    const count = zeroedWords(driver, 1);
    const capabilityGroupNonUniform = [(2 << 16) | 17, 61];
    const shuffling = Uint32Array.of(...code.subarray(0, 5), ...capabilityGroupNonUniform, ...code.subarray(5));
    marker(driver, shuffling, count, 1, [1, 1, 1, groupSize]).launch();
    marker(driver, shuffling, count, 1, [1, 1, 1, subgroupSize, 4]).launch();
    marker(driver, code, count, 1, [1, 1, 1, groupSize]).launch();
    assert.equal(readWords(driver, count, 1)[0], 3 * groupSize);
    assert.deepEqual(stages, [
      [true, true],
      [false, false],
      [false, false],
    ]);
  });

  for (const unifiedMemory of [true, false]) {
    test(`copies and clears any bytes, in ${unifiedMemory ? 'unified' : 'separate'} memory`, () => {
      const { driver } = openChanged({ unifiedMemory });
      const counter = marker(driver, code, zeroedWords(driver, 1), 1, [1]);
      const address = driver.allocate(64);
      const step = fc.tuple(fc.constantFrom('upload', 'clear', 'launch'), fc.nat(64), fc.uint8Array({ maxLength: 20 }));
      const property = fc.property(fc.array(step), (steps) => {
        const [expected, found] = [new Uint8Array(64).fill(255), new Uint8Array(64)];
        driver.upload(address, expected);
        for (const [action, offset, data] of steps) {
          const bytes = data.subarray(0, 64 - offset);
          if (action === 'launch') counter.launch();
          else if (action === 'upload') driver.upload(address + offset, bytes);
          else driver.clear(address + offset, bytes.length);
          if (action !== 'launch') expected.set(action === 'upload' ? bytes : new Uint8Array(bytes.length), offset);
        }
        driver.download(found, address);
        assert.deepEqual(found, expected);
      });
      fc.assert(property, { seed: 1, numRuns: 100 });

      // More than the staging memory holds, at an odd place.
      const long = Buffer.from(Uint32Array.from({ length: 5 * MEBIBYTE }, (_, at) => at).buffer).subarray(1);
      const back = Buffer.alloc(long.length);
      const target = driver.allocate(long.length + 3) + 3;
      counter.launch();
      driver.upload(target, long);
      driver.download(back, target);
      assert.ok(back.equals(long));
    });
  }

  test('real addresses may pass 2^53', () => {
    const { driver } = openChanged({ replacements: { vkGetBufferDeviceAddress: () => 0xffff_8000_ffff_fff0n } });
    const entry = driver.load(code).entry(layout('mark', 'array', 'array'));
    const address = driver.allocate(256);
    entry.setAddress(0, { address: address + 0x11 });
    entry.setAddress(1, { address: 0 });
    assert.ok(Number.isSafeInteger(address));
    assert.deepEqual([...new BigUint64Array(entry.parameters)], [0xffff_8001_0000_0001n, 0n]);
  });

  test('small blocks share allocations without overlapping, and give them back', () => {
    const { driver, calls } = openChanged({ counted: ['vkAllocateMemory', 'vkFreeMemory'] });
    const blocks = [];
    for (const [at, bytes] of fc.sample(fc.nat(20_000), { seed: 1, numRuns: 9000 }).entries()) {
      if (at % 3 === 2) driver.free(blocks.splice(bytes % blocks.length, 1)[0].address);
      else blocks.push({ address: driver.allocate(bytes), bytes });
    }
    const sorted = blocks.toSorted((a, b) => a.address - b.address);
    assert.ok(
      sorted.every(({ address, bytes }, at) => address + Math.max(bytes, 16) <= (sorted[at + 1]?.address ?? Infinity)),
    );
    assert.ok(calls.vkAllocateMemory <= 6, `${calls.vkAllocateMemory} allocations`);
    for (const { address } of blocks) driver.free(address);
    assert.equal(calls.vkFreeMemory, calls.vkAllocateMemory);
  });

  test('memory runs out at the limits, or when the driver says so', () => {
    const { driver } = openChanged({ limits: { arrayBytes: 8 * MEBIBYTE, memory: 12 * MEBIBYTE } });
    const exhausted = (message) => ({ name: 'OutOfMemoryError', message });
    assert.throws(
      () => driver.allocate(8 * MEBIBYTE + 1),
      exhausted(/8388609 bytes. One array can have at most 8388608/),
    );
    const first = driver.allocate(8 * MEBIBYTE);
    assert.throws(() => driver.allocate(5 * MEBIBYTE), exhausted(/4194304 of its 12582912 bytes are free/));
    driver.free(first);
    driver.allocate(5 * MEBIBYTE);

    const vkAllocateMemory = (original, device, info, ...rest) =>
      info.get('allocationSize') > MEBIBYTE ? ERRORS.VK_ERROR_OUT_OF_DEVICE_MEMORY : original(device, info, ...rest);
    const crowded = openChanged({ replacements: { vkAllocateMemory } }).driver;
    assert.throws(() => crowded.allocate(2 * MEBIBYTE), exhausted(/VK_ERROR_OUT_OF_DEVICE_MEMORY/));
    crowded.free(crowded.allocate(1000));
  });

  test('a launch beyond a limit is an error', () => {
    const { driver } = openChanged({ limits: { groupCounts: [8, 4, 2], groupSize: 128 } });
    const counts = zeroedWords(driver, 64);
    for (const [shape, message] of [
      [[9], /mark with 9×1×1 groups of 1×1×1 threads: a launch has at most 8×4×2 groups/],
      [[1, 5], /at most 8×4×2 groups/],
      [[1, 1, 3], /at most 8×4×2 groups/],
      [[1, 1, 1, 13, 10], /at most 128 threads/],
    ])
      assert.throws(() => marker(driver, code, counts, 1, shape).launch(), { name: 'DeviceError', message });
    marker(driver, code, counts, 1, [8, 4, 2, 7, 5, 3]).launch();
    assert.deepEqual(readWords(driver, counts, 64), new Uint32Array(64).fill(105));
  });

  test('each launch sees its own parameters when they are too many to push', () => {
    const driver = firstDevice(discovery).open();
    const counts = zeroedWords(driver, 100);
    const entry = driver.load(code).entry(layout('far', ...Array(19).fill('scalar'), 'array'));
    for (let at = 0; at < 100; at++) {
      new Uint32Array(entry.parameters)[2 * 18] = at;
      entry.setAddress(19, { address: counts + 4 * at });
      entry.launch();
    }
    assert.deepEqual([...readWords(driver, counts, 100)], [...Array(100).keys()]);
  });

  test('shared arrays of many lengths share few pipelines, within the limit', () => {
    const { driver, calls } = openChanged({ limits: { sharedMemory: 4016 }, counted: ['vkCreateComputePipelines'] });
    const measure = measurer(driver, 16);
    for (let length = 0; length <= 1000; length += 8) {
      const declared = measure(length);
      assert.ok(declared >= Math.max(length, 1) && declared <= 1000, `${declared} for ${length}`);
    }
    assert.ok(calls.vkCreateComputePipelines <= 10);
    assert.throws(() => measure(1001), { name: 'DeviceError', message: /needs 4020 bytes .* has 4016/ });
  });

  test('a kernel keeps only so many pipelines, and makes one again if it is needed', () => {
    const { driver, calls } = openChanged({ counted: ['vkCreateComputePipelines', 'vkDestroyPipeline'] });
    const [steady, varying] = [measurer(driver), measurer(driver)];
    steady(1, 1);
    for (let threads = 2; threads <= MOST_PIPELINES + 2; threads++) varying(1, threads);
    steady(1, 1);
    assert.deepEqual(calls, { vkCreateComputePipelines: MOST_PIPELINES + 3, vkDestroyPipeline: 3 });
  });

  test('a pipeline is built from what an earlier driver left on disk', () => {
    process.env.DERECHO_CACHE_DIR = temporaryFolder();
    const given = [];
    const vkCreatePipelineCache = (original, device, info, ...rest) => {
      given.push(info.get('initialDataSize') > 0);
      return original(device, info, ...rest);
    };
    for (const threads of [1, 1, 2])
      measurer(openChanged({ replacements: { vkCreatePipelineCache } }).driver)(1, threads);
    assert.deepEqual(given, [false, true, false]);
  });

  test('launches start without a wait, in batches whose memory is reused', async (context) => {
    context.mock.method(performance, 'now', () => 0);
    const { driver, calls } = openChanged({ type: 'cpu', counted: ['vkQueueSubmit', 'vkAllocateCommandBuffers'] });
    const mailbox = driver.mailbox(4);
    const entry = marker(driver, code, mailbox.address, 1, [1]);
    entry.launch();
    entry.launch();
    assert.equal(calls.vkQueueSubmit, 2);
    for (let launch = 2; launch < 10_001; launch++) entry.launch();
    const inLoop = calls.vkQueueSubmit;
    await Promise.resolve();
    assert.equal(calls.vkQueueSubmit, inLoop + 1);
    driver.wait();
    assert.equal(calls.vkQueueSubmit, inLoop + 1);
    assert.ok(inLoop > MOST_BATCHES && inLoop < 200, `${inLoop} submissions`);
    assert.ok(calls.vkAllocateCommandBuffers <= MOST_BATCHES);
    assert.equal(new Uint32Array(mailbox.bytes)[0], 10_001);
  });

  test('a lost device is a DeviceError from then on', async () => {
    const { driver } = openChanged({ replacements: { vkQueueSubmit: () => ERRORS.VK_ERROR_DEVICE_LOST } });
    const lost = { name: 'DeviceError', message: /submit work: VK_ERROR_DEVICE_LOST/ };
    const address = driver.allocate(4);
    const entry = marker(driver, code, address, 1, [1]);
    assert.throws(() => entry.launch(), lost);
    assert.throws(() => driver.wait(), lost);
    assert.throws(() => driver.upload(address, new Uint8Array(4)), lost);
    assert.throws(() => readWords(driver, address, 1), lost);
    await assert.rejects(driver.waitAsync(), lost);
  });
});
