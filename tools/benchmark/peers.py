"""The peers: where each is installed, and the settings that it runs with."""

import asyncio
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HOME = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "paddlewheel", "peers")
CORES = len(os.sched_getaffinity(0))
INSTALL_TIMEOUT_S = 1800

# Inherited values of these would hold a side back, or show it another side's packages.
UNSET = {"OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"}
UNSET |= {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONPATH"}


class Failure(Exception):
    """A side could not be installed, crashed, hung or gave another answer."""


@dataclass(frozen=True)
class Peer:
    name: str
    label: str
    packages: tuple[str, ...] = ()
    from_conda: bool = False
    settings: dict[str, str] = field(default_factory=dict)

    @property
    def is_ours(self) -> bool:
        return self.name in ("ours", "eager")

    @property
    def python(self) -> Path:
        return Path(sys.executable) if self.is_ours else HOME / self.name / "bin" / "python"

    @property
    def environment(self) -> dict[str, str]:
        inherited = {key: value for key, value in os.environ.items() if key not in UNSET}
        if self.is_ours:
            return inherited
        return inherited | {"OMP_NUM_THREADS": str(CORES), "PYTHONNOUSERSITE": "1"} | self.settings

    def install(self) -> None:
        """Creates the peer's environment unless it exists. A failure leaves none behind."""
        if self.python.exists():
            return
        prefix = HOME / self.name
        print(f"Installing {self.label} in {prefix}", file=sys.stderr)
        try:
            (self._install_conda if self.from_conda else self._install_pip)(prefix)
        except BaseException as error:
            shutil.rmtree(prefix, ignore_errors=True)
            if not isinstance(error, Exception):
                raise
            raise Failure(f"not installed: {error}") from error

    def _install_pip(self, prefix: Path) -> None:
        subprocess.run([sys.executable, "-m", "venv", "--clear", prefix], check=True)
        command = [str(self.python), "-m", "pip", "install", "--quiet", *self.packages]
        subprocess.run(
            command, env=self.environment, stdout=sys.stderr, timeout=INSTALL_TIMEOUT_S, check=True
        )

    def _install_conda(self, prefix: Path) -> None:
        import rattler

        async def create() -> None:
            virtual = rattler.VirtualPackage.detect()
            records = await rattler.solve(["conda-forge"], self.packages, virtual_packages=virtual)
            await rattler.install(records, target_prefix=prefix, show_progress=False)

        asyncio.run(asyncio.wait_for(create(), INSTALL_TIMEOUT_S))


# Paddle uses one core, whatever OMP_NUM_THREADS says, until its own flag allows more.
PADDLE_FLAGS = {"FLAGS_paddle_num_threads": str(CORES), "FLAGS_use_onednn": "1"}

OURS = Peer("ours", "paddlewheel")
PEERS = {
    peer.name: peer
    for peer in (
        Peer("eager", "Our eager mode"),
        # The reference also runs examples/, hence scikit-learn and tqdm.
        Peer(
            "paddle",
            "Paddle",
            ("paddlepaddle==3.3.1", "scikit-learn", "tqdm"),
            settings=PADDLE_FLAGS,
        ),
        # conda-forge's build comes without the CUDA libraries.
        Peer(
            "torch",
            "PyTorch",
            ("python 3.11.*", "pytorch-cpu", "torchvision", "numpy"),
            from_conda=True,
        ),
        Peer("jax", "JAX", ("jax",), settings={"JAX_PLATFORMS": "cpu"}),
        # It runs the models as we export them.
        Peer(
            "onnxruntime",
            "onnxruntime",
            ("onnxruntime", "onnx"),
            settings={"EXPORTER": sys.executable},
        ),
        Peer("numpy", "NumPy", ("numpy>=2",)),
    )
}
