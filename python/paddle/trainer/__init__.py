"""The home of the input types of `paddle.v2`."""
