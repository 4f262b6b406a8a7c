"""Each pass does its work, and leaves the results as eager mode gives them."""

import collections
import threading

import numpy as np
import pytest

import paddle
import paddle.nn.functional as F
from paddle import _C, nn
from twins import compare, leaf


class Captured:
    def __init__(self, function, *arguments, dynamic=False):
        capture = _C.Capture()
        if dynamic:
            capture.generalize(arguments[0], [None, *arguments[0].shape[1:]])
        with capture, paddle.no_grad():
            result = function(*arguments)
        self.function, self.externals = capture.finish([result])
        self.first = arguments[0]
        self.ops = [node.op for node in self.function.optimized().nodes]

    def __call__(self, first=None):
        first = self.first if first is None else first
        with paddle.no_grad():
            return self.function([first if x is self.first else x for x in self.externals])[0]


def draw(*shape):
    return paddle.randn(shape)


def close(actual, expected, tolerance=2e-5):
    scale = max(np.nanmax(np.abs(expected.numpy()), initial=0), 1)
    np.testing.assert_allclose(actual.numpy(), expected.numpy(), atol=tolerance * scale, rtol=0)


def test_a_chain_becomes_one_pass_with_the_same_bits():
    def chain(x, y):
        scaled = x * 2 + y
        return paddle.where((scaled > 0) & (x < 1), F.gelu(scaled), y.exp() / scaled)

    x, y = draw(37, 129), draw(37, 129)
    captured = Captured(chain, x, y)
    assert len(captured.ops) <= 5
    np.testing.assert_array_equal(captured().numpy(), chain(x, y).numpy())


def test_half_types_round_after_each_op():
    def chain(x):
        return (x * 1.001 + 100) - 100

    x = draw(64).astype("float16")
    np.testing.assert_array_equal(Captured(chain, x)().numpy(), chain(x).numpy())


def test_constants_fold_and_repeated_and_dead_work_goes():
    def function(x):
        x.cumsum(0)
        return x @ paddle.eye(4).cumsum(1) + x.sum(0) + x.sum(0)

    x = draw(3, 4)
    captured = Captured(function, x)
    assert "cumsum" not in captured.ops
    assert captured.ops.count("sum") == 1
    close(captured(), function(x))


def test_results_are_never_merged_with_each_other_or_with_constants():
    x = draw(3)
    with _C.Capture() as capture:
        results = [x + 1, x + 1, x.clone(), paddle.ones([3])]
    function, externals = capture.finish(results)
    for _ in range(2):
        first, second, copy, ones = function(externals)
        assert ones.tolist() == [1, 1, 1]
        before = x.numpy()
        for result in (first, copy, ones):
            result.zero_()
        np.testing.assert_array_equal(second.numpy(), before + 1)


@pytest.mark.parametrize("reduce", [paddle.sum, paddle.mean])
@pytest.mark.parametrize("keepdim", [False, True])
@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((3, 301, 257), [2]),
        ((3, 301, 257), [0, 1]),
        ((3, 301, 257), [1]),
        ((3, 301, 257), [0, 2]),
        ((2, 100_003), [1]),
        ((100_003, 2), [0]),
        ((200_001,), [0]),
        ((5, 1, 40_000, 1), [0, 3]),
    ],
)
def test_a_sum_takes_its_terms_a_chunk_at_a_time(reduce, keepdim, shape, axes):
    def function(x, y):
        return reduce(x * x + y, axes, keepdim=keepdim)

    x, y = draw(*shape), draw(shape[-1])
    captured = Captured(function, x, y)
    assert captured.ops == ["fused_reduction"]
    close(captured(), function(x.double(), y.double()))


@pytest.mark.parametrize("axes", [[0, 2, 3], [2, 3], [1]])
def test_a_fused_sum_of_a_channels_last_image(axes):
    image = F.conv2d(draw(3, 2, 67, 65), draw(19, 2, 1, 1))
    gain = draw(19, 1, 1)
    close(Captured(lambda x: (x * gain).sum(axes), image)(), (image.double() * gain).sum(axes))


