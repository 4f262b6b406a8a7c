"""Datasets of the files in a folder."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from PIL import Image

from paddle.io import Dataset
from paddle.vision.datasets._base import Path, Transform
from paddle.vision.image import get_image_backend, image_load

IMG_EXTENSIONS = (".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp")

Loader = Callable[[str], Any]
Filter = Callable[[str], bool]


def has_valid_extension(filename: str, extensions: Sequence[str]) -> bool:
    endings = [extensions] if isinstance(extensions, str) else extensions
    return filename.lower().endswith(tuple(ending.lower() for ending in endings))


def pil_loader(path: str) -> Image.Image:
    with Image.open(path) as image:
        return image.convert("RGB")


def cv2_loader(path: str) -> Any:
    return image_load(path, "cv2")[..., ::-1].copy()


def default_loader(path: str) -> Any:
    """An RGB image, as an array if the image backend is "cv2"."""
    return cv2_loader(path) if get_image_backend() == "cv2" else pil_loader(path)


def _walk(folder: str) -> Iterator[tuple[str, list[str]]]:
    """Each folder and its files. Links are followed, unless they lead back up the way here."""
    above: dict[str, tuple[str, ...]] = {}
    for parent, children, names in os.walk(folder, followlinks=True):
        way, real = above.pop(parent, ()), os.path.realpath(parent)
        if real in way:
            children.clear()
            continue
        above.update({os.path.join(parent, child): (*way, real) for child in children})
        yield parent, names


def _files(
    folder: Path, extensions: Sequence[str] | None, is_valid_file: Filter | None
) -> list[str]:
    tree = sorted(_walk(os.path.expanduser(folder)))
    paths = (os.path.join(parent, name) for parent, names in tree for name in sorted(names))
    return [
        path
        for path in paths
        if extensions is None or has_valid_extension(path, extensions)
        if is_valid_file is None or is_valid_file(path)
    ]


def make_dataset(
    dir: Path,
    class_to_idx: Mapping[str, int],
    extensions: Sequence[str] | None,
    is_valid_file: Filter | None = None,
) -> list[tuple[str, int]]:
    """The path and class of each accepted file, in sorted order."""
    return [
        (path, class_to_idx[name])
        for name in sorted(class_to_idx)
        for path in _files(os.path.join(dir, name), extensions, is_valid_file)
    ]


class _Folder(Dataset):
    def __init__(
        self,
        root: Path,
        loader: Loader | None = None,
        extensions: Sequence[str] | None = None,
        transform: Transform | None = None,
        is_valid_file: Filter | None = None,
    ) -> None:
        if extensions is None and is_valid_file is None:
            extensions = IMG_EXTENSIONS
        self.root, self.extensions = root, extensions
        self.loader, self.transform = loader or default_loader, transform
        self.samples = self._find_samples(is_valid_file)
        if not self.samples:
            wanted = f"ends in {extensions}" if is_valid_file is None else "passes is_valid_file"
            raise RuntimeError(f"{type(self).__name__}: no file in the folders of {root} {wanted}")

    def _find_samples(self, is_valid_file: Filter | None) -> list[Any]:
        return _files(self.root, self.extensions, is_valid_file)

    def _load(self, path: str) -> Any:
        sample = self.loader(path)
        return sample if self.transform is None else self.transform(sample)

    def __len__(self) -> int:
        return len(self.samples)


class DatasetFolder(_Folder):
    """Pairs of a sample and its class, from a `root` with one folder for each class."""

    def _find_classes(self, dir: Path) -> tuple[list[str], dict[str, int]]:
        names = sorted(
            entry.name for entry in os.scandir(os.path.expanduser(dir)) if entry.is_dir()
        )
        return names, {name: i for i, name in enumerate(names)}

    def _find_samples(self, is_valid_file: Filter | None) -> list[Any]:
        self.classes, self.class_to_idx = self._find_classes(self.root)
        samples = make_dataset(self.root, self.class_to_idx, self.extensions, is_valid_file)
        self.targets = [target for _, target in samples]
        return samples

    def __getitem__(self, index: int) -> tuple[Any, int]:
        path, target = self.samples[index]
        return self._load(path), target


class ImageFolder(_Folder):
    """Every image under `root`, each as a list of one item."""

    def __getitem__(self, index: int) -> list[Any]:
        return [self._load(self.samples[index])]
