"""One side of `tools.benchmark.serving`, in a process of its own."""

import importlib
import os
import random
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from tools.benchmark.peers import CORES
from tools.benchmark.worker import SAMPLED_VALUES, Evidence, Workload, serve

Predict = Callable[[np.ndarray], list[np.ndarray]]
TOKENS = 1000


def sample(shape: list[int], dtype: str) -> np.ndarray:
    rng = np.random.default_rng(shape)
    return rng.integers(0, TOKENS, shape) if dtype == "int64" else rng.standard_normal(shape, dtype)


def paddle_predictor(inference: Any, prefix: str) -> Predict:
    """The calls that PaddleX makes, for ours and the reference alike."""
    program = next(filter(os.path.exists, (f"{prefix}.json", f"{prefix}.pdmodel")))
    config = inference.Config(program, f"{prefix}.pdiparams")
    config.disable_gpu()
    config.enable_mkldnn()
    config.set_cpu_math_library_num_threads(CORES)
    config.enable_new_ir(True)
    config.enable_new_executor()
    config.set_optimization_level(3)
    config.enable_memory_optim()
    config.disable_glog_info()
    predictor = inference.create_predictor(config)
    feed = predictor.get_input_handle(predictor.get_input_names()[0])
    fetches = [predictor.get_output_handle(name) for name in predictor.get_output_names()]

    def predict(x: np.ndarray) -> list[np.ndarray]:
        feed.reshape(x.shape)
        feed.copy_from_cpu(x)
        predictor.run()
        return [fetch.copy_to_cpu() for fetch in fetches]

    return predict


def onnx_predictor(onnxruntime: Any, path: str) -> Predict:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORES
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    return lambda x: session.run(None, {name: x})


class Serving(Workload):
    def __init__(self, side: str) -> None:
        super().__init__(None, side)
        self.library = importlib.import_module(self.framework)
        if self.framework == "paddle":
            importlib.import_module("paddle.inference")

    def version(self) -> str:
        return self.library.__version__

    def evidence(self, first_result: list[np.ndarray]) -> Evidence:
        picks = [y.ravel()[:: y.size // SAMPLED_VALUES | 1] for y in first_result]
        return {"model outputs": np.concatenate(picks).tolist()}

    def load(self, prefix: str, onnx: str, shape: list[int], dtype: str) -> tuple[float, Evidence]:
        """The seconds from the files to the first outputs."""
        x, began = sample(shape, dtype), perf_counter()
        if self.framework == "paddle":
            self.predict = paddle_predictor(self.library.inference, prefix)
        else:
            self.predict = onnx_predictor(self.library, onnx)
        outputs = self.predict(x)
        return perf_counter() - began, self.evidence(outputs)

    def feed(self, shape: list[int], dtype: str) -> tuple[float, Evidence]:
        self.call, self.calls_per_timing = partial(self.predict, sample(shape, dtype)), 1
        return self.start()

    def build(self) -> None:
        """`feed` has made the call."""

    def random_sizes(self, sides: list[int], runs: int) -> tuple[list[int], list[float]]:
        """The resident bytes after each run; and for each new size, its time over a repeat's."""
        draw, seen = partial(random.Random(0).randrange, *sides), set()
        pixels = sample([3 * sides[1] ** 2], "float32")
        resident, ratios = [], []

        def seconds(x: np.ndarray) -> float:
            began = perf_counter()
            self.predict(x)
            return perf_counter() - began

        for _ in range(runs):
            size = height, width = draw(), draw()
            x = pixels[: 3 * height * width].reshape(1, 3, height, width)
            first = seconds(x)
            if size not in seen:
                seen.add(size)
                ratios.append(first / seconds(x))
            pages = Path("/proc/self/statm").read_text().split()[1]
            resident.append(int(pages) * os.sysconf("SC_PAGE_SIZE"))
        return resident, ratios


if __name__ == "__main__":
    serve(partial(Serving, sys.argv[1]))
