import { availableParallelism, cpus } from 'node:os';
import type { Device } from 'derecho';
import type { Contender, Starter } from './contender.ts';
import { derechoContenders, onOtherBackend } from './derecho.ts';
import { formatOutcome } from './markdown.ts';
import { measure } from './measure.ts';
import { geometricMeansOf, type Outcome, ratiosOf, type Results, type Row } from './results.ts';
import { pose, type Problem } from './verify.ts';
import type { Workload } from './workload.ts';

function competes({ only, except }: Contender, { name }: Workload): boolean {
  return only?.includes(name) ?? !except?.includes(name);
}

function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A failure is recorded and not thrown, so that one wrong kernel does not cost the other figures. */
function attempt(build: PromiseSettledResult<Starter>, problem: Problem): Outcome {
  if (build.status === 'rejected') return { missing: messageOf(build.reason) };
  try {
    return { ms: measure(build.value, problem) };
  } catch (error) {
    console.error(error);
    return { failed: messageOf(error) };
  }
}

/** Times Derecho and the peers on each workload in turn. Progress goes to standard error. */
export async function runBenchmarks(
  device: Device,
  workloads: readonly Workload[],
  peers: readonly Contender[],
  otherBackends: readonly string[],
): Promise<Results> {
  const isNeeded = (contender: Contender): boolean => workloads.some((workload) => competes(contender, workload));
  const others = otherBackends.map((backend) => onOtherBackend(device, backend));
  const contenders = [...derechoContenders(device), ...others, ...peers].filter(isNeeded);
  const peerNames = peers.filter(isNeeded).map(({ name }) => name);

  // The compilers run while the data is made, and all have finished before anything is timed.
  const building = Promise.allSettled(contenders.map((contender) => contender.build()));
  const problems = workloads.map((workload) => pose(workload, workload.size[device.type]));
  const builds = await building;

  const measured = problems.map((problem): Row => {
    const { workload, size } = problem;
    const outcomes: Record<string, Outcome> = {};
    for (const [index, contender] of contenders.entries()) {
      if (!competes(contender, workload)) continue;
      const outcome = attempt(builds[index], problem);
      outcomes[contender.name] = outcome;
      console.error(`${workload.name}, ${contender.name}: ${formatOutcome(outcome)}${'ms' in outcome ? ' ms' : ''}`);
    }
    return { workload: workload.name, size: workload.describe(size), outcomes, ratios: ratiosOf(outcomes, peerNames) };
  });

  const placed = measured.filter((_, at) => workloads[at].placedByHand);
  const rows = measured.filter((row) => row.workload !== 'call' && !placed.includes(row));
  return {
    date: new Date().toISOString().slice(0, 10),
    device: { id: device.id, backend: device.backend, name: device.name },
    host: { processor: cpus()[0].model, cores: availableParallelism(), node: process.versions.node },
    peers: peerNames,
    otherBackends,
    rows,
    geometricMeans: geometricMeansOf(rows),
    placed,
    call: measured.find((row) => row.workload === 'call'),
  };
}
