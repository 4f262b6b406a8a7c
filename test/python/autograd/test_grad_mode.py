import pytest

import paddle


def test_blocks_nest_and_restore_after_an_error():
    x, off = paddle.ones([1], requires_grad=True), paddle.no_grad()
    with pytest.raises(KeyError), off, off:
        assert (x * 2).stop_gradient
        with paddle.enable_grad():
            assert not (x * 2).stop_gradient
        assert not paddle.is_grad_enabled()
        raise KeyError
    assert paddle.is_grad_enabled()


def test_set_grad_enabled_is_a_call_and_a_block():
    paddle.set_grad_enabled(False)
    with paddle.set_grad_enabled(True):
        assert paddle.is_grad_enabled()
    assert not paddle.is_grad_enabled()
    paddle.set_grad_enabled(True)


@pytest.mark.parametrize(
    "decorate",
    [paddle.no_grad(), lambda f: paddle.set_grad_enabled(False)(f), paddle.base.dygraph.no_grad],
)
def test_decorators(decorate):
    @decorate
    def mode(function):
        return function()

    assert paddle.is_grad_enabled()
    assert (mode(function=paddle.is_grad_enabled), mode.__name__) == (False, "mode")
    assert paddle.is_grad_enabled()


def test_a_generator_has_the_mode_only_while_it_runs():
    seen = []

    @paddle.no_grad()
    def generate():
        try:
            seen.append((yield paddle.is_grad_enabled()))
            yield
        finally:
            seen.append(paddle.is_grad_enabled())

    generator = generate()
    assert (next(generator), paddle.is_grad_enabled()) == (False, True)
    generator.send("sent")
    generator.close()
    assert seen == ["sent", False]
