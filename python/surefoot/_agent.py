"""A conversation in which the model calls tools until it has an answer."""

import dataclasses
import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

from . import _library as c
from ._errors import Error, ToolError
from ._handle import Handle, Resource
from ._model import Model
from ._relay import Relay, Stopped
from ._schema import schema_and_reader
from ._tool import Tool

_Hook = Callable[[dict[str, Any]], Mapping[str, Any] | None]
_Answer = tuple[bytes | None, bool]  # the text, and whether it tells of a failure


@dataclasses.dataclass(frozen=True)
class Outcome:
    """How a run ended. Unless it is "done", `answer` is None and `reason` says why.

    `value` is the answer as a value of the agent's `schema`, if it has one. `code` names the error of a failure.
    `review` is the critic's verdict, where there are rules, and `changes` lists what waits in a sandbox.
    """

    outcome: Literal["done", "step_limit", "token_limit", "time_limit", "cancelled", "failed"]
    answer: str | None
    value: Any
    reason: str | None
    code: str | None
    conversation: str | None
    steps: int
    usage: dict[str, int]
    review: dict[str, Any] | None = None
    changes: list[dict[str, Any]] | None = None


def _callback(answer_to: Callable[[bytes], _Answer]) -> Any:
    def callback(_user: int | None, message: bytes, answer: int) -> int:
        try:
            text, failed = Relay.current().ask(lambda: answer_to(message))
        except Stopped:
            text, failed = b"The host stopped the run before this call returned.", True
        try:
            if text is not None:
                c.answer_set(answer, text)
        except Error:
            return 1
        return int(failed)

    return c.AgentCallback(callback)


def _tool_callback(tool: Tool) -> Any:
    def answer_to(arguments: bytes) -> _Answer:
        try:
            text, failed = tool(arguments), False
        except ToolError as error:
            text, failed = str(error), True
        return text.replace("\0", "\ufffd").encode(errors="replace"), failed

    return _callback(answer_to)


def _hook_callback(hook: _Hook) -> Any:
    def answer_to(event: bytes) -> _Answer:
        answer = hook(json.loads(event))
        if answer is not None and not isinstance(answer, Mapping):
            raise TypeError(f'a hook must return None or a dict such as {{"veto": "why"}}, not {answer!r}')
        return None if answer is None else c.encode_json(dict(answer)), False

    return _callback(answer_to)


class Agent(Resource):
    """Each of `tools` is a plain function. `hook` gets every event, and may return a dict that vetoes or amends.

    `schema` is for the final answer: a type that Pydantic knows, or a JSON Schema. docs/agent.md lists the other
    `options` and the events. Closing the agent cancels its run and stops its MCP servers.
    """

    def __init__(
        self,
        model: Model,
        *,
        tools: Iterable[Callable[..., Any]] = (),
        hook: _Hook | None = None,
        schema: Any = None,
        **options: Any,
    ) -> None:
        self._read: Callable[[str], Any] | None = None
        if schema is not None:
            options["schema"], self._read = schema_and_reader(schema)
        text = c.encode_json(options)
        # These must not refer to the agent, so that dropping it closes it at once.
        self._tools = [(tool.definition, _tool_callback(tool)) for tool in map(Tool, tools)]
        self._hook = None if hook is None else _hook_callback(hook)
        self._handle = Handle("agent", c.agent_free, c.agent_cancel)
        self._handle.open(lambda out: model._handle.call(c.agent_new, text, out))
        for definition, callback in self._tools:
            self._handle.call(c.agent_add_tool, c.encode_json(definition), callback, None)
        if self._hook is not None:
            self._handle.call(c.agent_set_hook, self._hook, None)

    def run(self, task: str | None = None) -> Outcome:
        """Runs one turn; call it again for the next. Without a task, it goes on from where the last run ended.

        Tools and the hook run on this thread. Any exception but a tool's ToolError cancels the run and is raised here.
        """
        text = None if task is None else c.encode(task)
        report = Relay(lambda: self._handle.json(c.agent_run, text), self._handle.cancel).run()
        facts = {field.name: report.get(field.name) for field in dataclasses.fields(Outcome)}
        if self._read and report["outcome"] == "done":
            facts["value"] = self._read(report["answer"])
        return Outcome(**facts)

    def accept_changes(self) -> list[dict[str, Any]]:
        """Applies the sandbox's changes to the workspace. Returns those with a conflict, which stay in the sandbox."""
        conflicts: list[dict[str, Any]] = self._handle.json(c.agent_accept_changes)
        return conflicts

    def discard_changes(self) -> None:
        self._handle.call(c.agent_discard_changes)

    def cancel(self) -> None:
        """Ends the run that is under way, from any thread. It does not wait."""
        self._handle.cancel()
