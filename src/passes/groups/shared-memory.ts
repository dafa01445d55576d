// Has the host size the shared arrays whose lengths are not constants, and holds each launch to the device's limit.
import { Query, SymbolicBounds } from '../../analysis/bounds.ts';
import { analyzeRanges, type Ranges } from '../../analysis/ranges.ts';
import { OutOfMemoryError } from '../../errors.ts';
import type { Builder } from '../../ir/builder.ts';
import type {
  Allocate,
  Body,
  Dispatch,
  Failure,
  For,
  Input,
  Launch,
  Program,
  Remark,
  Statement,
  Value,
} from '../../ir/nodes.ts';
import { applied, known, makerOf, operand, type Phrase, raising, type Recipe, spell } from '../../ir/recipes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { sharedArraysOf } from '../../ir/shared-arrays.ts';
import { ELEMENT_BYTES, MAX_LENGTH, SHARED_ALIGNMENT } from '../../ir/types.ts';
import { FALSE, int } from '../../ir/values.ts';
import { arraysIn } from '../../ir/walk.ts';
import { compileError } from '../../source/diagnostics.ts';
import type { Position } from '../../source/position.ts';
import { type PassContext, replaceLaunches } from '../pass.ts';
import { placeLine } from '../wording.ts';

const ADVICE = 'Make the arrays in the `groups` body smaller, and use more groups.';

const shortage = (need: Phrase, limit: number): Recipe =>
  spell`A work-group needs ${need} bytes of shared memory, but the limit on this device is ${limit}.`;

function failure(position: Position | undefined, message: Recipe): Failure {
  return {
    reason: 'limit',
    description: 'shared memory',
    raise: raising(OutOfMemoryError, spell`${message} ${ADVICE}${placeLine(position)}`),
  };
}

function bytesOf(b: Builder, { element }: Allocate, length: Value): Value {
  return b.op('mul', length, int(ELEMENT_BYTES[element]));
}

function padded(b: Builder, { element }: Allocate, length: Value): Value {
  const unit = int(SHARED_ALIGNMENT / ELEMENT_BYTES[element]);
  return b.op('mul', b.op('max', b.op('divCeil', length, unit), int(1)), unit);
}

/** The host's length for each array that is sized at launch. One without a known bound gets a share of what is left. */
function capacities(b: Builder, launch: Launch, host: Ranges, limit: number): Map<Allocate, Value> {
  const { body } = launch;
  const { sized } = sharedArraysOf(launch);
  const bounds = new SymbolicBounds(
    b,
    body,
    analyzeRanges(body, (value) => host.of(value)),
    new Map(),
  );
  const varying = sized.filter(({ length }) => bounds.varies(length));
  const lengths = new Map<Allocate, Value>();
  let left: Value = b.op('sub', int(limit), b.ask('fixedSharedBytes', 'int'));
  for (const array of sized.filter((each) => !varying.includes(each))) {
    // A length that is no length at all gets JavaScript's error, from the code that makes the array.
    const length = padded(b, array, b.select(b.op('inBounds', array.length, int(MAX_LENGTH)), array.length, int(0)));
    lengths.set(array, length);
    left = b.op('sub', left, bytesOf(b, array, length));
  }
  const mostOf = (array: Allocate): Value | undefined => {
    const bound = bounds.bound(bounds.expand(array.length), 'max', undefined, new Query(true));
    return bound && bounds.emit(bound);
  };
  const bounded = varying
    .map((array) => ({ array, most: mostOf(array) }))
    .toSorted((x, y) => Number(!x.most) - Number(!y.most));
  bounded.forEach(({ array, most }, position) => {
    const units = b.op('divFloor', left, int((varying.length - position) * SHARED_ALIGNMENT));
    const share = b.op('mul', units, int(SHARED_ALIGNMENT / ELEMENT_BYTES[array.element]));
    const fits = most ? b.op('le', bytesOf(b, array, padded(b, array, most)), left) : FALSE;
    lengths.set(array, padded(b, array, b.select(fits, most ?? share, share)));
    left = b.op('sub', left, bytesOf(b, array, lengths.get(array)!));
  });
  return lengths;
}

