"""The `surefoot` command of the wheel. It is apart from the package so that it starts without loading that."""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "surefoot")
    if not os.path.exists(program):
        sys.exit("error: this package was built with SUREFOOT_PROGRAM off, and holds only the library")
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, [program, *sys.argv[1:]])
