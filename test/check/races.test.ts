import '../support/setup.ts';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CompileError, device, groups, kernel, parallel, parallelFor, threads, toDevice } from '../../src/index.ts';
import { inspectorReader } from '../../src/source/inspector-reader.ts';
import { Dice } from '../fuzz/dice.ts';
import { evaluate } from '../fuzz/reference.ts';

const ON_CHECK = { device: 'check' };
const ramp = (length) => Int32Array.from({ length }, (_, at) => at);

function assertRace(call, ...parts) {
  assert.throws(call, ({ name, message }) => {
    assert.equal(name, 'RaceError', message);
    for (const part of parts) assert.ok(message.includes(part), `no "${part}" in:\n${message}`);
    return true;
  });
}

function testRace(name, fn, args, ...parts) {
  test(`a race: ${name}`, () => assertRace(() => kernel(fn, ON_CHECK)(...args), ...parts));
}

function testNoRace(name, fn, makeArgs) {
  test(`no race: ${name}`, () => {
    const [want, got] = [makeArgs(), makeArgs()];
    assert.deepEqual([kernel(fn, ON_CHECK)(...got), got], [fn(...want), want]);
  });
}

function copyInto(from, to) {
  for (const i of parallel(to.length)) to[i] = from[i] + 1;
}

function shift(a) {
  for (const i of parallel(2, a.length - 3, 3)) {
    const next = a[i + 3];
    a[i] = next;
  }
}

test('a report names both iterations, the array, the index and the lines, and the array is left alone', () => {
  const a = ramp(12);
  assert.throws(
    () => kernel(shift, ON_CHECK)(a),
    ({ message }) => {
      const [headline, first, second] = message.split('\n');
      assert.equal(headline, 'Two iterations of a parallel loop race for index 5 of `a`.');
      assert.match(first, /^ {2}the iteration i = 2 reads it in `a\[i \+ 3\]`, at \S*races.test.ts:\d+:\d+, in shift$/);
      assert.match(second, /^ {2}the iteration i = 5 writes it in `a\[i\]`, at /);
      const [readLine, writeLine] = [first, second].map((line) => Number(/ts:(\d+)/.exec(line)[1]));
      return writeLine === readLine + 1;
    },
  );
  assert.deepEqual(a, ramp(12));
});

