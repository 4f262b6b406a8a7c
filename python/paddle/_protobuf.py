"""Protobuf message classes from a schema written as a table, so that no generated code is kept."""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any, Literal

Label = Literal["optional", "required", "repeated", "packed"]
# (label, type, name, number), and then a default if there is one: the order of a .proto line.
Field = tuple[Label, str, str, int] | tuple[Label, str, str, int, bool | int | float | str]


def messages(package: str, schema: Mapping[str, Sequence[Field]]) -> SimpleNamespace:
    """The proto2 classes of `schema`, by name.

    A field's type is a scalar type such as "uint64", or a key of `schema`. The key "Outer.Inner"
    nests a message in the earlier "Outer". An enumeration is declared as "int32", its wire form.
    Each call has a pool of its own, so its names never clash with another library's.
    """
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(
        name=f"{package}.proto", package=package, syntax="proto2"
    )
    declared: dict[str, Any] = {}
    for path, fields in schema.items():
        outer, _, inner = path.rpartition(".")
        siblings = declared[outer].nested_type if outer else file.message_type
        message = declared[path] = siblings.add(name=inner)
        for label, kind, name, number, *default in fields:
            field = message.field.add(name=name, number=number)
            if label == "packed":
                field.label, field.options.packed = kinds.LABEL_REPEATED, True
            else:
                field.label = getattr(kinds, f"LABEL_{label.upper()}")
            if kind in schema:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".{package}.{kind}"
            else:
                field.type = getattr(kinds, f"TYPE_{kind.upper()}")
            for value in default:
                field.default_value = str(value).lower() if kind == "bool" else str(value)

    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    classes: dict[str, Any] = {"": SimpleNamespace()}
    for path in schema:
        outer, _, inner = path.rpartition(".")
        descriptor = pool.FindMessageTypeByName(f"{package}.{path}")
        classes[path] = message_factory.GetMessageClass(descriptor)
        setattr(classes[outer], inner, classes[path])
    return classes[""]
