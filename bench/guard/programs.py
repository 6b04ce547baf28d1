"""Runs real programs, and patterns of large blocks, alone and guarded, and prints Markdown tables.

The set-ups take turns, in an order that rotates. A figure is CPU time, with that of all children.
Ratios are taken within a round; a cell has their median, and their quartiles in brackets.
"""

import argparse
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

INPUTS = Path(__file__).resolve().parent / "inputs"
ENVIRONMENT = {
    "PATH": "/usr/bin:/bin",
    "PYTHONMALLOC": "malloc",
    "PYTHONHASHSEED": "0",
    "PERL_HASH_SEED": "0",
    "ASAN_OPTIONS": "detect_leaks=0",
    "OMPI_MCA_btl": "self",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_ess_singleton_isolated": "1",
}
PROGRAMS = {
    "Python": ["python3", f"{INPUTS}/records.py"],
    "Perl": ["perl", f"{INPUTS}/hashes.pl"],
    "clang++": ["clang++", "-x", "c++", "-c", f"{INPUTS}/regex.txt", "-o", "/dev/null"],
    "LAMMPS": ["lmp", "-in", f"{INPUTS}/melt.lmp", "-screen", "none", "-log", "none"],
}
LARGE_BLOCKS = [
    ("`realloc` up to 700 MiB under a limit of 1,000", "limit", "on"),
    ("An untouched `calloc` of 1,000 MiB grows by a page", "untouched", "on"),
    ("Shrink 8 MiB by 8 bytes, 3,000 times", "shrink", "on"),
    ("32 threads each free 30 MiB, and end", "threads", "on"),
    ("Append 30,000 doubles, at `thorough`", "append", "thorough"),
    ("Append 300,000 doubles, at `thorough`", "append-ten-times", "thorough"),
    ("Free an untouched 1,000 MiB, at `thorough` past its budget", "past-budget", "thorough"),
]


@dataclass
class Cost:
    seconds: float
    mebibytes: float


def measure(command: list[str]) -> Cost:
    """GNU time starts it: a child of this process would begin with our own peak of memory."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.NamedTemporaryFile("r") as peak:
        timed = ["time", "-f", "%M", "-o", peak.name, *command]
        done = subprocess.run(timed, env=ENVIRONMENT, capture_output=True, timeout=300, check=False)
        if done.returncode != 0 or b"matched no block" in done.stderr:
            sys.exit(f"{' '.join(command)} failed:\n{done.stderr.decode(errors='replace')}")
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        return Cost(seconds, int(peak.read()) / 1024)


def take_turns(commands: list[list[str]], rounds: int) -> list[list[Cost]]:
    costs: list[list[Cost]] = [[] for _ in commands]
    for number in range(rounds):
        for turn in range(len(commands)):
            index = (number + turn) % len(commands)
            costs[index].append(measure(commands[index]))
    return costs


def ratios(own: list[Cost], alone: list[Cost]) -> str:
    times = [mine.seconds / theirs.seconds for mine, theirs in zip(own, alone)]
    low, middle, high = statistics.quantiles(times, method="inclusive")
    memory = own[0].mebibytes / alone[0].mebibytes
    return f"{middle:.2f} ({low:.2f} to {high:.2f}), {memory:.2f}"


def absolute(costs: list[Cost]) -> str:
    milliseconds = 1000 * statistics.median(cost.seconds for cost in costs)
    return f"{milliseconds:.0f} ms, {max(cost.mebibytes for cost in costs):.0f} MiB"


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_head(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row("---", *["--:"] * (len(titles) - 1))


def lammps_watch(guard: list[str]) -> str:
    command = [*guard, "--", "python3", f"{INPUTS}/overrun_in_lammps.py", f"{INPUTS}/melt.lmp"]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, check=False)
    found = re.search(r"--watch=(\w+)", done.stderr)
    return found[1] if found else sys.exit(f"no watch id in:\n{done.stderr}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for path in ("hookcheck", "large-blocks", "glibc-debug", "scudo", "asan"):
        parser.add_argument(f"--{path}", required=True, help="an absolute path")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", default="", help="a pattern for the rows")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    guard = [options.hookcheck, "run", "--guard"]

    setups = {"Guard": [*guard, "--"]}
    if not options.no_peers:
        setups["`MALLOC_CHECK_=3`"] = ["env", f"LD_PRELOAD={options.glibc_debug}", "MALLOC_CHECK_=3"]
        setups["Scudo"] = ["env", f"LD_PRELOAD={options.scudo}"]
        setups["ASan, preloaded"] = ["env", f"LD_PRELOAD={options.asan}"]
    print_head("Program", "Alone", *setups)
    for name, program in PROGRAMS.items():
        if re.search(options.only, name):
            commands = [program] + [start + program for start in setups.values()]
            alone, *others = take_turns(commands, options.rounds)
            print_row(name, absolute(alone), *(ratios(own, alone) for own in others))

    if re.search(options.only, "watched"):
        # The id's first digit says what is watched for.
        aims = {"An overrun": "0", "An underrun": "8", "A stale pointer": "9"}
        block, lammps = lammps_watch(guard)[1:], PROGRAMS["LAMMPS"]
        watched = [[*guard, f"--watch={aim}{block}", "--", *lammps] for aim in aims.values()]
        alone, *others = take_turns([lammps, *watched], options.rounds)
        print_head("Watched for", *aims)
        print_row("LAMMPS", *(ratios(own, alone) for own in others))

    print_head("Large blocks", "Alone", "Guarded")
    for title, case, depth in LARGE_BLOCKS:
        if re.search(options.only, f"large {case}"):
            program = [options.large_blocks, case]
            guarded = [options.hookcheck, "run", f"--guard={depth}", "--", *program]
            print_row(title, *map(absolute, take_turns([program, guarded], options.rounds)))


if __name__ == "__main__":
    main()
