// For targets whose `break` leaves only the innermost block or loop, as in SPIR-V and WGSL.
//
// Most far breaks need nothing: where a construct is the last thing in a block, or is followed by a `break`, leaving
// either leads to the same place. The rest set a flag, which is tested after each construct on the way out.
import type { Body, Label, Local, Program, Statement, Value } from '../ir/nodes.ts';
import { Rewriter } from '../ir/rewriter.ts';
import { TRUE } from '../ir/values.ts';
import { mapBodies } from '../ir/walk.ts';
import { mapDeviceCode, type PassContext } from './pass.ts';

/** Aims each break at the nearest construct that leads where it goes, and opens the blocks that none then names. */
class Shortener {
  /** For each label, the outermost one whose `break` does the same. */
  readonly #destinations = new Map<Label, Label>();
  readonly #enclosing: Label[] = [];
  readonly #named = new Set<Label>();

  /** To reach the end of the body is to break to `end`. */
  body(body: Body, end: Label | undefined): Body {
    const reached = body.slice(0, body.findIndex(({ kind }) => kind === 'break') + 1 || undefined);
    return reached.flatMap((statement, position) => {
      const next = reached.at(position + 1);
      const after = !next ? end : next.kind === 'break' ? this.#destinations.get(next.label) : undefined;
      return this.#statement(statement, after);
    });
  }

  #statement(statement: Statement, after: Label | undefined): Body {
    if (!('label' in statement)) return [mapBodies(statement, (arm) => this.body(arm, after))];
    const { kind, label } = statement;
    if (kind === 'break') {
      const destination = this.#destinations.get(label);
      if (destination === after) return [];
      const nearest = this.#enclosing.findLast((other) => this.#destinations.get(other) === destination)!;
      this.#named.add(nearest);
      return [{ ...statement, label: nearest }];
    }
    this.#destinations.set(label, after ?? label);
    if (kind === 'block' && after) return this.body(statement.body, after);
    this.#enclosing.push(label);
    const body = this.body(statement.body, kind === 'block' ? label : undefined);
    this.#enclosing.pop();
    return kind === 'block' && !this.#named.has(label) ? body : [{ ...statement, body }];
  }
}

interface Construct {
  readonly label: Label;
  /** Says that control is on its way out of this construct. It is declared when first needed. */
  readonly flag: () => Local;
  /** The flags of the breaks that pass through it. */
  readonly passing: Set<Local>;
}

class Flagger extends Rewriter {
  readonly #enclosing: Construct[] = [];

  override statement(statement: Statement): Value | void {
    if (!('label' in statement)) return super.statement(statement);
    if (statement.kind === 'break') return this.#break(statement.label);
    const { b } = this;
    const home = b.current;
    let declared: Local | undefined;
    const flag = (): Local => (declared ??= b.within(home, () => b.declare('bool', 'leaving')));
    const passing = new Set<Local>();
    this.#enclosing.push({ label: statement.label, flag, passing });
    super.statement(statement);
    this.#enclosing.pop();
    if (passing.size > 0) b.breakIf(b.anyOf([...passing].map((each) => b.get(each))), this.#innermost());
  }

  #break(label: Label): void {
    const depth = this.#enclosing.findLastIndex((construct) => construct.label === label);
    const crossed = this.#enclosing.slice(depth + 1);
    if (crossed.length > 0) {
      const flag = this.#enclosing[depth].flag();
      for (const { passing } of crossed) passing.add(flag);
      this.b.set(flag, TRUE);
    }
    this.b.break(this.#innermost());
  }

  #innermost(): Label {
    return this.labels.get(this.#enclosing.at(-1)!.label)!;
  }
}

export function withNearBreaks(body: Body): Body {
  return new Flagger().body(new Shortener().body(body, undefined));
}

export function makeBreaksNear(program: Program, { target }: PassContext): Program {
  return target.nearBreaksOnly ? mapDeviceCode(program, withNearBreaks) : program;
}
