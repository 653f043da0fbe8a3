"""What a crowd and the worst requests cost other clients. Usage: load.py URL [SECONDS]

Start the server with --parallel 16 --ctx 16384 --speculate off, so that a stream's speed does not depend on its text.
"""

import contextlib
import http.client
import json
import runpy
import select
import socket
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import urlsplit

CONNECTIONS = 500
GENERATING = 16
WORST_INPUTS = Path(__file__).resolve().parents[2] / "tests" / "e2e" / "worst_inputs.py"
STORY = json.dumps({"prompt": "Once", "max_tokens": 256, "ignore_eos": True, "stream": True, "seed": 1}).encode()

Address = tuple[str, int]


def request(address: Address, path: str, body: bytes | None = None) -> http.client.HTTPConnection:
    connection = http.client.HTTPConnection(*address, timeout=600)
    connection.request("GET" if body is None else "POST", path, body)
    return connection


def story(address: Address) -> Iterator[None]:
    """Yields for each piece of a stream, and starts another when it ends."""
    while True:
        with contextlib.closing(request(address, "/v1/completions", STORY)) as connection:
            for line in connection.getresponse():
                if line.startswith(b"data: {"):
                    yield


@contextlib.contextmanager
def meanwhile(clients: int, work: Callable[[threading.Event], None]) -> Iterator[None]:
    done = threading.Event()
    threads = [threading.Thread(target=work, args=(done,)) for _ in range(clients)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        done.set()
        for thread in threads:
            thread.join()


def health_in_a_crowd(address: Address, seconds: float) -> None:
    def generate(done: threading.Event) -> None:
        next(True for _ in story(address) if done.is_set())

    # Idle, in the middle of the head, and in the middle of the body.
    beginnings = [b"", b"POST /v1/comp", b"POST /v1/completions HTTP/1.1\r\nContent-Length: 9999\r\n\r\n{"]
    times = []
    with contextlib.ExitStack() as crowd, meanwhile(GENERATING, generate):
        for number in range(CONNECTIONS - GENERATING):
            crowd.enter_context(socket.create_connection(address)).sendall(beginnings[number % len(beginnings)])
        # The server drops a silent client after 30 seconds.
        end = time.perf_counter() + min(seconds, 25)
        while (started := time.perf_counter()) < end:
            with contextlib.closing(request(address, "/health")) as connection:
                if connection.getresponse().status != 200:
                    sys.exit("/health failed")
            times.append((time.perf_counter() - started) * 1000)
            time.sleep(0.02)
    percentiles = statistics.quantiles(times, n=100)
    print(
        f"/health with {CONNECTIONS} connections, {GENERATING} generating, {len(times)} probes: "
        f"median {percentiles[49]:.1f} ms, p99 {percentiles[98]:.1f} ms, worst {max(times):.1f} ms"
    )


def stream_speed(address: Address, seconds: float) -> float:
    started = time.perf_counter()
    pieces = next(count for count, _ in enumerate(story(address), 1) if time.perf_counter() > started + seconds)
    return pieces / (time.perf_counter() - started)


def beside(address: Address, path: str, body: bytes, seconds: float) -> tuple[float, list[tuple[int, float]]]:
    """A stream's speed while another client repeats this request, and that client's statuses and times meanwhile."""
    replies = []

    def insist(done: threading.Event) -> None:
        while not done.is_set():
            started = time.perf_counter()
            with contextlib.closing(request(address, path, body)) as connection:
                while not select.select([connection.sock], [], [], 0.05)[0]:
                    if done.is_set():
                        return
                response = connection.getresponse()
                response.read()
            replies.append((response.status, time.perf_counter() - started))

    with meanwhile(1, insist):
        speed = stream_speed(address, seconds)
    return speed, replies


def neighbours(address: Address, seconds: float) -> None:
    print(f"{'request':48} status  slowest s  neighbour's speed")
    before = stream_speed(address, seconds / 2)
    for name, path, body in runpy.run_path(str(WORST_INPUTS))["worst_requests"]():
        speed, replies = beside(address, path, body if isinstance(body, bytes) else json.dumps(body).encode(), seconds)
        after = stream_speed(address, seconds / 2)
        outcome = f"{replies[0][0]:6} {max(taken for _, taken in replies):10.2f}" if replies else "still at work"
        print(f"{name:48} {outcome:>17}  {speed / ((before + after) / 2):.2f}", flush=True)
        before = after


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    url = urlsplit(sys.argv[1])
    address = (url.hostname or "127.0.0.1", url.port or 80)
    seconds = float((sys.argv[2:] or ["3"])[0])
    health_in_a_crowd(address, 7 * seconds)
    neighbours(address, seconds)


if __name__ == "__main__":
    main()
