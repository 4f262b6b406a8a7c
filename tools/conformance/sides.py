"""What the parts share: a long-lived process per side, a cache of results, and a score."""

import fnmatch
import hashlib
import os
import pickle
import select
import shutil
import signal
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tools.benchmark.peers import HOME, INSTALL_TIMEOUT_S, PEERS, ROOT, Failure, Peer
from tqdm import tqdm

REFERENCE, TORCH = PEERS["paddle"], PEERS["torch"]
CACHE = HOME.parent / "conformance"
# One thread, and the kernels that the reference runs by default.
PLAIN = {"OMP_NUM_THREADS": "1", "FLAGS_paddle_num_threads": "1", "FLAGS_use_onednn": "0"}


@dataclass
class Score:
    """A row of the table. Each case that does not pass is printed with its cause."""

    label: str
    target: float = 1.0
    passed: int = 0
    total: int = 0
    left_out: int = 0

    def add(self, case: str, miss: str | None) -> None:
        self.total += 1
        self.passed += not miss
        if miss:
            tqdm.write(f"{self.label}: miss: {case}: {miss}", sys.stderr)

    def leave_out(self, case: str, why: object) -> None:
        """For a case that cannot be judged, because the other side does not run it."""
        self.left_out += 1
        tqdm.write(f"{self.label}: left out: {case}: {why}", sys.stderr)

    @property
    def met(self) -> bool:
        return self.passed >= self.target * self.total


class Side:
    """A process that is started on first use, and again after a crash or a hang."""

    def __init__(self, peer: Peer, *paths: Path, timeout: float = 600, **settings: str) -> None:
        self.peer, self.paths, self.timeout, self.settings = peer, paths, timeout, settings
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> "Side":
        return self

    def __exit__(self, *_: object) -> None:
        if process := self.process:
            self.process = None
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.communicate()

    def _start(self) -> "subprocess.Popen[bytes]":
        self.peer.install()
        CACHE.mkdir(parents=True, exist_ok=True)
        with open(CACHE / f"{self.peer.name}.log", "ab") as log:
            return subprocess.Popen(
                [self.peer.python, "-m", "tools.conformance.worker", *self.paths],
                cwd=ROOT,
                env=self.peer.environment | PLAIN | self.settings,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )

    def call(self, module: str, function: str, *arguments: Any) -> Any:
        """The result of a function of this package, or a `Failure`."""
        process = self.process = self.process or self._start()
        assert process.stdin and process.stdout
        try:
            process.stdin.write(pickle.dumps((module, function, arguments)))
            process.stdin.flush()
            if not select.select([process.stdout], [], [], self.timeout)[0]:
                raise TimeoutError
            succeeded, result = pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            self.__exit__()
            hung = isinstance(error, TimeoutError)
            raise Failure(f"no answer in {self.timeout:g} s" if hung else "crashed") from error
        if not succeeded:
            raise Failure(result)
        return result

    def cached(self, module: str, function: str, *arguments: Any) -> Any:
        """`call`, remembered on disk, failures too. An edit to the module starts afresh."""
        source = Path(__file__).with_name(f"{module}.py").read_bytes()
        key = hashlib.sha256(source + repr((self.peer.packages, function, arguments)).encode())
        path = CACHE / "results" / module / key.hexdigest()[:32]
        if not path.exists():
            try:
                outcome = True, self.call(module, function, *arguments)
            except Failure as failure:
                outcome = False, str(failure)
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(f".{os.getpid()}")
            partial.write_bytes(pickle.dumps(outcome))
            partial.replace(path)
        succeeded, result = pickle.loads(path.read_bytes())
        if not succeeded:
            raise Failure(result)
        return result


def packages(name: str, *, needs: Sequence[str], alone: Sequence[str] = ()) -> Path:
    """A folder that any side can import from. Those in `alone` come without dependencies."""
    folder = CACHE / name
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        print(f"Installing {' '.join(alone or needs)} in {folder}", file=sys.stderr)
        pip = [
            sys.executable,
            "-m",
            "pip",
            "install",
            "--quiet",
            "--no-compile",
            "--target",
            str(partial),
        ]
        for arguments in filter(None, [needs, alone and ["--no-deps", *alone]]):
            subprocess.run([*pip, *arguments], timeout=INSTALL_TIMEOUT_S, check=True)
        partial.rename(folder)
    return folder


def selected(names: Iterable[str], arguments: Namespace) -> Iterator[str]:
    """The names that `--only` asks for, with a progress bar on a terminal."""
    wanted = [name for name in names if any(fnmatch.fnmatch(name, p) for p in arguments.only)]
    yield from tqdm(wanted, disable=None, leave=False)


def relative_error(ours: Any, theirs: Any) -> float:
    """The largest difference, as a share of their largest value."""
    if np.shape(ours) != np.shape(theirs):
        return np.inf
    difference = np.abs(np.subtract(ours, theirs, dtype=np.float64)).max(initial=0)
    return float(difference and difference / np.abs(theirs).max())
