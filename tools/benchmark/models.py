"""The trained models. Each is built from the layers of whichever framework `kit` stands for."""

from itertools import pairwise

import numpy as np
from tools.benchmark.kit import DROPOUT, EPSILON, AnyKit, Layer, Task, Tensor

HEADS = 4
DEPTH = 4

# Kernel, expanded width, output width, squeezed width (0 for none), activation, stride.
MOBILENET_BLOCKS = [
    (3, 16, 16, 8, "relu", 2),
    (3, 72, 24, 0, "relu", 2),
    (3, 88, 24, 0, "relu", 1),
    (5, 96, 40, 24, "hardswish", 2),
    *[(5, 240, 40, 64, "hardswish", 1)] * 2,
    (5, 120, 48, 32, "hardswish", 1),
    (5, 144, 48, 40, "hardswish", 1),
    (5, 288, 96, 72, "hardswish", 2),
    *[(5, 576, 96, 144, "hardswish", 1)] * 2,
]


def chain(*layers: Layer) -> Layer:
    def forward(x: Tensor) -> Tensor:
        for layer in layers:
            x = layer(x)
        return x

    return forward


def residual(body: Layer, shortcut: Layer = lambda x: x) -> Layer:
    return lambda x: body(x) + shortcut(x)


def gated(value: Layer, gate: Layer) -> Layer:
    return lambda x: value(x) * gate(x)


def dense(kit: AnyKit, activation: Layer, *widths: int) -> Layer:
    layers = [layer for pair in pairwise(widths) for layer in (kit.linear(*pair), activation)]
    return chain(*layers[:-1])


