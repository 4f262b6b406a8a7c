"""Each rank trains on its share, and compares its weights with one process's on the whole batch."""

import copy
import os
import warnings

import numpy as np
from checks import raises

import paddle
import paddle.distributed as dist
from paddle import nn
from paddle.distributed import fleet
from paddle.distributed.fleet.meta_parallel import ColumnParallelLinear
from paddle.distributed.sharding import group_sharded_parallel, save_group_sharded_model

RANK, SIZE = dist.get_rank(), dist.get_world_size()
warnings.simplefilter("error")  # Such as for a static function that runs eagerly.

rng = np.random.default_rng(0)
IMAGES = rng.standard_normal((3, 8, 2, 5, 5)).astype("float32")
LABELS = rng.integers(3, size=(3, 8))
TINY_BUCKETS = {"comm_buffer_size": 1e-4, "last_comm_buffer_size": 1e-4}


def batches(is_shared):
    part = slice(RANK, None, SIZE) if is_shared else slice(None)
    for x, y in zip(IMAGES, LABELS, strict=True):
        yield paddle.to_tensor(x[part]), paddle.to_tensor(y[part])


def new_net(seed=0, norm=nn.BatchNorm2D):
    paddle.seed(seed)
    layers = nn.Conv2D(2, 4, 3, bias_attr=False), norm(4), nn.Tanh(), nn.Flatten()
    return nn.Sequential(*layers, nn.Linear(36, 6), nn.Tanh(), nn.Linear(6, 3))


def synced_net():
    return nn.SyncBatchNorm.convert_sync_batchnorm(new_net(seed=RANK))


def plain_net(seed=0):
    return new_net(seed, nn.Identity)


def adam(net):
    clip = nn.ClipGradByGlobalNorm(0.5)
    return paddle.optimizer.AdamW(0.01, epsilon=1e-3, parameters=net.parameters(), grad_clip=clip)


def stepper(model, optimizer):
    def step(x, y):
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
        optimizer.clear_grad()

    return step


def train(step, is_shared=True):
    for x, y in batches(is_shared):
        step(x, y)


def trained_alone(net):
    train(stepper(net, adam(net)), False)
    return net


def assert_same(net, expected):
    for (name, x), y in zip(net.state_dict().items(), expected.state_dict().values(), strict=True):
        np.testing.assert_allclose(x.numpy(), y.numpy(), 1e-4, 2e-6, err_msg=name)


WITH_NORM, PLAIN = trained_alone(new_net()), trained_alone(plain_net())


def check_eager():
    for options in ({}, TINY_BUCKETS):
        model = paddle.DataParallel(synced_net(), **options)
        train(stepper(model, adam(model)))
        assert_same(model, WITH_NORM)


def check_buckets_leave_during_backward():
    model, sent = paddle.DataParallel(plain_net(), **TINY_BUCKETS), []
    x = paddle.ones([1, 2, 5, 5]).requires_grad_()
    hidden = x * 1
    watch = paddle.autograd.backward_mode.calls
    hidden.register_hook(lambda _: sent.append(watch.watch._rounds[-1]._sent))
    model(hidden).sum().backward()
    assert sent[0] >= 3


def check_captured():
    static = paddle.jit.to_static
    for wrap in (
        lambda net: paddle.DataParallel(static(net, full_graph=True)),
        lambda net: static(paddle.DataParallel(net), full_graph=True),
    ):
        model = wrap(synced_net())
        train(stepper(model, adam(model)))
        assert_same(model, WITH_NORM)
    # Ranks need not agree on whether they capture.
    for captures in (True, RANK == 0):
        model = paddle.DataParallel(synced_net(), **TINY_BUCKETS)
        step = stepper(model, adam(model))
        train(static(step, full_graph=True) if captures else step)
        assert_same(model, WITH_NORM)


def check_a_step_that_was_captured_before_the_wrapping():
    net = plain_net()
    backward = paddle.jit.to_static(lambda x: net(x).mean().backward(), full_graph=True)
    for _ in range(3):
        backward(next(batches(True))[0])
        net.clear_gradients(False)
    _wrapper, expected = paddle.DataParallel(net), plain_net()
    backward(next(batches(True))[0])
    expected(next(batches(False))[0]).mean().backward()
    np.testing.assert_allclose(net[0].weight.grad, expected[0].weight.grad, atol=1e-6)


