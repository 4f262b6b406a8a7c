"""A capture is never stale, and is not repeated without need."""

import argparse
import builtins
import collections
import copy
import ctypes
import dataclasses
import enum
import functools
import gc
import hashlib
import importlib
import json
import operator
import os
import sys
import threading
import time
import types
import weakref

import numpy as np
import pytest

import paddle
from paddle import nn
from paddle.jit import to_static
from twins import compare, leaf, scenario

SCALE = 2.0
settings = types.ModuleType("settings")


@dataclasses.dataclass
class Batch:
    x: paddle.Tensor
    power: int


@scenario(captures=8)
def test_python_arguments(compile):
    f = compile(lambda x, y: (x * y, y))
    x = paddle.to_tensor([1, 2])
    for y in (1, 1.0, True, 0.0, -0.0, 10**10, 10**10 + 0, float("1.0"), 2.5, np.float32(2.5)):
        yield f(x, y)[0], repr(f(x, y)[1])


@scenario(captures=3)
def test_keywords_fold_into_position(compile):
    def f(x, scale=2, *, shift=0):
        return x * scale + shift

    f, x = compile(f), paddle.ones([2])
    yield f(x, 3), f(x, scale=3), f(scale=3, x=x), f(x), f(x, shift=1)


@scenario(captures=3)
def test_nested_arguments(compile):
    def f(items, options):
        return sum(items) * options["by"].x ** options["by"].power

    f = compile(f)
    for count, power in ((2, 1), (2, 1), (3, 1), (3, 2), (2, 1)):
        yield f([paddle.randn([2]) for _ in range(count)], {"by": Batch(paddle.randn([2]), power)})


def test_an_argument_that_holds_itself():
    items = [paddle.ones([1])]
    items.append(items)
    assert to_static(lambda items: items[1][0] * 2, full_graph=True)(items).item() == 2


@scenario(captures=1)
def test_a_new_object_with_the_same_form(compile):
    f = compile(lambda batch, act: act(batch.x) * batch.scale)
    for _ in range(4):
        yield f(types.SimpleNamespace(x=paddle.randn([3]), scale=2), lambda x: x + 1)


@scenario(captures=1)
def test_another_model_with_the_same_form(compile):
    f = compile(lambda model, x: model(x))
    models = [nn.Sequential(nn.Linear(2, 2), nn.Tanh()) for _ in range(2)]
    for model in models * 3:
        yield f(model, paddle.randn([1, 2]))


@scenario()
def test_one_tensor_in_two_places(compile):
    def f(x, y):
        x.add_(paddle.ones([2]))
        return y * (2 if x is y else 3)

    f, a, b = compile(f), paddle.zeros([2]), paddle.ones([2])
    for x, y in ((a, a), (a, b), (b, b), (b, a)):
        yield f(x, y), a, b


def test_a_write_to_overlapping_arguments_runs_eagerly():
    f, x = to_static(lambda x, y: x.scale_(2) + y), paddle.ones([2])
    assert f(x.clone(), x).tolist() == [3, 3]
    with pytest.warns(UserWarning, match="share memory"):
        assert f(x, x[:]).tolist() == [4, 4]


@scenario()
def test_the_identity_of_a_tensor(compile):
    a, b = paddle.ones([1]), paddle.ones([1])
    by_id, by_tensor = {id(a): 2, id(b): 3}, {a: 4, b: 5}
    f, g = compile(lambda x: x * by_id[id(x)]), compile(lambda x: x * by_tensor[x])
    for x in (a, b, a, b):
        yield f(x), g(x)


@scenario()
def test_dtype_rank_and_stop_gradient(compile):
    f = compile(lambda x: x * x.ndim if x.stop_gradient else -x)
    for x in (paddle.ones([2]), paddle.ones([2], "int32"), paddle.ones([2, 2]), leaf(2)):
        yield f(x)


@scenario()
def test_attributes_of_a_tensor(compile):
    f = compile(lambda x: x * getattr(x, "weight", 1))
    for weight in (None, 2, 3, None):
        x = paddle.ones([2])
        if weight:
            x.weight = weight
        yield f(x)


