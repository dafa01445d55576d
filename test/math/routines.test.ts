import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { inspect } from 'node:util';
import {
  copySign,
  floatBits,
  floatFromBits,
  fma,
  fromWords,
  highWord,
  lowWord,
  multiplyHigh,
  roundToEven,
  truncateToInt32,
} from '../../src/language/primitives.ts';
import { doubleRoutines, type RoutineName } from '../../src/math/index.ts';
import { add, type Dyadic, dyadic, multiply } from './dyadic.ts';
import { FORMATS } from './formats.ts';
import { javaScriptResult, ulpError } from './reference.ts';
import { Random, samples } from './samples.ts';

/** Tighter than the promised 2 ulp, so that lost accuracy shows before it breaks the promise. */
const MAX_ULP_ERROR = 1.5;
const NAMES = Object.keys(doubleRoutines) as RoutineName[];

describe('double routines', () => {
  for (const name of NAMES)
    it(`${name} is accurate, and exact where it must be`, () => {
      for (const { operands, exact } of samples(name, 'f64')) {
        const actual = doubleRoutines[name](...operands);
        const error = exact === undefined ? ulpError(name, operands, actual, 'f64') : 0;
        if (error <= MAX_ULP_ERROR && Object.is(actual, exact ?? actual)) continue;
        const fault = exact === undefined ? `${error} ulp off` : `not ${inspect(exact)}`;
        assert.fail(`${name} of ${inspect(operands)} is ${inspect(actual)}, ${fault}`);
      }
    });
});

describe('the reference', () => {
  it("agrees with JavaScript's functions", () => {
    for (const name of NAMES)
      for (const operands of [
        [0.3, 1.7],
        [-0.9, -3],
        [12.5, 0.1],
      ])
        assert.ok(ulpError(name, operands, javaScriptResult(name, operands), 'f64') < 2, `${name} of ${operands}`);
  });

  it('measures in the last place of the precision', () => {
    assert.equal(ulpError('hypot', [3, 4], 5 + 3 * 2 ** -50, 'f64'), 3);
    assert.equal(ulpError('hypot', [3, 4], 5 + 3 * 2 ** -21, 'f32'), 3);
    assert.equal(ulpError('sin', [-0], 0, 'f64'), Infinity);
    assert.equal(ulpError('exp', [1], NaN, 'f64'), Infinity);
  });
});

/** Rounds by way of the exact decimal expansion, which shares nothing with the code under test. */
function nearestDouble({ significand, exponent }: Dyadic): number {
  if (exponent >= 0) return Number(significand << BigInt(exponent));
  return Number(`${significand * 5n ** BigInt(-exponent)}e${exponent}`);
}

describe('primitives', () => {
  it('fma rounds once', () => {
    const random = new Random(FORMATS.f64, 1);
    const short = (): number => 1 + (random.word() >>> 5) * 2 ** -27;
    const factors = [
      () => [random.signed(-5, 5), random.signed(-5, 5)],
      () => [random.signed(), random.signed(-60, 60)],
      () => [random.signed(-560, -500), random.signed(-560, -500)],
      // Their product often lies halfway between two doubles, where a tiny addend decides.
      () => [short(), short()],
    ];
    for (let i = 0; i < 4000; i++) {
      const [a, b] = factors[i % factors.length]();
      for (const c of [-a * b, a * b * random.signed(-120, 60), random.signed()].filter(Number.isFinite))
        assert.equal(fma(a, b, c), nearestDouble(add(multiply(dyadic(a), dyadic(b)), dyadic(c))));
    }
  });

  it('fma follows IEEE 754 at zeros and infinities', () => {
    assert.equal(fma(-0, 1, -0), -0);
    assert.equal(fma(-0, 1, 0), 0);
    assert.equal(fma(-2, 3, 6), 0);
    assert.equal(fma(-1e-200, 1e-200, 0), -0);
    assert.equal(fma(1e200, 1e200, -Infinity), -Infinity);
    assert.equal(fma(Number.MAX_VALUE, 2, -Number.MAX_VALUE), Number.MAX_VALUE);
    assert.equal(fma(Number.MAX_VALUE, Number.MAX_VALUE, 1), Infinity);
    assert.equal(fma(Infinity, 0, 1), NaN);
  });

  it('roundToEven breaks ties to even and keeps signs', () => {
    const inputs = [0.5, 1.5, 2.5, -0.5, -2.6, -0, 0.49999999999999994, 2 ** 52 - 0.5, 2 ** 52 + 1, -Infinity, NaN];
    assert.deepEqual(inputs.map(roundToEven), [0, 2, 2, -0, -3, -0, 0, 2 ** 52, 2 ** 52 + 1, -Infinity, NaN]);
  });

  it('copySign reads the sign of zero', () => {
    assert.deepEqual([copySign(3, -0), copySign(-3, 0), copySign(0, -Infinity)], [-3, 3, -0]);
  });

  it('truncateToInt32 drops the fraction', () => {
    assert.deepEqual([2.9, -2.9, -0.5, -(2 ** 31)].map(truncateToInt32), [2, -2, 0, -(2 ** 31)]);
  });

  it('bits go both ways', () => {
    const x = -(1 + 2 ** -21);
    assert.deepEqual([highWord(x), lowWord(x)], [0xbff00000 | 0, 0x80000000 | 0]);
    assert.equal(fromWords(highWord(x), lowWord(x)), x);
    assert.equal(floatBits(-1.5), 0xbfc00000 | 0);
    assert.equal(floatFromBits(1), 2 ** -149);
  });

  it('multiplyHigh is unsigned', () => {
    assert.equal(multiplyHigh(-1, -1), 0xfffffffe);
    const random = new Random(FORMATS.f64, 1);
    for (let i = 0; i < 1000; i++) {
      const [a, b] = [random.word(), random.word()];
      assert.equal(multiplyHigh(a | 0, b), Number((BigInt(a) * BigInt(b)) >> 32n));
    }
  });
});
