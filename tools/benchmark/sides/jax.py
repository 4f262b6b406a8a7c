"""JAX under `jit`: channels-last, with a whole training step compiled and its state donated."""

import operator
from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from tools.benchmark.kit import DROPOUT, EPSILON, LEARNING_RATE, Kit, Layer, Step, Task, Tensor
from tools.benchmark.models import chain

BETA1, BETA2, ADAM_EPSILON = 0.9, 0.999, 1e-8


def normalize(x: Tensor, weight: Tensor, bias: Tensor, axis: int | tuple[int, ...] = -1) -> Tensor:
    return jax.nn.standardize(x, axis, epsilon=EPSILON) * weight + bias


def drop(key: Tensor, x: Tensor, rate: float = DROPOUT) -> Tensor:
    return jnp.where(jax.random.bernoulli(key, 1 - rate, x.shape), x / (1 - rate), 0)


OPS: dict[str, Callable[..., Tensor]] = {
    "add": operator.add,
    "linear": lambda x, weight, bias: x @ weight + bias,
    "exp": jnp.exp,
    "gelu": partial(jax.nn.gelu, approximate=False),
    "softmax": jax.nn.softmax,
    "layer_norm": normalize,
    "transpose": jnp.transpose,
    "randn": lambda key, x: jax.random.normal(key, x.shape),
    "dropout": drop,
    "matmul": operator.matmul,
}


