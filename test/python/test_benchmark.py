"""The benchmark's method, with shell scripts standing in for peers. Nothing here judges speed."""

import importlib
import sys
from dataclasses import replace
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[2]))
measure, peers, report, rows, worker = (
    importlib.import_module(f"tools.benchmark.{name}")
    for name in ("measure", "peers", "report", "rows", "worker")
)


@pytest.fixture
def race(tmp_path, monkeypatch):
    def against(script, timeout=60):
        python = tmp_path / "numpy" / "bin" / "python"
        python.parent.mkdir(parents=True)
        python.write_text(f"#!/bin/sh\n{script}\n")
        python.chmod(0o755)
        return measure.measure(rows.ROWS["linear"], [peers.PEERS["numpy"]], 3, 1, timeout)

    monkeypatch.setattr(peers, "HOME", tmp_path)
    return against


def test_a_peer_that_agrees_is_timed(race):
    result = race(f'exec "{sys.executable}" "$@"')
    assert result.failures == {}
    assert list(result.ratios()) == ["numpy"]


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("kill -KILL $$", "crashed: Killed"),
        ("echo 'ImportError: gone' >&2; echo bye >&2; exit 1", "failed: ImportError: gone"),
        (
            """read _; echo null; read _; echo '[1, {"float32 values": [1]}]'; read _""",
            "disagrees with ours",
        ),
    ],
    ids=["crash", "error", "other answer"],
)
def test_a_failing_peer_is_reported_and_has_no_ratio(race, script, reason):
    result = race(script)
    assert (list(result.timings), result.ratios()) == (["ours"], {})
    assert result.disagreed == reason.startswith("disagrees")
    assert f"- NumPy, linear: {reason}" in report.render([result], [peers.PEERS["numpy"]], {}, 3)


def test_a_hanging_peer_is_given_up(race):
    assert race("exec sleep 600", timeout=3).failures["numpy"] == "no answer in 3 s"


@pytest.mark.parametrize("values", [[1, 2.001], [1, float("nan")], [1]])
def test_other_values_disagree(values):
    with pytest.raises(peers.Failure):
        measure.check_agreement({"float32 values": values}, {"float32 values": [1, 2]})


def test_means_take_the_best_peer_of_each_row_and_admit_gaps():
    def result(name, **seconds):
        timings = {side: measure.Timing(turns=[time]) for side, time in seconds.items()}
        return measure.Result(rows.ROWS[name], timings)

    first, *others = rows.GROUPS["train"]
    results = [
        result(first, ours=1, eager=2, torch=512, jax=2),
        *(result(n, ours=2, eager=4, torch=4) for n in others),
    ]
    sides = [peers.PEERS[name] for name in ("eager", "torch", "jax")]
    captured, eager = (
        [cell.strip() for cell in line.split("|")[2:-1]]
        for line in report.means(results, sides).splitlines()[-2:]
    )
    assert captured == ["2.00x", "4.00x", "2.00x (1 of 8 rows)", "2.00x"]
    assert eager == ["-", "2.00x", "1.00x (1 of 8 rows)", "1.00x"]


@pytest.mark.parametrize("row", rows.INFERENCE, ids=lambda row: row.name)
def test_every_served_model_gives_eagers_output(row):
    tiny = replace(row, sizes={key: 32 if key == "side" else 9 for key in row.sizes} | {"batch": 1})
    evidence = []
    for side in ("ours", "eager"):
        workload = worker.load(side, tiny)
        evidence.append(workload.start()[1])
        workload.modes.close()
    measure.check_agreement(*evidence)


@pytest.mark.parametrize("row", rows.TRAINING, ids=lambda row: row.name)
def test_every_model_learns(row):
    tiny = {key: 32 if key == "side" else 9 for key in row.sizes}
    workload = worker.load("ours", replace(row, sizes=tiny))
    assert workload.start()[1]["fall of the loss"][0] > 0
