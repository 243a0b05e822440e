"""What following a job's source finds: its programs, and the places of their actions."""

from msgspec import Struct

from sparksleuth.profile.code.values import Step


class Program(Struct, eq=False):
    """Code that runs from top to bottom: a script, or a function that other code may call."""

    file: str
    names: set[str]
    """What the application may be called, if this is its code."""
    parent: "Program | None" = None
    is_reached: bool = True
    sites: list["Site"] = []


class Site(Struct, eq=False):
    """One way of reaching an action. A line in a helper has one for each caller."""

    method: str
    file: str
    line: int
    span: range
    """All lines of the call."""
    words: frozenset[str]
    steps: frozenset[Step]
    target: str
    """The known end of the path or table that it names."""
    program: Program
    loops: frozenset[int]
    is_conditional: bool
    logs_one_query: bool
