// Guesses the stride that a varying index has in most rounds. One that is clamped or wraps around is consecutive except
// at the edges, and a row number that comes from a division is uniform except where a row ends. Code must test the guess.
import type { Operation, Value } from '../ir/nodes.ts';
import { isMachineInteger } from '../ir/types.ts';
import type { LaneShapes } from './lanes.ts';

/** Where the period is shorter, too many rounds would hold an edge. */
const SHORTEST_PERIOD = 64;

const literalOf = (value: Value): number => (value.kind === 'constant' ? Number(value.value) : NaN);

export class UsualStrides {
  /** NaN where there is no guess. */
  readonly #known = new Map<Value, number>();

  constructor(readonly shapes: LaneShapes) {}

  /** Only 0 and 1 are worth a test. */
  of(index: Value): 0 | 1 | undefined {
    const stride = index.type === 'i32' ? this.#stride(index) : NaN;
    return stride === 0 ? 0 : stride === 1 ? 1 : undefined;
  }

  #stride(value: Value): number {
    const certain = this.shapes.strideOf(value);
    if (certain !== undefined) return certain;
    if (value.kind !== 'operation' || !isMachineInteger(value.type)) return NaN;
    if (!this.#known.has(value)) this.#known.set(value, this.#guess(value));
    return this.#known.get(value)!;
  }

  #guess({ operator, args }: Operation): number {
    const operands = operator === 'select' ? args.slice(1) : args;
    const [x, y = 0] = operands.map((operand) => this.#stride(operand));
    if (x === 0 && y === 0) return 0;
    // A period that only the host knows is taken to be long.
    const ifLong = (period: number, stride: number): number =>
      y === 0 && x === 1 && !(period < SHORTEST_PERIOD) ? stride : NaN;
    const second = literalOf(operands.at(-1)!);
    switch (operator) {
      case 'add':
        return x + y;
      case 'sub':
        return x - y;
      case 'convert':
      case 'abs':
        return x;
      case 'min':
      case 'max':
      case 'select':
        return x === y ? x : x === 0 ? y : y === 0 ? x : NaN;
      case 'and':
        return ifLong(second + 1, 1);
      case 'rem':
        return ifLong(second, 1);
      case 'div':
        return ifLong(second, 0);
      case 'shr':
        return ifLong(2 ** second, 0);
      default:
        return NaN;
    }
  }
}