def conv_norm(
    kit: AnyKit, inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1
) -> Layer:
    conv = kit.conv(inputs, outputs, kernel, stride, kernel // 2, groups, bias=False)
    return chain(conv, kit.batch_norm(outputs))


def classifier(kit: AnyKit, layers: list[Layer], shape: tuple[int, ...], classes: int = 10) -> Task:
    net = chain(*layers)
    convert = kit.images if len(shape) == 4 else kit.tensor

    def forward(x: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
        logits = net(x)
        return kit.cross_entropy(logits, label), logits

    def batch() -> tuple[Tensor, Tensor]:
        return convert(kit.data(*shape)), kit.tensor(kit.rng.integers(classes, size=shape[0]))

    return Task(forward, batch, net)


def mlp(kit: AnyKit, inputs: int, hidden: int, batch: int) -> Task:
    return classifier(kit, [dense(kit, kit.relu, inputs, hidden, 10)], (batch, inputs))


def lenet(kit: AnyKit, batch: int, side: int) -> Task:
    layers = [kit.conv(1, 6, 3, padding=1), kit.relu, kit.max_pool(2, 2, 0)]
    layers += [kit.conv(6, 16, 5), kit.relu, kit.max_pool(2, 2, 0), kit.flatten]
    layers += [dense(kit, kit.relu, 16 * (side // 4 - 2) ** 2, 120, 84, 10)]
    return classifier(kit, layers, (batch, 1, side, side))


def resnet18(kit: AnyKit, batch: int, side: int) -> Task:
    layers = [conv_norm(kit, 3, 64, 7, 2), kit.relu, kit.max_pool(3, 2, 1)]
    for inputs, width in pairwise([64, 64, 64, 128, 128, 256, 256, 512, 512]):
        stride = width // inputs
        first, second = conv_norm(kit, inputs, width, 3, stride), conv_norm(kit, width, width, 3)
        shortcut = chain() if stride == 1 else conv_norm(kit, inputs, width, 1, stride)
        layers += [residual(chain(first, kit.relu, second), shortcut), kit.relu]
    layers += [kit.global_pool, kit.flatten, kit.linear(512, 1000)]
    return classifier(kit, layers, (batch, 3, side, side), 1000)


def mobilenet(kit: AnyKit, batch: int, side: int) -> Task:
    layers, inputs = [conv_norm(kit, 3, 16, 3, 2), kit.hardswish], 16
    for kernel, width, outputs, squeezed, activation, stride in MOBILENET_BLOCKS:
        activate = getattr(kit, activation)
        block = [conv_norm(kit, inputs, width, 1), activate] if width != inputs else []
        block += [conv_norm(kit, width, width, kernel, stride, groups=width), activate]
        if squeezed:
            squeeze, excite = kit.conv(width, squeezed, 1), kit.conv(squeezed, width, 1)
            gate = chain(kit.global_pool, squeeze, kit.relu, excite, kit.hardsigmoid)
            block += [gated(chain(), gate)]
        body = chain(*block, conv_norm(kit, width, outputs, 1))
        layers += [residual(body) if stride == 1 and inputs == outputs else body]
        inputs = outputs
    layers += [conv_norm(kit, inputs, 576, 1), kit.hardswish, kit.global_pool, kit.flatten]
    layers += [kit.linear(576, 1024), kit.hardswish, kit.dropout(0.2), kit.linear(1024, 1000)]
    return classifier(kit, layers, (batch, 3, side, side), 1000)


def encoder(kit: AnyKit, head: int, hidden: int, batch: int, length: int) -> Task:
    width = HEADS * head
    layers = [kit.encoder_layer(width, HEADS, hidden, DROPOUT) for _ in range(DEPTH)]
    layers += [lambda x: x.mean(1), kit.linear(width, 10)]
    return classifier(kit, layers, (batch, length, width))


def lstm(kit: AnyKit, inputs: int, hidden: int, batch: int, length: int) -> Task:
    layers = [kit.lstm(inputs, hidden, 2), lambda x: x[:, -1], kit.linear(hidden, 10)]
    return classifier(kit, layers, (batch, length, inputs))


def decoder(kit: AnyKit, head: int, hidden: int, vocabulary: int, batch: int, length: int) -> Task:
    """A GPT-style decoder whose RMS norm, rotary attention and SwiGLU are spelled in basic ops."""
    width, half = HEADS * head, head // 2
    angles = np.outer(np.arange(length), 1e4 ** -(np.arange(head) % half / half))
    future = np.triu(np.full((length, length), -1e9), 1)
    cos, sin, mask = (
        kit.tensor(table.astype(kit.dtype)) for table in (np.cos(angles), np.sin(angles), future)
    )

    def linear(inputs: int, outputs: int) -> Layer:
        return kit.linear(inputs, outputs, bias=False)

    def rms_norm() -> Layer:
        gain = kit.gain(width)
        return lambda x: gain(x * kit.rsqrt((x * x).mean(-1)[..., None] + EPSILON))

    def split_heads(x: Tensor) -> Tensor:
        return kit.permute(x.reshape([batch, length, HEADS, head]), [0, 2, 1, 3])

    def rotate(x: Tensor) -> Tensor:
        return x * cos + kit.concat([-x[..., half:], x[..., :half]], -1) * sin

    def attention() -> Layer:
        query, key, value = (chain(linear(width, width), split_heads) for _ in range(3))

        def forward(x: Tensor) -> Tensor:
            scores = rotate(query(x)) @ kit.permute(rotate(key(x)), [0, 1, 3, 2])
            mixed = kit.softmax(scores * head**-0.5 + mask, -1) @ value(x)
            return kit.permute(mixed, [0, 2, 1, 3]).reshape([batch, length, width])

        return chain(forward, linear(width, width))

    layers = [kit.embedding(vocabulary, width)]
    for _ in range(DEPTH):
        swiglu = gated(linear(width, hidden), chain(linear(width, hidden), kit.silu))
        layers += [residual(chain(rms_norm(), attention()))]
        layers += [residual(chain(rms_norm(), swiglu, linear(hidden, width)))]
    layers += [rms_norm(), linear(width, vocabulary), lambda x: x.reshape([-1, vocabulary])]

    def next_tokens() -> tuple[Tensor, Tensor]:
        text = kit.rng.integers(vocabulary, size=(batch, length + 1))
        return kit.tensor(text[:, :-1].copy()), kit.tensor(text[:, 1:].ravel())

    return classifier(kit, layers, (batch, length))._replace(batch=next_tokens)


def pinn(kit: AnyKit, hidden: int, points: int) -> Task:
    """Poisson's equation in the plane: the Laplacian matches a source, the boundary is zero."""
    net = dense(kit, kit.tanh, 2, *[hidden] * DEPTH, 1)
    ones = kit.tensor(np.ones((points, 1), kit.dtype))
    along_x, along_y = (kit.tensor(np.tile(e, (points, 1))) for e in np.eye(2, dtype=kit.dtype))

    def slope(x: Tensor) -> Tensor:
        return kit.pullback(net, x)(ones)

    def forward(inside: Tensor, source: Tensor, boundary: Tensor) -> tuple[Tensor, Tensor]:
        curvature = kit.pullback(slope, inside)
        laplacian = curvature(along_x)[:, 0] + curvature(along_y)[:, 1]
        return ((laplacian - source) ** 2).mean() + (net(boundary) ** 2).mean(), laplacian

    def batch() -> tuple[Tensor, ...]:
        shapes = [(points, 2), (points,), (points // 8, 2)]
        return tuple(kit.tensor(kit.data(*shape)) for shape in shapes)

    return Task(forward, batch)
