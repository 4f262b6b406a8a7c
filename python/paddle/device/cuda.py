"""What programs call whether or not there is a GPU."""


def device_count() -> int:
    """How many GPUs this build can use."""
    return 0


def empty_cache() -> None:
    """Returns unused GPU memory to the driver. A CPU build holds none."""
