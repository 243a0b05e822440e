"""The one line that says what an error was."""

import re

from sparksleuth.model.units import first_line

_TRACEBACK = "Traceback (most recent call last)"
_UNINDENTED_LINE = re.compile(r"\n(\S[^\n]*)")


def python_error(text: str) -> str | None:
    """A traceback names its error last: on the first line that is not indented."""
    start = text.rfind(_TRACEBACK)
    match = _UNINDENTED_LINE.search(text, start) if start >= 0 else None
    return match[1].strip() if match else None


def headline(text: str) -> str:
    return python_error(text) or first_line(text)
