// The single instructions that the math library is written with.
import type { Value } from '../../ir/nodes.ts';
import { constant } from '../../ir/values.ts';
import * as primitives from '../../language/primitives.ts';
import type { Evaluator } from '../evaluator.ts';
import { realOp } from '../numbers.ts';
import { entriesFor, type Entry } from './builtin.ts';
import { numeric, word } from './math.ts';

const signed = ({ b }: Evaluator, x: Value): Value => b.convert('int', b.convert('i32', x));
const bitsOf = ({ b }: Evaluator, x: Value): Value => b.bitcast('u64', b.convert('f64', x));

export function primitiveBuiltins(): Entry[] {
  const wordBits = constant('i32', 32);
  return entriesFor(primitives, {
    fma: numeric((ev, x, y, z) => realOp(ev, 'fma', x, y, z)),
    multiplyAdd: numeric((ev, x, y, z) => realOp(ev, 'multiplyAdd', x, y, z)),
    roundToEven: numeric((ev, x) => realOp(ev, 'roundEven', x)),
    copySign: numeric((ev, x, y) => realOp(ev, 'copySign', x, y)),
    truncateToInt32: numeric(signed),
    highWord: numeric((ev, x) => signed(ev, ev.b.op('shr', bitsOf(ev, x), wordBits))),
    lowWord: numeric((ev, x) => signed(ev, bitsOf(ev, x))),
    fromWords: numeric((ev, high, low) => {
      const { b } = ev;
      const [upper, lower] = [high, low].map((half) => b.convert('u64', word(ev, half)));
      return b.bitcast('f64', b.op('or', b.op('shl', upper, wordBits), lower));
    }),
    floatBits: numeric((ev, x) => signed(ev, ev.b.bitcast('i32', ev.b.convert('f32', x)))),
    floatFromBits: numeric(({ b }, bits) => b.bitcast('f32', b.op('wrap', bits))),
    multiplyHigh: numeric((ev, x, y) => ev.b.convert('int', ev.b.op('mulHigh', word(ev, x), word(ev, y)))),
  });
}
