"""Anthropic's Messages API, through the official client. Every response and event is checked against its types."""

import itertools
import json
import re

import anthropic
import pytest
from anthropic.types import ErrorResponse, Message, MessageTokensCount, ModelInfo, RawMessageStreamEvent
from protocols import ADA, CAPITAL, CITY, IMPOSSIBLE, TOOL, WEATHER, Person, exchange, ignored, strictly
from serving import user

MESSAGES = "/v1/messages"
GREEDY = {"model": "claude-any", "max_tokens": 60, "extra_body": {"temperature": 0}}
HI = {"messages": user("Hi"), "max_tokens": 1}
TOOLS = [TOOL | {"input_schema": CITY}]
SEARCH = {"type": "web_search_20250305", "name": "web_search"}
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA=="}}


def client_of(server):
    return anthropic.Anthropic(base_url=server.url, api_key="unused", max_retries=0)


@pytest.fixture
def client(server):
    return client_of(server)


def create(client, **request):
    response = client.messages.with_raw_response.create(**GREEDY | request)
    return strictly(Message, response.http_response.json())


def events_of(client, **request):
    """The events of a stream but for pings, after a check of their types and their order."""
    with client.messages.with_streaming_response.create(stream=True, **GREEDY | request) as response:
        frames = re.findall(r"event: (\w+)\ndata: (.*)\n\n", response.read().decode())
    assert all(json.loads(data)["type"] == name for name, data in frames)
    events = [strictly(RawMessageStreamEvent, json.loads(data)) for name, data in frames if name != "ping"]
    assert [e.type for e in (events[0], *events[-2:])] == ["message_start", "message_delta", "message_stop"]
    for index, (given, block) in enumerate(itertools.groupby(events[1:-2], lambda event: event.index)):
        steps = " ".join(event.type.removeprefix("content_block_") for event in block)
        assert given == index and re.fullmatch("start( delta)* stop", steps)
    return events


def streamed(client, **request):
    with client.messages.stream(**GREEDY | request) as stream:
        return stream.get_final_message()


def prompt_tokens(message):
    return message.usage.input_tokens + message.usage.cache_read_input_tokens


def count(client, **request):
    response = client.messages.with_raw_response.count_tokens(model="any", **request)
    return strictly(MessageTokensCount, response.http_response.json()).input_tokens


def test_a_plain_and_a_streamed_reply_agree(client):
    request = {"system": "Be brief.", "messages": user(CAPITAL)}
    whole = create(client, **request)
    (block,) = whole.content
    assert "Paris" in block.text and (whole.stop_reason, whole.stop_sequence) == ("end_turn", None)
    events = events_of(client, **request)
    assert "".join(e.delta.text for e in events if e.type == "content_block_delta") == block.text
    usage = events[-2].usage
    assert (usage.input_tokens, usage.output_tokens) == (1, whole.usage.output_tokens)
    assert usage.cache_read_input_tokens + 1 == prompt_tokens(whole) == count(client, **request)


def test_parse_gives_a_pydantic_object(client, server):
    reply = client.messages.parse(messages=user(ADA), output_format=Person, **GREEDY)
    assert reply.parsed_output == Person(name="Ada", age=36)
    assert streamed(client, messages=user(ADA), output_format=Person).parsed_output == reply.parsed_output
    older = {"type": "json_schema", "schema": Person.model_json_schema()}
    body = {"messages": user(ADA), "output_format": older, "temperature": 0}
    text = strictly(Message, server.call(MESSAGES + "?beta=true", body)[1]).content[0].text
    assert Person.model_validate_json(text) == reply.parsed_output


def test_a_tool_round_trip_reuses_the_first_turn(client):
    messages = user(WEATHER)
    first = streamed(client, messages=messages, tools=TOOLS)
    (call,) = first.content
    assert (first.stop_reason, call.name, call.input) == ("tool_use", "get_weather", {"city": "Paris"})
    result = {"type": "tool_result", "tool_use_id": call.id, "content": "Sunny, 21 degrees."}
    messages += [{"role": "assistant", "content": first.content}, {"role": "user", "content": [result]}]
    second = create(client, messages=messages, tools=TOOLS)
    assert second.stop_reason == "end_turn" and "21" in second.content[0].text
    assert second.usage.cache_read_input_tokens >= 0.9 * (prompt_tokens(first) + first.usage.output_tokens)


