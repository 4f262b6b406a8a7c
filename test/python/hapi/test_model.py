import copy
import os
import sys
from unittest import mock

import numpy as np
import pytest

import paddle
from paddle import callbacks, nn

X = np.random.default_rng(0).normal(size=(10, 4)).astype(np.float32)
Y = X[:, :3].argmax(1)[:, None]
DATA = paddle.io.TensorDataset([X, Y])


class Stream(paddle.io.IterableDataset):
    def __iter__(self):
        return zip(X, Y, strict=True)


def prepared(rate=0.5, metrics=None, net=None):
    model = paddle.Model(net or nn.Linear(4, 3))
    optimizer = paddle.optimizer.Momentum(rate, parameters=model.parameters())
    model.prepare(optimizer, nn.CrossEntropyLoss(), metrics)
    return model


def recorder():
    return mock.create_autospec(callbacks.Callback, instance=True)


@pytest.mark.parametrize("data", [DATA, Stream()])
@pytest.mark.parametrize("every", [1, 2])
def test_fit_is_the_plain_loop(data, every):
    model = prepared()
    net = copy.deepcopy(model.network)
    model.fit(data, batch_size=4, epochs=2, shuffle=False, verbose=0, accumulate_grad_batches=every)
    optimizer = paddle.optimizer.Momentum(0.5, parameters=net.parameters())
    for step in [0, 1, 2] * 2:
        x, y = (paddle.to_tensor(values[4 * step :][:4]) for values in (X, Y))
        nn.functional.cross_entropy(net(x), y).backward()
        if every == 1 or step:
            optimizer.step()
            optimizer.clear_grad()
    np.testing.assert_array_equal(model.network.weight.numpy(), net.weight.numpy())


def test_evaluate_and_predict():
    model = prepared(metrics=paddle.metric.Accuracy((1, 2)))
    scores = model.network(paddle.to_tensor(X)).numpy()
    result = model.evaluate(DATA, 4, verbose=0)
    assert list(result) == ["loss", "acc_top1", "acc_top2"]
    assert result["acc_top1"] == np.mean(scores.argmax(1) == Y[:, 0])
    (loss,), (_,) = model.eval_batch(X[8:], Y[8:])
    assert result["loss"] == [float(loss)]
    assert [len(part) for part in model.predict(DATA, 4, verbose=0)[0]] == [4, 4, 2]
    np.testing.assert_allclose(model.predict(DATA, 4, stack_outputs=True)[0], scores, atol=1e-6)


def test_the_order_of_events_and_their_logs(capsys):
    spy, scheduler = recorder(), paddle.optimizer.lr.StepDecay(0.1, 1)
    prepared(scheduler).fit(DATA, DATA, (6, 10), eval_freq=2, callbacks=spy, num_iters=3)
    batch = ["train_batch_begin", "train_batch_end"]
    evaluation = ["eval_begin", "eval_batch_begin", "eval_batch_end", "eval_end"]
    assert [name[3:] for name, *_ in spy.mock_calls if name.startswith("on_")] == [
        "train_begin",
        "epoch_begin",
        *batch * 2,
        "epoch_end",
        *evaluation,
        "epoch_begin",
        *batch,
        "epoch_end",
        "train_end",
    ]
    assert spy.on_train_batch_end.call_args.args == (
        0,
        {"loss": [mock.ANY], "step": 0, "batch_size": 6},
    )
    assert scheduler.last_epoch == 3
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("Epoch 2/2", "step 2/2 - loss: ", "Eval samples: 10"))


def test_stopping_and_lowering_the_rate_on_a_plateau(tmp_path):
    model = prepared()
    watchers = [
        callbacks.EarlyStopping(patience=2, min_delta=99),
        callbacks.ReduceLROnPlateau(factor=0.5, patience=1, min_delta=99, min_lr=0.2),
    ]
    model.fit(DATA, DATA, 5, 9, save_dir=tmp_path, save_freq=2, verbose=3, callbacks=watchers)
    assert {path.stem for path in tmp_path.iterdir()} == {"0", "2", "best_model", "final"}
    assert model._optimizer.get_lr() == 0.2


