"""Quantization-aware training."""

from paddle.nn.layer.layers import Layer
from paddle.quantization.quantize import Quantization, require_layer


class QAT(Quantization):
    """Trains a model to bear rounding: `quantize` it, train it further, and `convert` it."""

    def quantize(self, model: Layer, inplace: bool = False) -> Layer:
        """The model, or a copy, with quanters that round as the int8 model will."""
        require_layer("QAT.quantize", model)
        if not model.training:
            raise AssertionError("QAT.quantize: the model is in eval mode; call model.train()")
        return self._with_quanters(model, inplace)
