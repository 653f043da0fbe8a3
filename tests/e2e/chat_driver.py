"""Runs a chat template twice: in surefoot, through tests/chat/driver.cpp, and in Python's Jinja as transformers does.

In the texts of both, SIGN stands before each marker that is a token.
"""

import contextlib
import datetime
import json
import re
import subprocess

from jinja2.sandbox import SandboxedEnvironment

SIGN = "\x01"

# What tokenizers make a token of, among the texts of templates. Tags such as </parameter> are plain text everywhere.
MARKER = re.compile(
    r"""<\|[\w/"]+\|?>|<\w+\|>|<｜[\w▁]+｜>|｜[A-Z]+｜|\[/?[A-Z_]{4,}\]|</?(?:seed:|minimax:)?(?:think|tool_calls?|arg_key|arg_value)>"""
)
# The first that a template has is its EOS.
ENDS = [
    *("<|im_end|>", "<|eot_id|>", "<|return|>", "<turn|>", "<｜end▁of▁sentence｜>", "<|end_of_text|>", "<seed:eos>"),
    *("<|END_OF_TURN_TOKEN|>", "<|assistant_end|>", "<end_of_turn>", "<|call|>", "<|eom_id|>", "<|tool_response>"),
    *("<|observation|>", "<sep>"),
]


def raise_exception(message):
    raise ValueError(message)


def tojson(value, ensure_ascii=False, indent=None, separators=None, sort_keys=False):
    return json.dumps(value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys)


class Template:
    """`kind` says what its markers are: "controls", "user_defined", or "text" for none but those that end a turn."""

    def __init__(self, process, source, kind="controls", more_markers=()):
        self.process = process
        environment = SandboxedEnvironment(trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"])
        environment.filters["tojson"] = tojson
        environment.globals |= {"raise_exception": raise_exception, "strftime_now": datetime.datetime.now().strftime}
        self.compile = lambda: environment.from_string(source)
        self.jinja = None

        self.ends = [end for end in ENDS if end in source]
        if "<|end|>" in source and "<|call|>" not in source:
            self.ends.append("<|end|>")
        if "eos_token" in source or not self.ends:
            self.ends.insert(0, "</s>")
        found = {*MARKER.findall(source), *more_markers} - {*self.ends, "<|im_start|>"}
        self.markers = [] if kind == "text" else sorted(found)
        every = sorted({*self.ends, *self.markers, "<|im_start|>", "<|im_end|>"}, key=len, reverse=True)
        self.any_marker = re.compile("|".join(map(re.escape, every)))
        order = {"template": source, "ends": self.ends, "controls": [], "user_defined": []}
        self.found = self.ask(order | {"controls" if kind == "text" else kind: self.markers})

    def ask(self, order):
        print(json.dumps(order), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def perform(self, body, reply):
        result = self.ask({"body": body, "reply": reply})
        assert "error" not in result, result
        return result

    def sign(self, text):
        return self.any_marker.sub(lambda marker: SIGN + marker[0], text)

    def render(self, messages, generation_prompt=True, **variables):
        self.jinja = self.jinja or self.compile()
        framing = {"bos_token": "", "eos_token": self.ends[0], "add_generation_prompt": generation_prompt}
        return self.sign(self.jinja.render(messages=messages, **framing, **variables))

    def until_end(self, text):
        return re.split("|".join(re.escape(SIGN + end) for end in self.ends), text)[0]


@contextlib.contextmanager
def driver(program):
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:
        yield process
