// Prebuilt C. Its function is called once for each work item, and asks for its place as an OpenCL kernel does. The
// items of a group run one after another on one thread.
import { DeviceError } from '../../errors.ts';
import { SHARED_ALIGNMENT } from '../../ir/types.ts';
import { typeName } from '../c/scalars.ts';
import { cacheKey } from '../disk-cache.ts';
import { type DeviceLimits, type Entry, PARAMETER_BYTES, type Pointer } from '../driver.ts';
import {
  disagreement,
  type LoadedPrebuilt,
  missingEntry,
  type Parameter,
  type PrebuiltCode,
  Slots,
  sourceOf,
  withoutComments,
} from '../prebuilt.ts';
import type { Compiler } from './compiler.ts';

const LAUNCHER = 'derecho_run_groups';
/** The name under which the compiler reports on the call of the user's function. */
const CALL = 'the call by params';
const GROUP_SIZE = 1024;
const TICKETS_PER_CORE = 16;
/** The launch's shape and its number of tickets follow the usual slots. */
const SHAPE_SLOTS = 4;

const FLAGS = [
  '-std=gnu11',
  // Lets the compiler inline the function into the loop over work items.
  '-fvisibility=hidden',
  '-Werror=implicit-function-declaration',
];

// The compiler's own names for types leave it to the user's code to choose its feature macros before any header.
const PRELUDE = `typedef __SIZE_TYPE__ size_t;
static _Thread_local struct { size_t groups[3], size[3], group[3], item[3]; } derecho_at;
static inline size_t get_num_groups(unsigned axis) { return axis < 3 ? derecho_at.groups[axis] : 1; }
static inline size_t get_local_size(unsigned axis) { return axis < 3 ? derecho_at.size[axis] : 1; }
static inline size_t get_group_id(unsigned axis) { return axis < 3 ? derecho_at.group[axis] : 0; }
static inline size_t get_local_id(unsigned axis) { return axis < 3 ? derecho_at.item[axis] : 0; }
static inline size_t get_global_size(unsigned axis) { return get_num_groups(axis) * get_local_size(axis); }
static inline size_t get_global_id(unsigned axis) { return get_group_id(axis) * get_local_size(axis) + get_local_id(axis); }`;

function declaration({ kind, element }: Parameter, slot: number): string {
  const [type, name] = [typeName(element), `derecho_${slot}`];
  const read = (as: string): string => `*(${as} const *)(derecho_slots + ${slot})`;
  if (kind === 'scalar') return `const ${type} ${name} = ${read(type)};`;
  if (kind === 'array') return `${type} *const ${name} = ${read(`${type} *`)};`;
  return `_Alignas(${SHARED_ALIGNMENT}) ${type} ${name}[derecho_slots[${slot}] / sizeof(${type}) + 1];`;
}

function loopAlong(axis: number): string {
  const item = `derecho_at.item[${axis}]`;
  return `for (${item} = 0; ${item} < derecho_shape[${3 + axis}]; ${item}++)`;
}

