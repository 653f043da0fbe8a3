"""The public workloads: every answer is valid or says that it is not, and batching changes none of them."""

import json
import subprocess

import jsonschema
import pytest


def answer(surefoot, model, requests, *options):
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    command = [surefoot, "run", model, "--batch", "-", "--stats", *options]
    done = subprocess.run(command, input=lines, capture_output=True, text=True)
    results = [json.loads(line) for line in done.stdout.splitlines()]
    assert [result["custom_id"] for result in results] == [request["custom_id"] for request in requests], done.stderr
    return results, "batch invariance: yes" in done.stderr


def read(shared, name):
    return [json.loads(line) for line in (shared / "workloads" / f"{name}.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("name", ["extraction", "tool_calls"])
def test_every_answer_is_valid_or_honestly_unfinished(surefoot, model, shared, name):
    requests = read(shared, name)
    complete = tokens = steps = 0
    for request, result in zip(requests, answer(surefoot, model, requests)[0], strict=True):
        if "error" in result:
            assert result["error"]["code"] == "invalid_answer"
            continue
        choice = result["response"]["choices"][0]
        tokens += result["response"]["timings"]["predicted_n"]
        steps += result["response"]["timings"]["steps"]
        if choice["finish_reason"] == "length":
            continue
        complete += 1
        if name == "extraction":
            text, schema = choice["message"]["content"], request["body"]["response_format"]["json_schema"]["schema"]
        else:
            (call,) = choice["message"]["tool_calls"]
            schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in request["body"]["tools"]}
            text, schema = call["function"]["arguments"], schemas[call["function"]["name"]]
        jsonschema.validate(json.loads(text), schema, format_checker=jsonschema.FormatChecker())
    assert complete > 0.6 * len(requests)
    # Forced tokens alone see to this. How many guesses pay depends on the machine's load.
    assert tokens > steps


def test_speculation_batching_and_the_cache_change_no_byte(surefoot, model, shared):
    sample = [request for name in ("extraction", "tool_calls", "free_text") for request in read(shared, name)[:2]]
    requests = [
        request | {"body": request["body"] | sampling | {"max_tokens": 40}}
        for request in sample
        for sampling in ({}, {"temperature": 0.8, "seed": 5})
    ]

    def messages(requests, *options):
        results, invariant = answer(surefoot, model, requests, *options)
        assert invariant
        found = [result["response"]["choices"][0]["message"] for result in results]
        return [(m["content"], [call["function"] for call in m.get("tool_calls", [])]) for m in found]

    uncached = [request | {"body": request["body"] | {"cache_prompt": False}} for request in requests]
    assert messages(requests, "--parallel", "4") == messages(uncached, "--speculate", "off")
