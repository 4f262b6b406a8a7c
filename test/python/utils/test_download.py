import hashlib
import http.server
import io
import os
import tarfile
import threading
import zipfile
from pathlib import Path

import pytest

from paddle.utils import download

DATA = b"weights" * 1000
MD5 = hashlib.md5(DATA).hexdigest()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        """Gives the next scripted reply: a status, or a body and the length to declare."""
        reply = self.server.replies.pop(0)
        if isinstance(reply, int):
            self.send_error(reply)
            return
        self.send_response(200)
        self.send_header("Content-Length", reply[1])
        self.end_headers()
        self.wfile.write(reply[0])

    def log_message(self, *args):
        pass


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def script(name, *replies):
            server.replies = [(r, len(r)) if isinstance(r, bytes) else r for r in replies]
            return f"http://127.0.0.1:{server.server_port}/{name}"

        yield script
        server.shutdown()
        assert server.replies == []


def tar_of(*members):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as tar:
        for name in members:
            member = tarfile.TarInfo(name)
            member.size = len(DATA)
            tar.addfile(member, io.BytesIO(DATA))
    return file.getvalue()


def test_a_download_shows_progress_and_is_cached(serve, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(download, "WEIGHTS_HOME", tmp_path / "new")
    url = serve("a.pdparams?token=1", DATA)
    for _ in range(2):
        path = download.get_weights_path_from_url(url, MD5)
        assert (path, Path(path).read_bytes()) == (str(tmp_path / "new/a.pdparams"), DATA)
    assert "100%" in capsys.readouterr().err


def test_failures_are_retried(serve, tmp_path):
    url = serve("a", 503, (DATA[:5], len(DATA)), DATA)
    assert Path(download.get_path_from_url(url, tmp_path)).read_bytes() == DATA


@pytest.mark.parametrize(("replies", "words"), [([404], "404"), ([b"wrong"] * 3, "MD5")])
def test_a_failure_leaves_the_old_file(serve, tmp_path, replies, words):
    (tmp_path / "a").write_bytes(b"old")
    with pytest.raises(RuntimeError, match=words):
        download.get_path_from_url(serve("a", *replies), tmp_path, MD5)
    assert (os.listdir(tmp_path), (tmp_path / "a").read_bytes()) == (["a"], b"old")


@pytest.fixture(params=["with filters", "without"])
def any_python(request, monkeypatch):
    if request.param == "without":
        monkeypatch.setattr(
            tarfile.TarFile, "extraction_filter", staticmethod(lambda item, _: item), raising=False
        )
        monkeypatch.delattr(tarfile, "data_filter", raising=False)


@pytest.mark.usefixtures("any_python")
def test_archives_are_unpacked(serve, tmp_path):
    url = serve("a.tar.gz", tar_of("model/x", "model/y"))
    for _ in range(2):
        assert download.get_path_from_url(url, tmp_path) == str(tmp_path / "model")
        assert sorted(os.listdir(tmp_path / "model")) == ["x", "y"]
    with zipfile.ZipFile(file := io.BytesIO(), "w") as zipped:
        zipped.writestr("x", DATA)
        zipped.writestr("../y", DATA)
    path = download.get_path_from_url(serve("b.zip", file.getvalue()), tmp_path)
    assert (path, sorted(os.listdir(path))) == (str(tmp_path / "b"), ["x", "y"])


@pytest.mark.usefixtures("any_python")
def test_an_archive_cannot_write_outside_its_folder(serve, tmp_path):
    with pytest.raises(ValueError, match="cannot unpack"):
        download.get_path_from_url(serve("a.tgz", tar_of("x", "../../y")), tmp_path)
    assert os.listdir(tmp_path) == ["a.tgz"]


def test_an_archive_is_not_named_after_the_folder_above(serve, tmp_path):
    with pytest.raises(AssertionError, match="URL of a file"):
        download.get_path_from_url(serve("...tar"), tmp_path)


def test_a_damaged_archive_is_named(serve, tmp_path):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("x", DATA)
    damaged = file.getvalue()[:31] + b"\xff" + file.getvalue()[32:]
    with pytest.raises(ValueError, match=r"cannot unpack .*a\.zip"):
        download.get_path_from_url(serve("a.zip", damaged), tmp_path)


def test_only_web_addresses(tmp_path):
    with pytest.raises(AssertionError, match="http"):
        download.get_path_from_url((tmp_path / "a").as_uri(), tmp_path)
