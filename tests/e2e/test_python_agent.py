"""Functions as tools, and the Python package's agent on the trained model."""

import dataclasses
import datetime
import enum
import functools
import json
import threading
from typing import Annotated, Literal

import pydantic
import pytest
from python_package import sf
from surefoot._tool import Tool

GOOGLE = """Books a room.

    Args:
        city (str): Where: a town
            or a village.
        nights: How long.

    Returns:
        A code.
    """
SPHINX = """Books a room.

    :param str city: Where: a town
        or a village.
    :param nights: How long.
    :returns: A code.
    """
NUMPY = """Books a room.

    Parameters
    ----------
    city : str
        Where: a town
        or a village.
    nights
        How long.
    """


@pytest.mark.parametrize("docstring", [GOOGLE, SPHINX, NUMPY])
def test_a_signature_and_a_docstring_make_a_definition(docstring):
    def book(city: "str", nights: Annotated[int, pydantic.Field(ge=1)] = 1, *rest, **more):
        pass

    book.__doc__ = docstring
    assert Tool(book).definition == {
        "name": "book",
        "description": "Books a room.",
        "parameters": {
            "type": "object",
            "properties": {
                "city": {"type": "string", "description": "Where: a town or a village."},
                "nights": {"type": "integer", "description": "How long.", "default": 1, "minimum": 1},
            },
            "required": ["city"],
            "additionalProperties": False,
        },
    }


def test_arguments_are_converted_and_results_become_json():
    class Room(enum.Enum):
        SUITE = "suite"

    @dataclasses.dataclass
    class Guest:
        born: datetime.date

    def book(room: Room, /, _guests: list[Guest], model_config, *, json: int = pydantic.Field(2), account: str):
        assert (room, _guests) == (Room.SUITE, [Guest(datetime.date(2000, 1, 2))])
        return {"guest": _guests[0], "rest": [model_config, json, account]}

    tool = Tool(functools.partial(book, account="ours"))
    assert list(tool.definition["parameters"]["properties"]) == ["room", "_guests", "model_config", "json"]
    result = tool(b'{"room": "suite", "_guests": [{"born": "2000-01-02"}], "model_config": null}')
    assert json.loads(result) == {"guest": {"born": "2000-01-02"}, "rest": [None, 2, "ours"]}
    with pytest.raises(sf.ToolError, match=r"_guests\.0\.born"):
        tool(b'{"room": "suite", "_guests": [{"born": "2000-02-31"}], "model_config": null}')


def test_only_the_parameters_types_must_exist_at_run_time():
    def fetch(day: "datetime.date") -> "Unimported":  # noqa: F821
        return b"day \xff" + bytes([48 + day.day])

    def broken(table: "Unimported"): ...  # noqa: F821

    class Order(pydantic.BaseModel):
        item: str

    assert Tool(fetch)(b'{"day": "2027-05-04"}') == "day \ufffd4"
    assert Tool(Order).definition["description"] == ""
    with pytest.raises(TypeError, match="table in the tool broken"):
        Tool(broken)


def test_what_cannot_be_a_tool_is_refused():
    async def later():
        pass

    def odd(lock: threading.Thread):
        pass

    for function, complaint in ((lambda: 0, "lambda"), (later, "async"), (odd, "JSON"), ("shell", "builtin_tools")):
        with pytest.raises(TypeError, match=complaint):
            Tool(function)

    def wrapper():
        return later()

    with pytest.raises(TypeError, match="coroutine"):
        Tool(wrapper)(b"{}")


@pytest.fixture(scope="module")
def agent_with(model):
    loaded = sf.Model(model, threads=1, context=2048)
    options = {"store": False, "require_tool": True, "max_steps": 1}
    options["sampling"] = {"max_tokens": 60}
    return lambda *tools, **more: sf.Agent(loaded, tools=tools, **options | more)


def test_a_tool_runs_on_the_callers_thread_and_the_answer_has_its_type(agent_with):
    class Report(pydantic.BaseModel, extra="forbid"):
        sky: Literal["sunny", "rainy"]

    calls, events = [], []

    def weather(city: Literal["Paris"]) -> str:
        """Gives the weather."""
        calls.append((city, threading.current_thread()))
        return "sunny"

    with agent_with(weather, hook=events.append, schema=Report, max_steps=6) as agent:
        outcome = agent.run("What is the weather in Paris?")
    assert calls == [("Paris", threading.current_thread())]
    assert (outcome.outcome, outcome.value) == ("done", Report.model_validate_json(outcome.answer))
    assert next(event for event in events if event["event"] == "after_tool")["result"] == "sunny"


def test_a_hook_amends_and_vetoes(agent_with):
    cities = []

    def weather(city: Literal["Paris", "Oslo"]):
        cities.append(city)

    def hook_with(answer):
        return lambda event: answer if event["event"] == "before_tool" else None

    assert agent_with(weather, hook=hook_with({"veto": "no"})).run("Paris?").outcome == "step_limit"
    assert cities == []
    agent_with(weather, hook=hook_with({"arguments": {"city": "Oslo"}})).run("Paris?")
    assert set(cities) == {"Oslo"}
    with pytest.raises(TypeError, match="veto"):
        agent_with(weather, hook=hook_with(False)).run("Paris?")


def test_a_tool_error_goes_to_the_model_and_any_other_to_the_caller(agent_with):
    errors = [sf.ToolError("no such\0city"), KeyError("bug")]
    events = []

    def weather(city: Literal["Paris"]):
        raise errors[-1]

    agent = agent_with(weather)
    with pytest.raises(KeyError, match="bug"):
        agent.run("Paris?")
    assert agent.run("Paris, again?").outcome == "step_limit"
    errors.pop()
    agent_with(weather, hook=events.append).run("Paris?")
    result = next(event for event in events if event["event"] == "after_tool")
    assert (result["result"], result["is_error"]) == ("no such\ufffdcity", True)


@pytest.mark.parametrize("method", ["cancel", "close"])
def test_a_tool_can_end_its_agent_but_not_run_it(agent_with, method):
    def weather(city: Literal["Paris"]):
        with pytest.raises(sf.Error, check=lambda error: error.code == "wrong_order"):
            agent.run("Again")
        getattr(agent, method)()

    agent = agent_with(weather, max_steps=5)
    outcome = agent.run("Paris?")
    assert (outcome.outcome, outcome.answer) == ("cancelled", None)


def test_an_unknown_option_is_named(agent_with):
    with pytest.raises(sf.Error, match="max_step"):
        agent_with(max_step=1)
