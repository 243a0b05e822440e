"""Whether two operators or queries are the same, at named levels of strictness."""

import re
from collections.abc import Callable, Iterable
from enum import Enum, auto
from functools import cache

from sparksleuth.model.plans import Plan, PlanNode
from sparksleuth.plans.expressions import Expression
from sparksleuth.plans.loops import micro_batch_of
from sparksleuth.plans.scans import location_of
from sparksleuth.spark.operators import operator_of

# The long patterns open with a test of one character, which makes them three times as quick.
_RUN_SPECIFIC = re.compile(
    r"(?=[#, \[*GB])"
    r"(?:#\d+L?|,? ?\[(?:plan_id=|id=#)\d+\]|\*\(\d+\) ?|(?<=WholeStageCodegen) \(\d+\)"
    r"|,? ?(?:Gpu)?Build(?:Left|Right))"
)
_EXPRESSION_ID = re.compile(r"#\d+")
_EQUALITY = re.compile(r"\(([\w.]+) = ([\w.]+)\)")

# What changes from one round of a loop to the next.
# Digits inside a name stay: `t1` and `t2` are two tables.
_VALUE = re.compile(
    r"(?<![^\W_])(?=[-\da-f])"
    r"(?:[0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}|\b0x[0-9a-f]+|(?<=@)[0-9a-f]+\b"
    r"|\b[0-9a-f]{16,}\b|(?:(?<![\w)])-)?\b\d+(?:(?:[-:.T]|E-?)\d+| \d\d:\d\d)*[LZ]?\b"
    r"|(?<=_gen_alias_)\d+|(?<=lambda [a-z]_)\d+)"
)
_PATH = re.compile(r"/[^\s,\])]+")
_PATH_PART = re.compile(
    r"(?<==)[^/]+|(?<=[_-])(?:\d{6,}|\d{4}[_-]\d\d[_-]\d\d)"
    r"|(?<![a-z])(?:batch|chunk|epoch|iter|iteration|part|round|run|step)_?\d+"
)
_FILE_NAME = re.compile(r"/[^/]*\.\w+$")
_QUOTED = re.compile(r"(?<!\\)'(?:[^'\\]|\\.)*+'")
_LIST = re.compile(r"\?(?:, ?\?)+")
_CALL_SITE = re.compile(r"\w+ at \S+:\d+")
# A plan does not quote its strings. They are the operands without a column's `#id`.
_OPERAND = re.compile(
    r"(?=[ A-Z])"
    r"( (?:<=>|[<>]?=|[<>]|LIKE|INSET) | IN \(|\b(?:StartsWith|EndsWith|Contains)\(\w+#\d+, "
    r"|\b(?:EqualTo|EqualNullSafe|(?:Greater|Less)Than(?:OrEqual)?|In|String[A-Z]\w+)\([\w.`]+,)"
    # Without such an operand, it takes the later comparisons too: they would fail the same way.
    r"(?:([^()#]++)(?=\)|$)|[^()#]*(?= (?:<=>|[<>]?=|[<>]|LIKE|INSET) ))"
)
_CONSTANT_COLUMN = re.compile(r"(\[|, )[^()\[\]#,]+(?= AS \w+#)")
_SCAN_FACTS = ("ReadSchema", "PartitionFilters", "DataFilters", "PushedFilters")
_DIGITS = re.compile(r"\d+")
_SPELLED = re.compile(r"\w+|[^\w\s(),$]+")
_CALLED = re.compile(r"(?<!\w)(\w++)\$?\(")
_OPERATOR_NAME = re.compile(r"^\w+")

