"""The extension module. Every argument is positional, and only a place may be left out.

`Ints` also takes one int or an integer tensor, and its items may be one-element tensors.
Axes may be negative. Ops check their arguments and raise the reference's exception classes.
"""

import builtins
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from paddle.framework.dtype import DataType
from paddle.tensor._functions_as_methods import FunctionsAsMethods
from paddle.tensor._methods import TensorMembers

Scalar: TypeAlias = bool | int | float | builtins.complex
Operand: TypeAlias = Tensor | Scalar | np.ndarray | np.generic
Ints: TypeAlias = int | Tensor | Sequence[int | Dim | Tensor]
DTypeLike: TypeAlias = Any

class Tensor(TensorMembers, FunctionsAsMethods):
    """Operators (+ - * / // % ** @ & | ^ << >> ~, comparisons, abs, negation), indexing,
    item assignment, len, hash, bool, int, float and __index__ are native. The bases are
    for editors: `paddle.tensor` copies their members here."""

    def __init__(self, source: Tensor = ..., /) -> None:
        """A new leaf that shares the storage of `source`; with no source, an empty tensor."""
    shape: list[int]
    strides: list[int]
    ndim: int
    size: int
    dtype: DataType
    stop_gradient: bool
    is_leaf: bool
    inplace_version: int
    grad: Tensor | None
    def numpy(self) -> np.ndarray:
        """A copy. bfloat16 comes as uint16 bits."""
    def detach(self) -> Tensor: ...
    def is_contiguous(self) -> bool: ...
    def data_ptr(self) -> int: ...
    def retain_grads(self) -> None: ...
    def _item(self) -> Any: ...
    def _device(self) -> tuple[str, int]: ...
    def _grad_fn_name(self) -> str | None: ...
    def _add_hook(self, hook: Callable[[Tensor], Tensor | None], /) -> int: ...
    def _remove_hook(self, key: int, /) -> bool: ...
    def _share(self, source: Tensor, /) -> None:
        """Takes over the storage, shape and dtype of `source`; keeps stop_gradient and hooks."""
    def _become(self, source: Tensor, /) -> None:
        """Like `_share`, and takes the history too: what `reshape_` and `cast_` need."""
    def __getattr__(self, name: str) -> Any: ...
    def __setattr__(self, name: str, value: Any) -> None: ...
    def __getitem__(self, index: Any) -> Tensor: ...
    def __setitem__(self, index: Any, value: Any) -> None: ...
    def __len__(self) -> int: ...
    def __int__(self) -> int: ...
    def __index__(self) -> int: ...
    def __float__(self) -> float: ...
    def __neg__(self) -> Tensor: ...
    def __abs__(self) -> Tensor: ...
    def __invert__(self) -> Tensor: ...
    def __add__(self, other: Operand) -> Tensor: ...
    def __radd__(self, other: Operand) -> Tensor: ...
    def __sub__(self, other: Operand) -> Tensor: ...
    def __rsub__(self, other: Operand) -> Tensor: ...
    def __mul__(self, other: Operand) -> Tensor: ...
    def __rmul__(self, other: Operand) -> Tensor: ...
    def __truediv__(self, other: Operand) -> Tensor: ...
    def __rtruediv__(self, other: Operand) -> Tensor: ...
    def __floordiv__(self, other: Operand) -> Tensor: ...
    def __rfloordiv__(self, other: Operand) -> Tensor: ...
    def __mod__(self, other: Operand) -> Tensor: ...
    def __rmod__(self, other: Operand) -> Tensor: ...
    def __pow__(self, other: Operand) -> Tensor: ...
    def __rpow__(self, other: Operand) -> Tensor: ...
    def __matmul__(self, other: Operand) -> Tensor: ...
    def __rmatmul__(self, other: Operand) -> Tensor: ...
    def __and__(self, other: Operand) -> Tensor: ...
    def __rand__(self, other: Operand) -> Tensor: ...
    def __or__(self, other: Operand) -> Tensor: ...
    def __ror__(self, other: Operand) -> Tensor: ...
    def __xor__(self, other: Operand) -> Tensor: ...
    def __rxor__(self, other: Operand) -> Tensor: ...
    def __lt__(self, other: Operand) -> Tensor: ...
    def __le__(self, other: Operand) -> Tensor: ...
    def __gt__(self, other: Operand) -> Tensor: ...
    def __ge__(self, other: Operand) -> Tensor: ...
    def __eq__(self, other: object) -> Tensor: ...  # type: ignore[override]
    def __ne__(self, other: object) -> Tensor: ...  # type: ignore[override]

