"""Downloads that are checked and cached, and appear on disk only once they are whole."""

from __future__ import annotations

import hashlib
import http.client
import logging
import os
import shutil
import tarfile
import tempfile
import urllib.error
import urllib.parse
import urllib.request
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from tqdm import tqdm

from paddle.framework.io import _replacing

__all__ = ["get_weights_path_from_url"]

WEIGHTS_HOME = os.path.expanduser("~/.cache/paddle/hapi/weights")
DOWNLOAD_RETRY_LIMIT = 3
logger = logging.getLogger(__name__)

_CHUNK_BYTES = 2**20
_TIMEOUT_SECONDS = 30


def is_url(path: str) -> bool:
    return str(path).startswith(("http://", "https://"))


def get_weights_path_from_url(url: str, md5sum: str | None = None) -> str:
    """The path of the file in `WEIGHTS_HOME`, to which it is downloaded unless it is there."""
    return get_path_from_url(url, WEIGHTS_HOME, md5sum)


def get_path_from_url(
    url: str,
    root_dir: str | os.PathLike[str],
    md5sum: str | None = None,
    check_exist: bool = True,
    decompress: bool = True,
    method: str = "get",
) -> str:
    """The path of the file in `root_dir`, or of its contents if it is a tar or zip archive.

    With `check_exist`, a file that is already there and has the right checksum is used as it is.
    """
    name = PurePosixPath(urllib.parse.urlsplit(url).path).name
    if not is_url(url) or not name or name.startswith(".."):
        raise AssertionError(f"download: needs the http or https URL of a file, but got {url!r}")
    if method not in ("get", "wget"):
        raise AssertionError(f"download: method must be 'get' or 'wget', but got {method!r}")
    path = os.path.join(root_dir, name)
    if not (check_exist and _md5check(path, md5sum)):
        _fetch_with_retries(url, path, md5sum)
    # A checkpoint that starts with zeros would pass for an empty tar file.
    is_archive = name.lower().endswith((".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz"))
    return _decompress(path) if decompress and is_archive else path


def _md5check(fullname: str, md5sum: str | None = None) -> bool:
    """Whether the file exists, and has the checksum if one is given."""
    if md5sum is None or not os.path.isfile(fullname):
        return os.path.isfile(fullname)
    digest = hashlib.md5(usedforsecurity=False)
    with open(fullname, "rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest() == md5sum.lower()


def _fetch_with_retries(url: str, path: str, md5sum: str | None) -> None:
    for attempts_left in reversed(range(DOWNLOAD_RETRY_LIMIT)):
        try:
            return _fetch(url, path, md5sum)
        except (OSError, http.client.HTTPException) as error:
            is_final = isinstance(error, urllib.error.HTTPError) and error.code < 500
            if is_final or not attempts_left:
                raise RuntimeError(
                    f"download: could not get {url}: {error}. "
                    f"A copy that is saved as {path} will be used instead"
                ) from error
            logger.info("Retrying %s: %s", url, error)


def _fetch(url: str, path: str, md5sum: str | None) -> None:
    digest, received = hashlib.md5(usedforsecurity=False), 0
    with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as reply, _replacing(path) as file:
        size, label = reply.length, os.path.basename(path)
        with tqdm(desc=label, total=size, unit="B", unit_scale=True) as progress:
            while chunk := reply.read(_CHUNK_BYTES):
                received += file.write(chunk)
                digest.update(chunk)
                progress.update(len(chunk))
        if size is not None and received != size:
            raise OSError(f"only {received} of {size} bytes arrived")
        if md5sum is not None and digest.hexdigest() != md5sum.lower():
            raise OSError(f"its MD5 is {digest.hexdigest()}, and should be {md5sum}")


def _decompress(fname: str) -> str:
    """Unpacks an archive beside itself. Returns the path of its one top-level entry or, if it has
    several, of a new folder that holds them. Files that are already there are replaced."""
    archive = Path(fname)
    with tempfile.TemporaryDirectory(prefix=".unpacking-", dir=archive.parent) as folder:
        draft = Path(folder, "contents")
        draft.mkdir()
        _extract(archive, draft)
        entries = list(draft.iterdir())
        source = entries[0] if len(entries) == 1 else draft
        target = archive.with_name(archive.stem if source is draft else source.name)
        if source.is_dir() and target.is_dir():
            shutil.copytree(source, target, copy_function=os.replace, dirs_exist_ok=True)
        else:
            source.replace(target)
    return str(target)


def _extract(archive: Path, folder: Path) -> None:
    try:
        if zipfile.is_zipfile(archive) and not tarfile.is_tarfile(archive):
            with zipfile.ZipFile(archive) as zipped:
                zipped.extractall(folder)  # It strips roots and "..", and makes no links.
        else:
            with tarfile.open(archive) as tar:
                _extract_tar(tar, folder)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error) as error:
        raise ValueError(
            f"download: cannot unpack {archive}: {error}. Delete it to download it again"
        ) from error


def _extract_tar(tar: tarfile.TarFile, folder: Path) -> None:
    if hasattr(tarfile, "data_filter"):
        tar.extractall(folder, filter="data")
        return
    for member in tar:  # Debian 12's Python predates filters.
        path = PurePosixPath(member.name)
        if path.is_absolute() or ".." in path.parts or not (member.isfile() or member.isdir()):
            raise tarfile.TarError(f"{member.name} is not a plain file within the archive")
        tar.extract(member, folder, set_attrs=False)


def _get_unique_endpoints(trainer_endpoints: Iterable[str]) -> set[str]:
    """One "host:port" for each host: the processes that download for their machine."""
    by_host = {point.rpartition(":")[0]: point for point in sorted(trainer_endpoints, reverse=True)}
    return set(by_host.values())
