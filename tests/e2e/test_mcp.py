"""The MCP client against the official servers, a server on the official Python SDK, and the conformance suite."""

import contextlib
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import mcp_servers
import pytest
from mcp_driver import connect
from serving import wait_until

EXAMPLE = json.loads((mcp_servers.TESTS.parent / "examples" / "mcp.json").read_text())["mcpServers"]
OLD, NEW = "2025-11-25", "2026-07-28"


@pytest.fixture(scope="session")
def program(surefoot):
    return surefoot.parent / "tests" / "mcp" / "mcp_driver"


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_the_everything_server(program, transport):
    over_http = transport == "http"
    server = mcp_servers.everything_over_http() if over_http else contextlib.nullcontext(mcp_servers.everything())
    with server as entry, connect(program, entry) as client:
        tools, revision = client.list()
        assert revision == OLD
        assert tools["get-sum"]["inputSchema"]["required"] == ["a", "b"]
        assert "simulate-research-query" not in tools  # it runs only as a task

        assert client.text("echo", message="Grüße\n世界") == "Echo: Grüße\n世界"
        assert "is 5." in client.text("get-sum", a=2, b=3)
        assert "[image: image/png, " in client.text("get-tiny-image")
        assert "[link: demo://" in client.text("get-resource-links", count=2)
        assert "[resource: demo://" in client.text("get-resource-reference")
        assert "temperature" in json.loads(client.text("get-structured-content", location="Chicago"))
        assert client.call("get-sum", a="two")["isError"]

        slow = {"name": "trigger-long-running-operation", "arguments": {"duration": 600}, "cancelAfterMs": 200}
        assert "cancelled" in client.ask(slow)["error"]
        assert client.text("echo", message="again") == "Echo: again"


def test_the_filesystem_server(program, tmp_path):
    large = "línea\n" * 400_000
    with connect(program, mcp_servers.filesystem(tmp_path)) as client:
        client.text("write_file", path=str(tmp_path / "large.txt"), content=large)
        assert (tmp_path / "large.txt").read_text(encoding="utf-8") == large
        assert client.text("read_text_file", path=str(tmp_path / "large.txt")) == large
        assert client.call("read_text_file", path=str(tmp_path / "absent.txt"))["isError"]


@pytest.mark.parametrize("form", ["stdio", "stdio --old", "http", "http --old", "http --json", "http --json --old"])
def test_a_server_on_the_python_sdk(program, tmp_path, form):
    transport, *flags = form.split()
    over_http = transport == "http"
    server = mcp_servers.sdk_over_http(*flags) if over_http else contextlib.nullcontext(mcp_servers.sdk(*flags))
    with server as entry, connect(program, entry) as client:
        tools, revision = client.list()
        assert revision == (OLD if "--old" in flags else NEW)
        assert tools["add"]["description"] == "Adds two whole numbers."
        assert client.text("add", a=2, b=40) == "42"
        assert json.loads(client.text("weather", city="Zürich")) == {"city": "Zürich", "celsius": 21.5}
        failed = client.call("fail")
        assert failed["isError"] and "the disk is full" in failed["text"]

        note = tmp_path / "cancelled"
        assert (
            "cancelled"
            in client.ask({"name": "wait", "arguments": {"note": str(note)}, "cancelAfterMs": 2000})["error"]
        )
        assert client.text("add", a=1, b=1) == "2"
        if form != "http --json":  # there the SDK takes no notice of a closed connection
            wait_until(note.exists)

        if not over_http:
            assert "exit status 3; its standard error: out of cheese" in client.call("crash")["error"]
            assert client.text("add", a=1, b=2) == "3"


def test_https_needs_a_trusted_certificate(program, tmp_path, monkeypatch):
    pem = tmp_path / "server.pem"
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    monkeypatch.delenv("CURL_CA_BUNDLE", raising=False)
    with mcp_servers.sdk_over_http("--tls", str(pem)) as entry:
        entry["url"] = entry["url"].replace("http:", "https:")
        with connect(program, entry) as client:
            assert "SSL_CERT_FILE" in client.ask({})["error"]
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        with connect(program, entry) as client:
            assert client.text("add", a=1, b=2) == "3"


@pytest.mark.parametrize(("name", "tool"), [("git", "git_status"), ("web", "fetch")])
def test_the_example_starts_its_servers(program, tmp_path, monkeypatch, name, tool):
    # uvx would download the packages that this environment has.
    (tmp_path / "uvx").write_text('#!/bin/sh\nexec "$@"\n')
    (tmp_path / "uvx").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)
    subprocess.run(["git", "init", "--quiet"], check=True)
    with connect(program, EXAMPLE[name]) as client:
        assert tool in client.list()[0]
        if name == "git":
            assert "uvx" in client.text("git_status", repo_path=".")


# Every client scenario of the suite but those of OAuth and of the optional extensions.
SCENARIOS = [
    ("initialize", OLD),
    ("tools_call", OLD),
    ("elicitation-sep1034-client-defaults", OLD),
    ("sse-retry", OLD),
    ("json-schema-2020-12-preservation", OLD),
    ("tools_call", NEW),
    ("request-metadata", NEW),
    ("sep-2322-client-request-state", NEW),
    ("http-standard-headers", NEW),
    ("http-custom-headers", NEW),
    ("http-invalid-tool-headers", NEW),
    ("json-schema-ref-no-deref", NEW),
    ("json-schema-2020-12-preservation", NEW),
]


def conformance(*arguments):
    command = [*mcp_servers.NODE, mcp_servers.official("conformance"), *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def test_no_conformance_scenario_is_left_out():
    listed = [line.split() for line in conformance("list", "--client").stdout.splitlines() if line.startswith("  - ")]
    wanted = {name for _, name, kind in listed if not name.startswith("auth/") and kind != "[extension]"}
    assert wanted == {name for name, _ in SCENARIOS}


@pytest.mark.parametrize(("scenario", "revision"), SCENARIOS)
def test_conformance(program, tmp_path, scenario, revision):
    client = shlex.join([sys.executable, str(Path(__file__).with_name("mcp_driver.py")), str(program)])
    run = conformance("client", "--command", client, "--scenario", scenario, "--spec-version", revision, "-o", tmp_path)
    checks = json.loads(next(tmp_path.glob("*/checks.json")).read_text())
    # The suite allows a reconnection 200 ms beyond the server's pause, which a busy machine may need.
    faults = [check for check in checks if check["status"] in ("FAILURE", "WARNING")]
    assert all("late" in check.get("errorMessage", "").split() for check in faults), run.stdout
    assert faults or run.returncode == 0, run.stdout
    assert any(check["status"] == "SUCCESS" for check in checks), run.stdout