def __getattr__(name: str) -> Callable[..., Tensor]:
    """Each elementwise op of paddle/ops/elementwise_catalog.cc, as `name(*operands)` and as
    `name_(*operands)`, which writes into its first operand."""

def define_elementwise(
    name: str, kind: str, arity: int, steps: Sequence[tuple[str, list[int | float]]]
) -> Callable[..., Tensor]:
    """A new elementwise op, for `paddle._formula`. A step is an op of the catalog, or "detach", on
    floats and on the positions of values: the operands, and then the earlier steps."""

# Set-up and modes

def bind_types(
    dtypes: dict[str, DataType], to_dtype: Callable[[Any], DataType], size: type[list[int]]
) -> None:
    """Gives the core its Python types: the dtype for each name, the parser of every other
    spelling of a dtype (its results are cached), and the class of `Tensor.shape`."""

def get_default_dtype() -> DataType: ...
def set_default_dtype(dtype: DTypeLike) -> None: ...
def is_grad_enabled() -> bool: ...
def set_grad_enabled(enabled: bool) -> None: ...
def set_autocast(
    dtype: DTypeLike | None, low: Sequence[str], high: Sequence[str], others_low: bool
) -> None:
    """For this thread. Names are those of primitives and of elementwise ops. Float operands of
    `low` ops are cast to the dtype, and those of `high` ops to float32. Gradients, in-place ops and
    programs that run are left alone."""

def get_autocast() -> tuple[DataType | None, tuple[str, ...], tuple[str, ...], bool]: ...
def start_profile() -> None: ...
def stop_profile() -> list[tuple[str, int, int, int]]:
    """Each kernel's name, native thread id, and start and end on `time.monotonic_ns`."""

def get_flag(name: str) -> bool | int | float | str: ...
def set_flag(name: str, value: str) -> None:
    """Names come without the FLAGS_ prefix. An unknown name or a bad value is a ValueError."""

def get_rng_state() -> tuple[int, int]: ...
def set_rng_state(seed: int, offset: int) -> None: ...
def cpu_info() -> dict[str, Any]:
    """`isa`, `threads` and `onednn` (its version, or None)."""

def fma_peak_gflops(dtype: DTypeLike) -> float: ...
def memory_stats() -> dict[str, int]:
    """Bytes: `allocated`, `peak` and `cached`."""

def memory_file() -> int:
    """The descriptor of a new, anonymous file."""

def empty_cache() -> None: ...

# Devices

# "cpu", "gpu", a tensor to be beside, or None for the default device.
Where: TypeAlias = str | Tensor | None

def get_default_device() -> str:
    """Unless it was set, the first call looks for a GPU."""

def set_default_device(place: Where) -> None: ...
def transfer(x: Tensor, place: Where) -> Tensor:
    """A differentiable copy on another device, or `x` itself if it is there."""

def gpu_obstacle() -> str | None:
    """Why no GPU can be used, or None if one can."""

def gpu_info() -> dict[str, Any]: ...
def gpu_memory_stats() -> dict[str, int]:
    """Bytes: `allocated`, `peak` and `reserved`."""

def gpu_empty_cache() -> None: ...
def gpu_synchronize() -> None: ...
def gpu_compile_only(architectures: Ints) -> None:
    """From now on, GPU kernels are compiled and not run. Must precede any use of a device."""

def gpu_gaps() -> list[tuple[str, str]]:
    """The primitives and dtypes that have a CPU kernel, but no GPU kernel and no definition."""

# Autograd

def backward(
    outputs: Sequence[Tensor], seeds: Sequence[Tensor | None], retain_graph: bool
) -> None: ...
def grad(
    outputs: Sequence[Tensor],
    seeds: Sequence[Tensor | None],
    inputs: Sequence[Tensor],
    blocked: Sequence[Tensor],
    retain_graph: bool,
    create_graph: bool,
) -> list[Tensor | None]:
    """One seed per output, None for ones. An input that was not reached gets None."""

def record_function(
    name: str,
    inputs: Sequence[Tensor],
    outputs: Sequence[Tensor],
    saved: Sequence[Tensor | None],
    backward: Callable[[list[Tensor | None], list[Tensor | None]], Sequence[Tensor | None]],
) -> list[Tensor]:
    """Puts a function that already ran on the tape, and returns its outputs with history.
    `backward(grads, saved)` gets one gradient per output and returns one per input. A saved
    tensor that was overwritten in between raises."""

