"""The official openai package on granite, over Chat Completions and Responses, held strictly to its own types."""

import contextlib
import json
import re

import openai
import pytest
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import BaseModel, TypeAdapter
from serving import CHAT, serve, user, wait_until

RESPONSES = "/v1/responses"
KEY = {"Authorization": "Bearer secret"}
# The API has the last two as well, in a response and in a custom tool's call, but the types do not.
OWN_FIELDS = {"timings", "cut_reason", "store", "status"}
CAPITAL = "What is the capital of France?"
ADA = "Extract the person: Ada is 36 years old."
LISBON = "What is the weather in Lisbon?"
WEATHER = {
    "name": "get_weather",
    "description": "Gives the current weather in a city.",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
}
EVENT = TypeAdapter(ResponseStreamEvent)


class Person(BaseModel):
    name: str
    age: int


def extras_in(value):
    if isinstance(value, list):
        return set().union(*map(extras_in, value))
    if isinstance(value, BaseModel):
        return set(value.model_extra or ()) | extras_in([field for _, field in value])
    return set()


def valid(kind, text):
    """The package itself builds its objects without looking at them."""
    value = (kind.validate_json if kind is EVENT else kind.model_validate_json)(text, strict=True)
    assert extras_in(value) <= OWN_FIELDS
    return value


def data_in(raw):
    lines = raw.http_response.read().decode().split("\n")
    return [line.removeprefix("data: ") for line in lines if line.startswith("data: {")]


@pytest.fixture(scope="module")
def server(surefoot, granite):
    with serve(surefoot, granite, "--api-key", "secret", "--ctx", 2048, "--parallel", 1) as running:
        yield running


@pytest.fixture(scope="module")
def client(server):
    return openai.OpenAI(base_url=server.url + "/v1", api_key="secret", max_retries=0)


@pytest.fixture
def chat(client):
    def create(**fields):
        raw = client.chat.completions.with_raw_response.create(model="any", temperature=0, **fields)
        if fields.get("stream"):
            return [valid(ChatCompletionChunk, data) for data in data_in(raw)]
        return valid(ChatCompletion, raw.text)

    return create


@pytest.fixture
def respond(client):
    def create(**fields):
        raw = client.responses.with_raw_response.create(model="any", temperature=0, **fields)
        if not fields.get("stream"):
            return valid(Response, raw.text)
        events = [valid(EVENT, data) for data in data_in(raw)]
        assert [event.sequence_number for event in events] == list(range(len(events)))
        return events

    return create


def test_plain_and_streamed_replies_agree_over_both_protocols(client, chat, respond):
    completion = chat(messages=user(CAPITAL))
    text = completion.choices[0].message.content
    assert "Paris" in text
    chunks = chat(messages=user(CAPITAL), stream=True, stream_options={"include_usage": True})
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks[:-1]) == text

    response = respond(input=CAPITAL)
    assert (response.status, response.output_text) == ("completed", text)
    assert response.usage.total_tokens == completion.usage.total_tokens
    assert response.usage.input_tokens_details.cached_tokens == completion.usage.prompt_tokens - 1
    events = respond(input=CAPITAL, stream=True, top_logprobs=2)
    deltas = [event for event in events if event.type == "response.output_text.delta"]
    assert "".join(event.delta for event in deltas) == events[-1].response.output_text == text
    assert "".join(entry.token for event in deltas for entry in event.logprobs) == text
    with client.responses.stream(model="any", input=CAPITAL, temperature=0) as stream:
        assert stream.get_final_response().output_text == text


def test_structured_replies_parse(client):
    raw = client.chat.completions.with_raw_response.parse(
        model="any", messages=user(ADA), response_format=Person, temperature=0
    )
    valid(ChatCompletion, raw.text)
    assert raw.parse().choices[0].message.parsed == Person(name="Ada", age=36)
    raw = client.responses.with_raw_response.parse(model="any", input=ADA, text_format=Person, temperature=0)
    valid(Response, raw.text)
    assert raw.parse().output_parsed == Person(name="Ada", age=36)


