"""What the tests of workers and of GPUs share."""

import json
import os
import subprocess

from conftest import ROOT

TEXT = "The quick brown fox jumps over the lazy dog, and then it runs home through the dark and silent wood."

# A GPU rounds differently in each batch, so there the tests of caching and speculation cannot ask for the same bits.
ON_GPU = "SUREFOOT_TEST_GPU" in os.environ


class UpToNearTies:
    """A greedy reply's choices, with logprobs. It equals another that parts from it, if at all, only at a near-tie."""

    def __init__(self, choices):
        self.tokens = [(token["bytes"], token["logprob"]) for token in choices[0]["logprobs"]["content"]]

    def __eq__(self, other):
        for (ours, our_logprob), (theirs, their_logprob) in zip(self.tokens, other.tokens, strict=False):
            if abs(our_logprob - their_logprob) > 0.3:
                return False
            if ours != theirs:
                return True
        return len(self.tokens) == len(other.tokens) > 0

    def __repr__(self):
        return repr(self.tokens)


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
