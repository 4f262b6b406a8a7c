"""What is fuzzed, and what counts as a fault."""

import contextlib
import re
import signal
import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from tools.fuzz.worker import CPP_LIBRARY_ERROR

from paddle.framework.io_unpickle import CheckpointError

TESTS = Path(__file__).parents[3] / "test" / "python"
# Seconds of CPU.
LOAD_SECONDS = 2
USE_SECONDS = 0.25
STUCK_SECONDS = 8
_CATEGORY = re.compile(r"\((?!Fatal)[A-Z]\w+\) ")


@dataclass
class Parser:
    seeds: Callable[[], Iterable[bytes]]
    # Changes one part, and keeps checksums and lengths right. It may raise if the file is unsound.
    mutate: Callable[[bytes, Random], bytes]
    load: Callable[[bytes], Any]
    # The ends of the paths whose coverage guides the search.
    sources: tuple[str, ...]
    use: Callable[[Any], Any] = lambda loaded: None
    # Makes a file of mutated bytes, which would otherwise not get past its checksums.
    reseal: Callable[[bytes], bytes] = bytes


class Fault(Exception):
    """Its text names the kind of fault, and its cause has the details."""


class _Overdue(BaseException):
    pass


@contextlib.contextmanager
def _deadline(seconds: float) -> Iterator[None]:
    def interrupt(*_: Any) -> None:
        raise _Overdue

    signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_PROF, STUCK_SECONDS)  # It ends the process.
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.setitimer(signal.ITIMER_PROF, 0)


def _origin(error: BaseException) -> BaseException:
    while earlier := error.__cause__ or error.__context__:
        error = earlier
    return error


def _fault(stage: str, error: BaseException) -> Fault:
    frames = traceback.extract_tb(error.__traceback__)
    frame = next((f for f in reversed(frames) if "/paddle/" in f.filename), frames[-1])
    return Fault(f"{type(error).__name__} on {stage}, at {frame.filename}:{frame.lineno}")


def _is_deliberate(error: Exception) -> bool:
    if CPP_LIBRARY_ERROR.search(str(error)):
        return False
    raised = traceback.extract_tb(error.__traceback__)[-1].line.startswith("raise")
    return raised or isinstance(error, MemoryError) or bool(_CATEGORY.match(str(error)))


def attempt(parser: Parser, data: bytes) -> str:
    """How it went, in words. Raises a Fault unless that was fair."""
    try:
        with _deadline(LOAD_SECONDS):
            loaded = parser.load(data)
    except (Exception, _Overdue) as error:
        is_clear = isinstance(error, CheckpointError) and not CPP_LIBRARY_ERROR.search(str(error))
        if is_clear and not isinstance(_origin(error), MemoryError):
            return f"refused: {error}"
        raise _fault("loading", _origin(error) if is_clear else error) from error
    try:
        with _deadline(USE_SECONDS):
            summary = parser.use(loaded)
    except _Overdue:  # A sound program may loop forever, so long as Ctrl-C stops it.
        return "loaded, and interrupted"
    except Exception as error:
        if _is_deliberate(error):
            return f"loaded, and failed: {error}"
        raise _fault("use", error) from error
    return f"loaded: {summary}"
