"""One job on several replicas, and on Ray, against the same job in one process."""

import contextlib
import http.server
import itertools
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from unittest import mock

import pandas
import pyarrow
import pyarrow.parquet
import pytest
from conftest import ROOT
from python_package import VARIABLES, sf
from sealed import NO_TELEMETRY, UNSHARE
from serving import serve, wait_until

CITIES = ["Lisbon", "Oslo", "Vienna", "Dublin", "Madrid", "Prague", "Zürich", "Lyon"]
ROWS = [
    {"id": f"trip-{nights}-{city}", "text": f"Ada stays {nights} nights in {city}."}
    for nights, city in itertools.product(range(2, 27), CITIES)
]
SCHEMA = {
    "type": "object",
    "properties": {"city": {"type": "string", "maxLength": 20}, "nights": {"type": "integer", "maximum": 99}},
    "required": ["city", "nights"],
}


class Job:
    def __init__(self, surefoot, model, folder, rows):
        self.folder, self.out = folder, folder / "out.jsonl"
        (folder / "schema.json").write_text(json.dumps(SCHEMA))
        (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        self.command = [surefoot, "extract", model, "rows.jsonl", "--column=text", "--id-column=id"]
        self.command += ["--schema=schema.json", "--out=out.jsonl"]

    def start(self, servers, *flags):
        flags = [*(f"--server={server.url}" for server in servers), *flags]
        return subprocess.Popen([*self.command, *flags], cwd=self.folder, stderr=subprocess.PIPE, text=True)

    def run(self, servers, *flags):
        return ending(self.start(servers, *flags))

    def lines(self):
        return self.out.read_text().splitlines() if self.out.exists() else []


def ending(process):
    errors = process.communicate(timeout=900)[1]
    return process.returncode, errors


@pytest.fixture
def job(surefoot, model, tmp_path):
    return lambda count: Job(surefoot, model, tmp_path, ROWS[:count])


@pytest.fixture(scope="module")
def alone(surefoot, model, tmp_path_factory):
    job = Job(surefoot, model, tmp_path_factory.mktemp("alone"), ROWS)
    assert job.run([])[0] == 0
    assert len(job.lines()) == 200
    return job.lines()


@pytest.fixture(scope="module")
def steady(surefoot, model):
    with serve(surefoot, model) as server:
        yield server


def test_two_replicas_of_which_one_is_killed_give_each_record_once(surefoot, model, job, steady, alone):
    job = job(200)
    with serve(surefoot, model) as doomed:
        process = job.start([doomed, steady])
        wait_until(lambda: len(job.lines()) >= 60)
        assert doomed.log.read_text().count(" 200\n") >= 10
    status, errors = ending(process)
    assert status == 0, errors
    assert f"going on without {doomed.url}" in errors
    assert job.lines() == alone


def test_a_replica_that_hangs_is_left_behind(surefoot, model, job, steady, alone):
    job = job(30)
    with serve(surefoot, model) as frozen:
        process = job.start([frozen, steady], "--parallel=1")
        wait_until(lambda: job.lines())
        frozen.process.send_signal(signal.SIGSTOP)
        status, errors = ending(process)
    assert (status, job.lines()) == (0, alone[:30])
    assert f"going on without {frozen.url}" in errors


def test_a_job_that_loses_every_replica_stops_and_resumes_anywhere(surefoot, model, job, steady, alone):
    job = job(40)
    with serve(surefoot, model) as only:
        process = job.start([only], "--parallel=1")
        wait_until(lambda: job.lines())
    status, errors = ending(process)
    assert status == 2
    assert f"no server can be reached: {only.url}" in errors
    assert job.lines() == alone[: len(job.lines())] != alone[:40]

    kept = len(job.lines())
    status, errors = job.run([only, steady])
    assert (status, job.lines()) == (0, alone[:40])
    assert f"{kept} kept from before" in errors
    assert "40 kept from before" in job.run([])[1]


def test_options_reach_the_replica_and_a_bad_document_fails_alone(surefoot, model, steady, tmp_path):
    long = "The weather was mild. " * 40
    rows = [ROWS[0], {"id": "empty", "text": " "}, {"id": "long", "text": long + ROWS[1]["text"]}]
    flags = ["--system=Spell cities in capitals.", "--temperature=1.5", "--seed=7", "--logit-bias=34=2.5", "--quote"]
    lines = []
    for name, servers, options in [("near", [], flags), ("far", [steady], flags), ("plain", [steady], [])]:
        (tmp_path / name).mkdir()
        job = Job(surefoot, model, tmp_path / name, rows)
        assert job.run(servers, *options)[0] == 1
        lines.append(job.lines())
    assert lines[0] == lines[1] != lines[2]
    assert ["record" in json.loads(line) for line in lines[1]] == [True, False, True]


def test_a_schema_may_come_from_standard_input(job, steady, alone):
    job = job(1)
    command = [*job.command, "--schema=-", f"--server={steady.url}"]
    done = subprocess.run(command, cwd=job.folder, input=json.dumps(SCHEMA), capture_output=True, text=True)
    assert (done.returncode, job.lines()) == (0, alone[:1]), done.stderr


def test_a_replicas_error_is_the_documents(job, steady):
    job = job(1)
    assert job.run([steady], "--max-tokens=2")[0] == 1
    error = json.loads(job.lines()[0])["error"]
    assert (error["code"], "cut short after 2 tokens" in error["message"]) == ("invalid_answer", True)


def test_a_replica_with_another_model_or_key_is_refused(surefoot, write_tiny_model, model, job, steady, tmp_path):
    job = job(1)
    with serve(surefoot, write_tiny_model(tmp_path / "other.gguf"), "--api-key=sesame") as other:
        assert job.run([steady, other]) == (2, f"error: {other.url} needs --api-key\n")
        assert job.run([other], "--api-key=barley") == (2, f"error: {other.url} refuses the --api-key\n")
        assert job.run([other], "--api-key=sesame") == (
            2,
            f"error: {other.url} does not serve {model}, but other.gguf\n",
        )
    assert job.lines() == []


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--server=localhost:8080"], "--server needs a URL"),
        (["--server=http://127.0.0.1:1", "--ctx=512"], "excludes"),
        (["--server=http://user:secret@127.0.0.1:1/v1/"], "no server can be reached: http://127.0.0.1:1 "),
    ],
)
def test_a_mistake_in_the_flags_is_named(job, flags, complaint):
    status, errors = job(1).run([], *flags)
    assert (status, complaint in errors, "secret" in errors) == (2, True, False), errors


