import json
import threading

import pytest

import paddle
from paddle import profiler
from paddle.profiler import Profiler, RecordEvent


def work():
    with RecordEvent('my "block"'):
        paddle.ones([8, 8]) @ paddle.ones([8, 8])


def names(result):
    return [event.name for event in result.events]


def recorded_steps(scheduler):
    found = []
    with Profiler(
        scheduler=scheduler, on_trace_ready=lambda p: found.append(p.profiler_result)
    ) as p:
        for _ in range(10):
            work()
            p.step()
    return [" ".join(name.split("#")[1] for name in names(r) if "#" in name) for r in found]


def test_schedule():
    schedule = profiler.make_scheduler(closed=1, ready=1, record=2, repeat=2, skip_first=1)
    assert [schedule(step).value for step in range(10)] == [0, 0, 1, 2, 3, 0, 1, 2, 3, 0]
    assert recorded_steps(schedule) == ["3 4", "7 8"]
    assert recorded_steps((2, 5)) == ["2 3 4"]
    assert recorded_steps((9, 20)) == ["9 10"]


def test_chrome_trace_nests_kernels_in_blocks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Profiler():
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    (path,) = (tmp_path / "profiler_log").iterdir()
    events = {event["name"]: event for event in json.loads(path.read_text())["traceEvents"]}
    block, kernel = events['my "block"'], events["matmul"]
    assert block["tid"] == kernel["tid"] == thread.native_id
    assert block["ts"] <= kernel["ts"] <= kernel["ts"] + kernel["dur"] <= block["ts"] + block["dur"]


def test_summary_and_protobuf(tmp_path, capsys):
    @RecordEvent("recursive")
    def repeat(count):
        return count and (work(), repeat(count - 1))

    with Profiler(on_trace_ready=profiler.export_protobuf(tmp_path, "w"), profile_memory=True) as p:
        repeat(3)
    p.summary(time_unit="us")
    calls = dict(line.split()[:2] for line in capsys.readouterr().out.splitlines() if " " in line)
    assert (calls["matmul"], calls["recursive"], calls["Memory"]) == ("3", "4", "Summary")
    p.summary(views=profiler.SummaryView.UDFView)
    assert "matmul" not in capsys.readouterr().out
    (path,) = tmp_path.iterdir()
    assert profiler.load_profiler_result(path) == p.profiler_result
    p.export(path)
    with pytest.raises(ValueError, match="not a profile"):
        profiler.load_profiler_result(path)


def test_timer_only():
    with Profiler(timer_only=True) as p:
        p.step(32)
        assert p.step_info("images").endswith("images/s")
        p.step()
        assert p.step_info().endswith("steps/s")
    assert p.profiler_result is None


def test_one_recording_at_a_time():
    with Profiler(on_trace_ready=lambda p: None) as p:
        with pytest.raises(RuntimeError, match="another profiler"):
            Profiler().start()
        work()
    assert "matmul" in names(p.profiler_result)
