"""Measures quantized models, and prints Markdown.

  python -m tools.benchmark.quantization resnet [--batch 1] [--models resnet18 ...]
  python -m tools.benchmark.quantization decoding
  python -m tools.benchmark.quantization perplexity TEXT

Each side uses every core that the command may run on. The last two fetch GPT-2 as
examples/gpt2_generate.py does. TEXT is a UTF-8 file, which may be gzipped.
"""

import argparse
import gzip
import math
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from tools.benchmark.__main__ import positive
from tools.benchmark.peers import CORES, PEERS, ROOT
from tools.benchmark.report import duration, figure, processor, table

import paddle
from paddle import Tensor, inference, nn
from paddle.quantization import PTQ, QuantConfig, observers

TURNS = 7
TURN_S = 0.25
# Long enough for the idle threads of the side before to stop spinning.
PAUSE_S = 0.1

PROMPT = "The lighthouse keeper climbed the stairs, and"
NEW_TOKENS = 64
WINDOW = 512
WEIGHT_BITS = {"float32": None, "int8": 8, "int4": 4}


def median_seconds(sides: dict[str, Callable[[], float]], turns: int) -> dict[str, float]:
    """Each side times itself. They take turns, after one that warms them up."""
    times: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(turns + 1):
        for name, side in sides.items():
            time.sleep(PAUSE_S)
            times[name].append(side())
    return {name: statistics.median(values[1:]) for name, values in times.items()}


def timed(call: Callable[[], Any]) -> Callable[[], float]:
    def turn() -> float:
        marks = [time.perf_counter()]
        while marks[-1] - marks[0] < TURN_S:
            call()
            marks.append(time.perf_counter())
        return float(np.median(np.diff(marks)))

    return turn


# Image models


def predictor_for(model: nn.Layer, prefix: str, x: Tensor) -> Callable[[], np.ndarray]:
    paddle.jit.save(model, prefix, [x])
    config = inference.Config(f"{prefix}.pdmodel", f"{prefix}.pdiparams")
    config.set_cpu_math_library_num_threads(CORES)
    predictor = inference.create_predictor(config)
    return lambda: predictor.run([x])[0].numpy()


def session_for(path: str, x: Tensor) -> Callable[[], np.ndarray]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORES
    session = onnxruntime.InferenceSession(path, options)
    feeds = {session.get_inputs()[0].name: x.numpy()}
    return lambda: session.run(None, feeds)[0]


def quantize_in_onnxruntime(path: str, target: str, x: Tensor) -> None:
    """QDQ, with uint8 activations and int8 weights, which lose a bit where they could saturate."""
    from onnxruntime import quantization as tools

    class Reader(tools.CalibrationDataReader):
        batches = iter([{"x": x.numpy()}])

        def get_next(self) -> Any:
            return next(self.batches, None)

    tools.quant_pre_process(path, target, skip_symbolic_shape=True)
    settings = {"per_channel": True, "reduce_range": not has_vnni()}
    tools.quantize_static(
        target, target, Reader(), activation_type=tools.QuantType.QUInt8, **settings
    )


def has_vnni() -> bool:
    return "_vnni" in Path("/proc/cpuinfo").read_text()


def image_model(name: str, x: Tensor) -> nn.Layer:
    """With random weights, and batch norms that fit them."""
    model = getattr(paddle.vision.models, name)()
    for layer in model.sublayers():
        if isinstance(layer, nn.BatchNorm2D):
            layer._momentum = 0.0
    model(x)
    return model.eval()


def image_row(name: str, batch: int, folder: str) -> dict[str, float]:
    x = paddle.randn([batch, 3, 224, 224])
    model = image_model(name, x)
    ptq = PTQ(QuantConfig(observers.AbsmaxObserver(), observers.AbsMaxChannelWiseWeightObserver()))
    watched = ptq.quantize(model)
    watched(x)
    quantized = ptq.convert(watched, inplace=True)
    spec = [paddle.static.InputSpec(x.shape, name="x")]
    paddle.onnx.export(model, f"{folder}/float", spec)
    paddle.onnx.export(quantized, f"{folder}/int8", spec)
    quantize_in_onnxruntime(f"{folder}/float.onnx", f"{folder}/theirs.onnx", x)
    calls = {
        "Our int8": predictor_for(quantized, f"{folder}/int8", x),
        "Our float32": predictor_for(model, f"{folder}/float", x),
        "onnxruntime's own int8": session_for(f"{folder}/theirs.onnx", x),
        "Our int8 in onnxruntime": session_for(f"{folder}/int8.onnx", x),
    }
    exact = model(x).numpy().ravel()
    for side, call in calls.items():
        if not np.corrcoef(call().ravel(), exact)[0, 1] > 0.8:
            raise SystemExit(f"{name}: {side} gives another answer")
    return median_seconds({side: timed(call) for side, call in calls.items()}, TURNS)