@contextlib.contextmanager
def scripted_replica(name, replies):
    """Answers each extraction with the next status and body; the last is repeated."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def reply(self, status, body):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

        def do_GET(self):
            self.reply(200, json.dumps({"data": [{"id": name, "owned_by": "surefoot"}]}))

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.reply(*(replies.pop(0) if len(replies) > 1 else replies[0]))

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def reply_with(record):
    return 200, f'{{"record":{record},"fields":{{}},"parts":2}}'


def test_a_replica_that_is_busy_or_briefly_down_is_taken_back(model, job):
    job, record = job(1), '{"city": "a,\\"b", "nights": -100000000000000000000001}'
    with scripted_replica(model.name, [(429, ""), (502, "<html>"), reply_with(record)]) as replica:
        status, errors = job.run([replica])
    assert (status, "is back" in errors, "(1 in parts)" in errors) == (0, True, True), errors
    assert f'"record": {record},' in job.lines()[0]


@pytest.mark.parametrize("reply", [(200, "[]"), reply_with('{"city": "Oslo"}')])
def test_a_reply_that_is_no_valid_record_never_becomes_one(model, job, reply):
    job = job(1)
    with scripted_replica(model.name, [reply]) as replica:
        assert job.run([replica])[0] == 1
    assert "a server failed each time" in json.loads(job.lines()[0])["error"]["message"]


def test_two_workers_of_ray_give_each_record_once(model, job, alone):
    folder = job(200).folder
    # Ray's sockets need a short path. Its processes end with their namespace.
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        command = [UNSHARE[0], "--pid", "--fork", "--kill-child", "--mount-proc", *UNSHARE[1:]]
        command += [sys.executable, ROOT / "tests" / "clients" / "ray_job.py", model, folder]
        environment = {"HOME": home, "RAY_TMPDIR": home, "PATH": os.defpath, **NO_TELEMETRY, **VARIABLES}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    rows = pyarrow.parquet.read_table(folder / "parquet").to_pylist()
    assert len({row["worker"] for row in rows}) == 2
    found = [
        {"source": "rows.jsonl#" + row["id"], "record": json.loads(row["record"]), "fields": json.loads(row["fields"])}
        for row in rows
    ]
    assert sorted(found, key=str) == sorted(map(json.loads, alone), key=str)


@pytest.fixture(scope="module")
def stage(model):
    with mock.patch.dict(os.environ, NO_TELEMETRY):
        import surefoot.ray

    return lambda **options: surefoot.ray.Extract(model, SCHEMA, **options)


@pytest.mark.parametrize("form", [dict, pandas.DataFrame, pyarrow.table])
def test_the_stage_takes_each_format_of_batches_and_a_row_fails_alone(stage, alone, form):
    extract = stage(column="body")
    text = ROWS[6]["text"]
    for documents in [[text, None], [text.encode("utf-16"), b"%PDF-1.4 torn"]]:
        batch = extract(form({"n": [1, 2], "body": documents}))
        assert type(batch) is type(form({}))
        good, bad = pyarrow.table(batch).to_pylist()
        assert (good["n"], good["error"], json.loads(good["record"])) == (1, None, json.loads(alone[6])["record"])
        assert (bad["n"], bad["record"], "the document" in bad["error"]) == (2, None, True), bad


def test_the_stage_names_a_mistake(stage):
    with pytest.raises(sf.Error, match="qoute"):
        stage(qoute=True)
    with pytest.raises(ValueError, match="kernels"):
        stage(model_options={"kernels": "fast"})
    with pytest.raises(TypeError, match="out"):
        stage(out="records.jsonl")
    extract = stage()
    for batch, complaint in [({"a": [""]}, "no column 'text'"), ({"text": [1]}, "texts or bytes")]:
        with pytest.raises((KeyError, TypeError), match=complaint):
            extract(batch)
    with pytest.raises(ValueError, match="overwritten"):
        extract({"text": [""], "error": [""]})
