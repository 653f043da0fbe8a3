"""The configuration file and the SUREFOOT_ variables."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from serving import CHAT, serve, user

QUESTION = "What is the capital of France?"


@pytest.fixture
def folder(tmp_path):
    """Where the user's config.yaml belongs."""
    (tmp_path / "work").mkdir()
    (tmp_path / "surefoot").mkdir()
    return tmp_path / "surefoot"


@pytest.fixture
def run(surefoot, folder):
    def invoke(text, *arguments, **variables):
        if text is not None:
            (folder / "config.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        variables = {"XDG_CONFIG_HOME": folder.parent, "SUREFOOT_CONFIG": "", "SUREFOOT_THREADS": 1} | variables
        done = subprocess.run(
            [surefoot, *map(str, arguments)],
            env=os.environ | {name: str(value) for name, value in variables.items()},
            cwd=folder.parent / "work",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        return done.returncode, done.stdout, done.stderr

    return invoke


def test_a_flag_beats_a_variable_an_alias_a_section_and_the_top_in_that_order(run, model):
    def words(text, name, *flags, **variables):
        status, out, err = run(text, "run", name, "a b c d e f", "--raw", *flags, **variables)
        assert status == 0, err
        return len(out.split())

    top = "version: 1\nmax-tokens: 1\n"
    everything = top + f"run: {{max-tokens: 2}}\naliases: {{tiny: {{model: {model}, max-tokens: 3}}}}\n"
    assert words(top + "chat: {max-tokens: 2}", model) == 1
    assert words(everything, model) == 2
    assert words(everything, "tiny") == 3
    assert words(everything, "tiny", SUREFOOT_MAX_TOKENS=4) == 4
    assert words(everything, "tiny", "--max-tokens", 5, SUREFOOT_MAX_TOKENS=4) == 5


def test_lists_and_switches_have_defaults_too(run, model):
    text = "stats: true\nstop: [' capital', ' France']\nmax-tokens: 8\n"
    _, out, err = run(text, "run", model, QUESTION)
    assert out == "The\n" and "tokens/s" in err
    _, out, err = run(text, "run", model, QUESTION, "--stats=false", SUREFOOT_STOP="nothing, of")
    assert out.strip() == "The capital" and "tokens/s" not in err


def test_a_default_gives_way_to_flags_that_exclude_it(run, model):
    text = "system: Be brief.\nparallel: 2\ndraft-anyway: true\nmax-tokens: 1\n"
    assert run(text, "run", model, "a b c d e f", "--raw")[:2] == (0, " g\n")


def test_paths_start_at_the_file_and_aliases_work_wherever_a_model_is_named(run, model, folder):
    (folder / "tiny.gguf").symlink_to(model)
    (folder / "t.jinja").write_text("a b c d e f")
    text = "chat-template: t.jinja\naliases:\n  tiny: tiny.gguf\n  home: ~/tiny.gguf\n"
    (folder.parent / "work" / "tiny").write_text("no model")
    assert run(text, "pull", "tiny")[:2] == (0, f"{folder / 'tiny.gguf'}\n")
    assert run(text, "compat", "tiny", "home", HOME=folder)[:2] == (0, "compatible\n")
    assert run(text, "run", "tiny", "x", "--draft", "tiny", "--max-tokens", 1)[1].strip() == "g"


def test_only_a_named_file_or_the_users_own_is_read(run, model, folder):
    work = folder.parent / "work"
    for name in ("config.yaml", "surefoot.yaml", ".surefoot.yaml", "surefoot/config.yaml", "other.yaml"):
        (work / name).parent.mkdir(exist_ok=True)
        (work / name).write_text("wrong: 1")
    assert run(None, "pull", model)[0] == 0
    assert run(None, "pull", model, XDG_CONFIG_HOME=".", HOME=folder)[0] == 0
    assert "other.yaml, line 1" in run(None, "pull", model, SUREFOOT_CONFIG="other.yaml")[2]
    assert "other.yaml, line 1" in run(None, "--config", "other.yaml", "pull", model)[2]
    assert run("wrong: 1", "pull", model, "--config", os.devnull, SUREFOOT_CONFIG="other.yaml")[0] == 0
    status, _, err = run(None, "pull", model, "--config", "absent.yaml")
    assert status == 2 and "absent.yaml" in err
    assert run("wrong: 1", "pull", "--help")[0] == 0
    (folder / "config.yaml").rename(folder / "config.yml")
    assert "rename it" in run(None, "pull", model)[2]


@pytest.mark.parametrize(
    "text, complaint",
    [
        ("# mine\nctx: 512\nthreds: 2", 'line 3: "threds" is not a key; did you mean "threads"?'),
        ("max_tokens: 5", 'did you mean "max-tokens"?'),
        ("port: 1\r\nserve:\r\n  prot: 1\r\n".encode("utf-16"), 'line 3: "prot" is not a key; did you mean "port"?'),
        ("serve:\n  temperature: 1", 'line 2: "temperature" is not an option of `serve`'),
        ("aliases:\n  a:\n    model: a/b\n    ctxx: 1", 'line 4: "ctxx" is not a key'),
        ("aliases:\n  a: {ctx: 1}", 'line 2: "a" needs the key "model"'),
        ("aliases: {a: b, b: c/d}", '"a" names an alias'),
        ("aliases: {a/b: c/d}", "without a slash"),
        ("model: a/b", 'under "aliases"'),
        ("schema: s.json", '"schema" describes one run'),
        ("new: 1\nversion: 2", 'line 2: "version" is 2, but this release reads only version 1'),
        ("api-key: 0123", "put the value in quotes"),
        ("api-key: #secret", '"api-key" has no value'),
        ("ctx: [1, 2]", "needs a single value"),
        ("serve: 8080", "must hold indented keys"),
        ("serve:\n\tport: 1", "indent with spaces"),
        ("- ctx", "must hold keys and values"),
        ("ctx: 4\nctx: 5", "appears twice"),
        ("\nctx: 1", "line 2: --ctx"),
        ("\nstats: perhaps", "line 2: "),
        ("\ntop-p: high", 'line 2: --top-p needs a number, not "high"'),
    ],
)
def test_a_fault_is_named_with_its_line(run, text, complaint):
    status, out, err = run(text, "run", "absent.gguf", QUESTION)
    assert (status, out) == (2, "")
    assert "config.yaml" in err and complaint in err


def test_a_fault_in_a_variable_names_it(run):
    assert "SUREFOOT_CTX: --ctx" in run(None, "run", "absent.gguf", QUESTION, SUREFOOT_CTX="many")[2]
    assert "absent.gguf" in run(None, "serve", "absent.gguf", SUREFOOT_PORT="tcp://127.0.0.1:8080")[2]
    assert "SUREFOOT_JSON: --json describes one run" in run(None, "run", "absent.gguf", QUESTION, SUREFOOT_JSON=1)[2]


def test_the_server_takes_its_key_from_a_variable(surefoot, model, monkeypatch):
    monkeypatch.setenv("SUREFOOT_API_KEY", "sesame")
    body = {"messages": user("Hi"), "max_tokens": 1}
    with serve(surefoot, model, "--threads", 1) as server:
        assert server.call(CHAT, body)[0] == 401
        assert server.call(CHAT, body, {"Authorization": "Bearer sesame"})[0] == 200


def test_the_servers_of_a_benchmark_are_not_configured(run, model, folder):
    workload = folder / "one.jsonl"
    workload.write_text(json.dumps({"custom_id": "a", "body": {"messages": user("Hi"), "max_tokens": 2}}))
    flags = ["--workload", workload, "--variants", "default"]
    status, _, err = run("api-key: one", "bench", model, *flags, SUREFOOT_API_KEY="two")
    assert status == 0, err


def test_denials_add_up_and_a_file_in_the_working_folder_allows_nothing(run, model, folder):
    def runs(text, *flags, **variables):
        task = ["List the files.", "--require-tool", "--max-steps", 1, "--tool", "list_files", "--max-tokens", 60]
        status, _, err = run("store: runs.db\n" + text, "agent", model, *task, *flags, **variables)
        assert status == 1, err
        record = run(None, "conversations", "--store", folder / "runs.db", "export", "last")[1]
        return '"denied"' not in record

    (folder.parent / "work" / "config.yaml").write_text("allow: ['*']")
    assert not runs("")
    assert runs("agent: {allow: ['*']}")
    assert not runs("agent: {allow: ['*']}", "--allow", "read_file")
    assert not runs("deny: [list_*]\nagent: {deny: []}", "--allow", "*", "--deny", "shell", SUREFOOT_DENY="edit_file")
    # The inner command has the flag too, and must not take the default.
    assert run("store: other.db", "conversations", "--store", folder / "runs.db", "show", "last")[0] == 0


def test_the_sample_in_the_manual_is_read(run, model):
    manual = (Path(__file__).parents[2] / "docs" / "configuration.md").read_text()
    assert run(manual.split("```yaml\n")[1].split("```")[0], "pull", "tiny")[:2] == (0, f"{model}\n")
