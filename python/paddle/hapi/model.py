"""`paddle.Model`: loops that train, evaluate and run a network."""

from __future__ import annotations

import inspect
import itertools
import math
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

import paddle
from paddle._C import Tensor
from paddle._job import is_first_rank
from paddle._lists import listed
from paddle.autograd import no_grad
from paddle.framework.dtype import HALVES
from paddle.hapi import _ranks
from paddle.hapi._precision import Precision
from paddle.hapi.callbacks import Callback, CallbackList
from paddle.hapi.model_summary import summary
from paddle.io import DataLoader, Dataset, DistributedBatchSampler, IterableDataset
from paddle.metric import Metric
from paddle.nn import Layer
from paddle.optimizer import Optimizer
from paddle.optimizer._checkpoint import MASTER
from paddle.utils.layers_utils import flatten, map_structure

Callbacks = Callback | Sequence[Callback] | None
PathLike = str | os.PathLike[str]


def _tensors(values: Any) -> list[Tensor]:
    return [x if isinstance(x, Tensor) else paddle.to_tensor(x) for x in listed(values)]


def _widened(value: Any) -> Any:
    """Losses are safer in float32, and NumPy would show bfloat16 as its bits."""
    return value.astype("float32") if isinstance(value, Tensor) and value.dtype in HALVES else value


def _loader(
    data: Any, batch_size: int, num_workers: int, shuffle: bool = False, drop_last: bool = False
) -> Any:
    """A dataset in batches. Anything else is taken to give batches already."""
    if isinstance(data, IterableDataset):
        return DataLoader(data, batch_size=batch_size, drop_last=drop_last, num_workers=num_workers)
    if isinstance(data, Dataset):
        sampler = DistributedBatchSampler(data, batch_size, shuffle=shuffle, drop_last=drop_last)
        return DataLoader(data, batch_sampler=sampler, num_workers=num_workers)
    return data


def _batch_size(fields: list[Any]) -> int:
    return len(fields[0]) if np.ndim(fields[0]) else 1


def _length(loader: Any) -> int | None:
    try:
        return len(loader)
    except (TypeError, ValueError):
        return None


