// Run-time control flow. A jump that is certain unwinds the evaluator and leaves no trace in the IR;
// any other becomes a `break` from a labelled block.
import type { Label, Value } from '../ir/nodes.ts';
import { constant } from '../ir/values.ts';
import type { Evaluator } from './evaluator.ts';
import { Place, Site } from './facts.ts';
import { Path } from './paths.ts';
import type { Region, RegionKind } from './regions.ts';
import { type Choice, type Definite, isUndefined, type JsValue } from './values.ts';
import { Slot } from './variables/slots.ts';

/** Thrown where control cannot go on. The innermost region catches it. */
export const UNREACHABLE: unique symbol = Symbol('unreachable');

/** The end of a construct, as something to jump to. A certain jump throws the target itself. */
export interface Target {
  readonly site: Site;
  readonly region: Region;
  readonly label: Label | undefined;
  readonly handlerCount: number;
  jumped: boolean;
  /** The arms that hold the jumps to it so far, on which the code after them depends. */
  readonly conditions: Region[];
  /** Of all the jumps to it. */
  path: Path | undefined;
}

export interface Exit {
  readonly kind: 'loop' | 'switch' | 'labelled';
  readonly names: readonly string[];
  readonly break: Target;
  readonly continue?: Target;
}

export type Handler =
  | { readonly kind: 'catch'; readonly region: Region; readonly catch: (error: JsValue) => never }
  | { readonly kind: 'finally'; readonly run: () => void };

/** Evaluates `work` as a region in the builder's current body. Returns whether control reaches its end. */
export function inRegion(ev: Evaluator, kind: RegionKind, work: () => void): boolean {
  const outer = ev.region;
  const region = ev.enter(kind);
  try {
    work();
    return true;
  } catch (thrown) {
    if (thrown !== UNREACHABLE) throw thrown;
    return false;
  } finally {
    region.open = false;
    ev.region = outer;
  }
}

export function branch(ev: Evaluator, condition: Value, consequent: () => void, alternate?: () => void): void {
  if (condition.kind === 'constant') return condition.value ? consequent() : alternate?.();
  const before = ev.path;
  let after: Path | undefined;
  const arm = (work: (() => void) | undefined, truth: boolean) => (): void => {
    ev.path = before.assuming(ev.b, condition, truth, ev.tagCounts);
    const run = (): void => {
      ev.region.specialize = () => ev.bake(condition);
      work?.();
    };
    if (inRegion(ev, 'straight', run)) after = ev.path.join(after);
  };
  ev.b.if(condition, arm(consequent, true), arm(alternate, false));
  if (!after) throw UNREACHABLE;
  ev.path = after;
}

export function conditional(
  ev: Evaluator,
  condition: Value,
  consequent: () => JsValue,
  alternate: () => JsValue,
): JsValue {
  if (condition.kind === 'constant') return condition.value ? consequent() : alternate();
  const slot = new Slot(ev, ev.newSite('conditional'), ev.region, 'choice', 'once');
  branch(
    ev,
    condition,
    () => slot.write(consequent()),
    () => slot.write(alternate()),
  );
  return slot.read();
}

/** Runs the arm whose number equals `selector`. The numbers ascend. */
export function branchAmong(
  ev: Evaluator,
  selector: Value,
  numbers: readonly number[],
  arm: (position: number) => void,
): void {
  const site = ev.newSite('arms');
  const run = (position: number): void => ev.with('site', site.child(numbers[position]), () => arm(position));
  const among = (first: number, end: number): void => {
    if (end - first === 1) return run(first);
    const middle = (first + end) >> 1;
    const number = (position: number): Value => constant(selector.type as 'int' | 'i32', numbers[position]);
    const below =
      middle === first + 1 ? ev.b.op('eq', selector, number(first)) : ev.b.op('lt', selector, number(middle));
    branch(
      ev,
      below,
      () => among(first, middle),
      () => among(middle, end),
    );
  };
  among(0, numbers.length);
}

export function chooseAmong(
  ev: Evaluator,
  selector: Value,
  numbers: readonly number[],
  arm: (position: number) => JsValue,
): JsValue {
  const slot = new Slot(ev, ev.newSite('chosen'), ev.region, 'choice', 'once');
  branchAmong(ev, selector, numbers, (position) => slot.write(arm(position)));
  return slot.read();
}

const tagsOf = ({ options }: Choice): number[] => options.map(({ tag }) => tag);

/** Does something with whichever option a value turns out to be. */
export function forOption(ev: Evaluator, value: JsValue, use: (option: Definite) => void): void {
  if (value.kind !== 'choice') return use(value);
  branchAmong(ev, value.tag, tagsOf(value), (position) => use(value.options[position].value));
}

