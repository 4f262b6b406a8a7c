from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddle
import paddle.nn.functional as F
from paddle import float16, float32, nn
from paddle.amp import GradScaler, auto_cast, decorate


def kinds(**options):
    x, half = paddle.ones([2, 2]), paddle.ones([2, 2], options.get("dtype", "float16"))
    with auto_cast(**options):
        results = x @ x, F.softmax(half), F.relu(half), half + x
    return "".join("w" if y.dtype is float32 else "h" for y in results)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "hwhw"),
        ({"dtype": "bfloat16"}, "hwhw"),
        ({"level": "O2"}, "hhhw"),
        ({"level": "O2", "use_promote": False}, "hhhh"),
        ({"level": "OD"}, "hwww"),
        ({"level": "O0"}, "whhw"),
        ({"enable": False}, "whhw"),
        ({"custom_white_list": {"elementwise_add", "softmax"}}, "hhhh"),
        ({"custom_black_list": ["matmul_v2", "relu", "reshape2"]}, "wwww"),
    ],
)
def test_levels_and_lists(options, expected):
    assert kinds(**options) == expected


def test_the_state_nests_and_is_per_thread():
    wide = paddle.ones([2, 2], "float64")
    with paddle.autocast("cpu", paddle.bfloat16):
        with pytest.raises(KeyError), auto_cast(False):
            assert not paddle.is_autocast_enabled()
            raise KeyError
        assert paddle.get_autocast_dtype() == "bfloat16"
        assert (wide @ wide).dtype is paddle.float64
        with ThreadPoolExecutor(1) as other:
            assert not other.submit(paddle.is_autocast_enabled).result()
    assert not paddle.is_autocast_enabled()


def test_bad_options():
    both = {"custom_white_list": ["exp"], "custom_black_list": ["exp"]}
    for options in ({"level": "O3"}, {"dtype": "float32"}, both):
        with pytest.raises(ValueError, match="auto_cast"), auto_cast(**options):
            pass
    with pytest.warns(UserWarning, match="no_such_op"):
        kinds(custom_black_list=["no_such_op"])


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.image = nn.Sequential(
            *(nn.Conv2D(3, 8, 3), nn.BatchNorm2D(8), nn.ReLU(), nn.MaxPool2D(2)),
            *(nn.Conv2DTranspose(8, 8, 2), nn.GroupNorm(2, 8), nn.InstanceNorm2D(8), nn.PReLU()),
            nn.Upsample(scale_factor=2, mode="bilinear"),
        )
        self.words, self.lstm = nn.Embedding(4, 8), nn.LSTM(8, 8)
        self.encoder = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0)
        self.head = nn.Linear(8, 4)

    def forward(self, x, labels):
        tokens = self.image(x).flatten(2).transpose([0, 2, 1])
        tokens = paddle.concat([tokens[:, :5], self.words(labels)[:, None]], 1)
        tokens = self.lstm(self.encoder(tokens, paddle.zeros([6, 6])))[0]
        return F.cross_entropy(self.head(tokens.mean(1)), labels)


def train(level, dtype):
    paddle.seed(0)
    model, batch = Net(), (paddle.randn([4, 3, 6, 6]), paddle.arange(4))
    optimizer = paddle.optimizer.Momentum(0.02, parameters=model.parameters())
    model, optimizer = decorate(model, optimizer, level, dtype)
    scaler, losses = GradScaler(level != "O0", init_loss_scaling=256), []
    for _ in range(15):
        with auto_cast(level=level, dtype=dtype):
            loss = model(*batch)
        scaler.scale(loss).backward()
        assert all(p.grad.dtype is p.dtype for p in model.parameters() if p.trainable)
        scaler.step(optimizer)
        scaler.update()
        optimizer.clear_grad()
        losses.append(loss.item())
    return losses


@pytest.mark.parametrize("level", ["O1", "O2", "OD"])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_model_trains_as_in_float32(level, dtype):
    exact = train("O0", dtype)
    assert exact[-1] < exact[0] - 0.2
    assert_allclose(train(level, dtype), exact, 0.03)


def test_decorate():
    model = nn.Sequential(nn.Linear(1, 1), nn.LayerNorm(1), nn.BatchNorm1D(1), nn.Linear(1, 1))
    assert decorate(model, level="O2", save_dtype="float32", excluded_layers=[model[3]]) is model
    assert [layer.weight.dtype for layer in model] == [float16, float32, float32, float32]
    assert {x.dtype for x in model.state_dict().values()} == {float32}
    assert model[0].weight.dtype is float16


@pytest.mark.parametrize(("master_weight", "moves"), [(None, True), (False, False)])
@pytest.mark.parametrize("steps_before", [0, 1])
def test_master_weights_keep_small_updates(master_weight, moves, steps_before):
    layer = nn.Linear(1, 1, nn.initializer.Constant(1.0), False)
    optimizer = paddle.optimizer.Momentum(1e-4, 0.0, layer.parameters())
    for step in range(20):
        if step == steps_before:
            decorate(layer, optimizer, "O2", master_weight=master_weight)
        layer.weight.sum().backward()
        optimizer.step()
        optimizer.clear_grad()
    assert_allclose(layer.weight.item(), 0.998 if moves else 1, atol=3e-4)


