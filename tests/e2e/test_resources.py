"""The program says what is wrong when the machine takes something away from it."""

import contextlib
import os
import shlex
import shutil
import subprocess

import pytest
from serving import CHAT, serve, user, wait_until


def test_a_model_may_be_replaced_by_renaming_and_truncating_it_ends_with_a_message(surefoot, model, tmp_path):
    path, first = tmp_path / "model.gguf", tmp_path / "first.gguf"
    shutil.copyfile(model, path)
    os.link(path, first)
    with serve(surefoot, path, "--threads", 1) as server:
        (tmp_path / "new").write_bytes(b"another model")
        (tmp_path / "new").rename(path)
        server.chat(messages=user("Hi"), max_tokens=1)

        os.truncate(first, 0)
        with contextlib.suppress(ConnectionError):
            server.call(CHAT, {"messages": user("Hello"), "max_tokens": 1})
        assert server.process.wait(60) > 0
        assert "was truncated" in server.log.read_text()


def with_room_for(threads, surefoot, folder):
    """The program, under a limit on memory that holds the stacks of no more threads than this."""
    stack_kib = 4 << 20
    script = folder / "limited"
    limits = f"ulimit -v {threads * stack_kib + (3 << 20)} -s {stack_kib}"
    script.write_text(f'#!/bin/bash\n{limits} && exec {shlex.quote(str(surefoot))} "$@"\n')
    script.chmod(0o700)
    return script


@pytest.mark.parametrize(("command", "room"), [("run", 0), ("run", 1), ("serve", 0), ("serve", 1)])
def test_a_thread_that_cannot_start_is_named(surefoot, model, tmp_path, command, room):
    rest = ["Hi"] if command == "run" else ["--port", "0"]
    program = with_room_for(room, surefoot, tmp_path)
    result = subprocess.run(
        [program, command, model, *rest, "--threads=2"], capture_output=True, text=True, timeout=120
    )
    assert result.returncode > 0
    assert "cannot start a thread" in result.stderr


def test_the_server_outlives_more_requests_than_it_can_start_threads_for(surefoot, model, tmp_path):
    body = {"messages": user("Hi"), "max_tokens": 1000, "ignore_eos": True, "stream": True}
    with serve(with_room_for(12, surefoot, tmp_path), model, "--threads", 1) as server:
        with contextlib.ExitStack() as stack:
            connections = (stack.enter_context(contextlib.closing(server.send(CHAT, body))) for _ in range(12))
            responses = (connection.getresponse() for connection in connections)
            refusal = next(response for response in responses if response.status != 200)
            assert refusal.getheader("Retry-After")
            assert b"cannot start a thread" in refusal.read()
            assert server.call("/health")[0] == 200
        wait_until(lambda: server.call(CHAT, body | {"max_tokens": 1})[0] == 200)
