"""Runs the workloads and the fifteen bugs under each allocator and checker, and saves the figures.

Each workload gets a process of its own, so that peak memory is its own. A round runs every set-up
once, in turn. Other work on the host only ever adds time, so the least of the rounds counts.
"""

import argparse
import json
import os
import re
import resource
import statistics
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

WORKLOADS = {
    "small": "small_churn/10000/.*threads:1$",
    "small_two_threads": "small_churn/10000/.*threads:2",
    "small_64_threads": "small_churn/10000/.*threads:64",
    "small_ten_times": "small_churn/100000/",
    "freed_elsewhere": "freed_elsewhere",
    "large": "large_arrays/{seed}/",
}
SEEDS = 100
BUG_SIZES = (13, 24, 64, 1000)


@dataclass
class Setup:
    name: str
    variant: str
    variables: dict[str, str] = field(default_factory=dict)
    workloads: tuple[str, ...] = tuple(WORKLOADS)
    is_slow: bool = False  # runs in the first round only


def setups(options: argparse.Namespace) -> list[Setup]:
    """The first is what the others are compared with."""
    checked = {"LD_PRELOAD": options.glibc_debug, "MALLOC_CHECK_": "3"}
    no_leaks = {"ASAN_OPTIONS": "detect_leaks=0"}
    thorough = {"HOOKCHECK_GUARD": "thorough"}
    return [
        Setup("glibc", "bare"),
        Setup("guard on glibc", "guarded"),
        Setup("MALLOC_CHECK_=3", "bare", checked),
        Setup("jemalloc", "bare", {"LD_PRELOAD": options.jemalloc}),
        Setup("guard on jemalloc", "guarded", {"LD_PRELOAD": options.jemalloc}),
        Setup("mimalloc", "bare", {"LD_PRELOAD": options.mimalloc}),
        Setup("guard on mimalloc", "guarded", {"LD_PRELOAD": options.mimalloc}),
        Setup("guard off, glibc", "guarded", {"HOOKCHECK_GUARD": "off"}),
        Setup("Scudo", "bare", {"LD_PRELOAD": options.scudo}),
        Setup("tcmalloc_debug", "bare", {"LD_PRELOAD": options.tcmalloc_debug}),
        Setup("ASan", "asan", no_leaks, is_slow=True),
        Setup("ASan, preloaded", "bare", {"LD_PRELOAD": options.asan, **no_leaks}, is_slow=True),
        Setup("guard thorough", "guarded", thorough, ("small", "large"), is_slow=True),
    ]


def run(folder: Path, program: str, setup: Setup, *words: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [str(folder.resolve() / f"{program}_{setup.variant}"), *words],
        env={"PATH": os.environ.get("PATH", ""), **setup.variables},
        capture_output=True,
        text=True,
        errors="replace",
        timeout=300,
        check=False,
    )


def measure(folder: Path, setup: Setup, workload: str, seed: int) -> tuple[float, float]:
    """Nanoseconds of CPU time for one step, and peak resident KiB."""
    chosen = f"--benchmark_filter={WORKLOADS[workload].format(seed=seed)}"
    done = run(folder, "workloads", setup, chosen, "--benchmark_format=json")
    if done.returncode != 0:
        sys.exit(f"{workload} failed under {setup.name}:\n{done.stderr}")
    (result,) = json.loads(done.stdout)["benchmarks"]
    return result["cpu_time"], result["peak_kib"]


def bugs_caught(folder: Path, setup: Setup) -> list[str]:
    """Those that end the program with a message at every size. A silent crash does not count."""

    def is_caught(bug: str, size: int) -> bool:
        done = run(folder, "bugs", setup, bug, str(size))
        return done.returncode != 0 and done.stderr != ""

    names = run(folder, "bugs", setup).stdout.split()
    return [bug for bug in names if all(is_caught(bug, size) for size in BUG_SIZES)]


def summary(
    workload: str, own: list[tuple[float, float]], base: list[tuple[float, float]]
) -> dict[str, float]:
    """Of repeats of one run the least counts; the seeds of the large arrays are parts of one sum."""
    base = base[: len(own)]

    def centre(values: list[float]) -> float:
        return statistics.fmean(values) if workload == "large" else min(values)

    times, base_times = [time for time, _ in own], [time for time, _ in base]
    return {
        "nanoseconds": centre(times),
        "time_ratio": centre(times) / centre(base_times),
        "memory_ratio": centre([peak for _, peak in own]) / centre([peak for _, peak in base]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the programs were built")
    for library in ("jemalloc", "mimalloc", "tcmalloc-debug", "glibc-debug", "scudo", "asan"):
        parser.add_argument(f"--{library}", required=True, help="the library to preload")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seeds", type=int, default=2, help="runs of the large arrays in a round")
    parser.add_argument("--only", default="", help="a pattern for the names of the set-ups")
    parser.add_argument("--output", type=Path, required=True)
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    base, *others = setups(options)
    chosen = [base] + [setup for setup in others if re.search(options.only, setup.name)]
    samples: dict[tuple[str, str], list[tuple[float, float]]] = {}
    for number in range(options.rounds):
        print(f"round {number + 1} of {options.rounds}", file=sys.stderr)
        seeds = range(number * options.seeds, (number + 1) * options.seeds)
        running = [setup for setup in chosen if number == 0 or not setup.is_slow]
        for workload in WORKLOADS:
            for seed in seeds if workload == "large" else seeds[:1]:
                for setup in (each for each in running if workload in each.workloads):
                    sample = measure(options.folder, setup, workload, seed % SEEDS)
                    samples.setdefault((setup.name, workload), []).append(sample)

    results = [
        {
            "name": setup.name,
            "caught": bugs_caught(options.folder, setup),
            "workloads": {
                name: summary(name, samples[setup.name, name], samples[base.name, name])
                for name in setup.workloads
            },
        }
        for setup in chosen
    ]
    options.output.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
