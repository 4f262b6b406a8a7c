"""Checks that whole models train as on the reference: `python -m tools.parity`.

Both sides get the same weights and batches, with dropout off. The reference is installed on first
use, as for the benchmark. The exit status is 1 on any miss.
"""

import argparse
import importlib
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tools.benchmark.kit import AnyKit, Task
from tools.benchmark.peers import OURS, PEERS, ROOT, Failure
from tools.benchmark.report import table
from tools.benchmark.rows import TRAINING

Arrays = dict[str, Any]

REFERENCE = PEERS["paddle"]
MODELS = {row.name: row for row in TRAINING}
SMALL = {
    "mlp": {"inputs": 30, "hidden": 17, "batch": 9},
    "lenet": {"batch": 5, "side": 28},
    "resnet18": {"batch": 4, "side": 40},
    "encoder": {"head": 6, "hidden": 40, "batch": 3, "length": 7},
    "lstm": {"inputs": 11, "hidden": 19, "batch": 5, "length": 9},
}
STEPS, SAVED_AFTER = 20, 10
LEARNING_RATE = 1e-4
TIMEOUT_S = 600

LOSS_LIMIT = 1e-6
# The reference rounds some constants to float32, such as 1/49 in the gradient of a 7 x 7 average.
FLOAT64_LIMIT = 1e-7
# In float32 we may be this many times further from float64 than the reference is, or than rounding.
FLOAT32_FACTOR = 4
ROUNDING = 4 * float(np.finfo(np.float32).eps)


def build(model: str, sizes: dict[str, int], dtype: str) -> tuple[AnyKit, Task]:
    kit = importlib.import_module("tools.benchmark.sides.paddle").Side(dtype)
    task = MODELS[model].model(kit, **sizes)
    kit.set_dropout(False)
    return kit, task


def gradients(model: str, sizes: dict[str, int], dtype: str) -> Arrays:
    kit, task = build(model, sizes, dtype)
    loss, _ = task.forward(*task.batch())
    loss.backward()
    trained = ((key, p) for key, p in kit.model.named_parameters() if not p.stop_gradient)
    return {"loss": loss.numpy(), **{key: p.grad.numpy() for key, p in trained}}


def train(model: str, checkpoint: Path, resume: bool) -> Arrays:
    """Saves `checkpoint` halfway, or starts from it. The losses end with one in eval mode, which
    depends on the running statistics."""
    from tools.benchmark.sides.paddle import train_step

    import paddle

    # A .pdopt file is keyed by generated names, which restart here as in a new process.
    with paddle.utils.unique_name.guard():
        kit, task = build(model, SMALL[model], "float64")
        optimizer = paddle.optimizer.Adam(LEARNING_RATE, parameters=kit.model.parameters())
        files = {f"{checkpoint}.pdparams": kit.model, f"{checkpoint}.pdopt": optimizer}
        batches, losses = [task.batch() for _ in range(STEPS + 1)], []
        if resume:
            for path, owner in files.items():
                owner.set_state_dict(paddle.load(path))
        for step in range(SAVED_AFTER if resume else 0, STEPS):
            if step == SAVED_AFTER and not resume:
                for path, owner in files.items():
                    paddle.save(owner.state_dict(), path)
            losses.append(train_step(task, optimizer, batches[step])[0].item())
        kit.model.eval()
        return {"losses": np.array([*losses, task.forward(*batches[STEPS])[0].item()])}


def record(side: str, stage: str, folder: Path, models: list[str], full: bool) -> None:
    """Runs in the environment of `side`, and leaves its numbers in `folder`."""
    other = REFERENCE.name if side == OURS.name else OURS.name
    for model in models:
        stem, sizes = f"{side}-{model}", MODELS[model].sizes if full else SMALL[model]
        if stage == "resume":
            runs = {"resumed": train(model, folder / f"{other}-{model}", resume=True)}
        else:
            runs = {dtype: gradients(model, sizes, dtype) for dtype in ("float32", "float64")}
            runs["trained"] = train(model, folder / stem, resume=False)
        for run, arrays in runs.items():
            np.savez(folder / f"{stem}-{run}", **arrays)


