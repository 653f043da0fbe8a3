"""Ollama's API, through the official client. Every response and line is checked against its types."""

import datetime
import json
import re

import ollama
import pytest
from protocols import ADA, CAPITAL, CITY, IMPOSSIBLE, TOOL, WEATHER, Person, exchange, ignored, strictly
from serving import user

CHAT, GENERATE = "/api/chat", "/api/generate"
GREEDY = {"model": "any:latest", "options": {"temperature": 0, "num_predict": 60}}
ONE = {"model": "any", "options": {"num_predict": 1}}
HI = ONE | {"messages": user("Hi")}
TOOLS = [{"type": "function", "function": TOOL | {"parameters": CITY}}]
TYPES = {
    CHAT: ollama.ChatResponse,
    GENERATE: ollama.GenerateResponse,
    "/api/tags": ollama.ListResponse,
    "/api/ps": ollama.ProcessResponse,
    "/api/show": ollama.ShowResponse,
}


def client_of(server):
    def validate(response):
        response.read()
        for line in map(json.loads, response.text.splitlines()):
            if "error" not in line:
                strictly(TYPES[response.url.path], line)

    return ollama.Client(server.url, event_hooks={"response": [validate]})


@pytest.fixture
def client(server):
    return client_of(server)


def test_a_plain_and_a_streamed_reply_agree(client):
    messages = [{"role": "system", "content": "Be brief."}, *user(CAPITAL)]
    whole = client.chat(messages=messages, **GREEDY)
    assert "Paris" in whole.message.content and (whole.done, whole.done_reason) == (True, "stop")
    assert whole.model == "any:latest" and datetime.datetime.fromisoformat(whole.created_at).tzinfo
    assert whole.total_duration > whole.eval_duration > 0 and whole.prompt_eval_duration > 0
    *parts, last = client.chat(messages=messages, stream=True, **GREEDY)
    assert "".join(part.message.content for part in parts) == whole.message.content
    assert last.done and not any(part.done for part in parts)
    assert (last.prompt_eval_count, last.eval_count) == (whole.prompt_eval_count, whole.eval_count)
    generated = list(client.generate(prompt=CAPITAL, system="Be brief.", stream=True, **GREEDY))
    assert "".join(part.response for part in generated) == whole.message.content
    assert generated[-1].prompt_eval_count == whole.prompt_eval_count


def test_a_request_streams_unless_it_says_otherwise(server):
    _, headers, text = exchange(server, CHAT, HI)
    assert headers["Content-Type"] == "application/x-ndjson"
    assert [json.loads(line).get("done_reason") for line in text.splitlines()][-2:] == [None, "length"]


def test_format_is_a_schema_or_any_object(client):
    reply = client.chat(messages=user(ADA), format=Person.model_json_schema(), **GREEDY)
    assert Person.model_validate_json(reply.message.content) == Person(name="Ada", age=36)
    assert "Ada" in str(json.loads(client.generate(prompt=ADA, format="json", **GREEDY).response).values())


def test_a_tool_round_trip_reuses_the_first_turn(client, server):
    messages = user(WEATHER)
    parts = list(client.chat(messages=messages, tools=TOOLS, stream=True, **GREEDY))
    (call,) = [call for part in parts for call in part.message.tool_calls or []]
    assert (call.function.name, call.function.arguments) == ("get_weather", {"city": "Paris"})
    first = client.chat(messages=messages, tools=TOOLS, **GREEDY)
    assert (first.message.tool_calls, first.done_reason) == ([call], "stop")

    before = server.metric("cached_tokens_total")
    messages += [first.message, {"role": "tool", "tool_name": "get_weather", "content": "Sunny, 21 degrees."}]
    assert "21" in client.chat(messages=messages, tools=TOOLS, **GREEDY).message.content
    assert server.metric("cached_tokens_total") - before >= 0.9 * (first.prompt_eval_count + first.eval_count)


def test_results_without_ids_find_their_calls_by_name(server):
    calls = [{"function": {"name": name, "arguments": {}}} for name in ("sun", "rain")]
    results = [{"role": "tool", "tool_name": name, "content": f"No {name}."} for name in ("sun", "rain")]
    for order in (results, results[::-1]):
        messages = [*user("Hi"), {"role": "assistant", "tool_calls": calls}, *order]
        reply = server.call(CHAT, ONE | {"messages": messages, "stream": False})[1]
    assert reply["prompt_eval_cached_count"] == reply["prompt_eval_count"] - 1


def test_a_raw_prompt_and_a_last_answer_are_continued(client):
    options = {"model": "any", "options": {"temperature": 0, "num_predict": -1, "stop": ["6"]}}
    raw = client.generate(prompt="1, 2, 3,", raw=True, logprobs=True, top_logprobs=2, **options)
    assert (raw.response, raw.prompt_eval_count, raw.done_reason) == (" 4, 5, ", 8, "stop")
    assert "".join(entry.token for entry in raw.logprobs).startswith(raw.response)
    assert all(len(entry.top_logprobs) == 2 and entry.logprob <= 0 for entry in raw.logprobs)
    messages = [*user("Count to ten."), {"role": "assistant", "content": "1, 2, 3,"}]
    assert client.chat(messages=messages, **options).message.content == " 4, 5, "


