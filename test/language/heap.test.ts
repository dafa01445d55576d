// Objects from the host, and those that outlive the code that makes them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { kernel, OutOfMemoryError, parallel, parallelFor } from '../../src/index.ts';
import { assertRefused, testMatchesJavaScript } from '../support/compare.ts';
import { testOnEachDevice } from '../support/devices.ts';
import { compileFor, countOf } from '../support/ir.ts';

const many = (length, make) => Array.from({ length }, (_, i) => make(i));

class Vec {
  constructor(x, y) {
    this.x = x;
    this.y = y;
  }
  plus(other) {
    return new Vec(this.x + other.x, this.y + other.y);
  }
}

class Account {
  #balance;
  static fee = 2;
  constructor(opening) {
    this.#balance = opening;
  }
  get balance() {
    return this.#balance;
  }
  set balance(amount) {
    this.#balance = amount;
  }
  #charge(amount) {
    this.#balance -= amount + Account.fee;
  }
  withdraw(amount) {
    this.#charge(amount);
  }
  toJSON() {
    return this.#balance;
  }
}

class Savings extends Account {
  rate = 0.5;
  withdraw(amount) {
    super.withdraw(amount * this.rate);
  }
}

function Legacy(value) {
  this.value = value;
}
Legacy.prototype.scale = 3;
Legacy.prototype.withdraw = function (amount) {
  this.value -= amount * this.scale;
};

testMatchesJavaScript(
  'fields of every sort are read, changed, added and written back',
  (items, stats) => {
    for (const i of parallel(items.length)) {
      const item = items[i];
      item.count += i;
      item.flag = !item.flag;
      item.mixed = typeof item.mixed === 'number' ? null : item.mixed === undefined ? 'was missing' : 1.5;
      item.at = item.at.plus(item.step);
      if (i % 3 === 0) item.added = 'optional' in item ? item.optional : Object.keys(item.at).length;
      if (i % 4 === 1) delete item.optional;
      stats.total += item.count;
      stats.most = Math.max(stats.most, item.at.x);
    }
  },
  () => {
    const step = new Vec(0.5, -0);
    const make = (i) => ({
      count: 2 ** 40 * (i % 2),
      flag: i % 2 === 0,
      mixed: [1, undefined, null, true, 'text', step][i % 6],
      at: new Vec(i, NaN),
      step,
      ...(i % 2 && { optional: i }),
      untouched: 1n,
    });
    return [many(70, make), { total: 0, most: -Infinity }];
  },
);

testMatchesJavaScript(
  'virtual calls, super, accessors, private fields and prototype-style classes',
  (accounts, out) => {
    for (const i of parallel(accounts.length)) {
      const account = accounts[i];
      account.withdraw(i);
      if (account instanceof Account) out[i] = account.balance *= 2;
      if (i % 10 === 0) accounts[i] = new Savings(i);
    }
    return accounts.map((account) => account.balance ?? account.value);
  },
  () => [many(30, (i) => new [Account, Savings, Legacy][i % 3](100 + i)), new Float64Array(30)],
);

testMatchesJavaScript(
  'tagged unions, tables by name, and functions in fields',
  (shapes, out) => {
    const sides = { square: 4, circle: 0 };
    for (const i of parallel(shapes.length)) {
      const shape = shapes[i];
      switch (shape.kind) {
        case 'circle':
          out[i] = shape.round(3 * shape.r ** 2);
          break;
        case 'square':
          out[i] = shape.side ** 2;
          break;
        default:
          out[i] = -1;
      }
      out[i] += sides[shape.kind] ?? 100;
    }
  },
  () => [
    many(
      70,
      (i) =>
        [
          { kind: 'circle', r: i / 4, round: i % 2 ? Math.floor : Math.ceil },
          { kind: 'square', side: i },
          { kind: 'blob' },
        ][i % 3],
    ),
    new Float64Array(70),
  ],
);

