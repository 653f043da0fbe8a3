"""Times the same generations through the Python package and through the C interface, in turns and on one engine.

Usage: PYTHONPATH=python SUREFOOT_LIBRARY=build/libsurefoot.so python bench/python/overhead.py

The default model is the smallest, whose short steps show the overhead most. It needs a C compiler.
"""

import argparse
import ctypes
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import surefoot
from surefoot import _library

HERE = Path(__file__).resolve().parent
PROMPT = "Write a long story about a lighthouse."


def ban_token_zero(logits: surefoot.Logits, _tokens: surefoot.Tokens) -> None:
    logits[0] = float("-inf")


def build_baseline() -> ctypes.CDLL:
    ctypes.CDLL(_library.path, ctypes.RTLD_GLOBAL)
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "baseline.so")
        include = HERE.parents[1] / "include"
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-I", include, HERE / "baseline.c", "-o", output], check=True)
        return ctypes.CDLL(str(output))


class Work:
    def __init__(self, model: surefoot.Model, tokens: int) -> None:
        self.model = model
        self.tokens = tokens
        self.baseline = build_baseline()
        self.sequence = model.sequence(PROMPT, temperature=0, ignore_eos=True)
        self.prompt_length = len(self.sequence)

    def chat(self, in_python: bool, stream: bool, processor: bool) -> None:
        body: dict[str, Any] = {
            "messages": [{"role": "user", "content": PROMPT}],
            "temperature": 0,
            "max_tokens": self.tokens,
            "ignore_eos": True,
            "stream": stream,
        }
        if in_python:
            list(self.model.chat(processor=ban_token_zero if processor else None, **body))
        elif self.model._handle.call(self.baseline.chat, json.dumps(body).encode(), processor):
            raise RuntimeError("the request failed in C")

    def step(self, in_python: bool, processor: bool) -> None:
        self.sequence.truncate(self.prompt_length)
        if in_python:
            for _ in range(self.tokens):
                if processor:
                    self.sequence.generate_next_token_with(ban_token_zero)
                else:
                    self.sequence.generate_next_token()
        elif self.sequence._handle.call(self.baseline.generate, self.tokens, processor):
            raise RuntimeError("the sequence failed in C")


def compare(name: str, case: Callable[[bool], None], rounds: int) -> None:
    seconds: dict[bool, list[float]] = {False: [], True: []}
    case(True)
    for round_number in range(rounds):
        for in_python in (False, True) if round_number % 2 else (True, False):
            started = time.perf_counter()
            case(in_python)
            seconds[in_python].append(time.perf_counter() - started)
    overheads = [ours / theirs - 1 for ours, theirs in zip(seconds[True], seconds[False], strict=True)]
    low, middle, high = statistics.quantiles(overheads, n=4)
    in_c, python = (1000 * statistics.median(seconds[side]) for side in (False, True))
    print(f"{name:<24}{in_c:8.1f}{python:11.1f}{middle:+10.1%}   {low:+.1%} to {high:+.1%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--tokens", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    # Without speculation, every round has the same steps.
    work = Work(surefoot.Model(arguments.model, threads=arguments.threads, speculate="off"), arguments.tokens)
    cases = {
        "chat": partial(work.chat, stream=False, processor=False),
        "chat, streamed": partial(work.chat, stream=True, processor=False),
        "chat, with processor": partial(work.chat, stream=False, processor=True),
        "sequence": partial(work.step, processor=False),
        "sequence, with processor": partial(work.step, processor=True),
    }
    print(f"{f'{arguments.tokens} tokens':<24}{'C, ms':>8}{'Python, ms':>11}{'Overhead':>10}   Quartiles")
    for name, case in cases.items():
        compare(name, case, arguments.rounds)


if __name__ == "__main__":
    main()
