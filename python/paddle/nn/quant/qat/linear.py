"""`Linear` in a quantized model."""

from __future__ import annotations

from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle.nn.quant._products import ConfiguredProduct, through
from paddle.nn.quant.format import Conversion, frozen
from paddle.nn.quant.quantized_linear import pack_levels


class QuantedLinear(ConfiguredProduct):
    """A linear layer whose input and weight each pass through a quanter.

    With none for the input, `convert` leaves `weight` and `weight_scale` as `weight_only_linear`
    takes them.
    """

    _stored_bits = 0

    def forward(self, input: Tensor) -> Tensor:
        if bits := self._stored_bits:
            return _C.weight_only_linear(input, self.weight, self.weight_scale, self.bias, bits)
        x = through(input, self.activation_quanter)
        return _C.linear(x, through(self.weight, self.weight_quanter), self.bias)

    def _converted_members(self, conversion: Conversion) -> dict[str, Any]:
        members = super()._converted_members(conversion)
        if members["activation_quanter"] is not None or "weight" not in members:
            return members
        levels, form = members["weight"], members["weight_quanter"]._dequanter
        if form._bit_length > 8 or (form._scales.ndim == 1 and form._quant_axis == 0):
            return members
        bits = 4 if form._bit_length <= 4 and levels.shape[1] % 2 == 0 else 8
        return members | {
            "weight": frozen(pack_levels(levels, bits)),
            "weight_scale": frozen(form._scales / form._limit),
            "weight_quanter": None,
            "_stored_bits": bits,
        }
