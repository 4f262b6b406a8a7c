"""`python -m paddle.inference`."""

import json
import subprocess
import sys

import numpy as np
import pytest

import paddle
from onnx_files import File
from paddle.inference.__main__ import main
from paddle.static import InputSpec


@pytest.fixture
def model(tmp_path, monkeypatch):
    """Saved as `ours`, and in PaddlePaddle's format in the folder `theirs`."""
    monkeypatch.chdir(tmp_path)
    layer = paddle.nn.Sequential(paddle.nn.Linear(4, 2), paddle.nn.Tanh())
    paddle.jit.save(layer, "ours", [InputSpec([None, 4], name="x")])
    main(["convert", "ours", "theirs/inference.json"])
    return layer


def lines_of(text):
    return [" ".join(line.split()) for line in text.splitlines()]


INTERFACE = ["Inputs", "x float32 [-1, 4]", "Outputs", "output_0 float32 [-1, 2]"]
INTERFACE += ["Weights", "tensors 2", "elements 10", "Operators"]


def test_show_as_a_program(model):
    command = [sys.executable, "-m", "paddle.inference", "show", "ours.pdmodel"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert lines_of(printed) == [*INTERFACE, "matmul 1", "tanh 1"]


@pytest.mark.parametrize("path", ["theirs", "theirs/inference", "theirs/inference.json"])
def test_show_gives_paddlepaddles_operators_their_names(model, path, capsys):
    main(["show", path])
    lines = lines_of(capsys.readouterr().out)
    assert lines[: len(INTERFACE)] == INTERFACE
    assert {"matmul 1", "add 1", "tanh 1"} <= set(lines)


def test_show_lists_the_operators_of_a_model_that_cannot_load(model, tmp_path, capsys):
    path = tmp_path / "theirs" / "inference.json"
    path.write_text(path.read_text().replace("1.tanh", "1.novelty"))
    with pytest.raises(SystemExit, match="unsupported operators: novelty"):
        main(["show", str(path)])
    assert {"novelty 1", "matmul 1"} <= set(lines_of(capsys.readouterr().out))


@pytest.mark.parametrize("source", ["ours", "theirs"])
def test_convert_to_onnx(model, source):
    main(["convert", source, "out/model.onnx", "--opset", "13"])
    file = File("out/model.onnx")
    assert (file.model.opset_import[0].version, file.model.graph.input[0].name) == (13, "x")
    file.assert_matches(model, paddle.to_tensor(np.ones((3, 4), "float32")))


def test_a_suffix_may_be_in_capitals(model, capsys):
    main(["convert", "ours", "loud.JSON"])
    main(["show", "loud.JSON"])
    assert lines_of(capsys.readouterr().out)[: len(INTERFACE)] == INTERFACE


def test_weights_may_lie_elsewhere(model, tmp_path):
    (tmp_path / "ours.pdiparams").rename(tmp_path / "weights.bin")
    main(["convert", "ours.pdmodel", "again.json", "--params", "weights.bin"])
    assert json.loads((tmp_path / "again.json").read_text())["base_code"]["magic"] == "pir"


@pytest.mark.parametrize(
    ("source", "target"),
    [("ours", "ours.json"), ("theirs", "ours.json"), ("theirs", "theirs/../theirs/inference.json")],
)
def test_convert_never_replaces_weights_that_a_program_needs(model, tmp_path, source, target):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before = contents()
    with pytest.raises(SystemExit, match="choose another name"):
        main(["convert", source, target])
    assert contents() == before


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["show", "absent"], "no file 'absent"),
        (["show", "."], "but has ['other.pdiparams', 'ours.pdiparams']"),
        (["show", "empty"], "but has neither"),
        (["show", "ours.pdiparams.info"], "not a saved program"),
        (["convert", "ours", "model.txt"], "must end in .onnx or .json"),
        (["convert", "ours", "model.json", "--opset", "13"], "--opset is for"),
        (["convert", "ours", "model.onnx", "--opset", "999"], "at most"),
    ],
)
def test_mistakes_are_named(model, tmp_path, arguments, words, capsys):
    (tmp_path / "other.pdiparams").touch()
    (tmp_path / "empty").mkdir()
    with pytest.raises(SystemExit) as error:
        main(arguments)
    assert error.value.code and words in f"{error.value.code} {capsys.readouterr().err}"
