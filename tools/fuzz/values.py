"""Arguments: likely ones, chosen by a parameter's name, and ways to spoil them."""

import math
from random import Random
from typing import Any

import numpy as np

import paddle
from paddle import distribution, nn

DTYPES = [
    *("bool", "uint8", "int8", "int16", "int32", "int64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
]
# A size is either small or past the worker's memory, so that honest work is never slow.
HUGE = [2**31 - 1, 2**31, 2**32 + 1, 2**40, 2**62, 2**63 - 1, -(2**31), -(2**40), -(2**63)]
INTS = [*range(-5, 9), 0, 0, -1, 17, 33, 65, *HUGE]
FLOATS = [0.0, -0.0, 0.5, 1.0, -1.0, 2.5, 1e-45, 1e-310, 3e38, -3e38, 1e308]
FLOATS += [math.nan, math.inf, -math.inf] * 2
STRANGERS = [None, None, True, False, "", "x", b"x", 1j, 2**64, ..., slice(None), (), int, range(3)]
NOISE = np.random.default_rng(0).uniform(0.05, 0.95, 4096)


def filled(values: Any, dtype: Any = "float32") -> paddle.Tensor:
    return paddle.to_tensor(values).astype(dtype)


def tensor(*shape: int, dtype: Any = "float32", scale: float = 1) -> paddle.Tensor:
    if 0 in shape:
        return paddle.zeros(shape, dtype)
    return filled(np.resize(NOISE, shape) * scale, dtype)


def parameters() -> list[paddle.Tensor]:
    layer = nn.Linear(4, 4)
    layer(tensor(2, 4)).sum().backward()
    return layer.parameters()


def likely(rng: Random, owner: str, name: str, annotation: str, rank: int) -> Any:
    """A value that the parameter `name` of `owner` has a fair chance of accepting."""
    images = next((n + 2 for n in (1, 2, 3) if f"{n}d" in owner.lower()), None)
    shape = [4] * (images or rank)
    match name:
        case "label" | "labels" | "target" | "index" | "indices" if "Sequence" not in annotation:
            integers = tensor(*rng.choice([shape, shape[:1], [4, 1]]), dtype="int64", scale=4)
            return rng.choice([integers, integers, tensor(*shape)])
        case "input_lengths" | "label_lengths" | "sequence_length" | "boxes_num":
            return filled([1, 1, 1, 1], "int32")
        case "img" | "pic" | "inputs" if owner.startswith("vision.transforms"):
            return rng.choice([tensor(3, 8, 8), tensor(8, 8, 3, dtype="uint8", scale=255).numpy()])
        case "key" | "item" if owner.endswith("item__"):
            parts = [0, -1, None, ..., slice(1, 3), slice(None, None, -1), [0, 1], True]
            parts += [filled([1, 0], "int64"), filled([1, 0, 1, 0], "bool")]
            return tuple(rng.choices(parts, k=rng.randint(1, 3)))
        case "parameters":
            return parameters()
        case "optimizer":
            return paddle.optimizer.SGD(parameters=parameters())
        case "cell" | "cell_fw" | "cell_bw":
            return rng.choice([nn.LSTMCell, nn.GRUCell, nn.SimpleRNNCell])(4, 4)
        case "encoder_layer" | "decoder_layer":
            return getattr(nn, f"Transformer{name[:7].title()}Layer")(4, 2, 4)
        case "layer" | "models":
            return nn.Linear(4, 4)
        case "base" if "Transform" in annotation:
            return distribution.ExpTransform()
        case "transforms":
            return [distribution.ExpTransform()]
        case "dataset" | "data_source":
            return paddle.io.TensorDataset([tensor(4, 4)])
        case "startpoints" | "endpoints":
            return [[0, 0], [7, 1], [6, 6], [1, 7]]
        case "weight" | "x" if owner.startswith("nn.quant") and rng.random() < 0.5:
            return tensor(4, 4, dtype="int8", scale=99)
        case "nonlinearity":
            return "leaky_relu"
        case "dtype":
            return rng.choice(DTYPES)
        case "axis" | "dim" | "start" | "top" | "left" | "i" | "j":
            return 0
        case "padding" | "reinterpreted_batch_rank":
            return 1
        case "kernel_size" | "kernel_sizes" | "output_size" | "groups" | "num_heads" | "nhead":
            return 2
        case "upscale_factor" | "downscale_factor" | "num_encoder_layers" | "num_decoder_layers":
            return 2
        case "cutoffs" | "milestones" | "boundaries" | "stride" | "lengths":
            return [1, 3]
    first = annotation.removeprefix("paddle.").split(" | ")[0]
    if "Distribution" in first:
        return distribution.Normal(tensor(4), tensor(4))
    if first.startswith("Callable"):
        return lambda *arguments: arguments[0] if arguments else tensor()
    if first in ("int", "Int", "Size"):
        return 4
    if first in ("str", "bool"):
        return first == "bool" or ""
    if first == "np.ndarray":
        return tensor(*shape).numpy()
    if first in ("float", "Range", "Fill", "Scalar"):
        return 0.5
    if first in ("Ints", "Sizes", "Shape", "Point", "Sequence[int]", "Iterable[int]"):
        return [4, 4]
    if first == "Sequence[float]":
        return [0.5, 0.2, 0.1]
    if first.startswith(("Sequence", "Iterable")):
        return [tensor(*shape), tensor(*shape)]
    if first in ("Any", "") and rng.random() < 0.5:
        return rng.choice([1, 4, 0.5, [4, 4]])
    if "Embedding" in owner:
        return tensor(*shape, dtype="int64", scale=4)
    return tensor(*shape)


def anything(rng: Random) -> Any:
    match rng.randrange(8):
        case 0 | 1:
            return rng.choice(INTS)
        case 2:
            return rng.choice(FLOATS)
        case 3:
            return rng.choices(INTS, k=rng.choice([0, 1, 2, 2, 3, 4, 40]))
        case 4:
            return filled(rng.choice([rng.choice(INTS), rng.choices(INTS, k=2)]), "int64")
        case 5:
            shape = rng.choices(range(5), k=rng.randrange(5))
            made = tensor(*shape, dtype=rng.choice(DTYPES), scale=3)
            return rng.choice([made, made, made, np.ones(shape), [made, None], {"x": made}])
    return rng.choice(STRANGERS)


def reshaped(x: paddle.Tensor, shape: list[int]) -> paddle.Tensor:
    try:
        if 0 in shape or math.prod(shape) <= 2**16:
            return tensor(*shape, dtype=x.dtype, scale=3)
    except ValueError:  # No such tensor can be made, even empty.
        pass
    return x


def spoiled_tensor(rng: Random, x: paddle.Tensor) -> paddle.Tensor:
    shape = list(x.shape)
    axis = rng.randrange(len(shape) or 1)
    before, after = shape[:axis], shape[axis + 1 :]
    match rng.randrange(10):
        case 0:
            return x.astype(rng.choice(DTYPES))
        case 1:
            return reshaped(x, rng.choice([before + after, [], [1, *shape], [*shape, 2], [1] * 32]))
        case 2 | 3:
            return reshaped(x, [*before, rng.choice([0, 0, 1, 2, 7, 33]), *after])
        case 4:
            hollow = [*before, rng.choice(HUGE[:5]), *after]
            hollow[rng.randrange(len(hollow))] = 0
            return reshaped(x, hollow)
        case 5 if x.size:
            strides = [rng.randrange(2) for _ in shape]
            return paddle.as_strided(paddle.concat([x.flatten()] * 33), shape, strides)
        case _ if x.size:
            inexact = x.is_floating_point() or x.is_complex()
            values = x.astype("float64" if inexact else "int64").numpy()
            for _ in range(rng.randint(1, 2)):
                where = rng.choice([rng.randrange(x.size), slice(None), slice(0, None, 2)])
                values.flat[where] = rng.choice(FLOATS + HUGE if inexact else INTS)
            return filled(values, x.dtype)
    return x


def spoiled(rng: Random, value: Any) -> Any:
    """Mostly a value of the same type, which gets past more checks than a stranger does."""
    if rng.random() < 0.15:
        return anything(rng)
    match value:
        case paddle.Tensor():
            return spoiled_tensor(rng, value)
        case bool():
            return not value
        case int():
            return rng.choice(INTS)
        case float():
            return rng.choice(FLOATS)
        case slice():
            return slice(*rng.choices([*INTS, *[None] * 9], k=3))
        case [first, *_]:
            items, at = list(value), rng.randrange(len(value))
            changed = spoiled(rng, items[at])
            edits = [[*items[:at], changed, *items[at + 1 :]]] * 4
            edits += [[changed] * len(items), items[:at], [*items, first]]
            return (tuple if isinstance(value, tuple) else list)(rng.choice(edits))
    return anything(rng)


def spoiled_together(rng: Random, arguments: list[Any]) -> list[Any]:
    """Changes a size or the dtype in all tensors, which so still agree with each other."""
    present = sorted({size for x in tensors_in(arguments) for size in x.shape})
    sizes, dtype = {}, rng.choice(DTYPES)
    if present and rng.random() < 0.7:
        sizes[rng.choice(present)] = rng.choice([0, 0, 0, 1, 33])
        if 0 in sizes.values() and rng.random() < 0.5:
            sizes.setdefault(rng.choice(present), rng.choice(HUGE[:5]))

    def change(value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(change, value))
        if not isinstance(value, paddle.Tensor):
            return value
        if sizes.keys() & set(value.shape):
            return reshaped(value, [sizes.get(size, size) for size in value.shape])
        return value.astype(dtype) if not sizes and value.is_floating_point() else value

    return change(arguments)


def tensors_in(value: Any) -> list[paddle.Tensor]:
    if isinstance(value, (list, tuple)):
        return [x for item in value[:64] for x in tensors_in(item)]
    return [value] if isinstance(value, paddle.Tensor) else []


def describe(value: Any) -> str:
    if isinstance(value, paddle.Tensor):
        values = value.astype("float64").flatten()[:12].tolist() if value.size else []
        kind = str(value.dtype).removeprefix("paddle.")
        return f"<{kind}{list(value.shape)}{''.join(f' {v:.3g}' for v in values)}>"
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(map(describe, value))}]"
    return " ".join(repr(value).split())[:80]
