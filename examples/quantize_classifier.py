"""Takes a small residual network from float training to serving in int8.

  pip install onnx onnxruntime
  python examples/quantize_classifier.py                   scikit-learn's 8 x 8 digits
  python examples/quantize_classifier.py --fashion-mnist   Zalando's 28 x 28 Fashion-MNIST

It quantizes the network after training (PTQ) and with further training (QAT), saves each model,
and measures the files in the predictor and in onnxruntime.
"""

import argparse
import itertools
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
from train_classifier import (
    CLASSES,
    DEBIAN_FASHION_MNIST,
    Images,
    fit,
    load_digits,
    load_fashion_mnist,
)

import paddle
import paddle.nn.functional as F
from paddle import Tensor, inference, nn
from paddle.io import DataLoader
from paddle.quantization import PTQ, QAT, QuantConfig, observers, quanters

CALIBRATION_BATCHES = 8
TUNING_BATCHES = 200


def convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Layer:
    conv = nn.Conv2D(inputs, outputs, size, stride, size // 2, bias_attr=False)
    return nn.Sequential(conv, nn.BatchNorm2D(outputs))


class Block(nn.Layer):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.first = convolution(inputs, outputs, 3, stride)
        self.second = convolution(outputs, outputs, 3)
        self.shortcut = convolution(inputs, outputs, 1, stride) if stride > 1 else nn.Sequential()
        # As a layer, the sum gets a range of its own, and so stays in int8.
        self.add = nn.quant.add()

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.add(self.second(F.relu(self.first(x))), self.shortcut(x)))


def build_network(side: int) -> nn.Layer:
    return nn.Sequential(
        convolution(1, 16, 3, stride=2 if side > 8 else 1),
        nn.ReLU(),
        *itertools.starmap(Block, itertools.pairwise([16, 16, 32, 64, 192])),
        nn.AdaptiveAvgPool2D(1),
        nn.Flatten(),
        nn.Linear(192, CLASSES),
    )


def after_training(network: nn.Layer, train: Images) -> nn.Layer:
    ptq = PTQ(QuantConfig(observers.HistObserver(), observers.AbsMaxChannelWiseWeightObserver()))
    watched = ptq.quantize(network.eval())
    batches = DataLoader(train, batch_size=128, shuffle=True)
    with paddle.no_grad():
        for images, _ in itertools.islice(batches, CALIBRATION_BATCHES):
            watched(images)
    return ptq.convert(watched)


def with_training(network: nn.Layer, train: Images) -> nn.Layer:
    activation = quanters.FakeQuanterWithAbsMaxObserver()
    qat = QAT(QuantConfig(activation, quanters.FakeQuanterChannelWiseAbsMaxObserver()))
    watched = qat.quantize(network.train())
    optimizer = paddle.optimizer.Adam(1e-4, parameters=watched.parameters())
    batches = DataLoader(train, batch_size=128, shuffle=True, drop_last=len(train) > 128)
    epochs = itertools.chain.from_iterable(itertools.repeat(batches))
    for images, labels in itertools.islice(epochs, min(TUNING_BATCHES, 3 * len(batches))):
        F.cross_entropy(watched(images), labels).backward()
        optimizer.step()
        optimizer.clear_grad()
    return qat.convert(watched)


def accuracy(classify: Callable[[np.ndarray], np.ndarray], data: Images) -> float:
    batches = np.split(data.pixels, range(250, len(data), 250))
    return np.mean(np.concatenate([classify(x) for x in batches]).argmax(1) == data.labels)


def serve(model: nn.Layer, prefix: Path, test: Images) -> str:
    """Saves the model in both forms, and describes what those files do."""
    spec = [paddle.static.InputSpec([None, *test.pixels.shape[1:]], name="images")]
    paddle.jit.save(model, prefix, spec)
    paddle.onnx.export(model, prefix, spec)

    predictor = inference.create_predictor(
        inference.Config(f"{prefix}.pdmodel", f"{prefix}.pdiparams")
    )
    session = onnxruntime.InferenceSession(f"{prefix}.onnx")
    ours = accuracy(lambda x: predictor.run([paddle.to_tensor(x)])[0].numpy(), test)
    theirs = accuracy(lambda x: session.run(None, {"images": x})[0], test)
    saved, exported = (
        sum(path.stat().st_size for path in prefix.parent.glob(f"{prefix.name}.{suffix}")) // 1000
        for suffix in ("pd*", "onnx")
    )
    return f"predictor {ours:.2%} from {saved} kB, onnxruntime {theirs:.2%} from {exported} kB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument(
        "--fashion-mnist",
        nargs="?",
        const=DEBIAN_FASHION_MNIST,
        type=Path,
        metavar="DIR",
        help=f"use the Fashion-MNIST idx files in DIR (default: {DEBIAN_FASHION_MNIST})",
    )
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--weights", type=Path, help="trained weights; saved there if absent")
    parser.add_argument("--output", type=Path, default=Path("quantized"), help="for the models")
    options = parser.parse_args()
    if options.epochs < 1:
        parser.error("--epochs must be positive")
    try:
        folder = options.fashion_mnist
        train, test = load_fashion_mnist(folder) if folder else load_digits()
    except (OSError, ValueError) as error:
        sys.exit(str(error))

    paddle.seed(0)
    np.random.seed(0)
    network = build_network(side=train.pixels.shape[-1])
    if options.weights and options.weights.exists():
        network.set_state_dict(paddle.load(options.weights))
    else:
        fit(network, train, test, options.epochs)
        if options.weights:
            paddle.save(network.state_dict(), options.weights)

    np.random.seed(0)  # The batches that follow are the same, whether or not it has just trained.
    print("float:", serve(network, options.output / "float", test))
    print("PTQ:  ", serve(after_training(network, train), options.output / "ptq", test))
    print("QAT:  ", serve(with_training(network, train), options.output / "qat", test))


if __name__ == "__main__":
    main()
