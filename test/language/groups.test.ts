import assert from 'node:assert/strict';
import { test } from 'node:test';
import { device, groups, kernel, parallel, threads, toDevice } from '../../src/index.ts';
import { assertAgrees, assertMatchesJavaScript, assertRefused, testMatchesJavaScript } from '../support/compare.ts';
import { integers, reals } from '../support/data.ts';
import { masked, testOnEachDevice } from '../support/devices.ts';

const whole = (length, seed = 1) => integers(Int32Array, length, seed, -1000, 1000);

function product(a, b, c, rows, inner, columns) {
  for (const top of groups(0, rows, 8)) {
    for (const left of groups(0, columns, 8)) {
      const [tileA, tileB, sums] = [new Float64Array(64), new Float64Array(64), new Float64Array(64)];
      for (let first = 0; first < inner; first += 8) {
        for (const y of threads(8)) {
          for (const x of threads(8)) {
            tileA[y * 8 + x] = top + y < rows && first + x < inner ? a[(top + y) * inner + first + x] : 0;
            tileB[y * 8 + x] = first + y < inner && left + x < columns ? b[(first + y) * columns + left + x] : 0;
          }
        }
        for (const y of threads(8))
          for (const x of threads(8))
            for (let k = 0; k < 8; k++) sums[y * 8 + x] += tileA[y * 8 + k] * tileB[k * 8 + x];
      }
      for (const t of threads(64)) {
        const [row, column] = [top + (t >> 3), left + (t & 7)];
        if (row < rows && column < columns) c[row * columns + column] = sums[t];
      }
    }
  }
}
const productArguments = () => [
  reals(Float64Array, 19 * 21, 1),
  reals(Float64Array, 21 * 11, 2),
  new Float64Array(19 * 11),
  19,
  21,
  11,
];

testMatchesJavaScript('a tiled product in two dimensions', product, productArguments);

testMatchesJavaScript(
  'groups and threads nest three deep, with counts from the arguments',
  (out, depth, height, width) => {
    for (const gz of groups(2))
      for (const gy of groups(3))
        for (const gx of groups(1, 6, 2)) {
          const size = depth * height * width;
          const block = new Int32Array(size);
          for (const z of threads(depth))
            for (const y of threads(height))
              for (const x of threads(width)) block[(z * height + y) * width + x] = z * 10000 + y * 100 + x + gx;
          for (const t of threads(size)) out[((gz * 3 + gy) * 3 + (gx >> 1)) * size + t] = block[size - 1 - t];
        }
  },
  () => [new Int32Array(18 * 3 * 11 * 13), 3, 11, 13],
);

function scan(values, count) {
  let [from, to] = [values, new Int32Array(count)];
  for (let reach = 1; reach < count; reach *= 2) {
    for (const t of threads(count)) to[t] = from[t] + (t >= reach ? from[t - reach] : 0);
    [from, to] = [to, from];
  }
  for (const t of threads(count)) values[t] = from[t];
}

function scanRows(data, width) {
  for (const row of groups(data.length / width)) {
    const copy = data.slice(row * width, (row + 1) * width);
    scan(copy, width);
    data.set(copy, row * width);
  }
}

testOnEachDevice('one compilation serves every size of a shared array, in helpers too', (backend) => {
  const compiled = kernel(scanRows, { device: backend });
  const codes = new Set();
  for (const width of [1, 5, 64, 300, 1500]) {
    const [got, want] = [whole(3 * width), whole(3 * width)];
    compiled(got, width);
    scanRows(want, width);
    assert.deepEqual(got, want);
    codes.add(compiled.emit('ptx', got, width)[0]);
  }
  assert.equal(codes.size, 1);
});

testMatchesJavaScript(
  'thread counts may exceed the hardware, depend on data, or be zero',
  (counts, out) => {
    for (const g of groups(counts.length)) {
      const wide = new Uint16Array(3000);
      const kept = new Int32Array(3000);
      const few = new Int8Array(counts[g]);
      for (const t of threads(3000)) kept[t] = wide[t] = t * 7 + g;
      for (const t of threads(counts[g])) few[t] = wide[2999 - t];
      for (const t of threads(3000)) out[g * 3000 + t] = kept[t] + (t < few.length ? few[few.length - 1 - t] : -1);
    }
  },
  () => [Int32Array.of(0, 1, 33, 2999), new Int32Array(12000)],
);

