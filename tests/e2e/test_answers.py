"""Right answers under schemas as Pydantic writes them, from a trained model with no options."""

import datetime
import json
from typing import Literal

import pytest
from pydantic import BaseModel, Field
from serving import serve, user


@pytest.fixture(scope="module")
def server(surefoot, granite):
    with serve(surefoot, granite) as running:
        yield running


def ask(server, model, text, **fields):
    schema = model.model_json_schema() if isinstance(model, type) else model
    choice = server.chat(messages=user(text), temperature=0, json_schema=schema, **fields)["choices"][0]
    return json.loads(choice["message"]["content"]), choice


class Parcel(BaseModel):
    carrier: str = Field(description="The company that delivers it")
    city: str | None = Field(None, description="The city that it goes to, if stated")
    weight_kg: float | None = Field(None, description="Its weight, if stated")
    service: Literal["express", "standard"] | None = None


NOTICE = "📦 Your 2.5 kg parcel is on its way to Malmö.\nNorthwind Couriers will deliver it by express."


def test_optional_fields_are_filled_and_no_key_is_invented(server):
    record, _ = ask(server, Parcel, NOTICE)
    assert record == {"carrier": "Northwind Couriers", "city": "Malmö", "weight_kg": 2.5, "service": "express"}


def test_a_field_whose_meaning_stands_in_its_description_is_found(server):
    def schema(meaning):
        return {"type": "object", "properties": {"x": {"type": "string", "description": meaning}}, "required": ["x"]}

    text = "Ingrid flew to Lisbon."
    assert ask(server, schema("The name of the person"), text)[0] == {"x": "Ingrid"}
    assert ask(server, schema("The name of the city"), text)[0] == {"x": "Lisbon"}


def test_a_date_takes_the_year_that_the_text_has(server):
    class Letter(BaseModel):
        written: datetime.date

    for text in ("Berlin, 03.02.2026. Dear customer,", "Berlin, 12.11.2026. Dear customer,"):
        assert ask(server, Letter, text, describe_schema=False)[0]["written"].startswith("2026-")


def test_a_tool_with_open_parameters_gets_its_declared_arguments_only(server):
    parameters = {"type": "object", "properties": {"city": {"type": "string"}}}
    tools = [{"type": "function", "function": {"name": "weather", "parameters": parameters}}]
    text = "Call weather with city Oslo, units metric and days 3."
    reply = server.chat(messages=user(text), tools=tools, tool_choice="required", temperature=0)
    assert json.loads(reply["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"]) == {"city": "Oslo"}


def test_quoted_values_have_true_spans_and_speculation_changes_nothing(surefoot, granite, server):
    record, choice = ask(server, Parcel, NOTICE, quote=True, field_details=True)
    assert set(choice["fields"]) == {f"/{key}" for key in record}
    for key in ("carrier", "city", "weight_kg"):
        begin, end = choice["fields"][f"/{key}"]["span"]
        assert NOTICE[begin:end].split() == str(record[key]).split()
    with serve(surefoot, granite, "--speculate", "off") as plain:
        assert ask(plain, Parcel, NOTICE, quote=True, field_details=True)[1] == choice


def test_a_model_that_cannot_stop_is_cut_short_soon(server):
    # Token 64 of this model is "a".
    record, choice = ask(server, {"type": "string"}, "Say a word.", logit_bias={"64": 100}, close_json=True)
    assert (choice["finish_reason"], choice["cut_reason"]) == ("length", "loop")
    assert record.endswith("a" * 100) and len(record) < 300