def test_tool_choice_decides_whether_there_are_calls(client):
    def kinds(text, **choice):
        return [b.type for b in create(client, messages=user(text), tools=TOOLS, tool_choice=choice).content]

    both = "What is the weather in Paris and in Oslo?"
    assert kinds(both, type="any") == ["tool_use", "tool_use"]
    assert kinds(both, type="any", disable_parallel_tool_use=True) == ["tool_use"]
    assert kinds("Hi", type="tool", name="get_weather") == ["tool_use"]
    silent = create(client, messages=user(WEATHER), tools=TOOLS, tool_choice={"type": "none"}, max_tokens=4)
    assert [block.type for block in silent.content] == ["text"]


def test_a_call_that_is_cut_short_is_streamed_only_on_request(client):
    def blocks(tool, most):
        events = events_of(client, messages=user(WEATHER), tools=[tool], max_tokens=most)
        pieces = [e.delta.partial_json for e in events if e.type == "content_block_delta"]
        kinds = [e.content_block.type for e in events if e.type == "content_block_start"]
        return kinds, "".join(pieces), events[-2].delta.stop_reason

    eager = TOOLS[0] | {"eager_input_streaming": True}
    assert blocks(TOOLS[0], 60) == blocks(eager, 60) == (["tool_use"], '{"city": "Paris"}', "tool_use")
    assert blocks(TOOLS[0], 16) == (["text"], "", "max_tokens")
    kinds, arguments, reason = blocks(eager, 16)
    assert (kinds, reason) == (["tool_use"], "max_tokens") and arguments.startswith('{"city') and "}" not in arguments


def test_a_prefill_is_continued_up_to_the_stop_sequence(client):
    messages = [*user("Count to ten."), {"role": "assistant", "content": "1, 2, 3,"}]
    for reply in (get(client, messages=messages, stop_sequences=["zebra", "6"]) for get in (create, streamed)):
        assert (reply.content[0].text, reply.stop_reason, reply.stop_sequence) == (" 4, 5, ", "stop_sequence", "6")


def same_prompt(client, one, other):
    first = create(client, max_tokens=1, **one)
    second = create(client, max_tokens=1, **other)
    return second.usage.input_tokens == 1 and prompt_tokens(second) == prompt_tokens(first)


def test_a_billing_header_is_no_part_of_the_prompt(client):
    def request(*texts):
        return {"system": [{"type": "text", "text": text} for text in texts], "messages": user("Hi")}

    header = "x-anthropic-billing-header: cc_version=2.1.0; cch=5f3a1;"
    assert same_prompt(client, request("You write code."), request(header, "You write code."))


def test_blocks_reach_the_model_as_text(client):
    def conversation(*blocks, **result):
        call = {"type": "tool_use", "id": "a", "name": "get_weather", "input": {"city": "Paris"}}
        content = [{"type": "tool_result", "tool_use_id": "a"} | result, *blocks]
        return {"messages": [*user("Hi"), {"role": "assistant", "content": [call]}, *user(content)]}

    source = {"type": "text", "media_type": "text/plain", "data": "Take a coat."}
    document = {"type": "document", "title": "Notes", "source": source}
    assert same_prompt(
        client,
        conversation({"type": "text", "text": "Notes\nTake a coat."}, content="Error: no network"),
        conversation(document, content=[{"type": "text", "text": "no network"}], is_error=True),
    )


def test_thoughts_come_in_blocks_and_go_back_into_the_prompt(thinker):
    client = client_of(thinker)
    request = {"messages": user(CAPITAL), "max_tokens": 12, "extra_body": {"temperature": 0, "ignore_eos": True}}
    enabled = {"type": "enabled", "budget_tokens": 4}
    shown = create(client, thinking=enabled, **request)
    assert [block.type for block in shown.content] == ["thinking", "text"]
    thought = shown.content[0]
    assert thought.thinking and thought.signature
    again = streamed(client, thinking=enabled, **request).content[0]
    assert (again.thinking, again.signature) == (thought.thinking, thought.signature)
    assert events_of(client, thinking={"type": "adaptive"}, **request)[1].content_block.type == "thinking"
    for off in ({}, {"thinking": {"type": "disabled"}, "output_config": {"effort": "max"}}):
        assert [block.type for block in create(client, **request | off).content] == ["text"]

    def next_turn(content):
        return {"messages": [*user(CAPITAL), {"role": "assistant", "content": content}, *user("Why?")]}

    omitted = streamed(client, thinking=enabled | {"display": "omitted"}, **request)
    assert omitted.content[0].thinking == ""
    assert same_prompt(client, next_turn(shown.content), next_turn(omitted.content))
    assert count(client, **next_turn(shown.content[1:])) < count(client, **next_turn(shown.content))


