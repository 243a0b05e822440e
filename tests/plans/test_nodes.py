import ast
from pathlib import Path

import pytest

import sparksleuth.rules
from sparksleuth.model.plans import PlanNode
from sparksleuth.plans import nodes
from sparksleuth.plans.calls import is_plain_percentile
from sparksleuth.plans.expressions import parse
from sparksleuth.plans.scans import scan_columns_of, scan_filters_of
from sparksleuth.rules.joins.join_conditions import loop_situation
from sparksleuth.spark.operators import JoinType, operator_of
from tests.support.plans import ROWS, run_segments
from tests.support.synthetic import Log, Node

PLAN_GROUPS = ("plan", "rows", "expressions", "shuffles", "joins", "repeats", "storage", "driver")


def node(text):
    name = text.removeprefix("!").partition(" ")[0].partition("(")[0]
    info = operator_of(name)
    return PlanNode(0, None, name, info, info.name, info.kind, text, {}, (), (), ())


def plain(expressions):
    return None if expressions is None else [each.plain for each in expressions]


def test_a_join_has_its_keys_type_and_condition():
    join = node("SortMergeJoin(skew=true) [Inner#1, b#2], [c#3, b#4], LeftAnti, (x#5 < y#6)")
    assert nodes.join_keys_of(join).plain == "Inner = c, b"
    assert nodes.join_type_of(join) is JoinType.LEFT_ANTI
    assert nodes.condition_of(join).plain == "(x < y)"


def test_an_operator_that_spark_marks_as_invalid_reads_like_any_other():
    udfs = node("!BatchEvalPython [clean(a#1)], [a#1, pythonUDF0#2]")
    assert nodes.udf_names_of(udfs) == ["clean"]
    assert nodes.condition_of(node("!Filter (a#1 > 2)")).plain == "(a > 2)"
    assert nodes.printed_arguments(node("!Sort [a#1 ASC]")) == "[a ASC]"


def test_a_string_in_a_key_is_no_join_type():
    join = node("BroadcastHashJoin [concat(Inner, a#1)], [b#2], ExistenceJoin(e#3), BuildRight")
    assert nodes.join_type_of(join) is JoinType.EXISTENCE
    assert nodes.condition_of(join) is None


@pytest.mark.parametrize(
    "text",
    [
        "Filter a#1 INSET 1, 2",
        "GpuFilter a#1 INSET 1, 2, [loreId=3]",
        "CometFilter [a#1, b#2], a#1 INSET 1, 2",
    ],
)
def test_a_filters_condition_is_the_same_in_every_engine(text):
    assert nodes.condition_of(node(text)).plain == "a INSET 1, 2"


@pytest.mark.parametrize(
    ("text", "keys", "functions"),
    [
        ("HashAggregate(keys=[k#1], functions=[sum(v#2)])", ["k"], ["sum(v)"]),
        ("SortAggregate(key=[k#1], functions=[])", ["k"], []),
        ("GpuHashAggregate (keys=[], functions=[gpucount(1)]), filters=None)", [], ["gpucount(1)"]),
        ("CometHashAggregate [k#1, v#2], [Partial], [k#1], [sum(v#2)]", ["k"], ["sum(v)"]),
        ("CometHashAggregate [v#2], Final, [sum(v#2)]", [], ["sum(v)"]),
        ("CometHashAggregate [k#1], [k#1]", ["k"], []),
        ("HashAggregate", [], None),
    ],
)
def test_an_aggregate_has_its_keys_and_functions(text, keys, functions):
    assert list(map(plain, nodes.aggregate_of(node(text)))) == [keys, functions]


@pytest.mark.parametrize(
    ("text", "count", "is_single", "is_counted_by_user"),
    [
        (
            "Exchange hashpartitioning(REPARTITION_BY_NUM#1, 8), ENSURE_REQUIREMENTS",
            8,
            False,
            False,
        ),
        ("Exchange hashpartitioning(k#1, 6), REPARTITION_BY_NUM, [plan_id=1]", 6, False, True),
        ("Exchange RoundRobinPartitioning(4), false, [id=#1]", 4, False, True),
        ("GpuColumnarExchange gpusinglepartitioning$(), ENSURE_REQUIREMENTS", 1, True, False),
    ],
)
def test_an_exchange_has_its_partitioning(text, count, is_single, is_counted_by_user):
    found = nodes.partitioning_of(node(text))
    assert found.partition_count == count
    assert (found.is_single, found.is_counted_by_user) == (is_single, is_counted_by_user)