@pytest.mark.parametrize("captured", [False, True])
@pytest.mark.parametrize("kind", ["SGD", "Adam", "Adamax"])
def test_the_scaler_skips_overflows_and_adapts(captured, kind):
    weight = paddle.create_parameter([1], "float32", is_bias=True)
    optimizer = getattr(paddle.optimizer, kind)(1.0, parameters=[weight])
    scaler = GradScaler(init_loss_scaling=8, incr_every_n_steps=2, decr_every_n_nan_or_inf=2)

    def step(slope):
        scaler.scale((weight * slope).sum()).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.clear_grad()

    step = paddle.jit.to_static(step, full_graph=True) if captured else step
    history = []
    for slope in (np.inf, 1.0, 1.0, np.nan, np.inf, 1.0):
        step(paddle.to_tensor(slope))
        history.append((weight.item(), scaler.state_dict()["scale"].item()))
    assert_allclose(history, [(0, 8), (-1, 8), (-2, 16), (-2, 16), (-2, 8), (-3, 8)], 1e-4)


def test_unscale_once_and_resume(tmp_path):
    weight = paddle.ones([2], "float16").requires_grad_()
    optimizer, scaler = paddle.optimizer.SGD(1.0, [weight]), GradScaler(init_loss_scaling=2.0**30)
    loss = (weight.astype("float32") * 2.0**-20).sum()
    scaler.scale(loss).backward()
    scaler.unscale_(optimizer)
    assert weight.grad.tolist() == [2.0**-20] * 2
    with pytest.raises(RuntimeError, match="unscaled"):
        scaler.unscale_(optimizer)
    scaler.minimize(optimizer, loss)
    paddle.save(scaler.state_dict(), str(tmp_path / "scaler"))
    resumed = GradScaler()
    resumed.load_state_dict(paddle.load(str(tmp_path / "scaler")))
    assert resumed.state_dict() == scaler.state_dict() and resumed.state_dict()["incr_count"] == 1
    assert GradScaler(False).scale(loss) is loss


def test_to_static_follows_the_state():
    layer, x = nn.Linear(2, 2), paddle.ones([1, 2])
    outside = paddle.jit.to_static(lambda x: layer(x), full_graph=True)
    inside = paddle.jit.to_static(auto_cast()(lambda x: layer(x)), full_graph=True)
    for _ in range(2):
        assert outside(x).dtype is float32 and inside(x).dtype is float16
        with auto_cast():
            y = outside(x)
        assert y.dtype is float16
        y.sum().backward()
    assert layer.bias.grad.dtype is float32 and layer.bias.grad.tolist() == [2, 2]


@pytest.mark.parametrize("options", [{}, {"level": "O2", "use_promote": False}])
def test_delicate_composites_keep_their_digits(options):
    x, image = paddle.rand([30, 30]), paddle.rand([1, 4, 9, 3000])
    boxes = paddle.to_tensor([[1.3, 2.1, 2900.7, 6.2]]), paddle.to_tensor([1], "int32")

    def results():
        yield from (paddle.linalg.cov(x), paddle.cdist(x, x), paddle.linalg.matrix_exp(x))
        yield F.affine_grid(x[None, :2, :3], [1, 1, 5, 7])
        yield F.interpolate(image, [5, 2999])
        for features in (image, image.astype("float16")):
            yield paddle.vision.ops.roi_align(features, *boxes, 2)
            yield paddle.vision.ops.psroi_pool(features, *boxes, 2)

    with auto_cast(**options):
        inside = list(results())
    for got, expected in zip(inside, results(), strict=True):
        np.testing.assert_array_equal(got.numpy(), expected.numpy(), strict=True)


@pytest.mark.parametrize("captured", [False, True])
@pytest.mark.parametrize("sparse", [False, True])
def test_master_gradients_add_up_in_float32(captured, sparse):
    table = nn.Embedding(3, 1, sparse=sparse, weight_attr=nn.initializer.Constant(0.0))
    sgd = paddle.optimizer.SGD(1.0, table.parameters())
    decorate(table, sgd, "O2", master_grad=True)

    def accumulate(factor):
        (table(paddle.to_tensor([1])) * factor).sum().backward()

    accumulate = paddle.jit.to_static(accumulate, full_graph=True) if captured else accumulate
    for _ in range(2):
        for factor in (2048, 1, 1):  # In float16, 2048 + 1 is 2048.
            accumulate(paddle.full([1], factor, "float16"))
        sgd.step()
        assert (table.weight.dtype, table.weight.grad.dtype) == (float16, float32)
        assert table.weight.grad.tolist() == [[0], [2050], [0]]
        sgd.clear_grad()
    assert table.weight.tolist() == [[0], [-4100], [0]]
    assert table.weight.grad.dtype is float32
    table.weight.grad = paddle.ones([3, 1], "float16")
    assert table.weight.grad.dtype is float32


def test_a_trainer_can_ask_whether_the_step_was_skipped():
    weight = paddle.create_parameter([1], "float32")
    sgd, scaler = paddle.optimizer.SGD(parameters=[weight]), GradScaler()
    for factor in (np.inf, 1.0):
        scaler.scale(weight * factor).backward()
        scaler.step(sgd)
        scaler.update()
        sgd.clear_grad()
        assert bool(scaler._cache_founf_inf) == (factor == np.inf)


def test_a_scope_inside_the_backward_pass_leaves_the_outer_one_alone():
    def hook(grad):
        with auto_cast(dtype="float16"):
            assert (grad @ grad).dtype == float16

    x = paddle.ones([2, 2])
    x.stop_gradient = False
    x.register_hook(hook)
    with auto_cast(dtype="bfloat16"):
        (x @ x).sum().backward()
        assert (x @ x).dtype == paddle.bfloat16