testRace(
  'a read after a write',
  (a) => {
    for (const i of parallel(1, a.length)) a[i] = a[i - 1];
  },
  [ramp(4)],
  'index 1 of `a`',
  'i = 1 writes',
  'i = 2 reads',
);
testRace(
  'two writes',
  (a, keys) => {
    for (const i of parallel(keys.length)) a[keys[i]] = i;
  },
  [ramp(4), [3, 1, 2, 1]],
  'index 1',
  'i = 1 writes',
  'i = 3 writes',
);
testRace(
  'an update and a read',
  (a, out) => {
    for (const i of parallel(2)) {
      a[0]++;
      out[i] = a[0];
    }
  },
  [ramp(1), ramp(2)],
  'i = 0 reads',
  'i = 1 updates',
);
testRace(
  'an update and a write',
  (a) => {
    for (const i of parallel(2))
      if (i) a[0] = 1;
      else Atomics.add(a, 0, 1);
  },
  [ramp(1)],
  'i = 0 updates',
  'i = 1 writes',
);
testRace(
  'an update in two statements',
  (a) => {
    for (const i of parallel(2)) {
      const old = a[0];
      a[0] = old + i + 1;
    }
  },
  [ramp(1)],
  'index 0 of `a`',
);
testRace(
  'a store of one value, and then of another',
  (a) => {
    for (const i of parallel(2)) {
      a[0] = 5;
      if (i) a[0] = 6;
    }
  },
  [ramp(1)],
  'i = 0 writes',
  'i = 1 writes',
);
testRace(
  'overlapping views',
  copyInto,
  ((a) => [a.subarray(1), a.subarray(0, 4)])(ramp(5)),
  'index 0 of `from`',
  'as index 1 of `to`',
);
testRace(
  'one buffer as two types',
  copyInto,
  ((a) => [a, new Uint8Array(a.buffer, 0, 4)])(ramp(4)),
  'index 0 of `from`',
  'as index 1 of `to`',
);
testRace(
  'a wide write after narrow reads',
  (a) => {
    const bytes = new Uint8Array(a.buffer);
    for (const i of parallel(2)) a[i] = bytes[7 - 7 * i];
  },
  [ramp(2)],
  'i = 0',
  'i = 1',
);
testRace(
  'a DataView',
  (view) => {
    for (const i of parallel(2)) view.setInt32(3 * i, -1 - i, true);
  },
  [new DataView(new ArrayBuffer(8))],
  'i = 0 writes',
  'i = 1 writes',
);
testRace(
  'a field',
  (grid) => {
    for (const i of parallel(3)) grid.cells[i >> 1] = i;
  },
  [{ cells: ramp(2) }],
  'grid.cells',
);
testRace(
  'a plain array',
  (list) => {
    for (const i of parallel(3)) list[i] = list[2 - i];
  },
  [[1, 2, 3]],
  '`list`',
  'i = 0',
  'i = 2',
);
testRace(
  'an array that the kernel makes',
  () => {
    const made = [0, 0];
    for (const i of parallel(3)) made[i >> 1] = i;
    return made;
  },
  [],
  'index 0 of the array from `[0, 0]`',
);
testRace(
  'fill, on a subarray',
  (a) => {
    for (const i of parallel(2)) a.subarray(2 * i, 2 * i + 3).fill(i);
  },
  [ramp(6)],
  'index 2 of `a`',
  '.fill(i)',
);
testRace(
  'set',
  (a, b) => {
    for (const i of parallel(2)) a.set(b, i);
  },
  [ramp(4), ramp(2)],
  'index 1 of `a`',
);
testRace('in a helper', (a) => copyInto(a.subarray(1), a.subarray(0, 3)), [ramp(4)], 'index 1 of `a`', 'in copyInto');
testRace(
  'the inner of two loops',
  (a) => {
    for (const y of parallel(2)) for (const x of parallel(2)) a[y] = y * x;
  },
  [ramp(2)],
  'y = 1, x = 0 writes',
  'y = 1, x = 1 writes',
);
testRace(
  'the outer of two loops',
  (a) => {
    for (const y of parallel(2)) for (const x of parallel(2)) a[x] = y;
  },
  [ramp(2)],
  'y = 0, x = 0 writes',
  'y = 1, x = 0 writes',
);

function neighbours(out, apart) {
  for (const g of groups(2)) {
    const tile = new Int32Array(40);
    for (const t of threads(40)) {
      tile[t] = t + g;
      if (!apart) out[g * 40 + t] = tile[t ^ 1];
    }
    if (apart) for (const t of threads(40)) out[g * 40 + t] = tile[t ^ 1];
  }
}

testRace(
  'threads, for a shared array',
  neighbours,
  [ramp(80), false],
  'index 1 of the array from `new Int32Array(40)`',
  'g = 0, t = 0 reads',
  'g = 0, t = 1 writes',
);
testNoRace('thread loops that follow each other', neighbours, () => [ramp(80), true]);
testRace(
  'groups, whatever their barriers',
  (a) => {
    for (const g of groups(2)) {
      for (const t of threads(2)) a[2 * g + t] = 7;
      a[4 + g] = a[1];
    }
  },
  [ramp(6)],
  'g = 0, t = 1 writes',
  'g = 1 reads',
);

