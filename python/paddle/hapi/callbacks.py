"""Objects that `Model.fit`, `evaluate` and `predict` call at each stage."""

from __future__ import annotations

import math
import os
import time
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from tqdm import tqdm

from paddle._job import is_first_rank
from paddle.optimizer import lr
from paddle.utils import try_import

Logs: TypeAlias = dict[str, Any] | None


class Callback:
    """Subclasses define the `on_*` methods that they need, and may use `model` and `params`.

    After a batch, `logs` holds its "loss" (a list), each metric so far, "step" and "batch_size".
    """

    def __init__(self) -> None:
        self.model: Any = None
        self.params: dict[str, Any] = {}

    def set_params(self, params: dict[str, Any]) -> None:
        self.params = params

    def set_model(self, model: Any) -> None:
        self.model = model

    def on_train_begin(self, logs: Logs = None) -> None: ...
    def on_train_end(self, logs: Logs = None) -> None: ...
    def on_eval_begin(self, logs: Logs = None) -> None: ...
    def on_eval_end(self, logs: Logs = None) -> None: ...
    def on_predict_begin(self, logs: Logs = None) -> None: ...
    def on_predict_end(self, logs: Logs = None) -> None: ...
    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None: ...
    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None: ...
    def on_train_batch_begin(self, step: int, logs: Logs = None) -> None: ...
    def on_train_batch_end(self, step: int, logs: Logs = None) -> None: ...
    def on_eval_batch_begin(self, step: int, logs: Logs = None) -> None: ...
    def on_eval_batch_end(self, step: int, logs: Logs = None) -> None: ...
    def on_predict_batch_begin(self, step: int, logs: Logs = None) -> None: ...
    def on_predict_batch_end(self, step: int, logs: Logs = None) -> None: ...

    def _scalars(self, logs: Logs) -> dict[str, float]:
        """The first value of the loss and of each metric."""
        logs = logs or {}
        return {key: _first(logs[key]) for key in self.params.get("metrics", ()) if key in logs}


def _first(value: Any) -> float:
    return float(np.ravel(value)[0])


class CallbackList:
    """The user's callbacks, with a default logger, checkpoint and scheduler where they lack one."""

    def __init__(
        self,
        callbacks: Callback | Sequence[Callback] | None,
        model: Any,
        params: dict[str, Any],
        log_freq: int = 1,
        save_freq: int = 1,
        save_dir: Any = None,
    ) -> None:
        self.callbacks: list[Any] = (
            list(callbacks) if isinstance(callbacks, Sequence) else [callbacks] if callbacks else []
        )

        if not is_first_rank():
            params = {**params, "verbose": 0}

        def lacks(kind: type) -> bool:
            return not any(isinstance(callback, kind) for callback in self.callbacks)

        if params["verbose"] and lacks(ProgBarLogger):
            self.callbacks.insert(0, ProgBarLogger(log_freq, params["verbose"]))
        if lacks(ModelCheckpoint):
            self.callbacks.append(ModelCheckpoint(save_freq, save_dir))
        if lacks(LRScheduler):
            self.callbacks.append(LRScheduler())
        for callback in self.callbacks:
            callback.set_model(model)
            callback.set_params({"batch_size": None, "epochs": None, "steps": None, **params})
            if isinstance(callback, EarlyStopping) and save_dir is not None:
                callback.save_dir = save_dir

    def __call__(self, event: str, *args: Any) -> None:
        for callback in self.callbacks:
            getattr(callback, f"on_{event}")(*args)


