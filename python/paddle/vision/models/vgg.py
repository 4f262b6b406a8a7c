"""VGG (Simonyan and Zisserman, 2015)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle import nn
from paddle._C import Tensor
from paddle.vision.models._blocks import Classifier, ConvNormActivation
from paddle.vision.models._pretrained import with_weights

_WIDTHS = (64, 128, 256, 512, 512)


class VGG(Classifier):
    """`features`, which must give 512 channels, and then three linear layers."""

    def __init__(self, features: nn.Layer, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__(num_classes, with_pool)
        self.features = features
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D((7, 7))
        if num_classes > 0:
            self.classifier = nn.Sequential(
                nn.Linear(512 * 7 * 7, 4096),
                nn.ReLU(),
                nn.Dropout(),
                nn.Linear(4096, 4096),
                nn.ReLU(),
                nn.Dropout(),
                nn.Linear(4096, num_classes),
            )

    def forward(self, x: Tensor) -> Tensor:
        x = self.features(x)
        if self.with_pool:
            x = self.avgpool(x)
        return self.classifier(x.flatten(1)) if self.num_classes > 0 else x


def make_layers(cfg: Sequence[int | str], batch_norm: bool = False) -> nn.Sequential:
    """A 3x3 convolution for each width in `cfg`, and a max pool for each "M"."""
    layers: list[nn.Layer] = []
    channels = 3
    for width in cfg:
        if isinstance(width, str):
            layers.append(nn.MaxPool2D(2, 2))
        else:
            norm = nn.BatchNorm2D if batch_norm else None
            layers += ConvNormActivation(channels, width, norm_layer=norm, bias=True).children()
            channels = width
    return nn.Sequential(*layers)


def _vgg(depths: Sequence[int], pretrained: bool, batch_norm: bool, **kwargs: Any) -> VGG:
    cfg: list[int | str] = []
    for width, depth in zip(_WIDTHS, depths, strict=True):
        cfg += [*[width] * depth, "M"]
    name = f"vgg{sum(depths) + 3}{' with batch norm' if batch_norm else ''}"
    return with_weights(VGG(make_layers(cfg, batch_norm), **kwargs), name, pretrained)


def vgg11(pretrained: bool = False, batch_norm: bool = False, **kwargs: Any) -> VGG:
    """VGG with 11 weight layers."""
    return _vgg((1, 1, 2, 2, 2), pretrained, batch_norm, **kwargs)


def vgg13(pretrained: bool = False, batch_norm: bool = False, **kwargs: Any) -> VGG:
    """VGG with 13 weight layers."""
    return _vgg((2, 2, 2, 2, 2), pretrained, batch_norm, **kwargs)


def vgg16(pretrained: bool = False, batch_norm: bool = False, **kwargs: Any) -> VGG:
    """VGG with 16 weight layers."""
    return _vgg((2, 2, 3, 3, 3), pretrained, batch_norm, **kwargs)


def vgg19(pretrained: bool = False, batch_norm: bool = False, **kwargs: Any) -> VGG:
    """VGG with 19 weight layers."""
    return _vgg((2, 2, 4, 4, 4), pretrained, batch_norm, **kwargs)
