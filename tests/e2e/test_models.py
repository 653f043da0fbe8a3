"""`pull`, `models` and `models rm`, against a hub on loopback."""

import hashlib
import json
import os
import pty
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

GGUF = b"GGUF" + bytes(range(256)) * 4000
HALF = len(GGUF) // 2


class Hub(BaseHTTPRequestHandler):
    """Serves one file. While the server's `flowing` is clear, a download stalls halfway."""

    def do_GET(self):
        if "/tree/" in self.path:
            content = {"size": len(GGUF), "oid": hashlib.sha256(GGUF).hexdigest()}
            body = json.dumps([{"type": "file", "path": "m-Q4_0.gguf", "lfs": content}]).encode()
            start = 0
        else:
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            self.server.starts.append(start)
            body = GGUF[start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body)))
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(GGUF) - 1}/{len(GGUF)}")
        self.end_headers()
        if len(body) > HALF and not self.server.flowing.is_set():
            self.wfile.write(body[:HALF])
            self.server.flowing.wait()
        else:
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.starts = []
    server.flowing = threading.Event()
    server.flowing.set()
    server.env = {"HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield server
    server.flowing.set()
    server.shutdown()
    server.server_close()


@pytest.fixture
def command(surefoot, hub):
    return lambda *words: subprocess.run([surefoot, *words], env=hub.env, capture_output=True, text=True, timeout=60)


def test_a_pulled_model_is_listed_until_it_is_removed(command):
    path = command("pull", "owner/repo").stdout.strip()
    assert os.path.getsize(path) == len(GGUF)
    assert command("models").stdout.split() == ["owner/repo:q4_0", "1.0", "MB", path]
    assert command("models", "rm", path).returncode == 0
    assert command("models").stdout == ""
    assert command("models", "rm", "owner/repo").returncode == 2


def test_rm_leaves_a_file_outside_the_store_alone(command, tmp_path):
    own = tmp_path / "own.gguf"
    own.write_bytes(GGUF)
    result = command("models", "rm", own)
    assert (result.returncode, own.exists()) == (2, True)
    assert "not in the store" in result.stderr


def test_a_file_that_is_no_model_is_refused(command, tmp_path):
    (tmp_path / "page.gguf").write_text("<html>Not found</html>")
    result = command("pull", tmp_path / "page.gguf")
    assert (result.returncode, result.stdout) == (2, "")


def test_a_killed_pull_showed_a_bar_left_no_model_and_resumes(surefoot, hub, command):
    hub.flowing.clear()
    screen, terminal = pty.openpty()
    with subprocess.Popen([surefoot, "pull", "owner/repo"], env=hub.env, stderr=terminal) as pull:
        os.close(terminal)
        shown = os.read(screen, 1000).decode()
        pull.kill()
    os.close(screen)
    assert shown.startswith("\rdownloading m-Q4_0.gguf [")
    assert "unfinished" in command("models").stdout

    hub.flowing.set()
    with open(command("pull", "owner/repo").stdout.strip(), "rb") as pulled:
        assert pulled.read() == GGUF
    assert hub.starts[-1] > 0


def test_a_write_that_fails_is_an_error_and_not_a_signal(surefoot, hub):
    limited = ["sh", "-c", 'ulimit -f 100; exec "$0" pull owner/repo', surefoot]
    result = subprocess.run(limited, env=hub.env, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stdout) == (2, "")
    assert "free some space" in result.stderr


def test_the_trained_model_needs_no_network_once_pulled(surefoot, model):
    result = subprocess.run(
        [surefoot, "pull", "--no-warm-up", "huggingfacetb/smollm2-135m-instruct:Q8_0"],
        env={**os.environ, "HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
    )
    assert result.stdout == f"{model}\n"
