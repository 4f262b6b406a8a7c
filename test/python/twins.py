"""Runs the same scenario eagerly and under `to_static`, and compares all that it reports."""

import dataclasses

import numpy as np

import paddle


def plain(value):
    if isinstance(value, paddle.Tensor):
        return {"dtype": value.dtype, "stop_gradient": value.stop_gradient, "data": value.numpy()}
    if isinstance(value, list | tuple):
        return [type(value).__name__, *map(plain, value)]
    if isinstance(value, dict):
        return ["dict", *map(plain, value.items())]
    if dataclasses.is_dataclass(value):
        return [type(value).__name__, plain(vars(value))]
    return value.copy() if isinstance(value, np.ndarray) else value


def assert_same(got, expected, where="report"):
    assert type(got) is type(expected), where
    if isinstance(expected, np.ndarray):
        assert got.shape == expected.shape, where
        np.testing.assert_allclose(got, expected, rtol=2e-4, atol=2e-5, err_msg=where)
    elif isinstance(expected, list | dict):
        assert len(got) == len(expected), where
        for key in expected if isinstance(expected, dict) else range(len(expected)):
            assert_same(got[key], expected[key], f"{where}[{key}]")
    else:
        assert got == expected, where


def compare(scenario, captures=None, full_graph=True, **options):
    """`scenario(compile)` is a generator of things to compare. `captures` is how many it takes."""
    made = []

    def static(target):
        result = paddle.jit.to_static(target, full_graph=full_graph, **options)
        made.append(getattr(result, "forward", result))
        return result

    reports = []
    for compile in (lambda target: target, static):
        paddle.seed(0)
        with paddle.utils.unique_name.guard():
            reports.append([plain(report) for report in scenario(compile)])
    assert reports[0]
    assert_same(reports[1], reports[0])
    if captures is not None:
        assert sum(function.get_traced_count() for function in made) == captures


def scenario(captures=None, **options):
    """Makes a test of a scenario."""

    def decorate(generator):
        def test():
            compare(generator, captures, **options)

        return test

    return decorate


def leaf(*shape):
    return paddle.randn(shape).requires_grad_()