testMatchesJavaScript(
  'an array whose length comes from data leaves room for many reductions',
  (lengths, out) => {
    for (const g of groups(lengths.length)) {
      const tile = new Int32Array(lengths[g]);
      for (const t of threads(tile.length)) tile[t] = t * t;
      let [sum, least, most] = [0, Infinity, 0];
      for (const t of threads(tile.length))
        [sum, least, most] = [sum + tile[t], Math.min(least, -tile[t]), Math.max(most, tile[t])];
      out[g] = sum + least * 2 + most;
    }
  },
  () => [Int32Array.of(3, 700), new Float64Array(2)],
);

testMatchesJavaScript(
  'the last group has a shorter array',
  (data) => {
    for (const first of groups(0, data.length, 100)) {
      const part = new Int32Array(Math.min(100, data.length - first));
      for (const t of threads(part.length)) part[t] = data[first + t];
      part.reverse();
      for (const t of threads(part.length)) data[first + t] = part[t];
    }
  },
  () => [whole(257)],
);

testMatchesJavaScript(
  "a group's code acts once",
  (data, counter, out, visits) => {
    let total = 0;
    for (const g of groups(5)) {
      const tile = new Int32Array(96);
      counter[0] += g + 1;
      const round = visits[g]++;
      total += 3;
      for (const t of threads(96)) tile[t] = data[g * 96 + t] + round;
      let stop = -1;
      for (let i = 1; i < 96; i++) {
        tile[i] += tile[i - 1];
        if (tile[i] > 3000) {
          stop = i;
          break;
        }
      }
      for (const t of threads(96)) {
        out[g * 96 + t] = tile[t] + stop;
        total += t & 1;
      }
    }
    return total;
  },
  () => [whole(480), new Int32Array(1), new Int32Array(480), whole(5)],
);

testMatchesJavaScript(
  'a group takes a ticket for all its threads',
  (next, out) => {
    for (const _ of groups(9)) {
      const ticket = next[0]++;
      if (ticket % 3 === 1) continue;
      for (const t of threads(40)) out[ticket * 40 + t] = ticket * 100 + t;
    }
  },
  () => [new Int32Array(1), new Int32Array(360)],
);

testMatchesJavaScript(
  'a loop of at most one thread runs once, in a group that is sized at launch',
  (counts, width) => {
    for (const g of groups(2)) {
      for (const t of threads(width)) counts[0] += t;
      for (const t of threads(1)) counts[1 + t]++;
      for (const t of threads(width)) counts[2] += t;
      for (const t of threads(g & 1)) counts[3 + t]++;
    }
  },
  () => [new Int32Array(4), 9],
);

testMatchesJavaScript(
  'thread loops stand under many conditions in a row',
  (steps, out) => {
    for (const g of groups(3)) {
      const [x, y] = [new Int32Array(40), new Int32Array(40)];
      const mix = (step, to, from) => {
        if (steps[step] > g) for (const t of threads(40)) to[t] = from[39 - t] + t * step;
      };
      for (const step of [0, 2, 4, 6, 8]) (mix(step, x, y), mix(step + 1, y, x));
      for (const t of threads(40)) out[g * 40 + t] = x[t] - y[t];
    }
  },
  () => [integers(Int32Array, 10, 5, 0, 4), new Int32Array(120)],
);

function settle(data, rounds, width) {
  let longest = 0;
  for (const g of groups(rounds.length)) {
    const row = data.subarray(g * width, (g + 1) * width);
    let count = 0;
    for (let quiet = 0; quiet < 2; count++) {
      let swapped = false;
      for (const i of threads(count & 1, width - 1, 2)) {
        if (row[i] <= row[i + 1]) continue;
        [row[i], row[i + 1]] = [row[i + 1], row[i]];
        swapped = true;
      }
      quiet = swapped ? 0 : quiet + 1;
    }
    rounds[g] = count;
    if (count > longest) longest = count;
  }
  return longest;
}
const settleArguments = () => [whole(4 * 75), new Int32Array(4), 75];

testMatchesJavaScript('a reduction over threads steers the group', settle, settleArguments);

