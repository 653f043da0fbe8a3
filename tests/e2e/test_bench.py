"""`surefoot bench` on the trained model. It checks what is reported, never how fast anything was."""

import json
import subprocess
from xml.etree import ElementTree


def test_the_built_in_workloads_give_a_table_a_report_and_a_chart(surefoot, model, tmp_path):
    command = [surefoot, "bench", model, "--limit", "1", "--variants", "default,plain", "--threads", "1"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    # A table of times for each workload, and one of accuracy for the two with expected answers.
    assert result.stdout.count("| surefoot plain ") == 5

    report = json.loads((tmp_path / "surefoot-bench.json").read_text())
    assert [workload["name"] for workload in report["workloads"]] == ["tool_calls", "extraction", "free_text"]
    for workload in report["workloads"]:
        assert workload["summary"]["surefoot plain"]["identical"] == 1
        for sample in workload["cases"][0]["samples"].values():
            assert sample["timings"]["cache_n"] >= sample["prompt_tokens"] - 1
    assert "surefoot plain" in "".join(ElementTree.parse(tmp_path / "surefoot-bench.svg").getroot().itertext())


def test_a_model_that_does_not_load_is_explained(surefoot, tmp_path):
    (tmp_path / "broken.gguf").write_text("not a model")
    result = subprocess.run([surefoot, "bench", "broken.gguf"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 2
    assert "GGUF" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["broken.gguf"]
