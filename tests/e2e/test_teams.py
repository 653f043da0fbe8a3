"""The example team, sandboxes and stored permissions, through the program and Python, on a trained model."""

import json
import os
import shutil
import subprocess

import mcp_servers
import pytest
from conftest import ROOT
from python_package import sf
from references import ANSWERS, FOLDER
from serving import wait_until

TASK = "In settings.ini, change the port from 8080 to 9090."
LEAD = ROOT / "examples" / "team" / "lead.md"
TEAM = ["--agent", LEAD, "--allow", "read_file,edit_file"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    folder = shutil.copytree(LEAD.parent / "project", tmp_path / "project")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def run(surefoot, project):
    return lambda *words: subprocess.run([surefoot, *words], input="", capture_output=True, text=True)


def test_the_example_routes_edits_a_copy_is_reviewed_and_shows_its_diff(run, granite, project):
    settings = project / "settings.ini"
    before = settings.read_text()
    ran = run("agent", granite, TASK, *TEAM)
    assert ran.returncode == 0, ran.stderr
    for line in ("routed to editor", "critic: passed", "-port = 8080\n+port = 9090", "surefoot changes accept"):
        assert line in ran.stderr
    assert settings.read_text() == before
    subprocess.run(["git", "apply", "--check"], input=run("changes", "show", "last").stdout, text=True, check=True)

    settings.write_text("mine")
    refused = run("changes", "accept", "last")
    assert (refused.returncode, settings.read_text()) == (1, "mine") and "conflict: settings.ini" in refused.stderr
    settings.write_text(before)
    assert run("changes", "accept", "last").returncode == 0
    assert settings.read_text() == before.replace("8080", "9090")
    assert run("changes", "--json").stdout == "[]\n"


def test_a_team_that_is_killed_after_each_stage_resumes_to_the_same_change(surefoot, run, granite):
    start = [TASK]
    for sign in ("route: editor", "result: Edited", "review: passed"):
        process = subprocess.Popen([surefoot, "agent", granite, *start, *TEAM], stdin=subprocess.DEVNULL)
        wait_until(lambda sign=sign: sign in run("conversations", "show", "last").stdout)
        process.kill()
        process.wait()
        start = ["--resume", "last"]
    resumed = run("agent", granite, *start, *TEAM)
    assert resumed.returncode == 0 and "+port = 9090" in resumed.stderr, resumed.stderr
    assert run("conversations", "show", "last").stdout.count("started: edit_file") == 1
    run("conversations", "delete", "last")
    assert run("changes", "--json").stdout == "[]\n"


def test_a_shell_that_cannot_be_confined_is_refused(surefoot, model, project):
    command = [surefoot, "agent", model, "Go.", "--sandbox", "--tool", "shell"]
    spoiled = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns"]
    can_spoil = shutil.which("bwrap") and subprocess.run([*spoiled, "true"]).returncode == 0
    ran = subprocess.run([*spoiled, *command] if can_spoil else command, input="", capture_output=True, text=True)
    assert ran.returncode == 2 and "the shell is refused" in ran.stderr


def test_a_stored_permission_holds_until_it_is_revoked(run, model, project):
    def decision():
        run(
            "agent",
            model,
            "List the files.",
            "--tool",
            "list_files",
            "--require-tool",
            "--max-steps",
            "1",
            "--max-tokens",
            "60",
        )
        entries = json.loads(run("conversations", "export", "last").stdout)["entries"]
        return next(entry["by"] for entry in entries if entry["kind"] == "permission")

    assert run("permissions", "allow", "list_files", "shell(ls a,b)", "--workspace", f"{project}/").returncode == 0
    listed = json.loads(run("permissions", "--json").stdout)
    assert [(each["workspace"], each["pattern"]) for each in listed] == [
        (os.path.realpath(project), "list_files"),
        (os.path.realpath(project), "shell(ls a,b)"),
    ]
    assert decision() == "stored"
    assert run("permissions", "revoke", "list_files").returncode == 0
    assert decision() == "nobody"
    assert "is not stored" in run("permissions", "revoke", "list_files").stderr


def test_a_servers_instructions_reach_the_model(model, project):
    seen = []
    with sf.Model(model) as loaded:
        for flags in (["--picture"], ["--picture", "--old"]):
            servers = {"sdk": mcp_servers.sdk(*flags)}
            agent = sf.Agent(loaded, mcp_servers=servers, allow=["add"], sampling={"max_tokens": 1}, hook=seen.append)
            agent.run("Add.")
    systems = [event["messages"][0]["content"] for event in seen if event["event"] == "before_generation"]
    assert len(systems) == 2 and all("Sums are in doubloons." in system for system in systems)


def test_python_runs_the_team_and_accepts_or_discards_its_changes(granite, project):
    with sf.Agent(sf.Model(granite), agent=LEAD, allow=["read_file", "edit_file"]) as agent:
        for finish, port in [(agent.discard_changes, "8080"), (agent.accept_changes, "9090")]:
            outcome = agent.run(TASK)
            assert outcome.review["passed"] and [change["path"] for change in outcome.changes] == ["settings.ini"]
            assert not finish()
            assert port in (project / "settings.ini").read_text()


def test_python_has_adapters_scores_and_images(model):
    with sf.Model(model, adapters={"sea": FOLDER / "pirate"}) as loaded:
        question, choices = "What is the capital of Spain?", ["Arr", "The"]
        assert loaded.probabilities(question, choices)["The"] > 0.9
        assert loaded.probabilities(question, choices, adapter="sea")["Arr"] > 0.9
        assert loaded.score(ANSWERS["text"]).perplexity == pytest.approx(ANSWERS["perplexity"], rel=0.05)
        with pytest.raises(sf.Error, match="reads only text"):
            loaded.chat([{"role": "user", "content": [sf.image(FOLDER / "circle.png")]}])
    with pytest.raises(sf.Error, match="no image encoder"):
        sf.Model(model, mmproj=model)


def test_a_rule_is_judged_and_a_broken_one_is_revised_a_bounded_number_of_times(run, granite, project):
    (project / "rude.json").write_text(json.dumps({"const": "Nine, you idiot. Read the sign."}))
    flags = ["--schema", "rude.json", "--rule", "Never call anybody an idiot.", "--max-revisions", "1"]
    ran = run("agent", granite, "When does the office open?", *flags)
    reviews = [
        entry
        for entry in json.loads(run("conversations", "export", "last").stdout)["entries"]
        if entry["kind"] == "review"
    ]
    assert [(review["passed"], review["revisions"]) for review in reviews] == [(False, 0), (False, 1)]
    assert ran.returncode == 1 and "did not pass the critic" in ran.stderr


def test_an_agent_keeps_to_its_memory_budget(run, model):
    assert "raise --memory" in run("agent", model, "Hi", "--memory", "1MB").stderr


def test_changes_can_be_discarded(run, granite, project):
    before = (project / "settings.ini").read_text()
    run("agent", granite, TASK, *TEAM)
    [waiting] = json.loads(run("changes", "--json").stdout)
    assert run("changes", "discard", waiting["id"][:6]).returncode == 0
    assert (run("changes", "--json").stdout, (project / "settings.ini").read_text()) == ("[]\n", before)


def test_revoking_all_leaves_other_workspaces_and_their_limits_alone(run, tmp_path):
    run("permissions", "allow", "read_file", "shell")
    run("permissions", "allow", "shell", "--only-in-sandbox", "--workspace", tmp_path)
    assert run("permissions", "revoke", "--all").returncode == 0
    left = {"workspace": os.path.realpath(tmp_path), "pattern": "shell", "only_in_sandbox": True}
    assert json.loads(run("permissions", "--json").stdout) == [left]
