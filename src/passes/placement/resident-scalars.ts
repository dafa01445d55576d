// Keeps on the device the scalars that only pass from one launch to another, such as a sum by which the next
// loop divides. Each such local of the host becomes an element of one device array, and what the host would
// compute from it is computed where it is used. So the host runs ahead instead of waiting.
import type { Access, Body, Launch, Local, Program, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import type { Type } from '../../ir/types.ts';
import { f64, int, scalarTypeOf } from '../../ir/values.ts';
import { bodiesOf, flatten, freeValues, localsIn, operandsOf } from '../../ir/walk.ts';

type Holder = Value | Local;

const FITS_F64: ReadonlySet<Type> = new Set(['bool', 'int', 'f32', 'f64']);

/** The host's statements in order, without the code in its launches. */
function hostStatements(body: Body): Statement[] {
  return body.flatMap((statement) => [
    statement,
    ...(statement.kind === 'launch' ? [] : bodiesOf(statement).flatMap(hostStatements)),
  ]);
}

type Graph = ReadonlyMap<Holder, readonly Holder[]>;

function graphOf(edges: readonly (readonly [from: Holder, to: Holder])[]): Graph {
  const next = new Map<Holder, Holder[]>(edges.map(([from]) => [from, []]));
  for (const [from, to] of edges) next.get(from)!.push(to);
  return next;
}

/** Everything that the seeds lead to. */
function closure(seeds: Iterable<Holder>, next: Graph): Set<Holder> {
  const found = new Set(seeds);
  for (const holder of found) for (const other of next.get(holder) ?? []) found.add(other);
  return found;
}

/** What the host itself must know in order to run the statement. */
function neededBy(statement: Statement): readonly Holder[] {
  switch (statement.kind) {
    case 'set':
      return FITS_F64.has(statement.local.type) ? [] : [statement.local];
    case 'get':
    case 'operation':
      return statement.type === 'big' || statement.type === 'array' ? [statement] : [];
    case 'launch': {
      const code = flatten(statement.body);
      if (!code.some(({ kind }) => kind === 'for' || kind === 'loop')) return [];
      // The guard of a loop needs the integers that it computes with.
      return code
        .flatMap((inner) => (inner.kind === 'set' ? [] : operandsOf(inner)))
        .filter(({ type }) => type === 'int');
    }
    default:
      return operandsOf(statement);
  }
}

/** The locals that are set again while a value read from them is still to be used. */
function overtaken(body: Body, computing: Graph): Local[] {
  const lastUses = new Map<Holder, number>();
  const setters = new Map<Local, number[]>();
  for (const [position, statement] of body.entries()) {
    for (const value of flatten([statement]).flatMap(operandsOf)) lastUses.set(value, position);
    for (const local of localsIn([statement], 'set')) setters.set(local, [...(setters.get(local) ?? []), position]);
  }
  return body.flatMap((statement, position) => {
    if (statement.kind !== 'get')
      return statement.kind === 'launch' ? [] : bodiesOf(statement).flatMap((inner) => overtaken(inner, computing));
    const next = setters.get(statement.local)?.find((at) => at > position);
    if (next === undefined) return [];
    // A `set` or a launch reads before it writes; a branch or a loop may not.
    const tooLate = ['set', 'launch'].includes(body[next].kind) ? next + 1 : next;
    const derived = [...closure([statement], computing)];
    return derived.some((value) => (lastUses.get(value) ?? -1) >= tooLate) ? [statement.local] : [];
  });
}

function findResidents(body: Body): Set<Holder> {
  const host = hostStatements(body);
  const computing = host.flatMap((statement) =>
    statement.kind === 'operation' ? statement.args.map((arg) => [arg, statement] as const) : [],
  );
  const flows = host.flatMap((statement): (readonly [Holder, Holder])[] =>
    statement.kind === 'get'
      ? [[statement.local, statement]]
      : statement.kind === 'set'
        ? [[statement.value, statement.local]]
        : [],
  );
  const edges = [...computing, ...flows];
  const declared = new Set(host.flatMap((statement) => (statement.kind === 'declare' ? [statement.local] : [])));
  const results = [
    ...localsIn(
      host.filter(({ kind }) => kind === 'launch'),
      'set',
    ),
  ].filter((local) => declared.has(local));
  if (results.length === 0) return new Set();

  const seeds = [
    ...host.flatMap(neededBy),
    ...results.filter(({ type }) => !FITS_F64.has(type)),
    ...overtaken(body, graphOf(computing)),
  ];
  const needed = closure(seeds, graphOf(edges.map(([from, to]) => [to, from] as const)));
  return closure(
    results.filter((local) => !needed.has(local)),
    graphOf(edges),
  );
}

class Relocator extends Rewriter {
  #cells!: Value;
  #inLaunch = false;

  constructor(
    readonly residents: ReadonlySet<Holder>,
    readonly slots: readonly Local[],
  ) {
    super();
  }

  override program(program: Program): Program {
    const body = this.b.body(() => {
      this.#cells = this.b.allocate({
        space: 'global',
        element: 'f64',
        length: int(this.slots.length),
        contents: 'undefined',
        name: 'scalars',
      });
      this.inline(program.body);
    });
    return { ...program, body };
  }

  override statement(statement: Statement): Value | void {
    const { b } = this;
    if (statement.kind === 'launch') return this.#launch(statement);
    if (!this.residents.has('local' in statement ? statement.local : (statement as Value)))
      return super.statement(statement);
    if (statement.kind !== 'set') return undefined;
    if (!this.#inLaunch) {
      return this.#launch({
        kind: 'launch',
        variant: 'general',
        extents: [],
        shape: [],
        overwrites: [],
        remarks: [],
        body: [statement],
        position: b.position,
      });
    }
    const value = this.value(statement.value);
    return b.store(
      this.#cell(statement.local),
      value.type === 'bool' ? b.select(value, f64(1), f64(0)) : b.convert('f64', value),
    );
  }

  #cell(local: Local): Access {
    return { array: this.#cells, element: 'f64', index: int(this.slots.indexOf(local)) };
  }

  #launch(launch: Launch): void {
    const body = this.b.body(() => {
      const computed = new Set<Value>();
      for (const value of freeValues(launch.body)) this.#compute(value, computed);
      this.#inLaunch = true;
      this.inline(launch.body);
      this.#inLaunch = false;
    });
    this.launch(launch, body);
  }

  #compute(value: Value, computed: Set<Value>): void {
    if (!this.residents.has(value) || computed.has(value)) return;
    computed.add(value);
    const { b } = this;
    if (value.kind === 'get') {
      const number = b.load(this.#cell(value.local));
      this.values.set(
        value,
        value.type === 'bool' ? b.op('ne', number, f64(0)) : b.convert(scalarTypeOf(value), number),
      );
    } else if (value.kind === 'operation') {
      for (const arg of value.args) this.#compute(arg, computed);
      this.values.set(value, b.operation(value.operator, value.type, this.all(value.args)));
    }
  }
}

export function keepScalarsOnDevice(program: Program): Program {
  const residents = findResidents(program.body);
  const slots = [...localsIn(program.body, 'declare')].filter((local) => residents.has(local));
  return slots.length === 0 ? program : new Relocator(residents, slots).program(program);
}
