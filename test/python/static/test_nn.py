import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import paddle
from paddle import static
from paddle.nn import functional as F
from paddle.static import nn

RNG = np.random.default_rng(0)
IMAGE, VOLUME = (3, 4, 5, 5), (2, 2, 3, 3, 3)

# The input's shape, the layer, its parameters' shapes, and the same on given parameters.
LAYERS = {
    "fc": (
        IMAGE,
        lambda x: nn.fc(x, 2, num_flatten_dims=2, activation="relu"),
        [[25, 2], [2]],
        lambda x, w, b: F.relu(x.flatten(2) @ w + b),
    ),
    "fc of two": (
        (3, 4),
        lambda x: nn.fc([x, x * x], 2),
        [[4, 2], [4, 2], [2]],
        lambda x, v, w, b: x @ v + (x * x) @ w + b,
    ),
    "embedding": (
        (3, 4),
        lambda x: nn.embedding((x > 0).astype("int64"), [5, 2], padding_idx=0),
        [[5, 2]],
        lambda x, w: (x > 0).astype("float32")[..., None] * w[1],
    ),
    "bilinear": (
        (3, 4),
        lambda x: nn.bilinear_tensor_product(x, x[:, :3], 2),
        [[2, 4, 3], [1, 2]],
        lambda x, w, b: F.bilinear(x, x[:, :3], w, b),
    ),
    "conv2d": (
        IMAGE,
        lambda x: nn.conv2d(x, 6, 3, 2, 1, groups=2, act="tanh"),
        [[6, 2, 3, 3], [6]],
        lambda x, w, b: F.conv2d(x, w, b, 2, 1, groups=2).tanh(),
    ),
    "conv3d": (
        VOLUME,
        lambda x: nn.conv3d(x, 4, 2, bias_attr=False, data_format="NDHWC"),
        [[4, 3, 2, 2, 2]],
        lambda x, w: F.conv3d(x, w, data_format="NDHWC"),
    ),
    "conv2d_transpose": (
        IMAGE,
        lambda x: nn.conv2d_transpose(x, 2, output_size=[10, 9], padding=1, stride=2),
        [[4, 2, 4, 3], [2]],
        lambda x, w, b: F.conv2d_transpose(x, w, b, 2, 1),
    ),
    "conv3d_transpose": (
        VOLUME,
        lambda x: nn.conv3d_transpose(x, 3, filter_size=2),
        [[2, 3, 2, 2, 2], [3]],
        F.conv3d_transpose,
    ),
    "batch_norm": (
        IMAGE,
        lambda x: nn.batch_norm(x, is_test=True, data_layout="NHWC"),
        [[5]] * 4,
        lambda x, w, b, mean, variance: (x - mean) / (variance + 1e-5).sqrt() * w + b,
    ),
    "layer_norm": (
        IMAGE,
        lambda x: nn.layer_norm(x, shift=False, begin_norm_axis=2),
        [[25]],
        lambda x, w: F.layer_norm(x, [5, 5], w),
    ),
    "group_norm": (
        IMAGE,
        lambda x: nn.group_norm(x, 2),
        [[4], [4]],
        lambda x, w, b: F.group_norm(x, 2, 1e-5, w, b),
    ),
    "instance_norm": (
        IMAGE,
        nn.instance_norm,
        [[4], [4]],
        lambda x, w, b: F.instance_norm(x, weight=w, bias=b),
    ),
    **{
        f"prelu {mode}": (
            IMAGE,
            lambda x, mode=mode: nn.prelu(x, mode),
            [shape],
            lambda x, w: paddle.where(x > 0, x, x * w),
        )
        for mode, shape in [("all", [1]), ("channel", [1, 4, 1, 1]), ("element", [1, 4, 5, 5])]
    },
}


@pytest.mark.parametrize(("shape", "layer", "shapes", "plain"), LAYERS.values(), ids=LAYERS)
def test_layers(exe, main, shape, layer, shapes, plain):
    y = layer(static.data("x", [None, *shape[1:]]))
    assert [p.shape for p in main.all_parameters()] == shapes
    state = {p.name: RNG.random(p.shape, "float32") for p in main.all_parameters()}
    static.set_program_state(main, state)
    x = RNG.standard_normal(shape, "float32")
    (result,) = exe.run(feed={"x": x}, fetch_list=[y])
    paddle.disable_static()
    assert_allclose(result, plain(*map(paddle.to_tensor, [x, *state.values()])), atol=1e-5)


def test_parameter_names(main):
    x = static.data("x", [None, 3])
    nn.fc([nn.batch_norm(nn.fc(x, 4)), x], 2, name="out")
    assert " ".join(p.name for p in main.all_parameters()) == (
        "fc_0.w_0 fc_0.b_0 batch_norm_0.w_0 batch_norm_0.b_0 batch_norm_0.w_1 batch_norm_0.w_2 "
        "out.w_0 out.w_1 out.b_0"
    )


