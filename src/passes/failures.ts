// Turns the checks of device code into the exchange that `ir/protocol.ts` describes. A thread that fails
// leaves its work but not the kernel, so it still meets the barriers of a reduction. In a phase, it leaves only the phase.
import type { Builder } from '../ir/builder.ts';
import type {
  Access,
  Body,
  Check,
  FailureSite,
  Label,
  Labelled,
  Launch,
  Local,
  Program,
  Remark,
  Statement,
  Value,
} from '../ir/nodes.ts';
import { MAILBOX_OPERANDS, MAILBOX_RESULTS, MAILBOX_SITE, MAILBOX_TOKEN, STATUS_FAILED } from '../ir/protocol.ts';
import { Rewriter } from '../ir/rewriter.ts';
import { isWide } from '../ir/types.ts';
import { f64, i32, scalarTypeOf, TRUE } from '../ir/values.ts';
import { bodiesOf, findAll, holdsAny, neverFinishes } from '../ir/walk.ts';
import { compileError } from '../source/diagnostics.ts';
import { replaceLaunches } from './pass.ts';

/** A scalar as the word that carries it to the host: a 64-bit integer as it is, anything else as an f64. */
export function toWord(b: Builder, value: Value): Value {
  if (isWide(value.type)) return b.convert('u64', value);
  return b.bitcast('u64', value.type === 'bool' ? b.select(value, f64(1), f64(0)) : b.convert('f64', value));
}

export function mailboxWord(array: Value, word: number): Access {
  return { array, element: 'u64', index: i32(word) };
}

/** The host's values through which a failure is reported. */
interface Channel {
  readonly claim: Access;
  readonly stamp: Value;
  readonly mailbox: Value;
  readonly token: Value;
}

class CheckWriter extends Rewriter {
  /** Where a failing check leaves its number and operands, and where it then goes. */
  #report!: { readonly site: Local; readonly words: readonly Local[]; readonly label: Label };

  constructor(
    b: Builder,
    readonly sites: FailureSite[],
    readonly channel: Channel,
  ) {
    super(b);
  }

  /** Copies code, of which a failing check skips the rest. */
  guard(body: Body, recovery: Body): void {
    const { b } = this;
    const checks = ownChecks(body);
    if (checks.length === 0) return this.inline(body);
    const { claim, stamp, mailbox, token } = this.channel;
    const outer = this.#report;
    b.labelled('block', (done) => {
      const site = b.declare('i32', 'site');
      const words = Array.from({ length: mostOperands(checks) }, () => b.declare('u64', 'operand'));
      b.labelled('block', (label) => {
        this.#report = { site, words, label };
        this.inline(body);
        if (!neverFinishes(b.current.statements)) b.break(done);
      });
      b.if(b.op('eq', b.atomic('compareExchange', claim, i32(0), stamp), i32(0)), () => {
        b.store(mailboxWord(mailbox, MAILBOX_TOKEN), toWord(b, token));
        b.store(mailboxWord(mailbox, MAILBOX_SITE), toWord(b, b.get(site)));
        words.forEach((word, position) => b.store(mailboxWord(mailbox, MAILBOX_OPERANDS + position), b.get(word)));
      });
      this.inline(recovery);
    });
    this.#report = outer;
  }

  override statement(statement: Statement): Value | void {
    if (statement.kind === 'phase') return this.guard(statement.body, statement.recovery);
    if (statement.kind !== 'check') return super.statement(statement);
    const { b } = this;
    const report = this.#report;
    const number =
      this.sites.push({ failure: statement.failure, operandTypes: statement.operands.map(scalarTypeOf) }) - 1;
    return b.if(b.op('not', this.value(statement.condition)), () => {
      b.set(report.site, i32(number));
      statement.operands.forEach((operand, position) => b.set(report.words[position], toWord(b, this.value(operand))));
      b.break(report.label);
    });
  }
}

/** Those outside its phases. */
function ownChecks(body: Body): Check[] {
  return body.flatMap((statement) =>
    statement.kind === 'check' ? [statement] : statement.kind === 'phase' ? [] : bodiesOf(statement).flatMap(ownChecks),
  );
}

function mostOperands(checks: readonly Check[]): number {
  return checks.reduce((most, { operands }) => Math.max(most, operands.length), 0);
}

function remarkOn({ failure, position }: Check): Remark {
  return { kind: 'check', text: failure.reason === 'throw' ? 'may throw' : `${failure.description} check`, position };
}

function guardLaunch(launch: Launch, b: Builder, sites: FailureSite[]): void {
  const checks = findAll(launch.body, 'check');
  const wordCount = mostOperands(checks);
  if (wordCount > MAILBOX_RESULTS - MAILBOX_OPERANDS) {
    throw compileError(
      `An error may carry ${MAILBOX_RESULTS - MAILBOX_OPERANDS} values out of a kernel.`,
      checks.find(({ operands }) => operands.length === wordCount)!.position,
    );
  }
  const [mayHaveFailed, token, mailbox] = [
    b.ask('mayHaveFailed', 'bool'),
    b.ask('programToken', 'f64'),
    b.ask('mailbox', 'array'),
  ];
  const status =
    findAll(launch.body, 'atomic').find(({ array }) => array.kind === 'ask')?.array ?? b.ask('status', 'array');
  const claim: Access = { array: status, element: 'i32', index: i32(STATUS_FAILED) };

  const work = launch.body.find(({ kind }) => kind === 'block') as Labelled | undefined;
  const meets = checks.length > 0 && holdsAny(work!.body, 'barrier');
  const stamp = meets ? b.ask('launchNumber', 'i32') : i32(1);
  const writer = new CheckWriter(b, sites, { claim, stamp, mailbox, token });
  const guarded = (): void =>
    b.labelled('block', (done) => {
      b.if(mayHaveFailed, () => {
        const held = b.load(claim);
        b.breakIf(b.op('and', b.op('ne', held, i32(0)), meets ? b.op('ne', held, stamp) : TRUE), done);
      });
      writer.guard([work!], []);
    });

  // Unrolling repeats a check that the user wrote once.
  const written = [...new Map(checks.map((check) => [check.position ?? check, check])).values()];
  const body = b.body(() => {
    for (const statement of launch.body) {
      if (statement === work) guarded();
      else writer.inline([statement]);
    }
  });
  b.add<Launch>({ ...launch, body, remarks: [...launch.remarks, ...written.map(remarkOn)] });
}

export function recordFailures(program: Program): Program {
  const failureSites: FailureSite[] = [];
  return { ...replaceLaunches(program, (launch, b) => guardLaunch(launch, b, failureSites)), failureSites };
}
