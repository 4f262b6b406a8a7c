"""A sparse table trains as a dense one does, without touching the rows that a batch leaves out."""

import copy
import gc
import pickle

import numpy as np
import pytest

import paddle
from paddle import nn
from paddle.autograd import row_gradients
from paddle.optimizer import SGD, Adagrad, Adam, AdamW, Momentum

WEIGHTS = np.random.default_rng(0).normal(size=(9, 3))
BATCHES = [[[1, 1], [0, 4]], [2], [], [1, 7, 7], 4]
CLIPS = [
    None,
    nn.ClipGradByGlobalNorm(0.5),
    nn.ClipGradByNorm(0.5),
    nn.ClipGradByValue(0.5),
    nn.ClipGradByValue(0.5, 0.1),
]


def make(sparse=True, dtype="float64", **options):
    weight = paddle.to_tensor(WEIGHTS, dtype)
    return nn.Embedding(*WEIGHTS.shape, sparse=sparse, _weight=weight, **options)


def loss_of(table, batch):
    return (table(paddle.to_tensor(batch, "int64")) ** 2).sum()


def train(table, optimizer, between=lambda table: None):
    for batch in BATCHES:
        loss_of(table, batch).backward()
        between(table)
        optimizer.step()
        optimizer.clear_grad()
    optimizer.step()  # On gradients of zeros.
    return table.weight.astype("float64").numpy()


BETWEEN = {
    "nothing": lambda table: None,
    "accumulate": lambda table: [loss_of(table, [1, 3]).backward() for _ in range(70)],
    "dense use": lambda table: (table.weight[1:3] ** 3).sum().backward(),
    "read": lambda table: table.weight.grad,
    "write": lambda table: table.weight.grad.scale_(0.5),
    "assign": lambda table: setattr(table.weight, "grad", table.weight.detach()),
    "drop": lambda table: table.weight.clear_grad(False),
    "zero": lambda table: table.clear_gradients(),
    "clip norm": lambda table: nn.utils.clip_grad_norm_(table.parameters(), 0.5),
    "clip value": lambda table: nn.utils.clip_grad_value_(table.parameters(), 0.5),
}


@pytest.mark.parametrize("between", BETWEEN.values(), ids=BETWEEN)
@pytest.mark.parametrize("cls", [SGD, Momentum, Adam, Adagrad])
def test_training_matches_a_dense_table(cls, between):
    sparse, dense = (
        train(table, cls(0.01, parameters=table.parameters()), between)
        for table in (make(), make(False))
    )
    np.testing.assert_allclose(sparse, dense, rtol=1e-12)


@pytest.mark.parametrize("clip", CLIPS)
@pytest.mark.parametrize("decay", [None, 0.1, paddle.regularizer.L1Decay(0.1)])
@pytest.mark.parametrize("options", [{}, {"padding_idx": 1, "scale_grad_by_freq": True}])
def test_sgd_clips_and_decays_as_on_a_dense_table(clip, decay, options):
    sparse, dense = (
        train(table, SGD(0.1, table.parameters(), decay, clip))
        for table in (make(**options), make(False, **options))
    )
    np.testing.assert_allclose(sparse, dense, rtol=1e-12)


@pytest.mark.parametrize("between", ["nothing", "read"])
@pytest.mark.parametrize("decay", ["decoupled", "l1", "l2"])
def test_lazy_adam_follows_its_formula(decay, between):
    want, first, second = WEIGHTS.copy(), np.zeros((9, 3)), np.zeros((9, 3))
    want[0] = 0
    for step, batch in enumerate(BATCHES, 1):
        rows, uses = np.unique(np.array(batch, int), return_counts=True)
        rows, uses = rows[rows != 0], uses[rows != 0]
        grad = 2 * want[rows] * uses[:, None]
        if decay == "decoupled":
            want[rows] *= 1 - 0.1 * 0.25
        else:
            grad += 0.25 * (np.sign(want[rows]) if decay == "l1" else want[rows])
        first[rows] = 0.9 * first[rows] + 0.1 * grad
        second[rows] = 0.999 * second[rows] + 0.001 * grad**2
        root = np.sqrt(second[rows] / (1 - 0.999**step)) + 1e-8
        want[rows] -= 0.1 * first[rows] / (1 - 0.9**step) / root

    table = make(padding_idx=0)
    optimizer = (AdamW if decay == "decoupled" else Adam)(
        0.1,
        parameters=table.parameters(),
        weight_decay=paddle.regularizer.L1Decay(0.25) if decay == "l1" else 0.25,
        lazy_mode=True,
    )
    np.testing.assert_allclose(train(table, optimizer, BETWEEN[between]), want, rtol=1e-6)


