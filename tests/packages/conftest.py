"""Makes each kind of package from a finished build, and then puts the build folder out of reach.

Run it from the root of the checkout: python -m pytest tests/packages
"""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.e2e.conftest import model, surefoot  # noqa: F401
from tests.packages.commands import run


@dataclass
class Packages:
    build: Path  # where the build folder was
    tarball: Path
    deb: Path
    installed: Path  # by `cmake --install`, and moved since
    tiny_model: Path


@pytest.fixture(scope="session")
def build_settings(surefoot):  # noqa: F811
    """The entries of the build's CMakeCache.txt."""
    return dict(re.findall(r"^(\w+):\w+=(.*)$", (surefoot.parent / "CMakeCache.txt").read_text(), re.MULTILINE))


@pytest.fixture(scope="session")
def packages(surefoot, model, build_settings, tmp_path_factory):  # noqa: F811
    # The fixtures among the parameters need the build folder, so they have to come first.
    build = surefoot.parent
    folder = tmp_path_factory.mktemp("packages")
    run("cpack", "--config", build / "CPackConfig.cmake", "-B", folder)
    run("cmake", "--install", build, "--prefix", folder / "prefix", "--strip")
    run(build / "tests" / "packages" / "write_tiny_model", folder / "tiny.gguf")
    [tarball], [deb] = folder.glob("*.tar.gz"), folder.glob("*.deb")
    hidden = build.rename(build.with_name(build.name + "-hidden"))
    yield Packages(build, tarball, deb, (folder / "prefix").rename(folder / "moved"), folder / "tiny.gguf")
    hidden.rename(build)


@pytest.fixture(scope="session")
def trees(packages, tmp_path_factory):
    """The prefix under which each package's files lie."""
    folder = tmp_path_factory.mktemp("unpacked")
    run("tar", "-xf", packages.tarball, cwd=folder)
    [top] = folder.iterdir()
    run("dpkg-deb", "--extract", packages.deb, folder / "deb")
    return {"tarball": top.rename(folder / "moved"), "deb": folder / "deb" / "usr", "installed": packages.installed}


@pytest.fixture
def build_environment(packages, build_settings, tmp_path):
    """In it, a build under tmp_path gets all its objects from ccache."""
    return os.environ | {
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "CARGO_TARGET_DIR": build_settings["SUREFOOT_CARGO_DIR"],
        "CC": build_settings["CMAKE_C_COMPILER"],
        "CXX": build_settings["CMAKE_CXX_COMPILER"],
        "CMAKE_ARGS": f"-DSUREFOOT_WERROR={build_settings['SUREFOOT_WERROR']}",
        # ccache compares the paths under this folder as seen from the build folder, which lies in the sources.
        "CCACHE_BASEDIR": str(tmp_path),
        "TMPDIR": str(tmp_path),
        "SKBUILD_BUILD_DIR": "build",
    }


@pytest.fixture
def pip(build_environment, tmp_path):
    """Runs pip in a fresh virtual environment, tmp_path/venv."""
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    return lambda *arguments: run(tmp_path / "venv" / "bin" / "pip", *arguments, cwd=tmp_path, env=build_environment)
