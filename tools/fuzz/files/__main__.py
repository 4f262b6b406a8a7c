"""Coverage-guided fuzzing of one parser, with atheris. It lists the faults, and keeps their files.

python -m tools.fuzz.files pdparams --seconds 600
python -m tools.fuzz.files pdparams --show build/fuzz/pdparams/fault-0a1b2c3d
"""

import argparse
import contextlib
import faulthandler
import gc
import multiprocessing
import os
import re
import signal
import sys
import time
import types
import zlib
from collections import Counter
from multiprocessing.connection import Connection
from pathlib import Path
from random import Random

from tools.fuzz.files import parameters, programs
from tools.fuzz.files.parser import Fault, Parser, attempt
from tools.fuzz.worker import limit_resources

from paddle import _C

PARSERS = {
    "pdmodel": programs.OURS,
    "upstream-pdmodel": programs.DESC,
    "upstream-json": programs.JSON,
    "pdiparams": parameters.WEIGHTS,
    "pdparams": parameters.CHECKPOINT,
    "v2-tar": parameters.TAR,
}
MAX_BYTES = 2**15
OUTCOME_COUNTERS = 2**13
RUNS_PER_WORKER = 30_000  # Its memory is bounded, and libFuzzer's share and interned sizes grow.


class Progress:
    """In shared memory, so that it outlives a worker."""

    def __init__(self) -> None:
        self.data = multiprocessing.RawArray("c", 4 * MAX_BYTES)  # of the file being loaded
        self.size = multiprocessing.RawValue("q")
        self.runs = multiprocessing.RawValue("q")
        self.loaded = multiprocessing.RawValue("q")
        self.seconds = multiprocessing.RawValue("d")


def name_of(data: bytes) -> str:
    return f"{zlib.crc32(data):08x}"


def instrument(sources: tuple[str, ...]) -> list[types.FunctionType]:
    """Has atheris follow these files. It cannot see into C++, so each outcome also calls one of
    the functions returned, and a new message from there counts as new coverage."""
    import atheris

    for function in gc.get_objects():
        if type(function) is types.FunctionType and any(
            source in function.__code__.co_filename for source in sources
        ):
            atheris.instrument_func(function)
    return [atheris.instrument_func(lambda: None) for _ in range(OUTCOME_COUNTERS)]


def work(
    parser: Parser,
    counters: list[types.FunctionType],
    options: argparse.Namespace,
    progress: Progress,
    faults: Connection,
) -> None:
    import atheris

    start, seeds = time.process_time() - progress.seconds.value, list(parser.seeds())

    last_run = progress.runs.value + RUNS_PER_WORKER

    def test(data: bytes) -> None:
        progress.seconds.value = time.process_time() - start
        if progress.seconds.value > options.seconds or progress.runs.value == last_run:
            os._exit(0)
        progress.data[: len(data)], progress.size.value = data, len(data)
        progress.runs.value += 1
        if progress.runs.value % 1000 == 0:
            _C.empty_cache()
        try:
            outcome = attempt(parser, data)
        except Fault as fault:
            faults.send((str(fault), data))
            return
        progress.loaded.value += outcome.startswith("loaded")
        wording = re.sub(r"""['"].*|\[.*?\]|\S*\d\S*|operators: .*""", "", outcome[:200])
        counters[zlib.crc32(wording.encode(errors="replace")) % len(counters)]()

    def mutate(data: bytes, limit: int, seed: int) -> bytes:
        rng = Random(seed)
        if rng.random() < 0.85:
            with contextlib.suppress(Exception):  # It has lost the structure that this needs.
                # Most of the corpus is refused early, and sound files reach further.
                sound = rng.random() < 0.4
                return parser.mutate(rng.choice(seeds) if sound else data, rng)[:limit]
        return parser.reseal(atheris.Mutate(data, limit))[:limit]

    with open(options.folder / "log", "a") as log:
        os.dup2(log.fileno(), 2)
    # Deadlines are in CPU time and a worker's death is noticed, so libFuzzer watches for neither.
    flags = ["-timeout=86400", "-rss_limit_mb=0", "-reload=0", f"-max_len={MAX_BYTES}"]
    flags += [f"-handle_{name}=0" for name in ("segv", "bus", "abrt", "ill", "fpe")]
    flags += ["-mutate_depth=3", f"-seed={options.seed + progress.runs.value + 1}"]
    flags += [f"-artifact_prefix={options.folder}/"]
    atheris.Setup(["fuzz", *flags, str(options.folder / "corpus")], test, custom_mutator=mutate)
    limit_resources()
    atheris.Fuzz()


def run(parser: Parser, options: argparse.Namespace) -> int:
    """The count of faults. The first of each kind is printed."""
    corpus = options.folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for data in parser.seeds():
        (corpus / name_of(data)).write_bytes(data[:MAX_BYTES])
    context, counters = multiprocessing.get_context("fork"), instrument(parser.sources)
    gc.freeze()
    progress, faults = Progress(), Counter()

    def report(kind: str, data: bytes) -> None:
        if not faults[kind]:
            (path := options.folder / f"fault-{name_of(data)}").write_bytes(data)
            print(f"{path}: {kind}", flush=True)
        faults[kind] += 1

    while progress.seconds.value <= options.seconds:
        reader, writer = context.Pipe(duplex=False)
        worker = context.Process(target=work, args=(parser, counters, options, progress, writer))
        worker.start()
        writer.close()
        with contextlib.suppress(EOFError):
            while True:
                report(*reader.recv())
        worker.join()
        if worker.exitcode > 0:
            sys.exit(f"The fuzzer itself failed; see {options.folder / 'log'}")
        if worker.exitcode:
            data, end = progress.data[: progress.size.value], signal.Signals(-worker.exitcode).name
            report(f"{'stuck' if end == 'SIGPROF' else end} at run {progress.runs.value}", data)
            for path in corpus.iterdir():  # The next worker starts by loading them all.
                if path.read_bytes() == data:
                    path.unlink()
    edges = re.findall(r"cov: (\d+)", (options.folder / "log").read_text(errors="replace"))
    print(f"{progress.runs.value} files, of which {progress.loaded.value} loaded: ", end="")
    print(f"{faults.total()} faults. Coverage: {[0, *edges][-1]} branches and outcomes.")
    return faults.total()


def main() -> None:
    command = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    command.add_argument("parser", choices=PARSERS)
    command.add_argument("--seconds", type=float, default=600, help="of CPU")
    command.add_argument("--seed", type=int, default=0)
    command.add_argument("--folder", type=Path, help="for the corpus; build/fuzz/PARSER by default")
    command.add_argument("--show", type=Path, metavar="FILE", help="load this file alone")
    options = command.parse_args()
    options.folder = options.folder or Path("build/fuzz", options.parser)
    parser = PARSERS[options.parser]
    if options.show is None:
        sys.exit(run(parser, options) > 0)
    limit_resources()
    faulthandler.enable()
    faulthandler.register(signal.SIGPROF, chain=True)
    print(attempt(parser, options.show.read_bytes()))


if __name__ == "__main__":
    main()
