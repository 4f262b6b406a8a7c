import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import paddle
from paddle import nn, optimizer, static
from paddle.nn import functional as F

IMAGES = np.random.default_rng(0).standard_normal((8, 2, 6, 6)).astype("float32")
FEED = {"x": IMAGES, "label": (IMAGES.mean((1, 2, 3)) > 0).astype("int64")}


def train(wrap):
    """The losses of a few steps, and the state after them."""
    main, startup = static.Program(), static.Program()
    with static.program_guard(main, startup), paddle.utils.unique_name.guard():
        net = nn.Sequential(
            *(nn.Conv2D(2, 4, 3), nn.BatchNorm2D(4), nn.Tanh(), nn.AvgPool2D(2), nn.Dropout(0.1)),
            *(nn.Flatten(2), nn.TransformerEncoderLayer(4, 1, 4, 0.0, "gelu")),
            *(nn.Flatten(), nn.Linear(16, 2)),
        )
        logits = net(static.data("x", [None, 2, 6, 6]))
        loss = F.cross_entropy(logits, static.data("label", [None], "int64"))
    with paddle.utils.unique_name.guard():
        clip = nn.ClipGradByGlobalNorm(1.0)
        wrap(optimizer.Momentum(0.02, grad_clip=clip)).minimize(loss, startup)
    with static.scope_guard(static.Scope()):
        paddle.seed(0)
        exe = static.Executor()
        exe.run(startup)
        losses = [exe.run(main, FEED, [loss])[0] for _ in range(6)]
        return np.array(losses), {k: np.array(v) for k, v in main.state_dict("param").items()}


@pytest.mark.parametrize(
    "options",
    [{}, {"use_pure_fp16": True}, {"use_bf16": True}, {"level": "OD", "init_loss_scaling": 64}],
)
def test_training_stays_near_that_in_float32(options):
    wanted, wanted_state = train(lambda plain: plain)
    options = {"init_loss_scaling": 1024} | options
    losses, state = train(lambda plain: static.amp.decorate(plain, **options))
    tolerance = 3e-2 if "use_bf16" in options else 3e-3
    assert 0 < np.abs(losses - wanted).max() < tolerance
    for name, value in wanted_state.items():
        assert_allclose(state[name], value, atol=tolerance, strict=True)


THIRD = np.float32(1 / 3)


@pytest.mark.parametrize(
    ("options", "lists", "expected"),
    [
        ({}, {}, "hhww"),
        ({"level": "OD"}, {}, "hwww"),
        ({"level": "O2"}, {}, "hhwh"),
        ({"level": "O0"}, {}, "wwww"),
        ({}, {"custom_white_list": ["exp"]}, "hhhw"),
        ({}, {"custom_black_list": ["matmul_v2"]}, "wwww"),
    ],
)
def test_levels_and_lists_choose_the_ops(exe, start, main, options, lists, expected):
    weight = static.create_parameter([1, 1], "float32", attr=nn.initializer.Constant(0.7))
    product = static.data("x", [1, 1]) @ weight
    results = [product, product.tanh(), product.exp(), weight.tanh()]
    test_program = main.clone(for_test=True)
    mixed = static.amp.decorate(optimizer.SGD(0.0), static.amp.CustomOpLists(**lists), **options)
    mixed.minimize(product.sum())
    start()

    def kinds(program):
        values = exe.run(program, {"x": [[THIRD]]}, results)
        assert {value.dtype.name for value in values} == {"float32"}
        return "".join("h" if value == value.astype("float16") else "w" for value in values)

    assert (kinds(main), kinds(test_program)) == (expected, "wwww")
    mixed.amp_init(paddle.CPUPlace(), test_program=test_program, use_fp16_test=True)
    assert kinds(test_program) == expected


def test_an_overflow_skips_the_step_and_lowers_the_scale(exe, start):
    weight = static.create_parameter([1, 1], "float32", attr=nn.initializer.Constant(1.0))
    loss = (static.data("x", [1, 1]) @ weight).sum()
    mixed = static.amp.decorate(optimizer.Adam(0.5), None, 2.0**15, 2, 1, 2.0, 0.25)
    mixed.minimize(loss)
    start()
    fetches = [mixed.get_loss_scaling(), mixed.get_scaled_loss(), weight]
    runs = [[v.item() for v in exe.run(feed={"x": [[4]]}, fetch_list=fetches)] for _ in range(3)]
    assert_allclose(runs, [[2**13, 2**17, 1], [2**13, 2**15, 0.5], [2**14, 2**14, 0]], atol=1e-5)


def test_a_scaler_trains_a_program_that_was_built_under_auto_cast(exe, start):
    layer = nn.Linear(1, 1, nn.initializer.Constant(1.0), False)
    scaler = paddle.amp.GradScaler(init_loss_scaling=2.0**15)
    with paddle.amp.auto_cast():
        loss = layer(static.data("x", [1, 1])).sum()
    sgd = optimizer.SGD(0.25)
    scaler.minimize(sgd, scaler.scale(loss))
    with pytest.raises(RuntimeError, match=r"scaler\.minimize"):
        scaler.step(sgd)
    start()
    weights = [exe.run(feed={"x": [[2]]}, fetch_list=[layer.weight])[0].item() for _ in range(2)]
    assert weights == [1, 0.5]
    state = scaler.state_dict()
    assert (state["scale"].item(), state["incr_count"]) == (2**14, 1)
    scaler.load_state_dict(state | {"scale": 4.0})
    assert_array_equal(np.array(static.global_scope().find_var("loss_scaling_0").get_tensor()), [4])


def test_bad_arguments():
    with pytest.raises(TypeError, match="optimizer must be an Optimizer"):
        static.amp.decorate(nn.ReLU())
    with pytest.raises(ValueError, match="level"):
        static.amp.decorate(optimizer.SGD(), None, "O3")
    with pytest.raises(NotImplementedError, match="not variables"):
        static.amp.CustomOpLists(custom_black_varnames=["x"])
