"""The official OpenAI client and pydantic-ai, both unmodified, on the trained model."""

import json
from typing import Literal

import openai
import pytest
from pydantic import BaseModel, ConfigDict, Field
from pydantic_ai import Agent, NativeOutput
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from serving import serve, user

WEATHER = {
    "type": "function",
    "function": {
        "name": "get_weather",
        "description": "Get the weather in a city.",
        "parameters": {
            "type": "object",
            "properties": {"city": {"type": "string", "maxLength": 30}},
            "required": ["city"],
            "additionalProperties": False,
        },
    },
}
GREEDY = {"model": "any", "temperature": 0, "max_tokens": 60}
ADA = "Extract the person as JSON: Her name is Ada, and she is 36 years old."


class Person(BaseModel):
    model_config = ConfigDict(extra="forbid")
    name: str = Field(max_length=30)
    age: int = Field(ge=0, le=150)


@pytest.fixture(scope="module")
def server(surefoot, model):
    with serve(surefoot, model, "--api-key", "secret") as running:
        yield running


@pytest.fixture
def client(server):
    return openai.OpenAI(base_url=server.url + "/v1", api_key="secret", max_retries=0)


def test_a_plain_and_a_streamed_reply_agree(client):
    question = user("What is the capital of France?")
    whole = client.chat.completions.create(messages=question, **GREEDY)
    assert "Paris" in whole.choices[0].message.content
    options = {"stream": True, "stream_options": {"include_usage": True}}
    chunks = list(client.chat.completions.create(messages=question, **options, **GREEDY))
    assert "".join(c.choices[0].delta.content or "" for c in chunks[:-1]) == whole.choices[0].message.content
    assert chunks[-1].usage.total_tokens == whole.usage.total_tokens
    assert chunks[-1].usage.prompt_tokens_details.cached_tokens == whole.usage.prompt_tokens - 1


def test_parse_gives_a_pydantic_object(client):
    reply = client.chat.completions.parse(messages=user(ADA), response_format=Person, **GREEDY)
    assert reply.choices[0].message.parsed == Person(name="Ada", age=36)
    with pytest.raises(openai.LengthFinishReasonError):
        client.chat.completions.parse(messages=user(ADA), response_format=Person, **GREEDY | {"max_tokens": 4})


def test_a_tool_round_trip_reuses_the_first_turn(client):
    messages = user("What is the weather in Paris?")
    options = {"tools": [WEATHER], "parallel_tool_calls": False, **GREEDY}
    forced = {"tool_choice": "required", "stream_options": {"include_usage": True}}
    with client.chat.completions.stream(messages=messages, **forced, **options) as stream:
        completion = stream.get_final_completion()
    first = completion.choices[0]
    (call,) = first.message.tool_calls
    assert (first.finish_reason, call.function.name) == ("tool_calls", "get_weather")
    assert json.loads(call.function.arguments) == {"city": "Paris"}

    messages += [first.message, {"role": "tool", "tool_call_id": call.id, "content": "Sunny, 21 degrees."}]
    second = client.chat.completions.create(messages=messages, **options)
    assert second.choices[0].message.content or second.choices[0].message.tool_calls
    # The grammar dictates what follows the city, so those few tokens were never computed.
    assert second.usage.prompt_tokens_details.cached_tokens >= completion.usage.total_tokens - 10


def test_completions_with_seeds_and_log_probabilities(client):
    def sample(seed):
        reply = client.completions.create(model="any", prompt="Once upon a", seed=seed, n=2, logprobs=2)
        assert all(len(c.logprobs.tokens) <= 16 and max(c.logprobs.token_logprobs) <= 0 for c in reply.choices)
        return [choice.text for choice in reply.choices]

    assert sample(1) == sample(1) != sample(7)


def test_errors_become_the_clients_exceptions(client):
    with pytest.raises(openai.BadRequestError) as refused:
        client.chat.completions.create(messages=user("Hi"), extra_body={"guided_regex": "a"}, **GREEDY)
    assert refused.value.param == "guided_regex"
    with pytest.raises(openai.BadRequestError) as overflow:
        client.chat.completions.create(messages=user("word " * 9000), **GREEDY)
    assert overflow.value.code == "context_length_exceeded"
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").models.list()
    (listed,) = client.models.list()
    assert client.models.retrieve(listed.id).id == listed.id


def agent_for(server, settings=None, **options):
    provider = OpenAIProvider(base_url=server.url + "/v1", api_key="secret")
    settings = settings or {"temperature": 0, "max_tokens": 80, "parallel_tool_calls": False}
    return Agent(OpenAIChatModel("local", provider=provider), model_settings=settings, **options)


def test_pydantic_ai_gets_typed_output(server):
    assert agent_for(server, output_type=NativeOutput(Person)).run_sync(ADA).output == Person(name="Ada", age=36)
    assert isinstance(agent_for(server, output_type=Person).run_sync(ADA).output, Person)


def test_pydantic_ai_runs_a_tool_and_returns_its_result(server):
    asked = []

    # A model this small does not call a tool, or stop calling it, unprompted.
    def settings(context):
        return {"temperature": 0, "max_tokens": 40, "extra_body": {"tool_choice": "none" if asked else "required"}}

    agent = agent_for(server, settings)

    @agent.tool_plain
    def get_weather(city: Literal["Paris", "Oslo"]) -> str:
        """Get the weather in a city."""
        asked.append(city)
        return "Sunny."

    assert agent.run_sync("What is the weather in Paris?").output
    assert asked[0] == "Paris"
