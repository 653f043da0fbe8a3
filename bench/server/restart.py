"""Time to the first token of a new question about the same tools, after a restart, with and without --cache-dir.

Each figure is the median wall time of a new server's first request, which asks for one token. The workload has the
format of `run --batch`; its first tools are put together, and its questions are asked in turn.
"""

import argparse
import contextlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def tools_and_questions(workload: Path, count: int) -> tuple[list[Json], list[list[Json]]]:
    tools: dict[str, Json] = {}
    questions = []
    for line in workload.read_text().splitlines():
        body = json.loads(line)["body"]
        questions.append(body["messages"])
        for tool in body.get("tools", []):
            tools.setdefault(tool["function"]["name"], tool)
        if len(tools) >= count:
            return list(tools.values())[:count], questions
    sys.exit(f"{workload} has only {len(tools)} tools")


@contextlib.contextmanager
def server(command: list[str]) -> Iterator[str]:
    with subprocess.Popen([*command, "--port", "0"], stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr is not None
        try:
            for line in process.stderr:
                if match := re.search(r"listening on (\S+)", line):
                    yield match[1]
                    return
                print(line, end="", file=sys.stderr)
            sys.exit("the server did not start")
        finally:
            process.terminate()
            process.communicate()


def chat(url: str, body: Json) -> Json:
    with urllib.request.urlopen(f"{url}/v1/chat/completions", json.dumps(body).encode()) as response:
        reply: Json = json.load(response)
    return reply


def first_request(command: list[str], body: Json) -> Json:
    with server(command) as url:
        started = time.perf_counter()
        usage = chat(url, body | {"max_tokens": 1})["usage"]
        ms = 1000 * (time.perf_counter() - started)
        message = chat(url, body | {"max_tokens": 128})["choices"][0]["message"]
    return {
        "ms": ms,
        "tokens": usage["prompt_tokens"],
        "cached": usage["prompt_tokens_details"]["cached_tokens"],
        "answer": [message["content"], [call["function"] for call in message.get("tool_calls", [])]],
    }


def drop_from_page_cache(folder: Path) -> None:
    for path in folder.iterdir():
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `surefoot serve`.")
    parser.add_argument("program")
    parser.add_argument("model")
    parser.add_argument("workload", type=Path)
    parser.add_argument("--tools", type=int, default=30)
    parser.add_argument("--rounds", type=int, default=3)
    arguments, options = parser.parse_known_args()
    tools, questions = tools_and_questions(arguments.workload, arguments.tools)
    bodies = [{"messages": messages, "tools": tools, "temperature": 0} for messages in questions]
    if len(bodies) <= arguments.rounds:
        sys.exit(f"these tools come with only {len(bodies)} questions; lower --rounds")
    plain = [arguments.program, "serve", arguments.model, *options]

    results: dict[str, list[Json]] = {"no cache": [], "empty cache": [], "page cache": [], "disk": []}
    for body in bodies[1 : 1 + arguments.rounds]:
        results["no cache"].append(first_request(plain, body))
        with tempfile.TemporaryDirectory() as name:
            cached = [*plain, "--cache-dir", name]
            results["empty cache"].append(first_request(cached, bodies[0]))
            size = sum(path.stat().st_size for path in Path(name).iterdir())
            stored = set(Path(name).iterdir())
            results["page cache"].append(first_request(cached, body))
            for path in set(Path(name).iterdir()) - stored:  # so that the question is new again
                path.unlink()
            drop_from_page_cache(Path(name))
            results["disk"].append(first_request(cached, body))

    baseline = statistics.median(result["ms"] for result in results["no cache"])
    for name, rounds in results.items():
        ms, tokens, hits = (statistics.median(result[key] for result in rounds) for key in ("ms", "tokens", "cached"))
        print(f"{name:12} {ms:8.0f} ms {baseline / ms:6.1f}x   {hits:.0f} of {tokens:.0f} tokens cached")
    answers = [[result["answer"] for result in results[name]] for name in ("no cache", "page cache", "disk")]
    same = answers[0] == answers[1] == answers[2]
    print(f"{size / 1e6:.0f} MB stored; the answers {'are the same' if same else 'DIFFER'}")
    sys.exit(0 if same else 1)


if __name__ == "__main__":
    main()