def test_save_and_load_resume_training(tmp_path):
    first, second = prepared(), prepared()
    first.train_batch(X, Y)
    first.save(tmp_path / "new/model")
    second.load(tmp_path / "new/model.pdparams")
    for _ in range(2):
        assert first.train_batch(X, Y) == second.train_batch([X], [Y])

    wider = paddle.Model(nn.Linear(5, 3))
    with pytest.raises(ValueError, match=r"weight needs shape \[5, 3\]"):
        wider.load(tmp_path / "new/model")
    assert not wider.network.bias.numpy().any()
    with pytest.warns(UserWarning, match="weight"):
        wider.load(tmp_path / "new/model", skip_mismatch=True)
    assert wider.network.bias.numpy().any()


def test_a_model_saved_for_inference_takes_any_batch_size(tmp_path):
    model = prepared()
    (scores,) = model.predict_batch(X)
    model.save(tmp_path / "model", training=False)
    loaded = paddle.jit.load(tmp_path / "model")
    np.testing.assert_allclose(loaded(paddle.to_tensor(X[:3])).numpy(), scores[:3], atol=1e-6)


def test_several_inputs_and_losses():
    class Pair(nn.Layer):
        def forward(self, x, y):
            return x + y, x - y

    model = paddle.Model(Pair())
    model.prepare(loss=lambda total, gap, label: [total.sum(), (gap * label).sum()])
    assert model.evaluate([np.array([[3.0], [1.0], [5.0]]).tolist()], verbose=0) == {
        "loss": [4, 10]
    }


def test_recording_callbacks(monkeypatch):
    visualdl, wandb = mock.Mock(), mock.Mock()
    monkeypatch.setitem(sys.modules, "visualdl", visualdl)
    monkeypatch.setitem(sys.modules, "wandb", wandb)
    prepared().fit(
        DATA, DATA, 5, verbose=0, callbacks=[callbacks.VisualDL("logs"), callbacks.WandbCallback()]
    )
    writer = visualdl.LogWriter.return_value
    points = [(call.kwargs["tag"], call.kwargs["step"]) for call in writer.add_scalar.mock_calls]
    assert points == [("train/loss", 0), ("train/loss", 1), ("eval/loss", 0)]
    assert (writer.close.call_count, wandb.run.log.call_count, wandb.run.finish.call_count) == (
        1,
        3,
        1,
    )


def test_misuse(tmp_path):
    model = paddle.Model(nn.Linear(4, 3))
    with pytest.raises(AssertionError, match="prepare"):
        model.fit(DATA, verbose=0)
    with pytest.raises(RuntimeError, match="inputs"):
        model.save(tmp_path / "model", training=False)
    with pytest.raises(AssertionError, match="no file"):
        model.load(tmp_path / "model")
    assert os.listdir(tmp_path) == []


def small_network():
    return nn.Sequential(
        nn.Conv2D(3, 4, 3),
        nn.BatchNorm2D(4),
        nn.AdaptiveAvgPool2D(2),
        nn.Flatten(),
        nn.Linear(16, 5),
    )


def test_summary_leaves_the_network_as_it_was(capsys):
    net = small_network()
    net[0].eval()
    assert paddle.summary(net, (-1, 3, 8, 8)) == {"total_params": 213, "trainable_params": 205}
    assert "Conv2D-1 [[1, 3, 8, 8]] [1, 4, 6, 6] 112" in " ".join(capsys.readouterr().out.split())
    assert [layer.training for layer in net] == [False, True, True, True, True]
    assert not net[1]._mean.numpy().any()
    assert not net[0]._forward_post_hooks


def test_flops():
    def count_flatten(layer, inputs, output):
        layer.total_ops += 1000

    net = small_network()
    assert paddle.flops(net, [2, 3, 8, 8]) == 288 * 28 + 288 * 2 + 32 * 10 + 10 * 16
    assert paddle.flops(net, [2, 3, 8, 8], {nn.Flatten: count_flatten}, True) == 10120
    assert not any("total_ops" in key for key in net.state_dict())


def mixed(configs, net=None):
    model = paddle.Model(net or nn.Linear(4, 3), [paddle.static.InputSpec([None, 4])])
    optimizer = paddle.optimizer.Momentum(0.5, parameters=model.parameters())
    model.prepare(optimizer, nn.CrossEntropyLoss(), paddle.metric.Accuracy(), configs)
    return model


