"""Describes and converts saved models, ours and PaddlePaddle's."""

from __future__ import annotations

import argparse
import os
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any

from paddle import _C
from paddle.framework.dtype import dtype_name
from paddle.inference.config import Config
from paddle.jit._model_files import WEIGHTS_SUFFIX
from paddle.jit._program_file import Model, upstream_graph
from paddle.jit.upstream.graph import walk
from paddle.jit.upstream.translate import UnsupportedError
from paddle.onnx._export import DEFAULT_OPSET, settle_opset, write_program
from paddle.onnx._lowering import with_regions


def _print_table(title: str, rows: Sequence[tuple[str, Any]]) -> None:
    width = max((len(name) for name, _ in rows), default=0)
    print(title, *(f"  {name:<{width}}  {text}" for name, text in rows), sep="\n")


def _described(names: Sequence[str], values: Sequence[int], model: Model) -> list[tuple[str, str]]:
    types, rows = model.program.types, []
    for name, value in zip(names, values, strict=False):
        shape, dtype = types[value]
        sizes = [size if isinstance(size, int) else -1 for size in shape]
        rows.append((name, f"{dtype_name(dtype)} {sizes}"))
    return rows


def _primitives(program: _C.Program) -> Counter[str]:
    return Counter(
        node.attributes["name"] if node.op == "elementwise" else node.op
        for each in with_regions(program.simplified())
        for node in each.nodes
    )


def _upstream_operators(config: Config) -> Counter[str]:
    """Those of one of PaddlePaddle's programs, as it names them. Ours has none."""
    program = config._upstream_program("show")
    return Counter(op.spelling for op in (walk(upstream_graph(program).body) if program else ()))


def _show(config: Config) -> None:
    try:
        model, values = config._load("show")
    except UnsupportedError:
        _print_table("Operators", _upstream_operators(config).most_common())
        raise
    _print_table("Inputs", _described(model.input_names, model.program.inputs, model))
    _print_table("Outputs", _described(model.output_names, model.program.outputs, model))
    elements = sum(x.size for x in values.values())
    _print_table("Weights", [("tensors", len(values)), ("elements", f"{elements:,}")])
    operators = _upstream_operators(config) or _primitives(model.program)
    _print_table("Operators", operators.most_common())


def _to_onnx(config: Config, target: str, opset: int | None) -> None:
    opset = settle_opset(DEFAULT_OPSET if opset is None else opset)
    model, values = config._load("convert")
    write_program(model, [(each.name, values[each.name]) for each in model.weights], target, opset)


def _to_json(config: Config, target: str) -> None:
    from paddle.jit.upstream.write import write_model

    prefix, sources = os.path.splitext(target)[0], config._files("convert")
    weights = prefix + WEIGHTS_SUFFIX
    # The new file of weights may hold other tensors, and would then not fit the old program.
    is_source = not {*map(os.path.realpath, sources)}.isdisjoint(
        map(os.path.realpath, (target, weights))
    )
    if is_source or os.path.exists(f"{prefix}.pdmodel"):
        raise ValueError(
            f"convert: {target!r} and {weights!r} would replace files that another model needs; "
            "choose another name or folder"
        )
    write_model(*config._load("convert"), target, weights)


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    source = argparse.ArgumentParser(add_help=False)
    source.add_argument("model", help="a .json or .pdmodel file, its prefix, or its folder")
    source.add_argument("--params", metavar="PATH", help="the weights, if they are not beside it")
    parser = argparse.ArgumentParser("paddle-model", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("show", parents=[source], help="print the inputs, outputs and operators")
    convert = commands.add_parser("convert", parents=[source], help="write another format")
    convert.add_argument("target", help="NAME.onnx; or NAME.json, which comes with NAME.pdiparams")
    convert.add_argument("--opset", type=int, help=f"of ONNX; {DEFAULT_OPSET} by default")
    arguments = parser.parse_args(argv)
    if arguments.command == "convert":
        suffix = os.path.splitext(arguments.target)[1].lower()
        if suffix not in (".onnx", ".json"):
            convert.error(f"the target must end in .onnx or .json, but got {arguments.target!r}")
        if suffix == ".json" and arguments.opset is not None:
            convert.error("--opset is for an .onnx target")
    return arguments


def main(argv: Sequence[str] | None = None) -> None:
    arguments = _parse(argv)
    config = Config(arguments.model)
    if arguments.params:
        config.set_params_file(arguments.params)
    try:
        if arguments.command == "show":
            _show(config)
        elif arguments.target.lower().endswith(".json"):
            _to_json(config, arguments.target)
        else:
            _to_onnx(config, arguments.target, arguments.opset)
    except (ValueError, NotImplementedError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
