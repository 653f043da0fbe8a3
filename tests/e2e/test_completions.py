"""Completion, by pressing Tab in each shell."""

import os
import pty
import re
import select
import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).resolve().parents[2] / "apps" / "cli" / "completions"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct:q8_0"

# How each shell starts, and a line that loads the script and makes Ctrl-T show the command line between marks.
SHELLS = {
    "bash": (
        ["--norc", "--noprofile"],
        rf"""source '{SCRIPTS}/surefoot.bash'; bind -x '"\C-t": printf "\1%s\2" "$READLINE_LINE"'""",
    ),
    "zsh": (
        ["--no-rcs"],
        rf"""fpath=('{SCRIPTS}' $fpath); autoload compinit; compinit -uD; """
        r"""show() { printf '\1%s\2' "$BUFFER" }; zle -N show; bindkey '^T' show""",
    ),
    "fish": (
        ["--no-config"],
        rf"""source '{SCRIPTS}/surefoot.fish'; bind \ct 'printf "\1%s\2" (commandline)'""",
    ),
}


def read_marked(terminal):
    seen = b""
    while not (marked := re.search(b"\1(.*)\2", seen)):
        assert select.select([terminal], [], [], 60)[0], seen
        seen += os.read(terminal, 4096)
    return marked[1].decode()


@pytest.fixture(scope="module", params=SHELLS)
def press_tab(request, surefoot, model, tmp_path_factory):
    """Types a line and Tab into a shell, and returns what the line has become."""
    assert shutil.which(request.param), f"this test needs {request.param}; install it"
    arguments, setup = SHELLS[request.param]
    folder = tmp_path_factory.mktemp("shell")
    (folder / "record.schema.json").touch()
    private = str(tmp_path_factory.mktemp("settings"))
    environment = os.environ | {"PATH": f"{surefoot.parent}:{os.environ['PATH']}", "TERM": "xterm", "EDITOR": ""}
    environment |= {"VISUAL": "", "INPUTRC": os.devnull, "HISTFILE": os.devnull, "XDG_CONFIG_HOME": private}
    terminal, device = pty.openpty()
    command = ["setsid", "--ctty", request.param, *arguments]
    with subprocess.Popen(command, cwd=folder, env=environment, stdin=device, stdout=device, stderr=device) as shell:

        def press(line):
            os.write(terminal, f"\5\25{line}\t\24".encode())
            return read_marked(terminal).rstrip()

        try:
            os.write(terminal, f"{setup}; printf '\\1\\2'\n".encode())
            read_marked(terminal)
            yield press
        finally:
            shell.kill()
            os.close(terminal)
            os.close(device)


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("ser", "serve"),
        ("models r", "models rm"),
        ("run m --specu", "run m --speculate"),
        ("run m --kernels s", "run m --kernels stock"),
        ("run m --kernels=s", "run m --kernels=stock"),
        ("run m 'two words' --schema rec", "run m 'two words' --schema record.schema.json"),
        ("run m --schema=rec", "run m --schema=record.schema.json"),
        ("check rec", "check record.schema.json"),
        ("run m --threads rec", "run m --threads rec"),
        (f"run --threads 1 {MODEL[:-2]}", f"run --threads 1 {MODEL}"),
        (f"run {MODEL} --draft {MODEL[:-2]}", f"run {MODEL} --draft {MODEL}"),
    ],
)
def test_tab_completes(press_tab, typed, completed):
    assert press_tab(f"surefoot {typed}") == f"surefoot {completed}"


def test_every_command_and_flag_in_the_help_is_offered(surefoot):
    def output(*arguments):
        return subprocess.run([surefoot, *arguments], capture_output=True, text=True, check=True).stdout

    def offered(*words):
        return {line.split("\t")[0] for line in output("__complete", *words).splitlines()}

    commands = set(re.findall(r"^  (\w+)", output("--help").partition("Subcommands:")[2], re.MULTILINE))
    assert "run" in commands
    assert offered("") == commands
    for command in commands:
        assert offered(command, "-") == set(re.findall(r"^  (?:-\w, ?)?(--[\w-]+)", output(command, "--help"), re.M))
