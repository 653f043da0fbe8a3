"""`surefoot agent` and `surefoot conversations`, on a trained model and real MCP servers."""

import contextlib
import json
import os
import pty
import random
import re
import select
import shlex
import signal
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mcp_servers
import pytest
from serving import wait_until

SUM = "What is the sum of 17 and 25?"
# The model has little choice with one tool and a required call, which is what these tests need of it.
LIST = ["List the files.", "--tool", "list_files", "--require-tool", "--max-steps", "1", "--max-tokens", "60"]


class Agents:
    """Runs the program with a store and a working folder of its own."""

    def __init__(self, surefoot, model, folder):
        self.surefoot, self.model, self.folder = surefoot, model, folder
        self.store = folder / "data" / "surefoot" / "conversations.db"
        self.options = {"env": os.environ | {"XDG_DATA_HOME": str(folder / "data")}, "cwd": folder, "text": True}

    def command(self, *arguments):
        return [self.surefoot, "agent", self.model, "--threads", "1", "--ctx", "4096", *map(str, arguments)]

    def start(self, *arguments, **streams):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        return subprocess.Popen(self.command(*arguments), **streams, **self.options)

    def run(self, *arguments, input=""):
        return subprocess.run(self.command(*arguments), input=input, capture_output=True, timeout=600, **self.options)

    def conversations(self, *arguments):
        return subprocess.run([self.surefoot, "conversations", *arguments], capture_output=True, **self.options)

    def listed(self):
        return json.loads(self.conversations("--json").stdout)

    def entries(self, kind=None, conversation="last"):
        exported = self.conversations("export", conversation)
        assert exported.returncode == 0, exported.stderr
        return [entry for entry in json.loads(exported.stdout)["entries"] if kind in (None, entry["kind"])]

    def servers(self, **servers):
        return ["--mcp-config", mcp_servers.write_config(self.folder / "mcp.json", **servers)]


@pytest.fixture
def agents(surefoot, model, tmp_path):
    return Agents(surefoot, model, tmp_path)