testMatchesJavaScript(
  'nested arrays grow, shrink, sort and have the usual methods',
  (rows, people) => {
    const summaries = new Array(rows.length);
    for (const i of parallel(rows.length)) {
      const row = rows[i];
      row.push(i / 2, -i);
      row.sort((a, b) => a - b);
      if (i % 2) row.shift();
      const [first, ...rest] = row;
      const friends = people[i].friends.filter((friend) => friend.age > 3).map(({ age }) => ({ age }));
      summaries[i] = { first, rest, friends, both: [...row, people[i]], at: people[i].friends.indexOf(people[0]) };
    }
    return summaries;
  },
  () => {
    const people = many(20, (age) => ({ age }));
    for (const person of people) person.friends = people.slice(0, person.age % 7).map(({ age }) => ({ age }));
    return [many(20, (i) => many(i % 5, (k) => (k * 7) % 4)), people];
  },
);

testMatchesJavaScript(
  'typed arrays in objects alias as they do on the host',
  (jobs, whole) => {
    for (const i of parallel(jobs.length)) {
      const job = jobs[i];
      for (let k = 0; k < job.part.length; k++) job.part[k] += job.shared[k];
      job.copy = job.part.slice(1);
      job.fresh = new Int16Array(i % 4).fill(i);
    }
    return whole[5];
  },
  () => {
    const [whole, shared] = [Float64Array.from({ length: 210 }, (_, k) => k), Uint8Array.of(1, 2, 3)];
    return [many(70, (i) => ({ part: whole.subarray(3 * i, 3 * i + 3), shared })), whole];
  },
);

testMatchesJavaScript(
  'what registers cannot hold goes to the heap',
  (x) => {
    let list = null;
    const out = [];
    let p = { n: 0 };
    let q = p;
    for (let k = 0; k < x[0]; k++) {
      list = { next: list, k };
      out.push({ k });
      q = p;
      if (k % 2) p = { n: 1 };
      p.n++;
    }
    for (const i of parallel(1, x.length)) {
      let kept = new Int32Array(40);
      for (let k = 0; k < i; k++) {
        const before = kept;
        kept = new Int32Array(40).fill(k);
        x[i] += before[0];
      }
    }
    return [list, out, q.n];
  },
  () => [Int32Array.of(5, 0, 0, 0, 0)],
);

class Member {
  constructor(club, number) {
    this.self = this;
    club.members.push(this);
    this.number = number;
  }
}

function enrol(clubs, spare) {
  for (const i of parallel(clubs.length)) {
    const club = clubs[i];
    club.newest = new Member(club, i);
    club.previous = clubs[(i + clubs.length - 1) % clubs.length];
    club.isSpare = club.place === spare;
  }
  return clubs[1].newest;
}

testOnEachDevice('identity, sharing and cycles survive, and what is not changed is not assigned', (device) => {
  const [spare, place] = [Object.freeze({}), Object.freeze({})];
  const clubs = Object.freeze(many(5, (i) => ({ members: [], place: i === 3 ? spare : place })));
  const lists = clubs.map(({ members }) => members);
  const run = kernel(enrol, { device });
  assert.equal(run.explain(clubs, spare).backend, device);
  assert.equal(run(clubs, spare), clubs[1].newest);
  clubs.forEach((club, i) => {
    assert.equal(club.members, lists[i]);
    assert.equal(club.members[0], club.newest);
    assert.equal(club.newest.self, club.newest);
    assert.ok(club.newest instanceof Member);
    assert.deepEqual([Object.keys(club.newest), club.newest.number], [['self', 'number'], i]);
    assert.equal(club.previous, clubs.at(i - 1));
    assert.equal(club.isSpare, i === 3);
  });
});

function chain(heads, length) {
  for (const i of parallel(heads.length)) for (let k = 0; k < length; k++) heads[i] = { next: heads[i], k };
}

class Fault extends Error {
  constructor(job, detail) {
    super(`job ${job.name} has ${detail}, ${job.tries} tries`);
    this.job = job;
  }
}

function vet(jobs) {
  for (const i of parallel(jobs.length)) {
    jobs[i].tries = 3;
    if (jobs[i].owner.id < 0) throw new Fault(jobs[i], jobs[i].name.slice(1) + i);
  }
}

