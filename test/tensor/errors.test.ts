// Mistakes, and what each is told. None of these calls reads its result, so each error comes from the call itself.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import './support.ts';
import {
  Adam,
  arange,
  attention,
  avgPool2d,
  concat,
  Conv2d,
  conv2d,
  crossEntropy,
  customOperation,
  Dense,
  Embedding,
  evaluate,
  eye,
  full,
  grad,
  layerNorm,
  linspace,
  maxPool2d,
  memory,
  noGrad,
  ones,
  parameters,
  rand,
  rmsNorm,
  rotary,
  scope,
  SGD,
  squaredError,
  stack,
  Tensor,
  tensor,
  where,
  zeros,
} from '../../src/tensor/index.ts';

process.env.DERECHO_DEVICE = 'js';

const z = (...shape) => zeros(shape);
const of = (dtype, data = [0, 1]) => tensor(data, { dtype });
const trained = (...shape) => zeros(shape, { requiresGrad: true });
const elsewhere = (...shape) => zeros(shape, { device: 'check' });

function testErrors(name, cases) {
  test(name, () => {
    const before = memory();
    for (const [mistake, error] of cases) assert.throws(() => scope(mistake), error, `${mistake}`);
    assert.deepEqual(memory(), before);
  });
}

const literally = (text) => text.replaceAll(/[[\]]/g, '\\$&');
const shapes = (name, a, b) =>
  new RegExp(`^RangeError: ${name} cannot take the shapes ${literally(`${a} and ${b}`)}: .+\\.$`);
const devices = (name) => new RegExp(`^TypeError: ${name} cannot take tensors on js and check`);

// oxfmt-ignore
testErrors('a mismatch of shapes names the call and both sides', [
  [() => z(2, 3).add(z(2)), shapes('add', '[2, 3]', '[2]')],
  [() => z(2, 3).lt(z(0)), shapes('lt', '[2, 3]', '[0]')],
  [() => z(1).clamp(z(2), z(3)), shapes('clamp', '[2]', '[3]')],
  [() => of('bool').and(of('bool', [1, 1, 1])), shapes('and', '[2]', '[3]')],
  [() => where(of('bool'), 1, z(3)), shapes('where', '[2]', '[3]')],
  [() => z(2).assign(z(2, 2)), shapes('assign', '[2]', '[2, 2]')],
  [() => z(2, 3).reshape([4, -1]), shapes('reshape', '[2, 3]', '[4, -1]')],
  [() => z(2, 3).broadcastTo([3]), shapes('broadcastTo', '[2, 3]', '[3]')],
  [() => z(2).dot(z(3)), shapes('dot', '[2]', '[3]')],
  [() => z(2, 3).matmul(z(2, 3)), shapes('matmul', '[2, 3]', '[2, 3]')],
  [() => z(2, 2, 2).matmul(z(3, 2, 2)), shapes('matmul', '[2, 2, 2]', '[3, 2, 2]')],
  [() => z(2).matmul(z()), shapes('matmul', '[2]', '[]')],
  [() => concat([z(2, 3), z(2, 4)]), shapes('concat', '[2, 3]', '[2, 4]')],
  [() => stack([z(2), z(3)]), shapes('stack', '[2]', '[3]')],
  [() => z(3, 2).gatherAlong(of('i32'), 1), shapes('gatherAlong', '[3, 2]', '[2]')],
  [() => tensor([1, 2, 3], { shape: [2, 2] }), shapes('tensor', '[3]', '[2, 2]')],
  [() => trained(2).backward({ gradient: z(3) }), shapes('backward', '[2]', '[3]')],
  [() => (trained(2).grad = z()), shapes('grad', '[2]', '[]')],
  [() => conv2d(z(1, 3, 5, 5), z(2, 2, 3, 3)), shapes('conv2d', '[1, 3, 5, 5]', '[2, 2, 3, 3]')],
  [() => conv2d(z(1, 1, 5, 5), z(2, 1, 3, 3), { bias: z(3) }), shapes('conv2d', '[2, 1, 3, 3]', '[3]')],
  [() => maxPool2d(z(1, 1, 2, 2), 3), shapes('maxPool2d', '[1, 1, 2, 2]', '[3, 3]')],
  [() => layerNorm(z(2, 3), { weight: z(2) }), shapes('layerNorm', '[2, 3]', '[2]')],
  [() => attention(z(2, 4), z(2, 3), z(2, 3)), shapes('attention', '[2, 4]', '[2, 3]')],
  [() => attention(z(2, 4), z(2, 4), z(3, 4)), shapes('attention', '[2, 4]', '[3, 4]')],
  [() => attention(z(3, 2, 4), z(2, 2, 4), z(2, 2, 4)), shapes('attention', '[3, 2, 4]', '[2, 2, 4]')],
  [() => attention(z(3, 4), z(2, 4), z(2, 4), { causal: true }), shapes('attention', '[3, 4]', '[2, 4]')],
  [() => attention(z(2, 4), z(2, 4), z(2, 4), { mask: z(3) }), shapes('attention', '[2, 2]', '[3]')],
  [() => squaredError(z(3, 1), z(3)), shapes('squaredError', '[3, 1]', '[3]')],
  [() => crossEntropy(z(3, 5), of('i32')), shapes('crossEntropy', '[3, 5]', '[2]')],
  [() => new Dense(3, 2).forward(z(5, 2)), shapes('Dense', '[5, 2]', '[2, 3]')],
]);

