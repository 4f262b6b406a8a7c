"""Post-training quantization."""

from paddle.nn.layer.layers import Layer
from paddle.nn.quant._ranges import MovingRange
from paddle.quantization.quantize import Quantization, require_layer


class PTQ(Quantization):
    """Quantizes a trained model: `quantize` it, run some real batches, and `convert` it."""

    def quantize(self, model: Layer, inplace: bool = False) -> Layer:
        """The model, or a copy, with observers that learn the ranges of what passes them."""
        require_layer("PTQ.quantize", model)
        if model.training:
            raise AssertionError("PTQ.quantize: the model is in training mode; call model.eval()")
        model = self._with_quanters(model, inplace)
        for layer in model.sublayers():
            if isinstance(layer, MovingRange):
                layer._begin_calibration()
        return model
