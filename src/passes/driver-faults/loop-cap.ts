// lavapipe gives neighbouring threads one budget of rounds for all their loops. Once it is spent, every loop ends
// after one round and the code runs on. It runs both arms of each branch under a mask, so a loop that no thread
// enters costs a round too, and so does a block.
//
// The threads cannot count this themselves, but they can ask: a canary, a short loop, dies after one round. A launch
// that might spend the budget ends in a canary that reports the failure. Others stand where a loop that was cut short
// could leave a wild index, and skip to that one.
import { DeviceError } from '../../errors.ts';
import type { Builder } from '../../ir/builder.ts';
import type { Body, FailureSite, Label, Launch, Program, Query, Statement, Value } from '../../ir/nodes.ts';
import { isComparison } from '../../ir/operators.ts';
import { MAILBOX_SITE, MAILBOX_TOKEN, STATUS_FAILED } from '../../ir/protocol.ts';
import { raising } from '../../ir/recipes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { isFloat, type Type } from '../../ir/types.ts';
import { i32, u32 } from '../../ir/values.ts';
import { assignmentsIn, bodiesOf, findAll, flatten, freeValues, localsIn } from '../../ir/walk.ts';
import { describePosition } from '../../source/diagnostics.ts';
import { mailboxWord, toWord } from '../failures.ts';
import { type PassContext, replaceLaunches } from '../pass.ts';
import { hiddenZero } from './hidden.ts';

/** These spend the budget of the loops around them. */
const INNER_CANARY_ROUNDS = 2;
/** Enough to die even if the driver has moved some rounds out of the loop. */
const LAST_CANARY_ROUNDS = 8;

function roundsOf(statement: Statement): number {
  if (statement.kind !== 'for') return statement.kind === 'loop' ? Infinity : 1;
  const { start, end } = statement;
  if (start.kind !== 'constant' || end.kind !== 'constant') return Infinity;
  // The test that ends the loop takes a round of its own.
  return Math.max(Number(end.value) - Number(start.value), 0) + 1;
}

/** The most rounds that the body can cost. */
function costOf(body: Body): number {
  return body.reduce((cost, statement) => {
    const own = 'label' in statement && statement.kind !== 'break' ? 1 : 0;
    return cost + roundsOf(statement) * bodiesOf(statement).reduce((sum, inner) => sum + costOf(inner), own);
  }, 0);
}

/** The reads of locals on which an index depends, or a test of integers that may be what keeps one in bounds. */
function decisiveReads(body: Body): (Value & { kind: 'get' })[] {
  const statements = flatten(body);
  const assigned = assignmentsIn(body);
  const decisive = new Set<Value>(
    statements.flatMap((statement) => {
      if (statement.kind === 'for') return [statement.start, statement.end];
      if ('array' in statement) return [statement.index];
      const compares = statement.kind === 'operation' && isComparison(statement.operator);
      return compares && !isFloat(statement.args[0].type) ? statement.args : [];
    }),
  );
  for (const value of decisive) {
    const sources = value.kind === 'operation' ? value.args : value.kind === 'get' ? assigned.get(value.local) : [];
    for (const source of sources ?? []) decisive.add(source);
  }
  return [...decisive].filter((value) => value.kind === 'get');
}

function budgetIsSpent(b: Builder, rounds: number): Value {
  const finished = b.declare('u32', 'canary');
  b.for(u32(0), b.op('add', hiddenZero(b), u32(rounds)), (round) => b.set(finished, b.op('add', round, u32(1))));
  return b.op('lt', b.get(finished), u32(rounds));
}

/**
 * The lanes that pad a group's row to a whole vector load only zeros, with which they may loop until the budget is
 * gone. In a row of one, even they are told that they are thread 0.
 */
function isSpareLane(b: Builder): Value {
  return b.op('le', b.ask('groupSize0', 'u32'), b.op('max', b.ask('thread0', 'u32'), b.ask('lane', 'u32')));
}

class CanaryWriter extends Rewriter {
  constructor(
    b: Builder,
    readonly decisive: readonly (Value & { kind: 'get' })[],
    readonly work: Label,
  ) {
    super(b);
  }

  override statement(statement: Statement): Value | void {
    const value = super.statement(statement);
    if ((statement.kind === 'loop' || statement.kind === 'for') && this.#leavesIndex(statement.body))
      this.b.breakIf(budgetIsSpent(this.b, INNER_CANARY_ROUNDS), this.work);
    return value;
  }

  #leavesIndex(body: Body): boolean {
    const [changed, inside] = [localsIn(body, 'set'), new Set(findAll(body, 'get'))];
    return this.decisive.some((read) => changed.has(read.local) && !inside.has(read));
  }
}

function siteFor({ position }: Launch, cap: number): FailureSite {
  const message =
    `This device's driver, Mesa's lavapipe, ends a thread's loops after ${cap} rounds in all, and the loops ` +
    `${position ? `at ${describePosition(position)}` : 'of this kernel'} need more. ` +
    "Give each parallel iteration less to do, or use another device, such as 'cpu'.";
  const raise = raising(DeviceError, message);
  return { failure: { reason: 'limit', description: "driver's loop cap", raise }, operandTypes: [] };
}

function watch(launch: Launch, b: Builder, site: number): void {
  const used = freeValues(launch.body);
  const ask = (query: Query, type: Type): Value =>
    used.find((value) => value.kind === 'ask' && value.query === query) ?? b.ask(query, type);
  const [status, mailbox, token] = [ask('status', 'array'), ask('mailbox', 'array'), ask('programToken', 'f64')];
  const body = b.body(() => {
    b.labelled('block', (work) => {
      b.breakIf(isSpareLane(b), work);
      new CanaryWriter(b, decisiveReads(launch.body), work).inline(launch.body);
    });
    // This overrides any failure of the launch, which the unfinished work may have caused.
    b.if(budgetIsSpent(b, LAST_CANARY_ROUNDS), () => {
      b.store({ array: status, element: 'i32', index: i32(STATUS_FAILED) }, i32(1));
      b.store(mailboxWord(mailbox, MAILBOX_TOKEN), toWord(b, token));
      b.store(mailboxWord(mailbox, MAILBOX_SITE), toWord(b, i32(site)));
    });
  });
  b.add<Launch>({
    ...launch,
    body,
    remarks: [...launch.remarks, { kind: 'watch', text: "watches for the driver's loop cap" }],
  });
}

export function detectLoopCap(program: Program, { target }: PassContext): Program {
  const cap = target.faults?.loopRounds;
  if (cap === undefined) return program;
  const failureSites = [...program.failureSites];
  const watched = replaceLaunches(program, (launch, b) =>
    costOf(launch.body) < cap ? b.add(launch) : watch(launch, b, failureSites.push(siteFor(launch, cap)) - 1),
  );
  return { ...watched, failureSites };
}