def test_the_model_completes_a_task_through_an_official_server(agents):
    (agents.folder / "total.json").write_text(
        '{"type": "object", "properties": {"sum": {"type": "integer"}}, "required": ["sum"], '
        '"additionalProperties": false}'
    )
    servers = agents.servers(everything=mcp_servers.everything())
    done = agents.run(SUM, *servers, "--allow", "get-sum", "--require-tool", "--schema", "total.json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {"sum": 42}
    assert "is 42" in agents.entries("result")[0]["result"]
    assert [(each["state"], each["task"]) for each in agents.listed()] == [("done", SUM)]
    assert "call: get-sum" in agents.conversations("show", agents.listed()[0]["id"][:6]).stdout


def test_the_agent_of_the_readme_lists_the_examples(agents):
    root = Path(__file__).resolve().parents[2]
    command = re.search(r"^build/surefoot agent (.*\\\n.*)", (root / "README.md").read_text(), re.MULTILINE)[1]
    agents.options["cwd"] = root
    done = agents.run(*shlex.split(command.replace("\\\n", ""))[1:])
    assert done.returncode == 0 and "booking.txt" in done.stdout


def test_servers_that_share_names_are_told_apart_and_a_broken_one_is_left_out(agents):
    servers = agents.servers(a=mcp_servers.sdk(), b=mcp_servers.sdk("--old"), c={"command": "no-such-program"})
    ran = agents.run(SUM, *servers, "--allow", "add,b__add", "--require-tool", "--max-steps", "1", "--max-tokens", "50")
    assert "no-such-program" in ran.stderr and '"add" to allow matches none' in ran.stderr
    assert agents.entries("settings")[0]["tools"] == ["b__add"]
    assert agents.entries("result")[0]["status"] == "ran"

    failed = agents.run(SUM, *agents.servers(c={"command": "no-such-program"}))
    assert failed.returncode == 2 and "no-such-program" in failed.stderr


def test_without_a_terminal_the_answer_is_no(agents):
    ran = agents.run(*LIST, input="y\n")
    assert (ran.returncode, ran.stdout) == (1, "")
    assert "--allow list_files" in ran.stderr and "step limit" in ran.stderr
    assert {entry["status"] for entry in agents.entries("result")} == {"denied"}
    assert not agents.entries("call")


@pytest.mark.parametrize(("typed", "by"), [(b"what\ny\n", "once"), (b"a\n", "always"), (b"\n", "no")])
def test_a_terminal_is_asked(agents, typed, by):
    ours, theirs = pty.openpty()
    os.write(ours, b"a\n")  # typed ahead, which answers nothing
    process = agents.start(*LIST, stdin=theirs, stderr=theirs)
    said = b""
    while process.poll() is None:
        if select.select([ours], [], [], 0.05)[0]:
            said += os.read(ours, 4096)
            if said.endswith(b"[N] no: "):
                line, _, typed = typed.partition(b"\n")
                os.write(ours, line + b"\n")
    os.close(ours)
    os.close(theirs)
    assert b"Allow list_files?" in said
    assert agents.entries("permission")[0]["by"] == by
    assert agents.entries("result")[0]["status"] == ("denied" if by == "no" else "ran")


def test_over_ten_steps_what_was_processed_comes_from_the_cache(agents):
    tasks = "".join(f"List the files in the folder {name}.\n" for name in "abcdefghij")
    agents.run(*LIST[1:], "--allow", "list_files", input=tasks)
    usages = [entry["usage"] for entry in agents.entries() if entry["kind"] != "outcome" and "usage" in entry]
    assert len(usages) == 10
    processed = sum(usage["prompt_tokens"] + usage["completion_tokens"] for usage in usages[:-1])
    cached = sum(usage["cached_tokens"] for usage in usages[1:])
    print(f"{cached} of {processed} tokens came from the cache")
    assert cached >= 0.9 * processed


def is_running(pid):
    status = Path(f"/proc/{pid}/stat")
    return status.exists() and ") Z " not in status.read_text()


@pytest.mark.parametrize(
    ("stop", "state"), [(signal.SIGKILL, "interrupted"), (signal.SIGINT, "cancelled"), (signal.SIGTERM, "cancelled")]
)
def test_a_call_that_was_under_way_is_not_repeated_and_no_child_lives_on(agents, stop, state):
    server = {"command": "python3", "args": [str(Path(__file__).with_name("tally_server.py")), "60"]}
    flags = [*agents.servers(tally=server), "--allow", "tally", "--max-steps", "2", "--max-tokens", "40"]
    process = agents.start("Call tally.", "--require-tool", *flags)
    tally = agents.folder / "tally.txt"
    wait_until(lambda: tally.exists() and tally.read_text().endswith("\n"))
    assert agents.listed()[0]["state"] == "running"
    assert "in use" in agents.run("--resume", "last").stderr
    process.send_signal(stop)
    process.communicate()
    wait_until(lambda: not is_running(tally.read_text().strip()))
    assert agents.listed()[0]["state"] == state

    resumed = agents.run("Call tally.", "--resume", "last", "--require-tool", *flags)
    assert "may or may not have run" in resumed.stderr
    assert [entry["status"] for entry in agents.entries("result")][:2] == ["unknown", "denied"]
    assert len(tally.read_text().splitlines()) == 1


def test_fifty_kills_leave_conversations_that_open_and_resume(agents):
    """Two agents work on one store at a time. Each is killed, and then resumed by the next one."""
    server = {"command": "python3", "args": [str(Path(__file__).with_name("tally_server.py")), "0.05"]}
    flags = [*agents.servers(tally=server), "--allow", "tally", "--max-tokens", "30", "--max-steps", "1"]
    chance = random.Random(7)

    def work(conversation, seconds):
        """Kills the agent that long after its conversation has begun. Gives that, the time, and whether it was hit."""
        resume = ["--resume", conversation] if conversation else []
        process = agents.start("Call tally.", *resume, *flags, "--require-tool")
        while not (line := process.stderr.readline()).startswith("conversation "):
            assert line and not line.startswith("error"), line
        started = time.monotonic()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(seconds)
        process.kill()
        process.communicate()
        return line.split()[1], time.monotonic() - started, process.returncode == -signal.SIGKILL

    span = work(None, None)[1]
    known, kills = {}, 0
    with ThreadPoolExecutor(2) as pool:
        while kills < 50:
            pair = chance.sample(sorted(known), 2) if known and chance.random() < 0.8 else [None, None]
            for conversation, _, killed in list(pool.map(work, pair, [chance.uniform(0, span) for _ in pair])):
                entries = agents.entries(conversation=conversation)
                before = known.get(conversation, [])
                assert entries[: len(before)] == before
                known[conversation] = entries
                kills += killed

    calls = []
    for conversation in known:
        resumed = agents.run("--resume", conversation, *flags, "--max-tokens", "1")
        assert resumed.returncode in (0, 1), resumed.stderr
    for each in agents.listed():
        entries = agents.entries(conversation=each["id"])
        written = [call["id"] for entry in entries for call in entry.get("calls", [])]
        assert [entry["call"] for entry in entries if entry["kind"] == "result"] == written
        calls += [entry["call"] for entry in entries if entry["kind"] == "call"]
    assert len(set(calls)) == len(calls) >= len((agents.folder / "tally.txt").read_text().splitlines())
    assert sqlite3.connect(agents.store).execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_named_agent_is_found_by_its_name_and_ranks_between_flags_and_defaults(agents):
    folder = agents.folder / "config" / "surefoot" / "agents"
    folder.mkdir(parents=True)
    (folder / "judge.md").write_text("---\nschema: {enum: [salty, sweet]}\nmax_tokens: 20\n---\nYou judge tastes.\n")
    (folder.parent / "config.yaml").write_text("max-tokens: 1\n")
    agents.options["env"]["XDG_CONFIG_HOME"] = str(agents.folder / "config")
    assert agents.run("-", "--agent", "judge", input="The sea?\n").stdout in ('"salty"\n', '"sweet"\n')
    assert agents.listed()[0]["agent"] == "judge"
    assert agents.run("The sea?", "--agent", "judge", "--max-tokens", "1").returncode == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["Hi", "--max-steps", "0"], "--max-steps must be"),
        (["Hi", "--temperature", "9"], "--temperature must be"),
        (["Hi", "--resume", "abc"], 'no conversation "abc"'),
        (["Hi", "--agent", "nobody"], 'no agent "nobody"'),
        (["Hi", "--tool", "browser"], "browser"),
        (["Hi", "--require-tool"], "--require-tool asks for a call"),
        (["Hi", "--mcp-config", "absent.json"], "absent.json"),
        (["Hi", "--store", "."], "conversation store"),
        ([" "], "the task is empty"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_recorded(agents, arguments, cause):
    ran = agents.run(*arguments)
    assert (ran.returncode, ran.stdout) == (2, "")
    assert cause in ran.stderr
    assert agents.listed() == []


def test_a_resumed_conversation_takes_tasks_from_a_pipe(agents):
    agents.run("One", "--max-tokens", "1")
    agents.run("--resume", "last", input="Two\n")
    assert [entry["content"] for entry in agents.entries("message") if entry["role"] == "user"] == ["One", "Two"]


def test_a_server_that_dies_costs_one_call(agents):
    flags = [*agents.servers(sdk=mcp_servers.sdk()), "--require-tool", "--max-steps", "1", "--max-tokens", "40"]
    ran = agents.run(*flags, "--allow", "crash", input="Call crash.\nCall crash again.\n")
    assert "not offered" in ran.stderr
    assert [entry["status"] for entry in agents.entries("result")] == ["lost", "lost"]


def test_conversations_are_listed_and_deleted(agents):
    assert agents.conversations().stdout == "" and not agents.store.exists()
    for task in ("One \x1b[2J", "Two"):
        agents.run(task, "--max-tokens", "1")
    two, one = (each["id"] for each in agents.listed())
    assert "One \\u001b[2J" in agents.conversations("list").stdout
    assert agents.conversations("delete", one, "ffffffffffff").returncode == 2
    assert len(agents.listed()) == 2
    assert agents.conversations("delete", one).returncode == 0
    assert [each["id"] for each in agents.listed()] == [two]
    assert agents.conversations("--store", "other.db").returncode == 2
