"""`surefoot mcp`, through the official SDK's client and through bare lines."""

import json
import os
import subprocess

import anyio
import pytest

from mcp import Client, StdioServerParameters

GUEST = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "nights": {"type": "integer"}},
    "required": ["name", "nights"],
}


@pytest.fixture
def command(surefoot, granite, tmp_path):
    (tmp_path / "note.txt").write_text("The door code is 4711.\n")
    (tmp_path / "reader.md").write_text("---\ndescription: Reads files\ntools: [read_file]\nmax_tokens: 60\n---\n")
    flags = [
        "--agent",
        tmp_path / "reader.md",
        "--workspace",
        tmp_path,
        "--store",
        tmp_path / "store.db",
        "--require-tool",
    ]
    return [str(word) for word in (surefoot, "mcp", granite, *flags)]


def with_client(command, use, mode="auto"):
    environment = {name: os.environ[name] for name in ("SUREFOOT_CONFIG", "OMP_THREAD_LIMIT")}

    async def main():
        server = StdioServerParameters(command=command[0], args=command[1:], env=environment)
        async with Client(server, mode=mode) as client:
            return await use(client)

    return anyio.run(main)


@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_official_client_lists_and_calls_the_tools(command, mode, revision):
    async def use(client):
        assert client.protocol_version == revision and "own machine" in client.instructions
        assert [tool.name for tool in (await client.list_tools()).tools] == ["ask", "extract", "agent_reader"]
        reports = []

        async def note(progress, _total, _message):
            reports.append(progress)

        asked = await client.call_tool("ask", {"prompt": "What is the capital of France?"}, progress_callback=note)
        assert "Paris" in asked.content[0].text
        assert reports and reports == sorted(set(reports))
        record = await client.call_tool("extract", {"text": "Maria Santos stays 3 nights.", "schema": GUEST})
        assert record.structured_content == {"record": {"name": "Maria Santos", "nights": 3}}
        assert (
            "4711"
            in (await client.call_tool("agent_reader", {"task": "What is the door code in note.txt?"})).content[0].text
        )
        refused = await client.call_tool("extract", {"text": "a", "schema": {"type": "strnig"}})
        assert refused.is_error and "#/type" in refused.content[0].text

    with_client([*command, "--allow", "read_file"], use, mode)


def test_an_agent_gets_no_tool_that_the_operator_did_not_allow(command, surefoot, tmp_path):
    async def use(client):
        return await client.call_tool("agent_reader", {"task": "What is the door code in note.txt?"})

    assert "4711" not in with_client([*command, "--max-steps", "2"], use).model_dump_json()
    shown = subprocess.check_output(
        [surefoot, "conversations", "show", "last", "--store", tmp_path / "store.db"], text=True
    )
    assert "read_file denied" in shown and "started" not in shown


def test_a_cancelled_call_gets_no_reply_and_frees_the_model_and_bad_lines_harm_nothing(command):
    with subprocess.Popen(
        [*command, "--parallel", "1", "--logit-bias", "100257=-100"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:

        def send(message):
            server.stdin.write(
                (message if isinstance(message, bytes) else json.dumps({"jsonrpc": "2.0"} | message).encode()) + b"\n"
            )
            server.stdin.flush()

        def reply():
            return next(message for line in server.stdout if "method" not in (message := json.loads(line)))

        ask = {"name": "ask", "arguments": {"prompt": "Tell a story."}, "_meta": {"progressToken": "t"}}
        send({"id": 1, "method": "tools/call", "params": ask})
        assert json.loads(server.stdout.readline())["params"]["progressToken"] == "t"
        send({"method": "notifications/cancelled", "params": {"requestId": 1}})
        extract = {"name": "extract", "arguments": {"text": "a", "schema": {"const": 5}}}
        send({"id": 2, "method": "tools/call", "params": extract})
        assert reply()["result"]["structuredContent"] == {"record": 5}

        future = {"_meta": {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}}
        for message, code in [
            (b"\xff{", -32700),
            (b"[]", -32600),
            (b'"' + b"a" * (33 << 20) + b'"', -32600),
            ({"id": 3, "method": "resources/list"}, -32601),
            ({"id": 3, "method": "tools/call", "params": 7}, -32602),
            ({"id": 3, "method": "tools/list", "params": future}, -32022),
        ]:
            send(message)
            assert reply()["error"]["code"] == code
        send({"id": 4, "method": "tools/call", "params": ask})
        server.stdin.close()
        assert server.wait() == 0 and b'"result"' not in server.stdout.read()