def record_write(target: Tensor, value: Tensor) -> None:
    """Tells the tape that `target`, which may be a view, already holds `value`."""

def clear_grads(tensors: Sequence[Tensor], set_to_zero: bool) -> None:
    """Zeros cost nothing until someone reads them."""

def widen_gradient(x: Tensor) -> None:
    """From now on, if `x` has a half type, its gradient is kept and added up in float32."""

def gradient_dtype(x: Tensor) -> DataType: ...

Packer: TypeAlias = Callable[[Tensor], Callable[[], Tensor]]

def set_packer(pack: Packer | None) -> Packer | None:
    """On this thread, the tape hands `pack` each value that it would save, and later calls the
    result to have it back. Returns the function that was in place."""

# Exchange

def from_numpy(array: np.ndarray, place: Where = None) -> Tensor:
    """A copy, with the array's dtype. uint16 is read as bfloat16."""

def to_dlpack(x: Tensor, versioned: bool) -> Any: ...
def from_dlpack(capsule: Any) -> Tensor: ...

# Several processes

def address(x: Tensor) -> int:
    """Of a contiguous tensor's elements. Unlike `data_ptr`, it leaves the version trusted, so a
    write there must be followed by `mark_written`."""

def mark_written(x: Tensor) -> None: ...
def set_thread_count(count: int) -> int:
    """For the kernels that this thread starts. Returns the count that was in place."""

def backward_watching(
    outputs: Sequence[Tensor],
    seeds: Sequence[Tensor | None],
    retain_graph: bool,
    leaves: Sequence[Tensor],
    on_kept: Callable[[int], None],
) -> None:
    """`backward`, which calls `on_kept(i)` as soon as it has added to the gradient of leaf i."""

def collective(
    x: Tensor,
    op: str,
    kind: str,
    channel: int,
    peer: int,
    reduction: str,
    shape: Ints,
    counts: Ints,
) -> Tensor:
    """What the transport returns for these arguments: a new tensor of `shape`, otherwise like `x`.
    In a program it is an ordered effect. An "all_reduce" by "sum" has a gradient."""

def set_transport(function: Callable[..., Tensor]) -> None: ...
def nccl_unique_id() -> bytes: ...

class NcclCommunicator:
    def __init__(self, unique_id: bytes, rank: int, size: int) -> None: ...
    def start(self, transfers: Sequence[tuple[str, int, int, int, str, str, int]]) -> None:
        """Each is a kind, two addresses, a count, a dtype, a reduction and a peer. They start as
        one, after the kernels queued so far."""
    def has_finished(self) -> bool: ...
    def close(self) -> None:
        """Aborts what is still running. No call may follow."""

# Creation

def full(shape: Ints, value: Scalar, dtype: DTypeLike, place: Where = None) -> Tensor: ...
def iota(count: int, dtype: DTypeLike, place: Where = None) -> Tensor: ...
def uniform(
    shape: Ints, low: float, high: float, dtype: DTypeLike, place: Where = None
) -> Tensor: ...
def normal(
    shape: Ints, mean: float, std: float, dtype: DTypeLike, place: Where = None
) -> Tensor: ...
def randint(shape: Ints, low: int, high: int, dtype: DTypeLike, place: Where = None) -> Tensor: ...

# Views and copies

def reshape(x: Tensor, shape: Ints) -> Tensor:
    """-1 is inferred, and 0 copies the size at the same position."""

def transpose(x: Tensor, perm: Ints) -> Tensor: ...
def expand(x: Tensor, shape: Ints) -> Tensor:
    """A view, with stride 0 along new axes. -1 keeps a size."""

def squeeze(x: Tensor, axes: Ints) -> Tensor:
    """No axes means all of size 1."""

def unsqueeze(x: Tensor, axes: Ints) -> Tensor: ...
def flatten(x: Tensor, start_axis: int, stop_axis: int) -> Tensor: ...
def unflatten(x: Tensor, axis: int, sizes: Ints) -> Tensor: ...
def swapaxes(x: Tensor, a: int, b: int) -> Tensor: ...
def moveaxis(x: Tensor, sources: Ints, destinations: Ints) -> Tensor: ...
def flip(x: Tensor, axes: Ints) -> Tensor:
    """A view."""

