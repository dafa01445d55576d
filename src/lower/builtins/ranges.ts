import type { Value } from '../../ir/nodes.ts';
import { type Maker, operand, raising, spell } from '../../ir/recipes.ts';
import { int, isConstant } from '../../ir/values.ts';
import { isPromised } from '../../ir/walk.ts';
import { rolled } from '../../language/hints.ts';
import { groups, LOOP_ADVICE, parallel, START_RULE, STEP_RULE, threads } from '../../language/ranges.ts';
import { conditional, orDefault, whether } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { requireThat } from '../failures.ts';
import { isInteger, like, rounded, toNumber } from '../numbers.ts';
import {
  describe,
  type IntegerRange,
  isNumber,
  isUndefined,
  type JsValue,
  literal,
  mayBe,
  UNDEFINED,
} from '../values.ts';
import type { Entry } from './builtin.ts';
import { anyOrder, inOrder } from './intrinsics.ts';

const breaking = (rule: string): Maker => raising(RangeError, spell`${rule}, not ${operand(0)}.`);

function range(ev: Evaluator, order: IntegerRange['order'], args: readonly JsValue[]): IntegerRange {
  const { b } = ev;
  const [first = UNDEFINED, second = UNDEFINED, third = UNDEFINED] = args;
  const bounds = [
    conditional(
      ev,
      whether(ev, second, isUndefined),
      () => literal(0),
      () => first,
    ),
    orDefault(ev, second, () => first),
    orDefault(ev, third, () => literal(1)),
  ];
  const [from, to, by] = bounds.map((bound): Value => {
    if (!mayBe(bound, isNumber))
      ev.refuse(
        `The bounds of a range are numbers, and this is ${describe(bound)}.`,
        `${LOOP_ADVICE} If you have, check the kinds and the order of the call's arguments.`,
      );
    return toNumber(ev, bound);
  });
  if (isPromised(order)) {
    requireThat(ev, isInteger(ev, from), 'range start', breaking(START_RULE), [from]);
    requireThat(ev, b.op('and', isInteger(ev, by), b.op('lt', like(by, 0), by)), 'range step', breaking(STEP_RULE), [
      by,
    ]);
  }
  const [start, step] = [from, by].map((bound) => rounded(ev, 'trunc', bound));
  const span = b.op('sub', rounded(ev, 'ceil', to), start);
  return {
    kind: 'range',
    order,
    start: isConstant(start, -0) ? int(0) : start,
    step,
    count: b.op('divCeil', span, step),
  };
}

export function rangeBuiltins(): Entry[] {
  return [
    [parallel, { call: (ev, args) => range(ev, 'parallel', args) }],
    [groups, { call: (ev, args) => range(ev, 'groups', args) }],
    [threads, { call: (ev, args) => range(ev, 'threads', args) }],
    [anyOrder, { call: (ev, args) => range(ev, ev.region.libraryOrder, args) }],
    [rolled, { call: (ev, args) => ({ ...range(ev, 'serial', args), staysRolled: true }) }],
    [inOrder, { call: (ev, args) => range(ev, 'serial', args) }],
  ];
}
