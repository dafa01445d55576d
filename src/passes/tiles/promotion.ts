// Moves the stores of an iteration past its loop, so that `c[i * n + j] = 0` and `c[i * n + j] += ...` make an accumulator.
import type { Access, Body, For, Statement } from '../../ir/nodes.ts';
import { isGlobal } from '../../ir/values.ts';
import { accessesIn, dependsOn, findAll, writtenArrays } from '../../ir/walk.ts';
import { areApartOrSame, ElementHolder, keyOfElement } from '../loops/held-elements.ts';
import { slice } from './dependence.ts';

/** An iteration, parted at one of its loops. */
export interface Parts {
  readonly prologue: Body;
  readonly loop: For;
  readonly epilogue: Body;
}

/**
 * The same iteration with no store before its loop ends, if that can be had. The loop must have a round.
 * `isCommon` tells a statement that other iterations run just the same, so that none can be writing what it reads.
 */
export function promoteElements(parts: Parts, isCommon: (statement: Statement) => boolean): Parts | undefined {
  const { prologue, loop, epilogue } = parts;
  const code = [...prologue, ...loop.body];
  const written = writtenArrays(code);
  if (written.size === 0) return parts;
  const accesses = accessesIn(code.filter((statement) => !isCommon(statement))).filter(({ array }) =>
    written.has(array),
  );
  const stores = findAll(code, 'store');
  // An element that is sure to be touched is in bounds, and no other iteration changes it.
  const certain = new Set(accesses.filter((access) => code.includes(access)).map(keyOfElement));
  const addresses = slice(
    loop.body,
    accesses.map(({ index }) => index),
  );
  const isFixed = (access: Statement & Access): boolean =>
    isGlobal(access.array) &&
    certain.has(keyOfElement(access)) &&
    !dependsOn(access.index, loop.index) &&
    accesses.every((other) => areApartOrSame(access, other));
  const isSimple =
    accesses.every(isFixed) &&
    addresses.every(({ kind }) => kind === 'operation') &&
    findAll(code, 'store', 'atomic').every((write) => write.kind === 'store' && accesses.includes(write)) &&
    accessesIn(prologue).every((access) => !accesses.includes(access) || prologue.includes(access));
  if (!isSimple) return undefined;

  const holder = new ElementHolder();
  const { b } = holder;
  let at = 0;
  const body = b.body(() => {
    const elements = [...new Map(stores.map((store) => [keyOfElement(store), store])).values()];
    const locals = elements.map((element) => holder.hold(element, accesses));
    const unread = new Set(locals);
    const read = (access: Statement & Access): void => {
      const local = holder.held.get(access);
      if (local && unread.delete(local) && !(access.kind === 'store' && prologue.includes(access)))
        b.set(local, b.load(holder.access(access)));
    };
    for (const statement of prologue) {
      if (statement.kind === 'load' || statement.kind === 'store') read(statement);
      holder.inline([statement]);
    }
    holder.inline(addresses);
    elements.forEach(read);
    holder.inline([loop]);
    at = b.current.statements.length - 1;
    elements.forEach((element, position) => b.store(holder.access(element), b.get(locals[position])));
    holder.inline(epilogue);
  });
  return { prologue: body.slice(0, at), loop: body[at] as For, epilogue: body.slice(at + 1) };
}
