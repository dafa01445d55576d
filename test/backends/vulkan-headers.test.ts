// The bindings, against the official headers.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { PROTOTYPES } from '../../src/backends/vulkan/api.ts';
import { ERRORS, VK } from '../../src/backends/vulkan/constants.ts';
import { LAYOUTS, NEXT_OFFSET } from '../../src/backends/vulkan/layouts.ts';
import { PORTABILITY_SUBSET } from '../../src/backends/vulkan/physical-device.ts';
import { temporaryFolder } from '../support/folders.ts';

const INCLUDES = ['vulkan/vulkan_core.h', 'vulkan/vulkan_beta.h', 'stddef.h', 'stdio.h']
  .map((header) => `#include <${header}>\n`)
  .join('');

function gcc(source, ...flags) {
  return spawnSync('gcc', ['-DVK_ENABLE_BETA_EXTENSIONS', '-x', 'c', '-', ...flags], {
    input: INCLUDES + source,
    encoding: 'utf8',
    maxBuffer: 2 ** 26,
  });
}

const { status, stdout: header } = gcc('', '-E', '-P');
if (process.env.CI && status !== 0) throw new Error("CI needs gcc and Vulkan's headers.");

/** Asserts that each C expression has the value beside it. */
function assertValues(pairs) {
  const lines = pairs.map(([expression, value]) =>
    typeof value === 'string'
      ? `printf("\\"%s\\"\\n", ${expression});`
      : `printf("%lld\\n", (long long)(${expression}));`,
  );
  const program = join(temporaryFolder(), 'values');
  const built = gcc(`int main(void) {\n${lines.join('\n')}\n}`, '-o', program);
  assert.equal(built.status, 0, built.stderr);
  const printed = spawnSync(program, { encoding: 'utf8' }).stdout.trim().split('\n');
  assert.deepEqual(
    pairs,
    printed.map((line, at) => [pairs[at][0], JSON.parse(line)]),
  );
}

describe("Vulkan's headers", { skip: status !== 0 && "gcc or Vulkan's headers are not installed" }, () => {
  test('have the same constants', () => {
    assertValues([
      ...Object.entries(VK).map(([name, value]) => [`VK_${name}`, value]),
      ...Object.entries(ERRORS),
      ['VK_KHR_PORTABILITY_SUBSET_EXTENSION_NAME', PORTABILITY_SUBSET],
    ]);
  });

  test('have the same structures', () => {
    const tags = new Map(
      [...header.matchAll(/VK_STRUCTURE_TYPE_(\w+) =/g)].map(([, tag]) => [`VK${tag.replaceAll('_', '')}`, tag]),
    );
    assertValues(
      Object.entries(LAYOUTS).flatMap(([name, { size, sType, fields }]) => {
        const tag = tags.get(name.toUpperCase());
        assert.equal(sType !== undefined, tag !== undefined, `whether ${name} has an sType`);
        return [
          [`sizeof(${name})`, size],
          ...(tag
            ? [
                [`VK_STRUCTURE_TYPE_${tag}`, sType],
                [`offsetof(${name}, pNext)`, NEXT_OFFSET],
              ]
            : []),
          ...Object.entries(fields).flatMap(([field, [offset, bytes]]) => [
            [`offsetof(${name}, ${field})`, offset],
            [`sizeof(((${name} *)0)->${field})`, bytes],
          ]),
        ];
      }),
    );
  });

  test('have the same functions', () => {
    const POINTER_CLASS = 5;
    const bytes = { int: 4, uint32_t: 4, uint64_t: 8, 'void *': 8 };
    assertValues(
      Object.entries(PROTOTYPES).flatMap(([name, bound]) => {
        const [, result, parameters] = new RegExp(`^ *(\\w+) ${name}\\(([^)]*)\\);`, 'm').exec(header);
        const declared = [result, ...parameters.split(',').map((parameter) => parameter.trim().replace(/\w+$/, ''))];
        assert.equal(bound.length, declared.length, `the parameters of ${name}`);
        assert.equal(bound[0] === 'void', result === 'void', `the result of ${name}`);
        return declared.flatMap((type, at) =>
          type === 'void'
            ? []
            : [
                [`/* ${name} */ sizeof(${type})`, bytes[bound[at]]],
                [
                  `/* ${name} */ __builtin_classify_type((${type})0) == ${POINTER_CLASS}`,
                  Number(bound[at] === 'void *'),
                ],
              ],
        );
      }),
    );
  });
});
