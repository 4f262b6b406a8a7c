import io

import numpy as np
import pytest

import paddle
from paddle import nn
from paddle.optimizer import SGD, Adam, AdamW, Momentum, lr
from paddle.utils import unique_name


def build(cls=Adam, dtype="float32", depth=3, **options):
    model = nn.Sequential(*(nn.Linear(2, 2) for _ in range(depth))).to(dtype=dtype)
    schedule = lr.LinearWarmup(lr.CosineAnnealingWarmRestarts(0.1, 2, 2), 2, 0.01, 0.1)
    return model, cls(schedule, parameters=model.parameters(), **options)


def train(model, optimizer, steps=3):
    for _ in range(steps):
        x = paddle.to_tensor([[1.0, -2.0]]).astype(model[0].weight.dtype)
        model(x).square().sum().backward()
        optimizer.step()
        optimizer.clear_grad()
        optimizer._learning_rate.step()
    return [param.numpy() for param in model.parameters()]


def snapshot(model, optimizer):
    stream = io.BytesIO()
    paddle.save([model.state_dict(), optimizer.state_dict()], stream)
    return paddle.load(io.BytesIO(stream.getvalue()))


def check_resumes(first, second, edit=lambda state: state):
    train(*first)
    weights, state = snapshot(*first)
    second[0].set_state_dict(weights)
    second[1].set_state_dict(edit(state))
    np.testing.assert_equal(train(*second), train(*first))


@pytest.mark.parametrize("cls", [SGD, Momentum, Adam, AdamW])
@pytest.mark.parametrize(
    "options", [{}, {"name": "mine"}, {"dtype": "bfloat16", "multi_precision": True}]
)
def test_resumes_exactly_in_a_second_copy_of_the_model(cls, options):
    check_resumes(build(cls, **options), build(cls, **options))


def test_overlapping_names_are_not_taken_at_face_value():
    with unique_name.guard():
        first = build(depth=11)
    with unique_name.guard():
        nn.Linear(1, 1)
        second = build(depth=11)
    check_resumes(first, second, lambda state: dict(sorted(state.items())))


def test_rolls_back_an_optimizer_that_has_run():
    model, optimizer = build(amsgrad=True)
    for steps in (0, 3):
        train(model, optimizer, steps)
        weights, state = snapshot(model, optimizer)
        results = []
        for _ in range(2):
            model.set_state_dict(weights)
            optimizer.set_state_dict(state)
            results.append(train(model, optimizer))
        np.testing.assert_equal(*results)


def test_accepts_arrays_and_a_later_optimizers_suffix():
    def edit(state):
        schedule = {"LR_Scheduler": state.pop("LR_Scheduler")}
        return {key[:-1] + "1": value.numpy() for key, value in state.items()} | schedule

    check_resumes(build(), build(), edit)


def test_frozen_parameters_have_no_state():
    first, second = build(), build()
    for model, _ in (first, second):
        model[1].weight.stop_gradient = True
    check_resumes(first, second)


@pytest.mark.parametrize("options", [{}, {"dtype": "float16", "multi_precision": True}])
def test_parameters_that_share_a_name(options):
    first, second = build(**options), build(**options)
    for model, _ in (first, second):
        for layer in model:
            layer.weight.name, layer.bias.name = "w", "b"
    check_resumes(first, second)


def test_keys():
    with unique_name.guard():
        model, optimizer = build(depth=1, amsgrad=True)
    assert list(optimizer.state_dict()) == ["LR_Scheduler"]
    train(model, optimizer, 1)
    state = optimizer.state_dict()
    slots = ["moment1", "moment2", "moment2_max", "beta1_pow_acc", "beta2_pow_acc"]
    keys = [f"linear_0.{kind}_0_{slot}_0" for slot in slots for kind in "wb"]
    assert list(state) == [*keys, "LR_Scheduler"]
    assert [state[key].name for key in keys] == keys == optimizer.get_opti_var_name_list()
    np.testing.assert_allclose(state["linear_0.b_0_beta1_pow_acc_0"].numpy(), [0.81], 1e-6)


def without(part):
    return lambda state: {key: value for key, value in state.items() if part not in key}


@pytest.mark.parametrize(
    ("words", "source", "edit"),
    [
        ("LR_Scheduler", {}, without("LR_Scheduler")),
        ("no moment2", {}, without("moment2")),
        ("paired off", {"depth": 2}, dict),
        ("another kind", {"cls": Momentum}, dict),
        (
            r"shape \[2\], but got \[3\]",
            {},
            lambda state: {
                k: paddle.ones([3]) if "b_0_moment2" in k else v for k, v in state.items()
            },
        ),
    ],
)
def test_a_state_that_does_not_fit_changes_nothing(words, source, edit):
    other, (model, optimizer) = build(**source), build()
    train(*other)
    train(model, optimizer, 1)
    before = repr(snapshot(model, optimizer))
    with pytest.raises(AssertionError, match=words):
        optimizer.set_state_dict(edit(other[1].state_dict()))
    assert repr(snapshot(model, optimizer)) == before
