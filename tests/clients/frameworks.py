"""Usage: frameworks.py NAME SETTINGS. One task in one framework; SETTINGS is {} or has a temperature.

The address and the key come from OpenAI's two variables. It prints what tests/e2e/test_frameworks.py looks at: the
answer, the cities that the tool was asked about, and for each turn its prompt, cached and answer tokens.
"""

import json
import sys

from pydantic import BaseModel

MODEL = "granite"
SETTINGS = json.loads(sys.argv[2])
QUESTION = "What is the weather in Lisbon?"
TOO_LONG = [{"role": "user", "content": "word " * 5000}]
cities = []


class Person(BaseModel):
    name: str
    age: int


def get_weather(city: str) -> str:
    """Gives the current weather in a city."""
    cities.append(city)
    return "23 degrees"


def raised_by(action):
    try:
        action()
    except Exception as error:
        return [kind.__name__ for kind in type(error).__mro__]
    return []


def chat_turn(usage):
    return [usage.prompt_tokens, usage.prompt_tokens_details.cached_tokens, usage.completion_tokens]


def openai_agents():
    from agents import Agent, ModelSettings, Runner, function_tool

    agent = Agent(
        "Assistant", model=MODEL, model_settings=ModelSettings(**SETTINGS), tools=[function_tool(get_weather)]
    )
    result = Runner.run_sync(agent, QUESTION)
    usages = [response.usage for response in result.raw_responses]
    turns = [[u.input_tokens, u.input_tokens_details.cached_tokens, u.output_tokens] for u in usages]
    return {"answer": result.final_output, "turns": turns}


def pydantic_ai():
    from pydantic_ai import Agent

    result = Agent(f"openai:{MODEL}", tools=[get_weather], model_settings=SETTINGS).run_sync(QUESTION)
    usages = [message.usage for message in result.all_messages() if message.kind == "response"]
    return {"answer": result.output, "turns": [[u.input_tokens, u.cache_read_tokens, u.output_tokens] for u in usages]}


def langchain():
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(model=MODEL, **SETTINGS)
    messages = create_agent(model, [get_weather]).invoke({"messages": [("user", QUESTION)]})["messages"]
    usages = [message.usage_metadata for message in messages if message.type == "ai"]
    turns = [[u["input_tokens"], u["input_token_details"]["cache_read"], u["output_tokens"]] for u in usages]
    models = [model, ChatOpenAI(model=MODEL, use_responses_api=True)]
    overflows = [raised_by(lambda each=each: each.invoke(TOO_LONG)) for each in models]
    return {"answer": messages[-1].text, "turns": turns, "overflows": overflows}


def litellm():
    from litellm import completion, responses

    parameters = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    function = {"name": "get_weather", "description": get_weather.__doc__, "parameters": parameters}
    fields = {"model": f"openai/{MODEL}", "tools": [{"type": "function", "function": function}], **SETTINGS}
    messages = [{"role": "user", "content": QUESTION}]
    first = completion(messages=messages, **fields)
    (call,) = first.choices[0].message.tool_calls
    result = {"role": "tool", "tool_call_id": call.id, "content": get_weather(**json.loads(call.function.arguments))}
    second = completion(messages=[*messages, first.choices[0].message, result], **fields)
    overflows = [
        raised_by(lambda: completion(messages=TOO_LONG, **fields)),
        raised_by(lambda: responses(input=TOO_LONG, model=fields["model"])),
    ]
    turns = [chat_turn(first.usage), chat_turn(second.usage)]
    return {"answer": second.choices[0].message.content, "turns": turns, "overflows": overflows}


def instructor():
    from instructor import from_provider

    client = from_provider(f"openai/{MODEL}", **SETTINGS)
    messages = [{"role": "user", "content": "Extract the person: Ada is 36 years old."}]
    person, first = client.create_with_completion(messages=list(messages), response_model=Person)
    message = first.choices[0].message
    messages += [
        message.model_dump(exclude_none=True),
        {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "Saved."},
        {"role": "user", "content": "Extract the person: Alan is 41 years old."},
    ]
    other, second = client.create_with_completion(messages=messages, response_model=Person)
    return {
        "answer": [person.model_dump(), other.model_dump()],
        "turns": [chat_turn(first.usage), chat_turn(second.usage)],
    }


def dspy():
    from dspy import LM, Predict, configure

    configure(lm=LM(f"openai/{MODEL}", **SETTINGS))
    return {"answer": Predict("text -> name: str, age: int")(text="Ada is 36 years old.").toDict()}


print(json.dumps(globals()[sys.argv[1]]() | {"cities": cities}))