@scenario()
def test_grad_mode_and_default_dtype(compile):
    f, x = compile(lambda x: (x * 2, paddle.ones([1]))), leaf(2)
    yield f(x)
    with paddle.no_grad():
        yield f(x)
    paddle.set_default_dtype("float64")
    try:
        yield f(x)
    finally:
        paddle.set_default_dtype("float32")


def helper(x, shift=1, *, factor=1):
    return x * SCALE * factor + shift


@scenario()
def test_globals_defaults_and_code(compile):
    f, x = compile(lambda x: abs(helper(x))), -paddle.ones([2])
    yield f(x)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(globals(), "SCALE", 5.0)
        yield f(x)
        patch.setattr(helper, "__defaults__", (20,))
        yield f(x)
        patch.setitem(helper.__kwdefaults__, "factor", 7)
        yield f(x)
        patch.setattr(helper, "__code__", (lambda x, shift, *, factor: x * shift).__code__)
        yield f(x)
        patch.setitem(globals(), "abs", paddle.exp)
        yield f(x)
    yield f(x)


@scenario()
def test_module_attributes(compile):
    f, x = compile(lambda x: nn.functional.relu(x) * getattr(settings, "gain", 1)), leaf(3)
    yield f(x)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(settings, "gain", 3, raising=False)
        yield f(x)
        patch.setattr(nn.functional, "relu", paddle.tanh)
        yield f(x)


@scenario(captures=2)
def test_closure_values(compile):
    scale, shift = 1, paddle.ones([2])
    f, x = compile(lambda x: x * scale + shift), paddle.ones([2])
    yield f(x)
    scale = 2
    for _ in range(4):
        shift = paddle.randn([2])
        yield f(x)


class Slotted:
    __slots__ = ("value",)


class Options(dict):
    __getattr__ = dict.__getitem__


def slotted(value):
    holder = Slotted()
    holder.value = value
    return holder


def second_field(batch):
    match batch:
        case Batch(_, second):
            return second


class Level(float):
    extra = 1


@paddle.jit.not_to_static
def look_up(holder):
    return getattr(holder, holder.key)


def set_power(holder):
    holder.power = 5


def wrapper_of_relu():
    factors = [1]

    @functools.wraps(nn.functional.relu)
    def wrapper(x):
        return x * factors[0]

    return wrapper


def with_proxy():
    holder = Batch(0, 1)
    holder.x = weakref.proxy(holder)
    return [holder.x, holder.__init__]


@dataclasses.dataclass(slots=True)
class SlottedBatch:
    power: int


class Singleton:
    @functools.cache  # noqa: B019
    def get(self):
        return Batch(0, 1)

    @functools.lru_cache  # noqa: B019
    def get_bounded(self):
        return Batch(0, 1)

    @property
    def product(self):
        return self.get().power * self.get_bounded().power


def used(singleton):
    assert singleton.product == 1
    return singleton


def subclass_of_one():
    return type("Derived", (type("Base", (), {"power": 1}),), {"unread": 0})


def swap_members(kind):
    del kind.unread
    kind.power = 5


def member():
    only = enum.Enum("Mode", "ONLY").ONLY
    only.power = 1
    return only


def powered_by_name():
    def f():
        pass

    return f


GET_HIDDEN = operator.attrgetter("hidden")
KEYS = ["power"]