def test_bad_layers():
    x = static.data("x", [None, None, 4, 4])
    with pytest.raises(ValueError, match=r"fc: .* \[-1, -1, 4, 4\]"):
        nn.fc(x, 2)
    with pytest.raises(ValueError, match="no 'reluu'"):
        nn.fc(x, 2, 2, activation="reluu")
    with pytest.raises(ValueError, match="3 groups"):
        nn.conv2d(x, 3, 1, groups=3, data_format="NHWC")


def test_only_the_chosen_branch_writes_and_learns(exe, start):
    x, flag = static.data("x", [None, 2]), static.data("flag", [], "bool")
    count = static.create_global_var([], 0, "float32", persistable=True)

    def counted():
        count.add_(paddle.ones([]))
        return nn.fc(x, 1, bias_attr="left")

    y = nn.cond(flag, counted, lambda: nn.fc(x, 1, bias_attr="right"))
    paddle.optimizer.SGD(1.0).minimize(y.sum())
    start()
    for value in (True, False, False):
        feed = {"x": np.ones((1, 2), "float32"), "flag": value}
        results = exe.run(feed=feed, fetch_list=[count, "left", "right"])
    assert results == [1, -1, -2]


def test_a_branch_of_a_test_clone(exe, main):
    x = static.data("x", [64])
    y = nn.cond(x.sum() > 0, lambda: F.dropout(x), lambda: -x)
    feed = {"x": np.ones(64, "float32")}
    assert set(exe.run(main, feed, [y])[0]) == {0, 2}
    assert set(exe.run(main.clone(for_test=True), feed, [y])[0]) == {1}


def test_case_and_switch_case(exe):
    i = static.data("i", [1], "int32")

    def giving(value):
        return lambda: paddle.full([], value)

    results = [
        nn.case([(i > 3, giving(1)), (i > 1, giving(2))], giving(3)),
        nn.case([(i > 3, giving(1)), (i > 9, giving(2))]),
        nn.switch_case(i, {4: giving(1), 0: giving(2)}, giving(3)),
        nn.switch_case(i, [giving(1), giving(2)]),
    ]
    for value, expected in [(0, [3, 2, 2, 1]), (2, [2, 2, 3, 2]), (4, [1, 1, 1, 2])]:
        assert exe.run(feed={"i": [value]}, fetch_list=results) == expected
    with pytest.raises(ValueError, match="must differ"):
        nn.switch_case(i, [(1, giving(1)), (1, giving(2))])
    with pytest.raises(TypeError, match="callable"):
        nn.cond(i > 0, 3)


def test_while_loop_and_its_gradient(exe):
    x, n = static.data("x", [None]), static.data("n", [], "int64")
    x.stop_gradient = False
    _, power = nn.while_loop(
        lambda i, _: i < n,
        lambda i, power: (i + 1, power * x),
        [paddle.zeros([], "int64"), paddle.ones_like(x)],
    )
    fetches = [power, *static.gradients(power, x)]
    assert_array_equal(exe.run(feed={"x": [2, 3], "n": 3}, fetch_list=fetches), [[8, 27], [12, 27]])
    assert_array_equal(exe.run(feed={"x": [2], "n": 0}, fetch_list=fetches), [[1], [0]])


def test_control_flow_in_dynamic_mode():
    paddle.disable_static()
    x = paddle.to_tensor(3)
    assert nn.cond(x > 2, lambda: x + 1, lambda: x) == 4
    assert nn.cond(x > 5, lambda: x + 1) is None
    assert nn.while_loop(lambda x: x < 20, lambda x: x * 2, [x]) == [24]


def test_to_static_functions_join_the_program(exe):
    @paddle.jit.to_static(full_graph=True)
    def magnitude(x):
        if x.sum() < 0:
            x = -x
        return x

    y = magnitude(static.data("x", [1]))
    assert [exe.run(feed={"x": [x]}, fetch_list=[y])[0] for x in (-2, 3)] == [2, 3]


def test_a_loop_body_creates_its_parameters_once(exe, main, start):
    x = static.data("x", [1, 1])
    _, y = nn.while_loop(
        lambda i, _: i < x.sum(),
        lambda i, y: (i + 1, nn.fc(y, 1, weight_attr=paddle.nn.initializer.Constant(2))),
        [paddle.zeros([]), x],
    )
    assert [p.name for p in main.all_parameters()] == ["fc_0.w_0", "fc_0.b_0"]
    start()
    assert exe.run(feed={"x": [[3]]}, fetch_list=[y]) == [24]


@pytest.mark.parametrize(("name", "expected"), [("leaky_relu", -0.01), ("hard_sigmoid", 1 / 3)])
def test_an_activation_by_name_has_the_defaults_of_today(exe, start, name, expected):
    y = nn.fc(-paddle.ones([1, 1]), 1, 1, paddle.nn.initializer.Constant(1), activation=name)
    start()
    assert exe.run(fetch_list=[y])[0].item() == pytest.approx(expected)
