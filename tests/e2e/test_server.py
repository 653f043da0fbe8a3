"""The server as an operator meets it: limits, safety, shutdown and replicas."""

import contextlib
import json
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from serving import CHAT, Client, serve, user, wait_until

LONG = {"messages": user("Tell me a story."), "max_tokens": 4000, "ignore_eos": True}


@pytest.fixture(scope="module")
def server(surefoot, model):
    with serve(surefoot, model, "--parallel", 2, "--ctx", 8192) as running:
        yield running


def is_idle(server):
    return server.metric("requests_running") + server.metric("requests_waiting") == 0


def test_a_browser_cannot_reach_it_from_another_site(server):
    assert server.call("/v1/models", headers={"Host": "example.com"})[0] == 403
    assert server.call(CHAT, LONG, {"Origin": "https://example.com"})[0] == 403
    assert server.call("/health", headers={"Origin": "http://localhost:5173"}) == (200, {"status": "ok"})


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        (CHAT, b"{", 400, "line 1"),
        (CHAT, b"[]", 400, "object"),
        (CHAT, b'{"messages": "\xff"}', 400, "UTF-8"),
        (CHAT, b"[" * 100_000, 400, "nested"),
        (CHAT, b" " * (17 << 20), 413, "16 MiB"),
        (CHAT, {"messages": user("x" * (8 << 20))}, 400, "context"),
        (CHAT, None, 405, "POST"),
        ("/v1/moderations", {}, 404, "/v1/moderations"),
    ],
    ids=["syntax", "array", "encoding", "nesting", "size", "prompt", "method", "route"],
)
def test_bad_requests_get_openai_errors(server, path, body, status, words):
    code, reply = server.call(path, body)
    assert code == status
    assert set(reply["error"]) == {"message", "type", "param", "code"}
    assert words in reply["error"]["message"]


def test_a_long_body_with_curls_default_content_type_is_read(server):
    body = json.dumps({"messages": user("Hi"), "max_tokens": 1}).encode() + b" " * 20000
    assert server.call(CHAT, body, {"Content-Type": "application/x-www-form-urlencoded"})[0] == 200


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_leaves_frees_its_slot(server, stream):
    cancelled = 'requests_total{outcome="cancelled"}'
    before = server.metric(cancelled)
    with contextlib.closing(server.send(CHAT, LONG | {"stream": stream})):
        wait_until(lambda: server.metric("requests_running") == 1)
    wait_until(lambda: is_idle(server))
    assert server.metric(cancelled) == before + 1


def test_a_full_queue_answers_429(server):
    with contextlib.ExitStack() as stack:
        for _ in range(4):
            stack.enter_context(contextlib.closing(server.send(CHAT, LONG | {"n": 64})))
        wait_until(lambda: server.metric("requests_waiting") >= 254)
        status, reply = server.call(CHAT, LONG | {"n": 3})
        assert (status, reply["error"]["type"]) == (429, "rate_limit_error")
        assert server.call("/health")[0] == 200
    wait_until(lambda: is_idle(server))


def test_an_answer_that_cannot_be_made_valid_is_an_error_that_names_the_place(server):
    codes = {"type": "array", "minItems": 3, "uniqueItems": True, "items": {"type": "string", "pattern": "^[ab]$"}}
    schema = {"properties": {"codes": codes | {"maxItems": 3}}, "required": ["codes"], "additionalProperties": False}
    body = {"messages": user("List codes."), "json_schema": schema | {"type": "object"}}
    status, reply = server.call(CHAT, body)
    assert status == 422
    assert "/codes" in reply["error"]["message"] and "uniqueItems" in reply["error"]["message"]
    events = server.call(CHAT, body | {"stream": True})[1]
    assert "uniqueItems" in events and 'finish_reason":"stop' not in events


def test_prompts_are_not_logged(server):
    server.chat(messages=user("my-secret-words"), max_tokens=1)
    server.call(CHAT, {"messages": [{"role": "user", "content": [{"type": "my-secret-words"}]}]})
    server.chat(messages=user("Hi"), max_tokens=1, note="my-secret-words")
    assert "POST" in server.log.read_text()
    assert "my-secret-words" not in server.log.read_text()


def test_a_port_in_use_is_an_error(surefoot, model, server):
    second = subprocess.run([surefoot, "serve", model, "--port", str(server.port)], capture_output=True, timeout=60)
    assert second.returncode == 2
    assert b"in use" in second.stderr


def test_sigterm_finishes_the_running_requests(surefoot, model):
    with serve(surefoot, model, "--ctx", 8192) as server:
        # This one keeps the server draining, however soon the others end.
        endless = server.send(CHAT, LONG)
        running = [server.send(CHAT, LONG | {"max_tokens": 100, "stream": stream}) for stream in (False, True)]
        ended = 'requests_total{outcome="length"}'
        wait_until(lambda: server.metric(ended) + server.metric("requests_running") == 3)
        server.process.send_signal(signal.SIGTERM)
        wait_until(lambda: server.call("/health")[0] == 503)
        assert server.call(CHAT, LONG)[0] == 503
        endless.close()
        assert json.load(running[0].getresponse())["usage"]["completion_tokens"] == 100
        assert running[1].getresponse().read().endswith(b"data: [DONE]\n\n")
        assert server.process.wait(60) == 0


@contextlib.contextmanager
def nginx(folder, replicas):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    site = (Path(__file__).parents[2] / "examples/nginx.conf").read_text()
    for usual, ours in zip((8080, 8081, 8082), (port, *(replica.port for replica in replicas)), strict=True):
        site = site.replace(f":{usual};", f":{ours};")
    paths = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    main = f"daemon off; master_process off; pid {folder}/pid; events {{}} http {{ access_log off; {paths}\n{site} }}"
    (folder / "nginx.conf").write_text(main)
    program = subprocess.check_output([Path(__file__).parents[2] / "scripts/nginx.sh"], text=True).strip()
    process = subprocess.Popen([program, "-e", "stderr", "-c", folder / "nginx.conf"])
    try:
        wait_until(lambda: (folder / "pid").exists() or process.poll() is not None)
        yield Client(port)
    finally:
        process.kill()
        process.wait()


def test_nginx_keeps_each_conversation_on_one_replica(surefoot, model, server, tmp_path):
    with serve(surefoot, model, "--ctx", 2048) as other, nginx(tmp_path, [server, other]) as proxy:

        def served_by_other(messages):
            before = other.metric("steps_total")
            reply = proxy.chat(messages=messages, max_tokens=2, temperature=0)
            return other.metric("steps_total") > before, reply

        homes = set()
        for number in range(20):
            # Clients write the two keys in either order.
            opening = [{"content": f'Name "fruit" {number}.', "role": "user"}] if number % 2 else user(f"Say {number}.")
            home, first = served_by_other(opening)
            later, second = served_by_other([*opening, first["choices"][0]["message"], *user("More.")])
            assert later == home
            assert second["timings"]["cache_n"] >= first["usage"]["prompt_tokens"]
            homes.add(home)
        assert homes == {False, True}

        other.process.terminate()
        other.process.wait(60)
        for number in range(4):
            proxy.chat(messages=user(f"Say {number}."), max_tokens=1)