class Model:
    """A network with its optimizer, loss and metrics.

    A batch holds the network's inputs, then the labels. `inputs` has an `InputSpec` for each
    input; without it, there are as many inputs as `forward` has parameters.
    """

    def __init__(self, network: Layer, inputs: Any = None, labels: Any = None) -> None:
        self.network, self.mode, self.stop_training = network, "train", False
        if isinstance(inputs, Mapping):
            inputs = [inputs[name] for name in self._input_names() if name in inputs]
        self._inputs, self._labels = listed(inputs) or None, listed(labels) or None
        self._input_count = len(self._inputs or self._input_names()) or 1
        self._seen_inputs: list[tuple[Any, Any]] = []
        self._optimizer: Any = None
        self._loss: Callable[..., Any] | None = None
        self._metrics: list[Metric] = []
        self._precision = Precision()
        self._parallel: Layer | None = None  # What trains in place of the network, if anything.

    def _input_names(self) -> list[str]:
        parameters = inspect.signature(self.network.forward).parameters.values()
        return [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]

    def prepare(
        self,
        optimizer: Optimizer | None = None,
        loss: Callable[..., Any] | None = None,
        metrics: Metric | Sequence[Metric] | None = None,
        amp_configs: str | Mapping[str, Any] | None = None,
    ) -> None:
        """`loss` and each metric's `compute` take the network's outputs, then the labels.

        `amp_configs` is "O0", "O1" or "O2", or a dict of that "level", the custom lists of
        `auto_cast` and the settings of `GradScaler`.
        """
        if loss is not None and not callable(loss):
            raise TypeError(f"prepare: loss must be callable, but got {type(loss).__name__}")
        for metric in listed(metrics):
            if not isinstance(metric, Metric):
                raise AssertionError(f"prepare: needs Metric objects, not {type(metric).__name__}")
        self._precision = Precision(amp_configs)
        self._precision.decorate(self.network, optimizer)
        self._optimizer, self._loss, self._metrics = optimizer, loss, listed(metrics)
        self._parallel = None if optimizer is None else _ranks.in_parallel(self.network)

    def parameters(self, *args: Any, **kwargs: Any) -> list[Any]:
        return self.network.parameters(*args, **kwargs)

    # One batch

    def _forward(self, mode: str, inputs: Any) -> list[Any]:
        self.mode = mode
        if mode == "train":
            self.network.train()
        else:
            self.network.eval()
        tensors = _tensors(inputs)
        self._seen_inputs = [(x.shape, x.dtype) for x in tensors]
        network = self._parallel if mode == "train" and self._parallel is not None else self.network
        with self._precision.casting(mode == "train"):
            outputs = listed(network(*tensors))
        return map_structure(_widened, outputs) if self._precision.scaler else outputs

    def _measure(self, losses: list[Tensor], results: list[Any]) -> Any:
        """The losses, the metrics of this batch, or both as a pair."""
        with no_grad():
            measures = [
                metric.update(
                    *(
                        _widened(x).numpy() if isinstance(x, Tensor) else x
                        for x in listed(metric.compute(*results))
                    )
                )
                for metric in self._metrics
            ]
        values = [_widened(loss).numpy() for loss in losses]
        return (values, measures) if values and measures else values or measures

    def train_batch(self, inputs: Any, labels: Any = None, update: bool = True) -> Any:
        """One step. Returns a list of losses, paired with a list of metrics if there are any.

        With `update=False`, the gradients are kept, and add to those of the next step.
        """
        if self._optimizer is None or self._loss is None:
            raise AssertionError("train_batch: call prepare() with an optimizer and a loss first")
        results = self._forward("train", inputs) + _tensors(labels)
        losses = listed(self._loss(*results))
        total, scaler = sum(losses[1:], losses[0]), self._precision.scaler
        (scaler.scale(total) if scaler else total).backward()
        if update:
            self._update()
        return self._measure(losses, results)

    def _update(self) -> None:
        if scaler := self._precision.scaler:
            scaler.step(self._optimizer)
            scaler.update()
        else:
            self._optimizer.step()
        self._optimizer.clear_grad()
        self.network.clear_gradients()

    def eval_batch(self, inputs: Any, labels: Any = None) -> Any:
        """Like `train_batch`, in eval mode and without learning."""
        with no_grad():
            return self._judge(self._forward("eval", inputs) + _tensors(labels))

    def _judge(self, results: list[Any]) -> Any:
        return self._measure(listed(self._loss(*results)) if self._loss else [], results)

    def predict_batch(self, inputs: Any) -> list[np.ndarray]:
        """The network's outputs in eval mode."""
        with no_grad():
            return [_widened(output).numpy() for output in self._forward("test", inputs)]

    # Loops

    def _metrics_name(self) -> list[str]:
        names = [name for metric in self._metrics for name in listed(metric.name())]
        return ["loss", *names] if self._loss else names

    def _batches(
        self, phase: str, loader: Any, limit: int | None, notify: CallbackList, logs: dict[str, Any]
    ) -> Iterator[tuple[list[Any], list[Any]]]:
        """The inputs and labels of each batch. Callbacks run around the caller's work on it."""
        for metric in self._metrics:
            metric.reset()
        for step, batch in enumerate(itertools.islice(loader, limit)):
            fields = flatten(batch)
            notify(f"{phase}_batch_begin", step, logs)
            yield fields[: self._input_count], fields[self._input_count :]
            logs.update(step=step, batch_size=_batch_size(fields))
            notify(f"{phase}_batch_end", step, logs)

    def _log(self, result: Any, logs: dict[str, Any]) -> None:
        values = [value for metric in self._metrics for value in listed(metric.accumulate())]
        if self._loss:
            values.insert(
                0, [float(loss.mean()) for loss in (result[0] if self._metrics else result)]
            )
        logs.update(zip(self._metrics_name(), values, strict=True))

    def _evaluate(self, loader: Any, limit: int | None, notify: CallbackList) -> dict[str, Any]:
        steps = _length(loader)
        steps = min(steps, limit) if steps and limit else steps
        notify("eval_begin", {"steps": steps, "metrics": self._metrics_name()})
        logs: dict[str, Any] = {}
        join = _ranks.join_for(loader)
        for inputs, labels in self._batches("eval", loader, limit, notify, logs):
            if join is None:
                self._log(self.eval_batch(inputs, labels), logs)
                continue
            with no_grad():
                own = self._forward("eval", inputs) + _tensors(labels)
                for results in join(own, _batch_size(inputs)):
                    self._log(self._judge(results), logs)
        notify("eval_end", logs)
        return logs

    def fit(
        self,
        train_data: Any = None,
        eval_data: Any = None,
        batch_size: int | Sequence[int] = 1,
        epochs: int = 1,
        eval_freq: int = 1,
        log_freq: int = 10,
        save_dir: PathLike | None = None,
        save_freq: int = 1,
        verbose: int = 2,
        drop_last: bool = False,
        shuffle: bool = True,
        num_workers: int = 0,
        callbacks: Callbacks = None,
        accumulate_grad_batches: int = 1,
        num_iters: int | None = None,
    ) -> None:
        """Trains on a dataset or a loader, and evaluates every `eval_freq` epochs.

        `batch_size` may be a pair, for training and evaluation. `num_iters` is a number of steps
        that replaces `epochs`. Setting `stop_training` ends the run after the current epoch.
        """
        if train_data is None:
            raise AssertionError("fit: train_data is required")
        counts = {
            "eval_freq": eval_freq,
            "log_freq": log_freq,
            "save_freq": save_freq,
            "accumulate_grad_batches": accumulate_grad_batches,
            "num_iters": num_iters,
        }
        for name, count in counts.items():
            if count is not None and count < 1:
                raise AssertionError(f"fit: {name} must be positive, but got {count}")
        for name, data in (("train_data", train_data), ("eval_data", eval_data)):
            if epochs > 1 and isinstance(data, Iterator) and not isinstance(data, Dataset):
                raise ValueError(
                    f"fit: {name} is an iterator, so it would be empty after the first of {epochs} "
                    "epochs; pass a dataset, a DataLoader or a list"
                )
        sizes = listed(batch_size)
        loader = _loader(train_data, sizes[0], num_workers, shuffle, drop_last)
        eval_loader = _loader(eval_data, sizes[-1], num_workers)
        steps = _length(loader)
        if num_iters and steps:
            epochs, steps = math.ceil(num_iters / steps), min(num_iters, steps)
        params = {
            "epochs": epochs,
            "steps": steps,
            "verbose": verbose,
            "metrics": self._metrics_name(),
        }
        notify = CallbackList(callbacks, self, params, log_freq, save_freq, save_dir)

        self.stop_training = False
        logs: dict[str, Any] = {}
        notify("train_begin", None)
        for epoch in range(epochs):
            notify("epoch_begin", epoch, None)
            logs, taken, update = {}, 0, True
            for inputs, labels in self._batches("train", loader, num_iters, notify, logs):
                taken += 1
                update = taken % accumulate_grad_batches == 0 or taken in (steps, num_iters)
                self._log(self.train_batch(inputs, labels, update), logs)
            if not update:  # A stream ended without notice.
                self._update()
            _ranks.share_state(self.network)
            notify("epoch_end", epoch, logs)
            if eval_loader is not None and epoch % eval_freq == 0:
                logs = self._evaluate(eval_loader, None, notify)
            self.stop_training = _ranks.on_any(self.stop_training)
            if self.stop_training or num_iters == taken:
                break
            num_iters = num_iters and num_iters - taken
        notify("train_end", logs)
        _ranks.on_any(False)  # No rank goes on before the last checkpoint is there.

    def evaluate(
        self,
        eval_data: Any,
        batch_size: int = 1,
        log_freq: int = 10,
        verbose: int = 2,
        num_workers: int = 0,
        callbacks: Callbacks = None,
        num_iters: int | None = None,
    ) -> dict[str, Any]:
        """Each metric over the data, and as "loss" a list of the last batch's losses."""
        names = self._metrics_name()
        notify = CallbackList(callbacks, self, {"verbose": verbose, "metrics": names}, log_freq)
        logs = self._evaluate(_loader(eval_data, batch_size, num_workers), num_iters, notify)
        return {name: logs[name] for name in names if name in logs}

    def predict(
        self,
        test_data: Any,
        batch_size: int = 1,
        num_workers: int = 0,
        stack_outputs: bool = False,
        verbose: int = 1,
        callbacks: Callbacks = None,
    ) -> list[Any]:
        """For each output of the network, a tuple of its batches or, stacked, one array."""
        loader = _loader(test_data, batch_size, num_workers)
        notify = CallbackList(callbacks, self, {"verbose": verbose, "metrics": []})
        notify("predict_begin", {"steps": _length(loader)})
        logs: dict[str, Any] = {}
        join = _ranks.join_for(loader)
        batches: list[Any] = []
        for inputs, _ in self._batches("predict", loader, None, notify, logs):
            outputs = self.predict_batch(inputs)
            batches += join(outputs, _batch_size(inputs)) if join else [outputs]
        notify("predict_end", logs)
        return [
            np.vstack(parts) if stack_outputs else parts for parts in zip(*batches, strict=True)
        ]

    # Files and reports

    def _input_specs(self, op: str) -> list[Any]:
        from paddle.jit.input_spec import InputSpec

        if not (self._inputs or self._seen_inputs):
            raise RuntimeError(f"{op}: give Model its `inputs`, or run a batch first")
        return self._inputs or [
            InputSpec([None, *shape[1:]] if shape else [], dtype)
            for shape, dtype in self._seen_inputs
        ]

    def save(self, path: PathLike, training: bool = True) -> None:
        """Writes `<path>.pdparams` and `.pdopt` or, unless `training`, what `jit.save` does.

        Of several ranks, only the first writes.
        """
        path = os.fspath(path)
        if not os.path.basename(path):
            raise AssertionError(f"save: the path must end in a file name, but got {path!r}")
        state = _ranks.whole_state(self._optimizer) if training and self._optimizer else None
        if not is_first_rank():
            return
        if not training:
            with self._precision.casting(False):
                paddle.jit.save(self.network, path, self._input_specs("save"))
            return
        paddle.save(self.network.state_dict(), f"{path}.pdparams")
        # An empty state still replaces an earlier run's.
        if state or (state is not None and os.path.exists(f"{path}.pdopt")):
            paddle.save(state, f"{path}.pdopt")
        if scaler := self._precision.scaler:
            paddle.save(scaler.state_dict(), f"{path}.pdscaler")

    def load(
        self, path: PathLike, skip_mismatch: bool = False, reset_optimizer: bool = False
    ) -> None:
        """Reads what `save` wrote. `skip_mismatch` skips weights that are absent or misfit."""
        stem = os.fspath(path)
        if stem.endswith((".pdparams", ".pdopt", ".pdmodel")):
            stem = os.path.splitext(stem)[0]
        if not os.path.isfile(f"{stem}.pdparams"):
            raise AssertionError(f"load: there is no file {stem}.pdparams")
        saved, fitting = paddle.load(f"{stem}.pdparams"), {}
        # Hooks, such as O2's, hide what the network holds. An override may lack that parameter.
        network = self.network
        has_hooks = any(layer._state_dict_hooks for layer in network.sublayers(include_self=True))
        current = network.state_dict(use_hook=False) if has_hooks else network.state_dict()
        for key, tensor in current.items():
            found = list(saved[key].shape) if key in saved else "nothing"
            if found == list(tensor.shape):
                is_narrowed = self._precision.level == "O2" and tensor.dtype in HALVES
                fitting[key] = saved[key].astype(tensor.dtype) if is_narrowed else saved[key]
                continue
            problem = f"load: {key} needs shape {list(tensor.shape)}, but the file has {found}"
            if not skip_mismatch:
                raise ValueError(problem)
            warnings.warn(problem, stacklevel=2)
        resumes = self._optimizer and not reset_optimizer and os.path.exists(f"{stem}.pdopt")
        if resumes:
            self._optimizer.set_state_dict(paddle.load(f"{stem}.pdopt"))
            if self._precision.scaler and os.path.exists(f"{stem}.pdscaler"):
                self._precision.scaler.load_state_dict(paddle.load(f"{stem}.pdscaler"))
        self.network.set_state_dict(current | fitting)
        if self._optimizer and not resumes:
            for param, state in self._optimizer._states.items():
                if MASTER in state:  # The next step would bring the old weight back.
                    state[MASTER][...] = _widened(param.detach())

    def summary(self, input_size: Any = None, dtype: Any = None) -> dict[str, int]:
        """`paddle.summary` of the network, by default on the model's inputs."""
        with self._precision.casting(False):
            return summary(self.network, input_size or self._input_specs("summary"), dtype)
