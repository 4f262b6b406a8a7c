"""The conformance command's method. Nothing here needs the reference."""

import importlib
import socket
import sys
from pathlib import Path

import numpy as np
import pytest

sys.path.insert(0, str(Path(__file__).parents[2]))
docstrings, names, projects, sides, sweep = (
    importlib.import_module(f"tools.conformance.{name}")
    for name in ("docstrings", "names", "projects", "sides", "sweep")
)
peers = importlib.import_module("tools.benchmark.peers")


@pytest.fixture(scope="module")
def side(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, sides.Side(peers.OURS) as side:
        patch.setattr(sides, "CACHE", tmp_path_factory.mktemp("cache"))
        yield side


def parameters(text):
    pairs = (part.partition("=")[::2] for part in text.split())
    return [(name, "POSITIONAL_OR_KEYWORD", default) for name, default in pairs]


@pytest.mark.parametrize(
    ("ours", "fits"),
    [("x axis=0", True), ("x axis=0 out=None", True), ("x axis=0 out", False)]
    + [(text, False) for text in ("x", "x dim=0", "x axis=1", "axis=0 x")],
)
def test_signatures_differ_by_name_order_or_default(ours, fits):
    assert (names.mismatch("paddle.f", parameters(ours), parameters("x axis=0")) is None) == fits


@pytest.mark.parametrize(
    ("ours", "miss"),
    [
        ("y = paddle.ones([2]); z = paddle.rand([2]) + 1", None),
        ("y = paddle.ones([2]) * 2; z = paddle.rand([2])", "y is [2.0, 2.0], not [1.0, 1.0]"),
        ("y = paddle.ones([2], 'int64'); z = paddle.rand([2])", "y is int64 [2], not float32"),
        ("y = paddle.ones([2]); z = paddle.rand([3])", "z is float32 [3], not float32 [2]"),
        ("y = paddle.ones([2]); z = None", "z is not a tensor"),
    ],
)
def test_examples_differ_by_all_but_random_values(side, ours, miss):
    theirs = "import paddle; y = paddle.ones([2]); z = paddle.rand([2])"

    class Reference:
        def cached(self, module, function, source, seed):
            return side.cached(module, function, theirs, seed)

    seen = side.call("docstrings_side", "observe", theirs, 1)
    verdict = docstrings.judge(f"import paddle; {ours}", seen, side, Reference())
    assert miss in verdict if miss else verdict is None


def test_a_side_outlives_errors_crashes_and_hangs(side, monkeypatch):
    with pytest.raises(peers.Failure, match="ZeroDivisionError"):
        side.call("docstrings_side", "observe", "1 / 0", 1)
    with pytest.raises(peers.Failure, match="crashed"):
        side.call("docstrings_side", "observe", "import os; os._exit(3)", 1)
    with monkeypatch.context() as patch, pytest.raises(peers.Failure, match="no answer"):
        patch.setattr(side, "timeout", 0.2)
        side.call("docstrings_side", "observe", "import time; time.sleep(60)", 1)
    assert list(side.call("docstrings_side", "observe", "x = 2", 1)) == ["line 1, x"]


def test_float64_is_judged_more_strictly():
    ours, theirs = ({"outputs": {"output 0": np.full(3, value)}} for value in (1 + 1e-5, 1.0))
    assert projects.disagreement(ours, theirs, projects.TIGHTENING["float32"]) is None
    assert "1e-05" in projects.disagreement(ours, theirs, projects.TIGHTENING["float64"])


def test_models_differ_by_one_output_or_one_gradient():
    def run(output=1.0, **gradients):
        arrays = {name: np.full(4, value) for name, value in gradients.items()}
        return {"outputs": {"output 0": np.full(3, output)}, "gradients": arrays}

    theirs = run(w=1.0, b=0.01, noise=1e-9)
    assert projects.disagreement(run(w=1.0, b=0.01, noise=-1e-9), theirs) is None
    assert "output 0" in projects.disagreement(run(np.nan, w=1.0, b=0.01), theirs)
    assert "gradient of b" in projects.disagreement(run(w=1.0, b=0.011), theirs)
    assert "gradient of b" in projects.disagreement(run(w=1.0), theirs)


def test_the_sweep_grows_the_rows_of_a_product(side):
    (x, y), _ = next(sweep.large_calls(sweep.records()["matmul"], side))
    assert 0.99 * sweep.LARGE < x.size <= sweep.LARGE
    assert x.shape[1] == y.shape[0]


def test_a_side_cannot_connect_to_a_server(side):
    with socket.create_server(("127.0.0.1", 0)) as server:
        source = f"import socket; socket.socket().connect({server.getsockname()})"
        with pytest.raises(peers.Failure, match="must not use the network"):
            side.call("docstrings_side", "observe", source, 1)
