"""The Python package's models, streams, processors, sequences and schemas, on the trained model."""

import contextlib
import copy
import dataclasses
import datetime
import enum
import json
import logging
import pickle
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from typing import Annotated, Literal

import numpy as np
import pydantic
import pytest
from python_package import sf
from serving import user

QUESTION = "What is the capital of France?"
LETTERS = "a b c d e f"
ENDLESS = {"ignore_eos": True, "max_tokens": 1000}


@pytest.fixture(scope="module")
def loaded(model):
    with sf.Model(model, threads=1, context=2048) as loaded:
        yield loaded


def content(response):
    return response["choices"][0]["message"]["content"]


def fails_with(code, match=None):
    return pytest.raises(sf.Error, match=match, check=lambda error: error.code == code)


class Visit(pydantic.BaseModel):
    city: Literal["London", "Paris"]
    date: datetime.date


def test_extract_gives_a_value_of_the_type(loaded):
    @dataclasses.dataclass
    class Place:
        city: Literal["London", "Paris"]

    text = "As JSON: the city is Paris, and the date is 2027-05-14."
    assert loaded.extract(Visit, text) == Visit(city="Paris", date=datetime.date(2027, 5, 14))
    assert loaded.extract(Place, user(text)) == Place("Paris")
    assert loaded.extract({"const": [1, "é"]}, text) == [1, "é"]


def test_keys_that_a_type_would_throw_away_are_not_allowed():
    class Open(pydantic.BaseModel, extra="allow"):
        visit: Visit

    visit = {"city": "Paris", "date": "2027-05-14"}
    assert sf.Schema(Open).check({"visit": visit, "more": 1}) is None
    assert sf.Schema(Open).check({"visit": visit | {"more": 1}}).keyword == "additionalProperties"


class Cat(pydantic.BaseModel):
    kind: Literal["cat"] = "cat"


class Dog(pydantic.BaseModel):
    kind: Literal["dog"] = "dog"


class Rank(enum.IntEnum):
    FIRST = 1


@pytest.mark.parametrize(
    ("kind", "allowed", "refused"),
    [
        (Annotated[Cat | Dog, pydantic.Field(discriminator="kind")], {"kind": "dog"}, {}),
        (Decimal, "-0.123456789012345678", "$12.50"),
        (Annotated[Decimal, pydantic.Field(max_digits=4, decimal_places=2)], "12.50", "112.5"),
        (Annotated[Decimal, pydantic.Field(le=10, decimal_places=2)], 9.99, 9.999),
        (Annotated[Decimal, pydantic.Field(le=10)], 10, "11"),
        (datetime.datetime, "2027-05-14T15:30:00", "2027-05-14T25:30:00"),
        (datetime.time, "15:30:00+09:00", "soon"),
        (pydantic.NaiveDatetime, "2027-05-14T15:30", "2027-05-14T15:30:00Z"),
        (pydantic.AwareDatetime, "2027-05-14T15:30:00Z", "2027-05-14T15:30:00"),
        (dict[int, bool], {"-1": True}, {"one": True}),
        (dict[Rank, bool], {"1": True}, {"2": True}),
        (dict[Annotated[str, pydantic.Field(pattern="^[A-Z]{3}$")], bool], {"EUR": True}, {"euro": True}),
        (Annotated[int, pydantic.AfterValidator(abs), pydantic.Field(le=5)], 5, 6),
        (pydantic.UUID4, "12345678-1234-4234-8234-123456789abc", "12345678-1234-1234-8234-123456789abc"),
        (pydantic.create_model("Limit", most=(float, float("inf"))), {"most": 1}, {"most": "1"}),
    ],
)
def test_a_types_schema_allows_what_pydantic_takes(loaded, kind, allowed, refused):
    schema = sf.Schema(kind)
    assert schema.check(allowed) is None and schema.check(refused) is not None
    pydantic.TypeAdapter(kind).validate_json(json.dumps(allowed))
    # No ValidationError, whatever the model makes of it.
    with contextlib.suppress(sf.IncompleteAnswer):
        loaded.extract(kind, f"Repeat this: {refused}", max_tokens=45)


