"""Neural networks: layers, their functional forms, initializers and gradient clipping."""

from paddle.framework.parameter import EagerParamBase as Parameter
from paddle.nn import (
    attention,
    clip,
    decode,
    functional,
    init,
    initializer,
    layer,
    modules,
    parameter,
    quant,
    utils,
)
from paddle.nn.clip import ClipGradByGlobalNorm, ClipGradByNorm, ClipGradByValue
from paddle.nn.decode import BeamSearchDecoder, dynamic_decode
from paddle.nn.layer import *  # noqa: F403
from paddle.nn.layer import loss
from paddle.nn.utils import spectral_norm

# Second spellings, for code that was ported from other frameworks.
AdaptiveAvgPool1d = layer.AdaptiveAvgPool1D
AdaptiveAvgPool2d = layer.AdaptiveAvgPool2D
AdaptiveAvgPool3d = layer.AdaptiveAvgPool3D
AdaptiveMaxPool1d = layer.AdaptiveMaxPool1D
AdaptiveMaxPool2d = layer.AdaptiveMaxPool2D
AdaptiveMaxPool3d = layer.AdaptiveMaxPool3D
CircularPad1d = layer.CircularPad1D
CircularPad2d = layer.CircularPad2D
CircularPad3d = layer.CircularPad3D
ConstantPad1d = layer.ConstantPad1D
ConstantPad2d = layer.ConstantPad2D
ConstantPad3d = layer.ConstantPad3D
Conv1d = layer.Conv1D
Conv2d = layer.Conv2D
Conv3d = layer.Conv3D
HuberLoss = layer.SmoothL1Loss
LPPool1d = layer.LPPool1D
LPPool2d = layer.LPPool2D
MaxUnpool1d = layer.MaxUnPool1D
MaxUnpool2d = layer.MaxUnPool2D
MaxUnpool3d = layer.MaxUnPool3D
Module = layer.Layer
ModuleDict = layer.LayerDict
ModuleList = layer.LayerList
ReflectionPad1d = layer.ReflectionPad1D
ReflectionPad2d = layer.ReflectionPad2D
ReflectionPad3d = layer.ReflectionPad3D
ReplicationPad1d = layer.ReplicationPad1D
ReplicationPad2d = layer.ReplicationPad2D
ReplicationPad3d = layer.ReplicationPad3D
SiLU = layer.Silu
UpsamplingBilinear2d = layer.UpsamplingBilinear2D
UpsamplingNearest2d = layer.UpsamplingNearest2D
ZeroPad1d = layer.ZeroPad1D
ZeroPad2d = layer.ZeroPad2D
ZeroPad3d = layer.ZeroPad3D

__all__ = [
    "AdaptiveAvgPool1d",
    "AdaptiveAvgPool2d",
    "AdaptiveAvgPool3d",
    "AdaptiveMaxPool1d",
    "AdaptiveMaxPool2d",
    "AdaptiveMaxPool3d",
    "BeamSearchDecoder",
    "CircularPad1d",
    "CircularPad2d",
    "CircularPad3d",
    "ClipGradByGlobalNorm",
    "ClipGradByNorm",
    "ClipGradByValue",
    "ConstantPad1d",
    "ConstantPad2d",
    "ConstantPad3d",
    "Conv1d",
    "Conv2d",
    "Conv3d",
    "HuberLoss",
    "LPPool1d",
    "LPPool2d",
    "MaxUnpool1d",
    "MaxUnpool2d",
    "MaxUnpool3d",
    "Module",
    "ModuleDict",
    "ModuleList",
    "Parameter",
    "ReflectionPad1d",
    "ReflectionPad2d",
    "ReflectionPad3d",
    "ReplicationPad1d",
    "ReplicationPad2d",
    "ReplicationPad3d",
    "SiLU",
    "UpsamplingBilinear2d",
    "UpsamplingNearest2d",
    "ZeroPad1d",
    "ZeroPad2d",
    "ZeroPad3d",
    "attention",
    "clip",
    "decode",
    "dynamic_decode",
    "functional",
    "init",
    "initializer",
    "loss",
    "modules",
    "parameter",
    "quant",
    "spectral_norm",
    "utils",
]
__all__ += layer.__all__
