"""The check of the include direction, on trees that hold one file."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def check(tree, file, header):
    shutil.copy(ROOT / "CMakeLists.txt", tree)
    (tree / file).parent.mkdir(parents=True)
    (tree / file).write_text(f'#include <vector>\n#include "{header}"\n')
    return subprocess.run([sys.executable, ROOT / ".ci" / "check_includes.py", tree], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("file", "header"),
    [
        ("src/agent/loop.cpp", "mcp/client.h"),
        ("src/agent/store.cpp", "sqlite3.h"),
        ("src/capi/agent.cpp", "surefoot/surefoot.h"),
        ("apps/cli/main.cpp", "server/server.h"),
        ("include/surefoot/surefoot.hpp", "surefoot/surefoot.h"),
    ],
)
def test_an_include_of_an_earlier_folder_passes(tmp_path, file, header):
    result = check(tmp_path, file, header)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("file", "header"),
    [
        ("src/base/text.h", "engine/engine.h"),
        ("src/chat/tools.cpp", "mcp/client.h"),
        ("src/mcp/client.cpp", "agent/tool.h"),
        ("src/mcp/client.cpp", "base/../agent/tool.h"),
        ("src/agent/builtin/files.cpp", "capi/handles.h"),
        ("src/agent/loop.cpp", "surefoot/surefoot.h"),
        ("src/capi/engine.cpp", "server/server.h"),
        ("src/capi/engine.cpp", "llama.h"),
        ("apps/server/server.cpp", "cli/console.h"),
        ("include/surefoot/surefoot.hpp", "base/error.h"),
        ("include/surefoot/surefoot.hpp", "nlohmann/json.hpp"),
        ("examples/extract.c", "llguidance.h"),
    ],
)
def test_any_other_include_fails_and_is_named(tmp_path, file, header):
    result = check(tmp_path, file, header)
    assert result.returncode == 1
    assert result.stderr.startswith(f"{file}:2: ")
    assert header in result.stderr


def test_a_folder_without_a_place_in_the_order_fails(tmp_path):
    result = check(tmp_path, "src/new/file.h", "base/text.h")
    assert (result.returncode, result.stderr) == (1, "src/new: CMakeLists.txt does not list this folder\n")
