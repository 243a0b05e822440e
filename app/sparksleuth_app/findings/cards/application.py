"""Cards on the application as a whole: its executors, memory, cache and settings."""

from PySide6.QtWidgets import QLayout

from sparksleuth.analysis.findings import Finding
from sparksleuth.detectors.application.autoscaling_churn import AUTOSCALING_CHURN, ChurnEvidence
from sparksleuth.detectors.application.cache_utilization import CACHE_UTILIZATION, CacheEvidence
from sparksleuth.detectors.application.cold_start import COLD_START, ColdStartEvidence
from sparksleuth.detectors.application.config_audit import CONFIG_AUDIT, ConfigEvidence
from sparksleuth.detectors.application.core_locality import CORE_LOCALITY, LocalityEvidence
from sparksleuth.detectors.application.incomplete_run import INCOMPLETE_RUN
from sparksleuth.detectors.application.memory_utilization import MEMORY_UTILIZATION, MemoryEvidence
from sparksleuth.detectors.application.right_sizing import RIGHT_SIZING, RightSizingEvidence
from sparksleuth.detectors.application.utilization import UTILIZATION, UtilizationEvidence
from sparksleuth.impact.facts import RunFacts
from sparksleuth.model.stages import CachedRdd
from sparksleuth.model.units import (
    counted,
    first_line,
    format_bytes,
    format_duration,
    format_percent,
)
from sparksleuth_app.findings.columns import (
    AT_STAKE,
    SAVING,
    count,
    optional,
    part_of,
    percent,
    subject,
    text,
    value,
)
from sparksleuth_app.findings.listing import Declaration, Entry, Listing
from sparksleuth_app.findings.paging import PagedTable
from sparksleuth_app.run.wording import settings_box, tag_of
from sparksleuth_app.tables.cells import TagsCell, TextCell, TitledCell
from sparksleuth_app.tables.model import Column, Heading, name_heading
from sparksleuth_app.theme.colors import Role
from sparksleuth_app.theme.fonts import Type
from sparksleuth_app.widgets.layout import column
from sparksleuth_app.widgets.painting import LEFT
from sparksleuth_app.widgets.text import Paragraph


def _advice(entry: Entry) -> QLayout:
    advice = entry.finding.advice
    return column(
        Paragraph(advice.action, Type.STRONG),
        Paragraph(advice.recommendation, role=Role.MUTED),
        settings_box(entry.finding),
        spacing=4,
    )


def _advised(*columns: Column[Entry]) -> tuple[Listing]:
    return (Listing(columns, detail=_advice),)


def _replayed_stage_time(entry: Entry) -> str:
    evidence = entry.evidence(RightSizingEvidence)
    modeled, observed = evidence.modeled_active_ms, evidence.observed_active_ms
    return f"stages take {format_duration(modeled)}, from {format_duration(observed)}"


def _wait(entry: Entry) -> str:
    return format_duration(entry.value and 1000 * entry.value)


def _memory_measure(entry: Entry) -> tuple[str, str]:
    evidence, pct = entry.evidence(MemoryEvidence), format_percent(entry.value)
    if evidence.variant == "idleCores":
        return f"{pct} of core time idle", "while the executors held their memory"
    if evidence.variant == "memoryBand":
        peak = f"{format_bytes(evidence.heap)} on executor {evidence.executor_id}"
        return f"Heap peak at {pct} of its size", peak
    return "Heap held by idle cores", "modelled from task time"


def _cache_measure(entry: Entry) -> tuple[str, str]:
    evidence = entry.evidence(CacheEvidence)
    state = "cached" if evidence.variant == "partialCache" else "on disk"
    title = f"RDD {evidence.rdd_id}: {format_percent(entry.value)} {state}"
    return title, entry.finding.advice.action


