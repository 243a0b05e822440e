"""A query reads every partition of a table, since nothing that Spark can use names one."""

from collections.abc import Iterator, Sequence
from functools import partial

from sparksleuth.advice.remedy import Advice
from sparksleuth.advice.rewrites import Rewrite
from sparksleuth.advice.snippets import Language, language_of
from sparksleuth.facts import RunFacts
from sparksleuth.metrics.bands import Band
from sparksleuth.plans.nodes import udf_names_of
from sparksleuth.plans.scans import (
    location_of,
    partition_columns_of,
    reads_listed_files,
    relation_of,
)
from sparksleuth.rules import cards
from sparksleuth.rules.contract import (
    MATERIAL_SHARE,
    BandPolicy,
    Confidence,
    ConfidenceLevel,
    Context,
    Detector,
    Evidence,
    Family,
    FindingType,
    FixEffort,
    Observation,
    Scope,
    Thresholds,
)
from sparksleuth.rules.plan.index import NodePlace, needs_scan_metric
from sparksleuth.rules.plan.sites import Site, is_material, repeats_of, stage_ids_of, task_time_ms
from sparksleuth.rules.rows import row_waste
from sparksleuth.rules.rows.pruning import (
    FullScan,
    follows_partitions,
    full_scan_at,
    full_scans_of,
    prunable_share,
    pruning_snippet,
)
from sparksleuth.rules.rows.selection_wording import name_of_selection, shown
from sparksleuth.rules.spared_work import spared_branch
from sparksleuth.savings.claims import NO_CLAIM
from sparksleuth.savings.replay.changes import Shorten
from sparksleuth.spark.operators import FILE_BYTES_READ, Kind
from sparksleuth.text.units import GIB, format_bytes, format_count, format_percent, format_share

_AFTER_THE_FIX = "The kept rows are taken to fill whole partitions, and only those are then read."
_MOST_SCANS_PRICED = 200
_ALSO_CURED = ("lateFilter", "pythonUdf", "costlyExpression", "smallFiles", "tinyTask")
# Below the size floor, only a scan that throws nearly all its rows away is worth a finding.
_MOST_ROWS_KEPT = 0.1


class UnprunedScanThresholds(Thresholds, frozen=True):
    min_bytes_read: float = GIB
    min_partitions_read: float = 2
    task_time_share: float = MATERIAL_SHARE


class UnprunedScanEvidence(Evidence, frozen=True):
    relation: str
    partitions_read: int
    data_filters: tuple[str, ...]


def _card() -> cards.Card:
    found = cards.evidence_as(UnprunedScanEvidence)
    columns = (
        cards.plan_site("Table", lambda row: found(row).relation),
        cards.words("Filters", lambda row: ", ".join(found(row).data_filters), 22),
        cards.count("Partitions", lambda row: found(row).partitions_read),
        cards.size("Data read", cards.value),
    )
    return cards.Card(cards.table(*columns, cards.SAVING), counts=("scan", "scans"))


UNPRUNED_SCAN = FindingType(
    type="unprunedScan",
    name="Unpruned Scan",
    tag="PLAN",
    family=Family.PLAN,
    description="A scan read a whole table, and a filter then dropped most of it.",
    action_label="Filter on a partition column",
    generic_advice=(
        "Spark skips partitions only for a filter on a partition column. Add one beside the "
        "filters that the query has, wide enough for all the rows that it needs."
    ),
    evidence_type=UnprunedScanEvidence,
    discriminators=("relation",),
    id_slots={"relation": 12},
    doc_anchor="#table-formats",
    card=_card,
    source_file=__file__,
)


class _Table(Site, frozen=True, eq=False):
    evidence: UnprunedScanEvidence
    scans: Sequence[FullScan]


def _detect(context: Context, limits: UnprunedScanThresholds) -> Iterator[Observation]:
    facts = context.facts
    for repeats in repeats_of(_tables(facts, limits), lambda table: table.evidence.relation):
        scans = [scan for table in repeats.sites for scan in table.scans]
        is_costly = is_material(
            task_time_ms(facts, repeats.stage_ids), facts.task_time_ms, limits.task_time_share
        )
        changes = _with_pruning(facts, scans) if is_costly else []
        is_priced = row_waste.is_worth_fixing(facts, changes, limits.task_time_share)
        direct = [scan for scan in scans if not scan.selection]
        if not (
            is_priced
            or any(scan.size_bytes >= limits.min_bytes_read for scan in direct)
            or (is_costly and direct == scans and all(map(_may_be_prunable, scans)))
        ):
            continue
        yield repeats.observe(
            UNPRUNED_SCAN,
            "bytesRead",
            Band.INFO,
            repeats.worst.evidence,
            partial(_build_advice, repeats.worst, language_of(facts.run)),
            claim=row_waste.claim_of(changes, _AFTER_THE_FIX) if is_priced else NO_CLAIM,
            confidence=Confidence(
                ConfidenceLevel.MEDIUM if is_priced else ConfidenceLevel.LOW,
                "Check that a partition column follows from the query's filters.",
            ),
            replaces=row_waste.symptoms_cured_by(changes, *_ALSO_CURED),
        )


