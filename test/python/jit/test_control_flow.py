"""Control flow on tensors gives eager's values and gradients when captured, or a clear error."""

# ruff: noqa: SIM108

import collections
import contextlib
import dataclasses
import itertools
import math
import traceback

import numpy as np
import pytest

import paddle
from paddle import _C, nn
from paddle.jit import _control, to_static
from paddle.jit._rewrite import convert
from paddle.jit.input_spec import InputSpec

PROGRAMS, REFUSED = [], []
Pair = collections.namedtuple("Pair", "low high")


@dataclasses.dataclass
class Record:
    value: object
    label: str = "same"


def program(function):
    PROGRAMS.append(function)
    return function


def refused(message):
    return lambda function: REFUSED.append(pytest.param(function, message, id=function.__name__))


def samples():
    """Matrices of three columns, which take different paths through each program."""
    random = np.random.default_rng(0)
    for rows, shift in ((4, 1.0), (4, -1.0), (2, 0.1), (1, -0.2), (6, 2.5), (5, -3.0)):
        yield (random.normal(size=(rows, 3)) + shift).astype("float32")


def observe(function, data):
    """Its results, and the gradient of their weighted sum."""
    x = paddle.to_tensor(data, stop_gradient=False)
    results = function(x)
    results = results if isinstance(results, tuple) else (results,)
    for position, result in enumerate(results, 1):
        if isinstance(result, paddle.Tensor) and not result.stop_gradient:
            (result.sin().sum() * position).backward(retain_graph=True)
    return [*map(np.asarray, results), np.zeros_like(data) if x.grad is None else x.grad.numpy()]


def assert_matches(captured, function):
    for data in samples():
        for actual, expected in zip(observe(captured, data), observe(function, data), strict=True):
            assert actual.shape == expected.shape
            np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)


def trace(function, shape=(None, 3)):
    with _C.Capture() as capture:
        result = convert(function)(capture.input(shape, "float32", "cpu", True))
    results = result if isinstance(result, tuple) else [result]
    return capture.finish(results)[0].program


def count_ops(program, op):
    regions = [
        v for node in program.nodes for v in node.attributes.values() if isinstance(v, _C.Program)
    ]
    return sum(node.op == op for node in program.nodes) + sum(count_ops(r, op) for r in regions)


# Branches


@program
def if_elif_else(x):
    if x.mean() > 1:
        y, note = x * 2, "large"
    elif x.mean() > 0:
        y, note = x.exp(), "small"  # noqa: F841
    else:
        y = -x
    return y


@program
def early_returns(x):
    if x.mean() > 0:
        if x.max() > 3:
            return x * 3, x.sum()
        x = x + 1
    if x.min() < -3:
        return x.tanh(), x.mean()
    return x, x.max()


@program
def expressions(x):
    high, low = x.max() > 1, x.min() < -1
    y = x * 2 if high and not low else (x - 1 if high or x.mean() < -2 else x)
    if -1 < x.mean() < x.max() - 0.5 < 2:
        y = y * y
    return y, high and low, high or low, [row if row.sum() > 0 else -row for row in (x[0], y[0])][1]


@program
def short_circuit_protects_an_index(x):
    position = (x.mean() * 3).astype("int64").abs()
    if position < x.shape[0] and x[position].sum() > 0:
        return x[position]
    return x[0] * 2


@program
def structures(x):
    if x.mean() > 0:
        found = {"pair": Pair(x.min(), x * 2), "rest": [x, (Record(x + 1), None)]}
    else:
        found = {"pair": Pair(x.max(), x / 2), "rest": [x, (Record(x * x), None)]}
    assert found["rest"][0] is x
    return found["pair"].low, found["pair"].high, found["rest"][1][0].value


