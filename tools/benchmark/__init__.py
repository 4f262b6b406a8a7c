"""Times this project against its peers. Run it as `python -m tools.benchmark`."""
