"""Frameworks finish a task on granite with the address and a model's name, and can reach nothing but the server.

They also set a temperature of 0, so that the tests repeat. SUREFOOT_TEST_SETTINGS={} leaves that out.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest
from sealed import sealed

ROOT = Path(__file__).resolve().parents[2]
SETTINGS = os.environ.get("SUREFOOT_TEST_SETTINGS", '{"temperature": 0}')
ADA = {"name": "Ada", "age": 36}


@pytest.fixture(scope="module")
def run(surefoot, granite):
    with sealed(surefoot, granite, "--ctx", 2048) as server:

        def last_line(*command):
            printed = server.run([*command, SETTINGS], OPENAI_BASE_URL=server.url + "/v1", OPENAI_API_KEY="unused")
            print(printed, server.log.read_text())
            return json.loads(printed.splitlines()[-1])

        yield last_line


@pytest.fixture(scope="module")
def framework(run):
    """The packages are installed the first time."""
    folder = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "surefoot-build" / "frameworks"
    subprocess.run([ROOT / "scripts/python_env.sh", folder, ROOT / "tests/clients/requirements.txt"], check=True)
    return lambda name: run(folder / "bin/python", ROOT / "tests/clients/frameworks.py", name)


def assert_the_second_turn_was_cached(result):
    (prompt, _, answer), (_, cached, _) = result["turns"]
    assert cached >= 0.9 * (prompt + answer)


def assert_the_tool_was_used(result):
    assert result["cities"] == ["Lisbon"]
    assert "23" in result["answer"]
    assert_the_second_turn_was_cached(result)


@pytest.mark.parametrize("name", ["openai_agents", "pydantic_ai"])
def test_an_agent_answers_from_its_tool(framework, name):
    assert_the_tool_was_used(framework(name))


@pytest.mark.parametrize(
    ("name", "error"), [("langchain", "ContextOverflowError"), ("litellm", "ContextWindowExceededError")]
)
def test_a_library_answers_from_its_tool_and_recognises_an_overflow(framework, name, error):
    result = framework(name)
    assert_the_tool_was_used(result)
    over_chat, over_responses = result["overflows"]
    assert error in over_chat
    assert error in over_responses


def test_instructor_fills_its_schema(framework):
    result = framework("instructor")
    assert result["answer"] == [ADA, {"name": "Alan", "age": 41}]
    assert_the_second_turn_was_cached(result)


def test_dspy_fills_its_signature(framework):
    assert framework("dspy")["answer"] == ADA


def test_the_ai_sdk_answers_from_its_tool_and_fills_a_schema(run):
    modules = subprocess.run([ROOT / "scripts/node_env.sh"], check=True, stdout=subprocess.PIPE, text=True).stdout
    result = run("node", ROOT / "tests/node/ai_sdk.mjs", modules.strip())
    assert_the_tool_was_used(result)
    assert result["person"] == ADA
