"""What the tests of workers and of GPUs share."""

import json
import subprocess

from conftest import ROOT

TEXT = "The quick brown fox jumps over the lazy dog, and then it runs home through the dark and silent wood."


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=900, **options)


def extract_booking(surefoot, model, *flags, **options):
    examples = ROOT / "examples"
    schema = examples / "booking.schema.json"
    return run(surefoot, "extract", model, examples / "booking.txt", "--schema", schema, *flags, **options)


def guest_in(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["record"]["guest_name"]


def printed_json(*command):
    done = run(*command, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def perplexity(surefoot, model, *flags):
    return printed_json(surefoot, "score", model, TEXT, *flags)["perplexity"]
