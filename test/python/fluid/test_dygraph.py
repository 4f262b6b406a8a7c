import numpy as np
import pytest

import paddle
from paddle import fluid
from paddle.fluid import dygraph
from paddle.fluid.dygraph import to_variable

RNG = np.random.default_rng(0)
IMAGES = RNG.normal(size=(32, 1, 4, 4)).astype("float32")
LABELS = (IMAGES.mean((1, 2, 3)) > 0).astype("int64")[:, None]


class Net(dygraph.Layer):
    def __init__(self):
        super().__init__()
        self.conv = dygraph.Conv2D(1, 4, 3, padding=1)
        self.norm = dygraph.BatchNorm(4, act="relu")
        self.pool = dygraph.Pool2D(2, "avg", 2)
        self.head = dygraph.Linear(16, 2, act="softmax")

    def forward(self, x):
        x = fluid.layers.flatten(self.pool(self.norm(self.conv(x))))
        return self.head(fluid.layers.dropout(x, 0.1))


def loss_of(net, images, labels):
    return fluid.layers.mean(fluid.layers.cross_entropy(net(images), labels))


def train(net, optimizer, steps):
    for step in range(steps):
        paddle.seed(step)
        loss = loss_of(net, to_variable(IMAGES), to_variable(LABELS))
        loss.backward()
        optimizer.minimize(loss)
        net.clear_gradients()
    return loss.numpy()[0]


@pytest.fixture
def eager():
    with dygraph.guard(fluid.CPUPlace()):
        yield


def test_modes():
    assert not fluid.in_dygraph_mode()
    with dygraph.guard():
        assert dygraph.enabled()
        with pytest.raises(AssertionError, match="to_variable"):
            fluid.data("x", [1])
    fluid.enable_dygraph()
    try:
        assert fluid.layers.ones([1], "int32").numpy() == 1
    finally:
        fluid.disable_dygraph()
    assert not fluid.in_dygraph_mode()


def test_a_programs_seed_repeats_eager_draws():
    weights = []
    for _ in range(2):
        with dygraph.guard():
            fluid.default_startup_program().random_seed = 7
            weights.append(dygraph.Linear(2, 2).weight.tolist())
    assert weights[0] == weights[1]


def test_names_follow_1_8(eager):
    net = Net()
    assert [p.name for p in net.parameters()] == [
        *("conv2d_0.w_0", "conv2d_0.b_0", "batch_norm_0.w_0", "batch_norm_0.b_0"),
        *("batch_norm_0.w_1", "batch_norm_0.w_2", "linear_0.w_0", "linear_0.b_0"),
    ]
    assert list(net.norm.state_dict()) == ["weight", "bias", "_mean", "_variance"]
    assert dygraph.Layer("scope").full_name() == "scope_0"
    with pytest.raises(TypeError, match="no name scope"):
        dygraph.Conv2D("scope", 4, 3)
    with pytest.raises(AttributeError, match="parameter_list"):
        fluid.optimizer.Adam()


def test_training_resumes_from_a_checkpoint(eager, tmp_path):
    def build():
        net = Net()
        return net, fluid.optimizer.Adam(
            fluid.layers.exponential_decay(0.05, 20, 0.5), parameter_list=net.parameters()
        )

    net, optimizer = build()
    assert train(net, optimizer, 40) < 0.35
    fluid.save_dygraph(net.state_dict(), tmp_path / "net")
    assert fluid.load_dygraph(tmp_path / "net")[1] is None
    fluid.save_dygraph(optimizer.state_dict(), tmp_path / "net")
    fluid.save_dygraph(fluid.load_dygraph(tmp_path / "net")[0], tmp_path / "net")
    with dygraph.guard():
        twin = build()
    for target, state in zip(twin, fluid.load_dygraph(tmp_path / "net"), strict=True):
        target.set_dict(state)
    assert train(*twin, 3) == train(net, optimizer, 3)
    with pytest.raises(ValueError, match=r"other\.pdparams"):
        fluid.load_dygraph(tmp_path / "other")


