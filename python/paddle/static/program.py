"""`Program`, the default programs, and the functions that declare variables in them."""

from __future__ import annotations

import abc
import contextlib
import operator
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument, wrong_type
from paddle.framework import _mode
from paddle.framework.dtype import DataType, to_dtype
from paddle.framework.parameter import EagerParamBase
from paddle.framework.place import device_kind
from paddle.framework.random import private_stream
from paddle.static.scope import DenseTensor, Scope, global_scope, is_like
from paddle.static.variable import (
    PERSISTENT,
    Parameter,
    Persistable,
    describe,
    value_of,
)
from paddle.utils import unique_name


@dataclass(frozen=True, eq=False)
class Feed:
    """A declared input, as it was declared."""

    variable: Tensor
    name: str
    shape: list[Any]
    dtype: DataType
    device: str
    # If not, a fed array is cast and reshaped to fit.
    is_checked: bool

    def declare_in(self, capture: _C.Capture) -> Tensor:
        return capture.input(self.shape, self.dtype, self.device, True)


class Update(abc.ABC):
    """A change to persistables that follows each run of a program's ops."""

    operands: list[Tensor]

    @abc.abstractmethod
    def record(self, values: list[Tensor]) -> None:
        """Makes the change under a capture, with `values` in place of `operands`."""

    def prepare(self, scope: Scope) -> None:  # noqa: B027
        """Called before each run."""


# Clones are left out.
_programs: weakref.WeakSet[Program] = weakref.WeakSet()


class Program:
    """The ops that were called while it was the default main program, and their variables.

    As a startup program, it initialises the parameters that were created while it was the default.
    """

    def __init__(self) -> None:
        with _mode.running():
            self._capture = _C.Capture()
        # Clones share the capture, and so its inputs.
        self._feeds: list[Feed] = []
        self._variables: dict[str, Tensor] = {}
        self._to_initialize: dict[str, Persistable] = {}
        self._updates: list[Update] = []
        self._for_test = False
        # The externals that a clone writes. Others are written by ops that came after it.
        self._writable: set[Tensor] | None = None
        # What `static.amp` has asked for, if anything.
        self._precision: Any = None
        # The file that it was loaded from, if any.
        self._model: Any = None
        self._plans: dict[Any, Any] = {}
        self._random_seed = 0
        self._stream = (0, 0)
        _programs.add(self)

    def _open(self) -> _C.Capture:
        self._writable = None
        return self._capture

    def _finish(self, outputs: Sequence[Tensor]) -> tuple[_C.Function, list[Tensor]]:
        with _mode.running():
            return self._capture.finish(outputs, self._for_test)

    @property
    def random_seed(self) -> int:
        """Unless it is 0, runs draw from a stream of this seed, and not from the global one."""
        return self._random_seed

    @random_seed.setter
    def random_seed(self, seed: int) -> None:
        if not isinstance(seed, int):
            raise ValueError(f"random_seed must be an int, but got {type(seed).__name__}")
        self._random_seed, self._stream = seed, (seed % 2**64, 0)

    def clone(self, for_test: bool = False) -> Program:
        """A program with the same variables, which lacks any later `minimize`.

        `for_test` also drops the updates so far, and puts dropout and batch norm in inference mode.
        """
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        twin._variables, twin._to_initialize = dict(self._variables), dict(self._to_initialize)
        twin._for_test = for_test or self._for_test
        twin._updates = [] if for_test else list(self._updates)
        twin._plans = {}
        if twin._writable is None and not twin._for_test:
            function, externals = self._finish([])
            inputs = [feed.variable for feed in self._feeds] + externals
            twin._writable = {inputs[position] for position in function.written}
        return twin

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Program:
        return self.clone()

    __copy__ = __deepcopy__

    def __reduce__(self) -> Any:
        raise TypeError(
            "a Program cannot be pickled or given to paddle.save: use static.save for its "
            "variables, and static.save_inference_model for its ops"
        )

    # Variables

    def list_vars(self) -> list[Tensor]:
        """The inputs, the persistables, and the results that have been asked for their name."""
        return list(self._named().values())

    def _named(self) -> dict[str, Tensor]:
        used = {tensor.name: tensor for tensor in self._finish([])[1] if tensor.persistable}
        return {**self._to_initialize, **self._variables, **used}

    def _find(self, name: str) -> Tensor | None:
        if name in self._variables:
            return self._variables[name]
        return self._named().get(name, _mode.named_tensors.get(name))

    def _persistables(self) -> list[Tensor]:
        return [variable for variable in self.list_vars() if isinstance(variable, PERSISTENT)]

    def all_parameters(self) -> list[EagerParamBase]:
        return [v for v in self._persistables() if isinstance(v, EagerParamBase)]

    def state_dict(self, mode: str = "all", scope: Scope | None = None) -> dict[str, DenseTensor]:
        """Values by name: of the parameters ("param"), the other persistables ("opt"), or "all"."""
        if mode not in ("all", "param", "opt"):
            raise ValueError(f"state_dict: mode must be 'all', 'param' or 'opt', but got {mode!r}")
        return {
            variable.name: DenseTensor(value_of(variable, scope or global_scope(), "state_dict"))
            for variable in self._persistables()
            if mode == "all" or isinstance(variable, EagerParamBase) == (mode == "param")
        }

    def set_state_dict(self, state_dict: Mapping[str, Any], scope: Scope | None = None) -> None:
        """Copies values in by name, and warns of those that fit no variable."""
        from paddle.static.checkpoint import set_state

        set_state(self, state_dict, scope or global_scope(), "set_state_dict")

    def global_block(self) -> Block:
        return Block(self)

    current_block = global_block

    @property
    def blocks(self) -> list[Block]:
        return [Block(self)]

    def to_string(self, throw_on_error: bool = True, with_details: bool = False) -> str:
        """The named variables, then the ops."""
        named = self._named()
        results = [v for v in named.values() if not isinstance(v, Persistable)]
        with _mode.running():
            lines = [f"{name}: {describe(variable)}" for name, variable in named.items()]
        return "\n".join([*lines, str(self._finish(results)[0].program.simplified())])

    __str__ = to_string


