// Vector code in the vector extensions of gcc and clang. Since gcc does badly with vectors that are longer than a
// register, each is printed as parts that fill one. A mask has lanes as wide as the values that were compared, all bits
// set or none, and is converted where it meets values of the other width.
import { lanesOf } from '../../ir/lanes.ts';
import type { Kernel, Load, Local, Operation, Statement, Store, Value } from '../../ir/nodes.ts';
import { isComparison } from '../../ir/operators.ts';
import { type Element, ELEMENT_BYTES, isFloat, registerType } from '../../ir/types.ts';
import { findAll } from '../../ir/walk.ts';
import { FLOAT_FUNCTIONS, INFIX } from './printer.ts';
import { CPrinter } from './scalars.ts';
import { maskOf, type Part, type VectorLibrary } from './vector-library.ts';

const times = <T>(count: number, make: (place: number) => T): T[] =>
  Array.from({ length: count }, (_, place) => make(place));

const unsigned = ({ element, count }: Part): Part => ({ element: ELEMENT_BYTES[element] === 8 ? 'u64' : 'u32', count });

export class VectorPrinter extends CPrinter {
  readonly #masks = new Map<Value, Element>();
  /** Locals hold masks as most of the kernel's comparisons give them. */
  readonly #usualMask: Element;

  constructor(
    kernel: Kernel,
    readonly library: VectorLibrary,
    readonly vectorBytes: number,
  ) {
    super(kernel);
    const comparisons = findAll(kernel.body, 'operation').filter((each) => each.lanes && isComparison(each.operator));
    const wide = comparisons.filter(({ args }) => ELEMENT_BYTES[args[0].type as Element] === 8);
    this.#usualMask = 2 * wide.length >= comparisons.length ? 'i64' : 'i32';
  }

  protected override statement(statement: Statement): void {
    const lanes = lanesOf(statement);
    if (!lanes) return super.statement(statement);
    switch (statement.kind) {
      case 'operation':
        if (statement.type === 'bool') this.#masks.set(statement, this.#maskElement(statement));
        return this.#define(statement, this.#operation(statement, lanes));
      case 'get':
        return this.#define(statement, this.#names(statement.local));
      case 'declare':
        return this.#define(statement.local, []);
      case 'set': {
        const parts = this.#as(statement.value, this.#partOf(statement.local).element, lanes);
        return this.#names(statement.local).forEach((name, place) => this.line(`${name} = ${parts[place]};`));
      }
      case 'load':
        return this.#define(statement, this.#load(statement, lanes));
      default:
        return this.#store(statement as Store, lanes);
    }
  }

  protected override builtIn(operation: Operation, operands: readonly string[]): string | undefined {
    const [vector] = operation.args;
    switch (operation.operator) {
      case 'anyLane':
        return `${this.library.any(this.#partOf(vector))}(${this.#names(vector).join(' | ')})`;
      case 'countLanes':
        return this.#names(vector)
          .map((name) => `${this.library.count(this.#partOf(vector))}(${name})`)
          .join(' + ');
      case 'firstLane':
        return this.#lane(vector, 0);
      default:
        return super.builtIn(operation, operands);
    }
  }

