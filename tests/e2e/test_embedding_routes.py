"""The routes for vectors, scores and tokens, on a server that has all three kinds of model."""

import contextlib
import json
import time
from pathlib import Path

import numpy as np
import ollama
import openai
import pytest
from conftest import pull
from serving import serve, user, wait_until
from test_embeddings import MINI, MULTILINGUAL, ORDER, REFERENCE, RERANKING, TEXTS, cosines, expected

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
EMBEDDINGS, RERANK = "/v1/embeddings", "/v1/rerank"
SHORT, LONG = TEXTS[:-1], TEXTS[-1]
PAIRS = {"model": RERANKING["name"], "query": RERANKING["query"], "documents": RERANKING["documents"][:-1]}
SHORT_ORDER = [index for index in ORDER if index < len(PAIRS["documents"])]


def tokens_of(name):
    return [list(map(int, line.split())) for line in REFERENCE["embedders"][name]["tokens"]]


@pytest.fixture(scope="module")
def server(surefoot):
    with serve(surefoot, CHAT_MODEL, MINI, MULTILINGUAL, RERANKING["name"], "--ctx", 512) as running:
        yield running


def answer(server, path, **body):
    status, reply = server.call(path, body)
    assert status == 200, reply
    return reply


def test_openai_s_client_gets_the_vectors_in_both_encodings(server):
    create = openai.OpenAI(base_url=server.url + "/v1", api_key="unused").embeddings.create
    packed, plain = create(model=MINI, input=SHORT), create(model=MINI, input=SHORT, encoding_format="float")
    vectors = [item.embedding for item in packed.data]
    assert cosines(vectors, expected(MINI)[:-1]).min() > 0.9999
    assert np.array_equal(vectors, np.float32([item.embedding for item in plain.data]))
    assert packed.usage.prompt_tokens == sum(map(len, tokens_of(MINI))) and packed.model == MINI
    openai.types.CreateEmbeddingResponse.model_validate(
        answer(server, EMBEDDINGS, model=MINI, input=SHORT), strict=True
    )

    framed = tokens_of(MINI)[0]
    for given in (TEXTS[0], framed, [framed[1:-1]]):
        assert create(model=MINI, input=given).data[0].embedding == pytest.approx(vectors[0], abs=0.001)
    start = np.array(vectors[0][:32])
    cut = create(model=MINI, input=TEXTS[0], dimensions=32).data[0].embedding
    assert cut == pytest.approx(start / np.linalg.norm(start), abs=0.001)


def test_a_long_input_is_refused_or_cut_on_request(server):
    def vector(**more):
        return answer(server, EMBEDDINGS, model=MINI, input=LONG, **more)

    count = answer(server, "/tokenize", model=MINI, prompt=LONG)["count"]
    status, reply = server.call(EMBEDDINGS, {"model": MINI, "input": ["fits", LONG]})
    assert (status, reply["error"]["code"], reply["error"]["param"]) == (400, "context_length_exceeded", "input[1]")
    assert f"has {count} tokens, and this model's maximum context length is 256 tokens" in reply["error"]["message"]
    assert cosines(vector(truncate=True)["data"][0]["embedding"], expected(MINI)[-1]) > 0.9999
    assert vector(truncation=True) == vector(truncate_prompt_tokens=-1) == vector(truncate=True)
    assert vector(truncate_prompt_tokens=9)["usage"]["prompt_tokens"] == 9
    assert "has more than" in server.call(EMBEDDINGS, {"model": MINI, "input": "word " * 10**6})[1]["error"]["message"]


def test_ollama_s_client_gets_them_scaled_or_raw_as_from_ollama(server):
    client = ollama.Client(server.url)
    reply = client.embed(MULTILINGUAL, [TEXTS[3], LONG], keep_alive="5m", options={"temperature": 0})
    theirs = expected(MULTILINGUAL)
    assert cosines(reply.embeddings, theirs[[3, -1]]).min() > 0.9999
    assert np.linalg.norm(reply.embeddings, axis=1) == pytest.approx([1, 1])
    assert reply.prompt_eval_count == len(tokens_of(MULTILINGUAL)[3]) + 128
    assert client.embeddings(MULTILINGUAL, TEXTS[3]).embedding == pytest.approx(theirs[3], abs=0.01)
    assert len(client.embed(MINI, "one", dimensions=8).embeddings[0]) == 8
    assert client.embed(MINI, LONG, options={"num_ctx": 16}).prompt_eval_count == 16
    assert client.embed(MINI).embeddings == []
    with pytest.raises(ollama.ResponseError, match="maximum context length is 256"):
        client.embed(MINI, LONG, truncate=False)
    for normalize, length in ((None, np.linalg.norm(theirs[0])), (True, 1)):
        vector = answer(server, EMBEDDINGS, model=MULTILINGUAL, input=TEXTS[0], normalize=normalize)["data"][0]
        assert np.linalg.norm(vector["embedding"]) == pytest.approx(length, rel=0.002)


def test_reranking(server):
    results = answer(server, RERANK, **PAIRS)["results"]
    logits = np.array(RERANKING["logits"])[SHORT_ORDER]
    assert [result["index"] for result in results] == SHORT_ORDER and "document" not in results[0]
    assert [result["relevance_score"] for result in results] == pytest.approx(1 / (1 + np.exp(-logits)), rel=0.03)

    objects = PAIRS | {"documents": [{"text": text} for text in PAIRS["documents"]]}
    (best,) = answer(server, "/v2/rerank", **objects, top_n=1, return_documents=True, raw_scores=True)["results"]
    assert best["document"] == {"text": PAIRS["documents"][SHORT_ORDER[0]]}
    assert best["relevance_score"] == pytest.approx(logits[0], abs=0.03)

    long = PAIRS | {"query": "ferry", "documents": [LONG]}
    assert server.call(RERANK, long)[1]["error"]["param"] == "documents[0]"
    assert answer(server, "/rerank", **long, max_tokens_per_doc=10)["usage"]["total_tokens"] == 14
    assert answer(server, RERANK, **PAIRS | {"documents": []})["results"] == []


