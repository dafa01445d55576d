import assert from 'node:assert/strict';
import { test } from 'node:test';
import { MPICH, OPEN_MPI } from '../../src/cluster/abi.ts';
import { findLauncher } from '../../src/cluster/launcher.ts';
import { loadLibrary } from '../../src/cluster/library.ts';
import { devices } from '../../src/index.ts';
import { withEnvironment } from '../support/environment.ts';
import { bundle, FAMILIES, launch } from './support.ts';

const start = bundle('start');
const [openMpi, mpich] = FAMILIES;

test('the environment tells the launcher, its ranks and the libraries to try', () => {
  const batch = { SLURM_JOB_ID: '5', SLURM_NTASKS: '8', SLURM_PROCID: '0' };
  const step = { ...batch, SLURM_STEP_NUM_TASKS: '2' };
  for (const [environment, ranks, abis] of [
    [{}],
    [batch],
    [{ ...batch, SLURM_STEP_NUM_TASKS: '1', PMIX_RANK: '0' }],
    [{ ...step, OMPI_COMM_WORLD_SIZE: '8', PMIX_RANK: '3' }, 8, [OPEN_MPI]],
    [{ ...step, MPI_LOCALNRANKS: '4', PMI_SIZE: '8', PMI_RANK: '3' }, 8, [MPICH]],
    [{ MV2_COMM_WORLD_SIZE: '3' }, 3, [MPICH]],
    [{ ...step, PMIX_RANK: '0' }, 2, [OPEN_MPI, MPICH]],
    [{ ...step, PMI_RANK: '0' }, 2, [MPICH, OPEN_MPI]],
    [step, 2, [MPICH, OPEN_MPI]],
    [{ PALS_RANKID: '5' }, 6, [MPICH, OPEN_MPI]],
  ]) {
    const found = findLauncher(environment);
    assert.deepEqual([found?.ranks, found?.abis], [ranks, abis], JSON.stringify(environment));
  }
});

const launcherOf = (abi) => ({ name: 'A launcher', ranks: 2, abis: [abi] });
const loadNamed = (path, abi) => withEnvironment({ DERECHO_MPI_LIBRARY: path }, () => loadLibrary(launcherOf(abi)));

test('a launcher without a library is an error that says what was tried', () => {
  const absent = launcherOf({ ...MPICH, files: ['libabsent.so'] });
  assert.throws(
    () => loadLibrary(absent),
    /no MPI library for it was found.\n +libabsent.so: .*\n.*DERECHO_MPI_LIBRARY/,
  );
  assert.throws(() => loadNamed('/no/such/libmpi.so', MPICH), /ClusterError: .* cannot be used.\n +\/no\/such/);
});

test('a library of another family, or of none, is refused', { skip: openMpi.skip }, () => {
  assert.throws(() => loadNamed(OPEN_MPI.files[0], MPICH), /It has the interface of Open MPI/);
  assert.throws(() => loadNamed('libm.so.6', MPICH), /neither Open MPI's interface nor MPICH's/);
});

test('a library that sees a world of one under a launcher is an error', { skip: mpich.skip }, async () => {
  const { stdout } = await launch(undefined, 1, [start], { SLURM_STEP_NUM_TASKS: '4' });
  assert.match(stdout, /^ClusterError: Slurm's srun started 4 ranks, but \S+ sees 1/);
});

test("a program that closes the launcher's connection is named as the cause", async () => {
  const { stdout } = await launch(undefined, 1, [start], { MPI_LOCALNRANKS: '2', PMI_FD: '99' });
  assert.match(stdout, /^ClusterError: .* a program in between has closed it/);
});

// Beside a GPU, ranks rightly leave PoCL's devices alone.
const openClTypes = new Set(devices().flatMap(({ backend, type }) => (backend === 'opencl' ? [type] : [])));
const lacksPocl = openClTypes.has('gpu') || (!process.env.CI && !openClTypes.has('cpu'));

test(
  "ranks take turns among a host's devices, and their workers and children are not ranks",
  { skip: openMpi.skip || (lacksPocl && 'needs PoCL, and no GPU') },
  async () => {
    const settings = { DERECHO_DEVICE: 'opencl', POCL_DEVICES: 'pthread pthread' };
    const { status, stdout, stderr } = await launch(openMpi, 3, [start, 'with others'], settings);
    assert.equal(status, 0, stderr);
    const placed = [...stdout.matchAll(/rank (\d) of 3 has (\S+), and its first array is on \2/g)];
    const ids = placed.toSorted((a, b) => a[1] - b[1]).map((match) => match[2]);
    assert.deepEqual(ids, ['opencl:0', 'opencl:1', 'opencl:0']);
    assert.match(stdout, /ClusterError: Only a rank can use MPI, and this is a child of one/);
    assert.match(stdout, /ClusterError: Only a rank's main thread can use MPI/);
  },
);
