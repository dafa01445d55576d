// `for ... of`, `for ... in` and spreading.
import type { ForInStatement, ForOfStatement } from 'acorn';
import type { Value } from '../../ir/nodes.ts';
import { operand, spell } from '../../ir/recipes.ts';
import { constant, int, isConstant, numberOf, TRUE } from '../../ir/values.ts';
import { isPromised } from '../../ir/walk.ts';
import { arrayOf } from '../arrays/allocation.ts';
import { lengthOf, readElement } from '../arrays/indexing.ts';
import { isPackedTable } from '../arrays/tables.ts';
import { boundOf } from '../arrays/views.ts';
import { listOf } from '../builtins/collection-prelude.ts';
import { collectionClassOf, entriesOf } from '../builtins/collections.ts';
import { beginWalk } from '../builtins/iterators.ts';
import { callPrelude } from '../calls.ts';
import { branch, forOption, inRegion, mapOption, newTarget, type Target, withTarget } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { failWithTypeError, requireHere } from '../failures.ts';
import { considerHeap } from '../heap/host-arrays.ts';
import { CHOICE_LENGTH, LIST_LENGTH, SPREAD_LENGTH } from '../limits.ts';
import { enumerableKeys, hasProperty, staticKey } from '../objects/keys.ts';
import { asIndexable, getProperty } from '../objects/members.ts';
import { newList } from '../objects/objects.ts';
import { generalize, isRunTimeString } from '../strings/chars.ts';
import { codePointsOf } from '../strings/operators.ts';
import {
  type Definite,
  describe,
  type IntegerRange,
  isUndefined,
  type JsValue,
  literal,
  optionsOf,
  type Scalar,
  scalar,
  UNDEFINED,
} from '../values.ts';
import { Cell } from '../variables/cells.ts';
import { evaluate } from './expressions.ts';
import { isCustomIterable, walkCustom } from './generators.ts';
import { round, serialLoop } from './loops.ts';
import { bind } from './patterns.ts';
import { boundNames } from './questions.ts';
import { declareAll, execute, inNewScope } from './statements.ts';

/** Anything iterable, as items by position. */
export interface Sequence {
  /** A function, because a list may grow while it is walked. */
  length(): Value;
  item(position: Value): JsValue;
  /** Where some positions have no item. */
  readonly has?: (position: Value) => Value;
  /** Whether its items can only be told apart at compile time, or cost least that way. */
  readonly unroll: boolean;
  readonly staysRolled?: boolean | undefined;
}

function sequenceOf(ev: Evaluator, iterable: Definite, tested: boolean = false): Sequence {
  if (iterable.kind === 'range') {
    const { staysRolled } = iterable;
    const unroll = !staysRolled && !isPromised(iterable.order) && (numberOf(iterable.count) ?? Infinity) <= LIST_LENGTH;
    return {
      length: () => iterable.count,
      item: (position) => scalar(rangeItem(ev, iterable, position)),
      unroll,
      staysRolled,
    };
  }
  if (collectionClassOf(ev, iterable)) return entriesOf(ev, iterable);
  if (iterable.kind === 'iterator') {
    beginWalk(ev, iterable);
    if (collectionClassOf(ev, iterable.array)) return entriesOf(ev, iterable.array as Definite, iterable.yields);
    const values = sequenceOf(ev, iterable.array as Definite, tested);
    if (iterable.yields === 'values') return values;
    const entry = (position: Value): JsValue => arrayOf(ev, 'Array', [scalar(position), values.item(position)]);
    return { ...values, item: iterable.yields === 'keys' ? scalar : entry };
  }
  if (isRunTimeString(iterable)) return codePointsOf(ev, iterable);
  if (iterable.kind === 'known' && typeof iterable.value === 'string') {
    generalize(ev, iterable);
    return staticSequence([...iterable.value].map(literal));
  }
  if (iterable.kind === 'known') return failWithTypeError(ev, `${describe(iterable)} is not iterable`);
  const array = asIndexable(ev, iterable);
  // The items of a pair in the heap are one field, so either may seem to be the other, which only a run rules out.
  if (!array && ev.region.isConditional && lacksIterator(ev, iterable))
    return failWithTypeError(ev, `${describe(iterable)} is not iterable`);
  if (!array)
    return ev.refuse(
      `A kernel cannot iterate over ${describe(iterable)} of this kind.`,
      'Use an array, a typed array or a range.',
    );
  const isLong = array.kind === 'host' ? isPackedTable(ev, array.source) : array.kind !== 'list';
  if (array.kind === 'host' && !isLong) considerHeap(ev, array.source);
  const count = isLong ? Infinity : ev.demandConstant(lengthOf(ev, array))!;
  const item = (index: Value): JsValue =>
    readElement(ev, array, { index, name: 'the array', tested: tested || array.kind === 'stored' });
  return { length: () => lengthOf(ev, array), item, unroll: count <= CHOICE_LENGTH };
}

