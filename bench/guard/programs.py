"""Runs real programs, and patterns of large blocks, alone and guarded, and prints Markdown tables.

The set-ups take turns, in an order that rotates. A figure is CPU time, with that of all children.
Other work on the host only ever adds to it, so a ratio is that of the least of each set-up's runs.
"""

import argparse
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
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
LAMMPS = ["lmp", "-in", f"{INPUTS}/melt.lmp", "-screen", "none", "-log", "none"]
TWO_RANKS = [
    *("mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", "2"),
    *("--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo", "--mca", "plm", "isolated"),
]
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


def take_turns(
    commands: list[list[str]], rounds: int, cost_of: Callable[[list[str]], Cost] = measure
) -> list[list[Cost]]:
    costs: list[list[Cost]] = [[] for _ in commands]
    for number in range(rounds):
        for turn in range(len(commands)):
            index = (number + turn) % len(commands)
            costs[index].append(cost_of(commands[index]))
    return costs


def least(costs: list[Cost]) -> Cost:
    return Cost(min(cost.seconds for cost in costs), min(cost.mebibytes for cost in costs))


def ratios(own: list[Cost], alone: list[Cost]) -> str:
    mine, theirs = least(own), least(alone)
    return f"{mine.seconds / theirs.seconds:.2f}, {mine.mebibytes / theirs.mebibytes:.2f}"


def absolute(costs: list[Cost]) -> str:
    return f"{1000 * least(costs).seconds:.0f} ms, {least(costs).mebibytes:.0f} MiB"


def output_of(command: list[str]) -> str:
    return subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, check=True).stdout


def instructions(command: list[str]) -> int:
    """Cachegrind counts as Callgrind does, and sooner. The files are those of all processes."""
    with tempfile.TemporaryDirectory() as folder:
        counter = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--trace-children=yes"]
        output_of([*counter, f"--cachegrind-out-file={folder}/%p", *command])
        return sum(int(each.read_text().split()[-1]) for each in Path(folder).iterdir())


def programs_in(built: str) -> dict[str, list[str]]:
    """It leaves the input of GROMACS in the current folder."""
    output_of([f"{INPUTS}/../../../tests/programs/inputs/argon.sh"])
    return {
        "Python": ["python3", f"{INPUTS}/records.py"],
        "Perl": ["perl", f"{INPUTS}/hashes.pl"],
        "clang++": ["clang++", "-x", "c++", "-c", f"{INPUTS}/regex.txt", "-o", "/dev/null"],
        "LAMMPS": LAMMPS,
        "GROMACS": ["gmx", "-quiet", "-nobackup", "mdrun", "-nt", "1", "-nsteps", "8000"],
        "NumPy": ["python3", f"{INPUTS}/temporaries.py"],
        "Automatic arrays": [f"{built}/automatic_arrays"],
    }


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


def print_instructions(programs: dict[str, list[str]], guard: list[str], built: str) -> None:
    churn = [f"{built}/workloads_bare", "--benchmark_filter=small_churn/10000/.*threads:1$"]
    print_head("Program", "Instructions alone", "Guard")
    for name, program in {"Small churn": churn, **programs}.items():
        alone = instructions(program)
        guarded = instructions([*guard, "--", *program])
        print_row(name, f"{alone / 1e9:.2f} G", f"{guarded / alone:.2f}")


def exchange_cost(command: list[str]) -> Cost:
    nanoseconds, kibibytes = output_of(command).split()
    return Cost(float(nanoseconds) / 1e9, int(kibibytes) / 1024)