HOLDERS = {
    "list": (lambda: [1], lambda h: h[-1], lambda h: h.append(5)),
    "list item": (lambda: [[1]], lambda h: h[0][0], lambda h: h[0].__setitem__(0, 5)),
    "dict": (dict, lambda h: h.get("a", 1), lambda h: h.update(a=5)),
    "dict order": (
        lambda: collections.OrderedDict(a=1, b=5),
        lambda h: next(iter(h.values())),
        lambda h: h.move_to_end("a"),
    ),
    "attribute dict": (lambda: Options(a=1), lambda h: h.a, lambda h: h.update(a=5)),
    "set": (set, lambda h: 5 if 2 in h else 1, lambda h: h.add(2)),
    "deque": (lambda: collections.deque([1], 1), lambda h: h[0], lambda h: h.append(5)),
    "array": (lambda: np.ones(2), lambda h: float(h[1]), lambda h: h.fill(5)),
    "bytearray": (lambda: bytearray([1]), lambda h: h[0], lambda h: h.__setitem__(0, 5)),
    "slot": (lambda: slotted(1), lambda h: h.value, lambda h: setattr(h, "value", 5)),
    "empty slot": (Slotted, lambda h: getattr(h, "value", 1), lambda h: setattr(h, "value", 5)),
    "computed name": (
        lambda: types.SimpleNamespace(item7=1),
        lambda h: getattr(h, f"item{len('seven!!')}"),
        lambda h: vars(h).update(item7=5),
    ),
    "vars": (
        lambda: types.SimpleNamespace(unnamed=1),
        lambda h: sum(vars(h).values()),
        lambda h: vars(h).update(another=4),
    ),
    "__dict__": (
        lambda: types.SimpleNamespace(unnamed=1),
        lambda h: sum(h.__dict__.values()),
        lambda h: vars(h).update(another=4),
    ),
    "partial": (
        lambda: functools.partial(max, [1]),
        lambda h: h(),
        lambda h: h.args[0].append(5),
    ),
    "attrgetter": (
        lambda: types.SimpleNamespace(hidden=1),
        lambda h: GET_HIDDEN(h),
        lambda h: vars(h).update(hidden=5),
    ),
    "pattern": (lambda: Batch(0, 1), second_field, lambda h: vars(h).update(power=5)),
    "thread-local": (threading.local, lambda h: getattr(h, "a", 1), lambda h: setattr(h, "a", 5)),
    "astuple": (lambda: Batch(0, 1), lambda h: dataclasses.astuple(h)[1], set_power),
    "asdict": (lambda: Batch(0, 1), lambda h: sum(dataclasses.asdict(h).values()), set_power),
    "copy": (lambda: Batch(0, 1), lambda h: sum(vars(copy.copy(h)).values()), set_power),
    "nested deep copy": (
        lambda: Batch(Batch(0, 1), 0),
        lambda h: max(vars(copy.deepcopy(h).x).values()),
        lambda h: set_power(h.x),
    ),
    "format field": (lambda: Batch(0, 1), lambda h: int("{0.power}".format(h)), set_power),  # noqa: UP030, UP032
    "text": (lambda: types.SimpleNamespace(power=1), lambda h: int(str(h)[-2]), set_power),
    "options as text": (lambda: argparse.Namespace(power=1), lambda h: int(f"{h}"[-2]), set_power),
    "name in a value": (lambda: types.SimpleNamespace(key="power", power=1), look_up, set_power),
    "enum": (
        lambda: enum.Enum("Preset", {"A": [1]}).A,
        lambda h: h.value[0],
        lambda h: h.value.insert(0, 5),
    ),
    "frozenset": (
        lambda: frozenset([slotted(1)]),
        lambda h: sum(item.value for item in h),
        lambda h: setattr(*h, "value", 5),
    ),
    "subclass of float": (Level, lambda h: h.extra, lambda h: setattr(h, "extra", 5)),
    "reordered": (
        lambda: collections.OrderedDict(a=1, b=5),
        lambda h: next(iter(h.values())),
        lambda h: h.move_to_end("a"),
    ),
    "filled": (collections.OrderedDict, lambda h: h.get("a", 1), lambda h: h.update(a=5)),
    "wrapper of a library function": (
        wrapper_of_relu,
        lambda h: h(1),
        lambda h: h.__closure__[0].cell_contents.insert(0, 5),
    ),
    "proxy": (with_proxy, lambda h: h[0].power, lambda h: set_power(h[0])),
    "memoized": (
        lambda: functools.lru_cache(lambda: Batch(0, 1)),
        lambda h: h().power,
        lambda h: set_power(h()),
    ),
    "memoized method": (
        lambda: used(Singleton()),
        lambda h: h.get().power,
        lambda h: set_power(h.get()),
    ),
    "memoized in a property": (
        lambda: used(Singleton()),
        lambda h: h.product,
        lambda h: set_power(h.get()),
    ),
    "bounded cache in a property": (
        lambda: used(Singleton()),
        lambda h: h.product,
        lambda h: set_power(h.get_bounded()),
    ),
    "mapped getattr": (lambda: Batch(0, 1), lambda h: sum(map(getattr, [h], KEYS)), set_power),
    "reduced getattr": (
        lambda: Batch(0, 1),
        lambda h: functools.reduce(getattr, KEYS, h),
        set_power,
    ),
    "vars as a callback": (
        lambda: Batch(0, 1),
        lambda h: int(json.dumps(h, default=vars)[-2]),
        set_power,
    ),
    "__getattribute__": (lambda: Batch(0, 1), lambda h: h.__getattribute__(KEYS[0]), set_power),
    "new attrgetter": (lambda: Batch(0, 1), lambda h: operator.attrgetter(*KEYS)(h), set_power),
    "astuple of slots": (lambda: SlottedBatch(1), lambda h: dataclasses.astuple(h)[0], set_power),
    "__dict__ of a class": (
        lambda: type("Settings", (), {"power": 1}),
        lambda h: h.__dict__[KEYS[0]],
        set_power,
    ),
    "as many members": (subclass_of_one, lambda h: h.power, swap_members),
    "enum member": (member, lambda h: h.power, set_power),
    "member in a tuple": (lambda: (member(),), lambda h: h[0].power, lambda h: set_power(h[0])),
    "member of a class": (lambda: type(member()), lambda h: h(1).power, lambda h: set_power(h(1))),
    "exception": (KeyError, lambda h: getattr(h, "power", 1), set_power),
    "its text": (lambda: ValueError(1), lambda h: int(str(h)), lambda h: h.__init__(5)),
    "its field": (lambda: OSError(1, ""), lambda h: h.errno, lambda h: setattr(h, "errno", 5)),
    "record": (lambda: np.ones(1, "i4,f4")[0], lambda h: int(h["f0"]), lambda h: h.base.fill(5)),
    "name": (powered_by_name, lambda h: len(h.__name__), lambda h: setattr(h, "__name__", "fffff")),
    "namespace as text": (
        lambda: types.SimpleNamespace(power=1),
        lambda h: int(f"{h}"[-2]),
        set_power,
    ),
    "chain map": (
        lambda: collections.ChainMap({}, {"a": 1}),
        lambda h: h["a"],
        lambda h: h.maps[0].update(a=5),
    ),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", HOLDERS)
@pytest.mark.parametrize("as_argument", [False, True])
def test_containers(name, as_argument):
    make, read, change = HOLDERS[name]
    holder, x = make(), paddle.ones([1])
    if as_argument:
        static = to_static(lambda given, x: x * read(given))
        f = functools.partial(static, holder)
    else:
        f = static = to_static(lambda x: x * read(holder), full_graph=True)
    assert [f(x).item(), f(x).item()] == [1, 1]
    change(holder)
    assert [f(x).item(), f(x).item()] == [5, 5]
    assert static.get_traced_count() == 2


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (frozenset({1}), frozenset({1.0})),
        (range(0), range(2, 2)),
        (Singleton(), Singleton()),
        (powered_by_name(), powered_by_name()),
        ([Singleton()], [Singleton()]),
        tuple(enum.Enum("Mode", "A B")),
    ],
)
@pytest.mark.parametrize(
    "text", [lambda x: repr(x), lambda x: f"{x}", lambda x: "".join(map(str, [x]))]
)
def test_lookalikes_as_text(first, second, text):
    f = to_static(text, full_graph=True)
    assert [f(first), f(second), f(first)] == [text(first), text(second), text(first)]


