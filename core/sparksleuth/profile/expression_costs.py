"""Which functions an operator calls for each row, and which of its expressions likely cost most."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct

from sparksleuth.model.plans import PlanNode
from sparksleuth.plans.calls import THEN
from sparksleuth.plans.expressions import Expression, Form
from sparksleuth.plans.nodes import (
    aggregate_of,
    arguments_of,
    condition_of,
    functions_of,
    once_per_text,
    projections_of,
)
from sparksleuth.plans.patterns import backtracks, pattern_call_of
from sparksleuth.plans.stage_labels import columns_phrase, is_internal_column
from sparksleuth.profile.rates import rates_ms
from sparksleuth.spark.functions import Family, bare_name, family_of
from sparksleuth.spark.operators import Kind

_CALL = re.compile(r"(?<![\w.$])([A-Za-z_][\w.$]*+)\(")
_CLOSURE = re.compile(r"\$Lambda|\$anon|<function\d")
"""A Dataset's filter by a Scala or Java function."""
_INFIX_MATCH = re.compile(r" (R?LIKE) ")
# Spark 4 prints many built-in functions as the call of a Java method.
_INVOCATIONS = ("invoke", "static_invoke", "staticinvoke")
_INVOKED = {
    "from_json": "JsonToStructs",
    "to_json": "StructsToJson",
    "parse_url": "ParseUrl",
    "xpath": "XPath",
    "parse_json": "parseJson",
    "aes_encrypt": "aesEncrypt",
    "aes_decrypt": "aesDecrypt",
    "base64": "Base64",
    "encode": "Encode.encode",
    "decode": "StringDecode",
    "rpad": "CharVarcharCodegenUtils",
}
_CAST_FAMILIES = {"string": Family.TEXT, "timestamp": Family.TEXT, "date": Family.TEXT}
_CHEAP = (Family.PLAIN, Family.MATH, Family.TEXT)
_WITH_PATTERN = (Family.MATCH, Family.REGEX, Family.SPLIT)
_MOST_NAMED = 3
_LEAST_SHARE = 0.1
CASE_WHEN = "CASE WHEN"
OR_CHAIN = "OR chain"
_BRANCH_MARKS = {CASE_WHEN: THEN, OR_CHAIN: " OR "}
_LONG_CHAIN_BRANCHES = 16
# A row tries half of the branches, and this many cost as much as one pass over an array.
_BRANCHES_PER_CALL = 8
_CONDITIONAL = (f"{CASE_WHEN} ", "if (", "coalesce(", "lambdafunction(")


class Call(Struct, frozen=True):
    function: str
    family: Family
    backtracks: bool = False
    """Then its cost has no limit."""

    @property
    def ms(self) -> float:
        return rates_ms()[f"{self.family}_call"]


class CallSite(Struct, frozen=True):
    call: Call
    expression: Expression
    top: Expression
    """The column or the term of a condition that it is part of."""
    is_conditional: bool = False
    """Only some rows reach it, or it runs for each element of an array."""
    weight: int = 1
    """How many calls it stands for."""

    @property
    def ms(self) -> float:
        return self.weight * self.call.ms


class CostlyExpression(Struct, frozen=True):
    function: str
    """Its costliest: `regexp_replace`."""
    column: str | None
    """That it makes. A condition makes none."""
    text: str
    share: float
    """Estimated, of the cost of all the operator's expressions."""
    source: str = ""
    """The first column that it reads, if any."""

    @property
    def is_regex(self) -> bool:
        return family_of(self.function) is Family.REGEX

    @property
    def phrase(self) -> str:
        """`regexp_extract for the column agent`."""
        return f"{self.function} for the column {self.column}" if self.column else self.function


def costly_expressions(node: PlanNode) -> list[CostlyExpression]:
    """At most three, costliest first. None where all are as cheap as arithmetic."""
    by_top: dict[int, list[CallSite]] = {}
    for site in call_sites(node):
        by_top.setdefault(site.top.start, []).append(site)
    priced = [
        (sum(site.ms for site in sites), _counted(sites).elements(), sites[0].top)
        for sites in by_top.values()
    ]
    whole_ms = sum(ms for ms, _, _ in priced)
    priced.sort(key=lambda item: -item[0])
    found: list[CostlyExpression] = []
    for ms, calls, each in priced[:_MOST_NAMED]:
        main = _costliest(calls)
        if main.family is Family.PLAIN or (found and ms < _LEAST_SHARE * whole_ms):
            continue
        value, column = each.operands if each.form is Form.ALIAS else (each, None)
        name = column.plain if column and not is_internal_column(column.plain) else None
        found.append(
            CostlyExpression(
                main.function, name, value.plain, ms / whole_ms, columns_phrase((value,), node)
            )
        )
    return found


def main_function(node: PlanNode) -> str | None:
    """The function that likely costs it most, if one costs more than handling a string does."""
    calls = [call for call in calls_of(node).elements() if call.family not in _CHEAP]
    return _costliest(calls).function if calls else None


def opaque_calls(node: PlanNode) -> frozenset[str]:
    """The functions that it calls and that may cost much."""
    return frozenset(call.function for call in calls_of(node) if call.family not in _CHEAP)


