"""The tarball, the .deb and the tree that `cmake --install` makes."""

import json
import os
import re
import shlex
import shutil

import pytest

from tests.e2e.conftest import ROOT
from tests.packages.commands import files_naming_this_machine, loaded_libraries, run

# docs/installing.md lists these as what the tarball needs.
SYSTEM_LIBRARIES = {"c", "m", "gcc_s", "stdc++", "gomp", "curl", "crypto", "sqlite3", "ld-linux-x86-64"}


@pytest.fixture(params=["tarball", "deb", "installed"])
def tree(request, trees):
    return trees[request.param]


def binaries(tree):
    return [tree / "bin" / "surefoot", tree / "lib" / "libsurefoot.so.0"]


def dynamic_entries(file, kind):
    return re.findall(rf"\((?:{kind})\).*\[(.*)\]", run("readelf", "--dynamic", file))


def test_the_program_extracts_a_record(tree, model):
    examples = tree / "share" / "doc" / "surefoot" / "examples"
    text = (examples / "booking.txt").read_text()
    command = [tree / "bin" / "surefoot", "run", model, text, "--schema", "booking.schema.json", "--threads", "1"]
    assert json.loads(run(*command, cwd=examples))["guest_name"] == "Maria Santos"


def test_no_file_names_the_machine_that_built_it(tree):
    assert files_naming_this_machine(tree) == []


def test_libraries_are_sought_only_beside_the_file(tree):
    for file in binaries(tree):
        [search_path] = dynamic_entries(file, "RPATH|RUNPATH")
        assert re.fullmatch(r"\$ORIGIN/[^:]+", search_path)


def test_the_tarball_holds_every_library_that_the_manual_does_not_ask_for(trees):
    tree = trees["tarball"]
    for file in binaries(tree):
        found = loaded_libraries(file)
        for user in [file, *(path for path in found.values() if path.is_relative_to(tree))]:
            for soname in dynamic_entries(user, "NEEDED"):
                name = soname.removeprefix("lib").partition(".so")[0]
                assert name in SYSTEM_LIBRARIES or found[soname].is_relative_to(tree), soname


def test_every_tree_has_the_completions(tree):
    for pattern in ["bash-completion/completions/surefoot", "zsh/*/_surefoot", "fish/*/surefoot.fish"]:
        [script] = (tree / "share").glob(pattern)
        assert "__complete" in script.read_text()


def test_every_crate_and_bundled_library_is_credited(trees):
    documents = trees["tarball"] / "share" / "doc" / "surefoot"
    notices = set(re.findall(r"[\w-]+", (documents / "THIRD_PARTY_NOTICES.md").read_text()))
    listing = run("cargo", "tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none", cwd=ROOT / "deps")
    assert {line.split()[0] for line in listing.splitlines()} - notices == {"surefoot-deps"}

    texts = (documents / "THIRD_PARTY_LICENSES.txt").read_text()
    bundled = [path.name.partition(".so")[0] for path in (trees["tarball"] / "lib" / "surefoot").iterdir()]
    for name in ["llama.cpp", "llguidance", "jsonschema", "libcli11", *bundled]:
        assert f"\n{name}" in texts


def test_the_deb_depends_on_the_systems_libraries_and_can_be_installed(packages, trees):
    assert not (trees["deb"] / "lib" / "surefoot").exists()
    depends = run("dpkg-deb", "--field", packages.deb, "Depends")
    assert all(name in depends for name in ["libfmt", "libyaml-cpp", "libedit", "libcurl", "libgomp"])
    assert re.fullmatch(r"\S.* <\S+@\S+>\n", run("dpkg-deb", "--field", packages.deb, "Maintainer"))
    assert (trees["deb"] / "lib" / "systemd" / "system" / "surefoot.service").is_file()
    assert "Inst surefoot" in run("apt-get", "install", "--simulate", "--reinstall", packages.deb)


CONSUMER = """
cmake_minimum_required(VERSION 3.16)
project(consumer {language})
find_package(surefoot 0.1 REQUIRED)
add_executable(consumer {source})
target_link_libraries(consumer PRIVATE surefoot::surefoot)
"""


def build_with_cmake(tree, source):
    language = "C" if source.suffix == ".c" else "CXX"
    (source.parent / "CMakeLists.txt").write_text(CONSUMER.format(language=language, source=source.name))
    run("cmake", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={tree}", ".", cwd=source.parent)
    run("ninja", cwd=source.parent)


def build_with_pkg_config(tree, source):
    environment = os.environ | {"PKG_CONFIG_PATH": str(tree / "lib" / "pkgconfig")}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "surefoot", env=environment))
    compiler = "cc" if source.suffix == ".c" else "c++"
    run(compiler, source, *flags, f"-Wl,-rpath,{tree}/lib", "-o", source.with_name("consumer"))


@pytest.fixture(
    params=[("installed", build_with_cmake), ("tarball", build_with_pkg_config), ("deb", build_with_pkg_config)],
    ids=lambda pair: f"{pair[0]}-{pair[1].__name__}",
)
def run_example(request, trees, model, tmp_path):
    kind, build = request.param

    def run_example(name):
        shutil.copy(trees[kind] / "share" / "doc" / "surefoot" / "examples" / name, tmp_path)
        build(trees[kind], tmp_path / name)
        assert loaded_libraries(tmp_path / "consumer")["libsurefoot.so.0"].is_relative_to(trees[kind])
        return run(tmp_path / "consumer", model, "1", cwd=tmp_path)

    return run_example


def test_a_c_program_builds_and_extracts_a_record(run_example):
    record = json.loads(json.loads(run_example("extract.c"))["choices"][0]["message"]["content"])
    assert record["guest_name"] == "Maria Santos"


def test_a_cpp_program_builds_and_runs_its_processor(run_example):
    plain, without_e = run_example("processor.cpp").strip().splitlines()
    assert "e" in plain
    assert "e" not in without_e
