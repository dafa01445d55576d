// Divides the program between host and device. Each outermost parallel loop becomes a launch. So does each
// run of serial statements that touches an array, on one thread, which keeps the data where it is.
// The host keeps the scalars, and the control flow around the launches. A reduction takes its tail along.
import type { Body, For, Label, Launch, Local, Program, SetLocal, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { registerType } from '../../ir/types.ts';
import { allocatedBytes, constant, i32, int, numberOf } from '../../ir/values.ts';
import {
  bodiesOf,
  carriedBy,
  exitsOf,
  flatten,
  holdsAny,
  isPromised,
  localsIn,
  operandsOf,
  resultsOf,
} from '../../ir/walk.ts';
import { divideTail, isTail } from './tails.ts';

/** Up to this size, a scratch array or a `fill` is not worth leaving a serial loop for. */
const SMALL = 4096;

export function isSpread(statement: Statement): boolean {
  return (
    statement.kind === 'for' &&
    (isPromised(statement.order) || (statement.order === 'optional' && (numberOf(statement.end) ?? Infinity) > SMALL))
  );
}

function needsHost(statement: Statement, nested: boolean = false): boolean {
  if (statement.kind === 'allocate' && statement.space === 'global') {
    return !nested || allocatedBytes(statement) > SMALL;
  }
  if (
    isSpread(statement) ||
    statement.kind === 'return' ||
    (statement.kind === 'set' && statement.local.type === 'array')
  )
    return true;
  return bodiesOf(statement).some((body) => body.some((inner) => needsHost(inner, true)));
}

function needsDevice(statement: Statement): boolean {
  return holdsAny([statement], 'load', 'store', 'atomic', 'allocate');
}

/** Of the serial code from `start` on that one launch can hold. */
function endOfRun(body: Body, start: number): number {
  let end = start;
  for (let ahead = start; ahead < body.length && !needsHost(body[ahead]); ahead++)
    if (needsDevice(body[ahead])) end = ahead + 1;
  return end;
}

/** Copies code into a launch. */
class DeviceCode extends Rewriter {
  /** The host's locals that it only reads. */
  readonly constants = new Map<Local, Value>();
  readonly exits = new Map<Label, () => void>();

  constructor(
    readonly host: Rewriter,
    readonly isOneThread: boolean,
  ) {
    super(host.b);
  }

  override value(value: Value): Value {
    return this.values.get(value) ?? this.host.value(value);
  }

  override statement(statement: Statement): Value | void {
    const { b } = this;
    if (statement.kind === 'get' && this.constants.has(statement.local)) return this.constants.get(statement.local);
    if (statement.kind === 'break' && this.exits.has(statement.label)) return this.exits.get(statement.label)!();
    if (statement.kind === 'for' && this.isOneThread) return super.statement({ ...statement, order: 'serial' });
    if (statement.kind !== 'allocate' || statement.space !== 'global') return super.statement(statement);
    const { element, length, contents } = statement;
    const array = b.allocate({ ...statement, space: 'private', contents: 'undefined' });
    if (contents === 'zeros')
      b.for(int(0), length, (index) => b.store({ array, element, index }, constant(registerType(element), 0)));
    return array;
  }
}

class Placer extends Rewriter {
  override inline(body: Body): void {
    for (let next = 0; next < body.length;) {
      const statement = body[next];
      let end = next + 1;
      this.b.position = statement.position ?? this.b.position;
      if (statement.kind === 'for' && isSpread(statement)) {
        const runEnd = statement.reductions.length > 0 ? endOfRun(body, end) : end;
        if (runEnd > end && isTail(statement, body.slice(end, runEnd), body.slice(runEnd))) end = runEnd;
        this.#launchLoop(statement, body, next, end);
      } else if (needsHost(statement) || !needsDevice(statement)) super.inline([statement]);
      else {
        end = endOfRun(body, end);
        const later = body.slice(end);
        this.#launch(this.#keepOnHost(body.slice(next, end), later), later);
      }
      next = end;
    }
  }

  /** The loop stands at `start` in the body, and its tail, if any, reaches to `end`. */
  #launchLoop(loop: For, body: Body, start: number, end: number): void {
    const hasIterations = this.b.op('lt', int(0), this.value(loop.end));
    if (end === start + 1) return this.b.if(hasIterations, () => this.#launch([loop], []));
    const later = body.slice(end);
    const { onHost, onDevice } = divideTail(loop, body.slice(start + 1, end));
    super.inline(onHost);
    const usedLater = localsIn(later, 'get', 'set');
    const spent = new Set([...localsIn(body.slice(0, start), 'declare')].filter((local) => !usedLater.has(local)));
    const results = resultsOf(onDevice, later);
    const keeps = results.map((value): SetLocal => ({
      kind: 'set',
      local: this.b.declare(value.type, 'result'),
      value,
      position: loop.position,
    }));
    this.b.if(
      hasIterations,
      () => this.#launch([loop, ...onDevice, ...keeps], [], spent),
      () => this.#launch([...onDevice, ...keeps], [], spent),
    );
    for (const { local, value } of keeps) this.values.set(value, this.b.get(local));
  }

  /** Emits the statements of a run that need nothing from it, and gives the others. */
  #keepOnHost(run: Body, later: Body): Body {
    const usedLater = localsIn(later, 'get', 'set');
    const onDevice = new Set<Value | Local>();
    return run.filter((statement) => {
      const { kind } = statement;
      const independent =
        kind === 'declare'
          ? usedLater.has(statement.local)
          : kind === 'get'
            ? !onDevice.has(statement.local)
            : (kind === 'operation' || kind === 'ask') &&
              !operandsOf(statement).some((operand) => onDevice.has(operand));
      if (independent) super.inline([statement]);
      else
        for (const changed of [statement as Value, ...localsIn([statement], 'set', 'declare')]) onDevice.add(changed);
      return !independent;
    });
  }

  /** The host has no more use for the `spent` locals. */
  #launch(code: Body, later: Body, spent?: ReadonlySet<Local>): void {
    const { b } = this;
    const device = new DeviceCode(this, !code.some(isSpread));
    const declared = localsIn(code, 'declare');
    const changed = carriedBy(code);
    const initial = new Map(
      [...localsIn(code, 'get', 'set')]
        .filter((local) => !declared.has(local))
        .map((local) => [local, b.get(this.local(local))]),
    );
    for (const [local, value] of initial) if (!changed.includes(local)) device.constants.set(local, value);

    const results = resultsOf(code, later);
    const holders = results.map(({ type }) => b.declare(type, 'result'));
    const exits = [...exitsOf(code)];
    const taken = exits.length > 0 ? b.declare('i32', 'exit') : undefined;

    const run = (): void => {
      device.inline(code);
      results.forEach((value, position) => b.set(holders[position], device.value(value)));
    };
    const body = b.body(() => {
      for (const local of changed) device.locals.set(local, b.declare(local.type, local.name, initial.get(local)));
      if (!taken) run();
      else {
        // The host takes every assignment to its locals as having happened, so there is one, at the end.
        const exit = b.declare('i32', 'exit', i32(-1));
        b.labelled('block', (done) => {
          exits.forEach((label, number) => device.exits.set(label, () => (b.set(exit, i32(number)), b.break(done))));
          run();
        });
        b.set(taken, b.get(exit));
      }
      for (const local of changed) if (!spent?.has(local)) b.set(this.local(local), b.get(device.local(local)));
    });
    b.position = flatten(code).find(({ position }) => position)?.position;
    const remarks = code.flatMap((statement) => (statement.kind === 'for' ? (statement.remarks ?? []) : []));
    b.add<Launch>({ kind: 'launch', variant: 'general', extents: [], shape: [], overwrites: [], remarks, body });

    exits.forEach((label, number) => b.breakIf(b.op('eq', b.get(taken!), i32(number)), this.labels.get(label)!));
    results.forEach((value, position) => this.values.set(value, b.get(holders[position])));
  }
}

export function placeWork(program: Program): Program {
  return new Placer().program(program);
}