def test_a_class_is_a_response_format(loaded):
    for name in ("response_format", "json_schema"):
        Visit.model_validate_json(content(loaded.chat("Paris, 2027-05-14", temperature=0, **{name: Visit})))


def test_extract_never_returns_what_is_cut_short_or_refused_by_a_validator(loaded):
    class Picky(pydantic.BaseModel):
        sure: bool

        @pydantic.field_validator("sure")
        def never(cls, _):
            raise ValueError("never")

    with pytest.raises(sf.IncompleteAnswer, match="max_tokens") as caught:
        loaded.extract(Visit, QUESTION, max_tokens=2)
    assert caught.value.text.startswith("{")
    # What there is of a number is valid JSON.
    with pytest.raises(sf.IncompleteAnswer):
        loaded.extract(int, QUESTION, max_tokens=2, logit_bias={loaded.tokenize("7")[0]: 100})
    with pytest.raises(pydantic.ValidationError, match="never"):
        loaded.extract(Picky, QUESTION)


def test_chat_completion_and_their_streams_agree(loaded):
    fields = {"temperature": 0, "max_tokens": 7}
    answer = content(loaded.chat(user(QUESTION), **fields))
    assert answer == "The capital of France is Paris."
    stream = loaded.stream(QUESTION, **fields)
    assert "".join(stream) == answer == content(stream.response())
    assert list(stream) == []
    chunks = list(loaded.chat(QUESTION, stream=True, **fields))
    assert chunks[-1]["choices"][0]["finish_reason"] == "length"
    assert loaded.complete(LETTERS, temperature=0, max_tokens=np.int64(2))["choices"][0]["text"] == " g h"


def test_a_function_is_a_tool_in_chat(loaded):
    def weather(city: Literal["Paris"]):
        """Gives the weather."""

    reply = loaded.chat("Weather?", tools=[weather], tool_choice="required", parallel_tool_calls=False, temperature=0)
    (call,) = reply["choices"][0]["message"]["tool_calls"]
    assert call["function"] == {"name": "weather", "arguments": '{"city": "Paris"}'}


def test_bad_input_is_named(loaded, model):
    with fails_with("not_found", "absent.gguf"):
        sf.Model("absent.gguf")
    with pytest.raises(sf.Error, match="temprature") as caught:
        loaded.chat(QUESTION, temprature=0)
    again = pickle.loads(pickle.dumps(caught.value))
    assert (again.code, again.param) == (caught.value.code, "temprature")
    with fails_with("context_overflow"):
        loaded.chat("word " * 3000)
    for option in ({"threads": -1}, {"context": 2**32 + 512}, {"speculate": False}, {"kernels": "fast"}):
        with pytest.raises(ValueError, match=next(iter(option))):
            sf.Model(model, **option)
    with pytest.raises(ValueError, match="NUL"):
        loaded.tokenize("a\0b")
    with pytest.raises(OverflowError):
        loaded.detokenize([2**32])
    with pytest.raises(TypeError, match="pickled"):
        copy.deepcopy(loaded)


@pytest.mark.parametrize("how", ["drop", "close"])
def test_a_stream_that_is_let_go_is_cancelled(loaded, how):
    calls = []
    stream = loaded.stream(QUESTION, processor=lambda *_: calls.append(1), **ENDLESS)
    next(stream)
    if how == "drop":
        del stream
    else:
        stream.close()
    seen = len(calls)
    assert loaded.chat(QUESTION, max_tokens=2)["usage"]["completion_tokens"] == 2
    assert len(calls) == seen < ENDLESS["max_tokens"]


def test_another_thread_can_close_a_stream_that_is_being_read(loaded):
    stream = loaded.stream(QUESTION, **ENDLESS)
    with ThreadPoolExecutor() as pool:
        next(stream)
        reading = pool.submit(list, stream)
        stream.close()
        assert reading.exception().code in ("cancelled", "wrong_order")


