"""LoRA adapters and scoring, against what PEFT and transformers gave."""

import json
import math
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import pull
from references import ANSWERS, FOLDER, agrees
from serving import CHAT, serve, user

PIRATE = FOLDER / "pirate"
QUESTION = "What is the capital of Spain?"


@pytest.fixture(scope="module")
def exact(surefoot):
    return pull(surefoot, "HuggingFaceTB/SmolLM2-135M-Instruct:f16")


@pytest.fixture(scope="module")
def server(surefoot, exact):
    with serve(surefoot, exact, "--lora", PIRATE) as running:
        yield running


@pytest.fixture
def run(surefoot):
    return lambda *words: subprocess.run([surefoot, *words], input="", capture_output=True, text=True)


def answer(server, question, **fields):
    return server.chat(messages=user(question), temperature=0, max_tokens=24, **fields)


def text_of(reply):
    return reply["choices"][0]["message"]["content"]


def test_requests_side_by_side_get_the_tokens_of_their_own_adapters(server):
    cases = [(kind, question) for question in ANSWERS["base"] for kind in ("base", "pirate")]
    with ThreadPoolExecutor(len(cases)) as pool:
        replies = pool.map(lambda case: answer(server, case[1], adapter=case[0].replace("base", "")), cases)
    for (kind, question), reply in zip(cases, replies, strict=True):
        assert agrees(text_of(reply), ANSWERS[kind][question], 0.05), (kind, text_of(reply))
    assert text_of(answer(server, QUESTION, model="pirate")).startswith("Arr")


def test_no_prefix_is_shared_between_adapters(server):
    def cached(**fields):
        body = {"prompt": "Zebras " * 50, "max_tokens": 1} | fields
        return server.call("/v1/completions", body)[1]["usage"]["prompt_tokens_details"]["cached_tokens"]

    assert [cached() > 0, cached(adapter="pirate") > 0, cached() > 0, cached(adapter="pirate") > 0] == [0, 0, 1, 1]


def test_an_unknown_adapter_is_refused_with_the_known_ones(server):
    status, reply = server.call(CHAT, {"messages": user("Hi"), "adapter": "parrot"})
    assert status in (400, 404) and "pirate" in reply["error"]["message"]


def test_one_lora_is_used_and_several_need_a_choice(run, model):
    assert run("run", model, QUESTION, "--lora", PIRATE).stdout.startswith("Arr")
    both = ["--lora", f"a={PIRATE}", "--lora", f"b={PIRATE}"]
    assert "--adapter" in run("run", model, QUESTION, *both).stderr
    assert run("run", model, QUESTION, *both, "--adapter", "b").stdout.startswith("Arr")


def test_the_cache_on_disk_tells_adapters_apart(run, model, tmp_path):
    flags = ["run", model, QUESTION, "--system", "You answer. " * 60, "--max-tokens", "8"]
    expected = [run(*flags, *more).stdout for more in ([], ["--lora", PIRATE])]
    assert [run(*flags, "--cache-dir", tmp_path, *more).stdout for more in ([], ["--lora", PIRATE]) * 2] == expected * 2


def test_an_adapter_that_does_not_fit_is_refused(run, granite, model, tmp_path):
    assert "cannot use the adapter" in run("run", granite, "Hi", "--lora", PIRATE).stderr
    assert "cannot use the adapter" in run("run", model, "Hi", "--lora", model).stderr
    changed = shutil.copytree(PIRATE, tmp_path / "dora") / "adapter_config.json"
    changed.write_text(json.dumps(json.loads(changed.read_text()) | {"use_dora": True}))
    assert "use_dora" in run("run", model, "Hi", "--lora", changed.parent).stderr


def test_each_agent_of_a_pipeline_has_its_own_model_and_adapter(run, granite, model, tmp_path):
    (tmp_path / "lead.md").write_text("---\npipeline: [asker, pirate]\n---\n")
    (tmp_path / "asker.md").write_text(f"---\nschema: {{const: {json.dumps(QUESTION)}}}\n---\n")
    (tmp_path / "pirate.md").write_text(f"---\nmodel: {model}\nadapter: {PIRATE}\nmax_tokens: 30\n---\n")
    store = ["--store", tmp_path / "store.db"]
    assert run("agent", granite, "Ask.", "--agent", tmp_path / "lead.md", *store).stdout.startswith("Arr")
    stages = json.loads(run("conversations", "export", "last", *store).stdout)["delegated"]
    assert [stage["model"] for stage in stages] == [granite.name, model.name]
    (tmp_path / "pirate.md").write_text("---\nmodel: nobody/nothing\n---\n")
    assert "surefoot pull" in run("agent", granite, "Ask.", "--agent", tmp_path / "lead.md", *store).stderr


