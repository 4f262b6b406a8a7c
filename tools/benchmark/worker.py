"""One side of one row, in a process of its own: `python -m tools.benchmark.worker SIDE ROW [SEED]`.

Each line of input is a JSON list of a `Workload` method and its arguments, and gets one line back.
"""

import importlib
import json
import math
import os
import resource
import statistics
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import repeat
from time import perf_counter
from typing import Any

import numpy as np
from tools.benchmark.kit import AnyKit, Tensor
from tools.benchmark.rows import EAGER, ROWS, InferenceRow, OpRow, Row, TrainingRow

SAMPLED_VALUES = 1000
SAMPLED_RANDOM_VALUES = 100_000
SHORTEST_TIMING_S = 0.002

FIRST_OP = {
    "paddle": "import paddle; paddle.ones([8]) + 1",
    "torch": "import torch; torch.ones(8) + 1",
    "jax": "import jax; (jax.numpy.ones(8) + 1).block_until_ready()",
    "numpy": "import numpy; numpy.ones(8) + 1",
}

Evidence = dict[str, list[float]]
"""Numbers that all sides must agree on, by the name of their tolerance."""


class Workload:
    call: Callable[[], Any]
    memory_owner = resource.RUSAGE_SELF

    def __init__(self, row: Any, side: str) -> None:
        self.row, self.framework = row, "paddle" if side in ("ours", EAGER) else side
        self.calls_per_timing = 1

    def build(self) -> None:
        raise NotImplementedError

    def evidence(self, first_result: Any) -> Evidence:
        return {}

    def start(self) -> tuple[float, Evidence]:
        """The seconds that the first call takes, and what to compare with the other sides."""
        self.build()
        began = perf_counter()
        result = self.call()
        return perf_counter() - began, self.evidence(result)

    def time(self, seconds: float) -> float:
        """The median seconds per call, over calls that fill about `seconds`."""
        timings: list[float] = []
        call, deadline = self.call, perf_counter() + seconds
        while not timings or perf_counter() < deadline:
            began = perf_counter()
            for _ in repeat(None, self.calls_per_timing):
                call()
            timings.append((perf_counter() - began) / self.calls_per_timing)
            self.calls_per_timing = math.ceil(SHORTEST_TIMING_S / timings[-1])
        return statistics.median(timings)

    def peak_bytes(self) -> int:
        return resource.getrusage(self.memory_owner).ru_maxrss * 1024

    def version(self) -> str | None:
        return None


class Import(Workload):
    memory_owner = resource.RUSAGE_CHILDREN

    def build(self) -> None:
        command = [sys.executable, "-c", FIRST_OP[self.framework]]
        # pip compiled the other sides as it installed them. The first call compiles a checkout.
        settings = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
        self.call = partial(subprocess.run, command, check=True, env=settings)


class InProcess(Workload):
    def __init__(self, row: Any, side: str) -> None:
        super().__init__(row, side)
        module = importlib.import_module(f"tools.benchmark.sides.{self.framework}")
        kit = module.CapturedSide if side == "ours" else module.Side
        self.kit: AnyKit = kit(getattr(row, "dtype", "float32"))

    def version(self) -> str:
        return self.kit.version

    def sample(self, x: Tensor, count: int = SAMPLED_VALUES) -> np.ndarray:
        # An odd stride reaches every column of a matrix whose width is a power of two.
        return self.kit.sample(x, math.prod(x.shape) // count | 1)


class Op(InProcess):
    row: OpRow

    def build(self) -> None:
        kit, row = self.kit, self.row
        self.modes = ExitStack()
        if not row.with_grad:
            self.modes.enter_context(kit.inference())
        operands = [kit.tensor(kit.data(*shape), row.with_grad) for shape in row.shapes]
        self.call = kit.op(row.op, operands)

    def evidence(self, first_result: Tensor) -> Evidence:
        if self.row.op not in ("randn", "dropout"):
            return {f"{self.row.dtype} values": self.sample(first_result).tolist()}
        values = self.sample(first_result, SAMPLED_RANDOM_VALUES)
        return {
            "statistics": [float(x) for x in (values.mean(), values.std(), np.mean(values == 0))]
        }

    def peak_gflops(self) -> float:
        return importlib.import_module("paddle._C").fma_peak_gflops(self.row.dtype)


class Training(InProcess):
    row: TrainingRow

    def build(self) -> None:
        self.call = self.kit.trainer(self.row.model(self.kit, **self.row.sizes))
        if self.row.has_dropout:
            self.kit.set_dropout(False)

    def evidence(self, first_result: tuple[Tensor, Tensor]) -> Evidence:
        """The fall of the loss over one update vouches for the backward pass and for Adam."""
        before, output = map(self.sample, first_result)
        after = self.sample(self.call()[0])
        if self.row.has_dropout:
            self.kit.set_dropout(True)
            self.call()  # Warms up the dropout path, which has yet to be captured.
        return {"model outputs": output.tolist(), "fall of the loss": (before - after).tolist()}


class Inference(InProcess):
    row: InferenceRow

    def build(self) -> None:
        self.call = self.kit.predictor(self.row)
        self.modes = ExitStack()
        self.modes.enter_context(self.kit.inference())

    def evidence(self, first_result: Tensor) -> Evidence:
        return {"model outputs": self.sample(first_result).tolist()}


def load(side: str, row: Row) -> Workload:
    kinds = {OpRow: Op, TrainingRow: Training, InferenceRow: Inference, Row: Import}
    return kinds[type(row)](row, side)


def serve(create: Callable[[], Workload]) -> None:
    # In a group of its own, a paused worker is hung up by the kernel if the command is killed.
    os.setpgrp()
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever a framework prints stays out of the replies.
    workload = create()
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(workload, method)(*arguments)), file=replies, flush=True)


def main(side: str, row: str, seed: str | None = None) -> None:
    serve(partial(load, side, ROWS[row].resized(None if seed is None else int(seed))))


if __name__ == "__main__":
    main(*sys.argv[1:])