test('a race: captures, parallelFor and device arrays', async () => {
  const cells = ramp(4);
  assertRace(
    () => parallelFor([2, 2], (y, x) => void (cells[y + x] = x), ON_CHECK),
    '`cells`',
    'i = 0, j = 1',
    'i = 1, j = 0',
  );
  using resident = toDevice(ramp(12), 'check');
  assertRace(() => kernel(shift)(resident), 'index 5 of `a`');
  assertRace(() => kernel(() => shift(resident))(), 'index 5 of `resident`');
  assertRace(() => kernel(copyInto)(resident.subarray(1), resident.subarray(0, 4)), '`from`', '`to`');
  await assert.rejects(kernel(shift).async(resident), { name: 'RaceError' });
  kernel(copyInto)(resident, resident);
  assert.deepEqual(resident.read(), ramp(13).subarray(1));
});

test('a race for a variable is a CompileError', () => {
  const keep = (out) => {
    let count = 0;
    for (const i of parallel(2)) out[count++] = i;
  };
  assert.throws(() => kernel(keep, ON_CHECK)(ramp(2)), CompileError);
});

testNoRace(
  'shared updates of every kind',
  (a, bytes, keys, out) => {
    for (const i of parallel(keys.length)) {
      a[0] += i;
      a[keys[i]] = Math.max(a[keys[i]], i);
      a[3] ||= i;
      bytes[0] = Math.min(bytes[0], 200 - i);
      out[a[4]++ - 4] = Atomics.sub(a, 0, 1);
      Atomics.compareExchange(a, 5, 5, i);
    }
  },
  () => [ramp(6), Uint8ClampedArray.of(255), Int32Array.of(1, 2, 1, 2), ramp(4)],
);
testNoRace(
  'updates of a plain array that had holes',
  (n) => {
    const bins = Array(n);
    for (let k = 0; k < n; k++) bins[k] = 0;
    for (const i of parallel(4)) bins[i & 1] += i;
    return bins;
  },
  () => [2],
);
testNoRace(
  'atomic loads beside reads, and beside updates',
  (a, out) => {
    for (const i of parallel(2)) {
      out[i] = a[0] + Atomics.load(a, 0) + (Atomics.load(a, 1) & 1);
      a[1] += 2;
    }
  },
  () => [ramp(2), ramp(2)],
);
testNoRace(
  'stores of one value',
  (flags) => {
    for (const i of parallel(4)) flags[i >> 1] = NaN;
  },
  () => [new Float32Array(2)],
);
testNoRace(
  'neighbouring bytes of one word',
  (a) => {
    const bytes = new Uint8Array(a.buffer);
    a[0] = 9;
    for (const i of parallel(8)) bytes[i] += i;
  },
  () => [ramp(2)],
);
testNoRace(
  'scratch arrays, and loops in a serial loop',
  (a) => {
    for (let pass = 0; pass < 2; pass++)
      for (const i of parallel(2)) {
        const scratch = new Float64Array(50).fill(i);
        a[2 * pass + i] = scratch[a[3 - 2 * pass - i] & 7];
      }
  },
  () => [ramp(4)],
);
testNoRace(
  '`??` outside an array',
  (a, out) => {
    for (const i of parallel(3)) out[i] = a[i - 1] ?? -1;
  },
  () => [ramp(1), ramp(3)],
);

test('a bad index is the RangeError of the compiled devices, even without boundsChecks', () => {
  const messageOf = (options, ...args) => {
    try {
      return kernel(copyInto, options)(...args);
    } catch (error) {
      return `${error.name}: ${error.message}`;
    }
  };
  const message = messageOf({ ...ON_CHECK, boundsChecks: false }, ramp(2), ramp(3));
  assert.match(message, /^RangeError: Index 2 is outside `from`, which has length 2.\n {2}in the iteration i = 2, at /);
  if (device().id !== 'js') assert.equal(message, messageOf({}, ramp(2), ramp(3)));
  assert.throws(() => kernel((a, at) => a[at], ON_CHECK)(ramp(2), 0.5), /0.5 is not an integer/);
});

