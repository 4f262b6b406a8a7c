import random

import pytest

import paddle
from paddle import nn


class Suffix(nn.Layer):
    def __init__(self, text):
        super().__init__()
        self.text = text

    def forward(self, x):
        return x + self.text


def chain(text):
    return nn.Sequential(*map(Suffix, text))


def test_sequential_reads_by_position_and_writes_by_key():
    layers = nn.Sequential(("x", Suffix("a")), ("y", Suffix("b")))
    assert layers[-1] is layers["y"] is layers.y
    layers["x"] = Suffix("c")
    assert layers("") == "cb" and layers[1:]("") == "b" and nn.Sequential()("z") == "z"
    with pytest.raises(IndexError, match="2"):
        layers[2]
    with pytest.raises(AssertionError, match="'0'"):
        del layers[0]


def test_sequential_grows():
    layers = chain("ab").insert(-1, Suffix("c")).append(Suffix("d"))
    assert layers.extend(layers)("") == "acbdacbd"
    assert list(layers._sub_layers) == list("01234567")
    assert nn.Sequential({"x": Suffix("a")}).insert(0, Suffix("b"))("") == "ba"


def test_append_after_a_deletion_loses_no_layer():
    layers = chain("abc")
    del layers[0]
    assert layers.append(Suffix("d"))("") == "bcd"


def test_sequential_explains_a_plain_list():
    with pytest.raises(TypeError, match=r"\*layers"):
        nn.Sequential([nn.ReLU(), nn.ReLU()])


def test_layer_list_behaves_as_a_list():
    rng, layers, model = random.Random(0), nn.LayerList(), []
    for _ in range(200):
        new, index = nn.ReLU(), rng.randint(-len(model), max(len(model) - 1, 0))
        action = rng.choice(["append", "insert", "pop", "set"] if model else ["insert"])
        for target in layers, model:
            if action == "set":
                target[index] = new
            else:
                arguments = {"append": [new], "insert": [index, new], "pop": [index]}[action]
                getattr(target, action)(*arguments)
        assert list(layers) == model and list(layers[1::2]) == model[1::2]
        assert [getattr(layers, str(i)) for i in range(len(model))] == model
        assert not hasattr(layers, str(len(model)))


def test_layer_dict():
    table = nn.LayerDict([("b", nn.Linear(1, 1))])
    table.update(nn.LayerDict({"a": nn.ReLU()}))
    assert list(table) == ["b", "a"] and list(table.state_dict()) == ["b.weight", "b.bias"]
    assert isinstance(table.pop("b"), nn.Linear) and "b" not in table and not table.parameters()
    with pytest.raises(ValueError, match="pairs"):
        table.update([("c",)])


def test_parameter_containers():
    first, second = nn.Linear(1, 1).parameters()
    listed = nn.ParameterList([first]).append(second)
    assert listed[-1] is second and list(listed.state_dict()) == ["0", "1"]
    keyed = nn.ParameterDict({"w": first})
    assert keyed["w"] is keyed.w is first and list(keyed) == ["w"]
    with pytest.raises(TypeError):
        keyed["x"] = paddle.ones([1])