testOnEachDevice('errors: a full heap, a null, and a throw with objects and strings', (device) => {
  const run = kernel(chain, { device, heapSize: 4096 });
  assert.throws(
    () => run([null, null], 10_000),
    (error) => error instanceof OutOfMemoryError && /Raise the option `heapSize`/.test(error.message),
  );
  const heads = [null, null];
  run(heads, 2);
  assert.deepEqual(heads[1], { next: { next: null, k: 0 }, k: 1 });

  const jobs = many(9, (i) => ({ name: `j${i}`, owner: i === 4 ? null : { id: 1 } }));
  const check = kernel(vet, { device });
  assert.throws(() => check(jobs), {
    name: 'TypeError',
    message: "Cannot read properties of null (reading 'id')",
    stack: /in the iteration i = 4\n +at vet \(.*heap\.test\.ts:\d+/,
  });
  jobs[4].owner = { id: -1 };
  jobs[5].owner = null;
  jobs.length = 5;
  assert.throws(
    () => check(jobs),
    (error) => error instanceof Fault && error.message === 'job j4 has 44, 3 tries' && error.job === jobs[4],
  );
});

class Late extends Error {
  constructor({ at }) {
    super(`late at ${at}`);
    this.at = at;
  }
}

testMatchesJavaScript(
  'an error that is used as an object is made where it stands',
  (x, out) => {
    for (const i of parallel(x.length)) {
      const place = { at: x[i] };
      const error = new Late(place);
      place.at = -1;
      try {
        throw x[i] > 1 ? error : new RangeError('early');
      } catch (caught) {
        out[i] = caught === error && 'at' in caught ? caught.at + Object.keys(error).length : 0;
        if (x[i] === 3) throw caught;
      }
    }
  },
  () => [Int32Array.of(1, 2, 3), new Int32Array(3)],
);

function total(list) {
  let sum = 0;
  for (let node = list; node; node = node.next) sum += node.value++;
  return sum;
}

function listOf(length) {
  let list = null;
  for (let value = 0; value < length; value++) list = { value, next: list };
  return list;
}

test('long lists go both ways without the stack', () => {
  const list = listOf(200_000);
  assert.equal(kernel(total, { device: 'cpu' })(list), 19_999_900_000);
  assert.equal(list.value, 200_000);
  const heads = [null];
  kernel(chain, { device: 'cpu' })(heads, 200_000);
  let length = 0;
  for (let node = heads[0]; node; node = node.next) length++;
  assert.equal(length, 200_000);
});

function drift(bodies, dt) {
  for (const i of parallel(bodies.length)) bodies[i].at.x += bodies[i].step.x * dt;
}

const bodiesOf = (length) => many(length, (i) => ({ at: new Vec(i + 0.5, 0), step: new Vec(0.5, 0) }));

test('objects of one shape are columns: no references are loaded, no checks or atomics are left', () => {
  const [{ kernel: fast }] = compileFor('cuda', drift, [bodiesOf(100), 0.5]).launches;
  assert.deepEqual(
    fast.parameters
      .filter(({ type, name }) => type === 'array' && name !== 'status')
      .map(({ name }) => name)
      .toSorted(),
    ['bodies[…].at.x', 'bodies[…].step.x'],
  );
  assert.equal(countOf(fast.body, /atomic/), 0);
  assert.equal(fast.fallible, false);
});

test('one program serves every length, and objects that turn out to be shared get another', () => {
  const run = kernel(drift, { device: 'cpu' });
  assert.deepEqual(run.emit('c', bodiesOf(3), 0.5), run.emit('c', bodiesOf(300), 0.5));
  run([], 0.5);
  for (const length of [100, 3]) {
    const bodies = bodiesOf(length);
    run(bodies, 0.5);
    // The same array again, now with one object in it twice.
    bodies[2] = bodies[0];
    bodies[1].step = bodies[1].at;
    run(bodies, 0.5);
    assert.deepEqual([bodies[0].at.x, bodies[1].at.x], [1.25, 2.625]);
  }
});

test('under f32, integers stay exact whatever an earlier call held', () => {
  const run = kernel((items, out) => parallelLoop(items, out), { device: 'cpu', precision: 'f32' });
  const out = new Int32Array(70);
  run(
    many(70, () => ({ n: 0.5 })),
    out,
  );
  run(
    many(70, () => ({ n: 2 ** 24 + 1 })),
    out,
  );
  assert.equal(out[69], 2 ** 24 + 1);
});

function parallelLoop(items, out) {
  for (const i of parallel(items.length)) out[i] = items[i].n;
}

test('captured objects, a receiver, and an object that is also read directly', () => {
  const items = many(70, (n) => ({ n }));
  const tally = { seen: 0 };
  parallelFor(70, (i) => void (tally.seen += items[i].n++), { device: 'cpu' });
  assert.deepEqual([tally.seen, items[69].n], [2415, 70]);

  const world = {
    items,
    steps: 0,
    step(first) {
      for (const i of parallel(this.items.length)) this.items[i].n *= 2;
      return ++this.steps + first.n;
    },
  };
  assert.equal(kernel(world.step, { device: 'cpu' }).call(world, items[0]), 3);
  assert.equal(world.steps, 1);
});

class Tally {
  counts = new Int32Array(2);
  get total() {
    return this.counts[0] + this.counts[1];
  }
}

test('a getter sees what the kernel has written to the arrays of its object', () => {
  const count = (tally) => {
    for (const i of parallel(5)) tally.counts[i % 2]++;
    return tally.total;
  };
  assert.equal(kernel(count, { device: 'cpu' })(new Tally()), 5);
});

test('a getter sees writes to an array that it captures, and an heir those to its prototype', () => {
  const heights = new Int32Array(4);
  const entity = {
    id: 3,
    get height() {
      return heights[this.id];
    },
  };
  const raise = () => {
    for (const i of parallel(4)) heights[i] = 2 * i;
    return entity.height;
  };
  assert.equal(kernel(raise, { device: 'cpu' })(), 6);
  const defaults = { size: 1 };
  const settings = Object.create(defaults);
  const resize = (size) => {
    defaults.size = size;
    return settings.size;
  };
  assert.equal(kernel(resize, { device: 'cpu' })(5), 5);
});

test('static fields are shared, and inherited until they are assigned', () => {
  class Ticket {
    static issued = 10;
    static get next() {
      return this.issued + 1;
    }
    number = Ticket.issued++;
  }
  class Return extends Ticket {}
  const issue = (out) => {
    for (const i of parallel(out.length)) out[i] = new Return().number;
    Return.last = Return.next;
  };
  const out = new Int32Array(100);
  for (let call = 0; call < 2; call++) kernel(issue, { device: 'cpu' })(out);
  assert.deepEqual([Ticket.issued, Return.last, Ticket.last], [210, 211, undefined]);
  assert.deepEqual(
    Array.from(out.toSorted()),
    many(100, (i) => 110 + i),
  );
  assertRefused(() => Ticket.issued++ + Return.issued++, [], /both on `Return` and on its parent/);
});

test('what the heap cannot hold is refused by name', () => {
  const out = new Int32Array(70);
  assertRefused(parallelLoop, [many(70, () => ({ n: 1n })), out], /`items\[…\]\.n` holds a BigInt/);
  assertRefused(parallelLoop, [many(70, (i) => ({ n: () => i })), out], /more than 64 different functions/);
  assertRefused(
    (o) => void (o.n = o.twice),
    [
      {
        n: 1,
        get twice() {
          return 2 * this.n;
        },
      },
    ],
    /getter or setter of its own for `twice`/,
  );
});

const LINEAGE = { scale: 2 };

function amend(records, kits) {
  for (const i of parallel(records.length)) {
    const record = records[i];
    if (record.last === undefined) {
      record.first = Object.hasOwn(record, 'scale');
      record.last = record.scale;
    }
    kits[i].list.push(i);
  }
}

testMatchesJavaScript(
  'keys come in order, an inherited one is not own, and each item of a short array may grow',
  amend,
  () => [
    many(3, (i) => Object.assign(Object.create(LINEAGE), i === 1 && { scale: 3 })),
    many(3, (i) => ({ list: [i], samples: new Int8Array(2) })),
  ],
);

function compare(table, none, out) {
  for (const i of parallel(out.length)) {
    const grown = [];
    for (let k = 0; k < i; k++) grown.push(k);
    out[i] = (table[i] === table[2 * i] ? 1 : 0) + (grown === (i & 1 ? grown : [i]) ? 2 : 0);
    out[i] += 4 * [i].concat(i & 1 ? table[i].slice(i - 1) : new Array(i).fill(0)).length;
  }
  return none.map((row) => row.slice(1)).map((row) => row.slice(1));
}

testMatchesJavaScript(
  'arrays in memory are compared, and one that stays empty may be meant for anything',
  compare,
  () => [many(20, (i) => [i]), [], new Int32Array(4)],
);

function renew(holders, extra) {
  for (const i of parallel(holders.length)) {
    const holder = holders[i];
    holder.had = 'z' in holder.place;
    holder.place = { ...holder.place, z: i };
    holder.extra = { ...(i > 0 ? extra : null), i };
  }
  return holders.length;
}

testMatchesJavaScript(
  'keys are asked for before the code that makes such objects, and differ from object to object',
  renew,
  () => [[new Vec(1, 2), { y: 1, x: 2 }, { x: 3 }].map((place) => ({ place })), { w: 1 }],
);

function choose(first, second, table, holder, n) {
  const chosen = n > 0 ? first : second;
  chosen.push(n);
  holder.chosen = chosen;
  let [best] = table;
  for (let k = 0; k < n; k++) if (table[k][0] > best[0]) best = table[k];
  return best;
}

test("a variable that holds one of the host's arrays is that very array", () => {
  const [first, table, holder] = [[1], many(20, (i) => [i]), {}];
  assert.equal(kernel(choose, { device: 'cpu' })(first, [2], table, holder, 5), table[4]);
  assert.equal(holder.chosen, first);
  assert.deepEqual(first, [1, 5]);
});

class Basket {
  items = [1];
  get count() {
    return this.items.length;
  }
}

function fillBasket(basket, log) {
  basket.items.push(2);
  try {
    if (basket.count > 1) throw new RangeError('full at ' + basket.count);
  } catch (error) {
    log.first = log.last = error;
    log.length = error.message.length;
  }
  const spare = new Error('spare');
  return [basket.count, spare, spare];
}

test('a getter sees what the kernel has changed, and an error in two places is one object', () => {
  const log = {};
  const [count, spare, same] = kernel(fillBasket, { device: 'cpu' })(new Basket(), log);
  assert.deepEqual([count, log.first.message, log.length, spare.message], [2, 'full at 2', 9, 'spare']);
  assert.equal(log.first, log.last);
  assert.equal(spare, same);
});

function unpair(pairs, counted, tokens, out) {
  const names = { x: 5 };
  for (const i of parallel(pairs.length)) {
    const [node, path] = pairs[i];
    const [count, items] = counted[i];
    for (const step of path) out[i] += step * node.weight;
    for (const item of items) out[i] += item * count;
    path[i % 2] = path[(i + 1) % 2] + [...path].length + (names[tokens[i]] ?? 0);
    try {
      out[i] += [...counted[i][i % 2]].length;
    } catch (error) {
      if (error instanceof TypeError) out[i] = -out[i];
    }
  }
}

testMatchesJavaScript('the items of a pair differ in type, and a key may be a name or a number', unpair, () => [
  many(70, (i) => [{ weight: i }, [i, 2]]),
  many(70, (i) => [i, [3, i]]),
  many(70, (i) => (i % 3 ? 'x' : i)),
  new Int32Array(70),
]);

function common(a, b) {
  const known = new Map();
  function from(i, j) {
    if (i === a.length || j === b.length) return '';
    if (known.has(i * 16 + j)) return known.get(i * 16 + j);
    let best = a[i] === b[j] ? a[i] + from(i + 1, j + 1) : from(i + 1, j);
    const other = from(i, j + 1);
    if (other.length > best.length) best = other;
    known.set(i * 16 + j, best);
    return best;
  }
  return [from(0, 0), ['ba', ''].map((word) => word.split('').sort().join(''))];
}

testMatchesJavaScript('a recursion joins strings that may be undefined, and an empty list is sorted', common, () => [
  'stream',
  'master',
]);
