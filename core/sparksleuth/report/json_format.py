"""The report as JSON."""

import json
import re

from pydantic import BaseModel

from sparksleuth.analysis.findings import number_text

# In indented JSON only a number ends a line with a digit: a string ends it with a quote.
_UNEVEN_FLOAT = re.compile(r" (-?\d+(?:\.0|(?:\.\d+)?e[-+]?\d+))(?=,?\n)")


def to_json(model: BaseModel) -> str:
    """Numbers print as in ECMAScript, so that tools in other languages write the same bytes."""
    return _even_numbers(model.model_dump_json(indent=2))


def compact_json(value: object) -> str:
    return json.dumps(
        json.loads(_even_numbers(json.dumps(value, indent=1))),
        ensure_ascii=False,
        separators=(",", ":"),
    )


def _even_numbers(indented: str) -> str:
    return _UNEVEN_FLOAT.sub(lambda match: f" {number_text(float(match[1]))}", f" {indented}\n")[1:]