test('the result and the errors are those of the function itself', () => {
  const third = kernel((a) => a[1] / 3, { ...ON_CHECK, precision: 'f32' });
  assert.equal(third(Float32Array.of(0, 1)), 1 / 3);
  assert.deepEqual({ ...third.explain(Float32Array.of(0, 1)) }, { backend: 'check', precision: 'f64', launches: [] });
  function refuse() {
    for (const i of parallel(2)) throw new SyntaxError(`no ${i}`);
  }
  assert.throws(kernel(refuse, ON_CHECK), { name: 'SyntaxError', message: 'no 0', stack: /at refuse/ });
});

test('the run draws the random numbers that were checked', () => {
  const scatter = kernel((a) => {
    for (const i of parallel(2)) a[Math.floor(Math.random() * 2)] = i + 1;
  }, ON_CHECK);
  const outcomes = new Set();
  for (let call = 0; call < 64; call++) {
    const a = new Int32Array(2);
    try {
      scatter(a);
      outcomes.add(String(a.toSorted()));
    } catch (error) {
      outcomes.add(error.name);
    }
  }
  assert.deepEqual(outcomes, new Set(['1,2', 'RaceError']));
});

/** Nested loops of accesses to a few bytes, in which `at` stands for an access. */
function randomNest(dice: Dice, indices: string[] = []): string {
  const access = () => {
    const [view, size] = dice.pick([
      ['bytes', 1],
      ['bytes', 1],
      ['words', 4],
    ]);
    const index = [dice.below(6), ...indices.map((name) => `${name} * ${dice.pick([0, 1, 2, 4, 8, 8])}`)].join(' + ');
    return `at('${dice.pick(['read', 'read', 'write', 'update'])}', '${view}', ${size}, ${index}, [${indices.map((name) => `'${name}', ${name}`)}]);`;
  };
  const loop = (name = `i${dice.below(1e9)}`) =>
    `for (const ${name} of parallel(2)) { ${randomNest(dice, [...indices, name])} }`;
  return dice
    .times(1, 2, () => (indices.length < 3 && dice.chance(1 - 0.3 * indices.length) ? loop() : access()))
    .join('\n');
}

function compareWithAllPairs() {
  const counts = [0, 0];
  for (let seed = 1; seed <= 150; seed++) {
    const nest = randomNest(new Dice(seed));
    const accesses = [];
    evaluate(`() => { ${nest} }`, {
      at: (kind, _, size, index, path) => accesses.push({ kind, start: size * index, end: size * (index + 1), path }),
    })();
    // Two paths part either at a loop's name, and so are in order, or at its index.
    const areConcurrent = (a, b) => a.path.findIndex((step, level) => step !== b.path[level]) % 2 === 1;
    const conflict = (a, b) => a.start < b.end && b.start < a.end && (a.kind !== b.kind || a.kind === 'write');
    const races = accesses.some((a) => accesses.some((b) => conflict(a, b) && areConcurrent(a, b)));
    counts[Number(races)]++;

    const body = nest.replaceAll(/at\('(\w+)', '(\w+)', \d, (.*?), \[.*?\]\);/g, (_, kind, view, index) => {
      const element = `${view}[${index}]`;
      return {
        read: `total += ${element};`,
        write: `${element} = 0x01010101 * ++serial[0];`,
        update: `${element} ^= 128;`,
      }[kind];
    });
    const checked = kernel(evaluate(`(words, bytes, serial) => { let total = 0; ${body} return total; }`), ON_CHECK);
    const words = new Int32Array(32);
    const call = () => checked(words, new Uint8Array(words.buffer), new Int32Array(1));
    if (races) assert.throws(call, { name: 'RaceError' }, nest);
    else assert.doesNotThrow(call, nest);
  }
  assert.ok(Math.min(...counts) > 20, String(counts));
}

test('races are found exactly where a comparison of all pairs finds one', () =>
  inspectorReader.batch(compareWithAllPairs));
