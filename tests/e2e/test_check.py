"""`surefoot check`, the public conformance cases, and random walks through the masks of real schemas."""

import json
import re
import subprocess

import jsonschema
import pytest

SCHEMA = {
    "type": "object",
    "properties": {"name": {"type": "string", "maxLenght": 9}, "tags": {"type": "array", "uniqueItems": True}},
    "required": ["name"],
}
YAML = """\
type: object
properties:
  name: {type: string, maxLenght: 9}
  tags:
    type: array
    uniqueItems: true
required: [name]
"""


def check(surefoot, *arguments, stdin=None):
    return subprocess.run([surefoot, "check", *arguments], input=stdin, capture_output=True, text=True)


def lines_of(text):
    return [json.loads(line) for line in text.split("\n") if line]


def judged(surefoot, path):
    """Each case's labels beside what `check --cases` says of it."""
    result = check(surefoot, "--cases", path)
    assert result.returncode == 0, result.stderr
    cases, verdicts = lines_of(path.read_text()), lines_of(result.stdout)
    assert [case["id"] for case in cases] == [verdict["id"] for verdict in verdicts]
    return [([test["valid"] for test in case["tests"]], verdict) for case, verdict in zip(cases, verdicts, strict=True)]


def test_explains_each_keyword_and_warns_of_a_misspelt_one(surefoot):
    result = check(surefoot, "-", stdin=json.dumps(SCHEMA))
    assert result.returncode == 0
    assert result.stdout.splitlines() == [
        "Enforced by the mask:",
        "  #: type, properties, required",
        "  #/properties/name: type",
        "  #/properties/tags: type",
        "Checked after generation:",
        "  #/properties/tags: uniqueItems",
        'warning: "maxLenght" at #/properties/name has no effect: it is no keyword; did you mean "maxLength"?',
    ]


def test_gives_each_instance_its_verdict(surefoot, tmp_path):
    files = {"schema": json.dumps(SCHEMA), "good": '{"name": "a"}', "bad": '{"name": "a",\n "tags": [1, 1]}'}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert check(surefoot, tmp_path / "schema", tmp_path / "good").returncode == 0
    result = check(surefoot, tmp_path / "schema", tmp_path / "bad", tmp_path / "good")
    assert result.returncode == 1
    assert 'bad: invalid at line 2, column 14: the value at /tags/1 breaks "uniqueItems"' in result.stdout
    assert result.stdout.endswith("good: valid\n")
    missing = check(surefoot, tmp_path / "schema", tmp_path / "absent", tmp_path / "good")
    assert (missing.returncode, missing.stdout.endswith("good: valid\n")) == (2, True)


def test_says_when_nothing_can_satisfy_a_schema(surefoot):
    result = check(surefoot, "-", stdin='{"type": "integer", "minimum": 2, "maximum": 1}')
    assert result.returncode == 1
    assert "nothing can satisfy" in result.stdout


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"type": "text"}', "#/type"), ('{"type":\n}', "line 2, column 1"), ('{"$ref": "other.json"}', "never fetched")],
)
def test_refuses_a_broken_schema(surefoot, text, cause):
    result = check(surefoot, "-", stdin=text)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize(
    "text", [YAML, json.dumps({"type": "json_schema", "json_schema": {"name": "x", "schema": SCHEMA}}, indent=2)]
)
def test_reads_schemas_as_people_save_them(surefoot, tmp_path, text, encoding):
    (tmp_path / "schema").write_bytes(("\n" + text).replace("\n", "\r\n").encode(encoding))
    assert check(surefoot, tmp_path / "schema").stdout == check(surefoot, "-", stdin=json.dumps(SCHEMA)).stdout


def test_one_bad_case_spoils_no_other(surefoot):
    tests = [{"data": [1, 1]}, {"data": ["é"]}, {"data": 1}]
    lines = [
        json.dumps({"id": "refused", "schema": {"type": 1}, "tests": tests}),
        "{",
        "",
        json.dumps({"id": "loose", "schema": {"type": "array", "uniqueItems": True}, "tests": tests}),
        json.dumps({"id": "empty", "schema": False, "tests": tests}),
    ]
    result = check(surefoot, "--cases", "-", stdin="\n".join(lines))
    refused, unreadable, loose, empty = lines_of(result.stdout)
    assert result.returncode == 2
    assert "#/type" in refused["error"]
    assert "line 2" in unreadable["error"]
    assert loose == {"id": "loose", "mask": [True, True, False], "valid": [False, True, False]}
    assert empty == {"id": "empty", "mask": [False] * 3, "valid": [False] * 3}


def test_real_schemas_compile_and_are_judged_rightly(surefoot, shared):
    cases = judged(surefoot, shared / "schemas" / "maskbench.jsonl")
    assert sum("error" not in verdict for _, verdict in cases) >= 0.997 * len(cases)
    assert sum(verdict["mask"] == labels for labels, verdict in cases) >= 0.97 * len(cases)
    assert sum(verdict["valid"] == labels for labels, verdict in cases) >= 0.99 * len(cases)


def test_the_validator_agrees_with_the_official_suite(surefoot, shared):
    cases = judged(surefoot, shared / "schemas" / "draft2020-12.jsonl")
    assert sum("error" not in verdict and verdict["valid"] == labels for labels, verdict in cases) >= 0.99 * len(cases)


def ecma_pattern(validator, pattern, instance, _schema):
    """`pattern` as JSON Schema means it: digits and words are ASCII, but spaces are not."""
    if validator.is_type(instance, "string"):
        spaced = re.sub(r"[\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff]", " ", instance)
        if not any(re.search(pattern, text, re.ASCII) for text in (instance, spaced)):
            yield jsonschema.ValidationError(f"{instance!r} does not match {pattern!r}")


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_no_random_answer_called_complete_fails_another_validator(surefoot, shared):
    cases = lines_of((shared / "schemas" / "maskbench.jsonl").read_text())[::3]
    # Python's validator does not know OpenAPI's `nullable`.
    cases = [case for case in cases if '"nullable": true' not in json.dumps(case["schema"])]
    walker = surefoot.parent / "tests" / "constraint" / "mask_walk"
    stdin = "".join(json.dumps({"schema": case["schema"]}) + "\n" for case in cases)
    walks = lines_of(subprocess.run([walker, "2"], input=stdin, capture_output=True, text=True, check=True).stdout)

    formats = jsonschema.FormatChecker(["date", "email", "ipv4", "ipv6", "uuid"])
    judged_schemas = 0
    for case, walk in zip(cases, walks, strict=True):
        assert "error" not in walk, case["id"]
        draft = jsonschema.validators.validator_for(case["schema"], jsonschema.Draft202012Validator)
        validator = jsonschema.validators.extend(draft, {"pattern": ecma_pattern})(
            case["schema"], format_checker=formats
        )
        for answer in walk["answers"]:
            if not answer["violation"]:
                assert validator.is_valid(json.loads(answer["text"])), (case["id"], answer)
            elif walk["exact"]:
                assert "duplicate key" in answer["violation"], (case["id"], answer)
        judged_schemas += any(not answer["violation"] for answer in walk["answers"])
    assert judged_schemas >= 300
