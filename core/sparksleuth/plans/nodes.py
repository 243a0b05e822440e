"""What an operator's text says: its keys, condition, functions and partitioning.

`None` stands for what the text does not tell. Scans have a module of their own.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from functools import wraps
from typing import NamedTuple, TypeVar, cast

from sparksleuth.model.plans import PlanNode
from sparksleuth.plans.expressions import (
    Expression,
    Form,
    as_one,
    column_ids_in,
    parse,
    without_expression_ids,
)
from sparksleuth.spark.operators import (
    ADAPTIVE_PLAN,
    AQE_READ,
    CACHE_SCAN,
    Engine,
    JoinType,
    Kind,
)
from sparksleuth.text.units import KIB, round_whole

Expressions = tuple[Expression, ...]
_Read = TypeVar("_Read")

# Spark puts ! before an operator that names a column which its inputs lack.
_OPERATOR_NAME = re.compile(r"!?(?:Execute )?\w*(?:\(skew=true\))?")
_TAG = re.compile(r"\[(?:plan_id=|id=#|loreId=)\d+\]")
_COMPUTED_NUMBER = re.compile(r"\d\.\d{7}")
_LIMIT = re.compile(r"\w+(?: | ?\(limit=)(\d{1,10})(?:$|(?:, offset=0)?, orderBy)")
_OFFSET = re.compile(r", offset=[1-9]")
_WORD = re.compile(r"\w+")
_JOIN_TYPES = {each.value: each for each in JoinType}
_ORIGIN = re.compile(r"ENSURE_REQUIREMENTS|RE(?:PARTITION|BALANCE)\w*")
_RUNTIME_SIZE = re.compile(r"sizeInBytes=(\d+(?:\.\d+)?) (B|[KMGT]iB).*isRuntime=true")
_NON_DETERMINISTIC = frozenset(
    {"rand", "randn", "random", "uniform", "uuid", "shuffle"}
    | {"monotonically_increasing_id", "spark_partition_id"}
)


def parsed(node: PlanNode, text: str) -> Expressions:
    """A part of the node's text or metadata. It is parsed once for all the rounds of a query."""
    if text not in node.parses:
        node.parses[text] = parse(text)
    return cast(Expressions, node.parses[text])


def once_per_text(read: Callable[[PlanNode], _Read]) -> Callable[[PlanNode], _Read]:
    """For what several rules ask, and an operator's name and text alone decide."""

    @wraps(read)
    def kept(node: PlanNode) -> _Read:
        key = read, node.name, node.text
        if key not in node.parses:
            node.parses[key] = read(node)
        return cast(_Read, node.parses[key])

    return kept


@once_per_text
def arguments_of(node: PlanNode) -> Expressions:
    """What follows the operator's name: `SortMergeJoin [a], [b], Inner` gives three."""
    name = _OPERATOR_NAME.match(node.text)
    assert name
    arguments = parse(node.text[name.end() :])
    while arguments and _TAG.fullmatch(arguments[-1].source, arguments[-1].start):
        arguments = arguments[:-1]
    return arguments


def _lists_of(node: PlanNode) -> list[Expressions]:
    return [each.operands for each in arguments_of(node) if each.form is Form.LIST]


def _within(node: PlanNode) -> Iterator[Expression]:
    return (each for argument in arguments_of(node) for each in argument.walk())


def printed_arguments(node: PlanNode) -> str:
    """To show to a person."""
    return without_expression_ids(node.text).removeprefix("!").removeprefix(node.name).strip()


def is_subquery(node: PlanNode) -> bool:
    """It hangs from the operator that uses its result, and is none of that operator's inputs."""
    return node.kind is Kind.SUBQUERY or node.operator == "ReusedSubquery"


def has_cast(node: PlanNode) -> bool:
    """Cheap enough to ask of every join, as it parses nothing."""
    return "cast(" in node.text


def has_computed_number(node: PlanNode) -> bool:
    """Nobody types so many digits: an earlier query gave the number."""
    return _COMPUTED_NUMBER.search(node.text) is not None


@once_per_text
def is_deterministic(node: PlanNode) -> bool | None:
    if any(each.function in _NON_DETERMINISTIC for each in _within(node)):
        return False
    return None if any(each.is_partial for each in arguments_of(node)) else True


# Columns


class Columns(NamedTuple):
    ids: set[str]
    is_partial: bool
    """Spark left some out of a long list."""


def column_ids_of(node: PlanNode) -> set[str]:
    """Of all the columns that it names."""
    return column_ids_in(node.text)


def columns_under(top: PlanNode) -> Columns:
    joined = "\n".join(_texts_under(top))
    return Columns(column_ids_in(joined), " more field" in joined)


