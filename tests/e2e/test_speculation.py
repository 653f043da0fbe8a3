"""The warm start and `--speculate`, as a user meets them."""

import os
import subprocess

from serving import serve, user

STORY = ["Tell a story about a lighthouse keeper.", "--max-tokens", "80", "--temperature", "0.7", "--seed", "3"]


def test_pull_leaves_a_warm_start_once_unless_told_not_to(surefoot, write_tiny_model, tmp_path):
    model = write_tiny_model(tmp_path / "tiny.gguf")
    drafts = tmp_path / "tiny.gguf.drafts"
    subprocess.run([surefoot, "pull", "--no-warm-up", model], check=True)
    assert not drafts.exists()
    assert subprocess.check_output([surefoot, "pull", model], text=True) == f"{model}\n"
    first = drafts.stat().st_ino
    subprocess.run([surefoot, "pull", model], check=True)
    assert drafts.stat().st_ino == first
    drafts.write_text("damaged")
    subprocess.run([surefoot, "run", model, "Hi", "--max-tokens", "3"], check=False, capture_output=True)
    subprocess.run([surefoot, "pull", model], check=True)
    assert drafts.read_bytes().startswith(b"surefoot drafts 1\n")


def test_no_request_reaches_the_warm_start(surefoot, write_tiny_model, tmp_path):
    model = write_tiny_model(tmp_path / "tiny.gguf")
    subprocess.run([surefoot, "pull", model], check=True)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with serve(surefoot, model) as server:
        server.chat(messages=user("A secret"), max_tokens=40, ignore_eos=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_trees_chains_and_plain_decoding_write_the_same_prose(surefoot, model):
    def run(mode):
        command = [surefoot, "run", model, *STORY, "--speculate", mode, "--trace"]
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | {"NO_COLOR": "1"})

    trees, chains, plain = run("auto"), run("chain"), run("off")
    assert len(plain.stdout) > 100
    assert trees.stdout == chains.stdout == plain.stdout
    assert trees.stderr.count("[r:") > plain.stderr.count("[r:") == 1  # the legend
