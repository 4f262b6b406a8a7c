"""Results as Markdown, padded so that it also reads well in a terminal."""

import math
import platform
import re
import statistics
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from tools.benchmark.measure import Result, Timing
from tools.benchmark.peers import CORES, OURS, PEERS, Peer
from tools.benchmark.rows import EAGER, GROUPS

MEANS = {"train": "Training", "run": "Batch-1 inference"}
BAR_PER_DOUBLING = 8
LONGEST_BAR = 48


def table(header: Sequence[str], body: Iterable[Sequence[str]]) -> str:
    rows = [header, *body]
    first, *rest = (max(3, *map(len, column)) for column in zip(*rows, strict=True))
    rows.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in rest)])
    lines = ([name.ljust(first), *map(str.rjust, cells, rest)] for name, *cells in rows)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def figure(value: float) -> str:
    """At least three significant digits, and never an exponent."""
    return f"{value:.{max(0, 2 - math.floor(math.log10(value)))}f}"


def duration(seconds: float) -> str:
    units = [(1, "s"), (1e-3, "ms"), (1e-6, "us")]
    scale, unit = next((pair for pair in units if seconds >= pair[0]), (1e-9, "ns"))
    return f"{figure(seconds / scale)} {unit}"


def rivals(result: Result) -> dict[str, float]:
    return {name: ratio for name, ratio in result.ratios().items() if name != EAGER}


def best_ratio(result: Result) -> float:
    return min(rivals(result).values(), default=0)


def processor() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return model[1] if model else platform.machine()


def setting(results: list[Result], peers: list[Peer], seed: int | None) -> str:
    versions = {n: t.version for result in results for n, t in result.timings.items() if t.version}
    names = ", ".join(
        f"{peer.label} {versions.get(peer.name, '')}".strip() for peer in peers if not peer.is_ours
    )
    shapes = "standard shapes" if seed is None else f"shapes of seed {seed}"
    return (
        f"{processor()}, {CORES} {'core' if CORES == 1 else 'cores'}, {shapes}. "
        f"Peers: {names or 'none'}.\n"
        "Times are medians. A ratio is the peer's time over ours, so more than 1x is a win."
    )


def by_side(
    results: list[Result], sides: list[Peer], show: Callable[[Result, str, Timing], str]
) -> str:
    def cell(result: Result, name: str) -> str:
        if name in result.timings:
            return show(result, name, result.timings[name])
        return "failed" if name in result.failures else "-"

    body = ([result.row.title, *(cell(result, side.name) for side in sides)] for result in results)
    return table(["Workload", *(side.label for side in sides)], body)


def time_and_ratio(result: Result, name: str, timing: Timing) -> str:
    ratio = result.ratios().get(name)
    return duration(timing.seconds) + (f" ({figure(ratio)}x)" if ratio else "")


def progress(result: Result) -> str:
    times = [f"{name} {time_and_ratio(result, name, t)}" for name, t in result.timings.items()]
    failed = [f"{name} {reason}" for name, reason in result.failures.items()]
    return f"{result.row.name}: {', '.join(times + failed)}"


def first_call_and_memory(result: Result, name: str, timing: Timing) -> str:
    return f"{duration(timing.first_call)}, {timing.peak_bytes / 1e6:.0f} MB"


def share_of_peak(result: Result, name: str, timing: Timing) -> str:
    gflops = 2e-9 * math.prod(result.row.sizes.values()) / timing.seconds
    return f"{gflops / result.peak_gflops:.0%} of {result.peak_gflops:.0f}"


def chart(results: list[Result]) -> str:
    """Bars on a log scale: losses grow left from the axis, and wins right."""
    raced = [result for result in results if rivals(result)]
    if not raced:
        return ""
    lengths = [round(BAR_PER_DOUBLING * math.log2(best_ratio(result))) for result in raced]
    left = min(LONGEST_BAR, max(0, -min(lengths)))
    width = max(len(result.row.name) for result in raced)
    lines = []
    for result, length in zip(raced, lengths, strict=True):
        ratio, best = min((ratio, name) for name, ratio in rivals(result).items())
        bar = f"{'#' * min(-length, left):>{left}}|{'#' * min(length, LONGEST_BAR)}"
        label = f"{result.row.name:<{width}} {figure(ratio):>6}x {PEERS[best].label:<11}"
        lines.append(f"{label} {bar}")
    return "\n".join(["```text", *lines, "```"])


def mean(ratios: list[float], count: int) -> str:
    if not ratios:
        return "-"
    part = "" if len(ratios) == count else f" ({len(ratios)} of {count} rows)"
    return f"{figure(statistics.geometric_mean(ratios))}x{part}"


def means(results: list[Result], peers: list[Peer]) -> str:
    """A mean covers a whole group, or says how many of its rows it has."""
    ratios = {result.row.name: result.ratios() for result in results}

    def line(title: str, rows: list[dict[str, float]]) -> list[str]:
        columns = [[row[peer.name] for row in rows if peer.name in row] for peer in peers]
        others = ([ratio for name, ratio in row.items() if name != EAGER] for row in rows)
        columns.append([min(row) for row in others if row])
        return [title, *(mean(column, len(rows)) for column in columns)]

    body = []
    for group, title in MEANS.items():
        if all(ratios.get(name) for name in GROUPS[group]):
            rows = [ratios[name] for name in GROUPS[group]]
            body.append(line(f"{title}, `to_static`", rows))
            if all(EAGER in row for row in rows):
                eager = [{n: r / row[EAGER] for n, r in row.items() if n != EAGER} for row in rows]
                body.append(line(f"{title}, eager", eager))
    header = ["", *(peer.label for peer in peers), "Best peer of each row"]
    return table(header, body) if body else ""


def failures(results: list[Result], missing: dict[str, str]) -> str:
    labels = {side.name: side.label for side in (OURS, *PEERS.values())}
    lines = [f"- {labels[name]}: {reason}" for name, reason in missing.items()]
    for result in results:
        lines += [f"- {labels[n]}, {result.row.name}: {why}" for n, why in result.failures.items()]
    return "\n".join(lines)


def render(
    results: list[Result], peers: list[Peer], missing: dict[str, str], seed: int | None
) -> str:
    results = sorted(results, key=best_ratio)
    sides = [OURS, *peers]
    matmuls = [result for result in results if result.peak_gflops]
    sections = {
        "Time per call, worst first": by_side(results, sides, time_and_ratio),
        "Against the best peer of each row, log scale": chart(results),
        "Geometric means": means(results, peers),
        "Share of the FMA peak, in GFLOP/s": matmuls and by_side(matmuls, sides, share_of_peak),
        "First call, and peak memory of the process": by_side(
            results, sides, first_call_and_memory
        ),
        "Not measured": failures(results, missing),
    }
    parts = [f"### {title}\n\n{text}" for title, text in sections.items() if text]
    return "\n\n".join([setting(results, peers, seed), *parts])