@pytest.mark.parametrize("nesterov", [False, True])
def test_momentum_keeps_earlier_rows_moving(nesterov):
    def run(sparse):
        table = nn.Embedding(640, 2, sparse=sparse, _weight=paddle.ones([640, 2]))
        optimizer, by_rows = Momentum(0.01, 0.25, table.parameters(), nesterov), []
        for step in range(130):
            loss_of(table, list(range(100)) if step == 15 else [step % 12]).backward()
            if step == 3:  # Velocities may change between steps.
                next(iter(optimizer.state_dict().values()))[600] = 1
            if step == 6:
                loss_of(table, [500]).backward()
                assert table.weight.grad[500, 0] == 2
            if step == 9:
                optimizer.set_state_dict(optimizer.state_dict())
            optimizer.step()
            by_rows.append(table.weight._dense_grad is None)
            optimizer.clear_grad()
        return table.weight.numpy(), by_rows

    (sparse, by_rows), (dense, _) = run(True), run(False)
    np.testing.assert_allclose(sparse, dense, rtol=1e-6)
    assert [by_rows[step] for step in (5, 6, 14, 16, 129)] == [True, False, True, False, True]


@pytest.mark.parametrize("master", [False, True])
def test_half_tables(master):
    sparse, dense = (
        train(table, SGD(0.125, table.parameters(), multi_precision=master))
        for table in (make(True, "float16"), make(False, "float16"))
    )
    np.testing.assert_allclose(sparse, dense, atol=2e-3)


@pytest.mark.parametrize("cls", [SGD, Momentum, Adagrad, Adam, AdamW])
def test_a_step_allocates_nothing_like_the_table(cls):
    table = nn.Embedding(100_000, 8, padding_idx=0, sparse=True, scale_grad_by_freq=True)
    head, scaler = nn.Linear(8, 1), paddle.amp.GradScaler()
    optimizer = cls(
        0.1,
        parameters=[table.weight, *head.parameters()],
        grad_clip=nn.ClipGradByGlobalNorm(1),
        **({"lazy_mode": True} if issubclass(cls, Adam) else {}),
    )
    for step in range(4):
        scaler.scale(head(table(paddle.to_tensor([step, 99_999]))).sum()).backward()
        if step == 0:  # One look costs one dense step.
            assert table.weight.grad.shape == [100_000, 8]
        scaler.step(optimizer)
        scaler.update()
        assert (table.weight._dense_grad is None) == (step > 0)
        optimizer.clear_grad()


def test_grad_reads_as_none_values_and_zeros():
    table = make()
    table.clear_gradients()
    assert table.weight.grad is None
    ids, seed = paddle.to_tensor([2, 2], "int32"), paddle.ones([2, 3], "float64")
    for _ in range(2):
        table(ids).backward(seed)
    ids.zero_(), seed.zero_()
    assert table.weight.grad.numpy()[:, 0].tolist() == [0, 0, 4, 0, 0, 0, 0, 0, 0]
    table.clear_gradients()
    assert not table.weight.grad.numpy().any()
    table.clear_gradients(False)
    assert table.weight.grad is None


def test_paddle_grad_and_hooks_get_dense_gradients():
    table, seen = make(), []
    (first,) = paddle.grad(loss_of(table, [3, 3]), table.weight, create_graph=True)
    (second,) = paddle.grad(first.sum(), table.weight)
    uses = 2 * (np.arange(9) == 3)[:, None]
    np.testing.assert_allclose(first.numpy(), 2 * uses * WEIGHTS)
    np.testing.assert_allclose(second.numpy(), 2 * uses * np.ones((9, 3)))
    assert table.weight.grad is None

    loss = loss_of(table, [3, 3])
    table.weight.register_hook(lambda grad: seen.append(grad.numpy()))
    loss.backward()
    np.testing.assert_allclose(seen[0], first.numpy())


@pytest.mark.parametrize("captured", ["forward", "step", "both"])
def test_captured_code_agrees(captured):
    def run(wrap):
        table = make()
        optimizer = Adam(0.1, parameters=table.parameters(), lazy_mode=True)

        def forward(ids):
            return (table(ids) ** 2).sum()

        def step():
            optimizer.step()
            optimizer.clear_grad()

        forward = forward if captured == "step" else wrap(forward)
        step = step if captured == "forward" else wrap(step)
        for row in range(6):
            loss_of(table, [row]).backward()
            forward(paddle.to_tensor([row, row + 2])).backward()
            step()
        return table.weight.numpy()

    static = run(lambda function: paddle.jit.to_static(function, full_graph=True))
    np.testing.assert_allclose(static, run(lambda function: function), rtol=1e-9)


def test_rows_belong_to_one_table_and_die_with_it():
    table = make()
    loss_of(table, [1]).backward()
    assert copy.deepcopy(table).weight.grad is None
    assert pickle.loads(pickle.dumps(table.weight)).grad is None
    key = id(table.weight)
    del table
    gc.collect()
    assert key not in row_gradients.tables
