"""What a function does to Python objects happens on every call, once."""

import collections
import contextlib
import dataclasses
import functools
import inspect
import io
import logging
import random
import threading
import time
import types

import numpy as np
import pytest

import paddle
from paddle import nn
from paddle._C import CaptureError
from paddle.jit import to_static
from twins import compare, leaf, scenario

LAST = None
CALLS = 0
Pair = collections.namedtuple("Pair", "first second")


@dataclasses.dataclass(frozen=True)
class Result:
    value: paddle.Tensor
    parts: list


@scenario(captures=1)
def test_forms_of_results(compile):
    def f(x):
        y = x + 1
        return Pair(y, {"b": Result(y * 2, [x, None]), "a": collections.OrderedDict(n=3)}), "text"

    f = compile(f)
    for _ in range(2):
        result = f(leaf(2))
        yield result
        result[0].second["b"].parts.clear()


def test_identities_in_results():
    outside = []

    @to_static(full_graph=True)
    def f(x):
        y, box = x * 2, types.SimpleNamespace()
        box.itself, box.y = box, y
        y.note = "doubled"
        return x, y, box, outside, np.zeros(2), lambda z: y + z

    for value in (1, 2):
        x = paddle.full([1], value)
        same, y, box, kept, array, add = f(x)
        assert same is x and kept is outside and box.itself is box and box.y is y
        assert (y.note, add(1).item(), array.tolist()) == ("doubled", 2 * value + 1, [0, 0])
        array += 1


@scenario(captures=2)
def test_state_in_attributes(compile):
    class Accumulator(nn.Layer):
        def __init__(self):
            super().__init__()
            self.state = None
            self.total = paddle.zeros([2])

        def forward(self, x):
            h, c = self.state or (x, x * 0)
            self.state = h + c, c + x
            self.total = self.total + x
            return h

    net = compile(Accumulator())
    for _ in range(5):
        yield net(paddle.randn([2])), net.state, net.total, dict(net.named_buffers())


@scenario()
def test_globals_cells_and_items(compile):
    global LAST
    LAST, total, table = None, paddle.zeros([2]), {"old": 1}

    def f(x):
        global LAST
        nonlocal total
        LAST, total = x * 2, total + x
        table["sum"] = x.sum()
        table.pop("old", None)

    f = compile(f)
    for _ in range(4):
        yield f(paddle.randn([2])), LAST, total, table


@scenario(captures=1)
def test_appends_need_no_new_capture(compile):
    log = types.SimpleNamespace(losses=[])
    sums = []

    def f(x, given):
        log.losses.append(x.mean())
        sums.extend([x.sum(), 1])
        given.append(x)

    f, given = compile(f), []
    for _ in range(4):
        yield f(paddle.randn([2]), given), log.losses, sums, given


@scenario()
def test_a_list_that_is_also_read(compile):
    history = []

    def f(x):
        history.append(x)
        return paddle.stack(history).sum(0) * len(history)

    f = compile(f)
    for _ in range(4):
        yield f(paddle.randn([2]))


@scenario(captures=2)
def test_an_attribute_that_is_only_written(compile):
    record = types.SimpleNamespace()

    def f(x, label):
        record.label = label
        return x + 1

    f = compile(f)
    for label in "aabbab":
        yield f(paddle.ones([1]), label), record.label


@scenario()
def test_counters_arrays_and_sets(compile):
    state = types.SimpleNamespace(calls=0, counts=np.zeros(2), seen=set())

    def f(x):
        state.calls += 1
        state.counts[state.calls % 2] += 1
        state.seen.add(state.calls)
        return x * state.calls

    f = compile(f)
    for _ in range(3):
        yield f(paddle.ones([1])), state.calls, state.counts, sorted(state.seen)


@scenario(captures=1, input_spec=[paddle.static.InputSpec([None, 2])])
def test_sizes_come_out_as_numbers(compile):
    record = {}

    def f(x):
        return x.shape, x.shape[0] * 2, x.shape[0] / 2, len(record)

    f = compile(f)
    for rows in (3, 4):
        yield f(paddle.ones([rows, 2]))


