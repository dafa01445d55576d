// When does each element that a launch updates belong to one iteration? And when does it overwrite a whole array?
//
// Both read an index as a number in a mixed radix. Take the term with the largest stride. If everything
// else stays within a window narrower than that stride, the index determines that term; go on with the
// rest. If every parallel index is determined in this way, no two iterations meet.
import type { Access, Body, For, Value } from '../ir/nodes.ts';
import { ELEMENT_BYTES } from '../ir/types.ts';
import { FALSE, int, TRUE } from '../ir/values.ts';
import { accessesIn, definedIn, exitsOf } from '../ir/walk.ts';
import { Query, type Side, type SymbolicBounds } from './bounds.ts';
import { Polynomial, type Term } from './polynomial.ts';

/** A guess at which stride is the larger, which the guard then confirms. */
function compareStrides(a: Polynomial, b: Polynomial): number {
  return a.degree - b.degree || Math.abs(a.terms[0].coefficient) - Math.abs(b.terms[0].coefficient);
}

function spread(bounds: SymbolicBounds, indices: readonly Polynomial[]): Polynomial[] | undefined {
  const ends = (['min', 'max'] as Side[]).map((side) =>
    bounds.extreme(
      side,
      indices.map((index) => bounds.bound(index, side, undefined, new Query())),
    ),
  );
  return ends.every((end) => end !== undefined) ? ends : undefined;
}

function determines(bounds: SymbolicBounds, indices: readonly Polynomial[], parallel: readonly Value[]): Value {
  if (parallel.length === 0) return TRUE;
  const { b } = bounds;
  const strides = indices.flatMap((index) =>
    index.atoms.filter(bounds.varies).map((atom) => index.coefficientOf(atom)),
  );
  if (strides.length === 0) return FALSE;
  const stride = strides.reduce((best, next) => (compareStrides(next, best) > 0 ? next : best));
  const digits = indices.map((index) =>
    index.atoms.filter((atom) => bounds.varies(atom) && index.coefficientOf(atom).key === stride.key),
  );
  const found = parallel.find((index) => digits.flat().includes(index));
  if (found && !digits.every((digit) => digit.length === 1 && digit[0] === found)) return FALSE;

  const rests = indices.map((index, site) => digits[site].reduce((rest, atom) => rest.without(atom), index));
  const window = spread(bounds, rests);
  if (!window) return FALSE;
  const fits = b.op('lt', bounds.emit(window[1].minus(window[0])), b.op('abs', bounds.emit(stride)));
  const undetermined = parallel.filter((index) => index !== found);
  return b.op('and', fits, determines(bounds, rests, undetermined));
}

/** The indices, less an offset that is the same throughout one run of the loop, such as a group's own. */
function relativeIndices(bounds: SymbolicBounds, stores: readonly Access[], loop: For): Polynomial[] {
  const indices = stores.map(({ index }) => bounds.expand(index));
  const inside = definedIn([loop]);
  const isOffset = ({ atoms }: Term): boolean => atoms.some((atom) => bounds.varies(atom) && !inside.has(atom));
  const offset = new Polynomial(indices[0].terms.filter(isOffset));
  return indices.map((index) => index.minus(offset));
}

/** A condition on the host's values under which no two iterations of a nest make these accesses to one element. */
export function ownership(bounds: SymbolicBounds, stores: readonly Access[], grid: readonly For[]): Value {
  const { b } = bounds;
  if (stores.some(({ element }) => element !== stores[0].element)) return FALSE;
  const parallel = grid.map(({ index }) => index);
  const indices = relativeIndices(bounds, stores, grid[0]);
  const together = determines(bounds, indices, parallel);

  // Planes such as `a[i]` and `a[n + i]` may instead be owned one by one, and lie apart.
  const planes = new Map<string, Polynomial[]>();
  for (const index of indices) {
    const offset = index.atoms
      .filter(bounds.varies)
      .reduce((rest, atom) => rest.without(atom), index.minus(index.constantTerm));
    planes.set(offset.key, [...(planes.get(offset.key) ?? []), index]);
  }
  const spans = [...planes.values()].map((plane) => spread(bounds, plane)?.map((end) => bounds.emit(end)));
  if (planes.size === 1 || !spans.every((span) => span !== undefined)) return together;
  const apart = spans.flatMap((span, at) =>
    spans.slice(0, at).map((other) => b.op('or', b.op('lt', span[1], other[0]), b.op('lt', other[1], span[0]))),
  );
  const each = [...planes.values()].map((plane) => determines(bounds, plane, parallel));
  return b.op('or', together, b.allOf([...each, ...apart]));
}

/** How many bytes from the array's start the launch is sure to overwrite, if it does not read the array. */
export function overwrittenBytes(
  bounds: SymbolicBounds,
  body: Body,
  array: Value,
  grid: readonly For[],
): Value | undefined {
  const { b } = bounds;
  const accesses = accessesIn(body).filter((access) => access.array === array);
  const iteration = grid.at(-1)?.body ?? [];
  const stores = iteration.filter((statement) => statement.kind === 'store').filter((store) => store.array === array);
  if (
    stores.length === 0 ||
    exitsOf(iteration).size > 0 ||
    accesses.some(({ kind, element }) => kind !== 'store' || element !== stores[0].element)
  )
    return undefined;

  const indices = stores.map(({ index }) => bounds.expand(index));
  const base = indices[0].minus(indices[0].constantTerm);
  const offsets = new Set(indices.map((index) => index.minus(base).constant));
  let run = 0;
  while (offsets.has(run)) run++;
  const strides = grid.map(({ index, end }) => ({ stride: base.coefficientOf(index), end }));
  const isPlain =
    grid.reduce((rest, { index }) => rest.without(index), base).constant === 0 &&
    strides.every(({ stride }) => stride.constant !== 0);
  if (!isPlain) return undefined;

  let covered: Value = int(run);
  for (const { stride, end } of strides.toSorted((x, y) => compareStrides(x.stride, y.stride))) {
    covered = b.select(
      b.op('eq', bounds.emit(stride), covered),
      b.op('mul', covered, b.op('max', end, int(0))),
      int(0),
    );
  }
  return b.op('mul', covered, int(ELEMENT_BYTES[stores[0].element]));
}
