import copy
import pickle
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import paddle
from paddle import nn, static
from paddle.nn import functional as F
from paddle.nn.initializer import Constant

X = np.arange(6, dtype="float32").reshape(2, 3)


def held(name, scope=None):
    return np.array((scope or static.global_scope()).find_var(name).get_tensor())


def test_one_program_serves_every_size(exe):
    x = static.data("x", [None, 3])
    y = paddle.reshape(x * 2, [x.shape[0] * 3]) + x.shape[0]
    for rows in (1, 5, 0):
        value = np.ones((rows, 3), "float32")
        assert_array_equal(exe.run(feed={"x": value}, fetch_list=[y])[0], [2 + rows] * rows * 3)


def test_fetch_forms(exe):
    x = static.data("x", [-1, 3])
    y, constant = x + 1, paddle.full([2], 7.0)
    name = (x * 3).name
    feed = {"x": X}
    results = exe.run(feed=feed, fetch_list=[y.name, [x, "x"], name, constant, y])
    for result, expected in zip(results, [X + 1, X, X, X * 3, [7, 7], X + 1], strict=True):
        assert_array_equal(result, expected)
    assert_array_equal(exe.run(feed=[feed], fetch_list=y)[0], X + 1)
    assert exe.run(feed=feed) == []
    with pytest.raises(RuntimeError, match="no variable 'z'"):
        exe.run(feed=feed, fetch_list=["z"])
    with pytest.raises(TypeError, match="each fetch"):
        exe.run(feed=feed, fetch_list=[3])


def test_feed_forms(exe, main):
    x = static.data("x", [None, 3])
    y = x + 1
    (kept,) = exe.run(feed={"x": X.tolist()}, fetch_list=[y], return_numpy=False)
    assert kept.shape() == [2, 3]
    assert_array_equal(np.array(kept), X + 1)
    assert_array_equal(exe.run(feed={"x": kept}, fetch_list=[y])[0], X + 2)
    assert_array_equal(exe.run(feed={"x": X.T.copy().T}, fetch_list=[y])[0], X + 1)
    assert_array_equal(exe.run(feed={"x": paddle.to_tensor(X)}, fetch_list=[y])[0], X + 1)
    paddle.disable_static()
    assert_array_equal(exe.run(main, {"x": paddle.to_tensor(X)}, [y])[0], X + 1)


def test_a_write_to_an_input_spares_what_was_fed(exe):
    x = static.data("x", [2, 3])
    x[0] = 9
    fed = X.copy()
    assert_array_equal(exe.run(feed={"x": fed}, fetch_list=[x])[0], [[9, 9, 9], [3, 4, 5]])
    assert_array_equal(fed, X)


def test_bad_feeds_are_named(exe):
    x, unused = static.data("x", [None, 3]), static.data("unused", [1])
    y, _ = x + 1, unused * 2
    for feed, message in [
        ({}, "needs 'x'"),
        ({"x": X.astype("float64")}, r"'x' is float32 \[-1, 3\], but was fed float64"),
        ({"x": X.T}, r"was fed float32 \[3, 2\]"),
        ({"x": X[0]}, r"was fed float32 \[3\]"),
        ({"x": X, y.name: X}, "cannot be fed"),
    ]:
        with pytest.raises(ValueError, match=message):
            exe.run(feed=feed, fetch_list=[y])
    with pytest.warns(UserWarning, match="typo"):
        exe.run(feed={"x": X, "typo": X}, fetch_list=[y])
    assert not paddle.in_dynamic_mode()
    assert paddle.is_grad_enabled()


def test_an_unchecked_feed_is_made_to_fit(exe):
    x = static.program.declare_feed("x", [None, 1, 3], "float32", is_checked=False)
    (result,) = exe.run(feed={"x": X.astype("float64")}, fetch_list=[x + 0])
    assert (result.dtype, result.shape) == (np.float32, (2, 1, 3))


