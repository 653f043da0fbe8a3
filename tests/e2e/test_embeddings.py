"""Trained embedding models and a reranker against sentence-transformers, whose outputs are in embeddings/."""

import base64
import json
import math
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import pull
from python_package import ROOT, run_python, sf

REFERENCE = json.loads((Path(__file__).parent / "embeddings" / "reference.json").read_text())
TEXTS, RERANKING = REFERENCE["texts"], REFERENCE["reranker"]
MINI, MULTILINGUAL = REFERENCE["embedders"]
ORDER = sorted(range(len(RERANKING["logits"])), key=lambda index: -RERANKING["logits"][index])


def expected(name):
    return np.array(
        [np.frombuffer(base64.b64decode(row), "<f2") for row in REFERENCE["embedders"][name]["vectors"]], float
    )


def cosines(ours, theirs):
    ours = np.array(ours)
    return (ours * theirs).sum(-1) / np.linalg.norm(ours, axis=-1) / np.linalg.norm(theirs, axis=-1)


@pytest.mark.parametrize(("name", "kernels"), [(MINI, "auto"), (MINI, "stock"), (MULTILINGUAL, "auto")])
def test_vectors_are_those_of_sentence_transformers(surefoot, name, kernels):
    with sf.Embedder(pull(surefoot, name), threads=1, kernels=kernels) as embedder:
        vectors = embedder.embed(TEXTS, truncate=True)
    assert cosines(vectors, expected(name)).min() > 0.9999
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(np.linalg.norm(expected(name), axis=1), rel=0.002)


def test_reranking_gives_its_logits_and_its_order(surefoot):
    with sf.Embedder(pull(surefoot, RERANKING["name"]), threads=1) as reranker:
        ranked = reranker.rerank(RERANKING["query"], RERANKING["documents"], truncate=True)
        assert reranker.rerank(RERANKING["query"], RERANKING["documents"][:-1], top_n=1) == ranked[:1]
        with pytest.raises(sf.Error, match=r"documents\[7\] has \d+ tokens with the query.* is 512 tokens"):
            reranker.rerank(RERANKING["query"], RERANKING["documents"])
    assert [each.index for each in ranked] == ORDER
    assert [each.logit for each in ranked] == pytest.approx([RERANKING["logits"][i] for i in ORDER], abs=0.03)
    assert [each.score for each in ranked] == pytest.approx([1 / (1 + math.exp(-each.logit)) for each in ranked])


def test_python_s_options(surefoot):
    with sf.Embedder(pull(surefoot, MULTILINGUAL), threads=1, context=32) as embedder:
        assert (embedder.kind, embedder.dimensions, embedder.context) == ("embedding", 384, 32)
        start = expected(MULTILINGUAL)[0][:64]
        vector = embedder.embed(TEXTS[0], dimensions=64, normalize=True)
        assert vector == pytest.approx(start / np.linalg.norm(start), abs=0.002)
        assert embedder.embed([]) == []


def test_ctrl_c_ends_a_long_call_and_its_work(surefoot):
    code = f"""if True:
        import os, signal, surefoot, threading
        embedder = surefoot.Embedder({str(pull(surefoot, MINI))!r}, threads=1)
        threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            embedder.embed(["one two three " * 80] * 20000)
        except KeyboardInterrupt:
            print(len(embedder.embed("next")))
    """
    assert run_python("-c", code) == (0, "384\n", "")


def test_the_command_line_says_what_such_a_model_is(surefoot):
    def run(*arguments):
        return subprocess.run([surefoot, *arguments], capture_output=True, text=True)

    assert "384 dimensions from up to 256 tokens; mean pooling, scaled to length one" in run("inspect", MINI).stdout
    report = json.loads(run("inspect", RERANKING["name"], "--json").stdout)
    assert (report["kind"], report["quantization"], report["problems"]) == ("reranking", "F16", [])
    assert "is an embedding model, which does not generate text" in run("run", MINI, "Hello").stderr


def test_the_sample_of_the_manual_prints_what_it_says():
    code = re.search(r"```python\n(import surefoot.*?)```", (ROOT / "docs" / "embeddings.md").read_text(), re.DOTALL)[1]
    promised = re.findall(r"^print\(.*\)  # (.*)$", code, re.MULTILINE)
    assert run_python("-c", code) == (0, "".join(line + "\n" for line in promised), "")
