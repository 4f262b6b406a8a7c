"""Counting the multiply-adds of one forward pass, layer by layer.

A rule takes a layer, its inputs and its output, and adds to the layer's `total_ops`.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from paddle import _C, nn
from paddle._C import Tensor
from paddle.framework.dtype import int64
from paddle.hapi.model_summary import count_elements, observed, sample_inputs, shapes_of
from paddle.hapi.static_flops import Table
from paddle.utils.layers_utils import flatten

Rule = Callable[[Any, Any, Any], None]


def count_convNd(m: Any, x: Any, y: Tensor) -> None:
    taps = m._in_channels // m._groups * math.prod(m.weight.shape[2:])
    m.total_ops += y.size * (taps + (m.bias is not None))


def count_linear(m: Any, x: Any, y: Tensor) -> None:
    m.total_ops += y.size * m.weight.shape[0]


def count_bn(m: Any, x: Any, y: Tensor) -> None:
    m.total_ops += 2 * y.size


def count_each_output(m: Any, x: Any, y: Tensor) -> None:
    m.total_ops += y.size


def count_adap_avgpool(m: Any, x: Any, y: Tensor) -> None:
    window = math.prod(old // new for old, new in zip(x[0].shape, y.shape, strict=True))
    m.total_ops += y.size * (window + 1)


def count_zero_ops(m: Any, x: Any, y: Tensor) -> None:
    m.total_ops += 0


def count_parameters(m: Any, x: Any, y: Any) -> None:
    """A hook that writes the layer's number of parameters to its `total_params` buffer."""
    m.total_params[...] = count_elements(m.parameters())


def count_io_info(m: Any, x: Any, y: Any) -> None:
    """A hook that gives the layer the buffers `input_shape` and `output_shape`."""
    for name, values in (("input_shape", x), ("output_shape", y)):
        m.register_buffer(name, _C.sizes(flatten(values)[0].shape))


register_hooks: dict[type, Rule] = {
    **dict.fromkeys([nn.Conv1D, nn.Conv2D, nn.Conv3D], count_convNd),
    **dict.fromkeys([nn.Conv1DTranspose, nn.Conv2DTranspose, nn.Conv3DTranspose], count_convNd),
    **dict.fromkeys([nn.BatchNorm, nn.BatchNorm2D], count_bn),
    **dict.fromkeys([nn.ReLU, nn.ReLU6, nn.Dropout], count_zero_ops),
    **dict.fromkeys([nn.LeakyReLU, nn.AvgPool1D, nn.AvgPool2D, nn.AvgPool3D], count_each_output),
    **dict.fromkeys(
        [nn.AdaptiveAvgPool1D, nn.AdaptiveAvgPool2D, nn.AdaptiveAvgPool3D], count_adap_avgpool
    ),
    nn.Linear: count_linear,
}


def flops(
    net: nn.Layer,
    input_size: Any,
    custom_ops: Mapping[type, Rule] | None = None,
    print_detail: bool = False,
) -> int:
    """The operations in one pass over an input of `input_size`, with a multiply-add as one.

    `custom_ops` gives rules for further classes of layers. A layer without a rule counts as zero.
    """
    if not isinstance(net, nn.Layer):
        raise TypeError(f"flops: net must be a Layer, but got {type(net).__name__}")
    rules = {**register_hooks, **(custom_ops or {})}
    table = Table(["Layer Name", "Input Shape", "Output Shape", "Params", "Flops"])
    totals: Counter[type] = Counter()

    def record(layer: Any, inputs: Any, outputs: Any) -> None:
        count = 0
        if rule := rules.get(type(layer)):
            layer.total_ops = _C.full([1], 0, int64, "cpu")
            try:
                rule(layer, inputs, outputs)
                count = int(layer.total_ops)
            finally:
                del layer.total_ops
        totals[type(layer)] += count
        params = count_elements(layer.parameters())
        table.add_row([layer.full_name(), shapes_of(inputs), shapes_of(outputs), params, count])

    layers = [
        m for m in net.sublayers(include_self=True) if type(m) in rules or not list(m.children())
    ]
    with observed(net, layers, record):
        net(*sample_inputs("flops", input_size))
    if print_detail:
        table.print_table()
    if unknown := [kind.__name__ for kind in totals if kind not in rules]:
        print(f"Counted as zero, for lack of a rule: {', '.join(unknown)}")
    print(f"Total Flops: {totals.total()}     Total Params: {count_elements(net.parameters())}")
    return totals.total()