def test_a_tool_round_trip_over_chat_completions(chat):
    tools = [{"type": "function", "function": WEATHER}]
    first = chat(messages=user(LISBON), tools=tools)
    (call,) = first.choices[0].message.tool_calls
    assert json.loads(call.function.arguments) == {"city": "Lisbon"}
    deltas = [chunk.choices[0].delta for chunk in chat(messages=user(LISBON), tools=tools, stream=True)]
    assert "".join(part.function.arguments for d in deltas for part in d.tool_calls or []) == call.function.arguments

    result = {"role": "tool", "tool_call_id": call.id, "content": "23 degrees"}
    second = chat(messages=[*user(LISBON), first.choices[0].message, result], tools=tools)
    assert "23" in second.choices[0].message.content
    assert second.usage.prompt_tokens_details.cached_tokens >= 0.9 * first.usage.total_tokens


def test_a_tool_round_trip_over_responses(respond):
    tools = [{"type": "function", **WEATHER}]
    first = respond(input=LISBON, tools=tools, stream=True)[-1].response
    (call,) = first.output
    assert (call.name, json.loads(call.arguments)) == ("get_weather", {"city": "Lisbon"})

    result = {"type": "function_call_output", "call_id": call.call_id, "output": "23 degrees"}
    second = respond(previous_response_id=first.id, input=[result], tools=tools)
    assert "23" in second.output_text
    assert second.usage.input_tokens_details.cached_tokens >= 0.9 * first.usage.total_tokens
    again = respond(input=[*user(LISBON), call, result], tools=tools, store=False)
    assert (again.output_text, again.usage.input_tokens) == (second.output_text, second.usage.input_tokens)


def test_a_custom_tool_in_a_namespace_follows_its_grammar(respond):
    grammar = {"type": "grammar", "syntax": "lark", "definition": 'start: "GO \\"" /[A-Z]{3}/ "\\"\\n"'}
    tool = {"type": "custom", "name": "fly", "description": "Flies to an airport.", "format": grammar}
    tools = [{"type": "namespace", "name": "travel", "description": "Journeys.", "tools": [tool]}]
    events = respond(input="Fly to JFK.", tools=tools, tool_choice={"type": "custom", "name": "fly"}, stream=True)
    (call,) = events[-1].response.output
    assert (call.type, call.namespace, call.name) == ("custom_tool_call", "travel", "fly")
    assert re.fullmatch('GO "[A-Z]{3}"\n', call.input)


def test_a_response_is_kept_until_it_is_deleted_unless_store_is_false(client, respond):
    kept = respond(input=CAPITAL, max_output_tokens=2, metadata={"a": "b"})
    assert (kept.status, kept.incomplete_details.reason) == ("incomplete", "max_output_tokens")
    assert valid(Response, client.responses.with_raw_response.retrieve(kept.id).text) == kept
    client.responses.delete(kept.id)
    for gone in (kept, respond(input=CAPITAL, max_output_tokens=1, store=False)):
        for action in (client.responses.retrieve, client.responses.delete):
            with pytest.raises(openai.NotFoundError):
                action(gone.id)
        with pytest.raises(openai.BadRequestError) as refused:
            respond(input="More.", previous_response_id=gone.id)
        assert refused.value.code == "previous_response_not_found"


BODIES = {
    CHAT: {"messages": user(CAPITAL)},
    "/v1/completions": {"prompt": "1, 2, 3,"},
    RESPONSES: {"input": CAPITAL},
}


@pytest.mark.parametrize("path", BODIES)
def test_what_clients_add_is_served_and_named(server, path):
    added = {"verbosity": "low", "prompt_cache_options": {"ttl": "30m"}, "keep_alive": "5m", "a\r\nb": 1}
    ending = {"structured_outputs": {"choice": ["yes", "no"]}, "max_tokens": -1, "stop": ""}
    for stream in (False, True):
        with contextlib.closing(server.send(path, BODIES[path] | added | ending | {"stream": stream}, KEY)) as sent:
            response = sent.getresponse()
            assert response.status == 200
            assert response.headers["X-Surefoot-Ignored"] == "verbosity, prompt_cache_options, keep_alive, a%0D%0Ab"
            assert re.search('"(stop|completed)"', response.read().decode())
    assert server.log.read_text().count("ignoring verbosity") == 1
    status, reply = server.call(path, BODIES[path] | {"response_fromat": {"type": "json_object"}}, KEY)
    assert (status, reply["error"]["param"]) == (400, "response_fromat")