@pytest.mark.parametrize(
    ("items", "answer"),
    [("a#1", True), ("(gpurand(7) * 2) AS r#2", False), ("a#1, ... 3 more fields", None)],
)
def test_a_list_that_is_cut_short_may_hide_a_random_number(items, answer):
    assert nodes.is_deterministic(node(f"Project [{items}]")) is answer


def test_a_partial_condition_supports_no_rewrite():
    def facts(operand):
        condition = f"((a#1 = b#2) OR (c#3 = concat(d#4, {operand})))"
        return loop_situation(node(f"BroadcastNestedLoopJoin BuildRight, Inner, {condition}")).facts

    assert facts("e#5")
    assert not facts("... 2 more fields")


def test_a_scans_field_that_is_cut_short_takes_nothing_from_the_next():
    scan = node(
        "FileScan parquet [a#1,b#2] Batched: true, DataFilters: [isnotnull(a#1), (b#2 = 1..., "
        "Format: Parquet, PartitionFilters: [], ReadSchema: struct<a:int>"
    )
    assert plain(scan_columns_of(scan)) == ["a", "b"]
    assert plain(scan_filters_of(scan, "DataFilters")) == ["isnotnull(a)", "(b = 1..."]
    assert scan_filters_of(scan, "PartitionFilters") == ()
    assert scan_filters_of(scan, "PushedFilters") is None


def test_each_stage_gets_its_own_part_of_a_shared_metric():
    log, shared = Log(), Node("Range", metrics={ROWS: 20})
    own = Node("Filter", None, shared, metrics={ROWS: 5})
    query = log.query(own)
    (first,) = run_segments(log, query, [shared])
    shared.metrics = [(number, name, 50) for number, name, _ in shared.metrics]
    (last,) = run_segments(log, query, [shared, own])
    (execution,) = log.end().run().executions
    nodes = execution.plan.nodes
    rows = [
        [[n for _, n in execution.metrics_in_stage(node, stage, (ROWS,))] for node in nodes]
        for stage in (first, last)
    ]
    assert rows == [[[], [20]], [[5], [30]]]


def test_no_rule_reads_the_text_of_a_plan():
    """Rules ask `sparksleuth.plans`."""
    readers = set()
    for path in Path(sparksleuth.rules.__file__).parent.rglob("*.py"):
        source = path.read_text("utf-8")
        names_plans = any(mark in source for mark in ("plans", "rules.plan", "plan_nodes_of"))
        if not (names_plans or path.parent.name in PLAN_GROUPS):
            continue
        tree = list(ast.walk(ast.parse(source)))
        calls = [each for each in tree if isinstance(each, ast.Call)]
        allowed = {call.func for call in calls}  # Such as `config.text(key)`.
        readers.update(
            f"{path.name}:{each.lineno}"
            for each in tree
            if isinstance(each, ast.Attribute)
            and each.attr in ("text", "texts", "metadata")
            and each not in allowed
        )
    assert not readers


def test_literals_and_casts_are_read_by_their_form():
    number, padded, day, cast, long = parse("-12, 007, 2025-01-31, cast(a#1 as STRING), b#2L")
    assert [each.whole_number for each in (number, padded, day)] == [-12, None, None]
    assert (day.is_date, number.is_date) == (True, False)
    assert (cast.cast_type, long.cast_type) == ("string", None)
    assert (long.is_long_column, cast.is_long_column) == (True, False)


def test_a_percentile_with_weights_or_in_reverse_is_not_plain():
    rests = ("1, 0, 0, false", "n#2L, 0, 0, false", "1, 0, 0, true")
    calls = parse(", ".join(f"percentile(v#1, 0.9, {rest})" for rest in rests))
    assert list(map(is_plain_percentile, calls)) == [True, False, False]
