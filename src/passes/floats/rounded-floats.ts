// Keeps emulated f64 out of the usual way through code such as `bins[Math.floor(x[i] * n)]++`. A rounded float has no
// known range, but is nearly always small. So what follows it is written twice, and the first copy assumes so.
import type { Assume, Body, Operation, Program, Statement } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { contains, dependsOn, findAll, flatten, isParallel, updatedLoad } from '../../ir/walk.ts';
import { mapDeviceCode, type PassContext } from '../pass.ts';
import { notation } from './notation.ts';

/** Times a 32-bit stride, this is still exact. */
const SMALL = 2 ** 21;
/** How many statements a launch may grow by. */
const BUDGET = 1000;

function isRounding(statement: Statement): statement is Operation {
  const { operator, type, args } = statement as Partial<Operation>;
  return statement.kind === 'operation' && operator === 'convert' && type === 'int' && args![0].type === 'f32';
}

function mayBranch(rounding: Operation, rest: Body): boolean {
  // A shared update may read its element again, and find a value that the branch has not seen.
  const reread = findAll(rest, 'store').flatMap((store) => updatedLoad(store) ?? []);
  return !contains(rest, isParallel) && !reread.some((load) => dependsOn(rounding, load));
}

class Splitter extends Rewriter {
  #budget = BUDGET;
  #isUsual = true;

  override inline(body: Body): void {
    const at = this.#isUsual ? body.findIndex(isRounding) : -1;
    if (at < 0) return super.inline(body);
    super.inline(body.slice(0, at));
    const [rounding, rest] = [body[at] as Operation, body.slice(at + 1)];
    const size = flatten(rest).length;
    if (size > this.#budget || !mayBranch(rounding, rest)) {
      super.inline([rounding]);
      return this.inline(rest);
    }

    this.#budget -= size;
    const { b } = this;
    const { abs, le } = notation(b);
    const float = this.value(rounding.args[0]);
    const usual = (): void => {
      const value = b.convert('int', b.convert('i32', float));
      b.add<Assume>({ kind: 'assume', value, min: -SMALL, max: SMALL });
      this.values.set(rounding, value);
      this.inline(rest);
    };
    return b.if(le(abs(float), SMALL), usual, () => {
      this.#isUsual = false;
      this.inline([rounding, ...rest]);
      this.#isUsual = true;
    });
  }
}

export function expectSmallRoundings(program: Program, { target }: PassContext): Program {
  // Only under f32 may the integer lose the sign of its zero.
  if (target.f64 || program.precision !== 'f32') return program;
  return mapDeviceCode(program, (body, { variant }) => (variant === 'fast' ? new Splitter().body(body) : body));
}
