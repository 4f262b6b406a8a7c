"""Measures how much of PaddlePaddle runs here. Run it as `python -m tools.conformance`."""
