"""Runs numbered trials in a worker of bounded memory and time, and lists those that fault.

python -m tools.fuzz --trials 1000000
python -m tools.fuzz --show 81234      # prints that trial's arguments, and runs it
"""

import argparse
import faulthandler
import io
import multiprocessing
import re
import signal
import sys
import traceback
from collections import Counter
from multiprocessing.connection import Connection

from tools.fuzz.calls import Target, Trial, all_targets, recorded_options
from tools.fuzz.worker import CPP_LIBRARY_ERROR, limit_resources

from paddle.vision.image import opencv

CPU_SECONDS = 2  # of one trial
WAIT_SECONDS = 300  # of one trial that is stuck without computing
TRIALS_PER_WORKER = 20_000
DEATHS_PER_TARGET = 2  # after which it is skipped
# These tell of a slip in our code, whatever the arguments were.
SLIPS = (SystemError, NameError, RecursionError, StopIteration, ZeroDivisionError)


class Progress:
    """In shared memory, so that it outlives a worker."""

    def __init__(self) -> None:
        self.number = multiprocessing.RawValue("q")  # of the trial under way
        self.calls = multiprocessing.RawValue("q")
        self.results = multiprocessing.RawArray("q", len(all_targets()))


def slip_in(error: Exception) -> str | None:
    """Where `error` arose, unless it is a fair answer to bad arguments."""
    if not (
        isinstance(error, (*SLIPS, AssertionError))
        or (isinstance(error, RuntimeError) and CPP_LIBRARY_ERROR.search(str(error)))
    ):
        return None
    frame = traceback.extract_tb(error.__traceback__)[-1]
    deliberate = frame.line.startswith("raise") or (
        isinstance(error, AssertionError) and error.args
    )
    if deliberate:
        return None
    return f"{type(error).__name__} at {frame.filename}:{frame.lineno}: {str(error)[:100]}"


def attempt(trial: Trial) -> None:
    # Both timers end the process, which nothing else can do to a loop in C++.
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    signal.alarm(WAIT_SECONDS)
    trial.run()


def target_of(number: int) -> Target:
    return all_targets()[number % len(all_targets())]


def work(seed: int, numbers: list[int], progress: Progress, slips: Connection) -> None:
    limit_resources()
    sys.stdout = io.StringIO()  # Schedulers print.
    for progress.number.value in numbers:
        number = progress.number.value
        trial = Trial(seed, number, target_of(number))
        try:
            attempt(trial)
            progress.results[number % len(progress.results)] += 1
        except Exception as error:
            if slip := slip_in(error):
                slips.send((number, slip))
        progress.calls.value += trial.calls


def run(seed: int, trials: int, only: str) -> int:
    """The count of faults. The first of each kind is printed."""
    context, targets = multiprocessing.get_context("fork"), all_targets()
    recorded_options()  # Once, for all workers.
    opencv()  # Its OpenBLAS crashes if it loads under the limit on memory.
    progress = Progress()
    chosen = {target.name for target in targets if re.search(only, target.name)}
    faults, deaths, start = Counter(), Counter(), 0

    def report(number: int, fault: str, kind: str) -> None:
        if not faults[kind]:
            print(f"trial {number}, {target_of(number).name}: {fault}", flush=True)
        faults[kind] += 1

    while start < trials:
        batch = range(start, min(start + TRIALS_PER_WORKER, trials))
        alive = {name for name in chosen if deaths[name] < DEATHS_PER_TARGET}
        numbers, start = [n for n in batch if target_of(n).name in alive], batch.stop
        if not numbers:
            continue
        reader, writer = context.Pipe(duplex=False)
        worker = context.Process(target=work, args=(seed, numbers, progress, writer))
        worker.start()
        writer.close()
        try:
            while True:
                number, slip = reader.recv()
                report(number, slip, slip.partition(": ")[0])
        except EOFError:
            worker.join()
        if worker.exitcode:
            number = progress.number.value
            end = signal.Signals(-worker.exitcode).name if worker.exitcode < 0 else "an exit"
            report(number, "too slow" if end in ("SIGPROF", "SIGALRM") else end, str(number))
            deaths[target_of(number).name] += 1
            start = number + 1
    results, made = progress.results, progress.calls.value
    succeeded = sum(map(bool, results))
    if trials >= 100 * len(targets):
        refusing = (t.name for t, count in zip(targets, results, strict=True) if not count)
        print("Never gave a result:", *(name for name in refusing if name in chosen))
    print(f"{made} calls of {len(chosen)} targets: {faults.total()} faults. ", end="")
    print(f"{sum(results)} trials, of {succeeded} targets, gave results.")
    return faults.total()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--trials", type=int, default=100_000)
    parser.add_argument("--only", default="", metavar="REGEX", help="skip other targets")
    parser.add_argument("--show", type=int, metavar="NUMBER", help="print and run one trial")
    options = parser.parse_args()
    if options.show is None:
        sys.exit(run(options.seed, options.trials, options.only) > 0)
    all_targets()
    opencv()
    limit_resources()
    faulthandler.enable()
    faulthandler.register(signal.SIGPROF, chain=True)
    attempt(Trial(options.seed, options.show, target_of(options.show), show=True))


if __name__ == "__main__":
    main()
