"""Drives surefoot's MCP client through tests/mcp/driver.cpp.

Run as a program, `mcp_driver.py DRIVER URL` is the client that the conformance suite starts for a scenario.
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from mcp_servers import write_config


class Driver:
    def __init__(self, process):
        self.process = process

    def ask(self, request):
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def list(self):
        """The tools by name, and the revision."""
        answer = self.ask({})
        assert "error" not in answer, answer
        return {tool["name"]: tool for tool in answer["tools"]}, answer["revision"]

    def call(self, name, **arguments):
        return self.ask({"name": name, "arguments": arguments})

    def text(self, name, **arguments):
        """The text of a call that must succeed."""
        answer = self.call(name, **arguments)
        assert answer.get("isError") is False, answer
        return answer["text"]


@contextlib.contextmanager
def connect(program, entry):
    with tempfile.TemporaryDirectory() as folder:
        command = [program, write_config(Path(folder) / "mcp.json", server=entry)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:
            yield Driver(process)


def play_scenario(program, url):
    """Makes the calls that the scenario dictates, or else calls every tool."""
    with connect(program, {"url": url, "elicitation": "defaults"}) as driver:
        tools, _ = driver.list()
        known = {"add_numbers": {"a": 2, "b": 3}}
        if "json_schema_echo" in tools:
            known["json_schema_echo"] = {"schema": tools.pop("json_schema_2020_12_tool")["inputSchema"]}
        context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
        for call in context.get("toolCalls", [{"name": name, "arguments": known.get(name, {})} for name in tools]):
            print(call["name"], driver.ask(call))


if __name__ == "__main__":
    play_scenario(*sys.argv[1:])