// oxfmt-ignore
testErrors('so does one of devices', [
  ...['add', 'dot', 'matmul', 'assign'].map((name) => [() => z(2)[name](elsewhere(2)), devices(name)]),
  [() => concat([z(2), elsewhere(2)]), devices('concat')],
  [() => z(2).gather(elsewhere(2).cast('i32')), devices('gather')],
  [() => conv2d(z(1, 1, 2, 2), z(1, 1, 1, 1), { bias: elsewhere(1) }), devices('conv2d')],
  [() => rmsNorm(z(2), { weight: elsewhere(2) }), devices('rmsNorm')],
  [() => attention(z(2, 2), z(2, 2), z(2, 2), { mask: elsewhere(2) }), devices('attention')],
  [() => crossEntropy(z(2), elsewhere(2)), devices('crossEntropy')],
  [() => new Dense(2, 2).forward(elsewhere(2)), /^TypeError: Dense cannot take tensors on check and js/],
  [() => z(2).to('tpu'), /tpu/],
]);

// oxfmt-ignore
testErrors('and one of dtypes', [
  [() => of('u64').add(of('i8')), /^TypeError: add cannot take u64 and i8/],
  [() => of('u64').dot(of('i8')), /^TypeError: dot cannot take u64 and i8/],
  [() => of('u8').add(256), /^RangeError: add cannot take u8 and 256/],
  [() => of('f32').and(of('bool')), /^TypeError: and takes bool tensors, not f32/],
  [() => where(z(2), 1, 2), /^TypeError: where takes bool conditions, not f32/],
  [() => z(2).gather(tensor([0])), /^TypeError: gather takes integer indices, not f32/],
  [() => crossEntropy(z(2, 3), tensor([0, 1])), /^TypeError: crossEntropy takes integer classes, not f32/],
  [() => attention(z(2, 2), z(2, 2), z(2, 2), { mask: of('i32') }), /^TypeError: attention takes a mask of bool or floats, not i32/],
  [() => avgPool2d(z(1, 1, 2, 2).cast('u8'), 2), /^TypeError: avgPool2d takes float images, not u8/],
  [() => of('u8', [1, 256]), /^RangeError: Element 1 is 256, which u8 cannot hold/],
  [() => of('i64', [0.5]), /^RangeError: Element 0 is 0.5, which i64 cannot hold/],
  [() => full([2], NaN, { dtype: 'i32' }), /^RangeError: full cannot put NaN into a tensor of i32/],
  [() => of('u8').pad([[1, 1]], -1), /^RangeError: pad cannot put -1 into a tensor of u8/],
  [() => zeros([2], { dtype: 'f16', requiresGrad: true }), /f32 and f64 .* not one of f16/],
  [() => rand([2], { dtype: 'i32' }), /rand makes floats, not i32/],
  [() => z(2).cast('float32'), /'float32' is not a dtype. These are: f32/],
]);

