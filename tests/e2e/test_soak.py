"""Many clients at once: some malformed, some impatient and some slow. SUREFOOT_SOAK sets the number of requests."""

import collections
import contextlib
import json
import os
import random
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import jsonschema
from serving import CHAT, serve, user, wait_until

REQUESTS = int(os.environ.get("SUREFOOT_SOAK", "120"))
MALFORMED = [
    b'{"messages": [',
    b"\xff" * 100_000,
    {"messages": 3},
    {"messages": user("Hi"), "temperature": -1},
    {"messages": user("Hi"), "grammar": "root ::= ("},
    {"messages": user("Hi"), "json_schema": {"$ref": "#/nowhere"}},
    {"messages": user("Hi"), "tools": [{"function": {}}]},
    {"messages": user("word " * 5000)},
]
BROKEN_OFF = [
    b"",
    b"POST /v1/chat",
    b"\x16\x03\x01\r\n\r\n",
    b"POST /v1/completions HTTP/1.1\r\nContent-Length: 99\r\n\r\n{",
]


def exact_number(text):
    number = Fraction(text)
    return int(number) if number.denominator == 1 else number


def exact(text):
    return json.loads(text, parse_float=exact_number)


def number_schema(rng):
    low = rng.choice([-1, 1]) * rng.choice([7, 2**31, 2**53, 2**63, 2**64, 10**20]) + rng.randint(-2, 2)
    return rng.choice(
        [
            {"const": low},
            {"enum": [low, low + 1, "none"]},
            {"type": "integer", "minimum": low, "maximum": low + rng.randrange(3)},
            {"type": "integer", "exclusiveMinimum": low, "exclusiveMaximum": low + 3},
            {"type": "number", "minimum": 0.1, "maximum": 0.3, "multipleOf": 0.1},
        ]
    )


def constraint_for(rng):
    """Request fields, and a test of a complete answer."""
    if rng.random() < 0.2:
        pattern = f"[0-9]{{{rng.randint(1, 5)}}}|yes"
        return {"structured_outputs": {"regex": pattern}}, lambda text: re.fullmatch(pattern, text)
    flags = {"type": "array", "items": {"type": "boolean"}, "minItems": 2, "maxItems": 2, "uniqueItems": True}
    key = f"k{rng.randrange(40)}"
    value = rng.choice([number_schema(rng), number_schema(rng), flags, {"type": "string", "maxLength": 3}])
    schema = {"type": "object", "properties": {key: value}, "required": [key], "additionalProperties": False}
    fields = {"json_schema": schema, "describe_schema": False}
    if rng.random() < 0.1:
        fields = {"tools": [{"function": {"name": "note", "parameters": schema}}], "tool_choice": "required"}
        fields["parallel_tool_calls"] = False
    validator = jsonschema.Draft202012Validator(exact(json.dumps(schema)))
    return fields, lambda text: validator.is_valid(exact(text))


def answers_in(text, stream):
    """The text or arguments of each choice that is reported as complete."""
    if stream:
        assert text.endswith("data: [DONE]\n\n"), text
    chunks = map(json.loads, re.findall(r"^data: (\{.*)$", text, re.MULTILINE) if stream else [text])
    answers = collections.defaultdict(str)
    for choice in (choice for chunk in chunks for choice in chunk["choices"]):
        part = choice["delta" if stream else "message"]
        calls = [call["function"].get("arguments", "") for call in part.get("tool_calls") or []]
        answers[choice["index"]] += "".join(calls) + (part.get("content") or "")
        if choice["finish_reason"] in ("stop", "tool_calls"):
            yield answers[choice["index"]]


def one_request(server, seed):
    rng = random.Random(seed)
    body = {"messages": user(f"Say {rng.randrange(99)}"), "max_tokens": rng.randint(1, 4), "stream": rng.random() < 0.5}
    body |= rng.choice([{}, {}, {"n": 2}, {"logprobs": True}]) | {"seed": seed}
    kind = seed % 20
    if kind in (0, 10):
        assert server.call(CHAT, rng.choice(MALFORMED))[0] == 400
        return "malformed"
    if kind == 1:
        with socket.create_connection(("127.0.0.1", server.port)) as connection:
            connection.sendall(rng.choice(BROKEN_OFF))
        return "broken off"
    if kind in (2, 11):
        with contextlib.closing(server.send(CHAT, body | {"max_tokens": 500})):
            time.sleep(rng.random() / 2)
        return "left"

    fields, is_valid = constraint_for(rng) if kind % 2 else ({}, None)
    with contextlib.closing(server.send(CHAT, body | fields | ({"max_tokens": 64} if fields else {}))) as connection:
        response = connection.getresponse()
        data = b""
        for _ in range(20 if kind in (3, 4) else 0):
            data += response.read(16)
            time.sleep(0.02)
        text = (data + response.read()).decode()
    if response.status == 400:
        # A number that cannot be kept exact may be refused, by the name of its keyword.
        assert re.search(r"\d{16}", json.dumps(fields)) and re.search("const|enum|[mM](in|ax)imum", text), text
        return "refused"
    assert response.status == 200, text
    answers = list(answers_in(text, body["stream"]))
    if not is_valid:
        return "free text"
    assert all(map(is_valid, answers)), (fields, answers)
    return "valid" if answers else "cut short"


def test_a_soak_leaves_no_5xx_no_stuck_slot_flat_memory_and_only_valid_answers(surefoot, model):
    with serve(surefoot, model, "--parallel", 8, "--ctx", 2048) as server, ThreadPoolExecutor(16) as clients:
        outcomes = collections.Counter()
        memory = []
        for quarter in range(4):
            seeds = range(quarter * REQUESTS // 4, (quarter + 1) * REQUESTS // 4)
            outcomes.update(clients.map(lambda seed: one_request(server, seed), seeds))
            memory.append(round(server.memory_mb()))
        wait_until(lambda: server.metric("requests_running") + server.metric("requests_waiting") == 0)
        print(dict(outcomes), "MB after each quarter:", memory)
        assert outcomes["valid"] > REQUESTS / 4
        assert 'status="5' not in server.call("/metrics")[1]
        assert server.metric('requests_total{outcome="failed"}') == 0
        assert memory[3] < memory[1] + 40
