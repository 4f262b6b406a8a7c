"""Exceptions in the form that the core raises them: `(Category) op: what is wrong`."""


def invalid_argument(op: str, message: str) -> ValueError:
    return ValueError(f"(InvalidArgument) {op}: {message}")


def out_of_range(op: str, message: str) -> IndexError:
    return IndexError(f"(OutOfRange) {op}: {message}")


def wrong_type(op: str, argument: str, need: str, value: object) -> TypeError:
    return TypeError(f"{op}: {argument} must be {need}, but got {type(value).__name__}")


def check_count(op: str, argument: str, count: int, limit: int = 2**24) -> None:
    """Refuses a number of parts, layers or rounds that Python would need hours to get through."""
    if count > limit:
        raise invalid_argument(op, f"{argument} must be at most {limit}, but got {count}")