// oxfmt-ignore
testErrors('axes and indices are checked', [
  [() => z(2, 3).sum(2), /^RangeError: The shape \[2, 3\] has no axis 2/],
  [() => z(2, 3).softmax(-3), /has no axis -3/],
  [() => z(2, 3).sum([1, -1]), /name one axis twice/],
  [() => z(2, 3).sum({ keepDims: true }), /^TypeError: An axis is a whole number, not { keepDims: true }/],
  [() => z(2, 3).permute([0]), /each axis of the shape \[2, 3\] once/],
  [() => z(2, 3).squeeze(0), /its length is not 1/],
  [() => z(2, 0).max(1), /max has no elements to choose from along \[1\] of the shape \[2, 0\]/],
  [() => z(2, 3).slice(2), /Axis 0 of the shape \[2, 3\] has no index 2/],
  [() => z(3).slice(0, 2), /2 ranges for the shape \[3\]/],
  [() => z(3).slice([0, 2, 0]), /\[start, end, step\] .* not \[ 0, 2, 0 \]/],
  [() => z(3).slice('1:'), /not '1:'/],
  [() => z(3).pad([1, 1]), /\[before, after\] for each axis/],
  [() => z(3).gather(of('i32', [0, 3])), /^RangeError: The index 3 is outside an axis of length 3/],
  [() => z(3).gather(of('i64', [-1])), /The index -1 is outside/],
  [() => new Embedding(2, 2).forward(tensor([0])), /^TypeError: Embedding takes integer indices, not f32/],
  [() => new Embedding(2, 2).forward(of('u8', [2])), /The index 2 is outside an axis of length 2/],
  [() => crossEntropy(z(2, 3), of('i32', [0, 3])), /The index 3 is outside an axis of length 3/],
  [() => z(2).item(), /one element, not the shape \[2\]/],
  [() => rotary(z(2, 3)), /even number of features, not \[2, 3\]/],
  [() => conv2d(z(1, 5, 5), z(1, 1, 3, 3)), /\[batch, channels, height, width\], not the shape \[1, 5, 5\]/],
  [() => maxPool2d(z(1, 1, 4, 4), 2, { padding: 2 }), /pad by half its window/],
]);

