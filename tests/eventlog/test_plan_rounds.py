"""The rounds of a query share what is equal in their plans, and nothing else."""

import pytest

from sparksleuth.masking.masker import REDACTED
from sparksleuth.model.packed_map import PackedMap
from tests.support.synthetic import SQL, Log, Node, PieceReader, encode


def round_of(expression_id, rows=1):
    scan = Node("Scan", f"Scan [id#{expression_id}]", metrics={"rows": rows})
    return Node("Filter", f"Filter (id#{expression_id} > 0)", scan, metrics={"rows": 0})


def test_rounds_share_an_outline_and_keep_their_own_texts_and_values():
    log = Log()
    for number in (1, 2):
        root = round_of(number, rows=10 * number)
        log.stage([10], execution=log.query(root), nodes=list(root.walk()))
    first, second = queries = log.run().executions
    assert first.plan.outline is second.plan.outline
    assert [query.plan.nodes[1].text for query in queries] == ["Scan [id#1]", "Scan [id#2]"]
    assert [query.metric_at(1, "rows") for query in queries] == [10, 20]
    assert second.metric(first.plan.nodes[1], "rows") is None


@pytest.mark.parametrize("changed", [{"name": "files"}, {"metricType": "size"}])
def test_plans_that_differ_only_in_a_metric_are_told_apart(changed):
    log = Log()
    for number in (1, 2, 3):
        log.query(round_of(number))
    starts = [event for event in log.events if event["Event"] == SQL + "SQLExecutionStart"]
    starts[1]["sparkPlanInfo"]["metrics"][0] |= changed
    before, odd, after = (query.plan.root.metrics for query in log.run().executions)
    assert before == after != odd


def test_a_node_is_one_object_however_it_is_reached():
    log = Log()
    log.query(Node("Union", None, round_of(1), round_of(2)))
    plan = log.run().executions[0].plan
    leaf = plan.node(4)
    assert [node.index for node in plan.ancestors(leaf)] == [3, 0]
    assert leaf is plan.nodes[4] is plan.root.children[1].children[0]


def test_a_stage_that_ends_after_its_query_still_counts():
    log = Log()
    root = round_of(1, rows=7)
    query = log.query(root)
    log.stage([10], execution=query, nodes=[root])
    log.add(SQL + "SQLExecutionEnd", {"executionId": query})
    log.stage([10], execution=query, nodes=list(root.walk()))
    (execution,) = log.run().executions
    assert [execution.metric_at(index, "rows") for index in (0, 1)] == [0, 7]
    assert execution.node_indexes_by_stage == {0: (0,), 1: (0, 1)}


def test_a_packed_map_holds_only_its_keys():
    packed = PackedMap([2, 5], ["two", "five"])
    assert [packed.get(key) for key in (1, 2, 3, 5, 6)] == [None, "two", None, "five", None]
    assert dict(packed) == packed.unpacked() == {2: "two", 5: "five"}


def test_a_plan_that_is_logged_twice_is_read_once_and_has_nodes_of_its_own():
    log = Log()
    root = round_of(1)
    log.query(root)
    log.query(root)
    outer, nested = (query.plan for query in log.run().executions)
    assert outer.texts is nested.texts
    assert outer.root is not nested.root


@pytest.mark.parametrize("plan", [{}, {"sparkPlanInfo": {"nodeName": 1}}], ids=["sound", "broken"])
def test_a_repeated_plan_is_masked_by_what_was_learned_in_between(plan):
    log, root = Log(), Node("Scan", "Scan orders-4711-xyz")
    log.query(root)
    log.query(root, conf={"fs.s3a.secret.key": "orders-4711-xyz"}, **plan)
    log.query(root)
    run = log.run()
    assert run.reading.skipped_lines == run.executions[1].start_was_unreadable == bool(plan)
    assert {query.plan.root.text for query in run.executions if query.plan} == {f"Scan {REDACTED}"}


def test_half_a_character_in_a_plan_costs_only_that_character():
    log = Log()
    log.query(Node("Scan", "Scan \ud83d"))
    assert log.run().executions[0].plan.root.text == "Scan \ufffd"


@pytest.mark.parametrize("is_end_first", [False, True])
def test_a_stage_without_its_job_has_the_same_metrics_wherever_the_log_is_cut(is_end_first):
    log, scan = Log(), Node("Scan", metrics={"rows": 7})
    log.stage([10], execution=log.query(Node("Project", None, scan)), nodes=[scan])
    *opening, _, submission, task, completion, _ = log.events
    events = [completion, task, submission] if is_end_first else [submission, task, completion]
    for cut in range(len(events)):
        reader = PieceReader()
        reader.feed(encode(opening + events[:cut]))
        reader.feed(encode(events[cut:]))
        (execution,) = reader.end().executions
        assert execution.metric_at(1, "rows") == (None if is_end_first else 7)