class _Progress:
    """The display of one pass over the data."""

    def __init__(self, total: int | None, log_freq: int, verbose: int) -> None:
        self._total, self._log_freq, self._verbose = total, log_freq, verbose
        self._bar = tqdm(total=total, unit="step") if verbose == 1 else None
        self._start = self._idle_since = time.perf_counter()
        self._reading = 0.0
        self._steps = self._shown = self.samples = 0

    def begin_step(self) -> None:
        self._reading += time.perf_counter() - self._idle_since

    def end_step(self, samples: int, values: dict[str, Any]) -> None:
        self._steps, self.samples, self._values = self._steps + 1, self.samples + samples, values
        if self._steps % self._log_freq == 0:
            self._show()
        self._idle_since = time.perf_counter()

    def close(self) -> None:
        if self._shown < self._steps:
            self._show()
        if self._bar is not None:
            self._bar.close()

    def _show(self) -> None:
        parts = [
            f"{key}: {' '.join(f'{x:.4f}' for x in np.ravel(value))}"
            for key, value in self._values.items()
        ]
        steps, seconds = self._steps, time.perf_counter() - self._start
        if self._bar is not None:
            self._bar.set_postfix_str(" - ".join(parts), refresh=False)
            self._bar.update(steps - self._shown)
        elif self._verbose:
            if self._verbose >= 3:
                parts += [
                    f"avg_reader_cost: {self._reading / steps:.5f} sec",
                    f"avg_batch_cost: {seconds / steps:.5f} sec",
                    f"ips: {self.samples / seconds:.1f} samples/sec",
                ]
            position = f"step {steps}/{self._total}" if self._total else f"step {steps}"
            print(position, *parts, f"{1000 * seconds / steps:.0f}ms/step", sep=" - ", flush=True)
        self._shown = steps


class ProgBarLogger(Callback):
    """Reports every `log_freq` steps. `verbose` is 0 for silence, 1 for a bar, 2 for lines, and 3
    for lines with the cost of reading data."""

    def __init__(self, log_freq: int = 1, verbose: int = 2) -> None:
        super().__init__()
        self.log_freq, self.verbose = log_freq, verbose
        # The passes under way, since a callback may evaluate in mid-epoch.
        self._passes: list[_Progress] = []

    def _say(self, text: str) -> None:
        if self.verbose:
            print(text, flush=True)

    def _begin(self, title: str, steps: int | None) -> None:
        self._say(title)
        self._passes.append(_Progress(steps, self.log_freq, self.verbose))

    def _end(self, title: str | None) -> None:
        progress = self._passes.pop()
        progress.close()
        if title:
            self._say(f"{title} samples: {progress.samples}")

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        self._begin(f"Epoch {epoch + 1}/{self.params['epochs']}", self.params["steps"])

    def on_eval_begin(self, logs: Logs = None) -> None:
        self._begin("Eval begin...", (logs or {}).get("steps"))

    def on_predict_begin(self, logs: Logs = None) -> None:
        self._begin("Predict begin...", (logs or {}).get("steps"))

    def on_train_batch_begin(self, step: int, logs: Logs = None) -> None:
        self._passes[-1].begin_step()

    def on_train_batch_end(self, step: int, logs: Logs = None) -> None:
        logs = logs or {}
        values = {key: logs[key] for key in self.params["metrics"] if key in logs}
        self._passes[-1].end_step(logs.get("batch_size", 1), values)

    on_eval_batch_begin = on_predict_batch_begin = on_train_batch_begin
    on_eval_batch_end = on_predict_batch_end = on_train_batch_end

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        self._end(None)

    def on_eval_end(self, logs: Logs = None) -> None:
        self._end("Eval")

    def on_predict_end(self, logs: Logs = None) -> None:
        self._end("Predict")


class ModelCheckpoint(Callback):
    """Saves `<save_dir>/<epoch>` every `save_freq` epochs, and `<save_dir>/final` at the end."""

    def __init__(self, save_freq: int = 1, save_dir: Any = None) -> None:
        super().__init__()
        self.save_freq, self.save_dir = save_freq, save_dir

    def _save(self, name: str) -> None:
        if self.save_dir:
            path = os.path.abspath(os.path.join(self.save_dir, name))
            self.model.save(path)
            if self.params.get("verbose"):
                print(f"Saved a checkpoint as {path}")

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        if epoch % self.save_freq == 0:
            self._save(str(epoch))

    def on_train_end(self, logs: Logs = None) -> None:
        self._save("final")