def check_no_sync():
    for inner, outer in ((False, False), (True, False), (False, True)):
        model = paddle.DataParallel(plain_net(RANK))
        optimizer = adam(model)

        def accumulate(x, y, model=model):
            (nn.functional.cross_entropy(model(x), y) / 2).backward()

        if inner:
            accumulate = paddle.jit.to_static(accumulate, full_graph=True)

        def step(x, y, model=model, optimizer=optimizer, accumulate=accumulate):
            with model.no_sync():
                accumulate(x[::2], y[::2])
            local = model.parameters()[0].grad.clone()
            accumulate(x[1::2], y[1::2])
            optimizer.step()
            optimizer.clear_grad()
            return local

        step = paddle.jit.to_static(step, full_graph=True) if outer else step
        for x, y in batches(True):
            dist.all_gather(grads := [], step(x, y))
            assert not paddle.equal_all(grads[0], grads[1])
        assert_same(model, PLAIN)


def check_averaging_by_hand():
    model = paddle.DataParallel(plain_net())
    optimizer = adam(model)
    for x, y in batches(True):
        with model.no_sync():
            nn.functional.cross_entropy(model(x), y).backward()
        fleet.utils.hybrid_parallel_util.fused_allreduce_gradients(model.parameters(), None)
        optimizer.step()
        optimizer.clear_grad()
    assert_same(model, PLAIN)


class Branches(nn.Layer):
    def __init__(self):
        super().__init__()
        self.branches = nn.LayerList([nn.Linear(2, 1) for _ in range(3)])
        self.table = nn.Embedding(5, 1, sparse=True)

    def forward(self, x, choice):
        return self.branches[choice](x).sum() + self.table(paddle.to_tensor([choice])).sum()


def check_unused_sparse_and_thawed_parameters():
    net = Branches()
    net.branches[1].bias.stop_gradient = True
    model = paddle.DataParallel(net, find_unused_parameters=True, **TINY_BUCKETS)
    net.branches[1].bias.stop_gradient = False
    model(paddle.ones([1, 2]), RANK % 2).backward()
    assert [branch.bias.grad.item() for branch in net.branches[:2]] == [0.5, 0.5]
    assert net.table.weight.grad.flatten().tolist() == [0.5, 0.5, 0, 0, 0]
    assert net.branches[2].weight.grad is None
    net.clear_gradients(False)
    step = paddle.jit.to_static(lambda x: model(x, RANK % 2).backward(), full_graph=True)
    with raises(ValueError, "another rank has a gradient"):
        step(paddle.ones([1, 2]))


def check_a_weight_in_two_recomputed_blocks():
    class Twice(nn.Linear):
        def forward(self, x):
            once = fleet.utils.recompute(super().forward, x)
            return fleet.utils.recompute(super().forward, once.tanh())

    net, x = Twice(5, 5), paddle.to_tensor(IMAGES[0])
    model = paddle.DataParallel(net)
    expected = copy.deepcopy(net)
    expected(x).mean().backward()
    model(x[RANK::SIZE]).mean().backward()
    np.testing.assert_allclose(net.weight.grad, expected.weight.grad, atol=1e-6)


def check_another_model_may_train_on_one_rank():
    _wrapper = paddle.DataParallel(plain_net())
    if RANK == 0:
        with paddle.utils.unique_name.guard():
            net = plain_net()
        train(paddle.jit.to_static(stepper(net, adam(net))), False)
        assert_same(net, PLAIN)


def check_batch_norm_of_uneven_batches():
    whole = paddle.to_tensor(IMAGES[0] + 100, stop_gradient=False)
    weights = paddle.to_tensor(IMAGES[1])
    plain, synced = (kind(5, data_format="NHWC") for kind in (nn.BatchNorm2D, nn.SyncBatchNorm))
    (plain(whole) * weights).sum().backward()
    ends = [0, 8, 8] if SIZE == 2 else [0, 1, 1, 5, 8]
    part = slice(ends[RANK], ends[RANK + 1])
    x = whole.detach()[part].clone().requires_grad_()
    (synced(x) * weights[part]).sum().backward()
    np.testing.assert_allclose(x.grad, whole.grad[part], atol=1e-4)
    assert_same(synced, plain)