def test_threads_share_a_model_and_a_waiting_call_leaves_the_gil(loaded):
    # The processor runs on the engine's thread, which needs the GIL while the callers wait.
    def ask(_):
        return content(loaded.chat(QUESTION, temperature=0, max_tokens=3, processor=lambda *_: None))

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(ask, range(3))) == ["The capital of"] * 3


def test_a_processor_edits_the_engines_own_logits(loaded):
    (wanted,) = loaded.tokenize(" z")
    seen = []

    def in_place(logits, tokens):
        seen.append((logits.dtype, logits.shape, logits.flags.owndata, tokens.tolist()))
        logits[wanted] += 1000

    def by_return(logits, _):
        return np.where(np.arange(len(logits)) == wanted, 0.0, -np.inf)

    for processor in (in_place, by_return):
        assert loaded.complete(LETTERS, max_tokens=2, processor=processor)["choices"][0]["text"] == " z z"
    prompt = loaded.tokenize(LETTERS)
    assert seen == [(np.float32, (loaded.vocabulary_size,), False, tokens) for tokens in (prompt, [*prompt, wanted])]
    with fails_with("no_token"):
        loaded.complete(LETTERS, processor=lambda logits, _: logits.fill(-np.inf))
    with pytest.raises(TypeError, match="in place"):
        loaded.complete(LETTERS, processor=lambda *_: 0)


def test_logits_that_are_kept_become_a_copy_and_a_kept_slice_is_an_error(loaded):
    kept = []
    with loaded.sequence(LETTERS, temperature=0) as sequence:
        tokens = [sequence.generate_next_token_with(lambda *both: kept.append(both)) for _ in range(3)]
        with fails_with("callback_failed", "copy"):
            sequence.generate_next_token_with(lambda logits, _: kept.append(logits[:5]))
        kept.pop()
    assert [logits.argmax() for logits, _ in kept] == tokens
    assert [len(before) for _, before in kept] == [6, 7, 8]


def test_a_processors_exception_reaches_the_caller(loaded):
    def fail(logits, _):
        raise ZeroDivisionError(logits)

    with pytest.raises(ZeroDivisionError) as caught:
        loaded.chat(QUESTION, processor=fail)
    before = caught.value.args[0].copy()
    with pytest.raises(ZeroDivisionError):
        list(loaded.stream("Another prompt", processor=fail))
    assert (caught.value.args[0] == before).all()
    with loaded.sequence(LETTERS, temperature=0) as sequence:
        with pytest.raises(ZeroDivisionError):
            sequence.generate_next_token_with(fail)
        assert loaded.detokenize([sequence.generate_next_token()]) == " g"


def test_a_processor_cannot_wait_for_its_own_engine(loaded):
    with fails_with("wrong_order"):
        loaded.complete(LETTERS, processor=lambda *_: loaded.complete(LETTERS, max_tokens=1))
    texts = []
    loaded.complete(LETTERS, max_tokens=1, processor=lambda _, tokens: texts.append(loaded.detokenize(tokens)))
    assert texts == [LETTERS]


def test_a_processor_keeps_its_thread_local_state(loaded):
    local, counts = threading.local(), []

    def count(*_):
        local.calls = getattr(local, "calls", 0) + 1
        counts.append(local.calls)

    loaded.complete(LETTERS, max_tokens=3, temperature=0, processor=count)
    assert counts == [1, 2, 3]


