// Takes the memory traffic out of a fused loop. The guard has shown that no two of its arrays overlap, and that each
// element of an owned array belongs to one iteration, so only the iteration's own stores can change what it knows.
import type { Access, Body, For, Remark, Statement, Store, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { ELEMENT_BYTES } from '../../ir/types.ts';
import { same, splitConstant } from '../../ir/values.ts';
import { bodiesOf, findAll, mapBodies, writtenArrays } from '../../ir/walk.ts';
import { counted } from '../wording.ts';
import type { Fusion } from './proof.ts';

interface Known extends Access {
  readonly value: Value;
}

function isSameElement(a: Access, b: Access): boolean {
  return a.array === b.array && a.element === b.element && same(a.index, b.index);
}

function mayMeet(a: Access, b: Access): boolean {
  const [[base, offset], [otherBase, otherOffset]] = [splitConstant(a.index), splitConstant(b.index)];
  return a.array === b.array && (base !== otherBase || offset === otherOffset);
}

class Forwarder extends Rewriter {
  forwarded = 0;
  #known: readonly Known[] = [];
  readonly #written: ReadonlySet<Value>;

  constructor(readonly fusion: Fusion) {
    super();
    this.#written = writtenArrays([fusion.loop]);
  }

  override inline(body: Body): void {
    const outer = this.#known;
    super.inline(body);
    // What a branch learns is out of scope after it, and what it has overwritten stays unknown.
    this.#known = this.#known.filter((known) => outer.includes(known));
  }

  override statement(statement: Statement): Value | void {
    const { owned, provenChecks } = this.fusion;
    if (statement.kind === 'check' && provenChecks.has(statement)) return undefined;
    if (statement.kind === 'store' && owned.has(statement.array)) return this.#store(statement);
    if (statement.kind !== 'load' || (this.#written.has(statement.array) && !owned.has(statement.array)))
      return super.statement(statement);
    const access = this.access(statement);
    const held = this.#known.find((known) => isSameElement(known, access))?.value;
    const value = held ?? this.b.load(access);
    if (held) this.forwarded++;
    else this.#known = [...this.#known, { ...access, value }];
    return value;
  }

  #store(store: Store): void {
    const stored = { ...this.access(store), value: this.value(store.value) };
    // A narrow element holds only a part of the value.
    const kept = ELEMENT_BYTES[store.element] >= 4 ? [stored] : [];
    this.#known = [...this.#known.filter((known) => !mayMeet(known, stored)), ...kept];
    this.b.store(stored, stored.value);
  }
}

/** Whether the statements after it overwrite the element before they can read it or leave. */
function isOverwritten(store: Store, later: Body): boolean {
  const next = later.find((statement) => {
    if (statement.kind === 'store') return isSameElement(statement, store);
    return statement.kind === 'load' ? mayMeet(statement, store) : bodiesOf(statement).length > 0;
  });
  return next?.kind === 'store';
}

function withoutStores(body: Body, isNeedless: (store: Store, later: Body) => boolean): Body {
  return body
    .filter((statement, at) => statement.kind !== 'store' || !isNeedless(statement, body.slice(at + 1)))
    .map((statement) => mapBodies(statement, (inner) => withoutStores(inner, isNeedless)));
}

/** `isTemporary` says that nothing outside the fused loops uses an array. */
export function forward(fusion: Fusion, isTemporary: (array: Value) => boolean): Body {
  const { loop, loopCount, owned } = fusion;
  const forwarder = new Forwarder(fusion);
  const copy = forwarder.body([loop]);
  const stillRead = new Set(findAll(copy, 'load').map(({ array }) => array));
  const dead = [...owned].filter((array) => !stillRead.has(array) && isTemporary(array));
  const savings = [
    ...(forwarder.forwarded > 0 ? [counted(forwarder.forwarded, 'load')] : []),
    ...(dead.length > 0 ? [counted(dead.length, 'temporary array')] : []),
  ];
  const remark: Remark = {
    kind: 'fused',
    text: `fuses ${loopCount} loops${savings.length > 0 ? `, which saves ${savings.join(' and ')}` : ''}`,
  };
  const [lean] = withoutStores(
    copy,
    (store, later) => dead.includes(store.array) || (owned.has(store.array) && isOverwritten(store, later)),
  );
  return [{ ...(lean as For), remarks: [remark, ...(loop.remarks ?? [])] }];
}
