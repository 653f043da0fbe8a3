"""`inspect`, and the publisher's sampling settings that it shows."""

import json
import struct
import subprocess
import urllib.request

import pytest

HERMES = """\
{% for tool in tools or [] %}{{ tool | tojson }}{% endfor %}
{%- for message in messages %}<|im_start|>{{ message.role }}
{{ message.content }}
{%- for call in message.tool_calls or [] %}{% if not loop.first %}{{ '\\n' }}{% endif %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""


@pytest.fixture
def run(surefoot):
    def invoke(*arguments):
        done = subprocess.run([surefoot, *map(str, arguments)], capture_output=True, text=True, timeout=600)
        return done.returncode, done.stdout, done.stderr

    return invoke


@pytest.fixture(scope="module")
def advised(model, tmp_path_factory):
    """The model, with sampling settings put in front of its metadata."""

    def entry(key, kind, value):
        return struct.pack("<Q", len(key)) + key.encode() + struct.pack("<I", kind) + value

    entries = [
        entry("general.sampling.temp", 6, struct.pack("<f", 1.75)),
        entry("general.sampling.top_k", 5, struct.pack("<i", 30)),
        entry("general.sampling.mirostat", 5, struct.pack("<i", 2)),
    ]
    # Whole blocks of 32 bytes keep the tensors aligned.
    size = sum(map(len, entries)) + len(entry("", 0, b"\0"))
    entries.append(entry("x" * (32 - size % 32), 0, b"\0"))
    whole = model.read_bytes()
    (count,) = struct.unpack_from("<Q", whole, 16)
    path = tmp_path_factory.mktemp("advised") / "advised.gguf"
    path.write_bytes(b"".join([whole[:16], struct.pack("<Q", count + len(entries)), *entries, whole[24:]]))
    return path


def test_it_reports_what_the_models_configuration_says(run, model):
    status, out, err = run("inspect", model, "--json", "--ctx", 1024)
    assert (status, err) == (0, "")
    found = json.loads(out)
    assert (found["architecture"], found["layers"], found["vocabulary"]) == ("llama", 30, 49152)
    assert (found["parameters"], found["trained_context"], found["context"]) == (134_515_008, 8192, 1024)
    # A key and a value of three heads of 64 halves, for each layer and token.
    assert found["memory"]["cache"] == 30 * 1024 * 2 * 3 * 64 * 2
    assert found["memory"]["weights"] == pytest.approx(model.stat().st_size, rel=0.03)
    assert (found["tool_format"], found["reasoning_format"]) == ("generic", None)
    assert (found["sampling"], found["problems"]) == ({}, [])


def test_a_person_is_told_the_same_in_words(run, advised):
    status, out, _ = run("inspect", advised, "--kernels", "stock")
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert status == 0
    assert "size 135 million parameters, Q8_0" in lines
    assert "kernels llama.cpp's" in lines
    assert "sampling mirostat 2, temperature 1.75, top_k 30; used with --publisher-sampling" in lines


def test_a_given_template_decides_the_tool_format(run, model, tmp_path):
    template = tmp_path / "hermes.jinja"
    template.write_text(HERMES)
    found = json.loads(run("inspect", model, "--chat-template", template, "--json")[1])
    assert found["tool_format"] not in ("generic", None)
    call = json.loads(found["sample_call"].strip().removeprefix("<tool_call>").removesuffix("</tool_call>"))
    assert call == {"name": "get_weather", "arguments": {"city": "Lisbon", "days": 3}}

    template.write_text("{% for %}")
    assert run("inspect", model, "--chat-template", template)[:2] == (2, "")


def test_a_model_that_cannot_run_is_described_with_its_problem(run, model, tmp_path):
    broken = tmp_path / "broken.gguf"
    broken.write_bytes(model.read_bytes().replace(b"output_norm.weight", b"output_nerm.weight", 1))
    status, out, _ = run("inspect", broken, "--json")
    found = json.loads(out)
    assert (status, found["architecture"], found["memory"]) == (0, "llama", None)
    assert "output_norm.weight" in found["problems"][0]

    broken.write_text("not a model")
    status, _, err = run("inspect", broken)
    assert status == 2 and "not a GGUF" in err


def test_the_publishers_settings_apply_on_request_and_yield_to_flags(run, advised, model):
    def answer(model, *flags):
        return run("run", model, "Tell a story.", "--max-tokens", 10, "--seed", 3, "--threads", 1, *flags)[1:]

    greedy, _ = answer(advised)
    sampled, notes = answer(advised, "--publisher-sampling")
    assert sampled == answer(advised, "--temperature", 1.75, "--top-k", 30)[0] != greedy
    assert "general.sampling.mirostat" in notes
    assert answer(advised, "--publisher-sampling", "--temperature", 0)[0] == greedy
    assert "has no such settings" in answer(model, "--publisher-sampling")[1]


def test_a_server_takes_them_for_fields_that_a_request_leaves_out(surefoot, advised):
    command = [surefoot, "serve", advised, "--port", "0", "--threads", "1", "--publisher-sampling"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(line.split()[-1] for line in server.stderr if line.startswith("listening on"))
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

            def answer(**fields):
                body = json.dumps({"prompt": "Once upon a time", "max_tokens": 10, "seed": 3} | fields).encode()
                request = urllib.request.Request(url + "/v1/completions", body, {"Content-Type": "application/json"})
                with direct.open(request) as response:
                    return json.load(response)["choices"][0]["text"]

            assert answer() == answer(temperature=1.75, top_k=30) != answer(temperature=1, top_k=0)
        finally:
            server.terminate()
