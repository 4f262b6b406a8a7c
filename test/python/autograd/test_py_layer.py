import gc
import weakref

import pytest

import paddle
from paddle.autograd import PyLayer


def layer(forward, backward):
    members = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    return type("Custom", (PyLayer,), members)


@pytest.fixture
def x():
    return paddle.to_tensor([1.0, 2.0], stop_gradient=False)


class Power(PyLayer):
    @staticmethod
    def forward(ctx, x, exponent):
        assert not paddle.is_grad_enabled()
        ctx.save_for_backward(x, None)
        ctx.exponent = exponent
        return x**exponent

    @staticmethod
    def backward(ctx, grad):
        x, nothing = ctx.saved_tensor()
        assert nothing is None
        return grad * ctx.exponent * x ** (ctx.exponent - 1)


class Exp(PyLayer):
    @staticmethod
    def forward(ctx, x):
        y = x.exp()
        ctx.save_for_backward(y)
        return y

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.saved_tensor()[0]


def test_first_and_second_derivative(x):
    (slope,) = paddle.grad(Power.apply(x, exponent=3), x, create_graph=True)
    slope.backward()
    assert (slope.tolist(), x.grad.tolist()) == ([3, 12], [6, 12])


def test_second_derivative_through_a_saved_output(x):
    (slope,) = paddle.grad(Exp.apply(x), x, create_graph=True)
    slope.backward()
    assert x.grad.tolist() == x.exp().tolist()


def test_nothing_is_recorded_without_a_reason(x):
    assert Power.apply(x.detach(), 2).stop_gradient
    with paddle.no_grad():
        assert Power.apply(x, 2).stop_gradient


def test_overwriting_a_saved_tensor_raises(x):
    y = x * 1
    z = Power.apply(y, 2)
    y.zero_()
    with pytest.raises(RuntimeError, match="inplace"):
        z.backward()


def test_a_returned_input_keeps_its_own_history(x):
    y = layer(lambda ctx, x: x, lambda ctx, grad: -3 * grad).apply(x)
    (y + x).backward()
    assert x.is_leaf
    assert x.grad.tolist() == [-2, -2]


@pytest.mark.parametrize(("materialize", "unused"), [(True, [0, 0]), (False, None)])
def test_several_outputs(x, materialize, unused):
    def forward(ctx, x):
        ctx.set_materialize_grads(materialize)
        constant = x * 4
        ctx.mark_non_differentiable(constant)
        return x * 2, "text", x * 3, constant

    def backward(ctx, first, *others):
        assert [g if g is None else g.tolist() for g in others] == [unused, unused]
        return first * 2

    first, text, second, constant = layer(forward, backward).apply(x)
    assert (text, second.stop_gradient, constant.stop_gradient) == ("text", False, True)
    first.backward()
    assert x.grad.tolist() == [2, 2]


def test_lists_and_keywords(x):
    y = paddle.ones([2], requires_grad=True)
    total = layer(lambda ctx, xs, last: sum(xs) + last, lambda ctx, g: ([g, 2 * g], 4 * g))
    total.apply([x, y], last=x).backward()
    assert (x.grad.tolist(), y.grad.tolist()) == ([5, 5], [2, 2])


def test_backward_may_run_backward(x):
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    @paddle.enable_grad()
    def recompute(ctx, grad):
        (saved,) = ctx.saved_tensor()
        copy = saved.detach().requires_grad_(saved.requires_grad)
        (copy * copy).backward(grad)
        return copy.grad

    layer(forward, recompute).apply(x).backward()
    assert x.grad.tolist() == [2, 4]


@pytest.mark.parametrize(
    ("backward", "text"),
    [
        (lambda ctx, g: g, "1 gradients for 2"),
        (lambda ctx, g: (g, g, g), "3 gradients for 2"),
        (lambda ctx, g: (g, paddle.ones([5])), r"\[5\]"),
    ],
)
def test_wrong_gradients_raise(x, backward, text):
    with pytest.raises(ValueError, match=text):
        layer(lambda ctx, x, y: x + y, backward).apply(x, x).backward()


def test_the_context_dies_with_the_graph(x):
    contexts = []

    def forward(ctx, x):
        contexts.append(weakref.ref(ctx))
        ctx.output = x * 2
        ctx.save_for_backward(ctx.output)
        return ctx.output

    y = layer(forward, lambda ctx, grad: grad).apply(x)
    assert contexts[0]() is not None
    del y
    gc.collect()
    assert contexts[0]() is None


def test_an_input_overwritten_by_forward_takes_the_history_of_the_result(x):
    double_ = layer(lambda ctx, x: x.scale_(2.0), lambda ctx, grad: grad * 2)
    hidden = x * 1
    (double_.apply(hidden) + hidden).sum().backward()
    assert x.grad.tolist() == [4, 4]


def test_a_view_overwritten_by_forward_changes_the_history_of_its_base(x):
    double_ = layer(lambda ctx, x: x.scale_(2.0), lambda ctx, grad: grad * 2)
    hidden = x * 1
    double_.apply(hidden[:1])
    hidden.sum().backward()
    assert x.grad.tolist() == [2, 1]