def test_strict_fields_refuses_what_is_otherwise_ignored(surefoot, model):
    with serve(surefoot, model, "--strict-fields", "--ctx", 256) as strict:
        for path, body in BODIES.items():
            assert strict.call(path, body | {"verbosity": "low"})[1]["error"]["param"] == "verbosity"
        hosted = BODIES[RESPONSES] | {"tools": [{"type": "web_search"}]}
        assert strict.call(RESPONSES, hosted)[1]["error"]["param"] == "tools[0].type"


@pytest.mark.parametrize("words", [3000, 500_000])
def test_an_overflow_has_the_usual_code_and_wording(server, words):
    text = "word " * words
    for path, body in [
        (CHAT, {"messages": user(text)}),
        ("/v1/completions", {"prompt": text}),
        (RESPONSES, {"input": text}),
    ]:
        status, reply = server.call(path, body | {"stream": True}, KEY)
        assert (status, reply["error"]["code"], reply["error"]["param"]) == (400, "context_length_exceeded", *body)
        assert reply["error"]["message"].startswith("This model's maximum context length is 2048 tokens. However, ")
    status, events = server.call(RESPONSES, {"input": text, "stream": True}, KEY | {"originator": "codex_exec"})
    last = json.loads(events.split("data: ")[-1])
    assert (status, last["type"], last["response"]["error"]["code"]) == (
        200,
        "response.failed",
        "context_length_exceeded",
    )


def test_a_stream_that_has_to_wait_shows_signs_of_life(server):
    endless = {"prompt": "1,", "max_tokens": -1, "ignore_eos": True, "n": 8, "stream": True}
    with contextlib.ExitStack() as stack:

        def stream(path, body):
            return stack.enter_context(
                contextlib.closing(server.send(path, body | {"stream": True}, KEY))
            ).getresponse()

        stream("/v1/completions", endless).readline()
        chunks, events = stream(CHAT, BODIES[CHAT]), stream(RESPONSES, BODIES[RESPONSES])
        assert chunks.readline() == b": keep-alive\n"
        # Codex does not count comments.
        data = (valid(EVENT, line[6:]).type for line in events if line.startswith(b"data: "))
        assert [next(data) for _ in range(3)] == ["response.created", "response.in_progress", "response.in_progress"]
    wait_until(lambda: re.search(r"^surefoot_requests_running 0$", server.call("/metrics", None, KEY)[1], re.MULTILINE))


def test_the_key_the_host_check_and_the_limits_cover_responses(server, client, respond):
    kept = respond(input=CAPITAL, max_output_tokens=1)
    for headers, error in [
        ({"Authorization": "Bearer wrong"}, openai.AuthenticationError),
        ({"Host": "example.com"}, openai.PermissionDeniedError),
    ]:
        with pytest.raises(error):
            client.responses.create(model="any", input=CAPITAL, extra_headers=headers)
        for action in (client.responses.retrieve, client.responses.delete):
            with pytest.raises(error):
                action(kept.id, extra_headers=headers)
    assert client.responses.retrieve(kept.id).id == kept.id

    tools = [{"type": "function", "name": f"f{number}"} for number in range(300)]
    for body, status, words in [
        (b" " * (17 << 20), 413, "16 MiB"),
        (b"[" * 100_000, 400, "nested"),
        ({"input": user("a") * 10_001}, 400, "10000"),
        ({"input": "a", "tools": [{"type": "namespace", "name": name, "tools": tools} for name in "ab"]}, 400, "512"),
        ({"input": "a", **{f"x{number}": 1 for number in range(20_001)}}, 400, "20000"),
    ]:
        code, reply = server.call(RESPONSES, body, KEY)
        assert (code, words in reply["error"]["message"]) == (status, True), reply
