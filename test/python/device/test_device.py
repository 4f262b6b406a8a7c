import pytest

import paddle
from paddle import device


@pytest.mark.usefixtures("each_device")
def test_streams_and_events():
    default, stream = device.current_stream(), device.Stream()
    start, end = device.Event(enable_timing=True), device.Event(enable_timing=True)
    with device.stream_guard(stream):
        assert device.current_stream() is stream
        start.record()
        stream.record_event(end)
    assert device.current_stream() is default
    assert start.elapsed_time(end) > 0
    with pytest.raises(ValueError, match="enable_timing"):
        start.elapsed_time(stream.record_event())


@pytest.mark.usefixtures("each_device")
def test_device_guard():
    before = device.get_device()
    with device.device_guard("cpu"):
        assert paddle.ones([1]).place.is_cpu_place()
    assert device.get_device() == before


def test_random_state():
    state, first = device.get_rng_state(), paddle.rand([2]).tolist()
    device.set_rng_state(state)
    assert paddle.rand([2]).tolist() == first
