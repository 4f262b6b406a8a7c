"""Races the predictor against the reference's and onnxruntime: `python -m tools.benchmark.serving`.

The reference exports the models of `python -m tools.conformance models`, once. It runs them with
oneDNN on, and onnxruntime runs our conversion. All three use every core, and are timed from a NumPy
input to NumPy outputs. The exit status is 1 if our side fails or its outputs differ.
"""

import argparse
import compileall
import fnmatch
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from tools.benchmark import report
from tools.benchmark.measure import TURN_S, Result, Timing, Worker, check_agreement
from tools.benchmark.peers import OURS, PEERS, ROOT, Failure, Peer
from tools.benchmark.rows import Row
from tools.conformance.models import MODELS, WRITERS, exported, writer

# The predictor's Config chooses oneDNN and the threads, so the flags of eager mode stay off.
RIVALS = [replace(PEERS["paddle"], settings={}), PEERS["onnxruntime"]]
LOAD, BATCHES = "Loading and the first run", {1: "Batch 1", 16: "Batch 16"}
TURNS = 3
# A side that has used this much time on a row takes no further turn.
ENOUGH_S = 0.5
TIMEOUT_S = 120

# The side of a square image at each batch size, for a model that takes any size.
SIDES = {1: 224, 16: 96}
HEAVY_SIDES = {1: 128, 16: 64}
HEAVY = ("OCRNet", "DeepLabV3P")
OTHER_SHAPES = {
    "svtr_recogniser": {1: [48, 320], 16: [48, 160]},
    "db_detector": {1: [320, 320], 16: [128, 128]},
    "vgg11": {1: [224, 224], 16: [224, 224]},  # The reference fails on a smaller image.
    "transformer": {1: [128], 16: [64]},
    "bilstm": {1: [128], 16: [64]},
    "while": {1: [32, 64], 16: [32, 64]},
}

RANDOM_RUNS, SETTLING_RUNS = 5000, 500
# The arguments of `range` for an image's height and width.
RANDOM_SIDES = {"mobilenet_v3_small": (32, 225, 1), "db_detector": (32, 321, 32)}


def shape_of(name: str, batch: int) -> list[int]:
    first, second = (shape[1:] for shape in MODELS[name].shapes[:2])
    if first == second:
        return [batch, *first]
    side = (HEAVY_SIDES if name in HEAVY else SIDES)[batch]
    last = OTHER_SHAPES[name][batch] if name in OTHER_SHAPES else [side, side]
    return [batch, *first[: len(first) - len(last)], *last]


class Race:
    """A new process for each side. One that fails is out for the rest of the model's rows."""

    def __init__(self, peers: list[Peer]) -> None:
        self.failures: dict[str, str] = {}
        self.workers = {peer.name: start_worker(peer) for peer in (OURS, *peers)}

    def give_up(self, name: str, reason: str) -> None:
        self.failures[name] = reason
        if name in self.workers:
            self.workers.pop(name).close()

    @contextmanager
    def attempt(self, name: str) -> Iterator[Worker]:
        try:
            yield self.workers[name]
        except Failure as failure:
            self.give_up(name, str(failure))

    def running(self) -> Iterator[str]:
        """Ours comes first. Without it there is nothing to compare."""
        return (name for name in list(self.workers) if OURS.name in self.workers)

    def result(self, name: str, shape: list[int], timings: dict[str, Timing]) -> Result:
        row = Row(name, f"{name}, {'x'.join(map(str, shape))}", {}, ())
        disagreed = any(reason.startswith("disagrees") for reason in self.failures.values())
        timings = {side: timings[side] for side in self.running()}
        return Result(row, timings, dict(self.failures), disagreed)

    def checked(self, method: str, *arguments: object) -> dict[str, float]:
        """The seconds of one call by each side whose outputs agree with ours."""
        seconds, evidence = {}, {}
        for side in self.running():
            with self.attempt(side) as worker:
                seconds[side], evidence[side] = worker.ask(method, *arguments)
                check_agreement(evidence[OURS.name], evidence[side])
        return seconds

    def timed(self) -> dict[str, Timing]:
        timings = {side: Timing() for side in self.workers}
        for _ in range(TURNS):
            for side in self.running():
                with self.attempt(side) as worker:
                    if sum(turns := timings[side].turns) < ENOUGH_S:
                        turns.append(worker.ask("time", TURN_S))
        return timings


def start_worker(peer: Peer) -> Worker:
    return Worker(peer, ["tools.benchmark.serving_worker", peer.name], TIMEOUT_S)


