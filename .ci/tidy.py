"""Runs clang-tidy on each of the project's files that it has not already passed in the same form.

A file's form is its text, the text of the project's headers that it includes, the paths of the others, its compiler
flags, the checks and clang-tidy's version. The checkout's own path is no part of it.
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
        digest.update(path.read_bytes() if path.is_relative_to(ROOT) else bytes(path))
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
    commands = {Path(entry["file"]): entry["command"] for entry in entries if Path(entry["file"]) in tracked}
    inputs = inputs_by_source(build)
    tool = output_of(TIDY, "--version").splitlines()[0] + (ROOT / ".clang-tidy").read_text()

    def check(source: Path) -> str:
        # Without a record of its headers, a file is checked every time.
        stamp = cache / form_of(commands[source], inputs[source], tool) if source in inputs else None
        if stamp and stamp.exists():
            return "unchanged"
        result = subprocess.run([TIDY, "-p", build, "--quiet", source], capture_output=True, text=True, check=False)
        if result.returncode != 0:
            print(result.stdout + result.stderr, flush=True)
            return "failed"
        if stamp:
            stamp.touch()
        return "passed"

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(check, sorted(commands)))
    for source in sorted(path for path in tracked - commands.keys() if path.suffix in {".c", ".cpp"}):
        print(f"not checked, since this build does not compile it: {source.relative_to(ROOT)}")
    print("clang-tidy:", ", ".join(f"{verdicts.count(name)} {name}" for name in ("passed", "unchanged", "failed")))
    return 1 if "failed" in verdicts or not verdicts else 0


if __name__ == "__main__":
    sys.exit(main())
