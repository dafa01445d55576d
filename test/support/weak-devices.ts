// Devices made to lack what some GPUs lack. Their kernels are checked, and bent, before they are emitted.
import assert from 'node:assert/strict';
import { Rewriter } from '../../src/ir/rewriter.ts';
import { isFloat } from '../../src/ir/types.ts';
import { constant } from '../../src/ir/values.ts';
import { flatten, operandsOf } from '../../src/ir/walk.ts';
import { RuntimeDevice } from '../../src/runtime/devices.ts';
import { masked, testOnEachDevice } from './devices.ts';

export function assertNoF64({ name, parameters, body }) {
  for (const node of [...parameters, ...flatten(body).flatMap((statement) => [statement, ...operandsOf(statement)])])
    assert.ok(![node.type, node.element, node.local?.type].includes('f64'), `${name} has an f64 ${node.kind}`);
}

/** As bad as Vulkan allows: `fma` rounds twice, and quotients and roots are up to two floats off. */
class Blunter extends Rewriter {
  statement(statement) {
    const { b } = this;
    const { kind, operator, type } = statement;
    if (kind !== 'operation' || !isFloat(type)) return super.statement(statement);
    const [x, y, z] = this.all(statement.args);
    if (operator === 'fma') return b.op('add', b.op('mul', x, y), z);
    const result = super.statement(statement);
    if (operator !== 'div' && operator !== 'sqrt') return result;
    const word = type === 'f32' ? 'u32' : 'u64';
    const op = (name, value, number) => b.op(name, value, constant(value.type, number));
    const steps = op('rem', b.bitcast(word, x), 5);
    const moved = b.bitcast(type, op('sub', b.op('add', b.bitcast(word, result), steps), 2));
    const size = b.op('abs', result);
    return b.select(b.op('and', op('lt', size, 2 ** 127), b.op('not', op('lt', size, 2 ** -126))), moved, result);
  }
}

/** The back end's best device without some features. With `exact: false`, its operators really are inexact. */
export function weakened(backend, { exact = true, ...features }) {
  const { id, implementation, found } = masked(backend, { features });
  const changed = {
    ...implementation,
    target: (device) => ({
      ...implementation.target(device),
      ...(!exact && { isExact: () => false, refinesEstimates: false, vectorBytes: undefined }),
    }),
    emit(kernels, device) {
      if (!found.features.f64) kernels.forEach(assertNoF64);
      return implementation.emit(
        exact ? kernels : kernels.map((k) => ({ ...k, body: new Blunter().body(k.body) })),
        device,
      );
    },
  };
  return new RuntimeDevice(id, found, { implementation: changed, found });
}

export function testWithoutF64(name, body) {
  testOnEachDevice(name, (backend) => body(weakened(backend, { f64: false, exact: backend !== 'cpu' })));
}
