"""Follows the rows of an explode or a cube to the step that drops them or folds them again."""

from collections.abc import Iterator
from enum import StrEnum

from msgspec import Struct

from sparksleuth.facts import RunFacts
from sparksleuth.metrics.ranges import Range
from sparksleuth.model.plans import Execution, PlanNode
from sparksleuth.plans.expressions import Expression, Form
from sparksleuth.plans.generators import EXPAND, GENERATE, generator_of, makes_grouping_sets
from sparksleuth.plans.nodes import aggregate_of, has_columns, is_deterministic
from sparksleuth.plans.rows import descend, input_rows
from sparksleuth.rules.plan.index import NodePlace
from sparksleuth.rules.rows.fan_out import full_count
from sparksleuth.rules.rows.fan_out_safety import are_mergeable, is_row_by_row
from sparksleuth.rules.rows.row_waste import places_in_long_queries
from sparksleuth.rules.rows.selections import Selection, columns_in, selections_of
from sparksleuth.spark.operators import EXCHANGE, WRAPPERS, Kind

_LEAST_EXPANSION = 2
# A rollup of up to four columns is cheap enough as it is.
_LEAST_GROUPING_SETS = 6
_LEAST_RANGE_LENGTH = 20
_MOST_GROUPS_TO_FOLD = 0.2
_LEAST_GROUPS_TO_REGROUP = 0.5
# arrays_zip builds a struct for each element, which costs as much as trying this many pairs.
_PAIRS_PER_ZIPPED_ELEMENT = 15
# Spark interprets a lambda, so work on an array costs a good part of what the explode did.
_SPARED_BY_LAMBDA = Range(0.1, 0.6, 0.95)
_SPARED_BESIDE_PARSING = Range(0, 0.3, 0.8)
_SPARED_BY_NOT_REGROUPING = Range(0.4, 0.8, 0.95)
_SPARED_BY_EQUAL_RANGES = Range(0, 0.75, 1)


class Fate(StrEnum):
    """What becomes of the rows."""

    RANGE_FILTERED = "rangeFiltered"
    """A filter or join keeps a few steps of each sequence."""
    FILTERED = "filtered"
    PAIRED = "paired"
    """Two arrays are exploded, and only the elements at equal positions are kept."""
    REGROUPED = "regrouped"
    RANGE_FOLDED = "rangeFolded"
    SETS_FILTERED = "setsFiltered"
    SETS_FOLDED = "setsFolded"


class Multiplication(Struct, frozen=True):
    execution: Execution
    node: PlanNode
    rows_in: int
    rows_out: int
    fate: Fate
    cutter: PlanNode
    rows_left: int
    carriers: tuple[PlanNode, ...]
    """The operators whose work is these rows, upwards."""
    spared: Range
    """The share of that work."""
    selection: Selection | None = None


def multiplications_of(facts: RunFacts) -> Iterator[Multiplication]:
    selections: dict[PlanNode, Selection] = {}
    for each in sorted(selections_of(facts), key=lambda each: -each.kept_share):
        if not any(passage.doubt or passage.node.kind is Kind.PYTHON for passage in each.passages):
            selections[each.end] = each
    for place in places_in_long_queries(facts):
        execution, _, node = place
        if node.operator not in (GENERATE, EXPAND) or not node.children:
            continue
        rows_in, rows_out = input_rows(execution, node.children[0]), full_count(place)
        if not (rows_in and rows_out and rows_out >= _LEAST_EXPANSION * rows_in):
            continue
        if not (generator_of(node) or makes_grouping_sets(node)):
            continue
        found = _aggregated(place, rows_in, rows_out)
        if node in selections and not (found and found.fate is Fate.REGROUPED):
            found = _selected(selections[node], rows_in, rows_out)
        if found:
            yield found


def explode_beneath(node: PlanNode) -> PlanNode | None:
    *_, below = descend(node.children[0], "Project", "Filter")
    return below if generator_of(below) else None