class Check(NamedTuple):
    name: str
    error: float
    limit: float
    reference_error: float | None = None

    @property
    def passed(self) -> bool:
        return self.error <= self.limit


def worst_gradient(run: Arrays, truth: Arrays) -> float:
    """The largest relative error of any one gradient. Some are zero but for rounding, such as that
    of the attention keys' bias, so none counts as smaller than a hundredth of the median."""
    if {k: x.shape for k, x in run.items()} != {k: x.shape for k, x in truth.items()}:
        return np.inf
    norms = {key: np.linalg.norm(x) for key, x in truth.items() if key != "loss"}
    floor = np.median(list(norms.values())) / 100
    return np.max([np.linalg.norm(run[k] - truth[k]) / max(n, floor) for k, n in norms.items()])


def loss_error(run: Arrays, truth: Arrays) -> float:
    return abs(run["loss"] / truth["loss"] - 1)


def compare(folder: Path, model: str) -> Iterator[Check]:
    def both(run: str) -> Iterator[Arrays]:
        return (dict(np.load(folder / f"{s.name}-{model}-{run}.npz")) for s in (OURS, REFERENCE))

    (ours32, theirs32), (ours64, truth) = both("float32"), both("float64")
    for name, error in (("loss", loss_error), ("gradients", worst_gradient)):
        theirs = error(theirs32, truth)
        limit = FLOAT32_FACTOR * max(theirs, ROUNDING)
        yield Check(f"float32 {name}", error(ours32, truth), limit, theirs)
    yield Check("float64 gradients", worst_gradient(ours64, truth), FLOAT64_LIMIT)

    ours, theirs = (run["losses"] for run in both("trained"))
    we_resumed, they_resumed = (run["losses"] for run in both("resumed"))
    differences = {
        f"losses of {STEPS} float64 steps": ours - theirs,
        "we resume its checkpoint": we_resumed - theirs[SAVED_AFTER:],
        "it resumes our checkpoint": they_resumed - ours[SAVED_AFTER:],
    }
    for name, difference in differences.items():
        yield Check(name, np.abs(difference).max(), LOSS_LIMIT)


def run_sides(folder: str) -> None:
    REFERENCE.install()
    for stage in ("train", "resume"):
        for side in (OURS, REFERENCE):
            command = [str(side.python), "-m", "tools.parity", *sys.argv[1:]]
            done = subprocess.run(
                [*command, "--record", side.name, stage, folder],
                cwd=ROOT,
                env=side.environment,
                capture_output=True,
                errors="replace",
                timeout=TIMEOUT_S,
            )
            if status := done.returncode:
                raise Failure(f"{done.stderr}{side.label} failed to {stage}, with status {status}")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.parity", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=list(SMALL), default=list(SMALL))
    parser.add_argument("--full", action="store_true", help="take gradients at benchmark sizes")
    parser.add_argument("--record", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.record:
        side, stage, folder = options.record
        record(side, stage, Path(folder), options.models, options.full)
        return 0

    with tempfile.TemporaryDirectory() as folder:
        try:
            run_sides(folder)
        except (Failure, subprocess.TimeoutExpired) as failure:
            sys.exit(str(failure))
        checks = [(m, check) for m in options.models for check in compare(Path(folder), m)]

    def cells(model: str, check: Check) -> list[str]:
        numbers = (check.error, check.reference_error, check.limit)
        shown = ("-" if number is None else f"{number:.1e}" for number in numbers)
        return [f"{model}: {check.name}", *shown, "ok" if check.passed else "MISS"]

    print(
        "Errors of one pass are relative to the reference's float64 run; the others are absolute.\n"
    )
    header = ["Check", "Our error", "Reference's error", "Limit", "Result"]
    print(table(header, (cells(*pair) for pair in checks)))
    return not all(check.passed for _, check in checks)


if __name__ == "__main__":
    sys.exit(main())
