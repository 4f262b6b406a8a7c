"""Times what surrounds a training step: `python -m tools.benchmark.chores`.

One epoch of `Model.fit` over a folder of JPEG files, with and without worker processes, and `save`
and `load` of 1 GB. Paddle runs the same script, and PyTorch the loop that its users would write.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tools.benchmark import worker

TURNS = 3
IMAGES, CLASSES, BATCH, SIDE = 320, 10, 32, 224
TENSORS, TENSOR_SHAPE = 64, (2048, 2048)
CHORES = {
    "fit": f"`Model.fit`, MobileNetV3-small, {IMAGES} JPEG files",
    "fit_with_workers": "The same, with 2 worker processes",
    "save": "`save`, 1 GB",
    "load": "`load`, 1 GB",
}


def write_images(folder: Path) -> None:
    """Of a photograph's size, and smooth enough to compress as one does."""
    from PIL import Image

    generator = np.random.default_rng(0)
    for index in range(IMAGES):
        coarse = Image.fromarray(generator.integers(0, 256, (47, 63, 3), dtype=np.uint8))
        (path := folder / str(index % CLASSES)).mkdir(parents=True, exist_ok=True)
        coarse.resize((500, 375)).save(path / f"{index}.jpg", quality=90)


def augmentation(transforms: Any) -> Any:
    steps = [transforms.RandomResizedCrop(SIDE), transforms.RandomHorizontalFlip()]
    steps += [transforms.ToTensor(), transforms.Normalize([0.5] * 3, [0.25] * 3)]
    return transforms.Compose(steps)


def paddle_epoch(folder: Path) -> Callable[[int], None]:
    import paddle
    from paddle import vision

    images = vision.datasets.DatasetFolder(str(folder), transform=augmentation(vision.transforms))
    model = paddle.Model(vision.models.mobilenet_v3_small(num_classes=CLASSES))
    optimizer = paddle.optimizer.Adam(parameters=model.parameters())
    model.prepare(optimizer, paddle.nn.CrossEntropyLoss())
    return lambda workers: model.fit(images, batch_size=BATCH, verbose=0, num_workers=workers)


def torch_epoch(folder: Path) -> Callable[[int], None]:
    import torch
    import torchvision as vision

    images = vision.datasets.ImageFolder(folder, augmentation(vision.transforms))
    layout = {"memory_format": torch.channels_last}
    net = vision.models.mobilenet_v3_small(num_classes=CLASSES).to(**layout)
    optimizer = torch.optim.Adam(net.parameters(), fused=True)

    def epoch(workers: int) -> None:
        for x, labels in torch.utils.data.DataLoader(images, BATCH, True, num_workers=workers):
            torch.nn.functional.cross_entropy(net(x.to(**layout)), labels).backward()
            optimizer.step()
            optimizer.zero_grad()

    return epoch


class Chores(worker.Workload):
    def __init__(self, side: str, folder: str) -> None:
        super().__init__(None, side)
        module: Any = __import__(self.framework)
        epoch = (torch_epoch if side == "torch" else paddle_epoch)(Path(folder, "images"))
        state = {f"weight{i}": module.rand(TENSOR_SHAPE) for i in range(TENSORS)}
        path = str(Path(folder, side))
        self.chores = {
            "fit": partial(epoch, 0),
            "fit_with_workers": partial(epoch, 2),
            "save": partial(module.save, state, path),
            "load": partial(module.load, path),
        }

    def seconds(self, chore: str) -> float:
        began = time.perf_counter()
        self.chores[chore]()
        return time.perf_counter() - began


def main() -> None:
    from tools.benchmark import report
    from tools.benchmark.measure import Worker
    from tools.benchmark.peers import OURS, PEERS

    sides, rows = [OURS, PEERS["paddle"], PEERS["torch"]], []
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        write_images(Path(folder, "images"))
        workers = []
        for side in sides:
            side.install()
            module = ["tools.benchmark.chores", side.name, folder]
            workers.append(stack.enter_context(closing(Worker(side, module, 300))))
            workers[-1].ask("version")
        for chore, title in CHORES.items():
            turns = [[each.ask("seconds", chore) for each in workers] for _ in range(TURNS + 1)]
            ours, *others = map(statistics.median, zip(*turns[1:], strict=True))
            cells = [f"{report.duration(x)} ({report.figure(x / ours)}x)" for x in others]
            rows.append([title, report.duration(ours), *cells])
    print(report.table(["", *(side.label for side in sides)], rows))


if __name__ == "__main__":
    if sys.argv[1:]:
        worker.serve(partial(Chores, *sys.argv[1:]))
    else:
        main()
