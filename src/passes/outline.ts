// Moves each launch's code into a kernel. What it uses of the host's becomes a parameter, and what it sets
// of the host's travels back through the mailbox. Operations on `int` and `big` at either border run on the host.
import type { CompileError } from '../errors.ts';
import { Builder } from '../ir/builder.ts';
import type { Dispatch, Input, Kernel, Launch, Local, Operation, Program, Statement, Value } from '../ir/nodes.ts';
import { MAILBOX_RESULTS, MAILBOX_WORDS } from '../ir/protocol.ts';
import { Rewriter } from '../ir/rewriter.ts';
import { isHostOnly, isWide, type Type } from '../ir/types.ts';
import { arrayName, f64, input, isGlobal, keyOf, numberOf, scalarTypeOf } from '../ir/values.ts';
import { definedIn, freeValues, localsIn, privateBytes, writtenArrays } from '../ir/walk.ts';
import { compileError } from '../source/diagnostics.ts';
import { eliminateDeadCode } from './dead-code.ts';
import { mailboxWord, toWord } from './failures.ts';
import { type PassContext, replaceLaunches } from './pass.ts';
import type { Target } from './target.ts';

/** What a thread's stack is sure to hold on every device. */
const PRIVATE_BYTES = 192 * 1024;

function nameOf(hosted: Value): string {
  if (hosted.kind === 'ask') return hosted.query;
  return hosted.type === 'array' || hosted.kind === 'input' ? arrayName(hosted) : 'value';
}

class Outliner extends Rewriter {
  /** The host's value for each parameter. */
  readonly args = new Map<Input, Value>();
  /** What the host does once the results are in. */
  readonly afterwards: (() => void)[] = [];
  words = MAILBOX_RESULTS;
  readonly #parameters = new Map<string, Input>();
  /** Operations that have moved to the host. */
  readonly #onHost = new Map<Value, Value>();
  readonly #inside: ReadonlySet<Value>;
  readonly #ownLocals: ReadonlySet<Local>;

  constructor(
    readonly host: Builder,
    readonly mailbox: Value,
    { body }: Launch,
  ) {
    super(new Builder());
    this.#inside = definedIn(body);
    this.#ownLocals = localsIn(body, 'declare');
  }

  override value(value: Value): Value {
    const hosted = this.#hostValue(value);
    return hosted && hosted.kind !== 'constant' ? this.#parameter(hosted, value.type) : (hosted ?? super.value(value));
  }

  override statement(statement: Statement): Value | void {
    if (statement.kind === 'set' && !this.#ownLocals.has(statement.local)) {
      const receive = this.#send(statement.value);
      return void this.afterwards.push(() => this.host.set(statement.local, receive()));
    }
    if (statement.kind === 'allocate' && statement.length.kind !== 'constant') {
      const length = input('u32', -1, 'length');
      this.args.set(length, this.#hostValue(statement.length)!);
      return this.b.allocate({ ...statement, length });
    }
    if (statement.kind !== 'operation') return super.statement(statement);
    const { operator, type, args } = statement;
    const hostArgs = args.map((arg) => this.#hostValue(arg));
    if (
      !hostArgs.every((arg) => arg !== undefined) ||
      !(operator === 'disjoint' || args.some((arg) => isHostOnly(arg.type)))
    ) {
      return isHostOnly(type) ? undefined : super.statement(statement);
    }
    // Writing the parameter converts the number, which spares the host a BigInt.
    if (operator === 'convert' && args[0].type === 'int' && !isHostOnly(type))
      return this.#parameter(hostArgs[0], type);
    return void this.#onHost.set(statement, this.host.operation(operator, type, hostArgs));
  }

  #hostValue(value: Value): Value | undefined {
    return this.#inside.has(value) ? this.#onHost.get(value) : value;
  }

  #parameter(hosted: Value, type: Type): Input {
    const key = `${keyOf(hosted)} ${type}`;
    let parameter = this.#parameters.get(key);
    if (!parameter) {
      this.#parameters.set(key, (parameter = input(type, -1, nameOf(hosted))));
      this.args.set(parameter, hosted);
    }
    return parameter;
  }