def weights(model):
    return model.network.state_dict()["weight"].numpy()


@pytest.mark.parametrize("level", ["O1", "O2"])
def test_mixed_precision_follows_float32(level, tmp_path):
    exact, dtypes = prepared(), []
    model = mixed({"level": level, "init_loss_scaling": 128.0}, copy.deepcopy(exact.network))
    hook = model.network.register_forward_post_hook(lambda _, x, y: dtypes.append(y.dtype))
    for one in (exact, model):
        one.fit(DATA, DATA, 4, 2, shuffle=False, verbose=0, accumulate_grad_batches=2)
    hook.remove()
    assert dtypes[0] == paddle.float16
    assert dtypes[-1] == model.network.weight.dtype
    assert (dtypes[-1] == paddle.float16) == (level == "O2")
    assert 0 < abs(weights(model) - weights(exact)).max() < 0.01
    (scores,) = model.predict_batch(X)
    assert scores.dtype == weights(model).dtype == np.float32
    assert model.summary()["total_params"] == 15
    model.save(tmp_path / "a", training=False)
    loaded = paddle.jit.load(str(tmp_path / "a"))(paddle.to_tensor(X))
    np.testing.assert_allclose(loaded.numpy(), scores, atol=0.01)


def test_mixed_precision_skips_an_overflow_and_resumes(tmp_path):
    configs = {"level": "O2", "init_loss_scaling": 2.0**30, "decr_ratio": 2.0**-25}
    model, resumed = mixed(configs), mixed(configs)
    start = weights(model)
    model.train_batch(X, Y)
    np.testing.assert_array_equal(weights(model), start)
    model.train_batch(X, Y)
    model.save(tmp_path / "a")
    resumed.load(tmp_path / "a")
    for one in (model, resumed):
        one.train_batch(X, Y)
    np.testing.assert_array_equal(weights(resumed), weights(model))
    assert (weights(model) != start).all()


def test_loaded_weights_replace_master_weights(tmp_path):
    model, other = mixed({"level": "O2", "init_loss_scaling": 1.0}), prepared()
    model.train_batch(X, Y)
    other.save(tmp_path / "a")
    model.load(tmp_path / "a")
    model._optimizer.set_lr(0)
    model.train_batch(X, Y)
    np.testing.assert_allclose(weights(model), weights(other), atol=1e-3)


@pytest.mark.parametrize("configs", ["O3", {"level": "O1", "use_pure_fp16": True}])
def test_bad_amp_configs(configs):
    with pytest.raises(ValueError, match=r"prepare: .*(O3|use_pure_fp16)"):
        mixed(configs)


def test_a_bfloat16_network_reports_values():
    model = prepared(net=nn.Linear(4, 3).to(dtype="bfloat16"))
    x = paddle.to_tensor(X, "bfloat16")
    (loss,), (scores,) = model.eval_batch(x, Y), model.predict_batch(x)
    want = nn.functional.cross_entropy(paddle.to_tensor(scores), paddle.to_tensor(Y))
    np.testing.assert_allclose(loss, want.numpy(), rtol=0.02)


def test_an_iterator_cannot_serve_two_epochs():
    with pytest.raises(ValueError, match="train_data is an iterator"):
        prepared().fit(iter([(X, Y)]), epochs=2, verbose=0)


class OwnState(nn.Linear):
    def state_dict(self):
        return super().state_dict()


@pytest.mark.parametrize(
    ("kind", "level"),
    [(OwnState, "O0"), *((lambda *s: paddle.DataParallel(nn.Linear(*s)), x) for x in ("O0", "O2"))],
    ids=["override", "DataParallel", "DataParallel at O2"],
)
def test_a_network_with_its_own_state_dict_loads(kind, level, tmp_path):
    first, second = paddle.Model(kind(4, 3)), paddle.Model(kind(4, 3))
    for model in (first, second):
        model.prepare(amp_configs=level)
    first.save(tmp_path / "model")
    second.load(tmp_path / "model")
    np.testing.assert_array_equal(second.predict_batch(X), first.predict_batch(X))