@scenario()
def test_caches_hold_real_tensors(compile):
    @functools.cache
    def ramp(count):
        return paddle.arange(count, dtype="float32")

    class Table:
        @functools.cached_property
        def rows(self):
            return paddle.randn([2])

    table = Table()
    f = compile(lambda x: x + ramp(2) + table.rows)
    for _ in range(3):
        yield f(paddle.ones([2])), ramp(2), table.rows


@scenario(captures=1)
def test_a_write_to_what_a_cache_holds(compile):
    get = functools.cache(lambda: types.SimpleNamespace(calls=0))

    def f(x):
        get().calls += 1
        return get()

    f = compile(f)
    for _ in range(3):
        yield f(paddle.ones([2])) is get(), get().calls


@scenario()
def test_a_list_whose_append_reads_it(compile):
    class Window(list):
        def append(self, item):
            self[:] = [*self[-1:], item]

    state = types.SimpleNamespace(recent=Window())
    f = compile(lambda x: state.recent.append(x + 1))
    for _ in range(4):
        yield f(paddle.randn([2])), state.recent


@scenario()
def test_a_counter_that_is_read_as_an_item(compile):
    state = types.SimpleNamespace(calls=0)
    table = vars(state)

    def f(x):
        state.calls += 1
        return x * sum(table.values())

    f = compile(f)
    for _ in range(3):
        yield f(paddle.ones([2])), state.calls


@scenario(captures=1)
def test_new_objects_in_a_cycle(compile):
    state = types.SimpleNamespace()

    def f(x):
        parent = types.SimpleNamespace(value=x + 1)
        state.child = parent.child = types.SimpleNamespace(parent=parent)

        def power(n):
            return parent.value * power(n - 1) if n else 1

        return parent, power

    f = compile(f)
    for _ in range(2):
        parent, power = f(paddle.randn([2]))
        yield parent.child is state.child, state.child.parent is parent, power(2)


def swallowing(x):
    try:
        return x + x.numpy().sum().item()
    except Exception:
        return x


def seeding(x):
    return x + paddle.seed(5).initial_seed()


numbers = iter(range(10**6))
stream = io.StringIO()
rng = np.random.default_rng(0)

UNCAPTURABLE = {
    "numpy": lambda x: x * x.numpy().sum().item(),
    "item": lambda x: x * len(str(x.sum().item())),
    "print": lambda x: print("seen") or x,
    "logging": lambda x: logging.getLogger("model").info("seen") or x,
    "write": lambda x: x * stream.write("ab"),
    "mapped print": lambda x: x * len([*map(print, "ab")]),
    "clock": lambda x: x * (time.time() > 0),
    "random": lambda x: x * random.random(),
    "randint": lambda x: x * random.randint(1, 1000),
    "numpy random": lambda x: x * np.random.rand(),
    "generator": lambda x: x * rng.random(),
    "iterator": lambda x: x * next(numbers),
    "parameter": lambda x: nn.Linear(2, 2)(x),
    "swallowed": swallowing,
    "seed": seeding,
}


def reset_sources():
    global numbers, rng
    numbers, rng = iter(range(10**6)), np.random.default_rng(0)
    random.seed(0)
    np.random.seed(0)
    stream.seek(0)


@pytest.mark.parametrize("name", UNCAPTURABLE)
def test_what_cannot_be_captured_runs_eagerly(name):
    def run(compile):
        reset_sources()
        calls = []

        def f(x):
            calls.append(x.add_(paddle.ones([2])) + 0)
            return UNCAPTURABLE[name](x)

        f, x = compile(f), paddle.ones([2])
        for _ in range(3):
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                result = f(x)
            yield result, x, calls, printed.getvalue(), stream.tell(), nn.Linear(1, 1).full_name()

    with pytest.warns(UserWarning, match="runs eagerly") as caught:
        compare(run, full_graph=False)
    (warning,) = caught
    lines, first = inspect.getsourcelines(UNCAPTURABLE[name])
    assert warning.filename == __file__
    assert name == "iterator" or first <= warning.lineno < first + len(lines)