def images(options: argparse.Namespace) -> str:
    body = []
    for name in options.models:
        with tempfile.TemporaryDirectory() as folder:
            times = image_row(name, options.batch, folder)
        ours, *others = times.values()
        cells = [f"{duration(other)} ({figure(other / ours)}x)" for other in others]
        body.append([f"{name}, batch {options.batch}", duration(ours), *cells])
    return table(["Model", *times], body)


# GPT-2


def gpt2(bits: int | None) -> tuple[Any, Any]:
    from examples import gpt2_generate

    model, tokenizer = gpt2_generate.load()
    return model if bits is None else gpt2_generate.with_quantized_weights(model, bits), tokenizer


def our_decoder(bits: int | None) -> tuple[Callable[[], float], list[int]]:
    model, tokenizer = gpt2(bits)
    prompt = tokenizer.encode(PROMPT).ids
    step = paddle.jit.to_static(model.forward, full_graph=True)

    def seconds_per_token() -> float:
        logits, caches = model(paddle.to_tensor([prompt]))
        began = time.perf_counter()
        for _ in range(NEW_TOKENS):
            logits, caches = step(logits[:, -1].argmax(-1, keepdim=True), caches)
        return (time.perf_counter() - began) / NEW_TOKENS

    return seconds_per_token, prompt


def decoding(_options: argparse.Namespace) -> str:
    from examples.gpt2_generate import FILES, MODEL, snapshot_download

    sides = {}
    for name, bits in WEIGHT_BITS.items():
        sides[f"Our {name}"], prompt = our_decoder(bits)
    peer = PEERS["torch"]
    peer.install()
    weights = Path(snapshot_download(MODEL, allow_patterns=FILES), "model.safetensors")
    command = [peer.python, "-m", "tools.benchmark.sides.torch_gpt2", weights, NEW_TOKENS, *prompt]
    pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(map(str, command), cwd=ROOT, env=peer.environment, **pipes) as torch:

        def their_turn() -> float:
            print(file=torch.stdin, flush=True)
            return float(torch.stdout.readline())

        times = median_seconds({"PyTorch's float32": their_turn, **sides}, turns=3)
    theirs = times["PyTorch's float32"]
    body = [[name, figure(1 / each), f"{figure(theirs / each)}x"] for name, each in times.items()]
    return table(["GPT-2", "Tokens a second", "Against PyTorch"], body)


def perplexity(options: argparse.Namespace) -> str:
    with (gzip.open if options.text.suffix in (".gz", ".dz") else open)(options.text, "rb") as file:
        text = " ".join(file.read().decode("utf-8-sig").split())
    found = {}
    for name, bits in WEIGHT_BITS.items():
        model, tokenizer = gpt2(bits)
        tokens = paddle.to_tensor(tokenizer.encode(text).ids)
        if len(tokens) <= WINDOW:
            raise SystemExit(f"{options.text} has {len(tokens)} tokens, but needs over {WINDOW}")
        # Windows are spread over the text, and keep clear of its front and back matter.
        starts = np.linspace(0, len(tokens) - WINDOW - 1, options.windows + 2, dtype=int)[1:-1]
        windows = (tokens[start : start + WINDOW + 1] for start in starts.tolist())
        losses = [nn.functional.cross_entropy(model(w[None, :-1])[0][0], w[1:]) for w in windows]
        found[name] = math.exp(statistics.mean(map(float, losses)))
    body = [[name, f"{x:.2f}", f"{x / found['float32'] - 1:+.2%}"] for name, x in found.items()]
    return table(["GPT-2's weights", "Perplexity", "Change"], body)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m tools.benchmark.quantization",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("resnet")
    command.add_argument("--batch", type=positive, default=1)
    command.add_argument("--models", nargs="+", default=["resnet18", "resnet50"])
    command.set_defaults(run=images)
    commands.add_parser("decoding").set_defaults(run=decoding)
    command = commands.add_parser("perplexity")
    command.add_argument("text", type=Path)
    command.add_argument("--windows", type=positive, default=8, help=f"of {WINDOW} tokens")
    command.set_defaults(run=perplexity)
    options = parser.parse_args()

    paddle.seed(0)
    with paddle.no_grad():
        results = options.run(options)
    print(f"{processor()}, {CORES} cores, {'with' if has_vnni() else 'no'} VNNI.\n\n{results}")


if __name__ == "__main__":
    main()
