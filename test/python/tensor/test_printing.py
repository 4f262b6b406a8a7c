import textwrap

import pytest

import paddle
from paddle.tensor import to_string


@pytest.fixture(autouse=True)
def default_options(monkeypatch):
    monkeypatch.setattr(to_string, "_options", dict(to_string._options))


def body(x):
    return textwrap.dedent(str(x).partition("\n")[2])[:-1]


def test_header():
    assert repr(paddle.to_tensor([[1.0, 2.5], [3.0, 4.0]], stop_gradient=False)) == (
        "Tensor(shape=[2, 2], dtype=float32, place=Place(cpu), stop_gradient=False,\n"
        "       [[1.        , 2.50000000],\n"
        "        [3.        , 4.        ]])"
    )


@pytest.mark.parametrize(
    ("data", "dtype", "text"),
    [
        (2.0, None, "2."),
        ([], None, "[]"),
        ([True, False], None, "[True , False]"),
        ([-1, 20, 3], None, "[-1, 20,  3]"),
        ([-2.25, float("nan"), float("inf")], None, "[-2.25000000,  nan       ,  inf.      ]"),
        ([0.1], "bfloat16", "[0.10009766]"),
        ([3 - 1j], None, "[(3.00000000-1.00000000j)]"),
        ([[[0], [1]], [[2], [3]]], None, "[[[0],\n  [1]],\n\n [[2],\n  [3]]]"),
        (list(range(2000)), None, "[0   , 1   , 2   , ..., 1997, 1998, 1999]"),
    ],
)
def test_values(data, dtype, text):
    assert body(paddle.to_tensor(data, dtype)) == text


def test_options():
    paddle.set_printoptions(precision=2, linewidth=20)
    assert body(paddle.to_tensor([3.0, 1, 2, 2]) / 3) == "[1.  , 0.33,\n 0.67, 0.67]"
    paddle.set_printoptions(threshold=5, edgeitems=1, sci_mode=True, linewidth=80)
    assert body(paddle.arange(9.0).reshape([3, 3])) == (
        "[[0.00e+00, ..., 2.00e+00],\n ...,\n [6.00e+00, ..., 8.00e+00]]"
    )
    with pytest.raises(ValueError, match="precision"):
        paddle.set_printoptions(precision=-1)