@pytest.mark.parametrize("name", UNCAPTURABLE)
def test_full_graph_raises_at_the_line(name, capsys):
    lines, first = inspect.getsourcelines(UNCAPTURABLE[name])
    with pytest.raises(CaptureError) as caught:
        to_static(UNCAPTURABLE[name], full_graph=True)(paddle.ones([2]))
    file, line, _ = str(caught.value).split(":", 2)
    assert file == __file__ and first <= int(line) < first + len(lines)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("name", ["print", "clock", "random", "numpy random", "generator"])
def test_unconverted_code_is_checked_too(name):
    function = types.FunctionType(UNCAPTURABLE[name].__code__, globals())
    hidden = paddle.jit.not_to_static(function)
    with pytest.raises(CaptureError):
        to_static(lambda x: hidden(x), full_graph=True)(paddle.ones([2]))


@pytest.mark.parametrize("full_graph", [False, True])
def test_an_error_is_eagers_own(full_graph):
    spec = [paddle.static.InputSpec([None, None])]
    f = to_static(lambda x: x @ paddle.ones([3, 2]), spec, full_graph=full_graph)
    for _ in range(2):
        with pytest.raises(ValueError, match=r"matmul.*\[2, 4\]"):
            f(paddle.ones([2, 4]))
        assert f(paddle.ones([2, 3])).shape == [2, 2]


def test_a_failed_capture_leaves_no_trace():
    net = nn.Layer()
    net.kept, net.dropped = paddle.ones([1]), 3

    def f(x):
        net.kept, net.added = x * 2, x
        del net.dropped
        paddle.set_grad_enabled(False)
        return x.item()

    with pytest.raises(CaptureError):
        to_static(f, full_graph=True)(paddle.ones([1]))
    assert (net.kept.item(), net.dropped, list(net._buffers)) == (1, 3, ["kept"])
    assert not hasattr(net, "added") and paddle.is_grad_enabled()


@scenario(captures=1)
def test_a_counter_needs_no_new_capture(compile):
    global CALLS
    CALLS = 0

    class Counting(nn.Linear):
        def forward(self, x):
            global CALLS
            CALLS += 1
            self.calls += 2
            return super().forward(x)

    layer = Counting(2, 2)
    layer.calls = 0
    net = compile(nn.Sequential(layer, layer))
    for turn in range(5):
        if turn == 3:
            layer.calls = 0.5
        yield net(paddle.ones([2])), layer.calls, CALLS


class Capped:
    def __setattr__(self, name, value):
        vars(self)[name] = min(value, 2)


def count_if_positive(state, x):
    if x > 0:
        state.calls += 1


def count_and_read(state, x):
    state.calls += 1
    return x * state.calls


def count_and_show(state, x):
    state.calls += 1
    return dict(vars(state))


def count(state, x):
    state.calls += 1


def restart_and_count(state, x):
    state.calls = 5
    count(state, x)


@pytest.mark.parametrize("kind", [types.SimpleNamespace, Capped])
@pytest.mark.parametrize(
    "function", [count, count_if_positive, count_and_read, count_and_show, restart_and_count]
)
def test_counters_that_are_more_than_that(kind, function):
    def run(compile):
        f, state = compile(function), kind()
        state.calls = 0
        for value in (1, -1, 1, 1, 1):
            yield f(state, paddle.to_tensor(value)), state.calls

    compare(run)


def test_a_write_by_another_thread_is_not_repeated():
    state, asked, done = types.SimpleNamespace(gain=2, loaded=0), threading.Lock(), threading.Lock()

    def load():
        with asked:
            state.loaded = 1
        done.release()
        finished.wait()

    def f(x):
        asked.release()
        done.acquire()
        return x * state.gain

    asked.acquire(), done.acquire()
    finished = threading.Event()
    loader = threading.Thread(target=load, daemon=True)
    loader.start()
    static = to_static(f, full_graph=True)
    static(paddle.ones([1]))
    finished.set()
    loader.join()
    state.loaded = 7
    assert (static(paddle.ones([1])).item(), state.loaded) == (2, 7)


