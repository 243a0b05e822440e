"""The one result from which the window, the reports and the commands all read."""

import os
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sparksleuth.analysis.checks import Check, write_rows_check
from sparksleuth.analysis.findings import Finding
from sparksleuth.analysis.ledger import LedgerEntry, ledger_of
from sparksleuth.analysis.outcome import Outcome, outcome_of
from sparksleuth.analysis.pipeline import banded_as_repeats, run_detectors
from sparksleuth.analysis.redacted_ids import redacted_ids
from sparksleuth.analysis.repeats import Repeats
from sparksleuth.analysis.rollup import FixGroup, roll_up
from sparksleuth.analysis.tuning import tuning_of
from sparksleuth.analysis.verdict import Status, Verdict, verdict_of
from sparksleuth.analysis.what_if import Prediction, ScenarioError, curve_cores, predict
from sparksleuth.cancellation import cancellable, check_cancelled, checking_cancel
from sparksleuth.cost.money import Cost, cost_of
from sparksleuth.cost.prices import Prices
from sparksleuth.facts import RunFacts
from sparksleuth.metrics.bands import Band
from sparksleuth.metrics.scorecard import Scorecard
from sparksleuth.model.attached import NO_ATTACHMENTS, Attachments
from sparksleuth.model.run import Run
from sparksleuth.plans.queries import Query
from sparksleuth.rules.catalogue import CATALOGUE
from sparksleuth.rules.contract import Context
from sparksleuth.rules.error_groups import ErrorGroup, error_groups


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    context: Context
    findings: tuple[Finding, ...]
    """Worst band first."""
    repeats: Repeats
    clean_checks: tuple[Check, ...]
    not_run_checks: tuple[Check, ...]
    outcome: Outcome
    verdict: Verdict

    def __repr__(self) -> str:
        return f"<Analysis of {self.run.app.id}: {len(self.findings)} findings>"

    @property
    def facts(self) -> RunFacts:
        return self.context.facts

    @property
    def attachments(self) -> Attachments:
        return self.facts.attachments

    @property
    def run(self) -> Run:
        return self.facts.run

    @property
    def scorecard(self) -> Scorecard:
        return self.facts.scorecard

    @property
    def unused_band(self) -> Band | None:
        """Of the scorecard's unused core time. `None` for a share that is fine or unknown."""
        detector, band_of = next((each, each.unused_band) for each in CATALOGUE if each.unused_band)
        limits = self.context.thresholds(detector.thresholds_type)
        unused_pct = self.scorecard.unused_core_time_pct
        return None if unused_pct is None else band_of(unused_pct, limits)

    @property
    def is_clean(self) -> bool:
        has_blind_spot = any(check.applies for check in self.not_run_checks)
        return self.verdict.status is Status.CLEAN and not (self.findings or has_blind_spot)

    @property
    def failed_types(self) -> frozenset[str]:
        """The finding types whose detector threw. That the run has none of them proves nothing."""
        return frozenset(check.kind.type for check in self.not_run_checks if check.has_failed)

    @cached_property
    def listed_findings(self) -> tuple[Finding, ...]:
        """Those that ask for a change, with one for each repeat. Worst band first."""
        actionable = (finding for finding in self.findings if finding.is_actionable)
        return tuple(finding for finding, _ in self.repeats.fold(actionable))

    @cached_property
    def errors(self) -> tuple[ErrorGroup, ...]:
        """By cause. The one that ended the run comes first."""
        outcome = self.outcome
        return tuple(error_groups(self.facts, outcome.lead if outcome.is_failed else None))

    @cached_property
    def fix_groups(self) -> tuple[FixGroup, ...]:
        return roll_up(self.facts, self.findings)

    @cached_property
    def other_fix_groups(self) -> tuple[FixGroup, ...]:
        """Of the findings that are in no step."""
        return roll_up(self.facts, self.other_findings) if self.verdict.steps else self.fix_groups

    @cached_property
    def other_findings(self) -> tuple[Finding, ...]:
        told = {each for step in self.verdict.steps for each in (*step.findings, *step.repeats)}
        return tuple(each for each in self.findings if each.is_actionable and each not in told)

    @cached_property
    def ledger(self) -> tuple[LedgerEntry, ...]:
        return ledger_of(self.run)

    @cached_property
    def findings_by_stage_id(self) -> Mapping[int, list[Finding]]:
        """Each stage's findings, in the verdict's order."""
        by_stage: dict[int, list[Finding]] = {}
        for finding in sorted(self.findings, key=lambda finding: finding.urgency):
            for stage_id in finding.stage_ids:
                by_stage.setdefault(stage_id, []).append(finding)
        return by_stage

    @cached_property
    def queries_by_finding(self) -> Mapping[Finding, list[Query]]:
        """Its own query, and those of its stages. Worst band first."""
        run, queries = self.run, self.repeats.shapes.queries
        by_finding = {}
        for finding in checking_cancel(self.findings):
            rows = (row for each in finding.stage_ids for row in run.stage_rows_by_id.get(each, ()))
            owners: list[Query | None] = [queries.of_stage(run.stages[row]) for row in rows]
            by_finding[finding] = list(filter(None, (finding.observation.execution, *owners)))
        return by_finding

    @cached_property
    def critical_stage_ids(self) -> tuple[int, ...]:
        """The stages that the run's end waited for, ascending. Others ran beside these."""
        rows = self.facts.forecaster.critical_rows
        return tuple(sorted(set(self.run.stage_columns.id[list(rows)].tolist())))

    @cached_property
    def redacted_ids(self) -> Mapping[str, str]:
        """For each finding's id, the one that a redacted report gives it."""
        return redacted_ids(self.run, self.findings)

    @cached_property
    def findings_by_id(self) -> Mapping[str, Finding]:
        """Under its id in a redacted report too."""
        redacted = {self.redacted_ids[finding.id]: finding for finding in self.findings}
        return redacted | {finding.id: finding for finding in self.findings}

    def cost(self, prices: Prices) -> Cost:
        """What the run cost. Its `gaps` say why that is unknown, or what it leaves out."""
        return cost_of(self.facts.usage, prices)

    def what_if(self, fixes: Iterable[str] = (), *, cores: int | None = None) -> Prediction:
        """Replay the run with the findings of these ids fixed, on this many cores at its peak.

        `ValueError` for an id that no finding has, or for cores outside 1 to 100,000.
        """
        return predict(self.facts, self._findings_with(fixes), cores)

    def scaling_curve(self, fixes: Iterable[str] = ()) -> tuple[Prediction, ...]:
        """`what_if` on 10% to 500% of the run's peak cores. Empty if no task ran."""
        findings = self._findings_with(fixes)
        return tuple(predict(self.facts, findings, cores) for cores in curve_cores(self.facts))

    def _findings_with(self, ids: Iterable[str]) -> list[Finding]:
        by_id, wanted = self.findings_by_id, [ids] if isinstance(ids, str) else list(ids)
        if unknown := [each for each in wanted if each not in by_id]:
            raise ScenarioError(f"this run has no finding with the id {unknown[0]!r}")
        return list(dict.fromkeys(by_id[each] for each in wanted))


