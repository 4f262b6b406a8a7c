import numpy as np
import pytest

import paddle
from paddle.vision import ops


def test_a_deformable_convolution_at_rest_is_a_plain_one():
    layer, x = (
        ops.DeformConv2D(4, 6, 3, 2, 1, deformable_groups=2, groups=2),
        paddle.rand([2, 4, 7, 7]),
    )
    plain = paddle.nn.functional.conv2d(x, layer.weight, layer.bias, 2, 1, groups=2)
    np.testing.assert_allclose(
        layer(x, paddle.zeros([2, 36, 4, 4])).numpy(), plain.numpy(), atol=1e-5
    )


@pytest.mark.parametrize(
    ("layer", "function"),
    [(ops.RoIAlign, ops.roi_align), (ops.RoIPool, ops.roi_pool), (ops.PSRoIPool, ops.psroi_pool)],
)
def test_region_layers(layer, function):
    inputs = paddle.rand([1, 4, 8, 8]), paddle.to_tensor([[1.0, 2, 11, 9]]), paddle.to_tensor([1])
    np.testing.assert_array_equal(layer(2, 0.5)(*inputs).numpy(), function(*inputs, 2, 0.5).numpy())
