"""Runs clang-tidy: tidy.py BUILD_FOLDER SOURCE...

clang-tidy spends seconds in the headers of each translation unit, whatever the size of the source.
So a source is checked once for each set of macros that the build gives it, and all Catch2 tests are
checked as one unit.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

INCLUDE = re.compile(r'#include ([<"])(.*)[>"]')


def read_flags(build: Path) -> dict[Path, list[list[str]]]:
    """For each source, the flags of those of its compilations that select different code."""
    variants: dict[Path, dict[frozenset[str], list[str]]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        flags = words[1 : words.index("-o")]
        selecting = (f for f in flags if f.startswith(("-D", "-fsanitize=")) and not f.endswith("_EXPORTS"))
        variants.setdefault(Path(entry["file"]).resolve(), {}).setdefault(frozenset(selecting), flags)
    return {source: list(each.values()) for source, each in variants.items()}


def join(tests: list[Path]) -> list[tuple[str, str]]:
    """The lines of one unit, each with its place of origin: all includes, then a namespace for each test.

    The text is pasted and not included, because some checks look at the main file only.
    """
    includes, bodies = [], []
    for number, test in enumerate(tests):
        bodies.append((f"namespace test_{number} {{", f"{test}:1"))
        for at, line in enumerate(test.read_text().splitlines(), 1):
            if found := INCLUDE.match(line):
                beside = found[1] == '"'
                includes.append((f'#include "{test.parent / found[2]}"' if beside else line, f"{test}:{at}"))
            else:
                bodies.append((line, f"{test}:{at}"))
        bodies.append(("}", f"{test}:1"))
    return includes + bodies


def can_join(source: Path) -> bool:
    """A macro or a condition would reach into the other tests, and a folder's own settings would be lost."""
    if (source.parent / ".clang-tidy").exists():
        return False
    directives = (line for line in source.read_text().splitlines() if line.startswith("#"))
    return source.name.endswith("_test.cpp") and all(INCLUDE.match(line) for line in directives)


def main() -> int:
    build, *sources = (Path(argument).resolve() for argument in sys.argv[1:])
    flags = read_flags(build)
    tests = [source for source in sources if source in flags and can_join(source)]
    lines = join(tests)

    # clang-tidy finds its settings in the folders above a file, so this one stands under tests/.
    unit = Path("tests/joined_tests.cpp").resolve()
    (build / unit.name).write_text("".join(line + "\n" for line, _ in lines))
    root = {"name": str(unit), "type": "file", "external-contents": str(build / unit.name)}
    overlay = build / "overlay.json"
    overlay.write_text(json.dumps({"version": 0, "use-external-names": False, "roots": [root]}))
    unit_flags = dict.fromkeys(flag for test in tests for flag in flags[test][0])

    runs = [[f"--vfsoverlay={overlay}", str(unit), "--", *unit_flags]]
    for source in sources:
        if source not in flags:  # Another toolchain builds it. clang-tidy takes a neighbour's flags.
            runs.append([str(source), f"-p={build}"])
        elif source not in tests:
            runs += [[str(source), "--", *each] for each in flags[source]]

    def tidy(arguments: list[str]) -> bool:
        done = subprocess.run(["clang-tidy", "--quiet", *arguments], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            place = re.escape(str(unit)) + r":(\d+)"
            print(re.sub(place, lambda found: lines[int(found[1]) - 1][1], done.stdout + done.stderr), flush=True)
        return done.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(tidy, runs))) else 1


sys.exit(main())
