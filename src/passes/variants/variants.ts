// Gives each launch two variants. The fast one runs when a guard on the host shows that its arrays do not
// overlap, its integers are small, its accesses in bounds and its updated elements each one iteration's own.
// The general one assumes nothing. Both are compiled together, so no size ever causes a compilation.
import { SymbolicBounds } from '../../analysis/bounds.ts';
import type { Interval } from '../../analysis/interval.ts';
import { overwrittenBytes, ownership } from '../../analysis/ownership.ts';
import { analyzeRanges } from '../../analysis/ranges.ts';
import type { Builder } from '../../ir/builder.ts';
import type {
  Assume,
  Body,
  Check,
  For,
  Labelled,
  Launch,
  Overwrite,
  Program,
  Remark,
  Statement,
  Store,
  Value,
} from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import type { Space } from '../../ir/types.ts';
import { isConstant, mayOverlap, spaceOf, TRUE } from '../../ir/values.ts';
import { accessesIn, definedIn, findAll, holdsAny, mapBodies, updatedLoad, writtenArrays } from '../../ir/walk.ts';
import { threadLoops, threadNest } from '../groups/thread-loops.ts';
import { tooManyParameters } from '../outline.ts';
import { type PassContext, replaceLaunches } from '../pass.ts';
import { countLoops } from '../simplify/counted-loops.ts';
import { simplifyBody } from '../simplify/simplify.ts';
import type { Target } from '../target.ts';
import { counted } from '../wording.ts';
import { formNest, gridLoops } from './nests.ts';
import { Speculation } from './speculation.ts';

interface Findings {
  /** The updates that other iterations may make too. */
  readonly shared: ReadonlySet<Store>;
  readonly provenChecks?: ReadonlySet<Check>;
  readonly intervals?: ReadonlyMap<Value, Interval>;
}

class VariantWriter extends Rewriter {
  constructor(
    b: Builder,
    readonly findings: Findings,
  ) {
    super(b);
  }

  write(launch: Launch, changes: Partial<Launch>): void {
    const inside = definedIn(launch.body);
    const body = this.b.body(() => {
      for (const value of this.findings.intervals?.keys() ?? []) if (!inside.has(value)) this.#assume(value, value);
      this.inline(launch.body);
    });
    this.launch(launch, body, changes);
  }

  override statement(statement: Statement): Value | void {
    if (statement.kind === 'check' && this.findings.provenChecks?.has(statement)) return undefined;
    if (statement.kind === 'store' && !this.findings.shared.has(statement))
      return super.statement({ ...statement, updates: [] });
    const value = super.statement(statement);
    if (value) this.#assume(statement as Value, value);
    return value;
  }

  #assume(original: Value, value: Value): void {
    const interval = this.findings.intervals?.get(original);
    if (interval) this.b.add<Assume>({ kind: 'assume', value, min: interval.min, max: interval.max });
  }
}

/** Updates of one array that are made at the same time, and the nests of parallel loops that make them. */
interface Contest {
  readonly array: Value;
  readonly stores: readonly Store[];
  readonly nests: readonly (readonly For[])[];
}

function updatesByArray(body: Body, space: Space): [Value, Store[]][] {
  const updates = new Map<Value, Store[]>();
  for (const store of findAll(body, 'store')) {
    if (spaceOf(store.array) !== space || !updatedLoad(store)) continue;
    if (!updates.has(store.array)) updates.set(store.array, []);
    updates.get(store.array)!.push(store);
  }
  return [...updates];
}

/** Barriers keep a group's thread loops apart, but nothing keeps its work apart from that of other groups. */
function contestsIn({ body }: Launch): Contest[] {
  const grid = gridLoops(body);
  if (grid.length === 0) return [];
  const nests = threadLoops(body).map(threadNest);
  return [
    ...updatesByArray(body, 'global').map(([array, stores]) => ({ array, stores, nests: [grid, ...nests] })),
    ...nests.flatMap((nest) =>
      updatesByArray(nest[0].body, 'shared').map(([array, stores]) => ({ array, stores, nests: [nest] })),
    ),
  ];
}

function isOwned(bounds: SymbolicBounds, { stores, nests }: Contest): Value {
  return nests.reduce<Value>((all, nest) => {
    const own = findAll(nest[0].body, 'store').filter((store) => stores.includes(store));
    return own.length > 0 ? bounds.b.op('and', all, ownership(bounds, own, nest)) : all;
  }, TRUE);
}

