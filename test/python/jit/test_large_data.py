"""A data set in reach of a function costs its calls nothing, and is never stale."""

import tracemalloc
import types

import numpy as np
import pytest

import paddle
from paddle import nn
from paddle.jit import to_static

pytestmark = pytest.mark.filterwarnings("error")

DATA = None
KINDS = {
    "array": lambda: np.ones(1 << 19),
    "list": lambda: [1.0] * 100_000,
    "dict": lambda: dict.fromkeys(range(100_000), 1.0),
    "list of arrays": lambda: [1.0, *np.ones((8, 1 << 16))],
}


@pytest.fixture(params=KINDS)
def data(request, monkeypatch):
    monkeypatch.setitem(globals(), "DATA", KINDS[request.param]())
    return DATA


def call_without_a_copy(f):
    tracemalloc.start()
    try:
        result = f(paddle.ones([1])).item()
        assert tracemalloc.get_traced_memory()[1] < 100_000
    finally:
        tracemalloc.stop()
    return result


def test_only_the_length_is_guarded(data, monkeypatch):
    f = to_static(lambda x: x * len(DATA), full_graph=True)
    f(paddle.ones([1]))
    data[0] = 5.0
    assert (call_without_a_copy(f), f.get_traced_count()) == (len(data), 1)
    monkeypatch.setitem(globals(), "DATA", [1.0, 2.0])
    assert f(paddle.ones([1])).item() == 2


def test_only_the_shape_is_guarded():
    holder = types.SimpleNamespace(rows=np.ones((1024, 512)))
    f = to_static(lambda x: x * holder.rows.shape[1], full_graph=True)
    assert f(paddle.ones([1])).item() == call_without_a_copy(f) == 512
    holder.rows.resize((512, 1024), refcheck=False)
    assert f(paddle.ones([1])).item() == 1024


def test_an_attribute_whose_name_paddle_uses_too(data):
    class Trainer:
        def __init__(self):
            self.x = self.input = self.label = self.data = data

        def loss(self, x):
            return nn.functional.mse_loss(x, x * 3)

    f = to_static(Trainer().loss, full_graph=True)
    assert f(paddle.ones([1])).item() == call_without_a_copy(f) == 4


def first(items):
    return items[0]


READERS = {
    "global": lambda x: x * float(DATA[0]),
    "measured too": lambda x: x * float(DATA[0]) * min(len(DATA), 1),
    "passed on": lambda x: x * float(first(DATA)),
}


@pytest.mark.parametrize("name", READERS)
def test_reading_it_runs_eagerly(data, name):
    f = to_static(READERS[name])
    with pytest.warns(UserWarning, match="runs eagerly, because DATA is too large") as caught:
        assert f(paddle.ones([1])).item() == 1
    assert [warning.lineno for warning in caught] == [READERS[name].__code__.co_firstlineno]
    data[0] = 5.0
    assert (call_without_a_copy(f), f.get_traced_count()) == (5, 1)


def test_a_full_graph_compares_it(data):
    f = to_static(READERS["passed on"], full_graph=True)
    with pytest.warns(UserWarning, match="is slow, because DATA is too large"):
        assert f(paddle.ones([1])).item() == 1
    data[0] = 5.0
    assert f(paddle.ones([1])).item() == 5


@pytest.mark.parametrize("function", [paddle.to_tensor, lambda *x: paddle.to_tensor(*x)])
def test_as_an_argument(function):
    f, array = to_static(function), np.ones(1 << 18)
    with pytest.warns(UserWarning, match="too large"):
        for array[0] in (1, 2):
            assert f(array)[0].item() == array[0]


def test_a_long_log_is_appended_to():
    log = [0.0] * 100_000
    f = to_static(lambda x: log.append(x + 1), full_graph=True)
    for value in range(3):
        f(paddle.full([1], value))
    assert ([x.item() for x in log[100_000:]], f.get_traced_count()) == ([1, 2, 3], 1)


def test_a_function_of_the_same_name(data):
    holder = types.SimpleNamespace(table=data)

    def table(x):
        return x * float(holder.table[0])

    with pytest.warns(UserWarning, match="table is too large"):
        to_static(table)(paddle.ones([1]))
