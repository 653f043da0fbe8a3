"""Total tokens a second for one client and for four. Usage: concurrency.py URL [ROUNDS]

Start the server with --speculate off, so that the gain is batching's alone.
"""

import json
import statistics
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

TOPICS = ["the sea", "a city", "winter", "music"]


def generate(url: str, topic: str) -> int:
    body = {"messages": [{"role": "user", "content": f"Write about {topic}."}], "max_tokens": 64, "ignore_eos": True}
    with urllib.request.urlopen(f"{url}/v1/chat/completions", json.dumps(body).encode()) as response:
        return int(json.load(response)["usage"]["completion_tokens"])


def tokens_per_second(url: str, clients: int) -> float:
    started = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        tokens = sum(pool.map(lambda topic: generate(url, topic), TOPICS[:clients]))
    return tokens / (time.perf_counter() - started)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    url = sys.argv[1].rstrip("/")
    tokens_per_second(url, 4)
    rounds = [(tokens_per_second(url, 1), tokens_per_second(url, 4)) for _ in range(int((sys.argv[2:] or ["5"])[0]))]
    one, four = (statistics.median(column) for column in zip(*rounds, strict=True))
    print(f"one client: {one:.1f} tokens/s; four clients: {four:.1f} tokens/s; {four / one:.2f}x")


if __name__ == "__main__":
    main()
