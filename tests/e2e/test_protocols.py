"""What holds whichever protocol a request comes by: the same tokens, the same guards, and signs of life."""

import contextlib
import json
import sys
from pathlib import Path

import ollama
import pytest
from anthropic.types import ErrorResponse
from protocols import TOOL, WEATHER, strictly
from sealed import sealed
from serving import CHAT, serve, user, wait_until

KEY = {"x-api-key": "secret"}
SYSTEM = {"role": "system", "content": "Be brief."}
PARAMETERS = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "unit": {"enum": ["C", "F"]}, "days": {"type": "integer"}},
    "required": ["city"],
}
ARGUMENTS = {"city": "Paris", "unit": "C", "days": 1}
RESULT = "Sunny, 21 °C."
FUNCTION = TOOL | {"parameters": PARAMETERS}
CALL = {"name": "get_weather", "arguments": json.dumps(ARGUMENTS)}
SAMPLING = {"temperature": 0.9, "top_k": 20, "top_p": 0.95, "seed": 7}


@pytest.fixture(scope="module")
def server(surefoot, granite):
    with serve(surefoot, granite, "--ctx", 2048, "--parallel", 1, "--api-key", "secret") as running:
        yield running


@pytest.mark.parametrize("package", ["anthropic", "ollama"])
def test_the_official_client_works_with_only_loopback(surefoot, granite, model, package):
    here = Path(__file__).resolve().parent
    tests = here.parent / "clients" / f"test_{package}.py"
    with sealed(surefoot, granite, "--ctx", 1024) as server:
        files = {"SUREFOOT": surefoot, "GRANITE": granite, "SMALL_MODEL": model, "PYTHONPATH": here}
        command = [sys.executable, "-m", "pytest", "--quiet", "--tb=short", "-p", "no:cacheprovider", tests]
        assert " passed" in server.run(command, PORT=server.url.rpartition(":")[2], **files)


def answer(server, path, body):
    status, reply = server.call(path, body, KEY)
    assert status == 200, reply
    return reply


# Each returns the text, and the tokens in the prompt, in the cache and in the answer.
def by_chat(server):
    call = {"role": "assistant", "tool_calls": [{"id": "a", "type": "function", "function": CALL}]}
    messages = [SYSTEM, *user(WEATHER), call, {"role": "tool", "tool_call_id": "a", "content": RESULT}]
    body = {"messages": messages, "tools": [{"type": "function", "function": FUNCTION}], "max_tokens": 16}
    reply = answer(server, CHAT, body | SAMPLING)
    usage = reply["usage"]
    counts = usage["prompt_tokens"], usage["prompt_tokens_details"]["cached_tokens"], usage["completion_tokens"]
    return reply["choices"][0]["message"]["content"], *counts


def by_responses(server):
    call = {"type": "function_call", "call_id": "a"} | CALL
    items = [*user(WEATHER), call, {"type": "function_call_output", "call_id": "a", "output": RESULT}]
    body = {"instructions": SYSTEM["content"], "input": items, "tools": [{"type": "function"} | FUNCTION]}
    reply = answer(server, "/v1/responses", body | {"max_output_tokens": 16} | SAMPLING)
    usage = reply["usage"]
    counts = usage["input_tokens"], usage["input_tokens_details"]["cached_tokens"], usage["output_tokens"]
    return reply["output"][0]["content"][0]["text"], *counts


def by_anthropic(server):
    call = {"type": "tool_use", "id": "a", "name": "get_weather", "input": ARGUMENTS}
    result = {"type": "tool_result", "tool_use_id": "a", "content": RESULT}
    messages = [*user(WEATHER), {"role": "assistant", "content": [call]}, *user([result])]
    body = {"system": SYSTEM["content"], "messages": messages, "tools": [TOOL | {"input_schema": PARAMETERS}]}
    reply = answer(server, "/v1/messages", body | {"max_tokens": 16} | SAMPLING)
    usage = reply["usage"]
    cached = usage["cache_read_input_tokens"]
    return reply["content"][0]["text"], usage["input_tokens"] + cached, cached, usage["output_tokens"]


