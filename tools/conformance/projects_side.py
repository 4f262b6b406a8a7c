"""Runs the image models of paddleclas and paddleseg under this side's `paddle`."""

import importlib
from typing import Any

import numpy as np

import paddle

Arrays = dict[str, np.ndarray]

CLASSES = 5
LARGEST_KEPT = 2048  # A larger gradient is compared on evenly spaced elements.


@paddle.utils.unique_name.guard()  # Some families name their parameters alike.
def build(project: str, name: str, options: dict[str, Any], dtype: str = "float32") -> Any:
    """The model, with dropout off. A paddleseg `backbone` is given by name."""
    paddle.set_default_dtype(dtype)
    if project == "paddleclas":
        model = getattr(importlib.import_module("paddleclas.ppcls.arch.backbone"), name)(**options)
    else:
        models = importlib.import_module("paddleseg.models")
        if backbone := options.get("backbone"):
            options = options | {"backbone": getattr(models.backbones, backbone)()}
        model = getattr(models, name)(num_classes=CLASSES, **options)
    if dtype != "float32":
        model.to(dtype=dtype)  # Some layers ask for float32 by name.
    model.eval()
    return model


def weights_of(model: Any) -> Arrays:
    return {name: tensor.numpy() for name, tensor in model.state_dict().items()}


def load(model: Any, weights: Arrays) -> None:
    dtypes = {name: array.dtype for name, array in weights_of(model).items()}
    if unpaired := dtypes.keys() ^ weights.keys():
        raise KeyError(f"only one side has the weights {sorted(unpaired)[:3]}")
    model.set_state_dict({name: array.astype(dtypes[name]) for name, array in weights.items()})


def images(size: int) -> np.ndarray:
    values = np.random.default_rng(0).standard_normal((1, 3, size, size), np.float32)
    return values.astype(paddle.get_default_dtype())


def flatten(result: Any) -> list[Any]:
    if isinstance(result, dict):
        result = list(result.values())
    if isinstance(result, (list, tuple)):
        return [leaf for item in result for leaf in flatten(item)]
    return [result] if isinstance(result, paddle.Tensor) else []


def differentiate(model: Any, size: int) -> dict[str, Arrays]:
    """The outputs, and the gradients of a fixed random combination of them."""
    model.clear_gradients()
    outputs = flatten(model(paddle.to_tensor(images(size))))
    rng = np.random.default_rng(1)
    mixes = [paddle.to_tensor(rng.standard_normal(list(y.shape), np.float32)) for y in outputs]
    sum((y * mix.astype(y.dtype)).sum() for y, mix in zip(outputs, mixes, strict=True)).backward()
    reached = {name: p.grad for name, p in model.named_parameters() if p.grad is not None}
    gradients = {name: gradient.numpy().ravel() for name, gradient in reached.items()}
    return {
        "outputs": {f"output {i}": y.numpy() for i, y in enumerate(outputs)},
        "gradients": {n: g[:: g.size // LARGEST_KEPT + 1].copy() for n, g in gradients.items()},
    }


def calibrate(model: Any, size: int) -> None:
    """Gives the batch norms the statistics of one batch, without which some models overflow."""
    for layer in model.sublayers():
        layer._momentum = 0.0
    model.train()
    model(paddle.randn([8, 3, size, size]))
    model.eval()


def reference_run(project: str, name: str, size: int, options: dict[str, Any]) -> Any:
    paddle.seed(0)
    model = build(project, name, options)
    results = differentiate(model, size)
    # An overflow may show as zeros, since the reference's ReLU drops NaN.
    if not all(0 < np.abs(output).max() < np.inf for output in results["outputs"].values()):
        calibrate(model, size)
        results = differentiate(model, size)
    return weights_of(model), results


class _Current:
    """The model that the stages below share, since building one is slow."""

    model: Any = None
    size = 0


def eager(
    project: str, name: str, size: int, options: dict[str, Any], weights: Arrays, dtype: str
) -> Any:
    _Current.model = None
    model = build(project, name, options, dtype)
    load(model, weights)
    _Current.model, _Current.size = model, size
    return differentiate(model, size)


def exported() -> dict[str, Arrays]:
    import onnxruntime

    size = _Current.size
    spec = paddle.static.InputSpec([None, 3, size, size], paddle.get_default_dtype())
    paddle.onnx.export(_Current.model, "model", [spec])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession("model.onnx", options, ["CPUExecutionProvider"])
    outputs = session.run(None, {session.get_inputs()[0].name: images(size)})
    return {"outputs": {f"output {i}": y for i, y in enumerate(outputs)}}


def captured() -> dict[str, Arrays]:
    return differentiate(paddle.jit.to_static(_Current.model, full_graph=True), _Current.size)
