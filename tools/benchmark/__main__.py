"""Times this project against its peers, and prints the ratios as Markdown.

  python -m tools.benchmark > results.md                  every row and peer
  python -m tools.benchmark --rows lenet large --peers torch
  python -m tools.benchmark --rows train --peers          ours alone
  perf record -g python -m tools.benchmark --rows lstm --loop 5

Peers are installed on first use, under ~/.cache/paddlewheel/peers; delete one's folder to renew
it. All sides use every core that the command may run on, so `taskset` sets their number.
The exit status is 1 if our side failed or a peer gave another answer.
"""

import argparse
import sys
from pathlib import Path

from tools.benchmark import chart, report, worker
from tools.benchmark.measure import measure
from tools.benchmark.peers import OURS, PEERS, Failure
from tools.benchmark.rows import GROUPS, ROWS, Row


def positive(text: str) -> int:
    if int(text) <= 0:
        raise argparse.ArgumentTypeError(f"must be positive, but is {text}")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    groups = "\n".join(f"  {group:8} {' '.join(names)}" for group, names in GROUPS.items())
    parser = argparse.ArgumentParser(
        prog="python -m tools.benchmark",
        description=__doc__,
        epilog=f"groups and their rows (`import` is in none):\n{groups}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--rows", nargs="+", choices=[*GROUPS, *ROWS], metavar="ROW", help="rows or groups")
    add("--peers", nargs="*", choices=list(PEERS), metavar="PEER", help=", ".join(PEERS))
    add("--seed", type=int, help="draw every size afresh, within a quarter of the standard one")
    add("--turns", type=positive, default=5, help="timed turns of each side (default: 5)")
    add("--timeout", type=positive, default=120, help="seconds until a side counts as hung")
    add("--chart", type=Path, metavar="FILE", help="also draw the training rows, as SVG")
    add("--loop", type=positive, metavar="SECONDS", help="only run ours, here, for a profiler")
    parser.set_defaults(rows=list(ROWS), peers=list(PEERS))
    return parser.parse_args()


def loop(row: Row, seconds: int) -> None:
    workload = worker.load(OURS.name, row)
    workload.start()
    print(f"{row.title}: {report.duration(workload.time(seconds))}")


def main() -> int:
    options = parse_arguments()
    names = dict.fromkeys(name for item in options.rows for name in GROUPS.get(item, [item]))
    rows = [ROWS[name] for name in names]
    if options.loop:
        if len(rows) > 1:
            sys.exit(f"--loop takes one row, but --rows names {len(rows)}")
        loop(rows[0].resized(options.seed), options.loop)
        return 0

    peers, missing = [], {}
    for name, peer in PEERS.items():
        if name in options.peers and any(name in row.peers for row in rows):
            try:
                peer.install()
                peers.append(peer)
            except Failure as failure:
                missing[name] = str(failure)

    results = []
    for index, row in enumerate(rows, 1):
        rivals = [peer for peer in peers if peer.name in row.peers]
        result = measure(row, rivals, options.seed, options.turns, options.timeout)
        results.append(result)
        print(f"[{index}/{len(rows)}] {report.progress(result)}", file=sys.stderr)
    print(report.render(results, peers, missing, options.seed))
    if options.chart:
        options.chart.write_text(chart.render(results), encoding="utf-8")
    return any(result.disagreed or OURS.name in result.failures for result in results)


if __name__ == "__main__":
    sys.exit(main())
