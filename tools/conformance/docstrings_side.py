"""Reads docstring examples from this side's `paddle`, and runs an example's statements."""

import ast
import contextlib
import inspect
import io
import random
import re
import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np
from tools.conformance.names_side import find, public_names

import paddle

# Marks of examples that need another device, several processes, the network or a dataset.
UNRUNNABLE = re.compile(
    r"doctest:.*(REQUIRES|\+SKIP\((?![^)]*(random|Random|output|diff|Diff)))"
    r"|https?:|pretrained\s*=\s*True|[dD]ownload|vision\.datasets|paddle\.(text|dataset|audio)"
    r"|paddle\.sparse|cpp_extension|init_parallel_env|dist\.spawn"
)
LARGEST_KEPT = 4096  # Larger values are compared on evenly spaced elements.


def _sources(docstring: str) -> Iterator[str]:
    for block in re.split(r"\.\. code-block:+", docstring)[1:]:
        lines = re.findall(r"^\s*(?:>>>|\.\.\.)(?: (.*))?$", block, re.MULTILINE)
        source = textwrap.dedent("\n".join(lines))
        if source.strip() and not UNRUNNABLE.search(source):
            yield source


def examples() -> dict[str, str]:
    """Each distinct example of a public name, or of a public method of a public class."""
    documented = {name: find(name) for name in public_names() if _exists(name)}
    for name, value in list(documented.items()):
        if inspect.isclass(value):
            members = vars(value).items()
            documented |= {f"{name}.{key}": v for key, v in members if not key.startswith("_")}
    names = {}
    for name, value in documented.items():
        docstring = getattr(value, "__doc__", None)
        for number, source in enumerate(_sources(docstring if isinstance(docstring, str) else "")):
            names.setdefault(source, f"{name}:{number + 1}" if number else name)
    return {name: source for source, name in names.items()}


def _exists(name: str) -> bool:
    with contextlib.suppress(AttributeError, ImportError):
        find(name)
        return True
    return False


def _leaves(label: str, value: Any, depth: int = 0) -> Iterator[tuple[str, Any]]:
    """The shape, dtype and values of each tensor, array and number in `value`."""
    if isinstance(value, paddle.Tensor):
        if not paddle.in_dynamic_mode():
            return
        dtype = str(value.dtype).removeprefix("paddle.")
        with contextlib.suppress(Exception):  # A tensor may have given up its data.
            array = (value.astype("float32") if dtype == "bfloat16" else value).numpy()
            yield label, (list(value.shape), dtype, _thinned(array))
    elif isinstance(value, (np.ndarray, np.generic)) and value.dtype.kind in "biufc":
        yield label, (list(value.shape), value.dtype.name, _thinned(value))
    elif isinstance(value, (int, float, complex)):
        yield label, ([], "number", _thinned(value))
    elif isinstance(value, (list, tuple)) and depth < 3:
        for position, item in enumerate(value[:16]):
            yield from _leaves(f"{label}[{position}]", item, depth + 1)


def _thinned(values: Any) -> np.ndarray:
    flat = np.ravel(values)
    return flat[:: flat.size // LARGEST_KEPT + 1].copy()


def observe(source: str, seed: int) -> dict[str, Any]:
    """What each statement prints, evaluates to or assigns, by line number."""
    paddle.disable_static()
    paddle.set_default_dtype("float32")
    paddle.set_grad_enabled(True)
    for generator in (paddle, np.random, random):
        generator.seed(seed)
    seen: dict[str, Any] = {}
    printed: list[Any] = []
    namespace = {"__name__": "example", "print": lambda *values, **_: printed.extend(values)}
    with open("example.py", "w") as file:  # to_static reads a function's source.
        file.write(source)
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
        stack.enter_context(paddle.utils.unique_name.guard())
        # An example's own seed would hide from the caller which values are random.
        stack.callback(setattr, paddle, "seed", real_seed := paddle.seed)
        paddle.seed = lambda value: real_seed(value + seed)
        if "static" in source:
            paddle.enable_static()
            programs = paddle.static.Program(), paddle.static.Program()
            stack.enter_context(paddle.static.program_guard(*programs))
            paddle.disable_static()
        for statement in ast.parse(source).body:
            before = dict(namespace)
            printed.clear()
            if isinstance(statement, ast.Expr):
                code = compile(ast.Expression(statement.value), "example.py", "eval")
                results = {"value": eval(code, namespace)}
            else:
                exec(compile(ast.Module([statement], []), "example.py", "exec"), namespace)
                results = {k: v for k, v in namespace.items() if v is not before.get(k)}
            for name, value in (results | {"printed": printed}).items():
                seen |= _leaves(f"line {statement.lineno}, {name}", value)
    return seen
