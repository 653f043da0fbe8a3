"""Many clients at once, some malformed and some impatient. SUREFOOT_SOAK sets the number of requests."""

import collections
import contextlib
import json
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

from serving import CHAT, serve, user, wait_until

REQUESTS = int(os.environ.get("SUREFOOT_SOAK", "200"))
MALFORMED = [
    b'{"messages": [',
    {"messages": 3},
    {"messages": user("Hi"), "temperature": -1},
    {"messages": user("Hi"), "grammar": "root ::= ("},
    {"messages": user("Hi"), "json_schema": {"$ref": "#/nowhere"}},
    {"messages": user("Hi"), "tools": [{"function": {}}]},
]


def request_for(rng):
    body = {"messages": user(f"Say {rng.randrange(99)}"), "max_tokens": rng.randint(1, 4), "stream": rng.random() < 0.5}
    schema = {"type": "object", "properties": {f"key{rng.randrange(40)}": {"type": "integer"}}}
    extras = [
        {},
        {"n": 2, "logprobs": True},
        {"json_schema": schema},
        {"structured_outputs": {"regex": f"[0-9]{{{rng.randint(1, 9)}}}"}},
        {"structured_outputs": {"choice": ["yes", "no"]}},
        {"tools": [{"function": {"name": "count"}}], "tool_choice": "required", "messages": user("Count.")},
    ]
    return body | rng.choice(extras)


def one_request(server, seed):
    rng = random.Random(seed)
    if seed % 10 == 0:
        return "malformed", server.call(CHAT, rng.choice(MALFORMED))[0]
    body = request_for(rng)
    if seed % 10 == 1:
        with contextlib.closing(server.send(CHAT, body | {"max_tokens": 500})):
            time.sleep(rng.random())
        return "left", None
    status, reply = server.call(CHAT, body)
    assert '"error"' not in (reply if body["stream"] else json.dumps(reply)[:10]), reply
    assert reply.endswith("data: [DONE]\n\n") if body["stream"] else reply["choices"]
    return "sound", status


def test_a_soak_leaves_no_5xx_no_stuck_slot_and_flat_memory(surefoot, model):
    with serve(surefoot, model, "--parallel", 8, "--ctx", 2048) as server, ThreadPoolExecutor(16) as clients:
        outcomes = collections.Counter()
        memory = []
        for quarter in range(4):
            seeds = range(quarter * REQUESTS // 4, (quarter + 1) * REQUESTS // 4)
            outcomes.update(clients.map(lambda seed: one_request(server, seed), seeds))
            memory.append(round(server.memory_mb()))
        wait_until(lambda: server.metric("requests_running") + server.metric("requests_waiting") == 0)
        print(dict(outcomes), "MB after each quarter:", memory)
        assert set(outcomes) == {("malformed", 400), ("left", None), ("sound", 200)}
        assert 'status="5' not in server.call("/metrics")[1]
        assert server.metric('requests_total{outcome="failed"}') == 0
        assert memory[3] < memory[1] + 40
