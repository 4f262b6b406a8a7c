import gc
import weakref

import pytest

import paddle


@pytest.fixture
def x():
    return paddle.to_tensor([1.0, 2.0], stop_gradient=False)


def test_gradients_accumulate_until_cleared(x):
    (x * x).backward()
    (x * 3).backward(paddle.to_tensor([1.0, 10.0]))
    assert x.grad.tolist() == x.gradient().tolist() == [5, 34]
    x.clear_grad()
    assert x.grad.tolist() == [0, 0]
    x.clear_gradient(False)
    assert x.grad is None


def test_leaves_do_not_share_gradient_memory(x):
    y, seed = paddle.ones([2], requires_grad=True), paddle.ones([2])
    (x + y).backward(seed)
    (x * 2).backward()
    assert (x.grad.tolist(), y.grad.tolist(), seed.tolist()) == ([3, 3], [1, 1], [1, 1])


def test_only_leaves_and_retained_tensors_get_gradients(x):
    hidden, retained = x * 2, x * 3
    retained.retain_grads()
    paddle.autograd.backward([hidden * retained, x], [None, paddle.zeros([2])])
    assert (hidden.grad, retained.grad.tolist(), x.grad.tolist()) == (None, [2, 4], [12, 24])


def test_stop_gradient_cuts_the_graph(x):
    y = x * 2
    y.stop_gradient = True
    (y * x).backward()
    assert x.grad.tolist() == [2, 4]


def test_a_graph_runs_again_only_if_retained(x):
    y = x * x
    y.backward(retain_graph=True)
    y.backward()
    assert x.grad.tolist() == [4, 8]
    with pytest.raises(SystemError, match="retain_graph"):
        y.backward()


def test_grad_reaches_inner_tensors_and_leaves_grad_alone(x):
    y = x * 2
    assert [g.tolist() for g in paddle.grad(y * y, [x, y])] == [[8, 16], [4, 8]]
    assert x.grad is None


def test_higher_derivatives(x):
    y = x**4
    for _ in range(3):
        (y,) = paddle.grad(y, x, create_graph=True)
    y.backward()
    assert (y.tolist(), x.grad.tolist()) == ([24, 48], [24, 24])


def test_no_grad_vars_block_a_path(x):
    y = x * 2
    assert paddle.grad(y + x, x, no_grad_vars={y})[0].tolist() == [1, 1]


def test_unused_inputs(x):
    other = paddle.ones([1], requires_grad=True)
    assert paddle.grad(x * 2, [x, other], allow_unused=True)[1] is None
    with pytest.raises(ValueError, match=r"positions \[1\]"):
        paddle.grad(x * 2, [x, other])


@pytest.mark.parametrize(
    ("run", "text"),
    [
        (lambda x: x.backward(paddle.ones([3])), r"\[2\].*\[3\]"),
        (lambda x: paddle.grad(x, x, [x, x]), "2 gradients for 1"),
        (lambda x: paddle.grad(1, x), "int"),
        (lambda x: paddle.grad(x, []), "inputs"),
    ],
)
def test_bad_arguments(x, run, text):
    with pytest.raises(AssertionError, match=text):
        run(x)


def test_hooks_run_in_order_on_the_total_gradient(x):
    seen = []
    y = x * 1
    y.register_hook(lambda grad: grad + 1)
    y.register_hook(lambda grad: seen.append(grad.tolist()))
    x.register_hook(lambda grad: grad * 10)
    (y * 2 + y * 3).backward()
    assert (seen, x.grad.tolist()) == ([[6, 6]], [60, 60])


def test_a_hook_outlives_its_tensor_until_removed(x):
    y = x * 1
    handle = y.register_hook(lambda grad: grad * 2)
    y.register_hook(lambda grad: grad * 3)
    z = y + 0
    del y
    assert (handle.remove(), handle.remove()) == (True, False)
    z.backward()
    assert x.grad.tolist() == [3, 3]


def test_a_hook_may_remove_itself(x):
    handle = x.register_hook(lambda grad: grad * 2 * handle.remove())
    for _ in range(2):
        (x + 0).backward()
    assert x.grad.tolist() == [3, 3]


def test_an_error_in_a_hook_arrives_unchanged(x):
    x.register_hook(lambda grad: {}["missing"])
    with pytest.raises(KeyError, match="missing"):
        (x * 2).backward()
    assert paddle.is_grad_enabled()


def test_bad_hooks(x):
    with pytest.raises(RuntimeError, match="stop_gradient"):
        x.detach().register_hook(print)
    x.register_hook(lambda grad: paddle.ones([3]))
    with pytest.raises(ValueError, match=r"\[3\]"):
        (x * 2).backward()


@pytest.mark.parametrize("is_leaf", [True, False])
def test_a_cycle_through_a_hook_is_collected(is_leaf):
    def make_cycle():
        y = paddle.ones([2], requires_grad=True)
        y = y if is_leaf else y.exp()
        y.register_hook(lambda grad: grad * y)
        return weakref.ref(y)

    reference = make_cycle()
    gc.collect()
    assert reference() is None


def test_collection_spares_the_hooks_of_a_live_graph(x):
    def build():
        y = x * 2
        y.register_hook(lambda grad: grad * y)
        return y + 0

    z = build()
    gc.collect()
    z.backward()
    assert x.grad.tolist() == [4, 8]


def test_a_graph_frees_its_memory_without_the_collector(x):
    def allocated():
        return paddle._C.memory_stats()["allocated"]

    gc.collect()
    before = allocated()
    y = (x * paddle.ones([1 << 16, 1])).exp().tanh()
    assert allocated() > before
    del y
    assert allocated() == before


@pytest.mark.parametrize("runs", [True, False])
def test_a_graph_a_million_nodes_deep(runs):
    x = y = paddle.ones([], requires_grad=True)
    for _ in range(1_000_000):
        y = y * x
    if runs:
        y.backward(retain_graph=True)
        assert x.grad.item() == 1_000_001
    reference = weakref.ref(y)
    del y
    assert reference() is None
