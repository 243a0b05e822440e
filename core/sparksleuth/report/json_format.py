"""The report as JSON."""

import json
import re

from pydantic import BaseModel

from sparksleuth.analysis.findings import number_text

# In indented JSON only a number ends a line with a digit: a string ends it with a quote.
_UNEVEN_FLOAT = re.compile(r"(?<=[ :])(-?\d+(?:\.0|(?:\.\d+)?e[-+]?\d+))(?=,?\n)")
_RARE_FLOAT_END = re.compile(r"e[-+]?\d+,?\n")
_LINE_SEPARATOR = re.compile("[\x85\u2028\u2029]")


def to_json(model: BaseModel) -> str:
    """Numbers print as in ECMAScript, so that tools in other languages write the same bytes."""
    return _even_numbers(model.model_dump_json(indent=2))


def json_line(model: BaseModel) -> str:
    """For ndjson. Some readers also end a line at the separators that JSON leaves unescaped."""
    text = compact_json(model.model_dump(mode="json"))
    return _LINE_SEPARATOR.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n"


def compact_json(value: object) -> str:
    indented = json.dumps(value, ensure_ascii=False, indent=1, separators=(",", ":"))
    return re.sub(r"\n *", "", _even_numbers(indented))


def _even_numbers(indented: str) -> str:
    text = f" {indented}\n"
    if _RARE_FLOAT_END.search(text) or "-0.0" in text:
        text = _UNEVEN_FLOAT.sub(lambda match: number_text(float(match[1])), text)
    return text.replace(".0,\n", ",\n").replace(".0\n", "\n")[1:]
