"""Models in a store that is laid out as Ollama's is."""

import hashlib
import json
import subprocess

import pytest
from serving import serve, user

LIBRARY = "registry.ollama.ai/library"


@pytest.fixture(scope="module")
def gguf(write_tiny_model, tmp_path_factory):
    return write_tiny_model(tmp_path_factory.mktemp("gguf") / "tiny.gguf")


@pytest.fixture
def store(tmp_path, monkeypatch):
    root = tmp_path / ".ollama" / "models"
    (root / "blobs").mkdir(parents=True)
    monkeypatch.setenv("OLLAMA_MODELS", str(root))
    monkeypatch.setenv("SUREFOOT_MODELS", str(tmp_path / "own"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("SUREFOOT_THREADS", "1")
    return root


@pytest.fixture
def run(surefoot, tmp_path):
    def invoke(*arguments):
        command = [surefoot, *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, input="", capture_output=True, text=True, timeout=120)
        return done.returncode, done.stdout, done.stderr

    return invoke


def blob(store, data):
    return store / "blobs" / f"sha256-{hashlib.sha256(data).hexdigest()}"


def create(store, path, **contents):
    layers = []
    for kind, data in contents.items():
        blob(store, data).write_bytes(data)
        digest = blob(store, data).name.replace("-", ":")
        layers.append({"mediaType": f"application/vnd.ollama.image.{kind}", "digest": digest, "size": len(data)})
    manifest = store / "manifests" / path
    manifest.parent.mkdir(parents=True, exist_ok=True)
    manifest.write_text(json.dumps({"schemaVersion": 2, "layers": layers}))
    return manifest


def test_a_model_is_found_in_place_by_any_of_ollamas_spellings(run, store, gguf, tmp_path, monkeypatch):
    weights = gguf.read_bytes()
    for path in (f"{LIBRARY}/tiny/latest", "registry.ollama.ai/me/mine/v1.5", "hf.co/Some/Tiny-GGUF/Q4_0"):
        create(store, path, model=weights)
    before = {path: path.stat().st_mtime_ns for path in store.rglob("*")}
    names = ["hf.co/Some/Tiny-GGUF:Q4_0", "me/mine:v1.5", "tiny:latest"]
    assert [line.split()[0] for line in run("models")[1].splitlines()] == names
    assert [line.split()[0] for line in run("__complete", "serve", "x", "ti")[1].splitlines()] == ["tiny:latest"]
    for name in [*names, "tiny", "TINY", "library/tiny", f"{LIBRARY}/tiny:latest"]:
        assert run("pull", name) == (0, f"{blob(store, weights)}\n", "")
    for name in ("tiny:8b", "me/mine", "me/../library/tiny"):
        assert run("pull", name)[0] == 2
    assert "`ollama rm tiny:latest`" in run("models", "rm", "tiny")[2]
    assert {path: path.stat().st_mtime_ns for path in store.rglob("*")} == before

    monkeypatch.delenv("OLLAMA_MODELS")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert run("pull", "tiny")[1] == f"{blob(store, weights)}\n"
    (tmp_path / "tiny").symlink_to(gguf)
    assert run("pull", "tiny")[1] == "tiny\n"


def test_each_part_of_a_model_is_used_or_named(run, surefoot, store, gguf):
    system = "You are a pirate."
    parameters = json.dumps({"temperature": 1.75, "top_k": 30, "stop": ["x"], "num_ctx": 64}).encode()
    parts = {"template": b"{{ .Prompt }}", "messages": b"[]", "license": b"MIT", "novel": b"?"}
    create(
        store, f"{LIBRARY}/pirate/latest", model=gguf.read_bytes(), system=system.encode(), params=parameters, **parts
    )

    def answer(model, *flags):
        return run("run", model, "Hi", "--max-tokens", 12, "--seed", 3, *flags)[1:]

    greedy, notes = answer("pirate")
    assert greedy == answer(gguf, "--system", system)[0] != answer(gguf)[0]
    assert answer("pirate", "--system", "Be brief.")[0] == answer(gguf, "--system", "Be brief.")[0]
    for part in ("Go template", "messages", "novel", "stop", "num_ctx", "temperature", "top_k"):
        assert part in notes
    sampled = answer(gguf, "--system", system, "--temperature", 1.75, "--top-k", 30)[0]
    assert answer("pirate", "--publisher-sampling")[0] == sampled != greedy
    found = json.loads(run("inspect", "pirate", "--json")[1])
    assert (found["ollama"]["system"], found["sampling"]) == (system, {"temperature": 1.75, "top_k": 30})

    with serve(surefoot, "pirate", gguf, "--publisher-sampling") as server:

        def reply(name, messages, **fields):
            return server.chat(model=name, messages=messages, max_tokens=12, seed=3, **fields)["choices"]

        spelled_out = [{"role": "system", "content": system}, *user("Hi")]
        expected = reply("tiny.gguf", spelled_out, temperature=1.75, top_k=30)
        assert reply("pirate:latest", user("Hi")) == expected != reply("tiny.gguf", spelled_out)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda layers: [*layers, layers[0] | {"mediaType": "application/vnd.ollama.image.adapter"}], "LoRA adapter"),
        (lambda layers: None, "no GGUF file"),
        (lambda layers: [layers[0] | {"digest": "sha256:" + "../" * 3 + "x" * 55}], "no SHA-256"),
        (lambda layers: [layers[0] | {"digest": "sha256:" + "0" * 64}], "No such file"),
        (lambda layers: [layers[0] | {"size": 1}], "its size is not the manifest's"),
        (lambda layers: [7], "no GGUF file"),
    ],
)
def test_a_model_that_cannot_be_used_says_why(run, store, gguf, change, complaint):
    manifest = create(store, f"{LIBRARY}/odd/latest", model=gguf.read_bytes())
    manifest.write_text(json.dumps({"layers": change(json.loads(manifest.read_text())["layers"])}))
    status, _, err = run("run", "odd", "Hi")
    assert status == 2 and "Ollama's odd:latest" in err and complaint in err
    assert complaint in run("models")[1]