class Sizer extends Rewriter {
  constructor(
    b: Builder,
    readonly lengths: ReadonlyMap<Allocate, Value>,
    readonly limit: number,
  ) {
    super(b);
  }

  write(launch: Launch): Body {
    return this.b.body(() => {
      for (const [array, length] of this.lengths) this.values.set(array, this.b.allocate({ ...array, length }));
      this.inline(launch.body);
    });
  }

  override for(loop: For, start: Value, end: Value): void {
    const makesOne = arraysIn(loop.body, 'shared').some((array) => this.lengths.has(array));
    super.for(makesOne ? { ...loop, reusesArray: true } : loop, start, end);
  }

  override statement(statement: Statement): Value | void {
    const capacity = statement.kind === 'allocate' ? this.lengths.get(statement) : undefined;
    if (!capacity || statement.kind !== 'allocate') return super.statement(statement);
    const { b } = this;
    const length = this.value(statement.length);
    // A length that the host knows has all its room.
    if (!this.values.has(statement.length)) return undefined;
    const [wanted, room] = [0, 1].map((at) => applied('product', operand(at), known(ELEMENT_BYTES[statement.element])));
    const message = spell`This array needs ${wanted} bytes of shared memory, but of the device's limit of ${this.limit} it can have ${room}.`;
    return b.check(b.op('le', length, capacity), failure(statement.position, message), [length, capacity]);
  }
}

export function sizeSharedArrays(program: Program, { target }: PassContext): Program {
  let host: Ranges | undefined;
  return replaceLaunches(program, (launch, b) => {
    if (sharedArraysOf(launch).sized.length === 0) return void b.add(launch);
    const lengths = capacities(b, launch, (host ??= analyzeRanges(program.body)), target.sharedMemory);
    return void b.add<Launch>({ ...launch, body: new Sizer(b, lengths, target.sharedMemory).write(launch) });
  });
}

class Limiter extends Rewriter {
  /** The dispatch that each statement of the host leads up to. */
  readonly #next = new Map<Statement, Dispatch>();

  constructor(readonly limit: number) {
    super();
  }

  override inline(body: Body): void {
    let next: Dispatch | undefined;
    for (const statement of body.toReversed()) {
      if (statement.kind === 'dispatch') next = statement;
      else if (statement.kind === 'ask' && next) this.#next.set(statement, next);
    }
    super.inline(body);
  }

  override statement(statement: Statement): Value | void {
    if (statement.kind === 'ask' && statement.query === 'fixedSharedBytes')
      return int(sharedArraysOf(this.#next.get(statement)?.kernel ?? { body: [] }).fixedBytes);
    return super.statement(statement.kind === 'dispatch' ? this.#limited(statement) : statement);
  }

  #limited(dispatch: Dispatch): Dispatch {
    const { b, limit } = this;
    const { kernel, args, variant, position, remarks } = dispatch;
    const { fixedBytes, sized } = sharedArraysOf(kernel);
    // The general variant may need a little more, and might never run.
    if (fixedBytes > limit && variant === 'fast')
      throw compileError(makerOf(shortage(fixedBytes, limit))([]) as string, position, ADVICE);
    const bytes = sized.map((array) => bytesOf(b, array, this.value(args[(array.length as Input).slot])));
    const need = bytes.reduce((sum, each) => b.op('add', sum, each), int(fixedBytes));
    b.check(b.op('le', need, int(limit)), failure(position, shortage(operand(0), limit)), [need]);
    const amounts = [
      ...(fixedBytes > 0 ? [`${fixedBytes} bytes of shared memory`] : []),
      ...(sized.length > 0 ? ['shared memory that is sized at launch'] : []),
    ];
    return { ...dispatch, remarks: [...remarks, ...amounts.map((text): Remark => ({ kind: 'grid', text }))] };
  }
}

/** Comes last, since passes add shared arrays of their own. */
export function limitSharedMemory(program: Program, { target }: PassContext): Program {
  return new Limiter(target.sharedMemory).program(program);
}
