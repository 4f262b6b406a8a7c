"""A DB text detector and an SVTR text recogniser, with the shape of PP-OCRv5's mobile models."""

from typing import Any

import paddle
import paddle.nn.functional as F
from paddle import nn


class Affine(nn.Layer):
    """One learned scale and shift for a whole tensor."""

    def __init__(self) -> None:
        super().__init__()
        self.scale = self.create_parameter(
            [1], default_initializer=nn.initializer.Uniform(0.8, 1.2)
        )
        self.shift = self.create_parameter([1], default_initializer=nn.initializer.Uniform(0, 0.1))

    def forward(self, x: Any) -> Any:
        return self.scale * x + self.shift


class Excite(nn.Layer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.squeeze, self.widen = nn.Conv2D(width, width // 4, 1), nn.Conv2D(width // 4, width, 1)

    def forward(self, x: Any) -> Any:
        gate = self.widen(F.relu(self.squeeze(F.adaptive_avg_pool2d(x, 1))))
        return x * F.hardsigmoid(gate, slope=0.2, offset=0.5)


def normed(inputs: int, outputs: int, kernel: Any, *after: Any, **options: Any) -> Any:
    conv = nn.Conv2D(inputs, outputs, kernel, bias_attr=False, **options)
    return nn.Sequential(conv, nn.BatchNorm2D(outputs), *after)


def folded(inputs: int, outputs: int, kernel: int, stride: Any = 1, groups: int = 1) -> list[Any]:
    """A block whose branches and batch norms were merged into one convolution before export."""
    conv = nn.Conv2D(inputs, outputs, kernel, stride, kernel // 2, groups=groups)
    return [conv, Affine(), *([] if stride == 2 else [nn.Hardswish(), Affine()])]


def backbone(widths: list[int], strides: list[Any]) -> Any:
    """The stem and five stages of depthwise and pointwise pairs."""
    stages, inputs = [normed(3, 16, 3, stride=2, padding=1)], 16
    kernels = [[3], [3, 3], [3, 3], [3, 5, 5, 5, 5], [5, 5, 5, 5]]
    for width, stride, sizes in zip(widths, strides, kernels, strict=True):
        layers = []
        for i, kernel in enumerate(sizes):
            layers += folded(inputs, inputs, kernel, 1 if i else stride, inputs)
            layers += [Excite(inputs)] if width == widths[-1] and i < 2 else []
            layers += folded(inputs, width, 1)
            inputs = width
        stages.append(nn.Sequential(*layers))
    return nn.LayerList(stages)


class Lateral(nn.Layer):
    def __init__(self, inputs: int, outputs: int, kernel: int) -> None:
        super().__init__()
        self.conv = nn.Conv2D(inputs, outputs, kernel, padding=kernel // 2, bias_attr=False)
        self.excite = Excite(outputs)

    def forward(self, x: Any) -> Any:
        x = self.conv(x)
        return x + self.excite(x)


class Detector(nn.Layer):
    """[N, 3, H, W], with H and W multiples of 32, to each pixel's chance of being text."""

    def __init__(self) -> None:
        super().__init__()
        widths = [32, 48, 96, 192, 384]
        self.stages = backbone(widths, [1, 2, 2, 2, 2])
        self.inner = nn.LayerList(
            [nn.Sequential(nn.Conv2D(w, 16, 1), Lateral(16, 96, 1)) for w in widths[1:]]
        )
        self.outer = nn.LayerList([Lateral(96, 24, 3) for _ in range(4)])
        self.head = nn.Sequential(
            normed(96, 24, 3, nn.ReLU(), padding=1),
            nn.Conv2DTranspose(24, 24, 2, 2),
            nn.BatchNorm2D(24),
            nn.ReLU(),
            nn.Conv2DTranspose(24, 1, 2, 2),
            nn.Sigmoid(),
        )

    def forward(self, x: Any) -> Any:
        maps = []
        for stage in self.stages:
            x = stage(x)
            maps.append(x)
        x, levels = None, []
        for i in (3, 2, 1, 0):
            lateral = self.inner[i](maps[i + 2])
            x = lateral if x is None else lateral + F.upsample(x, scale_factor=2, align_mode=1)
            level = self.outer[i](x)
            levels.append(F.upsample(level, scale_factor=2**i, align_mode=1) if i else level)
        return self.head(paddle.concat(levels, 1))


class Mixer(nn.Layer):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.head_width = heads, width // heads
        self.norm = nn.LayerNorm(width)
        self.qkv, self.project = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 2 * width),
            nn.Swish(),
            nn.Dropout(0.1),
            nn.Linear(2 * width, width),
        )

    def forward(self, x: Any) -> Any:
        qkv = self.qkv(self.norm(x)).reshape([0, -1, 3, self.heads, self.head_width])
        qkv = qkv.transpose([2, 0, 3, 1, 4])
        scores = (qkv[0] * self.head_width**-0.5).matmul(qkv[1].transpose([0, 1, 3, 2]))
        mixed = F.softmax(scores).matmul(qkv[2]).transpose([0, 2, 1, 3])
        x = x + self.project(mixed.reshape([0, -1, self.heads * self.head_width]))
        return x + self.mlp(x)


class Recogniser(nn.Layer):
    """[N, 3, 48, W] to the chance of each character at W / 8 positions."""

    def __init__(self, characters: int = 18385) -> None:
        super().__init__()
        self.stages = backbone([32, 64, 128, 240, 480], [1, 1, (2, 1), (1, 2), (2, 1)])
        wide = {"kernel": (1, 3), "padding": (0, 1)}
        self.narrow = nn.Sequential(normed(480, 60, **wide), nn.Swish(), normed(60, 120, 1))
        self.mix = nn.Sequential(Mixer(120, 8), Mixer(120, 8), nn.LayerNorm(120, 1e-6))
        self.widen = normed(120, 480, 1, nn.Swish())
        self.join = nn.Sequential(normed(960, 60, **wide), nn.Swish(), normed(60, 120, 1))
        self.classify = nn.Linear(120, characters)

    def forward(self, x: Any) -> Any:
        for stage in self.stages:
            x = stage(x)
        x = F.avg_pool2d(x, [6, 2])
        z = F.swish(self.narrow(x))
        _, channels, height, width = z.shape
        z = self.mix(z.flatten(2).transpose([0, 2, 1]))
        z = z.reshape([0, height, width, channels]).transpose([0, 3, 1, 2])
        z = F.swish(self.join(paddle.concat([x, self.widen(z)], 1)))
        return F.softmax(self.classify(z.squeeze(2).transpose([0, 2, 1])), 2)
