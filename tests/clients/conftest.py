"""Fixtures for the tests that tests/e2e/test_protocols.py runs inside a network namespace, beside its server."""

import os
from pathlib import Path

import pytest
from serving import Client, serve

# Makes any model think first, and shows it the thoughts of earlier turns.
THINKING_TEMPLATE = """\
{%- for m in messages %}{{ '<|im_start|>' + m.role + '\\n' }}
{%- if m.reasoning_content %}{{ '<think>' + m.reasoning_content + '</think>' }}{% endif %}
{{- m.content + '<|im_end|>\\n' }}{% endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\\n<think>' }}{% endif %}"""


@pytest.fixture(scope="session")
def server():
    """granite-4.0-350m, with a context of 1,024 tokens."""
    return Client(int(os.environ["PORT"]))


@pytest.fixture(scope="session")
def granite():
    return Path(os.environ["GRANITE"])


@pytest.fixture(scope="session")
def thinker(tmp_path_factory):
    """A server whose model thinks before it answers."""
    template = tmp_path_factory.mktemp("thinker") / "t.jinja"
    template.write_text(THINKING_TEMPLATE)
    options = ["--ctx", 512, "--threads", 1, "--chat-template", template]
    with serve(os.environ["SUREFOOT"], os.environ["SMALL_MODEL"], *options) as running:
        yield running
