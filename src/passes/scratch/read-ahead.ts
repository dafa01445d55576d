// Code that walks a scratch array often fetches the next element into a variable before it knows that there is one:
// `next = e[++k]`. Such a load may be outside the array, or find what another iteration left, and neither matters
// unless the variable is used. So each of these variables gets a companion that tells where its value came from.
import type { Builder } from '../../ir/builder.ts';
import type { Check, For, Load, Local, Statement, Value } from '../../ir/nodes.ts';
import { raising, spell } from '../../ir/recipes.ts';
import { arrayName, i32, int, match } from '../../ir/values.ts';
import { flatten, localsIn, operandsOf, sourcesOf, usersIn } from '../../ir/walk.ts';
import { placeLine } from '../wording.ts';
import type { Copy } from './copies.ts';

/** An origin is one of these, or numbers an element that the iteration had not written. */
const SOUND = i32(0);
const OUTSIDE = i32(-1);

export class ReadAhead {
  /** The loads that only fill variables of the iteration, each with the check of its bounds. */
  readonly loads = new Map<Statement, Check | undefined>();
  /** The checks that wait for a use. */
  readonly deferred = new Set<Statement | undefined>();
  readonly #declared: ReadonlySet<Local>;
  readonly #users: ReadonlyMap<Value | Local, ReadonlySet<Statement>>;
  /** For each value and variable that may hold what such a load gave, the copies that it may come from. */
  readonly #holders = new Map<Value | Local, Set<Copy>>();
  readonly #firstOrigins = new Map<Copy, number>();
  readonly #origins = new Map<Value, Value>();
  readonly #companions = new Map<Local, Local>();

  constructor(
    readonly b: Builder,
    loop: For,
    copies: readonly Copy[],
  ) {
    const statements = flatten(loop.body);
    this.#declared = localsIn(loop.body, 'declare');
    this.#users = usersIn(loop.body);
    let origin = 1;
    for (const copy of copies) {
      const { uses, written, end } = copy.scratch;
      this.#firstOrigins.set(copy, origin);
      origin += end;
      for (const { access } of uses) {
        if (access.kind !== 'load' || written.before.has(access) || !this.#isOnlyKept(access)) continue;
        const previous = statements[statements.indexOf(access) - 1];
        const isCheck = previous?.kind === 'check' && match(previous.condition, 'inBounds')?.args[0] === access.index;
        this.loads.set(access, isCheck ? previous : undefined);
        this.deferred.add(this.loads.get(access));
        this.#spread(copy, access);
      }
    }
  }

  concerns(statement: Statement): boolean {
    return sourcesOf(statement).some((source) => this.#holders.has(source));
  }

  noteLoad(load: Load, copy: Copy, index: Value, isInside: Value, isWritten: Value): void {
    const { b } = this;
    const unwritten = b.op('wrap', b.op('add', index, int(this.#firstOrigins.get(copy)!)));
    this.#origins.set(load, b.select(isInside, b.select(isWritten, SOUND, unwritten), OUTSIDE));
  }

  /** Appends what has to come before the statement. */
  prepare(statement: Statement): void {
    const { b } = this;
    if (statement.kind === 'declare' || statement.kind === 'get' || statement.kind === 'set') {
      const { local } = statement;
      if (statement.kind === 'declare' && this.#holders.has(local))
        this.#companions.set(local, b.declare('i32', 'origin', SOUND));
      const companion = this.#companions.get(local);
      if (companion && statement.kind === 'get') this.#origins.set(statement, b.get(companion));
      if (companion && statement.kind === 'set') b.set(companion, this.#origins.get(statement.value) ?? SOUND);
    }
    for (const value of new Set(operandsOf(statement))) {
      const origin = this.#origins.get(value);
      if (origin && !this.#handsOn(statement)) this.#use(origin, [...this.#holders.get(value)!]);
      else if (origin && statement.kind === 'operation') this.#origins.set(statement, origin);
    }
  }

  #use(origin: Value, copies: readonly Copy[]): void {
    const { b } = this;
    const { position } = b;
    const names = copies.map(({ scratch }) => `\`${arrayName(scratch.array)}\``).join(' or ');
    const place = (): string => placeLine(position);
    const raise = raising(RangeError, spell`A value is used that was read from outside ${names}.${place}`);
    b.if(b.op('ne', origin, SOUND), () => {
      b.check(b.op('ne', origin, OUTSIDE), { reason: 'other', description: 'bounds', raise }, []);
      for (const copy of copies) {
        const index = b.op('sub', b.convert('int', origin), int(this.#firstOrigins.get(copy)!));
        b.if(b.op('inBounds', index, int(copy.scratch.end)), () => copy.need(index));
      }
    });
  }

  #handsOn(statement: Statement): boolean {
    if (statement.kind === 'set') return this.#declared.has(statement.local);
    return statement.kind === 'operation' && statement.operator === 'convert';
  }

  #isOnlyKept(value: Value): boolean {
    return [...(this.#users.get(value) ?? [])].every((user) => this.#handsOn(user) && this.#isOnlyKept(user as Value));
  }

  #spread(copy: Copy, holder: Value | Local): void {
    if (this.#holders.get(holder)?.has(copy)) return;
    this.#holders.set(holder, (this.#holders.get(holder) ?? new Set<Copy>()).add(copy));
    for (const user of this.#users.get(holder) ?? [])
      if (user.kind === 'get' || this.#handsOn(user))
        this.#spread(copy, user.kind === 'set' ? user.local : (user as Value));
  }
}