@once_per_text
def calls_of(node: PlanNode) -> Counter[Call]:
    """For one row."""
    if node.kind is Kind.FILTER and _CLOSURE.search(node.text):
        return Counter([Call("lambda", Family.UNKNOWN)])
    text = node.text.partition(" " if node.kind is not Kind.AGGREGATE else "(")[2]
    names: Mapping[str, int] = Counter(_CALL.findall(text))
    calls = Counter({Call(name, family_of(name)): count for name, count in names.items()})
    # Parsing is slow, and changes little unless a costly name may be a column's or in a string.
    has_keywords = "LIKE " in text or any(
        text.count(mark) >= _LONG_CHAIN_BRANCHES for mark in _BRANCH_MARKS.values()
    )
    if all(call.family in _CHEAP for call in calls) and not has_keywords:
        for target, family in _CAST_FAMILIES.items() if "cast" in names else ():
            calls[Call("cast", family)] += text.count(f" as {target})")
        return +calls
    return _counted(call_sites(node))


def _counted(sites: Iterable[CallSite]) -> Counter[Call]:
    return Counter(site.call for site in sites for _ in range(site.weight))


def call_sites(node: PlanNode, *, filters_share: bool = False) -> list[CallSite]:
    """Those that run. Spark shares the result of equal calls, but not among branches."""
    sites = [site for each in _expressions_of(node) for site in _calls_in(each)]
    if node.kind is Kind.JOIN or (node.kind is Kind.FILTER and not filters_share):
        return sites
    certain = Counter(site.expression for site in sites if not site.is_conditional)
    first: dict[Expression, CallSite] = {}
    return [
        site
        for site in sites
        if certain[site.expression] < 2 or first.setdefault(site.expression, site) is site
    ]


def _costliest(calls: Iterable[Call]) -> Call:
    """A UDF comes first: it may cost anything."""
    counts = Counter(calls)
    return max(counts, key=lambda call: (call.family is Family.UNKNOWN, call.ms * counts[call]))


def _expressions_of(node: PlanNode) -> Iterable[Expression]:
    if node.operator == "Project":
        return projections_of(node)
    if node.kind in (Kind.FILTER, Kind.JOIN):
        condition = condition_of(node)
        return condition.split("AND") if condition else ()
    if node.kind is Kind.AGGREGATE:
        aggregate = aggregate_of(node)
        return (*aggregate.keys, *(aggregate.functions or ()))
    if node.kind is Kind.WINDOW:
        return functions_of(node)
    return arguments_of(node)[:1] if node.operator == "Generate" else ()


def _calls_in(top: Expression) -> Iterator[CallSite]:
    yield from _long_chains(top)
    waiting = [(top, False)]
    while waiting:
        each, is_conditional = waiting.pop()
        operands = each.operands
        if each.source.startswith("#", each.end):  # A column, named after what made it.
            continue
        if each.form is Form.ALIAS:
            operands = operands[:1]
        elif each.form is Form.CALL:
            call = _call_at(each)
            yield CallSite(call, each, top, is_conditional)
            if bare_name(each.name) in _INVOCATIONS:
                methods = (
                    operand.operands[-1] if operand.form is Form.OTHER else operand
                    for operand in operands
                    if operand.operands
                )
                operands = tuple(inner for method in methods for inner in method.operands)
            elif call.family in _WITH_PATTERN:  # It may look like calls.
                operands = operands[:1]
        elif each.form in (Form.ATOM, Form.OTHER):
            for match in _INFIX_MATCH.finditer(each.source, each.start, each.end):
                if not any(inner.start <= match.start() < inner.end for inner in operands):
                    yield CallSite(Call(match[1].lower(), Family.MATCH), each, top, is_conditional)
                    if match[1] == "RLIKE":
                        operands = tuple(inner for inner in operands if inner.end <= match.start())
        if each.form is not Form.ALIAS and each.source.startswith(_CONDITIONAL, each.start):
            is_conditional = True
        waiting += ((operand, is_conditional) for operand in reversed(operands))


def _long_chains(top: Expression) -> Iterator[CallSite]:
    for name, mark in _BRANCH_MARKS.items():
        if (branches := top.source.count(mark, top.start, top.end)) >= _LONG_CHAIN_BRANCHES:
            chain = Call(name, Family.COLLECTION)
            yield CallSite(chain, top, top, weight=branches // _BRANCHES_PER_CALL)


def _call_at(call: Expression) -> Call:
    name, text = bare_name(call.name), call.text
    if name in _INVOCATIONS:
        head = text[:200]
        name = next((name for name, mark in _INVOKED.items() if mark in head), name)
        return Call(name, Family.TEXT if name in _INVOCATIONS else family_of(name))
    if name == "cast":
        return Call(name, _CAST_FAMILIES.get(text[:-1].rpartition(" as ")[2], Family.PLAIN))
    family = family_of(name)
    if family in _WITH_PATTERN and (found := pattern_call_of(call)):
        return Call(name, family, backtracks(found.pattern))
    return Call(call.name.removeprefix("partial_") if family is Family.UNKNOWN else name, family)
