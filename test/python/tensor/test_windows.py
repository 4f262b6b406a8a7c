import numpy as np
import pytest
from scipy.signal import windows

import paddle


@pytest.mark.parametrize("length", [0, 1, 2, 7])
@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("name", ["bartlett", "blackman", "hamming", "hann", "kaiser"])
def test_windows(name, periodic, length):
    options = [12.0] if name == "kaiser" else []
    expected = getattr(windows, name)(length, *options, sym=not periodic)
    window = getattr(paddle, name + "_window")(length, periodic, dtype="float64")
    np.testing.assert_allclose(window.numpy(), expected, atol=1e-15)
