"""The forms that `to_static` takes, and the members of what it returns."""

import copy
import cProfile
import inspect
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import paddle
from paddle import _C, nn
from paddle.jit import to_static
from paddle.static import InputSpec

pytestmark = pytest.mark.filterwarnings("error")


@to_static(full_graph=True)
def double(x, factor=2):
    """Doubles."""
    return x * factor


class Scaled(nn.Layer):
    def __init__(self, factor):
        super().__init__()
        self.factor = factor

    @to_static(input_spec=[InputSpec([None], name="x")], full_graph=True)
    def forward(self, x):
        return x * self.factor

    @to_static
    @staticmethod
    def negate(x):
        return -x

    @classmethod
    @to_static
    def name_length(cls, x):
        return x * len(cls.__name__)


class Shifted(Scaled):
    @to_static(full_graph=True)
    def forward(self, x):
        return super().forward(x) + double(x)


def one():
    return paddle.ones([1])


def test_a_function_keeps_its_description():
    assert (double.__name__, double.__doc__) == ("double", "Doubles.")
    assert str(inspect.signature(double)) == "(x, factor=2)"
    assert pickle.loads(pickle.dumps(double)) is double


def test_methods():
    a, b = Scaled(2), Shifted(3)
    assert [a(one()).item(), b(one()).item()] * 2 == [net(one()).item() for net in (a, b, a, b)]
    assert (a(one()).item(), b(one()).item()) == (2, 5)
    assert a.forward is a.forward and a.forward.class_instance is a
    assert a.forward.get_traced_count() == b.forward.get_traced_count() == 1
    assert Scaled.forward(b, one()).item() == 3
    assert a.negate(one()).item() == -1
    assert (a.name_length(one()).item(), Shifted.name_length(one()).item()) == (6, 7)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
@pytest.mark.parametrize("kind", ["in place", "in the class", "both"])
def test_copies_use_their_own_state(clone, kind):
    net = nn.Sequential(Scaled(2)) if kind == "in place" else Scaled(2)
    if kind != "in the class":
        assert to_static(net, full_graph=True) is net
    assert net(one()).item() == 2
    twin = clone(net)
    twin.sublayers(include_self=True)[-1].factor = 5
    assert (twin(one()).item(), net(one()).item()) == (5, 2)
    assert twin.forward.get_traced_count() == 1


def test_a_shallow_copy_uses_its_own_state():
    net = Scaled(2)
    net(one())
    twin = copy.copy(net)
    twin.factor = 5
    assert (twin(one()).item(), net(one()).item()) == (5, 2)


def test_rollback():
    net = to_static(nn.Sequential(Scaled(2)))
    assert net.forward.rollback() == net.forward
    assert inspect.ismethod(net.forward) and inspect.ismethod(net[0].forward)
    assert "forward" not in vars(net) and net(one()).item() == 2
    assert inspect.isfunction(double.rollback())


def test_concrete_program():
    net = Scaled(2)
    assert net.forward.inputs == [InputSpec([None], name="x")]
    f = to_static(lambda x: paddle.matmul(x, x.T))
    with pytest.raises(ValueError, match="input_spec"):
        _ = f.concrete_program
    f(paddle.ones([2, 3]))
    assert (f.inputs, f.outputs) == ([InputSpec([2, 3])], [InputSpec([2, 2])])
    assert "matmul" in str(f.main_program)


def test_arrays_become_tensors_only_for_a_full_graph():
    assert isinstance(double(np.ones(2)), paddle.Tensor)
    assert isinstance(to_static(lambda x: x * 2)(np.ones(2)), np.ndarray)


def test_enable_to_static():
    f = to_static(lambda x: _C.is_captured(x))
    paddle.jit.enable_to_static(False)
    try:
        assert f(one()) is False
    finally:
        paddle.jit.enable_to_static(True)
    assert f(one()) is True


def sign(x):
    return 1 if x > 0 else -1


def test_not_to_static_and_ignore_module(monkeypatch):
    assert to_static(lambda x: x * sign(x), full_graph=True)(-one()).item() == 1
    with monkeypatch.context() as patch:
        patch.setattr(sign, "_not_to_static", False, raising=False)
        assert paddle.jit.not_to_static()(sign) is sign
        with pytest.raises(_C.CaptureError):
            to_static(lambda x: x * sign(x), full_graph=True)(one())
    monkeypatch.setattr("paddle.jit._rewrite.ignored_modules", set())
    paddle.jit.ignore_module([sys.modules[__name__]])
    with pytest.raises(_C.CaptureError):
        to_static(sign, full_graph=True)(one())


def test_threads_share_a_function():
    net = to_static(nn.Linear(4, 4), full_graph=True)
    inputs = [paddle.randn([1 + i % 5, 4]) for i in range(200)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(net, inputs))
    for x, y in zip(inputs, results, strict=True):
        np.testing.assert_allclose(y.numpy(), (x @ net.weight).numpy(), atol=1e-5)


def test_a_profiler_goes_on_afterwards():
    def hook(*event):
        pass

    sys.setprofile(hook)
    try:
        to_static(lambda x: x + 1)(one())
        assert sys.getprofile() is hook
    finally:
        sys.setprofile(None)
    with cProfile.Profile() as profile:
        to_static(lambda x: x + 1)(one())
        sign(2)
    assert any(entry.code is sign.__code__ for entry in profile.getstats())


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"function": 3}, TypeError),
        ({"input_spec": InputSpec([1])}, TypeError),
        ({"backend": "other"}, ValueError),
        ({"build_strategy": 3}, TypeError),
    ],
)
def test_bad_options(options, error):
    with pytest.raises(error, match=next(iter(options))):
        to_static(**{"function": sign, **options})


def test_input_spec():
    spec = InputSpec([None, 2], np.int64, "x")
    assert repr(spec) == "InputSpec(shape=(-1, 2), dtype=paddle.int64, name=x, stop_gradient=False)"
    assert spec.unbatch().batch([4]) == InputSpec.from_numpy(np.ones([4, 2], "int64"), "x")
    assert InputSpec.from_tensor(one(), "y") in {InputSpec([1], name="y")}
    for build, error in [
        (lambda: InputSpec(3), TypeError),
        (lambda: InputSpec([1.5]), ValueError),
        (lambda: InputSpec([]).unbatch(), ValueError),
        (lambda: spec.batch(None), TypeError),
        (lambda: InputSpec.from_tensor(3), ValueError),
    ]:
        with pytest.raises(error):
            build()
