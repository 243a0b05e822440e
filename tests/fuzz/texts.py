"""No plan text, message or setting makes a parser raise."""

import ast
from pathlib import Path

import sparksleuth
from tests.support.paths import LAB_LOGS
from tests.support.text_parsers import read_as_message, read_as_node, read_as_setting

MAX_INPUT_BYTES = 2048


def seeds():
    """The lab logs' plan nodes, and every text that the model's tests spell out."""
    texts = {
        f"{node.name}\0{node.text}"
        for path in LAB_LOGS
        for execution in sparksleuth.load(path).executions
        for node in (execution.plan.nodes if execution.plan else ())
    }
    for source in Path(__file__).parent.parent.glob("model/*.py"):
        constants = (n for n in ast.walk(ast.parse(source.read_bytes())) if hasattr(n, "value"))
        texts |= {node.value for node in constants if isinstance(node.value, str)}
    return [text.encode(errors="replace") for text in sorted(texts)]


def check(data, _folder):
    """A zero byte parts a node's name from its text."""
    name, _, text = data.decode(errors="replace").rpartition("\0")
    read_as_node(name or text.removeprefix("Execute ").partition(" ")[0], text)
    read_as_message(text)
    read_as_setting(text)
