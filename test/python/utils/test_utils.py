from collections import namedtuple

import pytest

import paddle
from paddle import utils


def test_nests():
    pair = namedtuple("Pair", "a b")
    nest = {"b": [1, "text"], "a": pair(2, (3,))}
    assert utils.flatten(nest) == [2, 3, 1, "text"]
    doubled = utils.map_structure(lambda x, y: x + y, nest, nest)
    assert (list(doubled), doubled["a"].b, doubled["b"]) == (["b", "a"], (6,), [2, "texttext"])
    utils.assert_same_structure(nest, doubled)
    with pytest.raises(TypeError):
        utils.assert_same_structure([1], (1,))
    with pytest.raises(ValueError, match="4 leaves"):
        utils.pack_sequence_as(nest, [1])


def test_require_version():
    utils.require_version("2.6", "3.3.1")
    for bounds in (["3.10"], ["2", "3.3"]):
        with pytest.raises(Exception, match="VersionError"):
            utils.require_version(*bounds)
    with pytest.raises(ValueError, match="min_version"):
        utils.require_version("latest")


def test_deprecated():
    quiet, loud, gone = (
        utils.deprecated("paddle.new", "2.0", level=i)(lambda: 1) for i in range(3)
    )
    with pytest.warns(FutureWarning, match="paddle.new") as caught:
        assert quiet() == loud() == len(caught) == 1
    with pytest.raises(RuntimeError, match="deprecated since 2"):
        gone()


def test_run_check_leaves_the_random_stream_alone(capsys):
    state = paddle.get_rng_state()
    utils.run_check()
    assert "successfully" in capsys.readouterr().out
    assert paddle.get_rng_state() == state