// oxfmt-ignore
testErrors('arguments of the wrong kind, and misspelled options, are named', [
  [() => zeros(2, 3), /A shape is an array of whole numbers from 0 up, not 2/],
  [() => ones([2, -1]), /not \[ 2, -1 \]/],
  [() => z(6).reshape(2, 3), /A shape is an array/],
  [() => z(6).reshape([-1, -1]), /at most one -1, not \[ -1, -1 \]/],
  [() => zeros([2], 'f64'), /options are an object, such as { dtype: 'f64' }/],
  [() => tensor([1], { requires_grad: true }), /no option `requires_grad`. The options are: dtype, requiresGrad/],
  [() => tensor([1], { dtype: 'float' }), /`dtype` must be one of f32/],
  [() => z(2).sum(0, { keepdim: true }), /no option `keepdim`/],
  [() => z(2).sum(0, true), /such as { keepDims: true }/],
  [() => z(2).add([1, 2]), /add takes a tensor or a number, not \[ 1, 2 \]/],
  [() => z(2).clamp(0), /clamp takes a tensor or a number, not undefined/],
  [() => z(2).matmul(new Float32Array(2)), /matmul takes a tensor, not Float32Array/],
  [() => z(2).matmul(z(2), { precision: 'half' }), /`precision` must be 'full'/],
  [() => concat(z(2), z(2)), /array of one or more tensors, not Tensor<f32>\[2\]/],
  [() => evaluate([z(2)]), /evaluate takes a tensor, not \[/],
  [() => z() > 1, /A tensor is not a number. Use item\(\)/],
  [() => arange(0, 1, 0), /steps of 0/],
  [() => arange('5'), /finite numbers/],
  [() => linspace(0, 1), /linspace takes a whole number from 0 up as its length, not undefined/],
  [() => eye(2.5), /eye takes a whole number/],
  [() => noGrad(), /noGrad takes a function/],
  [() => customOperation({ forward() {} }), /{ forward, backward }/],
  [() => conv2d(z(1, 1, 2, 2), z(1, 1, 1, 1), { padding: 'same' }), /`padding` must be a whole number from 0 up/],
  [() => new Conv2d(3, 4, 3, { groups: 2 }), /cannot split 3 inputs and 4 outputs/],
  [() => new Dense('3', 2), /The inputs of Dense must be a whole number above zero, not '3'/],
  [() => z(2).cast(Float32Array), /: \[Function: Float32Array\] is not a dtype/],
  [() => new Dense(3), /The outputs of Dense must be a whole number above zero, not undefined/],
  [() => new Adam([trained(2)], { lr: 0.1 }), /no option `lr`. The options are: learningRate/],
  [() => new SGD([trained(2)], 0.1), /options are an object/],
  [() => new SGD([trained(2)], { nesterov: true }), /needs a `momentum`/],
  [() => new SGD(new Dense(1, 1)), /such as parameters\(model\)/],
  [() => new SGD([trained(2), z(2)]), /Parameter 1 of SGD is not a tensor that was made with requiresGrad/],
  [() => new SGD([trained(2)]).minimize(z()), /a function that returns the loss/],
  [() => parameters(), /A model is an object/],
  [() => z().backward(), /computed from a tensor with requiresGrad/],
  [() => trained(2).backward(), /a single number, not the shape \[2\]/],
  [() => grad(trained(), [z()]), /Input 0 of grad has no requiresGrad/],
]);

const cyclic = [];
cyclic.push(cyclic);
const nested = (depth, width) => Array.from({ length: depth }).reduce((inner) => Array(width).fill(inner), 1);

// oxfmt-ignore
testErrors('data must be a grid of numbers, and of a size that can be', [
  [() => tensor([[1, 2], [3]]), /data\[1\] is an array of 1, where a tensor needs an array of 2, for the shape \[2, 2\]/],
  [() => tensor([1, [2]]), /data\[1\] is an array of 1, where a tensor needs a number/],
  [() => tensor([[1, '2']]), /data\[0\]\[1\] is '2'/],
  [() => tensor(Array(3)), /data\[0\] is undefined/],
  [() => tensor(), /data is undefined/],
  [() => tensor([z(2), z(2)]), /data\[0\] is Tensor.* stack/],
  [() => tensor(cyclic), /at most 32 axes/],
  [() => tensor(nested(100_000, 1)), /at most 32 axes/],
  [() => tensor(nested(30, 2)), /too large for plain arrays/],
  [() => z(2 ** 40, 0).toArray(), /too large for plain arrays. Use data\(\)/],
  [() => zeros(Array(32).fill(1)).unsqueeze(0), /at most 32 axes, not 33/],
  [() => z(1e10, 1e10), /too large/],
  [() => z(2 ** 30, 1).add(z(2 ** 30)), /The shape \[1073741824, 1073741824\] is too large/],
  [() => z(1).pad([[1e20, 0]]), /too large/],
  [() => arange(1e12), /arange makes at most/],
  [() => z(2 ** 44).data(), /^OutOfMemoryError/],
  [() => rand([2 ** 44]), /^OutOfMemoryError/],
]);

test('a disposed tensor says so wherever it is used', () => {
  const [x, weight] = scope(() => ({
    hidden: (
      (made) => () =>
        made
    )([z(2), trained(2)]),
  })).hidden();
  const uses = [
    () => x.data(),
    () => x.sum(),
    () => z(2).add(x),
    () => concat([x]),
    () => x.assign(1),
    () => evaluate(x),
    () => new SGD([weight]).step(),
    () => weight.grad,
  ];
  for (const use of uses) assert.throws(use, /TypeError: This tensor has been disposed/, `${use}`);
  assert.deepEqual(x.shape, [2]);
});

test('an index that is computed is checked with the result, at every try', () => {
  const table = tensor([5, 6, 7]);
  for (const indices of [of('i32').mul(3), of('i64', [0, 3, 1]).slice([0, 2])]) {
    const picked = table.gather(indices);
    for (let count = 0; count < 2; count++) assert.throws(() => picked.data(), /RangeError: The index 3 is outside/);
  }
  assert.deepEqual(table.gather(of('i32', [9, 2, 1]).slice([1])).toArray(), [7, 6]);
});

test('a step that fails counts for nothing', () => {
  const [failing, untouched] = [trained(1), trained(1)].map((weight) => ({ weight, optimizer: new Adam([weight]) }));
  failing.weight.grad = tensor([1]).gather(of('i32', [1]).abs());
  assert.throws(() => failing.optimizer.step(), /The index 1/);
  for (const { weight, optimizer } of [failing, untouched]) {
    weight.grad = tensor([2]);
    optimizer.step();
  }
  assert.deepEqual(failing.weight.data(), untouched.weight.data());
});

testErrors('`new Tensor` says what to call instead', [[() => new Tensor([1, 2]), /^TypeError: .* Use tensor\(data/]]);
