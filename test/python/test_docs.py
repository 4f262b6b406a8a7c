"""The examples in the README and in docs/ run, and their links and paths lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from upstream_exports import unpacked

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
PACKAGE_COMMANDS = ("paddle-model ", "python -m paddle.")

# Runs a script, for which any download is 64 random items in the format of MNIST.
OFFLINE = """
import os, pathlib, runpy, sys
import numpy as np
import paddle.utils.download

def fetch(url, path, md5sum):
    shape = [64, 28, 28] if "images" in url else [64]
    items = np.random.default_rng(0).integers(10, size=shape, dtype="uint8")
    header = bytes([0, 0, 8, len(shape)]) + np.array(shape, ">u4").tobytes()
    os.makedirs(os.path.dirname(path), exist_ok=True)
    pathlib.Path(path).write_bytes(header + items.tobytes())

paddle.utils.download._fetch = fetch
runpy.run_path(sys.argv[1], run_name="__main__")
"""


def blocks(page, language):
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    return "\n".join(code for each, code in found if each == language)


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@each([page for page in PAGES if blocks(page, "python")])
def test_examples_run(page, tmp_path):
    """A page's Python is one script, which `# NAME.py` may name. Its commands run afterwards."""
    code = blocks(page, "python")
    named = re.match(r"# (\w+\.py)\n", code)
    script = tmp_path / (named[1] if named else "example.py")
    script.write_text(code, encoding="utf-8")
    (tmp_path / "from_paddle").mkdir()
    unpacked("3.3.1/convolving", tmp_path / "from_paddle")

    lines = [line for line in blocks(page, "sh").splitlines() if line.startswith(PACKAGE_COMMANDS)]
    commands = [[sys.executable, "-c", OFFLINE, script]]
    commands += [shlex.split(line, comments=True) for line in lines]
    environment = os.environ | {
        "HOME": str(tmp_path),
        "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
        "PYTHONWARNINGS": "error::UserWarning",  # Such as that a function was not captured.
    }
    for command in commands:
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300
        )
        assert result.returncode == 0, result.stdout + result.stderr


@each([*PAGES, ROOT / "CHANGELOG.md"])
def test_links_lead_somewhere(page):
    def leads_somewhere(link):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(link)] == []


@each(PAGES)
def test_named_files_and_tools_exist(page):
    text = page.read_text(encoding="utf-8")
    folders = "examples|paddle|python|test|third_party|tools"
    paths = re.findall(rf"(?<![\w/.])(?:{folders})/[\w/*.-]*[\w/]", text)
    paths += [name.replace(".", "/") + "*" for name in re.findall(r"-m (tools[\w.]+\w)", text)]
    # The package's own files are named as they are imported.
    missing = [p for p in paths if not any(ROOT.glob(p)) and not any(ROOT.glob(f"python/{p}"))]
    assert missing == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\(docs/([\w-]+\.md)", prose(ROOT / "README.md"))
    assert {page.name for page in PAGES[1:]} <= set(listed)
