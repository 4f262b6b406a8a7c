"""Models, transforms, datasets and operators for images."""

# ruff: noqa: F403

from paddle.vision import datasets as datasets
from paddle.vision import models as models
from paddle.vision import ops as ops
from paddle.vision import transforms as transforms
from paddle.vision.datasets import *
from paddle.vision.image import get_image_backend, image_load, set_image_backend
from paddle.vision.models import *
from paddle.vision.transforms import *

__all__ = ["get_image_backend", "image_load", "set_image_backend"]
