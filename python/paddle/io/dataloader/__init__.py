"""The parts of `paddle.io`."""
