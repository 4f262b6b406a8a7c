"""What is called, and how a seed and a number make one call of it."""

import contextlib
import functools
import inspect
import itertools
import operator
import random
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from inspect import Parameter
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from tools.fuzz import values

import paddle

sys.path.insert(0, str(Path(__file__).parents[2] / "test" / "python"))
from records import Op, all_ops, checks

NAMESPACES = """Tensor amp autograd distribution fft incubate.autograd incubate.nn
    incubate.nn.functional io linalg metric nn nn.functional nn.init nn.initializer nn.quant
    nn.utils optimizer optimizer.lr regularizer signal vision.ops vision.transforms"""
# These use files or processes, print, or change the state of the process.
LEFT_OUT = re.compile(
    r"(save|load|read_file|MmapStorage|DataLoader|DataParallel|Model|summary|flops|register_kl"
    r"|(en|dis)able_static|set_(default_dtype|device|flags|printoptions|global_initializer))"
)
# What Python gives every object, as opposed to a tensor's operators.
PLUMBING = set(dir(object)) - {"__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"}
PLUMBING -= {"__repr__", "__format__"}
# An object's purpose is usually the first of these that it has.
MAIN_METHODS = ["step", "update", "__call__", "__iter__", "__getitem__"]
# Their defaults are of no use, or slow.
ALWAYS_GIVEN = {
    "parameters",
    "d_model",
    "nhead",
    "dim_feedforward",
    "num_encoder_layers",
    "num_decoder_layers",
}
LARGEST_READ = 2**22


@dataclass
class Target:
    name: str
    function: Callable[..., Any]
    records: list[Op]  # Valid calls of it. Without any, arguments are guessed.


def public_members() -> Iterator[tuple[str, Any]]:
    yield from ((name, getattr(paddle, name)) for name in paddle.__all__)
    for path in NAMESPACES.split():
        space = operator.attrgetter(path)(paddle)
        for name in getattr(space, "__all__", None) or dir(space):
            special = path == "Tensor" and name.endswith("__") and name not in PLUMBING
            if special or not name.startswith("_"):
                yield f"{path}.{name}", getattr(space, name)


def is_ours(member: Any) -> bool:
    return (getattr(member, "__module__", None) or "paddle").startswith("paddle")


def accessor(name: str) -> Callable[..., Any]:
    def access(x: paddle.Tensor, value: Any = None) -> Any:
        if value is not None:
            setattr(x, name, value)
        return getattr(x, name), x + 1

    return access


@functools.cache
def all_targets() -> list[Target]:
    targets, records = [], defaultdict(list)
    for op in all_ops():
        if op.function:
            targets.append(Target(op.name, checks.resolve(paddle, op), [op]))
        else:
            records[checks.resolve(paddle, op)].append(op)
    members = dict(public_members())
    for name, member in members.items():
        last = name.rpartition(".")[2]
        if inspect.isdatadescriptor(member) and not last.startswith("_"):
            targets.append(Target(name, accessor(last), []))
        elif callable(member) and is_ours(member) and not LEFT_OUT.fullmatch(last):
            plain = members.get(name.removesuffix("_"), member)
            targets.append(Target(name, member, records.get(member) or records.get(plain, [])))
    return sorted(targets, key=lambda target: target.name)


@functools.cache
def recorded_options() -> dict[str, list[Any]]:
    """The plain values, such as modes and layouts, that the records give to each keyword."""
    options = defaultdict(list)
    for op in all_ops():
        for name, value in itertools.chain(*(sample.kwargs.items() for sample in op.samples)):
            if isinstance(value, (str, int, float)) and value not in options[name]:
                options[name].append(value)
    return dict(options)