def roll(x: Tensor, shifts: Ints, axes: Ints) -> Tensor:
    """No axes means along the flattened tensor."""

def diagonal(x: Tensor, offset: int, axis1: int, axis2: int) -> Tensor:
    """As the last axis. It is a view if the two axes are neighbours in memory."""

def diagonal_scatter(x: Tensor, values: Tensor, offset: int, axis1: int, axis2: int) -> Tensor: ...
def diag_embed(vectors: Tensor, offset: int, padding: Scalar) -> Tensor: ...
def tril(x: Tensor, offset: int) -> Tensor: ...
def triu(x: Tensor, offset: int) -> Tensor: ...
def split(x: Tensor, sections: Ints, axis: int) -> list[Tensor]:
    """Views of the given sizes, one of which may be -1."""

def unbind(x: Tensor, axis: int) -> list[Tensor]: ...
def concat(xs: Sequence[Tensor], axis: int) -> Tensor: ...
def stack(xs: Sequence[Tensor], axis: int) -> Tensor: ...
def pad(x: Tensor, before: Ints, after: Ints, value: Scalar) -> Tensor:
    """One count per axis on each side. A negative count crops."""

def byte_offset(x: Tensor) -> int: ...
def as_strided(x: Tensor, dtype: DTypeLike, shape: Ints, strides: Ints, offset: int) -> Tensor:
    """A view from `offset` bytes into the storage. If the dtype stays, gradients follow it, if
    its positions share no element except by a stride of 0. It cannot be captured."""

def clone(x: Tensor) -> Tensor: ...
def contiguous(x: Tensor) -> Tensor: ...
def cast(x: Tensor, dtype: DTypeLike) -> Tensor:
    """`x` itself if it has that dtype."""

def assign_(target: Tensor, value: Operand) -> Tensor:
    """Broadcasts, casts and writes into `target`, with gradients. Returns `target`."""

def complex(real: Tensor, imag: Tensor) -> Tensor: ...
def real(x: Tensor) -> Tensor: ...
def imag(x: Tensor) -> Tensor: ...

# Indexing

def take(x: Tensor, indices: Sequence[Tensor], axis: int, op: str) -> Tensor:
    """x[:, ..., i0, i1, ...] with the broadcast indices starting at `axis`. `op` names the
    caller in errors; a bad index is a ValueError for index_select and embedding (which also
    refuses negative ones), and an IndexError otherwise."""

def put(
    x: Tensor, values: Tensor, indices: Sequence[Tensor], axis: int, accumulate: bool, op: str
) -> Tensor:
    """A copy of `x` with `values` written, or added, where `take` would read."""

def take_along_axis(x: Tensor, index: Tensor, axis: int) -> Tensor: ...
def put_along_axis(x: Tensor, index: Tensor, values: Tensor, axis: int, accumulate: bool) -> Tensor:
    """Both walk the shape of `index`, which has the rank of `x`."""

def nonzero(x: Tensor) -> Tensor: ...
def argsort(x: Tensor, axis: int, descending: bool, count: int) -> Tensor:
    """Stable, with NaN largest. The first `count` positions, or all for -1."""

def searchsorted(rows: Tensor, values: Tensor, right: bool) -> Tensor:
    """Where each value would go in its row, which is in the order of `argsort`."""

def combine_along_axis(x: Tensor, index: Tensor, values: Tensor, axis: int, combine: str) -> Tensor:
    """`put_along_axis` by "multiply", "maximum" or "minimum". The int64 index has the shape of the
    values, and of `x` on the other axes. Only eager CPU calls without a gradient are quick."""

def index_sample(x: Tensor, index: Tensor) -> Tensor: ...
def gcd(x: Tensor, y: Tensor) -> Tensor: ...
def trace(x: Tensor, offset: int, axis1: int, axis2: int) -> Tensor: ...
def as_real(x: Tensor) -> Tensor: ...
def as_complex(x: Tensor) -> Tensor:
    """Both are views, unlike `real` and `imag`."""

# Reductions. No axes means all of them, and the result has the dtype of `x`.

def sum(x: Tensor, axes: Ints, keepdim: bool) -> Tensor: ...
def mean(x: Tensor, axes: Ints, keepdim: bool) -> Tensor: ...
def prod(x: Tensor, axes: Ints, keepdim: bool) -> Tensor: ...
def max(x: Tensor, axes: Ints, keepdim: bool) -> Tensor: ...
def min(x: Tensor, axes: Ints, keepdim: bool) -> Tensor:
    """Tied extremes share the gradient."""

