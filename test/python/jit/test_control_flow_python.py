"""On Python values, a converted function does what the original does. PYTEST_DONT_REWRITE"""

import contextlib
import functools
import gc
import importlib.util
import itertools
import linecache
import sys
import traceback
import weakref

import pytest

import paddle
from paddle.jit import _rewrite
from paddle.jit._rewrite import convert

PROGRAMS = []
counter = 0


def program(function):
    PROGRAMS.append(function)
    return function


class Loud:
    """Logs each time that it is tested or compared."""

    def __init__(self, value, log):
        self.value, self.log = value, log

    def __bool__(self):
        self.log.append(("bool", self.value))
        return bool(self.value)

    def __lt__(self, other):
        self.log.append(("lt", self.value, other.value))
        return Loud(self.value < other.value, self.log)


@contextlib.contextmanager
def logged(log, fails=False):
    log.append("enter")
    try:
        yield log
    finally:
        log.append("exit")
    if fails:
        raise KeyError("on exit")


@program
def chains(n, log):
    if n == 0:
        kind = "none"
    elif n == 1:
        return "one"
    elif n < 4:
        kind = "few"
    return kind


@program
def short_circuits(n, log):
    a, b, c = Loud(n % 2, log), Loud(n // 2, log), Loud(n - 3, log)
    if (a and b) or not c:
        log.append("taken")
    first = (a or b or c).value
    second = (a and b and c).value
    return first, second, (a if b else c).value, not a, n and [], n or "empty"


@program
def chained_comparisons(n, log):
    def noted(value):
        log.append(value)
        return Loud(value, log)

    return (noted(1) < noted(n) < noted(3) < noted(n + 2)).value, 0 < n <= 2 != n


@program
def unbound_in_expression(n, log):
    if n > 2:
        late = n
    return late if n % 2 else -1


@program
def deleted(n, log):
    value = 1
    if n:
        del value
    value += 1
    return value


@program
def loops(n, log):
    for i in range(5):
        for j in range(i):
            if j == n:
                break
            if (i + j) % 2:
                continue
            log.append((i, j))
        else:
            if i == 3:
                continue
            if i == n + 1:
                break
            log.append("inner else")
        log.append(i)
    else:
        log.append("outer else")
    while (n := n - 1) > 0:
        if n == 2:
            return i, j, n
    else:
        log.append("ran out")
    return i


@program
def iterables(n, log):
    shared = iter(range(10))
    for i, (a, *rest) in enumerate(zip(shared, "abc", itertools.count(n), strict=False), start=n):
        log.append((i, a, rest))
        if i == 2:
            break
    for log[0] in reversed(range(n)):
        pass
    for pair in sorted(enumerate(reversed([3, 1, 2])), key=lambda item: -item[1] if n else 0):
        log.append(pair)
    for pair in zip(range(n), range(2), strict=True):
        log.append(pair)
    return next(shared)


@program
def not_iterable(n, log):
    for item in enumerate(n) if n % 2 else n:
        log.append(item)


@program
def not_callable(n, log):
    return n(log.append("argument"))


@program
def exceptions(n, log):
    for i in range(3):
        try:
            if i == n:
                raise KeyError(i)
            if i + 2 == n:
                continue
            if n == 5:
                return "early"
        except KeyError as error:
            log.append(repr(error))
            if n == 1:
                raise ValueError("again") from error
        else:
            log.append("else")
        finally:
            log.append("finally")
            if n == 4:
                break  # noqa: B012
    return error  # noqa: F821


@program
def cancelled_return(n, log):
    try:
        with logged(log, fails=n % 2):
            if n > 1:
                return "returned"
    except KeyError:
        log.append("caught")
    with contextlib.suppress(ZeroDivisionError):
        if n < 3:
            return 1 / n
    return "end"


@program
def assertions(n, log):
    assert n != 1
    assert n < 3 or n > 4, log.append("message") or f"got {n}"
    if n:
        log.append("positive")
    else:
        raise IndexError("zero")
    return n


@program
def generators(n, log):
    def produce():
        for i in range(n):
            try:
                sent = (yield i) if i % 2 else (yield from "ab")
                log.append(sent)
            finally:
                log.append("closed")
        return "done"

    for item in produce():
        log.append(item)
        if item == 3:
            break
    log.append("after")
    return [*produce()]


@program
def scopes(n, log):
    total = 0

    def add(amount=n, *, times=2):
        nonlocal total
        if amount > 2:
            global counter
            counter = amount
        else:
            raise OverflowError
        total += amount * times

    late = [lambda: i if i else None for i in range(3)]  # noqa: B023
    add()
    squares = {i: i * i for i in range(n) if i % 2 and (last := i)}
    return total, counter, [f() for f in late], squares, last, add.__qualname__


@program
def introspection(n, log):
    if n:
        other = 2
    return sorted(locals()), eval("n + 1")


@program
def matching(n, log):
    match [n, n % 2]:
        case [0, _]:
            return "zero"
        case [size, 1] if size > 1 and size < 5:
            log.append(size)
        case [*everything]:
            log.append(everything)
    return f"{n if n > 2 else -n:>{3 if n else 5}}"


@program
def recursion(n, log):
    return 1 if n < 2 else n * recursion(n - 1, log)


class Base:
    def describe(self, n):
        return "base" if n else "nothing"


class Derived(Base):
    __hidden = 3

    def describe(self, n):
        __local = self.__hidden
        if n > __local:
            __local = super().describe(n)
        return __local, (super().describe(n) if n else __class__.__name__), Derived.__name__

    @staticmethod
    def double(n):
        return n and 2 * n

    @classmethod
    def named(cls, n):
        return cls.__name__ if n else None

    def __call__(self, n):
        return self.describe(n - 1)


@program
def classes(n, log):
    class Local(Derived):
        size = 1 if n else 2

        def describe(self, n):
            return super().describe(n + self.size)

    item = Local()
    return item(n), item.double(n), item.named(n), functools.partial(item.describe, n=n)()


def outcome(function, n):
    log = []
    try:
        return function(n, log), log
    except Exception as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == __file__]
        return type(error), str(error), [(f.lineno, f.name) for f in frames], log


