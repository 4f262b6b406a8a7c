"""`Conv2D` in a quantized model."""

from paddle._C import Tensor
from paddle.nn.quant._products import ConfiguredProduct, through


class QuantedConv2D(ConfiguredProduct):
    """A convolution whose input and weight each pass through a quanter."""

    def forward(self, input: Tensor) -> Tensor:
        x = through(self._padded(input), self.activation_quanter)
        return self._convolve(x, through(self.weight, self.weight_quanter))
