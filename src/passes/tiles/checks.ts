// A check that is left in a fold mostly concerns one operand, as with a row that is a `subarray` or comes from a list.
// It then does not depend on one of the indices, so a small launch can make it beforehand, with that index held at
// its first value. If one fails, later launches do nothing.
import type { Builder } from '../../ir/builder.ts';
import type { Body, Launch, Remark, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { i32, int } from '../../ir/values.ts';
import { carriedBy, findAll, holdsAny, localsIn, mapBodies, writtenArrays } from '../../ir/walk.ts';
import { Dependence, inputsOf, slice } from './dependence.ts';
import type { Nest } from './nest.ts';
import type { Parts } from './promotion.ts';

/** An index with its bounds, as the host's integers. */
interface Range {
  readonly index: Value;
  readonly start: Value;
  readonly end: Value;
}

export interface Precheck {
  readonly ranges: readonly Range[];
  /** The range whose first value stands for all. */
  readonly held: Range;
  readonly code: Body;
}

const GRID_DIMENSIONS = 3;

const holdsCheck = (statement: Statement): boolean => holdsAny([statement], 'check');

export function withoutChecks(body: Body): Body {
  return body.flatMap((statement) =>
    statement.kind === 'check' ? [] : [holdsCheck(statement) ? mapBodies(statement, withoutChecks) : statement],
  );
}

/** What stands for the checks of a prologue and its loop, unless one of them cannot be made ahead. */
export function prechecksOf(nest: Nest, { prologue, loop }: Parts, steps: Range): Precheck[] | undefined {
  const all = [...prologue, ...loop.body];
  const checking = all.filter(holdsCheck);
  if (checking.length === 0) return [];
  // Each launch makes all the checks, since an access may rely on any earlier one.
  const code = slice(all, [...(checking as Value[]), ...inputsOf(checking.filter(({ kind }) => kind !== 'check'))]);
  const written = writtenArrays(nest.iteration);
  const used = localsIn(
    code.filter((statement) => loop.body.includes(statement)),
    'get',
    'set',
  );
  const touchesOutput = findAll(code, 'load', 'store', 'atomic').some(({ array }) => written.has(array));
  if (touchesOutput || carriedBy(loop.body).some((local) => used.has(local))) return undefined;

  const ranges = [...nest.dimensions.map(({ index, extent }) => ({ index, start: int(0), end: extent })), steps];
  const dependence = new Dependence();
  ranges.forEach(({ index }, at) => dependence.mark(index, 1 << at));
  dependence.follow(code);
  const needless = new Set(
    checking.map((check) => ranges.findLast((_, at) => (dependence.of(check) & (1 << at)) === 0)),
  );
  if (needless.has(undefined)) return undefined;
  return ranges
    .filter((range) => needless.has(range))
    .map((held) => ({ held, ranges: ranges.filter((range) => range !== held), code }));
}

/** No range may be empty. */
export function writePrecheck(b: Builder, launch: Launch, { held, ranges, code }: Precheck): void {
  const extents = ranges.map(({ start, end }) => b.op('sub', b.convert('int', end), b.convert('int', start)));
  const writer = new Rewriter(b);
  function level(at: number): void {
    if (at === ranges.length) {
      writer.values.set(held.index, b.convert('i32', held.start));
      return writer.inline(code);
    }
    const visit = (count: Value): void => {
      writer.values.set(ranges[at].index, b.op('add', b.convert('i32', ranges[at].start), count));
      level(at + 1);
    };
    return b.for(i32(0), b.convert('i32', extents[at]), visit, at < GRID_DIMENSIONS ? 'parallel' : 'serial');
  }
  const remarks: Remark[] = [
    { kind: 'applied', text: 'makes the checks of a tiled loop ahead of it, once for each operand' },
  ];
  const body = b.body(() => level(0));
  b.add<Launch>({ ...launch, body, extents: extents.slice(0, GRID_DIMENSIONS), overwrites: [], remarks });
}