@program
def numbers(x):
    scale, column, flag, total = 1, -1, False, 0
    if x.mean() > 0:
        scale, column, flag, total = 0.5, 1, True, x.sum()
    assert isinstance(column, int) and isinstance(scale, (int, float))
    y = x * scale
    assert y.dtype == x.dtype
    y[:, column] = 7
    return (
        y + total,
        x[:, :column],
        paddle.ones([column + 2]),
        x * flag,
        x * (column // 2 + column % 3),
    )


@program
def sizes_that_differ(x):
    if x.mean() > 0:
        x = paddle.concat([x, x[:1]])
    if x.shape[0] > 2:
        x = x[1:]
    return x * len(x)


@program
def bound_on_one_side(x):
    positive = x.mean() > 0
    if positive:
        extra = x * 3
    y = x.sin()
    if positive:
        extra += 1
        y = y + extra
    return y


@program
def items_and_attributes(x):
    record, table, items, count = Record(x), {"a": x, "b": 1}, [x, x], 0

    def update():
        nonlocal count
        count += 2
        record.value = record.value * 2

    if x.mean() > 0:
        update()
        table["a"], table["new"] = x + 1, x
    else:
        table["new"] = -x
        items[1] = x * x
    return record.value * count, table["a"] + table["new"], items[0] + items[1]


@program
def writes_in_place(x):
    y = x * 1
    row = y[0]
    if x.mean() > 0:
        y[:, 1] = 0
    else:
        row.add_(x[-1])
    return y, row


@program
def within_with_and_try(x):
    with paddle.no_grad():
        if x.mean() > 1:
            offset = x * 2
        else:
            offset = x * 3
    y = x
    try:
        with contextlib.nullcontext():
            if x.mean() < -2:
                return x * 5
        y = x * offset
    finally:
        y = y + 1
    return y


@program
def builtins(x):
    n = len(x)
    size = max(min(n, 3), 2) + abs(2 - n) + int(x.mean())
    return (
        x * size,
        x * float(x.max()) * bool(x.min() > 0),
        max(x.mean(), x[0, 0]),
        min(x.sum(), 0.5),
    )


@program
def membership_and_identity(x):
    n, flag = 0, False
    if x.mean() > 0:
        n, flag = 2, True
    if n in {1, 2} and len(x) not in (1, 6):
        x = x * 3
    return x + (flag is True) + 2 * (flag is not False)


# Loops


@program
def while_with_counter(x):
    steps = 0
    while x.abs().sum() < 15:
        scratch = x * 1.5
        x = scratch + 0.1
        steps += 1
    return x / (steps + 1)


@program
def for_over_sizes(x):
    total = 0
    for i in range(x.shape[0]):
        total = total + x[i] * i
    for i in range(len(x) - 1, 0, -2):
        total = total * x[i].cos()
    for i in reversed(range(1, len(x))):
        total = total.sin() + i
    return total


@program
def for_over_tensor_bounds(x):
    for i in range((x.mean() * 2).astype("int64")):
        x = x * 0.5 + i
    return x


@program
def for_over_rows(x):
    state = {"h": paddle.zeros([3])}
    for i, (a, b) in enumerate(zip(x, x[1:] * 2, strict=False), 1):
        state["h"] = (state["h"] * a + b / i).tanh()
    for row in x:
        last = row * state["h"]
    return last


@program
def breaks_and_continues(x):
    total = paddle.zeros([])
    for i in range(len(x)):
        for j in range(3):
            if x[i, j] < -1:
                continue
            if x[i, j] > 2:
                break
            total = total + x[i, j]
        else:
            if total < 0:
                continue
            total = total * 0.9
        if total > 2:
            break
    else:
        total = -total
    return total, x * i


@program
def return_from_loops(x):
    for row in x:
        while row.sum() > 0.5:
            row = row - 0.4
            if row.min() < -0.5:
                return row
    while True:
        x = x + 0.7
        if x.min() > 0:
            return x[0]


@program
def endless_count(x):
    for i in itertools.count(1):
        x = x * 0.5
        if x.abs().max() < 0.3:
            return x * i


@program
def starts_as_none(x):
    state = None
    for row in x:
        state = row if state is None else state * 0.5 + row
    return state


@program
def growing_tensor(x):
    rows = x[:1]
    while rows.abs().sum() < 12:
        rows = paddle.concat([rows, rows[-1:] + x.mean(0).abs() + 0.5])
    return rows


@program
def growing_lists(x):
    states, picked, pieces = [x[0] * 0], [x[0]], [x]
    for row in x:
        states.append((states[-1] + row).tanh())
        pieces += [row[None] * len(states)]
        if row.sum() > 0:
            picked.append(row)
    picked.append(states[1])
    total = 0
    for item in picked:
        total = total + item
    return paddle.stack(states, axis=1), paddle.concat(picked), paddle.concat(pieces), total


@program
def items_of_varying_size(x):
    chunks, steps = [], []
    for i in range(0, len(x), 4):
        chunks.append(x[i : i + 4].cumsum(0))
    for i in range(len(x)):
        steps.append(x[i : i + 1] * i)
    chunks.append(chunks[-1] * 2)
    return paddle.concat(chunks), chunks[0], paddle.stack(steps, 1), paddle.concat(steps, 1)


@program
def comprehensions(x):
    rows = [x[:i].sum(0) + row if i % 2 else row for i, row in enumerate(x)]
    squares = [paddle.stack([row * other for other in rows]).sum(0) for row in rows]
    return paddle.stack(squares) / math.sqrt(len(x)), x[: math.ceil(len(x) / 4)]


@program
def python_loop_with_early_stop(x):
    for i in range(50):  # noqa: B007
        x = x + 0.4
        if (x > 0).all():
            break
    return x * i


@program
def python_list_with_early_stop(x):
    scales, steps = [1.5, 2.0, 0.5, 3.0], []
    for i in range(4):
        x = x * scales[i]
        if x.abs().sum() > 20:
            break
    for scale in scales:
        steps.append(x * scale)
        if steps[-1].mean() > 2:
            break
    return paddle.stack(steps)


@program
def index_as_a_key(x):
    scales = {0: 2.0, 2: 3.0, "turn 3": 5.0}
    for i in range(5):
        x = x * scales.get(i, 1.0) + 0.5
        if x.mean() > 3:
            break
    for i in range(5):
        x = x * scales.get(f"turn {i}", 1.0) - 0.5
        if x.mean() < 0:
            break
    return x


@program
def history_survives_no_grad(x):
    y = x.sin()
    with paddle.no_grad():
        while y.mean() > 0:
            y = y - 1
        if x.mean() < -2:
            y = y * 2
    return y


@program
def functional_forms(x):
    y = _control.cond(x.mean() > 0, lambda: {"a": [x * 2]}, lambda: {"a": [x.exp()]})["a"][0]
    count, state = _control.while_loop(
        lambda i, state: i < len(x), lambda i, state: (i + 1, [state[0] * y[i]]), [0, [x[0]]]
    )
    return state[0] * count


@pytest.mark.parametrize("spec", [None, [InputSpec([None, 3])]], ids=["fixed", "dynamic"])
@pytest.mark.parametrize("function", PROGRAMS, ids=lambda function: function.__name__)
def test_matches_eager(function, spec):
    assert_matches(to_static(function, input_spec=spec, full_graph=True), function)


@pytest.mark.parametrize("function", PROGRAMS, ids=lambda function: function.__name__)
def test_needs_no_fixed_size(function):
    assert isinstance(trace(function).types[0][0][0], _C.Dim)


def test_a_python_loop_becomes_one_while_when_it_meets_a_tensor():
    captured = trace(python_loop_with_early_stop)
    assert (count_ops(captured, "while"), count_ops(captured, "cond")) == (1, 0)


def test_only_what_changes_and_is_read_later_is_passed_on():
    (loop,) = (node for node in trace(while_with_counter).nodes if node.op == "while")
    assert loop.attributes["carried"] == 2


# Checks


def checked(x):
    assert x.mean() > -2, "too low"
    if x.mean() > 2:
        raise KeyError(f"the mean is {x.mean()}")
    if x.shape[0] > 1:
        y = x * 2
    else:
        raise ValueError("one row")
    if x.mean() > 0:
        late = y
    return late


def test_raising_becomes_a_check():
    captured = to_static(checked, input_spec=[InputSpec([None, 3])], full_graph=True)
    assert captured(paddle.ones([2, 3])).tolist() == [[2] * 3] * 2
    for rows, value, message in (
        (2, -3, "AssertionError: too low"),
        (2, 3, "raise KeyError"),
        (1, 1, "one row"),
        (2, -1, "'late' is read before it is assigned"),
    ):
        with pytest.raises(ValueError, match=message):
            captured(paddle.full([rows, 3], value, "float32"))
    assert count_ops(trace(checked), "cond") == 0


# What cannot be merged


@refused("mode is 'a' in one branch and 'b' in the other")
def strings(x):
    mode = "a" if x.ndim else ""
    if x.mean() < 0:
        pass
    else:
        mode = "b"
    return x * len(mode)


@refused(r"y is a float32 tensor of shape \[4, 3\] in one branch and a float64")
def dtypes(x):
    y = x
    if x.mean() > 0:
        y = x * 2
    else:
        y = x.astype("float64")
    return y


@refused("the returned value is .* and None")
def falls_off_the_end(x):
    if x.mean() > 0:
        return x


@refused("best is None")
def none_until_a_turn_that_may_not_come(x):
    best = None
    while x.mean() > 0:
        x = best = x - 1
    return best


@refused("the set seen changes")
def changes_a_set(x):
    seen = set()
    if x.mean() > 0:
        seen.add(1)
    return x * len(seen)


@refused("the ndarray counts changes")
def changes_an_array(x):
    counts = np.zeros(2)
    while x.mean() > 0:
        counts[0] += 1
        x = x - 1
    return x * counts[0]


@refused("the iterator numbers moves on")
def advances_an_iterator(x):
    numbers = enumerate([1, 2, 3])
    if x.mean() > 0:
        next(numbers)
    return x * next(numbers)[1]


@refused("cannot stop a loop over an iterator")
def breaks_out_of_a_generator(x):
    numbers = (i for i in range(5))
    for i in numbers:
        if x.mean() > i:
            break
    return x * sum(numbers)


@refused(r"the length of table\['rows'\] changes")
def appends_to_a_shared_list(x):
    table = {"rows": []}
    if x.mean() > 0:
        table["rows"].append(x)
    return x * len(table["rows"])


LOG = []


def get_log():
    return LOG


@refused("the length of log changes")
def appends_to_a_list_from_outside(x):
    log = get_log()
    if x.mean() > 0:
        log.append(x)
    return x


@refused("the length of pending changes")
def appends_to_the_list_that_it_loops_over(x):
    pending = [x]
    for item in pending:
        if item.mean() > 0:
            pending.append(item - 1)
    return item


@refused("the length of counts depends on a tensor, so it can hold only tensors")
def appends_numbers(x):
    counts = []
    while x.mean() > 0:
        counts.append(1)
        x = x - 1
    return x * len(counts)


@refused("rows .* cannot follow an in-place write")
def writes_to_an_appended_item(x):
    rows, y = [], x.detach() * 1
    while y.mean() > 0:
        y.subtract_(x * 0 + 1)
        rows.append(y)
    return paddle.stack(rows)


@refused("rows .* cannot follow an in-place write")
def writes_to_the_item_of_the_last_turn(x):
    rows, y = [], x * 1
    while y.mean() > 0:
        y.scale_(0.5)
        y = y - 1
        rows.append(y)
    return paddle.stack(rows)


@refused("rows .* cannot follow an in-place write")
def writes_to_the_last_item(x):
    rows, x = [x], x * 1
    while x.mean() > 0:
        x = x - 1
        rows.append(x)
    x[0] = 0
    return paddle.stack(rows)


@refused("chooses which list")
def changes_a_chosen_list(x):
    a, b = [x], [x * 2]
    chosen = a if x.mean() > 0 else b
    chosen[0] = x * 3
    return a[0]


@refused("KeyError under a tensor condition")
def catches_what_a_branch_raises(x):
    try:
        if x.mean() > 0:
            raise KeyError("positive")
    except Exception:
        return x * 2
    return x


@refused("ZeroDivisionError under a tensor condition")
def suppresses_what_a_branch_raises(x):
    with contextlib.suppress(Exception):
        if x.mean() > 0:
            x = x * (1 / (x.ndim - 2))
        x = x + 1
    return x


@refused("cannot yield")
def yields_in_a_branch(x):
    def produce():
        yield x
        if x.mean() > 0:
            yield x

    return sum(produce())


@pytest.mark.parametrize(("function", "message"), REFUSED)
def test_refuses_what_it_cannot_merge(function, message):
    data = next(samples())
    with pytest.raises(_C.CaptureError, match=message) as caught:
        to_static(function, full_graph=True)(paddle.to_tensor(data))
    assert function.__name__ in "".join(traceback.format_exception(caught.value))
    assert _C.current_capture() is None


# Layers


class Gate(nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(3, 3)
        self.register_buffer("level", paddle.zeros([]))

    def forward(self, x):
        if x.mean() > self.level:
            self.level = self.level + 0.25
            return self.linear(x)
        return x * self.level


def test_a_layer_in_a_container_keeps_its_state():
    models = []
    for _ in range(2):
        paddle.seed(0)
        models.append(nn.Sequential(nn.Linear(3, 3), nn.Sequential(Gate()), Gate()))
    assert_matches(to_static(models[0], full_graph=True), models[1])
    for (name, actual), expected in zip(
        models[0].state_dict().items(), models[1].state_dict().values(), strict=True
    ):
        np.testing.assert_allclose(actual.numpy(), expected.numpy(), err_msg=name)
        if expected.grad is not None:
            np.testing.assert_allclose(actual.grad.numpy(), expected.grad.numpy(), 1e-4, 1e-5)


class Cell(nn.RNNCellBase):
    state_shape = (3,)

    def forward(self, x, state):
        if x.sum() > 0:
            state = (state + x).tanh()
        return state, state


def test_a_cell_is_reached_through_rnn():
    rnn = nn.RNN(Cell())

    def run(x):
        return rnn(x[None])

    assert_matches(to_static(run, input_spec=[InputSpec([None, 3])], full_graph=True), run)


def test_a_growing_list_is_returned_as_a_list():
    def prefixes(x):
        return [x[: i + 1] for i in range(int(x[-1]))]

    captured = to_static(prefixes, full_graph=True)
    assert [row.tolist() for row in captured(paddle.to_tensor([5, 6, 2]))] == [[5], [5, 6]]
    assert captured(paddle.to_tensor([5, 6, 0])) == []


class Decoder(nn.Layer):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(12, 8)
        self.block = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0)
        self.head = nn.Linear(8, 12)

    @paddle.no_grad()
    def generate(self, tokens, end):
        finished = paddle.zeros([tokens.shape[0], 1], "bool")
        scores = []
        for _ in range(20):
            hidden = self.block(self.embedding(tokens))
            logits = self.head(hidden[:, -1] + hidden.sum(1).sin())
            token = paddle.where(finished, end, logits.argmax(-1, keepdim=True))
            tokens = paddle.concat([tokens, token], axis=1)
            scores.append(logits.max(-1))
            finished = finished | (token == end)
            if finished.all():
                break
        return tokens, paddle.stack(scores, axis=1)


def test_greedy_decoding_stops_early():
    paddle.seed(1)
    model = Decoder().eval()
    spec = [InputSpec([None, None], "int64"), InputSpec([], "int64")]
    captured = to_static(model.generate, input_spec=spec, full_graph=True)
    lengths = set()
    for shape, end in itertools.product(([1, 1], [2, 3], [3, 5]), range(0, 12, 2)):
        arguments = paddle.randint(0, 12, shape), paddle.to_tensor(end)
        (tokens, scores), expected = captured(*arguments), model.generate(*arguments)
        assert tokens.tolist() == expected[0].tolist()
        np.testing.assert_allclose(scores.numpy(), expected[1].numpy(), rtol=1e-4, atol=1e-5)
        lengths.add(scores.shape[1])
    assert len(lengths) > 2
    assert max(lengths) == 20
    with _C.Capture() as capture:
        inputs = (capture.input(one.shape, "int64", "cpu", True) for one in arguments)
        results = convert(model.generate)(*inputs)
    assert count_ops(capture.finish(results)[0].program, "while") == 1
