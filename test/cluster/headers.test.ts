// Holds the bindings to each family's own header. Open MPI's handles are addresses, which only a running program can compare.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { CONSTANTS, parametersOf, PROTOTYPES } from '../../src/cluster/abi.ts';
import { temporaryFolder } from '../support/folders.ts';
import { FAMILIES } from './support.ts';

const PRELUDE = `
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <dlfcn.h>
#include <mpi.h>
#include <stddef.h>
#include <stdio.h>
template <class Real, class Bound> constexpr bool fits = __is_same(const Real, const Bound);
template <class Real, class Bound> constexpr bool fits<Real *, Bound *> = __is_void(Bound) || fits<Real, Bound>;
template <class... P, class... Q> constexpr bool matches(int (*)(P...), int (*)(Q...)) { return (fits<P, Q> && ...); }
#define CHECK(...) if (!(__VA_ARGS__)) puts(#__VA_ARGS__);
`;

const WRONG = ['matches(MPI_Comm_rank, (int (*)(long, int *))0)', 'MPI_SUM == MPI_MAX'];

function conditions(abi) {
  return [
    ...Object.entries(CONSTANTS).map(([name, { [abi.column]: value }]) => {
      const expected = typeof value === 'string' ? `dlsym(RTLD_DEFAULT, "${value}")` : value;
      return `(long)(${name}) == (long)(${expected})`;
    }),
    ...Object.keys(PROTOTYPES).map((name) => `matches(${name}, (int (*)(${parametersOf(name, abi)}))0)`),
    `dlsym(RTLD_DEFAULT, "${abi.mark}")`,
    'sizeof(MPI_Request) <= 8',
    `sizeof(MPI_Status) == 4 * ${abi.status.words}`,
    `offsetof(MPI_Status, MPI_SOURCE) == 4 * ${abi.status.source}`,
    `offsetof(MPI_Status, MPI_TAG) == 4 * ${abi.status.tag}`,
  ];
}

function compile(suffix, input, ...flags) {
  const env = { ...process.env, OMPI_CC: 'clang', MPICH_CC: 'clang' };
  return spawnSync(`mpicc.${suffix}`, ['-xc++', '-std=c++17', '-', ...flags], { input, env, encoding: 'utf8' });
}

for (const { abi, name, suffix } of FAMILIES) {
  const skip =
    !process.env.CI && compile(suffix, PRELUDE, '-E', '-o', '/dev/null').status !== 0 && 'needs clang and mpi.h';

  test(`constants, layouts and prototypes are those of the header [${name}]`, { skip }, () => {
    const program = join(temporaryFolder(), 'check');
    const checks = [...conditions(abi), ...WRONG].map((condition) => `CHECK(${condition})`);
    const input = `${PRELUDE}\nint main() {\nint flag;\nMPI_Initialized(&flag);\n${checks.join('\n')}\n}`;
    const built = compile(suffix, input, '-o', program);
    assert.equal(built.status, 0, built.stderr);
    assert.deepEqual(spawnSync(program, { encoding: 'utf8' }).stdout.trim().split('\n'), WRONG);
  });
}
