"""Corners in which a captured program must still do what eager code does."""

import dataclasses
import gc
import multiprocessing
import threading
import time

import pytest

import paddle
from paddle.jit import _trace, to_static
from paddle.static import InputSpec
from twins import compare, scenario

VECTORS = [InputSpec([None]), InputSpec([None])]


def variable(*values):
    return paddle.to_tensor(values, stop_gradient=False)


@scenario()
def test_a_branch_that_does_not_run_sends_no_gradient_upstream(compile):
    def normalized(x):
        length = (x * x).sum().sqrt()
        if length > 0:
            x = x / length
        return x * 2

    x = variable(0.0, 0.0)
    compile(normalized)(x).sum().backward()
    yield x.grad


@scenario()
def test_a_weight_of_a_branch_that_does_not_run_has_no_gradient(compile):
    def gated(x, weight):
        return x * weight if x.sum() > 0 else x * 2

    x, weight = variable(-1.0), variable(3.0)
    compile(gated)(x, weight).backward()
    yield x.grad, weight.grad


def average_gap(a, b):
    gaps = a - b
    return gaps.sum() / gaps.shape[0]


@pytest.mark.parametrize(
    "function", [average_gap, lambda a, b: (a * b).sum(), lambda a, b: paddle.ones_like(a + b) * a]
)
def test_either_unknown_size_may_be_the_one_that_stretches(function):
    def stretch(compile):
        a, b = variable(2.0), variable(1.0, 2.0, 6.0)
        result = compile(function)(a, b)
        result.sum().backward()
        yield result, a.grad, b.grad

    compare(stretch, input_spec=VECTORS)


def test_a_saved_program_refuses_to_stretch_its_first_operand(tmp_path):
    path = str(tmp_path / "sum")
    paddle.jit.save(paddle.jit.to_static(lambda a, b: a + b, input_spec=VECTORS), path)
    assert paddle.jit.load(path)(paddle.ones([3]), paddle.ones([1])).tolist() == [2, 2, 2]
    with pytest.raises(RuntimeError, match="captured for other sizes"):
        paddle.jit.load(path)(paddle.ones([1]), paddle.ones([3]))


def test_a_partial_gradient_of_a_result_is_refused():
    def features_and_score(x):
        features = x * 2
        return features, features * features

    features, score = paddle.jit.to_static(features_and_score)(variable(1.0))
    assert paddle.grad(features * 3, features, retain_graph=True)[0].tolist() == [3]
    with pytest.raises(NotImplementedError, match="computed from another"):
        paddle.grad(score, features, retain_graph=True)
    features.retain_grads()
    with pytest.raises(NotImplementedError, match="computed from another"):
        (score + features).backward()


@scenario()
def test_independent_results_go_backward_one_at_a_time(compile):
    a, b = variable(1.0), variable(2.0)
    for result in compile(lambda a, b: (a * a, b * b))(a, b):
        result.backward()
    yield a.grad, b.grad


@scenario()
def test_a_shape_that_is_a_tensor_keeps_the_meaning_of_minus_one_and_zero(compile):
    x = paddle.arange(6.0).reshape([2, 3])
    reshape = compile(lambda x, shape: x.reshape(shape))
    yield reshape(x, paddle.to_tensor([-1, 2])), reshape(x, paddle.to_tensor([0, 3]))
    yield compile(lambda x, shape: x.expand(shape))(x, paddle.to_tensor([2, -1, 3]))


@scenario()
def test_a_clone_keeps_what_the_gradient_reads_from_later_writes(compile):
    weight, state = variable(1.0, 2.0), paddle.to_tensor([3.0, 4.0])
    y = compile(lambda weight, state: weight * state.clone())(weight, state)
    state.zero_()
    y.sum().backward()
    yield weight.grad