def analyze(
    run: Run,
    *,
    thresholds: object = None,
    source: str | os.PathLike[str] | None = None,
    attach: Iterable[str | os.PathLike[str]] | str | os.PathLike[str] = (),
    cancel: threading.Event | None = None,
) -> Analysis:
    """Run every detector on a run, then price and rank what they find.

    `thresholds` overrides defaults, as in `{"skew": {"ratioWarn": 5}}`; `ValueError` if unusable.
    `source` is the folder or file with the job's code, which is read to find each action's line.
    `attach` names files or folders with the logs of the driver and the executors. Any that cannot
    be used is listed in `attachments.unused`.
    Raises `Cancelled` once `cancel` is set.
    """
    paths = [Path(attach)] if isinstance(attach, str | os.PathLike) else list(map(Path, attach))
    with cancellable(cancel):
        attachments = NO_ATTACHMENTS
        if paths:
            from sparksleuth.attached.reader import read_attachments  # Few runs need its patterns.

            attachments = read_attachments(paths, run)
        return analysis_of(run, thresholds, None if source is None else Path(source), attachments)


def analysis_of(
    run: Run, thresholds: object, source: Path | None, attachments: Attachments = NO_ATTACHMENTS
) -> Analysis:
    tuning = {} if thresholds is None else tuning_of(thresholds)
    context = Context(RunFacts(run, source, attachments), tuning)
    if source:
        _ = context.facts.locations  # Reads the source now, while `cancel` holds.
    findings, checks = run_detectors(CATALOGUE, context)
    check_cancelled()
    write_rows = write_rows_check(context.facts.writes)
    not_run = tuple(c for c in (*checks, write_rows) if c and c.not_run_reason)
    outcome = outcome_of(context.facts)
    check_cancelled()
    repeats = Repeats(context.facts, findings)
    if (banded := banded_as_repeats(findings, repeats, context)) != findings:
        findings, repeats = banded, Repeats(context.facts, banded)
    check_cancelled()
    return Analysis(
        context=context,
        findings=findings,
        repeats=repeats,
        clean_checks=tuple(check for check in checks if not check.not_run_reason),
        not_run_checks=not_run,
        outcome=outcome,
        verdict=verdict_of(context.facts, findings, repeats, not_run, outcome),
    )
