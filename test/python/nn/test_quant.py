import numpy as np
import pytest

import paddle
from paddle.nn import quant

A, B = np.random.default_rng(0).uniform(1, 2, (2, 2, 3, 4))


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("add", lambda x, y: (x, y), A + B),
        ("subtract", lambda x, y: (x, y), A - B),
        ("multiply", lambda x, y: (x, y), A * B),
        ("divide", lambda x, y: (x, y), A / B),
        ("matmul", lambda x, y: (x, y, False, True), A @ B.swapaxes(1, 2)),
        ("reshape", lambda x, y: (x, [4, 6]), A.reshape(4, 6)),
        ("transpose", lambda x, y: (x, [1, 2, 0]), A.transpose(1, 2, 0)),
        ("concat", lambda x, y: ([x, y], 1), np.concatenate([A, B], 1)),
        ("flatten", lambda x, y: (x, 1), A.reshape(2, 12)),
    ],
)
def test_functional_layers(name, arguments, expected):
    layer = getattr(quant, name)()
    assert isinstance(layer, quant.FloatFunctionalLayer) and not layer.parameters()
    result = layer(*arguments(paddle.to_tensor(A), paddle.to_tensor(B)))
    np.testing.assert_allclose(result.numpy(), expected, rtol=1e-12)
