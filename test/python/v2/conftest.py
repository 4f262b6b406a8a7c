import random

import pytest

from paddle.v2 import config_base


@pytest.fixture(autouse=True)
def fresh_graph(monkeypatch):
    monkeypatch.setattr(config_base, "graph", config_base.Graph())
    random.seed(0)
