"""Runs clang-tidy on each unit of the project's code that it has not already passed in the same form.

A unit is a source file, or in a unity build all those of a target. Its form is the text of the project's files that it
includes, the paths of the others, its compiler flags, the checks and clang-tidy's version. The checkout's own path is
no part of it.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIDY = "clang-tidy-19"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True, cwd=ROOT).stdout


def inputs_by_source(build: Path) -> dict[Path, list[Path]]:
    """What each source file included when it was last compiled, from Ninja's records."""
    inputs = {}
    for record in output_of("ninja", "-C", build, "-t", "deps").split("\n\n"):
        paths = [Path(os.path.normpath(build / line.strip())) for line in record.splitlines() if line.startswith(" ")]
        if paths:
            inputs[paths[0]] = paths
    return inputs


def form_of(command: str, inputs: list[Path], tool: str) -> str:
    digest = hashlib.sha256((tool + command.replace(str(ROOT), "")).encode())
    for path in inputs:
        digest.update(path.read_bytes().replace(bytes(ROOT), b"") if path.is_relative_to(ROOT) else bytes(path))
    return digest.hexdigest()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="an up-to-date Ninja build")
    parser.add_argument("--cache", type=Path, required=True, help="the folder that remembers what passed")
    parser.add_argument("paths", nargs="*", default=["."], help="files or folders to check")
    arguments = parser.parse_args()
    build: Path = arguments.build.resolve()
    cache: Path = arguments.cache
    cache.mkdir(parents=True, exist_ok=True)

    tracked = {ROOT / name for name in output_of("git", "ls-files", *arguments.paths).splitlines()}
    entries = json.loads((build / "compile_commands.json").read_text())
    sources = {path for path in tracked if path.suffix in {".c", ".cpp"}}
    inputs = inputs_by_source(build)
    commands = {Path(entry["file"]): entry["command"] for entry in entries}
    units = [unit for unit in commands if not sources.isdisjoint(inputs.get(unit, []))]
    tool = output_of(TIDY, "--version").splitlines()[0] + (ROOT / ".clang-tidy").read_text()

    def check(source: Path) -> str:
        stamp = cache / form_of(commands[source], inputs[source], tool)
        if stamp.exists():
            return "unchanged"
        command = [TIDY, "-p", str(build), f"--config-file={ROOT / '.clang-tidy'}", "--quiet", str(source)]
        command.append("--extra-arg=-Wno-ignored-optimization-argument")  # one of GCC's, for the Arm kernels
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            print(result.stdout + result.stderr, flush=True)
            return "failed"
        stamp.touch()
        return "passed"

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(check, units))
    for source in sorted(sources.difference(*(inputs[unit] for unit in units))):
        print(f"{source.relative_to(ROOT)}: the build does not compile it, so it cannot be checked")
        verdicts.append("failed")
    print("clang-tidy:", ", ".join(f"{verdicts.count(name)} {name}" for name in ("passed", "unchanged", "failed")))
    return 1 if "failed" in verdicts or not verdicts else 0


if __name__ == "__main__":
    sys.exit(main())