function summarise(data, out, big) {
  let [any, grand] = [0, 0n];
  for (const g of groups(3)) {
    let [sum, least, most, bits, wide] = [0, Infinity, NaN, 0, 0n];
    most = data[g * 200];
    for (const t of threads(200)) {
      const value = data[g * 200 + t];
      sum += value;
      least = Math.min(least, value);
      if (value > most) most = value;
      bits ^= value;
      wide += BigInt(value) << 60n;
      grand += BigInt(value);
      if (value === data[7]) any = 4;
    }
    for (const t of threads(4)) out[g * 4 + t] = [sum, least, most, bits][t];
    big[g] = wide >> 20n;
  }
  return [any, grand];
}
const summariseArguments = () => [whole(600), new Float64Array(12), new BigInt64Array(3)];

testMatchesJavaScript('reductions of every kind, over threads and over groups', summarise, summariseArguments);

testMatchesJavaScript(
  'an f32 softmax with a group for each row',
  (x, width) => {
    for (const row of groups(x.length / width)) {
      let [top, sum] = [-Infinity, 0];
      for (const t of threads(width)) top = Math.max(top, x[row * width + t]);
      for (const t of threads(width)) sum += Math.exp(x[row * width + t] - top);
      for (const t of threads(width)) x[row * width + t] = Math.exp(x[row * width + t] - top) / sum;
    }
  },
  () => [reals(Float32Array, 3 * 333, 1, -5, 5), 333],
  { tolerance: 1e-6 },
);

testMatchesJavaScript(
  'shared updates of shared arrays, at every width',
  (keys, out) => {
    for (const g of groups(2)) {
      const arrays = {
        bytes: new Uint8Array(40),
        halves: new Int16Array(40),
        floats: new Float32Array(40),
        words: new Int32Array(40),
      };
      for (const t of threads(500)) {
        const key = keys[g * 500 + t];
        arrays.bytes[key] += 101;
        arrays.halves[key] -= 7000;
        arrays.floats[key] += 0.5;
        Atomics.add(arrays.words, key, t);
      }
      for (const t of threads(40))
        out[g * 40 + t] = arrays.bytes[t] + arrays.halves[t] + arrays.floats[t] + arrays.words[t];
    }
  },
  () => [integers(Uint8Array, 1000, 3, 0, 40), new Float32Array(80)],
);

testMatchesJavaScript(
  'registers keep the width of their elements, and start anew in each round',
  (out) => {
    for (const g of groups(2)) {
      for (let round = 0; round < 3; round++) {
        const [bytes, halves] = [new Int8Array(64 * 3), new Uint16Array(64).fill(round + 65000)];
        for (const t of threads(64)) for (let j = 0; j < 3; j++) bytes[j * 64 + t] += t * 5 + j + g;
        for (const t of threads(50)) halves[t] += 300 * t;
        for (const t of threads(64)) out[g * 64 + t] += bytes[t] + bytes[128 + t] + halves[t];
      }
    }
  },
  () => [new Int32Array(128)],
);

testMatchesJavaScript(
  'the three ranges mix',
  (out, other) => {
    for (const batch of parallel(3)) {
      const shared = new Int32Array(40).fill(batch);
      for (const g of groups(2)) for (const i of parallel(40)) out[(batch * 2 + g) * 40 + i] = shared[39 - i] + i * g;
    }
    for (const i of threads(10)) for (const j of groups(i)) other[i * 10 + j] = i - j;
    for (const g of groups(4))
      for (const y of threads(5)) for (const x of threads(y)) other[100 + g * 25 + y * 5 + x] = g + x;
  },
  () => [new Int32Array(240), new Int32Array(200)],
);

for (const groupSize of [1, 7, 96]) {
  test(`results do not depend on a groupSize of ${groupSize}`, () => {
    assertMatchesJavaScript(product, productArguments, { groupSize });
    assertMatchesJavaScript(summarise, summariseArguments, { groupSize, cachePreference: 'shared' });
    assertMatchesJavaScript(
      (data, bins) => {
        let sum = 0;
        for (const y of parallel(30))
          for (const x of parallel(50)) ((sum += data[y * 50 + x]), bins[data[y * 50 + x] & 15]++);
        return sum;
      },
      () => [whole(1500), new Int32Array(16)],
      { groupSize, cachePreference: 'l1' },
    );
  });
}

testOnEachDevice('groups take turns on a device with low limits', (backend) => {
  const small = masked(backend, {
    limits: { groupCounts: [2, 2, 2], groupSize: Math.min(16, device(backend).limits.groupSize), subgroupSize: 1 },
  });
  assertAgrees(kernel(product, { device: small }), product, productArguments);
  assertAgrees(kernel(settle, { device: small }), settle, settleArguments);
});

