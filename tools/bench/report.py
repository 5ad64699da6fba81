# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Results as a table of ratios, and as a plot."""

import statistics
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

LOSS = 0.95


@dataclass(frozen=True, order=True)
class Case:
    transport: str
    ranks: int
    row: str
    size: int


@dataclass
class Results:
    own: list[str]
    peers: list[str]
    # Microseconds by case and contender. A contender that was asked and failed has no samples.
    samples: dict[Case, dict[str, list[float]]] = field(default_factory=lambda: defaultdict(dict))

    def cost(self, case: Case, name: str) -> float | None:
        costs = self.samples[case].get(name)
        return statistics.median(costs) if costs else None

    def best_peer(self, case: Case) -> tuple[float, str] | None:
        costs = [(self.cost(case, name), name) for name in self.peers]
        return min(((cost, name) for cost, name in costs if cost), default=None)

    def ratio(self, case: Case, name: str) -> float | None:
        """The best peer's cost over this contender's: 0 if it failed, None without a peer."""
        cost, best = self.cost(case, name), self.best_peer(case)
        if not cost:
            return 0.0
        return best[0] / cost if best else None


def print_table(results: Results) -> list[float]:
    """Prints the worst ratio first, and returns all of them."""
    lines = [
        (results.ratio(case, name), case, name)
        for case, asked in results.samples.items()
        for name in results.own
        if name in asked
    ]
    lines.sort(key=lambda line: (line[0] is None, line[0] or 0, line[1:]))
    print(f"{'ratio':>6} {'row':32} {'ranks':>5} link {'us':>12} {'of':20} {'us':>12} of")
    for ratio, case, name in lines:
        cost, best = results.cost(case, name), results.best_peer(case)
        where = f"{f'{case.row}:{case.size}':32} {case.ranks:5} {case.transport:4}"
        own = f"{f'{cost:.3f}' if cost else 'failed':>12} {name:20}"
        peer = f"{best[0]:12.3f} {best[1]}" if best else ""
        print(f"{'-' if ratio is None else f'{ratio:.2f}':>6} {where} {own} {peer}".rstrip())
    ratios = [ratio for ratio, _, _ in lines if ratio is not None]
    if any(ratios):
        mean = statistics.geometric_mean(filter(None, ratios))
        losses = sum(ratio < LOSS for ratio in ratios)
        print(f"geometric mean {mean:.2f}; {losses} of {len(ratios)} below {LOSS}")
    return ratios


def quoted(text: str) -> str:
    """As a string of gnuplot's, in which nothing is expanded."""
    return "'" + text.replace("\n", " ").replace("'", "''") + "'"


def panel(results: Results, transport: str, row: str) -> list[str]:
    cases = sorted(c for c in results.samples if (c.transport, c.row) == (transport, row))
    curves, data = [], []
    for name in results.own + results.peers:
        points = [(case.size, results.cost(case, name)) for case in cases]
        values = [f"{x} {y if row == 'send' else x / y / 1000}" for x, y in points if x and y]
        if values:
            width = 2.5 if name in results.own else 1
            curves.append(f"'-' with lines linewidth {width} title {quoted(name)}")
            data += [*values, "e"]
    label = "latency (us)" if row == "send" else "bandwidth (GB/s)"
    plot = [f"set title '{label}, {transport}'", f"plot {', '.join(curves)}", *data]
    return plot if curves else ["set multiplot next"]


def plot(results: Results, path: Path) -> None:
    transports = sorted({case.transport for case in results.samples})
    script = [
        f"set terminal svg size 1100,{400 * len(transports)} background 'white' noenhanced",
        f"set output {quoted(str(path.resolve()))}",
        f"set multiplot layout {len(transports)},2",
        "set logscale x 2; set logscale y; set format y '%g'",
        "set xtics ('1 B' 1, '32 B' 32, '1 KiB' 2**10, '32 KiB' 2**15, '1 MiB' 2**20)",
        "set xtics add ('32 MiB' 2**25)",
        "set grid; set key top left",
    ]
    for transport in transports:
        script += panel(results, transport, "send") + panel(results, transport, "stream")
    if subprocess.run(["gnuplot"], input="\n".join(script) + "\n", text=True).returncode:
        sys.exit(f"bench: gnuplot could not write {path}")
