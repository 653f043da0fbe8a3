"""The Python examples, and the samples in the manual."""

import re

import mcp_servers
import pytest
from python_package import ROOT, run_python


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch, model, granite):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", ["docs/python.md", "README.md"])
def test_the_samples_of_the_manual_print_what_they_say(page):
    code = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))
    status, out, err = run_python("-c", code)
    assert (status, err) == (0, "")
    promised = re.findall(r"^print\(.*\)  # (.*)$", code, re.MULTILINE)
    assert promised and [line for line in out.splitlines() if line in promised] == promised


def test_the_extraction_example():
    status, out, err = run_python(ROOT / "examples" / "extract.py")
    assert (status, err) == (0, "")
    assert "guest_name='Maria Santos'" in out and "Leaves on 2027-05-17" in out


def test_the_agent_example(model, tmp_path):
    servers = mcp_servers.write_config(tmp_path / "mcp.json", sums=mcp_servers.sdk())
    status, out, err = run_python(ROOT / "examples" / "agent.py", model, servers, "Add 17 and 25.", "--allow", "add")
    assert status == 0, err
    assert '{"a": 17, "b": 25}) -> 42' in err and out.strip()


def test_the_benchmark_runs(model):
    status, out, err = run_python(ROOT / "bench/python/overhead.py", model, "--tokens=1", "--rounds=2", "--threads=1")
    assert (status, err) == (0, "")
    assert len(re.findall(r"%.*% to .*%", out)) == 5