function wrap(code: PrebuiltCode): string {
  const { entry, parameters } = code;
  return `${PRELUDE}
#line 1 "source"
${sourceOf(code)}

#line 1 "${CALL}"
#include <stdint.h>
#pragma GCC diagnostic error "-Wincompatible-pointer-types"
#pragma GCC diagnostic error "-Wint-conversion"
#pragma GCC diagnostic error "-Wfloat-conversion"
#pragma GCC diagnostic ignored "-Wpointer-sign"
__attribute__((visibility("default"))) void ${LAUNCHER}(const uint64_t *derecho_slots, uint32_t derecho_ticket, uint32_t derecho_y, uint32_t derecho_z) {
  uint32_t derecho_shape[7];
  __builtin_memcpy(derecho_shape, derecho_slots + ${Slots.count(parameters.length)}, sizeof derecho_shape);
  ${parameters.map(declaration).join('\n  ')}
  uint64_t derecho_count = (uint64_t)derecho_shape[0] * derecho_shape[1] * derecho_shape[2];
  uint64_t derecho_run = (derecho_count - 1) / derecho_shape[6] + 1, derecho_first = derecho_run * derecho_ticket;
  for (uint64_t derecho_group = derecho_first; derecho_group < derecho_first + derecho_run && derecho_group < derecho_count; derecho_group++) {
    uint64_t derecho_rest = derecho_group;
    for (int derecho_axis = 0; derecho_axis < 3; derecho_axis++) {
      derecho_at.groups[derecho_axis] = derecho_shape[derecho_axis];
      derecho_at.size[derecho_axis] = derecho_shape[3 + derecho_axis];
      derecho_at.group[derecho_axis] = derecho_rest % derecho_shape[derecho_axis];
      derecho_rest /= derecho_shape[derecho_axis];
    }
    ${[2, 1, 0].map(loopAlong).join('\n    ')}
      (${entry})(${parameters.map((_, slot) => `derecho_${slot}`).join(', ')});
  }
}
`;
}

/** The compiler has refused the call, not the source. */
function misfit(code: PrebuiltCode, log: string): Error {
  const definitions = withoutComments(sourceOf(code)).matchAll(/\bvoid\s+(\w+)\s*\([^;{}]*\)\s*\{/g);
  const present = [...definitions].map(([, name]) => name);
  return present.includes(code.entry)
    ? disagreement(code, `the C compiler refuses the call.\n${log}`)
    : missingEntry(code, present);
}

/** Deals the groups out in runs, since a ticket of the thread pool costs more than a small group. */
class PrebuiltEntry implements Entry {
  readonly parameters: ArrayBuffer;
  readonly shape: Uint32Array;

  constructor(
    readonly inner: Entry,
    readonly mostTickets: number,
  ) {
    this.parameters = inner.parameters;
    this.shape = new Uint32Array(inner.parameters, inner.parameters.byteLength - SHAPE_SLOTS * PARAMETER_BYTES, 7);
  }

  setAddress(slot: number, pointer: Pointer): void {
    this.inner.setAddress(slot, pointer);
  }

  launch(): void {
    this.#deal();
    this.inner.launch();
  }

  launchInBackground(): void {
    this.#deal();
    this.inner.launchInBackground();
  }

  #deal(): void {
    const { shape } = this;
    this.inner.shape[0] = shape[6] = Math.min(shape[0] * shape[1] * shape[2], this.mostTickets);
  }
}

export function loadPrebuiltC(
  code: PrebuiltCode,
  compiler: Compiler,
  { computeUnits, sharedMemory }: DeviceLimits,
  load: (compiler: Compiler, source: string, name: string, slotCount: number) => Entry,
): LoadedPrebuilt {
  const own = { ...compiler, flags: [...compiler.flags, ...FLAGS], identity: cacheKey(compiler.identity, ...FLAGS) };
  try {
    const inner = load(own, wrap(code), LAUNCHER, Slots.count(code.parameters.length) + SHAPE_SLOTS);
    return {
      entry: new PrebuiltEntry(inner, computeUnits * TICKETS_PER_CORE),
      group: { threads: GROUP_SIZE, sizes: [GROUP_SIZE, GROUP_SIZE, GROUP_SIZE], fixed: [], sharedBytes: sharedMemory },
    };
  } catch (error) {
    const log = error instanceof DeviceError ? error.message.split('\n').slice(1) : [];
    const isInCall = log.find((line) => /^[^:]+:\d+:\d+: (fatal )?error:/.test(line))?.startsWith(CALL);
    // Source that is cut short spills into the call.
    const isWhole = new Set(['{', '}'].map((brace) => withoutComments(sourceOf(code)).split(brace).length)).size === 1;
    throw isInCall && isWhole ? misfit(code, log.join('\n')) : error;
  }
}