@scenario(captures=3)
def test_enum_members(compile):
    mode = enum.Flag("Mode", "A B")
    factor = functools.cache(lambda given: given.value)
    f = compile(lambda x, given: (x * factor(given) + (given is mode.A), given))
    for given in (mode.A, mode.B, mode.A | mode.B) * 2:
        result, back = f(paddle.ones([1]), given)
        yield result, back is given


@scenario()
def test_one_code_with_two_globals(compile):
    def scaled(x):
        return x * SCALE

    namespaces = [{"__name__": __name__, "SCALE": scale} for scale in (2, 3)]
    a, b = (types.FunctionType(scaled.__code__, namespace) for namespace in namespaces)
    both, either, x = compile(lambda x: b(a(x))), compile(lambda f, x: f(x)), paddle.ones([1])
    yield both(x), either(a, x), either(b, x)
    namespaces[1]["SCALE"] = 5
    yield both(x), either(a, x), either(b, x)


def gain_or_one(module):
    try:
        return module.gain
    except AttributeError:
        return 1


@pytest.mark.parametrize("module", [np, nn.functional])
@pytest.mark.parametrize("read", [gain_or_one, lambda module: getattr(module, "gain", 1)])
def test_an_attribute_added_to_a_library(module, read, monkeypatch):
    f, x = to_static(lambda x: x * read(module), full_graph=True), paddle.ones([1])
    assert [f(x).item(), f(x).item(), f.get_traced_count()] == [1, 1, 1]
    monkeypatch.setattr(module, "gain", 5, raising=False)
    assert f(x).item() == 5