class Block(nn.Layer):
    def __init__(self, channels, kernel, groups, activation):
        super().__init__()
        self.conv = nn.Conv2D(channels, channels, kernel, padding=kernel // 2, groups=groups)
        self.norm, self.activation = nn.BatchNorm2D(channels), activation
        for tensor in self.norm.state_dict().values():
            tensor.set_value(paddle.rand([channels]) + 0.5)
        self.eval()

    def forward(self, x):
        return self.activation(self.norm(self.conv(x)) + x)


KERNELS = pytest.mark.parametrize(
    ("channels", "kernel", "groups"), [(35, 3, 1), (5, 3, 1), (24, 1, 1), (24, 3, 24)]
)
ACTIVATIONS = pytest.mark.parametrize("activation", [F.relu, F.relu6, F.hardswish, F.silu])


@KERNELS
@ACTIVATIONS
def test_a_convolution_takes_in_its_norm_addend_and_activation(
    channels, kernel, groups, activation
):
    block = Block(channels, kernel, groups, activation)
    captured = Captured(block, draw(2, channels, 15, 17), dynamic=True)
    assert captured.ops == ["once", "fused_conv"]
    for batch in (1, 3, 1, 0):
        x = draw(batch, channels, 15, 17)
        close(captured(x), block(x))


@KERNELS
@ACTIVATIONS
@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
def test_a_fused_convolution_keeps_special_values(channels, kernel, groups, activation, special):
    block, x = Block(channels, kernel, groups, activation), draw(2, channels, 15, 17)
    x[0, 1, 2, 3] = special
    np.testing.assert_allclose(Captured(block, x)().numpy(), block(x).numpy(), atol=1e-3)


@pytest.mark.parametrize("rows", [1, 2, 13, 500])
@pytest.mark.parametrize(("inner", "columns"), [(1, 1), (70, 33), (1100, 5)])
def test_products_take_in_addends_and_pack_their_weights(rows, inner, columns):
    weight, other, bias = draw(inner, columns), draw(columns, inner), draw(columns)

    def function(x):
        return F.linear(x, weight, bias) + x @ other.T

    x = draw(rows, inner)
    captured = Captured(function, x)
    assert captured.ops.count("fused_matmul") == 2
    assert "elementwise" not in captured.ops
    close(captured(), function(x))


@ACTIVATIONS
def test_a_convolution_takes_in_an_activation_alone(activation):
    conv, x = nn.Conv2D(24, 96, 1), draw(1, 24, 7, 9)
    captured = Captured(lambda x: activation(conv(x)), x)
    assert captured.ops == ["fused_conv"]
    close(captured(), activation(conv(x)))


@KERNELS
def test_a_convolution_takes_in_the_scales_and_shifts_around_its_activation(
    channels, kernel, groups
):
    block, gain, shift = Block(channels, kernel, groups, F.relu), draw(1), draw(channels, 1, 1)

    def function(x):
        return block.norm(shift + F.hardswish(gain * block.conv(x) - shift) * gain)

    x = draw(2, channels, 15, 17)
    captured = Captured(function, x)
    assert [op for op in captured.ops if op != "once"] == ["fused_conv"]
    close(captured(), function(x))
    gain.set_value(draw(1))
    close(captured(), function(x))


@pytest.mark.parametrize("shape", [[17], [15, 1], [2, 1, 1, 1], [3, 1, 1, 1, 1]])
def test_a_factor_that_is_not_one_per_channel_stays_out_of_the_weights(shape):
    conv, gain, x = nn.Conv2D(17, 17, 1), draw(*shape), draw(2, 17, 15, 17)
    close(Captured(lambda x: conv(x) * gain, x)(), conv(x) * gain)


def kernels_of(scenario):
    """Compares it with eager mode, and counts the kernels that ran in either."""
    _C.start_profile()
    try:
        compare(scenario)
    finally:
        events = _C.stop_profile()
    return collections.Counter(name for name, *_ in events)


def norm_fusions(forward, shape=(3, 19, 5, 7), dtype="float32", whole_step=True, **options):
    """Trains `forward(norm, x, z)`. Gives how many batch norms fused, and how many gradients."""

    def scenario(compile):
        norm = nn.BatchNorm2D(shape[1], **options).to(dtype=dtype)
        for tensor in norm.state_dict().values():
            tensor.set_value(3 * paddle.rand(tensor.shape, dtype) + 0.5)
        update = paddle.optimizer.SGD(0.01, norm.parameters())
        model = forward if whole_step else compile(forward)

        def step(x, z):
            y = model(norm, x, z)
            (y * paddle.randn(y.shape, dtype)).sum().backward()
            update.step()
            return y.detach()

        x, z = (paddle.randn(shape, dtype).requires_grad_() for _ in range(2))
        y = (compile(step) if whole_step else step)(x, z)
        yield y, x.grad, z.grad, [tensor.grad for tensor in norm.parameters()], norm.state_dict()

    kernels = kernels_of(scenario)
    return kernels["fused_batch_norm"], kernels["fused_batch_norm_grad"]


@ACTIVATIONS
@pytest.mark.parametrize("shape", [(3, 19, 5, 7), (5, 1, 9, 3), (2, 300, 3, 2)], ids=str)
@pytest.mark.parametrize("options", [{}, {"bias_attr": False}, {"weight_attr": False}], ids=str)
def test_a_batch_norm_and_its_gradient_take_in_an_activation(activation, shape, options):
    assert norm_fusions(lambda norm, x, z: activation(norm(x)), shape, **options) == (1, 1)


@ACTIVATIONS
@pytest.mark.parametrize("residual", [False, True])
def test_a_batch_norm_fuses_only_relu_when_its_gradient_is_taken_outside(activation, residual):
    def forward(norm, x, z):
        return activation(norm(x) + z if residual else norm(x))

    # Only the gradient of relu does without its argument.
    assert norm_fusions(forward, whole_step=False) == (activation is F.relu, 0)


@ACTIVATIONS
@pytest.mark.parametrize(
    "terms",
    [
        lambda norm, x, z: norm(x) + z,
        lambda norm, x, z: z.sin() + norm(x),
        lambda norm, x, z: norm(x) + x,
        lambda norm, x, z: norm(x) + norm(z),
    ],
)
def test_a_batch_norm_takes_in_a_sum_that_no_gradient_reads(activation, terms):
    def forward(norm, x, z):
        return activation(terms(norm, x, z))

    def without_gradient(norm, x, z):
        return forward(norm, x, z).detach() * z

    assert norm_fusions(forward) == (activation is F.relu, 0)
    assert norm_fusions(without_gradient) == (1, 0)


@pytest.mark.parametrize(
    "forward",
    [
        lambda norm, x, z: F.relu(y := norm(x)) * y,
        lambda norm, x, z: F.relu(y := norm(x)) - F.silu(y),
        lambda norm, x, z: F.relu((y := norm(x)) + y),
        lambda norm, x, z: F.relu(y := norm(x) + z) * y,
        lambda norm, x, z: F.relu(norm(x) + z[:1]),
        lambda norm, x, z: F.relu(paddle.stack([z, x]) + norm(x)),
        lambda norm, x, z: F.relu(norm(x) + z.double()).float(),
        lambda norm, x, z: F.relu(norm(x) + z.cumsum(0)),  # The addend is made too late.
        lambda norm, x, z: F.relu(norm(x) - z),
        lambda norm, x, z: F.leaky_relu(norm(x)),
    ],
)
def test_batch_norms_that_must_stay_apart(forward):
    assert norm_fusions(forward) == (0, 0)


def test_a_float64_batch_norm_stays_apart():
    assert norm_fusions(lambda norm, x, z: F.relu(norm(x)), dtype="float64") == (0, 0)


@ACTIVATIONS
@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("spoiled", ["x", "bias", "seed"])
def test_a_fused_batch_norm_keeps_special_values(activation, special, spoiled):
    def scenario(compile):
        def step(x, bias, seed):
            y = activation(F.batch_norm(x, paddle.zeros([5]), paddle.ones([5]), None, bias, True))
            return y.detach(), paddle.grad(y, [x, bias], seed)

        given = {"x": draw(7, 5), "bias": draw(5), "seed": draw(7, 5)}
        given[spoiled][..., 1] = special
        yield compile(step)(*(tensor.requires_grad_() for tensor in given.values()))

    assert kernels_of(scenario)["fused_batch_norm_grad"] == 1


def test_a_fused_batch_norm_has_second_derivatives():
    def scenario(compile):
        net, x = compile(nn.Sequential(nn.BatchNorm1D(5), nn.ReLU())), leaf(9, 5)
        (slope,) = paddle.grad(net(x).sin().sum(), x, create_graph=True)
        yield slope, paddle.grad(slope.square().sum(), x)

    assert kernels_of(scenario)["fused_batch_norm"] == 1


POOLS = [
    lambda x: F.max_pool2d(x, 2),
    lambda x: F.max_pool2d(x, 3, 2, 1),
    lambda x: F.max_pool2d(x, [4, 2], [3, 1], ceil_mode=True),
    lambda x: F.max_pool2d(x, 2, 3, 2),
    lambda x: F.max_pool1d(x.flatten(2), 5, 3),
    lambda x: F.max_pool3d(x.unsqueeze(0), 2),
    lambda x: F.adaptive_max_pool2d(x, [4, 3]),
]


@pytest.mark.parametrize("pool", POOLS)
@pytest.mark.parametrize(
    ("channels", "dtype"), [(3, "float32"), (37, "float32"), (5, "float64"), (5, "float16")]
)
def test_max_pooling_drops_positions_that_nothing_reads(pool, channels, dtype):
    x = draw(2, channels, 9, 11)
    x[x > 2], x[x < -0.5] = np.nan, -np.inf
    x = x.astype(dtype)
    captured = Captured(pool, x, dynamic=True)
    assert "max_pool_values" in captured.ops
    assert "max_pool" not in captured.ops
    np.testing.assert_array_equal(captured().numpy(), pool(x).numpy(), strict=True)


def test_max_pooling_keeps_positions_for_a_mask_or_a_gradient():
    def scenario(compile):
        x = leaf(2, 3, 6, 6)
        yield compile(lambda x: F.max_pool2d(x, 2, return_mask=True))(x.detach())
        yield paddle.grad(compile(lambda x: F.max_pool2d(x, 2))(x).sum(), x)

    kernels = kernels_of(scenario)
    assert (kernels["max_pool"], kernels["max_pool_values"]) == (4, 0)


def test_a_product_takes_in_a_bias_that_is_added_afterwards():
    weight, bias, x = draw(9, 21), draw(21), draw(4, 9)
    captured = Captured(lambda x: x @ weight + bias, x)
    assert captured.ops == ["fused_matmul"]
    close(captured(), x @ weight + bias)


def test_a_packed_view_of_an_image_follows_writes():
    image, query = F.conv2d(draw(1, 2, 4, 7), draw(7, 2, 1, 1)), draw(5, 7)
    keys = image[0].flatten(1)
    captured = Captured(lambda query: query @ keys, query)
    captured()
    image.scale_(2)
    close(captured(), query @ keys)


def test_a_weight_that_was_packed_during_a_write_is_packed_again():
    weight, x = draw(1024, 1024), draw(4, 1024)
    captured = Captured(lambda x: x @ weight, x)
    for _ in range(5):
        writer = threading.Thread(target=weight.sin_)
        writer.start()
        while writer.is_alive():
            captured()
        close(captured(), x @ weight)


def test_the_gradients_of_two_halves_are_joined():
    def gradient(x):
        with paddle.enable_grad():
            return paddle.grad(x[:, 3:].sin().sum() + x[:, :3].exp().sum(), x)[0]

    x = draw(4, 8).requires_grad_()
    captured = Captured(gradient, x)
    assert "unslice" not in captured.ops
    close(captured(), gradient(x))


def through_numpy(tensor):
    np.from_dlpack(tensor.detach())[...] *= 2


@pytest.mark.parametrize(
    "change",
    [
        lambda tensor: tensor.set_value(tensor * 2),
        lambda tensor: tensor.detach()[0].scale_(2),
        lambda tensor: setattr(tensor, "data", tensor.detach() * 2),
        through_numpy,
    ],
)
@pytest.mark.parametrize("channels", [5, 35])
def test_folded_and_packed_weights_follow_every_change(change, channels):
    model = nn.Sequential(
        Block(channels, 3, 1, F.relu), nn.Conv2D(channels, channels, 3), nn.Linear(15, 20)
    )
    x = draw(2, channels, 15, 17)
    captured = Captured(model, x)
    for tensor in [*model.state_dict().values()] * 2:
        captured()
        change(tensor)
        close(captured(), model(x))


def test_threads_share_one_program():
    model = nn.Sequential(Block(35, 3, 1, F.relu), nn.Linear(17, 20))
    inputs = [draw(batch, 35, 15, 17) for batch in range(1, 5)]
    captured, results = Captured(model, inputs[0], dynamic=True), {}

    def run(i):
        results[i] = [captured(inputs[i]) for _ in range(10)]

    threads = [threading.Thread(target=run, args=(i,)) for i in range(len(inputs))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for i, x in enumerate(inputs):
        for result in results[i]:
            close(result, model(x))


def test_buffers_are_reused_and_updates_happen_in_place():
    def growth(function, tensor):
        captured = Captured(function, tensor)
        held = []
        while (stats := _C.memory_stats())["allocated"] < stats["peak"]:
            held.append(paddle.zeros([max(stats["peak"] - stats["allocated"], 1024)], "uint8"))
        captured()
        return _C.memory_stats()["peak"] - stats["peak"]

    def chain(x):
        for _ in range(6):
            x = x.flip(0).cumsum(1).sin()
        return x

    def update(cache):
        cache[3] = 1
        cache[5] = 2
        return cache[3].sum()

    x = draw(512, 512)
    assert growth(chain, x) <= 3 * 4 * x.size
    assert growth(update, x) < x.size
    assert x[5].tolist() == [2] * 512


def test_a_program_prints_readably():
    x = draw(2, 3)
    program = Captured(lambda x: (x * 2).exp().sum(1), x).function.optimized()
    assert str(program).splitlines() == [
        "program(%0: float32[2, 3]) {",
        "  %2: float32[2, 3] = exp(mul(%0, 2))",
        "  %3: float32[2] = sum(%2, axes=[1], keepdim=false)",
        "  return %3",
        "}",
    ]
