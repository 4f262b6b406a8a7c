"""A short run of the mutations of `tools.fuzz.files`, and what it takes for a fault."""

import contextlib
import dataclasses
import importlib
import signal
import sys
from collections import Counter
from pathlib import Path
from random import Random

import pytest

from paddle.framework.io_unpickle import CheckpointError

sys.path.insert(0, str(Path(__file__).parents[2]))
PARSERS = importlib.import_module("tools.fuzz.files.__main__").PARSERS
judge = importlib.import_module("tools.fuzz.files.parser")


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """The deadlines would fail a slow build, and one of them ends the process."""
    monkeypatch.setattr(judge, "LOAD_SECONDS", 60)
    monkeypatch.setattr(judge, "STUCK_SECONDS", 120)
    handler = signal.getsignal(signal.SIGVTALRM)
    yield
    signal.signal(signal.SIGVTALRM, handler)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", PARSERS)
def test_mutations_load_or_are_refused(name):
    # Nothing bounds this process's memory, so programs are not run.
    parser = dataclasses.replace(PARSERS[name], use=lambda loaded: None)
    seeds, rng, outcomes = list(parser.seeds()), Random(0), Counter()
    while outcomes.total() < 300:
        data = rng.choice(seeds)
        with contextlib.suppress(IndexError):  # It has no part of the kind that was drawn.
            data = parser.mutate(data, rng)
        outcomes[judge.attempt(parser, data).partition(":")[0]] += 1
    assert outcomes["refused"] > 30
    assert any(judge.attempt(parser, data).startswith("loaded") for data in seeds)


def hides_an_allocation(data):
    try:
        bytes(2**62)
    except MemoryError:
        raise CheckpointError("it is damaged") from None


@pytest.mark.parametrize(
    ("stage", "function", "verdict"),
    [
        ("load", lambda data: data[0], "IndexError on loading"),
        ("load", lambda data: all(True for _ in iter(int, 1)), "_Overdue on loading"),
        ("load", hides_an_allocation, "MemoryError on loading"),
        ("use", lambda loaded: loaded.absent, "AttributeError on use"),
    ],
)
def test_a_fault_is_noticed(stage, function, verdict, monkeypatch):
    monkeypatch.setattr(judge, "LOAD_SECONDS", 0.1)
    parser = dataclasses.replace(PARSERS["pdparams"], **{"load": bytes, stage: function})
    with pytest.raises(judge.Fault, match=verdict):
        judge.attempt(parser, b"")