DIGEST = hashlib.md5()


@pytest.mark.parametrize(
    ("read", "reason"),
    [
        (lambda: DIGEST.hexdigest(), "HASH"),
        (lambda: DIGEST.update(b"more"), "HASH"),
        (lambda: len(Batch.__subclasses__()), "__subclasses__"),
        (lambda: next(iter(time.perf_counter, 0)), "perf_counter"),
        (lambda: next(iter(functools.partial(time.perf_counter), 0)), "perf_counter"),
        (lambda: collections.defaultdict(time.perf_counter)[0], "perf_counter"),
        (lambda: max(["."], key=os.stat), "stat"),
    ],
)
def test_what_no_guard_can_read_is_refused(read, reason):
    with pytest.raises(RuntimeError, match=rf"test_guards.py:\d+: .*{reason}"):
        to_static(read, full_graph=True)()


@scenario(captures=2)
def test_a_hash_made_in_the_function(compile):
    f = compile(lambda text: hashlib.md5(text).hexdigest())
    yield f(b"a"), f(b"b"), f(b"a")


def test_a_cache_that_is_cleared():
    values = iter([1, 5])
    namespace = {"functools": functools, "values": values, "__name__": "typed_in"}
    exec("@functools.cache\ndef get(key): return next(values)", namespace)
    get = namespace["get"]
    f, x = to_static(lambda x: x * get("key"), full_graph=True), paddle.ones([1])
    assert [f(x).item(), f(x).item()] == [1, 1]
    get.cache_clear()
    assert [f(x).item(), f(x).item()] == [5, 5]


IMPORTS = {
    "absolute": "import guarded.settings; return x * guarded.settings.SCALE",
    "from a parent": "from ..settings import SCALE; return x * SCALE",
    "the parent": "from .. import settings; return x * settings.SCALE",
    "by name": "return x * importlib.import_module('guarded.settings').SCALE",
}


@pytest.mark.parametrize("name", IMPORTS)
@pytest.mark.parametrize("is_first", [False, True])
def test_an_import_in_the_function(name, is_first, tmp_path, monkeypatch):
    (tmp_path / "guarded/inner").mkdir(parents=True)
    (tmp_path / "guarded/settings.py").write_text("SCALE = 1")
    (tmp_path / "guarded/inner/model.py").write_text(f"import importlib\ndef f(x): {IMPORTS[name]}")
    monkeypatch.syspath_prepend(tmp_path)
    try:
        f = to_static(importlib.import_module("guarded.inner.model").f, full_graph=True)
        if not is_first:
            importlib.import_module("guarded.settings")
        assert [f(paddle.ones([1])).item() for _ in range(2)] == [1, 1]
        assert f.get_traced_count() == 1
        sys.modules["guarded.settings"].SCALE = 5
        assert f(paddle.ones([1])).item() == 5
    finally:
        for module in [name for name in sys.modules if name.partition(".")[0] == "guarded"]:
            del sys.modules[module]


def test_a_first_import_outlasts_a_failed_capture(tmp_path, monkeypatch):
    (tmp_path / "imported_late").mkdir()
    (tmp_path / "imported_late/settings.py").write_text("SCALE = 5")
    monkeypatch.syspath_prepend(tmp_path)

    def f(x):
        import imported_late.settings

        return x.numpy() * imported_late.settings.SCALE

    try:
        with pytest.warns(UserWarning, match="runs eagerly"):
            assert to_static(f)(paddle.ones([1])) == 5
    finally:
        del sys.modules["imported_late"], sys.modules["imported_late.settings"]


