"""Writes a vision model as `.json` under ours, and runs that file under the reference."""

import numpy as np
from tools.conformance import models_side
from tools.conformance.projects_side import flatten

import paddle

Arrays = list[np.ndarray]


def _outputs(model: paddle.nn.Layer, inputs: Arrays) -> Arrays:
    return [y.numpy() for x in inputs for y in flatten(model(paddle.to_tensor(x)))]


def write(name: str, shapes: list[list[int]], prefix: str) -> tuple[Arrays, Arrays]:
    """An input of each shape, and all their outputs. Sizes are dynamic where the shapes differ."""
    from paddle.inference.__main__ import main

    paddle.seed(0)
    model = getattr(paddle.vision.models, name)()
    sizes = [axis[0] if len(set(axis)) == 1 else None for axis in zip(*shapes, strict=True)]
    inputs = [models_side.sample(shape, "float32") for shape in shapes]
    with paddle.no_grad():
        models_side.calibrate(model, shapes[0])
        outputs = _outputs(model, inputs)
    paddle.jit.save(model, "saved", [paddle.static.InputSpec(sizes, "float32", "x")])
    main(["convert", "saved", f"{prefix}.json"])
    return inputs, outputs


def predicted(prefix: str, inputs: Arrays) -> Arrays:
    return [y for outputs in models_side.predicted(prefix, inputs) for y in outputs]


def loaded(prefix: str, inputs: Arrays) -> Arrays:
    return _outputs(paddle.jit.load(prefix), inputs)