def test_a_program_can_grow_between_runs(exe):
    x = static.data("x", [2, 3])
    y = x + 1
    assert_array_equal(exe.run(feed={"x": X}, fetch_list=[y])[0], X + 1)
    y.add_(static.data("more", [3]))
    feed = {"x": X, "more": X[1]}
    assert_array_equal(exe.run(feed=feed, fetch_list=[y])[0], X + 1 + X[1])


def test_data_checks_its_arguments():
    with pytest.raises(ValueError, match="sizes"):
        static.data("x", [-2])
    with pytest.raises(TypeError, match="shape"):
        static.data("x", 3)
    with pytest.raises(NotImplementedError, match="LoD"):
        static.data("x", [1], lod_level=1)
    paddle.disable_static()
    with pytest.raises(AssertionError, match="enable_static"):
        static.data("x", [1])


def test_variables(main):
    x = static.data("x", [None, 3])
    layer = nn.Linear(3, 2)
    y = layer(x)
    assert all(isinstance(v, static.Variable) for v in (x, y, layer.weight))
    assert isinstance(layer.weight, static.Parameter)
    assert [p.name for p in main.all_parameters()] == ["linear_0.w_0", "linear_0.b_0"]
    assert main.global_block().var("x") is x
    assert "x: float32 [-1, 3]" in str(main)
    with pytest.raises(RuntimeError):
        y.numpy()
    paddle.disable_static()
    assert isinstance(y, static.Variable)
    assert not isinstance(paddle.ones([1]), static.Variable)


# Modes


def test_static_mode_is_per_thread():
    seen = []
    thread = threading.Thread(
        target=lambda: seen.extend([paddle.in_dynamic_mode(), float(paddle.ones([]) + 1)])
    )
    thread.start()
    thread.join()
    assert seen == [True, 2.0]
    assert not paddle.in_dynamic_mode()


def test_dygraph_guard_leaves_static_mode_for_a_block(exe):
    x = static.data("x", [2, 3])
    with paddle.base.dygraph.guard():
        assert paddle.in_dynamic_mode()
        noise = paddle.rand([3])
        values = noise.numpy()
    assert not paddle.in_dynamic_mode()
    assert_array_equal(exe.run(feed={"x": X}, fetch_list=[x + noise])[0], X + values)


def test_program_guards_nest(exe, main):
    x = static.data("x", [2, 3])
    other = static.Program()
    with static.program_guard(other):
        assert static.default_main_program() is other
        z = static.data("x", [2, 3]) * 5
    y = x * 2
    assert_array_equal(exe.run(other, {"x": X}, [z])[0], X * 5)
    assert_array_equal(exe.run(static.CompiledProgram(main), {"x": X}, [y])[0], X * 2)
    with pytest.raises((ValueError, RuntimeError)):
        exe.run(main, {"x": X}, [z])
    with pytest.raises(TypeError, match="main_program"), static.program_guard(None):
        pass