def argmax(x: Tensor, axis: int, keepdim: bool) -> Tensor: ...
def argmin(x: Tensor, axis: int, keepdim: bool) -> Tensor: ...
def cumsum(x: Tensor, axis: int) -> Tensor: ...
def scan(x: Tensor, axis: int, combine: str) -> Tensor:
    """The running "multiply", "maximum", "minimum" or "logaddexp", along an axis of known size."""

# Linear algebra, on the last two axes. Without `basis`, a decomposition gives only one result.

def cholesky(x: Tensor) -> Tensor:
    """The lower factor, from the lower triangle."""

def lu(x: Tensor) -> list[Tensor]:
    """Both factors in one matrix, and the int32 row, from 1, that each step swapped in."""

def row_order(pivots: Tensor, rows: int) -> Tensor:
    """The row that the pivots bring to each position."""

def triangular_solve(a: Tensor, b: Tensor, upper: bool, unit: bool) -> Tensor: ...
def solve(a: Tensor, b: Tensor) -> Tensor:
    """Leading axes broadcast in both."""

def det(x: Tensor) -> Tensor: ...
def qr(x: Tensor, basis: bool, complete: bool) -> list[Tensor]:
    """R, which has no more rows than columns, and Q."""

def svd(x: Tensor, basis: bool, complete: bool) -> list[Tensor]:
    """S, U and the adjoint of V."""

def eigh(x: Tensor, basis: bool) -> list[Tensor]:
    """Values and vectors, from the lower triangle."""

def eig(x: Tensor, basis: bool) -> list[Tensor]: ...
def pinv(x: Tensor, cutoff: Tensor) -> Tensor: ...
def fft(x: Tensor, length: int, inverse: bool, onesided: bool, power: float) -> Tensor:
    """Along the last axis, divided by length ** power. If `onesided`, the signal is real and the
    spectrum has length // 2 + 1 items."""

# Neural networks. Images are channels-first with 1 to 3 spatial axes, and each window
# argument has one entry per spatial axis.

def matmul(x: Tensor, y: Tensor, transpose_x: bool, transpose_y: bool) -> Tensor: ...
def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor: ...
def quantize(x: Tensor, step: Tensor, low: int, high: int) -> Tensor:
    """The nearest whole numbers of steps within the bounds, as int8 or int16. NaN gives 0."""

def dequantize(levels: Tensor, step: Tensor) -> Tensor: ...
def fake_quantize(x: Tensor, step: Tensor, limit: int) -> Tensor:
    """`x` rounded to at most `limit` steps from 0. The gradient passes straight through."""

def expect_range(x: Tensor, bound: Tensor) -> Tensor:
    """`x`, with a note in a captured program that its magnitudes tend to stay within `bound`."""

def restore_weight(stored: Tensor, steps: Tensor, bits: int) -> Tensor:
    """The [inputs, outputs] matrix for int8 [outputs * bits / 8, inputs] and [groups, outputs]."""

def weight_only_linear(
    x: Tensor, stored: Tensor, steps: Tensor, bias: Tensor | None, bits: int
) -> Tensor: ...
def conv(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    strides: Ints,
    pad_before: Ints,
    pad_after: Ints,
    dilations: Ints,
    groups: int,
) -> Tensor: ...
def conv_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    strides: Ints,
    pad_before: Ints,
    pad_after: Ints,
    dilations: Ints,
    groups: int,
    output_padding: Ints,
) -> Tensor: ...
def max_pool(
    x: Tensor, window: Ints, strides: Ints, pad_before: Ints, pad_after: Ints, ceil_mode: bool
) -> list[Tensor]:
    """The maxima, and their int32 positions in the flattened spatial axes."""

def avg_pool(
    x: Tensor,
    window: Ints,
    strides: Ints,
    pad_before: Ints,
    pad_after: Ints,
    ceil_mode: bool,
    exclusive: bool,
    divisor: int,
) -> Tensor:
    """A divisor of 0 means the size of the window."""