def print_exchanges(guard: list[str], built: str, rounds: int) -> None:
    print_head("Bytes in the block", "Pending", "Alone", "Guarded", "More", "More memory")
    for size, pending in ((64, 0), (4096, 0), (1 << 26, 0), (4096, 100000)):
        program = [f"{built}/exchange", str(size), str(pending)]
        turns = take_turns([program, [*guard, "--", *program]], rounds, exchange_cost)
        alone, own = map(least, turns)
        times = (alone.seconds, own.seconds, own.seconds - alone.seconds)
        cells = [f"{1e9 * each:.0f} ns" for each in times]
        print_row(f"{size:,}", f"{pending:,}", *cells, f"{own.mebibytes - alone.mebibytes:.0f} MiB")
    jobs = [TWO_RANKS + LAMMPS, [*TWO_RANKS, *guard, "--", *LAMMPS]]
    bare, checked = take_turns(jobs, rounds)
    print_head("Program", "Alone", "Guard")
    print_row("LAMMPS on two ranks", absolute(bare), ratios(checked, bare))


def listing_cost(command: list[str]) -> Cost:
    """From the end of the program's own work until the process is gone."""
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, check=True)
    seconds = time.time() - float(done.stdout)
    first = re.search(r"allocated: .*", done.stderr)
    if first is None or not first[0].endswith("many_blocks.cpp:11"):
        sys.exit(f"the leaking line is not the first in:\n{done.stderr}")
    return Cost(seconds, 0)


def print_usage(guard: list[str], built: str, rounds: int) -> None:
    listing = [*guard, "--usage", "--"]
    commands = [LAMMPS, [*guard, "--", *LAMMPS], listing + LAMMPS]
    alone, guarded, listed = take_turns(commands, rounds)
    print_head("`--usage`", "Against the program alone", "Against the guard")
    print_row("LAMMPS", ratios(listed, alone), ratios(listed, guarded))
    counts = [instructions(each) for each in commands]
    print_row("Its instructions", *(f"{counts[2] / each:.3f}" for each in counts[:2]))
    (waits,) = take_turns([[*listing, f"{built}/many_blocks"]], rounds, listing_cost)
    print(f"\nThe list of a million blocks takes {max(each.seconds for each in waits):.2f} s at most.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for path in ("hookcheck", "built", "glibc-debug", "scudo", "asan"):
        parser.add_argument(f"--{path}", required=True, help="an absolute path")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--only", default="", help="a pattern for the rows")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print_tables(options)


def print_tables(options: argparse.Namespace) -> None:
    guard = [options.hookcheck, "run", "--guard"]
    programs = programs_in(options.built)
    setups = {"Guard": [*guard, "--"]}
    if not options.no_peers:
        setups["`MALLOC_CHECK_=3`"] = ["env", f"LD_PRELOAD={options.glibc_debug}", "MALLOC_CHECK_=3"]
        setups["Scudo"] = ["env", f"LD_PRELOAD={options.scudo}"]
        setups["ASan, preloaded"] = ["env", f"LD_PRELOAD={options.asan}"]
    print_head("Program", "Alone", *setups)
    for name, program in programs.items():
        if re.search(options.only, name):
            commands = [program] + [start + program for start in setups.values()]
            alone, *others = take_turns(commands, options.rounds)
            print_row(name, absolute(alone), *(ratios(own, alone) for own in others))

    if re.search(options.only, "instructions"):
        print_instructions(programs, guard, options.built)
    if re.search(options.only, "exchanges"):
        print_exchanges(guard, options.built, options.rounds)

    if re.search(options.only, "usage"):
        print_usage(guard, options.built, options.rounds)

    if re.search(options.only, "watched"):
        # The id's first digit says what is watched for.
        aims = {"An overrun": "0", "An underrun": "8", "A stale pointer": "9"}
        block = lammps_watch(guard)[1:]
        watched = [[*guard, f"--watch={aim}{block}", "--", *LAMMPS] for aim in aims.values()]
        alone, *others = take_turns([LAMMPS, *watched], options.rounds)
        print_head("Watched for", *aims)
        print_row("LAMMPS", *(ratios(own, alone) for own in others))

    print_head("Large blocks", "Alone", "Guarded")
    for title, case, depth in LARGE_BLOCKS:
        if re.search(options.only, f"large {case}"):
            program = [f"{options.built}/large_blocks", case]
            guarded = [options.hookcheck, "run", f"--guard={depth}", "--", *program]
            print_row(title, *map(absolute, take_turns([program, guarded], options.rounds)))


if __name__ == "__main__":
    main()