# What changes from one run to the next, each after the text without which it is not searched for.
_BETWEEN_RUNS = tuple(
    (hint, re.compile(pattern), token)
    for hint, pattern, token in (
        ("[loreId=", r", \[loreId=\d+\]", ""),
        ("state info [", r"(?s)state info \[.*", "STATE"),
        ("epoch: ", r"epoch: \d+", "EPOCH"),
        ("$$Lambda", r"\$\$Lambda[\w$/]*", ""),
        ("@", r"@[0-9a-f]{5,8}\b", ""),
        ("-", r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", "UUID"),
        ("_", r"(_gen_alias_|_extract_\w+?_|_common_expr_|\b_pre_|lambda [a-z]+_)\d+", r"\1"),
        ("RDD[", r"RDD\[\d+\]", "RDD"),
        # A seed that Spark drew itself.
        ("(", r"\b(randn?\(|(?:uuid|shuffle)\([^()]*Some\()-?\d{10,}", r"\1SEED"),
        ("Sample ", r"^(Sample .*, )-?\d{10,}$", r"\1SEED"),
        (" paths)", r"FileIndex ?\(\d+ paths\)", "FileIndex(PATHS)"),
        ("-", r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?)?", "DATE"),
        (" IN (", r" IN \((?:[^()]|\([^()]*+\))*+\)?", " IN (LIST)"),
        # A scan repeats its filters in the data source's spelling.
        ("In(", r"\b(In\([^,()]*, )\[[^\]]*\]?", r"\1LIST"),
        (" INSET ", r" INSET (?:\([^()]*\)?|[^()\]]*)", " INSET LIST"),
        (
            "/",
            r"/(?=[A-Za-z0-9]{6,8}/)(?![a-z]+/|[A-Z]+/|\d+/)[A-Za-z0-9]+",
            "/RANDOM",
        ),
    )
)


class Level(Enum):
    """Expression ids, plan ids and the side that a join builds on never count."""

    EQUAL_LITERALS = auto()
    """The same computation, whose result could be reused. Stored fingerprints depend on it."""
    ANY_LITERALS = auto()
    """The same code, in another round of a loop."""
    ANY_NUMBERS = auto()
    """The same, in a loop over numbered tables such as `day_1` and `day_2`."""
    ANY_RUN = auto()
    """The same query in another run: on any dates, lists, temporary paths and engine."""


def identity(subject: str | Expression | PlanNode, level: Level) -> str:
    """Equal for two texts, expressions or operators that are the same at this level."""
    text = subject if isinstance(subject, str) else subject.text
    match level:
        case Level.EQUAL_LITERALS:
            return _without_ids(text)
        case Level.ANY_LITERALS if isinstance(subject, PlanNode):
            return "\t".join(map(_without_literals, _round_texts(subject, is_streamed=False)))
        case Level.ANY_LITERALS:
            return _without_literals(text)
        case Level.ANY_NUMBERS:
            return _DIGITS.sub("?", identity(subject, Level.ANY_LITERALS))
        case Level.ANY_RUN:
            return _without_run(text)


def remembered(of_text: Callable[[str], str]) -> Callable[[str], str]:
    """For a function to which expression ids mean nothing. Often only they tell rounds apart."""
    once = cache(of_text)
    return cache(lambda text: once(_EXPRESSION_ID.sub("#0", text)))


class RoundIdentities:
    """Identities at `ANY_LITERALS` for a pass over a whole run, whose rounds repeat their texts."""

    def __init__(self) -> None:
        self.of_description = cache(_description_identity)
        self.of_names = cache(_name_identities)
        self._of_text = remembered(_without_literals)

    def of_plan(self, plan: Plan, indexes: Iterable[int], *, is_streamed: bool) -> tuple[str, ...]:
        """Builds only the nodes with metadata: a stream has thousands of plans."""
        of_text = self._of_text
        return tuple(
            [
                "\t".join(map(of_text, _round_texts(plan.node(index), is_streamed=is_streamed)))
                if index in plan.metadata
                else of_text(plan.texts[index])
                for index in indexes
            ]
        )


def _name_identities(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(_without_literals, names))


def is_call_site(description: str) -> bool:
    """Spark describes a query so where nobody else did."""
    return _CALL_SITE.fullmatch(description) is not None


def _description_identity(description: str) -> str:
    """A call site keeps its line, and a stream its id."""
    if batch := micro_batch_of(description):
        return batch.stream_id
    if is_call_site(description):
        return description
    return " ".join(without_values(_QUOTED.sub("?", description)).split())


def _round_texts(node: PlanNode, *, is_streamed: bool) -> tuple[str, ...]:
    if "Location" not in node.metadata:
        return (node.text,)
    # A scan's text is cut at a fixed length, so where it ends depends on the values in it.
    location = location_of(node) or ""
    if is_streamed:
        location = _FILE_NAME.sub("", location)
    return (node.name, location, *(node.metadata.get(key, "") for key in _SCAN_FACTS))


def _without_ids(text: str) -> str:
    text = _RUN_SPECIFIC.sub("", text)
    if " = " not in text:
        return text
    return _EQUALITY.sub(lambda match: f"({' = '.join(sorted(match.groups()))})", text)


def without_values(text: str) -> str:
    """Of any text, and not only a plan's: its numbers, dates, ids and numbered directories."""
    if "/" in text:
        text = _PATH.sub(lambda path: _PATH_PART.sub("?", path[0]), text)
    return _LIST.sub("?", _VALUE.sub("?", text))


def _without_literals(text: str) -> str:
    text = _OPERAND.sub(lambda match: f"{match[1]}?" if match[2] else match[0], text)
    if " AS " in text:
        text = _CONSTANT_COLUMN.sub(r"\1?", text)
    return without_values(_without_ids(text))


def is_respelled(spark: str, native: str) -> bool:
    """Whether another engine's expression, at `ANY_RUN`, is Spark's in that engine's words.

    RAPIDS prints `gpustringtrim(a, None)` for `trim(a, None)`: longer names, and more arguments.
    """
    spark, native = (text.lower().replace("_", "") for text in (spark, native))
    words, native_words = (set(_SPELLED.findall(text)) for text in (spark, native))
    calls = {each.removeprefix("partial") for each in _CALLED.findall(native)}
    names = {each.removeprefix("partial") for each in words if each[0].isalpha()}
    renamed = (each.removeprefix("partial") for each in words - native_words)
    is_whole = all(name in names and any(name in call for call in calls) for name in renamed)
    return is_whole and all(any(name in call for name in names) for call in calls)


def _without_run(text: str) -> str:
    text = _OPERATOR_NAME.sub(lambda name: operator_of(name[0]).name, _without_ids(text))
    for hint, pattern, token in _BETWEEN_RUNS:
        if hint in text:
            text = pattern.sub(token, text)
    return text
