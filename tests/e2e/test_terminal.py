"""`chat`, `agent` and --help as a person meets them, through a pseudo-terminal."""

import contextlib
import json
import os
import pty
import re
import select
import shlex
import subprocess

import pytest

UP = "\x1b[A"
ONE_CALL = ["--require-tool", "--max-steps", "1", "--max-tokens", "80"]


class Terminal:
    def __init__(self, descriptor):
        self.descriptor, self.unread = descriptor, b""

    def until(self, text):
        """What is shown up to that text, and with it."""
        while text.encode() not in self.unread:
            assert select.select([self.descriptor], [], [], 120)[0], self.unread
            self.unread += os.read(self.descriptor, 65536)
        shown, _, self.unread = self.unread.partition(text.encode())
        return shown.decode() + text

    def prompt(self):
        return self.until("\x1b[?2004h") + self.until("> ")

    def type(self, keys):
        os.write(self.descriptor, keys.encode())

    def say(self, keys):
        """What is shown after the line, up to the next prompt."""
        self.type(keys + "\r")
        self.until("\x1b[?2004l")
        return self.prompt()


@pytest.fixture
def terminal(surefoot, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)

    @contextlib.contextmanager
    def start(*words):
        ours, theirs = pty.openpty()
        with subprocess.Popen([surefoot, *words], stdin=theirs, stdout=theirs, stderr=theirs) as process:
            try:
                yield Terminal(ours)
            finally:
                process.kill()
                os.close(ours)
                os.close(theirs)

    return start


def saved(path):
    return [(message["role"], message["content"]) for message in json.loads(path.read_text())["messages"]]


@pytest.mark.parametrize(("command", "constraint"), [("chat", "--regex"), ("agent", "--schema")])
def test_a_paste_is_one_message_and_comes_back_in_a_later_session(terminal, model, tmp_path, command, constraint):
    (tmp_path / "7").write_text('{"const": 7}')
    with terminal(command, model, constraint, "7") as first:
        first.prompt()
        assert all(name in first.say("/help") for name in ("/system", "/save", "/stats", "/exit"))
        assert "no answer yet" in first.say("/stats")
        assert "/help lists" in first.say("/hlep")
        assert "system: Be brief." in first.say("/system Be brief.")
        first.say("Read: \x1b[200~één\r\n\r\n\ttwo\r/exit\x1b[201~ now")
        assert "tokens a step" in first.say("/stats")
        first.say("/save a.json")
        first.say("/save a.md")
    pasted = ("user", "Read: één\n\n\ttwo\n/exit now")
    assert saved(tmp_path / "a.json") == [("system", "Be brief."), pasted, ("assistant", "7")]
    assert "## Assistant\n\n7\n" in (tmp_path / "a.md").read_text()
    assert (tmp_path / "home/surefoot/history").stat().st_mode & 0o077 == 0

    with terminal(command, model, constraint, "7") as second:
        second.prompt()
        second.say(UP * 4)
        assert "exists" in second.say("/save a.json")
        second.say("/save b.json")
    assert saved(tmp_path / "b.json")[0] == pasted


def test_no_history_keeps_nothing(terminal, model, tmp_path):
    with terminal("chat", model, "--regex", "7", "--no-history") as chat:
        chat.prompt()
        chat.say("A secret.")
    assert not (tmp_path / "home/surefoot/history").exists()


def test_a_question_shows_the_command_and_its_answer_can_be_remembered(terminal, surefoot, granite):
    with terminal("agent", granite, "Run the shell command: echo hello", "--tool", "shell", *ONE_CALL) as agent:
        shown = agent.until("[N] no: ")
        assert "  $ echo hello" in shown and '"command"' not in shown
        agent.type("r\r")
        agent.until("< hello")
    assert "shell(echo hello)" in subprocess.check_output([surefoot, "permissions"], text=True)


def test_a_question_shows_an_edit_as_a_coloured_diff(terminal, granite, tmp_path):
    (tmp_path / "notes.txt").write_text("old\n")
    with terminal(
        "agent", granite, "Save the text 'new' in the file notes.txt", "--tool", "write_file", *ONE_CALL
    ) as agent:
        shown = agent.until("[N] no: ")
        assert "\x1b[31m-old\x1b[0m" in shown and re.search(r"\x1b\[32m\+.*[Nn]ew", shown), shown
        agent.type("n\r")
        agent.until("denied")
    assert (tmp_path / "notes.txt").read_text() == "old\n"


@pytest.mark.parametrize("command", ["run", "agent"])
def test_progress_is_shown_on_a_terminal_and_not_in_a_pipe(terminal, surefoot, model, command):
    words = [command, model, "word " * 2500, "--max-tokens", "1", "--stats"]
    with terminal(*words) as shown:
        assert re.search(r"loading smollm2.*\[.*%.*reading the prompt \[#", shown.until("tokens a step"), re.DOTALL)
    piped = subprocess.run([surefoot, *words], input="", capture_output=True, text=True).stderr
    assert "loading" not in piped and "reading" not in piped and "\x1b" not in piped


def test_a_run_without_a_terminal_ends_with_the_flag_that_allows_its_calls(terminal, surefoot, granite):
    command = [surefoot, "agent", granite, "Run the shell command: echo hello", "--tool", "shell", *ONE_CALL]

    def errors(*flags):
        return subprocess.run([*command, *flags], input="", capture_output=True, text=True).stderr

    flags = shlex.split(re.search(r"no terminal to ask on; to allow them, add (.*)", errors())[1])
    assert flags == ["--allow", "shell(echo hello)"] and "< hello" in errors(*flags)
    assert "no terminal" not in errors("--deny", "shell")


def test_each_help_has_examples_that_use_its_own_flags_and_the_common_ones_first(surefoot):
    def help_of(*words):
        return subprocess.check_output([surefoot, *words, "--help"], text=True)

    commands = re.findall(r"^  (\w+) ", help_of().partition("Subcommands:")[2], re.MULTILINE)
    assert len(commands) > 12
    for command in commands:
        text = help_of(command)
        examples = re.findall(rf"^  surefoot {command}\b(.*)", text, re.MULTILINE)
        assert examples, command
        for words in map(shlex.split, examples):
            inner = help_of(command, words[0]) if "Subcommands:" in text and words else text
            assert all(re.search(rf"^  {word}\b", inner, re.MULTILINE) for word in words if word.startswith("--")), (
                words
            )
    assert re.findall(r"^  (--\S+)", help_of("extract"), re.MULTILINE)[:2] == ["--schema", "--out"]


def test_a_command_with_no_model_suggests_one_that_works(surefoot, model, tmp_path):
    def suggestion(**environment):
        ran = subprocess.run([surefoot, "chat"], capture_output=True, text=True, env=os.environ | environment)
        return re.search(r"try `surefoot chat (\S+)`", ran.stderr)[1]

    assert suggestion(SUREFOOT_MODELS=str(tmp_path)) == "ibm-granite/granite-4.0-350m"
    assert suggestion() in subprocess.check_output([surefoot, "models"], text=True)
