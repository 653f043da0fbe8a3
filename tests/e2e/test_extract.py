"""`surefoot extract`, and `Model.extract_documents`."""

import csv
import json
import os
import pty
import signal
import subprocess
from decimal import Decimal
from pathlib import Path

import pydantic
import pytest
from offloading import ON_GPU
from python_package import sf
from serving import wait_until

INVOICES = Path(__file__).resolve().parents[2] / "examples" / "invoices"
CITIES = ["Lisbon", "Oslo", "Vienna", "Dublin", "Madrid", "Prague"]


class Trip(pydantic.BaseModel):
    city: str = pydantic.Field(description="The city that is visited")


class Command:
    def __init__(self, surefoot, model):
        self.start = [surefoot, "extract", model, "--schema", "schema.json", "--threads", "1"]

    def __call__(self, *arguments, stdin=b""):
        done = subprocess.run([*self.start, *arguments], input=stdin, capture_output=True, timeout=900)
        return done.returncode, done.stdout.decode(), done.stderr.decode()

    def popen(self, *arguments, **options):
        return subprocess.Popen([*self.start, *arguments], **options)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    (tmp_path / "schema.json").write_text(json.dumps(Trip.model_json_schema()))
    return tmp_path / "in"


@pytest.fixture
def extract(surefoot, granite):
    return Command(surefoot, granite)


def lines_of(text):
    return [json.loads(line) for line in text.splitlines()]


def test_a_folder_gives_records_with_true_spans_and_an_error_line_for_a_bad_file(extract, folder):
    (folder / "a.txt").write_bytes("\ufeff\r\nCafé notes 😀\r\nWe fly to Lisbon in May.\r\n".encode())
    (folder / "b.bin").write_bytes(bytes(64))
    (folder / "c.txt").write_text("The conference takes us to Oslo.", encoding="utf-16")
    status, out, err = extract("./in/", "--quote")
    first, bad, last = lines_of(out)
    assert status == 1 and err.startswith("3 documents in ") and err.endswith(": 2 extracted, 1 failed\n")
    assert (bad["source"], bad["error"]["code"]) == ("in/b.bin", "unsupported")
    for line, encoding, city in [(first, "utf-8-sig", "Lisbon"), (last, "utf-16", "Oslo")]:
        detail = line["fields"]["/city"]
        assert line["record"] == {"city": city} and 0.3 < detail["confidence"] <= 1
        assert Path(line["source"]).read_text(encoding=encoding)[slice(*detail["span"])] == city


def test_a_column_on_standard_input_becomes_csv(extract):
    table = "Ref;Note\r\n=1+1;Café break, then on to Vienna\r\n".encode("cp1252")
    flags = ["--column", "note", "--id-column", "ref", "--encoding", "windows-1252", "--format", "csv"]
    status, out, _ = extract("-", *flags, stdin=table)
    (row,) = csv.DictReader(out.splitlines())
    assert (status, row["source"], row["city"], row["error"]) == (0, "'-#=1+1", "Vienna", "")


def test_a_document_longer_than_the_context_is_read_to_its_end(extract):
    text = "".join(f"Item {n} of the agenda was approved without debate.\n" for n in range(30))
    text += "The city that we will visit is Prague.\n"
    status, out, err = extract("--ctx", "256", stdin=text.encode())
    (line,) = lines_of(out)
    assert (status, line["record"]) == (0, {"city": "Prague"}) and "(1 in parts)" in err
    assert text[slice(*line["fields"]["/city"]["span"])] == "Prague"


