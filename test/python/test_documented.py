"""What an editor shows of the public API."""

import importlib
import re
import sys
from pathlib import Path

import paddle

sys.path.insert(0, str(Path(__file__).parents[2]))
names_side = importlib.import_module("tools.conformance.names_side")


def test_each_public_function_and_class_has_a_docstring():
    found = {name: names_side.find(name) for name in names_side.public_names()}
    assert len(found) > 1500
    assert [name for name, value in found.items() if callable(value) and not value.__doc__] == []


def test_the_package_says_that_it_is_typed():
    assert Path(paddle.__file__).with_name("py.typed").is_file()


def test_editors_know_just_the_functions_that_are_methods():
    stub = Path(paddle.tensor.__file__).with_name("_functions_as_methods.pyi").read_text()
    members = vars(paddle.tensor._methods.TensorMembers)
    assert set(re.findall(r"(\w+) = _t\.\1\n", stub)) == {
        name
        for name, value in vars(paddle.Tensor).items()
        if name not in members and value is vars(paddle.tensor).get(name, members)
    }