@pytest.mark.filterwarnings("ignore")
@scenario(full_graph=False)
def test_a_py_layer_in_a_branch_falls_back_if_its_backward_cannot_be_captured(compile):
    class Doubling(paddle.autograd.PyLayer):
        @staticmethod
        def forward(ctx, x):
            return x * 2

        @staticmethod
        def backward(ctx, grad):
            return paddle.to_tensor(grad.numpy() * 3)

    x = variable(1.0)
    compile(lambda x: Doubling.apply(x) if x.sum() > 0 else x)(x).backward()
    yield x.grad


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("make", "reshape"),
    [
        (lambda: paddle.ones([4, 2, 3])[::2], lambda x: x.flatten(1)),
        (lambda: paddle.ones([3, 1]), lambda x: x.T.flatten()),
        (lambda: paddle.ones([2, 4]), lambda x: x[:, :4].flatten()),
        (lambda: paddle.ones([2, 1001]), lambda x: x[:, :1000].flatten()),
    ],
)
def test_a_reshape_of_unknown_sizes_is_a_view_just_when_it_is_in_eager(make, reshape):
    def write(compile):
        x = make()
        compile(lambda x: reshape(x).scale_(3.0).sum())(x)
        yield x

    compare(write, full_graph=False, input_spec=[InputSpec([None] * make().ndim)])


@scenario(input_spec=[InputSpec([None, 2])])
def test_squeeze_keeps_an_unknown_size_that_is_not_one(compile):
    yield compile(lambda x: paddle.ones_like(x.squeeze(0)))(paddle.ones([3, 2]))
    yield compile(lambda x: x.squeeze(0))(paddle.ones([3, 2]))


@scenario()
def test_a_frozen_batch_norm_keeps_the_statistics_that_its_gradient_reads(compile):
    norm, x = paddle.nn.BatchNorm1D(2), paddle.randn([4, 2]).requires_grad_()
    norm.eval()
    y = compile(lambda x: norm(x))(x)
    norm.train()
    norm(x.detach())
    y.sum().backward()
    yield x.grad, norm.weight.grad


def test_an_error_at_run_time_names_the_line():
    def lookup(index):
        return paddle.gather(paddle.ones([3]), index)

    line = lookup.__code__.co_firstlineno + 1
    with pytest.raises(IndexError, match=rf"test_corners.py:{line}\)"):
        paddle.jit.to_static(lookup, full_graph=True)(paddle.to_tensor([7]))


@scenario()
def test_any_subset_of_the_results_has_its_gradient(compile):
    x = variable(1.0, 2.0)
    powers = compile(lambda x: [x.sin() ** n for n in range(1, 8)])
    for subset in range(1, 2**7):
        chosen = [y for i, y in enumerate(powers(x)) if subset >> i & 1]
        yield paddle.grad(chosen, x)


@scenario()
def test_a_result_needs_only_what_its_own_gradient_reads(compile):
    weight, other = variable(1.0), paddle.to_tensor([3.0])
    first, _ = compile(lambda weight, other: (weight * 2, weight * other))(weight, other)
    other.zero_()
    first.backward()
    yield weight.grad


def test_the_garbage_collector_is_no_part_of_a_capture():
    def make_garbage(x):
        return x + len([[] for _ in range(10_000)])

    gc.callbacks.append(lambda phase, info: time.perf_counter())
    try:
        result = paddle.jit.to_static(make_garbage, full_graph=True)(paddle.zeros([]))
    finally:
        gc.callbacks.pop()
    assert result.item() == 10_000
    assert gc.isenabled()


@scenario()
def test_a_scheduler_steps_once_for_each_call_beside_another_thread(compile):
    scheduler, done = paddle.optimizer.lr.ExponentialDecay(0.1, 0.5), threading.Event()

    def step(x):
        scheduler.step()
        return x + 1

    threading.Thread(target=done.wait, daemon=True).start()
    compile(step)(paddle.ones([1]))
    done.set()
    yield scheduler.last_epoch


class Table(dict):
    pass


WITH_ATTRIBUTES = {
    "dict": Table,
    "function": lambda: lambda: None,
    "tensor": lambda: paddle.ones([1]),
    "generated dataclass": dataclasses.make_dataclass("Generated", []),
}


@pytest.mark.parametrize("name", WITH_ATTRIBUTES)
def test_an_attribute_of_a_new_object_under_a_condition(name):
    def f(x):
        holder = WITH_ATTRIBUTES[name]()
        holder.factor = 1
        if x > 0:
            holder.factor = 2
        return x * holder.factor

    f = to_static(f, full_graph=True)
    assert [f(paddle.to_tensor(x)).item() for x in (3.0, -3.0)] == [6, -3]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_that_is_forked_during_a_capture_can_capture():
    is_held = threading.Event()

    def capture():
        with _trace.lock:
            is_held.set()
            time.sleep(0.1)

    def child():
        assert to_static(lambda x: x * 2, full_graph=True)(paddle.ones([1])).item() == 2

    threading.Thread(target=capture).start()
    is_held.wait()
    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0