def test_threads_share_a_program(exe, main, start):
    y = static.nn.fc(static.data("x", [None, 3]), 4)
    start()
    scope, results = static.global_scope(), {}

    def work(rows):
        for _ in range(20):
            feed = {"x": np.ones((rows, 3), "float32")}
            results[rows] = exe.run(main, feed, [y], scope=scope)[0]

    threads = [threading.Thread(target=work, args=(rows,)) for rows in (1, 2, 3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for rows in (1, 2, 3):
        assert_allclose(results[rows], [held("fc_0.w_0").sum(0)] * rows, atol=1e-6)


# Parameters and scopes


def test_the_startup_program_comes_first(exe, start):
    y = nn.Linear(3, 2)(static.data("x", [2, 3]))
    with pytest.raises(RuntimeError, match="startup program"):
        exe.run(feed={"x": X}, fetch_list=[y])
    start()
    assert_allclose(exe.run(feed={"x": X}, fetch_list=[y])[0], X @ held("linear_0.w_0"), atol=1e-6)


def test_startup_draws_as_dynamic_mode_does(start):
    layers = [nn.Linear(3, 2), nn.Linear(3, 2)]
    paddle.seed(5)
    start()
    first = [layer.weight.numpy() for layer in layers]
    start()
    assert not np.array_equal(layers[0].weight.numpy(), first[0])
    with paddle.base.dygraph.guard():
        paddle.seed(5)
        assert_array_equal([nn.Linear(3, 2).weight.numpy() for _ in layers], first)


def test_random_seed(exe, main, start):
    weight, noise = nn.Linear(3, 2).weight, paddle.rand([8])
    static.default_startup_program().random_seed = 3
    state, draws = paddle.get_rng_state(), []
    for _ in range(2):
        main.random_seed = 4
        start()
        draws.append([weight.numpy(), *(exe.run(fetch_list=[noise])[0] for _ in range(2))])
    for first, second in zip(*draws, strict=True):
        assert_array_equal(first, second)
    assert not np.array_equal(draws[0][1], draws[0][2])
    assert paddle.get_rng_state() == state


def test_scopes_hold_their_own_values(exe, start):
    counter = static.create_global_var([1], 10, "int64", persistable=True, name="counter")
    fresh = static.create_global_var([1], 10, "int64")
    counter.add_(paddle.ones([1], "int64"))
    fresh.add_(paddle.ones([1], "int64"))
    other = static.Scope()
    start()
    start(scope=other)
    for _ in range(3):
        assert exe.run(fetch_list=[fresh]) == [11]
    assert exe.run(fetch_list=["counter"], scope=other) == [11]
    assert held("counter") == [13]
    assert exe.run(fetch_list=[counter], scope=other.new_scope()) == [12]
    start()
    assert held("counter") == [10]
    other.erase(["counter"])
    assert other.find_var("counter") is None
    with pytest.raises(RuntimeError, match="no value"):
        exe.run(scope=other)


def test_setting_a_tensor_of_the_scope(exe, start):
    weight = static.create_parameter([3], "float32", "w")
    y = weight * 2
    start()
    exe.run(fetch_list=[y])
    tensor = static.global_scope().find_var("w").get_tensor()
    tensor.set(X[1], paddle.CPUPlace())
    assert_array_equal(exe.run(fetch_list=[y])[0], X[1] * 2)
    weight.set_value(X[0])
    assert_array_equal(exe.run(fetch_list=[y])[0], X[0] * 2)
    tensor.set(X, paddle.CPUPlace())
    with pytest.raises(ValueError, match=r"'w' is float32 \[3\], but the scope holds"):
        exe.run(fetch_list=[y])


def test_a_layer_sets_its_initial_values_once(exe, start):
    layer = nn.Linear(3, 2)
    Constant(2.0)(layer.weight)
    layer.bias.set_value(np.array([1, -1], "float32"))
    y = layer(static.data("x", [2, 3]))
    start()
    assert_array_equal(exe.run(feed={"x": X}, fetch_list=[y])[0], [[7, 5], [25, 23]])
    layer.set_state_dict({"weight": np.ones((3, 2), "float32"), "bias": np.zeros(2, "float32")})
    assert_array_equal(exe.run(feed={"x": X}, fetch_list=[y])[0], [[3, 3], [12, 12]])


def test_values_from_tensors(exe, start):
    initializer = nn.initializer.Assign(paddle.to_tensor(X))
    layer = nn.Linear(2, 3, initializer).to(dtype="float64")
    layer.bias.set_value(paddle.rand([3], "float64") + 1)
    start()
    weight, bias = exe.run(fetch_list=[layer.weight * 2, layer.bias])
    assert_array_equal(weight, X.astype("float64") * 2, strict=True)
    assert ((bias >= 1) & (bias < 2)).all()


def test_copies_of_a_layer(exe, main, start):
    layer = nn.Linear(3, 3)
    twin = copy.deepcopy(layer)
    paddle.optimizer.SGD(1.0).minimize(twin(static.data("x", [2, 3])).sum())
    start()
    assert len(main.all_parameters()) == 4
    exe.run(feed={"x": X})
    assert_allclose(twin.weight.numpy(), layer.weight.numpy() - X.sum(0)[:, None], atol=1e-6)
    paddle.disable_static()
    for plain in (copy.deepcopy(twin), pickle.loads(pickle.dumps(twin))):
        assert not isinstance(plain.weight, static.Variable)
        assert_array_equal(plain.weight, twin.weight)


def test_a_name_shares_a_parameter(main):
    x = static.data("x", [2, 3])
    for _ in range(2):
        static.nn.fc(x, 3, weight_attr="shared", bias_attr=False)
    assert [p.name for p in main.all_parameters()] == ["shared"]
    with pytest.raises(ValueError, match="shared"):
        static.nn.fc(x, 4, weight_attr="shared")


def test_a_layer_from_dynamic_mode_needs_no_startup(exe):
    with paddle.base.dygraph.guard():
        layer = nn.Linear(3, 2)
        expected = layer(paddle.to_tensor(X)).numpy()
    y = layer(static.data("x", [2, 3]))
    assert_allclose(exe.run(feed={"x": X}, fetch_list=[y])[0], expected, atol=1e-6)


# Clones


@pytest.mark.parametrize(
    "function",
    [
        lambda x, on: F.dropout(x, 0.5, training=on),
        lambda x, on: F.dropout(x, 0.5, training=on, mode="downscale_in_infer"),
        lambda x, on: F.dropout2d(x, 0.5, training=on),
        lambda x, on: F.alpha_dropout(x, 0.5, training=on),
        lambda x, on: F.rrelu(x, training=on),
        lambda x, on: F.scaled_dot_product_attention(x, x, x, dropout_p=0.5, training=on),
    ],
)
def test_a_test_clone_draws_nothing(exe, main, function):
    x = static.data("x", [None, 4, 4, 4])
    y, expected = function(x, True), function(x, False)
    feed = {"x": np.random.default_rng(0).standard_normal((4, 4, 4, 4), "float32")}
    assert_array_equal(*exe.run(main.clone(for_test=True), feed, [y, expected]))
    assert not np.allclose(*exe.run(main, feed, [y, expected]))


def test_a_test_clone_uses_and_keeps_the_running_statistics(exe, main, start):
    y = static.nn.batch_norm(static.data("x", [None, 3]), moving_mean_name="mean", epsilon=0.0)
    test = main.clone(for_test=True)
    start()
    assert_allclose(exe.run(test, {"x": X}, [y])[0], X)
    assert_array_equal(held("mean"), [0, 0, 0])
    assert_allclose(exe.run(main, {"x": X}, [y])[0], [[-1] * 3, [1] * 3], rtol=1e-6)
    assert_allclose(held("mean"), 0.1 * X.mean(0), rtol=1e-6)


def test_a_batch_norm_that_is_used_twice(exe, main, start):
    norm = nn.BatchNorm1D(3, epsilon=0.0)
    x = static.data("x", [None, 3])
    y = norm(x) + norm(x * 2)
    start()
    assert_allclose(exe.run(main.clone(for_test=True), {"x": X}, [y])[0], X * 3)
    exe.run(main, {"x": X})
    assert_allclose(norm._mean.numpy(), (0.09 + 0.2) * X.mean(0), rtol=1e-6)


def test_a_clone_lacks_later_writes(exe, main, start):
    early, late = (static.create_global_var([1], 0, "float32", True) for _ in range(2))
    early.add_(paddle.ones([1]))
    clone = main.clone()
    late.add_(static.data("x", [1]))
    start()
    assert exe.run(clone, fetch_list=[early, late]) == [1, 0]
    assert exe.run(main, {"x": [5]}, [early, late]) == [2, 5]


@pytest.mark.parametrize("workers", [0, 1])
def test_a_loader_feeds_without_growing_the_program(exe, main, workers):
    x, label = static.data("x", [None, 3]), static.data("label", [None], "int64")
    total = x.sum() + label.sum()
    samples = [(X[i % 2], i) for i in range(4)]
    loader = paddle.io.DataLoader(
        samples, [x, label], return_list=False, batch_size=2, num_workers=workers
    )
    before = str(main)
    assert [exe.run(feed=batch, fetch_list=[total])[0] for batch in loader()] == [16, 20]
    first, _ = next(iter(paddle.io.DataLoader(samples, batch_size=2)))
    assert_array_equal(np.array(first), X)
    assert str(main) == before