def has_columns(top: PlanNode, ids: Iterable[str | None]) -> bool:
    """They are all among `columns_under`. It reads no further down than it must."""
    missing = set(ids)
    for text in _texts_under(top):
        missing -= column_ids_in(text)
        if not missing:
            break
    return not missing


def _texts_under(top: PlanNode) -> Iterator[str]:
    """Subqueries and what a reuse or a cache stands for have columns of their own."""
    waiting = [top]
    while waiting:
        node = waiting.pop()
        if node.kind is Kind.REUSE or node.operator == CACHE_SCAN:
            yield node.text.partition("]")[0]
        elif node.kind is not Kind.SUBQUERY:
            yield node.text
            waiting += reversed(node.children)


def projections_of(project: PlanNode) -> Expressions:
    """Comet lists its output first."""
    return next(reversed(_lists_of(project)), ())


def aliases_in(expressions: Expressions) -> dict[Expression, Expression]:
    """The value of each column that they define."""
    return {each.operands[1]: each.operands[0] for each in expressions if each.form is Form.ALIAS}


# Joins and filters


class JoinKeys(NamedTuple):
    left: Expressions
    right: Expressions

    @property
    def plain(self) -> str:
        """`id, customer = buyer`"""
        pairs = ((left.plain, right.plain) for left, right in zip(*self, strict=False))
        return ", ".join(" = ".join(dict.fromkeys(pair)) for pair in pairs)


@once_per_text
def join_keys_of(join: PlanNode) -> JoinKeys:
    """Empty for a join without an equality."""
    lists = _lists_of(join)
    return JoinKeys(lists[0], lists[1]) if len(lists) >= 2 else JoinKeys((), ())


def _as_join_type(argument: Expression) -> JoinType | None:
    return _JOIN_TYPES.get(argument.name if argument.form is Form.CALL else argument.text)


@once_per_text
def join_type_of(join: PlanNode) -> JoinType | None:
    return next(filter(None, map(_as_join_type, arguments_of(join))), None)


@once_per_text
def condition_of(node: PlanNode) -> Expression | None:
    """A filter's, or what a join asks of a pair of rows beside equal keys."""
    arguments = arguments_of(node)
    if node.kind is Kind.FILTER:
        # Comet lists its output first.
        terms = arguments[1:] if arguments[1:] and arguments[0].form is Form.LIST else arguments
        if node.operator_info.engine is Engine.RAPIDS:  # It prints its own switches last.
            terms = terms[:1] + tuple(t for t in terms[1:] if t.text not in ("true", "false"))
        return as_one(terms) if terms else None
    for each in arguments:
        if not (each.form is Form.LIST or _as_join_type(each) or _WORD.fullmatch(each.text)):
            return each
    return None


# Aggregates, windows, sorts and UDFs


class Aggregate(NamedTuple):
    keys: Expressions
    functions: Expressions | None

    @property
    def is_first_half(self) -> bool | None:
        """It runs before the shuffle. Without functions, both halves read the same."""
        if not self.functions:
            return None
        return any(name.startswith("partial_") for name in self._function_names())

    @property
    def is_last_half(self) -> bool:
        return not next(self._function_names(), "partial_").startswith(("partial_", "merge_"))

    @property
    def only_counts_rows(self) -> bool:
        return [each.text for each in self.functions or ()] in (["count(1)"], ["partial_count(1)"])

    @property
    def only_deduplicates(self) -> bool:
        """dropDuplicates takes first() of each column that is no key."""
        names = set(self._function_names())
        return self.functions is not None and names <= {"first", "partial_first"}

    def _function_names(self) -> Iterator[str]:
        return (each.text.partition("(")[0] for each in self.functions or ())


@once_per_text
def aggregate_of(node: PlanNode) -> Aggregate:
    lists = (each for each in _within(node) if each.form is Form.LIST)
    labelled = {each.name: each.operands for each in lists}
    if "functions=" in labelled or node.operator_info.engine is not Engine.COMET:
        return Aggregate(
            labelled.get("keys=") or labelled.get("key=", ()), labelled.get("functions=")
        )
    # Comet prints its input, its mode, the keys and the functions, and leaves out an empty list.
    keys: Expressions = ()
    for each in arguments_of(node)[1:]:
        if each.form is Form.LIST and each.operands:
            first = each.operands[0]
            if first.form is Form.CALL:
                return Aggregate(keys, each.operands)
            keys = each.operands if first.column_ids else keys
    has_only_columns = keys and not any(each.leading_call for each in keys)
    return Aggregate(keys, () if has_only_columns else None)


def builds_runtime_filter(node: PlanNode) -> bool:
    return node.kind is Kind.AGGREGATE and "bloom_filter_agg(" in node.text