def measure(name: str, folder: Path, peers: list[Peer]) -> Iterator[tuple[str, Result]]:
    race = Race(peers)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            prefix, onnx = str(folder / "inference"), f"{scratch}/model.onnx"
            if "onnxruntime" in race.workers:
                command = [sys.executable, "-m", "paddle.inference", "convert", prefix, onnx]
                if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
                    race.give_up("onnxruntime", f"not converted: {done.stderr.strip()[-300:]}")
            (folder / "inference.pdiparams").read_bytes()  # Every side finds its files cached.
            versions = {}
            for side in race.running():  # Imports overlap, and all end before anything is timed.
                with race.attempt(side) as worker:
                    versions[side] = worker.ask("version")
            shape, dtype = shape_of(name, 1), MODELS[name].dtype
            first = race.checked("load", prefix, onnx, shape, dtype)
        loads = {side: Timing(versions[side], turns=[first[side]]) for side in first}
        yield LOAD, race.result(name, shape, loads)
        for batch, title in BATCHES.items():
            shape = shape_of(name, batch)
            race.checked("feed", shape, dtype)
            yield title, race.result(name, shape, race.timed())
    finally:
        for worker in race.workers.values():
            worker.close()


def random_sizes(name: str, folder: Path) -> list[str]:
    worker, sides = start_worker(OURS), RANDOM_SIDES[name]
    try:
        worker.ask("load", str(folder / "inference"), "", [1, 3, sides[0], sides[0]], "float32")
        resident, ratios = worker.ask("random_sizes", sides, RANDOM_RUNS)
    finally:
        worker.close()
    settled, most = resident[SETTLING_RUNS - 1], max(resident[SETTLING_RUNS - 1 :])
    return [
        f"{name}, sides {sides[0]} to {sides[1] - 1}",
        f"{settled / 1e6:.1f} MB",
        f"{most / 1e6:.1f} MB",
        f"{most / settled - 1:.1%}",
        str(len(ratios)),
        f"{statistics.median(ratios):.2f}x",
        f"{statistics.quantiles(ratios, n=20)[-1]:.2f}x",
    ]


def means(results: dict[str, list[Result]], peers: list[Peer]) -> str:
    def cell(rows: list[Result], peer: Peer) -> str:
        ratios = [row.ratios()[peer.name] for row in rows if peer.name in row.ratios()]
        return report.mean(ratios, len(rows))

    body = ([title, *(cell(rows, peer) for peer in peers)] for title, rows in results.items())
    return report.table(["", *(peer.label for peer in peers)], body)


def render(results: dict[str, list[Result]], peers: list[Peer], sizes: list[list[str]]) -> str:
    sections = {}
    if results:
        sections["Geometric means"] = means(results, peers)
        for title, rows in results.items():
            ordered = sorted(rows, key=report.best_ratio)
            text = report.by_side(ordered, [OURS, *peers], report.time_and_ratio)
            sections[f"{title}, worst first"] = text
        sections["Not measured"] = report.failures(results[BATCHES[16]], {})
    if sizes:
        header = ["Model", f"Resident after {SETTLING_RUNS}", "Most after that", "Growth"]
        header += ["New sizes", "New over repeated, median", "95th percentile"]
        sections[f"{RANDOM_RUNS:,} runs at random image sizes"] = report.table(header, sizes)
    parts = [f"### {title}\n\n{text}" for title, text in sections.items() if text]
    return "\n\n".join([report.setting(results.get(LOAD, []), peers, None), *parts])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m tools.benchmark.serving", description=__doc__)
    parser.add_argument(
        "--only",
        nargs="+",
        default=["*"],
        metavar="PATTERN",
        help="the models to race, such as 'mobilenet*', and `sizes` for the runs at random sizes",
    )
    names = [peer.name for peer in RIVALS]
    parser.add_argument("--peers", nargs="*", choices=names, default=names)
    parser.add_argument("--exported-by", choices=WRITERS, default=next(iter(WRITERS)))
    arguments = parser.parse_args()
    arguments.rows = [
        name
        for name in (*MODELS, "sizes")
        if any(fnmatch.fnmatch(name, pattern) for pattern in arguments.only)
    ]
    if not arguments.rows:
        parser.error(f"nothing matches {' '.join(arguments.only)}; the models are {list(MODELS)}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    peers = [peer for peer in RIVALS if peer.name in arguments.peers]
    raced = [name for name in arguments.rows if name in MODELS]
    resized = list(RANDOM_SIDES) if "sizes" in arguments.rows else []
    results: dict[str, list[Result]] = {}
    # As pip does for a wheel. Loading a model imports modules, and must not have to compile them.
    compileall.compile_dir(ROOT / "python", quiet=1)
    try:
        for peer in peers:
            peer.install()
        with writer(version := arguments.exported_by) as reference:
            folders = {name: exported(reference, version, name) for name in (*raced, *resized)}
        for name in raced:
            for title, result in measure(name, folders[name], peers):
                results.setdefault(title, []).append(result)
                print(f"{title}: {report.progress(result)}", file=sys.stderr)
        sizes = [random_sizes(name, folders[name]) for name in resized]
    except Failure as failure:
        sys.exit(f"The benchmark could not run: {failure}")
    print(render(results, peers, sizes))
    rows = (row for each in results.values() for row in each)
    return int(any(row.disagreed or OURS.name in row.failures for row in rows))


if __name__ == "__main__":
    sys.exit(main())
