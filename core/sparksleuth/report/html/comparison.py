"""A comparison as one page. Text from the logs reaches it only through the redactor."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import NamedTuple

from sparksleuth.comparison.compare import Comparison
from sparksleuth.comparison.deltas import Delta
from sparksleuth.comparison.shown_changes import (
    FallBar,
    advice_figures,
    cost_text,
    fall_bars,
    notable_ms,
    percent,
    signed,
    summary_and_rest,
)
from sparksleuth.comparison.shown_plans import (
    CHANGE_WORDS,
    ListedQuery,
    ShownPlans,
    listed_queries,
    shown_plans,
)
from sparksleuth.cost.prices import NO_PRICES, Prices
from sparksleuth.report.comparison_build import build_with_rewrite
from sparksleuth.report.comparison_schema import ComparisonReport
from sparksleuth.report.html.rendering import render
from sparksleuth.text.units import format_duration

_MOST_QUERIES = 200
_MOST_STAGES = 200
_MOST_SETTINGS = 500
_MOST_OPERATORS = 3000
"""Of all plans together."""


class Figures(NamedTuple):
    """A row of a table."""

    name: str
    detail: str
    baseline: str
    candidate: str
    difference: str
    change: str
    tone: str


class QueryView(NamedTuple):
    query: ListedQuery
    figures: Figures
    plans: ShownPlans | None

    @property
    def anchor(self) -> str:
        return "query-{}-{}".format(*self.query.ids)


class FindingChange(NamedTuple):
    name: str
    change: str
    band: str
    findings: int


@dataclass(frozen=True)
class Page:
    report: ComparisonReport
    runs: Sequence[str]
    """What names the baseline, and the candidate."""
    name: str
    summary: str
    remarks: Sequence[str]
    bars: Sequence[FallBar]
    advice: Sequence[tuple[str, dict[str, tuple[int, str]]]]
    cost: str
    metrics: Sequence[Figures]
    queries: Sequence[QueryView]
    query_count: int
    stages: Sequence[Figures]
    pair_count: int
    replanned_count: int
    findings: Sequence[FindingChange]
    most_settings: int
    change_words = CHANGE_WORDS

    def anchor_of(self, bar: FallBar) -> str:
        """Of the plans that hold a step, if the page has them."""
        step = bar.step
        queries = (step.baseline_query, step.candidate_query) if step else ()
        views = (v for v in self.queries if v.plans and any(q in queries for q in v.query.queries))
        return next((view.anchor for view in views), "")

    @staticmethod
    def moved(time_ms: Delta) -> str:
        return signed(time_ms, format_duration)


def comparison_html(comparison: Comparison, *, redacted: bool, prices: Prices = NO_PRICES) -> str:
    page_at = partial(_page, comparison, redacted=redacted, prices=prices)
    return render("comparison.html", page_at, redacted=redacted, styles=["comparison.css"])


def _page(comparison: Comparison, fullness: float, *, redacted: bool, prices: Prices) -> Page:
    report, rewrite = build_with_rewrite(comparison, redacted=redacted, prices=prices)
    apps = [each.run.app for each in comparison.analyses]
    names = [None if redacted else app.name for app in apps]
    ids = report.baseline_app.id, report.candidate_app.id
    versions = (app.spark_version and rewrite(f"Spark {app.spark_version}") for app in apps)
    figures = partial(_figures, comparison.comparability.noise_band)
    listed = listed_queries(comparison)
    queries = [
        QueryView(each, _query_figures(each, rewrite, notable_ms(comparison)), plans)
        for each, plans in _with_plans(listed[: ceil(fullness * _MOST_QUERIES)], rewrite, fullness)
    ]
    label = comparison.baseline.facts.label
    stages = [
        figures(
            rewrite(label(pair.baseline.stats)),
            f"{pair.baseline.id} → {pair.candidate.id}",
            pair.deltas.executor_run_time,
            format_duration,
        )
        for pair in comparison.pairs_by_change[: ceil(fullness * _MOST_STAGES)]
    ]
    metrics = [
        figures(
            each.label,
            each.unavailable_reason or "",
            each,
            each.metric.format,
            is_cost=not each.metric.is_volume,
        )
        for each in comparison.metrics.values()
    ]
    summary, remarks = summary_and_rest(comparison)
    return Page(
        report=report,
        runs=[" · ".join(filter(None, each)) for each in zip(names, ids, versions, strict=True)],
        name=names[1] or ids[1] or "Unnamed application",
        summary=rewrite(summary),
        remarks=list(map(rewrite, remarks)),
        bars=fall_bars(comparison, rewrite),
        advice=[(rewrite(a.title), advice_figures(a)) for a in comparison.followed_advice],
        cost=report.cost.text if report.cost else cost_text(comparison, NO_PRICES),
        metrics=metrics,
        queries=queries,
        query_count=len(listed),
        stages=stages,
        pair_count=len(comparison.pairs),
        replanned_count=len(comparison.matching.replanned),
        findings=list(_findings(comparison)),
        most_settings=ceil(fullness * _MOST_SETTINGS),
    )


def _figures(
    noise_band: float,
    name: str,
    detail: str,
    delta: Delta,
    write: Callable[[float | None], str],
    *,
    is_cost: bool = True,
) -> Figures:
    tone = "muted"
    if delta.has_moved(noise_band):
        tone = "" if not is_cost else "less" if (delta.delta or 0) < 0 else "greater"
    sides = write(delta.baseline), write(delta.candidate)
    return Figures(name, detail, *sides, signed(delta, write), percent(delta), tone)


def _query_figures(query: ListedQuery, rewrite: Callable[[str], str], least_ms: float) -> Figures:
    row = _figures(0, rewrite(query.title), query.pairing, query.time_ms, format_duration)
    return row._replace(
        baseline=format_duration(query.time_of(0)),
        candidate=format_duration(query.time_of(1)),
        tone="muted" if abs(query.time_ms.delta or 0) < least_ms else row.tone,
    )


def _findings(comparison: Comparison) -> Iterator[FindingChange]:
    delta = comparison.findings
    for change, groups in (("new", delta.introduced), ("gone", delta.resolved)):
        for group in sorted(groups, key=lambda group: group.band.rank):
            yield FindingChange(
                group.findings[0].kind.name, change, group.band, len(group.findings)
            )
    for each in delta.changed:
        bands = f"{each.base_band} → {each.cand_band}"
        yield FindingChange(
            each.candidate[0].kind.name, "in another band", bands, len(each.candidate)
        )


def _with_plans(
    listed: Sequence[ListedQuery], rewrite: Callable[[str], str], fullness: float
) -> Iterator[tuple[ListedQuery, ShownPlans | None]]:
    room = fullness * _MOST_OPERATORS
    for each in listed:
        if each.pair and room > 0 and (room := room - len(each.pair.operators)) >= 0:
            yield each, shown_plans(each.pair, rewrite)
        else:
            yield each, None
