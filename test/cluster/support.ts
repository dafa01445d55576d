// Starts programs as ranks on this machine. They are bundled first, since each rank would take seconds to load the sources.
import '../support/setup.ts';
import { execFile, spawnSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { MPICH, OPEN_MPI } from '../../src/cluster/abi.ts';
import { CHECKOUT, temporaryFolder } from '../support/folders.ts';

/** The programs have Debian's names, by which both families can be installed at once. */
export const FAMILIES = [
  { abi: OPEN_MPI, suffix: 'openmpi', flags: ['--allow-run-as-root', '--oversubscribe', '--bind-to', 'none'] },
  { abi: MPICH, suffix: 'mpich', flags: [] },
].map((family) => {
  const isAbsent = spawnSync(`mpirun.${family.suffix}`, ['--version']).status !== 0;
  return { ...family, name: family.abi.name, skip: isAbsent && !process.env.CI && `needs mpirun.${family.suffix}` };
});

/** The ranks talk through shared memory. */
const LOCAL = {
  OMPI_MCA_pml: 'ob1',
  OMPI_MCA_btl: 'self,vader',
  OMPI_MCA_oob_tcp_if_include: 'lo',
  UCX_TLS: 'self,sm',
};

/** Gives the path of the fixture's bundle. */
export function bundle(fixture) {
  const folder = temporaryFolder();
  symlinkSync(join(CHECKOUT, 'node_modules'), join(folder, 'node_modules'));
  const outfile = join(folder, `${fixture}.mjs`);
  buildSync({
    entryPoints: [join(CHECKOUT, 'test/cluster/fixtures', `${fixture}.ts`)],
    outfile,
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    target: 'node20',
  });
  return outfile;
}

/** Without a family, Node runs alone. A job that hangs is ended, and has no status. */
export function launch(family, ranks, args, settings = {}) {
  const launcher = family ? [`mpirun.${family.suffix}`, ...family.flags, '-n', String(ranks)] : [];
  const [program, ...rest] = [...launcher, process.execPath, ...args];
  const env = {
    ...process.env,
    ...LOCAL,
    DERECHO_DEVICE: 'cpu',
    DERECHO_THREADS: '',
    DERECHO_CFLAGS: '-O0',
    ...settings,
  };
  return new Promise((resolve) => {
    const job = execFile(program, rest, { env, timeout: 120_000 }, (error, stdout, stderr) =>
      resolve({ status: error?.killed ? undefined : (error?.code ?? 0), stdout, stderr }),
    );
    job.stdin.end();
  });
}