export function mapOption(ev: Evaluator, value: JsValue, use: (option: Definite) => JsValue): JsValue {
  if (value.kind !== 'choice') return use(value);
  return chooseAmong(ev, value.tag, tagsOf(value), (position) => use(value.options[position].value));
}

/** The same without branches, for a `use` that has no effects and always gives one type. */
export function selectOption(ev: Evaluator, value: JsValue, use: (option: Definite) => Value): Value {
  if (value.kind !== 'choice') return use(value);
  const results = value.options.map((option) => use(option.value));
  return results.reduceRight((otherwise, result, position) =>
    ev.b.select(ev.b.op('eq', value.tag, constant('i32', value.options[position].tag)), result, otherwise),
  );
}

/** Whether the value turns out to be an option that passes. */
export function whether(ev: Evaluator, value: JsValue, test: (option: Definite) => boolean): Value {
  return selectOption(ev, value, (option) => constant('bool', test(option)));
}

/** As a parameter's default does, `fallback` stands in for `undefined`. */
export function orDefault(ev: Evaluator, value: JsValue, fallback: () => JsValue): JsValue {
  return conditional(ev, whether(ev, value, isUndefined), fallback, () =>
    narrowed(value, (option) => !isUndefined(option)),
  );
}

/** The value, given that it is one of the options that pass. Control cannot go on if none does. */
export function narrowed(value: JsValue, keep: (option: Definite) => boolean): JsValue {
  if (value.kind !== 'choice') return value;
  const options = value.options.filter((option) => keep(option.value));
  if (options.length === 0) throw UNREACHABLE;
  return options.length === 1 ? options[0].value : { ...value, options };
}

export function newTarget(ev: Evaluator, site: Site, label: Label | undefined): Target {
  return {
    site,
    region: ev.region,
    label,
    handlerCount: ev.handlers.length,
    jumped: false,
    conditions: [],
    path: undefined,
  };
}

/** Evaluates a construct that may be left by jumping to its end. */
export function withTarget(ev: Evaluator, site: Site, work: (target: Target) => void): void {
  if (site.labelled) {
    let reached = false;
    ev.b.labelled('block', (label) => {
      const target = newTarget(ev, site, label);
      const run = (): void => {
        ev.region.specialize = () => target.conditions.some((condition) => condition.specialize?.());
        work(target);
      };
      const fallsThrough = inRegion(ev, 'straight', run);
      reached = fallsThrough || target.jumped;
      ev.path = fallsThrough ? ev.path.join(target.path) : (target.path ?? ev.path);
    });
    if (!reached) throw UNREACHABLE;
    return;
  }
  const target = newTarget(ev, site, undefined);
  try {
    work(target);
  } catch (thrown) {
    if (thrown !== target && !(thrown === UNREACHABLE && target.jumped)) throw thrown;
  }
}

/** Runs the `finally` blocks of all but the first `remaining` handlers. */
export function unwind(ev: Evaluator, remaining: number): void {
  const { handlers } = ev;
  for (let level = handlers.length - 1; level >= remaining; level--) {
    const handler = handlers[level];
    if (handler.kind === 'finally') ev.with('handlers', handlers.slice(0, level), handler.run);
  }
}

export function jump(ev: Evaluator, target: Target, keyword: string, beforeLeaving?: () => void): never {
  if (ev.region.inParallelBeyond(target.region)) {
    ev.refuse(
      `\`${keyword}\` cannot leave a parallel loop, because its iterations run in no order.`,
      'Use `continue` to end one iteration, and a reduction such as `found = true` or `first = Math.min(first, i)` for the answer.',
    );
  }
  unwind(ev, target.handlerCount);
  const certain = target.label === undefined && ev.region === target.region;
  if (!certain && target.label === undefined) target.site.labelled = ev.learned = true;
  beforeLeaving?.();
  if (certain) throw target;
  if (target.label) ev.b.break(target.label);
  target.jumped = true;
  target.path = ev.path.join(target.path);
  if (ev.region.parent?.parent === target.region) target.conditions.push(ev.region);
  throw UNREACHABLE;
}

/** Evaluates a construct whose value is what it ends with, or what it passes to `leave`. */
export function withResult(
  ev: Evaluator,
  site: Site,
  keyword: string,
  work: (leave: (value: JsValue) => never) => JsValue,
): JsValue {
  // Until the construct has its label, the regions in it are not the final ones, so nothing learned here may last.
  const slot = new Slot(ev, site.labelled ? site.child('result') : new Site(new Place()), ev.region, 'result', 'once');
  let result: JsValue | undefined;
  const give = (value: JsValue): void => {
    if (site.labelled) slot.write(value);
    else result = value;
  };
  withTarget(ev, site, (target) => give(work((value) => jump(ev, target, keyword, () => give(value)))));
  return result ?? slot.read();
}
