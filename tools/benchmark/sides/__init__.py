"""One module per framework, each with a `Side` class and imported only in its own environment."""