  #part(element: Element, lanes: number): Part {
    return { element, count: Math.min(lanes, this.vectorBytes / ELEMENT_BYTES[element]) };
  }

  #partOf(vector: Value | Local): Part {
    const element = vector.type === 'bool' ? (this.#masks.get(vector as Value) ?? this.#usualMask) : vector.type;
    return this.#part(element as Element, lanesOf(vector)!);
  }

  #maskElement({ operator, args }: Operation): Element {
    return maskOf(this.#partOf((isComparison(operator) ? args : args.toReversed()).find(lanesOf)!)).element;
  }

  #names(vector: Value | Local): string[] {
    const name = this.name(vector, 'kind' in vector ? 'v' : 'l');
    return times(lanesOf(vector)! / this.#partOf(vector).count, (place) => `${name}_${place}`);
  }

  #define(vector: Value | Local, parts: readonly string[]): void {
    const definitions = this.#names(vector).map((name, place) => `${name} = ${parts[place] ?? '{0}'}`);
    this.line(`${this.library.type(this.#partOf(vector))} ${definitions.join(', ')};`);
  }

  /** What one lane holds. */
  #lane(value: Value, lane: number): string {
    if (!lanesOf(value)) return this.value(value);
    const { count } = this.#partOf(value);
    return `${this.#names(value)[Math.floor(lane / count)]}[${lane % count}]`;
  }

  #fromLanes(element: Element, lanes: number, each: (lane: number) => string): string[] {
    const part = this.#part(element, lanes);
    const items = (place: number): string => times(part.count, (lane) => each(place * part.count + lane)).join(', ');
    return times(lanes / part.count, (place) => `(${this.library.type(part)}){${items(place)}}`);
  }

  /** The parts of a value, spread over the lanes if it is a scalar, and converted to the element. */
  #as(value: Value, element: Element, lanes: number): string[] {
    const { library } = this;
    const to = this.#part(element, lanes);
    if (!lanesOf(value)) {
      const scalar = `${value.type === 'bool' ? '-' : ''}${this.value(value)}`;
      return times(lanes / to.count, () => `${library.splat(to)}(${scalar})`);
    }
    const [from, names] = [this.#partOf(value), this.#names(value)];
    return times(lanes / to.count, (place) => {
      if (to.count < from.count) return `${library.widen(from, element)}(${names[place >> 1]}, ${place & 1})`;
      if (to.count > from.count)
        return `${library.narrow(from, element)}(${names[2 * place]}, ${names[2 * place + 1]})`;
      return from.element === element ? names[place] : `__builtin_convertvector(${names[place]}, ${library.type(to)})`;
    });
  }

  #operation(operation: Operation, lanes: number): string[] {
    const { library } = this;
    const { operator, args } = operation;
    const part = this.#partOf(operation);
    const { element } = part;
    const cast = (to: Part, text: string): string => `(${library.type(to)})(${text})`;
    const each = (elements: readonly Element[], combine: (...parts: string[]) => string): string[] => {
      const operands = args.map((arg, position) => this.#as(arg, elements[position] ?? elements[0], lanes));
      return times(lanes / part.count, (place) => cast(part, combine(...operands.map((parts) => parts[place]))));
    };
    // Idle lanes may overflow.
    const wrapping = isFloat(element) ? element : unsigned(part).element;
    const infix = (x: string, y: string): string => `${x} ${INFIX[operator]} ${y}`;

    if (isComparison(operator)) return each([args[0].type as Element], infix);
    if (FLOAT_FUNCTIONS[operator])
      return each([element], (...operands) => `${library.floatFunction(operator, part)}(${operands.join(', ')})`);
    switch (operator) {
      case 'laneNumbers':
        return this.#fromLanes(element, lanes, String);
      case 'zipLow':
      case 'zipHigh':
        return this.#fromLanes(element, lanes, (lane) =>
          this.#lane(args[lane & 1], (lane + (operator === 'zipLow' ? 0 : lanes)) >> 1),
        );
      case 'convert':
        return this.#as(args[0], element, lanes).map((text) => this.mended(operation, text));
      case 'bitcast':
        return this.#names(args[0]).map((name) => cast(part, name));
      case 'select': {
        const bits = (x: string): string => cast(maskOf(part), x);
        return each(
          [maskOf(part).element, element, element],
          (mask, x, y) => `${library.blend(maskOf(part))}(${mask}, ${bits(x)}, ${bits(y)})`,
        );
      }
      case 'not':
        return each([element], (x) => `~${x}`);
      case 'neg':
        return each([wrapping], (x) => `-${x}`);
      case 'add':
      case 'sub':
      case 'mul':
        return each([wrapping], infix);
      case 'and':
      case 'or':
      case 'xor':
        return each([element], infix);
      case 'shl':
      case 'shr': {
        const limit = 8 * ELEMENT_BYTES[element] - 1;
        const count = (y: string): string => `(${lanesOf(args[1]) ? y : this.value(args[1])} & ${limit})`;
        return each(
          [operator === 'shl' ? wrapping : element],
          (x, y) => `${x} ${operator === 'shl' ? '<<' : '>>'} ${count(y)}`,
        );
      }
      default:
        if (operator === 'div' && isFloat(element)) return each([element], infix);
        return this.#fromLanes(element, lanes, (lane) =>
          this.expression(
            operation,
            args.map((arg) => this.#lane(arg, lane)),
          ),
        );
    }
  }

  /** The element of one lane. */
  #cell(access: Load | Store, lane: number): string {
    const { index, stride = 0 } = access;
    const array = `((${this.pointerType(access)})${this.value(access.array)})`;
    return `(${array} + ${this.#lane(index, lane)})[${lane * stride}]`;
  }

  /** Whether its parts lie in memory as they do in registers. */
  #isDense({ index, stride, element }: Load | Store): boolean {
    return !lanesOf(index) && stride === 1 && element === registerType(element);
  }

  #load(load: Load, lanes: number): string[] {
    const { library } = this;
    const part = this.#partOf(load);
    const { mask } = load;
    if (!this.#isDense(load)) {
      const guard = (lane: number): string => (mask ? `!${this.#lane(mask, lane)} ? 0 : ` : '');
      return this.#fromLanes(part.element, lanes, (lane) => guard(lane) + this.#cell(load, lane));
    }
    const masks = mask && this.#as(mask, maskOf(part).element, lanes);
    return times(lanes / part.count, (place) => {
      const from = `&${this.#cell(load, place * part.count)}`;
      return masks ? `${library.maskedLoad(part)}(${from}, ${masks[place]})` : `*(${library.type(part)} *)${from}`;
    });
  }

  #store(store: Store, lanes: number): void {
    const { library } = this;
    const { mask, value, element } = store;
    const part = this.#part(registerType(element), lanes);
    if (element !== part.element && !mask && this.#isDense({ ...store, element: part.element })) {
      // In one step, gcc would cut each lane on its own.
      const steps = (['u16', element] as const).map((narrow) => library.type({ ...part, element: narrow }));
      const cut = (text: string): string =>
        steps.reduce((wide, type) => `__builtin_convertvector(${wide}, ${type})`, text);
      return this.#as(value, part.element, lanes).forEach((stored, place) =>
        this.line(`*(${steps[1]} *)&${this.#cell(store, place * part.count)} = ${cut(stored)};`),
      );
    }
    if (!this.#isDense(store)) {
      for (let lane = 0; lane < lanes; lane++)
        this.line(
          `${mask ? `if (${this.#lane(mask, lane)}) ` : ''}${this.#cell(store, lane)} = ${this.#lane(value, lane)};`,
        );
      return;
    }
    const masks = mask && this.#as(mask, maskOf(part).element, lanes);
    this.#as(value, part.element, lanes).forEach((stored, place) => {
      const to = `&${this.#cell(store, place * part.count)}`;
      this.line(
        masks
          ? `${library.maskedStore(part)}(${to}, ${masks[place]}, ${stored});`
          : `*(${library.type(part)} *)${to} = ${stored};`,
      );
    });
  }
}
