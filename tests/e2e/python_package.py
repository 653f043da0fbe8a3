"""The Python package of this checkout, on the library beside the program: in this process, or in another."""

import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("SUREFOOT", ROOT / "build" / "surefoot")).resolve()
VARIABLES = {"PYTHONPATH": str(ROOT / "python"), "SUREFOOT_LIBRARY": str(PROGRAM.with_name("libsurefoot.so"))}

with mock.patch.dict(os.environ, VARIABLES), mock.patch.object(sys, "path", [VARIABLES["PYTHONPATH"], *sys.path]):
    import surefoot as sf  # noqa: F401


def start_python(*arguments, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, *map(str, arguments)], env=os.environ | VARIABLES, **pipes, **options)


def run_python(*arguments, **options):
    """Returns the exit status, the output and the errors."""
    with start_python(*arguments, **options) as process:
        try:
            out, err = process.communicate(timeout=600)
        finally:
            process.kill()
    return process.returncode, out, err