/** `accept` decides whether an array's updates may be plain stores, given the condition for that. */
function sharedUpdates(
  launch: Launch,
  bounds: SymbolicBounds,
  accept: (array: Value, owned: Value) => boolean,
): Set<Store> {
  const shared = contestsIn(launch).filter(
    (contest) =>
      findAll(contest.nests[0][0].body, 'atomic').some(({ array }) => array === contest.array) ||
      !accept(contest.array, isOwned(bounds, contest)),
  );
  return new Set(shared.flatMap(({ stores }) => stores));
}

function writeGeneral(launch: Launch, b: Builder, hostInterval: (value: Value) => Interval): void {
  const { body } = launch;
  const bounds = new SymbolicBounds(b, body, analyzeRanges(body, hostInterval), new Map());
  const updated = [...contestsIn(launch), ...findAll(body, 'atomic')].map(({ array }) => array);
  const shared = sharedUpdates(
    launch,
    bounds,
    (array, owned) => isConstant(owned, true) && !updated.some((other) => other !== array && mayOverlap(array, other)),
  );
  new VariantWriter(b, { shared }).write(launch, { variant: 'general' });
}

function readsLimit({ body }: Labelled): boolean {
  return writtenArrays(body).size > 0 && body.find(({ kind }) => kind === 'load' || kind === 'if')?.kind === 'load';
}

/** A limit in memory, as in `k < starts[i + 1]`, is fixed once the loop's stores are known to miss it. */
function withFixedLimits(launch: Launch): Launch {
  const innermost = gridLoops(launch.body).at(-1);
  if (innermost?.order !== 'parallel' || !findAll(innermost.body, 'loop').some(readsLimit)) return launch;
  const iteration = simplifyBody(countLoops(simplifyBody(innermost.body, Object.is)), Object.is);
  const replace = (body: Body): Body =>
    body === innermost.body ? iteration : body.map((statement) => mapBodies(statement, replace));
  return { ...launch, body: replace(launch.body) };
}

function writeVariants(original: Launch, b: Builder, target: Target, hostInterval: (value: Value) => Interval): void {
  const { launch: nested, hostChecks, conditions } = formNest(b, original, target, true);
  const launch = withFixedLimits(nested);
  const { body } = launch;
  new Rewriter(b).inline(hostChecks);
  const general = (): void => writeGeneral(formNest(b, original, target, false).launch, b, hostInterval);
  if (!holdsAny(body, 'for', 'loop')) return general();

  const speculation = new Speculation(b, body, hostInterval);
  const { bounds, provenChecks, intervals } = speculation;
  for (const condition of conditions) speculation.require(condition);
  const arrays = [...new Set(accessesIn(body).map(({ array }) => array))].filter((array) => !bounds.varies(array));
  // Said now, since the guard grows with the pairs of arrays.
  if (arrays.length > target.parameters) throw tooManyParameters(launch, target);
  const stored = writtenArrays(body);
  const written = arrays.filter((array) => stored.has(array));
  const unpaired = new Set(arrays);
  for (const array of written) {
    unpaired.delete(array);
    for (const other of unpaired) speculation.require(b.op('disjoint', array, other));
  }
  const shared = sharedUpdates(
    launch,
    bounds,
    (_, owned) => !isConstant(owned, false) && (speculation.require(owned), true),
  );
  const overwrites = written.flatMap((array): Overwrite[] => {
    const bytes = overwrittenBytes(bounds, body, array, gridLoops(body));
    return bytes ? [{ array, bytes }] : [];
  });

  const owned = contestsIn(launch).flatMap(({ stores }) => stores).length - shared.size;
  const remarks: Remark[] = [...launch.remarks];
  if (provenChecks.size > 0)
    remarks.push({ kind: 'applied', text: `proves ${counted(provenChecks.size, 'check')} once, before the launch` });
  if (owned > 0)
    remarks.push({
      kind: 'applied',
      text: `makes ${counted(owned, 'update')} without atomics, since each element has one iteration`,
    });
  const fast = (): void =>
    new VariantWriter(b, { shared, provenChecks, intervals }).write(launch, { variant: 'fast', overwrites, remarks });
  return b.if(speculation.guard(), fast, general);
}

export function makeVariants(program: Program, { target }: PassContext): Program {
  const ranges = analyzeRanges(program.body);
  return replaceLaunches(program, (launch, b) => writeVariants(launch, b, target, (value) => ranges.of(value)));
}
