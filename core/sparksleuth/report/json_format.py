"""The report as JSON."""

import json
import re
from collections.abc import Iterator

from pydantic import BaseModel

from sparksleuth.analysis.findings import number_text

# In indented JSON only a number ends a line with a digit: a string ends it with a quote.
_UNEVEN_FLOAT = re.compile(rb"(?<=[ :])(-?\d+(?:\.0|(?:\.\d+)?e[-+]?\d+))(?=,?\n)")
_RARE_FLOAT_END = re.compile(rb"e[-+]?\d+,?\n")
_LINE_SEPARATOR = re.compile("[\x85\u2028\u2029]")
_PIECE_BYTES = 1 << 16


def to_json(model: BaseModel) -> str:
    """Numbers print as in ECMAScript, so that tools in other languages write the same bytes."""
    return "".join(json_pieces(model))


def json_pieces(model: BaseModel) -> Iterator[str]:
    """The same in whole lines, so that a large report is not copied as a whole."""
    data, start = model.__pydantic_serializer__.to_json(model, indent=2), 0
    while stop := data.find(b"\n", start + _PIECE_BYTES) + 1:
        yield _even_numbers(data[start:stop]).decode()
        start = stop
    yield _even_numbers(data[start:] + b"\n").decode()


def json_line(model: BaseModel) -> str:
    """For ndjson. Some readers also end a line at the separators that JSON leaves unescaped."""
    text = compact_json(model.model_dump(mode="json"))
    return _LINE_SEPARATOR.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n"


def compact_json(value: object) -> str:
    indented = json.dumps(value, ensure_ascii=False, indent=1, separators=(",", ":"))
    evened = _even_numbers(f" {indented}\n".encode(errors="surrogatepass"))
    return re.sub(r"\n *", "", evened[1:].decode(errors="surrogatepass"))


def _even_numbers(lines: bytes) -> bytes:
    if _RARE_FLOAT_END.search(lines) or b"-0.0" in lines:
        lines = _UNEVEN_FLOAT.sub(lambda match: number_text(float(match[1])).encode(), lines)
    lines = lines.replace(b".0,\n", b",\n")
    return lines.replace(b".0\n", b"\n")