def is_converted():
    return ".runtime" in sys._getframe(1).f_code.co_freevars


def names(code):
    found = {*code.co_names, *(const for const in code.co_consts if isinstance(const, str))}
    return found.union(*(names(const) for const in code.co_consts if hasattr(const, "co_names")))


@pytest.mark.parametrize("function", PROGRAMS, ids=lambda function: function.__name__)
def test_behaves_as_the_original(function):
    converted = convert(function)
    assert converted.__code__ is not function.__code__
    assert converted.__globals__ is function.__globals__
    assert names(converted.__code__) >= names(function.__code__)
    for n in range(6):
        assert outcome(converted, n) == outcome(function, n)


def test_closure_cells_are_shared():
    count = 0

    def bump(by=1):
        nonlocal count
        if by:
            count += by

    convert(bump)()
    count += 10
    convert(bump)(by=2)
    assert count == 13


def test_lambdas_on_one_line_are_told_apart():
    pair = lambda n: (n or "first", is_converted()), lambda n: (n or "second", is_converted())
    assert [convert(function)(0) for function in pair] == [("first", True), ("second", True)]


def test_callees_are_converted_through_wrappers():
    def decorator(function):
        return functools.wraps(function)(lambda: function())

    def caller(function):
        return function()

    for wrap in (decorator, functools.partial, paddle.no_grad()):
        assert convert(caller)(wrap(probe))
    assert probe() is False


def probe():
    return is_converted()


def test_marked_functions_and_ignored_modules_are_left_alone(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(probe, "_not_to_static", True, raising=False)
        assert convert(probe) is probe
    for function in (paddle.concat, traceback.extract_tb, len, Base):
        assert convert(function) is function
    monkeypatch.setattr(_rewrite, "ignored_modules", {sys.modules[__name__]})
    assert convert(probe) is probe


class Probe(paddle.nn.Layer):
    def forward(self, x, *args, **kwargs):
        seen.append(is_converted())
        return x


seen = []


def test_user_layers_are_reached_through_library_containers():
    hooked = paddle.nn.Identity()
    hooked.register_forward_pre_hook(lambda layer, inputs: seen.append(is_converted()))
    encoder = paddle.nn.TransformerEncoder(paddle.nn.TransformerEncoderLayer(4, 2, 4), 1)
    encoder.layers[0].norm1 = Probe()
    model = paddle.nn.Sequential(paddle.nn.Sequential(Probe(), hooked), encoder)
    x = paddle.ones([1, 2, 4])
    for function, expected in (
        (convert(model), True),
        (convert(model.forward), True),
        (model, False),
    ):
        seen.clear()
        assert function(x).shape == [1, 2, 4]
        assert seen == [expected] * 3


def load(path, text):
    path.write_text(text)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    exec(compile(text, str(path), "exec"), vars(module))
    return module


def test_a_function_without_current_source_runs_as_it_is(tmp_path):
    path = tmp_path / "edited.py"
    text = "import math\n\ndef f(n):\n    return math.floor(n) if n else 1\n"
    old = load(path, text).f
    new = load(path, text.replace("else 1", "else 1.0")).f
    assert convert(old) is old
    assert convert(new) is not new
    assert repr(convert(new)(0)) == "1.0"
    path.write_text("def f(:")
    broken = load(tmp_path / "gone.py", text).f
    (tmp_path / "gone.py").unlink()
    linecache.clearcache()
    assert convert(broken) is broken


def test_conversions_are_cached_weakly(tmp_path):
    function = load(tmp_path / "brief.py", "def f(n):\n    return n or 1\n").f
    code = weakref.ref(convert(function).__code__)
    assert convert(function).__code__ is code()
    del function
    gc.collect()
    assert code() is None


def test_long_chains_of_branches_convert(tmp_path):
    arms = "".join(f"    if n == {i}:\n        return {i * i}\n" for i in range(60))
    function = load(tmp_path / "table.py", f"def f(n):\n{arms}").f
    assert convert(function) is not function
    assert [convert(function)(n) for n in (0, 59, 60)] == [0, 59 * 59, None]


def test_locals_are_freed_on_return():
    def keep(item):
        chooser = lambda: item if item else None  # noqa: E731
        for _ in range(1):
            return chooser() is item

    item = Base()
    watched = weakref.ref(item)
    gc.disable()
    try:
        assert convert(keep)(item)
        del item
        assert watched() is None
    finally:
        gc.enable()
