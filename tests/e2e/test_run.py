"""`run`, `chat` and `compat` on the trained model."""

import json
import os
import pty
import re
import select
import signal
import subprocess
from pathlib import Path

import jsonschema
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
QUESTION = "What is the capital of France?"


@pytest.fixture
def run(surefoot, model):
    def invoke(*arguments, stdin=b"", command="run", model=model, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 600} | options
        done = subprocess.run([surefoot, command, model, *map(str, arguments)], input=stdin, **options)
        return done.returncode, (done.stdout or b"").decode(), done.stderr.decode()

    return invoke


def test_a_record_is_the_same_with_and_without_speculation(run):
    schema = EXAMPLES / "booking.schema.json"
    text = (EXAMPLES / "booking.txt").read_text()
    status, out, err = run("-", "--schema", schema, "--stats", stdin=text.encode())
    assert status == 0
    jsonschema.validate(json.loads(out), json.loads(schema.read_text()))
    assert re.search(r"speculation .*: [1-9]\d* tokens were forced", err) and "tokens/s" in err

    as_windows_saves_it = ("\n" + text + "\n").replace("\n", "\r\n").encode("utf-16")
    _, plain, err = run("--schema", schema, "--stats", "--speculate", "off", stdin=as_windows_saves_it)
    assert plain == out
    assert "1.00 tokens a step" in err


def test_each_constraint_flag_holds(run, tmp_path):
    (tmp_path / "g.gbnf").write_text('root ::= "It is " [A-Z] [a-z]{4}\n')
    (tmp_path / "g.lark").write_text('start: "City: " /[A-Z][a-z]{4}/\n')
    assert run(QUESTION, "--choice", "London, Paris")[:2] == (0, "Paris\n")
    assert run(QUESTION, "--regex", r"\d{3}")[1].strip().isdigit()
    assert run(QUESTION, "--grammar", tmp_path / "g.gbnf")[1] == "It is Paris\n"
    assert run(QUESTION, "--grammar", tmp_path / "g.lark")[1] == "City: Paris\n"
    assert run(QUESTION, "--json", "--max-tokens", 20)[1].startswith("{")
    status, out, err = run(QUESTION, "--regex", "a{500}", "--max-tokens", 2)
    assert (status, out[0]) == (1, "a")
    assert "length" in err


def test_sampling_flags_take_effect(run):
    def story(*flags):
        return run("Once upon a time", "--raw", "--max-tokens", 12, "--ctx", 64, *flags)[1]

    greedy = story()
    assert story("--temperature", 1, "--seed", 1) == story("--temperature", 1, "--seed", 1) != greedy
    for narrow in (["--top-k", 1], ["--top-p", 0.001], ["--min-p", 1]):
        assert story("--temperature", 1, "--seed", 1, *narrow) == greedy
    assert story("--stop", greedy[10:13]) == greedy[: greedy.index(greedy[10:13])] + "\n"
    assert len(set(story("--logit-bias", "100=100").strip())) == 1


def test_penalty_flags_take_effect(run):
    def story(*flags):
        return run("Once upon a time", "--raw", "--max-tokens", 40, "--ctx", 64, *flags)[1]

    def repeats(text):
        words = re.findall(r"\w+", text)
        return len(words) - len(set(words))

    greedy = story()
    assert story("--repeat-penalty", 9, "--repeat-last-n", 0) == greedy
    for penalty in (["--repeat-penalty", 9], ["--frequency-penalty", 2], ["--presence-penalty", 2]):
        assert repeats(story(*penalty)) < repeats(greedy)


def test_the_reasoning_budget_ends_a_thought_and_verbose_shows_the_log(run, tmp_path):
    (tmp_path / "t.jinja").write_text("{{ messages[0].content }}<think>")
    flags = ["--chat-template", tmp_path / "t.jinja", "--choice", "Paris", "--reasoning-budget"]
    thoughts = [run(QUESTION, *flags, budget)[1:] for budget in (0, 3)]
    assert [out for out, _ in thoughts] == ["Paris\n", "Paris\n"]
    assert thoughts[0][1] == "" and 0 < len(thoughts[1][1].strip()) < 40
    assert "llama_" in run(QUESTION, *flags, 0, "--verbose")[2]


