"""What one sample of a `paddle.v2` data layer holds."""

import functools

from paddle._earlier import retired_names

__all__ = [
    "CacheType",
    "DataType",
    "InputType",
    "SequenceType",
    "dense_array",
    "dense_slot",
    "dense_vector",
    "dense_vector_sequence",
    "dense_vector_sub_sequence",
    "index_slot",
    "integer_sequence",
    "integer_value",
    "integer_value_sequence",
    "integer_value_sub_sequence",
    "sparse_binary_vector",
    "sparse_binary_vector_sequence",
    "sparse_binary_vector_sub_sequence",
    "sparse_float_vector",
    "sparse_float_vector_sequence",
    "sparse_float_vector_sub_sequence",
    "sparse_non_value_slot",
    "sparse_value_slot",
    "sparse_vector",
    "sparse_vector_sequence",
    "sparse_vector_sub_sequence",
]


class DataType:
    Dense = 0
    SparseNonValue = 1
    SparseValue = 2
    Index = 3


class SequenceType:
    NO_SEQUENCE = 0
    SEQUENCE = 1
    SUB_SEQUENCE = 2


class CacheType:
    NO_CACHE = 0
    CACHE_PASS_IN_MEM = 1


class InputType:
    """`type` is a `DataType`. `dim` is the length of a vector, or the range of an index."""

    __slots__ = ("dim", "seq_type", "type")

    def __init__(self, dim: int, seq_type: int, tp: int) -> None:
        self.dim, self.seq_type, self.type = dim, seq_type, tp

    def __repr__(self) -> str:
        return f"InputType(dim={self.dim}, seq_type={self.seq_type}, type={self.type})"


def dense_vector(dim: int, seq_type: int = SequenceType.NO_SEQUENCE) -> InputType:
    """A sample is `dim` floats."""
    return InputType(dim, seq_type, DataType.Dense)


def sparse_binary_vector(dim: int, seq_type: int = SequenceType.NO_SEQUENCE) -> InputType:
    """A sample lists the positions of the ones among `dim` zeros."""
    return InputType(dim, seq_type, DataType.SparseNonValue)


def sparse_float_vector(dim: int, seq_type: int = SequenceType.NO_SEQUENCE) -> InputType:
    """A sample lists (position, value) pairs among `dim` zeros."""
    return InputType(dim, seq_type, DataType.SparseValue)


def integer_value(value_range: int, seq_type: int = SequenceType.NO_SEQUENCE) -> InputType:
    """A sample is one integer in [0, value_range)."""
    return InputType(value_range, seq_type, DataType.Index)


dense_array = dense_slot = dense_vector
sparse_non_value_slot = sparse_binary_vector
sparse_vector = sparse_value_slot = sparse_float_vector
index_slot = integer_value

# These describe data, but a layer refuses them.
_sequence = functools.partial(functools.partial, seq_type=SequenceType.SEQUENCE)
_sub_sequence = functools.partial(functools.partial, seq_type=SequenceType.SUB_SEQUENCE)
dense_vector_sequence = _sequence(dense_vector)
dense_vector_sub_sequence = _sub_sequence(dense_vector)
sparse_binary_vector_sequence = _sequence(sparse_binary_vector)
sparse_binary_vector_sub_sequence = _sub_sequence(sparse_binary_vector)
sparse_vector_sequence = sparse_float_vector_sequence = _sequence(sparse_float_vector)
sparse_vector_sub_sequence = sparse_float_vector_sub_sequence = _sub_sequence(sparse_float_vector)
integer_sequence = integer_value_sequence = _sequence(integer_value)
integer_value_sub_sequence = _sub_sequence(integer_value)

__getattr__ = retired_names(__name__, "paddle.io")