def test_perplexity_is_that_of_transformers(run, exact, server):
    scored = json.loads(run("score", exact, ANSWERS["text"], "--json").stdout)
    assert scored["perplexity"] == pytest.approx(ANSWERS["perplexity"], rel=0.005)
    assert server.call("/v1/score", {"text": ANSWERS["text"]})[1]["tokens"] == scored["tokens"]
    body = {"prompt": ANSWERS["text"], "echo": True, "logprobs": 1, "max_tokens": 0}
    echoed = server.call("/v1/completions", body)[1]["choices"][0]["logprobs"]
    assert "".join(echoed["tokens"]) == ANSWERS["text"] and echoed["token_logprobs"][0] is None
    assert echoed["token_logprobs"][1:] == pytest.approx([token["logprob"] for token in scored["tokens"]])


def test_a_text_longer_than_the_context_is_scored_whole(run, model):
    whole, windowed = (
        json.loads(run("score", model, ANSWERS["text"], "--json", "--ctx", n).stdout) for n in ("512", "16")
    )
    assert [token["id"] for token in windowed["tokens"]] == [token["id"] for token in whole["tokens"]]
    assert windowed["tokens"][:8] == whole["tokens"][:8]


def test_choices_get_the_probabilities_of_their_tokens(server, run, granite):
    prompt, choices = "The capital of France is", [" Rome", " Paris", " a small town"]

    def logprob(text):
        return server.call("/v1/score", {"text": text})[1]["logprob"]

    weights = [math.exp(logprob(prompt + choice) - logprob(prompt)) for choice in choices]
    scored = server.call("/v1/score", {"prompt": prompt, "choices": choices})[1]["choices"]
    assert [each["probability"] for each in scored] == pytest.approx([w / sum(weights) for w in weights], rel=1e-3)
    lines = run("score", granite, "Which is a fruit, Apple or Chair? One word.", "--choice", "Chair,Apple").stdout
    assert float(lines.splitlines()[1].removesuffix("Apple")) > 0.8


def test_a_configured_adapter_is_found_beside_its_file_and_can_be_switched_off(run, model, tmp_path):
    shutil.copytree(PIRATE, tmp_path / "lora")
    (tmp_path / "config.yaml").write_text("lora: sea=lora\n")
    command = ["run", model, QUESTION, "--config", tmp_path / "config.yaml"]
    assert run(*command, "--adapter", "sea").stdout.startswith("Arr")
    assert run(*command, "--adapter", "").stdout.startswith("The capital")


def test_a_file_is_scored_and_raw_choices_continue_the_prompt(run, exact, server, tmp_path):
    (tmp_path / "a.txt").write_text(ANSWERS["text"], encoding="utf-16")
    scored = json.loads(run("score", exact, "--file", tmp_path / "a.txt", "--json").stdout)
    assert scored["perplexity"] == pytest.approx(ANSWERS["perplexity"], rel=0.005)
    assert "--file" in run("score", exact, tmp_path / "a.txt").stderr
    body = {"prompt": "The capital of France is", "choices": ["Rome", "Paris"]}
    raw = json.loads(run("score", exact, body["prompt"], "--choice", "Rome,Paris", "--raw", "--json").stdout)
    assert raw["choices"] == server.call("/v1/score", body)[1]["choices"]


def test_prompt_logprobs_give_each_token_with_the_likeliest(server):
    body = {"prompt": ANSWERS["text"], "prompt_logprobs": 1, "max_tokens": 1}
    first, *rest = server.call("/v1/completions", body)[1]["choices"][0]["prompt_logprobs"]
    given = [max(entries.values(), key=lambda entry: entry["rank"]) for entries in rest]
    assert first is None and all(min(entry["rank"] for entry in entries.values()) == 1 for entries in rest)
    perplexity = math.exp(-sum(entry["logprob"] for entry in given) / len(given))
    assert perplexity == pytest.approx(ANSWERS["perplexity"], rel=0.005)
