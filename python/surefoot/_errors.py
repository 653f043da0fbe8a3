"""The exceptions."""


class Error(Exception):
    """A failure in surefoot. `code` is stable, as in "not_found"; `param` is the field at fault, if there is one."""

    def __init__(self, message: str, code: str = "internal", param: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.param = param


class IncompleteAnswer(Error):
    """The answer was cut short, so it cannot be trusted to fit its type. `text` is what there is of it."""

    def __init__(self, message: str, text: str = "") -> None:
        super().__init__(message, "incomplete_answer")
        self.text = text


class ToolError(Exception):
    """A tool raises this to tell the model what went wrong. The agent's run goes on."""