class LRScheduler(Callback):
    """Steps the optimizer's scheduler after each batch or each epoch."""

    def __init__(self, by_step: bool = True, by_epoch: bool = False) -> None:
        super().__init__()
        if by_step and by_epoch:
            raise ValueError("LRScheduler: only one of by_step and by_epoch may be set")
        self.by_step, self.by_epoch = by_step, by_epoch

    def _step(self) -> None:
        scheduler = getattr(self.model._optimizer, "_learning_rate", None)
        # ReduceOnPlateau steps on a metric, which is its owner's to choose.
        if isinstance(scheduler, lr.LRScheduler) and not isinstance(scheduler, lr.ReduceOnPlateau):
            scheduler.step()

    def on_train_batch_end(self, step: int, logs: Logs = None) -> None:
        if self.by_step:
            self._step()

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        if self.by_epoch:
            self._step()


class _Watcher(Callback):
    """Follows one result of the evaluations."""

    def __init__(
        self, monitor: str, mode: str, patience: int, min_delta: float, verbose: int
    ) -> None:
        super().__init__()
        if mode not in ("auto", "min", "max"):
            raise ValueError(
                f"{type(self).__name__}: mode must be 'auto', 'min' or 'max', but got {mode!r}"
            )
        self.monitor, self.patience, self.verbose = monitor, patience, verbose
        self.min_delta = abs(min_delta)
        self._sign = 1 if mode == "max" or (mode == "auto" and "acc" in monitor) else -1
        self._worst = -self._sign * math.inf

    def _read(self, logs: Logs) -> float | None:
        if logs and self.monitor in logs:
            return _first(logs[self.monitor])
        message = f"{type(self).__name__}: {self.monitor!r} is not among {list(logs or ())}"
        warnings.warn(message, stacklevel=2)
        return None

    def _beats(self, value: float, best: float) -> bool:
        return self._sign * (value - best) > self.min_delta


class EarlyStopping(_Watcher):
    """Ends training once `patience` evaluations in a row fail to beat the best by `min_delta`.

    "auto" seeks a high value if `monitor` contains "acc", and else a low one. If `fit` has a
    `save_dir`, the best model is saved there as `best_model`.
    """

    def __init__(
        self,
        monitor: str = "loss",
        mode: str = "auto",
        patience: int = 0,
        verbose: int = 1,
        min_delta: float = 0,
        baseline: float | None = None,
        save_best_model: bool = True,
    ) -> None:
        super().__init__(monitor, mode, patience, min_delta, verbose)
        self.baseline, self.save_best_model = baseline, save_best_model
        self.save_dir: Any = None
        self.on_train_begin()

    def on_train_begin(self, logs: Logs = None) -> None:
        self.wait_epoch = self.stopped_epoch = 0
        self.best_value = self._worst if self.baseline is None else self.baseline

    def on_eval_end(self, logs: Logs = None) -> None:
        if (value := self._read(logs)) is None:
            return
        self.stopped_epoch += 1
        if self._beats(value, self.best_value):
            self.best_value, self.wait_epoch = value, 0
            if self.save_best_model and self.save_dir is not None:
                self.model.save(os.path.join(self.save_dir, "best_model"))
            return
        self.wait_epoch += 1
        if self.wait_epoch >= self.patience:
            self.model.stop_training = True
            if self.verbose:
                print(f"Stopping early, after {self.stopped_epoch} evaluations")


