"""surefoot beside sentence-transformers on the same texts: how far they agree, and how many texts a second each does.

It needs both packages. The texts are the messages of chat requests, one a line, as `surefoot bench` takes them. Both
libraries run in turn in each round, each in a process of its own, so that neither's idle threads slow the other.
"""

import argparse
import importlib
import json
import multiprocessing
import re
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

QUERY = "Where can I book a table for tonight, and what will it cost?"
Run = Callable[[list[str]], Any]

_run: Run


def load_surefoot(name: str, threads: int) -> Run:
    embedder = importlib.import_module("surefoot").Embedder(name, threads=threads)
    if embedder.kind == "embedding":
        return lambda texts: embedder.embed(texts, truncate=True)
    return lambda texts: [r.logit for r in sorted(embedder.rerank(QUERY, texts, truncate=True), key=lambda r: r.index)]


def load_peer(name: str, threads: int) -> Run:
    torch, peer = importlib.import_module("torch"), importlib.import_module("sentence_transformers")
    torch.set_num_threads(threads)
    name = re.sub(r":\w+$", "", name)
    architectures = importlib.import_module("transformers").AutoConfig.from_pretrained(name).architectures
    if not architectures[0].endswith("ForSequenceClassification"):
        encode: Run = peer.SentenceTransformer(name, device="cpu").encode
        return encode
    model = peer.CrossEncoder(name, device="cpu")
    return lambda texts: model.predict([(QUERY, text) for text in texts], activation_fn=torch.nn.Identity())


def start(load: Callable[[str, int], Run], name: str, threads: int) -> None:
    global _run
    _run = load(name, threads)
    _run(["warm up"] * 32)


def timed(texts: list[str], batched: bool) -> tuple[float, Any]:
    started = time.perf_counter()
    result = _run(texts) if batched else [_run([text])[0] for text in texts]
    return len(texts) / (time.perf_counter() - started), np.asarray(result, dtype=np.float64)


def agreement(ours: Any, theirs: Any) -> str:
    if ours.ndim == 1:
        swapped = np.sign(ours[:, None] - ours) * np.sign(theirs[:, None] - theirs) < 0
        return f"logits within {np.abs(ours - theirs).max():.4f}, {swapped.mean():.3%} of pairs swapped"
    cosines = (ours * theirs).sum(1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(theirs, axis=1)
    return f"least cosine {cosines.min():.6f}"


def workloads(files: list[Path], count: int) -> dict[str, tuple[list[str], bool]]:
    requests = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    messages = [request["body"]["messages"][-1]["content"] for request in requests]
    sentences = sorted({part for text in messages for part in re.split(r"(?<=[.?!])\s+", text) if len(part) < 200})
    sentences = sentences[:: max(1, len(sentences) // (4 * count))][: 4 * count]
    passages = sorted(messages, key=len)[-count:]
    return {"sentences": (sentences, True), "passages": (passages, True), "one at a time": (sentences[::4], False)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", metavar="MODEL")
    parser.add_argument("--texts", nargs="+", type=Path, required=True, metavar="FILE")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--count", type=int, default=48, help="passages; there are four times as many sentences")
    options = parser.parse_args()
    print(
        "| Model | Texts | surefoot, texts/s | sentence-transformers | Ratio | Agreement |\n|---|---|---|---|---|---|"
    )
    for name in options.models:
        context = multiprocessing.get_context("spawn")
        with (
            ProcessPoolExecutor(1, context, start, (load_surefoot, name, options.threads)) as ours,
            ProcessPoolExecutor(1, context, start, (load_peer, name, options.threads)) as theirs,
        ):
            for label, (texts, batched) in workloads(options.texts, options.count).items():
                rounds = [
                    [side.submit(timed, texts, batched).result() for side in (ours, theirs)]
                    for _ in range(options.rounds)
                ]
                our_rate, their_rate = (statistics.median(each[side][0] for each in rounds) for side in (0, 1))
                cells = [name.split("/")[-1], f"{len(texts)} {label}", f"{our_rate:.1f}", f"{their_rate:.1f}"]
                cells += [f"{our_rate / their_rate:.2f}×", agreement(rounds[0][0][1], rounds[0][1][1])]
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
