"""`--cache-type`, wherever the cache's size counts."""

import json
import subprocess

from serving import serve, user

# Keys and values of 32 numbers in each of two layers: 64 bytes in f16, and a block of 34 in q8_0.
CELLS = 2048
SAVED = CELLS * 2 * 2 * (64 - 34)


def test_inspect_counts_the_smaller_cache(surefoot, write_tiny_model, tmp_path):
    command = [surefoot, "inspect", write_tiny_model(tmp_path / "tiny.gguf"), "--ctx", str(CELLS), "--json"]
    (tmp_path / "config.yaml").write_text("cache-type: q8_0\n")
    halves, flagged, configured = (
        json.loads(subprocess.check_output([*command, *options]))["memory"]["cache"]
        for options in ([], ["--cache-type", "q8_0"], ["--config", tmp_path / "config.yaml"])
    )
    assert flagged == configured == halves - SAVED


def test_a_server_budgets_for_it_and_answers(surefoot, write_tiny_model, tmp_path):
    tiny = write_tiny_model(tmp_path / "tiny.gguf")
    sizes = []
    for name in ("f16", "q8_0"):
        with serve(surefoot, tiny, "--ctx", CELLS, "--cache-type", name, "--verbose") as server:
            assert server.chat(messages=user("Why?"), max_tokens=3, ignore_eos=True)["usage"]["completion_tokens"] == 3
            assert f"K ({name})" in server.log.read_text()
            sizes.append(server.call("/api/ps")[1]["models"][0]["size"])
    assert sizes[0] - sizes[1] > SAVED / 2  # the buffers for computation differ a little too


def test_a_model_that_cannot_take_it_is_refused_by_name(surefoot, write_tiny_model, tmp_path):
    odd = write_tiny_model(tmp_path / "odd.gguf", width=96)
    for command in (["run", odd, "Why?"], ["serve", odd, "--port", "0"], ["bench", odd, "--limit", "1"]):
        arguments = [surefoot, *command, "--cache-type", "q8_0"]
        done = subprocess.run(arguments, cwd=tmp_path, input="", capture_output=True, text=True, timeout=60)
        assert done.returncode == 2
        assert "--cache-type q8_0 does not suit this model: the width of its heads is no multiple of 32" in done.stderr