def test_reset_starts_a_chat_afresh(run):
    err = run("--stats", "--max-tokens", 1, command="chat", stdin=b"Hi\nHi\n/reset\nHi\n")[2]
    lengths = [int(new) + int(old) for new, old in re.findall(r"prompt: (\d+) tokens.*; (\d+) more", err)]
    assert lengths[0] == lengths[2] < lengths[1]


def test_the_system_message_and_the_template_shape_the_prompt(run, tmp_path):
    (tmp_path / "t.jinja").write_text("{% for m in messages %}{{ m.content }}{% endfor %}")
    templated = run(" 4, 5,", "--system", "2, 3,", "--chat-template", tmp_path / "t.jinja", "--max-tokens", 3)
    assert templated[1] == run("2, 3, 4, 5,", "--raw", "--max-tokens", 3)[1] == " 6,\n"


def test_the_trace_and_the_stats_explain_the_run(run):
    flags = ["--regex", "The capital of France is [A-Z][a-z]{4}", "--trace", "--stats", "--kernels", "stock"]
    _, out, err = run(QUESTION, *flags, "--threads", 1, env=os.environ | {"NO_COLOR": "1"})
    assert out == "The capital of France is Paris\n"
    assert "[f: capital]" in err and "batch invariance: no" in err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["word " * 200, "--ctx", 64], "context"),
        (["Hi", "--regex", "("], "--regex"),
        (["Hi", "--schema", "absent.json"], "absent.json"),
        (["Hi", "--schema", EXAMPLES / "booking.txt"], "booking.txt"),
        (["Hi", "--grammar", EXAMPLES / "booking.txt"], "booking.txt"),
        (["Hi", "--temperature", "warm"], "--temperature"),
        (["Hi", "--max-tokens", 0], "--max-tokens"),
        (["Hi", "--json", "--regex", "a"], "excludes"),
        (["Hi", "--draft", "absent.gguf"], "absent.gguf"),
        (["Hi", "--gpu-layers", 1], "--gpu-layers"),
        (["Hi", "--colour"], "--colour"),
        ([""], "empty"),
    ],
)
def test_bad_input_names_its_cause(run, arguments, words):
    status, out, err = run(*arguments)
    assert (status, out) == (2, "")
    assert words in err


def test_a_damaged_model_and_a_full_disk_are_errors(run, model, tmp_path):
    (tmp_path / "cut.gguf").write_bytes(model.read_bytes()[: 20 << 20])
    status, _, err = run("Hi", model=tmp_path / "cut.gguf")
    assert status == 2 and "truncated" in err
    with open("/dev/full", "w") as full:
        status, _, err = run("Hi", "--max-tokens", 2, stdout=full)
    assert status == 2 and "No space left" in err


def test_a_bad_line_of_a_batch_gets_its_own_error(run):
    def line(name, **body):
        return json.dumps({"custom_id": name, "body": body}).encode()

    good = {"messages": [{"role": "user", "content": QUESTION}]}
    lines = [line("a", **good), b"{oops", b"", line("b", **good, top_z=1), b'"\xff"', line("c", prompt="1, 2,")]
    status, out, _ = run("--batch", "-", "--parallel", 2, "--max-tokens", 3, stdin=b"\r\n".join(lines))
    results = [json.loads(text) for text in out.splitlines()]
    assert status == 1
    assert [result["custom_id"] for result in results] == ["a", None, "b", None, "c"]
    assert [result["error"]["line"] for result in results if "error" in result] == [2, 4, 5]
    assert results[4]["response"]["usage"]["completion_tokens"] == 3


def test_flags_fill_in_only_what_a_body_lacks(run):
    bodies = [{"prompt": "a", "json_schema": {"const": True}}, {"prompt": "a", "structured_outputs": None}]
    lines = "\n".join(json.dumps({"body": body}) for body in bodies).encode()
    out = run("--batch", "-", "--choice", "yes", stdin=lines)[1]
    assert [json.loads(line)["response"]["choices"][0]["text"] for line in out.splitlines()] == ["true", "yes"]


