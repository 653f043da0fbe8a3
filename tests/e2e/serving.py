"""Starts `surefoot serve` on a free loopback port, and talks to it."""

import contextlib
import http.client
import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

CHAT = "/v1/chat/completions"


def user(text):
    return [{"role": "user", "content": text}]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


class Client:
    def __init__(self, port):
        self.port = port
        self.url = f"http://127.0.0.1:{port}"

    def send(self, path, body=None, headers=None):
        """Returns the open connection, before the response has come."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=600)
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        connection.request("GET" if body is None else "POST", path, data, headers or {})
        return connection

    def call(self, path, body=None, headers=None):
        with contextlib.closing(self.send(path, body, headers)) as connection:
            response = connection.getresponse()
            text = response.read().decode()
            return response.status, json.loads(text) if text.startswith("{") else text

    def chat(self, **body):
        status, reply = self.call(CHAT, body)
        assert status == 200, reply
        return reply

    def metric(self, name):
        match = re.search(rf"^surefoot_{re.escape(name)} (\S+)$", self.call("/metrics")[1], re.MULTILINE)
        return float(match[1]) if match else 0


class Server(Client):
    def __init__(self, process, log):
        self.process = process
        self.log = log
        wait_until(lambda: "listening on" in log.read_text() or process.poll() is not None)
        match = re.search(r"listening on http://127\.0\.0\.1:(\d+)", log.read_text())
        assert match, log.read_text()
        super().__init__(int(match[1]))

    def memory_mb(self):
        return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1]) / 1024


@contextlib.contextmanager
def serve(surefoot, model, *options, launcher=()):
    with tempfile.NamedTemporaryFile() as log:
        threads = os.environ.get("SUREFOOT_TEST_THREADS")
        if threads and "--threads" not in options:
            options = (*options, "--threads", threads)
        command = [*launcher, surefoot, "serve", model, "--port", "0", *map(str, options)]
        process = subprocess.Popen(command, stderr=log)
        try:
            yield Server(process, Path(log.name))
        finally:
            process.kill()
            process.wait()
