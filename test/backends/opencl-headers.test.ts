// Holds the bindings to Khronos's headers. The API passes no structures, so that leaves constants and prototypes.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { HOOKS, PROTOTYPES } from '../../src/backends/opencl/api.ts';
import * as constants from '../../src/backends/opencl/constants.ts';

// C++, because only templates can take a function's type apart.
const PRELUDE = `
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>
template <class Real, class Bound> constexpr bool fits = __is_same(const Real, const Bound);
template <class Real, class Bound> constexpr bool fits<Real *, Bound *> = __is_void(Bound) || fits<Real, Bound>;
template <class R, class... P, class S, class... Q> constexpr bool matches(R (*)(P...), S (*)(Q...)) {
  return fits<R, S> && (fits<P, Q> && ...);
}
`;

function compile(...conditions) {
  const input = PRELUDE + conditions.map((condition) => `static_assert(${condition});`).join('\n');
  return spawnSync('clang', ['-x', 'c++', '-std=c++17', '-fsyntax-only', '-'], { input, encoding: 'utf8' });
}

const prototype = (name, result, parameters) =>
  `matches(${name}, (${result} (*)(${parameters.replaceAll('_Out_', '')}))nullptr)`;

const skip = !process.env.CI && compile().status !== 0 && "needs clang and OpenCL's headers";

test('constants and prototypes are those of the headers', { skip }, () => {
  const { ERRORS, ...others } = constants;
  const { status, stderr } = compile(
    ...Object.entries({ ...ERRORS, ...others }).map(([name, value]) => `${name} == ${value}`),
    ...Object.entries(PROTOTYPES).map(([name, [result, parameters]]) => prototype(name, result, parameters)),
    ...HOOKS.map((name) => prototype(name, 'int32_t', 'void *')),
  );
  assert.equal(status, 0, stderr);
});

test('the comparison notices a wrong width', { skip }, () => {
  for (const parameters of ['size_t, void *, uint32_t *', 'uint32_t, void *, size_t *', 'uint32_t, void *'])
    assert.notEqual(compile(prototype('clGetPlatformIDs', 'int32_t', parameters)).status, 0);
});