def test_a_sequence_is_truncated_frozen_and_resumed(loaded, tmp_path):
    def finish(sequence):
        while not sequence.finish_reason:
            sequence.generate_next_token()
        return sequence.output, sequence.finish_reason

    sequence = loaded.sequence("a b c", temperature=0, max_tokens=2)
    sequence.append(np.array(loaded.tokenize(" d e f")))
    assert sequence.tokens == loaded.tokenize(LETTERS)
    sequence.freeze().save(tmp_path / "saved")
    assert finish(sequence) == (" g h", "length")
    assert finish(loaded.resume(sf.Snapshot.load(tmp_path / "saved"))) == (" g h", "length")
    sequence.truncate(6)
    sequence.set_options(structured_outputs={"choice": [" x"]})
    assert (len(sequence), finish(sequence)) == (6, (" x", "stop"))
    with fails_with("wrong_order"):
        sequence.generate_next_token()
    (tmp_path / "saved").write_bytes((tmp_path / "saved").read_bytes()[:-1])
    with fails_with("invalid_snapshot"):
        sf.Snapshot.load(tmp_path / "saved")


def test_loading_reports_progress_and_logs_and_takes_its_options(model, caplog):
    reports = []
    with caplog.at_level(logging.DEBUG, "surefoot"):
        other = sf.Model(
            model,
            threads=1,
            context=256,
            speculate="off",
            chat_template=LETTERS,
            progress=lambda report: reports.append((report.action, threading.current_thread())),
        )
    assert ("loading", threading.current_thread()) in reports
    assert any(record.name == "surefoot" for record in caplog.records)
    assert other.context == 256
    assert content(other.chat("ignored", temperature=0, max_tokens=1)).strip() == "g"
    timings = other.chat("ignored", structured_outputs={"choice": ["one long forced text"]})["timings"]
    assert timings["steps"] >= timings["predicted_n"]

    sequence = other.sequence(LETTERS, temperature=0)
    other.close()
    other.close()
    with fails_with("wrong_order", "closed"):
        other.chat(QUESTION)
    assert sequence.generate_next_token() > 0
    with pytest.raises(ZeroDivisionError):
        sf.Model(model, progress=lambda _: 1 / 0)


def test_options_choose_the_kernels_the_draft_and_the_device(surefoot, model, caplog, tmp_path):
    def log_of(**options):
        caplog.clear()
        with caplog.at_level(logging.DEBUG, "surefoot"):
            sf.Model(model, context=256, **options).close()
        return caplog.text

    has_kernels = b"none for this CPU" not in subprocess.check_output([surefoot, "--version"])
    assert ("SUREFOOT model buffer" in log_of(gpu_layers=0)) == has_kernels
    assert "SUREFOOT model buffer" not in log_of(kernels="stock")
    assert "K (q8_0)" in log_of(cache_type="q8_0")
    with pytest.raises(ValueError, match="cache_type"):
        sf.Model(model, cache_type="q4_0")

    foreign = tmp_path / "foreign.gguf"
    foreign.write_bytes(model.read_bytes().replace(b"<issue_start>", b"<issue_begin>"))
    assert "without the draft model" in log_of(draft=foreign)
    assert "without the draft model" not in log_of(draft=foreign, draft_anyway=True)
    with fails_with("unsupported", "gpu_layers"):
        sf.Model(model, gpu_layers=1)


def test_compat_takes_models_and_names(loaded, model):
    assert sf.pull("HuggingFaceTB/SmolLM2-135M-Instruct") == model
    assert sf.compat(loaded, model) == sf.Compat(True, "", "")
    with fails_with("not_found"):
        sf.compat(model, "absent.gguf")


def test_a_schema_needs_no_model():
    schema = sf.Schema({"type": "array", "uniqueItems": True, "maxItem": 3})
    assert {"pointer": "", "keyword": "uniqueItems", "by_mask": False} in schema.describe()["keywords"]
    assert "maxItems" in schema.describe()["warnings"][0]
    assert schema.check([1, 2]) is None
    assert schema.check([1, 1]).keyword == "uniqueItems"
    assert schema.check_json("[1,").keyword == "syntax"
    assert sf.Schema(Visit).check({"city": "Rome", "date": datetime.date.today()}).pointer == "/city"
    with fails_with("invalid_constraint"):
        sf.Schema({"type": "word"})
