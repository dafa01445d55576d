// Turns the checks of device code into the exchange that `ir/protocol.ts` describes. A thread that fails
// leaves its work but not the kernel, so it still meets the barriers of a reduction.
import type { Builder } from '../ir/builder.ts';
import type {
  Access,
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
import { constant, scalarTypeOf } from '../ir/values.ts';
import { findAll } from '../ir/walk.ts';
import { compileError } from '../source/diagnostics.ts';
import { replaceLaunches } from './pass.ts';

const i32 = (value: number): Value => constant('i32', value);

/** A scalar as the word that carries it to the host: a 64-bit integer as it is, anything else as an f64. */
export function toWord(b: Builder, value: Value): Value {
  if (isWide(value.type)) return b.convert('u64', value);
  return b.bitcast(
    'u64',
    value.type === 'bool' ? b.select(value, constant('f64', 1), constant('f64', 0)) : b.convert('f64', value),
  );
}

export function mailboxWord(array: Value, word: number): Access {
  return { array, element: 'u64', index: i32(word) };
}

class CheckWriter extends Rewriter {
  constructor(
    b: Builder,
    readonly sites: FailureSite[],
    readonly report: { readonly site: Local; readonly words: readonly Local[]; readonly label: Label },
  ) {
    super(b);
  }

  override statement(statement: Statement): Value | void {
    if (statement.kind !== 'check') return super.statement(statement);
    const { b, report } = this;
    const number =
      this.sites.push({ failure: statement.failure, operandTypes: statement.operands.map(scalarTypeOf) }) - 1;
    return b.if(b.op('not', this.value(statement.condition)), () => {
      b.set(report.site, i32(number));
      statement.operands.forEach((operand, position) => b.set(report.words[position], toWord(b, this.value(operand))));
      b.break(report.label);
    });
  }
}

function remarkOn({ failure, position }: Check): Remark {
  return { kind: 'check', text: failure.reason === 'throw' ? 'may throw' : `${failure.description} check`, position };
}

function guardLaunch(launch: Launch, b: Builder, sites: FailureSite[]): void {
  const checks = findAll(launch.body, 'check');
  const wordCount = Math.max(0, ...checks.map(({ operands }) => operands.length));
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

  const guarded = (work: Labelled): void =>
    b.labelled('block', (done) => {
      b.if(mayHaveFailed, () => b.breakIf(b.op('ne', b.load(claim), i32(0)), done));
      if (checks.length === 0) return void b.add(work);
      const site = b.declare('i32', 'site');
      const words = Array.from({ length: wordCount }, () => b.declare('u64', 'operand'));
      b.labelled('block', (label) => {
        new CheckWriter(b, sites, { site, words, label }).inline([work]);
        b.break(done);
      });
      return b.if(b.op('eq', b.atomic('compareExchange', claim, i32(0), i32(1)), i32(0)), () => {
        b.store(mailboxWord(mailbox, MAILBOX_TOKEN), toWord(b, token));
        b.store(mailboxWord(mailbox, MAILBOX_SITE), toWord(b, b.get(site)));
        words.forEach((word, position) => b.store(mailboxWord(mailbox, MAILBOX_OPERANDS + position), b.get(word)));
      });
    });

  // Unrolling repeats a check that the user wrote once.
  const written = [...new Map(checks.map((check) => [check.position ?? check, check])).values()];
  const position = launch.body.findIndex(({ kind }) => kind === 'block');
  const body = launch.body.toSpliced(position, 1, ...b.body(() => guarded(launch.body[position] as Labelled)));
  b.add<Launch>({ ...launch, body, remarks: [...launch.remarks, ...written.map(remarkOn)] });
}

export function recordFailures(program: Program): Program {
  const failureSites: FailureSite[] = [];
  return { ...replaceLaunches(program, (launch, b) => guardLaunch(launch, b, failureSites)), failureSites };
}