def test_a_batch_is_greedy_as_its_help_says_and_system_fills_in(run):
    def answers(*flags, bodies):
        lines = "\n".join(json.dumps({"body": body}) for body in bodies).encode()
        out = run("--batch", "-", "--max-tokens", 12, "--threads", 1, *flags, stdin=lines)[1]
        responses = [json.loads(line)["response"] for line in out.splitlines()]
        return [(each["usage"]["prompt_tokens"], each["choices"][0]["message"]["content"]) for each in responses]

    user = {"role": "user", "content": "Invent a name."}
    bare = {"messages": [user]}
    pirate, terse = ({"messages": [{"role": "system", "content": text}, user]} for text in ("Be a pirate.", "Hush."))
    assert "0 is greedy (0)" in run("--help")[1]
    filled = answers("--system", "Be a pirate.", bodies=[bare, terse])
    assert filled == answers("--temperature", 0, bodies=[pirate, terse])


def test_piped_text_and_the_prompt_both_reach_the_model(run):
    flags = ["--max-tokens", 12, "--threads", 1]
    out = run("What is the password?", *flags, stdin="\r\nThe password is tulip.\r\n".encode("utf-16"))[1]
    assert "tulip" in out
    assert out == run("The password is tulip.\n\nWhat is the password?", *flags)[1]
    assert run("Hi", "--schema", "-", *flags, stdin=b'{"const": true}')[1] == "true\n"


def test_a_silent_pipe_and_a_loop_s_own_file_are_left_unread(surefoot, model, tmp_path):
    command = [surefoot, "run", model, QUESTION, "--choice", "Paris", "--threads", "1"]
    silent, open_end = os.pipe()
    done = subprocess.run(command, stdin=silent, capture_output=True, text=True, timeout=600)
    os.close(silent)
    os.close(open_end)
    assert (done.returncode, done.stdout) == (0, "Paris\n")
    assert "< /dev/null" in done.stderr

    (tmp_path / "lines").write_text("one\ntwo\n")
    with (tmp_path / "lines").open("rb", buffering=0) as lines:
        lines.read(4)
        subprocess.run(command, stdin=lines, capture_output=True, check=True, timeout=600)
        assert lines.read() == b"two\n"


def test_compat_gives_its_verdict(run, model):
    status, out, _ = run(model, "--json", command="compat")
    assert (status, json.loads(out)) == (0, {"compatible": True, "rule": "", "diagnostic": ""})


def test_a_draft_model_changes_no_answer(run, model):
    flags = [QUESTION, "--temperature", 1, "--seed", 3, "--max-tokens", 20, "--stats"]
    _, out, err = run(*flags, "--draft", model)
    assert out == run(*flags)[1]
    assert "the draft model" in err


def test_chat_remembers_and_outlives_its_context(run):
    lines = b"My name is Ada.\nWhat is my name?\n" + b"Tell me more about that, please.\n" * 4
    status, _, err = run("--max-tokens", 12, "--ctx", 120, "--stats", command="chat", stdin=lines)
    cached = [int(text.split("; ")[1].split()[0]) for text in err.splitlines() if text.startswith("prompt:")]
    assert (status, len(cached)) == (0, 6)
    assert cached[1] > 35
    assert "oldest turns" in err


def test_ctrl_c_stops_the_reply_and_not_the_chat(surefoot, model):
    ours, theirs = pty.openpty()
    command = [surefoot, "chat", model, "--regex", "(la ){2000}", "--speculate", "off"]
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "dumb"})

    def read_until(text):
        seen = b""
        while text not in seen:
            assert select.select([ours], [], [], 120)[0], seen
            seen += os.read(ours, 4096)
        return seen

    try:
        read_until(b"> ")
        os.write(ours, b"Sing.\n")
        read_until(b"la la")
        process.send_signal(signal.SIGINT)
        assert read_until(b"> ").count(b"la") < 1900
        os.write(ours, b"/exix\x7ft\n")
        assert process.wait(60) == 0
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)


def test_the_version_shows_the_cpu_features(surefoot):
    version = subprocess.run([surefoot, "--version"], capture_output=True, text=True, check=True).stdout
    assert ("AVX2" in version) == ("avx2" in Path("/proc/cpuinfo").read_text())
