"""Calls the public API with hostile arguments. Each call must give a result or a fair exception."""
