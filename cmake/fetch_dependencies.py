"""Install the pinned native dependencies into a prefix, and make them fit to bundle.

Usage: python fetch_dependencies.py SPEC_FILE PREFIX
"""

import asyncio
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import rattler

PRIVATE_LIBSTDCXX = "libstdc++-onednn.so.6"


def read_specs(path: Path) -> list[str]:
    here = str(rattler.Platform.current())
    specs = []
    for line in path.read_text().splitlines():
        spec, _, platform = line.partition("#")[0].partition(";")
        if spec.strip() and platform.strip() in ("", here):
            specs.append(spec.strip())
    return specs


async def install(specs: list[str], prefix: Path) -> None:
    records = await rattler.solve(
        ["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, target_prefix=prefix, show_progress=False)


def patchelf(*arguments: str | Path) -> str:
    program = shutil.which("patchelf") or Path(sysconfig.get_path("scripts"), "patchelf")
    return subprocess.check_output([program, *arguments], text=True).strip()


def stage(library: Path, bundle: Path, name: str | None = None) -> Path:
    """Copies a library into the bundle under its soname, finding its neighbours by $ORIGIN."""
    copy = bundle / (name or patchelf("--print-soname", library))
    shutil.copy(library.resolve(), copy)
    subprocess.check_call(["strip", "--strip-unneeded", copy])
    patchelf("--set-rpath", "$ORIGIN", copy)
    return copy


def make_bundle(prefix: Path) -> None:
    """Gathers what the wheel ships. Linking against this folder alone keeps conda's
    libstdc++ away from our own code."""
    libraries, bundle = prefix / "lib", prefix / "bundle"
    bundle.mkdir()
    for name in ("hwy", "hwy_contrib", "sleef", "glog", "gflags", "gomp"):
        stage(libraries / f"lib{name}.so", bundle)
    (prefix / "testing").mkdir()
    stage(libraries / "libgtest.so", prefix / "testing")
    if (libraries / "libdnnl.so").exists():
        # oneDNN needs a newer libstdc++ than many systems have. Its interface is C, so it can
        # have a copy of its own beside the one that the process has already loaded.
        runtime = stage(libraries / "libstdc++.so.6", bundle, PRIVATE_LIBSTDCXX)
        patchelf("--set-soname", PRIVATE_LIBSTDCXX, runtime)
        onednn = stage(libraries / "libdnnl.so", bundle)
        patchelf("--replace-needed", "libstdc++.so.6", PRIVATE_LIBSTDCXX, onednn)


def main() -> None:
    spec_file, prefix = Path(sys.argv[1]), Path(sys.argv[2])
    shutil.rmtree(prefix, ignore_errors=True)
    asyncio.run(install(read_specs(spec_file), prefix))
    make_bundle(prefix)


if __name__ == "__main__":
    main()