class Side(Kit):
    """Layers look their weights up in `self.weights`, which holds tracers while a step compiles."""

    version = jax.__version__

    def __init__(self, dtype: str = "float32") -> None:
        super().__init__(dtype)
        jax.config.update("jax_enable_x64", dtype == "float64")
        self.weights: list[Tensor] = []
        self.key = jax.random.key(0)
        self.dropout_enabled = True
        self.relu, self.silu, self.tanh, self.rsqrt = jax.nn.relu, jax.nn.silu, jnp.tanh, lax.rsqrt
        self.hardswish, self.hardsigmoid = jax.nn.hard_swish, jax.nn.hard_sigmoid
        self.softmax, self.permute, self.concat = jax.nn.softmax, jnp.transpose, jnp.concatenate
        self.global_pool = partial(jnp.mean, axis=(1, 2), keepdims=True)

    def tensor(self, array: np.ndarray, with_grad: bool = False) -> Tensor:
        return jnp.array(array).block_until_ready()

    def images(self, array: np.ndarray) -> Tensor:
        return self.tensor(array.transpose(0, 2, 3, 1))

    def op(self, name: str, operands: list[Tensor]) -> Callable[[], Tensor]:
        compiled = jax.jit(OPS[name])
        arguments = [self.key, *operands] if name in ("randn", "dropout") else operands
        return lambda: compiled(*arguments).block_until_ready()

    def trainer(self, task: Task) -> Step:
        def forward(weights: list[Tensor], key: Tensor, batch: Tensor) -> tuple[Tensor, Tensor]:
            self.weights, self.key = weights, key
            return task.forward(*batch)

        # `dropout_enabled` is an argument only so that changing it compiles the step again.
        @partial(jax.jit, donate_argnums=0, static_argnums=2)
        def update(state: Tensor, batch: Tensor, dropout_enabled: bool) -> Tensor:
            weights, means, squares, count = state
            key, count = jax.random.key(count), count + 1
            results, grads = jax.value_and_grad(forward, has_aux=True)(weights, key, batch)
            means = jax.tree.map(lambda m, g: BETA1 * m + (1 - BETA1) * g, means, grads)
            squares = jax.tree.map(lambda v, g: BETA2 * v + (1 - BETA2) * g * g, squares, grads)
            rate, correction = LEARNING_RATE / (1 - BETA1**count), 1 / (1 - BETA2**count)
            weights = [
                w - rate * m / (jnp.sqrt(v * correction) + ADAM_EPSILON)
                for w, m, v in zip(weights, means, squares, strict=True)
            ]
            return (weights, means, squares, count), results

        moments = ([self.tensor(np.zeros_like(w)) for w in self.weights] for _ in range(2))
        state, batch = (self.weights, *moments, jnp.int32(0)), task.batch()

        def step() -> tuple[Tensor, Tensor]:
            nonlocal state
            state, (loss, output) = update(state, batch, self.dropout_enabled)
            return loss.block_until_ready(), output

        return step

    def set_dropout(self, enabled: bool) -> None:
        self.dropout_enabled = enabled

    def pullback(self, function: Layer, x: Tensor) -> Layer:
        backward = jax.vjp(function, x)[1]
        return lambda seed: backward(seed)[0]

    def flatten(self, x: Tensor) -> Tensor:
        return x.transpose(0, 3, 1, 2).reshape(len(x), -1)

    def cross_entropy(self, logits: Tensor, label: Tensor) -> Tensor:
        return -jnp.take_along_axis(jax.nn.log_softmax(logits), label[:, None], 1).mean()

    def keep(self, function: Callable[..., Tensor], *weights: np.ndarray) -> Layer:
        """The layer `function(x, *weights)`, with `weights` trained."""
        own = slice(len(self.weights), len(self.weights) + len(weights))
        self.weights += map(self.tensor, weights)
        return lambda x: function(x, *self.weights[own])

    def biased(self, layer: Layer, width: int) -> Layer:
        return self.keep(lambda x, bias: layer(x) + bias, self.weight([width]))

    def linear(self, inputs: int, outputs: int, bias: bool = True) -> Layer:
        layer = self.keep(operator.matmul, self.weight([inputs, outputs]))
        return self.biased(layer, outputs) if bias else layer

    def conv(
        self,
        inputs: int,
        outputs: int,
        kernel: int,
        stride: int = 1,
        padding: int = 0,
        groups: int = 1,
        bias: bool = True,
    ) -> Layer:
        convolve = partial(
            lax.conv_general_dilated,
            window_strides=(stride, stride),
            padding=[(padding, padding)] * 2,
            dimension_numbers=("NHWC", "HWIO", "NHWC"),
            feature_group_count=groups,
        )
        weight = self.weight([outputs, inputs // groups, kernel, kernel])
        layer = self.keep(convolve, weight.transpose(2, 3, 1, 0))
        return self.biased(layer, outputs) if bias else layer

    def max_pool(self, kernel: int, stride: int, padding: int) -> Layer:
        window, strides = (1, kernel, kernel, 1), (1, stride, stride, 1)
        pads = [(count, count) for count in (0, padding, padding, 0)]
        return lambda x: lax.reduce_window(x, -jnp.inf, lax.max, window, strides, pads)

    def norm(self, width: int, axis: int | tuple[int, ...] = -1) -> Layer:
        ones = np.ones(width, self.dtype)
        return self.keep(partial(normalize, axis=axis), ones, 0 * ones)

    def batch_norm(self, channels: int) -> Layer:
        """Keeps no running statistics, which spares JAX a little work."""
        return self.norm(channels, (0, 1, 2))

    def gain(self, width: int) -> Layer:
        return self.keep(operator.mul, np.ones(width, self.dtype))

    def dropout(self, rate: float) -> Layer:
        def forward(x: Tensor) -> Tensor:
            self.key, key = jax.random.split(self.key)
            return drop(key, x, rate) if self.dropout_enabled else x

        return forward

    def embedding(self, count: int, width: int) -> Layer:
        return self.keep(lambda tokens, table: table[tokens], self.weight([count, width]))

    def encoder_layer(self, width: int, heads: int, hidden: int, dropout: float) -> Layer:
        *projections, merge = (self.linear(width, width) for _ in range(4))
        expand, contract = self.linear(width, hidden), self.linear(hidden, width)
        norm1, norm2, noise = self.norm(width), self.norm(width), self.dropout(dropout)

        def forward(x: Tensor) -> Tensor:
            q, k, v = (f(x).reshape(*x.shape[:2], heads, -1).swapaxes(1, 2) for f in projections)
            mixed = noise(jax.nn.softmax(q @ k.mT * (width // heads) ** -0.5)) @ v
            x = norm1(x + noise(merge(mixed.swapaxes(1, 2).reshape(x.shape))))
            return norm2(x + noise(contract(noise(jax.nn.relu(expand(x))))))

        return forward

    def lstm(self, inputs: int, hidden: int, depth: int) -> Layer:
        def scan(x: Tensor, w_ih: Tensor, w_hh: Tensor, b_ih: Tensor, b_hh: Tensor) -> Tensor:
            def cell(state: Tensor, projected: Tensor) -> Tensor:
                h, c = state
                i, f, g, o = jnp.split(projected + h @ w_hh, 4, -1)
                c = jax.nn.sigmoid(f) * c + jax.nn.sigmoid(i) * jnp.tanh(g)
                h = jax.nn.sigmoid(o) * jnp.tanh(c)
                return (h, c), h

            zeros = jnp.zeros((x.shape[1], hidden))
            return lax.scan(cell, (zeros, zeros), x @ w_ih + (b_ih + b_hh))[1]

        def layer(width: int) -> Layer:
            shapes = [4 * hidden, width], [4 * hidden, hidden], [4 * hidden], [4 * hidden]
            return self.keep(scan, *(self.weight(shape).T for shape in shapes))

        swap = partial(jnp.swapaxes, axis1=0, axis2=1)
        return chain(swap, *map(layer, [inputs] + [hidden] * (depth - 1)), swap)