@functools.cache
def parameters_of(function: Callable[..., Any]) -> list[Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:  # Written in C++.
        return [
            Parameter("self", Parameter.POSITIONAL_ONLY),
            Parameter("args", Parameter.VAR_POSITIONAL),
        ]


def captured(function: Callable[..., Any]) -> Callable[..., Any]:
    def forward(args: list[Any], kwargs: dict[str, Any]) -> Any:
        return function(*args, **kwargs)

    return paddle.jit.to_static(forward, full_graph=True)


class Trial:
    """One target, called with spoiled arguments. If that gives an object, it is used too."""

    def __init__(self, seed: int, number: int, target: Target, show: bool = False) -> None:
        self.rng, self.target, self.show = Random(f"{seed}/{number}"), target, show
        self.calls = 0
        self.leaves: list[paddle.Tensor] = []
        self.mode = self.rng.choices(["eager", "autocast", "captured"], [92, 3, 5])[0]
        self.rank = self.rng.choice([0, 1, 2, 2, 2, 3, 3, 4])
        for seed_generator in (paddle.seed, random.seed, np.random.seed):
            seed_generator(number)
        paddle.set_grad_enabled(True)

    def guess(self, owner: str, parameter: Parameter) -> Any:
        kind = parameter.annotation
        text = "" if kind is parameter.empty else kind.__name__ if type(kind) is type else str(kind)
        name = parameter.name
        return values.likely(self.rng, owner, name, "Tensor" if name == "self" else text, self.rank)

    def guessed_arguments(self, owner: str, parameters: list[Parameter]) -> dict[int | str, Any]:
        arguments: dict[int | str, Any] = {}
        for parameter in parameters:
            if parameter.kind is parameter.VAR_POSITIONAL:
                for _ in range(self.rng.randrange(3)):
                    arguments[len(arguments)] = self.guess(owner, parameter)
            elif parameter.default is not parameter.empty:
                if parameter.name in ALWAYS_GIVEN:
                    arguments[parameter.name] = self.guess(owner, parameter)
            elif parameter.kind is not parameter.VAR_KEYWORD:
                key = parameter.name if parameter.kind is parameter.KEYWORD_ONLY else len(arguments)
                arguments[key] = self.guess(owner, parameter)
        return arguments

    def recorded_arguments(self) -> dict[int | str, Any]:
        op = self.rng.choice(self.target.records)
        dtype = self.rng.choice(op.dtypes)
        operands = checks.Operands(self.rng.choice(op.samples), dtype)
        tensors = operands.tensors(paddle)
        return operands.apply(lambda *args, **kw: dict(enumerate(args)) | kw, tensors)[0]

    def spoil(
        self, owner: str, arguments: dict[int | str, Any], parameters: list[Parameter]
    ) -> None:
        rng, given = self.rng, sum(isinstance(key, int) for key in arguments)
        unused = [p for p in parameters[given:] if p.default is not p.empty and p.name != "name"]
        tensors = values.tensors_in(list(arguments.values()))
        if tensors and rng.random() < 0.25:
            changed = values.spoiled_together(rng, list(arguments.values()))
            arguments.update(zip(arguments, changed, strict=True))
        elif unused and rng.random() < len(unused) / (len(unused) + 2 * len(arguments)):
            parameter = rng.choice(unused)
            options = recorded_options().get(parameter.name)
            if options and rng.random() < 0.3:
                arguments[parameter.name] = rng.choice(options)
            elif parameter.default is not None:
                arguments[parameter.name] = values.spoiled(rng, parameter.default)
            else:
                guess = rng.choice([self.guess(owner, parameter), *tensors[:1]])
                arguments[parameter.name] = rng.choice([guess, values.spoiled(rng, guess)])
        elif arguments:
            key = rng.choice(list(arguments))
            arguments[key] = values.spoiled(rng, arguments[key])

    def call(self, name: str, function: Any, parameters: list[Parameter], recorded: bool) -> Any:
        arguments = (
            self.recorded_arguments() if recorded else self.guessed_arguments(name, parameters)
        )
        for _ in range(self.rng.choice([1, 1, 1, 2, 2, 3] if recorded else [0, 1, 1, 2])):
            self.spoil(name, arguments, parameters)
        if self.rng.random() < (0.1 if name.endswith("_") else 0.5):
            for x in values.tensors_in(list(arguments.values())):
                x.stop_gradient = not (x.is_floating_point() or x.is_complex())
                self.leaves.append(x)
        if self.show:
            shown = (f"{key}={values.describe(value)}" for key, value in arguments.items())
            print(f"{self.mode}: {name}({', '.join(shown)})", flush=True)
        self.calls += 1
        args = [value for key, value in arguments.items() if isinstance(key, int)]
        kwargs = {key: value for key, value in arguments.items() if isinstance(key, str)}
        if self.mode == "captured" and not inspect.isclass(function):
            return captured(function)(args, kwargs)
        with (
            paddle.amp.auto_cast(dtype="bfloat16")
            if self.mode == "autocast"
            else contextlib.nullcontext()
        ):
            return function(*args, **kwargs)

    def use(self, made: Any) -> Any:
        kind = type(made)
        main = [name for name in MAIN_METHODS if name in dir(kind)][:1]
        public = [name for name in dir(kind) if not name.startswith("_")]
        if not main + public:
            return made
        name = self.rng.choice(main if main and self.rng.random() < 0.8 else main + public)
        member = getattr(made, name)
        if not inspect.ismethod(member):
            return member
        is_forward = name == "__call__" and isinstance(made, paddle.nn.Layer)
        parameters = parameters_of(kind.forward if is_forward else member.__func__)[1:]
        return self.call(f"{self.target.name}.{name}", member, parameters, recorded=False)

    def run(self) -> None:
        name, function = self.target.name, self.target.function
        result = self.call(name, function, parameters_of(function), bool(self.target.records))
        if inspect.isclass(function) and not isinstance(result, paddle.Tensor):
            result = self.use(result)
        if isinstance(result, Iterator):
            result = list(itertools.islice(result, 8))
        outputs = values.tensors_in(result)
        read(outputs)
        for output in outputs:
            if not output.stop_gradient and output.size <= LARGEST_READ:
                output.backward(retain_graph=True)
        read([x.grad for x in self.leaves if x.is_leaf and x.grad is not None])


def read(tensors: list[paddle.Tensor]) -> None:
    """Touches the elements: a view that points outside its storage does no harm until then."""
    for x in tensors:
        if x.size <= LARGEST_READ:
            with contextlib.suppress(ValueError):  # NumPy refuses some huge empty shapes.
                x.numpy()
        else:
            x[(-1,) * x.ndim].numpy()
