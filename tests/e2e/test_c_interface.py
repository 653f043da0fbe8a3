"""libsurefoot.so as a file, and its examples and snapshots on the trained model."""

import ctypes
import json
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROMPT = "The three largest cities of Portugal, and what each is known for. " * 8


def output_of(*command, cwd=None):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, cwd=cwd)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture(scope="module")
def library(surefoot):
    return surefoot.parent / "libsurefoot.so"


@pytest.fixture(scope="module")
def examples(surefoot):
    return surefoot.parent / "tests" / "capi"


def test_it_exports_the_pinned_functions_and_nothing_else(library):
    def functions_in(path):
        return sorted(re.findall(r"^\w[\w* ]* (surefoot_\w+)\(", (ROOT / path).read_text(), re.MULTILINE))

    exported = sorted(line.split()[-1] for line in output_of("nm", "-D", "--defined-only", library).splitlines())
    assert exported == functions_in("tests/capi/layout.c") == functions_in("include/surefoot/surefoot.h")
    assert "[libsurefoot.so.0]" in output_of("readelf", "--dynamic", library)
    # It must not find its llama.cpp in the process either.
    assert not re.search(r"llama|ggml|gguf|llg_", output_of("nm", "-D", "--undefined-only", library))


def test_the_c_example_answers_as_the_command_line_does(surefoot, examples, granite, tmp_path):
    source = (ROOT / "examples" / "extract.c").read_text()
    literals = re.findall(r'"(?:[^"\\]|\\.)*"', source[source.index("body[] =") : source.index("int main")])
    body = json.loads("".join(map(json.loads, literals)))
    schema = tmp_path / "schema.json"
    schema.write_text(json.dumps(body["json_schema"]))

    answer = json.loads(output_of(examples / "example_extract", granite, "1"))["choices"][0]["message"]["content"]
    assert json.loads(answer) == {"guest_name": "Maria Santos", "city": "Lisbon", "nights": 3}
    prompt = body["messages"][0]["content"]
    assert answer == output_of(surefoot, "run", granite, prompt, "--schema", schema, "--threads", "1").strip()


def test_the_cpp_example_writes_without_a_letter(examples, model):
    plain, processed = output_of(examples / "example_processor", model, "1").splitlines()
    assert "e" in plain
    assert "e" not in processed.lower()
    assert len(processed.split()) > 8


def test_a_resumed_snapshot_goes_on_as_the_command_line_does(surefoot, library, model, tmp_path):
    c = ctypes.CDLL(str(library))

    def call(name, *arguments):
        assert getattr(c, f"surefoot_{name}")(*arguments) == 0, name

    def opened(name, *arguments):
        handle = ctypes.c_void_p()
        call(name, *arguments, ctypes.byref(handle))
        return handle

    def generate(sequence, count):
        for _ in range(count):
            call("sequence_generate_next_token", sequence, None)
        text = ctypes.c_char_p()
        call("sequence_output", sequence, ctypes.byref(text), None)
        output = text.value.decode()
        c.surefoot_free(text)
        return output

    options = (ctypes.c_uint32 * 16)(64)
    options[11] = 1  # threads
    engines = [opened("engine_load", bytes(model), options) for _ in range(2)]
    first = opened("sequence_new", engines[0], b'{"temperature": 0.8, "seed": 5}')
    call("sequence_append_text", first, PROMPT.encode())
    generate(first, 6)
    frozen = opened("sequence_freeze", first)
    call("snapshot_save", frozen, bytes(tmp_path / "saved"))
    loaded = opened("snapshot_load", bytes(tmp_path / "saved"))
    resumed = opened("sequence_resume", engines[1], loaded)
    call("sequence_prefill", resumed, 0)  # it would time out if the prompt were still to be computed
    outputs = {generate(sequence, 10).strip() for sequence in (first, resumed)}
    for kind, handles in (("engine", engines), ("sequence", (first, resumed)), ("snapshot", (frozen, loaded))):
        for handle in handles:
            getattr(c, f"surefoot_{kind}_free")(handle)

    flags = ["--raw", "--temperature", "0.8", "--seed", "5", "--max-tokens", "16", "--threads", "1"]
    printed = subprocess.run([surefoot, "run", model, PROMPT, *flags], capture_output=True, text=True, timeout=300)
    assert outputs == {printed.stdout.strip()}


def test_the_manual_s_examples_run(library, model, tmp_path):
    blocks = re.findall(r"```cpp\n(.*?)```", (ROOT / "docs" / "c.md").read_text(), re.DOTALL)
    (tmp_path / "manual.cpp").write_text(
        "#include <cmath>\n#include <iostream>\n#include <surefoot/surefoot.hpp>\n"
        "int main(int, char** argv) { const surefoot::Engine engine(argv[1], {.threads = 1});\n" + "".join(blocks) + "}"
    )
    program = tmp_path / "manual"
    flags = ["-std=c++20", f"-I{ROOT / 'include'}", f"-Wl,-rpath,{library.parent}"]
    output_of("c++", *flags, tmp_path / "manual.cpp", library, "-o", program)
    *chunks, extracted = [json.loads(line) for line in output_of(program, model, cwd=tmp_path).splitlines()]
    assert chunks[-1]["choices"][0]["finish_reason"] in {"stop", "length"}
    assert extracted["source"] == "note" and (tmp_path / "cities.csv").exists()
    assert (tmp_path / "lisbon.snapshot").read_bytes().startswith(b"surefoot snapshot 1\n")