def wasteful_filters(scan: NodePlace) -> list[str] | None:
    """The filters of a scan that reads every partition to keep few of the rows."""
    found = full_scan_at(scan, UnprunedScanThresholds().min_partitions_read)
    return [each.plain for each in found.tests] if found and _discards_most_rows(found) else None


def _may_be_prunable(scan: FullScan) -> bool:
    is_unrelated = partition_columns_of(scan.place.node) and not follows_partitions(scan)
    return _discards_most_rows(scan) and not is_unrelated


def _discards_most_rows(scan: FullScan) -> bool:
    return scan.kept_share is not None and scan.kept_share < _MOST_ROWS_KEPT


def _tables(facts: RunFacts, limits: UnprunedScanThresholds) -> Iterator[_Table]:
    by_name: dict[tuple[int, str], dict[str | None, list[FullScan]]] = {}
    for scan in full_scans_of(facts, limits.min_partitions_read):
        execution, _, node = scan.place
        if relation := relation_of(node):
            by_path = by_name.setdefault((execution.id, relation.name), {})
            by_path.setdefault(location_of(node), []).append(scan)
    for (_, name), by_path in by_name.items():
        for path, scans in by_path.items():
            execution, nodes = scans[0].place.execution, tuple(scan.place.node for scan in scans)
            evidence = UnprunedScanEvidence(
                path if path and len(by_path) > 1 else name,
                max(scan.partitions for scan in scans),
                tuple(dict.fromkeys(each.plain for scan in scans for each in scan.tests)),
            )
            carriers = (node for scan in scans for node in scan.carriers)
            stage_ids = stage_ids_of(execution, carriers) or execution.stage_ids
            size_bytes = sum(scan.size_bytes for scan in scans)
            yield _Table(execution, nodes, stage_ids, size_bytes, evidence, scans)


def _with_pruning(facts: RunFacts, scans: Sequence[FullScan]) -> list[Shorten]:
    changes: list[Shorten] = []
    for scan in scans[:_MOST_SCANS_PRICED]:
        if share := prunable_share(facts, scan):
            changes += spared_branch(facts, scan.place.execution, scan.carriers, share)
    return changes


def _build_advice(table: _Table, language: Language) -> Advice:
    evidence = table.evidence
    scan = max(table.scans, key=lambda each: each.size_bytes)
    columns = partition_columns_of(scan.place.node)
    by = f" by {', '.join(columns)}" if columns else ""
    read = f"all its {format_count(evidence.partitions_read)} partitions{by}"
    read += f" ({format_bytes(table.value)})"
    named = f"the partition column {columns[0]}" if len(columns) == 1 else "a partition column"
    snippet = pruning_snippet(scan, language)
    if (selection := scan.selection) and selection.other_side:
        kept = f"{name_of_selection(selection)} keeps {format_share(selection.kept_share)}"
        return Advice(
            f"Filter on {named} before the join",
            f"The scan of {evidence.relation} reads {read}, with no dynamic partition pruning. "
            f"Then {kept} of the rows.",
            Rewrite.FILTER_PARTITIONS_OF_JOIN.offer(snippet=snippet),
            f"a join reads every partition of {evidence.relation}, without partition pruning",
        )
    udfs = (node for node in scan.carriers if node.kind is Kind.PYTHON)
    test = next((f"the UDF {', '.join(udf_names_of(node))}" for node in udfs), shown(*scan.tests))
    return Advice(
        f"Filter on {named}",
        f"The query filters {evidence.relation} by {test}, yet reads {read}.",
        Rewrite.FILTER_PARTITIONS.offer(snippet=snippet),
        f"a query filters {evidence.relation}, yet reads every partition",
    )


def _summarize(_kind: FindingType, limits: UnprunedScanThresholds) -> str:
    return (
        f"A filtered scan reads all of {format_count(limits.min_partitions_read)} or more "
        f"partitions: {format_bytes(limits.min_bytes_read)}, or mostly unwanted rows for "
        f"{format_percent(100 * limits.task_time_share, 3)} of the task time."
    )


DETECTOR = Detector(
    type=UNPRUNED_SCAN.type,
    emits=(UNPRUNED_SCAN,),
    scope=Scope.SQL,
    fix_effort=FixEffort.CODE,
    band_policy=BandPolicy.DERIVED,
    thresholds_type=UnprunedScanThresholds,
    detect=_detect,
    summarize=_summarize,
    blind_spot=needs_scan_metric(
        "the size of the files of every scan",
        lambda place: reads_listed_files(place.node) and not place.has_metric(FILE_BYTES_READ),
    ),
)
