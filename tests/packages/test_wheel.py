"""The Python package, as pip builds it from the last commit."""

import os
import shutil
import zipfile

from tests.e2e.conftest import ROOT
from tests.packages.commands import files_naming_this_machine, loaded_libraries, run


def extracted_record(folder, model):
    for name in ["extract.py", "booking.txt"]:
        shutil.copy(ROOT / "examples" / name, folder)
    environment = {name: value for name, value in os.environ.items() if name != "SUREFOOT_LIBRARY"}
    return run(folder / "venv" / "bin" / "python", "-I", "extract.py", model, cwd=folder, env=environment)


def test_a_wheel_extracts_a_record_once_its_sources_are_gone(pip, model, tmp_path):
    run("git", "clone", "--quiet", ROOT, tmp_path / "clone")
    pip("wheel", "--no-deps", "./clone")
    shutil.rmtree(tmp_path / "clone")
    [wheel] = tmp_path.glob("surefoot-*-py3-none-linux_x86_64.whl")
    assert "surefoot/licenses/THIRD_PARTY_LICENSES.txt" in zipfile.ZipFile(wheel).namelist()

    pip("install", "--no-compile", wheel)
    assert "guest_name='Maria Santos'" in extracted_record(tmp_path, model)
    [package] = tmp_path.glob("venv/lib/*/site-packages/surefoot")
    assert files_naming_this_machine(package) == []
    [fmt] = [path for name, path in loaded_libraries(package / "libsurefoot.so").items() if name.startswith("libfmt")]
    assert fmt.is_relative_to(package)


def test_pip_installs_it_from_git(pip, model, tmp_path):
    pip("install", "--no-compile", f"git+{ROOT.as_uri()}")
    assert "guest_name='Maria Santos'" in extracted_record(tmp_path, model)