def _selected(selection: Selection, rows_in: int, rows_out: int) -> Multiplication:
    node, execution = selection.end, selection.execution
    carriers = [node, *(each.node for each in reversed(selection.passages)), selection.node]
    most = 1 - selection.kept_share
    generator = generator_of(node)
    if not generator:
        fate, spared = Fate.SETS_FILTERED, Range(most / 2, most, most)
    elif (first := explode_beneath(node)) and _pairs_positions(selection, first):
        likely = max(0, 1 - _PAIRS_PER_ZIPPED_ELEMENT * selection.kept_share)
        fate, spared = Fate.PAIRED, Range(likely / 2, likely, most)
        rows_in = input_rows(execution, first.children[0]) or rows_in
    elif generator.counts_through_range:
        likely = max(0, most - rows_in / rows_out)
        fate, spared = Fate.RANGE_FILTERED, Range(0.8 * likely, likely, most)
        if generator.source != generator.call.operands[0]:  # The step before builds the range.
            *_, project = descend(node.children[0])
            carriers.insert(0, project)
    else:
        is_computed = generator.source.form is Form.CALL
        share = _SPARED_BESIDE_PARSING if is_computed else _SPARED_BY_LAMBDA
        fate, spared = Fate.FILTERED, share.times(Range.exactly(most))
    counts = rows_in, rows_out, fate, selection.node, selection.rows_out
    return Multiplication(execution, node, *counts, tuple(carriers), spared, selection)


def _pairs_positions(selection: Selection, first: PlanNode) -> bool:
    generators = filter(None, map(generator_of, (first, selection.end)))
    positions = {each.outputs[0] for each in generators if each.call.function == "posexplode"}
    return len(positions) == 2 and any(
        test.name == "=" and set(test.operands) == positions for test in selection.tests
    )


def _aggregated(place: NodePlace, rows_in: int, rows_out: int) -> Multiplication | None:
    execution, _, node = place
    carriers = _up_to_aggregate(place)
    halves = [each for each in carriers if each.kind is Kind.AGGREGATE]
    groups = full_count(place._replace(node=halves[-1])) if halves else None
    if not groups or (halves[-1] is halves[0] and aggregate_of(halves[0]).is_first_half):
        return None
    keys, functions = aggregate_of(halves[0])
    can_fold = groups <= _MOST_GROUPS_TO_FOLD * rows_in and are_mergeable(functions or ())
    generator = generator_of(node)
    if not generator:
        if not can_fold or rows_out < _LEAST_GROUPING_SETS * rows_in:
            return None
        # No grouping set has more groups than all of them together.
        most = 1 - rows_in / rows_out
        least = max(0, most - groups / rows_in)
        fate, spared = Fate.SETS_FOLDED, Range(0.7 * least, (least + most) / 2, most)
    elif keys and _come_from_input(node, keys) and groups <= rows_in:
        if groups < _LEAST_GROUPS_TO_REGROUP * rows_in or explode_beneath(node):
            return None
        fate, spared = Fate.REGROUPED, _SPARED_BY_NOT_REGROUPING
    elif (
        can_fold
        and generator.counts_through_range
        and rows_out >= _LEAST_RANGE_LENGTH * rows_in
        and _come_from_input(node, functions or ())
        and not any(each.kind is Kind.JOIN for each in carriers)
    ):
        fate, spared = Fate.RANGE_FOLDED, _SPARED_BY_EQUAL_RANGES
    else:
        return None
    counts = rows_in, rows_out, fate, halves[0], groups
    return Multiplication(execution, node, *counts, tuple(carriers), spared)


def _up_to_aggregate(place: NodePlace) -> list[PlanNode]:
    """From the node through both halves of the next aggregate. Empty if the rows reach none."""
    trail, above = [place.node], place.ancestors()
    for node in above:
        if node.kind is Kind.AGGREGATE:
            trail.append(node)
            break
        if node.operator == GENERATE or not is_row_by_row(node, trail[-1]):
            return []
        if not is_deterministic(node):
            return []
        trail.append(node)
    else:
        return []
    between = []
    for node in above:
        between.append(node)
        if node.kind is Kind.AGGREGATE:
            is_other_half = len(aggregate_of(node).keys) == len(aggregate_of(trail[-1]).keys)
            return trail + between if is_other_half else []
        if node.operator not in WRAPPERS and node.operator not in (EXCHANGE, "Sort"):
            break
    return trail


def _come_from_input(node: PlanNode, expressions: tuple[Expression, ...]) -> bool:
    ids = {column.own_id for column in columns_in(*expressions)}
    is_whole = not any(each.is_partial for each in expressions)
    return is_whole and has_columns(node.children[0], ids)
