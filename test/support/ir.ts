import './setup.ts';
import { checkOptions } from '../../src/api/options.ts';
import { BACKENDS } from '../../src/backends/backend.ts';
import { Compiler, verifyEachStage } from '../../src/compiler/compile.ts';
import { findAll, flatten } from '../../src/ir/walk.ts';
import { kernel } from '../../src/index.ts';
import { inspectorReader } from '../../src/source/inspector-reader.ts';
import { assemble } from './ptxas.ts';

const compiler = new Compiler(inspectorReader, verifyEachStage);

export const TILED = /^(tiles a fold|stages what all threads|turns reads)/;

/** The scheduled program, for each launch the kernel of its best variant, and apart from these its tiled forms. It needs no device. */
export function compileFor(backend, fn, args, options = {}, targetChanges = {}) {
  assemble(kernel(fn, options), args);
  const { program: lowered } = compiler.lower({ fn, receiver: undefined, args }, { ...checkOptions({}), ...options });
  const target = { ...BACKENDS.find(({ name }) => name === backend).target(), ...targetChanges };
  const program = compiler.schedule(lowered, target, { fastMath: false, ...options });
  const tiled = findAll(program.body, 'dispatch').filter(({ remarks }) => remarks.some(({ text }) => TILED.test(text)));
  const dispatches = findAll(program.body, 'dispatch').filter((dispatch) => !tiled.includes(dispatch));
  const launches = dispatches.filter(({ variant }, at) => variant === 'fast' || dispatches[at - 1]?.variant !== 'fast');
  return { program, launches, tiled };
}

/** What a body holds, such as `load`, `atomic` and `mul.i32`. */
function contentsOf(body) {
  return flatten(body).map((statement) =>
    statement.kind === 'operation' ? `${statement.operator}.${statement.type}` : statement.kind,
  );
}

export function countOf(body, wanted) {
  return contentsOf(body).filter((found) => wanted.test(found)).length;
}
