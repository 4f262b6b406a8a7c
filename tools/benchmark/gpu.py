"""The benchmark's rows on one device, beside PyTorch eager in the same process.

Usage: python -m tools.benchmark.gpu [--device cpu] [ROW or GROUP ...]
"""

import argparse
import math
import statistics
import time
from collections.abc import Callable
from typing import Any

from tools.benchmark.kit import AnyKit
from tools.benchmark.rows import GROUPS, ROWS, OpRow, Row, TrainingRow

ROUNDS = 7
ROUND_SECONDS = 0.05


def workload(row: Row, side: Callable[..., AnyKit]) -> Callable[[], Any]:
    if isinstance(row, TrainingRow):
        kit = side()
        return kit.trainer(row.model(kit, **row.sizes))
    assert isinstance(row, OpRow)
    kit = side(row.dtype)
    return kit.op(row.op, [kit.tensor(kit.data(*shape), row.with_grad) for shape in row.shapes])


def seconds_each(call: Callable[[], Any], count: int, wait: Callable[[], None]) -> float:
    wait()
    start = time.perf_counter()
    for _ in range(count):
        call()
    wait()
    return (time.perf_counter() - start) / count


def median_seconds(calls: list[Callable[[], Any]], wait: Callable[[], None]) -> list[float]:
    """The sides take turns, so that a change of clocks meets both."""
    for call in calls:
        seconds_each(call, 3, wait)
    counts = [math.ceil(ROUND_SECONDS / seconds_each(call, 3, wait)) for call in calls]
    rounds = [list(map(seconds_each, calls, counts, [wait] * len(calls))) for _ in range(ROUNDS)]
    return [statistics.median(side) for side in zip(*rounds, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=["small", "large", "matmul", "train"])
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    arguments = parser.parse_args()

    import torch
    from tools.benchmark.sides import paddle as ours
    from tools.benchmark.sides import torch as theirs

    import paddle

    paddle.set_device(arguments.device)
    if arguments.device == "gpu":
        torch.set_default_device("cuda")
        # Both sides use TF32 in convolutions alone. PyTorch would use it in an LSTM too.
        torch.backends.cudnn.rnn.fp32_precision = "ieee"
        print(f"{paddle.device.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    wait = torch.cuda.synchronize if arguments.device == "gpu" else lambda: None

    results = []
    for name in (name for given in arguments.rows for name in GROUPS.get(given, [given])):
        calls = [workload(ROWS[name], side.Side) for side in (ours, theirs)]
        own, other = median_seconds(calls, wait)
        results.append((other / own, ROWS[name], own, other))

    print("| Workload | paddlewheel, µs | PyTorch, µs | Speed-up |\n|---|--:|--:|--:|")
    for ratio, row, own, other in sorted(results, key=lambda result: -result[0]):
        print(f"| {row.title} | {own * 1e6:,.1f} | {other * 1e6:,.1f} | {ratio:.2f} |")
    if training := [ratio for ratio, row, *_ in results if isinstance(row, TrainingRow)]:
        print(f"\nGeometric mean over training: {statistics.geometric_mean(training):.2f}")


if __name__ == "__main__":
    main()