class Block:
    """The variables of a program, by name."""

    idx = 0

    def __init__(self, program: Program) -> None:
        self.program = program

    @property
    def vars(self) -> dict[str, Tensor]:
        return self.program._named()

    def has_var(self, name: str) -> bool:
        return name in self.vars

    def var(self, name: str) -> Tensor:
        if (variable := self.program._find(name)) is None:
            raise ValueError(f"var: the program has no variable {name!r}")
        return variable

    def all_parameters(self) -> list[EagerParamBase]:
        return self.program.all_parameters()


_process_main, _process_startup = Program(), Program()


def default_main_program() -> Program:
    """The program that ops join in static mode."""
    return _mode.state.main or _process_main


def default_startup_program() -> Program:
    """The program that initialises the parameters created in static mode."""
    return _mode.state.startup or _process_startup


@contextlib.contextmanager
def program_guard(main_program: Program, startup_program: Program | None = None) -> Iterator[None]:
    """Makes these the default programs of this thread within the block."""
    for name, program in (("main", main_program), ("startup", startup_program or main_program)):
        if not isinstance(program, Program):
            raise wrong_type("program_guard", f"{name}_program", "a Program", program)
    state = _mode.state
    previous = state.main, state.startup
    was_static, outer = state.is_static, _C.current_capture()
    is_same = main_program is default_main_program()  # Then a branch under way goes on.
    state.main, state.startup = main_program, startup_program or state.startup
    if was_static and not is_same:
        _C.set_capture(main_program._open())
    try:
        yield
    finally:
        state.main, state.startup = previous
        if state.is_static:  # The block may have changed the mode.
            _C.set_capture(outer if was_static else default_main_program()._open())


