"""`--cache-dir`, from one process to the next."""

import contextlib
import fcntl
import json
import os
import signal
import subprocess

import pytest
from offloading import ON_GPU, UpToNearTies
from serving import serve, user, wait_until

RULES = " ".join(f"Rule {number}: answer in few words." for number in range(12))


@pytest.fixture
def tiny(write_tiny_model, tmp_path):
    return write_tiny_model(tmp_path / "tiny.gguf")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "cache"


def body_of(question, rules=RULES):
    messages = [{"role": "system", "content": rules}, *user(question)]
    return {"messages": messages, "temperature": 0, "max_tokens": 6, "logprobs": True}


def outcome_of(reply):
    """The cached tokens, the others, and the answer with its probabilities."""
    cached = reply["usage"]["prompt_tokens_details"]["cached_tokens"]
    assert reply["timings"]["cache_n"] == cached
    return cached, reply["timings"]["prompt_n"], UpToNearTies(reply["choices"]) if ON_GPU else reply["choices"]


@pytest.fixture
def start(surefoot, tmp_path):
    def started(model, body, *options, launcher=()):
        batch = tmp_path / f"batch-{len(list(tmp_path.iterdir()))}.jsonl"
        batch.write_text(json.dumps({"custom_id": "one", "body": body}))
        command = [*launcher, surefoot, "run", model, "--batch", batch, *options]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    return started


@contextlib.contextmanager
def locked(folder):
    """Holds the lock that writers take."""
    folder.mkdir(0o700)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield descriptor
    finally:
        os.close(descriptor)


def finish(process):
    output, errors = process.communicate(timeout=600)
    assert process.returncode in (0, 1), errors
    return outcome_of(json.loads(output)["response"])


@pytest.fixture
def ask(start):
    return lambda *arguments: finish(start(*arguments))


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_restarted_server_computes_only_the_new_question(surefoot, tiny, folder, ask, ending):
    with serve(surefoot, tiny, "--cache-dir", folder) as server:
        length = server.chat(**body_of("Why?"))["usage"]["prompt_tokens"]
        if ending == signal.SIGKILL:
            wait_until(lambda: len(list(folder.glob("*.prefix"))) == -(-(length - 1) // 64))
        server.process.send_signal(ending)
        server.process.wait()
    with serve(surefoot, tiny, "--cache-dir", folder) as server:
        cached, computed, answer = outcome_of(server.chat(**body_of("How?")))
    assert cached > 10 * computed
    assert answer == ask(tiny, body_of("How?"))[2]


def test_a_trained_model_gives_the_same_answer(model, folder, ask):
    expected = ask(model, body_of("Is the sea salty?"), "--cache-dir", folder)
    cached, computed, answer = ask(model, body_of("Is the sea salty?"), "--cache-dir", folder)
    assert (expected[0], cached, computed, answer) == (0, expected[1] - 1, 1, expected[2])


@pytest.mark.parametrize("command", ["run", "chat", "extract", "agent"])
def test_each_command_stores_its_prompt_before_it_exits(surefoot, tiny, folder, tmp_path, command):
    (tmp_path / "schema.json").write_text('{"type": "object", "properties": {}}')
    own = {"run": ["-"], "extract": ["-", "--schema", "schema.json"], "agent": ["-", "--store", "store.db"]}
    arguments = [command, tiny, *own.get(command, []), "--system", RULES, "--max-tokens", "8", "--cache-dir", folder]
    done = subprocess.run([surefoot, *arguments], input="Why?\n", cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    assert len(list(folder.glob("*.prefix"))) >= 3


def test_the_configuration_names_the_folder_and_its_size(tiny, folder, tmp_path, ask):
    (tmp_path / "config.yaml").write_text("cache-dir: cache\ncache-size: 40kB\n")
    ask(tiny, body_of("Why?"), "--config", tmp_path / "config.yaml")
    assert 20_000 < sum(path.stat().st_size for path in folder.iterdir()) <= 40_000
    # A block has 64 tokens with keys and values of 32 halves in each of two layers, which is over 16 kB.
    assert ask(tiny, body_of("How?"), "--config", tmp_path / "config.yaml")[0] == 128


def test_processes_and_models_share_a_folder(tiny, write_tiny_model, folder, tmp_path, start, ask):
    models = [tiny, write_tiny_model(tmp_path / "other.gguf", seed=2)]
    expected = [ask(model, body_of("Why?"))[2] for model in models]
    assert expected[0] != expected[1]
    processes = [start(model, body_of("Why?"), "--cache-dir", folder) for model in models * 2]
    assert [finish(process)[2] for process in processes] == expected * 2
    assert [ask(model, body_of("Why?"), "--cache-dir", folder)[1:] for model in models] == [
        (1, each) for each in expected
    ]


def test_processes_keep_to_the_limit_together(tiny, folder, start):
    options = ("--cache-dir", folder, "--cache-size", "100kB")
    for process in [start(tiny, body_of("Why?", f"{number} {RULES}"), *options) for number in range(4)]:
        finish(process)
    assert 50_000 < sum(path.stat().st_size for path in folder.iterdir()) <= 100_000


def test_a_writer_that_waits_for_the_disk_holds_up_no_request(surefoot, tiny, folder):
    with locked(folder) as descriptor, serve(surefoot, tiny, "--cache-dir", folder) as server:
        server.chat(**body_of("Why?"))
        assert not list(folder.iterdir())
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        wait_until(lambda: list(folder.glob("*.prefix")))


def test_a_kill_during_a_write_harms_nothing(tiny, folder, start, ask):
    body = body_of("Why?")
    with locked(folder) as descriptor, start(tiny, body, "--cache-dir", folder) as process:
        # Linux then sends it SIGKILL as soon as it has written the first bytes of a file there.
        fcntl.fcntl(descriptor, fcntl.F_SETOWN, process.pid)
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(descriptor, fcntl.F_NOTIFY, fcntl.DN_MODIFY)
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        assert process.wait() == -signal.SIGKILL
    assert [path.suffix for path in folder.iterdir()] == [".partial"]
    _, length, expected = ask(tiny, body)
    assert ask(tiny, body, "--cache-dir", folder) == (0, length, expected)
    assert not list(folder.glob("*.partial"))
    assert ask(tiny, body, "--cache-dir", folder) == (length - 1, 1, expected)


def test_a_write_that_fails_only_warns(tiny, folder, start):
    process = start(tiny, body_of("Why?"), "--cache-dir", folder, launcher=["prlimit", "--fsize=100"])
    output, errors = process.communicate(timeout=600)
    assert "response" in json.loads(output)
    assert process.returncode == 0
    assert errors.count("could not be stored") == 1
    assert "File too large" in errors
    assert not list(folder.iterdir())


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--cache-dir", "open"], "--cache-dir open cannot be used: others can write to it"),
        (["--cache-dir", "tiny.gguf/cache"], "Not a directory"),
        (["--cache-dir", ""], "--cache-dir"),
        (["--cache-dir", "cache", "--cache-size", "much"], "--cache-size needs a size"),
        (["--cache-size", "1GB"], "--cache-size requires --cache-dir"),
    ],
)
def test_a_server_refuses_a_bad_option_at_its_start(surefoot, tiny, tmp_path, options, complaint):
    (tmp_path / "open").mkdir()
    (tmp_path / "open").chmod(0o777)
    command = [surefoot, "serve", tiny, "--port", "0", *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2
    assert complaint in done.stderr
