"""Fixtures for the end-to-end tests, which run the built program on a trained model."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

# The developer's own defaults and Ollama's models must not reach the program.
os.environ["SUREFOOT_CONFIG"] = os.environ["OLLAMA_MODELS"] = os.devnull
# A team's threads spin while they wait for each other, which on a busy machine makes a pass many times slower than one
# thread would. This reaches the program and the library alike, and no answer depends on it.
os.environ["OMP_THREAD_LIMIT"] = os.environ.get("SUREFOOT_TEST_THREADS", "1")
# A script's background job ignores Ctrl-C, and the programs that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def surefoot():
    """The program's path: $SUREFOOT, or else build/surefoot."""
    path = Path(os.environ.get("SUREFOOT", ROOT / "build" / "surefoot")).resolve()
    if not path.is_file():
        pytest.fail(f"{path} does not exist; run make", pytrace=False)
    return path


def pull(surefoot, name):
    pulled = subprocess.run([surefoot, "pull", "--no-warm-up", name], capture_output=True, text=True)
    if pulled.returncode != 0:
        pytest.fail(pulled.stderr, pytrace=False)
    return Path(pulled.stdout.strip())


@pytest.fixture(scope="session")
def model(surefoot):
    """The path of SmolLM2-135M-Instruct at q8_0, which is pulled the first time."""
    return pull(surefoot, "HuggingFaceTB/SmolLM2-135M-Instruct")


@pytest.fixture(scope="session")
def granite(surefoot):
    """The same for granite-4.0-350m, for tests that need a right answer."""
    return pull(surefoot, "ibm-granite/granite-4.0-350m")


@pytest.fixture(scope="session")
def write_tiny_model(surefoot):
    """Writes a model with random weights, for tests that load many."""

    def write(path, seed=1, width=64, layers=2):
        program = surefoot.parent / "tests" / "packages" / "write_tiny_model"
        subprocess.run([program, path, str(seed), str(width), str(layers)], check=True)
        return path

    return write


@pytest.fixture(scope="session")
def shared():
    """The folder of public workloads and schemas beside the checkout."""
    path = ROOT.parent / "shared"
    if not path.is_dir():
        pytest.skip(f"{path} is absent")
    return path
