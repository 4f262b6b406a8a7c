import pytest
from google.protobuf.message import DecodeError, EncodeError

from paddle._protobuf import messages

SCHEMA = {
    "Tree": [
        ("required", "string", "name", 1, "root"),
        ("repeated", "Tree", "children", 2),
        ("optional", "Tree.Leaf", "leaf", 3),
    ],
    "Tree.Leaf": [
        ("repeated", "uint64", "plain", 1),
        ("packed", "int32", "packed", 2),
        ("optional", "bool", "flag", 3, True),
        ("optional", "double", "rate", 4, 1e-5),
        ("optional", "int32", "device", 5, -1),
    ],
}
Tree = messages("sample", SCHEMA).Tree


def test_defaults():
    tree = Tree()
    assert (tree.name, tree.leaf.flag, tree.leaf.rate, tree.leaf.device) == ("root", True, 1e-5, -1)
    assert not tree.HasField("name")


def test_wire_form():
    leaf = Tree.Leaf(plain=[1, 2], packed=[3, 4])
    assert leaf.SerializeToString() == b"\x08\x01\x08\x02\x12\x02\x03\x04"


def test_recursive_round_trip():
    tree = Tree(name="a", children=[Tree(name="b", leaf=Tree.Leaf(plain=[7]))])
    assert Tree.FromString(tree.SerializeToString()).children[0].leaf.plain == [7]


def test_missing_field_and_damage_raise():
    with pytest.raises(EncodeError):
        Tree().SerializeToString()
    with pytest.raises(DecodeError):
        Tree.FromString(b"\x0a\x7fshort")


def test_the_same_names_can_be_declared_twice():
    assert messages("sample", SCHEMA).Tree is not Tree