function lacksIterator(ev: Evaluator, value: Definite): boolean {
  if (value.kind !== 'stored') return value.kind === 'scalar';
  return optionsOf(getProperty(ev, value, Symbol.iterator)).every(isUndefined);
}

function staticSequence(items: readonly JsValue[]): Sequence {
  return { length: () => int(items.length), item: (position) => items[numberOf(position)!], unroll: true };
}

function rangeItem({ b }: Evaluator, { start, step }: IntegerRange, position: Value): Value {
  const distance = b.op('mul', position, step);
  return isConstant(start, 0) ? distance : b.op('add', start, distance);
}

/** Whether it is an iterable of the heap's or the user's, whose items cannot be listed now. */
export function hasRunTimeLength(ev: Evaluator, iterable: JsValue): boolean {
  if (iterable.kind === 'choice') return iterable.options.some(({ value }) => hasRunTimeLength(ev, value));
  if (iterable.kind === 'iterator') return hasRunTimeLength(ev, iterable.array);
  if (isRunTimeString(iterable) || iterable.kind === 'stored') return true;
  return collectionClassOf(ev, iterable) !== undefined || isCustomIterable(ev, iterable);
}

/** All the items of something whose length can be known now. */
export function itemsOf(ev: Evaluator, iterable: JsValue): JsValue[] {
  if (iterable.kind === 'choice') {
    const tuple = mapOption(ev, iterable, (option) => newList(ev, ev.newSite('items'), 'Array', itemsOf(ev, option)));
    if (tuple.kind === 'choice')
      ev.refuse('Arrays of different lengths may be spread here.', 'Spread each under its own condition.');
    return itemsOf(ev, tuple);
  }
  if (isCustomIterable(ev, iterable)) return itemsOf(ev, callPrelude(ev, listOf, UNDEFINED, [iterable]));
  const sequence = sequenceOf(ev, iterable, true);
  const length = sequence.length();
  const count = sequence.has ? undefined : ev.demandConstant(boundOf(ev, length));
  if (count === undefined || count > SPREAD_LENGTH) {
    return ev.refuse(
      `Only an array whose length is known at compile time, up to ${SPREAD_LENGTH}, can be spread here.`,
      'Use a loop, or `slice`.',
    );
  }
  const message = spell`A slice of ${count} elements is spread, but its array only has ${operand(0)} of them.`;
  requireHere(
    ev,
    ev.b.op('eq', length, int(count)),
    { reason: 'bounds', description: 'bounds', class: RangeError, message },
    [length],
  );
  return Array.from({ length: count }, (_, position) => sequence.item(int(position)));
}

function visitor(ev: Evaluator, { left, body }: ForOfStatement | ForInStatement): (item: JsValue) => void {
  return (item) =>
    inNewScope(ev, () => {
      declareAll(ev, [left]);
      if (left.type === 'VariableDeclaration') bind(ev, left.declarations[0].id, item, 'declaration');
      else bind(ev, left, item, 'assignment');
      execute(ev, body);
    });
}