def _persisted_rdds(facts: RunFacts, findings: list[Finding]) -> QLayout:
    """Flagged ones first."""
    tags = {
        finding.evidence.rdd_id: (tag_of(finding),)
        for finding in reversed(findings)
        if isinstance(finding.evidence, CacheEvidence)
    }
    columns: list[Column[CachedRdd]] = [
        Column(
            name_heading("Persisted RDD", 16),
            lambda rdd: TitledCell(f"RDD {rdd.id}", first_line(rdd.name or "")),
        ),
        Column(Heading("Flagged", 7, LEFT), lambda rdd: TagsCell(tags.get(rdd.id, ()))),
        Column(Heading("Level", 14, LEFT, optional=True), lambda rdd: TextCell(rdd.level)),
        Column(Heading("Cached", 7), lambda rdd: part_of(rdd.cached_partitions, rdd.partitions)),
        Column(Heading("Memory"), lambda rdd: TextCell(format_bytes(rdd.memory_bytes))),
        Column(Heading("Disk"), lambda rdd: TextCell(format_bytes(rdd.disk_bytes))),
    ]
    rdds = sorted(facts.run.cached_rdds, key=lambda rdd: rdd.id not in tags)
    return column(PagedTable(columns, rdds, "Persisted RDDs"))


def _short_lived(entry: Entry) -> tuple[str, str]:
    evidence = entry.evidence(ChurnEvidence)
    executors = counted(evidence.short_lived_executor_count, "executor")
    return executors, f"dynamic allocation {evidence.dynamic_allocation}"


_COLD_START = subject(
    "Wait for the first executor",
    lambda e: (_wait(e), f"dynamic allocation {e.evidence(ColdStartEvidence).dynamic_allocation}"),
)
_UTILIZATION = (
    subject("Busy", lambda e: (format_percent(e.value), "of the allocated core time")),
    percent("On the CPU", lambda e: e.evidence(UtilizationEvidence).cpu_utilization_pct),
    optional(count("Peak executors", lambda e: e.facts.allocation.peak_executors)),
    count("Peak cores", lambda e: e.facts.allocation.peak_cores),
)
_RIGHT_SIZING = (
    subject("Enough", lambda e: (counted(int(e.value or 0), "core"), _replayed_stage_time(e))),
    count("Peak cores", lambda e: e.evidence(RightSizingEvidence).observed_cores),
    percent("Model error", lambda e: e.evidence(RightSizingEvidence).model_error_pct),
)
_NON_LOCAL = subject(
    "Away from their data",
    lambda e: (
        counted(e.evidence(LocalityEvidence).non_local_task_count, "task"),
        "RACK_LOCAL or ANY",
    ),
)
_SETTING = (
    subject("Property", lambda e: (e.evidence(ConfigEvidence).property, e.finding.advice.action)),
    text(Heading("Now", 34), lambda e: e.finding.observation.value_text),
)

CARDS = {
    INCOMPLETE_RUN: Declaration((), lead=lambda _entry: "the log has no end"),
    COLD_START: Declaration(_advised(_COLD_START, SAVING), lead=lambda e: f"waited {_wait(e)}"),
    UTILIZATION: Declaration(
        _advised(*_UTILIZATION, AT_STAKE), lead=lambda e: f"{format_percent(e.value)} busy"
    ),
    RIGHT_SIZING: Declaration(
        _advised(*_RIGHT_SIZING), lead=lambda e: f"{counted(int(e.value or 0), 'core')} would do"
    ),
    MEMORY_UTILIZATION: Declaration(
        _advised(subject("Measure", _memory_measure), AT_STAKE),
        lead=lambda e: _memory_measure(e)[0],
    ),
    CACHE_UTILIZATION: Declaration(
        _advised(subject("Did not fit", _cache_measure), AT_STAKE),
        counts=("finding", "findings"),
        overview=_persisted_rdds,
        shows_lone_caveat=True,
    ),
    CORE_LOCALITY: Declaration(
        _advised(_NON_LOCAL, percent("Of all tasks", value), AT_STAKE),
        lead=lambda e: f"{format_percent(e.value)} not local",
    ),
    AUTOSCALING_CHURN: Declaration(
        _advised(
            subject("Short-lived", _short_lived), percent("Of those removed", value), AT_STAKE
        ),
        lead=lambda e: f"{format_percent(e.value)} short-lived",
    ),
    CONFIG_AUDIT: Declaration(_advised(*_SETTING), counts=("setting", "settings")),
}