def test_the_environment_and_added_builtins(monkeypatch):
    f = to_static(lambda x: x * int(os.getenv("GAIN", "1")) + OFFSET, full_graph=True)  # noqa: F821
    monkeypatch.setattr(builtins, "OFFSET", 0, raising=False)
    assert f(paddle.ones([1])).item() == 1
    monkeypatch.setenv("GAIN", "5")
    assert f(paddle.ones([1])).item() == 5
    builtins.OFFSET = 2
    assert f(paddle.ones([1])).item() == 7


def test_data_in_compiled_objects_runs_eagerly():
    number, numbers, x = ctypes.c_int(1), (ctypes.c_int * 1)(1), paddle.ones([1])
    functions = to_static(lambda x: x * number.value), to_static(lambda x: x * numbers[0])
    for f in functions:
        with pytest.warns(UserWarning, match="cannot be checked"):
            assert f(x).item() == 1
    number.value = numbers[0] = 5
    assert [f(x).item() for f in functions] == [5, 5]


@scenario(captures=4)
def test_whether_a_tensor_is_a_leaf(compile):
    f = compile(lambda x: x * (2 if x.is_leaf else 3))
    g = compile(lambda x: x * (2 if x.grad_fn is None else 3))
    x = leaf(2)
    for given in (x, x * 1, x, x * 1):
        yield f(given), g(given)


def test_the_version_of_a_tensor_runs_eagerly():
    f, x = to_static(lambda x: x.inplace_version), paddle.ones([1]).scale_(2)
    with pytest.warns(UserWarning, match="inplace_version"):
        assert f(x) == 1
    assert f(x.scale_(2)) == 2


@scenario()
def test_the_text_of_a_shape_as_a_key(compile):
    factors = {str(paddle.ones([4]).shape): 5}
    f = compile(lambda x: x * factors.get(str(x.shape), 1))
    for size in (2, 3, 4):
        yield f(paddle.ones([size]))


class Pair(tuple):
    def __new__(cls, first, second):
        return super().__new__(cls, (first, second))


class Frozen(dict):
    def __setitem__(self, key, value):
        raise TypeError("it is frozen")


@dataclasses.dataclass
class Unfinished:
    x: paddle.Tensor
    later: int = dataclasses.field(init=False)


@scenario(captures=1)
def test_arguments_that_cannot_be_copied_or_sorted(compile):
    def f(pair, frozen, unfinished, weights):
        total = pair[0] + frozen["x"] + unfinished.x + sum(x * by for x, by in weights.items())
        return Pair(total, [*{x: x * 2 for x in pair}.values()])

    f = compile(f)
    for _ in range(2):
        a, b, c, d, e, g = paddle.randn([6, 2]).unbind()
        yield f(Pair(a, b), Frozen(x=c), Unfinished(d), {e: 2, g: 3})


def test_a_write_from_a_hot_loop_is_seen():
    """The interpreter gives such a loop instructions of its own."""
    holder, x = Batch(0, 1), paddle.ones([1])
    f = to_static(lambda x: x * holder.power, full_graph=True)
    for turn in range(300):
        holder.power = 1 + turn // 280
        assert f(x).item() == holder.power


def make_net():
    class Net(nn.Layer):
        gain = 1.0

        def __init__(self):
            super().__init__()
            self.body = nn.Sequential(nn.Linear(3, 3), nn.LeakyReLU(), nn.BatchNorm1D(3))
            self.register_buffer("offset", paddle.zeros([3]))
            self._level = 1

        @property
        def level(self):
            return self._level

        def forward(self, x):
            y = self.body(x) * self.gain * self.level + self.offset
            return y + self.extra if hasattr(self, "extra") else y

    return Net()