def by_ollama(server):
    call = {"role": "assistant", "tool_calls": [{"function": CALL | {"arguments": ARGUMENTS}}]}
    messages = [SYSTEM, *user(WEATHER), call, {"role": "tool", "content": RESULT}]
    body = {"messages": messages, "tools": [{"type": "function", "function": FUNCTION}], "stream": False}
    reply = answer(server, "/api/chat", body | {"options": SAMPLING | {"num_predict": 16}})
    return reply["message"]["content"], *(reply[f"{n}_count"] for n in ("prompt_eval", "prompt_eval_cached", "eval"))


def test_the_same_conversation_gives_the_same_tokens(server):
    text, prompt, _, generated = by_chat(server)
    assert "Paris" in text
    # The last token of a prompt is always computed.
    for by in (by_responses, by_anthropic, by_ollama):
        assert by(server) == (text, prompt, prompt - 1, generated), by.__name__


def error_of(path, reply):
    """The message, from the shape that the protocol's clients read."""
    if path.startswith("/v1/"):
        return strictly(ErrorResponse, reply).error.message
    assert list(reply) == ["error"]
    return strictly(str, reply["error"])


POSTED = ["/v1/messages", "/v1/messages/count_tokens", "/api/chat", "/api/generate", "/api/show", "/api/pull"]
FETCHED = ["/", "/api/version", "/api/tags", "/api/ps"]


@pytest.mark.parametrize("path", [*POSTED, *FETCHED, "/api/nothing", "/v1/messages/nothing"])
def test_the_key_and_the_host_check_cover_every_route(server, path):
    for headers, status, words in [
        ({}, 401, "API key"),
        ({"x-api-key": "wrong"}, 401, "API key"),
        (KEY | {"Host": "example.com"}, 403, "Host"),
        (KEY | {"Origin": "https://example.com"}, 403, "Origin"),
    ]:
        code, reply = server.call(path, None if path in FETCHED else {}, headers)
        assert code == status and words in error_of(path, reply)


@pytest.mark.parametrize("path", POSTED[:5])
def test_the_limits_cover_every_route(server, path):
    cases = [
        (b"", {"Content-Length": str(17 << 20)}, 413, "16 MiB"),
        (b"[" * 1000, {}, 400, "nested"),
        (b"[]", {}, 400, "object"),
        (None, {}, 405, "POST"),
    ]
    if path not in ("/api/generate", "/api/show"):
        cases += [
            ({"messages": user("Hi") * 10_001}, {}, 400, "at most 10000"),
            ({"messages": user("Hi"), "tools": [{}] * 513}, {}, 400, "at most 512"),
        ]
    for body, headers, status, words in cases:
        code, reply = server.call(path, body, KEY | headers)
        assert code == status and words in error_of(path, reply)


def test_a_stream_that_has_to_wait_shows_signs_of_life(server):
    def running():
        return "\nsurefoot_requests_running 1" in server.call("/metrics", headers=KEY)[1]

    body = {"messages": user("Hi"), "stream": True}
    with contextlib.ExitStack() as stack:

        def send(path, fields):
            return stack.enter_context(contextlib.closing(server.send(path, fields, KEY)))

        send(CHAT, {"messages": user("Hi"), "ignore_eos": True, "n": 8})
        wait_until(running)
        events, lines = (sent.getresponse() for sent in [send(path, body) for path in ("/v1/messages", "/api/chat")])
        frames = [events.readline() for _ in range(5)]
        assert frames[0] == b"event: message_start\n"
        assert frames[3:] == [b"event: ping\n", b'data: {"type":"ping"}\n']
        alive = strictly(ollama.ChatResponse, json.loads(lines.readline()))
        assert (alive.message.content, alive.done) == ("", False)
