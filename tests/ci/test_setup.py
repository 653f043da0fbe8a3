"""scripts/setup.sh on pretended systems, which have no compiler or library until their package manager has run."""

import shutil
import subprocess
from pathlib import Path

import pytest

SETUP = Path(__file__).resolve().parents[2] / "scripts" / "setup.sh"
TOOLS = "c++ cmake ninja pkg-config cargo pdftotext bwrap npm python3"
MANAGER = f"""
echo "${{0##*/}} $*" >> "$HOME/calls"
[ "$1" = install ] || exit 0
for tool in {TOOLS}; do ln -s new "$HOME/bin/$tool"; done
"""


@pytest.fixture
def set_up(tmp_path):
    def set_up(kernel, release, *managers):
        folder = tmp_path / "bin"
        folder.mkdir()
        for name in ["bash", "dirname", "env", "grep", "ln", "sed", "sort"]:
            (folder / name).symlink_to(shutil.which(name))
        scripts = {"uname": f"echo {kernel}", "id": "echo 0", "new": "echo 99.0", "dpkg-query": "printf installed"}
        for name, text in (scripts | dict.fromkeys(managers, MANAGER)).items():
            (folder / name).write_text(f"#!/bin/sh\n{text}\n")
            (folder / name).chmod(0o755)
        (tmp_path / "os-release").write_text(release)
        (tmp_path / "calls").touch()
        environment = {"PATH": str(folder), "HOME": str(tmp_path), "OS_RELEASE": str(tmp_path / "os-release")}
        done = subprocess.run([SETUP], env=environment, capture_output=True, text=True)
        return done.returncode, (tmp_path / "calls").read_text(), done.stderr

    return set_up


@pytest.mark.parametrize(
    ("kernel", "release", "managers", "packages"),
    [
        ("Linux", "ID=debian\nVERSION_CODENAME=bookworm\n", ["apt-get"], "g++ cargo-web libfmt-dev bubblewrap"),
        ("Linux", "ID=ubuntu\nID_LIKE=debian\n", ["apt-get", "rustup"], "g++ rustup toolchain libfmt-dev"),
        ("Linux", 'ID=linuxmint\nID_LIKE="ubuntu debian"\n', ["apt-get", "rustup"], "g++ rustup libfmt-dev"),
        ("Linux", "ID=fedora\n", ["dnf"], "gcc-c++ cargo fmt-devel gmock-devel bubblewrap"),
        ("Darwin", "", ["brew"], "rust fmt googletest poppler"),
    ],
)
def test_it_installs_what_is_missing_under_the_systems_own_names(set_up, kernel, release, managers, packages):
    status, calls, errors = set_up(kernel, release, *managers)
    assert status == 0, errors
    assert set(packages.split()) <= set(calls.split())
    assert f"Installing with {managers[0]}: " in errors
    assert ("-dev " in calls) == (managers[0] == "apt-get")


@pytest.mark.parametrize(("kernel", "release"), [("Linux", "ID=arch\n"), ("Darwin", "")])
def test_elsewhere_it_only_lists_them(set_up, kernel, release):
    status, calls, errors = set_up(kernel, release, "apt-get", "dnf")
    assert (status, calls) == (1, "")
    assert "  - CMake 3.25 or later\n" in errors