def functions_of(node: PlanNode) -> Expressions:
    """What a window or a Python operator computes."""
    return next(iter(_lists_of(node)), ())


def udf_names_of(node: PlanNode) -> list[str]:
    return [call.text.partition("(")[0] for call in functions_of(node)]


def window_keys_of(window: PlanNode) -> Expressions:
    """What its first function is partitioned by, and then its frame."""
    calls = (each for each in _within(window) if each.function == "windowspecdefinition")
    specification = next((call.operands for call in calls), ())
    return tuple(each for each in specification if "NULLS " not in each.text)


def sort_keys_of(node: PlanNode) -> Expressions:
    lists = [each for each in _within(node) if each.form is Form.LIST]
    # Comet lists its output first.
    ordered = (each for each in lists if " ASC" in each.text or " DESC" in each.text)
    return next(ordered, lists[0]).operands if lists else ()


def sampled_share_of(sample: PlanNode) -> float | None:
    """`None` for a later part of a randomSplit, or with replacement."""
    match [each.text for each in arguments_of(sample)]:
        case ["0.0", share, "false", *_] if share.replace(".", "", 1).isdecimal():
            return float(share)
    return None


def limit_of(node: PlanNode) -> int | None:
    """The rows that a limit keeps. `None` with an offset."""
    found = None if _OFFSET.search(node.text) else _LIMIT.match(node.text)
    return int(found[1]) if found and node.kind in (Kind.LIMIT, Kind.TOP_ROWS) else None


def is_global_sort(sort: PlanNode) -> bool | None:
    flags = (each.text for each in arguments_of(sort) if each.text in ("true", "false"))
    return next((flag == "true" for flag in flags), None)


# Exchanges


class Partitioning(NamedTuple):
    expression: Expression
    name: str
    """As the plan has it: `hashpartitioning`, `SinglePartition`."""
    is_single: bool
    partition_count: int | None
    hash_keys: Expressions
    origin: str | None
    """Who asked for the shuffle: the planner, or a `repartition` or hint."""
    is_counted_by_user: bool

    @property
    def is_requested_by_user(self) -> bool:
        return self.origin not in (None, "ENSURE_REQUIREMENTS")


def partitioning_of(exchange: PlanNode) -> Partitioning | None:
    arguments = arguments_of(exchange)
    if not arguments:
        return None
    scheme, words = arguments[0], [each.text for each in arguments[1:]]
    name, operands = scheme.text.partition("(")[0], scheme.operands
    is_single = "singlepartition" in name.lower()
    last = operands[-1].text if operands else ""
    count = int(last) if last.isdecimal() and len(last) < 10 else None
    origin = next(filter(_ORIGIN.fullmatch, words), None)
    return Partitioning(
        scheme,
        name,
        is_single,
        1 if is_single else count,
        operands[: -1 if count else None] if scheme.function == "hashpartitioning" else (),
        origin,
        # Spark 3.0 names no origin, and says `false` where the count must stay.
        origin in ("REPARTITION_BY_NUM", "REPARTITION_WITH_NUM")
        or (name == "RoundRobinPartitioning" and "false" in words),
    )


class BroadcastMode(Enum):
    HASHED = auto()
    NULL_AWARE = auto()
    """Hashed, for the anti join of a NOT IN."""
    ROWS = auto()
    """For a join without an equality."""


def broadcast_mode_of(exchange: PlanNode) -> BroadcastMode | None:
    for each in arguments_of(exchange):
        if each.name == "HashedRelationBroadcastMode":
            is_null_aware = [flag.text for flag in each.operands[1:]] == ["true"]
            return BroadcastMode.NULL_AWARE if is_null_aware else BroadcastMode.HASHED
        if each.text.startswith("IdentityBroadcastMode"):
            return BroadcastMode.ROWS
    return None


# Adaptive execution


def is_final_plan(node: PlanNode) -> bool:
    return node.operator == ADAPTIVE_PLAN and "isFinalPlan=true" in node.text


def splits_skew(node: PlanNode) -> bool:
    """A join, or the read of a shuffle, whose large partitions AQE split."""
    if node.operator == AQE_READ:
        return "skewed" in node.text
    return node.kind is Kind.JOIN and "skew=true" in node.name + node.text


def coalesces(node: PlanNode) -> bool:
    return node.operator == AQE_READ and "coalesced" in node.text


def runtime_size_bytes(stage: PlanNode) -> int | None:
    """Databricks prints what a query stage turned out to hold."""
    match = _RUNTIME_SIZE.search(stage.text)
    return round_whole(float(match[1]) * KIB ** "BKMGT".index(match[2][0])) if match else None
