"""Each template's replies, as an independent Jinja renders them, pass through the grammar, the parser and the cache."""

import json
from pathlib import Path

import pytest
from chat_driver import SIGN, Template, driver

ROOT = Path(__file__).resolve().parents[2]
OWN = ROOT / "tests" / "chat" / "templates"

# The name of each template's format, and how its thoughts begin.
FORMATS = {
    "bare": ("llama3", None),
    "channels": ("harmony", "<|channel|>analysis"),
    "delimited": ("gemma4", "<|channel>thought"),
    "hermes": ("hermes", "<think>"),
    "ids": ("mistral", None),
    "pairs": ("glm", "<|muse|>"),
    "python": ("python", None),
    "typed": ("tagged", None),
    "wrapped": ("json", "<|START_THINKING|>"),
    "xml": ("qwen-xml", "<think>"),
    "GLM-4.7-Flash": ("glm", "<think>"),
    "HuggingFaceTB-SmolLM3-3B": ("hermes", "<think>"),
    "Kimi-K2-Thinking": ("kimi", "<think>"),
    "LFM2.5-Instruct": ("lfm2", "<think>"),
    "Mistral-Small-3.2-24B-Instruct-2506": ("mistral", None),
    "NVIDIA-Nemotron-3-Nano-30B-A3B-BF16": ("qwen-xml", "<think>"),
    "Qwen-Qwen3-0.6B": ("hermes", "<think>"),
    "Qwen3-Coder": ("qwen-xml", None),
    "Qwen3.5-4B": ("qwen-xml", "<think>"),
    "deepseek-ai-DeepSeek-V3.1": ("deepseek", "<think>"),
    "deepseek-ai-DeepSeek-V3.2": ("deepseek-dsml", "<think>"),
    "google-gemma-4-31B-it": ("gemma4", "<|channel>thought"),
    "ibm-granite-granite-3.3-2B-Instruct": ("granite3", "<think>"),
    "meta-llama-Llama-3.2-3B-Instruct": ("llama3", None),
    "mistralai-Ministral-3-14B-Reasoning-2512": ("mistral", "[THINK]"),
    "openai-gpt-oss-120b": ("harmony", "<|channel|>analysis"),
}
MARKER_KINDS = ["controls", "user_defined", "text"]
ONE_CALL = {"bare", "channels", "meta-llama-Llama-3.2-3B-Instruct", "openai-gpt-oss-120b"}
# surefoot lists the tools itself, so its prompt differs from the template's before the question.
NO_TOOL_LIST = {"HuggingFaceTB-SmolLM3-3B", "deepseek-ai-DeepSeek-V3.1"}


def python_call(name, arguments):
    spelled = ", ".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in arguments.items())
    return f"{name}({spelled.replace('=true', '=True').replace(': null', ': None')})"


def json_call(name, arguments):
    return json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False)


# Templates that leave calls in a message's text, with the markers and the spelling that their publishers document.
IN_TEXT = {
    "HuggingFaceTB-SmolLM3-3B": (
        ["<tool_call>", "</tool_call>"],
        lambda calls: "\n".join(f"<tool_call>\n{json_call(*call)}\n</tool_call>" for call in calls),
    ),
    "LFM2.5-Instruct": (
        ["<|tool_call_start|>", "<|tool_call_end|>"],
        lambda calls: f"<|tool_call_start|>[{', '.join(python_call(*call) for call in calls)}]<|tool_call_end|>",
    ),
    "ibm-granite-granite-3.3-2B-Instruct": (
        [],
        lambda calls: f"<|tool_call|>[{', '.join(json_call(*call) for call in calls)}]",
    ),
}

# This word stands for the spellings of the template's markers until those that are tokens have their sign.
SPELLING = "SPELLING"


def tool(name, properties, required):
    parameters = {"type": "object", "properties": properties, "required": required}
    return {"type": "function", "function": {"name": name, "description": "Does it.", "parameters": parameters}}


def typed(kind, **more):
    return {"type": kind, "description": "A value.", **more}