testOnEachDevice('a failing thread stops its group, though the others wait for it', (backend) => {
  const waits = kernel(
    (links, out) => {
      for (const g of groups(out.length)) {
        const done = new Int32Array(64);
        for (let open = 1; open > 0;) {
          open = 0;
          for (const t of threads(64)) done[t] = links[links[t]] + 1;
          for (const t of threads(64)) open += done[63 - t] === 0 ? 1 : 0;
        }
        out[g] = done[g & 63];
      }
    },
    { device: backend },
  );
  const links = new Int32Array(64);
  const out = toDevice(new Int32Array(100), backend);
  links[37] = 64;
  const fails = () => (waits(links, out), waits(links, out), out.read());
  assert.throws(fails, { name: 'RangeError', message: /Index 64 is outside `links`.*\n.*g = \d+, t = 37/ });
  links[37] = 0;
  waits(links, out);
  assert.deepEqual(out.read(), new Int32Array(100).fill(1));
});

testMatchesJavaScript(
  "an error in a group's own code reaches the caller",
  (out) => {
    for (const g of groups(4)) {
      const tile = new Int32Array(64);
      for (const t of threads(64)) tile[t] = t + g;
      if ((out[g] = tile[5]) === 7) throw new SyntaxError(`group ${g}`);
      for (const t of threads(64)) out[4 + g * 64 + t] = tile[63 - t];
    }
  },
  () => [new Int32Array(260)],
);

function reversed(out, length) {
  for (const g of groups(out.length)) {
    const tile = new Uint8Array(length);
    for (const t of threads(64)) tile[length - 1 - t] = t;
    for (const t of threads(64)) if (t === 9) out[g] = tile[length - 2];
  }
}

testOnEachDevice(
  'all of the shared memory can be used, and more is an error with the need and the limit',
  (backend) => {
    const limit = device(backend).limits.sharedMemory;
    const compiled = kernel(reversed, { device: backend, boundsChecks: false });
    const out = new Int32Array(2);
    const message = new RegExp(`needs ${limit + 16} bytes of shared memory, but the limit on this device is ${limit}`);
    assert.throws(() => compiled(out, limit + 16), { name: 'OutOfMemoryError', message });
    compiled(out, limit);
    assert.deepEqual(out, Int32Array.of(1, 1));
    assert.throws(() => kernel(reversed, { device: backend, specialize: [1] }).explain(out, limit + 16), {
      name: 'CompileError',
      message,
    });
  },
);

testOnEachDevice('a shared array that data makes too long is an error', (backend) => {
  const compiled = kernel(
    (lengths) => {
      for (const g of groups(lengths.length)) {
        const tile = new Int32Array(lengths[g]);
        for (const t of threads(tile.length)) tile[t] = t;
        lengths[g] = tile[1];
      }
    },
    { device: backend },
  );
  assert.throws(() => compiled(Int32Array.of(5, 1e8)), {
    name: 'OutOfMemoryError',
    message: /needs 400000000 bytes.*limit of \d+/,
  });
  assert.throws(() => compiled(Int32Array.of(-1)), { name: 'RangeError', message: /Invalid typed array length/ });
});

testOnEachDevice('a groupSize beyond the device is an error, where there are groups', (backend) => {
  const call = () =>
    kernel(product, { device: masked(backend, { limits: { groupSize: 64 } }), groupSize: 128 })(...productArguments());
  if (backend === 'cpu') assert.doesNotThrow(call);
  else assert.throws(call, { name: 'RangeError', message: /`groupSize` is 128, but .* at most 64 threads/ });
});

test('certain races between threads are refused', () => {
  assertRefused(
    (out) => {
      for (const g of groups(4)) {
        const tile = new Int32Array(65);
        for (const t of threads(64)) tile[t] = tile[t + 1] + 1;
        out[g] = tile[0];
      }
    },
    [new Int32Array(4)],
    /race: each reads the element/,
  );
  assertRefused(
    (out) => {
      for (const g of groups(4)) for (const t of threads(64)) if (t > g) break;
      return out;
    },
    [new Int32Array(4)],
    /`break` cannot leave a parallel loop/,
  );
});