def test_an_answer_that_was_cut_short_is_an_error_line(extract):
    status, out, _ = extract("--max-tokens", "2", stdin=b"We fly to Lisbon.")
    (line,) = lines_of(out)
    assert status == 1 and "record" not in line and "raise --max-tokens" in line["error"]["message"]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["absent"], "cannot read absent"),
        (["in"], "no document in in"),
        (["t.csv", "--column", "body"], 'no column "body"; it has "id", "text"'),
        (["t.csv", "--id-column", "id"], "--column"),
        (["t.csv", "--encoding", "klingon"], "klingon"),
        (["-", "--out", "t.csv"], "t.csv exists"),
        (["t.csv", "--out", "in"], "regular file"),
        (["t.csv", "--out", "absent/out.jsonl"], "cannot write absent/out.jsonl"),
    ],
)
def test_a_mistake_is_found_before_the_model_is_looked_for(surefoot, arguments, complaint):
    Path("t.csv").write_text("id,text\n1,a\n")
    status, out, err = Command(surefoot, "absent.gguf")(*arguments)
    assert (status, out) == (2, "") and complaint in err
    assert Path("t.csv").read_text() == "id,text\n1,a\n"


def test_the_same_command_resumes_after_a_kill_and_an_interrupt(surefoot, model, folder):
    extract = Command(surefoot, model)
    for number, city in enumerate(CITIES * 3):
        (folder / f"{number:02}.txt").write_text(f"Trip {number} goes to {city}.")
    arguments = ["in", "--out", "in/out.jsonl", "--parallel", "2"]
    out = folder / "out.jsonl"

    def written():
        return out.read_bytes().count(b"\n") if out.exists() else 0

    for stop, status in [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 1)]:
        before = written()
        with extract.popen(*arguments) as process:
            wait_until(lambda before=before: written() > before)
            process.send_signal(stop)
        assert process.returncode == status and written() < 18
    kept = written()
    status, _, err = extract(*arguments)
    assert status == 0 and f"{18 - kept} extracted, {kept} kept from before" in err

    resumed = out.read_text()
    out.unlink()
    assert [line["source"] for line in lines_of(resumed)] == [f"in/{number:02}.txt" for number in range(18)]
    fresh = extract("in", "--parallel", "5")[1]
    assert [line["record"] for line in lines_of(resumed)] == [line["record"] for line in lines_of(fresh)]
    assert ON_GPU or resumed == fresh


def test_a_terminal_gets_a_progress_bar(surefoot, model, folder):
    (folder / "a.txt").write_text("We fly to Lisbon.")
    terminal, device = pty.openpty()
    with Command(surefoot, model).popen("in", stdout=subprocess.DEVNULL, stderr=device) as process:
        os.close(device)
        shown = b""
        while b"failed" not in shown:
            shown += os.read(terminal, 4096)
    os.close(terminal)
    assert process.returncode == 0 and b"] 0 of 1" in shown and b"\r\x1b[K1 document in" in shown


def test_python_gives_typed_records_with_evidence(granite, folder):
    class Bill(pydantic.BaseModel):
        total: Decimal = pydantic.Field(description="The total due")

    class Northern(Trip):
        @pydantic.field_validator("city")
        @classmethod
        def is_northern(cls, city):
            assert city == "Oslo", "too far south"
            return city

    texts = {"first": "We fly to Oslo in May.", "blank": " ", "third": "We fly to Madrid in May."}
    with sf.Model(granite, threads=1, parallel=2) as loaded:
        first, blank, third = loaded.extract_documents(Northern, texts, quote=True)
        assert (first.source, first.record, first.error) == ("first", Northern(city="Oslo"), None)
        assert first.fields["/city"].span == (10, 14)
        assert (blank.record, blank.error.code) == (None, "invalid_input")
        assert third.record is None and "too far south" in str(third.error)

        pdf, out = INVOICES / "print-shop.pdf", folder / "bills.csv"
        assert [each.record for each in loaded.extract_documents(Bill, pdf, out=out)] == [Bill(total="251.55")]
        assert list(loaded.extract_documents(Bill, [pdf], out=out)) == []
        assert [row["total"] for row in csv.DictReader(out.read_text("utf-8-sig").splitlines())] == ["251.55"]