def test_eval_reaches_the_dropout_function(eager):
    net, images = Net(), to_variable(IMAGES)
    assert (net(images) != net(images)).any()
    net.eval()
    assert (net(images) == net(images)).all()
    assert dygraph.Dropout(0.25).eval()(to_variable([4.0])).item() == 3
    assert set(dygraph.Dropout(0.5)(fluid.layers.ones([99], "float32")).tolist()) == {0, 1}


def test_embedding_and_layer_norm(eager):
    table = dygraph.Embedding([5, 3], padding_idx=1)
    rows = table(to_variable(np.array([[4, 1]])))
    np.testing.assert_array_equal(rows.numpy(), [[table.weight.numpy()[4], [0, 0, 0]]])
    norm = dygraph.LayerNorm([4, 4], False, act="relu")
    centred = IMAGES - IMAGES.mean((2, 3), keepdims=True)
    expected = (centred / IMAGES.std((2, 3), keepdims=True)).clip(0)
    np.testing.assert_allclose(norm(to_variable(IMAGES)).numpy(), expected, atol=1e-4)
    assert norm.weight is None


def test_the_same_class_builds_a_program_outside_the_guard(start):
    feed = {"images": IMAGES, "labels": LABELS}
    loss = loss_of(Net(), *(fluid.data(k, [None, *v.shape[1:]], v.dtype) for k, v in feed.items()))
    fluid.optimizer.Adam(0.05).minimize(loss)
    executor = start()
    assert [executor.run(feed=feed, fetch_list=[loss])[0][0] for _ in range(40)][-1] < 0.35


def test_eager_inputs_need_no_guard():
    layer = dygraph.Linear(2, 1, fluid.initializer.Constant(1))
    optimizer = paddle.optimizer.Adagrad(0.25, parameters=layer.parameters(), weight_decay=0.1)
    layer(paddle.ones([1, 2])).backward()
    optimizer.step()
    np.testing.assert_allclose(layer.weight.numpy(), [[0.75], [0.75]], 1e-5)


def test_a_traced_layer_runs_and_saves(eager, tmp_path):
    net = Net().eval()
    expected, traced = dygraph.TracedLayer.trace(net, [to_variable(IMAGES)])
    np.testing.assert_allclose(traced([to_variable(IMAGES[:3])])[0], expected.numpy()[:3], 1e-4)
    traced.save_inference_model(tmp_path, feed=[0], fetch=[0])
    executor = fluid.Executor()
    program, names, targets = fluid.io.load_inference_model(tmp_path, executor)
    np.testing.assert_allclose(
        executor.run(program, {names[0]: IMAGES}, targets)[0], expected.numpy(), 1e-4
    )


def test_declarative_and_to_static_capture_branches(eager):
    class Gate(dygraph.Layer):
        def forward(self, x):
            return x + 1 if fluid.layers.mean(x) > 0 else -x

    gate = Gate()
    for function in (
        dygraph.declarative(gate.forward),
        paddle.jit.to_static(lambda x: gate(x), full_graph=True),
    ):
        assert [function(to_variable([x])).item() for x in (2.0, -2.0)] == [3, 2]


@pytest.mark.filterwarnings("error")
def test_a_declarative_forward_trains_and_follows_eval(eager):
    class Compiled(Net):
        @dygraph.declarative
        def forward(self, x):
            return Net.forward(self, x)

    net, images = Compiled(), to_variable(IMAGES)
    assert train(net, fluid.optimizer.Adam(0.05, parameter_list=net.parameters()), 40) < 0.35
    assert (net(images) != net(images)).any()
    assert (net.eval()(images) == net(images)).all()
    plain = Net()
    whole = paddle.jit.to_static(lambda x: plain(x), full_graph=True)
    whole(images)
    np.testing.assert_allclose(plain.eval()(images).numpy(), whole(images).numpy(), 1e-4)