class ReduceLROnPlateau(_Watcher):
    """Multiplies a fixed learning rate by `factor` once `patience` evaluations bring no gain."""

    def __init__(
        self,
        monitor: str = "loss",
        factor: float = 0.1,
        patience: int = 10,
        verbose: int = 1,
        mode: str = "auto",
        min_delta: float = 0.0001,
        cooldown: int = 0,
        min_lr: float = 0,
    ) -> None:
        super().__init__(monitor, mode, patience, min_delta, verbose)
        if not factor < 1:
            raise ValueError(f"ReduceLROnPlateau: factor must be below 1, but got {factor}")
        self.factor, self.cooldown, self.min_lr = factor, cooldown, min_lr
        self.on_train_begin()

    def on_train_begin(self, logs: Logs = None) -> None:
        self.best, self.wait, self.cooldown_counter = self._worst, 0, 0

    def in_cooldown(self) -> bool:
        return self.cooldown_counter > 0

    def on_eval_end(self, logs: Logs = None) -> None:
        optimizer = self.model._optimizer
        if isinstance(optimizer._learning_rate, lr.LRScheduler):
            warnings.warn("ReduceLROnPlateau: a scheduler sets this learning rate", stacklevel=2)
            return
        if (value := self._read(logs)) is None:
            return
        self.cooldown_counter = max(self.cooldown_counter - 1, 0)
        if self._beats(value, self.best):
            self.best, self.wait = value, 0
        elif not self.in_cooldown():
            self.wait += 1
            if self.wait >= self.patience and optimizer.get_lr() > self.min_lr:
                optimizer.set_lr(max(optimizer.get_lr() * self.factor, self.min_lr))
                self.cooldown_counter, self.wait = self.cooldown, 0
                if self.verbose:
                    print(f"Lowering the learning rate to {optimizer.get_lr():g}")


class _Recorder(Callback):
    """Sends the loss and metrics somewhere, after each training batch and each evaluation."""

    def __init__(self) -> None:
        super().__init__()
        self._is_training = False
        self._counts: Counter[str] = Counter()

    def _record(self, phase: str, logs: Logs) -> None:
        if not is_first_rank():
            return
        values = {f"{phase}/{key}": value for key, value in self._scalars(logs).items()}
        self._write(phase, self._counts[phase], values)
        self._counts[phase] += 1

    def _write(self, phase: str, step: int, values: dict[str, float]) -> None:
        raise NotImplementedError

    def _close(self) -> None:
        raise NotImplementedError

    def on_train_begin(self, logs: Logs = None) -> None:
        self._is_training = True

    def on_train_batch_end(self, step: int, logs: Logs = None) -> None:
        self._record("train", logs)

    def on_eval_end(self, logs: Logs = None) -> None:
        self._record("eval", logs)
        if not self._is_training:
            self._close()

    def on_train_end(self, logs: Logs = None) -> None:
        self._is_training = False
        self._close()


class VisualDL(_Recorder):
    """Writes the loss and metrics to `log_dir`, with the `visualdl` package."""

    def __init__(self, log_dir: str) -> None:
        super().__init__()
        self.log_dir = log_dir
        self.writer: Any = None

    def _write(self, phase: str, step: int, values: dict[str, float]) -> None:
        if self.writer is None:
            self.writer = try_import("visualdl").LogWriter(self.log_dir)
        for tag, value in values.items():
            self.writer.add_scalar(tag=tag, step=step, value=value)

    def _close(self) -> None:
        writer, self.writer = self.writer, None
        if writer is not None:
            writer.close()


class WandbCallback(_Recorder):
    """Logs the loss and metrics to Weights & Biases. The arguments are those of `wandb.init`."""

    def __init__(
        self,
        project: str | None = None,
        entity: str | None = None,
        name: str | None = None,
        dir: str | None = None,
        mode: str | None = None,
        job_type: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        self.wandb = try_import("wandb")
        self.wandb_args = {
            "project": project,
            "entity": entity,
            "name": name,
            "dir": dir,
            "mode": mode,
            "job_type": job_type,
            **kwargs,
        }

    @property
    def run(self) -> Any:
        """The current run, which is started if there is none."""
        return self.wandb.run or self.wandb.init(**self.wandb_args)

    def _write(self, phase: str, step: int, values: dict[str, float]) -> None:
        self.run.log({**values, f"{phase}/step": step})

    def _close(self) -> None:
        if self.wandb.run is not None:
            self.wandb.run.finish()
