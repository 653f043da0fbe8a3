"""One server for several models, which have random weights."""

import contextlib
import json
import random
import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from serving import CHAT, serve, user, wait_until

NAMES = ["a.gguf", "b.gguf", "c.gguf"]
FLAGS = ("--threads", 1, "--ctx", 4096)


@pytest.fixture(scope="module")
def files(write_tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return [write_tiny_model(folder / name, seed, width=256, layers=8) for seed, name in enumerate(NAMES, 1)]


@pytest.fixture(scope="module")
def alone(surefoot, files):
    """Each model's answer from a server that has no other, and what one model takes of a budget."""
    answers = {}
    for file in files:
        with serve(surefoot, file, *FLAGS) as server:
            assert server.metric("loaded") == 1
            answers[file.name] = answer(server, "any name")[1]
            size = server.metric("memory_bytes")
    assert len(set(answers.values())) == 3
    return answers, size


def answer(server, name):
    reply = server.chat(model=name, messages=user("Hi"), max_tokens=4, temperature=0, ignore_eos=True)
    return reply["model"], reply["choices"][0]["message"]["content"]


def of(server, name, metric):
    return server.metric(f'model_{metric}{{model="{name}"}}')


def peak_bytes(server):
    return 1024 * int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1])


def test_three_models_under_a_budget_for_two_serve_200_interleaved_requests(surefoot, files, alone):
    answers, size = alone
    names = random.Random(1).choices(NAMES, k=200)
    with serve(surefoot, *files, *FLAGS, "--memory", int(2.1 * size)) as server:
        assert server.metric("loaded") == 0
        empty = server.memory_mb() * 2**20

        def ask(name):
            return answer(server, name), server.metric("memory_bytes")

        with ThreadPoolExecutor(8) as clients:
            replies, taken = zip(*clients.map(ask, names), strict=True)
        assert list(replies) == [(name, answers[name]) for name in names]
        assert max(taken) == 2 * size
        assert server.metric("loads_total") > 10
        # The estimate holds, and is not far too high. A model that left its memory behind would break the first.
        assert size < peak_bytes(server) - empty <= server.metric("memory_budget_bytes")
        assert server.metric("generated_tokens_total") == 800
        assert [of(server, name, "generated_tokens_total") for name in NAMES] == [4 * names.count(n) for n in NAMES]


def test_only_the_served_names_are_known(surefoot, files):
    with serve(surefoot, *files[:2], *FLAGS) as server:
        assert answer(server, "B.gguf:latest")[0] == "b.gguf"
        for name in ("gpt-4", str(files[0]), str(files[2]), "HuggingFaceTB/SmolLM2-135M-Instruct"):
            status, body = server.call(CHAT, {"model": name, "messages": user("Hi")})
            assert (status, body["error"]["param"]) == (404, "model")
            assert body["error"]["message"].endswith("the models here are a.gguf, b.gguf")
        assert server.call(CHAT, {"messages": user("Hi")})[0] == 400

        listed = server.call("/v1/models")[1]["data"]
        assert [(each["id"], each["loaded"], each["max_model_len"]) for each in listed] == [
            ("a.gguf", False, 2048),
            ("b.gguf", True, 2048),
        ]
        assert server.call("/v1/models/a.gguf") == (200, listed[0])
        assert server.call("/v1/models/c.gguf")[0] == 404
        page = server.call("/v1/models", headers={"anthropic-version": "2023-06-01"})[1]
        assert (page["has_more"], page["first_id"], page["last_id"]) == (False, "a.gguf", "b.gguf")
        assert page["data"][0].items() >= {"type": "model", "display_name": "a.gguf", "lifecycle": "active"}.items()
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", page["data"][0]["created_at"])


def test_a_client_that_waits_for_room_can_leave(surefoot, files, alone):
    with serve(surefoot, *files, *FLAGS, "--memory", int(1.5 * alone[1])) as server:
        endless = {"model": "a.gguf", "messages": user("Hi"), "ignore_eos": True, "n": 64}
        with contextlib.closing(server.send(CHAT, endless)):
            wait_until(lambda: of(server, "a.gguf", "requests_running") > 0)
            with contextlib.closing(server.send(CHAT, {"model": "b.gguf", "messages": user("Hi")})):
                wait_until(lambda: of(server, "b.gguf", "requests_waiting") == 1)
                assert server.call("/health")[0] == 200
            wait_until(lambda: of(server, "b.gguf", "requests_waiting") == 0)
        assert answer(server, "c.gguf")[1] == alone[0]["c.gguf"]
        assert of(server, "b.gguf", "loads_total") == 0


@pytest.fixture
def hub_requests(tmp_path, monkeypatch):
    """The paths that were asked of a hub on loopback."""
    paths = []

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        monkeypatch.setenv("SUREFOOT_MODELS", str(tmp_path / "store"))
        threading.Thread(target=hub.serve_forever, args=(0.01,)).start()
        yield paths
        hub.shutdown()


def test_aliases_are_served_with_their_own_settings_and_never_pulled(surefoot, files, alone, tmp_path, hub_requests):
    config = tmp_path / "config.yaml"
    aliases = {
        "short": {"model": str(files[0]), "ctx": 256},
        "long": str(files[1]),
        "remote": "some/model",
        "later": str(tmp_path / "later.gguf"),
        "secret": {"model": str(files[2]), "api-key": "sesame"},
    }
    config.write_text(json.dumps({"threads": 1, "serve": {"ctx": 512, "memory": "1.5GiB"}, "aliases": aliases}))
    with serve(surefoot, f"--config={config}") as server:
        contexts = {each["id"]: each["max_model_len"] for each in server.call("/v1/models")[1]["data"]}
        assert contexts == {"short": 256, "long": 512, "remote": None, "later": None}
        assert '"api-key" holds for the whole server' in server.log.read_text()
        assert server.metric("memory_budget_bytes") == 1.5 * 2**30
        assert answer(server, "long") == ("long", alone[0]["b.gguf"])
        assert server.call(CHAT, {"model": "short", "messages": user("x " * 300)})[0] == 400

        status, body = server.call(CHAT, {"model": "remote", "messages": user("Hi")})
        assert status == 404 and "surefoot pull some/model" in body["error"]["message"]
        status, body = server.call(CHAT, {"model": "later", "messages": user("Hi")})
        assert status == 404 and str(tmp_path) not in body["error"]["message"]
        (tmp_path / "later.gguf").symlink_to(files[2])
        assert answer(server, "later")[1] == alone[0]["c.gguf"]

    # Beside a single MODEL, which still answers to any name.
    with serve(surefoot, "short", "--config", config) as server:
        assert answer(server, "gpt-4") == ("short", alone[0]["a.gguf"])
        assert answer(server, "long")[0] == "long"
        assert server.call("/v1/models/long")[1]["max_model_len"] == 512
    assert hub_requests == []


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "serve needs a MODEL"),
        (["a.gguf", "b.gguf", "--memory", "1MB"], "the budget for all models is 1.0 MB; raise --memory"),
        (["a.gguf", "--memory", "lots"], "--memory needs a size"),
        (["a.gguf", "--memory", "6XB"], "--memory needs a size"),
        (["a.gguf", "./a.gguf"], "two models are called a.gguf"),
        (["a.gguf", "absent.gguf"], "there is no model at absent.gguf"),
    ],
)
def test_what_cannot_be_served_is_refused_at_the_start(surefoot, files, arguments, complaint):
    command = [surefoot, "serve", "--port", "0", *arguments]
    done = subprocess.run(command, cwd=files[0].parent, capture_output=True, text=True, timeout=120)
    assert done.returncode == 2 and complaint in done.stderr
