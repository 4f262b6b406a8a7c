"""Which results share memory, and the gradients of writes."""

import pytest

import paddle

VIEWS = {
    "T": lambda x: x.T,
    "data": lambda x: x.data,
    "detach": lambda x: x.detach(),
    "diagonal": lambda x: x.diagonal(),
    "diagonal of a transpose": lambda x: x.T.diagonal(),
    "flatten": lambda x: x.flatten(),
    "index": lambda x: x[1, ::-1],
    "iterate": lambda x: next(iter(x)),
    "moveaxis": lambda x: x.moveaxis(0, 1),
    "narrow": lambda x: x.narrow(0, 0, 1),
    "reshape": lambda x: x.reshape([6]),
    "slice": lambda x: x.slice([0], [0], [1]),
    "unbind": lambda x: x.unbind()[0],
    "unsqueeze": lambda x: x.unsqueeze(0),
}
COPIES = {
    "add_n": paddle.add_n,
    "assign": paddle.assign,
    "cast": lambda x: x.cast(x.dtype),
    "chunk": lambda x: x.chunk(2)[0],
    "clip": lambda x: x.clip(),
    "concat": lambda x: paddle.concat([x]),
    "conj": lambda x: x.conj(),
    "crop": lambda x: paddle.crop(x, [1, 1]),
    "cumprod": lambda x: x[:1].cumprod(0),
    "expand": lambda x: x.expand([2, 2, 3]),
    "flip": lambda x: x.flip(0),
    "index": lambda x: x[[0]],
    "roll": lambda x: x.roll(0),
    "split": lambda x: x.split(2)[0],
    "sum": lambda x: x[:1].sum(0),
    "tile": lambda x: x.tile([1]),
    "to": lambda x: x.to(x.dtype),
    "unstack": lambda x: x.unstack()[0],
}


@pytest.mark.parametrize(
    ("make", "shares"),
    [pytest.param(make, True, id=f"view-{name}") for name, make in VIEWS.items()]
    + [pytest.param(make, False, id=f"copy-{name}") for name, make in COPIES.items()],
)
def test_writes_reach_the_source_of_views_only(make, shares):
    x = paddle.ones([2, 3])
    make(x)[...] = 7
    assert bool((x == 7).any()) == shares


def leaf(*values):
    return paddle.to_tensor(values, "float64", stop_gradient=False)


def test_write_through_a_view_changes_the_history_of_its_base():
    x, w = leaf(1, 2, 3), leaf(10)
    y = x.clone()
    y[1:].multiply_(w)
    y.sum().backward()
    assert (x.grad.tolist(), w.grad.tolist()) == ([1, 10, 10], [5])


def test_write_to_a_base_changes_the_history_of_its_views():
    x = leaf(1, 2, 3)
    y = x.clone()
    tail = y[1:]
    y.scale_(3)
    tail.sum().backward()
    assert (tail.tolist(), x.grad.tolist()) == ([6, 9], [0, 3, 3])


def test_a_constant_gains_history_from_a_write():
    x, y = leaf(2), paddle.zeros([2, 2], "float64")
    y.reshape([4])[1:3] = x * x
    y.sum().backward()
    assert x.grad.tolist() == [8]


@pytest.mark.parametrize("name", ["exp", "square", "sin", "tanh", "logit", "cumprod"])
def test_inplace_gradient_is_that_of_the_plain_op(name):
    x = leaf(0.2, 0.7)
    (expected,) = paddle.grad(getattr(x, name)(), x)
    (found,) = paddle.grad(getattr(x.clone(), name + "_")(), x)
    assert found.tolist() == pytest.approx(expected.tolist())


def test_inplace_reshape_keeps_history_and_memory():
    x = leaf(1, 2)
    y = x * 3
    address = y.data_ptr()
    assert y.reshape_([2, 1]).unsqueeze_(0) is y
    assert (y.shape, y.data_ptr()) == ([1, 2, 1], address)
    y.backward()
    assert x.grad.tolist() == [3, 3]


@pytest.mark.parametrize("alias", [lambda y: y, lambda y: y[:1], lambda y: y.detach()])
def test_overwriting_a_saved_value_raises(alias):
    y = leaf(1, 2) * 2
    z = y * y
    alias(y).zero_()
    with pytest.raises(RuntimeError, match="inplace"):
        z.backward()


@pytest.mark.parametrize(
    "write",
    [
        lambda x: x.add_(x),
        lambda x: x.fill_(0),
        lambda x: x.clip_(0, 1),
        lambda x: x.reshape_([2, 1]),
        lambda x: x[:1].zero_(),
        lambda x: x.__setitem__(0, 5),
    ],
)
def test_a_leaf_is_written_only_without_gradients(write):
    x = leaf(1, 2)
    with pytest.raises(ValueError, match=r"(?i)leaf"):
        write(x)
    assert x.tolist() == [1, 2]
    with paddle.no_grad():
        write(x)
    assert x.tolist() != [1, 2]
    assert x.is_leaf
    assert not x.stop_gradient


@pytest.mark.parametrize("write", [paddle.Tensor.add_, lambda x, y: x.lerp_(y, 0.5)])
def test_inplace_op_cannot_grow_its_target(write):
    with pytest.raises(ValueError, match=r"\[2, 3\]"):
        write(paddle.ones([3]), paddle.ones([2, 3]))


def test_out_writes_into_a_view():
    x = paddle.zeros([2, 2])
    paddle.add(paddle.ones([2]), paddle.ones([2]), out=x[1])
    assert x.tolist() == [[0, 0], [2, 2]]
