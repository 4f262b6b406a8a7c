"""`paddle.dataset`, also for `import paddle.v2.dataset.mnist`."""

import sys

from paddle import dataset

sys.modules[__name__] = dataset
sys.modules.update({f"{__name__}.{name}": getattr(dataset, name) for name in dataset.__all__})
