"""The packaged program on emulated CPUs, each of which stops it at an instruction that it lacks."""

import json
import os
import re
from pathlib import Path

import pytest

from tests.packages.commands import run

SCHEMA = {"type": "array", "items": {"type": "integer", "minimum": 0, "maximum": 99}, "minItems": 3, "maxItems": 3}


def instruction_sets(*program, **options):
    """The features of llama.cpp's back end, and the name of surefoot's kernels."""
    version = run(*program, "--version", **options)
    return set(re.search(r"^CPU .*:(.*)$", version, re.MULTILINE)[1].split()), version.rpartition(": ")[2].strip()


@pytest.mark.parametrize(
    ("cpu", "has_avx2"),
    [("qemu64", False), ("Nehalem", False), ("SandyBridge", False), ("Haswell", True), ("Haswell,-xsave", False)],
)
def test_the_program_answers_with_the_instructions_that_the_cpu_has(packages, trees, tmp_path, cpu, has_avx2):
    program = ["qemu-x86_64", "-cpu", cpu, trees["tarball"] / "bin" / "surefoot"]
    features, kernels = instruction_sets(*program)
    assert ("AVX2" in features) == has_avx2
    assert "AVX512" not in features
    assert kernels == ("avx2" if has_avx2 else "none for this CPU")

    (tmp_path / "schema.json").write_text(json.dumps(SCHEMA))
    for choice in ["auto", "stock"] if has_avx2 else ["auto"]:
        flags = ["--schema", tmp_path / "schema.json", "--kernels", choice, "--threads", "1"]
        assert len(json.loads(run(*program, "run", packages.tiny_model, "Count.", *flags))) == 3


def test_this_cpu_gets_its_widest_instructions_unless_told_otherwise(trees):
    flags = set(Path("/proc/cpuinfo").read_text().split())
    program = trees["tarball"] / "bin" / "surefoot"
    features, _ = instruction_sets(program)
    for feature, flag in [("AVX2", "avx2"), ("AVX512", "avx512bw"), ("AVX512_VNNI", "avx512_vnni")]:
        assert (feature in features) == (flag in flags)
    if "avx2" in flags:
        features, kernels = instruction_sets(program, env=os.environ | {"SUREFOOT_ISA": "avx2"})
        assert ("AVX512" in features, kernels) == (False, "avx2")


def test_no_back_end_is_loaded_from_the_working_folder(packages, trees, tmp_path):
    (tmp_path / "plant.c").write_text("#include <stdlib.h>\n__attribute__((constructor)) void f(void) { abort(); }\n")
    run("cc", "-shared", "-fPIC", "plant.c", "-o", "plant.so", cwd=tmp_path)
    for name in ["libggml-cpu.so", "libggml-cpu-haswell.so", "libggml-cuda.so", "libfmt.so.9", "libgomp.so.1"]:
        (tmp_path / name).symlink_to("plant.so")
    program = trees["tarball"] / "bin" / "surefoot"
    assert run(program, "run", packages.tiny_model, "Hello", "--choice", "a,b", cwd=tmp_path).strip() in {"a", "b"}