def test_a_system_message_sets_the_effort(thinker):
    def kinds(first, second, **content):
        setting = {"role": "system", "output_config": {"effort": second}, **content}
        body = {"messages": [*user(CAPITAL), setting], "max_tokens": 6, "temperature": 0, "ignore_eos": True}
        status, reply = thinker.call(
            MESSAGES, body | {"thinking": {"type": "adaptive"}, "output_config": {"effort": first}}
        )
        assert status == 200, reply
        return [block["type"] for block in reply["content"]]

    assert kinds("none", "high") == ["thinking"]
    assert kinds("high", "none", content="Be brief.") == ["text"]


def test_what_cannot_run_here_is_left_out_and_named(server):
    assert ignored(server, MESSAGES, HI | {"metadata": {"user_id": "a"}, "stop_sequences": [""]}) == set()
    used = {"type": "server_tool_use", "id": "a", "name": "web_search", "input": {}}
    body = HI | {"tools": [SEARCH], "context_management": {"edits": []}, "keep_alive": "5m", "verbosity": "low"}
    body["messages"] = [*user("Hi"), {"role": "assistant", "content": [used]}, *user("Well?")]
    addition = {"type": "tool_addition", "tool": {"type": "tool_reference", "name": "web_search"}}
    body["messages"].append({"role": "system", "content": [addition], "clear_at": "next_user_message"})
    assert ignored(server, MESSAGES, body) == {
        "tools[0].web_search_20250305",
        "messages[1].content[0].server_tool_use",
        "messages[3].clear_at",
        "context_management",
        "keep_alive",
        "verbosity",
    }


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"messages": []}, "messages must hold"),
        ({"messages": user([IMAGE])}, "this model reads only text"),
        ({"messages": user([{"type": "tool_result", "tool_use_id": "a", "content": [IMAGE]}])}, "reads only text"),
        ({"messages": user([{"type": "document", "source": IMAGE["source"]}])}, "source.type"),
        ({"messages": user([{"type": "tool_use"}])}, "only the assistant"),
        ({"messages": [{"role": "tool", "content": "a"}]}, "messages[0].role"),
        ({"system": 7}, "system must be"),
        ({"tools": [SEARCH], "tool_choice": {"type": "tool", "name": "web_search"}}, "web_search_20250305"),
        ({"tools": [SEARCH], "tool_choice": {"type": "any"}}, "web_search_20250305"),
        ({"tools": [TOOL | {"input_schema": {"type": "string"}}]}, "tools[0].input_schema must"),
        ({"tools": TOOLS, "tool_choice": {"type": "tool", "name": "other"}}, "tool_choice.name"),
        ({"output_config": {"fromat": {"type": "json_schema"}}}, "output_config.fromat"),
        ({"output_format": {"type": "json_schema", "schema": {}}, "json_schema": {}}, "two constraints"),
        ({"thinking": {"type": "deep"}}, "thinking.type"),
        ({"stop_sequences": ["a" * 2000]}, "stop_sequences must"),
        ({"messages": [*user("Hi"), {"role": "assistant", "content": "{"}], "json_schema": {}}, "a prefill cannot"),
    ],
)
def test_bad_requests_are_refused_by_name(server, fields, words):
    status, reply = server.call(MESSAGES, HI | fields)
    error = strictly(ErrorResponse, reply).error
    assert (status, error.type) == (400, "invalid_request_error") and words in error.message


def test_a_prompt_that_is_too_long_can_still_be_counted(client):
    messages = user("word " * 2000)
    with pytest.raises(anthropic.BadRequestError) as refused:
        create(client, messages=messages)
    assert f"prompt is too long: {count(client, messages=messages)} tokens > 1023 maximum" in refused.value.message


def test_an_error_in_a_stream_is_an_event(client, server):
    config = {"format": {"type": "json_schema", "schema": IMPOSSIBLE}}
    with pytest.raises(anthropic.APIStatusError, match="uniqueItems") as failed:
        streamed(client, messages=user("List codes."), output_config=config)
    assert strictly(ErrorResponse, failed.value.body).error.type == "api_error"


def test_the_client_lists_the_models(client, server):
    (listed,) = client.models.list()
    assert listed.id == create(client, **HI).model == client.models.retrieve(listed.id).id
    text = exchange(server, "/v1/models", None, {"anthropic-version": "2023-06-01"})[2]
    assert strictly(ModelInfo, json.loads(text)["data"][0]).max_input_tokens == 1024
    with pytest.raises(anthropic.NotFoundError) as missing:
        client.messages.batches.list()
    assert strictly(ErrorResponse, missing.value.body).error.type == "not_found_error"