CHANGES = {
    "eval": lambda net: net.eval(),
    "eval of a sublayer": lambda net: net.body[2].eval(),
    "class attribute": lambda net: setattr(type(net), "gain", 3.0),
    "shadowed class attribute": lambda net: setattr(net, "gain", 3.0),
    "source of a property": lambda net: setattr(net, "_level", 2),
    "absent attribute": lambda net: setattr(net, "extra", 4),
    "setting of a library layer": lambda net: setattr(net.body[1], "_negative_slope", 0.5),
    "replaced layer": lambda net: net.body.add_sublayer("1", nn.Tanh()),
    "added layer": lambda net: net.body.append(nn.Tanh()),
    "class of a layer": lambda net: setattr(net.body[1], "__class__", nn.Identity),
    "forward of a layer": lambda net: setattr(net.body[1], "forward", paddle.sin),
    "hook": lambda net: net.body[0].register_forward_post_hook(lambda _, x, y: y * y),
    "frozen parameter": lambda net: net.requires_grad_(False),
    "no bias": lambda net: setattr(net.body[0], "bias", None),
}
SAME_PROGRAM = {
    "replaced parameter": lambda net: setattr(net.body[0], "weight", nn.Linear(3, 3).weight),
    "replaced buffer": lambda net: setattr(net, "offset", paddle.ones([3])),
    "layer of the same form": lambda net: net.body.add_sublayer("0", nn.Linear(3, 3)),
    "new values": lambda net: net.body[0].weight.set_value(paddle.randn([3, 3])),
    "equal value": lambda net: setattr(type(net), "gain", float("1")),
    "unread attribute": lambda net: setattr(net, "note", "text"),
}


@pytest.mark.parametrize("name", [*CHANGES, *SAME_PROGRAM])
def test_changes_to_a_layer(name):
    def run(compile):
        net, x = compile(make_net()), paddle.randn([4, 3])
        yield net(x), net(x)
        (CHANGES | SAME_PROGRAM)[name](net)
        yield net(x), net(x), net.state_dict()

    compare(run, captures=2 if name in CHANGES else 1)


def test_a_patched_class_of_the_library(monkeypatch):
    net, x = to_static(nn.Sequential(nn.ReLU()), full_graph=True), -paddle.ones([1])
    assert net(x).item() == 0
    monkeypatch.setattr(nn.ReLU, "forward", lambda self, x: x * 3)
    assert net(x).item() == -3


def test_code_without_source():
    namespace = {"holder": types.SimpleNamespace(item1=2), "__name__": "typed_in"}
    exec("def f(x, n=1): return x * getattr(holder, f'item{n}')", namespace)
    f, x = to_static(namespace["f"], full_graph=True), paddle.ones([1])
    assert f(x).item() == 2
    namespace["holder"].item1 = 3
    assert f(x).item() == 3


@scenario(captures=2)
def test_alternating_modes(compile):
    net = compile(nn.Sequential(nn.Linear(2, 2), nn.Dropout()))
    for training in (True, False) * 3:
        yield net.train(training)(paddle.randn([4, 2]))


@scenario(captures=2)
def test_sizes_that_change_are_left_open(compile):
    f = compile(lambda x: (x.reshape([x.shape[0], -1]).mean(1), x.shape))
    for batch in (2, 3, 4, 5, 2):
        yield f(paddle.randn([batch, 2, 3]))


@scenario(captures=1, input_spec=[paddle.static.InputSpec([None, None, 3])])
def test_sizes_that_the_spec_leaves_open(compile):
    net = compile(nn.Linear(3, 2))
    for shape in ([2, 5, 3], [4, 2, 3], [1, 1, 3]):
        yield net(paddle.randn(shape))


@scenario(input_spec=[paddle.static.InputSpec([None])])
def test_code_that_needs_an_exact_size(compile):
    f = compile(lambda x: x * len("a" * x.shape[0]) * np.arange(x.shape[0]).sum().item())
    for size in (2, 3, 2):
        yield f(paddle.ones([size]))


@pytest.mark.filterwarnings("ignore:to_static")
@scenario(full_graph=False)
def test_a_wrong_guess_about_a_size_from_data(compile):
    f = compile(lambda x: x * [1, 3].index(len(x[x > 0]) * 2 + 1) if x.sum() < 2 else x)
    g = compile(lambda x: x * (2 if (2 if x.mean() > 0 else 0) in (1, 2) else 3))
    for value in (1.0, -1.0, 1.0, -1.0):
        yield f(paddle.to_tensor([value, 0])), g(paddle.to_tensor([value]))


