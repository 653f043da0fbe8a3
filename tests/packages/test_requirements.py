"""A build that lacks something, as pip starts it."""

import subprocess

from tests.e2e.conftest import ROOT


def test_everything_that_is_missing_is_named_with_its_package(tmp_path):
    absent = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ["fmt", "SQLite3", "CLI11", "GTest"]]
    command = ["cmake", "-S", ROOT, "-B", tmp_path, "-G", "Ninja", "-DSKBUILD=2", *absent]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode != 0
    assert "sudo apt-get install libfmt-dev libsqlite3-dev libcli11-dev\n" in result.stderr
