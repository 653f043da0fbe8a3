"""The Python package, as pip builds it from the last commit."""

import json
import os
import shutil
import zipfile
from pathlib import Path

from tests.e2e.conftest import ROOT
from tests.packages.commands import files_naming_this_machine, loaded_libraries, run


def extracted_record(folder, model):
    for name in ["extract.py", "booking.txt"]:
        shutil.copy(ROOT / "examples" / name, folder)
    environment = {name: value for name, value in os.environ.items() if name != "SUREFOOT_LIBRARY"}
    return run(folder / "venv" / "bin" / "python", "-I", "extract.py", model, cwd=folder, env=environment)


def extraction(model, examples):
    return ["extract", model, f"{examples}/booking.txt", f"--schema={examples}/booking.schema.json", "--threads=1"]


def guest_in_a_bare_root(wheel, model):
    """In a file system of Python's packages alone. A manylinux wheel may count on libstdc++, as NumPy's does."""
    root = run(ROOT / "scripts" / "debian_root.sh", "amd64", "python3", "python3-pip-whl", "libstdc++6").strip()
    assert not any(Path(root).rglob("libcurl*"))
    [pip] = Path(root).glob("usr/share/python-wheels/pip-*.whl")
    command = ["bwrap", "--unshare-all", "--clearenv", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    for folder in Path(root).iterdir():
        command += ["--ro-bind", folder, f"/{folder.name}"] if folder.name not in {"proc", "dev", "tmp"} else []
    (home := wheel.parent / "home").mkdir()
    for source, place in [(wheel, wheel.name), (model, "model.gguf"), (ROOT / "examples", "examples")]:
        command += ["--ro-bind", source, f"/tmp/{place}"]
    command += ["--bind", home, "/tmp/home", "--setenv", "HOME", "/tmp/home"]
    install = ["install", "--user", "--break-system-packages", "--no-index", "--no-deps", f"/tmp/{wheel.name}"]
    run(*command, "/usr/bin/python3", f"/{pip.relative_to(root)}/pip", *install)
    line = run(*command, "/tmp/home/.local/bin/surefoot", *extraction("/tmp/model.gguf", "/tmp/examples"))
    return json.loads(line)["record"]["guest_name"]


def test_the_manylinux_wheel_needs_nothing_but_python(pip, build_environment, model, tmp_path):
    run("git", "clone", "--quiet", ROOT, tmp_path / "clone")
    flags = f"CMAKE_FLAGS={build_environment['CMAKE_ARGS']}"
    run("make", "wheel", "BUILD=../out", flags, cwd=tmp_path / "clone", env=build_environment)
    shutil.rmtree(tmp_path / "clone")
    [wheel] = tmp_path.glob("out/packages/surefoot-*-py3-none-manylinux_*_x86_64.whl")
    verdict = run(tmp_path / "out/wheel/venv/bin/python", "-m", "auditwheel", "show", wheel)
    assert f'platform tag: "{wheel.stem.rpartition("-")[2]}"' in " ".join(verdict.split())
    licences = {name.removeprefix("surefoot/licenses/") for name in zipfile.ZipFile(wheel).namelist()}
    assert {
        "THIRD_PARTY_LICENSES.txt",
        "libraries/libcurl4.txt",
        "libraries/libkeyutils1.txt",
        "libraries/GPL-3",
    } <= licences
    assert guest_in_a_bare_root(wheel, model) == "Maria Santos"

    pip("install", "--no-compile", wheel)
    assert "guest_name='Maria Santos'" in extracted_record(tmp_path, model)
    [package] = tmp_path.glob("venv/lib/*/site-packages/surefoot")
    assert files_naming_this_machine(package) + files_naming_this_machine(package.with_name("_surefoot_program")) == []
    [fmt] = [path for name, path in loaded_libraries(package / "libsurefoot.so").items() if name.startswith("libfmt")]
    assert fmt.is_relative_to(package.parent)


def test_pip_installs_it_from_git(pip, model, tmp_path):
    pip("install", "--no-compile", f"git+{ROOT.as_uri()}")
    assert "Maria Santos" in run(tmp_path / "venv" / "bin" / "surefoot", *extraction(model, ROOT / "examples"))
    assert "guest_name='Maria Santos'" in extracted_record(tmp_path, model)