def adaptive_max_pool(x: Tensor, output_size: Ints) -> list[Tensor]: ...
def adaptive_avg_pool(x: Tensor, output_size: Ints) -> Tensor: ...
def resize(
    x: Tensor, size: Ints, mode: str, placement: str, factors: Sequence[float | Tensor]
) -> Tensor:
    """`mode` is "nearest", "linear" or "cubic", and `placement` is ONNX's "asymmetric" (the only
    one for "nearest"), "half_pixel" or "align_corners". Pixels are placed by the `factors`, which
    are 0-D float64 if they are tensors, or with none by the sizes. Channels-last stays so."""

def sample(x: Tensor, coordinates: Sequence[Tensor], nearest: bool) -> Tensor:
    """Reads images, with zeros around them, at points that are [batch, ...] in pixels along each
    spatial axis. Gives [batch, channels, ...], blended linearly unless `nearest`."""

def softmax(x: Tensor, axis: int) -> Tensor: ...
def log_softmax(x: Tensor, axis: int) -> Tensor: ...
def cross_entropy(logits: Tensor, label: Tensor, ignore_index: int, reduction: str) -> Tensor:
    """Classes are the last axis, which `label` lacks. "mean" counts the labels not ignored."""

def layer_norm(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, begin_axis: int, epsilon: float
) -> Tensor:
    """`weight` and `bias` have any shape with as many elements as the normalised axes."""

def batch_norm(
    x: Tensor,
    running_mean: Tensor,
    running_variance: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    training: bool,
    momentum: float,
    epsilon: float,
) -> Tensor:
    """Channels are axis 1. Training updates the running statistics, with the biased variance."""

def dropout(x: Tensor, p: float, scale: float) -> Tensor:
    """Zeroes each element with probability `p`, and multiplies the others by `scale`."""

def attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float, dropout_p: float
) -> Tensor:
    """Inputs are [..., length, width], and `mask` is added to the scores."""

def recurrent(
    mode: str,
    x: Tensor,
    states: Sequence[Tensor],
    weights: Sequence[Tensor | None],
    lengths: Tensor | None,
    reverse: bool,
) -> list[Tensor]:
    """One layer and direction of "LSTM", "GRU", "RNN_TANH" or "RNN_RELU" over [time, batch, in].
    `states` are [batch, hidden]; `weights` are weight_ih, weight_hh, bias_ih and bias_hh.
    Returns the outputs, then the last states. Past its length a row keeps its state and
    outputs zeros."""

# Optimizers: one call updates all parameters in place. `rates` holds a learning rate for each
# parameter, and `l2` a coefficient by which the parameter is added to its gradient. Gradients
# are first multiplied by the 0-D `grad_scale`. States have the dtype of their parameter.

def sgd_(
    params: Sequence[Tensor],
    grads: Sequence[Tensor],
    rates: Sequence[float],
    l2: Sequence[float],
    grad_scale: Tensor | None,
) -> None: ...
def momentum_(
    params: Sequence[Tensor],
    grads: Sequence[Tensor],
    velocities: Sequence[Tensor],
    rates: Sequence[float],
    l2: Sequence[float],
    grad_scale: Tensor | None,
    momentum: float,
    nesterov: bool,
) -> None: ...
def adam_(
    params: Sequence[Tensor],
    grads: Sequence[Tensor],
    moment1: Sequence[Tensor],
    moment2: Sequence[Tensor],
    moment2_max: Sequence[Tensor],
    beta1_pow: Sequence[Tensor],
    beta2_pow: Sequence[Tensor],
    rates: Sequence[float],
    l2: Sequence[float],
    decoupled_decay: Sequence[float],
    grad_scale: Tensor | None,
    beta1: float,
    beta2: float,
    epsilon: float,
) -> None:
    """`moment2_max` is empty unless AMSGrad is wanted. The powers have shape [1], start at
    beta and advance here. Decoupled decay multiplies a parameter by 1 - rate * decay."""

# Capture. While a `Capture` is the thread's current one, no op runs: each adds a node and gives
# tensors without data. A tensor from outside that is touched in any way, a parameter say, becomes
# an *external*: an input of the program, which the capture never changes. Views, in-place writes,
# `backward`, `grad`, `.grad`, `clear_grads`, `stop_gradient`, `record_function` and random draws
# work as they do in eager mode.

class CaptureError(RuntimeError):
    """What a program cannot express: reading a value (`numpy`, `item`, `bool`) unless it comes from
    constants alone, a `Dim` as an int, a gradient hook, or a write whose aliases are uncertain."""

