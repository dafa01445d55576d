// Where each lane walks along a row of its own, every round would gather from as many cache lines as there are lanes, and
// rows that lie a power of two apart would evict each other. So the loop takes a strip of rounds at a time. It copies that
// stretch of each row into a small array, transposing squares of one short vector a side, and the rounds then read whole vectors.
// Stores go the other way, after the strip.
import { LaneShapes } from '../../analysis/lanes.ts';
import type { Access, For, Load, Store, Value } from '../../ir/nodes.ts';
import { ELEMENT_BYTES, registerType } from '../../ir/types.ts';
import { i32, int, numberOf } from '../../ir/values.ts';
import { accessesIn, certainHead, definedIn, exitsOf, findAll, holdsAny } from '../../ir/walk.ts';
import type { VectorBuilder } from './builder.ts';
import { spill } from './one-by-one.ts';

/** The rounds in a strip. Its vectors are read long after the pieces were written, which processors would else wait for. */
export const STRIP = 64;
/** Every vector unit can transpose so many bytes cheaply. */
const SIDE_BYTES = 16;
const FEWEST_ROUNDS = 8;
const MAX_ROWS = 6;

/** Accesses of one element in each round, which the next round's follows. */
export type Row = readonly (Load | Store)[];

/** The rows along which a loop walks, among lanes of these shapes. */
export function rowsOf(loop: For, shapes: LaneShapes): Row[] {
  const { index, start, end, body } = loop;
  if (index.type !== 'i32' || !shapes.isUniform(start) || !shapes.isUniform(end)) return [];
  if (numberOf(end)! - numberOf(start)! < FEWEST_ROUNDS || holdsAny(body, 'atomic')) return [];
  // Every round must run, unless the call fails.
  if ([...exitsOf(body)].some((label) => label === loop.label || shapes.holds(label))) return [];
  const [along, inside, accesses] = [new LaneShapes(index, body), definedIn(body), accessesIn(body)];
  const fixed = new Set<Value>();
  for (const operation of findAll(body, 'operation'))
    if (operation.args.every((arg) => !inside.has(arg) || fixed.has(arg))) fixed.add(operation);

  const { length: certainLength } = certainHead(body);
  const certain = body.filter(
    (each, place): each is Load | Store => each.kind === 'store' || (each.kind === 'load' && place < certainLength),
  );
  const rows: Row[] = [];
  for (const access of certain) {
    const { array, element, index: position } = access;
    const across = shapes.strideOf(position);
    if (across === 0 || across === 1 || along.strideOf(position) !== 1 || !fixed.has(position) || inside.has(array))
      continue;
    const row = certain.filter(
      (other) => other.array === array && other.element === element && other.index === position,
    );
    const sharers = accesses.filter((other) => other.array === array);
    // The strip would not cut a stored value to a narrow element for a load that follows.
    const isAlone =
      sharers.length === row.length &&
      (element === registerType(element) || row.slice(1).every(({ kind }) => kind === 'store'));
    if (row[0] === access && (isAlone || sharers.every(({ kind }) => kind === 'load'))) rows.push(row);
  }
  return rows.slice(0, MAX_ROWS);
}

function transposed(b: VectorBuilder, square: readonly Value[]): readonly Value[] {
  const half = square.length / 2;
  let vectors = square;
  for (let zipped = 1; zipped < square.length; zipped *= 2) {
    const before = vectors;
    vectors = before.map((_, at) => b.op(at % 2 ? 'zipHigh' : 'zipLow', before[at >> 1], before[half + (at >> 1)]));
  }
  return vectors;
}

/** A strip of one row in every lane. */
export class Strip {
  readonly #row: Access;
  /** Where each lane's row starts. */
  readonly #starts: Access;
  readonly #cells: Access;

  /** The access is that of the loop's first round. */
  constructor(
    readonly b: VectorBuilder,
    readonly row: Row,
    readonly lanes: number,
    { array: source, element: stored, index: starts }: Access,
  ) {
    const element = registerType(row[0].element);
    const array = b.allocate({
      space: 'private',
      element,
      length: int(STRIP * lanes),
      contents: 'undefined',
      name: 'strip',
    });
    this.#row = { array: source, element: stored, index: starts };
    this.#cells = { array, element, index: i32(0) };
    this.#starts = spill(b, starts, lanes);
  }

  /** The lanes' elements for one round of the strip. */
  at(round: Value, lane: Value = i32(0)): Access {
    return { ...this.#cells, index: this.b.op('add', this.b.op('mul', round, i32(this.lanes)), lane) };
  }

  /** Moves so many rounds, from `offset` on, into the strip or out of it. */
  copy(direction: 'in' | 'out', offset: Value, rounds: Value): void {
    const { b, lanes } = this;
    const side = SIDE_BYTES / ELEMENT_BYTES[this.#cells.element];
    const { array, element } = this.#row;
    const inRow = (first: Value, round: Value): Access => ({ array, element, index: b.op('add', first, round) });
    const firstOf = (lane: Value): Value => b.op('add', b.load({ ...this.#starts, index: lane }), offset);
    const ordered = <T>(ofRow: T, ofStrip: T): T[] => (direction === 'in' ? [ofRow, ofStrip] : [ofStrip, ofRow]);
    const squares = b.op('shr', rounds, i32(Math.log2(side)));
    b.for(i32(0), i32(lanes / side), (group) => {
      const lane = b.op('mul', group, i32(side));
      const firsts = Array.from({ length: side }, (_, at) => firstOf(b.op('add', lane, i32(at))));
      b.for(i32(0), squares, (square) => {
        const round = b.op('mul', square, i32(side));
        const [from, to] = ordered(
          firsts.map((first) => inRow(first, round)),
          firsts.map((_, at) => this.at(b.op('add', round, i32(at)), lane)),
        ).map((accesses) => accesses.map((access) => ({ ...access, lanes: side, stride: 1 })));
        transposed(
          b,
          from.map((access) => b.loadLanes(access)),
        ).forEach((vector, at) => b.storeLanes(to[at], vector));
      });
    });
    b.for(b.op('mul', squares, i32(side)), rounds, (round) =>
      b.for(i32(0), i32(lanes), (lane) => {
        const [from, to] = ordered(inRow(firstOf(lane), round), this.at(round, lane));
        b.store(to, b.load(from));
      }),
    );
  }
}
