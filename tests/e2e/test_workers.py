"""`surefoot worker`, and `--rpc`."""

import contextlib
import itertools
import os
import re
import socket
import struct
import subprocess
from pathlib import Path

import pytest
from offloading import extract_booking, guest_in, perplexity, printed_json, run
from sealed import UNSHARE
from serving import CHAT, serve, user, wait_until


class Worker:
    def __init__(self, process, log):
        self.process, self.log = process, log
        wait_until(lambda: "listening on" in log.read_text() or process.poll() is not None)
        self.address = re.search(r"listening on (\S+),", log.read_text())[1]
        self.flag = f"--rpc={self.address}"

    def peak_mb(self):
        return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1]) / 1024

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def worker(surefoot, tmp_path):
    numbers = itertools.count()
    with contextlib.ExitStack() as stack:

        def start(*flags, listen=("--listen=127.0.0.1:0",), launcher=(), **options):
            log = tmp_path / f"worker-{next(numbers)}.log"
            with log.open("w") as file:
                process = subprocess.Popen([*launcher, surefoot, "worker", *listen, *flags], stderr=file, **options)
            stack.enter_context(process)
            stack.callback(process.kill)
            return Worker(process, log)

        yield start


def test_a_model_that_neither_of_two_workers_can_hold_extracts_a_record(surefoot, model, worker):
    workers = [worker("--memory=200MB"), worker("--memory=200MB")]
    before = [each.peak_mb() for each in workers]
    done = extract_booking(surefoot, model, "--ctx=512", *(each.flag for each in workers))
    assert guest_in(done) == "Maria Santos"
    assert "layers fit" not in done.stderr
    # The weights take 145 MB.
    assert all(50 < each.peak_mb() - idle < 145 for each, idle in zip(workers, before, strict=True))


def test_layers_that_do_not_fit_stay_on_our_kernels(surefoot, model, worker):
    flags = ["--ctx=512", worker("--memory=120MB").flag]
    done = extract_booking(surefoot, model, *flags)
    assert guest_in(done) == "Maria Santos"
    assert 5 < int(re.search(r"(\d+) of 31 layers fit on the workers; the rest run on the CPU", done.stderr)[1]) < 25
    report = printed_json(surefoot, "inspect", model, *flags)
    assert 0.1 < report["kernels"]["coverage"] < 0.8
    assert report["batch_invariant"] is False
    assert perplexity(surefoot, model, *flags) == pytest.approx(perplexity(surefoot, model), rel=0.05)


def test_a_server_counts_only_its_own_memory_and_names_a_lost_worker(surefoot, model, worker):
    kept, lost = worker(), worker()
    with serve(surefoot, model, "--ctx=512", "--memory=150MB", kept.flag, lost.flag) as server:
        question = {"messages": user("What is the capital of France?"), "temperature": 0, "max_tokens": 12}
        assert "Paris" in server.chat(**question)["choices"][0]["message"]["content"]
        lost.kill()
        for _ in range(2):
            status, reply = server.call(CHAT, question)
            assert status == 503
            assert f"the worker {lost.address} was lost" in reply["error"]["message"]
        assert server.call("/health") == (503, {"status": "worker lost"})
        server.process.terminate()
        assert server.process.wait() == 0


def test_a_job_stops_at_a_lost_worker_and_resumes(surefoot, model, worker, tmp_path):
    (tmp_path / "in.csv").write_text("text\n" + "".join(f"I am {age} years old.\n" for age in range(20, 60)))
    (tmp_path / "age.json").write_text('{"type": "integer", "minimum": 0, "maximum": 99}')
    out, lost = tmp_path / "out.jsonl", worker()
    command = [surefoot, "extract", model, "in.csv", "--column=text", "--schema=age.json", "--out", out]
    with subprocess.Popen([*command, lost.flag, "--parallel=1"], cwd=tmp_path, stderr=subprocess.PIPE) as job:
        wait_until(lambda: out.exists() and out.read_text())
        lost.kill()
        assert f"error: the worker {lost.address} was lost" in job.stderr.read().decode()
    assert job.returncode == 2
    assert '"error"' not in out.read_text()
    assert run(*command, cwd=tmp_path).returncode == 0
    assert len(out.read_text().splitlines()) == 40


def test_a_worker_outlives_bad_clients_and_serves_one_at_a_time(surefoot, write_tiny_model, worker, tmp_path):
    tiny, started = write_tiny_model(tmp_path / "tiny.gguf"), worker()
    host, port = started.address.split(":")
    greeting = struct.pack("<BQ24x", 14, 24)
    for junk in [b"GET / HTTP/1.1\r\n\r\n", greeting[:5], greeting + struct.pack("<BQ", 6, 2**63 + 5)]:
        with socket.create_connection((host, port)) as client:
            client.sendall(junk)
    command = [surefoot, "run", tiny, "Hello", "--choice=a,b", started.flag]
    with serve(surefoot, tiny, started.flag):
        assert "a worker serves one program at a time" in run(*command).stderr
    assert run(*command).stdout.strip() in {"a", "b"}
    started.process.terminate()
    assert started.process.wait() == 0


def test_a_worker_listens_on_loopback_unless_told_otherwise(worker):
    # Each has a network of its own, with nothing but loopback.
    plain = worker(listen=(), launcher=UNSHARE, env=os.environ | {"SUREFOOT_HOST": "0.0.0.0"})
    assert plain.address == "127.0.0.1:50052"
    assert "authentication" not in plain.log.read_text()
    assert "no authentication" in worker(listen=["--listen=0.0.0.0:7"], launcher=UNSHARE).log.read_text()


def test_each_mistake_is_named(surefoot, write_tiny_model, worker, tmp_path):
    tiny, small = write_tiny_model(tmp_path / "tiny.gguf"), worker("--memory=1kB")
    for flags, complaint in [
        (["--rpc=127.0.0.1:1"], "cannot reach the worker 127.0.0.1:1 (Connection refused)"),
        (["--rpc=127.0.0.1"], '--rpc: "127.0.0.1" is not HOST:PORT'),
        (["--rpc=127.0.0.1:1,127.0.0.1:1"], "twice"),
        ([small.flag, "--gpu-layers=0"], "--gpu-layers 0 leaves nothing for the workers"),
        ([small.flag], "no room for even one layer"),
    ]:
        done = run(surefoot, "run", tiny, "Hello", *flags)
        assert (done.returncode, complaint in done.stderr) == (2, True), done.stderr
    with serve(surefoot, tiny) as server:
        assert (
            "did not answer as a worker does"
            in run(surefoot, "run", tiny, "Hi", f"--rpc=127.0.0.1:{server.port}").stderr
        )
    assert "cannot listen on" in run(surefoot, "worker", f"--listen={small.address}").stderr