class Dim:
    """A size, or another integer, that is known only when the program runs. Shapes hold these
    beside ints, and ops take them wherever they take a size, an index, a slice bound or an operand.
    An integer tensor in those places becomes one. Axes, windows, strides and counts must be ints.

    + - * // % and negation with ints give an int or a Dim. Other arithmetic gives a tensor that
    promotes like a Python number. A comparison gives a bool if that is certain, and otherwise a
    0-D bool tensor. `bool()` of a tensor that depends on sizes alone answers as if every size were
    large and all were equal, and the program checks that answer when it runs."""

    def __init__(self, signed: bool = False) -> None:
        """A new unknown size. A `signed` one may be negative, as a tensor's element may."""
    signed: bool
    def formula(self) -> str:
        """Such as "2*s0 + 1". `repr` gives -1, as PaddlePaddle shows an unknown size."""
    def expression(self) -> tuple[Any, ...]:
        """("symbol", number), or ("add" | "mul" | "floordiv" | "min", a, b) of ints and Dims."""
    @staticmethod
    def of(kind: str, a: int | Dim, b: int | Dim) -> int | Dim:
        """The inverse of `expression`, apart from symbols."""
    def __neg__(self) -> Dim: ...
    def __lt__(self, other: int | Dim) -> Any: ...
    def __ge__(self, other: int | Dim) -> Any: ...
    def __getattr__(self, name: str) -> Any: ...

def as_size(value: Any) -> Any:
    """`operator.index` that lets a Dim pass, and turns a captured integer tensor into one."""

def sizes(values: Sequence[int | Dim]) -> Tensor:
    """The sizes as an int64 vector. As a shape or an index, its items are those sizes again."""

def number(value: Scalar | Dim | Tensor) -> Tensor:
    """A 0-D bool, int64, float64 or complex128 host tensor that promotes like a Python number, as
    do the results of operators on such tensors alone. `Tensor._is_number()` tells them."""

def is_captured(x: Tensor) -> bool:
    """Whether its value is unknown here: it has no data, or a capture is current. False for a
    captured tensor that comes from constants alone, whose value can be read."""

class Capture:
    def __init__(self, nested: bool = False, differentiable: bool = False) -> None:
        """A `nested` capture is a region of the current one, whose tensors are its externals.
        `differentiable` records gradient flow from every float input, whatever its stop_gradient:
        a program that is saved needs that."""
    def __enter__(self) -> Capture:
        """Makes it current. It can be entered again at any time, also after `finish`."""
    def __exit__(self, *exception: object) -> None: ...
    node_count: int
    def input(
        self, shape: Sequence[int | Dim | None], dtype: DTypeLike, place: Where, stop_gradient: bool
    ) -> Tensor:
        """A declared input. None is a new unknown size."""
    def generalize(self, x: Tensor, shape: Sequence[int | Dim | None]) -> None:
        """Makes `x` an external with these sizes in place of its own. Precedes any use of `x`."""
    def finish(
        self, outputs: Sequence[Tensor], for_test: bool = False
    ) -> tuple[Function, list[Tensor]]:
        """What has been captured so far, and its externals. The function takes the declared inputs
        and then those, or others like them. `for_test` takes the second operand of each `by_mode`,
        and drops the writes and random draws that the outputs do not depend on."""

def current_capture() -> Capture | None: ...
def set_capture(capture: Capture | None) -> Capture | None:
    """Returns the one that was current. With None, ops run."""

class Function:
    """A program, with how its results reach the caller. It holds no external."""

    def __init__(self, program: Program) -> None:
        """Runs it. The inputs may have any strides and stop_gradient."""
    program: Program
    """Its outputs are `results`, then the new value of each of `written`."""
    results: int
    written: list[int]
    """The positions of the inputs that it writes in place."""
    used: list[bool]
    """For each input, whether anything needs it. The others may be None in a call."""
    def optimized(self) -> Program:
        """What runs when no gradient is wanted."""
    @staticmethod
    def frozen(program: Program, weights: Sequence[Tensor]) -> Function:
        """Takes the leading inputs, and has no gradient. Nobody may write into the weights."""
    def try_call(self, inputs: Sequence[Tensor | None]) -> list[Tensor] | None:
        """Does what the captured code would: the same results (an input that was returned is that
        object, and views alias), writes, gradients and history. Under a capture, it adds its nodes.
        None, with nothing done, if the inputs differ from the captured ones in dtype, place, sizes,
        stop_gradient, aliasing, or the presence of a gradient that the code touched, or if an
        assumption about sizes fails. The caller checks grad mode, default dtype and device."""
    def __call__(self, inputs: Sequence[Tensor | None]) -> list[Tensor]:
        """`try_call`, but it raises with the cause, and stop_gradient may differ."""