  /** Posts a value, and gives the means for the host to rebuild it. */
  #send(value: Value): () => Value {
    const { b, host, mailbox } = this;
    const hosted = this.#hostValue(value);
    if (hosted) return () => hosted;
    if (isHostOnly(value.type)) {
      const { operator, type, args } = value as Operation;
      const parts = args.map((arg) => this.#send(arg));
      return () =>
        host.operation(
          operator,
          type,
          parts.map((part) => part()),
        );
    }
    const word = mailboxWord(mailbox, this.words++);
    b.store({ ...word, array: this.value(mailbox) }, toWord(b, this.value(value)));
    const type = scalarTypeOf(value);
    return () => {
      const number = host.load({ ...word, element: isWide(type) ? type : 'f64' });
      return type === 'bool' ? host.op('ne', number, f64(0)) : host.convert(type, number);
    };
  }
}

export function tooManyParameters({ position }: Launch, { parameters }: Target): CompileError {
  return compileError(
    `This loop exchanges more than ${parameters} separate values with the host.`,
    position,
    'Keep them in a typed array.',
  );
}

function outline(launch: Launch, host: Builder, name: string, { target }: PassContext): void {
  const mailbox =
    freeValues(launch.body).find((value) => value.kind === 'ask' && value.query === 'mailbox') ??
    host.ask('mailbox', 'array');
  const outliner = new Outliner(host, mailbox, launch);
  const draft = eliminateDeadCode(outliner.body(launch.body));
  const used = freeValues(draft) as Input[];
  if (used.filter(({ type }) => type === 'array').length > (target.arrayParameters ?? Infinity)) {
    throw compileError(
      `This loop uses more than ${target.arrayParameters} separate arrays, which is the limit on this device.`,
      launch.position,
      'Make them parts of one typed array.',
    );
  }
  if (used.length > target.parameters || outliner.words > MAILBOX_WORDS) throw tooManyParameters(launch, target);

  const ownBytes = privateBytes(draft);
  if (ownBytes > PRIVATE_BYTES) {
    throw compileError(
      `The arrays that one iteration makes may take ${PRIVATE_BYTES} bytes in all, and these take ${ownBytes}.`,
      launch.position,
      'Make one large array before the loop.',
    );
  }

  const parameters = used.map((parameter, slot): Input => input(parameter.type, slot, parameter.name));
  const numbering = new Rewriter();
  used.forEach((parameter, slot) => numbering.values.set(parameter, parameters[slot]));
  const body = numbering.body(draft);
  const args = used.map((parameter) => outliner.args.get(parameter)!);
  const written = new Set([...writtenArrays(body)].filter((array): array is Input => isGlobal(array)));
  const fallible = launch.remarks.some(({ kind }) => kind === 'check' || kind === 'watch');
  const sizes = launch.shape.slice(3).map(numberOf);
  const threads = sizes.every((size) => size !== undefined) ? sizes : undefined;
  const kernel: Kernel = {
    name,
    parameters,
    body,
    written,
    disjoint: launch.variant === 'fast',
    fallible,
    threads,
    residents: launch.residents,
  };

  const { variant, extents, shape, overwrites, remarks } = launch;
  host.add<Dispatch>({ kind: 'dispatch', kernel, args, variant, extents, shape, overwrites, remarks });
  if (outliner.words > MAILBOX_RESULTS) host.add({ kind: 'wait' });
  for (const finish of outliner.afterwards) finish();
}

export function outlineKernels(program: Program, context: PassContext): Program {
  let count = 0;
  const outlined = replaceLaunches(program, (launch, host) =>
    outline(launch, host, `kernel${count++}_${launch.variant}`, context),
  );
  return { ...outlined, body: eliminateDeadCode(outlined.body) };
}
