"""`compare_runs`: a candidate against its baseline."""

from typing import Annotated, Literal

from pydantic import Field

from sparksleuth.comparison.compare import compare
from sparksleuth.comparison.options import DEFAULT_OPTIONS, CompareOptions, UnknownPairError
from sparksleuth.mcp.arguments import Format, Redact, Sized, Source
from sparksleuth.mcp.call import Call
from sparksleuth.mcp.errors import invalid_argument
from sparksleuth.mcp.fitting import Trimming
from sparksleuth.mcp.replies import Cuttable, TunedThresholds, WithMarkdown
from sparksleuth.mcp.tool import Tool
from sparksleuth.report.base import Omittable
from sparksleuth.report.comparison_build import build_comparison
from sparksleuth.report.comparison_schema import (
    ComparisonReport,
    FindingsSection,
    MetricRow,
    StagePairRow,
)
from sparksleuth.report.comparison_text import comparison_markdown
from sparksleuth.report.query_pair_rows import QueryPairRow

IdPair = Annotated[tuple[int | None, ...], Field(min_length=2, max_length=2)]


class CompareArguments(Sized):
    source_a: Source | None = Field(None, description="The baseline: the run before the change.")
    run_id_a: str | None = Field(None, description="The baseline, in place of `sourceA`.")
    source_b: Source | None = Field(None, description="The candidate: the run after the change.")
    run_id_b: str | None = Field(None, description="The candidate, in place of `sourceB`.")
    redact: Redact = False
    format: Format = "json"
    include: tuple[Literal["stagePairs", "queryPairs"], ...] = Field(
        (),
        description="`stagePairs` adds each matched pair of stages, with its deltas. `queryPairs` "
        "adds the paired queries, with the operators and expressions that changed.",
    )
    pair_queries: tuple[IdPair, ...] = Field(
        (),
        description="Pairs by hand, each as [id in A, id in B]. A null keeps the other unpaired.",
    )
    pair_stages: tuple[IdPair, ...] = Field((), description="The same for stages.")
    normalize_path: tuple[str, ...] = Field(
        (),
        description="Regular expressions for text in plans that differs between runs and means "
        "nothing, such as a batch folder. Use them when few stages match.",
    )
    ignore_conf: tuple[str, ...] = Field(
        (), description="Regular expressions for the keys of properties that may differ."
    )
    noise_band: float = Field(
        DEFAULT_OPTIONS.noise_band,
        description="A change under this fraction, from 0 to 1, counts as noise.",
    )


class RunComparison(Cuttable, ComparisonReport):
    run_id_a: str
    run_id_b: str
    findings_delta: FindingsSection
    metric_deltas: list[MetricRow]
    # These take other forms in the comparison's own report.
    stage_pairs: Omittable[list[StagePairRow]] = None  # type: ignore[assignment]
    query_pairs: Omittable[list[QueryPairRow]] = None  # type: ignore[assignment]
    tuned_thresholds: TunedThresholds = None  # type: ignore[assignment]


def _compare(call: Call, arguments: CompareArguments) -> RunComparison | WithMarkdown:
    try:
        options = CompareOptions(
            normalize_paths=arguments.normalize_path,
            ignored_conf=arguments.ignore_conf,
            query_pairs=[(old, new) for old, new in arguments.pair_queries],
            stage_pairs=[(old, new) for old, new in arguments.pair_stages],
            noise_band=arguments.noise_band,
        )
    except ValueError as error:
        raise invalid_argument(error) from None
    call.check_named(arguments.run_id_b, arguments.source_b, "B")
    redact = arguments.redact
    baseline = call.run(arguments.run_id_a, arguments.source_a, redact=redact, suffix="A")
    candidate = call.run(arguments.run_id_b, arguments.source_b, redact=redact, suffix="B")
    try:
        comparison = compare(baseline.analysis(), candidate.analysis(), options)
    except UnknownPairError as error:
        raise invalid_argument(error) from None
    has_pairs = "stagePairs" in arguments.include  # Then `maxReplyKb` is their only bound.
    report = build_comparison(
        comparison, redacted=redact, prices=candidate.prices, lists_all=has_pairs
    )
    result = RunComparison.model_validate(
        {
            **dict(report),
            "run_id_a": baseline.id,
            "run_id_b": candidate.id,
            "findings_delta": report.findings,
            "metric_deltas": report.metrics,
            "stage_pairs": report.stage_pairs if has_pairs else None,
            "stage_pairs_omitted": None,
            "query_pairs": report.query_pairs if "queryPairs" in arguments.include else None,
            "tuned_thresholds": candidate.tuned_thresholds(),
        }
    )
    return WithMarkdown(result, comparison_markdown(report)) if arguments.format == "md" else result


COMPARE_RUNS = Tool(
    name="compare_runs",
    title="Compare two Spark runs",
    description=(
        "Tells whether run B is better or worse than run A of the same job, and why: a verdict, "
        "its `cause`, a `waterfall` of the parts whose time moved and what changed in each, "
        "`followedAdvice` with predicted and real savings, "
        "whole-run `metrics` (delta is B minus A), and the `findings` introduced, resolved or "
        "changed. Before crediting a change, read `confidence` and `comparability`: the runs may "
        "differ in data, configuration or cluster size. `findingsDelta` and `metricDeltas` repeat "
        "`findings` and `metrics`."
    ),
    arguments=CompareArguments,
    replies=(RunComparison,),
    answer=_compare,
    trimming=Trimming(main=("stagePairs", "queryPairs"), bulk=("replanned",)),
)
