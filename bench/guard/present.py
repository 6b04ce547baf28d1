"""Prints the output of compare.py as a Markdown table, and plots bugs caught against cost."""

import argparse
import json
import math
from html import escape
from pathlib import Path
from typing import TypedDict


class Result(TypedDict):
    name: str
    caught: list[str]
    workloads: dict[str, dict[str, float]]


COLUMNS = [
    ("Small", "small", "time_ratio"),
    ("Two threads", "small_two_threads", "time_ratio"),
    ("64 threads", "small_64_threads", "time_ratio"),
    ("100,000 live", "small_ten_times", "time_ratio"),
    ("Freed elsewhere", "freed_elsewhere", "time_ratio"),
    ("Large", "large", "time_ratio"),
    ("Memory, small", "small", "memory_ratio"),
    ("Memory, 64 threads", "small_64_threads", "memory_ratio"),
    ("Memory, 100,000", "small_ten_times", "memory_ratio"),
    ("Memory, large", "large", "memory_ratio"),
]
ROW, TOP, BUGS_LEFT, TIME_LEFT, PANEL, WIDTH = 26, 48, 150, 410, 220, 760


def figure(value: float) -> str:
    return f"{value:.2f}" if value < 10 else f"{value:.0f}"


def table(results: list[Result]) -> str:
    rows = [["Set-up", "Bugs of 15"] + [title for title, _, _ in COLUMNS]]
    rows.append(["---"] + ["--:"] * (len(COLUMNS) + 1))
    for result in results:
        runs = result["workloads"]
        cells = [figure(runs[name][key]) if name in runs else "" for _, name, key in COLUMNS]
        rows.append([result["name"], str(len(result["caught"]))] + cells)
    return "\n".join("| " + " | ".join(row) + " |" for row in rows)


def label(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def plot(results: list[Result]) -> str:
    """A row for each set-up, cheapest first: a bar for the bugs, and a dot for the time."""

    def cost(result: Result) -> float:
        return result["workloads"]["small"]["time_ratio"]

    ordered = sorted(results, key=cost)
    low, high = math.log10(cost(ordered[0]) / 1.5), math.log10(cost(ordered[-1]))
    bottom = TOP + ROW * len(ordered)

    def place(ratio: float) -> float:
        return TIME_LEFT + (WIDTH - 60 - TIME_LEFT) * (math.log10(ratio) - low) / (high - low)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 30}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        label(BUGS_LEFT, 26, "Bugs caught, of 15"),
        label(TIME_LEFT, 26, "Time for small blocks (glibc = 1, log scale)"),
    ]
    for power in range(math.ceil(low), math.floor(high) + 1):
        x = place(10**power)
        parts.append(f'<path d="M{x:.0f} {TOP - 8}V{bottom}" stroke="#ddd"/>')
        parts.append(label(x, bottom + 18, f"{10**power:g}", "middle"))
    for index, result in enumerate(ordered):
        y = TOP + ROW * index
        colour = "#0b62a4" if result["name"].startswith("guard") else "#999"
        length = PANEL * len(result["caught"]) / 15
        x = place(cost(result))
        parts += [
            label(BUGS_LEFT - 10, y + 13, result["name"], "end"),
            f'<rect x="{BUGS_LEFT}" y="{y}" width="{length:.0f}" height="17" fill="{colour}"/>',
            label(BUGS_LEFT + length + 6, y + 13, str(len(result["caught"]))),
            f'<circle cx="{x:.0f}" cy="{y + 8}" r="5" fill="{colour}"/>',
            label(x + 10, y + 13, figure(cost(result))),
        ]
    return "\n".join(parts + ["</svg>", ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the JSON that compare.py wrote")
    parser.add_argument("plot", type=Path, help="the SVG file to write")
    options = parser.parse_args()
    results: list[Result] = json.loads(options.results.read_text())
    print(table(results))
    options.plot.write_text(plot(results))


if __name__ == "__main__":
    main()