@scenario()
def test_an_item_that_moves_between_lists(compile):
    left, right = [1, 2], [3, 4]
    f = compile(lambda x: x * sum(left) + sum(right))
    yield f(paddle.zeros([1]))
    left.append(right.pop(0))
    yield f(paddle.zeros([1]))
    left.clear()
    right[:0] = [1, 2]
    yield f(paddle.zeros([1]))


@scenario()
def test_a_deleted_attribute(compile):
    holder = slotted(2)
    net = nn.Layer()
    net.scale = 3
    f = compile(lambda x: x * getattr(holder, "value", 1) * getattr(net, "scale", 1))
    yield f(paddle.ones([1]))
    del holder.value
    yield f(paddle.ones([1]))
    del net.scale
    yield f(paddle.ones([1]))


@scenario()
def test_a_shape_as_text(compile):
    f = compile(lambda x: f"got {x.shape}")
    for size in (2, 3, 4):
        yield f(paddle.ones([size]))


@scenario(captures=2)
def test_state_that_grows(compile):
    class Memory(nn.Layer):
        def __init__(self):
            super().__init__()
            self.rows = paddle.zeros([2, 3])

        @paddle.no_grad()
        def forward(self, x):
            self.rows = paddle.concat([self.rows, x])
            return self.rows.mean(0)

    net = compile(Memory())
    for _ in range(6):
        yield net(paddle.randn([1, 3])), net.rows


def test_values_that_keep_changing_end_in_eager_mode():
    f, x = to_static(lambda x, n: x * n), paddle.ones([1])
    with pytest.warns(UserWarning, match="argument 2 keeps changing") as caught:
        assert [f(x, n).item() for n in range(100)] == list(range(100))
    assert len(caught) == 1
    assert f.get_traced_count() < 30


def test_a_full_graph_goes_on_capturing():
    net, x = nn.Layer(), paddle.ones([1])
    f = to_static(lambda x: x * net.count, full_graph=True)
    with pytest.warns(UserWarning, match="'count' keeps changing"):
        for net.count in range(30):
            assert f(x).item() == net.count
    assert f.get_traced_count() == 30


def test_arguments_and_results_are_not_kept_alive():
    f = to_static(lambda model, inputs: model(inputs["x"]), full_graph=True)
    gc.disable()
    try:
        for _ in range(3):
            model, x = nn.Linear(2, 2), paddle.ones([1, 2])
            y = f(model, {"x": x})
            references = [weakref.ref(value) for value in (model, model.weight, x, y)]
            del model, x, y
            assert [reference() for reference in references] == [None] * 4
    finally:
        gc.enable()


def test_a_layer_ends_with_its_captures():
    class Net(nn.Linear):
        @to_static(full_graph=True)
        def forward(self, x):
            return super().forward(x)

    net = Net(2, 2)
    net(paddle.ones([1, 2]))
    weight = weakref.ref(net.weight)
    del net
    gc.collect()
    assert weight() is None


def test_an_argument_that_is_also_a_parameter():
    weight = paddle.ones([1])
    f = to_static(lambda x, y: x * (2 if x is weight else 3 if x is y else 4), full_graph=True)
    a, b = paddle.ones([1]), paddle.ones([1])
    assert [f(*pair).item() for pair in ((a, b), (b, a), (weight, b), (a, a))] == [4, 4, 2, 3]


@scenario(captures=2)
def test_autocast(compile):
    net, x = compile(nn.Linear(2, 2)), paddle.ones([1, 2])
    for enable in (False, True, False, True):
        with paddle.amp.auto_cast(enable, dtype="bfloat16"):
            yield net(x).dtype


def test_an_eager_call_does_not_keep_its_arguments():
    f, x = to_static(lambda x: x.tolist()), paddle.ones([1])
    reference = weakref.ref(x)
    gc.disable()
    try:
        with pytest.warns(UserWarning, match="runs eagerly"):
            f(x)
        del x
        assert reference() is None
    finally:
        gc.enable()


def test_giving_up_on_training_leaves_inference_captured():
    f, x = to_static(lambda x, n: paddle._C.is_captured(x * n)), paddle.ones([1])
    with pytest.warns(UserWarning, match="keeps changing"):
        assert not [f(x, n) for n in range(30)][-1]
    with paddle.no_grad():
        assert f(x, 0)