def test_a_function_that_leaves_autocast_on():
    block = paddle.amp.auto_cast(dtype="bfloat16")
    f = to_static(lambda x: block.__enter__() or x)
    with pytest.warns(UserWarning, match="autocast mode"):
        for _ in range(2):
            f(paddle.ones([1]))
            assert paddle.amp.is_autocast_enabled()
            block.__exit__()
            assert not paddle.amp.is_autocast_enabled()


def test_print_in_a_full_graph_says_how_to_go_on():
    with pytest.raises(CaptureError, match=r"print it outside.*full_graph=False"):
        to_static(UNCAPTURABLE["print"], full_graph=True)(paddle.ones([1]))


def test_an_eager_function_is_reported_once():
    def f(x, step):
        return x.item() + step

    static = to_static(f)
    with pytest.warns(UserWarning) as caught:
        assert [static(paddle.ones([1]), n) for n in range(40)] == list(range(1, 41))
    assert [warning.lineno for warning in caught] == [f.__code__.co_firstlineno + 1]


@scenario(captures=1)
def test_a_new_leaf_keeps_its_gradient(compile):
    @compile
    def attack(x):
        z = x.detach().requires_grad_()
        (z * z).sum().backward()
        return z

    for _ in range(2):
        z = attack(paddle.randn([2]))
        yield z, z.grad


def new_leaf(x):
    z = x.detach().requires_grad_()
    return z, (z * z).sum()


def retaining(x):
    z = x * 2
    z.retain_grads()
    return z, (z * z).sum()


@pytest.mark.parametrize("function", [new_leaf, retaining])
def test_a_result_that_awaits_a_gradient_from_another(function):
    def run(compile):
        z, loss = compile(function)(leaf(2))
        loss.backward()
        yield z.grad

    with pytest.warns(UserWarning, match="cannot leave a capture") as caught:
        compare(run, full_graph=False)
    assert (caught[0].filename, caught[0].lineno) == (__file__, function.__code__.co_firstlineno)


@scenario(captures=2)
def test_a_write_to_a_record(compile):
    records = np.zeros(2, "i4,f4")
    record = records[1]

    def f(x):
        record["f0"] = 1 - record["f0"]
        return x * int(record["f0"])

    f = compile(f)
    for _ in range(4):
        yield f(paddle.ones([1])), records.tolist()


@pytest.mark.parametrize("index", [slice(1), 0])
def test_a_returned_view_of_an_array_stays_one(index):
    records = np.zeros(2, "i4,f4")
    f = to_static(lambda: records[index])
    with pytest.warns(UserWarning, match="view of an array"):
        f()
    f()["f0"] = 5
    assert records["f0"].tolist() == [5, 0]
    assert to_static(lambda: records[index].copy(), full_graph=True)()["f0"] == 5


@scenario(captures=1)
def test_a_local_class_is_written_under_a_condition(compile):
    def f(x):
        class Base:
            scale = x

        class Local(Base):
            shift = x

        local = Local()
        if x > 0:
            Base.scale = x * 2
        if x > 1:
            type(local).shift = x * 3
        return local.scale + local.shift

    f = compile(f)
    for value in (2.0, 1.0, -1.0):
        yield f(paddle.to_tensor(value))


def class_with_a_member(x):
    return type("Local", (), {"doubled": x * 2})


def instance_with_a_closure(x):
    class Local:
        @property
        def doubled(self):
            return x * 2

    return Local()


@pytest.mark.parametrize("make", [class_with_a_member, instance_with_a_closure])
def test_a_local_class_that_holds_a_tensor_runs_eagerly(make):
    f = to_static(make)
    with pytest.warns(UserWarning, match="class Local"):
        assert [f(paddle.to_tensor(x)).doubled.item() for x in (1, 2)] == [2, 4]


@scenario(captures=1)
def test_an_instance_of_a_local_class(compile):
    def f(x):
        class Result:
            def __init__(self, doubled):
                self.doubled = doubled

        return Result(x * 2)

    f = compile(f)
    for _ in range(2):
        yield f(paddle.randn([2])).doubled
