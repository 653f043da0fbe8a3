"""What the tests of the packages share."""

import subprocess
from pathlib import Path

from tests.e2e.conftest import ROOT


def run(*command, **options):
    """Returns the command's output, or fails with everything that it printed."""
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, f"{command} ended with {result.returncode}:\n{result.stdout}{result.stderr}"
    return result.stdout


def loaded_libraries(file):
    """The path at which the loader finds each of a file's libraries, by soname."""
    lines = (line.strip().rpartition(" (")[0].partition(" => ") for line in run("ldd", file).splitlines())
    return {soname: Path(path).resolve() for soname, _, path in lines if path}


def files_naming_this_machine(tree):
    paths = [bytes(ROOT) + b"/src", bytes(ROOT) + b"/build", bytes(Path.home()) + b"/.c", b"/pip-req-build"]
    return [file for file in tree.rglob("*") if file.is_file() and any(path in file.read_bytes() for path in paths)]