# Their keys stand in the order in which surefoot shows them, whatever a client sends.
TOOLS = [
    tool(
        "save",
        {
            "amount": typed("number"),
            "code": typed("string"),
            "done": typed("boolean"),
            "mode": typed("string", enum=["fast", "fast-lane"]),
            "note": typed("string"),
            "place": typed(
                "object",
                properties={"city": typed("string"), "tags": typed("array", items={"type": "string"}), "zip": {}},
            ),
            "rows": typed("array", items={"type": "array", "items": {"type": "number"}}),
        },
        ["amount"],
    ),
    tool("save_all", {"force": typed("boolean")}, []),
]
AWKWARD = {
    "done": True,
    "code": "007",
    "amount": 1234567.891,
    "mode": "fast-lane",
    "note": f'Say "hi" \\ it\'s {{a: [1]}},\n  Tromsø 東京 😀 {SPELLING} </parameter>\n</b> end',
    "place": {"city": f'A "B"\n{SPELLING}', "tags": ["x", "y, z"], "zip": None},
    "rows": [[1, -2.5e-07], []],
}
QUESTION = {"role": "user", "content": f"Save it {SPELLING} please."}
THOUGHT = f"I see {SPELLING}.\nSo be it."
PROSE = f"It is <b>{{done}}</b> {SPELLING}, østover."


@pytest.fixture(scope="module")
def process(surefoot):
    with driver(surefoot.parent / "tests" / "chat" / "chat_driver") as running:
        yield running