def check_sharding():
    for captures in (False, True):
        net = synced_net()
        model, optimizer, _ = group_sharded_parallel(net, adam(net), "os")
        step = stepper(model, optimizer)
        train(paddle.jit.to_static(step, full_graph=True) if captures else step)
        assert_same(model, WITH_NORM)
    dist.all_gather_object(shares := [], optimizer.state_dict())
    save_group_sharded_model(model, "sharded", optimizer)
    whole = paddle.load("sharded/model.pdopt")
    assert all(shares) and sorted(key for share in shares for key in share) == sorted(whole)
    with raises(ValueError, "another rank's share"):
        optimizer.set_state_dict(shares[RANK - 1])

    alone, net = new_net(), synced_net()
    resumed = [(alone, adam(alone)), group_sharded_parallel(net, adam(net), "os")[:2]]
    for is_shared, (model, optimizer) in enumerate(resumed):
        model.set_state_dict(paddle.load("sharded/model.pdmodel"))
        optimizer.set_state_dict(whole)
        train(stepper(model, optimizer), is_shared)
    assert_same(net, alone)


def check_loss_scaling():
    for captures in (False, True):
        net = plain_net()
        scaler = paddle.amp.GradScaler()
        model, optimizer, scaler = group_sharded_parallel(net, adam(net), "os", scaler)

        def step(x, y, model=model, optimizer=optimizer, scaler=scaler):
            scaler.scale(nn.functional.cross_entropy(model(x), y)).backward()
            scaler.step(optimizer)
            scaler.update()
            optimizer.clear_grad()

        step = paddle.jit.to_static(step, full_graph=True) if captures else step
        x, y = next(batches(True))
        step(x * (np.nan if RANK == 1 else 1.0), y)  # All must skip this one.
        train(step)
        assert_same(model, PLAIN)


def check_half_weights_with_and_without_master_gradients():
    net = nn.LayerList([nn.Linear(1, 1), nn.Linear(1, 1)])
    for layer, is_master in zip(net, (True, False), strict=True):
        paddle.amp.decorate(layer, adam(layer), "O2", "bfloat16", master_grad=is_master)
    _wrapper, x = paddle.DataParallel(net), paddle.full([1, 1], RANK, "bfloat16")
    (net[0](x) + net[1](x)).sum().backward()
    grads = [(layer.weight.grad.dtype, layer.weight.grad.item()) for layer in net]
    assert grads == [(paddle.float32, (SIZE - 1) / 2), (paddle.bfloat16, (SIZE - 1) / 2)]


def check_fleet():
    for shards in (1, 2):
        strategy = fleet.DistributedStrategy()
        strategy.sync_batch_norm = True
        strategy.hybrid_configs = {"dp_degree": SIZE // shards, "sharding_degree": shards}
        fleet.init(is_collective=True, strategy=strategy)
        layout = fleet.get_hybrid_communicate_group()
        assert layout.get_data_parallel_rank() == RANK // shards
        assert layout.get_sharding_parallel_rank() == RANK % shards
        assert layout.get_model_parallel_group().nranks == 1
        model = fleet.distributed_model(new_net(RANK))
        train(stepper(model, fleet.distributed_optimizer(adam(model))))
        assert_same(model, WITH_NORM)
    with raises(NotImplementedError, "would split a model"):
        ColumnParallelLinear(2, 2, mp_group=dist.get_group())
    paddle.enable_static()
    with raises(NotImplementedError, "static graph"):
        fleet.distributed_optimizer(paddle.optimizer.SGD())
    paddle.disable_static()


def check_model_fit():
    images, labels = IMAGES.reshape(24, 2, 5, 5), LABELS.reshape(24, 1)

    def dataset(count):
        return paddle.io.TensorDataset([paddle.to_tensor(x[:count]) for x in (images, labels)])

    net = synced_net()
    model = paddle.Model(net)
    model.prepare(adam(net), nn.CrossEntropyLoss(), paddle.metric.Accuracy())
    folder = f"fit{RANK}"
    model.fit(dataset(24), dataset(7), 8 // SIZE, shuffle=False, save_dir=folder, verbose=0)
    assert_same(net, WITH_NORM)
    assert os.path.exists(folder) == (RANK == 0)
    # Ranks do not divide 7, and none of the 7 may count twice.
    logits = net(paddle.to_tensor(images[:7])).numpy()
    (predicted,) = model.predict(dataset(7), 2, stack_outputs=True, verbose=0)
    np.testing.assert_allclose(predicted, logits, atol=1e-5)
    accuracy = model.evaluate(dataset(7), 2, verbose=0)["acc"]
    assert accuracy == (logits.argmax(1) == labels[:7, 0]).mean()

    net = synced_net()
    wrapped = paddle.Model(paddle.DataParallel(net))
    wrapped.prepare(adam(net), nn.CrossEntropyLoss())
    wrapped.fit(dataset(24), batch_size=8 // SIZE, shuffle=False, verbose=0)
    assert_same(net, WITH_NORM)