Region: TypeAlias = tuple[Function, list[Tensor]]  # from `finish` of a nested capture

def cond(condition: Tensor, if_true: Region, if_false: Region) -> list[Tensor]:
    """The regions have no declared inputs, and their outputs match in count, rank and dtype. Sizes
    that differ become unknown. In-place writes and gradients follow the branch that runs."""

def while_loop(condition: Tensor, initial: Sequence[Tensor], body: Region) -> list[Tensor]:
    """While the condition holds, `condition, *values = body(*values)`. The body declares an input
    for each value, with None for each size that changes, and stop_gradient=False for floats."""

def require(condition: Tensor, message: str) -> None:
    """Raises ValueError, when it runs, unless the one element is true."""

def by_mode(training: Tensor, testing: Tensor) -> Tensor:
    """The first, unless the capture is finished `for_test`."""

class Node:
    """One call of a primitive. Values are numbers; None is an absent operand."""

    def __init__(
        self,
        op: str,
        inputs: Sequence[int | None],
        outputs: Sequence[int],
        attributes: dict[str, Any],
    ) -> None: ...
    op: str
    inputs: list[int | None]
    outputs: list[int]
    attributes: dict[str, Any]
    """The fields of the primitive's attribute struct, by their C++ names. Each is a bool, int,
    float, str (dtypes and devices too), Dim, Program, or a list of ints and Dims or of floats.
    Ranges are `starts`, `counts` and `steps`. An elementwise op is `name`, `arity`, `compute`,
    `result`, and its code as `opcodes` (names joined by spaces: "input input add"), `operands`
    (three for each instruction) and `constants` (one for each)."""
    location: str
    """The user's "file:line", if it was captured in this process."""

class Program:
    """An immutable graph in SSA form, which prints readably.

    A symbol gets its value where it first stands alone in a shape: of an input, or of a result
    whose size depends on data. `read_size` binds its `symbol` to its operand. A region starts with
    its own `sizes` bound to the `sizes` attribute of the node that holds it.

    Beside the primitives of paddle/ops there are: `size` (the int64 vector of its `values`),
    `read_size`, `assume` (its `slack` is not negative), `require`, `random_key`, `slice_update`
    (x, values; ranges), `sum_to` (`shape`), `recurrence` (a GRU or plain RNN: the input's share of
    the gates, the first h, weight_hh, optional bias_hh; `mode`), `cond` (the condition, then the
    inputs of `body` and of `other`, which are the same), `while` (the condition, `carried` values,
    then further inputs of `body`, whose outputs are the next condition and values) and `call`.
    The last result of those three is the tape for `pullback`. `detach`, `reroute`, `by_mode` and
    `custom_gradient` pass their leading operands on, and only direct gradients."""

    def __init__(
        self,
        types: Sequence[tuple[Sequence[int | Dim], DTypeLike]],
        sizes: Sequence[Dim],
        inputs: Sequence[int],
        constants: dict[int, Tensor],
        nodes: Sequence[Node],
        outputs: Sequence[int],
    ) -> None:
        """Checks every node, and raises ValueError for a program that makes no sense."""
    types: list[tuple[list[Any], DataType]]
    sizes: list[Dim]
    inputs: list[int]
    constants: dict[int, Tensor]
    nodes: list[Node]
    outputs: list[int]
    def simplified(self, expand: Sequence[str] = ()) -> Program:
        """For running without gradients, regions included: no marker, `call`, dead or repeated
        node, and constants folded. Primitives named in `expand` give way to their definitions,
        where the known sizes allow."""

# Checkpoints

def bytes_of(x: Tensor) -> np.ndarray:
    """Its elements in row-major order, read-only. They are the tensor's own if they lie so."""

def read_bytes(descriptor: int, offset: int, size: int) -> bytes:
    """As `os.pread`, but shorter than `size` only where the file ends."""

# Guards

def facts_hold(facts: list[tuple[int, Any, Any, Any]]) -> bool:
    """A fact is its kind, an owner, a key and what is expected, which is compared by identity."""

def dict_version(dicts_and_classes: list[Any]) -> int:
    """A number that changes when one of them is written, or 0 if this Python keeps none."""