class Family:
    """One template, and the conversations that it renders."""

    def __init__(self, process, name, source, kind):
        self.name = name
        self.markers, self.spell_calls = IN_TEXT.get(name, ([], None))
        self.template = Template(process, source, kind, self.markers)
        # A marker that is no token cannot be told from its spelling. One with a quote would be escaped in places.
        own = [marker for marker in self.template.markers if '"' not in marker or name == "google-gemma-4-31B-it"]
        self.spelling = " ".join([*own, self.template.ends[0]])

    def spelled(self, value):
        if isinstance(value, dict):
            return {key: self.spelled(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.spelled(item) for item in value]
        return value.replace(SPELLING, self.spelling) if isinstance(value, str) else value

    def for_template(self, message):
        """The message with its thought and its calls where this template's publisher puts them."""
        message = dict(message)
        if thought := message.get("reasoning_content"):
            message["thinking"] = thought
            if "Ministral" in self.name:
                text = [{"type": "text", "text": message["content"]}]
                message["content"] = [{"type": "thinking", "thinking": thought}, *text]
        if self.spell_calls and "tool_calls" in message:
            calls = [(call["function"]["name"], call["function"]["arguments"]) for call in message.pop("tool_calls")]
            message["content"] = "\n".join(filter(None, [message["content"], self.spell_calls(calls)]))
        return message

    def render(self, messages, generation_prompt=True, **variables):
        return self.spelled(self.template.render([*map(self.for_template, messages)], generation_prompt, **variables))

    def body(self, messages, variables):
        wire = json.loads(json.dumps(self.spelled(messages)))
        for call in (call for message in wire for call in message.get("tool_calls", [])):
            call["function"]["arguments"] = json.dumps(call["function"]["arguments"], ensure_ascii=False)
        tools = {"tools": variables["tools"]} if "tools" in variables else {}
        return {"messages": wire, **tools, "chat_template_kwargs": {k: v for k, v in variables.items() if k != "tools"}}

    def turns(self, message, **variables):
        """The variables and the reply, for each way in which the rendered turn goes on from the template's prompt."""
        for thinking in ({"enable_thinking": True}, {}):
            both = variables | thinking
            prompt, whole = self.render([QUESTION], **both), self.render([QUESTION, message], False, **both)
            if whole.startswith(prompt):
                yield both, self.template.until_end(whole.removeprefix(prompt))

    def check(self, message, variables, reply, **fields):
        """The model writes the reply, whole and streamed, and it arrives as the parts of the message that it shows."""
        calls = [self.spelled(call["function"]) for call in message.get("tool_calls", [])]
        text = self.spelled(message["content"])
        thought = self.spelled(message.get("reasoning_content", ""))
        for stream in (False, True):
            result = self.template.perform(self.body([QUESTION], variables) | fields | {"stream": stream}, reply)
            assert result["written"] == reply
            assert result["warnings"] == []
            choice = result["response"]["choices"][0]
            assert choice["finish_reason"] == ("tool_calls" if calls else "stop")
            got = choice["message"]
            functions = [call["function"] for call in got.get("tool_calls", [])]
            assert [{"name": f["name"], "arguments": json.loads(f["arguments"])} for f in functions] == calls
            assert (got["content"] or "") == (text if text in reply else "")
            assert got.get("reasoning_content", "") == (thought if thought in reply else "")
        return result

    def assert_prompt(self, result, expected):
        start = "Save it" if self.name in NO_TOOL_LIST else ""
        assert result["prompt"][result["prompt"].index(start) :] == expected[expected.index(start) :]


@pytest.fixture(params=FORMATS)
def source(request):
    name = request.param
    own = OWN / f"{name}.jinja"
    path = own if own.exists() else request.getfixturevalue("shared") / "templates" / own.name
    return name, path.read_text()


@pytest.fixture(params=MARKER_KINDS)
def family(request, process, source):
    return Family(process, *source, request.param)


def families_but(is_exempt):
    cases = [(name, kind) for name in FORMATS for kind in MARKER_KINDS if not is_exempt(name, kind)]
    return pytest.mark.parametrize(("source", "family"), cases, indirect=True)


def calling(family, content="", **more):
    calls = [("save", AWKWARD), ("save_all", {})][: 1 if family.name in ONE_CALL else 2]
    tool_calls = [
        {"id": f"abcDEF12{i}", "type": "function", "function": {"name": name, "arguments": arguments}}
        for i, (name, arguments) in enumerate(calls)
    ]
    return {"role": "assistant", "content": content, "tool_calls": tool_calls, **more}


def test_the_format_is_found(process, source):
    found = Family(process, *source, "controls").template.found
    name, thought = FORMATS[source[0]]
    assert found["tool_format"] == name
    assert found["reasoning_format"].startswith(thought) if thought else not found["reasoning_format"]
    assert all(part in found["sample_call"] for part in ("get_weather", "Lisbon"))


def test_calls_arrive_and_the_next_turn_finds_them_in_the_cache(family):
    messages = [calling(family), calling(family, reasoning_content=THOUGHT)]
    turns = [(message, *turn) for message in messages for turn in family.turns(message, tools=TOOLS)]
    assert turns
    for message, variables, reply in turns:
        first = family.check(message, variables, reply)
        family.assert_prompt(first, family.render([QUESTION], **variables))

        results = [
            {"role": "tool", "tool_call_id": call["id"], "name": call["function"]["name"], "content": f"Ok {SPELLING}"}
            for call in message["tool_calls"]
        ]
        history = [QUESTION, message, *results]
        second = family.template.perform(family.body(history, variables), "")
        family.assert_prompt(second, family.render(history, **variables))
        if not second["prompt"].startswith(first["prompt"] + reply):
            assert reply.startswith(f"{family.template.sign('<think>')}\n\n"), "only an empty thought may be dropped"
            continue
        cached = second["response"]["usage"]["prompt_tokens_details"]["cached_tokens"]
        usage = first["response"]["usage"]
        if first["prompt"].endswith("\n") and reply.startswith("\n"):  # the two have become one token
            assert cached >= usage["prompt_tokens"] - 1
        else:  # what the grammar dictates at the end of a reply is never computed
            assert cached > usage["total_tokens"] - 80


# gpt-oss's template writes such text as a thought, and in Gemma 4's, text after a call needs a marker.
@families_but(lambda name, kind: name == "openai-gpt-oss-120b" or (name, kind) == ("google-gemma-4-31B-it", "text"))
def test_text_beside_calls_arrives_apart_from_them(family):
    messages = [calling(family, PROSE), calling(family, PROSE, reasoning_content=THOUGHT)]
    turns = [(message, *turn) for message in messages for turn in family.turns(message, tools=TOOLS)]
    assert turns
    for turn in turns:
        family.check(*turn)


def check_answer(family, tools, under_schema):
    text = json.dumps({"name": "save", "city": f"Tromsø {SPELLING}"}, ensure_ascii=False) if under_schema else PROSE
    schema = {"type": "object", "properties": {"name": {"type": "string"}, "city": {"type": "string"}}}
    fields = {"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}} if under_schema else {}
    if under_schema:
        family.spelling = family.spelling.replace('<|"|>', "")
    plain = {"role": "assistant", "content": text}
    messages = [plain, plain | {"reasoning_content": THOUGHT}]
    turns = [(message, *turn) for message in messages for turn in family.turns(message, **tools)]
    assert turns
    for turn in turns:
        family.check(*turn, **fields)


@pytest.mark.parametrize(
    ("tools", "under_schema"),
    [({}, False), ({"tools": TOOLS}, False), ({"tools": TOOLS}, True)],
    ids=["prose", "prose_beside_tools", "schema_beside_tools"],
)
def test_an_answer_arrives_without_its_markup(family, tools, under_schema):
    check_answer(family, tools, under_schema)


# Markup that closes such an answer is allowed only as a token.
@families_but(lambda name, kind: (name, kind) == ("wrapped", "text"))
def test_an_answer_under_a_schema_alone_arrives_without_its_markup(family):
    check_answer(family, {}, True)


def test_only_the_template_writes_markers(family):
    body = family.body([QUESTION], {})
    harmless = body | {"messages": [{"role": "user", "content": "Hello."}]}
    prompts = [family.template.perform(each, "")["prompt"] for each in (body, harmless)]
    assert family.spelling in prompts[0]
    assert prompts[0].count(SIGN) == prompts[1].count(SIGN)
