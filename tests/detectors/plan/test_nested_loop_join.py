import pytest

from tests.support.plans import ROWS, not_run, run_queries
from tests.support.synthetic import Node

RANGE = "((at#1L >= opens#2L) AND (at#1L <= closes#3L))"


def loop(left, right, output, condition=RANGE, name="BroadcastNestedLoopJoin", rows=ROWS):
    sides = (Node("Project", None, Node("Range", metrics={rows: n})) for n in (left, right))
    arguments = ["BuildRight, Inner"] * ("Loop" in name) + [condition] * bool(condition)
    return Node(name, f"{name} {', '.join(arguments)}", *sides, metrics={rows: output})


def found(plan, **options):
    return run_queries(plan, **options).findings("nestedLoopJoin")


@pytest.mark.parametrize(
    ("name", "rows"),
    [("BroadcastNestedLoopJoin", ROWS), ("GpuBroadcastNestedLoopJoin", "output rows")],
)
def test_a_join_that_multiplies_rows(name, rows):
    (finding,) = found(loop(10_000, 500, 2_000_000, name=name, rows=rows))
    evidence = finding.evidence
    assert (evidence.left_rows, evidence.right_rows, evidence.output_rows) == (10_000, 500, 2e6)
    assert (evidence.join_type, evidence.condition) == (
        "Inner",
        "((at >= opens) AND (at <= closes))",
    )
    assert "buckets" in finding.advice.recommendation


def test_few_rows_from_costly_comparisons():
    (finding,) = found(loop(200_000, 8000, 100))
    assert finding.estimate.saving_ms == (1000, 2000, 4000)
    assert not found(loop(200_000, 8000, 100), other_ms=100_000)


def test_a_cartesian_product():
    (finding,) = found(loop(12_000, 12_000, 36_000_000, None, "CartesianProduct"))
    evidence = finding.evidence
    assert (evidence.left_rows, evidence.condition, evidence.join_type) == (None, None, "Inner")
    assert not found(loop(100, 100, 2500, None, "CartesianProduct"))


def test_attaching_one_row_to_many_is_fine():
    assert not found(loop(10**9, 1, 10**9, None))


def test_unknown_inputs_are_not_clean():
    assert "nestedLoopJoin" in not_run(run_queries(loop(None, 500, 2_000_000)))
