// A plan's steps as text, and its flow of data as a Mermaid chart.
import type { Block } from '../runtime/block.ts';
import type { RuntimeDevice } from '../runtime/devices.ts';
import { formatBytes } from '../support/sizes.ts';
import { type Call, hostArraysOf, type HostTask } from './declarations.ts';
import type { Layout } from './layout.ts';
import type { Operand, Step, TaskStep } from './order.ts';

const oneLine = (text: string): string => JSON.stringify(text).slice(1, -1);
const listOf = (devices: readonly RuntimeDevice[]): string => [...new Set(devices.map(({ id }) => id))].join(' + ');
const nameAt = ({ bound }: Layout, { at }: Step): string => (bound[at] as Call | HostTask).name;

/** Arrays may share a name, since it is a parameter's. */
function namesOf({ names, steps }: Layout): Map<Block, string> {
  const given = new Map<Block, string>();
  for (const { block, name } of steps.flatMap((step) => (step.kind === 'task' ? step.operands : [])))
    if (!given.has(block)) given.set(block, name);
  for (const [{ block }, name] of names) given.set(block, name);
  const counts = new Map<string, number>();
  return new Map(
    [...given].map(([block, name]) => {
      const count = counts.set(name, (counts.get(name) ?? 0) + 1).get(name)!;
      return [block, count > 1 ? `${name} (${count})` : name];
    }),
  );
}

function placeOf({ devices, isBatched }: TaskStep, { batch }: Layout): string {
  return `${listOf(devices)}${isBatched ? `, in batches of up to ${formatBytes(batch)}` : ''}`;
}

export function printSteps(graphName: string, layout: Layout): string {
  const names = namesOf(layout);
  const named = (operands: readonly Operand[]): string =>
    [...new Set(operands.map(({ block }) => names.get(block)))].join(', ');

  function describe(step: Step): string {
    if (step.kind === 'host') return `run ${nameAt(layout, step)} on the host`;
    if (step.kind === 'task') {
      const [written, read] = [true, false].map((wanted) =>
        named(step.operands.filter(({ isWritten }) => isWritten === wanted)),
      );
      const effects = [read && `reads ${read}`, written && `writes ${written}`].filter(Boolean).join('; ');
      return `run ${nameAt(layout, step)} on ${placeOf(step, layout)}${effects && `: ${effects}`}`;
    }
    const what = `${names.get(step.storage.block)} (${formatBytes(step.array.byteLength)})`;
    if (step.kind === 'download') return `bring ${what} to the host`;
    const devices = step.targets.filter(({ implementation }) => implementation);
    return `send ${what} to ${devices.length > 0 ? listOf(devices) : 'its tasks'}${step.mode === 'first' ? ', the first time' : ''}`;
  }

  const arenas = layout.arenas.map(({ device, parts }) => {
    const own = layout.temporaries.filter((storage) => layout.homesOf(storage).includes(device));
    const bytes = formatBytes(parts.reduce((sum, part) => sum + part, 0));
    return `Temporaries on ${device.id}, in ${bytes}: ${own.map(({ block }) => names.get(block)).join(', ')}`;
  });
  const lines = [`Plan ${graphName}`, ...layout.steps.map((step, at) => `  ${at + 1}. ${describe(step)}`), ...arenas];
  return lines.map((line) => line.replaceAll(/\p{Cc}/gu, oneLine)).join('\n');
}

/** Mermaid would read other characters as syntax or HTML. */
const label = (text: string): string =>
  `"${text.replaceAll(/[^\p{L}\p{N} ,.+()_-]/gu, (sign) => `#${sign.codePointAt(0)};`)}"`;

export function drawSteps(layout: Layout): string {
  const names = namesOf(layout);
  const [nodes, edges]: string[][] = [[], []];
  const writers = new Map<Block, string>();
  const readers = new Map<Block, Set<string>>();
  function connect(node: string, block: Block, reads: boolean, writes: boolean): void {
    const [writer, name] = [writers.get(block), label(names.get(block)!)];
    if (writer && writer !== node) edges.push(`${writer} ${reads ? '-->' : '-.->'}|${name}| ${node}`);
    if (!writes) return void readers.set(block, (readers.get(block) ?? new Set<string>()).add(node));
    for (const reader of readers.get(block) ?? []) if (reader !== node) edges.push(`${reader} -.->|${name}| ${node}`);
    writers.set(block, node);
    readers.delete(block);
  }

  let lastHost: { node: string; arrays: readonly ArrayBufferView[] } | undefined;
  let fetched: [string, ArrayBufferView][] = [];
  layout.steps.forEach((step, at) => {
    const node = `step${at + 1}`;
    if (step.kind === 'task') {
      nodes.push(`${node}[${label(`${nameAt(layout, step)} on ${placeOf(step, layout)}`)}]`);
      const { arrays } = layout.bound[step.at] as Call;
      step.operands.forEach(({ block, isWritten }, each) =>
        connect(node, block, !isWritten || arrays[each].isReadFirst, isWritten),
      );
    } else if (step.kind === 'host') {
      nodes.push(`${node}[[${label(`${nameAt(layout, step)} on the host`)}]]`);
      edges.push(...fetched.map(([source]) => `${source} --> ${node}`));
      [lastHost, fetched] = [{ node, arrays: hostArraysOf(layout.bound[step.at] as HostTask) }, []];
    } else {
      const isUpload = step.kind === 'upload';
      nodes.push(`${node}([${label(isUpload ? `to the device, ${step.mode}` : 'to the host')}])`);
      connect(node, step.storage.block, !isUpload, isUpload);
      if (!isUpload) fetched.push([node, step.array]);
      else if (lastHost?.arrays.includes(step.array)) edges.push(`${lastHost.node} --> ${node}`);
    }
  });
  return ['flowchart TD', ...[...nodes, ...new Set(edges)].map((line) => `  ${line}`)].join('\n');
}
