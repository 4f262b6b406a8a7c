"""Trains one digit classifier with paddle.v2, fluid static, fluid dygraph and today's API.

  python examples/digits_in_four_eras.py

Each version reads the same batches of scikit-learn's 8 x 8 digits, as lists of (pixels, label)
samples. A step's time includes feeding, and reading the loss and the batch's accuracy.
"""

import argparse
import random
import statistics
import time
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from sklearn import datasets

import paddle
import paddle.fluid as fluid
import paddle.nn.functional as F
import paddle.v2 as v2

HIDDEN, CLASSES, BATCH_SIZE, RATE = 128, 10, 64, 0.003

Samples = list[tuple[np.ndarray, int]]
Reader = Callable[[], Iterable[Samples]]


def with_v2(batches: Reader, test: Samples) -> float:
    image = v2.layer.data("image", v2.data_type.dense_vector(64))
    label = v2.layer.data("label", v2.data_type.integer_value(CLASSES))
    hidden = v2.layer.fc(image, HIDDEN, act=v2.activation.Relu())
    hidden = v2.layer.fc(hidden, HIDDEN, act=v2.activation.Relu())
    predict = v2.layer.fc(hidden, CLASSES, act=v2.activation.Softmax())
    cost = v2.layer.classification_cost(predict, label)

    parameters = v2.parameters.create(cost)
    trainer = v2.trainer.SGD(cost, parameters, v2.optimizer.Adam(learning_rate=RATE))
    trainer.train(batches)
    return 1 - trainer.test(lambda: [test]).metrics["classification_error_evaluator"]


def with_fluid_static(batches: Reader, test: Samples) -> float:
    image = fluid.data("image", [None, 64])
    label = fluid.data("label", [None, 1], "int64")
    hidden = fluid.layers.fc(image, HIDDEN, act="relu")
    hidden = fluid.layers.fc(hidden, HIDDEN, act="relu")
    predict = fluid.layers.fc(hidden, CLASSES, act="softmax")
    loss = fluid.layers.mean(fluid.layers.cross_entropy(predict, label))
    accuracy = fluid.layers.accuracy(predict, label)
    test_program = fluid.default_main_program().clone(for_test=True)
    fluid.optimizer.Adam(RATE).minimize(loss)

    place = fluid.CPUPlace()
    executor, feeder = fluid.Executor(place), fluid.DataFeeder([image, label], place)
    executor.run(fluid.default_startup_program())
    for batch in batches():
        executor.run(feed=feeder.feed(batch), fetch_list=[loss, accuracy])
    return executor.run(test_program, feeder.feed(test), [accuracy])[0][0]


def as_arrays(batch: Samples) -> tuple[np.ndarray, np.ndarray]:
    images = np.array([image for image, _ in batch], "float32")
    return images, np.array([label for _, label in batch], "int64").reshape(-1, 1)


def with_fluid_dygraph(batches: Reader, test: Samples) -> float:
    with fluid.dygraph.guard():
        model = fluid.dygraph.Sequential(
            fluid.dygraph.Linear(64, HIDDEN, act="relu"),
            fluid.dygraph.Linear(HIDDEN, HIDDEN, act="relu"),
            fluid.dygraph.Linear(HIDDEN, CLASSES, act="softmax"),
        )
        optimizer = fluid.optimizer.Adam(RATE, parameter_list=model.parameters())
        for batch in batches():
            image, label = map(fluid.dygraph.to_variable, as_arrays(batch))
            predict = model(image)
            loss = fluid.layers.mean(fluid.layers.cross_entropy(predict, label))
            loss.backward()
            optimizer.minimize(loss)
            model.clear_gradients()
            loss.numpy(), fluid.layers.accuracy(predict, label).numpy()
        image, label = map(fluid.dygraph.to_variable, as_arrays(test))
        return fluid.layers.accuracy(model(image), label).numpy()[0]


def with_to_static(batches: Reader, test: Samples) -> float:
    model = paddle.nn.Sequential(
        paddle.nn.Linear(64, HIDDEN),
        paddle.nn.ReLU(),
        paddle.nn.Linear(HIDDEN, HIDDEN),
        paddle.nn.ReLU(),
        paddle.nn.Linear(HIDDEN, CLASSES),
    )
    optimizer = paddle.optimizer.Adam(RATE, parameters=model.parameters())

    @paddle.jit.to_static(full_graph=True)
    def step(image: paddle.Tensor, label: paddle.Tensor) -> tuple[paddle.Tensor, paddle.Tensor]:
        logits = model(image)
        loss = F.cross_entropy(logits, label)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss.detach(), paddle.metric.accuracy(logits, label)

    for batch in batches():
        loss, accuracy = step(*map(paddle.to_tensor, as_arrays(batch)))
        loss.numpy(), accuracy.numpy()
    image, label = map(paddle.to_tensor, as_arrays(test))
    return paddle.metric.accuracy(model(image), label).item()


ERAS = {
    "paddle.v2": with_v2,
    "fluid static": with_fluid_static,
    "fluid dygraph": with_fluid_dygraph,
    "to_static": with_to_static,
}


def timed(batches: list[Samples], seconds: list[float]) -> Reader:
    """A reader that notes how long its caller spends on each batch."""

    def read() -> Iterator[Samples]:
        for batch in batches:
            began = time.perf_counter()
            yield batch
            seconds.append(time.perf_counter() - began)

    return read


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains one classifier in four styles.")
    parser.add_argument("--epochs", type=int, default=40)
    epochs = parser.parse_args().epochs
    if epochs < 1:
        parser.error("--epochs must be positive")

    images, labels = datasets.load_digits(return_X_y=True)
    samples = list(zip((images / 16).astype("float32"), labels.tolist(), strict=True))
    train, test = [sample for i, sample in enumerate(samples) if i % 5], samples[::5]
    random.seed(0)
    epoch = paddle.batch(paddle.reader.shuffle(lambda: train, len(train)), BATCH_SIZE, True)
    batches = [batch for _ in range(epochs) for batch in epoch()]

    results = {}
    for name, run in ERAS.items():
        paddle.seed(0)
        seconds: list[float] = []
        results[name] = run(timed(batches, seconds), test), statistics.median(seconds)
    print(f"{'API':<14} {'test accuracy':>13} {'median step':>12} {'vs to_static':>13}")
    for name, (accuracy, step) in results.items():
        ratio = step / results["to_static"][1]
        print(f"{name:<14} {accuracy:>13.2%} {step * 1e6:>9.0f} us {ratio:>12.2f}x")


if __name__ == "__main__":
    main()
