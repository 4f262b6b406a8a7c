"""The settings of `ImperativePTQ`."""

from paddle.quantization.imperative.ptq_quantizer import (
    BaseQuantizer,
    KLQuantizer,
    PerChannelAbsmaxQuantizer,
)


class PTQConfig:
    """A quantizer for activations and one for weights. Each layer gets copies of them."""

    def __init__(
        self, activation_quantizer: BaseQuantizer, weight_quantizer: BaseQuantizer
    ) -> None:
        for quantizer in (activation_quantizer, weight_quantizer):
            if not isinstance(quantizer, BaseQuantizer):
                kind = type(quantizer).__name__
                raise AssertionError(f"PTQConfig: needs two BaseQuantizers, but got a {kind}")
        if isinstance(activation_quantizer, PerChannelAbsmaxQuantizer):
            raise AssertionError("PTQConfig: PerChannelAbsmaxQuantizer is for weights alone")
        self.in_act_quantizer = self.out_act_quantizer = activation_quantizer
        self.wt_quantizer = weight_quantizer


default_ptq_config = PTQConfig(KLQuantizer(), PerChannelAbsmaxQuantizer())
