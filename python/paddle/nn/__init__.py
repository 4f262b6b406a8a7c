"""Neural networks: layers, their functional forms, initializers and gradient clipping."""

from paddle.framework.parameter import EagerParamBase as Parameter
from paddle.nn import clip, functional, initializer, layer, quant, utils
from paddle.nn.clip import ClipGradByGlobalNorm, ClipGradByNorm, ClipGradByValue
from paddle.nn.layer import *  # noqa: F403
from paddle.nn.layer import loss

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
ZeroPad1d = layer.ZeroPad1D
ZeroPad2d = layer.ZeroPad2D
ZeroPad3d = layer.ZeroPad3D

__all__ = [
    "ClipGradByGlobalNorm",
    "ClipGradByNorm",
    "ClipGradByValue",
    "Parameter",
    "clip",
    "functional",
    "initializer",
    "loss",
    "quant",
    "utils",
]
__all__ += layer.__all__