@pytest.mark.parametrize("name", [MINI, MULTILINGUAL])
def test_tokens_are_those_of_transformers(server, name):
    assert [answer(server, "/tokenize", model=name, prompt=text)["tokens"] for text in SHORT] == tokens_of(name)
    bare = answer(server, "/tokenize", model=name, content="two words", with_pieces=True)["tokens"]
    assert [token["piece"] for token in bare] == [" two", " words"]
    assert answer(server, "/detokenize", model=name, tokens=[token["id"] for token in bare])["content"] == "two words"


def test_a_language_model_s_tokens(server):
    def tokenize(**body):
        return answer(server, "/tokenize", model=CHAT_MODEL, **body)

    text = " Grüße<|im_end|>"
    marked, plain = tokenize(content=text)["tokens"], tokenize(content=text, parse_special=False)["tokens"]
    assert marked[-1] == 2 and 2 not in plain
    for tokens in (marked, plain):
        assert answer(server, "/detokenize", model=CHAT_MODEL, tokens=tokens) == {"content": text, "prompt": text}
    assert tokenize(prompt="a b", return_token_strs=True)["token_strs"] == ["a", " b"]
    assert (
        bytes(sum((token["piece"] for token in tokenize(content="ᚠ", with_pieces=True)["tokens"]), [])) == "ᚠ".encode()
    )
    usage = server.chat(model=CHAT_MODEL, messages=user("Hi"), max_tokens=1)["usage"]
    assert tokenize(messages=user("Hi"))["count"] == usage["prompt_tokens"]


@pytest.mark.parametrize(
    ("path", "body", "param", "words"),
    [
        (EMBEDDINGS, {"model": CHAT_MODEL, "input": "a"}, "model", "is a language model, which does not embed"),
        (EMBEDDINGS, {"model": RERANKING["name"], "input": "a"}, "model", "is a reranking model"),
        (RERANK, PAIRS | {"model": MINI}, "model", "does not rerank"),
        ("/v1/chat/completions", {"messages": user("Hi")}, "model", "is an embedding model, which does not generate"),
        (EMBEDDINGS, {}, "input", "is required"),
        (EMBEDDINGS, {"input": []}, "input", "at least one"),
        (EMBEDDINGS, {"input": ["a", {}]}, "input[1]", "must be a string"),
        (EMBEDDINGS, {"input": [1, -1]}, "input", "token ids"),
        (EMBEDDINGS, {"input": [[1], [100257]]}, "input[1]", "check_embedding_ctx_length"),
        (EMBEDDINGS, {"input": ["a"] * 2049}, "input", "at most 2048"),
        (EMBEDDINGS, {"input": "a", "dimensions": 385}, "dimensions", "from 1 to 384"),
        (EMBEDDINGS, {"input": "a", "encoding_format": "int8"}, "encoding_format", "base64"),
        (EMBEDDINGS, {"input": "a", "output_dtype": "int8"}, "output_dtype", "not supported"),
        (RERANK, PAIRS | {"documents": ["a", 1]}, "documents[1]", "must be a string"),
        (RERANK, PAIRS | {"query": LONG}, "query", "maximum context length is 512"),
        ("/tokenize", {"messages": user("Hi")}, "messages", "needs a language model"),
        ("/tokenize", {"content": "a" * (2**20 + 1)}, "content", "1 MiB"),
        ("/detokenize", {"tokens": [30522]}, "tokens", "30522"),
    ],
)
def test_a_bad_request_is_refused_by_name(server, path, body, param, words):
    status, reply = server.call(path, {"model": MINI} | body)
    assert (status, reply["error"]["param"]) == (400, param) and words in reply["error"]["message"]


def test_an_unknown_field_is_named_in_a_header(server):
    with contextlib.closing(server.send(EMBEDDINGS, {"model": MINI, "input": "a", "colour": 1})) as connection:
        assert connection.getresponse().getheader("X-Surefoot-Ignored") == "colour"


def test_a_query_passes_a_corpus_whose_work_ends_when_its_client_leaves(server):
    def is_idle():
        def ticks():
            return sum(map(int, Path(f"/proc/{server.process.pid}/stat").read_text().split()[13:15]))

        before = ticks()
        time.sleep(0.3)
        return ticks() == before

    # It would take a quarter of an hour.
    corpus = server.send(RERANK, PAIRS | {"documents": [LONG] * 2048, "truncate": True})
    assert answer(server, RERANK, **PAIRS)["results"][0]["index"] == SHORT_ORDER[0]
    assert not is_idle()
    corpus.close()
    wait_until(is_idle, 30)


def test_a_server_of_one_embedding_model_needs_no_name_and_keeps_its_key(surefoot):
    with serve(surefoot, pull(surefoot, MINI), "--api-key", "k") as server:
        for path in (EMBEDDINGS, RERANK, "/api/embed", "/api/embeddings", "/tokenize", "/detokenize"):
            assert server.call(path, {})[0] == 401
        status, reply = server.call(EMBEDDINGS, {"input": "a"}, {"Authorization": "Bearer k"})
        assert status == 200 and len(reply["data"][0]["embedding"]) == 384, json.dumps(reply)
