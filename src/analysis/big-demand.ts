// How many low bits of each BigInt matter. The low bits of a sum, product or bitwise result depend only on
// the low bits of its operands, so what a store, a mask or `asUintN` drops need never be computed, however
// large it is. Demand flows backwards until nothing changes.
//
// On the device it stops at the limbs that a value's range fills, since the sign supplies the rest. The host
// takes values as they come, so there it has no such cap.
import type { Body, Local, Operation, Statement, Value } from '../ir/nodes.ts';
import { isMachineInteger } from '../ir/types.ts';
import { findAll, flatten, operandsOf } from '../ir/walk.ts';
import { type BigInterval, bitsOf, limbsFor, MAX_BITS } from './big-interval.ts';
import type { BigRanges } from './big-ranges.ts';

export interface Demand {
  /** The low bits of a device value or local that must be right. */
  of(holder: Value | Local): number;
  /** The same for each of a statement's operands that is a BigInt. */
  at(statement: Statement): readonly number[];
}

function ofOperands({ operator, type }: Operation, bits: number, [x, y]: readonly BigInterval[]): readonly number[] {
  switch (operator) {
    case 'add':
    case 'sub':
    case 'mul':
    case 'neg':
    case 'not':
    case 'or':
    case 'xor':
    case 'select':
      return [bits, bits, bits];
    case 'and': {
      // The narrower mask is needed whole, as its zeros hide the other side's missing bits.
      const [first, second] = [x, y].map((mask) => (mask.min >= 0n ? bitsOf(mask) : Infinity));
      return first < second ? [bits, Math.min(bits, first)] : [Math.min(bits, second), bits];
    }
    case 'shl':
    case 'shr': {
      const mostRight = Number(operator === 'shr' ? y.max : -y.min);
      return [bits === Infinity ? bits : Math.max(0, bits + mostRight), Infinity];
    }
    case 'pow':
      return [bits, Infinity];
    case 'asIntN':
    case 'asUintN':
      return [Math.min(bits, Number(y.max))];
    case 'convert':
      return [isMachineInteger(type) ? 64 : Infinity];
    default:
      return [Infinity, Infinity];
  }
}

function capped(bits: number, interval: BigInterval): number {
  return Math.min(bits, 64 * limbsFor(bitsOf(interval)));
}

export function analyzeDemand(body: Body, ranges: BigRanges): Demand {
  const deviceCode = findAll(body, 'launch').flatMap((launch) => flatten(launch.body));
  const onDevice = new Set<Statement | Value | Local>(
    deviceCode.map((statement) => (statement.kind === 'declare' ? statement.local : statement)),
  );
  const demands = new Map<Value | Local, number>();
  const of = (holder: Value | Local): number => demands.get(holder) ?? 0;

  function at(statement: Statement): readonly number[] {
    const intervals = ranges.at(statement)!;
    const wanted =
      statement.kind === 'operation'
        ? ofOperands(statement, of(statement), intervals)
        : intervals.map(() => (statement.kind === 'set' ? of(statement.local) : Infinity));
    return operandsOf(statement).map(({ type }, position) => {
      if (type !== 'big') return 0;
      return onDevice.has(statement) ? capped(wanted[position], intervals[position]) : wanted[position];
    });
  }

  let changed = true;
  function raise(holder: Value | Local, bits: number): void {
    // Without this leap, a variable that is shifted right in a loop would ask for ever more.
    const wanted = bits > MAX_BITS ? Infinity : bits;
    const needed = onDevice.has(holder) ? capped(wanted, ranges.of(holder)) : wanted;
    if (needed <= of(holder)) return;
    demands.set(holder, needed);
    changed = true;
  }

  const users = flatten(body)
    .filter((statement) => ranges.at(statement))
    .filter((statement) => (statement.kind === 'get' ? [statement] : operandsOf(statement)).some(isBig))
    .toReversed();
  while (changed) {
    changed = false;
    for (const statement of users) {
      if (statement.kind === 'get') raise(statement.local, of(statement));
      else at(statement).forEach((bits, position) => raise(operandsOf(statement)[position], bits));
    }
  }
  return { of, at };
}

export function isBig({ type }: Value | Local): boolean {
  return type === 'big';
}
