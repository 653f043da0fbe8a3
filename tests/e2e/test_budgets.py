"""Work on a constraint ends within a budget, here under a cap on memory and CPU time. Numbers stay exact."""

import json
import resource
import subprocess
from decimal import Decimal

import pytest
import worst_inputs as worst
from serving import CHAT, serve, user

BIG = 10**20 + 1


def check(surefoot, folder, schema, *instances):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    paths = [folder / f"{i}.json" for i in range(1 + len(instances))]
    for path, value in zip(paths, (schema, *instances), strict=True):
        path.write_text(json.dumps(value))
    return subprocess.run([surefoot, "check", *paths], capture_output=True, text=True, preexec_fn=cap)


@pytest.mark.parametrize("depth", [9, 100])
def test_a_fault_under_nested_alternatives_is_found_at_once(surefoot, tmp_path, depth):
    schema = worst.expression({"type": "integer"})
    result = check(surefoot, tmp_path, schema, worst.nested(depth, 1), worst.nested(depth, "x"))
    assert result.returncode == 1, result.stderr
    assert "1.json: valid" in result.stdout
    assert f"the value at {'/left' * depth} breaks" in result.stdout


def test_validation_that_outgrows_its_budget_is_refused(surefoot, tmp_path):
    schema = {"items": {"not": {"pattern": "^(a|a)*\\1$"}}}
    result = check(surefoot, tmp_path, schema, ["ab"] * 1000, ["a" * 16 + "b"] * 1000)
    assert result.returncode == 2, result.stderr
    assert "1.json: valid" in result.stdout
    assert "more work than the limit" in result.stderr


@pytest.mark.parametrize(
    "schema", [pytest.param(schema, id=name) for name, schema in worst.oversized_schemas().items()]
)
def test_an_oversized_schema_is_refused(surefoot, tmp_path, schema):
    result = check(surefoot, tmp_path, schema)
    assert result.returncode == 2, result.stderr
    assert any(sign in result.stderr for sign in ("more than", "than the limit", "too large")), result.stderr


@pytest.fixture(scope="module")
def server(surefoot, model):
    with serve(surefoot, model) as running:
        cap = 3 << 30
        resource.prlimit(running.process.pid, resource.RLIMIT_DATA, (cap, cap))
        resource.prlimit(running.process.pid, resource.RLIMIT_CPU, (600, 600))
        yield running


def complete(server, prompt="The capital of France is", **fields):
    return server.call(worst.COMPLETIONS, {"prompt": prompt, "temperature": 0, "max_tokens": 40, **fields})


def test_the_server_outlives_an_invalid_answer_under_nested_alternatives(server):
    status, reply = server.call(*worst.worst_requests()[0][1:])
    assert status == 200 or reply["error"]["code"] == "invalid_answer", reply
    assert server.call("/health")[0] == 200


@pytest.mark.parametrize("grammar", [pytest.param(text, id=name) for name, text in worst.oversized_grammars().items()])
def test_an_oversized_grammar_is_refused(server, grammar):
    status, reply = complete(server, grammar=grammar)
    assert (status, reply["error"]["code"]) == (400, "too_large")


def test_tools_are_limited_together(server):
    tools = [{"type": "function", "function": {"name": f"t{i}", "parameters": worst.wide(100)}} for i in range(400)]
    status, reply = server.call(CHAT, {"messages": user("Hi"), "tools": tools})
    assert (status, reply["error"]["code"], reply["error"]["param"]) == (400, "too_large", "tools")


def test_a_dead_branch_that_the_prompt_suggests_does_no_harm(server):
    status, reply = complete(server, "What is the capital of France? Its name:\n", grammar=worst.DEAD_BRANCH)
    assert (status, reply["choices"][0]["text"]) == (200, "Paris")


def test_long_numbers_reach_the_caller_digit_for_digit(server):
    fraction = "0.12345678901234567890123"
    schema = worst.closed(a={"const": BIG}, b={"type": "integer", "minimum": BIG, "maximum": BIG + 1}, c={"const": "F"})
    request = {"prompt": "JSON:", "max_tokens": 120, "json_schema": schema, "temperature": "T"}
    # As C's %.17g writes 0.7.
    body = json.dumps(request).replace('"F"', fraction).replace('"T"', "0.69999999999999996")
    status, reply = server.call(worst.COMPLETIONS, body.encode())
    assert status == 200, reply
    answer = json.loads(reply["choices"][0]["text"], parse_float=Decimal)
    assert (answer["a"], answer["b"] in (BIG, BIG + 1), answer["c"]) == (BIG, True, Decimal(fraction))

    tool = {"type": "function", "function": {"name": "pay", "parameters": worst.closed(id={"const": BIG})}}
    reply = server.chat(messages=user("Pay."), tools=[tool], tool_choice="required", parallel_tool_calls=False)
    assert json.loads(reply["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"]) == {"id": BIG}


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
def test_long_numbers_reach_a_record(surefoot, model, tmp_path, name):
    (tmp_path / "schema.json").write_text(json.dumps(worst.closed(id={"const": BIG})))
    (tmp_path / "in.txt").write_text(f"The id is {BIG}.")
    command = [surefoot, "extract", model, "in.txt", "--schema", "schema.json", "--out", name, "--threads", "1"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert str(BIG) in (tmp_path / name).read_text()