def program_of(variable: Any) -> Program:
    """The program that a result belongs to, which need not be the default one any more."""
    default = default_main_program()
    is_in_branch = _C.current_capture() is not default._capture
    for program in (
        [default, *_programs] if isinstance(variable, Tensor) and not is_in_branch else ()
    ):
        with contextlib.suppress(_C.CaptureError):
            program._finish([variable])
            return program
    return default


def require_static(op: str) -> None:
    if not _mode.state.is_static:
        raise AssertionError(f"{op}: needs static mode; call paddle.enable_static() first")


def declare_feed(name: str, shape: Sequence[Any], dtype: Any, is_checked: bool = True) -> Tensor:
    """An input of the default main program. None is an unknown size."""
    program = default_main_program()
    dtype, device = to_dtype(dtype), _C.get_default_device()
    variable = program._capture.input(shape, dtype, device, True)
    variable.name = name
    program._feeds.append(Feed(variable, name, list(variable.shape), dtype, device, is_checked))
    program._variables[name] = variable
    return variable


def data(name: str, shape: Sequence[int | None], dtype: Any = None, lod_level: int = 0) -> Tensor:
    """An input that each run is fed under `name`. A size of None or -1 may vary."""
    require_static("data")
    if not isinstance(name, str):
        raise wrong_type("data", "name", "a string", name)
    if not isinstance(shape, (list, tuple)):
        raise wrong_type("data", "shape", "a list or tuple", shape)
    if lod_level:
        raise NotImplementedError("data: there are no LoD sequences; feed padding and lengths")
    sizes = [s if s is None or isinstance(s, _C.Dim) else operator.index(s) for s in shape]
    if any(isinstance(size, int) and size < -1 for size in sizes):
        raise invalid_argument("data", f"sizes must be None, -1 or more, but got {list(shape)}")
    sizes = [None if isinstance(size, int) and size < 0 else size for size in sizes]
    return declare_feed(name, sizes, _C.get_default_dtype() if dtype is None else dtype)


def declare(variable: Any, initializer: Callable[[Tensor], Any]) -> Any:
    """Adds a persistable to the default programs, or gives the one that has its name already."""
    main, startup = default_main_program(), default_startup_program()
    known = main._variables.setdefault(variable.name, variable)
    with _mode.running():
        if known is variable:
            variable._initializers = [initializer]
        elif not isinstance(known, Persistable) or not is_like(known, variable):
            raise ValueError(
                f"the program has a variable {variable.name!r} that is {describe(known)}, "
                f"so a persistable that is {describe(variable)} cannot share its name"
            )
    startup._to_initialize.setdefault(variable.name, known)
    return known


def declare_parameter(
    data: Tensor, options: dict[str, Any], initializer: Callable[..., Any]
) -> Parameter:
    # Bad arguments show here, at the user's line, and the global stream is left to the startup run.
    with _mode.running(), private_stream(len(default_main_program()._variables)):
        parameter = Parameter(data, **options)
        initializer(parameter, None)
    return declare(parameter, lambda tensor: initializer(tensor, None))


def create_global_var(
    shape: Sequence[int],
    value: float,
    dtype: Any,
    persistable: bool = False,
    force_cpu: bool = False,
    name: str | None = None,
) -> Tensor:
    """A variable that starts at `value`. Only a `persistable` one keeps what a run writes to it."""
    place = device_kind("cpu" if force_cpu else None)
    name = name or unique_name.generate("_generated_var")
    if persistable and _mode.state.is_static:
        with _mode.running():
            variable = Persistable.like(_C.full(shape, value, dtype, place), name)
        return declare(variable, lambda tensor: _C.assign_(tensor, value))
    tensor = _C.full(shape, value, dtype, place)
    tensor.name, tensor.persistable = name, persistable
    _mode.remember_name(tensor, name)
    return tensor