def test_options_decide_the_sampling(client):
    def story(**options):
        return client.generate("any", "Once upon a", raw=True, options={"num_predict": 8} | options).response

    assert story(seed=1, temperature=2) == story(seed=1, temperature=2) != story(seed=2, temperature=2)
    assert story(top_k=1, temperature=2) == story(temperature=0)


def test_think_switches_thoughts_on_and_off(thinker):
    client = client_of(thinker)
    short = {"model": "any", "options": {"temperature": 0, "num_predict": 4, "ignore_eos": True}}
    thought = client.chat(messages=user(CAPITAL), think=True, **short).message
    assert thought.thinking and not thought.content
    parts = client.generate(prompt=CAPITAL, think="high", stream=True, **short)
    assert "".join(part.thinking or "" for part in parts) == thought.thinking
    plain = client.chat(messages=user(CAPITAL), think=False, **short).message
    assert plain.content and not plain.thinking

    def length(**earlier):
        messages = [*user("Hi"), {"role": "assistant", "content": "Hello"} | earlier, *user("Why?")]
        return client.chat(messages=messages, **ONE).prompt_eval_count

    assert length(thinking="A greeting.") > length()
    assert "thinking" in client.show("any").capabilities


def test_front_ends_find_the_server_and_its_models(client, server, granite):
    assert server.call("/") == (200, "Ollama is running")
    assert re.fullmatch(r"\d+\.\d+\.\d+", server.call("/api/version")[1]["version"])
    assert client.generate("any").done_reason == client.chat("any").done_reason == "load"
    assert client.generate("any", keep_alive=0).done_reason == "unload"
    (listed,) = client.list().models
    assert listed.model.endswith(":latest") and listed.size == granite.stat().st_size
    assert re.fullmatch("[0-9a-f]{64}", listed.digest)
    details = listed.details
    assert (details.family, details.quantization_level, details.parameter_size[:3]) == ("granite", "Q8_0", "352")
    (running,) = client.ps().models
    assert (running.model, running.context_length) == (listed.model, 1024)
    shown = client.show(listed.model)
    assert (shown.details, shown.capabilities) == (details, ["completion", "tools"])
    assert shown.modelinfo[shown.modelinfo["general.architecture"] + ".context_length"] == 1024


def test_the_store_cannot_be_changed(client):
    for name, change in {
        "pull": lambda: client.pull("llama3"),
        "push": lambda: client.push("llama3"),
        "create": lambda: client.create("mine", from_="llama3"),
        "copy": lambda: client.copy("llama3", "mine"),
        "delete": lambda: client.delete("llama3"),
        "blobs": lambda: client.create_blob(__file__),
    }.items():
        with pytest.raises(ollama.ResponseError, match=f"/api/{name}.* not supported") as refused:
            change()
        assert refused.value.status_code == 403


def test_settings_of_the_server_are_ignored_and_named(server):
    unset = {"suffix": "", "template": "", "context": [], "images": [], "format": "", "truncate": False, "stop": ""}
    assert ignored(server, GENERATE, ONE | {"prompt": "Hi"} | unset) == set()
    # All the options that the client knows and surefoot does not.
    honoured = {"seed", "num_predict", "top_k", "top_p", "temperature", "stop", "repeat_last_n"}
    others = {name: 1 for name in ollama.Options.model_fields if name not in honoured and "_penalty" not in name}
    body = HI | {"options": others | ONE["options"], "keep_alive": "5m", "truncate": True, "verbosity": "low"}
    assert ignored(server, CHAT, body) == {"keep_alive", "truncate", "verbosity", *(f"options.{n}" for n in others)}


@pytest.mark.parametrize(
    ("path", "fields", "words"),
    [
        (CHAT, {"messages": [{"role": "user", "content": "Hi", "images": ["AA=="]}]}, "messages[0].images"),
        (CHAT, {"messages": [{"role": "robot"}]}, "messages[0].role"),
        (CHAT, {"messages": "Hi"}, "messages must be"),
        (CHAT, {"format": "yaml"}, "format must be"),
        (CHAT, {"format": {"type": "strnig"}}, "format: "),
        (CHAT, {"fromat": "json"}, "fromat"),
        (CHAT, {"format": "json", "options": {"json_schema": {}}}, "two constraints"),
        (CHAT, {"json_schema": {}, "options": {"json_schema": {}}}, "two constraints"),
        (CHAT, {"options": {"temperature": 9}}, "options.temperature"),
        (CHAT, {"think": 3}, "think must be"),
        (CHAT, {"messages": user("word " * 2000)}, "the input length exceeds the context length"),
        (GENERATE, {"images": ["AA=="]}, "reads only text"),
        (GENERATE, {"suffix": "}"}, "suffix is not"),
        (GENERATE, {"template": "{{ .Prompt }}"}, "template is not"),
        (GENERATE, {"context": [1, 2]}, "context is not"),
        (GENERATE, {"raw": True, "system": "Be brief."}, "system cannot"),
    ],
)
def test_bad_requests_are_refused_by_name(server, path, fields, words):
    status, reply = server.call(path, (HI if path == CHAT else ONE | {"prompt": "Hi"}) | fields)
    assert status == 400 and list(reply) == ["error"] and words in reply["error"]


def test_an_error_in_a_stream_is_its_last_line(client):
    with pytest.raises(ollama.ResponseError, match="uniqueItems"):
        list(client.chat(messages=user("List codes."), format=IMPOSSIBLE, stream=True, **GREEDY))