export function forIn(ev: Evaluator, node: ForInStatement, names: readonly string[]): void {
  const visit = visitor(ev, node);
  forOption(ev, evaluate(ev, node.right), (object) => {
    // An earlier round may have removed the key.
    const remains = (key: JsValue): Value => {
      if (object.kind === 'list') return constant('bool', Number(staticKey(ev, key)) < object.cells.length);
      return object.kind === 'instance' ? hasProperty(ev, object, key) : TRUE;
    };
    const keys = staticSequence(enumerableKeys(ev, object).map(literal));
    walk(ev, keys, names, (key) => branch(ev, remains(key), () => visit(key)));
  });
}

export function forOf(ev: Evaluator, node: ForOfStatement, names: readonly string[]): void {
  const visit = visitor(ev, node);
  forOption(ev, evaluate(ev, node.right), (iterable) => {
    if (isCustomIterable(ev, iterable)) {
      const walkAll = (end: Target): void =>
        void walkCustom(ev, iterable, (item) => round(ev, names, end, () => visit(item)));
      return withTarget(ev, ev.newSite('iterator'), walkAll);
    }
    const sequence = ev.at(node.right, () => sequenceOf(ev, iterable));
    if (iterable.kind !== 'range' || iterable.order === 'serial' || sequence.unroll)
      return walk(ev, sequence, names, visit);
    const { left } = node;
    const [name = 'index'] = boundNames(left.type === 'VariableDeclaration' ? left.declarations[0].id : left);
    parallelLoop(ev, iterable, name, names, visit);
  });
}

/** In order, and not for a custom iterable. */
export function forEachItem(ev: Evaluator, iterable: Definite, visit: (item: JsValue) => void): void {
  walk(ev, sequenceOf(ev, iterable), [], visit);
}

function walk(ev: Evaluator, sequence: Sequence, names: readonly string[], visit: (item: JsValue) => void): void {
  const { b } = ev;
  if (sequence.unroll) {
    const site = ev.newSite('items');
    return withTarget(ev, site, (end) => {
      for (let position = 0; position < numberOf(sequence.length())!; position++) {
        ev.with('site', site.repetition(position).child('round'), () =>
          round(ev, names, end, () => visit(sequence.item(int(position)))),
        );
      }
    });
  }
  const counter = new Cell(ev, ev.newSite('position'), 'position', literal(0));
  const position = (): Value => (counter.read() as Scalar).value;
  serialLoop(ev, {
    names,
    tests: [() => b.op('lt', position(), sequence.length())],
    testsFirst: true,
    staysRolled: sequence.staysRolled,
    body: () => branch(ev, sequence.has?.(position()) ?? TRUE, () => visit(sequence.item(position()))),
    advance: () => counter.write(scalar(b.op('add', position(), int(1)))),
  });
}

function parallelLoop(
  ev: Evaluator,
  range: IntegerRange,
  name: string,
  names: readonly string[],
  visit: (item: JsValue) => void,
): void {
  const site = ev.newSite('parallel');
  if (isPromised(range.order)) ev.parallelLoops++;
  const fill: Parameters<typeof ev.b.for>[2] = (position, label) => {
    const end = newTarget(ev, site, label);
    inRegion(ev, 'parallel', () => {
      ev.region.order = range.order;
      const index = rangeItem(ev, range, position);
      const iterations = isPromised(range.order) ? [...ev.iterations, { name, index }] : ev.iterations;
      ev.with('iterations', iterations, () =>
        ev.with('site', site, () => round(ev, names, end, () => visit(scalar(index)))),
      );
      if (iterations !== ev.iterations) ev.loopVariables.set(position, { name, index });
    });
  };
  const { path } = ev;
  ev.b.for(int(0), range.count, fill, range.order);
  ev.path = path;
}
